//! A home's sockets, served for a runtime that is embedded in a service.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use actix::{Arbiter, System};
use checkrein_actors::api::Operator;
use checkrein_events::{Error, Result};
use tokio::sync::{oneshot, watch};

use super::descriptors::{self, Pools};
use super::listen::{Side, Socket};
use super::{LAST_ANSWERS_PATIENCE, Server};
use crate::hints;

/// The sockets take at most this part of the limit on open files. The rest is the service's.
const SHARE_OF_DESCRIPTORS: usize = 4;

/// Dropping it removes the sockets.
pub(crate) struct Sockets {
    end: Option<oneshot::Sender<()>>,
    /// It is told whether the sockets could be made, and is closed once they are gone.
    news: mpsc::Receiver<Result<()>>,
}

impl Drop for Sockets {
    fn drop(&mut self) {
        self.end.take();
        let _ = self.news.recv();
    }
}

fn no_thread(why: impl std::fmt::Display) -> Error {
    let message = format!("the thread for the home's sockets did not start: {why}");
    Error::unavailable("no_thread", message, "Check the limits on threads and open files.")
}

/// `paths` are those of the operators' socket and of the agents'.
pub(crate) fn listen(
    paths: (PathBuf, PathBuf),
    operator: Operator,
    runs_commands: bool,
) -> Result<Sockets> {
    let ((end, ended), (tell, news)) = (oneshot::channel::<()>(), mpsc::channel());
    let serving = async move {
        let bound = Socket::bind(paths.0, Side::Operator)
            .and_then(|it| Ok([it, Socket::bind(paths.1, Side::Agent)?]));
        let _ = tell.send(bound.as_ref().map(drop).map_err(Error::clone));
        let Ok(sockets) = bound else { return };
        let server = Arc::new(Server {
            operator: operator.rewording(hints::for_a_services_operators),
            thread: Arbiter::current(),
            pools: Pools::within(descriptors::limit() / SHARE_OF_DESCRIPTORS, 2),
            agents: BTreeMap::new(),
            runs_commands,
            listening: None,
            leaving: None,
            at_work: watch::Sender::new(()),
        });
        tokio::select! {
            _ = ended => {}
            never = sockets[0].serve(&server) => match never {},
            never = sockets[1].serve(&server) => match never {},
        }
        drop(sockets);
        drop(tell);
        let _ = tokio::time::timeout(LAST_ANSWERS_PATIENCE, server.at_work.closed()).await;
    };
    let thread = std::thread::Builder::new().name("checkrein-sockets".into());
    thread.spawn(move || System::new().block_on(serving)).map_err(no_thread)?;
    news.recv().map_err(no_thread)??;
    Ok(Sockets { end: Some(end), news })
}
