//! The one list of all work, and the search.

use serde_json::{Value, json};

use super::views::check;
use super::{Served, open};
use crate::harness::{Json, Scene};

/// The kind of each entry.
fn kinds(entries: &[Value]) -> Vec<&str> {
    entries
        .iter()
        .map(|it| it["detail"].as_object().unwrap().keys().next().unwrap().as_str())
        .collect()
}

/// In order: a mission, a refusal, a session, a denied call, a research turn, and a failed mission elsewhere.
fn a_morning(scene: &Scene) {
    scene.coder_proposes("Publish the site", &["true"]);
    scene.cli("propose mission.json").agent("stranger").run().exits(3);
    scene.cli("launch --agent coder -- true").text();
    assert!(!scene.coder_may_run("checkrein approve abc"));
    scene.cli("research open Prices?").text();
    scene.write("../ledger/keep", "");
    scene.cli("enroll ledger --adapter process --set dir=../ledger").text();
    scene.cli("grant ledger --allow exec --for 1h").text();
    scene.cli("run --yes --account ledger -- false").run().exits(1);
}

#[test]
fn every_kind_is_in_one_order_and_each_filter_narrows_it() {
    let scene = Scene::with_coder();
    a_morning(&scene);
    let mut served = Served::start(&scene);
    let operator = served.log_in();
    let listed = |query: &str| {
        let (mut entries, mut before) = (Vec::new(), String::new());
        loop {
            let page =
                operator.get(&format!("/api/activity?{query}&before={before}")).is(200).json();
            entries.extend(page["items"].as_array().unwrap().clone());
            let Some(next) = page["next"].as_str() else { return entries };
            before = next.into();
        }
    };
    let all = listed("");
    assert_eq!(kinds(&all), ["mission", "research", "tool-call", "session", "refusal", "mission"]);
    assert_eq!(listed("limit=1"), all);
    let (work, session_began) = (scene.work.display(), all[3].text("began_at"));
    for (query, places) in [
        ("agent=coder".to_owned(), &[2, 3, 5][..]),
        ("agent=stranger".into(), &[4]),
        ("account=site".into(), &[4, 5]),
        ("project=LEDGER".into(), &[0]),
        (format!("project={work}&agent=coder"), &[2, 5]),
        ("outcome=refused".into(), &[2, 4]),
        ("outcome=failed&kind=mission".into(), &[0]),
        (format!("since={session_began}"), &[0, 1, 2, 3]),
        (format!("until={session_began}"), &[4, 5]),
        ("until=1h".into(), &[]),
    ] {
        assert_eq!(
            listed(&query),
            Vec::from_iter(places.iter().map(|it| all[*it].clone())),
            "{query}"
        );
    }
    operator.get("/api/activity?since=lately").fails(400, "bad_time");
    operator.get("/quarantine?since=lately").is(400);
    operator.get("/api/activity?before=abc").fails(400, "bad_cursor");

    scene.cli("propose mission.json").agent("stranger").run().exits(3);
    assert_eq!(listed("kind=refusal")[0]["detail"]["refusal"]["count"], 2);
    // A shutdown records the repeat.
    scene.cli("down").text();
    scene.cli("up").text();
    assert_eq!(kinds(&listed(&format!("agent=stranger&since={session_began}"))), ["refusal"]);

    // More than a page looks at lie before the one that is wanted.
    let mut client =
        checkrein::Client::connect(&scene.home.join("run/operator.sock"), None).unwrap();
    for _ in 0..3 {
        for _ in 0..50 {
            client.call(&checkrein::api::OpenResearch { question: "More?".into() }).unwrap();
        }
        assert!(!scene.coder_may_run("checkrein approve abc"));
    }
    assert_eq!(listed("limit=1000").len(), 159);
    assert_eq!(kinds(&listed("agent=stranger")), ["refusal"]);
    let first_page = operator.get(&format!("/api/activity?until={session_began}")).json();
    assert_eq!(kinds(first_page["items"].as_array().unwrap()), ["refusal", "mission"]);
}

#[test]
fn an_agent_a_refusal_and_a_live_grant_are_two_clicks_away() {
    let scene = Scene::with_coder();
    a_morning(&scene);
    let (mut served, window) = open(&scene);
    check(&window, "activity", "activity", "Publish the site");
    window.click("#chips [href$=refused]");
    window.await_page("activity?outcome=refused");
    window.click("[data-filter=agent][href$=stranger]");
    window.await_page("activity?outcome=refused&agent=stranger");
    assert_eq!(window.texts("#rows .state"), ["refused"]);
    window.choose("[name=agent]", "coder");
    window.sees("#rows", "checkrein approve abc");
    window.until("document.body.classList.contains('ready')");
    assert_eq!(window.texts("#rows .state"), ["denied"]);
    window.choose("[name=since]", "1h");
    window.until(
        "location.search.includes('since=1h') && location.search.includes('outcome=refused')",
    );

    window.write("[name=until]", "lately");
    window.press("Enter");
    window.sees("#mistake", "not a time");
    assert_eq!(window.eval("document.querySelector('[name=until]').value"), "lately");

    for (typed, found) in
        [("Coder", "Agent coder"), ("edg", "ledger"), ("nobody", "a part of the name")]
    {
        window.go("");
        window.write("#find input", typed);
        window.press("Enter");
        window.until("location.pathname === '/show'");
        window.sees("main", found);
    }

    let operator = served.log_in();
    for _ in 0..55 {
        let grant = operator
            .post("/api/grant", json!({"account": "ledger", "allow": ["exec"], "lifetime": "1h"}))
            .json();
        operator.post("/api/revoke", json!({"grant": grant["grant"]})).is(200);
    }
    window.go("show?id=ledger");
    assert_eq!(window.texts("#grants > .rows .state"), ["live"]);
}
