//! A changed file, and its change as a patch.

use std::path::Path;
use std::time::Duration;

use checkrein_snapshot::{Change, Item, Store};
use serde::Serialize;
use similar::TextDiff;

/// After this a difference is still true, though it may not be the shortest.
const COMPARING_TIME_MAX: Duration = Duration::from_secs(2);
const TEXT_BYTES_MAX: u64 = 4 << 20;

/// One changed file.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
pub(crate) struct ChangedFile {
    pub path: String,
    pub change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// Why an undo leaves it as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether an undo that may overwrite would undo it all the same.
    #[serde(skip)]
    pub needs_overwrite: bool,
}

impl From<&Change> for ChangedFile {
    fn from(change: &Change) -> Self {
        let path = change.path.to_string_lossy().into_owned();
        Self { path, change: change.word(), patch: None, reason: None, needs_overwrite: false }
    }
}

/// What is at one side of a change as text, or else why it cannot be shown.
fn text_of(store: &Store, item: Option<&Item>) -> std::result::Result<String, String> {
    match item {
        None => Ok(String::new()),
        Some(Item::Link(target)) => Ok(format!("a link to {}\n", String::from_utf8_lossy(target))),
        Some(Item::File { content, bytes: ..=TEXT_BYTES_MAX, .. }) => {
            let bytes = store
                .content(content)
                .map_err(|error| format!("Its copy cannot be read: {error}"))?;
            String::from_utf8(bytes)
                .ok()
                .filter(|it| !it.contains('\0'))
                .ok_or("It is not text.".into())
        }
        Some(Item::File { .. }) => Err("It is too large to compare.".into()),
        Some(Item::LeftOut(_)) => Err("No copy of it was kept.".into()),
    }
}

pub(crate) fn patch(store: &Store, Change { path, before, after }: &Change) -> String {
    let modes = match (before, after) {
        (Some(Item::File { mode: old, .. }), Some(Item::File { mode: new, .. })) if old != new => {
            format!("old mode 100{old:o}\nnew mode 100{new:o}\n")
        }
        _ => String::new(),
    };
    let name = |side: &str, item: &Option<Item>| {
        if item.is_some() {
            Path::new(side).join(path).to_string_lossy().escape_debug().to_string()
        } else {
            "/dev/null".into()
        }
    };
    match text_of(store, before.as_ref()).and_then(|old| Ok((old, text_of(store, after.as_ref())?)))
    {
        Ok((old, new)) => {
            let diff = TextDiff::configure().timeout(COMPARING_TIME_MAX).diff_lines(&old, &new);
            format!("{modes}{}", diff.unified_diff().header(&name("a", before), &name("b", after)))
        }
        Err(why) => format!("{modes}{why}\n"),
    }
}
