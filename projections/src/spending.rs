//! What has been drawn on a standing approval.

use std::collections::BTreeMap;
use std::time::Duration;

use checkrein_events::event::{ArgumentLimit, StandingTerms, StepFit};
use checkrein_events::{MissionId, Position, PublicKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Roster;
use crate::view::StandingState;

/// One standing approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StandingRow {
    /// Its stream's version.
    pub version: Position,
    /// What was signed.
    pub terms: StandingTerms,
    /// Who signed.
    pub signer: PublicKey,
    /// Where it was recorded.
    pub position: Position,
    /// When.
    pub approved_at: Timestamp,
    /// The revocation or the restore that ended it.
    pub revoked: Option<Position>,
    /// The missions that it covered and that have not ended, each with the time at which that approval lapses.
    pub missions: BTreeMap<MissionId, Timestamp>,
    pub(crate) latest: Spending,
}

/// What one period has used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    /// When the period began.
    pub began: Timestamp,
    /// How much of the count.
    pub count: u64,
    /// How much of each total, by the indexes of its rule and its argument.
    pub totals: BTreeMap<(usize, usize), u64>,
}

impl Spending {
    pub(crate) fn none(began: Timestamp) -> Self {
        Self { began, count: 0, totals: BTreeMap::new() }
    }

    /// Adds a mission whose steps fit `terms` in this way.
    pub fn add(&mut self, terms: &StandingTerms, steps: &[StepFit]) {
        self.count = self.count.saturating_add(if terms.exact { 1 } else { steps.len() as u64 });
        for StepFit { rule, values } in steps {
            let arguments =
                terms.rules.get(*rule as usize).into_iter().flat_map(|it| &it.arguments);
            for (index, (argument, value)) in arguments.zip(values).enumerate() {
                if let ArgumentLimit::Between { total: Some(_), .. } = argument.limit {
                    let used = self.totals.entry((*rule as usize, index)).or_default();
                    *used = used.saturating_add(value.unsigned_abs());
                }
            }
        }
    }
}

impl StandingRow {
    /// The length of its period.
    pub fn period(&self) -> Duration {
        Duration::from_millis(self.terms.period_ms.max(1))
    }

    /// What the period that holds `now` has used. A clock that is set back never brings an earlier period back.
    pub fn spending_at(&self, now: Timestamp) -> Spending {
        let (since, period) = (now.since(self.approved_at).as_millis(), self.period().as_millis());
        let began = self.approved_at.plus(Duration::from_millis((since / period * period) as u64));
        if began > self.latest.began { Spending::none(began) } else { self.latest.clone() }
    }

    /// When the period that holds `now` began, if nothing has been drawn in it or since.
    pub fn fresh_period_at(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.spending_at(now).began).filter(|began| *began > self.latest.began)
    }

    /// Whether it covers anything at `now`.
    pub fn state(&self, roster: &Roster, now: Timestamp) -> StandingState {
        if self.revoked.is_some() {
            StandingState::Revoked
        } else if now >= self.terms.expires {
            StandingState::Expired
        } else if roster
            .member(&self.signer)
            .is_some_and(|it| it.role.approves_on(&self.terms.account))
        {
            StandingState::Live
        } else {
            StandingState::SignerGone
        }
    }
}
