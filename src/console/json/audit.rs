//! An audit reads the whole log, so it runs only on request, and its result is kept.

use std::sync::PoisonError;

use checkrein_actors::api;
use checkrein_events::{Clock, Result, SystemClock, Timestamp};
use checkrein_replay::Audit;
use schemars::JsonSchema;
use serde::Serialize;

use super::Nothing;
use crate::console::visit::Visit;

/// An audit, and when it ended.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct LastAudit {
    pub ended_at: Timestamp,
    pub audit: Audit,
}

/// When the last audit ended, and what it found or why it could not be finished.
pub(crate) type AuditAttempt = (Timestamp, Result<Audit>);

pub(crate) fn last_attempt(visit: &Visit) -> Option<AuditAttempt> {
    visit.console.last_audit.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(crate) async fn last_audit(visit: Visit, _: Nothing) -> Result<Option<LastAudit>> {
    Ok(last_attempt(&visit)
        .and_then(|(ended_at, audit)| Some(LastAudit { ended_at, audit: audit.ok()? })))
}

pub(crate) async fn run_audit(visit: Visit, _: Nothing) -> Result<LastAudit> {
    let (audit, ended_at) = (visit.change(api::Audit {}).await, SystemClock.now());
    // A failure takes the place of an earlier pass, which must not stand for a log that can no longer be audited.
    *visit.console.last_audit.lock().unwrap_or_else(PoisonError::into_inner) =
        Some((ended_at, audit.clone()));
    Ok(LastAudit { ended_at, audit: audit? })
}
