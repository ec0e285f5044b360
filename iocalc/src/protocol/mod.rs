//! The IOCALC wire contract: its calls, its vocabulary and what it accepts.

mod address;
mod call;
mod command;
mod id;
mod route;
mod sandbox;
mod season;
pub mod selectors;

pub use address::{UrlError, check_base_url, check_page_url, is_page_url};
pub use call::{Call, Command, Mode, Transport, Trial};
pub(crate) use command::is_space;
pub use command::{
    BROWSER_VOCABULARY, CheckedCommand, CommandError, MAX_BROWSER_COMMAND_LENGTH,
    MAX_COMMAND_LENGTH, Warning, check_browser_command, check_command,
};
pub use id::{SandboxIdError, check_sandbox_id, is_agent_id};
pub(crate) use route::Route;
pub(crate) use sandbox::season_capabilities;
pub use sandbox::{BLOCKED_CAPABILITIES, Boundary, SAFE_CAPABILITIES};
pub use season::{NOT_UNDERSTOOD, one_season_on, season_in};
