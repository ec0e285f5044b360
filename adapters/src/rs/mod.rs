//! The `rs` adapter: a character in the real-time world of an rs-sdk server, through that server's own page.

mod client;
mod connection;
mod halting;
mod protection;
mod rest;
mod round;
mod running_step;
mod setup;
mod sight;
mod step;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::{Name, Result};
use setup::Setup;

use crate::{Account, Adapter, Connection, Prepared, Profile, Settings, Step};

/// The client unpacks its whole world before it can log in.
const LOGIN_PATIENCE: Duration = Duration::from_secs(180);

/// The `rs` adapter. It needs a browser, an operator's `connect`, and a pilot for each capability.
#[derive(Debug, Clone, Copy, Default)]
pub struct RsAdapter;

#[async_trait(?Send)]
impl Adapter for RsAdapter {
    fn profile(&self) -> Profile {
        Profile {
            holds_login: true,
            needs_pilot: true,
            needs_credentials: true,
            real_time: true,
            patience: LOGIN_PATIENCE,
            // Only an operator's connect reaches it.
            remote: false,
            ..Profile::new("rs", &step::ACTIONS).about(
                "A character in an rs-sdk world. It needs url=ADDRESS, dir=FOLDER and credentials.",
            )
        }
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        setup::enroll(settings)
    }

    fn target(&self, account: &Name, settings: &Settings) -> Option<Settings> {
        let setup = Setup::read(settings).ok()?;
        Some(
            [
                ("user".into(), account.as_str().to_ascii_lowercase()),
                ("url".into(), setup.url.into()),
            ]
            .into(),
        )
    }

    async fn prepare(&self, settings: &Settings, step: Step) -> Result<Prepared> {
        step::Plan::read(&step.capability, &step.arguments, &Setup::read(settings)?.protection)?;
        Ok(Prepared { arguments: step.arguments, program: None })
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(connection::Character::log_in(account).await?))
    }
}
