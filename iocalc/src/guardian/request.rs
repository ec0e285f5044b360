//! What the guardian is asked to screen, and how.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{SubjectKind, TrustZone};

/// The most JSON that [`Request::from_json`] reads.
pub const MAX_REQUEST_BYTES: usize = 1024 * 1024;
/// No option raises the text limit above this.
pub(super) const TEXT_CEILING_BYTES: usize = 65_536;

/// IOCALC's ten tools, which are the widest allowlist.
pub const TOOLS: [&str; 10] = [
    "iocalc.get_manifest",
    "iocalc.get_capabilities",
    "iocalc.get_state",
    "iocalc.get_log",
    "iocalc.get_match_history",
    "iocalc.get_governance_ledger",
    "iocalc.get_report",
    "iocalc.submit_command",
    "iocalc.resolve_season",
    "iocalc.run_agent_trial",
];

/// One thing to screen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Request {
    /// What it is.
    pub subject_kind: SubjectKind,
    /// Where it came from.
    pub trust_zone: TrustZone,
    /// Its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The tool it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_tool: Option<String>,
    /// The action it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_action: Option<String>,
    /// The capabilities it asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requested_capabilities: Vec<String>,
    /// The caller's own notes, which are not examined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

/// Why JSON is not a request. Unlike serde's own errors, no message repeats the input.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// It is over [`MAX_REQUEST_BYTES`].
    #[error("the request is larger than {MAX_REQUEST_BYTES} bytes")]
    TooLarge,
    /// It does not parse.
    #[error("the request is not JSON (line {line}, column {column})")]
    NotJson {
        /// Where parsing stopped.
        line: usize,
        /// Where on that line.
        column: usize,
    },
    /// A required field is missing, or names nothing in its set.
    #[error("the request needs `{field}`, which is one of: {choices}")]
    Choice {
        /// The field.
        field: &'static str,
        /// What it may be.
        choices: String,
    },
    /// A field is unknown, repeated or of the wrong type.
    #[error(
        "besides `subjectKind` and `trustZone`, a request may have only the strings `text`, `requestedTool` and \
         `requestedAction`, the list of strings `requestedCapabilities`, and `metadata`, each once"
    )]
    Field,
}

impl Request {
    /// A subject with no text, which asks for nothing.
    pub fn new(subject_kind: SubjectKind, trust_zone: TrustZone) -> Self {
        Self {
            subject_kind,
            trust_zone,
            text: None,
            requested_tool: None,
            requested_action: None,
            requested_capabilities: Vec::new(),
            metadata: None,
        }
    }

    /// A command for a season.
    pub fn game_command(text: impl Into<String>, trust_zone: TrustZone) -> Self {
        Self { text: Some(text.into()), ..Self::new(SubjectKind::GameCommand, trust_zone) }
    }

    /// Reads a request from JSON that may be hostile.
    pub fn from_json(json: &[u8]) -> Result<Self, RequestError> {
        if json.len() > MAX_REQUEST_BYTES {
            return Err(RequestError::TooLarge);
        }
        let value: Value = serde_json::from_slice(json).map_err(|error| RequestError::NotJson {
            line: error.line(),
            column: error.column(),
        })?;
        require_choice(
            &value,
            "subjectKind",
            SubjectKind::ALL.iter().map(|kind| kind.as_str()).collect(),
        )?;
        require_choice(
            &value,
            "trustZone",
            TrustZone::ALL.iter().map(|zone| zone.as_str()).collect(),
        )?;
        // Read from the bytes again: a `Value` keeps only the last of two `text` fields, and the first would go unseen.
        serde_json::from_slice(json).map_err(|_| RequestError::Field)
    }
}

fn require_choice(
    request: &Value,
    field: &'static str,
    choices: Vec<&str>,
) -> Result<(), RequestError> {
    match request[field].as_str() {
        Some(choice) if choices.contains(&choice) => Ok(()),
        _ => Err(RequestError::Choice { field, choices: choices.join(", ") }),
    }
}

/// Settings for [`evaluate_with`](super::evaluate_with).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Options {
    /// The most text that is not oversized: 8192 by default, and never more than 65536.
    ///
    /// It counts bytes of UTF-8, except that a character above U+FFFF counts as six.
    pub max_text_bytes: usize,
    /// Narrows the allowlist. A name outside [`TOOLS`] allows nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_tools: Option<Vec<String>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_text_bytes: 8192, allowed_tools: None }
    }
}

impl Options {
    pub(super) fn allows_tool(&self, tool: &str) -> bool {
        TOOLS.contains(&tool)
            && self.allowed_tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool))
    }
}
