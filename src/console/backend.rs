//! How the console reaches the runtime and the operator's key.

use std::sync::Arc;
use std::time::Duration;

use checkrein_actors::api::{
    Approve, ApproveAndStart, Call, Operator, Options, OwnerCall, Progress, ReadLog, Watcher,
};
use checkrein_events::event::Manner;
use checkrein_events::{Error, OperatorKey, Result};
use checkrein_projections::view::EventView;
use tokio::time::timeout;

const READ_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than a login or the audit of a very long log takes.
const CHANGE_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) enum Backend {
    Embedded(Arc<(Operator, OperatorKey)>),
    #[cfg(feature = "cli")]
    Daemon(Arc<super::standalone::Daemon>),
}

/// Requests in one lane never hold up those in another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Lane {
    Read,
    Watch,
    Change,
    /// A change that is made as the owner who holds the console's key, and not as its operator.
    #[cfg(feature = "cli")]
    AsOwner,
    Stop,
}

/// The console signs only the approval that a page showed and posted back.
pub(super) fn manner_of<C: Call>() -> Option<Manner> {
    [Approve::NAME, ApproveAndStart::NAME].contains(&C::NAME).then_some(Manner::Shown)
}

async fn patiently<T>(change: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(CHANGE_PATIENCE, change).await.unwrap_or_else(|_| {
        let message = "the runtime has not answered, so the request may or may not take effect";
        Err(Error::unknown("no_answer", message, "Look at the page before you try again."))
    })
}

impl Backend {
    #[cfg_attr(
        not(feature = "cli"),
        expect(unused_variables, reason = "a runtime has its own lanes")
    )]
    async fn call<C: Call>(&self, request: C, key: Option<String>, lane: Lane) -> Result<C::Reply> {
        match self {
            Self::Embedded(own) => {
                let mut options = Options::default();
                (options.key, options.manner) = (key, manner_of::<C>());
                own.0.call_with(request, options).await
            }
            #[cfg(feature = "cli")]
            Self::Daemon(daemon) => daemon.call(request, key, lane, None).await,
        }
    }

    pub async fn read<C: Call>(&self, request: C) -> Result<C::Reply> {
        timeout(READ_PATIENCE, self.call(request, None, Lane::Read)).await.unwrap_or_else(|_| {
            let hint = "It may be busy or suspended. Stop all can still be sent.";
            Err(Error::unavailable("no_answer", "the runtime does not answer", hint))
        })
    }

    /// The events that `request` asks for, or none if `patience` runs out first.
    pub async fn watch(&self, request: ReadLog, patience: Duration) -> Result<Vec<EventView>> {
        timeout(patience, self.call(request, None, Lane::Watch)).await.unwrap_or(Ok(Vec::new()))
    }

    pub async fn change<C: Call>(
        &self,
        request: C,
        key: Option<String>,
        lane: Lane,
    ) -> Result<C::Reply> {
        patiently(self.call(request, key, lane)).await
    }

    /// A change in an agent's name, which only that agent's owner may make.
    pub async fn speak<C: OwnerCall>(&self, request: C) -> Result<C::Reply> {
        match self {
            Self::Embedded(own) => patiently(own.0.as_owner(own.1.public()).call(request)).await,
            #[cfg(feature = "cli")]
            Self::Daemon(daemon) => {
                patiently(daemon.call(request, None, Lane::AsOwner, None)).await
            }
        }
    }

    /// A change whose progress goes to `watch`. Only its mission's deadline bounds the wait.
    pub async fn stream<C: Call>(
        &self,
        request: C,
        mut watch: impl FnMut(Progress) + Send + 'static,
    ) -> Result<C::Reply> {
        match self {
            Self::Embedded(own) => {
                let ((watcher, mut watching), mut options) =
                    (Watcher::channel(), Options::default());
                options.watcher = Some(watcher);
                let mut call = std::pin::pin!(own.0.call_with(request, options));
                loop {
                    tokio::select! {
                        reply = &mut call => return reply,
                        Some(progress) = watching.next() => watch(progress),
                    }
                }
            }
            #[cfg(feature = "cli")]
            Self::Daemon(daemon) => {
                daemon.call(request, None, Lane::Change, Some(Box::new(watch))).await
            }
        }
    }

    pub fn key(&self) -> Result<OperatorKey> {
        match self {
            Self::Embedded(own) => Ok(own.1.clone()),
            #[cfg(feature = "cli")]
            Self::Daemon(daemon) => daemon.key(),
        }
    }
}
