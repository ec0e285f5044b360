//! The shell that OpenCode is given. It runs only lines that the gate has permitted.
//!
//! OpenCode asks about the commands in a line, so by itself it would run `> file` or `cd . > file` unasked.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use checkrein_events::Result;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::process::off_thread;
use crate::runtime::ledger::unusable;

const REFUSAL: &str =
    "Not run: no permission was asked for this line. Begin it with a command, as in: true > file";
const REFUSED_EXIT: i32 = 126;

/// OpenCode describes its shell to the model by this file's name.
pub(super) fn program(scratch: &Path) -> PathBuf {
    scratch.join("bash")
}

fn script() -> String {
    format!(
        r#"#!/bin/sh
digest=$(printf %s "$2" | sha256sum) && [ -f "${{0%/*}}/${{digest%% *}}" ] || {{
    echo '{REFUSAL}' >&2
    exit {REFUSED_EXIT}
}}
command -v bash > /dev/null && exec bash -c "$2"
exec /bin/sh -c "$2"
"#
    )
}

/// Puts the shell in `scratch`, with nothing permitted.
pub(super) async fn install(scratch: PathBuf) -> Result<()> {
    let make = |scratch: &Path| -> io::Result<()> {
        // The folder itself stays, since a cell may have it mounted.
        fs::create_dir_all(scratch)?;
        fs::read_dir(scratch)?.try_for_each(|entry| fs::remove_file(entry?.path()))?;
        fs::write(program(scratch), script())?;
        fs::set_permissions(program(scratch), fs::Permissions::from_mode(0o700))
    };
    off_thread(move || make(&scratch).map_err(|error| unusable(&scratch, &error))).await
}

/// Lets the shell run `line`. OpenCode asks again before each run, so this cannot allow a second one.
pub(super) async fn admit(scratch: &Path, line: &str) {
    let ticket = scratch.join(hex::encode(Sha256::digest(line)));
    // Without its ticket the line is refused, and the call is reported as failed.
    let _ = tokio::task::spawn_blocking(move || fs::write(ticket, "")).await;
}

/// Whether a finished call's output is the shell's refusal.
pub(super) fn refused(output: Option<&Value>) -> bool {
    output.map(|output| &output["metadata"]).is_some_and(|ran| {
        ran["exit"] == REFUSED_EXIT && ran["output"].as_str().map(str::trim) == Some(REFUSAL)
    })
}
