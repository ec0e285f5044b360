//! The shell's own connection to the daemon. It has a thread to itself, so that typing never waits for an answer.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use checkrein_actors::api::{Call, List};
use checkrein_events::{Code, OperatorKey};
use checkrein_projections::{Filter, Page};

use crate::Client;
use crate::endpoint::Endpoint;

const PATIENCE: Duration = Duration::from_secs(5);
const QUESTIONS_WAITING_MAX: usize = 4;
/// Only this many of a list's latest entries are completed or announced.
const ENTRIES_MAX: usize = 100;

type Question = Box<dyn FnOnce(&mut Link) + Send>;

#[derive(Clone)]
pub(super) struct BackgroundClient(SyncSender<Question>);

/// A connection that comes back after the daemon does. It never starts one.
pub(super) struct Link {
    endpoint: Endpoint,
    /// The home's key, if this is an owner's shell.
    pub owner: Option<OperatorKey>,
    client: Option<Client>,
}

impl BackgroundClient {
    pub fn new(endpoint: Endpoint, owner: Option<OperatorKey>) -> Self {
        let (sender, questions) = sync_channel::<Question>(QUESTIONS_WAITING_MAX);
        let mut link = Link { endpoint, owner, client: None };
        std::thread::spawn(move || questions.into_iter().for_each(|question| question(&mut link)));
        Self(sender)
    }

    /// Returns at once. If too many questions wait already, the receiver is closed.
    pub fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Link) -> T + Send + 'static,
    ) -> Receiver<T> {
        let (sender, answer) = sync_channel(1);
        let _ = self.0.try_send(Box::new(move |link| drop(sender.send(question(link)))));
        answer
    }
}

impl Link {
    /// `None` for any failure, since nobody asked to be told. The next command will say what is wrong.
    pub fn call<C: Call>(&mut self, request: &C) -> Option<C::Reply> {
        let kept = self.client.take();
        let mut client = kept.or_else(|| self.endpoint.connect().ok())?;
        let answer = client.call_once(request, None, PATIENCE);

        // A late answer would be taken for the next one.
        if !answer.as_ref().is_err_and(|error| error.is(Code::DaemonLost)) {
            self.client = Some(client);
        }
        answer.ok()
    }

    /// The latest entries, newest first.
    pub fn list<C: Call<Reply = Page<T>>, T>(
        &mut self,
        request: fn(List) -> C,
        narrow: impl FnOnce(&mut Filter),
    ) -> Option<Vec<T>> {
        let mut list = List { limit: Some(ENTRIES_MAX), ..List::default() };
        narrow(&mut list.filter);
        Some(self.call(&request(list))?.items)
    }
}
