//! The console as a scope of a host's application, behind the host's authentication.

use checkrein::api::Propose;
use checkrein::view::MissionState;
use serde_json::json;

use super::host::hosted;
use super::http::Caller;
use crate::harness::{Json, eventually};

#[test]
fn the_host_authenticates_and_the_consoles_own_checks_still_apply() {
    hosted(|host| {
        let (stranger, prefix) = Caller::to(&host.url);
        let (staff, stop) =
            (stranger.with("cookie", "staff=yes"), format!("{prefix}/api/stop-all"));
        stranger.get(&format!("{prefix}/api/status")).is(401);
        assert_eq!(staff.get(&prefix).is(303).header("location"), "./agents/");
        staff.get(&format!("{prefix}/login")).is(404);

        let inbox = staff.get(&format!("{prefix}/")).is(200);
        assert!(inbox.header("content-security-policy").starts_with("default-src 'none'"));
        staff.post(&stop, json!({})).fails(403, "bad_csrf_token");
        let page = inbox.text();
        let staff = staff
            .with("x-csrf-token", &page.split_once("csrf-token\" content=\"").unwrap().1[..64]);
        staff
            .with("origin", "https://other.example")
            .post(&stop, json!({}))
            .fails(403, "wrong_origin");
        staff.with("host", "other.example").post(&stop, json!({})).fails(403, "wrong_host");
        let proxied = staff.with("host", "ops.example").with("origin", "https://ops.example");
        assert_eq!(proxied.post(&stop, json!({})).json()["recorded"], true);
    });
}

#[test]
fn a_mission_is_approved_in_chromium_under_the_prefix() {
    hosted(|host| {
        host.enroll("idle", "noop", &[]);
        host.grant("idle", "echo", None);
        host.call(Propose::new(
            json!({"title": "Say it", "account": "idle", "steps": [{"action": "echo"}]}),
        ));
        let window = host.window();
        window.click("button[name=start]");
        window.sees("h1 .badge.good", "succeeded");
        window.click("#tabs [href=activity]");
        window.await_page("activity");
        window.click(".switch [href=receipts]");
        window.sees(".rows code", "echo");
    });
}

#[test]
fn a_capability_is_certified_by_its_pilots_receipt() {
    hosted(|host| {
        host.enroll("bird", "chick", &[("says", "Peep.")]);
        host.grant("bird", "prompt", None);
        let run = |pilot: bool| {
            let steps = json!([{"action": "prompt"}]);
            let mission =
                json!({"title": "Try", "account": "bird", "pilot": pilot, "steps": steps});
            let approve = host.call(Propose::new(mission)).approve(&host.key).unwrap();
            host.executor.block_on(host.operator.call(approve.and_run()))
        };
        assert_eq!(run(false).unwrap_err().code, "not_certified");
        let receipt = run(true).unwrap().receipts[0].receipt;

        let window = host.window();
        window.go("show?id=bird");
        window.sees("#facts", "Nothing yet");
        window.write("#certify [name=capability]", "prompt");
        window.write("#certify [name=receipt]", &receipt.short());
        window.click("#certify button");
        window.sees("#facts code", "prompt");
        assert_eq!(run(false).unwrap().state, MissionState::Succeeded);
    });
}

#[test]
fn a_hosts_own_runtime_is_asked_a_question() {
    hosted(|host| {
        host.enroll("polly", "parrot", &[("says", "Crackers.")]);
        let (staff, question) = (host.staff(), json!({"account": "polly", "question": "What?"}));
        staff.post("/api/ask", question.clone()).fails(409, "no_grant");
        host.grant("polly", "prompt", None);
        staff
            .with("idempotency-key", "k")
            .post("/api/ask", question.clone())
            .fails(400, "bad_request");
        let answer = format!(
            "/api/answer?mission={}",
            staff.post("/api/ask", question).json().text("mission")
        );
        eventually("the report", || staff.get(&answer).json()["stored"]["answer"] == "Crackers.");
        assert_eq!(staff.get("/api/answers").json()["items"].each("answer"), ["Crackers."]);
    });
}
