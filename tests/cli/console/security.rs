//! Each security rule, for every route that the OpenAPI document lists.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::Served;
use super::http::Caller;
use crate::harness::{Json, Scene};

const PAGES: [&str; 19] = [
    "/",
    "/activity",
    "/team",
    "/agent?agent=coder",
    "/stopped",
    "/missions",
    "/tasks",
    "/task?task=one",
    "/assistant",
    "/answer",
    "/receipts",
    "/calls",
    "/refusals",
    "/sessions",
    "/quarantine",
    "/accounts",
    "/actors",
    "/audit",
    "/show?id=site",
];

fn routes(operator: &Caller, method: &str) -> Vec<String> {
    let document = operator.get("/openapi.json").json();
    let paths = document["paths"].as_object().unwrap().iter();
    let routes: Vec<_> =
        paths.filter(|(_, item)| item[method].is_object()).map(|(path, _)| path.clone()).collect();
    assert!(routes.len() >= 18, "{routes:?}");
    routes
}

fn head(scene: &Scene) -> Value {
    scene.cli("status --json").json()["head"].take()
}

#[test]
fn a_link_works_once_and_enter_gives_another() {
    let scene = Scene::new();
    let mut served = Served::start(&scene);
    let (stranger, link) = Caller::to(&served.link());
    stranger.get("/login").is(401);
    stranger.get(&format!("{link}0")).is(401);
    stranger.send("HEAD", &link, "").is(405);
    stranger.with("host", "console.example").get(&link).is(403);

    let cookie = stranger.get(&link).is(200).header("set-cookie").to_owned();
    let port = stranger.address.strip_prefix("127.0.0.1:").unwrap();
    assert!(cookie.starts_with(&format!("checkrein_{port}=")), "{cookie}");
    assert!(cookie.ends_with("; HttpOnly; SameSite=Strict; Path=/"), "{cookie}");
    let again = stranger.get(&link).is(401);
    assert!(again.header("set-cookie").is_empty() && again.text().contains("press Enter"));

    let (_, replaced) = Caller::to(&served.link());
    served.log_in().get("/api/status").is(200);
    stranger.get(&replaced).is(401);
    let first = stranger.with("cookie", &format!("other=é; {}", cookie.split(';').next().unwrap()));
    assert_eq!(first.get(&link).is(303).header("x-csrf-token"), "");
}

#[test]
fn every_read_needs_this_consoles_cookie_and_host() {
    let scene = Scene::with_site();
    let (mut served, mut other) = (Served::start(&scene), Served::start(&scene));
    let (operator, elsewhere) = (served.log_in(), other.log_in());
    let (name, _) = operator.headers["cookie"].split_once('=').unwrap();
    let (_, others_secret) = elsewhere.headers["cookie"].split_once('=').unwrap();
    for path in routes(&operator, "get").iter().map(String::as_str).chain(PAGES) {
        operator.with("host", "console.example").get(path).is(403);
        if path == "/health" {
            assert_eq!(operator.without("cookie").get(path).json(), json!({"ok": true}));
            continue;
        }
        operator.without("cookie").get(path).is(401);
        operator.with("cookie", &format!("{name}=")).get(path).is(401);
        operator.with("cookie", &format!("{name}={others_secret}")).get(path).is(401);
    }
}

#[test]
fn every_change_also_needs_the_token_the_origin_and_a_post() {
    let scene = Scene::new();
    let mut served = Served::start(&scene);
    let (operator, before) = (served.log_in(), head(&scene));
    for path in routes(&operator, "post") {
        for (caller, status, code) in [
            (operator.without("cookie"), 401, "not_logged_in"),
            (operator.without("x-csrf-token"), 403, "bad_csrf_token"),
            (operator.with("x-csrf-token", &"0".repeat(64)), 403, "bad_csrf_token"),
            (operator.without("origin"), 403, "wrong_origin"),
            (operator.with("origin", "null"), 403, "wrong_origin"),
            (operator.with("origin", "http://127.0.0.1:1"), 403, "wrong_origin"),
            (
                operator.with("host", "a.example").with("origin", "http://a.example"),
                403,
                "wrong_host",
            ),
        ] {
            caller.post(&path, json!({})).fails(status, code);
        }
        operator.get(&path).fails(405, "wrong_method");
    }
    operator.post("/api/add-operator", json!({})).fails(404, "no_such_route");
    operator.post("/api/resume", json!({"call": "stop-all"})).fails(400, "bad_request");
    assert_eq!(head(&scene), before);
    assert_eq!(operator.post("/api/stop-all", json!({})).json()["recorded"], true);
}

#[test]
fn an_agent_can_neither_open_a_console_nor_approve_through_one() {
    let scene = Scene::with_coder();
    let id = scene.coder_proposes("Mine", &["true"]);
    scene.cli("console --listen 127.0.0.1:0 --json").agent("coder").fails(3, "operator_only");
    let agents_socket = scene.home.join("run/agent.sock");
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let approval = operator.get(&format!("/api/review?mission={id}")).json()["to_sign"].take();
    let approve = json!({"mission": id, "approval": approval});

    // All that an agent is given is its name and its socket.
    let stranger = operator.without("cookie").without("x-csrf-token");
    let name = operator.headers["cookie"].split_once('=').unwrap().0;
    for agent in [
        stranger.with("authorization", "Bearer coder"),
        stranger.with("cookie", &format!("{name}=coder")),
    ] {
        agent
            .with("x-csrf-token", "coder")
            .post("/api/approve", approve.clone())
            .fails(401, "not_logged_in");
    }
    let on_that_socket =
        scene.cli("console --listen 127.0.0.1:0 --json").env("CHECKREIN_SOCKET", agents_socket);
    on_that_socket.fails(3, "no_agent");
    assert_eq!(scene.show(&id)["state"], "proposed");
    assert_eq!(operator.post("/api/approve", approve).json()["state"], "approved");
}

#[test]
fn no_response_has_a_secret_and_each_has_the_policy() {
    let scene = Scene::new();
    scene.write(".env", "USERNAME=site\nAPI_TOKEN=a-credential-for-this-test\n");
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let credentials = json!({"root": scene.work, "file": ".env"});
    let account = json!({"account": "site", "adapter": "process", "settings": {"dir": scene.work}, "credentials": credentials});
    operator.post("/api/enroll", account).json();
    operator
        .post("/api/grant", json!({"account": "site", "allow": ["exec"], "lifetime": "1h"}))
        .json();
    let id = scene
        .await_past("running", &scene.start(&crate::harness::shell_mission(&["echo $API_TOKEN"])));
    let mission = format!("/show?id={}", id.text("mission"));
    assert!(operator.get(&mission).text().contains("[masked]"));

    let key = std::fs::read_to_string(scene.home.join("keys/operator.key")).unwrap();
    let more = [&mission, "/actors?actor=turn/site", "/console.js", "/nowhere"];
    for path in routes(&operator, "get").iter().map(String::as_str).chain(PAGES).chain(more) {
        let reply = operator.get(path);
        // With the CSRF token, a cookie that leaked to another port could change things.
        for secret in [key.trim(), "a-credential-for-this-test", &operator.headers["x-csrf-token"]]
        {
            assert!(!reply.text().contains(secret) && !reply.head.contains(secret), "{path}");
        }
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';"), "{path}: {policy}");
        assert!(
            policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"),
            "{policy}"
        );
        assert_eq!(
            (reply.header("x-content-type-options"), reply.header("cache-control")),
            ("nosniff", "no-store")
        );
    }
}

#[test]
fn the_metrics_token_opens_the_metrics_and_nothing_else_and_outlasts_the_console() {
    let scene = Scene::with_coder();
    scene.coder_proposes("Waits", &["true"]);
    Served::start(&scene).link();
    let file = scene.home.join("keys/metrics.token");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let bearer = format!("Bearer {}", std::fs::read_to_string(file).unwrap().trim());

    let mut served = Served::start(&scene);
    let scraper = served.log_in().without("cookie").with("authorization", &bearer);
    let metrics = scraper.get("/metrics").is(200).text();
    for line in [
        "checkrein_up 1",
        "checkrein_approvals_waiting 1",
        "checkrein_actor_up{actor=\"journal\"} 1",
    ] {
        assert!(metrics.lines().any(|have| have == line), "{line} in {metrics}");
    }
    scraper.with("authorization", "Bearer 0").get("/metrics").is(401);
    scraper.get("/api/status").is(401);
    scraper.post("/api/stop-all", json!({})).is(401);

    scene.kill_daemon();
    let metrics = scraper.get("/metrics").is(200).text();
    assert_eq!(
        metrics.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
        ["checkrein_up 0"]
    );
    scraper.get("/health").is(503);
}

#[test]
fn bad_input_is_refused_by_name() {
    let scene = Scene::with_site();
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    operator.send("POST", "/api/reject", "{").fails(400, "bad_request");
    operator
        .post("/api/reject", json!({"mission": "0", "reason": "x".repeat(128 << 10)}))
        .fails(413, "too_large");
    operator
        .post("/api/grant", json!({"account": "site", "allow": ["exec"], "lifetime": "soon"}))
        .fails(400, "bad_duration");
    operator
        .post("/api/certify", json!({"account": "site", "capability": "exec", "receipt": "0"}))
        .fails(400, "no_pilot_needed");
    for query in [
        "missions?state=asleep",
        "missions?limit=-1",
        "events?after=0&wait=26",
        &format!("show?id={}", "0".repeat(3_000)),
    ] {
        operator.get(&format!("/api/{query}")).fails(400, "bad_request");
    }
    operator.get(&format!("/api/events?after={}", u64::MAX)).json();
    assert!(operator.get("/show?id=%3Cb%3E").is(404).text().contains("&#60;b&#62;"));
    assert!(operator.get("/receipts?before=nonsense").is(400).text().contains("Stop all"));

    scene.cli(&format!("console --listen {} --json", operator.address)).fails(5, "cannot_listen");
    scene.cli("console --listen 127.0.0.1:0 --origin ops.example --json").fails(2, "bad_origin");
}
