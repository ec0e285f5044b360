use base64::Engine;
use checkrein_events::content::{Attachment, Captured};
use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{GrantId, Hash, MissionId, Name, Position, ReceiptId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalView, Assurance, GrantView, MissionState, StepView, StopView, ToolCallView};

/// One turn's story.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReceiptView {
    /// Its id.
    pub receipt: ReceiptId,
    /// Always enforced: the runtime itself made the send, and saw what it reports.
    pub assurance: Assurance,
    /// Its mission.
    pub mission: MissionId,
    /// Its account.
    pub account: Name,
    /// Its number in the mission, counted from 1.
    pub turn: u32,
    /// What was to be sent.
    pub request: StepView,
    /// How it ended. It is unknown while the turn is in flight.
    pub outcome: Outcome,
    /// Whether its outcome is still to come.
    pub in_flight: bool,
    /// Whether its arguments, evidence, result and output were erased with its mission.
    pub erased: bool,
    /// The events whose content damage destroyed.
    #[serde(default)]
    pub content_lost: Vec<checkrein_events::Position>,
    /// The grant that it ran under.
    pub grant: Option<GrantId>,
    /// Who approved its mission.
    pub approver: Option<String>,
    /// When its intent was recorded.
    pub intended_at: Timestamp,
    /// When its outcome was recorded.
    pub ended_at: Option<Timestamp>,
    /// What was seen.
    pub evidence: Option<String>,
    /// The adapter's result.
    pub result: Option<Value>,
    /// Why the adapter would not send it.
    pub refusal: Option<RefusalView>,
    /// Its standard output, if it wrote any.
    pub stdout: Option<OutputView>,
    /// Its standard error, if it wrote any.
    pub stderr: Option<OutputView>,
    /// The files that were kept with it, such as a screenshot.
    pub attachments: Vec<AttachmentView>,
    /// The stop that reached its mission, on the mission's last turn and on each service.
    pub stop: Option<StopView>,
    /// How the quarantine that followed it was lifted.
    pub reconciliation: Option<ReconciliationView>,
}

/// An entry in the one list of receipts. In JSON, `assurance` tells the two apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[serde(untagged)]
pub enum AnyReceipt {
    /// A turn that the runtime sent.
    Turn(Box<ReceiptView>),
    /// A tool call that an agent's client reported.
    #[non_exhaustive]
    ToolCall {
        /// The call.
        #[serde(flatten)]
        call: Box<ToolCallView>,
        /// Always null, so that every entry has the field.
        mission: (),
        /// Always null too.
        account: (),
    },
}

impl AnyReceipt {
    /// Its id.
    pub fn receipt(&self) -> ReceiptId {
        match self {
            Self::Turn(turn) => turn.receipt,
            Self::ToolCall { call, .. } => call.receipt,
        }
    }
}

impl From<ReceiptView> for AnyReceipt {
    fn from(turn: ReceiptView) -> Self {
        Self::Turn(turn.into())
    }
}

impl From<ToolCallView> for AnyReceipt {
    fn from(call: ToolCallView) -> Self {
        Self::ToolCall { call: call.into(), mission: (), account: () }
    }
}

/// Why an adapter would not send a turn. The receipt's evidence has the message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RefusalView {
    /// A stable name for the reason.
    pub code: String,
    /// What to do next.
    pub hint: String,
}

/// What was kept of an output stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OutputView {
    /// How many bytes were written.
    pub bytes: u64,
    /// How many, from the middle, were not kept.
    pub omitted_bytes: u64,
    /// What was kept, as text. It is `None` in lists, and where a long mission's output would not fit.
    pub text: Option<String>,
    /// The exact bytes that were kept, where they are not UTF-8.
    pub base64: Option<String>,
}

impl OutputView {
    pub(crate) fn new(captured: &Captured, with_text: bool) -> Option<Self> {
        let Captured { head, omitted, tail } = captured;
        let bytes = omitted.saturating_add((head.len() + tail.len()) as u64);
        let mut view = Self { bytes, omitted_bytes: *omitted, text: None, base64: None };
        if with_text && bytes > 0 {
            let kept = [&head[..], tail].concat();
            if std::str::from_utf8(&kept).is_err() {
                view.base64 = Some(base64::engine::general_purpose::STANDARD.encode(&kept));
            }
            let text = String::from_utf8_lossy;
            view.text = Some(match omitted {
                0 => text(&kept).into_owned(),
                _ => format!("{}\n[{omitted} bytes not kept]\n{}", text(head), text(tail)),
            });
        }
        (bytes > 0).then_some(view)
    }
}

/// A file that was kept with a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AttachmentView {
    /// What it is called.
    pub name: String,
    /// Its media type.
    pub media_type: String,
    /// Its size.
    pub bytes: u64,
    /// The file. It is `None` in lists, and where a long mission's files would not fit.
    pub base64: Option<String>,
}

impl AttachmentView {
    pub(crate) fn new(attachment: Attachment, with_file: bool) -> Self {
        let Attachment { name, media_type, bytes } = attachment;
        let base64 = with_file.then(|| base64::engine::general_purpose::STANDARD.encode(&bytes));
        Self { name, media_type, bytes: bytes.len() as u64, base64 }
    }

    /// The file's bytes, if the view carries them.
    pub fn file(&self) -> Option<Vec<u8>> {
        base64::engine::general_purpose::STANDARD.decode(self.base64.as_ref()?).ok()
    }
}

/// How a quarantine was lifted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReconciliationView {
    /// The account.
    pub account: Name,
    /// The mission that caused the quarantine.
    pub mission: MissionId,
    /// What was found.
    pub outcome: Finding,
    /// The operator who signed, or `None` where the account's own history settled it.
    pub operator: Option<String>,
    /// The note or evidence.
    pub note: Option<String>,
    /// When.
    pub reconciled_at: Timestamp,
}

/// Who allowed one turn, whether it ran once, and whether it stopped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Story {
    /// The turn's id.
    pub receipt: ReceiptId,
    /// What its mission was for.
    pub title: Option<String>,
    /// Where its mission stands.
    pub state: MissionState,
    /// What the approval signed.
    pub digest: Hash,
    /// The grant that it ran under.
    pub grant: GrantView,
    /// The approval.
    pub approval: ApprovalView,
    /// The request and its outcome.
    pub turn: ReceiptView,
    /// Where its one intent stands in the log.
    pub intent_position: Position,
    /// Where its outcome stands.
    pub outcome_position: Option<Position>,
    /// Whether the account is still quarantined because of its mission.
    pub quarantined: bool,
    /// Who proposed its mission.
    #[serde(default)]
    pub proposed_by: Option<checkrein_events::Principal>,
}
