//! Enrolling, connecting, certifying and reconciling accounts.

use std::path::PathBuf;

use checkrein_adapters::Settings;
use checkrein_events::event::Finding;
use checkrein_events::{
    Content, Entropy, LogId, Name, OperatorKey, OsEntropy, Position, Reconciliation, Result, Signed,
};
use checkrein_projections::view::{AccountView, QuarantineView, ReconciliationView};
use serde::{Deserialize, Serialize};

use super::context::Claim;
use super::{Call, Cx};
use crate::account::{self, Settlement};
use crate::directory::ask;
use crate::input::at_most;
use crate::limits::NOTE_BYTES_MAX;
use crate::turn::{self, ConnectAccount, DisconnectAccount, LookUpNow};
use crate::{grant, mission};

/// Names a thing to act on. It contacts nothing, and enrolling the same again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Enroll {
    /// The account's name.
    pub account: Name,
    /// The adapter that reaches it.
    pub adapter: String,
    /// The adapter's settings for it.
    #[serde(default)]
    pub settings: Settings,
    /// A file to take into the vault.
    #[serde(default)]
    pub credentials: Option<Credentials>,
}

/// Where an account's credentials are read from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    /// The folder that the file may not leave.
    pub root: PathBuf,
    /// The file, relative to `root`.
    pub file: String,
}

/// Opens an account's login, and records the handoff from whatever controlled it before.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Connect {
    /// The account.
    pub account: Name,
    /// The operator's word that nothing else controls it now.
    pub previous_controller_stopped: bool,
    /// What controlled it, and how that was stopped.
    #[serde(default)]
    pub note: Option<String>,
}

/// Closes an account's login.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Disconnect {
    /// The account.
    pub account: Name,
}

/// Accepts a pilot's successful turn as proof that a capability works, so that live missions may use it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Certify {
    /// The account.
    pub account: Name,
    /// The capability.
    pub capability: String,
    /// The pilot's receipt.
    pub receipt: String,
}

/// Lifts a quarantine by an operator's signed decision. Make one with [`Reconcile::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Reconcile {
    /// The account.
    pub account: Name,
    /// The position of the quarantine.
    pub quarantine: Position,
    /// What the operator found.
    pub outcome: Finding,
    /// How they found it.
    pub note: String,
    /// The salt under which the signature commits to the note.
    pub salt: [u8; 16],
    /// The signature.
    pub signed: Signed,
}

/// Asks the account now what became of the unknown behind a quarantine. The answer is the reconciliation, if that settles it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LookUp {
    /// The mission that caused the quarantine.
    pub mission: String,
}

impl LookUp {
    /// A look-up of the unknown that `mission` left.
    pub fn new(mission: impl ToString) -> Self {
        Self { mission: mission.to_string() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Option<ReconciliationView>> {
        let (services, mission) = (&cx.services, cx.mission_to_act_on(&self.mission).await?);
        let settled = || services.query(|query| query.reconciled_at(mission));
        match services.query(|query| query.quarantine_by(mission))? {
            Some(held) => {
                services.check_open()?;
                let searched = ask(&turn::actor(services, &held.account), LookUpNow(held.position));
                cx.unless_abandoned(searched).await?;
            }
            None if settled()?.is_some() => {}
            None => {
                let error = turn::not_quarantined(&mission::account_of(services, mission)?);
                return Err(error.with_message(format!(
                    "mission {} has caused no quarantine",
                    mission.short()
                )));
            }
        }
        let settled = settled()?;
        services.query_content(|query| settled.map(|it| query.reconciliation(it)).transpose()).await
    }
}

impl Enroll {
    /// An enrolment with no credentials.
    pub fn new(account: Name, adapter: &str, settings: &[(&str, &str)]) -> Self {
        let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self { account, adapter: adapter.into(), settings, credentials: None }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<AccountView> {
        cx.is_about(&self.account);
        if let Claim::New(asked) = cx.claim(Self::NAME, &self).await? {
            let credentials = self.credentials.map(|it| (it.root, it.file));
            account::enroll(
                &cx.services,
                (&self.account, &self.adapter),
                self.settings,
                credentials,
                &asked,
            )
            .await?;
        }
        cx.account(&self.account)
    }
}

impl Connect {
    pub(super) async fn run(self, cx: &Cx) -> Result<AccountView> {
        let (services, name) = (&cx.services, &self.account);
        at_most("bytes in the note", self.note.as_ref().map_or(0, String::len), NOTE_BYTES_MAX)?;
        account::check_handoff(&cx.account(name)?, self.previous_controller_stopped)?;
        if let Claim::New(asked) = cx.claim(Self::NAME, &self).await? {
            services.check_room()?;
            let handoff = self.note.as_deref().unwrap_or("the previous controller has stopped");
            let connect = || ConnectAccount { handoff: handoff.into(), asked: asked.clone() };
            services
                .journal
                .retrying(async || ask(&turn::actor(services, name), connect()).await)
                .await?;
            account::await_look_up(services, name, None).await;
        }
        account::probed(services, cx.account(name)?).await
    }
}

impl Disconnect {
    pub(super) async fn run(self, cx: &Cx) -> Result<AccountView> {
        let (services, name) = (&cx.services, &cx.account(&self.account)?.account);
        if let Claim::New(asked) = cx.claim(Self::NAME, &self).await? {
            let disconnect =
                async || ask(&turn::actor(services, name), DisconnectAccount(asked.clone())).await;
            services.journal.retrying(disconnect).await?;
        }
        cx.account(name)
    }
}

impl Certify {
    pub(super) async fn run(self, cx: &Cx) -> Result<AccountView> {
        if let Claim::New(asked) = cx.claim(Self::NAME, &self).await? {
            let (wanted, finder) = ((cx.account(&self.account)?, &*self.capability), cx.finder());
            let receipt = finder.receipt(&self.receipt);
            account::certify(&cx.services, wanted, receipt, &asked).await?;
        }
        cx.account(&self.account)
    }
}

impl Reconcile {
    /// Signs the decision that the unknown behind `quarantine` came to `outcome`.
    pub fn sign(
        key: &OperatorKey,
        quarantine: &QuarantineView,
        outcome: Finding,
        note: impl Into<String>,
    ) -> Self {
        let QuarantineView { log, account, position, .. } = quarantine;
        Self::sign_at(key, *log, account.clone(), *position, outcome, note.into())
    }

    /// Like [`Reconcile::sign`], for the quarantine at the position `quarantine` of `log`.
    pub fn sign_at(
        key: &OperatorKey,
        log: LogId,
        account: Name,
        quarantine: Position,
        outcome: Finding,
        note: String,
    ) -> Self {
        let salt = OsEntropy.bytes();
        let signed = key.sign(&Reconciliation {
            log,
            account: account.clone(),
            quarantine,
            finding: outcome,
            note: Content::seal(salt, &note).commitment(),
        });
        Self { account, quarantine, outcome, note, salt, signed }
    }

    pub(super) fn settlement(self) -> Result<Settlement> {
        account::check_note(&self.note)?;
        let Self { account, quarantine, outcome, note, salt, signed } = self;
        Ok(Settlement {
            account,
            quarantine,
            finding: outcome,
            note: Content::seal(salt, &note),
            signed,
        })
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ReconciliationView> {
        let (services, settlement) = (&cx.services, self.clone().settlement()?);
        cx.account(&self.account)?;
        grant::check_caller(services, &cx.by, Some(&self.account))?;
        let position =
            match cx.claim(Self::NAME, &(&self.account, self.outcome, &self.note)).await? {
                Claim::Answered(record) => record.envelope.position,
                Claim::New(asked) => {
                    let signer = async || {
                        grant::signer(services, self.signed.key, Some(&self.account), &asked).await
                    };
                    account::reconcile(services, settlement, signer, &asked).await?
                }
            };
        services.query_content(|query| query.reconciliation(position)).await
    }
}
