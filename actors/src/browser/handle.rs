//! What an adapter holds of the browser actor.

use std::rc::{Rc, Weak};

use checkrein_adapters::{Account, Site, Tab, async_trait};
use checkrein_chromium::{Chromium, Ended, OpenTab, PageTask, SessionOwner};
use checkrein_events::Result;
use tokio::sync::oneshot;

use super::{Act, Browser, Close, Open};
use crate::directory::{ActorName, Mailbox};
use crate::errors::{restarted, shutting_down};
use crate::services::Services;
use crate::supervisor;

struct Handle {
    account: Account,
    chromium: Chromium,
    services: Weak<Services>,
}

impl Handle {
    /// The account's actor, which is started on first use. `None` once the runtime is gone.
    fn actor(&self) -> Option<Mailbox<Browser>> {
        let (services, name) =
            (self.services.upgrade()?, ActorName::Browser(self.account.name.clone()));
        if services.actors.has_given_up_on(&name) {
            services.actors.retire(&name);
        }
        Some(supervisor::child(&services, name, || Browser::new(self.chromium.clone())))
    }
}

/// The account's supervised browser, if the runtime has been given a Chromium.
pub(crate) fn of(
    services: &Rc<Services>,
    account: &Account,
) -> Option<Rc<dyn checkrein_adapters::Browser>> {
    let chromium = services.chromium.clone()?;
    Some(Rc::new(Handle { account: account.clone(), chromium, services: Rc::downgrade(services) }))
}

/// Gives each Chromium its chance to save its profile.
pub(crate) async fn close_all(services: &Services) {
    let browsers = services
        .actors
        .members()
        .into_iter()
        .filter_map(|(name, _)| services.actors.mailbox(&name));
    futures_util::future::join_all(browsers.map(close)).await;
}

async fn close(actor: Mailbox<Browser>) {
    if let Ok(Some(ended)) = actor.send(Close(None)).await {
        ended.wait().await;
    }
}

#[async_trait(?Send)]
impl checkrein_adapters::Browser for Handle {
    async fn open(&self, site: Site) -> Result<Rc<dyn Tab>> {
        let (folder, actor) = (self.account.folder()?, self.actor().ok_or_else(shutting_down)?);
        let (reply, opened) = oneshot::channel();
        actor.do_send(Open { site, folder, reply });
        let ended = opened.await.unwrap_or_else(|_| Err(restarted()))?;
        Ok(Rc::new(OpenTab::new(actor, ended)))
    }

    async fn close(&self) {
        if let Some(actor) = self.actor() {
            close(actor).await;
        }
    }
}

impl SessionOwner for Mailbox<Browser> {
    fn spawn(&self, session: &Ended, task: PageTask) {
        self.do_send(Act(session.clone(), task));
    }

    fn close(&self, session: &Ended) {
        self.do_send(Close(Some(session.clone())));
    }
}
