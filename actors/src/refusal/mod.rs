//! Recording the requests that were refused.
//!
//! The first of each kind is written at once. Its repeats are counted in memory and written once a minute, so a crash
//! can lose the last minute's count but never the refusal itself.

mod tally;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use checkrein_events::event::RequestRefused;
use checkrein_events::{Draft, Result};
use checkrein_projections::view::RefusedRequest;
use checkrein_projections::{Filter, Page};
pub(crate) use tally::Refusal;
use tally::Tally;

use crate::append::Append;
use crate::services::Services;

const FLUSH_INTERVAL: Duration = Duration::from_secs(60);
const MESSAGE_BYTES_MAX: usize = 300;

#[derive(Default)]
pub(crate) struct Refusals {
    tally: RefCell<Tally>,
    has_timer: Cell<bool>,
}

impl Refusals {
    /// Records that `refusal` was told `message`. The caller's answer does not wait for the disk.
    pub fn note(
        self: &Rc<Self>,
        services: &Rc<Services>,
        refusal: Refusal,
        message: impl FnOnce() -> String,
    ) {
        // The last of the disk is kept for stops.
        if services.check_writer().and_then(|()| services.check_room()).is_err() {
            return;
        }
        let Some(first) = self.tally.borrow_mut().count(refusal, services.now()) else { return };
        let mut message = match first.by {
            Some(_) => message(),
            None => "there were too many kinds of refusal in one minute to record each".into(),
        };
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES_MAX));
        let Refusal { by, call, code, account } = first.clone();
        let refused = Draft {
            by,
            ..Draft::new(RequestRefused { call: call.into(), code, account, message })
        };
        let (committed, this) =
            (services.journal.commit(Append::facts([refused])), Rc::clone(self));
        tokio::task::spawn_local(async move {
            let position = committed.await.ok();
            this.tally.borrow_mut().recorded(&first, position);
        });
        if !self.has_timer.replace(true) {
            tokio::task::spawn_local(Rc::clone(self).flush_until_quiet(Rc::downgrade(services)));
        }
    }

    async fn flush_until_quiet(self: Rc<Self>, services: Weak<Services>) {
        while !self.tally.borrow().is_empty() {
            tokio::time::sleep(FLUSH_INTERVAL).await;
            let Some(services) = services.upgrade() else { return };
            self.flush(&services);
        }
        self.has_timer.set(false);
    }

    /// Queues the record of the repeats that have been counted.
    pub fn flush(&self, services: &Services) {
        let repeats = self.tally.borrow_mut().flush();
        if !repeats.is_empty() {
            drop(services.journal.append(Append::facts(repeats.into_iter().map(Draft::new))));
        }
    }

    /// Adds to each of `listed` its repeats that are not in the log yet.
    pub fn add_unrecorded<'a>(&self, listed: impl Iterator<Item = &'a mut RefusedRequest>) {
        let repeats = Vec::from_iter(self.tally.borrow().unrecorded());
        for listed in listed {
            if let Some(more) = repeats.iter().find(|it| it.refusal == listed.position) {
                (listed.count, listed.latest) = (listed.count + more.count, more.latest);
            }
        }
    }

    /// A page of refusals, with the repeats that are not in the log yet.
    pub async fn list(
        &self,
        services: &Services,
        filter: &Filter,
        before: Option<String>,
        limit: usize,
    ) -> Result<Page<RefusedRequest>> {
        services.journal.barrier().await;
        let mut page = services
            .pages(before, 1, |query, before| query.refusals(filter, before, limit))
            .await?;
        self.add_unrecorded(page.items.iter_mut());
        Ok(page)
    }
}
