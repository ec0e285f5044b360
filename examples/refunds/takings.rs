//! The service's own projection: what its orders were charged, less the refunds that were asked for.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use checkrein::events::{Position, Record};
use checkrein::{Projection, Result, host};

use super::order::{Event, Order};

#[derive(Default, Clone)]
pub struct Takings(pub Arc<AtomicI64>);

impl Projection for Takings {
    /// It lives in memory, so each start replays the log.
    fn left_off(&mut self) -> Result<Position> {
        Ok(0)
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        let change = match host::event_in::<Order>(record)? {
            Some((_, Event::Charged { cents, .. })) => cents.cast_signed(),
            Some((_, Event::RefundAsked { cents })) => -cents.cast_signed(),
            None => 0,
        };
        self.0.fetch_add(change, Ordering::Relaxed);
        Ok(())
    }
}
