//! The [`Tab`] that an adapter holds. Each of its methods becomes a task that the session's owner runs.

use std::rc::Rc;
use std::time::Duration;

use checkrein_adapters::{Spot, Tab, async_trait};
use checkrein_events::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

use super::devtools::gone;
use super::page::Page;
use super::process::Ended;

/// Something to do on a page. [`Session::perform`](crate::Session::perform) does it.
pub struct PageTask(pub(super) Box<dyn FnOnce(Rc<Page>) -> LocalBoxFuture<'static, ()> + Send>);

/// Whoever polls a session. Both methods name the session by its [`Ended`], and do nothing to any other.
pub trait SessionOwner {
    /// Starts `task` on the session's page.
    fn spawn(&self, session: &Ended, task: PageTask);

    /// Begins to close the session.
    fn close(&self, session: &Ended);
}

/// A session's one tab. Dropping it closes the session.
pub struct OpenTab {
    owner: Box<dyn SessionOwner>,
    ended: Ended,
}

impl OpenTab {
    /// The tab of the session whose start answered with `ended`.
    pub fn new(owner: impl SessionOwner + 'static, ended: Ended) -> Self {
        Self { owner: Box::new(owner), ended }
    }

    /// Has the owner do `work`, which goes no further once the caller stops waiting.
    async fn act<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Page) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut reply, answer) = oneshot::channel();
        let work = |page: Rc<Page>| {
            async move {
                tokio::select! {
                    biased;
                    () = reply.closed() => {}
                    done = work(&page) => drop(reply.send(done)),
                }
            }
            .boxed_local()
        };
        self.owner.spawn(&self.ended, PageTask(Box::new(work)));
        tokio::select! {
            biased;
            Ok(done) = answer => done,
            why = self.ended.wait() => Err(gone(&why)),
        }
    }
}

#[async_trait(?Send)]
impl Tab for OpenTab {
    async fn texts(&self, ids: &[&str]) -> Result<Vec<String>> {
        let ids: Vec<String> = ids.iter().map(|id| (*id).into()).collect();
        self.act(async move |page| page.texts(&ids).await).await
    }

    async fn fill(&self, id: &str, text: &str) -> Result<()> {
        let (id, text) = (id.to_owned(), text.to_owned());
        self.act(async move |page| page.fill(&id, &text).await).await
    }

    async fn aim(&self, id: &str) -> Result<Spot> {
        let id = id.to_owned();
        self.act(async move |page| page.aim(&id).await).await
    }

    async fn click(&self, spot: Spot, patience: Duration) -> Result<()> {
        self.act(async move |page| page.click(spot, patience).await).await
    }

    async fn call(
        &self,
        function: &'static str,
        argument: serde_json::Value,
        patience: Duration,
    ) -> Result<serde_json::Value> {
        self.act(async move |page| page.run(function, argument, patience).await).await
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.act(async |page| page.screenshot().await).await
    }

    async fn ended(&self) -> String {
        self.ended.wait().await
    }
}

impl Drop for OpenTab {
    fn drop(&mut self) {
        self.owner.close(&self.ended);
    }
}
