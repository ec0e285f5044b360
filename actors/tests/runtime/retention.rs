//! Pruning history and erasing content by age, in a runtime that goes on working.

use checkrein_events::store::Detail;
use checkrein_events::{Clock, MissionId, OperatorKey, Position, Timestamp};
use checkrein_replay::{Archive, Joined, audit_store, prove, verify, write_archive_after};
use futures_util::StreamExt;

use crate::harness::*;

const DAY: Duration = Duration::from_secs(86_400);

impl World {
    async fn draft(&self, age: Duration) -> PruningView {
        self.ok(DraftPruning::new(Timestamp(self.clock.now().0 - age.as_millis() as i64))).await
    }

    fn signed(&self, draft: &PruningView) -> Prune {
        let statement = draft.statement.expect("something to prune");
        Prune::new(statement, self.key.sign(&statement))
    }

    /// Prunes what is older than `age`.
    async fn prune(&self, age: Duration) -> Position {
        self.check();
        let pruned = self.ok(self.signed(&self.draft(age).await)).await;
        self.forget_pruned_sends();
        pruned.position
    }

    async fn listed(&self) -> Vec<MissionId> {
        self.ok(ListMissions::default()).await.items.iter().rev().map(|it| it.mission).collect()
    }
}

#[test]
fn open_work_quarantines_live_grants_and_young_keys_outlast_a_pruning() {
    for (on_disk, remote) in [(true, false), (false, true)] {
        Setup { on_disk, remote, ..Setup::default() }.run(async |world| {
            let over = world.ran(fixed("desk", &["well"])).await.mission;
            let keyed = world.keyed("once", Propose::new(fixed("desk", &["well"]))).await.unwrap();
            world.ok(Start::and_wait(world.approve(&keyed).await)).await;
            world.account("till", "plain").await;
            let unknown = world.ran(fixed("till", &["unseen"])).await.mission;
            let approved = world.approved(fixed("desk", &["well"])).await;
            let quarantines = world.quarantines().await;
            world.clock.advance(SECOND);
            let through = world.prune(Duration::ZERO).await;

            for _ in 0..2 {
                assert_eq!(world.listed().await, [keyed.mission.mission, unknown, approved]);
                assert_eq!(
                    (world.quarantines().await, quarantines.len()),
                    (quarantines.clone(), 1)
                );
                let again =
                    world.keyed("once", Propose::new(fixed("desk", &["well"]))).await.unwrap();
                assert_eq!(again.mission.mission, keyed.mission.mission);
                assert_eq!(code(world.call(Show { id: over.to_string() }).await), "no_such_id");
                assert_eq!(world.ok(Status {}).await.whole_after(), through);
                world.shut_down().await;
                world.boot().await.unwrap();
            }
            assert_eq!(world.ok(Start::and_wait(approved)).await.state, MissionState::Succeeded);
            let proof =
                prove(&*world.log(), approved, 1, &world.key, world.clock.now(), |_| {}).unwrap();
            assert!(verify(proof.to_json().as_bytes(), None).ok);

            world.clock.advance(31 * DAY);
            world.prune(Duration::ZERO).await;
            assert_eq!(world.listed().await, [unknown]);
        });
    }
}

#[test]
fn a_repeat_long_after_a_pruning_does_not_bring_back_a_revoked_grant() {
    scenario(async |world| {
        world.ran(fixed("desk", &["well"])).await;
        let issue =
            || world.keyed("at every start", IssueGrant::new(name("desk"), &["act"], 999 * HOUR));
        let grant = issue().await.unwrap().grant;
        world.ok(Revoke { grant: grant.to_string() }).await;
        world.clock.advance(31 * DAY);
        world.prune(Duration::ZERO).await;
        let again = issue().await.unwrap();
        assert_eq!((again.grant, again.state), (grant, GrantState::Revoked));
    });
}

#[test]
fn a_pruning_needs_an_administrators_signature_on_the_latest_draft() {
    scenario(async |world| {
        let mission = world.ran(fixed("desk", &["well"])).await.mission;
        assert_eq!(world.draft(HOUR).await.statement, None);
        world.clock.advance(SECOND);
        let (first, head) = (world.draft(Duration::ZERO).await, world.head());
        let (statement, stranger) = (first.statement.unwrap(), OperatorKey::from_secret(&[7; 32]));
        assert!(world.call(Prune::new(statement, stranger.sign(&statement))).await.is_err());
        world.clock.advance(SECOND);
        world.draft(Duration::ZERO).await;
        assert_eq!(code(world.call(world.signed(&first)).await), "prune_overtaken");
        assert_eq!((world.head(), world.listed().await), (head, vec![mission]));
    });
}

#[test]
fn old_work_that_is_taken_up_before_or_during_a_pruning_is_not_dropped_from_under_it() {
    scenario(async |world| {
        for is_during in [false, true] {
            let mission = world.ran(fixed("desk", &["well"])).await.mission;
            world.clock.advance(SECOND);
            let (prune, erase) = (
                world.signed(&world.draft(Duration::ZERO).await),
                Erase { mission: mission.to_string() },
            );
            let pruning = if is_during {
                world.store.hold();
                let pruning = world.begin(prune, unwatched()).await;
                let erasing = world.begin(erase, unwatched()).await;
                world.store.release();
                erasing.answer().await.unwrap();
                pruning.answer().await
            } else {
                world.ok(erase).await;
                world.call(prune).await
            };
            assert_eq!((code(pruning), world.log().pruned()), ("prune_overtaken".into(), Ok(None)));
            assert!(world.mission(mission).await.erased);
        }
    });
}

#[test]
fn a_kill_as_the_summary_is_recorded_leaves_the_old_history() {
    scenario(async |world| {
        let mission = world.ran(fixed("desk", &["well"])).await.mission;
        world.clock.advance(SECOND);
        let prune = world.signed(&world.draft(Duration::ZERO).await);
        world.store.hold();
        world.begin(prune, unwatched()).await;
        world.kill(true).await;
        world.boot().await.unwrap();
        assert_eq!((world.count("history-pruned"), world.listed().await), (1, vec![mission]));
        world.clock.advance(SECOND);
        world.prune(Duration::ZERO).await;
        assert_eq!(world.listed().await, []);
    });
}

#[test]
fn a_follower_that_is_behind_is_told_so() {
    scenario(async |world| {
        world.ran(fixed("desk", &["well"])).await;
        world.clock.advance(SECOND);
        let through = world.prune(Duration::ZERO).await;
        let read = |after| world.call(ReadLog { after, limit: 10, wait: false });
        for after in [0, through - 1] {
            assert_eq!(code(read(after).await), "history_pruned");
            assert_eq!(
                code(world.operator().subscribe(after).next().await.unwrap()),
                "history_pruned"
            );
        }
        assert_eq!(read(through).await.unwrap()[0].kind, "history-pruned");
        assert_eq!(
            world.operator().subscribe(through).next().await.unwrap().unwrap().envelope.position,
            through + 1
        );
    });
}

#[test]
fn erasing_by_age_takes_only_what_is_old_and_over_and_does_not_delay_its_pruning() {
    scenario(async |world| {
        let old = world.ran(fixed("desk", &["well"])).await.mission;
        world.account("till", "plain").await;
        let unknown = world.ran(fixed("till", &["unseen"])).await.mission;
        world.clock.advance(HOUR);
        let (time, young) = (world.clock.now(), world.ran(fixed("desk", &["well"])).await.mission);
        let done = world.ok(EraseByAge::new(time)).await;
        assert_eq!((done.erased, done.left), (1, 1));
        for mission in [old, unknown, young] {
            assert_eq!(world.mission(mission).await.erased, mission == old);
        }
        assert_eq!(world.ok(EraseByAge::new(time)).await.erased, 0);
        world.prune(MINUTE).await;
        assert_eq!(world.listed().await, [unknown, young]);
    });
}

#[test]
fn a_year_with_ninety_days_kept_levels_off_and_its_archives_are_one_history() {
    Setup { on_disk: true, ..Setup::default() }.run(async |world| {
        let (mut archives, mut sizes, mut proof, mut archived) = (Vec::new(), Vec::new(), None, 0);
        for week in 0..52 {
            world.allow("desk", None).await;
            let mission = world.ran(fixed("desk", &["well", "well"])).await.mission;
            world.ok(stop(world.approved(open("desk", 1)).await)).await;
            world.keyed(&format!("week-{week}"), StopAll {}).await.unwrap();
            world.ok(Resume {}).await;
            proof.get_or_insert_with(|| {
                prove(&*world.log(), mission, 1, &world.key, DAWN, |_| {}).unwrap()
            });
            world.clock.advance(7 * DAY);
            if week % 4 == 3 {
                world.shut_down().await;
                world.boot().await.unwrap();
                let mut bytes = Vec::new();
                archived = write_archive_after(
                    &*world.log(),
                    archived,
                    Detail::WithContent,
                    &mut bytes,
                    |_| {},
                )
                .unwrap()
                .head
                .position;
                archives.push(Archive::from_bytes(bytes).unwrap());
                world.ok(EraseByAge::new(Timestamp(world.clock.now().0 - 30 * 86_400_000))).await;
                if week > 13 {
                    world.prune(90 * DAY).await;
                    sizes.push(world.log().usage().bytes);
                }
            }
        }
        let (settled, last) = (sizes[4], sizes[sizes.len() - 1]);
        assert!(last < settled + settled / 20, "{sizes:?}");
        assert!(verify(proof.unwrap().to_json().as_bytes(), None).ok);
        let mut live = Vec::new();
        write_archive_after(&*world.log(), 0, Detail::WithContent, &mut live, |_| {}).unwrap();
        archives.push(Archive::from_bytes(live).unwrap());
        let audit = audit_store(&Joined::new(archives, None).unwrap(), |_| {}).unwrap();
        assert_eq!((audit.violations, audit.missions, audit.beginning), (vec![], 104, None));
    });
}
