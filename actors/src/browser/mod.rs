//! One actor for each account that needs a browser. It owns that account's Chromium.
//!
//! The actor keeps nothing in the log. When Chromium crashes or hangs it is restarted blank, and only an operator's
//! connect starts Chromium again.

mod handle;

use std::path::PathBuf;
use std::rc::Rc;

use actix::{
    Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, SpawnHandle,
    WrapFuture,
};
use checkrein_adapters::Site;
use checkrein_chromium::{Chromium, Ended, PageTask, Session};
use checkrein_events::{Error, Result};
pub(crate) use handle::{close_all, of};
use tokio::sync::oneshot;

use crate::services::Services;
use crate::supervisor::{Child, supervised};

pub(crate) struct Browser {
    chromium: Chromium,
    /// The open session, and the task that keeps it running.
    session: Option<(Session, SpawnHandle)>,
    /// The latest Chromium, which may still be closing.
    latest: Option<Ended>,
}

impl Browser {
    pub fn new(chromium: Chromium) -> Self {
        Self { chromium, session: None, latest: None }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({"page_open": self.session.is_some()})
    }

    fn close(&mut self, context: &mut Context<Self>) {
        self.session.take().map(|(_, task)| context.cancel_future(task));
    }
}

impl Actor for Browser {
    type Context = Context<Self>;
}

supervised!(Browser, |old| Self::new(old.chromium.clone()));

impl Child for Browser {
    /// A bad page is one account's trouble, and its next connect starts a new actor.
    fn give_up(_: &Rc<Services>, _: Error) {
        tracing::error!("giving up on a browser that kept failing");
    }
}

/// Starts Chromium, and answers once the site's page has loaded.
#[derive(Message)]
#[rtype(result = "()")]
struct Open {
    site: Site,
    folder: PathBuf,
    reply: oneshot::Sender<Result<Ended>>,
}

impl Handler<Open> for Browser {
    type Result = ();

    fn handle(&mut self, Open { site, folder, reply }: Open, context: &mut Context<Self>) {
        self.close(context);
        let (session, running) = Session::start(&self.chromium, site, folder, reply);
        self.latest = Some(session.ended().clone());
        let task = context.spawn(running.into_actor(self).map(|failed, this, context| {
            this.session = None;
            if failed {
                context.stop();
            }
        }));
        self.session = Some((session, task));
    }
}

/// Does something on a session's page. It is dropped if that session is over.
#[derive(Message)]
#[rtype(result = "()")]
struct Act(Ended, PageTask);

impl Handler<Act> for Browser {
    type Result = ();

    fn handle(&mut self, Act(of, task): Act, context: &mut Context<Self>) {
        if let Some((session, _)) = self.session.as_ref().filter(|_| self.latest == Some(of)) {
            context.spawn(session.perform(task).into_actor(self));
        }
    }
}

/// Closes the session, if it is this one or none is named. The answer is the latest Chromium.
#[derive(Message)]
#[rtype(result = "Option<Ended>")]
struct Close(Option<Ended>);

impl Handler<Close> for Browser {
    type Result = Option<Ended>;

    fn handle(&mut self, Close(which): Close, context: &mut Context<Self>) -> Option<Ended> {
        if which.is_none() || which == self.latest {
            self.close(context);
        }
        self.latest.clone()
    }
}
