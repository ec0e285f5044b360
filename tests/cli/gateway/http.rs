//! Missions on the http adapter.

use super::*;
use crate::harness::Invocation;

fn api(scene: &Scene, settings: &str, grant: &[&str]) -> (Remote, Running) {
    let remote = Remote::new(scene);
    let (server, port) = remote.serve(scene, 0);
    scene.write("api.env", format!("\u{feff}API_KEY={TOKEN}\r\n"));
    scene.cli(&format!("enroll api --adapter http --credentials api.env --set url=http://127.0.0.1:{port}/v1 {settings}")).text();
    scene.cli("grant api --allow request --for 1h").args(grant).text();
    (remote, server)
}

fn send(scene: &Scene, mut step: Value) -> Invocation {
    step["action"] = "request".into();
    scene.write("mission.json", json!({"account": "api", "steps": [step]}).to_string());
    scene.cli("run mission.json --yes --json")
}

fn charge(scene: &Scene, customer: &str) -> Invocation {
    send(scene, json!({"method": "post", "path": "charges", "body": {"customer": customer}}))
}

#[test]
fn each_answer_has_its_outcome_and_no_request_is_made_twice() {
    let scene = Scene::new();
    let (remote, server) = api(&scene, "--set lane={body.customer} --set declines=507", &[]);
    let cases = [
        ("", "succeeded"),
        ("decline", "failed"),
        ("303", "succeeded"),
        ("307", "failed"),
        ("503", "unknown"),
        ("507", "failed"),
        ("500", "unknown"),
        ("502", "unknown"),
        ("504", "unknown"),
        ("drop", "unknown"),
        ("lose", "unknown"),
    ];
    for (mishap, outcome) in cases {
        remote.put("next", mishap);
        assert_eq!(
            charge(&scene, &format!("c{mishap}")).run().json()["receipts"][0]["outcome"],
            outcome,
            "{mishap}"
        );
    }
    assert_eq!(remote.lines("requests"), vec!["POST /v1/charges"; cases.len()]);
    charge(&scene, "c504").fails(3, "quarantined");

    let result = &charge(&scene, "other").json()["receipts"][0]["result"];
    assert_eq!(
        (&result["status"], &result["headers"]["content-type"]),
        (&json!(200), &json!("application/json"))
    );
    assert!(result.text("body").contains("Bearer ****"), "{result}");
    drop(server);
    assert_eq!(charge(&scene, "other").run().json()["receipts"][0]["outcome"], "not-sent");
    scene.assert_audits_clean();
    assert_no_token_is_stored(&scene);
}

#[test]
fn an_unknown_settles_by_itself_and_an_absence_counts_only_once_it_is_final() {
    for (mishap, patience, settled) in [
        ("drop", "1h", json!("applied")),
        ("lose", "1h", Value::Null),
        ("lose", "1ms", json!("not-applied")),
    ] {
        let scene = Scene::new();
        let settings = format!(
            "--set idempotency_header=Idempotency-Key --set look_up=/find/{{receipt}} --set settle_after={patience}"
        );
        let (remote, _server) = api(&scene, &settings, &[]);
        remote.put("next", mishap);
        let mission = charge(&scene, "ada").run().json();
        scene.cli("reconcile api --look-up").run();
        assert_eq!(
            scene.show(mission.text("mission"))["reconciliation"]["outcome"],
            settled,
            "{mishap}"
        );
        assert!(
            remote
                .lines("requests")
                .contains(&format!("GET /v1/find/{}", mission["receipts"][0].text("receipt")))
        );
        scene.assert_audits_clean();
    }
}

#[test]
fn nothing_leaves_the_base_or_the_grant() {
    let scene = Scene::new();
    let (remote, _server) = api(&scene, "", &["--requests", "GET /**,POST|PUT /charges/*/refund"]);
    let post = |path: &str| send(&scene, json!({"method": "POST", "path": path}));
    for path in [
        "/../admin",
        "//other.test/",
        "https://other.test/v1/",
        "/%2e%2e/admin",
        "\\..\\admin",
        "/a\r\nHost: b",
    ] {
        post(path).fails(3, "outside_account");
    }
    for path in [
        "/charges",
        "/charges//refund",
        "/charges/a/b/refund",
        "/charges/a%2Fb/refund",
        "/charges/a/refund/more",
        "/charges/a/refund/../../b",
    ] {
        post(path).fails(3, "program_not_granted");
    }
    for header in ["Host", "authorization", "Transfer-Encoding", "a b"] {
        send(&scene, json!({"method": "GET", "path": "/", "headers": {header: "x"}}))
            .fails(2, "bad_request");
    }
    send(&scene, json!({"method": "CONNECT", "path": "/"})).fails(2, "bad_request");
    send(&scene, json!({"method": "PUT", "path": "/charges/a/refund", "body_file": {"blake3": "../keys/operator.key"}})).fails(3, "body_gone");
    assert_eq!(remote.lines("requests"), [""; 0]);

    let receipt = post("/charges/a/refund?why=b").json()["receipts"][0].text("receipt").to_owned();
    scene.cli(&format!("prove {receipt} proof.json")).text();
    scene.cli("verify proof.json").text();
    scene.assert_audits_clean();
    for setting in [
        "lane={nothing}",
        "look_up=/all",
        "timeout=soon",
        "auth=digest",
        "reads=POST",
        "declines=404",
        "proxy=http://a:b@c",
    ] {
        scene
            .cli(&format!(
                "enroll other --adapter http --json --set url=http://127.0.0.1:9 --set {setting}"
            ))
            .fails(2, "bad_setting");
    }
}
