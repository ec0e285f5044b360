//! The commands that only read.

use std::path::Path;
use std::time::Duration;

use checkrein_actors::api::{
    Call, Explain, List, ListAccounts, ListGrants, ListMissions, ListQuarantine, ListRefusals,
    ReadKept, ReadLog, Review, Show, Shown, Status, StatusView, limits,
};

use checkrein_events::{Code, Error, LogId, Position, Result, SessionId, Timestamp, visible};
use checkrein_projections::Page;
use checkrein_projections::view::EventView;
use serde::Serialize;

use super::Exit;
use super::args::{BySession, ListFlags, Log, MissionFlags, WorkFlags};
use super::invocation::Invocation;
use crate::render::{self, Format, Listed, Listing, Sheet};

const SHOWN_BY_DEFAULT: u64 = 50;
/// About how much JSON a page should be. The daemon's own limit on a page is many times this.
const PAGE_BYTES: usize = 1 << 20;

pub(super) fn limit(invocation: &Invocation, given: Option<u64>) -> u64 {
    given.unwrap_or(if invocation.screen.json { u64::MAX } else { SHOWN_BY_DEFAULT })
}

/// The whole id of what `prefix` names. An account's name stands for itself.
#[warn(clippy::wildcard_enum_match_arm)]
fn whole_id(invocation: &mut Invocation, prefix: String) -> Result<String> {
    Ok(match invocation.call(&Show { id: prefix })? {
        Shown::Mission(mission) => mission.mission.to_string(),
        Shown::Receipt(receipt) => receipt.receipt.to_string(),
        Shown::Grant(grant) => grant.grant.to_string(),
        Shown::Standing(standing) => standing.standing.to_string(),
        Shown::Account(account) => account.account.to_string(),
        Shown::Research(turn) => turn.research.to_string(),
        Shown::ToolCall(call) => call.receipt.to_string(),
        Shown::Session(launched) => launched.session.to_string(),
        Shown::Task(task) => task.task,
        Shown::Actor(actor) => actor.actor,
        _ => unreachable!("every kind has an arm"),
    })
}

pub(super) fn list<C, T>(
    invocation: &mut Invocation,
    flags: ListFlags,
    list: List,
    request: fn(List) -> C,
) -> Result<Exit>
where
    C: Call<Reply = Page<T>>,
    T: Listed + Serialize,
{
    let listing = Listing::new(invocation.screen.json);
    ListQuery::new(invocation, flags, list)?.print(listing, |list| invocation.call(&request(list)))
}

/// An entry can be a hundred bytes or megabytes, so pages begin small and grow only while their entries are small.
fn next_page_size(size: usize, entry: &impl Serialize) -> usize {
    let bytes = serde_json::to_vec(entry).map_or(1, |json| json.len());
    (PAGE_BYTES / bytes).clamp(1, limits::PAGE_MAX.min(size * 8))
}

/// Says so if a question that reaches back to `since` reaches into history that is gone.
fn warn_if_pruned(status: &StatusView, since: Option<Timestamp>) {
    if let Some(before) = status.pruned_before.filter(|before| since < Some(*before)) {
        render::note(&format!(
            "warning: work from before {before} has been pruned, so some may be absent here. Earlier archives have it."
        ));
    }
}

/// Which entries of a list a command asks for.
pub(super) struct ListQuery {
    list: List,
    wanted: usize,
}

impl ListQuery {
    pub fn new(invocation: &mut Invocation, flags: ListFlags, mut list: List) -> Result<Self> {
        let filter = &mut list.filter;
        (filter.account, filter.agent, filter.since, filter.until) =
            (flags.account, flags.agent, flags.since, flags.until);
        if let Some(mission) = flags.mission {
            filter.mission = Some(invocation.call(&Review { mission })?.mission.mission);
        }
        // A plain list of a home's latest work claims nothing about the past.
        let is_question = filter.since.or(filter.until).is_some()
            || filter.asks_about_people()
            || filter.outcome.is_some();
        if is_question || !invocation.archives.is_empty() {
            warn_if_pruned(&invocation.call(&Status {})?, filter.since);
        }
        list.before = flags.before.map(|prefix| whole_id(invocation, prefix)).transpose()?;
        Ok(Self::of(list, limit(invocation, flags.limit)))
    }

    pub fn of(list: List, wanted: u64) -> Self {
        Self { list, wanted: usize::try_from(wanted).unwrap_or(usize::MAX) }
    }

    /// Reads the wanted entries a page at a time, and prints them oldest first, so that the newest is next to the prompt.
    pub fn print<T: Listed + Serialize>(
        self,
        mut listing: Listing<T>,
        mut read_page: impl FnMut(List) -> Result<Page<T>>,
    ) -> Result<Exit> {
        let Self { mut list, wanted } = self;
        let filtered = list.filter != Default::default() || list.before.is_some();
        // One more than is wanted shows whether there are older ones.
        let (mut read, mut page_size) = (0, 1);
        while read <= wanted {
            list.limit = Some((wanted - read).saturating_add(1).min(page_size));
            let page = read_page(list.clone())?;
            page.items.iter().take(wanted - read).for_each(|item| listing.push_older(item));
            read += page.items.len();
            page_size = page.items.last().map_or(page_size, |it| next_page_size(page_size, it));
            list.before = page.next;
            if list.before.is_none() {
                break;
            }
        }
        listing.print(filtered, read > wanted).map(|()| Exit::Done)
    }
}

/// The list that `flags` ask for.
pub(super) fn of_work(invocation: &mut Invocation, flags: WorkFlags) -> Result<List> {
    let (WorkFlags { session, outcome, people }, mut wanted) = (flags, List::default());
    let filter = &mut wanted.filter;
    (filter.session, filter.outcome) = (session_id(invocation, session)?, outcome.outcome);
    (filter.approver, filter.proposer) = (people.approver, people.proposer);
    filter.self_approved = people.self_approved;
    Ok(wanted)
}

pub(super) fn missions(invocation: &mut Invocation, flags: MissionFlags) -> Result<Exit> {
    let mut wanted = of_work(invocation, flags.work)?;
    wanted.filter.state = flags.state;
    list(invocation, flags.list, wanted, ListMissions)
}

pub(super) fn accounts(invocation: &mut Invocation, flags: ListFlags) -> Result<Exit> {
    list(invocation, flags, List::default(), ListAccounts)
}

pub(super) fn grants(invocation: &mut Invocation, live: bool, flags: ListFlags) -> Result<Exit> {
    let mut wanted = List::default();
    wanted.filter.live = live;
    list(invocation, flags, wanted, ListGrants)
}

pub(super) fn quarantine(invocation: &mut Invocation, flags: ListFlags) -> Result<Exit> {
    list(invocation, flags, List::default(), ListQuarantine)
}

#[warn(clippy::wildcard_enum_match_arm)]
pub(super) fn show(invocation: &mut Invocation, id: String, save: Option<&Path>) -> Result<Exit> {
    let (screen, shown) = (invocation.screen, invocation.call(&Show { id })?);
    if let Some(folder) = save {
        let saved = save_attachments(&shown, folder)?;
        screen.show(&saved, || {
            saved.iter().map(|path| format!("Wrote {}\n", visible(path))).collect()
        });
        return Ok(Exit::Done);
    }
    match shown {
        Shown::Mission(mission) => screen.show(&mission, || render::mission(&mission)),
        Shown::Receipt(receipt) => screen.show(&receipt, || render::receipt(&receipt, true)),
        Shown::Grant(grant) => screen.show(&grant, || render::grant(&grant)),
        Shown::Standing(it) => screen.show(&it, || render::standing_approval(&it)),
        Shown::Actor(actor) => screen.show(&actor, || render::host_actor(&actor)),
        Shown::Account(account) => screen.show(&account, || render::account(&account)),
        Shown::Research(turn) => screen.show(&turn, || render::research(&turn)),
        Shown::ToolCall(call) => screen.show(&call, || render::tool_call(&call)),
        Shown::Session(launched) => {
            screen.show(&launched, || render::session(&launched) + &render::cell(&launched))
        }
        Shown::Task(task) => screen.show(&task, || render::task(&task, &reader(invocation))),
        _ => unreachable!("every kind has an arm"),
    }
    Ok(Exit::Done)
}

fn save_attachments(shown: &Shown, folder: &Path) -> Result<Vec<String>> {
    match shown {
        Shown::Receipt(receipt) if !receipt.attachments.is_empty() => {
            crate::files::write_attachments(receipt, folder)
        }
        _ => Err(Error::input(
            "no_files",
            "that is not a receipt with files",
            "Give a receipt that lists some, such as a screenshot.",
        )),
    }
}

pub(super) fn reader(invocation: &Invocation) -> render::Reader {
    render::Reader { agent: invocation.agent.clone(), key: None }
}

/// Its JSON is that of the work itself, with the three answers as one more field.
pub(super) fn why(invocation: &mut Invocation, id: String) -> Result<Exit> {
    let explanation = invocation.call(&Explain::new(id))?;
    let tagged = serde_json::json!(explanation.about);
    let mut json =
        tagged.as_object().and_then(|it| it.values().next()).cloned().unwrap_or_default();
    json["answers"] = serde_json::json!(explanation.answers);
    invocation.screen.show(&json, || render::explanation(&explanation, &reader(invocation)));
    Ok(Exit::Done)
}

/// The whole id of the session that `--session` names.
pub(super) fn session_id(
    invocation: &mut Invocation,
    BySession { session }: BySession,
) -> Result<Option<SessionId>> {
    let Some(id) = session else { return Ok(None) };
    match invocation.call(&Show { id: id.clone() })? {
        Shown::Session(view) => Ok(Some(view.session)),
        _ => Err(Error::input(
            "no_such_session",
            format!("`{:.40}` is not a session", visible(&id)),
            "See `checkrein sessions`.",
        )),
    }
}

pub(super) fn refusals(invocation: &mut Invocation, mut flags: ListFlags) -> Result<Exit> {
    if flags.mission.is_some() {
        return Err(Error::input(
            "bad_usage",
            "refusals are not kept by mission",
            "Use --account or --agent.",
        ));
    }
    // A refusal is named by its position, which needs no looking up.
    let before = flags.before.take();
    let mut query = ListQuery::new(invocation, flags, List::default())?;
    query.list.before = before;
    query.print(Listing::new(invocation.screen.json), |list| {
        invocation.call(&ListRefusals::new(list))
    })
}

/// A command that only reads has changed nothing, so losing the daemon leaves no outcome unknown.
pub(super) fn nothing_in_doubt(error: Error) -> Error {
    match error {
        _ if error.is(Code::DaemonLost) => {
            Code::DaemonNotRunning.error("the daemon has ended", "Run the command again.")
        }
        _ => error,
    }
}

/// Whether `error` says only that the daemon is away for now.
fn may_pass(error: &Error) -> bool {
    [
        Code::DaemonLost,
        Code::DaemonNotRunning,
        Code::ShuttingDown,
        Code::Halted,
        Code::ActorRestarted,
    ]
    .iter()
    .any(|code| error.is(*code))
        || error.code == "busy"
}

/// Waits for a daemon that serves `log` and has the event at `position`. It starts none.
fn await_return(invocation: &mut Invocation, log: LogId, position: Position) -> Result<()> {
    const RETRY: Duration = Duration::from_millis(250);
    render::note("The daemon has gone. Waiting for it to come back…");
    while !render::reader_has_left() {
        std::thread::sleep(RETRY);
        match invocation.use_running_daemon().and_then(|()| invocation.call(&Status {})) {
            Ok(status) if status.problem.as_ref().is_some_and(may_pass) => {}
            Ok(status) if status.log == log && status.head.position >= position => break,
            Ok(_) => {
                return Err(Error::unavailable(
                    "other_log",
                    format!("the daemon is back, with a log that lacks event {position}"),
                    "Follow it afresh.",
                ));
            }
            Err(error) if may_pass(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn log(invocation: &mut Invocation, flags: &Log) -> Result<Exit> {
    let as_json =
        invocation.screen.json.then_some(if flags.follow { Format::Jsonl } else { Format::Json });
    let format = flags.sheet.format.or(as_json);
    let mission = flags.mission.clone().map(|mission| invocation.call(&Review { mission }));
    let mission = mission.transpose()?.map(|it| it.mission.mission);
    let session = session_id(invocation, BySession { session: flags.session.clone() })?;
    let is_wanted = |event: &EventView| {
        (mission.is_none() || event.mission == mission)
            && (session.is_none() || event.fields.session == session)
            && flags.since.is_none_or(|since| event.time >= since)
            && flags.until.is_none_or(|until| event.time < until)
    };
    let is_filtered =
        mission.is_some() || session.is_some() || flags.since.or(flags.until).is_some();
    let all = (format.is_some() || is_filtered).then_some(u64::MAX);
    let (screen, limit) = (invocation.screen, limit(invocation, flags.limit.or(all)));
    let status = invocation.call(&Status {})?;
    let (log, head) = (status.log, status.head.position);
    let mut after = flags.after.unwrap_or(head.saturating_sub(limit).max(status.whole_after()));
    let last = if flags.follow && invocation.archives.is_empty() {
        u64::MAX
    } else {
        head.min(after.saturating_add(limit))
    };
    let mut sheet = format.map(Sheet::begin::<EventView>);
    let mut print = |event: &EventView| match &mut sheet {
        _ if !is_wanted(event) => {}
        Some(sheet) => sheet.push(event),
        None => screen.show(event, || render::event(event)),
    };
    if mission.is_some() || session.is_some() {
        // Work that a pruning has kept is whole, and may have begun in the pruned prefix.
        let mut read = flags.after.unwrap_or(0);
        while read < status.whole_after() {
            let kept = invocation.call(&ReadKept::new(read))?;
            kept.iter().for_each(&mut print);
            read = kept.last().map_or(Position::MAX, |it| it.position);
        }
        after = after.max(status.whole_after());
    } else if flags.since.or(flags.until).is_some() {
        warn_if_pruned(&status, flags.since);
    }
    while after < last {
        let limit = usize::try_from(last - after).unwrap_or(usize::MAX).min(limits::PAGE_MAX);
        let events = match invocation.call(&ReadLog { after, limit, wait: true }) {
            Err(error) if flags.reconnect && may_pass(&error) => {
                await_return(invocation, log, after)?;
                continue;
            }
            events => events.map_err(nothing_in_doubt)?,
        };
        for event in events {
            after = event.position;
            print(&event);
            if render::reader_has_left() {
                return Ok(Exit::Done);
            }
        }
    }
    sheet.into_iter().for_each(Sheet::end);
    Ok(Exit::Done)
}
