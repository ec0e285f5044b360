//! Standing approvals: bounds that an operator signs once, within which missions need no person.

use checkrein_events::event::StandingTerms;
use checkrein_events::{Event, OperatorKey, Result, Signed};
use checkrein_projections::Page;
use checkrein_projections::view::StandingView;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Claim;
use super::{Call, Cx, List, Stopped};
use crate::errors::{not_found, present};
use crate::mission::standing;
use crate::{grant, work};

/// Checks a standing approval as its author wrote it, and gives the terms to sign. It records nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DraftStanding {
    /// The standing approval, with the fields of its file.
    pub standing: Value,
}

/// Puts a standing approval in force. Make one with [`AddStanding::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddStanding {
    /// What a [`DraftStanding`] gave.
    pub terms: StandingTerms,
    /// The signature.
    pub signed: Signed,
}

/// Ends a standing approval, and stops every mission that it covered and that has not ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RevokeStanding {
    /// The standing approval.
    pub standing: String,
}

/// Lists standing approvals, with what the present period has used of each.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListStanding(pub List);

impl DraftStanding {
    /// A request for the terms of `standing`.
    pub fn new(standing: Value) -> Self {
        Self { standing }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<StandingTerms> {
        standing::draft(&cx.services, &cx.by, &self.standing).await
    }
}

impl AddStanding {
    /// Signs `terms`.
    pub fn sign(key: &OperatorKey, terms: StandingTerms) -> Self {
        Self { signed: key.sign(&terms), terms }
    }

    pub(super) fn check_signature(&self) -> Result<()> {
        grant::check_signature(&self.signed, &self.terms)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<StandingView> {
        let StandingTerms { title, account, agent, rules, exact, count, .. } = &self.terms;
        cx.is_about(account);
        // A retry is drafted again, and so has another id and other times.
        let id = match cx.claim(Self::NAME, &(title, account, agent, rules, exact, count)).await? {
            Claim::New(asked) => standing::add(&cx.services, &self.terms, self.signed, &asked)
                .await
                .map(|()| self.terms.standing)?,
            Claim::Answered(record) => present(match &record.event {
                Event::StandingApproved(first) => Some(first.terms.standing),
                _ => None,
            })?,
        };
        present(cx.services.query(|query| query.standing(id))?)
    }
}

impl RevokeStanding {
    /// A request to end `standing`.
    pub fn new(standing: impl Into<String>) -> Self {
        Self { standing: standing.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Stopped> {
        let (services, asked) = (&cx.services, cx.unkeyed());
        let missing = || {
            not_found(
                "no_such_standing",
                "standing approval",
                &self.standing,
                "`checkrein standing list`",
            )
        };
        let found = standing::find(services, None, &self.standing).await?.ok_or_else(missing)?;
        cx.is_about(&found.terms.account);
        grant::check_caller(services, &cx.by, Some(&found.terms.account))?;
        let covered = standing::revoke(services, found.standing, &asked).await?;
        work::stop_missions(services, covered, &asked, cx.watcher.as_ref()).await
    }
}

impl ListStanding {
    /// A request for this page.
    pub fn new(list: List) -> Self {
        Self(list)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Page<StandingView>> {
        let (filter, before, limit) = self.0.parts(cx);
        cx.services
            .pages(before, 1, |query, before| query.standing_approvals(&filter, before, limit))
            .await
    }
}
