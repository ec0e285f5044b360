//! Who is who: every key with its holder and role, and every agent's token. It changes seldom, so it is kept whole.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use checkrein_events::event::{OperatorRevoked, OperatorRole, RevocationCarried};
use checkrein_events::{Event, Hash, Name, Principal, PublicKey, Stream, Timestamp};
use serde::{Deserialize, Serialize};

use crate::view::{Admission, OperatorView, TokenState, TokenView};

/// How long a token stays listed after it has expired.
const TOKEN_REMEMBERED: Duration = Duration::from_secs(30 * 86_400);

/// The keys and tokens of one log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    keys: BTreeMap<PublicKey, Holder>,
    tokens: BTreeMap<Hash, Token>,
    /// Everyone who has ever held a token of each agent.
    token_holders: BTreeMap<Name, BTreeSet<String>>,
    /// Every key that has ever owned each agent.
    owners: BTreeMap<Name, BTreeSet<PublicKey>>,
    /// How many events the operators' stream has, which is what the next change must name.
    pub events: u64,
}

/// What is known of one key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// Whose it is. Keys with one name are one person's.
    pub name: String,
    /// What they may do.
    pub role: OperatorRole,
    /// Set for an invitation, which can only be exchanged for another key, and only before this time.
    pub joins_before: Option<Timestamp>,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
    /// `None` for a key whose endorsement the log has lost.
    added: Option<Added>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Added {
    order: u64,
    at: Timestamp,
    how: Admission,
    endorser: Option<PublicKey>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Token {
    agent: Name,
    holder: String,
    issued_at: Timestamp,
    expires: Timestamp,
    revoked_at: Option<Timestamp>,
}

impl Roster {
    /// Whether `event` is one that [`Roster::note`] needs.
    pub fn is_changed_by(event: &Event) -> bool {
        matches!(event, Event::OwnerBound(_)) || event.stream() == Stream::Operators
    }

    /// Takes in an event that was recorded at `time`.
    pub fn note(&mut self, event: &Event, time: Timestamp) {
        self.events += u64::from(event.stream() == Stream::Operators);
        match event {
            Event::OperatorAdded(it) => {
                self.admit((it.key, &it.name), Admission::First, None, time)
            }
            Event::OperatorEndorsed(it) => {
                self.admit((it.key, &it.name), Admission::Endorsed, Some(it.signed.key), time)
            }
            Event::LogRestored(it) => {
                self.admit((it.key, &it.name), Admission::Restored, None, time);
                self.assign(it.key, OperatorRole::Administer, None);
                // A token may have been revoked after the archive was made.
                self.tokens.values_mut().for_each(|token| _ = token.revoked_at.get_or_insert(time));
            }
            Event::OperatorRevoked(OperatorRevoked { key, .. })
            | Event::RevocationCarried(RevocationCarried { key }) => {
                self.bar(*key, time);
                self.end_what_was_lent(time);
            }
            Event::RoleAssigned(it) => {
                self.assign(it.key, it.role.clone(), it.joins_before);
                self.end_what_was_lent(time);
            }
            Event::TokenIssued(it) => {
                self.tokens.retain(|_, token| time < token.expires.plus(TOKEN_REMEMBERED));
                self.token_holders.entry(it.agent.clone()).or_default().insert(it.holder.clone());
                let (agent, holder) = (it.agent.clone(), it.holder.clone());
                self.tokens.insert(
                    it.token,
                    Token { agent, holder, issued_at: time, expires: it.expires, revoked_at: None },
                );
            }
            Event::TokenRevoked(it) => {
                self.tokens.entry(it.token).and_modify(|token| token.revoked_at = Some(time));
            }
            Event::OwnerBound(it) => {
                _ = self.owners.entry(it.agent.clone()).or_default().insert(it.key)
            }
            _ => {}
        }
    }

    fn admit(
        &mut self,
        (key, name): (PublicKey, &str),
        how: Admission,
        endorser: Option<PublicKey>,
        at: Timestamp,
    ) {
        let inherited = endorser.and_then(|it| self.keys.get(&it)).map(|it| it.role.clone());
        let (role, added) = (
            inherited.unwrap_or(OperatorRole::Administer),
            Some(Added { order: self.events, at, how, endorser }),
        );
        self.keys.entry(key).or_insert(Holder {
            name: name.into(),
            role,
            joins_before: None,
            revoked_at: None,
            added,
        });
    }

    fn assign(&mut self, key: PublicKey, role: OperatorRole, joins_before: Option<Timestamp>) {
        self.keys.entry(key).and_modify(|it| (it.role, it.joins_before) = (role, joins_before));
    }

    /// Ends the tokens of people who have no key left, and the invitations of people who no longer administer.
    fn end_what_was_lent(&mut self, now: Timestamp) {
        let people = BTreeSet::from_iter(self.members().map(|(_, it)| it.name.clone()));
        for token in self.tokens.values_mut().filter(|it| !people.contains(&it.holder)) {
            token.revoked_at.get_or_insert(now);
        }
        let administers = |key: PublicKey| {
            let name = self.name_of(&key);
            self.members().any(|(_, it)| it.name == name && it.role == OperatorRole::Administer)
        };
        let lapsed = self.keys.iter().filter(|(_, it)| {
            let inviter = it.added.as_ref().and_then(|added| added.endorser);
            it.revoked_at.is_none()
                && it.joins_before > Some(now)
                && !inviter.is_some_and(administers)
        });
        for key in Vec::from_iter(lapsed.map(|(key, _)| *key)) {
            self.keys.entry(key).and_modify(|it| it.joins_before = Some(now));
        }
    }

    /// How many keys have been added under `name` since `time`.
    pub fn added_since(&self, name: &str, time: Timestamp) -> usize {
        let is_recent = |it: &Holder| it.added.as_ref().is_some_and(|added| added.at >= time);
        self.keys.values().filter(|it| it.name == name && is_recent(it)).count()
    }

    /// Takes `key` as revoked, even if the log has lost its endorsement.
    pub fn bar(&mut self, key: PublicKey, time: Timestamp) {
        let lost = Holder {
            name: String::new(),
            role: OperatorRole::Read,
            joins_before: None,
            revoked_at: None,
            added: None,
        };
        self.keys.entry(key).or_insert(lost).revoked_at = Some(time);
    }

    /// Whether the log has never known a key.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Any key that the log has known.
    pub fn holder(&self, key: &PublicKey) -> Option<&Holder> {
        self.keys.get(key)
    }

    /// The key's holder, unless it is revoked or only an invitation.
    pub fn member(&self, key: &PublicKey) -> Option<&Holder> {
        self.holder(key).filter(|it| it.revoked_at.is_none() && it.joins_before.is_none())
    }

    /// Every key that is neither revoked nor only an invitation.
    pub fn members(&self) -> impl Iterator<Item = (&PublicKey, &Holder)> {
        self.keys.iter().filter(|(key, _)| self.member(key).is_some())
    }

    /// The name of the key's holder, or else its fingerprint.
    pub fn name_of(&self, key: &PublicKey) -> String {
        self.holder(key).map_or_else(|| key.fingerprint(), |it| it.name.clone())
    }

    /// The names of the people whose proposal it is when `by` proposes. It is `None` if nobody can tell who that was.
    ///
    /// For an agent, they are all who have ever held its token or owned it.
    pub fn people_behind(&self, by: &Principal) -> Option<BTreeSet<&str>> {
        let name = |key: &PublicKey| self.holder(key).map(|it| it.name.as_str());
        let Some(agent) = by.agent() else { return Some([name(&by.key()?)?].into()) };
        let holders = self.token_holders.get(agent).into_iter().flatten().map(String::as_str);
        let owners = self.owners.get(agent).into_iter().flatten().filter_map(name);
        Some(BTreeSet::from_iter(holders.chain(owners))).filter(|people| !people.is_empty())
    }

    /// Whether `key` owns an agent, or once did.
    pub fn has_owned(&self, key: &PublicKey) -> bool {
        self.owners.values().any(|keys| keys.contains(key))
    }

    /// Every key whose admission the log has, oldest first.
    pub fn operators(&self) -> Vec<OperatorView> {
        let mut added = Vec::from_iter(
            self.keys.iter().filter_map(|(key, it)| Some((key, it, it.added.as_ref()?))),
        );
        added.sort_by_key(|(.., added)| added.order);
        let view = |(key, holder, added): (&PublicKey, &Holder, &Added)| OperatorView {
            name: holder.name.clone(),
            key: *key,
            fingerprint: key.fingerprint(),
            added_at: added.at,
            how: added.how,
            endorsed_by: added.endorser.map(|key| self.name_of(&key)),
            revoked_at: holder.revoked_at,
            role: holder.role.clone(),
            joins_before: holder.joins_before,
        };
        added.into_iter().map(view).collect()
    }

    /// The token whose secret has this hash, as it stands at `now`.
    pub fn token(&self, token: &Hash, now: Timestamp) -> Option<TokenView> {
        let Token { agent, holder, issued_at, expires, revoked_at } =
            self.tokens.get(token)?.clone();
        let state = match revoked_at {
            Some(_) => TokenState::Revoked,
            None if now >= expires => TokenState::Expired,
            None => TokenState::Live,
        };
        Some(TokenView { token: *token, state, agent, holder, issued_at, expires, revoked_at })
    }

    /// The tokens that are live or expired lately, oldest first.
    pub fn tokens(&self, now: Timestamp) -> Vec<TokenView> {
        let mut tokens =
            Vec::from_iter(self.tokens.keys().filter_map(|token| self.token(token, now)));
        tokens.sort_by_key(|it| it.issued_at);
        tokens
    }
}
