//! Acting on what a confined agent's hook tells its launcher. The agent can say the same, so nothing here trusts it.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use checkrein_cell::{KeptOut, View, serve_each};

use super::connection::Sessions;
use super::snapshots::Snapshots;
use crate::hook::notice::{NOTICE_SOCKET, Notice};
use checkrein_events::os::socket::with_short_path;

const CONNECTIONS_MAX: usize = 8;
const NOTICE_BYTES_MAX: u64 = 1 << 20;
const NOTICE_PATIENCE: Duration = Duration::from_secs(5);
const KEPT_OUT_MAX: usize = 100;

pub(super) struct Notices {
    pub view: View,
    pub sessions: Sessions,
    pub snapshots: Option<Arc<Mutex<Snapshots>>>,
    pub kept_out: Arc<Mutex<BTreeSet<KeptOut>>>,
}

impl Notices {
    /// Serves their socket in `folder`, until this process ends.
    pub fn serve(self, folder: &Path) -> io::Result<()> {
        let listener =
            with_short_path(&folder.join(NOTICE_SOCKET), |path| UnixListener::bind(path))?;
        serve_each(CONNECTIONS_MAX, move || listener.accept(), move |hook| self.act(&hook))
    }

    fn act(&self, hook: &UnixStream) -> io::Result<()> {
        let mut line = Vec::new();
        hook.set_read_timeout(Some(NOTICE_PATIENCE))?;
        BufReader::new(hook.take(NOTICE_BYTES_MAX)).read_until(b'\n', &mut line)?;
        match serde_json::from_slice(&line)? {
            Notice::Prompt => {
                // The one at the end makes up for any that fails here.
                let _ = self.snapshots.as_ref().map(|it| {
                    it.lock().unwrap_or_else(PoisonError::into_inner).at_prompt(&self.sessions)
                });
            }
            Notice::Failed(paths) => {
                let found = Vec::from_iter(
                    paths
                        .iter()
                        .filter_map(|(path, was_write)| self.view.kept_out(path, *was_write)),
                );
                let mut kept_out = self.kept_out.lock().unwrap_or_else(PoisonError::into_inner);
                let room = KEPT_OUT_MAX.saturating_sub(kept_out.len());
                kept_out.extend(found.into_iter().take(room));
            }
        }
        Ok(())
    }
}
