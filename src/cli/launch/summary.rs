//! What became of an agent's calls, for the person and for scripts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_actors::api::{Show, Shown, TallySession};
use checkrein_cell::KeptOut;
use checkrein_events::Result;
use checkrein_projections::view::SessionTally;
use serde::Serialize;

use super::connection::Sessions;
use crate::cli::{files, render};

/// The person waits for their prompt meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);

/// What `--summary` writes. What is not known, or not yet, is null.
#[derive(Default, Serialize)]
pub(super) struct Summary {
    sessions: Vec<String>,
    status: Option<u8>,
    stopped: Option<bool>,
    calls: Option<u64>,
    questions: Option<u64>,
    blocked: Option<u64>,
    pending: Option<u64>,
    denied: Option<u64>,
    rejected: Option<u64>,
    outward: Option<u64>,
    in_doubt: Option<u64>,
    altered: Option<u64>,
    connections: Option<u64>,
    pub changed: Option<usize>,
    pub kept_out: Vec<KeptOut>,
    #[serde(serialize_with = "as_texts")]
    pub runnable: Vec<PathBuf>,
    #[serde(skip)]
    tally: Option<SessionTally>,
}

fn as_texts<S: serde::Serializer>(
    paths: &[PathBuf],
    to: S,
) -> std::result::Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|it| it.to_string_lossy()))
}

fn tally_of(sessions: &Sessions) -> Result<SessionTally> {
    let (mut client, mut sum) = (sessions.connect()?, SessionTally::default());
    for session in sessions.ids() {
        let tally = client.call_once(&TallySession::new(session), None, PATIENCE)?;
        sum.calls += tally.calls;
        sum.connections += tally.connections;
        sum.questions += tally.questions;
        let counts = [
            (&mut sum.pending, tally.pending),
            (&mut sum.denied, tally.denied),
            (&mut sum.rejected, tally.rejected),
            (&mut sum.outward, tally.outward),
            (&mut sum.in_doubt, tally.in_doubt),
            (&mut sum.altered, tally.altered),
        ];
        for (sum, more) in counts {
            sum.count += more.count;
            sum.examples.extend(more.examples);
        }
    }
    Ok(sum)
}

impl Summary {
    /// `status` is the agent's own.
    pub fn read(sessions: &Sessions, status: u8, stopped: bool) -> Self {
        let tally = tally_of(sessions).ok();
        let of = |count: fn(&SessionTally) -> u64| tally.as_ref().map(count);
        Self {
            sessions: sessions.ids().iter().map(ToString::to_string).collect(),
            status: Some(status),
            stopped: Some(stopped),
            calls: of(|it| it.calls),
            questions: of(|it| it.questions),
            blocked: of(|it| it.pending.count + it.denied.count + it.rejected.count),
            pending: of(|it| it.pending.count),
            denied: of(|it| it.denied.count),
            rejected: of(|it| it.rejected.count),
            outward: of(|it| it.outward.count),
            in_doubt: of(|it| it.in_doubt.count),
            altered: of(|it| it.altered.count),
            connections: of(|it| it.connections),
            changed: None,
            kept_out: Vec::new(),
            runnable: Vec::new(),
            tally,
        }
    }

    /// Whether a call was blocked, is in doubt or was altered.
    pub fn has_trouble(&self) -> bool {
        [self.blocked, self.in_doubt, self.altered].iter().any(|count| *count > Some(0))
    }

    pub fn print(&self, sessions: &Sessions) {
        let (ids, mut client) = (sessions.ids(), sessions.connect().ok());
        render::runnable(&self.runnable).iter().for_each(|it| render::note(it));
        let Some(tally) = &self.tally else {
            let see = String::from_iter(
                ids.iter().map(|it| format!("\n  checkrein calls --session {}", it.short())),
            );
            return render::note(&format!(
                "Checkrein: the daemon gave no summary. To see the agent's calls:{see}"
            ));
        };
        render::note(&render::summary(
            (&sessions.agent, &ids),
            (tally, self.changed, &self.kept_out),
            |call| {
                let shown =
                    client.as_mut()?.call_once(&Show { id: call.to_string() }, None, PATIENCE);
                if let Ok(Shown::ToolCall(view)) = shown {
                    return Some(*view);
                }
                client = None;
                None
            },
        ));
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        files::write_text(file, serde_json::to_string(self).unwrap_or_default() + "\n")
    }
}
