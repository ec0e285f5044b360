//! The events of teams for the golden log, and the bytes of their statements.

use checkrein_events::event::*;
use checkrein_events::*;

fn terms() -> StandingTerms {
    let limits = [
        ArgumentLimit::Any,
        ArgumentLimit::OneOf(vec!["1".into()]),
        ArgumentLimit::Between { min: 0, max: 2, total: Some(3) },
    ];
    let arguments =
        limits.into_iter().map(|limit| ArgumentRule { path: vec!["p".into()], limit }).collect();
    StandingTerms {
        log: LogId([1; 16]),
        standing: GrantId([6; 16]),
        title: "t".into(),
        account: Name::literal("a"),
        agent: None,
        rules: vec![StepRule { action: Name::literal("x"), arguments }],
        exact: false,
        count: Some(4),
        period_ms: 5,
        expires: Timestamp(6),
    }
}

pub fn drafts(key: &OperatorKey, approval: Approval) -> Vec<Draft> {
    let (mission, standing, token, signed) =
        (MissionId([2; 16]), terms().standing, Hash([8; 32]), key.sign(&approval));
    let roles = [
        OperatorRole::Administer,
        OperatorRole::Approve(vec![Name::literal("site")]),
        OperatorRole::Read,
    ];
    let assigned =
        |role| RoleAssigned { key: key.public(), role, joins_before: Some(Timestamp(9)), signed };
    let mut drafts = Vec::from_iter(
        roles.map(|role| Draft::new(assigned(role)).by(Principal::holding("ada", key.public()))),
    );
    for manner in [Manner::Shown, Manner::ByDigest, Manner::Unseen] {
        drafts.push(
            Draft::new(MissionSigned { mission, approval, signed })
                .with(Content::seal([7; 16], &manner)),
        );
    }
    drafts.extend([
        Draft::new(TokenIssued {
            token,
            agent: Name::literal("coder"),
            holder: "ada".into(),
            expires: Timestamp(9),
        }),
        Draft::new(TokenRevoked { token }),
        Draft::new(StandingApproved { terms: terms(), signed: key.sign(&terms()) }),
        Draft::new(StandingSpent {
            standing,
            mission,
            steps: vec![StepFit { rule: 0, values: vec![0, 0, 2] }],
        }),
        Draft::new(StandingRevoked { standing }),
        Draft::new(MissionCovered { mission, standing, approval }),
    ]);
    drafts
}

/// The expected bytes are spelled out from the format's page, so blessing cannot change them.
#[test]
fn statements_of_teams_are_signed_as_their_documented_bytes() {
    let role = OperatorRole::Approve(vec![Name::literal("site")]);
    assert_eq!(
        RoleChange {
            log: LogId([1; 16]),
            after: 3,
            key: PublicKey([9; 32]),
            role,
            joins_before: None
        }
        .message(),
        [&b"checkrein role 1\0"[..], &[1; 16], &[3], &[9; 32], b"\x01\x01\x04site\0"].concat()
    );
    let arguments =
        [&b"\x01\x01p\0"[..], b"\x01\x01p\x01\x01\x011", b"\x01\x01p\x02\0\x04\x01\x03"].concat();
    assert_eq!(
        terms().message(),
        [
            &b"checkrein standing approval 1\0"[..],
            &[1; 16],
            &[6; 16],
            b"\x01t\x01a\0\x01\x01x\x03",
            &arguments,
            &[0, 1, 4, 5, 12]
        ]
        .concat()
    );
}
