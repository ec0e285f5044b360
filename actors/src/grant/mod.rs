//! Owns authority: grants with their scope and revocation, the keys that may sign, and agents' tokens.
//!
//! A key's holder is stored as `NAME key:HEX` in the operator's name, and a quorum as entries among a grant's
//! capabilities, since the released records have no field for either. An invitation is a key that may only rotate
//! itself, so joining is an ordinary rotation.

mod decide;
mod keys;
mod quorum;
mod state;
mod tokens;

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use checkrein_events::event::{Cause, GrantExpired, GrantIssued, GrantRevoked};
use checkrein_events::{
    Draft, GrantId, Name, Position, Principal, PublicKey, Result, Stream, Terms,
};
use checkrein_projections::Filter;
use checkrein_projections::view::GrantView;
pub(crate) use decide::{allows, check_new, own_grant};
pub(crate) use keys::{
    KeyOrder, SignedChange, check_key, check_name, check_not_revoked, check_role, check_signature,
    invitation_expired, not_an_operator,
};
pub(crate) use quorum::{Ballot, Tally, check_proposer};
use state::GrantState;
pub(crate) use tokens::{issue_token, revoke_token};

use crate::append::{Append, Asked, Guard};
use crate::directory::{ActorName, Mailbox, ask};
use crate::fence::{self, Enforced};
use crate::live::Scope;
use crate::log::Loaded;
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

/// About the latest hundred of an agent's live grants, on one account or on any.
pub(crate) async fn live_for(
    services: &Services,
    agent: &Name,
    account: Option<&Name>,
) -> Result<Vec<GrantView>> {
    const WANTED: usize = 100;
    let mut filter = Filter::default();
    (filter.agent, filter.account, filter.live) = (Some(agent.clone()), account.cloned(), true);
    Ok(services
        .pages(None, WANTED, |query, before| query.grants(&filter, before, WANTED))
        .await?
        .items)
}

pub(crate) struct Grant {
    services: Rc<Services>,
    grants: Loaded<GrantState>,
}

impl Grant {
    fn new(services: Rc<Services>) -> Self {
        Self { services, grants: Loaded::default() }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({"grants_loaded": self.grants.count()})
    }

    /// The account's grants that no event has ended, each with its terms if it is still live.
    fn unended(&mut self, account: &Name) -> Result<Vec<(GrantId, Option<Arc<GrantIssued>>)>> {
        let (log, now) = (&self.services.log, self.services.now());
        let ids = log.open_streams(|stream, owner| match stream {
            Stream::Grant(id) if owner == account => Some(*id),
            _ => None,
        })?;
        let with_terms = |id| {
            let folded = self.grants.get(log, Stream::Grant(id))?;
            Ok((id, decide::live(&folded.state, now).ok().cloned()))
        };
        ids.into_iter().map(with_terms).collect()
    }
}

impl Actor for Grant {
    type Context = Context<Self>;
}

supervised!(Grant, |old| Self::new(Rc::clone(&old.services)));

impl Child for Grant {}

pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Grant> {
    supervisor::child(services, ActorName::Grant, || Grant::new(Rc::clone(services)))
}

#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct IssueGrant(pub GrantIssued, pub Asked);

impl Handler<IssueGrant> for Grant {
    type Result = ResponseFuture<Result<Position>>;

    fn handle(
        &mut self,
        IssueGrant(grant, asked): IssueGrant,
        _: &mut Context<Self>,
    ) -> Self::Result {
        // Closing lapsed grants here keeps the unended ones few, with no timer.
        let committed = self.unended(&grant.account).map(|unended| {
            let lapsed = unended.into_iter().filter(|(_, live)| live.is_none());
            let lapsed = lapsed.map(|(grant, _)| Draft::new(GrantExpired { grant }));
            self.services.journal.append(Append::facts(lapsed.chain([asked.answer(grant)])))
        });
        Box::pin(async { Ok(committed?.await?.position) })
    }
}

#[derive(Message)]
#[rtype(result = "Result<Enforced>")]
pub(crate) struct RevokeGrant {
    pub grant: GrantId,
    pub asked: Asked,
}

impl Handler<RevokeGrant> for Grant {
    type Result = ResponseFuture<Result<Enforced>>;

    fn handle(&mut self, revoke: RevokeGrant, _: &mut Context<Self>) -> Self::Result {
        let RevokeGrant { grant, asked } = revoke;
        // A grant that cannot be read is revoked all the same.
        let folded = self.grants.get(&self.services.log, Stream::Grant(grant));
        let already = folded.is_ok_and(|folded| folded.state.revoked);
        let append = Append::facts((!already).then(|| asked.answer(GrantRevoked { grant })));
        let scope = Scope::Grant(grant);
        Box::pin(fence::enforce(&self.services, append, scope, Cause::Revoked))
    }
}

/// Finds the grant that a mission would run under.
#[derive(Message)]
#[rtype(result = "Result<Arc<GrantIssued>>")]
pub(crate) struct ChooseGrant(pub Arc<Terms>);

impl Handler<ChooseGrant> for Grant {
    type Result = Result<Arc<GrantIssued>>;

    fn handle(&mut self, ChooseGrant(terms): ChooseGrant, _: &mut Context<Self>) -> Self::Result {
        if terms.own_grant {
            return Ok(Arc::new(own_grant(&terms)));
        }
        let live = self.unended(&terms.account)?.into_iter().filter_map(|(_, live)| live);
        decide::choose(live.collect(), &terms)
    }
}

/// Finds a grant under which an agent, or else the operator, may read an account. The answer has its version too.
#[derive(Message)]
#[rtype(result = "Result<(Arc<GrantIssued>, Position)>")]
pub(crate) struct ChooseResearchGrant(pub Name, pub Option<Name>);

impl Handler<ChooseResearchGrant> for Grant {
    type Result = Result<(Arc<GrantIssued>, Position)>;

    fn handle(
        &mut self,
        ChooseResearchGrant(account, agent): ChooseResearchGrant,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let live = self.unended(&account)?.into_iter().filter_map(|(_, live)| live);
        let grant = decide::choose_for_research(live, &account, agent.as_ref())?;
        let version = self.services.log.version(&Stream::Grant(grant.grant))?;
        Ok((grant, version))
    }
}

/// Checks that a grant is live and covers a mission. The answer has the grant and its stream's version.
#[derive(Message)]
#[rtype(result = "Result<(Arc<GrantIssued>, Position)>")]
pub(crate) struct CheckGrant(pub GrantId, pub Arc<Terms>);

impl Handler<CheckGrant> for Grant {
    type Result = Result<(Arc<GrantIssued>, Position)>;

    fn handle(&mut self, CheckGrant(id, terms): CheckGrant, _: &mut Context<Self>) -> Self::Result {
        let folded = self.grants.get(&self.services.log, Stream::Grant(id))?;
        let grant = decide::live(&folded.state, self.services.now())?;
        decide::covers(grant, &terms)?;
        Ok((Arc::clone(grant), folded.version))
    }
}

/// Checks that `key` may sign a decision on `account`, or with no account, an administrator's.
///
/// The answer guards whatever it signed against a change of keys.
pub(crate) async fn signer(
    services: &Rc<Services>,
    key: PublicKey,
    account: Option<&Name>,
    asked: &Asked,
) -> Result<Guard> {
    ask(&actor(services), RecogniseKey(key, asked.by.clone(), account.cloned())).await
}

/// Checks that `by` may act on `account`, or with no account, may administer. Only a key's holder has a role.
pub(crate) fn check_caller(
    services: &Services,
    by: &Principal,
    account: Option<&Name>,
) -> Result<()> {
    let (roster, key) = (services.roster(), by.operator().and(by.key()));
    key.and_then(|key| roster.holder(&key)).map_or(Ok(()), |holder| check_role(holder, account))
}

#[derive(Message)]
#[rtype(result = "Result<Guard>")]
struct RecogniseKey(PublicKey, Principal, Option<Name>);

impl Handler<RecogniseKey> for Grant {
    type Result = ResponseFuture<Result<Guard>>;

    fn handle(
        &mut self,
        RecogniseKey(key, by, account): RecogniseKey,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let checked = self.services.log.guard(Stream::Operators).and_then(|guard| {
            Ok((keys::check_signer(&self.services.roster(), key, &by, account.as_ref())?, guard))
        });
        match checked {
            Ok((Some(added), guard)) => {
                let added = self
                    .services
                    .journal
                    .append(Append::guarded(Draft::new(added).by(by), [guard]));
                Box::pin(async { Ok(Guard(Stream::Operators, added.await?.unless_conflict()?)) })
            }
            known => Box::pin(std::future::ready(known.map(|(_, guard)| guard))),
        }
    }
}

/// Adds, revokes or rotates a key, or gives it a role.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct ChangeKeys(pub KeyOrder, pub Asked);

impl Handler<ChangeKeys> for Grant {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, change: ChangeKeys, _: &mut Context<Self>) -> Self::Result {
        let ChangeKeys(order, asked) = change;
        let services = &self.services;
        let events = keys::decide(&services.roster(), order, &asked.by, services.now());
        let committed = events.and_then(|mut events| {
            let answer = events.pop().map(|last| asked.answer(last));
            let decisions = events.into_iter().map(|it| asked.aside(it)).chain(answer).collect();
            let guards = vec![services.log.guard(Stream::Operators)?];
            Ok(services.journal.append(Append { decisions, guards, ..Append::default() }))
        });
        Box::pin(async { committed?.await?.unless_conflict().map(drop) })
    }
}
