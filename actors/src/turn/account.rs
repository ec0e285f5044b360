//! What an operator does to the account itself: enrol, connect, certify and reconcile.

use std::rc::Rc;

use actix::{
    ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, ResponseActFuture,
    ResponseFuture, WrapFuture,
};
use checkrein_events::event::{
    AccountConnected, AccountDisconnected, AccountEnrolled, AccountReconciled, CapabilityCertified,
    Cause, Finding,
};
use checkrein_events::{Code, Content, Draft, Error, Name, Position, Result, Signed};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};

use super::flight::bounded;
use super::link::Link;
use super::{Turn, admit};
use crate::append::{Append, Asked, Guard, conflict};
use crate::contain::contained;
use crate::errors::no_such_account;
use crate::mask::Mask;

/// The position of the log's head once the change is durable.
type Changed = ResponseActFuture<Turn, Result<Position>>;

impl Turn {
    /// Records what `decide` makes of the account as it stands, unless the account changes first.
    fn change(
        &mut self,
        context: &mut Context<Self>,
        decide: impl FnOnce(&mut Self) -> Result<Append>,
    ) -> Changed {
        let committed = self.load(context).and_then(|()| decide(self)).map(|mut append| {
            append.guards.push(Guard(self.stream(), self.state.version));
            self.services.journal.append(append)
        });
        Box::pin(async { committed?.await?.unless_conflict() }.into_actor(self))
    }

    /// Has the actor rebuilt, which closes the login and logs that, if the log may now disagree with the link.
    pub(super) fn rebuild_if_in_doubt<T>(&self, recorded: &Result<T>, context: &mut Context<Self>) {
        let lost = recorded.as_ref().is_err_and(|error| error.is(Code::ActorRestarted));
        if lost && self.services.journal.is_alive() {
            context.stop();
        }
    }

    /// Disconnects the account if its adapter says that the login is lost.
    fn watch_login(&self, link: &Rc<Link>, context: &mut Context<Self>) {
        let (watched, Some((opened, closed))) = (Rc::downgrade(link), link.until_dropped()) else {
            return;
        };
        let loss = async move {
            tokio::select! {
                biased;
                _ = closed => None,
                why = contained(opened.connection.lost()) => {
                    let why = why.unwrap_or_else(|panicked| panicked.to_string());
                    Some(bounded(Mask::new(&opened.credentials, None).text(why)))
                }
            }
        };
        context.spawn(loss.into_actor(self).map(move |why, this, context| {
            let current =
                this.link.as_ref().is_some_and(|link| Rc::as_ptr(link) == watched.as_ptr());
            if let Some(why) = why.filter(|_| current) {
                this.lose_login(&why, context);
            }
        }));
    }

    fn lose_login(&mut self, why: &str, context: &mut Context<Self>) {
        // A runtime that is shutting down closes its logins itself.
        if self.services.check_open().is_ok() {
            tracing::warn!(account = %self.account, "the login was lost: {why}");
        }
        // The stops begin first, so that they still look through the old link, and so that no intent follows.
        let missions = Vec::from_iter(self.queue.missions());
        for mission in &missions {
            self.begin_stop(*mission, Cause::Disconnected, context);
        }
        self.link = None;
        self.record_disconnection(context);
        for mission in missions {
            self.moved(mission, context);
        }
    }

    pub(super) fn record_disconnection(&self, context: &mut Context<Self>) {
        let lost = AccountDisconnected { account: self.account.clone() };
        let recorded =
            self.services.journal.append(Append::facts([Draft::new(lost)])).into_actor(self);
        context.spawn(recorded.map(|it, this, context| this.rebuild_if_in_doubt(&it, context)));
    }

    fn check_holds_login(&self) -> Result<()> {
        let enrolled = admit::enrolled(&self.state.state, &self.account)?;
        if self.holds_login() {
            return Ok(());
        }
        let message = format!(
            "{} is on the {} adapter, which holds no login",
            self.account, enrolled.adapter
        );
        Err(Error::input("no_login", message, "It needs no connect: missions can use it as it is."))
    }
}

pub(crate) fn account_exists(account: &Name) -> Error {
    Error::input(
        "account_exists",
        format!(
            "{account} is already enrolled, and an enrolment never changes, since grants rest on it"
        ),
        format!("See `checkrein show {account}`, or choose another name."),
    )
}

#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct EnrollAccount(pub AccountEnrolled, pub Asked);

impl Handler<EnrollAccount> for Turn {
    type Result = Changed;

    fn handle(
        &mut self,
        EnrollAccount(new, asked): EnrollAccount,
        context: &mut Context<Self>,
    ) -> Changed {
        self.change(context, |this| match this.state.state.enrolled.as_deref() {
            None => Ok(Append::guarded(asked.answer(new), [])),
            Some(old) if *old == new => Ok(Append::default()),
            Some(_) => Err(account_exists(&new.account)),
        })
    }
}

#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct ConnectAccount {
    pub handoff: String,
    pub asked: Asked,
}

impl Handler<ConnectAccount> for Turn {
    type Result = Changed;

    fn handle(
        &mut self,
        ConnectAccount { handoff, asked }: ConnectAccount,
        context: &mut Context<Self>,
    ) -> Changed {
        let checked = self.load(context).and_then(|()| self.check_holds_login());
        let (link, patience) = (self.link.clone(), self.services.limits.connect_patience);
        let account = self.account.clone();
        let opening = async move {
            checked?;
            let link = link.ok_or_else(|| no_such_account(&account))?;
            let opened = tokio::time::timeout(patience.max(link.own_patience()), link.connect())
                .await
                .map_err(|_| {
                    let message = format!("{account} did not open in time");
                    Error::failed(
                        "connect_timed_out",
                        message,
                        "Check that it can be reached, and connect again.",
                    )
                });
            opened??;
            Ok(link)
        };
        Box::pin(opening.into_actor(self).then(move |opened: Result<Rc<Link>>, this, context| {
            let recorded = this.change(context, |this| {
                let opened = opened.clone()?;
                // A disconnect may have come while the login was opening.
                if !this.link.as_ref().is_some_and(|link| Rc::ptr_eq(link, &opened)) {
                    return Err(admit::not_connected(&this.account));
                }
                let connected = asked.answer(AccountConnected { account: this.account.clone() });
                Ok(Append::guarded(connected.with(this.services.seal(&handoff)), []))
            });
            recorded.map(move |recorded, this, context| {
                this.rebuild_if_in_doubt(&recorded, context);
                let position = recorded?;
                let link = opened?;
                if !link.handed_over.replace(true) {
                    this.watch_login(&link, context);
                }
                this.load(context)?;
                this.search_after_connect(context)?;
                Ok(position)
            })
        }))
    }
}

#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct DisconnectAccount(pub Asked);

impl Handler<DisconnectAccount> for Turn {
    type Result = Changed;

    fn handle(
        &mut self,
        DisconnectAccount(asked): DisconnectAccount,
        context: &mut Context<Self>,
    ) -> Changed {
        let recorded = self.change(context, |this| {
            this.check_holds_login()?;
            if let Some(mission) = this.queue.admitted().next() {
                let message = format!("mission {} is using {}", mission.short(), this.account);
                let hint = format!(
                    "Closing the login would not stop it. First run: checkrein stop {}",
                    mission.short()
                );
                return Err(Error::refused("account_busy", message, hint));
            }
            this.link = None;
            Ok(Append::facts([asked.answer(AccountDisconnected { account: this.account.clone() })]))
        });
        Box::pin(recorded.map(|recorded, this, context| {
            this.rebuild_if_in_doubt(&recorded, context);
            recorded
        }))
    }
}

/// Records a certificate whose pilot receipt has been checked.
#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct CertifyCapability(pub CapabilityCertified, pub Asked);

impl Handler<CertifyCapability> for Turn {
    type Result = Changed;

    fn handle(
        &mut self,
        CertifyCapability(event, asked): CertifyCapability,
        context: &mut Context<Self>,
    ) -> Changed {
        self.change(context, |_| Ok(Append::guarded(asked.answer(event), [])))
    }
}

/// Records a decision whose signature and key have been checked. `signer` keeps that check true.
#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct ReconcileAccount {
    pub quarantine: Position,
    pub finding: Finding,
    pub note: Content,
    pub signed: Signed,
    pub signer: Guard,
    pub asked: Asked,
}

pub(crate) fn not_quarantined(account: &Name) -> Error {
    Error::refused(
        "not_quarantined",
        format!("{account} is not quarantined"),
        "There is nothing to settle. See `checkrein quarantine`.",
    )
}

impl Turn {
    /// Records the lifting of the quarantine at `position`, unless another is being recorded.
    ///
    /// A guard on the account's stream would do the same, but would make every lane wait for every other.
    pub(super) fn lift(
        &mut self,
        position: Position,
        append: Append,
        context: &mut Context<Self>,
    ) -> LocalBoxFuture<'static, Result<Position>> {
        if !self.lifting.insert(position) {
            return Box::pin(ready(Err(conflict())));
        }
        let committed = self.services.journal.commit(append).boxed_local().shared();
        let (services, outcome) = (Rc::clone(&self.services), committed.clone());
        let known = async move {
            // A journal that failed may still be writing it, and until then the log shows the quarantine as standing.
            if outcome.await.is_err() {
                services.journal.barrier().await;
            }
        };
        context.spawn(known.into_actor(self).map(move |(), this, _| {
            this.lifting.remove(&position);
        }));
        Box::pin(committed)
    }

    fn reconciliation(&mut self, reconcile: ReconcileAccount) -> Result<Append> {
        let ReconcileAccount { quarantine, finding, note, signed, signer, asked } = reconcile;
        let account = self.account.clone();
        let (current, has_any) = self.services.query(|query| {
            let has_any = query.quarantine_barring(&account, &None).is_some();
            Ok((query.standing_quarantine(&account, quarantine)?, has_any))
        })?;
        let Some(current) = current else {
            let message = format!("that decision is about an earlier quarantine of {account}");
            let stale = Error::refused(
                "stale_decision",
                message,
                "See `checkrein quarantine`, and decide again.",
            );
            return Err(if has_any { stale } else { not_quarantined(&account) });
        };
        if !self.holds_login() && current.lane.is_none() {
            // What the adapter remembers of the unknown is settled with it.
            self.link = None;
        }
        let (mission, decision) = (current.mission, Some(signed));
        let lifted =
            asked.answer(AccountReconciled { account, mission, quarantine, finding, decision });
        Ok(Append::guarded(lifted.with(note), [signer]))
    }
}

impl Handler<ReconcileAccount> for Turn {
    type Result = ResponseFuture<Result<Position>>;

    fn handle(&mut self, reconcile: ReconcileAccount, context: &mut Context<Self>) -> Self::Result {
        let quarantine = reconcile.quarantine;
        match self.load(context).and_then(|()| self.reconciliation(reconcile)) {
            Ok(append) => self.lift(quarantine, append, context),
            Err(error) => Box::pin(ready(Err(error))),
        }
    }
}
