//! Gathers the replies to a JSON-RPC batch, which are sent together as one list.

use serde_json::Value;

/// The batches that still wait for a reply.
#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

#[derive(Default)]
pub(super) struct Batch {
    /// The ids of its requests that have no reply yet.
    pub awaited: Vec<Value>,
    pub replies: Vec<Value>,
}

impl Batch {
    /// A batch of notifications gets no answer at all.
    fn answer(self) -> Option<Value> {
        (!self.replies.is_empty()).then(|| self.replies.into())
    }
}

impl Batches {
    pub fn awaits(&self, id: &Value) -> bool {
        self.0.iter().any(|batch| batch.awaited.contains(id))
    }

    /// Gives its answer at once if it has no request to wait for.
    pub fn open(&mut self, batch: Batch) -> Option<Value> {
        if batch.awaited.is_empty() {
            return batch.answer();
        }
        self.0.push(batch);
        None
    }

    /// Takes the reply to a request, or `None` if it was cancelled, and gives what can be written now.
    pub fn settle(&mut self, id: &Value, reply: Option<Value>) -> Option<Value> {
        let Some(index) = self.0.iter().position(|batch| batch.awaited.contains(id)) else {
            return reply;
        };
        let batch = &mut self.0[index];
        batch.awaited.retain(|awaited| awaited != id);
        batch.replies.extend(reply);
        batch.awaited.is_empty().then(|| self.0.remove(index).answer())?
    }
}
