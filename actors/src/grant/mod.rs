//! Owns authority: grants with their scope and revocation, and the keys that may sign.

mod decide;
mod keys;
mod state;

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
pub(crate) use keys::{KeyOrder, Keyring, SignedChange, check_key, check_name, check_signature};
use state::GrantState;

use crate::append::{Append, Asked, Guard};
use crate::directory::{ActorName, Mailbox};
use crate::fence::{self, Enforced};
use crate::live::Scope;
use crate::log::{Folded, Loaded};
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
    operators: Folded<Keyring>,
}

impl Grant {
    fn new(services: Rc<Services>) -> Self {
        Self { services, grants: Loaded::default(), operators: Folded::default() }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({"grants_loaded": self.grants.count(), "operators_read_to": self.operators.version})
    }

    /// The account's grants that no event has ended, each with its terms if it is still live.
    fn standing(&mut self, account: &Name) -> Result<Vec<(GrantId, Option<Arc<GrantIssued>>)>> {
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
        // Closing lapsed grants here keeps the standing ones few, with no timer.
        let committed = self.standing(&grant.account).map(|standing| {
            let lapsed = standing.into_iter().filter(|(_, live)| live.is_none());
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
        let live = self.standing(&terms.account)?.into_iter().filter_map(|(_, live)| live);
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
        let live = self.standing(&account)?.into_iter().filter_map(|(_, live)| live);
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

/// Checks that a key may sign. The answer guards whatever it signed against a change of keys.
#[derive(Message)]
#[rtype(result = "Result<Guard>")]
pub(crate) struct RecogniseKey(pub PublicKey, pub Principal);

impl Handler<RecogniseKey> for Grant {
    type Result = ResponseFuture<Result<Guard>>;

    fn handle(
        &mut self,
        RecogniseKey(key, by): RecogniseKey,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let read = self.services.log.catch_up(&Stream::Operators, &mut self.operators);
        let guard = Guard(Stream::Operators, self.operators.version);
        match read.and_then(|()| self.operators.state.recognise(key, &by)) {
            Ok(Some(added)) => {
                let added = self
                    .services
                    .journal
                    .append(Append::guarded(Draft::new(added).by(by), [guard]));
                Box::pin(async { Ok(Guard(Stream::Operators, added.await?.unless_conflict()?)) })
            }
            known => Box::pin(std::future::ready(known.map(|_| guard))),
        }
    }
}

/// Adds, revokes or rotates a key.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct ChangeKeys(pub KeyOrder, pub Asked);

impl Handler<ChangeKeys> for Grant {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, change: ChangeKeys, _: &mut Context<Self>) -> Self::Result {
        let ChangeKeys(order, asked) = change;
        let read = self.services.log.catch_up(&Stream::Operators, &mut self.operators);
        let events = read.and_then(|()| self.operators.state.decide(order, &asked.by));
        let committed = events.map(|mut events| {
            let answer = events.pop().map(|last| asked.answer(last));
            let decisions = events.into_iter().map(|it| asked.aside(it)).chain(answer).collect();
            let guards = vec![Guard(Stream::Operators, self.operators.version)];
            self.services.journal.append(Append { decisions, guards, ..Append::default() })
        });
        Box::pin(async { committed?.await?.unless_conflict().map(drop) })
    }
}
