//! Lost replies, failing actors and restored logs.

use checkrein_actors::{ActorName, restore};
use checkrein_adapters::Lookup;
use checkrein_events::Clock;
use checkrein_events::store::{Fault, MemoryStore, Store};

use crate::harness::*;

fn history_shows_the_turn(world: &World) {
    let found = Lookup { finding: Finding::Applied, evidence: "it is there once".into() };
    world.wire.history.replace(Some(found));
}

#[test]
fn behaviour_14_a_turn_whose_reply_a_kill_lost_is_found_in_history_and_not_sent_again() {
    delegation(async |world, _| {
        let mission = turn_of(&world.working("t").await);
        history_shows_the_turn(world);
        world.restart().await;
        world.pass(SECOND).await;
        let view = world.task("t").await;
        assert_eq!((view.status, view.uncertain), (TaskStatus::Working, false));
        assert_eq!(world.count("account-reconciled"), 1);
        assert_eq!(world.wire.sent(), [mission.receipt(1)]);
    });
}

#[test]
fn behaviour_15_a_kill_while_the_runtime_is_being_opened_stays_uncertain_and_can_be_cancelled() {
    delegation(async |world, _| {
        world.wire.hold(Point::Open);
        world.working("t").await;
        world.kill(false).await;
        world.wire.release(Point::Open);
        world.boot().await.unwrap();
        world.pass(SECOND).await;
        assert!(world.task("t").await.uncertain);
        assert_eq!(
            world.agent("ada").call(cancel("t")).await.unwrap().status,
            TaskStatus::Cancelled
        );
        assert_eq!(world.wire.sent(), []);
    });
}

#[test]
fn behaviour_16_a_turn_that_history_does_not_settle_stays_uncertain() {
    delegation(async |world, _| {
        world.wire.script("unseen", RESULT);
        world.working("t").await;
        assert!(world.wire.times(Point::LookUp) > 0);
        world.restart().await;
        world.pass(SECOND).await;
        let view = world.task("t").await;
        assert_eq!((view.uncertain, view.waiting, view.messages.len()), (true, None, 1));
        assert_eq!(code(world.say(message("t", "again", Kind::Request)).await), "task_uncertain");
        assert_eq!(code(world.say(message("t", "result", Kind::Result)).await), "task_uncertain");
    });
}

#[test]
fn behaviour_25_a_second_writer_fences_the_first_whose_release_then_sends_nothing() {
    delegation(async |world, _| {
        world.requested("t").await;
        world.decide(&alice(), "t", true).await.unwrap();
        world.log().claim().unwrap();
        assert_eq!(code(world.decide(&bert(), "t", true).await), "halted");
        world.pass(SECOND).await;
        assert_eq!(world.wire.sent(), []);
    });
}

#[test]
fn behaviour_29_a_storage_error_after_the_send_surfaces_and_its_intent_is_reconciled_later() {
    delegation(async |world, _| {
        let mission = turn_of(&world.working("t").await);
        world.store.fail_next(Fault::NotWritten);
        world.wire.finish(mission);
        world.pass(SECOND).await;
        assert_eq!(world.ok(Status {}).await.problem.unwrap().code, "halted");
        history_shows_the_turn(world);
        world.restart().await;
        assert_eq!(
            (world.task("t").await.uncertain, world.count("account-reconciled")),
            (false, 1)
        );
        assert_eq!(world.wire.sent().len(), 1);
    });
}

#[test]
fn behaviour_30_a_panic_in_an_adapters_look_is_never_taken_for_evidence() {
    for (point, cancel_state) in
        [(Point::Observe, CancelState::Requested), (Point::LookUp, CancelState::Observed)]
    {
        delegation(async |world, _| {
            world.working("t").await;
            history_shows_the_turn(world);
            world.wire.panics_at.set(Some(point));
            world.restart().await;
            let view = world.ok(cancel("t")).await;
            assert!(world.wire.times(point) > 0);
            assert_eq!((view.uncertain, view.cancel), (true, Some(cancel_state)));
            let evidence = view.quarantine.unwrap().evidence.unwrap();
            assert_eq!(evidence.contains("panic"), point == Point::Observe, "{evidence}");
        });
    }
}

#[test]
fn the_task_actor_is_rebuilt_with_its_tasks_and_its_timer() {
    delegation(async |world, _| {
        world.wire.script("later", QUESTION);
        let before = world.working("t").await;
        world.crash(&ActorName::Task).await;
        assert_eq!(world.task("t").await, before);
        world.wire.finish(turn_of(&before));
        world.crash(&ActorName::Task).await;
        assert_eq!(world.count("message-received"), 2);
        world.crash(&ActorName::Task).await;
        world.jump(10 * MINUTE).await;
        assert_eq!((world.count("task-cancelled"), world.wire.sent().len()), (1, 1));
    });
}

#[test]
fn a_task_whose_enrolment_was_not_answered_still_runs_out_of_time() {
    delegation(async |world, _| {
        world.store.hold();
        let ada = world.agent("ada");
        let enrolling = tokio::task::spawn_local(async move { ada.call(task("t")).await });
        world.settle().await;
        world.crash(&ActorName::Journal).await;
        world.store.release();
        assert_eq!(code(enrolling.await.unwrap()), "actor_restarted");
        world.jump(10 * MINUTE).await;
        assert_eq!(world.count("task-cancelled"), 1);
    });
}

#[test]
fn a_restore_cancels_unfinished_tasks_and_claims_no_end_of_their_turns() {
    Setup::limited(|limits| limits.tasks.unfinished = 3).run(async |world| {
        world.pair().await;
        world.replied("done", RESULT).await;
        world.working("running").await;
        world.working("queued").await;
        world.requested("held").await;
        world.kill(false).await;
        let archive = std::mem::replace(&mut world.store, MemoryStore::new());
        let (key, now) = (world.key.public(), world.clock.now());
        restore(&archive, &world.store, key, "rita", now, |_| ()).await.unwrap();
        let sent = world.wire.sent();
        world.boot().await.unwrap();
        world.ok(Resume {}).await;
        world.pass(SECOND).await;

        for (id, uncertain) in [("running", true), ("queued", true), ("held", false)] {
            let view = world.task(id).await;
            assert_eq!(
                (view.cancel_cause, view.uncertain),
                (Some(CancelCause::Restored), uncertain),
                "{id}"
            );
            assert_eq!(view.cancel == Some(CancelState::Requested), uncertain);
        }
        world.settle_task(&bert(), "running").await.unwrap();
        assert!(!world.task("queued").await.uncertain);
        assert_eq!(world.accept(&alice(), "done").await.unwrap().status, TaskStatus::Accepted);
        assert_eq!(world.wire.sent(), sent);
    });
}

#[test]
fn a_task_whose_content_is_gone_is_still_listed_and_cancelled() {
    delegation(async |world, _| {
        let position = world.replied("t", RESULT).await.position;
        world.kill(false).await;
        let whole = std::mem::replace(&mut world.store, MemoryStore::new());
        restore(&whole, &world.store, world.key.public(), "rita", DAWN, |_| ()).await.unwrap();
        world.store.erase(vec![position]).await.unwrap();
        world.boot().await.unwrap();
        assert_eq!(world.ok(ListTasks::default()).await.items[0].input, None);
        assert_eq!(world.ok(cancel("t")).await.cancel, Some(CancelState::Observed));
        // The auditor would miss the content.
        world.kill(false).await;
        world.store = whole;
    });
}
