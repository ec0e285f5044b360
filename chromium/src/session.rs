//! One run of Chromium, from its start until it fails or is closed.

use std::path::PathBuf;
use std::rc::Rc;

use checkrein_adapters::Site;
use checkrein_events::Result;
use tokio::sync::oneshot;

use super::page::Page;
use super::process::{Ended, Process};
use super::{Chromium, PageTask, devtools};

/// A running Chromium with one page.
#[derive(Clone)]
pub struct Session {
    page: Rc<Page>,
    ended: Ended,
}

impl Session {
    /// Starts Chromium with its profile in `folder`. `reply` is answered once the site's page has loaded, or cannot.
    ///
    /// The caller must poll the future for as long as it wants the session, and drops it to close Chromium. The future
    /// resolves to true if Chromium failed after the page had loaded.
    pub fn start(
        chromium: &Chromium,
        site: Site,
        folder: PathBuf,
        reply: oneshot::Sender<Result<Ended>>,
    ) -> (Self, impl Future<Output = bool> + use<>) {
        let process = Process::start(chromium, &folder, &site.hosts);
        let page = Rc::new(Page::new(site, folder, chromium.patience));
        (Self { page: Rc::clone(&page), ended: process.ended() }, run(process, page, reply))
    }

    /// Tells when this session's Chromium has ended.
    pub fn ended(&self) -> &Ended {
        &self.ended
    }

    /// The future that does `task` on this session's page.
    pub fn perform(&self, task: PageTask) -> impl Future<Output = ()> + use<> {
        task.0(Rc::clone(&self.page))
    }
}

async fn run(
    mut process: Process,
    page: Rc<Page>,
    mut reply: oneshot::Sender<Result<Ended>>,
) -> bool {
    let socket = tokio::select! {
        started = process.socket() => started,
        () = reply.closed() => return false,
    };
    let socket = match socket {
        Ok(socket) => socket,
        Err(error) => {
            let _ = reply.send(Err(error));
            return false;
        }
    };
    let mut failure = std::pin::pin!(page.serve(&socket));
    let opened = tokio::select! {
        opened = page.open() => opened,
        why = &mut failure => Err(devtools::gone(&why)),
        () = reply.closed() => return false,
    };
    let is_open = opened.is_ok();
    if reply.send(opened.map(|()| process.ended())).is_err() || !is_open {
        return false;
    }
    process.kill(failure.await);
    true
}
