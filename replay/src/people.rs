//! Whose each key is, what they may do, and who stands behind each agent. Audits and proofs both count people with it.

use std::collections::{BTreeSet, HashMap};

use checkrein_events::event::{OperatorRole, Quorum};
use checkrein_events::{Approval, Event, Name, Principal, PublicKey, Timestamp};

#[derive(Clone)]
pub(crate) struct Person {
    pub name: String,
    pub role: OperatorRole,
    /// Set for an invitation.
    pub joins_before: Option<Timestamp>,
    pub revoked: bool,
    /// The name of whoever endorsed the key.
    endorser: Option<String>,
}

impl Person {
    /// Whether the key may decide on `account`, or with no account, may administer.
    pub fn may(&self, account: Option<&Name>) -> bool {
        let has_role = match (&self.role, account) {
            (OperatorRole::Administer, _) => true,
            (OperatorRole::Approve(accounts), Some(account)) => accounts.contains(account),
            _ => false,
        };
        has_role && !self.revoked && self.joins_before.is_none()
    }
}

#[derive(Default)]
pub(crate) struct People {
    keys: HashMap<PublicKey, Person>,
    token_holders: HashMap<Name, BTreeSet<String>>,
    owners: HashMap<Name, BTreeSet<PublicKey>>,
}

impl People {
    pub fn get(&self, key: &PublicKey) -> Option<&Person> {
        self.keys.get(key)
    }

    pub fn has_administrator(&self) -> bool {
        self.keys.values().any(|it| it.may(None))
    }

    /// Whether whoever endorsed `person` has a key that administers.
    pub fn has_sponsor(&self, person: &Person) -> bool {
        self.keys.values().any(|it| Some(&it.name) == person.endorser.as_ref() && it.may(None))
    }

    pub fn note(&mut self, event: &Event) {
        let new = |name: &str, role| Person {
            name: name.into(),
            role,
            joins_before: None,
            revoked: false,
            endorser: None,
        };
        match event {
            Event::OperatorAdded(it) => {
                _ = self.keys.entry(it.key).or_insert(new(&it.name, OperatorRole::Administer))
            }
            Event::LogRestored(it) => {
                let person =
                    self.keys.entry(it.key).or_insert(new(&it.name, OperatorRole::Administer));
                (person.role, person.joins_before) = (OperatorRole::Administer, None);
            }
            Event::OperatorEndorsed(it) => {
                let role = self
                    .get(&it.signed.key)
                    .map_or(OperatorRole::Administer, |signer| signer.role.clone());
                let endorser = self.get(&it.signed.key).map(|signer| signer.name.clone());
                self.keys.entry(it.key).or_insert(Person { endorser, ..new(&it.name, role) });
            }
            Event::RoleAssigned(it) => {
                self.keys.entry(it.key).and_modify(|person| {
                    (person.role, person.joins_before) = (it.role.clone(), it.joins_before)
                });
            }
            Event::OperatorRevoked(it) => {
                _ = self.keys.entry(it.key).and_modify(|person| person.revoked = true)
            }
            Event::RevocationCarried(it) => {
                _ = self.keys.entry(it.key).and_modify(|person| person.revoked = true)
            }
            Event::TokenIssued(it) => {
                _ = self
                    .token_holders
                    .entry(it.agent.clone())
                    .or_default()
                    .insert(it.holder.clone())
            }
            Event::OwnerBound(it) => {
                _ = self.owners.entry(it.agent.clone()).or_default().insert(it.key)
            }
            _ => {}
        }
    }

    /// The people whose proposal it is when `by` proposes, or `None` if the log cannot tell.
    pub fn behind(&self, by: &Principal) -> Option<BTreeSet<&str>> {
        let Some(agent) = by.agent() else {
            return Some([self.get(&by.key()?)?.name.as_str()].into());
        };
        let mut names = BTreeSet::from_iter(
            self.token_holders.get(agent).into_iter().flatten().map(String::as_str),
        );
        names.extend(
            self.owners
                .get(agent)
                .into_iter()
                .flatten()
                .filter_map(|key| Some(self.get(key)?.name.as_str())),
        );
        Some(names).filter(|names| !names.is_empty())
    }

    /// The keys that count toward `approval`, one for each person, if they make up `quorum`.
    ///
    /// `signatures` has the one that completed the approval last.
    pub fn count(
        &self,
        quorum: Quorum,
        (account, proposer): (&Name, Option<&Principal>),
        signatures: &[(Approval, PublicKey)],
        approval: &Approval,
    ) -> Result<Vec<PublicKey>, String> {
        let barred = if quorum.not_proposer {
            proposer.and_then(|by| self.behind(by))
        } else {
            Some(BTreeSet::new())
        };
        let barred = barred
            .ok_or("its grant bars the proposer, and the log does not say which person that was")?;
        let (mut names, mut counted) = (BTreeSet::new(), Vec::new());
        for (signed, key) in signatures.iter().rev() {
            let agrees = (signed.log, signed.digest, signed.grant)
                == (approval.log, approval.digest, approval.grant)
                && signed.expires >= approval.expires;
            let person = self
                .get(key)
                .filter(|it| agrees && it.may(Some(account)) && !barred.contains(it.name.as_str()));
            if person.is_some_and(|it| names.insert(&it.name)) {
                counted.insert(0, *key);
            }
        }
        if counted.len() < quorum.approvers as usize
            || counted.last() != signatures.last().map(|(_, key)| key)
        {
            return Err(format!(
                "its grant needs {quorum}, and the signatures of {} count",
                counted.len()
            ));
        }
        Ok(counted)
    }
}
