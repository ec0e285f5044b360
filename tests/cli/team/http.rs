//! The calls as HTTP and JSON, through curl, and what strangers get.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::Team;
use crate::harness::{HOLD, Json, Scene, shell_mission};

impl Team {
    /// The status and the JSON of one request, with the daemon's certificate as the only one trusted.
    fn curl(&self, bearer: &str, path: &str, flags: &[&str]) -> (u16, Value) {
        let curl = self.scene.program("curl").args([
            "-sS",
            "--cacert",
            "daemon.pem",
            "-w",
            "\n%{http_code}",
        ]);
        let text = curl
            .args([
                "-H",
                &format!("Authorization: Bearer {bearer}"),
                &format!("{}{path}", self.url),
            ])
            .args(flags)
            .run()
            .text();
        let (body, status) = text.rsplit_once('\n').unwrap();
        (status.parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    pub fn openapi(&self) -> Value {
        self.curl(self.token().text("secret"), "/openapi.json", &[]).1
    }
}

#[test]
fn the_daemon_is_on_no_network_unless_it_is_told_to_be() {
    let scene = Scene::with_site();
    assert_eq!(scene.cli("status --json").json()["network"], Value::Null);
    scene.cli("operator invite amy --role read --json").fails(3, "not_listening");
    scene.cli("down").text();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    scene
        .cli(&format!("serve --listen {} --json", taken.local_addr().unwrap()))
        .fails(5, "cannot_listen");
    scene.cli("serve --listen 127.0.0.1:0 --url http://ops.example.com --json").fails(2, "bad_url");
}

#[test]
fn each_call_is_a_post_with_the_callers_own_rights() {
    let team = Team::new();
    let token = team.token();
    team.join("amy", "read");
    let (agent, amy) = (token.text("secret"), team.by("amy", "operator login").text());
    let proposal = json!({"mission": shell_mission(&["true"])}).to_string();
    let [first, again] = [(); 2]
        .map(|()| team.curl(agent, "/v1/propose", &["-H", "Idempotency-Key: k", "-d", &proposal]));
    assert_eq!(
        (first.0, &first.1["mission"]["agent"], &first.1["mission"]["mission"]),
        (200, &json!("clerk"), &again.1["mission"]["mission"])
    );
    assert_eq!(
        team.curl(amy.trim(), "/v1/missions", &["-X", "POST"]).1["items"].each("state"),
        ["proposed"]
    );
    team.scene.write("huge", vec![b' '; 9 << 20]);
    let refusals: [(&str, &str, &[&str], u16, &str); 11] = [
        ("", "/v1/status", &["-d", "{}"], 401, "not_logged_in"),
        ("", "/openapi.json", &[], 401, "not_logged_in"),
        (&agent.replace("clerk", "other"), "/mcp", &["-d", "{}"], 401, "bad_token"),
        (agent, "/v1/resume", &["-d", "{}"], 403, "operator_only"),
        (amy.trim(), "/v1/resume", &["-d", "{}"], 403, "wrong_role"),
        (amy.trim(), "/v1/shut-down", &["-d", "{}"], 403, "local_only"),
        (agent, "/v1/supervise", &["-d", "{}"], 403, "local_only"),
        (agent, "/v1/statu", &["-d", "{}"], 404, "unknown_call"),
        (agent, "/v1/status", &[], 405, "wrong_method"),
        (agent, "/v1/propose", &["-d", "{"], 400, "bad_request"),
        (agent, "/v1/propose", &["--data-binary", "@huge"], 413, "too_large"),
    ];
    for (bearer, path, flags, status, code) in refusals {
        let (found, body) = team.curl(bearer, path, flags);
        assert_eq!((found, body["error"]["code"].as_str()), (status, Some(code)), "{path}");
    }
}

#[test]
fn strangers_leave_no_trace_and_crowd_out_no_stop() {
    let team = Team::new();
    team.token();
    team.join("amy", "read");
    team.scene.grant("--for 1h");
    team.scene.start(&shell_mission(&[HOLD]));
    let [process] = team.scene.await_processes();
    let head = team.scene.cli("status --json").json()["head"].take();
    // That is well over the places that strangers have.
    let _idle = Vec::from_iter(
        (0..400).map(|_| TcpStream::connect(team.url.trim_start_matches("https://")).unwrap()),
    );
    assert_eq!(team.curl("checkrein.clerk.guess", "/v1/stop-all", &["-d", "{}"]).0, 401);
    assert_eq!(team.scene.cli("status --json").json()["head"], head);
    assert_eq!(team.by("amy", "stop --all --json").json()["stops"].each("cessation"), ["verified"]);
    assert!(process.has_ended());
}
