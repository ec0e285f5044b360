//! A browser outside any runtime, whose sessions are plain tasks of the current thread.

use std::cell::RefCell;
use std::rc::Rc;

use checkrein_adapters::{Account, Browser, Site, Tab, async_trait};
use checkrein_events::Result;
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, spawn_local};

use super::{Chromium, Ended, OpenTab, PageTask, Session, SessionOwner, devtools};

impl Chromium {
    /// A browser for `account` outside any runtime, so with no supervisor, grant or log.
    ///
    /// # Panics
    /// If it is opened outside an actix system.
    pub fn unsupervised(&self, account: &Account) -> Rc<dyn Browser> {
        let (chromium, account) = (self.clone(), account.clone());
        Rc::new(Unsupervised { chromium, account, latest: RefCell::default() })
    }
}

struct Unsupervised {
    chromium: Chromium,
    account: Account,
    latest: RefCell<Option<Spawned>>,
}

#[async_trait(?Send)]
impl Browser for Unsupervised {
    async fn open(&self, site: Site) -> Result<Rc<dyn Tab>> {
        let (folder, (reply, opened)) = (self.account.folder()?, oneshot::channel());
        let (session, running) = Session::start(&self.chromium, site, folder, reply);
        let spawned = Spawned { session, task: spawn_local(running).abort_handle() };
        if let Some(previous) = self.latest.replace(Some(spawned.clone())) {
            previous.task.abort();
        }
        let ended = opened.await.unwrap_or_else(|_| Err(devtools::gone("it was closed")))?;
        Ok(Rc::new(OpenTab::new(spawned, ended)))
    }

    async fn close(&self) {
        let Some(Spawned { session, task }) = self.latest.borrow().clone() else { return };
        task.abort();
        session.ended().wait().await;
    }
}

/// The owner of just one session.
#[derive(Clone)]
struct Spawned {
    session: Session,
    task: AbortHandle,
}

impl SessionOwner for Spawned {
    fn spawn(&self, _: &Ended, task: PageTask) {
        spawn_local(self.session.perform(task));
    }

    fn close(&self, _: &Ended) {
        self.task.abort();
    }
}
