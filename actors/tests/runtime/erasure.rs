//! A mission's content can be removed for good, and the log still verifies.

use std::fs;
use std::path::Path;

use checkrein_actors::ActorName;
use checkrein_events::store::{Detail, Source};
use checkrein_events::{Clock, MissionId, Position};
use checkrein_projections::Projections;

use crate::harness::*;

const SECRET: &str = "swordfish";
const KEPT: &str = "halibut";

fn erase(mission: MissionId) -> Erase {
    Erase { mission: mission.to_string() }
}

fn noted(note: &str) -> Value {
    json!({ "account": "desk", "title": note, "steps": [{ "action": "act", "note": note }] })
}

fn noted_step(mission: MissionId, ends: &str) -> Step {
    let mut step = step(mission, ends);
    step.arguments.insert("note".into(), SECRET.into());
    step
}

fn holds(path: &Path, marker: &str) -> bool {
    // The store may be preparing or dropping a spare volume, so a file can vanish.
    match fs::read_dir(path) {
        Ok(items) => items.flatten().any(|item| holds(&item.path(), marker)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(marker),
    }
}

/// The positions of the mission's content that the store still has.
fn stored(world: &World, mission: MissionId) -> Vec<Position> {
    let records = world.records().into_iter();
    let records = records.filter(|it| it.event.mission() == Some(mission) && it.content.is_some());
    records.map(|record| record.envelope.position).collect()
}

#[test]
fn erased_bytes_are_in_no_file_of_the_home_and_other_missions_keep_theirs() {
    // Each restart seals a volume. So the content is in the active one, in a sealed one, and spread over three.
    for (between, after) in [(false, false), (false, true), (true, false)] {
        Setup { on_disk: true, ..Setup::default() }.run(async |world| {
            let kept = world.ran(noted(KEPT)).await;
            let mission = world.approved(with(open("desk", 3), "title", SECRET)).await;
            for turn in 1..=3 {
                world.ok(noted_step(mission, "well")).await;
                if if turn < 3 { between } else { after } {
                    world.shut_down().await;
                    world.boot().await.unwrap();
                }
            }
            assert!(holds(world.home(), SECRET));
            assert_eq!(world.ok(erase(mission)).await.events, 7);
            for _ in 0..2 {
                assert!(!holds(world.home(), SECRET) && holds(world.home(), KEPT));
                assert!(!traces().contains(SECRET));
                assert_eq!(world.mission(kept.mission).await, kept);
                let view = world.mission(mission).await;
                assert!(view.erased && view.receipts.iter().all(|receipt| receipt.erased));
                assert!(!json!(view).to_string().contains(SECRET));
                assert_eq!(outcomes(&view), [Outcome::Succeeded; 3]);
                let audit = world.ok(Audit {}).await;
                assert_eq!((audit.ok, audit.content_erased, audit.content_missing), (true, 7, 0));
                world.restart().await;
            }
        });
    }
}

#[test]
fn a_mission_is_erased_only_once_it_is_over_and_its_quarantine_is_lifted() {
    scenario(async |world| {
        let mission = world.approved(fixed("desk", &["later"])).await;
        assert_eq!(code(world.call(erase(mission)).await), "mission_not_over");
        world.ok(start(mission)).await;
        world.settle().await;
        assert_eq!(code(world.call(erase(mission)).await), "mission_not_over");
        world.wire.blind.set(true);
        world.ok(stop(mission)).await;
        assert_eq!(code(world.call(erase(mission)).await), "quarantined");

        let quarantine = &world.quarantines().await[0];
        world.ok(Reconcile::sign(&world.key, quarantine, Finding::Applied, SECRET)).await;
        assert_eq!(world.ok(erase(mission)).await.events, 4);
        assert!(stored(world, mission).is_empty());
        let receipt = world.mission(mission).await.receipts.remove(0);
        assert_eq!(receipt.reconciliation.unwrap().note, None);
        assert_eq!(receipt.stop.unwrap().evidence, None);
    });
}

#[test]
fn erasing_twice_at_once_or_again_changes_nothing() {
    scenario(async |world| {
        let mission = world.proposed(noted(SECRET)).await.mission.mission;
        world.ok(Reject { mission: mission.to_string(), reason: Some(SECRET.into()) }).await;
        let head = world.head();
        let (first, second) =
            tokio::join!(world.keyed("gone", erase(mission)), world.call(erase(mission)));
        assert_eq!((first.as_ref().unwrap().events, &first), (2, &second));
        assert_eq!(world.keyed("gone", erase(mission)).await, first);
        assert_eq!(world.kinds_after(head), ["erasure-begun", "erasure-finished"]);
        assert_eq!(world.mission(mission).await.rejection, None);
    });
}

#[test]
fn an_expired_mission_that_was_erased_stays_over_when_the_clock_goes_back() {
    scenario(async |world| {
        let mission = world.approved(noted(SECRET)).await;
        world.jump(9 * HOUR).await;
        world.ok(erase(mission)).await;
        assert!(stored(world, mission).is_empty());
        world.clock.set(DAWN);
        assert_eq!(code(world.call(start(mission)).await), "mission_stopped");
        assert!(world.wire.sent().is_empty());
    });
}

#[test]
fn erasing_works_at_the_quota() {
    scenario(async |world| {
        let mission = world.ran(noted(SECRET)).await.mission;
        world.limits.log_quota = Some(1);
        world.restart().await;
        assert_eq!(code(world.call(Propose::new(noted(KEPT))).await), "quota_reached");
        assert_eq!(world.ok(erase(mission)).await.events, 2);
    });
}

#[test]
fn a_retry_of_an_erased_request_runs_nothing_and_says_why() {
    scenario(async |world| {
        let propose = Propose::new(open("desk", 1));
        let mission = world.approve(&world.keyed("plan", propose.clone()).await.unwrap()).await;
        world.keyed("turn", noted_step(mission, "well")).await.unwrap();
        world.ok(erase(mission)).await;
        let head = world.head();
        assert_eq!(code(world.keyed("plan", propose).await), "mission_erased");
        assert_eq!(code(world.keyed("turn", noted_step(mission, "well")).await), "mission_erased");
        assert_eq!((world.head(), world.wire.sent().len()), (head, 1));
    });
}

/// Kills the runtime at the instant when the order is durable and nothing has been removed.
async fn cut_short(world: &mut World) -> MissionId {
    let mission = world.ran(noted(SECRET)).await.mission;
    world.store.hold();
    world.begin(erase(mission), unwatched()).await;
    world.kill(true).await;
    assert_eq!((world.count("erasure-begun"), stored(world, mission).len()), (1, 2));
    mission
}

#[test]
fn an_erasure_that_a_crash_cut_short_shows_nothing_and_is_finished_by_the_start() {
    scenario(async |world| {
        let mission = cut_short(world).await;
        let rows = Projections::open(None, &world.store).unwrap();
        let view = rows.query(&world.store, world.clock.now()).mission(mission).unwrap().unwrap();
        assert!(view.erasure.is_some() && !view.erased);
        assert!(view.title.is_none() && view.receipts[0].evidence.is_none());

        let _runtime = checkrein_actors::Runtime::builder(world.log()).start().await.unwrap();
        assert_eq!((world.count("erasure-finished"), stored(world, mission).len()), (1, 0));
    });
}

#[test]
fn an_erasure_outlasts_the_failure_of_any_actor() {
    for actor in [ActorName::Mission, ActorName::Journal] {
        scenario(async |world| {
            let mission = world.ran(noted(SECRET)).await.mission;
            world.store.hold();
            let erasing = world.begin(erase(mission), unwatched()).await;
            world.crash(&actor).await;
            assert!(!erasing.is_answered());
            world.store.release();
            assert_eq!(erasing.answer().await.unwrap().events, 2);
            world.pass(SECOND).await;
            assert_eq!((world.count("erasure-finished"), stored(world, mission).len()), (1, 0));
        });
    }
}

/// A log whose head moves on after it is first asked for.
struct Overtaken<'a>(&'a dyn Source, std::sync::Mutex<Option<Position>>);

impl Source for Overtaken<'_> {
    fn head(&self) -> checkrein_events::Result<Position> {
        self.1.lock().unwrap().take().map_or_else(|| self.0.head(), Ok)
    }

    fn read(
        &self,
        from: Position,
        limit: usize,
        detail: Detail,
    ) -> checkrein_events::Result<Vec<checkrein_events::store::Entry>> {
        self.0.read(from, limit, detail)
    }
}

#[test]
fn an_erasure_during_an_audit_is_not_taken_for_missing_content() {
    scenario(async |world| {
        world.ran(noted(KEPT)).await;
        let (mission, head) = (world.ran(noted(SECRET)).await.mission, world.head());
        world.ok(erase(mission)).await;
        let log = Overtaken(&world.store, Some(head).into());
        let audit = checkrein_replay::audit_store(&log, |_| ()).unwrap();
        assert_eq!((audit.ok, audit.events, audit.content_erased), (true, head, 2));
    });
}
