//! The log's stored bytes, for exports and for checks that should not rest on the runtime's word.

use checkrein_events::store::{Detail, Entry};
use checkrein_events::{Position, Result};
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::progress::as_base64;

const ENTRIES_MAX: usize = 4_096;

/// Reads entries as the store has them: up to 4,096, and about 4 MiB.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ReadEntries {
    /// The position of the first.
    pub from: Position,
    /// The most entries.
    pub limit: usize,
    /// Whether to bring their content.
    pub with_content: bool,
}

/// An [`Entry`] as it crosses the socket.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StoredEntry(Base64, Option<Base64>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Base64(
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    #[serde(with = "as_base64")]
    Vec<u8>,
);

impl From<StoredEntry> for Entry {
    fn from(StoredEntry(record, content): StoredEntry) -> Self {
        Self { record: record.0.into(), content: content.map(|content| content.0.into()) }
    }
}

impl ReadEntries {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<StoredEntry>> {
        let detail = if self.with_content { Detail::WithContent } else { Detail::Records };
        let (from, limit) = (self.from, self.limit.min(ENTRIES_MAX));
        let entries =
            cx.services.log.read_store(move |store| store.read(from, limit, detail)).await?;
        let stored = |Entry { record, content }| {
            StoredEntry(Base64(record.into()), content.map(|content| Base64(content.into())))
        };
        Ok(entries.into_iter().map(stored).collect())
    }
}
