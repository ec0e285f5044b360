//! One prompt to a runtime: what the protocol's code is given, and how it reports back.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use checkrein_events::event::Outcome;
use checkrein_events::{Error, Name, ReceiptId, Result};
use serde_json::json;
use tokio::sync::watch;

use super::environment::Places;
use super::ledger::{self, Ledger, Submission};
use super::prompt::Prompt;
use super::usage::{Spend, Usage};
use crate::{Channel, Output, Reply, ToolGate, ToolUse, Turn};

const ANSWER_BYTES_MAX: usize = 4 << 20;

/// How a runtime said that a prompt ended.
pub(super) enum Ending {
    Answered,
    Cancelled,
    /// It gave up, refused or hit a limit of its own.
    Failed(String),
}

/// Why a prompt must end early.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Halt {
    Stop,
    Overstepped(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PromptState {
    Opening,
    /// The prompt may have reached the runtime.
    Submitted,
    /// The runtime has shown that it has the prompt.
    Accepted,
}

/// An MCP server on standard input and output, which the runtime is to start.
pub(super) struct ToolServer {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
}

impl ToolServer {
    pub const NAME: &str = "checkrein";
    pub const TOOLS: [&str; 3] = ["research", "compute", "draft_mission"];
}

pub(super) struct Exchange<'a> {
    pub turn: &'a Turn,
    pub prompt: Prompt,
    /// The runtime's working directory.
    pub dir: String,
    /// The runtime's name for the conversation, if it has been begun.
    pub session: Option<String>,
    /// The assistant's tools, which need no permission.
    pub server: Option<ToolServer>,
    pub(super) kept: Kept<'a>,
}

/// The part of an exchange that is not for dialects.
pub(super) struct Kept<'a> {
    pub conversation: Name,
    pub places: Places,
    pub spent: Spend,
    pub ledger: &'a Ledger,
    pub output: &'a dyn Output,
    pub gate: Option<Rc<dyn ToolGate>>,
    pub halt: &'a watch::Sender<Option<Halt>>,
    pub prompt_state: watch::Sender<PromptState>,
    pub usage: Cell<Option<Usage>>,
    pub answer_bytes: Cell<usize>,
}

/// The first reason stands.
pub(super) fn halt(signal: &watch::Sender<Option<Halt>>, reason: Halt) {
    signal.send_modify(|first| _ = first.get_or_insert(reason));
}

impl Exchange<'_> {
    /// Makes the conversation durable. After `Ok` the prompt counts as submitted, and after an error it must not be.
    pub async fn about_to_submit(&self, session: &str) -> Result<()> {
        let (kept, ledger) = (&self.kept, self.kept.ledger);
        ledger::write(ledger.conversation(&kept.conversation), session.to_owned()).await?;
        ledger::write(
            ledger.turn(self.turn.receipt),
            Submission { session: session.into(), places: kept.places.clone() },
        )
        .await?;
        ledger::write(ledger.mission(self.turn.mission), kept.spent.plus(None)).await?;
        if kept.halt.borrow().is_some() {
            return Err(Error::failed("stopped", "it was stopped", "Nothing was submitted."));
        }
        kept.prompt_state.send_replace(PromptState::Submitted);
        Ok(())
    }

    /// Notes that the runtime has shown that it has the prompt.
    pub fn accepted(&self) {
        self.kept.prompt_state.send_replace(PromptState::Accepted);
    }

    /// Passes on a piece of the answer.
    pub async fn say(&self, text: &str) {
        self.accepted();
        let bytes = self.kept.answer_bytes.get().saturating_add(text.len());
        self.kept.answer_bytes.set(bytes);
        if bytes > ANSWER_BYTES_MAX {
            return self.overstepped(format!(
                "its answer passed the limit of {} MiB",
                ANSWER_BYTES_MAX >> 20
            ));
        }
        self.kept.output.write(Channel::Stdout, text.as_bytes()).await;
    }

    /// Tells whoever watches what the runtime is doing, in a line.
    pub async fn remark(&self, text: &str) {
        let line = format!("[{:.300}]\n", checkrein_events::visible(text));
        self.kept.output.write(Channel::Stderr, line.as_bytes()).await;
    }

    /// Takes all that this turn has used so far.
    pub fn used(&self, usage: Usage) {
        self.kept.usage.set(Some(usage));
        let spent = self.kept.spent.plus(Some(usage)).tokens;
        if let Some(budget) = self.prompt.tokens.filter(|budget| spent > *budget) {
            self.overstepped(format!(
                "the mission used {spent} tokens, and its budget is {budget}"
            ));
        }
    }

    /// Ends the prompt as failed, for this reason.
    pub fn overstepped(&self, why: String) {
        halt(self.kept.halt, Halt::Overstepped(why));
    }

    /// Resolves once the runtime should be asked to stop.
    pub async fn halted(&self) {
        let _ = self.kept.halt.subscribe().wait_for(Option::is_some).await;
    }

    /// Whether one of the runtime's own tools may run. It can wait for an operator, so keep reading meanwhile.
    pub async fn permit(&self, use_id: &str, call: ToolUse) -> bool {
        let tool = call.tool.clone();
        let Some(gate) = self.kept.gate.as_ref().filter(|_| self.prompt.own_tools) else {
            self.remark(&format!("{tool} was refused: the runtime's own tools are off")).await;
            return false;
        };
        // A call is logged as it is judged, and masking it would hide from the policy what really runs.
        if self.kept.output.holds_secret(&json!(call)) {
            self.remark(&format!(
                "{tool} was refused: it holds a credential, which would be logged"
            ))
            .await;
            return false;
        }
        self.remark(&format!(
            "{tool} needs permission; if it waits, see: checkrein calls --pending"
        ))
        .await;
        let use_id = self.use_id(use_id);
        let permitted = tokio::select! {
            biased;
            () = self.halted() => return false,
            permitted = gate.permit(&use_id, call) => permitted,
        };
        if let Err(error) = &permitted {
            self.remark(&format!("{tool} was refused: {} {}", error.message, error.hint)).await;
        }
        permitted.is_ok()
    }

    /// Says how a tool that was permitted ended.
    pub async fn report(&self, use_id: &str, outcome: Outcome, evidence: &str) {
        if let Some(gate) = &self.kept.gate {
            gate.report(&self.use_id(use_id), outcome, evidence).await;
        }
    }

    /// The user's home, as the runtime sees it.
    pub fn home(&self) -> Option<String> {
        self.kept.places.get("HOME").cloned()
    }

    /// A folder that need not exist, for this turn's files.
    pub fn scratch(&self) -> PathBuf {
        self.kept.ledger.scratch()
    }

    /// The turn's id comes first, so that a call which still waits expires with the turn.
    fn use_id(&self, runtimes: &str) -> String {
        format!("{}/{runtimes:.40}", self.turn.receipt)
    }

    /// The turn's reply. `signals_sent` is what the warden had to do to end the runtime's processes.
    pub(super) fn reply(&self, ended: Result<Ending>, signals_sent: Option<String>) -> Reply {
        let (prompt_state, usage) = (*self.kept.prompt_state.borrow(), self.kept.usage.get());
        let (outcome, mut evidence) =
            conclude(prompt_state, self.kept.halt.borrow().clone(), ended);
        match (usage.and_then(|usage| usage.total_tokens), self.prompt.tokens) {
            (Some(total), _) if usage.is_some_and(|usage| usage.partial) => {
                evidence +=
                    &format!("; it reported {total} tokens, which is only part of what it used")
            }
            (Some(total), _) => evidence += &format!("; it reported {total} tokens"),
            (None, Some(budget)) if prompt_state != PromptState::Opening => {
                evidence += &format!(
                    "; it reported no usage, so the budget of {budget} tokens could not be checked"
                )
            }
            (None, _) => {}
        }
        let mut result = json!({"conversation": self.kept.conversation, "usage": usage});
        let ended_by_adapter = match &*self.kept.halt.borrow() {
            Some(Halt::Stop) => None,
            Some(Halt::Overstepped(why)) => Some(format!("it was ended, because {why}")),
            None => signals_sent
                .map(|sent| format!("it left processes behind: {sent}"))
                .inspect(|left| evidence += &format!("; {left}")),
        };
        if let Some(how) = ended_by_adapter {
            result["ended_by_adapter"] = how.into();
        }
        Reply::new(outcome, evidence).with_result(result)
    }
}

fn conclude(
    prompt_state: PromptState,
    halt: Option<Halt>,
    ended: Result<Ending>,
) -> (Outcome, String) {
    match (prompt_state, halt, ended) {
        (PromptState::Opening, Some(Halt::Stop), _) => {
            (Outcome::NotSent, "it was stopped before the prompt was submitted".into())
        }
        (PromptState::Opening, _, Err(error)) => {
            (Outcome::NotSent, format!("the prompt was not submitted: {error}. {}", error.hint))
        }
        (_, Some(Halt::Overstepped(why)), _) => {
            (Outcome::Failed, format!("it was ended, because {why}"))
        }
        (_, _, Ok(Ending::Answered)) => {
            (Outcome::Succeeded, "the runtime finished its answer".into())
        }
        (_, Some(Halt::Stop), Ok(_)) => (
            Outcome::Interrupted,
            "the runtime took the request to stop, and then its processes were ended".into(),
        ),
        (PromptState::Accepted, Some(Halt::Stop), Err(_)) => (
            Outcome::Interrupted,
            "the runtime did not answer the request to stop, and its processes were ended".into(),
        ),
        (_, None, Ok(Ending::Cancelled)) => {
            (Outcome::Failed, "the runtime cancelled the prompt by itself".into())
        }
        (_, None, Ok(Ending::Failed(why))) => {
            (Outcome::Failed, format!("the runtime failed: {why}"))
        }
        (_, _, Err(error)) => {
            (Outcome::Unknown, format!("the prompt was submitted, and its reply is lost: {error}"))
        }
    }
}

/// What marks a submission as `turn`'s, in a history that keeps no id of ours.
pub(super) fn marker(turn: ReceiptId) -> String {
    format!("[checkrein turn {turn}]")
}
