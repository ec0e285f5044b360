//! What became of an agent's calls, for the person and for scripts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_actors::api::{ListQuarantine, Review, Show, Shown, TallySession};
use checkrein_cell::KeptOut;
use checkrein_events::{MissionId, ReceiptId, Result};
use checkrein_projections::view::{MissionState, MissionView, SessionTally};
use serde::Serialize;

use super::connection::Sessions;
use crate::files;
use crate::render;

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
    /// The latest writes through a gateway.
    effects: Vec<Effect>,
    pub changed: Option<usize>,
    pub kept_out: Vec<KeptOut>,
    #[serde(serialize_with = "as_texts")]
    pub runnable: Vec<PathBuf>,
    #[serde(skip)]
    tally: Option<SessionTally>,
}

#[derive(Serialize)]
struct Effect {
    mission: MissionId,
    title: Option<String>,
    state: MissionState,
    receipt: Option<ReceiptId>,
    #[serde(skip)]
    view: MissionView,
}

fn effects_of(sessions: &Sessions, tally: &SessionTally) -> Result<Vec<Effect>> {
    let mut client = None;
    let mut effect = |id: &MissionId| {
        let client = match &mut client {
            Some(client) => client,
            None => client.insert(sessions.connect()?),
        };
        let view = client.call_once(&Review { mission: id.to_string() }, None, PATIENCE)?.mission;
        let receipt = view.receipts.last().map(|it| it.receipt);
        Ok(Effect { mission: *id, title: view.title.clone(), state: view.state, receipt, view })
    };
    tally.latest_writes.iter().map(&mut effect).collect()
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
        sum.writes += tally.writes;
        sum.latest_writes.extend(tally.latest_writes);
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
        let effects =
            tally.as_ref().and_then(|it| effects_of(sessions, it).ok()).unwrap_or_default();
        let writes = render::WriteCounts::of(effects.iter().map(|it| &it.view));
        let of = |count: fn(&SessionTally) -> u64| tally.as_ref().map(count);
        let with = |count: Option<u64>, more: u64| count.map(|it| it + more);
        Self {
            sessions: sessions.ids().iter().map(ToString::to_string).collect(),
            status: Some(status),
            stopped: Some(stopped),
            calls: of(|it| it.calls),
            questions: with(of(|it| it.questions), writes.asked),
            blocked: with(
                of(|it| it.pending.count + it.denied.count + it.rejected.count),
                writes.pending + writes.rejected,
            ),
            pending: with(of(|it| it.pending.count), writes.pending),
            denied: of(|it| it.denied.count),
            rejected: with(of(|it| it.rejected.count), writes.rejected),
            outward: with(of(|it| it.outward.count), writes.sent),
            in_doubt: with(of(|it| it.in_doubt.count), writes.in_doubt),
            altered: of(|it| it.altered.count),
            connections: of(|it| it.connections),
            effects,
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
            &Vec::from_iter(self.effects.iter().map(|it| &it.view)),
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

    /// Tells of the writes of earlier sessions that are still in doubt, since this one's retries of them were held.
    pub fn tell_of_earlier_doubts(&self, sessions: &Sessions) -> Result<()> {
        let mut client = sessions.connect()?;
        for held in client.call_once(&ListQuarantine::default(), None, PATIENCE)?.items {
            let write = client
                .call_once(&Review { mission: held.mission.to_string() }, None, PATIENCE)?
                .mission;
            if write.relayed.is_some() && self.effects.iter().all(|it| it.mission != held.mission) {
                render::note(&render::earlier_doubt(&write));
            }
        }
        Ok(())
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        files::write_text(file, serde_json::to_string(self).unwrap_or_default() + "\n")
    }
}
