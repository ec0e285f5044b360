//! Counting signatures. People are counted, by the names of their keys, and only while those keys may approve.

use std::collections::BTreeSet;

use checkrein_events::event::Quorum;
use checkrein_events::{Approval, Error, Name, Principal, PublicKey, Result, visible};
use checkrein_projections::Roster;
use checkrein_projections::view::QuorumView;

/// The signatures that one mission has, toward one approval.
pub(crate) struct Ballot<'a> {
    pub quorum: Quorum,
    pub roster: &'a Roster,
    pub account: &'a Name,
    pub proposer: &'a Principal,
    pub signatures: &'a [(Approval, PublicKey)],
    pub approval: &'a Approval,
}

/// What one more signature comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tally {
    /// Its signer has been counted already.
    Repeated,
    /// More are needed.
    Short,
    Complete,
}

/// The people who may not sign what `proposer` proposes under `quorum`.
pub(crate) fn check_proposer<'a>(
    quorum: Quorum,
    roster: &'a Roster,
    proposer: &Principal,
) -> Result<BTreeSet<&'a str>> {
    if !quorum.not_proposer {
        return Ok(BTreeSet::new());
    }
    roster.people_behind(proposer).ok_or_else(|| {
        Error::refused(
            "proposer_unknown",
            format!("the grant bars the proposer from approving, and the log does not know which person is behind {proposer}"),
            match proposer.agent() {
                Some(agent) => format!("An administrator can say who runs it: checkrein token issue {agent} --for 30d --holder NAME"),
                None => "Propose it from a home whose key is in `checkrein operator list`.".into(),
            },
        )
    })
}

impl Ballot<'_> {
    fn name(&self, key: &PublicKey) -> Option<&str> {
        self.roster
            .member(key)
            .filter(|it| it.role.approves_on(self.account))
            .map(|it| it.name.as_str())
    }

    /// A signature for a shorter time than this approval's is no consent to it.
    fn signed(&self, barred: &BTreeSet<&str>) -> BTreeSet<&str> {
        let same = self.signatures.iter().filter(|(it, _)| {
            it.grant == self.approval.grant && it.expires >= self.approval.expires
        });
        same.filter_map(|(_, key)| self.name(key)).filter(|name| !barred.contains(name)).collect()
    }

    /// What a signature by `key` comes to. The caller has checked that the key may sign.
    pub fn add(&self, key: &PublicKey) -> Result<Tally> {
        if self.quorum == Quorum::ANY_ONE {
            return Ok(Tally::Complete);
        }
        let barred = check_proposer(self.quorum, self.roster, self.proposer)?;
        let name = self.name(key).ok_or_else(|| super::not_an_operator(key))?;
        if barred.contains(name) {
            let how = match self.proposer.agent() {
                Some(agent) => format!("runs agent {agent}, which proposed this mission"),
                None => "proposed this mission".into(),
            };
            let message =
                format!("{} {how}, and its grant needs someone else's approval", visible(name));
            return Err(Error::refused(
                "own_proposal",
                message,
                "`checkrein review` shows who can sign it.",
            ));
        }
        let mut signed = self.signed(&barred);
        Ok(match signed.insert(name) {
            _ if signed.len() >= self.quorum.approvers as usize => Tally::Complete,
            true => Tally::Short,
            false => Tally::Repeated,
        })
    }

    pub fn view(&self) -> Result<QuorumView> {
        let barred = check_proposer(self.quorum, self.roster, self.proposer)?;
        let signed = self.signed(&barred);
        let able = self.roster.members().filter_map(|(key, _)| self.name(key));
        let can_sign =
            able.filter(|name| !signed.contains(name) && !barred.contains(name)).collect();
        let list = |names: BTreeSet<&str>| names.into_iter().map(String::from).collect();
        Ok(QuorumView::new(self.quorum, list(signed), list(can_sign), list(barred)))
    }
}
