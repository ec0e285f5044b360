//! The play page, as a browser is sent it.
#![cfg(feature = "server")]

use checkrein_iocalc::protocol::selectors;
use checkrein_iocalc::scenarios;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::server_support::{Reply, Served};

/// The `Cookie` header that a browser would send after this reply.
fn cookie(reply: &Reply) -> String {
    format!("Cookie: {}", reply.header("set-cookie").unwrap().split(';').next().unwrap())
}

fn play(server: &Served, cookie: &str, command: &str) -> Value {
    server.post("/play/season", &[cookie], json!({"command": command})).json()
}

/// The text in a panel of the page, one line for each block.
fn panel(page: &str, test_id: &str) -> Vec<String> {
    let (_, rest) = page.split_once(&format!("data-testid=\"{test_id}\"")).unwrap();
    let html = rest.split_once('>').unwrap().1.split_once("</section>").unwrap().0;
    let tags = Regex::new("<[^>]*>").unwrap();
    let lines =
        html.split("</div>").map(|block| tags.replace_all(block, "").trim().replace("&#39;", "'"));
    lines.filter(|line| !line.is_empty()).collect()
}

#[test]
fn each_address_serves_each_selector_once() {
    let server = Served::start();
    for path in ["/", "/index.html", "/play", "/play/"] {
        let page = server.get(path, &[]);
        for selector in selectors::ALL {
            assert_eq!(
                page.body.matches(selector.trim_matches(['[', ']'])).count(),
                1,
                "{selector}"
            );
        }
        assert!(panel(&page.body, "season-report")[0].starts_with("Season 0"));
        assert_eq!(panel(&page.body, "match-history"), [""; 0]);
        assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
        assert!(page.header("set-cookie").unwrap().contains("HttpOnly; SameSite="));
    }
}

#[test]
fn every_asset_that_the_page_names_is_served_here() {
    let server = Served::start();
    let page = server.get("/", &[]).body;
    let named = Regex::new(r#"(?:src|href)="([^"]*)""#).unwrap();
    let statuses: Vec<_> =
        named.captures_iter(&page).map(|asset| server.get(&asset[1], &[]).status).collect();
    assert_eq!(statuses, [200; 4]);
}

#[test]
fn a_reload_shows_the_seasons_that_the_routes_would_play() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    for command in ["repair wall and gather wood", "", "build farm"] {
        let update = play(&server, &seat, command);
        let page = server.get("/", &[&seat]).body;
        assert!(
            update["parts"]
                .as_object()
                .unwrap()
                .values()
                .all(|part| page.contains(part.as_str().unwrap()))
        );

        if !command.is_empty() {
            server.post(
                "/api/game/command",
                &[],
                json!({"mode": "season_duel", "command": command}),
            );
        }
        let resolved = server.post("/api/game/resolve", &[], json!({})).json();
        assert_eq!(panel(&page, "season-report").join("\n"), resolved["visibleText"]);
    }
    let history = panel(&server.get("/", &[&seat]).body, "match-history");
    assert_eq!(history.len(), 3);
    assert!(history[0].starts_with("Season 1: repair wall and gather wood"));
    assert_eq!(
        panel(&server.get("/", &[]).body, "match-history"),
        [""; 0],
        "another browser has its own game"
    );
}

#[test]
fn a_refused_command_plays_no_season() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    let update = play(&server, &seat, "see https://canary.invalid");
    assert_eq!(update["refused"], true);
    assert!(update["notice"].as_str().unwrap().contains("link"));
    assert!(!update.to_string().contains("canary"));
    assert!(panel(&server.get("/", &[&seat]).body, "season-report")[0].starts_with("Season 0"));
}

#[test]
fn a_command_is_shown_as_text() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    let update = play(&server, &seat, "<a>defend</a>");
    assert!(update["parts"]["history"].as_str().unwrap().contains("&#60;a&#62;defend&#60;/a&#62;"));
    assert!(!server.get("/", &[&seat]).body.contains("<a>"));
}

#[test]
fn a_long_game_shows_only_its_recent_seasons() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    for _ in 0..110 {
        assert_eq!(play(&server, &seat, "")["refused"], false);
    }
    let page = server.get("/", &[&seat]).body;
    let history = panel(&page, "match-history");
    assert_eq!((history.len(), panel(&page, "system-log").len()), (12, 12));
    assert!(history[11].starts_with("Season 110:"));
    assert!(page.contains("You lost"), "the ending outlives the history that it came from");
}

#[test]
fn a_new_game_keeps_its_scenario_and_seed() {
    let server = Served::start();
    let scenario = &scenarios()[2];
    let seat =
        cookie(&server.post("/play/new", &[], json!({"scenario": scenario.id, "seed": "42"})));
    assert!(panel(&server.get("/", &[&seat]).body, "season-report")[0].contains(scenario.label));

    play(&server, &seat, "defend");
    let sandbox = seat.split(['=', ':']).nth(2).unwrap();
    let state = server.get(&format!("/api/game/state?sandboxId={sandbox}"), &[]).json();
    assert_eq!((&state["season"], &state["seed"]), (&json!(1), &json!("42")));

    for form in [
        json!({"scenario": "nowhere", "seed": ""}),
        json!({"scenario": scenario.id, "seed": "1; Path=/x"}),
    ] {
        assert_eq!(server.post("/play/new", &[], form).refusal(), "400 malformed-request");
    }
}

#[test]
fn a_damaged_cookie_plays_nothing_and_a_reload_replaces_it() {
    let server = Served::start();
    let damaged = "Cookie: iocalc-seat=a:nowhere:";
    assert_eq!(play(&server, damaged, "defend")["error"]["code"], "no-cookie");
    let seat = cookie(&server.get("/", &[damaged])).replace("Cookie: ", "Cookie: other=é; ");
    assert_eq!(play(&server, &seat, "defend")["refused"], false);
}

#[test]
fn the_trials_panel_shows_the_scores_of_a_real_trial() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    let (a, b) = ("iocalc-agent-0001", "iocalc-guide-0001");
    let run = |seasons| {
        server.post("/play/trial", &[&seat], json!({"first": a, "second": b, "seasons": seasons}))
    };
    let shown = run("12").json();
    let real = server
        .post("/api/game/agent-trial", &[], json!({"agentA": a, "agentB": b, "seasons": 12}))
        .json();
    for side in ["agentA", "agentB"] {
        let cell = format!("<td>{}</td>", real["scorecard"][side]["score"]);
        assert!(shown["parts"]["trial-result"].as_str().unwrap().contains(&cell));
    }
    assert_eq!(run("many").refusal(), "400 bad-seasons");
}

#[test]
fn a_season_that_is_sent_twice_is_played_once() {
    let server = Served::start();
    let cookie = cookie(&server.get("/", &[]));
    let send =
        || server.post("/play/season", &[&cookie], json!({"command": "defend", "after": 0})).json();
    let (first, second) = (send(), send());
    assert_eq!((&first["refused"], &second["refused"]), (&json!(false), &json!(true)));
    assert_eq!(first["parts"]["report"], second["parts"]["report"]);
}

#[test]
fn the_routes_still_play_a_command_that_the_page_turns_down() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    assert_eq!(play(&server, &seat, "gather wod")["refused"], true);
    let command = json!({"mode": "season_duel", "command": "gather wod"});
    let answer = server.post("/api/game/command", &[], command).json();
    assert_eq!(
        (&answer["accepted"], &answer["understood"]),
        (&json!(true), &json!("harvest food"))
    );
    assert_eq!(answer["warnings"], json!(["Words not understood, and ignored: 1."]));
}

#[test]
fn a_notice_quotes_only_a_little_of_a_command() {
    let server = Served::start();
    let seat = cookie(&server.get("/", &[]));
    let update = play(&server, &seat, &format!("{} ", "é".repeat(100)).repeat(11));
    assert_eq!(update["notice"].as_str().unwrap().matches('é').count(), 3 * 40);
}
