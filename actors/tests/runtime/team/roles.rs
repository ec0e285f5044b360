//! What each role may do, invitations, and tokens.

use checkrein_events::event::OperatorRole;
use checkrein_events::{Clock, OperatorKey};

use crate::harness::*;

#[test]
fn every_event_names_the_key_that_asked() {
    scenario(async |world| {
        let bob = world.person("bob", OperatorRole::Administer).await;
        let (before, as_bob) = (world.head(), bob.at(world));
        as_bob.call(IssueGrant::new(name("desk"), &["act"], HOUR)).await.unwrap();
        let mission =
            as_bob.call(Propose::new(fixed("desk", &["well"]))).await.unwrap().mission.mission;
        as_bob.call(stop(mission)).await.unwrap();
        as_bob.call(Erase { mission: mission.to_string() }).await.unwrap();
        let events = world.ok(ReadLog { after: before, limit: 100, wait: false }).await;
        let asked =
            Vec::from_iter(events.iter().filter_map(|it| {
                Some((&*it.kind, it.by.as_ref()?.operator()?, it.by_key.clone()?))
            }));
        let kinds = ["grant-issued", "mission-proposed", "stop-requested", "erasure-begun"];
        assert_eq!(asked, kinds.map(|kind| (kind, "bob", bob.key.public().fingerprint())));
    });
}

#[test]
fn a_reader_and_an_approver_of_another_account_can_only_read_and_stop() {
    for role in [OperatorRole::Read, OperatorRole::Approve(vec![name("shed")])] {
        scenario(async |world| {
            let rae = world.person("rae", role).await;
            let (waiting, open) = (
                world.proposed(fixed("desk", &["well"])).await,
                world.approved(open("desk", 2)).await,
            );
            let (id, before, as_rae) =
                (waiting.mission.mission.to_string(), world.head(), rae.at(world));
            let refusals = [
                code(as_rae.call(Propose::new(fixed("desk", &["well"]))).await),
                code(
                    as_rae
                        .call(DryRun { mission: fixed("desk", &["well"]), directory: None })
                        .await,
                ),
                code(as_rae.call(waiting.approve(&rae.key).unwrap()).await),
                // Neither a stronger connection nor a stronger signature makes up for the other.
                code(world.call(waiting.approve(&rae.key).unwrap()).await),
                code(as_rae.call(waiting.approve(&world.key).unwrap().and_run()).await),
                code(as_rae.call(Reject { mission: id.clone(), reason: None }).await),
                code(as_rae.call(start(open)).await),
                code(as_rae.call(step(open, "well")).await),
                code(as_rae.call(Finish { mission: open.to_string() }).await),
                code(
                    as_rae
                        .call(Reconcile::sign_at(
                            &rae.key,
                            world.keys().await.log,
                            name("desk"),
                            1,
                            Finding::Applied,
                            "Seen".into(),
                        ))
                        .await,
                ),
                code(as_rae.call(DraftStanding::new(json!({"account": "desk"}))).await),
                code(as_rae.call(IssueGrant::new(name("shed"), &["act"], HOUR)).await),
                code(as_rae.call(Erase { mission: id.clone() }).await),
                code(as_rae.call(Resume {}).await),
                code(as_rae.call(IssueToken::new(&AgentToken::generate(name("a")), HOUR)).await),
                code(
                    world
                        .call(world.keys().await.assign(
                            &rae.key,
                            rae.key.public(),
                            OperatorRole::Administer,
                        ))
                        .await,
                ),
                code(
                    world
                        .call(world.keys().await.add(
                            &rae.key,
                            OperatorKey::generate().public(),
                            "rae",
                        ))
                        .await,
                ),
                code(world.call(world.keys().await.revoke(&rae.key, world.key.public())).await),
            ];
            assert_eq!(
                (refusals.each_ref().map(|it| &**it), world.head()),
                (["wrong_role"; 18], before)
            );
            assert_eq!(as_rae.call(ListMissions::default()).await.unwrap().items.len(), 2);
            as_rae.call(stop(open)).await.unwrap();
            as_rae.call(StopAll {}).await.unwrap();
        });
    }
}

#[test]
fn an_approver_runs_work_on_their_account_but_brings_no_grant_and_no_environment() {
    scenario(async |world| {
        let amy = world.approver("amy").await;
        let own_grant = Propose {
            directory: Some("/srv".into()),
            ..Propose::new(json!({"steps": [{"action": "act"}]}))
        };
        assert_eq!(code(amy.at(world).call(own_grant).await), "wrong_role");
        let reviewed = amy.at(world).call(Propose::new(fixed("desk", &["well"]))).await.unwrap();
        let environment = Some([("LD_PRELOAD", "evil.so")].into_iter().collect());
        let ran = amy
            .at(world)
            .call(ApproveAndStart { environment, ..reviewed.approve(&amy.key).unwrap().and_run() })
            .await
            .unwrap();
        assert_eq!(ran.state, MissionState::Succeeded);
        assert!(world.wire.last_turn().environment.is_none());
    });
}

#[test]
fn a_revoked_key_can_do_nothing_and_its_handle_ends() {
    scenario(async |world| {
        let (bob, done) = (
            world.person("bob", OperatorRole::Administer).await,
            world.ran(fixed("desk", &["well"])).await,
        );
        let (as_bob, revoke) =
            (bob.at(world), world.keys().await.revoke(&world.key, bob.key.public()));
        let (why, _) = tokio::join!(as_bob.until_ended(), world.ok(revoke));
        assert_eq!(why.code, "operator_revoked");
        assert_eq!(
            code(as_bob.call(Erase { mission: done.mission.to_string() }).await),
            "operator_revoked"
        );
        assert_eq!(code(as_bob.call(Status {}).await), "operator_revoked");
    });
}

#[test]
fn the_last_administrator_stays() {
    scenario(async |world| {
        world.approver("amy").await;
        let (keys, own, invited) =
            (world.keys().await, world.key.public(), OperatorKey::generate().public());
        assert_eq!(
            code(world.call(keys.assign(&world.key, own, OperatorRole::Read)).await),
            "last_operator"
        );
        world
            .ok(keys.invite(&world.key, invited, "new", OperatorRole::Administer, DAWN.plus(HOUR)))
            .await;
        assert_eq!(
            code(world.call(world.keys().await.revoke(&world.key, own)).await),
            "last_operator"
        );
    });
}

#[test]
fn an_invitation_only_joins_and_does_that_once_and_in_time() {
    scenario(async |world| {
        let [used, late, own] = [(); 3].map(|()| OperatorKey::generate());
        for key in [&used, &late] {
            let before = world.clock.now().plus(MINUTE);
            world
                .ok(world.keys().await.invite(
                    &world.key,
                    key.public(),
                    "amy",
                    OperatorRole::Approve(vec![name("desk")]),
                    before,
                ))
                .await;
        }
        let (invited, waiting) = (
            world.operator().as_holder(used.public()).unwrap(),
            world.proposed(fixed("desk", &["well"])).await,
        );
        assert_eq!(code(invited.call(ListMissions::default()).await), "not_joined");
        assert_eq!(code(world.call(waiting.approve(&used).unwrap()).await), "not_joined");
        let joined = invited
            .call(world.keys().await.rotate(&used, &own))
            .await
            .unwrap()
            .operators
            .pop()
            .unwrap();
        assert_eq!(
            (&*joined.name, joined.role, joined.joins_before),
            ("amy", OperatorRole::Approve(vec![name("desk")]), None)
        );
        assert_eq!(
            code(world.call(world.keys().await.rotate(&used, &OperatorKey::generate())).await),
            "operator_revoked"
        );
        world.jump(MINUTE).await;
        assert_eq!(
            code(world.call(world.keys().await.rotate(&late, &OperatorKey::generate())).await),
            "invitation_expired"
        );
    });
}

#[test]
fn a_token_is_one_agents_until_it_is_revoked_or_expires() {
    scenario(async |world| {
        world.approver("amy").await;
        let [revoked, brief, unknown] = [(); 3].map(|()| AgentToken::generate(name("clerk")));
        for token in [&revoked, &brief] {
            world.ok(IssueToken::new(token, MINUTE)).await;
        }
        let mut misspelt = IssueToken::new(&unknown, MINUTE);
        misspelt.holder = Some("Amy".into());
        assert_eq!(code(world.call(misspelt).await), "no_such_operator");
        let renamed = brief.to_string().replace("clerk", "other").parse().unwrap();
        assert_eq!(
            [&unknown, &renamed].map(|it| code(world.operator().as_bearer(it))),
            ["bad_token"; 2]
        );
        let [first, second] = [&revoked, &brief].map(|it| world.operator().as_bearer(it).unwrap());
        world.ok(RevokeToken::new(format!("{:.10}", revoked.id()))).await;
        assert_eq!(code(first.call(Status {}).await), "bad_token");
        second.call(Status {}).await.unwrap();
        let (why, ()) = tokio::join!(second.until_ended(), world.jump(MINUTE));
        assert_eq!(why.message, "the token has expired");
    });
}

#[test]
fn a_persons_tokens_and_invitations_outlast_a_rotation_and_end_with_their_last_key() {
    scenario(async |world| {
        let bob = world.person("bob", OperatorRole::Administer).await;
        let [invitation, second, own] = [(); 3].map(|()| OperatorKey::generate());
        let (token, before) = (AgentToken::generate(name("clerk")), world.clock.now().plus(MINUTE));
        bob.at(world).call(IssueToken::new(&token, MINUTE)).await.unwrap();
        world
            .ok(world.keys().await.invite(
                &bob.key,
                invitation.public(),
                "zed",
                OperatorRole::Administer,
                before,
            ))
            .await;
        world.ok(world.keys().await.rotate(&bob.key, &second)).await;
        world.operator().as_bearer(&token).unwrap();
        world.operator().as_holder(invitation.public()).unwrap().check_live().unwrap();

        world.ok(world.keys().await.revoke(&world.key, second.public())).await;
        world.person("bob", OperatorRole::Administer).await;
        assert_eq!(code(world.operator().as_bearer(&token)), "bad_token");
        assert_eq!(
            code(world.call(world.keys().await.rotate(&invitation, &own)).await),
            "invitation_expired"
        );
    });
}

#[test]
fn a_reader_can_use_up_neither_request_keys_nor_the_roster() {
    scenario(async |world| {
        let rae = world.person("rae", OperatorRole::Read).await;
        rae.at(world).call_with(StopAll {}, Options::key("nightly")).await.unwrap();
        world.operator().call_with(Resume {}, Options::key("nightly")).await.unwrap();
        let keys =
            Vec::from_iter([rae.key].into_iter().chain((0..16).map(|_| OperatorKey::generate())));
        for pair in keys[..16].windows(2) {
            world.ok(world.keys().await.rotate(&pair[0], &pair[1])).await;
        }
        assert_eq!(
            code(world.call(world.keys().await.rotate(&keys[15], &keys[16])).await),
            "too_many_rotations"
        );
    });
}
