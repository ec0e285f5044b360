//! Bad logs about roles, quorums and standing approvals.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::keys::key;
use crate::team::{BOB, CY, DEE, STANDING, by};

fn with_standing(log: &mut Log) {
    log.team();
    log.standing(&log.key.clone());
}

pub const CASES: &[Case] = &[
    (Rule::Role, "a reader approves", |log| {
        log.team();
        log.assign(&log.key.clone(), key(CY).public(), OperatorRole::Read);
        log.key = key(CY);
        Some(log.approved_only())
    }),
    (Rule::Role, "an approver of another account approves", |log| {
        log.team();
        log.assign(&log.key.clone(), key(CY).public(), OperatorRole::Approve(vec![name("other")]));
        log.key = key(CY);
        Some(log.approved_only())
    }),
    (Rule::Role, "an approver promotes themselves", |log| {
        log.team();
        log.assign(&key(CY), key(CY).public(), OperatorRole::Administer);
        None
    }),
    (Rule::Role, "an approver adds another person", |log| {
        log.team();
        log.endorse_as(&key(CY), key(9).public(), "puppet");
        None
    }),
    (Rule::Role, "the last administrator steps down", |log| {
        log.team();
        log.assign(&log.key.clone(), log.key.public(), OperatorRole::Read);
        None
    }),
    (Rule::Role, "an invitation is used after its sender has gone", |log| {
        log.team();
        let (ada, invited) = (log.key.clone(), key(9));
        log.assign(&ada, key(CY).public(), OperatorRole::Administer);
        log.endorse_as(&key(CY), invited.public(), "zed");
        log.assign_until(&key(CY), invited.public(), OperatorRole::Read, Some(GRANT_ENDS));
        log.revoke_key(CY);
        log.endorse_as(&invited, key(10).public(), "zed");
        None
    }),
    (Rule::Role, "an approver resumes", |log| {
        log.team();
        log.push(Draft::new(DispatchResumed).by(by(CY)));
        None
    }),
    (Rule::Role, "a key asks under another name", |log| {
        log.team();
        log.push(Draft::new(DispatchStopped).by(Principal::holding("ada", key(CY).public())));
        None
    }),
    (Rule::Role, "a key asks long after its revocation", |log| {
        log.team();
        log.revoke_key(CY);
        log.now = Timestamp(NOW.0 + 120_000);
        log.push(Draft::new(DispatchStopped).by(by(CY)));
        None
    }),
    (Rule::Signature, "a role is changed after it was signed", |log| {
        log.team();
        let (key, joins_before) = (key(CY).public(), None);
        let signed = log.key.sign(&RoleChange {
            log: log.chain.log,
            after: 8,
            key,
            role: OperatorRole::Read,
            joins_before,
        });
        log.operator(RoleAssigned { key, role: OperatorRole::Administer, joins_before, signed });
        None
    }),
    (Rule::Quorum, "one signature where two are needed", |log| {
        log.team();
        Some(log.signed_by(&[DEE], |_| {}))
    }),
    (Rule::Quorum, "one key signs twice", |log| {
        log.team();
        Some(log.signed_by(&[DEE, DEE], |_| {}))
    }),
    (Rule::Quorum, "one person signs with two keys", |log| {
        log.team();
        log.endorse_as(&key(DEE), key(9).public(), "dee");
        Some(log.signed_by(&[DEE, 9], |_| {}))
    }),
    (Rule::Quorum, "whoever runs the agent is counted", |log| {
        log.team();
        Some(log.signed_by(&[BOB, DEE], |_| {}))
    }),
    (Rule::Quorum, "a key that was since revoked is counted", |log| {
        log.team();
        Some(log.signed_by(&[CY, DEE], |log| log.revoke_key(CY)))
    }),
    (Rule::Standing, "a value beyond its limit", |log| {
        with_standing(log);
        Some(log.spend(r#"{"cents":11}"#, 11).0)
    }),
    (Rule::Standing, "a value that is not the plan's", |log| {
        with_standing(log);
        Some(log.spend(r#"{"cents":900}"#, 9).0)
    }),
    (Rule::Standing, "an argument that is not listed", |log| {
        with_standing(log);
        Some(log.spend(r#"{"cents":9,"to":"eve"}"#, 9).0)
    }),
    (Rule::Standing, "a total overdrawn, with the clock set back", |log| {
        with_standing(log);
        log.now = Timestamp(NOW.0 + 1_000);
        log.covered(10);
        log.now = NOW;
        Some(log.spend(r#"{"cents":6}"#, 6).0)
    }),
    (Rule::Standing, "a count overdrawn", |log| {
        with_standing(log);
        for cents in [1, 1, 1] {
            log.covered(cents);
        }
        Some(log.spend(r#"{"cents":1}"#, 1).0)
    }),
    (Rule::Standing, "drawn on after its revocation", |log| {
        with_standing(log);
        log.operator(StandingRevoked { standing: STANDING });
        Some(log.spend(r#"{"cents":1}"#, 1).0)
    }),
    (Rule::Standing, "recorded again, for fresh totals", |log| {
        with_standing(log);
        log.standing(&log.key.clone());
        None
    }),
    (Rule::Standing, "covered with nothing spent", |log| {
        with_standing(log);
        let (mission, approval) = log.clerk_proposes(r#"{"cents":1}"#);
        log.add(MissionCovered { mission, standing: STANDING, approval });
        Some(mission)
    }),
    (Rule::Standing, "an approver stands in for a quorum", |log| {
        log.team();
        log.standing(&key(CY));
        Some(log.covered(1))
    }),
];
