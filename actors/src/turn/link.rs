//! The one handle to an account's adapter. No panic and no credential gets past it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use checkrein_adapters::{Account, Connection, Secrets};
use checkrein_events::Result;
use checkrein_events::event::AccountEnrolled;

use tokio::sync::{OnceCell, oneshot};

use super::admit::not_connected;
use crate::contain::contained;
use crate::mask::Mask;
use crate::services::Services;
use crate::tool_call;

#[derive(Clone)]
pub(super) struct Opened {
    pub connection: Rc<dyn Connection>,
    pub credentials: Secrets,
}

pub(super) struct Link {
    services: Rc<Services>,
    enrolled: Arc<AccountEnrolled>,
    opened: OnceCell<Opened>,
    /// The handoff to this very login is durable, so missions may use it.
    pub handed_over: Cell<bool>,
    dropped: Cell<Option<oneshot::Sender<()>>>,
}

impl Link {
    pub fn new(services: Rc<Services>, enrolled: Arc<AccountEnrolled>) -> Rc<Self> {
        Rc::new(Self {
            services,
            enrolled,
            opened: OnceCell::new(),
            handed_over: Cell::new(false),
            dropped: Cell::new(None),
        })
    }

    /// How long the adapter says that a look at the account may take.
    pub fn own_patience(&self) -> Duration {
        self.services
            .adapter(self.enrolled.adapter.as_str())
            .map_or(Duration::ZERO, |it| it.profile.patience)
    }

    pub fn is_real_time(&self) -> bool {
        self.services.adapter(self.enrolled.adapter.as_str()).is_ok_and(|it| it.profile.real_time)
    }

    pub fn is_remote(&self) -> bool {
        self.services.adapter(self.enrolled.adapter.as_str()).is_ok_and(|it| it.profile.remote)
    }

    pub fn finding_shows_rest(&self) -> bool {
        self.services
            .adapter(self.enrolled.adapter.as_str())
            .is_ok_and(|it| it.profile.finding_shows_rest)
    }

    pub fn opened(&self) -> Option<&Opened> {
        self.opened.get()
    }

    /// The open account for a watcher, which must let go of it when the receiver resolves.
    pub fn until_dropped(&self) -> Option<(Opened, oneshot::Receiver<()>)> {
        let (sender, dropped) = oneshot::channel();
        self.dropped.set(Some(sender));
        Some((self.opened.get()?.clone(), dropped))
    }

    /// The open account. One that holds no login is opened on first use; any other only by [`Link::connect`].
    pub async fn get(&self) -> Result<&Opened> {
        if self.enrolled.holds_login {
            return self.opened.get().ok_or_else(|| not_connected(&self.enrolled.account));
        }
        self.connect().await
    }

    pub async fn connect(&self) -> Result<&Opened> {
        self.opened.get_or_try_init(|| self.open()).await
    }

    async fn open(&self) -> Result<Opened> {
        let AccountEnrolled { account, adapter, settings, credentials, .. } = &*self.enrolled;
        let credentials = match credentials {
            Some(reference) => self.services.vault()?.open(account, reference)?,
            None => Secrets::default(),
        };
        let adapter = &self.services.adapter(adapter.as_str())?.adapter;
        let mut opening = Account::new(account.clone(), settings.clone());
        opening.credentials = credentials.clone();
        opening.files =
            self.services.account_files.as_ref().map(|files| files.join(account.as_str()));
        opening.gate = Some(tool_call::gate_of(&self.services, account.clone()));
        #[cfg(feature = "browser")]
        {
            opening.browser = crate::browser::of(&self.services, &opening);
        }
        match contained(adapter.open(opening)).await? {
            Ok(connection) => Ok(Opened { connection, credentials }),
            Err(error) => Err(Mask::new(&credentials, None).error(error)),
        }
    }
}
