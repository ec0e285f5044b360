//! Choosing which events of a log's prefix still matter.
//!
//! Work is kept or dropped whole. Folding what is kept, and then the rest of the log, must leave the same authority and
//! the same open work as folding all of it, so whatever a kept event refers to is kept too.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use checkrein_events::event::{Outcome, task_of_agent};
use checkrein_events::{Event, GrantId, Position, Record, Stream, Subject, Timestamp};

use crate::Projections;

/// For how long a request key is sure to be remembered.
pub const KEY_LIFETIME: Duration = Duration::from_secs(30 * 86_400);

/// For how long an outward call whose outcome is in doubt makes an identical one ask.
pub const DOUBT_LIFETIME: Duration = Duration::from_secs(24 * 3_600);

const NEVER_ENDS: Timestamp = Timestamp(i64::MAX);

/// What is kept or dropped as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Unit {
    Work(Subject),
    /// A grant or a standing approval.
    Grant(GrantId),
    /// One event that belongs to no work, or a refusal with its repeats.
    Event(Position),
}

fn unit_of(event: &Event, position: Position) -> Unit {
    match (event, event.stream()) {
        (Event::RefusalRepeated(repeated), _) => Unit::Event(repeated.refusal),
        (Event::StandingSpent(spent), _) => Unit::Work(Subject::Mission(spent.mission)),
        (_, Stream::Grant(grant)) => Unit::Grant(grant),
        _ => event.subject(position).map_or(Unit::Event(position), Unit::Work),
    }
}

/// What else `event` cannot be read or audited without.
fn references(event: &Event) -> Vec<Unit> {
    let mission = |id| Unit::Work(Subject::Mission(id));
    let session = |id| Unit::Work(Subject::Session(id));
    match event {
        Event::MissionProposed(it) if it.terms.own_grant => {
            vec![Unit::Grant(it.terms.mission.own_grant())]
        }
        Event::MissionApproved(it) => vec![Unit::Grant(it.approval.grant)],
        Event::MissionSigned(it) => vec![Unit::Grant(it.approval.grant)],
        Event::MissionCovered(it) => vec![Unit::Grant(it.approval.grant), Unit::Grant(it.standing)],
        Event::StandingSpent(it) => vec![Unit::Grant(it.standing)],
        Event::GrantIssued(it) => Vec::from_iter(it.mission.map(mission)),
        Event::ReadBegun(it) => vec![Unit::Grant(it.grant)],
        Event::TaskEnrolled(it) => {
            vec![Unit::Grant(it.requester.grant), Unit::Grant(it.worker.grant)]
        }
        Event::ActorEvent(it) => Vec::from_iter(it.mission.map(mission)),
        Event::CapabilityCertified(it) => vec![mission(it.mission)],
        Event::ToolCallAttributed(it) => vec![session(it.session)],
        Event::MissionRelayed(it) => Vec::from_iter(it.session.map(session)),
        _ => Vec::new(),
    }
}

/// Whether `event` is never pruned.
///
/// Keys, policies and accounts are what all later authority rests on. No task's name or message's id may ever be used
/// again, and only its host can tell what an actor's events mean.
fn lasts(event: &Event, unit: Unit) -> bool {
    match (event, event.stream()) {
        (_, Stream::Operators | Stream::Policy(_) | Stream::Tasks) => true,
        (Event::MissionProposed(it), _) => {
            it.terms.agent.as_ref().and_then(task_of_agent).is_some()
        }
        (Event::WriterStarted(_) | Event::ShutdownRequested(_), _) => false,
        (Event::AccountConnected(_) | Event::AccountDisconnected(_), _) => false,
        (_, Stream::Writer | Stream::Account(_)) => matches!(unit, Unit::Event(_)),
        _ => matches!(unit, Unit::Work(Subject::Actor(_))),
    }
}

/// What the rows say is unfinished.
pub struct Unfinished {
    units: Vec<Unit>,
    quarantines: BTreeSet<Position>,
}

impl Projections {
    /// All that is open, quarantined, unsettled, being erased or waiting for a retry.
    pub fn unfinished(&self, now: Timestamp) -> Unfinished {
        let summary = &self.summary;
        let open = summary.open.keys().filter_map(|stream| match *stream {
            Stream::Grant(grant) => Some(Unit::Grant(grant)),
            Stream::Run(it) | Stream::Stop(it) => Some(Unit::Work(Subject::Mission(it))),
            Stream::Session(it) => Some(Unit::Work(Subject::Session(it))),
            Stream::Research(it) => Some(Unit::Work(Subject::Research(it))),
            _ => None,
        });
        let unsettled = summary.unsettled.iter().copied().map(Subject::Session);
        let undelivered = summary.undelivered.iter().filter(|(_, it)| now < it.until);
        let undelivered = undelivered.map(|(mission, _)| Subject::Mission(*mission));
        let work = unsettled.chain(undelivered).chain(self.erasing()).map(Unit::Work);
        let quarantines =
            summary.quarantined.values().flat_map(BTreeMap::values).copied().collect();
        Unfinished { units: open.chain(work).collect(), quarantines }
    }
}

/// What is known of a unit that has an event in the prefix.
#[derive(Default)]
struct Known {
    needs: Vec<Unit>,
    /// Until when it can be acted on, though nothing of it is running.
    usable_until: Option<Timestamp>,
}

/// The spendings on a standing approval that count toward its latest period.
struct Period {
    approved_at: Timestamp,
    length_ms: u128,
    number: u128,
    spendings: Vec<Position>,
}

/// Reads a whole log once, and finds what its prefix up to a time can do without.
pub struct Sieve {
    before: Timestamp,
    now: Timestamp,
    quarantines: BTreeSet<Position>,
    /// The last event that came before any which was recorded at or after `before`.
    through: Position,
    is_past_prefix: bool,
    units: HashMap<Unit, Known>,
    wanted: HashSet<Unit>,
    /// The latest event of each kind that says how a stream stands, with what must be kept for its sake.
    latest: HashMap<(Stream, &'static str), Unit>,
    periods: HashMap<GrantId, Period>,
    /// The work whose erasure began after the prefix.
    erased_since: HashSet<Subject>,
}

impl Sieve {
    /// A sieve for the events before the time `before`, as things stand at `now`.
    pub fn new(
        Unfinished { units, quarantines }: Unfinished,
        before: Timestamp,
        now: Timestamp,
    ) -> Self {
        Self {
            before,
            now,
            quarantines,
            through: 0,
            is_past_prefix: false,
            units: HashMap::new(),
            wanted: units.into_iter().collect(),
            latest: HashMap::new(),
            periods: HashMap::new(),
            erased_since: HashSet::new(),
        }
    }

    /// Takes in the log's next record.
    pub fn see(&mut self, record: &Record) {
        self.is_past_prefix |= record.envelope.time >= self.before;
        if self.is_past_prefix { self.see_later(record) } else { self.see_in_prefix(record) }
    }

    fn has_live_key(&self, Record { envelope, event, .. }: &Record) -> bool {
        let has_key =
            envelope.request.as_ref().is_some_and(|it| !it.was_made_up_around(envelope.time));
        // A service may ask for its grant under one key at every start, and that must never undo a revocation.
        let is_grant = matches!(event, Event::GrantIssued(it) if it.mission.is_none());
        has_key && (is_grant || self.now < envelope.time.plus(KEY_LIFETIME))
    }

    fn see_later(&mut self, record @ Record { envelope, event, .. }: &Record) {
        // An erasure is no reason to keep what it erased, unless it may be asked for again.
        if let Some((subject, _)) = event.erasure_begun().filter(|_| !self.has_live_key(record)) {
            let is_old = self.units.contains_key(&Unit::Work(subject));
            return self.erased_since.extend(is_old.then_some(subject));
        }
        if event.erasure_finished().is_some_and(|it| self.erased_since.remove(&it)) {
            return;
        }
        let named = references(event).into_iter().chain([unit_of(event, envelope.position)]);
        self.wanted.extend(named.filter(|unit| self.units.contains_key(unit)));
    }

    fn see_in_prefix(&mut self, record @ Record { envelope, event, .. }: &Record) {
        let (position, unit) = (envelope.position, unit_of(event, envelope.position));
        self.through = position;
        if self.has_live_key(record) || lasts(event, unit) || self.quarantines.contains(&position) {
            self.wanted.insert(unit);
        }
        self.note_latest(record, unit);
        self.note_spending(record);

        let mut needs = references(event);
        // A session's record is not whole without its calls and writes.
        for owner in needs.iter().filter(|it| matches!(it, Unit::Work(Subject::Session(_)))) {
            self.units.entry(*owner).or_default().needs.push(unit);
        }
        needs.extend(self.stops_behind(event));
        let known = self.units.entry(unit).or_default();
        known.needs.extend(needs);
        known.usable_until = usable_until(record, known.usable_until);
    }

    /// The next event of a stream names its latest, so that is kept. Content could not be erased without its work.
    fn note_latest(&mut self, Record { envelope, event, .. }: &Record, unit: Unit) {
        let kept = if envelope.content.is_some() { unit } else { Unit::Event(envelope.position) };
        let stream = event.stream();
        if matches!(stream, Stream::Screenings | Stream::Account(_)) {
            self.latest.insert((stream.clone(), ""), kept);
        }
        let is_login = matches!(event, Event::AccountConnected(_) | Event::AccountDisconnected(_));
        if is_login || matches!(stream, Stream::Writer | Stream::Dispatch) {
            self.latest.insert((stream, event.label()), kept);
        }
    }

    /// The events by which a view tells who asked for the stop that `event` records.
    fn stops_behind(&self, event: &Event) -> Vec<Unit> {
        let stop = match event {
            Event::MissionEnded(it) => it.stop,
            Event::SessionEnded(it) => it.stop,
            Event::CalculationEnded(it) => it.stop,
            _ => None,
        };
        let kinds = [
            (Stream::Dispatch, "dispatch-stopped"),
            (Stream::Writer, "shutdown-requested"),
            (Stream::Writer, "writer-started"),
        ];
        kinds
            .iter()
            .filter(|_| stop.is_some())
            .filter_map(|it| self.latest.get(it).copied())
            .collect()
    }

    fn note_spending(&mut self, Record { envelope, event, .. }: &Record) {
        if let Event::StandingApproved(it) = event {
            let length_ms = it.terms.period_ms.max(1).into();
            let period =
                Period { approved_at: envelope.time, length_ms, number: 0, spendings: Vec::new() };
            self.periods.insert(it.terms.standing, period);
        } else if let Event::StandingSpent(it) = event
            && let Some(period) = self.periods.get_mut(&it.standing)
        {
            let number = envelope.time.since(period.approved_at).as_millis() / period.length_ms;
            if number > period.number {
                (period.number, period.spendings) = (number, Vec::new());
            }
            period.spendings.push(envelope.position);
        }
    }

    /// What can go, once the whole log has been seen.
    pub fn finish(mut self) -> Obsolete {
        for (standing, period) in self.periods {
            let known = self.units.entry(Unit::Grant(standing)).or_default();
            known.needs.extend(period.spendings.into_iter().map(Unit::Event));
        }
        let usable = self.units.iter().filter(|(_, it)| it.usable_until > Some(self.now));
        let mut next = Vec::from_iter(usable.map(|(unit, _)| *unit).chain(self.wanted));
        next.extend(self.latest.into_values());
        let mut kept_alone = HashSet::new();
        while let Some(unit) = next.pop() {
            next.extend(self.units.remove(&unit).into_iter().flat_map(|it| it.needs));
            if let Unit::Event(position) = unit {
                kept_alone.insert(position);
            }
        }
        Obsolete { through: self.through, units: self.units.into_keys().collect(), kept_alone }
    }
}

/// Until when the unit of `record` can be acted on, given that it could be until `so_far`.
fn usable_until(
    Record { envelope, event, .. }: &Record,
    so_far: Option<Timestamp>,
) -> Option<Timestamp> {
    match event {
        Event::MissionProposed(it) => Some(it.terms.deadline),
        Event::ResearchOpened(_) => Some(NEVER_ENDS),
        // Even a revoked one is remembered, or its signature could be handed in again.
        Event::StandingApproved(it) => Some(it.terms.expires),
        // Its client may still be running it, and will then report.
        Event::ToolCalled(_) => Some(envelope.time.plus(DOUBT_LIFETIME)),
        Event::ToolCallReported(it)
            if !matches!(it.outcome, Outcome::Unknown | Outcome::Interrupted) =>
        {
            None
        }
        Event::MissionEnded(_)
        | Event::MissionRejected(_)
        | Event::ResearchReported(_)
        | Event::ResearchErasureBegun(_) => None,
        _ => so_far,
    }
}

/// The events of a prefix that nothing needs any more.
pub struct Obsolete {
    /// The last position of the prefix, or 0.
    pub through: Position,
    units: HashSet<Unit>,
    /// Events that are kept even if their work is not.
    kept_alone: HashSet<Position>,
}

impl Obsolete {
    /// Whether `record`, which is in the prefix, is one of them.
    pub fn includes(&self, Record { envelope, event, .. }: &Record) -> bool {
        !self.kept_alone.contains(&envelope.position)
            && self.units.contains(&unit_of(event, envelope.position))
    }

    /// Whether a new `event` would need any of them. The audit takes a repeat of a pruned refusal on trust.
    pub fn is_needed_by(&self, event: &Event) -> bool {
        let mut named = references(event).into_iter().chain([unit_of(event, Position::MAX)]);
        named.any(|unit| !matches!(unit, Unit::Event(_)) && self.units.contains(&unit))
    }
}
