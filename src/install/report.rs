//! Telling what was done, or would be.

use checkrein_events::visible;
use serde::Serialize;

use super::files::Change;
use crate::render;

#[derive(Serialize)]
pub(super) struct Report {
    pub dry_run: bool,
    pub changed: bool,
    pub providers: Vec<ProviderReport>,
}

#[derive(Serialize)]
pub(super) struct ProviderReport {
    pub provider: &'static str,
    pub changed: bool,
    pub files: Vec<FileReport>,
    pub notes: Vec<&'static str>,
}

#[derive(Serialize)]
pub(super) struct FileReport {
    file: String,
    change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl FileReport {
    pub fn new(change: &Change, diff: Option<String>) -> Self {
        let kind = match (&change.before, &change.after) {
            (before, after) if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        };
        Self { file: change.path.to_string_lossy().into_owned(), change: kind, diff }
    }
}

impl Report {
    /// `closing` ends the report of a run that was not dry.
    pub fn text(&self, closing: &str) -> String {
        let mut lines = Vec::new();
        for ProviderReport { provider, files, notes, .. } in &self.providers {
            lines.push(render::bold(provider).to_string());
            for FileReport { file, change, diff } in files {
                lines.push(match diff {
                    Some(diff) => diff.clone(),
                    None => format!("  {change:9}  {}", visible(file)),
                });
            }
            lines.extend(files.is_empty().then(|| "  no settings".to_owned()));
            lines.extend(notes.iter().map(|note| format!("  {note}")));
        }
        lines.push(match (self.dry_run, self.changed) {
            (true, true) => {
                "Nothing was written. Leave out --dry-run to make these changes.".into()
            }
            (true, false) => "Nothing would change.".into(),
            (false, _) => closing.into(),
        });
        lines.join("\n")
    }
}
