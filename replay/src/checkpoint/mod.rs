//! A signed position and Merkle root, small enough to keep away from the log.

mod check;
mod make;
mod signer;

pub use check::CheckedCheckpoint;
pub(crate) use check::CheckpointCheck;
use checkrein_events::{
    Error, Hash, LogId, Position, PublicKey, Result, Signature, Signed, Statement, Timestamp, codec,
};
pub use make::Checkpointer;
use serde::{Deserialize, Serialize};

use crate::json;

/// "At this time, this log had exactly these events up to this position."
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub(crate) format: u32,
    /// The log.
    pub log: LogId,
    /// The position of the last event that it covers.
    pub position: Position,
    /// That event's hash.
    pub head: Hash,
    /// The Merkle root of all events up to it.
    pub root: Hash,
    /// The signer's clock.
    pub time: Timestamp,
    /// The signer.
    pub key: PublicKey,
    /// The signature.
    pub signature: Signature,
}

impl Statement for Checkpoint {
    const PURPOSE: &'static str = "checkrein checkpoint 1";

    fn message(&self) -> Vec<u8> {
        let claim = (self.log, self.position, self.head, self.root, self.time);
        [Self::PURPOSE.as_bytes(), &[0], &codec::encode(&claim)].concat()
    }
}

impl Checkpoint {
    /// The largest file that is read.
    pub const BYTES_MAX: usize = 4_096;
    pub(crate) const FORMAT: u32 = 1;

    /// Reads a checkpoint's file. The signature is checked by [`audit_against`](crate::audit_against).
    ///
    /// # Errors
    /// `not_a_checkpoint` or `checkpoint_too_new`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let malformed = |why: String| {
            Error::failed(
                "not_a_checkpoint",
                format!("the file is not a checkpoint, or is damaged: {why}"),
                "Give a file written by `checkrein checkpoint`, unedited.",
            )
        };
        if bytes.len() > Self::BYTES_MAX {
            return Err(malformed(format!("it is larger than {} bytes", Self::BYTES_MAX)));
        }
        json::parse(bytes, Self::FORMAT).map_err(|fault| match fault {
            json::ParseError::Later(format) => Error::failed(
                "checkpoint_too_new",
                format!(
                    "the checkpoint has format {format}, and this release reads {}",
                    Self::FORMAT
                ),
                "Upgrade Checkrein to read it.",
            ),
            json::ParseError::Malformed(why) => malformed(why),
        })
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        json::write(self)
    }

    /// Whether [`Checkpoint::key`] signed it.
    pub fn is_signed(&self) -> bool {
        Signed { key: self.key, signature: self.signature }.covers(self)
    }
}
