//! The log of a running daemon, read through its socket.

use std::sync::{Mutex, PoisonError};

use checkrein_actors::api::{Call, ReadEntries, Status};
use checkrein_events::store::{Detail, Entry, Pruned, Source};
use checkrein_events::{Position, Result};

use crate::Client;

pub(crate) struct DaemonLog(Mutex<Client>);

impl DaemonLog {
    pub fn new(client: Client) -> Self {
        Self(Mutex::new(client))
    }

    pub fn call<C: Call>(&self, request: &C) -> Result<C::Reply> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).call(request)
    }
}

impl Source for DaemonLog {
    fn head(&self) -> Result<Position> {
        Ok(self.call(&Status {})?.head.position)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.call(&Status {})?.pruned)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let request = ReadEntries { from, limit, with_content: detail == Detail::WithContent };
        Ok(self.call(&request)?.into_iter().map(Entry::from).collect())
    }
}
