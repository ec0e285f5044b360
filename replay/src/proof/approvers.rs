//! Who is behind the approval in a turn's proof, by name.

use checkrein_events::event::{Manner, Quorum};
use checkrein_events::{Event, GrantId, Principal, PublicKey, Timestamp};
use serde::Serialize;

use super::coherence::task_agent;
use super::parts::WholeTurn;
use crate::people::People;

/// One person whose signature let a mission run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SignerAnswer {
    /// The name that the log gives their key, if the proof shows it.
    pub name: Option<String>,
    /// The fingerprint of their key.
    pub fingerprint: String,
    /// When their signature was recorded.
    pub signed_at: Timestamp,
    /// How they came to sign, if their program said so.
    pub manner: Option<Manner>,
}

/// The standing approval in a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StandingAnswer {
    /// Its id.
    pub standing: GrantId,
    /// What it is for.
    pub title: String,
}

pub(super) struct Approvers {
    pub signers: Vec<(PublicKey, SignerAnswer)>,
    pub standing: Option<StandingAnswer>,
    /// The people whose proposal it was, as far as the proof shows.
    pub proposers: Vec<String>,
}

impl Approvers {
    /// Reads them, and checks their roles and the grant's quorum as of the approval.
    pub fn read(parts: &WholeTurn) -> Result<Self, String> {
        let WholeTurn { grant, proposal, approval, cover, .. } = parts;
        let (terms, mut people) = (&proposal.event.terms, People::default());
        parts
            .keys
            .iter()
            .filter(|it| it.envelope.position < approval.at.position)
            .for_each(|it| people.note(&it.event));
        let (quorum, last) = (Quorum::of(&grant.event.capabilities), approval.event.signed.key);
        let must_administer = terms.own_grant || cover.is_some() && quorum != Quorum::ANY_ONE;
        if task_agent(terms).is_none()
            && people
                .get(&last)
                .is_some_and(|it| !it.may(Some(&terms.account).filter(|_| !must_administer)))
        {
            return Err("the approver's key did not have the role that this needs".into());
        }
        let mut signatures = Vec::from_iter(
            parts.signatures.iter().map(|it| (it.event.approval, it.event.signed.key)),
        );
        signatures.push((approval.event.approval, last));
        let counted = match quorum == Quorum::ANY_ONE || cover.is_some() {
            true => vec![last],
            false => people.count(
                quorum,
                (&terms.account, proposal.at.by.as_ref()),
                &signatures,
                &approval.event.approval,
            )?,
        };
        let signer = |key: PublicKey| {
            let earlier =
                parts.signatures.iter().rfind(|it| it.event.signed.key == key && key != last);
            let (at, manner) = match (earlier, cover) {
                (Some(signature), _) => (&signature.at, signature.open()?),
                (None, Some(cover)) => (&cover.standing.at, None),
                (None, None) => (&approval.at, approval.open()?),
            };
            let asker =
                at.by.as_ref().filter(|by| by.key() == Some(key)).and_then(Principal::operator);
            let name = people.get(&key).map(|it| it.name.as_str()).or(asker).map(String::from);
            Ok((
                key,
                SignerAnswer { name, fingerprint: key.fingerprint(), signed_at: at.time, manner },
            ))
        };
        let behind = proposal.at.by.as_ref().and_then(|by| people.behind(by)).unwrap_or_default();
        Ok(Self {
            signers: counted.into_iter().map(signer).collect::<Result<_, String>>()?,
            standing: cover.as_ref().map(|it| StandingAnswer {
                standing: it.named,
                title: it.standing.event.terms.title.clone(),
            }),
            proposers: behind.into_iter().map(String::from).collect(),
        })
    }
}

/// Whether `approver` is `prover`, or the proof has endorsements that lead from the one to the other.
pub(super) fn vouches(parts: &WholeTurn, approver: PublicKey, prover: PublicKey) -> bool {
    let mut trusted = vec![approver];
    for record in &parts.keys {
        if let Event::OperatorEndorsed(link) = &record.event
            && trusted.contains(&link.signed.key)
        {
            trusted.push(link.key);
        }
    }
    trusted.contains(&prover)
}
