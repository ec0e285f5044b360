//! Grants that need several approvers, or one who is not the proposer.

use checkrein_events::event::{OperatorRole, Quorum};
use checkrein_events::{Clock, OperatorKey};

use super::Person;
use crate::harness::*;

fn counted(view: MissionView) -> (MissionState, Vec<String>, Vec<String>) {
    let quorum = view.quorum.unwrap();
    (view.state, quorum.signed, quorum.can_sign)
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|it| it.to_string()).collect()
}

#[test]
fn a_mission_stays_proposed_until_enough_people_have_signed_even_across_a_crash() {
    scenario(async |world| {
        let (amy, bob) = (world.approver("amy").await, world.approver("bob").await);
        // The world's own grant is laxer and lasts longer.
        world.needing(None, 2, false).await;
        let reviewed = world.proposed(fixed("desk", &["later"])).await;
        let (mission, mut lax) = (reviewed.mission.mission, reviewed.approve(&amy.key).unwrap());
        lax.approval.grant = world.grant;
        lax.signed = amy.key.sign(&lax.approval);
        assert_eq!(code(world.call(lax).await), "bad_approval");
        let first =
            amy.at(world).call(reviewed.approve(&amy.key).unwrap().and_run()).await.unwrap();
        assert_eq!(
            counted(first),
            (MissionState::Proposed, names(&["amy"]), names(&["bob", "olive"]))
        );
        assert_eq!(code(world.call(start(mission)).await), "not_approved");
        world.restart().await;
        let waiting = world.begin(AwaitDecision::new(mission.to_string()), unwatched()).await;
        assert!(!waiting.is_answered());
        assert_eq!(
            bob.sign(world, mission).await.unwrap().approval.unwrap().names(),
            "amy and bob"
        );
        world.settle().await;
        assert!(waiting.is_answered());
        world.ok(start(mission)).await;
        world.settle().await;
        world.restart().await;
        assert_eq!(world.mission(mission).await.stop.unwrap().cause, Cause::Restart);
    });
}

#[test]
fn one_person_counts_once_with_any_number_of_keys_and_across_a_rotation() {
    scenario(async |world| {
        let (amy, laptop) = (world.approver("amy").await, world.approver("amy").await);
        assert_eq!(
            code(world.call(world.keys().await.add(&world.key, amy.key.public(), "bob")).await),
            "key_exists"
        );
        world.needing(None, 2, false).await;
        let (mission, rotated) = (
            world.proposed(fixed("desk", &["well"])).await.mission.mission,
            Person { key: OperatorKey::generate() },
        );
        for signer in [&amy, &amy, &laptop] {
            assert_eq!(counted(signer.sign(world, mission).await.unwrap()).1, ["amy"]);
        }
        world.ok(world.keys().await.rotate(&amy.key, &rotated.key)).await;
        assert_eq!(
            counted(rotated.sign(world, mission).await.unwrap()),
            (MissionState::Proposed, names(&["amy"]), names(&["olive"]))
        );
    });
}

#[test]
fn a_signature_counts_only_while_its_key_may_approve_and_for_as_long_as_it_says() {
    scenario(async |world| {
        let mut people = Vec::new();
        for who in ["gone", "demoted", "brief", "amy", "bob"] {
            people.push(world.approver(who).await);
        }
        let [gone, demoted, brief, amy, bob] = &people[..] else { unreachable!() };
        world.needing(None, 2, false).await;
        let reviewed = world.proposed(fixed("desk", &["well"])).await;
        let mission = reviewed.mission.mission;
        gone.sign(world, mission).await.unwrap();
        world.ok(world.keys().await.revoke(&world.key, gone.key.public())).await;
        demoted.sign(world, mission).await.unwrap();
        world
            .ok(world.keys().await.assign(&world.key, demoted.key.public(), OperatorRole::Read))
            .await;
        let mut short = reviewed.approve(&brief.key).unwrap();
        short.approval.expires = world.clock.now().plus(MINUTE);
        short.signed = brief.key.sign(&short.approval);
        world.ok(short).await;
        assert_eq!(amy.sign(world, mission).await.unwrap().state, MissionState::Proposed);
        assert_eq!(
            bob.sign(world, mission).await.unwrap().approval.unwrap().names(),
            "amy and bob"
        );
    });
}

#[test]
fn neither_a_proposer_nor_whoever_runs_the_agent_may_sign() {
    scenario(async |world| {
        let (amy, bob) = (world.approver("amy").await, world.approver("bob").await);
        world.needing(None, 1, true).await;
        world.needing(Some("clerk"), 1, true).await;
        let nobodys = world.agent("clerk").call(Propose::new(fixed("desk", &["well"]))).await;
        assert_eq!(code(nobodys), "proposer_unknown");
        let mut issue = IssueToken::new(&AgentToken::generate(name("clerk")), HOUR);
        issue.holder = Some("amy".into());
        let token = world.ok(issue).await.token;
        let proposal = || Propose::new(fixed("desk", &["well"]));
        assert_eq!(code(world.call(proposal()).await), "proposer_unknown");
        let proposals =
            [amy.at(world).call(proposal()).await, world.agent("clerk").call(proposal()).await];
        // Giving up the token or the key does not make it someone else's proposal.
        let rotated = Person { key: OperatorKey::generate() };
        world.ok(RevokeToken::new(token.to_string())).await;
        world.ok(world.keys().await.rotate(&amy.key, &rotated.key)).await;
        for mission in proposals.map(|it| it.unwrap().mission.mission) {
            assert_eq!(code(rotated.sign(world, mission).await), "own_proposal");
            assert_eq!(bob.sign(world, mission).await.unwrap().state, MissionState::Approved);
        }
    });
}

#[test]
fn signatures_that_race_or_share_a_request_key_make_one_approval() {
    scenario(async |world| {
        let people =
            [world.approver("amy").await, world.approver("bob").await, world.approver("cy").await];
        world.needing(None, 2, false).await;
        for key in [None, Some("same")] {
            let reviewed = world.proposed(fixed("desk", &["well"])).await;
            world.jam().await;
            let mut signing = Vec::new();
            for person in &people {
                signing.push(
                    world
                        .begin(
                            reviewed.approve(&person.key).unwrap(),
                            key.map(Options::key).unwrap_or_default(),
                        )
                        .await,
                );
            }
            world.store.release();
            for one in signing {
                one.answer().await.unwrap();
            }
        }
        assert_eq!(["mission-signed", "mission-approved"].map(|kind| world.count(kind)), [2, 2]);
    });
}

#[test]
fn a_quorum_that_could_mean_nothing_is_refused() {
    scenario(async |world| {
        for (allow, approvers, expected) in [
            (&["act"][..], 0, "bad_quorum"),
            (&["act"], 17, "bad_quorum"),
            (&["research"], 2, "bad_quorum"),
            (&[], 2, "empty_grant"),
        ] {
            let grant = IssueGrant::new(name("desk"), allow, HOUR)
                .with_quorum(Quorum::new(approvers, false));
            assert_eq!(code(world.call(grant).await), expected);
        }
    });
}

#[test]
fn one_more_step_does_not_take_a_mission_out_from_under_a_quorum() {
    scenario(async |world| {
        world.ok(IssueGrant::new(name("desk"), &["act", "erase"], HOUR)).await;
        world.needing(None, 2, false).await;
        let steps = |steps| Propose::new(json!({"account": "desk", "steps": steps}));
        assert_eq!(
            code(world.call(steps(json!([{"action": "act"}, {"action": "erase"}]))).await),
            "mixed_quorums"
        );
        assert!(world.ok(steps(json!([{"action": "erase"}]))).await.mission.quorum.is_none());
    });
}
