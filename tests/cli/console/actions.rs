//! What the JSON routes do.

use std::net::TcpListener;

use checkrein::Client;
use checkrein::api::Propose;
use serde_json::{Value, json};

use super::Served;
use super::http::Reply;
use crate::harness::{HOLD, Json, Scene, eventually, shell_mission};

#[test]
fn only_what_was_shown_is_signed() {
    let scene = Scene::with_coder();
    let (id, other) =
        (scene.coder_proposes("One", &["true"]), scene.coder_proposes("Two", &["false"]));
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let shown =
        |id: &str| operator.get(&format!("/api/review?mission={id}")).json()["to_sign"].take();
    let approve = |approval: &Value| {
        operator.post("/api/approve", json!({"mission": id, "approval": approval}))
    };

    approve(&shown(&other)).fails(409, "digest_mismatch");
    let stale = shown(&id);
    operator.post("/api/revoke", json!({"grant": stale["grant"]})).json();
    approve(&stale).fails(409, "no_grant");
    scene.grant("--for 1h --agent coder");
    approve(&stale).fails(409, "approval_changed");
    assert_eq!(scene.show(&id)["state"], "proposed");

    // The console follows a rotation of the key.
    scene.cli("operator rotate").text();
    let fresh = shown(&id);
    assert_eq!(approve(&fresh).json(), approve(&fresh).json());
    operator.post("/api/start", json!({"mission": id})).json();
    assert_eq!(scene.await_past("running", &id)["state"], "succeeded");

    assert!(!scene.coder_may_run("make"));
    let call = operator.get("/api/calls?pending=true").json()["items"][0].take();
    let wrong = json!({"call": call["receipt"], "digest": fresh["digest"]});
    operator.post("/api/approve-call", wrong).fails(409, "digest_mismatch");
    let unknown = json!({"call": "0".repeat(32), "digest": "0".repeat(64)});
    operator.post("/api/approve-call", unknown).fails(404, "no_such_id");
    assert_eq!(
        operator.post("/api/reject-call", json!({"call": call["receipt"]})).json()["state"],
        "rejected"
    );
    assert_eq!(operator.get("/api/calls?pending=true").json()["items"], json!([]));
    scene.assert_audits_clean();
}

#[test]
fn stop_all_gets_through_while_every_other_request_hangs() {
    let scene = Scene::new();
    scene.configure("requests_at_once = 8");
    scene.enroll_site();
    scene.grant("--for 1h");
    scene.start(&shell_mission(&[HOLD]));
    let [process] = scene.await_processes();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    scene
        .cli(&format!(
            "enroll mute --adapter iocalc-browser --set url=http://{}",
            silent.local_addr().unwrap()
        ))
        .text();
    let mut served = Served::start(&scene);
    let operator = served.log_in();

    let connect = json!({"account": "mute", "previous_controller_stopped": true}).to_string();
    let mut hanging: Vec<_> =
        (0..100).map(|_| operator.begin("GET", "/api/events?after=999999&wait=25", "")).collect();
    eventually("the runtime to be full", || {
        hanging.push(operator.begin("POST", "/api/connect", &connect));
        operator.get("/api/missions").status == 503
    });
    assert!(operator.get("/missions").text().contains("Stop all"));
    assert_eq!(
        operator.post("/api/stop-all", json!({})).json()["stops"][0]["cessation"],
        "verified"
    );
    assert!(process.has_ended());
}

#[test]
fn a_daemon_that_is_down_is_started_for_a_stop_and_for_nothing_else() {
    let scene = Scene::new();
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    scene.cli("down").text();
    assert!(operator.get("/").is(503).text().contains("The daemon is down"));
    operator.post("/api/resume", json!({})).fails(503, "daemon_not_running");
    assert!(scene.daemon().is_none());

    assert_eq!(operator.post("/api/stop-all", json!({})).json()["recorded"], true);
    assert_eq!(operator.get("/api/status").json()["dispatch"], "stopped");
}

#[test]
fn a_wait_ends_with_the_next_event_and_a_key_makes_a_retry_safe() {
    let scene = Scene::with_site();
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let head = operator.get("/api/status").json()["head"]["position"].as_u64().unwrap();
    let waiting = operator.begin("GET", &format!("/api/events?after={head}&wait=25"), "");

    let keyed = operator.with("idempotency-key", "once");
    let grant = || {
        keyed
            .post("/api/grant", json!({"account": "site", "allow": ["exec"], "lifetime": "2h"}))
            .json()
    };
    assert_eq!(grant(), grant());
    assert_eq!(Reply::read(waiting, "the wait".into()).json()[0]["position"], head + 1);
}

#[test]
fn pages_stay_short_and_leave_nothing_out_however_much_waits() {
    let scene = Scene::new();
    scene.cli("enroll idle --adapter noop").text();
    scene.cli("grant idle --allow echo --for 1h").text();
    let mut client = Client::connect(&scene.home.join("run/operator.sock"), None).unwrap();
    let propose =
        Propose::new(json!({"title": "Waits", "account": "idle", "steps": [{"action": "echo"}]}));
    let mut served = Served::start(&scene);
    let (operator, mut proposed) = (served.log_in(), Vec::new());
    // First from the index of what waits, and then with more than that holds.
    for total in [600, 1_030] {
        proposed.resize_with(total, || client.call(&propose).unwrap().mission.mission.to_string());
        let (mut listed, mut before) = (Vec::new(), String::new());
        loop {
            let page =
                operator.get(&format!("/api/missions?state=proposed&limit=1000{before}")).json();
            listed.extend(page["items"].each("mission").into_iter().map(String::from));
            let Some(next) = page["next"].as_str() else { break };
            before = format!("&before={next}");
        }
        assert!(listed.iter().rev().eq(&proposed), "{} of {total}", listed.len());
    }
    let (inbox, missions) = (operator.get("/").text(), operator.get("/missions").text());
    assert_eq!(
        (inbox.matches("<article").count(), missions.matches("id=\"row-").count()),
        (50, 50)
    );
    assert!(
        inbox.contains("(1030) Inbox")
            && inbox.contains(&proposed[0])
            && missions.contains(&format!("before={}", proposed[980]))
    );
}

#[test]
fn the_oldest_missions_that_have_not_started_are_shown_and_the_rest_are_counted() {
    let scene = Scene::new();
    scene.cli("enroll idle --adapter noop").text();
    scene.cli("grant idle --allow echo --for 1h").text();
    let mut client = Client::connect(&scene.home.join("run/operator.sock"), None).unwrap();
    let key = checkrein::Home::at(&scene.home).unwrap().operator_key().unwrap();
    for number in 1..=52 {
        let mission = json!({"title": format!("Job {number}."), "account": "idle", "steps": [{"action": "echo"}]});
        let reviewed = client.call(&Propose::new(mission)).unwrap();
        client.call(&reviewed.approve(&key).unwrap()).unwrap();
    }
    let inbox = scene.console_page("/");
    assert_eq!(
        ["Job 1.", "Job 50.", "Job 51.", ">2 more<"].map(|it| inbox.contains(it)),
        [true, true, false, true]
    );
}

#[test]
fn the_openapi_document_is_whole_and_names_the_fields_that_are_served() {
    let scene = Scene::with_coder();
    let id = scene.coder_proposes("One", &["true"]);
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let document = operator.get("/openapi.json").json();
    let resolve = |target: &str| {
        document.pointer(target.trim_start_matches('#')).unwrap_or_else(|| panic!("{target}"))
    };
    for after in document.to_string().split("\"$ref\":\"").skip(1) {
        resolve(after.split('"').next().unwrap());
    }
    for (path, query) in [
        ("/api/status", String::new()),
        ("/api/missions", String::new()),
        ("/api/review", format!("mission={id}")),
    ] {
        let schema = &document["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]
            ["schema"];
        let names = |object: &Value| {
            object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
        };
        let served = operator.get(&format!("{path}?{query}")).json();
        assert_eq!(names(&resolve(schema.text("$ref"))["properties"]), names(&served), "{path}");
    }
    let mission = &document["paths"]["/api/review"]["get"]["parameters"][0];
    assert_eq!((mission.text("name"), &mission["required"]), ("mission", &json!(true)));
}
