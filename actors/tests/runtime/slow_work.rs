//! Nothing slow runs on the actors' thread, and no pool can be filled in a way that holds up a stop.

use std::sync::atomic::Ordering;

use checkrein_adapters::{ToolKind, ToolUse};

use crate::harness::*;

#[test]
fn promise_07_a_remote_store_is_never_read_by_the_actors_and_gives_the_same_views() {
    Setup { remote: true, ..Setup::default() }.run(async |world| {
        let [kept, erased] =
            [world.ran(fixed("desk", &["well"])).await, world.ran(fixed("desk", &["badly"])).await];
        let waiting = world.approved(fixed("desk", &["later"])).await;
        let lost = world.started(fixed("desk", &["later"])).await;
        let receipts = world.ok(ListReceipts(List::default())).await.items;
        world.restart().await;

        assert_eq!(world.mission(kept.mission).await, kept);
        assert_eq!(world.ok(ListReceipts(List::default())).await.items[1..], receipts[1..]);
        assert_eq!(world.ok(ReadLog { after: 1, limit: 3, wait: false }).await.len(), 3);
        assert!(world.ok(Audit {}).await.ok);
        world.ok(Erase { mission: erased.mission.to_string() }).await;
        assert_eq!(world.mission(erased.mission).await.steps[0].arguments, None);
        assert!(world.mission(lost).await.stop.unwrap().evidence.is_some());
        for quarantine in world.quarantines().await {
            world.ok(Reconcile::sign(&world.key, &quarantine, Finding::Applied, "Seen")).await;
        }
        world.ok(start(waiting)).await;
        world.settle().await;
        assert_eq!(
            verdicts(&world.ok(StopAll {}).await.stops),
            [(Cause::StopAll, Verdict::Verified)]
        );
        assert_eq!(world.reads_by_actors.as_ref().unwrap().load(Ordering::Relaxed), 0);
    });
}

#[test]
fn promise_07_a_stop_overtakes_the_judging_of_a_large_call() {
    scenario(async |world| {
        let rule = |number| json!({"decision": "deny", "path": format!("**/private-{number}/**")});
        let policy = json!({"default": "allow", "rules": Vec::from_iter((0..200).map(rule))});
        let log = world.ok(Status {}).await.log;
        world.ok(ApprovePolicy::sign(&world.key, log, name("coder"), policy, None)).await;
        let files = Vec::from_iter((0..200).map(|number| format!("src/file-{number}.rs")));
        let call = ToolUse {
            tool: "Read".into(),
            kind: ToolKind::Read,
            command: None,
            paths: files,
            cwd: "/project".into(),
            root: "/project".into(),
            home: None,
            arguments: json!({}),
        };

        // The call is asked first. Had it been judged on the actors' thread, it would be in the log before the stop.
        // Nothing can hold the judging back, so on a busy machine it may win by chance. It cannot win every time.
        let agent = world.agent("coder");
        for calls_that_won in 0..10 {
            let check = CheckTool { call: call.clone(), use_id: format!("use-{calls_that_won}") };
            let (checked, _) = tokio::join!(biased; agent.call(check), world.ok(StopAll {}));
            if checked.is_err() {
                assert_eq!(code(checked), "dispatch_stopped");
                assert_eq!(world.count("tool-called"), calls_that_won);
                return;
            }
            world.ok(Resume {}).await;
        }
        panic!("the stop never overtook the judging");
    });
}

#[test]
fn past_the_accounts_at_once_another_account_is_busy_and_a_queue_is_not() {
    Setup::limited(|limits| limits.accounts_at_once = 1).run(async |world| {
        world.account("other", "plain").await;
        let elsewhere = world.approved(fixed("other", &["well"])).await;
        world.started(fixed("desk", &["later"])).await;
        world.started(fixed("desk", &["later"])).await;
        assert_eq!(code(world.call(start(elsewhere)).await), "busy");
        world.ok(Revoke { grant: world.grant.to_string() }).await;
        world.ok(start(elsewhere)).await;
    });
}
