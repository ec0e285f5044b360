//! What a restore adds when its archive was salvaged from a damaged log.
//!
//! Missing events could have been anything. So a gap puts every account in quarantine, and ends every grant and every
//! proposal. What can be read beyond the gap only ever takes more away.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::event::{
    AccountEnrolled, AccountQuarantined, CarriedKey, ErasureCarried, GrantRevoked, MissionRejected,
    OperatorRevoked, RevocationCarried, ToolCallRejected,
};
use checkrein_events::store::{Entry, Losses, Salvaged, damaged};
use checkrein_events::{
    Content, Draft, Entropy, Event, MissionId, Name, Position, Principal, PublicKey, Record,
    Result, Stream, Subject, Timestamp,
};

use super::decide::ended_unknown;
use super::state::Survey;

const MAY_HAVE_RUN: &str =
    "the log was salvaged, and this may have run in the events that were lost";

/// What the events beyond the gap say that must outlast it. Their request keys can be many, so those are read apart.
#[derive(Default)]
pub(super) struct Beyond {
    pub partition: Option<Name>,
    pub revoked: BTreeSet<PublicKey>,
    enrolled: BTreeMap<Name, AccountEnrolled>,
    /// The work that each position before the gap was ordered to be erased with.
    ordered: BTreeMap<Position, Subject>,
    /// Those of them that do belong to that work.
    erased: BTreeMap<Subject, Vec<Position>>,
    /// What the log itself ordered to be erased. A file that was put back from a backup may still hold it.
    erased_in_log: BTreeSet<Position>,
}

fn stranded(archive: &dyn Salvaged) -> impl Iterator<Item = Result<Record>> {
    archive.stranded().map(|entry| {
        let bare = Entry { content: None, ..entry? };
        Record::decode(&bare).map_err(|why| damaged(format_args!("an event beyond the gap: {why}")))
    })
}

/// Every request key that is known to have been used beyond the gap.
pub(super) fn request_keys(archive: &dyn Salvaged) -> impl Iterator<Item = Result<CarriedKey>> {
    let of_record = |record: Result<Record>| match record {
        Err(error) => vec![Err(error)],
        Ok(Record { event: Event::RequestKeysCarried(earlier), .. }) => {
            earlier.keys.into_iter().map(Ok).collect()
        }
        Ok(Record { envelope, .. }) => {
            let agent = envelope.by.as_ref().and_then(Principal::agent).cloned();
            Vec::from_iter(envelope.request.map(|tag| Ok(CarriedKey { agent, key: tag.key })))
        }
    };
    stranded(archive).flat_map(of_record).chain(archive.losses().keys.iter().cloned().map(Ok))
}

impl Beyond {
    pub fn read(archive: &dyn Salvaged) -> Result<Self> {
        let mut beyond = Self::default();
        for record in stranded(archive) {
            let Record { envelope, event, .. } = record?;
            beyond.partition = Some(envelope.partition);
            match event {
                Event::OperatorRevoked(OperatorRevoked { key, .. })
                | Event::RevocationCarried(RevocationCarried { key }) => {
                    beyond.revoked.insert(key);
                }
                Event::AccountEnrolled(enrolled) => {
                    beyond.enrolled.insert(enrolled.account.clone(), enrolled);
                }
                _ => {}
            }
        }
        for ErasureCarried { subject, positions } in &archive.losses().erasures {
            beyond.ordered.extend(positions.iter().map(|position| (*position, *subject)));
        }
        Ok(beyond)
    }

    /// Notes whether the content of `record`, which comes before the gap, was ordered to be erased.
    pub fn see(&mut self, record: &Record) {
        let position = record.envelope.position;
        self.erased_in_log.extend(record.event.erasure_begun().map_or(&[][..], |(_, named)| named));
        match self.ordered.get(&position) {
            Some(&subject) if record.subject() == Some(subject) => {
                self.erased.entry(subject).or_default().push(position);
            }
            _ => drop(self.ordered.remove(&position)),
        }
    }

    /// Whether the restore must leave out the content at `position`.
    pub fn erases(&self, position: Position) -> bool {
        self.ordered.contains_key(&position) || self.erased_in_log.contains(&position)
    }

    /// The events that follow those of an ordinary restore, which are `closing`. Nobody is named as asking yet.
    pub fn closing(
        &self,
        survey: &Survey,
        losses: &Losses,
        closing: &[Draft],
        now: Timestamp,
        entropy: &dyn Entropy,
    ) -> Vec<Draft> {
        let mut drafts = Vec::from_iter(losses.content.iter().cloned().map(Draft::new));
        drafts.extend(self.erased.iter().map(|(&subject, positions)| {
            Draft::new(ErasureCarried { subject, positions: positions.clone() })
        }));
        let Some(gap) = &losses.gap else { return drafts };

        drafts.extend(self.revoked.iter().map(|&key| Draft::new(RevocationCarried { key })));
        drafts.extend(survey.grants.iter().map(|&grant| Draft::new(GrantRevoked { grant })));

        // An account that is not in the log could be enrolled afresh, and so escape its quarantine.
        let is_new = |name: &Name| !survey.versions.contains_key(&Stream::Account(name.clone()));
        let new = self.enrolled.values().filter(|enrolled| is_new(&enrolled.account));
        drafts.extend(new.clone().cloned().map(Draft::new));
        // The lost events may have acted in any lane, so only a quarantine of the whole account will do.
        let whole = survey.quarantined.values().filter(|(_, lane)| lane.is_none());
        let mut quarantined = BTreeSet::from_iter(whole.map(|(account, _)| account.clone()));
        let has_no_lane =
            |mission| survey.missions.get(mission).is_some_and(|it| it.lane.is_none());
        quarantined.extend(closing.iter().filter_map(|draft| match &draft.event {
            Event::AccountQuarantined(event) if has_no_lane(&event.mission) => {
                Some(event.account.clone())
            }
            _ => None,
        }));
        let accounts = survey.accounts().chain(new.map(|enrolled| &enrolled.account));
        drafts.extend(accounts.filter(|account| !quarantined.contains(*account)).map(|account| {
            let (account, mission) = (account.clone(), MissionId::NONE);
            Draft::new(AccountQuarantined { account, mission, turn: None })
        }));

        let reason = || Content::seal(entropy.bytes(), MAY_HAVE_RUN);
        // A rejection keeps a proposal from being approved, and alone it would say that nothing was sent.
        for (&mission, _) in survey.missions.iter().filter(|(_, it)| it.approved_until.is_none()) {
            drafts.push(Draft::new(MissionRejected { mission }));
            drafts.push(Draft::new(ended_unknown(mission, now)).with(reason()));
        }
        let pending = survey.pending_calls.iter().filter(|(_, expires)| now < **expires);
        drafts
            .extend(pending.map(|(&call, _)| Draft::new(ToolCallRejected { call }).with(reason())));
        drafts.push(Draft::new(gap.clone()));
        drafts
    }
}
