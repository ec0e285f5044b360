//! What must hold of tool calls, sessions and research once a run is over.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::event::{Cause, Cessation, Decision, Outcome};
use checkrein_events::{Event, Position, Record, Subject};

use super::checks::{Finished, Verdict};
use super::ledger::{Cover, Fact, Live, StopReply};
use super::research::NESTED_PATH;

/// Where a session or a calculation began and ended in the log.
struct Span {
    began: Position,
    ended: Option<Position>,
    stopped_by: Option<Cause>,
}

/// A stop that is repeated under its key names the missions that it first stopped, but no session or calculation.
fn may_name_nothing(reply: &StopReply) -> bool {
    reply.is_repeat
}

fn key_of(record: &Record) -> Option<&str> {
    record.envelope.request.as_ref().map(|request| &*request.key)
}

impl Finished<'_> {
    pub fn calls_follow_the_policy(&self) -> Verdict {
        let (policies, mut in_force) = (self.sim.ledger.policies.borrow(), BTreeMap::new());
        for record in self.log {
            match &record.event {
                Event::PolicyApproved(it) => {
                    in_force.insert(&it.agent, key_of(record).and_then(|key| policies.get(key)));
                }
                Event::ToolCalled(it) => {
                    let rules = in_force.get(&it.agent).copied().flatten();
                    if rules.and_then(|rules| rules.get(&*it.tool)) != Some(&it.decision) {
                        return Err(format!("{it:?} was judged under {rules:?}"));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn approvals_are_collected_once(&self) -> Verdict {
        let (mut approved, mut collectable) = (BTreeSet::new(), BTreeSet::new());
        // A rejection can be taken back, unless the call had been approved before it.
        let mut turned_down = BTreeSet::new();
        for Record { event, .. } in self.log {
            let is_sound = match event {
                Event::ToolCallApproved(it) => {
                    approved.insert(it.call) && collectable.insert(it.call)
                }
                Event::ToolCallRejected(it) if approved.contains(&it.call) => {
                    collectable.remove(&it.call)
                }
                Event::ToolCallRejected(it) => turned_down.insert(it.call),
                Event::ToolCallReleased(it) => collectable.remove(&it.call),
                Event::WorkStopRequested(it) => match it.subject {
                    Subject::ToolCall(call) => approved.insert(call) || collectable.remove(&call),
                    _ => true,
                },
                _ => true,
            };
            if !is_sound {
                return Err(format!("{event:?} came when the call did not wait for it"));
            }
        }
        let (runs, mut seen) = (self.sim.ledger.tool_runs.borrow(), BTreeSet::new());
        let again = runs.iter().find(|call| !seen.insert(**call));
        again.map_or(Ok(()), |call| Err(format!("the agent ran {call} twice")))
    }

    pub fn nothing_begins_under_stop_all(&self) -> Verdict {
        let mut stopped = false;
        for Record { event, .. } in self.log {
            let begins = match event {
                Event::DispatchStopped(_) | Event::DispatchResumed(_) => {
                    stopped = matches!(event, Event::DispatchStopped(_));
                    false
                }
                Event::ToolCalled(it) => it.decision == Decision::Allow,
                Event::ToolCallReleased(_)
                | Event::SessionBegan(_)
                | Event::ReadBegun(_)
                | Event::CalculationBegun(_) => true,
                _ => false,
            };
            if stopped && begins {
                return Err(format!("the log has {event:?}"));
            }
        }
        Ok(())
    }

    /// A direct read reaches its source once, after its record is durable, and not after a stop that covers it.
    pub fn reads_were_allowed(&self) -> Verdict {
        let (reads, mut seen) = (self.sim.remote.reads.borrow(), BTreeSet::new());
        let direct = reads.iter().enumerate().filter(|(_, (path, _))| path != NESTED_PATH);
        for (index, (key, durable)) in direct {
            let begun = self.log.iter().find_map(|record| match &record.event {
                Event::ReadBegun(it) if key_of(record) == Some(key) => {
                    Some((record.envelope.position, it.grant))
                }
                _ => None,
            });
            let Some((position, grant)) = begun.filter(|(position, _)| position <= durable) else {
                return Err(format!("{key} was read with no durable record"));
            };
            if !seen.insert(key) {
                return Err(format!("{key} was read twice"));
            }
            let fences = self.sim.ledger.fences.borrow();
            for fence in fences.iter().filter(|it| it.only_life.is_none() && it.reads <= index) {
                let covers = match fence.cover {
                    Cover::Grant(revoked) => revoked == grant,
                    Cover::All => self.stopped_all(&fence.key) > Some(position),
                    _ => false,
                };
                if covers {
                    return Err(format!("{key} was read after {fence:?}"));
                }
            }
        }
        Ok(())
    }

    fn spans(&self) -> BTreeMap<Live, Span> {
        let mut spans = BTreeMap::new();
        for Record { event, envelope, .. } in self.log {
            let (work, end) = match event {
                Event::SessionBegan(it) => (Live::Session(it.session), None),
                Event::SessionEnded(it) => (Live::Session(it.session), Some(it.stop)),
                Event::CalculationBegun(it) => {
                    (Live::Calculation(it.research, it.calculation), None)
                }
                Event::CalculationEnded(it) => {
                    (Live::Calculation(it.research, it.calculation), Some(it.stop))
                }
                _ => continue,
            };
            let began = envelope.position;
            let span = spans.entry(work).or_insert(Span { began, ended: None, stopped_by: None });
            if let Some(stop) = end {
                (span.ended, span.stopped_by) = (Some(envelope.position), stop.map(|it| it.cause));
            }
        }
        spans
    }

    pub fn sessions_and_calculations_end(&self) -> Verdict {
        let open = self.spans().into_iter().find(|(_, span)| span.ended.is_none());
        open.map_or(Ok(()), |(work, _)| Err(format!("{work:?} has no end")))
    }

    /// Fails if `is_wrong` holds for any stop and any work that it covers. It is also given where the stop took effect.
    fn no_stop(&self, is_wrong: impl Fn(&StopReply, Position, Live, &Span) -> bool) -> Verdict {
        let spans = self.spans();
        for reply in self.sim.ledger.stop_replies.borrow().iter() {
            let asked = self.sim.ledger.asked_at.borrow()[&reply.key];
            for (work, span) in &spans {
                let effect = match (reply.cover, *work) {
                    (Cover::All, _) => self.stopped_all(&reply.key),
                    (Cover::Session(id), Live::Session(own)) if id == own => Some(asked),
                    (Cover::Research(id), Live::Calculation(own, _)) if id == own => Some(asked),
                    _ => None,
                };
                if effect.is_some_and(|at| span.began <= at && is_wrong(reply, at, *work, span)) {
                    return Err(format!("{work:?}, and {reply:?}"));
                }
            }
        }
        Ok(())
    }

    /// What the log cannot show as ended, the reply must show as running.
    pub fn stops_leave_nothing_live(&self) -> Verdict {
        self.no_stop(|reply, _, work, span| {
            span.ended.is_none_or(|ended| ended > reply.durable) && !reply.running.contains(&work)
        })
    }

    pub fn stops_name_what_they_reached(&self) -> Verdict {
        self.no_stop(|reply, effect, work, span| {
            let asked = self.sim.ledger.asked_at.borrow()[&reply.key];
            // With no event of its own, a stop by id is known to have reached only what says so.
            let is_certain =
                matches!(reply.cover, Cover::All) || span.stopped_by == Some(Cause::Requested);
            // A stop that has an event under its key took effect there, so an earlier event with no key is another stop's.
            let keyed = self.log.iter().find(|record| {
                matches!(record.event, Event::DispatchStopped(_))
                    && key_of(record) == Some(&reply.key)
            });
            let effect = keyed.map_or(effect, |record| record.envelope.position);
            let reached = is_certain && span.began <= asked && span.ended > Some(effect);
            reached && !may_name_nothing(reply) && !reply.named.contains(&work)
        })
    }

    /// A stop names each session within its reach that was lost before it was asked for, and is not yet settled.
    pub fn stops_name_lost_sessions(&self) -> Verdict {
        for reply in self.sim.ledger.stop_replies.borrow().iter() {
            let (asked, mut lost) = (self.sim.ledger.asked_at.borrow()[&reply.key], Vec::new());
            for Record { event, envelope, .. } in self.log {
                match event {
                    Event::SessionEnded(it)
                        if it.outcome == Outcome::Unknown && envelope.position <= asked =>
                    {
                        lost.push(it.session)
                    }
                    Event::SessionSettled(it) if envelope.position <= reply.durable => {
                        lost.retain(|session| *session != it.session)
                    }
                    _ => {}
                }
            }
            let covers = |session| {
                matches!(reply.cover, Cover::All)
                    || matches!(reply.cover, Cover::Session(it) if it == session)
            };
            if let Some(session) = lost
                .into_iter()
                .find(|it| covers(*it) && !reply.named.contains(&Live::Session(*it)))
            {
                return Err(format!("session {session} was lost, and yet {reply:?}"));
            }
        }
        Ok(())
    }

    /// The log claims to know how a session ended only if its launcher said so.
    pub fn sessions_end_as_their_launchers_said(&self) -> Verdict {
        for Record { event, .. } in self.log {
            if let Event::SessionSettled(settled) = event
                && !self.sim.ledger.exits.borrow().contains_key(&settled.session)
            {
                return Err(format!("the log says {settled:?}, and the launcher nothing"));
            }
            let Event::SessionEnded(ended) = event else { continue };
            let succeeded = self.sim.ledger.exits.borrow().get(&ended.session).copied();
            let is_true = match (ended.outcome, ended.stop.map(|stop| stop.cessation)) {
                (Outcome::Unknown, None | Some(Cessation::Unknown)) => true,
                (Outcome::Interrupted, Some(Cessation::Observed(_))) => succeeded.is_some(),
                (Outcome::Succeeded, None) => succeeded == Some(true),
                (Outcome::Failed, None) => succeeded == Some(false),
                _ => false,
            };
            if !is_true {
                return Err(format!("the log says {ended:?}, and the launcher {succeeded:?}"));
            }
        }
        Ok(())
    }

    /// An erasure that began has finished, and has taken the content of its own work and of no other.
    pub fn erased_content_is_gone(&self) -> Verdict {
        for record @ Record { event, content, envelope, .. } in self.log {
            let Some(subject) = record.subject() else { continue };
            let is_erased = self.positions(Fact::Erased(subject)).next().is_some();
            let is_wrong = match event.erasure_begun() {
                Some(_) => !is_erased,
                None => envelope.content.is_some() && content.is_some() == is_erased,
            };
            if is_wrong {
                return Err(format!("its work is erased: {is_erased}, and yet {record:?}"));
            }
        }
        Ok(())
    }
}
