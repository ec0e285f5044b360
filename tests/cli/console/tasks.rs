//! Tasks in the inbox. The console's key owns `mine`, and another key owns `theirs`.

use checkrein::api::{
    BindOwner, Call, DecideMessage, Delegate, ListOwners, OwnerCall, Say, ShowTask, Status,
    TaskStatus, TaskView,
};
use checkrein::events::{Name, OperatorKey};
use serde_json::{Value, json};

use super::host::{Host, hosted};
use super::records::{erase, sees_answers};
use super::views::check;
use super::{MARKUP, assert_only_text};
use crate::harness::{Json, eventually};
use crate::tasks::{Office, TASK};

const RESULT: &str = r#"{"kind": "result", "summary": "It is sound.", "evidence": ["plan"]}"#;

struct Desk {
    host: Host,
    other: OperatorKey,
}

fn request<C: Call>(json: Value) -> C {
    serde_json::from_value(json).unwrap()
}

impl Desk {
    /// A task `review` from one agent to the other, whose request is held. The worker `says` that, or loses its reply.
    fn with_task(host: Host, (from, to): (&'static str, &'static str), says: Option<&str>) -> Self {
        let desk = Self { host, other: OperatorKey::generate() };
        let host = &desk.host;
        host.enroll(from, "noop", &[]);
        host.enroll(to, "parrot", says.map(|says| ("says", says)).as_slice());
        for (agent, peer) in [(from, to), (to, from)] {
            let (log, owners) = (host.call(Status {}).log, host.call(ListOwners {}));
            let owner = desk.key_of(agent).public();
            host.call(BindOwner::sign(&host.key, log, Name::literal(agent), owner, &owners));
            host.grant(peer, "delegate", Some(agent));
        }
        let excerpts = json!([{"id": "plan", "text": format!("{MARKUP}\u{202e}")}]);
        let input = json!({"requirement": "Review the plan.", "criteria": "Name a risk.", "excerpts": excerpts});
        desk.as_owner_of(
            from,
            request::<Delegate>(json!({"id": "review", "from": from, "to": to, "input": input})),
        );
        desk.as_owner_of(
            from,
            request::<Say>(json!({"task": "review", "key": "first", "kind": "request"})),
        );
        desk
    }

    fn key_of(&self, agent: &str) -> &OperatorKey {
        if agent == "mine" { &self.host.key } else { &self.other }
    }

    fn as_owner_of<C: OwnerCall>(&self, agent: &str, request: C) {
        let owner = self.host.operator.as_owner(self.key_of(agent).public());
        self.host.executor.block_on(owner.call(request)).unwrap();
    }

    fn task(&self) -> TaskView {
        self.host.call(ShowTask { task: "review".into() })
    }

    fn other_approves(&self) {
        let signed =
            |task: TaskView| DecideMessage::sign(&self.other, &task, task.messages.last()?, true);
        eventually("the other owner's turn", || signed(self.task()).is_some());
        self.as_owner_of("theirs", signed(self.task()).unwrap());
    }
}

#[test]
fn a_requesters_owner_lets_the_request_out_and_accepts_the_result() {
    hosted(|host| {
        let desk = Desk::with_task(host, ("mine", "theirs"), Some(RESULT));
        let (window, staff, task) = (desk.host.window(), desk.host.staff(), desk.task());
        window.sees(".ask .digest", &task.messages[0].digest.to_string());
        window.sees("#others", "Let theirs act on this request?");
        window.sees("#tabs .count", "1");
        assert_eq!(window.eval("document.querySelectorAll('main form').length"), 1);
        assert_only_text(&window);
        check(&window, "inbox-task", "", "Let mine send this request?");
        window.click(".ask [value=true]");
        window.sees(".empty", "Nothing waits for you");

        // What is left is another's, and its turn is no mission to approve.
        check(&window, "task-held", "task?task=review", "for the owner of theirs to decide");
        let turn = format!("show?id={}", task.messages[0].mission.unwrap());
        for page in ["task?task=review", &turn] {
            assert!(
                !staff.get(&format!("/{page}")).is(200).text().contains("data-signs"),
                "{page}"
            );
        }
        desk.other_approves();
        desk.other_approves();
        check(&window, "inbox-result", "", "Accept this result from theirs?");
        window.sees(".ask pre", "It is sound.");
        let request = json!({"task": "review", "log": task.log, "digest": task.messages[0].digest});
        staff.post("/api/accept-task", request).fails(409, "digest_mismatch");
        window.click("[data-post=accept-task] button");
        window.sees(".empty", "Nothing waits for you");
        assert_eq!(desk.task().status, TaskStatus::Accepted);
        check(&window, "tasks", "tasks", "accepted");
        check(&window, "task", "task?task=review", "It is sound.");
        assert_only_text(&window);

        window.go("show?id=review");
        sees_answers(&window, &staff.get("/api/explain?id=task:review").json());
        let proof = staff.post("/api/prove", json!({"id": "task:review"})).json();
        assert!(checkrein_replay::verify(proof.text("proof").as_bytes(), None).ok);
        erase(&window);
        check(&window, "task-erased", "task?task=review", "Its content was erased");
        assert_eq!(window.eval("document.body.textContent.includes('It is sound.')"), false);
    });
}

#[test]
fn a_workers_owner_signs_the_turn_cancels_it_and_settles_what_is_uncertain() {
    hosted(|host| {
        let desk = Desk::with_task(host, ("theirs", "mine"), None);
        desk.other_approves();
        let (window, task) = (desk.host.window(), desk.task());
        let turn = task.messages[0].awaiting[0].mission.unwrap();
        window.sees(".ask .digest", &turn.digest.to_string());
        window.sees(".ask .steps", "<peer-data>");
        check(&window, "inbox-turn", "", "Let mine act on this request?");
        window.click(".ask [value=true]");
        window.sees(".held", "What became of the turn of mine?");

        window.go("task?task=review");
        window.sees("h1 .badge.unknown", "uncertain");
        window.click("#cancel button");
        window.sees(".toast.unknown", "has not been seen to stop");
        window.sees("h1 .badge.unknown", "cancel requested");
        window.sees("#cessation .badge.unknown", "requested");
        window.sees("#cessation", "Cancelled by operator");
        window.sees("#answers .unknown", "its worker was not seen at rest");
        check(&window, "task-cancelled", "task?task=review", "has not been seen to stop");

        let stale = json!({"task": "review", "log": task.log, "quarantine": 1, "outcome": "applied", "note": "Seen."});
        desk.host.staff().post("/api/settle-task", stale).fails(409, "not_uncertain");
        // It is over, and still in the inbox.
        window.go("");
        window.click(".held [value=not-applied]");
        window.write(".held [name=note]", "Its history is empty.");
        window.click(".held button");
        window.sees(".empty", "Nothing waits for you");
        window.go("task?task=review");
        window.sees("#cessation .badge.good", "observed");
        assert_eq!(window.eval("document.querySelectorAll('h1 .unknown, #unseen').length"), 0);
    });
}

#[test]
fn only_the_decision_that_was_shown_is_signed() {
    hosted(|host| {
        let desk = Desk::with_task(host, ("theirs", "mine"), Some(RESULT));
        let staff = desk.host.staff();
        let task = staff.get("/api/task?task=review").json();
        let message = &task["messages"][0];
        let turn = &message["awaiting"][1]["mission"];
        let shown = json!({"task": "review", "log": task["log"], "digest": message["digest"], "stage": "execution", "mission": turn, "approved": true});
        let decide = |field: &str, value: &Value| {
            let mut changed = shown.clone();
            *changed.pointer_mut(field).unwrap() = value.clone();
            staff.post("/api/decide-message", changed)
        };
        decide("/digest", &turn["digest"]).fails(409, "digest_mismatch");
        decide("/log", &json!("0".repeat(32))).fails(409, "digest_mismatch");
        decide("/stage", &json!("delivery")).fails(409, "not_awaited");
        decide("/mission", &Value::Null).fails(409, "approval_changed");
        decide("/mission/digest", &message["digest"]).fails(409, "approval_changed");
        let directly = json!({"mission": message["mission"], "approval": turn});
        staff.post("/api/approve", directly).fails(409, "owners_decide");
        assert_eq!(staff.get("/api/tasks").json()["items"], json!([task]));

        assert_eq!(decide("/approved", &json!(false)).json()["messages"][0]["state"], "rejected");
        decide("/approved", &json!(true)).fails(409, "not_awaited");
        assert_eq!(
            staff.post("/api/cancel-task", json!({"task": "review"})).json()["cancel"],
            "observed"
        );
    });
}

#[test]
fn a_workers_question_waits_in_the_inbox_and_is_answered_there() {
    hosted(|host| {
        let question = r#"{"kind": "question", "text": "Which plan is meant?"}"#;
        let desk = Desk::with_task(host, ("mine", "theirs"), Some(question));
        let window = desk.host.window();
        window.click(".ask [value=true]");
        window.sees(".empty", "Nothing waits for you");
        desk.other_approves();
        desk.other_approves();
        check(&window, "inbox-question", "", "theirs has a question");
        window.sees(".stuck pre", "Which plan is meant?");
        window.go("show?id=vie");
        window.click("#rows a");
        window.sees("h1", "Task review");
        window.sees("#next", "Your answer");

        let task = desk.task();
        window.go("");
        window.write(".stuck [name=text]", "The first.");
        window.click("[data-post=answer-task] button");
        window.sees(".ask", "Let mine send this answer?");
        window.sees(".ask pre", "The first.");
        let question = &task.messages.last().unwrap().event_id;
        let again = json!({"task": "review", "messages": task.messages.len(), "question": question, "text": "The first."});
        desk.host.staff().post("/api/answer-task", again).is(200);
        assert_eq!(desk.task().messages.len(), task.messages.len() + 1);
    });
}

#[test]
fn a_task_whose_worker_could_not_start_says_so_for_as_long_as_that_holds() {
    hosted(|host| {
        let desk = Desk::with_task(host, ("mine", "theirs"), Some(super::host::CANNOT_START));
        let window = desk.host.window();
        window.click(".ask [value=true]");
        window.sees(".empty", "Nothing waits for you");
        desk.other_approves();
        window.sees(".stuck", "ended with no result");
        check(&window, "task-failed", "task?task=review", "its program is missing");
        for page in ["task?task=review", "tasks", "activity?kind=task"] {
            window.go(page);
            window.sees("main .badge.bad", "failed");
            assert!(!window.texts(".badge").contains(&"working".into()), "{page}");
        }
    });
}

#[test]
fn a_standalone_console_answers_for_the_agent_that_its_key_owns() {
    let office = Office::scripted();
    let (scene, mut served) = (&office.scene, super::Served::start(&office.scene));
    let console = served.log_in();
    let own = scene.cli("operator key --json").json();
    let bound = scene.cli(&format!("task bind planner {} --json", own.text("key"))).json();
    for command in bound["grants_needed"].as_array().unwrap() {
        scene.cli(command.as_str().unwrap().trim_start_matches("checkrein")).text();
    }
    office.agent("planner", "create task.toml").text();
    scene.cli(&format!("task approve {TASK} --digest {}", office.held())).text();
    office.approve(&["reviewer"]);
    let asked = office.approve(&["reviewer"]);
    let answer = json!({"task": TASK, "messages": 2, "question": asked["messages"][1]["event_id"], "text": "For users."});
    let task = console.post("/api/answer-task", answer).is(200).json();
    assert_eq!(task["messages"].each("state"), ["applied", "applied", "held"]);
}
