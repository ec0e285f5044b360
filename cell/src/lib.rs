//! The cell: namespaces that confine a command to its project, and the proxy that is their only way out.
//!
//! ```text
//!  outside                                  inside
//!  launcher or warden ── bwrap ───────────▶ first process ──▶ the command
//!     │  ◀── listening sockets ─────────────────┘                  │
//!     └─ proxy, which asks its `Gate` about each host  ◀───────────┘
//! ```
//!
//! It shows only what it is told to, and has no rule of its own: those are in the policy.
//!
//! The first process is ours. It makes the listening sockets inside, hands them to the launcher or warden outside, and
//! holds the command back until the cell is on record. So no traffic passes through a relay in the cell. A connection
//! is a tool call, so it needs no rules, questions or records of its own.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod bubblewrap;
mod cell;
mod control;
mod environment;
mod git;
mod guarded;
mod home;
mod init;
mod mounts;
mod needs;
mod placeholders;
mod program;
mod project;
mod proxy;
mod repository;
mod running;
mod secrets;
mod serving;
mod view;

pub use bubblewrap::check_support;
pub use cell::{Cell, Left, Order};
pub use control::RUN_FOLDER;
pub use environment::{holds_secret, may_hold_secret};
pub use git::ignore_line;
pub use init::{INIT_MARK, init_main};
pub use needs::{Needs, Share};
pub use placeholders::clear_placeholders;
pub use program::found_on_path;
pub use project::is_project;
pub use proxy::Gate;
pub use repository::Repository;
pub use running::{Opening, Started};
pub use serving::serve_each;
pub use view::{KeptOut, View};

use std::os::unix::fs::FileTypeExt;

use checkrein_events::{Error, visible};

fn shown(path: &std::path::Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

/// `doing` completes the sentence "no cell can be made, since …".
fn is_socket(path: &std::path::Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket())
}

fn unmade(doing: impl std::fmt::Display, hint: &str) -> Error {
    Error::unavailable("no_cell", format!("no cell can be made, since {doing}"), hint)
}

/// For a file or folder that cannot be used.
fn unusable(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |error| {
        unmade(
            format_args!("{} cannot be used: {error}", shown(path)),
            "Check its owner, its permissions and the room on its disk.",
        )
    }
}
