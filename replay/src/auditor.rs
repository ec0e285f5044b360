//! Applies the rules to examined entries in log order, and builds the report.

use std::collections::BTreeSet;

use checkrein_events::event::EventsLost;
use checkrein_events::store::{Origin, Salvaged};
use checkrein_events::{Event, Position, PublicKey, Record, Result};

use crate::absence::Absences;
use crate::checkpoint::CheckpointCheck;
use crate::examine::{Examined, Notes};
use crate::findings::Findings;
use crate::history::History;
use crate::links::Links;
use crate::prefix::Prefix;
use crate::rejudge::Rejudge;
use crate::signers::Trust;
use crate::subject::{as_mission, subject_of};
use crate::{Audit, Beginning, Expected, Restore, Rule};

pub(crate) struct Auditor {
    findings: Findings,
    links: Links,
    /// `None` once an event is missing or unreadable. The state would be wrong from then on, and good events would
    /// seem to break rules.
    history: Option<History>,
    signers: BTreeSet<PublicKey>,
    restores: Vec<Restore>,
    gaps: Vec<EventsLost>,
    /// Whether this is a salvaged archive whose own history breaks off.
    breaks_off: bool,
    counts: Counts,
    pub absences: Absences,
    /// What was kept of a pruned prefix, until all of that has been taken.
    prefix: Option<Prefix>,
    beginning: Option<Beginning>,
    checkpoints: CheckpointCheck,
    trust: Trust,
    rejudge: Option<Rejudge>,
}

#[derive(Default)]
struct Counts {
    events: u64,
    missions: u64,
    turns: u64,
    signatures: u64,
}

impl Auditor {
    pub fn new(origin: &Origin, expected: &Expected) -> Self {
        let mut auditor = Self {
            findings: Findings::default(),
            links: Links::new(),
            history: Some(History::default()),
            signers: BTreeSet::new(),
            restores: Vec::new(),
            gaps: Vec::new(),
            breaks_off: false,
            counts: Counts::default(),
            absences: Absences::default(),
            prefix: Prefix::of(origin),
            beginning: origin.summary().map(Beginning::of),
            checkpoints: CheckpointCheck::new(origin, &expected.checkpoints),
            trust: Trust::new(&expected.signers),
            rejudge: expected.rejudge.then(Rejudge::default),
        };
        auditor.step_over_pruned();
        auditor
    }

    /// The position of the last entry that was taken.
    pub fn reached(&self) -> Position {
        self.links.head.position
    }

    /// Moves on to the next event that a pruned log has, and closes its prefix once that has been taken.
    fn step_over_pruned(&mut self) {
        let Some(prefix) = &mut self.prefix else { return };
        match prefix.next_position() {
            Some(next) => self.links.step_to(next),
            None => {
                let through = prefix.close(&mut self.findings);
                self.links.go_on_from(through);
                self.history.iter_mut().for_each(|it| it.forget_through(through.position));
                self.prefix = None;
            }
        }
    }

    pub fn take(&mut self, examined: Examined) {
        self.counts.events += 1;
        self.checkpoints.see(&examined);
        self.prefix.iter_mut().for_each(|prefix| prefix.see(&examined, &mut self.findings));
        self.findings.set_event(self.links.next_position(), None);
        match examined {
            Examined::Known(record, notes) => self.take_known(record, notes),
            Examined::Unknown { envelope, hash, why } => {
                match envelope {
                    Some(envelope) => self.links.follow(&envelope, hash, None, &mut self.findings),
                    None => self.links.skip(Some(hash)),
                }
                self.findings.flag_lasting(Rule::UnknownEvent, why);
                self.history = None;
            }
            Examined::Damaged(why) => {
                self.links.skip(None);
                self.findings.flag(Rule::Record, format!("the record is damaged: {why}"));
                self.history = None;
            }
        }
        self.step_over_pruned();
    }

    fn take_known(&mut self, Record { envelope, event, hash, .. }: Record, mut notes: Notes) {
        if envelope.position != self.links.next_position() {
            self.history = None;
        }
        self.links.follow(&envelope, hash, Some(&event), &mut self.findings);

        let subject = subject_of(&event, envelope.position);
        self.findings.set_event(envelope.position, subject);
        if let Some(history) = &mut self.history {
            let faults = notes.faults.len();
            history.tasks.apply(&envelope, hash, &event, &mut notes);
            // As with all that depends on history, the pruned events may be what made this one right.
            if self.prefix.is_some() {
                notes.faults.truncate(faults);
            }
            history.check_signatures(&envelope, &event, &mut notes);
            history.latest_arguments = notes.arguments.take();
            if let Event::MissionProposed(_) = event {
                history.latest_plan = notes.plan.take();
            }
        }
        if let Event::LogRestored(restored) = &event {
            // The oldest is dropped and not the newest, because the newest restore brought the key that is now in use.
            if self.restores.len() == Audit::RESTORES_MAX {
                self.restores.remove(0);
            }
            self.restores.push(Restore::new(&envelope, restored));
        }
        if let Event::EventsLost(gap) = &event {
            self.note_gap(gap);
        }
        self.count(&event, &notes);
        self.trust.see(&event, notes.signer, &mut self.findings);
        if let Some(rejudge) = &mut self.rejudge {
            rejudge.see(&envelope, &event, notes.judged.take(), &mut self.findings);
        }
        if notes.content_present {
            self.absences.note_present();
        } else if notes.content_absent {
            self.absences.note_absent(envelope.position, subject);
        }
        self.absences.explain(&event);
        for (rule, message) in notes.faults {
            self.findings.flag(rule, message);
        }
        if let Some(history) = &mut self.history {
            let findings = self.prefix.as_mut().map_or(&mut self.findings, |it| &mut it.unjudged);
            history.apply(&envelope, event, subject.and_then(as_mission), findings);
        }
    }

    fn note_gap(&mut self, gap: &EventsLost) {
        if self.gaps.len() == Audit::RESTORES_MAX {
            self.gaps.remove(0);
        }
        self.gaps.push(gap.clone());
    }

    /// Takes in what a salvaged archive says that it lacks, and checks each event beyond its gap against its own hash.
    pub fn take_losses(&mut self, archive: &dyn Salvaged) -> Result<()> {
        let losses = archive.losses();
        let erasures = losses.erasures.iter().cloned().map(Event::from);
        for event in erasures.chain(losses.content.iter().cloned().map(Event::from)) {
            self.absences.explain(&event);
        }
        if let Some(gap) = &losses.gap {
            self.note_gap(gap);
            self.breaks_off = true;
        }
        self.findings.set_event(self.links.next_position(), None);
        for entry in archive.stranded() {
            if let Err(why) = Record::decode(&entry?) {
                let why = checkrein_events::visible(&why.to_string()).into_owned();
                self.findings.flag_lasting(Rule::Record, format!("an event beyond the gap: {why}"));
            }
        }
        Ok(())
    }

    fn count(&mut self, event: &Event, notes: &Notes) {
        self.counts.missions += u64::from(matches!(event, Event::MissionProposed(_)));
        self.counts.turns += u64::from(matches!(event, Event::TurnIntended(_)));
        self.counts.signatures += u64::from(notes.signature_checked);
        if let Some(signer) = notes.signer.filter(|_| self.signers.len() < Audit::SIGNERS_MAX) {
            self.signers.insert(signer);
        }
    }

    pub fn finish(mut self) -> Audit {
        let Counts { events, missions, turns, signatures } = self.counts;
        let complete = self.history.is_some();
        // If an event could not be read, it may have been the erasure that explains the absent content.
        if complete {
            self.absences.report(&mut self.findings);
        }
        let complete = complete && !self.breaks_off;
        self.trust.finish(self.checkpoints.signers(), self.links.head.position, &mut self.findings);
        let mut audit = Audit {
            ok: complete && self.findings.total == 0,
            complete,
            events,
            violations: self.findings.listed,
            violations_total: self.findings.total,
            head: self.links.head,
            log: self.links.identity.map(|(log, _)| log),
            missions,
            turns,
            signatures,
            content_erased: self.absences.erased(),
            content_lost: self.absences.lost(),
            content_missing: self.absences.missing(),
            content_withheld: self.absences.are_withheld(),
            signers: self.signers.iter().map(PublicKey::fingerprint).collect(),
            checkpoint: None,
            checkpoints: Vec::new(),
            cannot_rule_out: Vec::new(),
            beginning: self.beginning,
            rejudged: None,
            restores: self.restores,
            gaps: self.gaps,
            recomputed: None,
        };
        self.checkpoints.report(&mut audit);
        audit.cannot_rule_out.extend(audit.beginning.as_ref().map(Beginning::doubt));
        self.rejudge.into_iter().for_each(|it| it.report(&mut audit));
        audit
    }
}
