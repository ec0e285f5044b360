//! Honest logs of several people, their proofs, and the means to build them.

use checkrein_events::content::Plan;
use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::{prove, verify};

use crate::builder::*;
use crate::keys::key;

/// The kinds of event that only the story here uses.
pub const KINDS: &[&str] = &[
    "role-assigned",
    "token-issued",
    "token-revoked",
    "mission-signed",
    "standing-approved",
    "standing-spent",
    "standing-revoked",
    "mission-covered",
];
pub const STANDING: GrantId = GrantId([4; 16]);
pub const BOB: u8 = 2;
pub const CY: u8 = 3;
pub const DEE: u8 = 4;

fn person(seed: u8) -> &'static str {
    ["", "", "bob", "cy", "dee"][seed as usize]
}

pub fn by(seed: u8) -> Principal {
    Principal::holding(person(seed), key(seed).public())
}

impl Log {
    fn key_events(&self) -> u64 {
        let records = self.entries.iter().map(|entry| Record::decode(entry).unwrap());
        records.filter(|it| it.event.stream() == Stream::Operators).count() as u64
    }

    pub fn endorse_as(&mut self, signer: &OperatorKey, key: PublicKey, name: &str) {
        let signed = signer.sign(&KeyChange {
            log: self.chain.log,
            after: self.key_events(),
            key,
            name: Some(name.into()),
        });
        self.operator(OperatorEndorsed { key, name: name.into(), signed });
    }

    pub fn revoke_key(&mut self, seed: u8) {
        self.operator(self.key_revocation(self.key_events(), key(seed).public()));
    }

    pub fn assign(&mut self, signer: &OperatorKey, key: PublicKey, role: OperatorRole) {
        self.assign_until(signer, key, role, None);
    }

    pub fn assign_until(
        &mut self,
        signer: &OperatorKey,
        key: PublicKey,
        role: OperatorRole,
        joins_before: Option<Timestamp>,
    ) {
        let change = RoleChange {
            log: self.chain.log,
            after: self.key_events(),
            key,
            role: role.clone(),
            joins_before,
        };
        self.operator(RoleAssigned { key, role, joins_before, signed: signer.sign(&change) });
    }

    /// Adds three approvers. Bob runs the agent `clerk`, which has [`OTHER_GRANT`] with a quorum of two others.
    pub fn team(&mut self) {
        let ada = self.key.clone();
        for seed in [BOB, CY, DEE] {
            self.endorse_as(&ada, key(seed).public(), person(seed));
            self.assign(&ada, key(seed).public(), OperatorRole::Approve(vec![shell()]));
        }
        self.operator(TokenIssued {
            token: Hash([1; 32]),
            agent: name("clerk"),
            holder: "bob".into(),
            expires: GRANT_ENDS,
        });
        self.grant(OTHER_GRANT, |grant| {
            grant.agent = Some(name("clerk"));
            grant.capabilities.extend([name("approvers.2"), name("not-proposer")]);
        });
    }

    /// A proposal by `clerk` of one step with these arguments, and the approval that it could get.
    pub fn clerk_proposes(&mut self, arguments: &str) -> (MissionId, Approval) {
        let (mission, mut draft) = self.proposal(fixed(1), |it| it.agent = Some(name("clerk")));
        let plan = Content::seal(
            [1; 16],
            &Plan { title: "Refund".into(), arguments: vec![arguments.into()] },
        );
        let Event::MissionProposed(proposed) = &mut draft.event else { unreachable!() };
        proposed.digest = proposed.terms.digest(plan.commitment());
        let digest = proposed.digest;
        self.push(draft.with(plan));
        (
            mission,
            self.approval(mission, |it| (it.digest, it.grant) = (digest, OTHER_GRANT)).approval,
        )
    }

    /// Each of `signers` signs a new mission of `clerk`'s. `between` happens before the last does.
    pub fn signed_by(&mut self, signers: &[u8], between: impl FnOnce(&mut Self)) -> MissionId {
        let ((mission, approval), (last, earlier)) =
            (self.clerk_proposes("{}"), signers.split_last().unwrap());
        for seed in earlier {
            self.push(
                Draft::new(MissionSigned { mission, approval, signed: key(*seed).sign(&approval) })
                    .by(by(*seed)),
            );
        }
        between(self);
        self.operator(MissionApproved { mission, approval, signed: key(*last).sign(&approval) });
        mission
    }

    /// Up to 10 cents a step, 15 in a second, and three steps.
    pub fn standing(&mut self, signer: &OperatorKey) {
        let cents = ArgumentRule {
            path: vec!["cents".into()],
            limit: ArgumentLimit::Between { min: 0, max: 10, total: Some(15) },
        };
        let terms = StandingTerms {
            log: self.chain.log,
            standing: STANDING,
            title: "Small refunds".into(),
            account: shell(),
            agent: Some(name("clerk")),
            rules: vec![StepRule { action: name("exec"), arguments: vec![cents] }],
            exact: false,
            count: Some(3),
            period_ms: 1_000,
            expires: GRANT_ENDS,
        };
        self.operator(StandingApproved { signed: signer.sign(&terms), terms });
    }

    /// Proposes `arguments`, and records that as `cents`.
    pub fn spend(&mut self, arguments: &str, cents: i64) -> (MissionId, Approval) {
        let (mission, approval) = self.clerk_proposes(arguments);
        self.add(StandingSpent {
            standing: STANDING,
            mission,
            steps: vec![StepFit { rule: 0, values: vec![cents] }],
        });
        (mission, approval)
    }

    pub fn covered(&mut self, cents: i64) -> MissionId {
        let (mission, approval) = self.spend(&format!(r#"{{"cents":{cents}}}"#), cents);
        self.add(MissionCovered { mission, standing: STANDING, approval });
        mission
    }

    fn run(&mut self, mission: MissionId) -> MissionId {
        self.start(mission);
        self.add(LeaseTaken { mission });
        self.turn(mission, 1, Outcome::Succeeded);
        self.end(mission, Ending::Succeeded, None);
        mission
    }
}

#[test]
fn a_teams_log_passes_at_every_point_with_its_content_or_without() {
    let mut log = Log::new();
    log.team();
    log.signed_by(&[CY, DEE], |_| {});
    log.standing(&log.key.clone());
    for cents in [10, 5] {
        log.covered(cents);
    }
    log.now = Timestamp(NOW.0 + 1_000);
    log.covered(10);
    log.push(Draft::new(StandingRevoked { standing: STANDING }).by(by(CY)));
    log.operator(TokenRevoked { token: Hash([1; 32]) });
    // An approver replaces their own key, and a request of theirs was already under way.
    log.endorse_as(&key(DEE), key(9).public(), "dee");
    log.revoke_key(DEE);
    log.push(Draft::new(DispatchStopped).by(by(DEE)));
    let kinds =
        Vec::from_iter(log.entries.iter().map(|it| Record::decode(it).unwrap().event.label()));
    assert!(KINDS.iter().all(|kind| kinds.contains(kind)));
    while !log.entries.is_empty() {
        assert_eq!(log.audit().violations, []);
        let bare = log.entries.iter().map(|it| Ok(store::Entry { content: None, ..it.clone() }));
        assert_eq!(checkrein_replay::audit(bare, |_| {}).unwrap().violations, []);
        log.entries.pop();
    }
}

#[test]
fn a_proof_names_every_signer_and_the_proposer() {
    let mut log = Log::new();
    log.team();
    let signed = log.signed_by(&[CY, DEE], |_| {});
    log.run(signed);
    log.standing(&log.key.clone());
    let covered = log.covered(7);
    log.run(covered);
    let read = |mission, signer: Option<&str>| {
        let verified = verify(
            prove(&log, mission, 1, &log.key, NOW, |_| {}).unwrap().to_json().as_bytes(),
            signer,
        );
        verified.answers.map(|it| {
            (
                Vec::from_iter(it.signers.into_iter().filter_map(|it| it.name)),
                it.proposers,
                it.standing.map(|it| it.title),
            )
        })
    };
    assert_eq!(
        read(signed, None),
        Some((vec!["cy".into(), "dee".into()], vec!["bob".into()], None))
    );
    assert_eq!(
        read(covered, None),
        Some((vec!["ada".into()], vec!["bob".into()], Some("Small refunds".into())))
    );
    let pinned =
        |seed| format!("{},{}", key(seed).public().fingerprint(), log.key.public().fingerprint());
    assert_eq!(
        [BOB, CY, DEE].map(|seed| read(signed, Some(&pinned(seed))).is_some()),
        [false, true, true]
    );
}

#[test]
fn no_proof_verifies_without_its_quorum_or_beyond_its_bounds() {
    let faults: [fn(&mut Log) -> MissionId; 5] = [
        |log| log.signed_by(&[DEE], |_| {}),
        |log| log.signed_by(&[BOB, DEE], |_| {}),
        |log| log.signed_by(&[CY, DEE], |log| log.revoke_key(CY)),
        |log| {
            log.signed_by(&[CY, DEE], |log| {
                log.assign(&log.key.clone(), key(CY).public(), OperatorRole::Read)
            })
        },
        |log| log.covered(11),
    ];
    for fault in faults {
        let mut log = Log::new();
        log.team();
        log.standing(&log.key.clone());
        let mission = fault(&mut log);
        log.run(mission);
        assert_eq!(
            prove(&log, mission, 1, &log.key, NOW, |_| {}).unwrap_err().code,
            "not_provable"
        );
    }
}
