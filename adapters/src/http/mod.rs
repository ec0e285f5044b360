//! The `http` adapter: requests under a base URL, each sent at most once.
//!
//! Its action is `request`, with `method`, `path`, and if need be `headers` and `body`. A body that is text is sent as
//! it is, and any other as JSON. No path leads out of the base URL, and no redirect is followed. The result has
//! `status`, `headers`, and `body` or `body_base64`. Each turn has a connection of its own, and nothing retries it.
//!
//! | The answer | Outcome |
//! |---|---|
//! | No connection | `not-sent` |
//! | 2xx, 302, 303 | `succeeded`. For a push, git's own report decides |
//! | Any other below 500, and 501 and 505 | `failed` |
//! | Any other from 500 up, a timeout, or a connection that ends too soon | `unknown` |
//!
//! | Setting | Is |
//! |---|---|
//! | `url` | The base URL |
//! | `auth` | `bearer`, or `basic` with `USERNAME`. The secret is the credentials' `TOKEN`, `PASSWORD` or only value. A `PASSWORD` means `basic` |
//! | `header.NAME` | A header for every request, such as `header.X-Api-Key={KEY}`. If one names a credential, it takes the place of `auth` |
//! | `ca`, `proxy` | A file of root certificates to trust in place of the machine's, and an HTTP proxy that needs no login |
//! | `idempotency_header` | A header that is given the receipt's id |
//! | `lane` | The lane of a request, such as `{body.customer}`. A request that lacks it needs the whole account. Without this, each repository that is pushed to is a lane |
//! | `look_up` | The path of a `GET` that finds a request, such as `/charges?reference={receipt}`. 200 means that it took effect, and 404 or `[]` that it did not |
//! | `look_up_field` | What a 200 must also have, such as `data.0`. Set it if the API wraps an empty list in an object |
//! | `settle_after` | How long after a lost answer the request can no longer arrive. Until then an absence proves nothing. It is `5m` by default |
//! | `timeout` | How long a turn may take, `5m` by default |
//! | `reads`, `declines` | Requests that change nothing, like `POST /search`, and statuses from 500 up that mean that nothing was done |
//!
//! `lane` and `look_up` can name `{receipt}`, `{path.NUMBER}`, `{header.NAME}` and `{body.FIELD}`. An unknown push
//! needs no `look_up`: it settles from the remote's refs.
//!
//! # Behind a gateway
//!
//! `GET`, `HEAD` and `OPTIONS` are reads, unless they have a body, override their method or are a GraphQL mutation. A
//! `POST` is a read if it is a git fetch, a Git LFS download, an npm audit, plainly a GraphQL query, or listed in
//! `reads`.
//!
//! A request's body can have 4 GiB. Text of up to 256 KiB is kept in the log as text, so a standing approval cannot
//! bound its fields. Of any other body, only the digest and the beginning are kept. The answer to a write can have 4
//! MiB, and a read has no limit. One agent can have 256 writes waiting on one account.
//!
//! The gateway tells an HTTP client 403 if nothing was sent, and 409 if something was or may have been. Git shows the
//! words beside the ref. Signed pushes are refused, and so is an answer that is compressed unasked. A server on this
//! machine is reached only on a port from 1024 up.
//!
//! For a standing approval, a push is a `request` with `body_file`, `push.refs` and `push.changes`. A ref that is
//! deleted has a `:` before it.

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
