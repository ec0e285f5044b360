//! Honest logs whose keys change or that were restored, and the means to build them.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use crate::builder::*;

pub fn key(seed: u8) -> OperatorKey {
    OperatorKey::from_secret(&[seed; 32])
}

pub fn restored(cessation: Cessation) -> Option<Stop> {
    Some(Stop { cause: Cause::Restored, began: NOW, cessation })
}

impl Log {
    fn sign_change(&self, after: u64, key: PublicKey, name: Option<&str>) -> Signed {
        self.key.sign(&KeyChange { log: self.chain.log, after, key, name: name.map(Into::into) })
    }

    /// An endorsement that is signed to follow `after` events of keys. It is not yet in the log.
    pub fn endorsement(&self, after: u64, key: PublicKey) -> OperatorEndorsed {
        let signed = self.sign_change(after, key, Some("bob"));
        OperatorEndorsed { key, name: "bob".into(), signed }
    }

    pub fn key_revocation(&self, after: u64, key: PublicKey) -> OperatorRevoked {
        OperatorRevoked { key, signed: self.sign_change(after, key, None) }
    }

    /// Endorses `key(2)` and revokes it, which makes three events of keys.
    pub fn come_and_gone(&mut self) {
        self.operator(self.endorsement(1, key(2).public()));
        self.operator(self.key_revocation(2, key(2).public()));
    }

    /// The start of a restore, up to its stop-all.
    pub fn restore(&mut self) {
        self.restart();
        self.operator(LogRestored { key: key(3).public(), name: "rita\u{1b}".into() });
        self.operator(DispatchStopped);
    }

    /// A restore of a log whose history breaks off after `kept`, and that is at rest but for its last proposal.
    pub fn salvage(&mut self, kept: Position) {
        let events =
            Vec::from_iter(self.entries.iter().map(|it| Record::decode(it).unwrap().event));
        self.restore();
        for event in events {
            match event {
                Event::GrantIssued(GrantIssued { grant, mission: None, .. }) => {
                    self.operator(GrantRevoked { grant })
                }
                Event::AccountEnrolled(AccountEnrolled { account, .. }) => self
                    .operator(AccountQuarantined { account, mission: MissionId::NONE, turn: None }),
                _ => continue,
            };
        }
        let mission = MissionId((self.last_mission << 32).to_be_bytes());
        self.operator(MissionRejected { mission });
        self.end(mission, Ending::Unknown, restored(Cessation::Unknown));
        let missing = vec![Span { first: kept + 1, last: kept + 2 }];
        self.operator(EventsLost { kept, reached: kept + 9, end_known: true, missing });
    }

    pub fn approved_only(&mut self) -> MissionId {
        let mission = self.propose(fixed(1), |_| {});
        self.approve(mission, |_| {});
        mission
    }
}

#[test]
fn each_signature_is_held_to_the_keys_of_its_day() {
    let mut log = Log::new();
    let (old, mission) = (log.key.public(), log.queued(fixed(1)));
    log.operator(log.endorsement(1, key(2).public()));
    log.key = key(2);
    log.operator(log.key_revocation(2, old));
    log.add(LeaseTaken { mission });
    log.turn(mission, 1, Outcome::Succeeded);
    log.end(mission, Ending::Succeeded, None);
    log.succeeded(1);
    let audit = log.audit();
    assert!(audit.ok, "{audit:#?}");
    assert_eq!((audit.signatures, audit.signers.len()), (4, 2));
}

#[test]
fn a_restore_is_reported_and_its_missions_share_one_quarantine() {
    let mut log = Log::new();
    let (running, others) = (log.running(fixed(1)), [log.queued(fixed(1)), log.approved_only()]);
    log.intend(running, 1);
    let position = log.chain.head.position + 2;
    log.restore();
    log.outcome(running, 1, Outcome::Unknown);
    let at = log.add(AccountQuarantined { account: shell(), mission: running, turn: Some(1) });
    for mission in [running].into_iter().chain(others) {
        log.end(mission, Ending::Unknown, restored(Cessation::Unknown));
    }
    log.key = key(3);
    log.push(log.reconciliation(running, at, true));
    log.operator(DispatchResumed);
    log.succeeded(1);
    let audit = log.audit();
    assert!(audit.ok, "{audit:#?}");
    let [restore] = &audit.restores[..] else { panic!("{audit:#?}") };
    assert_eq!(
        (restore.position, &restore.fingerprint),
        (position, &key(3).public().fingerprint())
    );
    assert!(restore.name.starts_with("rita") && !restore.name.contains('\u{1b}'));
}

#[test]
fn a_turn_of_a_mission_from_before_a_restore_is_a_violation() {
    let mut log = Log::new();
    let mission = log.running(fixed(1));
    log.restore();
    log.intend(mission, 1);
    let found = log.audit().violations;
    assert!(found.iter().any(|it| (it.rule, it.mission) == (Rule::Restore, Some(mission))));
}
