//! A game of the account's own. The rules are deterministic, so the list of its moves is all that is saved.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::{Error, Result};
use checkrein_iocalc::player::{Fault, Player};
use checkrein_iocalc::protocol::{Call, Transport};
use checkrein_iocalc::{Game, Limits, Visit};
use serde_json::Value;
use tokio::sync::Mutex;

use super::access::Answering;
use crate::Account;

/// About half a million seasons.
const SAVE_BYTES_MAX: u64 = 64 << 20;

struct Saved {
    game: Game,
    scenario: Option<String>,
    file: File,
    bytes: u64,
}

impl Saved {
    fn load(path: &Path, scenario: Option<String>) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
        let mut moves = Vec::new();
        (&file).take(2 * SAVE_BYTES_MAX).read_to_end(&mut moves)?;
        // A line that a crash cut short was never played.
        moves.truncate(moves.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        let game = Game::new(Limits { sandbox_ttl: Duration::MAX, ..Limits::default() });
        let mut saved = Self { game, scenario, file, bytes: moves.len() as u64 };
        for call in serde_json::Deserializer::from_slice(&moves).into_iter() {
            // What was refused then is refused again.
            let _ = saved.answer(&call?);
        }
        Ok(saved)
    }

    fn answer(&mut self, call: &Call) -> Result<Value, Fault> {
        let visit = Visit {
            sandbox: Some("local".into()),
            scenario: self.scenario.clone(),
            transport: Transport::LocalCore,
            now: jiff::Timestamp::now(),
        };
        self.game.answer(&visit, call).map_err(|refusal| Fault::Refused(refusal.message.into()))
    }

    fn save(&mut self, call: &Call) -> Result<(), Fault> {
        if self.bytes >= SAVE_BYTES_MAX {
            return Err(Fault::NotSent(
                "this game's saved moves fill 64 MiB; enrol a new account".into(),
            ));
        }
        let line = format!("{}\n", serde_json::json!(call));
        let written =
            self.file.set_len(self.bytes).and_then(|()| self.file.write_all(line.as_bytes()));
        written
            .and_then(|()| self.file.sync_data())
            .map_err(|error| Fault::Unknown(format!("the move could not be saved: {error}")))?;
        self.bytes += line.len() as u64;
        Ok(())
    }
}

pub(super) struct SavedGame(Arc<Mutex<Saved>>);

pub(super) async fn open(account: &Account) -> Result<Answering<SavedGame>> {
    let (path, scenario) =
        (account.folder()?.join("moves.jsonl"), account.settings.get("scenario").cloned());
    let shown = path.display().to_string();
    let loaded = tokio::task::spawn_blocking(move || Saved::load(&path, scenario)).await;
    let saved = loaded.map_err(io::Error::other).flatten().map_err(|error| {
        let message = format!("the saved game {shown} cannot be read: {error}");
        Error::unavailable(
            "save_unreadable",
            message,
            "Mend the file, or move it away to begin again.",
        )
    })?;
    Ok(Answering(SavedGame(Arc::new(Mutex::new(saved)))))
}

#[async_trait(?Send)]
impl Player for SavedGame {
    fn transport(&self) -> Transport {
        Transport::LocalCore
    }

    async fn call(&self, call: &Call) -> Result<Value, Fault> {
        // The lock is taken here, so that a look cannot overtake a move whose caller has given up.
        let (mut saved, call) = (Arc::clone(&self.0).lock_owned().await, call.clone());
        let playing = tokio::task::spawn_blocking(move || {
            if call.changes_game() {
                saved.save(&call)?;
            }
            saved.answer(&call)
        });
        playing.await.unwrap_or_else(|_| Err(Fault::Unknown("the game failed".into())))
    }
}
