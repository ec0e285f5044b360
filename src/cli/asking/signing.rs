//! Carrying out a person's answer. What is signed is the copy that was shown, and never a newer one.

use checkrein_actors::api::{AcceptTask, DecideMessage, Reject, RejectToolCall};
use checkrein_events::event::Manner;
use checkrein_events::{Error, Result};

use super::question::{Answer, Item, Questions};
use crate::cli::args::RequestKeyFlag;
use crate::cli::invocation::Invocation;
use crate::cli::policies::approve_call;

/// One answer, to one question or to all that wait.
#[derive(Debug)]
pub(in crate::cli) struct Decision {
    pub questions: Questions,
    pub answer: Answer,
    pub reason: Option<String>,
}

/// What came of a decision on one question.
pub(in crate::cli) struct Decided {
    pub item: Item,
    pub answer: Answer,
    pub result: Result<()>,
}

impl Decision {
    /// Carries it out on a thread of its own, since the daemon may be slow and the screen must not be.
    pub fn send_off(self, operator: &Invocation, tell: impl Fn(Decided) + Send + 'static) {
        let mut operator = operator.another();
        std::thread::spawn(move || {
            let connected = operator.use_running_daemon();
            for question in self.questions {
                let (item, answer) = (question.item.clone(), self.answer);
                let result = connected
                    .clone()
                    .and_then(|()| carry_out(&mut operator, &item, answer, self.reason.clone()));
                tell(Decided { item, answer, result });
            }
        });
    }
}

fn not_yours() -> Error {
    Error::refused(
        "not_awaited",
        "it does not wait for this key",
        "Nothing was signed. See `checkrein inbox` again.",
    )
}

pub(in crate::cli) fn carry_out(
    operator: &mut Invocation,
    item: &Item,
    answer: Answer,
    reason: Option<String>,
) -> Result<()> {
    match (item, answer) {
        (Item::Call(call), Answer::Approve(reach)) => {
            approve_call(operator, call, reach, &RequestKeyFlag { key: None }).map(drop)
        }
        (Item::Call(call), Answer::Reject) => {
            operator.call(&RejectToolCall { call: call.receipt.to_string(), reason }).map(drop)
        }
        (Item::Mission(reviewed), Answer::Approve(_)) => {
            let approve =
                reviewed.approve(&operator.operator_key("inbox")?).ok_or_else(not_yours)?;
            operator.client()?.signed(Manner::Shown).call(&approve).map(drop)
        }
        (Item::Mission(reviewed), Answer::Reject) => operator
            .call(&Reject { mission: reviewed.mission.mission.to_string(), reason })
            .map(drop),
        (Item::Message(task, message, _), _) => {
            let decision = DecideMessage::sign(
                &operator.operator_key("inbox")?,
                task,
                message,
                answer != Answer::Reject,
            );
            operator.call(&decision.ok_or_else(not_yours)?).map(drop)
        }
        (Item::Result(task, _), Answer::Approve(_)) => {
            let acceptance = AcceptTask::sign(&operator.operator_key("inbox")?, task);
            operator.call(&acceptance.ok_or_else(not_yours)?).map(drop)
        }
        (Item::Result(..), Answer::Reject) => Err(not_yours()),
    }
}
