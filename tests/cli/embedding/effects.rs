//! One guarded function.

use std::cell::RefCell;
use std::rc::Rc;

use checkrein::adapters::Lookup;
use checkrein::api::{ListGrants, Reject, Revoke, Stop};
use checkrein::effect::{Effect, Failure, Guarded, State};
use checkrein::events::ReceiptId;
use checkrein::events::event::Finding;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::*;

#[derive(Serialize, Deserialize)]
struct Job {
    lane: String,
    ends: String,
}

fn job(lane: &str, ends: &str) -> Job {
    Job { lane: lane.into(), ends: ends.into() }
}

/// The other side, which outlasts a runtime.
#[derive(Clone, Default)]
struct Remote {
    received: watch::Sender<Vec<ReceiptId>>,
    answers: watch::Sender<bool>,
    history: Rc<RefCell<Option<Finding>>>,
}

impl Remote {
    async fn receive(&self, job: Job, receipt: ReceiptId) -> Result<usize, Failure> {
        self.received.send_modify(|all| all.push(receipt));
        match job.ends.as_str() {
            "held" => drop(self.answers.subscribe().wait_for(|answers| *answers).await),
            "unsent" => return Err(Failure::NotSent("no line".into())),
            "declined" => return Err(Failure::Declined("no".into())),
            "error" => drop("x".parse::<u8>()?),
            "panic" => std::panic::resume_unwind(Box::new(())),
            _ => {}
        }
        Ok(self.count())
    }

    fn count(&self) -> usize {
        self.received.borrow().len()
    }

    async fn until_received(&self, count: usize) {
        self.received.subscribe().wait_for(|all| all.len() >= count).await.unwrap();
    }

    async fn serve(&self, store: &MemoryStore) -> (Runtime, Guarded<Job, usize>) {
        let (remote, history) = (self.clone(), Rc::clone(&self.history));
        let effect =
            Effect::new("work", async move |job, receipt| remote.receive(job, receipt).await)
                .lane(|job: &Job| job.lane.clone())
                .look_up(async move |_| {
                    history.borrow().map(|finding| Lookup { finding, evidence: "found".into() })
                });
        let runtime = on(store).adapter(effect.clone()).start().await.unwrap();
        let guarded = effect.grant(&runtime, "worker", HOUR).await.unwrap();
        (runtime, guarded)
    }
}

#[test]
fn a_call_waits_for_its_approval_and_is_made_once_however_often_it_is_asked_for() {
    in_system(async {
        let remote = Remote::default();
        let (runtime, work) = remote.serve(&MemoryStore::new()).await;
        let (well, approver) = (job("a", "well"), key());
        assert_eq!(
            (work.call("k", &well).await.unwrap().state, remote.count()),
            (State::Waiting, 0)
        );
        let (waited, one, other) = tokio::join!(
            work.call_and_wait("k", &well),
            work.call_approved("k", &well, &approver),
            work.call_approved("k", &well, &approver)
        );
        let done = one.unwrap();
        assert_eq!(
            (done.state, done.result, done.receipt),
            (State::Done, Some(1), remote.received.borrow().first().copied())
        );
        assert_eq!(
            [waited.unwrap(), other.unwrap(), work.call("k", &well).await.unwrap()],
            [(); 3].map(|()| done.clone())
        );
        assert_eq!(work.call("k", &job("b", "well")).await.unwrap_err().code, "key_conflict");
        assert_eq!(work.call("", &well).await.unwrap_err().code, "bad_key");

        let (operator, mission) =
            (runtime.operator("host"), work.call("no", &well).await.unwrap().mission.to_string());
        operator.call(Reject { mission, reason: Some("too dear".into()) }).await.unwrap();
        let rejected = work.call_and_wait("no", &well).await.unwrap();
        assert_eq!(
            (rejected.state, rejected.evidence.as_deref(), remote.count()),
            (State::NotDone, Some("too dear"), 1)
        );

        let untyped = json!({ "account": "work", "steps": [{ "action": "work", "lane": 7 }] });
        let refusal = work.agent().call(Propose::new(untyped)).await.unwrap_err();
        assert!(
            refusal.code == "bad_arguments" && refusal.message.contains("expected a string"),
            "{refusal:?}"
        );
    });
}

#[test]
fn whatever_does_not_say_what_happened_is_unknown_and_holds_up_only_its_lane() {
    in_system(async {
        let (_runtime, work) = Remote::default().serve(&MemoryStore::new()).await;
        for (ends, state) in [
            ("unsent", State::NotDone),
            ("declined", State::NotDone),
            ("error", State::Unknown),
            ("panic", State::Unknown),
        ] {
            assert_eq!(
                work.call_approved(ends, &job(ends, ends), &key()).await.unwrap().state,
                state,
                "{ends}"
            );
            let next =
                work.call_approved(&format!("after {ends}"), &job(ends, "well"), &key()).await;
            let expected =
                if state == State::Unknown { Err("quarantined".into()) } else { Ok(State::Done) };
            assert_eq!(next.map(|it| it.state).map_err(|it| it.code.clone()), expected, "{ends}");
        }
    });
}

#[test]
fn a_stop_lets_a_call_return_and_quarantines_nothing() {
    in_system(async {
        let remote = Remote::default();
        let (runtime, work) = remote.serve(&MemoryStore::new()).await;
        let (held, approver) = (job("a", "held"), key());
        let mission = work.call("k", &held).await.unwrap().mission.to_string();
        let stopping = async {
            remote.until_received(1).await;
            let (mut options, (watcher, mut watching)) =
                (checkrein::api::Options::default(), checkrein::api::Watcher::channel());
            options.watcher = Some(watcher);
            let answer = async { watching.next().await.map(|_| remote.answers.send_replace(true)) };
            let operator = runtime.operator("host");
            tokio::join!(operator.call_with(Stop { mission }, options), answer).0.unwrap()
        };
        let (attempt, stopped) = tokio::join!(work.call_approved("k", &held, &approver), stopping);
        assert_eq!((attempt.unwrap().state, stopped.stops[0].quarantined), (State::Done, false));
    });
}

#[test]
fn after_a_crash_the_look_up_settles_the_call_in_flight_and_the_queued_one_is_made() {
    in_system(async {
        let (remote, store) = (Remote::default(), MemoryStore::new());
        let (runtime, work) = remote.serve(&store).await;
        let mut missions = Vec::new();
        for (name, ends) in [("sent", "held"), ("queued", "well")] {
            let mission = work.call(name, &job("a", ends)).await.unwrap().mission.to_string();
            let reviewed = work.agent().call(checkrein::api::Review { mission }).await.unwrap();
            let start = checkrein::api::ApproveAndStart {
                wait: false,
                ..reviewed.approve(&key()).unwrap().and_run()
            };
            missions.push(runtime.operator("host").call(start).await.unwrap().mission);
        }
        remote.until_received(1).await;
        drop(runtime);
        store.crash(false);

        let (_runtime, work) = remote.serve(&store).await;
        actix::spawn(work.clone().keep_running());
        assert_eq!(
            (work.follow(missions[0]).await.unwrap().state, remote.count()),
            (State::Unknown, 1)
        );
        remote.history.replace(Some(Finding::Applied));
        remote.until_received(2).await;
        let settled = work.call("sent", &job("a", "held")).await.unwrap();
        assert_eq!((settled.state, settled.result), (State::Done, None));
        assert_eq!(work.follow(missions[1]).await.unwrap().result, Some(2));
    });
}

#[test]
fn a_restart_does_not_undo_a_revocation() {
    in_system(async {
        let (remote, store) = (Remote::default(), MemoryStore::new());
        let (runtime, _) = remote.serve(&store).await;
        let operator = runtime.operator("host");
        let grant = operator.call(ListGrants::default()).await.unwrap().items[0].grant.to_string();
        operator.call(Revoke { grant }).await.unwrap();
        runtime.shut_down().await.unwrap();
        let (_runtime, work) = remote.serve(&store).await;
        let refusal = work.call("k", &job("a", "well")).await.unwrap_err();
        assert_eq!(refusal.kind, checkrein::ErrorKind::Refused, "{refusal:?}");
    });
}

#[test]
fn a_call_that_a_restore_left_in_doubt_has_the_operators_answer() {
    in_system(async {
        let (remote, store, restored) = (Remote::default(), MemoryStore::new(), MemoryStore::new());
        let (runtime, work) = remote.serve(&store).await;
        let (mission, operator) =
            (work.call("k", &job("a", "well")).await.unwrap().mission, runtime.operator("host"));
        let reviewed = operator.call(checkrein::api::Review { mission: mission.to_string() }).await;
        operator.call(reviewed.unwrap().approve(&key()).unwrap()).await.unwrap();
        let now = operator.call(ListGrants::default()).await.unwrap().items[0].issued_at;
        runtime.shut_down().await.unwrap();
        checkrein_actors::restore(&store, &restored, key().public(), "olive", now, |_| ())
            .await
            .unwrap();

        let (runtime, work) = remote.serve(&restored).await;
        assert_eq!(work.follow(mission).await.unwrap().state, State::Unknown);
        let operator = runtime.operator("host");
        let held = operator.call(checkrein::api::ListQuarantine::default()).await.unwrap().items;
        let decision =
            checkrein::api::Reconcile::sign(&key(), &held[0], Finding::NotApplied, "no trace");
        operator.call(decision).await.unwrap();
        let settled = work.follow(mission).await.unwrap();
        assert_eq!(
            (settled.state, settled.evidence.as_deref()),
            (State::NotDone, Some("no trace"))
        );
    });
}

#[test]
fn a_runtime_without_the_adapter_does_not_spend_an_approved_call() {
    in_system(async {
        let (remote, store) = (Remote::default(), MemoryStore::new());
        let (runtime, work) = remote.serve(&store).await;
        let mission = work.call("k", &job("a", "well")).await.unwrap().mission;
        runtime.shut_down().await.unwrap();

        let bare = on(&store).start().await.unwrap();
        let operator = bare.operator("host");
        let reviewed = operator.call(checkrein::api::Review { mission: mission.to_string() }).await;
        let refusal = operator.call(reviewed.unwrap().approve(&key()).unwrap().and_run()).await;
        assert_eq!(refusal.unwrap_err().code, "unknown_adapter");
        bare.shut_down().await.unwrap();
        let (_runtime, work) = remote.serve(&store).await;
        assert_eq!(work.follow(mission).await.unwrap().state, State::Done);
    });
}
