//! Judging tool calls against their policies again.

use std::collections::HashMap;

use checkrein_events::event::{Decision, ToolCalled};
use checkrein_events::{Content, Envelope, Event, Name, Position, SessionId};
use checkrein_policy::{Case, Policy, Surroundings, ToolUse};
use checkrein_projections::view::word;
use serde::Deserialize;

use crate::findings::Findings;
use crate::{Audit, Rejudged, Rule};

const DOUBTS_SHOWN_MAX: usize = 10;

/// What a call's first event holds.
#[derive(Deserialize)]
struct Stored {
    call: ToolUse,
    #[serde(default)]
    surroundings: Surroundings,
    session: Option<SessionId>,
    /// The revision of the rules by which exactly this was judged. A call that had secrets masked may have none.
    revision: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Rejudge {
    /// Each agent's policy in force, unless its content is absent or this release cannot read it.
    policies: HashMap<Name, Option<Policy>>,
    counts: Rejudged,
    /// The first calls that differ, and may only have been judged by other rules or with their secrets in place.
    doubtful: Vec<Position>,
}

impl Rejudge {
    pub fn see(
        &mut self,
        at: &Envelope,
        event: &Event,
        content: Option<Content>,
        out: &mut Findings,
    ) {
        let text = content.and_then(|it| it.open::<String>().ok());
        match event {
            Event::PolicyApproved(approved) => {
                let policy =
                    text.and_then(|text| Policy::read(&serde_json::from_str(&text).ok()?).ok());
                self.policies.insert(approved.agent.clone(), policy);
            }
            Event::ToolCalled(called) => {
                self.judge(at, called, text.and_then(|text| serde_json::from_str(&text).ok()), out);
            }
            _ => {}
        }
    }

    fn judge(
        &mut self,
        at: &Envelope,
        called: &ToolCalled,
        stored: Option<Stored>,
        out: &mut Findings,
    ) {
        let Some((Some(policy), stored)) = self.policies.get(&called.agent).zip(stored) else {
            return self.counts.skipped += 1;
        };
        let case = Case {
            call: &stored.call,
            surroundings: &stored.surroundings,
            session: stored.session,
        };
        let due = Decision::from(policy.judge(case).verdict);
        // The runtime asks about more than the policy does, such as the repeat of a call that may have gone through.
        if due <= called.decision {
            return self.counts.matched += 1;
        }
        self.counts.differed += 1;
        if stored.revision == Some(Policy::REVISION) {
            let (was, due) = (word(&called.decision), word(&due));
            out.flag(
                Rule::Judgement,
                format!("it was answered `{was}`, and its policy says `{due}`"),
            );
        } else if self.doubtful.len() < DOUBTS_SHOWN_MAX {
            self.doubtful.push(at.position);
        }
    }

    pub fn report(self, audit: &mut Audit) {
        audit.rejudged = Some(self.counts);
        if !self.doubtful.is_empty() {
            let events = Vec::from_iter(self.doubtful.iter().map(Position::to_string)).join(", ");
            audit.cannot_rule_out.push(format!(
                "Some tool calls may have been let through wrongly, first at events {events}. Their policy is stricter \
                 with them now, but another release judged them, or they are not stored as they were judged."
            ));
        }
    }
}
