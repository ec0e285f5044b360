//! The thread that talks to the database, so that a caller needs no runtime and can block on any thread.

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::runtime::{Builder, Handle};

use crate::{Code, Error, Result};

pub(super) struct Worker {
    tokio: Handle,
    /// Dropping it ends the thread, and with it every connection.
    _alive: oneshot::Sender<()>,
}

fn gone(why: impl std::fmt::Display) -> Error {
    let message = format!("the thread that talks to the database is not running: {why}");
    Code::StoreUnreachable.error(message, "Try again.")
}

impl Worker {
    pub fn start() -> Result<Self> {
        let (alive, dropped) = oneshot::channel();
        let (tell, told) = std::sync::mpsc::channel();
        let run = move || match Builder::new_current_thread().enable_all().build() {
            Err(error) => drop(tell.send(Err(gone(error)))),
            Ok(runtime) => {
                let _ = tell.send(Ok(runtime.handle().clone()));
                let _ = runtime.block_on(dropped);
            }
        };
        std::thread::Builder::new().name("postgres".into()).spawn(run).map_err(gone)?;
        Ok(Self { tokio: told.recv().map_err(gone)??, _alive: alive })
    }

    /// Begins `work` now. It goes on if the future is dropped.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        self.tokio.spawn(work).map(|ended| ended.map_err(gone)?).boxed()
    }

    pub fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (tell, told) = std::sync::mpsc::channel();
        self.tokio.spawn(async move { drop(tell.send(work.await)) });
        told.recv().map_err(gone)?
    }
}
