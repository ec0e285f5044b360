//! The `http` adapter: requests under a base URL, each sent at most once.

mod connection;
pub mod gateway;
mod git;
mod graphql;
mod look_up;
mod meaning;
pub(crate) mod remote;
mod request;
mod setup;
mod spool;
mod template;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::{Name, Result};
use connection::Http;
use request::Request;
use setup::Setup;
use spool::Spool;

use crate::process::off_thread;
use crate::{Account, Adapter, Connection, Prepared, Profile, Settings, Step, Traffic};

/// The `http` adapter. Its action is `request`, with `method`, `path`, `headers` and `body`.
///
/// No path or redirect leads out of the account's `url`, and its credentials are added only at the send.
#[derive(Debug, Clone, Default)]
pub struct HttpAdapter {
    spool: Option<Spool>,
}

impl HttpAdapter {
    /// An adapter for requests whose bodies are in their steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that can also send the bodies that a gateway has put in `folder`.
    #[doc(hidden)]
    pub fn with_spool(folder: PathBuf) -> Self {
        Self { spool: Some(Spool(folder)) }
    }
}

#[async_trait(?Send)]
impl Adapter for HttpAdapter {
    fn profile(&self) -> Profile {
        let mut profile = Profile::new("http", &["request"])
            .about("A web API, to which each write is sent at most once. It needs url=ADDRESS.");
        (profile.finding_shows_rest, profile.credentials_name_account) = (true, false);
        profile.patience = Duration::from_secs(30);
        profile
    }

    fn enroll(&self, mut settings: Settings) -> Result<Settings> {
        let url = Setup::read(&settings)?.place.base.url().to_string();
        settings.insert("url".into(), url);
        Ok(settings)
    }

    /// Another token or look-up for the same API is no way around a quarantine.
    fn target(&self, _: &Name, settings: &Settings) -> Option<Settings> {
        Some([("url".into(), settings.get("url")?.trim_end_matches('/').into())].into())
    }

    async fn prepare(&self, settings: &Settings, step: Step) -> Result<Prepared> {
        let request =
            Request::prepare(&Setup::read(settings)?, &step.arguments, self.spool.as_ref()).await?;
        Ok(Prepared { program: Some(request.line()), arguments: request.arguments() })
    }

    fn lane(&self, settings: &Settings, step: &Step) -> Option<String> {
        meaning::lane(&Setup::read(settings).ok()?, &Request::of(&step.arguments).ok()?)
    }

    fn traffic(&self, account: &Name, settings: &Settings, step: &Step) -> Option<Traffic> {
        Some(meaning::traffic(
            account,
            &Setup::read(settings).ok()?,
            &Request::of(&step.arguments).ok()?,
        ))
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        let (setup, place) =
            (Setup::read(&account.settings)?, remote::Place::read(&account.settings)?);
        let remote = off_thread(move || remote::Remote::new(place, &account.credentials)).await?;
        Ok(Rc::new(Http::new(setup, remote, self.spool.clone())))
    }
}
