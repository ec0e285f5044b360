//! Starts Chromium, confines it to one site, and drives one tab of it.
//!
//! ```text
//!  adapter ──▶ OpenTab ──▶ SessionOwner ──▶ Page ──▶ DevTools socket ──▶ Chromium
//!                 ▲             └─ polls ─▶ Session ──▶ Process (headless_chrome, on a thread of its own)
//!                 └──────────── why it ended ◀────────────┘
//! ```
//! A [`Session`] is one run of Chromium. Its owner polls it: in a runtime that is the account's browser actor.
//!
//! headless_chrome launches and owns Chromium, on a thread for each browser. Its calls take about 100 ms each, and its
//! element helpers run page JavaScript, so every call goes straight over the DevTools socket, as plain JSON. It offers
//! no hook before `exec`, so it is told to start our own binary, which sets a parent-death signal and becomes Chromium.
//! An embedder calls `launch_browser_if_asked` first in `main` for that. A browser actor that is past its restart
//! budget is dropped and halts nothing, since only an operator's `connect` starts another.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod cookies;
mod devtools;
mod launcher;
mod page;
mod process;
mod reaction;
mod session;
mod setup;
mod tab;
mod text;
mod unsupervised;

pub use launcher::launch_browser_if_asked;
pub use process::Ended;
pub use session::Session;
pub use setup::Chromium;
pub use tab::{OpenTab, PageTask, SessionOwner};
