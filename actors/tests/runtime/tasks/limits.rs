//! Budgets, deadlines and capacity.

use crate::harness::*;

async fn budgeted(world: &World, budget: Value) -> checkrein_events::Result<TaskView> {
    world
        .delegate(Delegate { budget: serde_json::from_value(budget).unwrap(), ..task("t") })
        .await?;
    world.say(message("t", "request", Kind::Request)).await
}

#[test]
fn behaviour_19_a_deadline_that_passes_during_a_hold_blocks_the_release() {
    delegation(async |world, _| {
        let mission = turn_of(&world.requested("t").await);
        world.decide(&alice(), "t", true).await.unwrap();
        let execution = world.decision(&bert(), "t", true).await;
        world.clock.advance(10 * MINUTE);
        assert_eq!(code(world.call(execution).await), "task_expired");
        world.pass(SECOND).await;
        assert_eq!(world.task("t").await.cancel_cause, Some(CancelCause::Deadline));
        world.clock.set(DAWN);
        assert_eq!(world.mission(mission).await.state, MissionState::Stopped);
    });
}

#[test]
fn behaviour_20_the_turn_budget_survives_a_restart_and_cancelling_still_works() {
    delegation(async |world, _| {
        budgeted(world, json!({"turns": 1})).await.unwrap();
        world.wire.script("well", QUESTION);
        world.release("t").await;
        let asked = world.release("t").await;
        world.restart().await;
        assert_eq!(code(world.say(answer(&asked, "answer")).await), "task_budget");
        assert!(asked.next.ends_with("checkrein task cancel t"), "{}", asked.next);
        let cancelled = world.agent("ada").call(cancel("t")).await.unwrap();
        assert_eq!(cancelled.cancel, Some(CancelState::Observed));
    });
}

#[test]
fn behaviour_21_messages_and_progress_are_refused_before_any_effect() {
    delegation(async |world, _| {
        budgeted(world, json!({"messages": 1, "progress": 1})).await.unwrap();
        world.release("t").await;
        world.say(message("t", "one", Kind::Progress)).await.unwrap();
        world.release("t").await;
        let head = world.head();
        for kind in [Kind::Progress, Kind::Question] {
            assert_eq!(code(world.say(message("t", "two", kind)).await), "task_budget");
        }
        assert_eq!(world.head(), head);
        let cancelled = world.say(message("t", "stop", Kind::Cancel)).await.unwrap();
        assert_eq!((cancelled.generation, cancelled.cancel), (1, Some(CancelState::Observed)));
    });
}

#[test]
fn behaviour_32_a_result_frees_its_slot_and_outlasts_the_deadline() {
    delegation(async |world, _| {
        world.replied("done", RESULT).await;
        world.requested("one").await;
        world.requested("two").await;
        let head = world.head();
        assert_eq!(code(world.delegate(task("three")).await), "at_capacity");
        assert_eq!(world.head(), head);
        world.jump(11 * MINUTE).await;
        world.delegate(task("three")).await.unwrap();
        assert_eq!(world.accept(&alice(), "done").await.unwrap().status, TaskStatus::Accepted);
    });
}

#[test]
fn at_capacity_nothing_is_forgotten_and_an_operator_can_make_room() {
    Setup::limited(|limits| (limits.tasks.retained, limits.tasks.records) = (1, 1)).run(
        async |world| {
            world.pair().await;
            world.requested("old").await;
            world.ok(cancel("old")).await;
            world.wire.script("well", RESULT);
            assert!(world.working("t").await.next.contains(" 1 "));
            world.restart().await;
            assert_eq!(code(world.delegate(task("new")).await), "at_capacity");
            assert_eq!(code(world.say(message("t", "stop", Kind::Cancel)).await), "at_capacity");
            assert!(
                world
                    .agent("ada")
                    .call(message("t", "request", Kind::Request))
                    .await
                    .unwrap()
                    .duplicate
            );
            assert_eq!(world.delegate(task("old")).await.unwrap().status, TaskStatus::Cancelled);

            (world.limits.tasks.retained, world.limits.tasks.records) = (2, 2);
            world.restart().await;
            world.pass(SECOND).await;
            assert_eq!(world.release("t").await.status, TaskStatus::ResultReady);
            world.delegate(task("new")).await.unwrap();
            assert_eq!(world.ok(cancel("new")).await.status, TaskStatus::Cancelled);
        },
    );
}

#[test]
fn the_contracts_limits_are_defaults_and_ceilings_until_they_are_raised() {
    delegation(async |world, _| {
        let limits = &world.limits.tasks;
        assert_eq!((limits.unfinished, limits.retained, limits.records), (2, 64, 256));
        let usual = json!({"turns": 4, "messages": 8, "progress": 12, "duration_ms": 600_000});
        assert_eq!(json!(world.requested("usual").await.budget), usual);
        for (part, most) in usual.as_object().unwrap() {
            for asked in [0, most.as_u64().unwrap() + 1] {
                assert_eq!(code(budgeted(world, json!({part: asked})).await), "bad_budget");
            }
        }
        (world.limits.tasks.budget.turns, world.limits.tasks.unfinished) = (9, 3);
        world.restart().await;
        assert_eq!(budgeted(world, json!({"turns": 5})).await.unwrap().budget.turns, 5);
        assert_eq!(world.requested("third").await.budget.turns, 9);
        assert_eq!(world.task("usual").await.budget.turns, 4);
    });
}
