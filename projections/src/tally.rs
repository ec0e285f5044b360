//! Counting a session's tool calls as their events come, so that its summary takes no scan.

use checkrein_events::event::{CONNECTION_TOOL, Decision, Outcome};
use checkrein_events::{Event, ReceiptId, SessionId};
use serde::{Deserialize, Serialize};

use crate::CallSort;
use crate::view::{CallCount, SessionTally};

const EXAMPLES_MAX: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Standing {
    #[default]
    Pending,
    Denied,
    Rejected,
    InDoubt,
    Ended,
}

/// What a tally needs to know of one call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Marks {
    pub session: Option<SessionId>,
    standing: Standing,
    is_connection: bool,
    asked: bool,
    outward: bool,
    altered: bool,
}

impl Marks {
    pub fn is(self, sort: CallSort) -> bool {
        match sort {
            CallSort::Tools => !self.is_connection,
            CallSort::Connections => self.is_connection,
            CallSort::Questions => self.asked,
            CallSort::Outward => self.outward,
        }
    }

    pub fn after(mut self, event: &Event, has_content: bool) -> Self {
        match event {
            Event::ToolCalled(called) => {
                self.asked = called.decision == Decision::Ask;
                self.is_connection = called.tool == CONNECTION_TOOL;
                self.standing = match called.decision {
                    Decision::Allow => Standing::InDoubt,
                    Decision::Ask => Standing::Pending,
                    Decision::Deny => Standing::Denied,
                };
            }
            Event::ToolCallAttributed(attributed) => self.session = Some(attributed.session),
            Event::ToolCallApproved(_) => self.standing = Standing::Pending,
            Event::ToolCallRejected(_) | Event::WorkStopRequested(_) => {
                self.standing = Standing::Rejected
            }
            Event::ToolCallReleased(_) => self.standing = Standing::InDoubt,
            Event::ToolCallReported(report) => match report.outcome {
                Outcome::Interrupted => {}
                Outcome::Unknown if has_content => {}
                _ => self.standing = Standing::Ended,
            },
            Event::ToolCallOutward(_) => self.outward = true,
            Event::ToolCallAltered(_) => self.altered = true,
            _ => {}
        }
        self
    }
}

impl CallCount {
    fn set(&mut self, call: ReceiptId, was_counted: bool, is_counted: bool) {
        if is_counted && !was_counted {
            self.count += 1;
            self.examples.push(call);
            self.examples.drain(..self.examples.len().saturating_sub(EXAMPLES_MAX));
        } else if was_counted && !is_counted {
            self.count = self.count.saturating_sub(1);
            self.examples.retain(|it| *it != call);
        }
    }
}

impl SessionTally {
    pub(crate) fn recount(&mut self, call: ReceiptId, before: Marks, after: Marks) {
        let was_counted = before.session.is_some();
        if !was_counted {
            *if after.is_connection { &mut self.connections } else { &mut self.calls } += 1;
            self.questions += u64::from(after.asked);
        }
        let set = |count: &mut CallCount, holds: fn(Marks) -> bool| {
            count.set(call, was_counted && holds(before), holds(after))
        };
        set(&mut self.pending, |it| it.standing == Standing::Pending);
        set(&mut self.denied, |it| it.standing == Standing::Denied);
        set(&mut self.rejected, |it| it.standing == Standing::Rejected);
        // A client that refuses a call by its own rules reports nothing, and such calls would bury those that matter.
        set(&mut self.in_doubt, |it| it.standing == Standing::InDoubt && (it.outward || it.asked));
        set(&mut self.outward, |it| it.outward);
        set(&mut self.altered, |it| it.altered);
    }
}
