//! What a connection knows of the turns that it has sent to a server which it cannot look into.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use checkrein_events::ReceiptId;
use checkrein_events::content::Attachment;
use serde_json::Value;
use tokio::sync::Notify;

use crate::mask::Mask;
use crate::{Observation, Reply, Work};

/// A stop asks about a turn within moments of its end, so few need to be remembered.
const ENDS_REMEMBERED: usize = 1_024;
/// A larger result is kept as this file.
pub(crate) const RESULT_FILE: &str = "result.json";
/// Masking can make a result longer, and it must still fit a receipt.
const RESULT_BYTES_MAX: usize = 512 << 10;

#[derive(Default)]
pub(crate) struct Turns {
    under_way: RefCell<BTreeMap<ReceiptId, Rc<Notify>>>,
    at_rest: RefCell<VecDeque<ReceiptId>>,
}

/// A turn is under way until this is dropped.
pub(crate) struct UnderWay<'a> {
    turns: &'a Turns,
    receipt: ReceiptId,
    pub stop: Rc<Notify>,
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.turns.under_way.borrow_mut().remove(&self.receipt);
    }
}

impl UnderWay<'_> {
    /// The server has answered for good, or was never reached.
    pub fn comes_to_rest(self) {
        let mut at_rest = self.turns.at_rest.borrow_mut();
        at_rest.truncate(ENDS_REMEMBERED - 1);
        at_rest.push_front(self.receipt);
    }
}

impl Turns {
    pub fn begin(&self, receipt: ReceiptId) -> UnderWay<'_> {
        let stop = Rc::new(Notify::new());
        self.under_way.borrow_mut().insert(receipt, Rc::clone(&stop));
        UnderWay { turns: self, receipt, stop }
    }

    pub fn stop(&self, work: Work) {
        work.turn
            .and_then(|it| self.under_way.borrow().get(&it).cloned())
            .inspect(|it| it.notify_one());
    }

    pub fn observe(&self, work: Work) -> Observation {
        let at_rest =
            |evidence: &str| Observation::Ceased { evidence: evidence.into(), age: Duration::ZERO };
        match work.turn {
            None => at_rest("no request is under way"),
            Some(turn) if self.under_way.borrow().contains_key(&turn) => {
                Observation::Active("the server has not answered".into())
            }
            Some(turn) if self.at_rest.borrow().contains(&turn) => {
                at_rest("the server has answered, or was never reached")
            }
            Some(_) => {
                Observation::Unknowable("the server may still be at work on the request".into())
            }
        }
    }
}

/// `reply` with `result`, which goes in a file if it is large.
pub(crate) fn keeping(mut reply: Reply, result: Value, mask: &Mask) -> Reply {
    let mut bytes = result.to_string().into_bytes();
    if bytes.len() <= RESULT_BYTES_MAX {
        return reply.with_result(result);
    }
    mask.apply(&mut bytes);
    reply.attachments.push(Attachment {
        name: RESULT_FILE.into(),
        media_type: "application/json".into(),
        bytes: bytes.into(),
    });
    reply
}
