//! What differs between the ways of reaching a game.

use std::time::Duration;

use async_trait::async_trait;
use checkrein_iocalc::player::{Fault, Player};
use checkrein_iocalc::protocol::Call;
use serde_json::Value;

use super::sight::Sight;

/// Call this just before sending anything that could change the game. If it fails, send nothing.
pub(super) type BeforeSend<'a> = &'a dyn Fn() -> Result<(), Fault>;

#[async_trait(?Send)]
pub(super) trait GameAccess {
    async fn look(&self) -> Result<Sight, Fault>;

    /// Makes the call once. A click has no answer: only a later look shows what it did.
    async fn call(
        &self,
        call: &Call,
        patience: Duration,
        before_send: BeforeSend<'_>,
    ) -> Result<Option<Value>, Fault>;

    async fn screenshot(&self) -> Option<Vec<u8>> {
        None
    }

    /// Resolves once whatever carries the calls is gone for good.
    async fn ended(&self) -> String {
        std::future::pending().await
    }
}

/// Access to a game that answers each call.
pub(super) struct Answering<P>(pub P);

#[async_trait(?Send)]
impl<P: Player> GameAccess for Answering<P> {
    async fn look(&self) -> Result<Sight, Fault> {
        let (state, history) =
            (self.0.call(&Call::State).await?, self.0.call(&Call::MatchHistory).await?);
        Sight::from_answers(&state, &history)
            .ok_or_else(|| Fault::Refused("the game's state names no season".into()))
    }

    async fn call(
        &self,
        call: &Call,
        _: Duration,
        before_send: BeforeSend<'_>,
    ) -> Result<Option<Value>, Fault> {
        if call.changes_game() {
            before_send()?;
        }
        self.0.call(call).await.map(Some)
    }
}
