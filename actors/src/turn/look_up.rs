//! Letting an account's own history lift its quarantine.

use std::rc::Rc;

use actix::{AsyncContext, Context, Handler, Message, ResponseFuture, WrapFuture};
use checkrein_adapters::Unsettled;
use checkrein_events::event::{AccountReconciled, Cause, Outcome};
use checkrein_events::{Draft, MissionId, Result};
use checkrein_projections::Query;
use checkrein_projections::view::{StopView, Verdict};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, WeakShared};

use super::Turn;
use super::flight::bounded;
use crate::append::{Append, Guard};
use crate::contain::contained;
use crate::mask::Mask;

pub(super) type Search = WeakShared<LocalBoxFuture<'static, ()>>;

/// The mission's last turn, if its outcome is unknown and nothing is known to be still working on it.
///
/// `handed_over` says that an operator has since confirmed that the previous controller has stopped.
fn unsettled(query: &Query, mission: MissionId, handed_over: bool) -> Result<Option<Unsettled>> {
    let ceased = |stop: StopView| {
        stop.cessation == Verdict::Verified || handed_over && stop.cause != Cause::Restored
    };
    let at_rest = query.stop(mission)?.is_some_and(ceased);
    let last = if at_rest { query.last_receipt(mission)? } else { None };
    let unknown = last.filter(|receipt| receipt.outcome == Outcome::Unknown);
    Ok(unknown.map(|receipt| Unsettled::new(receipt.receipt, receipt.result)))
}

impl Turn {
    /// Begins to search the account for the turn behind its quarantine, if there is one.
    pub(super) fn look_up_unknown(&mut self, context: &mut Context<Self>) {
        let (Some(quarantine), Some(link)) = (self.state.state.quarantine, self.link.clone())
        else {
            return;
        };
        let handed_over = self.state.state.connected > Some(quarantine.position);
        let (services, account) = (Rc::clone(&self.services), self.account.clone());
        let guard = Guard(self.stream(), self.state.version);
        let search = async move {
            let turn = services.query_content(|query| {
                // Evidence of one turn says nothing of the events that the log has lost since.
                match query.has_gap_after(quarantine.position) {
                    true => Ok(None),
                    false => unsettled(query, quarantine.mission, handed_over),
                }
            });
            let turn = turn.await.ok()??;
            let opened = link.get().await.ok()?;
            let search = contained(opened.connection.look_up(&turn));
            let found = tokio::time::timeout(
                link.own_patience().max(services.limits.stop_patience),
                search,
            )
            .await
            .ok()?
            .ok()??;
            let evidence = bounded(Mask::new(&opened.credentials, None).text(found.evidence));
            let lifted = Draft::new(AccountReconciled {
                account,
                mission: quarantine.mission,
                quarantine: quarantine.position,
                finding: found.finding,
                decision: None,
            });
            services
                .journal
                .append(Append::guarded(lifted.with(services.seal(&evidence)), [guard]))
                .await
                .ok()
        };
        let search = search.map(drop).boxed_local().shared();
        self.search = search.downgrade();
        context.spawn(search.into_actor(self));
    }
}

/// Answers when no search of the account's history is under way, so that a report is not about to be outdated.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct AwaitLookUp;

impl Handler<AwaitLookUp> for Turn {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, _: AwaitLookUp, _: &mut Context<Self>) -> Self::Result {
        let search = self.search.as_ref().and_then(Search::upgrade);
        Box::pin(async move {
            if let Some(search) = search {
                search.await;
            }
            Ok(())
        })
    }
}
