//! The `web` adapter: the pages under a base URL.
//!
//! Its one setting is `url`. It takes no steps, and is only read under a `research` grant.
//!
//! A web read sends no cookies or credentials, checks certificates, follows up to 5 redirects and may take 10 s. Its
//! query reaches the server unchecked, so a reader can send text there.

mod fetch;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::{Error, Result};
use checkrein_iocalc::player::http_client::{self, Tls};
use url::Url;

use super::read_only::{ReadOnly, Source, no_actions};
use super::text;
use crate::base::Base;
use crate::process::off_thread;
use crate::shown::quoted;
use crate::{Account, Adapter, Connection, Prepared, Profile, Reading, Settings, Step, settings};
use fetch::Answer;

const URL: &str = "url";
const REDIRECTS_MAX: usize = 5;
/// How long a read may take, with all its redirects.
const PATIENCE: Duration = Duration::from_secs(10);

/// The `web` adapter: a source whose reads and redirects cannot leave the base `url`. It has no actions.
///
/// A read is a GET with no cookies or credentials, and gives the body's text. It needs an actix runtime.
#[derive(Debug, Clone, Copy, Default)]
pub struct WebAdapter;

#[async_trait(?Send)]
impl Adapter for WebAdapter {
    fn profile(&self) -> Profile {
        Profile::new("web", &[])
            .about("Pages that agents may read for research. It needs url=ADDRESS.")
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        Ok(Settings::from([(URL.to_owned(), base(&settings)?.url().to_string())]))
    }

    async fn prepare(&self, _: &Settings, _: Step) -> Result<Prepared> {
        Err(no_actions())
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        let base = base(&account.settings)?;
        let url = base.url().clone();
        let tls = off_thread(move || {
            let tls = (url.scheme() == "https").then(http_client::tls).transpose();
            tls.map_err(|fault| fetch::unavailable(&url, &fault.to_string()))
        });
        Ok(Rc::new(ReadOnly(Web::new(base, tls.await?, PATIENCE))))
    }
}

fn base(settings: &Settings) -> Result<Base> {
    Base::parse(settings::only(settings, URL, "https://example.org/docs/")?)
}

struct Web {
    base: Base,
    client: awc::Client,
    patience: Duration,
}

impl Web {
    fn new(base: Base, tls: Option<Tls>, patience: Duration) -> Self {
        Self { base, client: http_client::build(tls, patience), patience }
    }

    async fn follow(&self, first: &Url) -> Result<Reading> {
        let mut url = first.clone();
        for _ in 0..=REDIRECTS_MAX {
            match fetch::get(&self.client, &url).await? {
                Answer::Body(bytes) => return text::reading(url.as_str(), &bytes),
                Answer::Redirect(location) => url = self.base.follow(&url, &location)?,
            }
        }
        let message = format!("{} redirects over {REDIRECTS_MAX} times", quoted(first.as_str()));
        Err(Error::failed("too_many_redirects", message, "Read the page at its final address."))
    }
}

impl Source for Web {
    async fn read(&self, path: &str) -> Result<Reading> {
        let url = self.base.locate(path)?;
        tokio::time::timeout(self.patience, self.follow(&url)).await.unwrap_or_else(|_| {
            Err(fetch::unavailable(&url, &format!("it took over {:?}", self.patience)))
        })
    }
}
