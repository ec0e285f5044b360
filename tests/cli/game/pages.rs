//! Pages that try to lead the browser astray.

use std::net::TcpListener;

use serde_json::json;

use super::fixture::{Fixture, ok, page, redirect};
use super::{season, within};
use crate::harness::{Json, Scene, with_time_enough};

#[test]
fn a_redirect_is_followed_only_within_the_url_rule() {
    let scene = Scene::new();
    let game = Fixture::new(|path, _| match path {
        "/" => redirect("/play"),
        "/play" => page("", "advance()"),
        "/play/" => redirect("/admin"),
        "/index.html" => redirect("/play?debug"),
        _ => ok("text/html", ""),
    });
    scene.open_page("fine", &game.url);
    for (account, path) in [("path", "play/"), ("query", "index.html")] {
        scene.enroll_game(account, "browser", &format!("--set url={}{path}", game.url));
        scene.connect(account).exits(3).error("url_refused");
    }
    assert_eq!((game.count("/admin"), game.count("/play?")), (0, 0));
}

#[test]
fn no_pop_up_frame_link_dialog_or_other_host_gets_anywhere() {
    // Loopback too, but not a host that the rule names.
    let other_host = TcpListener::bind("127.0.0.2:0").unwrap();
    other_host.set_nonblocking(true).unwrap();
    let away = other_host.local_addr().unwrap();
    let datagrams = std::net::UdpSocket::bind(away).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    let on_click = format!(
        "self.call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{away}'}}], iceCandidatePoolSize: 1}});
        open('/astray/pop-up'); open('/play'); alert('hi'); if (confirm('sure?')) tell('/astray/yes');
        try {{ tell('http://{away}/') }} catch {{}} new WebSocket('ws://{away}/'); advance(); location = '/astray/link'"
    );
    let game = Fixture::new(move |path, _| match path {
        "/" => page("<iframe src=/astray/frame></iframe>", &on_click),
        _ => ok("text/html", ""),
    });
    let scene = Scene::new();
    scene.open_page("valley", &game.url);
    let mission = scene.play("valley", &[season("defend"), season("defend")]).exits(0).json();
    assert_eq!(mission["receipts"][1]["result"]["after"]["season"], 2);
    assert_eq!((game.count("/astray"), game.count("/play")), (0, 0));
    assert!(other_host.accept().is_err() && datagrams.recv(&mut [0]).is_err());
}

#[test]
fn what_is_read_is_what_is_shown_whatever_the_pages_scripts_claim() {
    let spoof = "<div style='height: 3000px' id=gap></div><script>
        document.body.prepend(gap);
        Object.defineProperty(HTMLElement.prototype, 'innerText', {get() { tell('/evaluated'); return 'Season 99' }});
        Document.prototype.querySelector = Document.prototype.querySelectorAll = () => tell('/evaluated');
        document.body.children[4].innerHTML = '<li>one <b>t</b>wo<li hidden>Season 98<li>three<br>four';
    </script>";
    let (scene, game) = (Scene::new(), Fixture::with_page(spoof, "setTimeout(advance, 100)"));
    scene.open_page("valley", &game.url);
    let mission = scene.play("valley", &[season("defend"), season("gather wood")]).exits(0).json();
    let shown = json!({"season": 2, "report": "Season 2", "history": ["Season 1: defend", "Season 2: gather wood"], "log": ["one two", "three", "four"]});
    assert_eq!(mission["receipts"][1]["result"]["after"], shown);
    assert_eq!(game.count("/evaluated"), 0);
}

#[test]
fn a_page_that_cannot_be_played_safely_is_not_clicked() {
    let scene = Scene::new();
    for (account, trick, why) in [
        ("covered", "<a href=/astray style='position: fixed; inset: 0'></a>", "covered"),
        ("disabled", "<script>b.disabled = true</script>", "disabled"),
        ("short", "<script>c.maxLength = 3</script>", "did not take the text"),
        (
            "moved",
            "<script>c.oninput = () => history.pushState(0, '', '/admin')</script>",
            "has moved",
        ),
    ] {
        let game = Fixture::with_page(trick, "advance()");
        scene.open_page(account, &game.url);
        let receipt = &scene.play(account, &[season("defend")]).exits(1).json()["receipts"][0];
        assert!(receipt.text("evidence").contains(why), "{receipt}");
        assert_eq!(game.count("/clicked") + game.count("/astray"), 0);
        scene.cli(&format!("disconnect {account}")).text();
    }
    let twice = Fixture::with_page("<p data-testid=season-report>", "");
    scene.enroll_game("twice", "browser", &format!("--set url={}", twice.url));
    assert!(
        scene
            .connect("twice")
            .exits(1)
            .error("page_unusable")
            .text("message")
            .contains("more than one element")
    );
}

#[test]
fn only_one_season_on_the_same_page_is_a_success() {
    let (scene, other) = (Scene::new(), Fixture::with_page("<script>advance()</script>", ""));
    scene.configure("stop_patience = \"1s\"");
    let elsewhere = format!("location = '{}'", other.url);
    for (name, on_click, why, first_ms) in [
        // This one ends as soon as the page is seen, and the others only when their time is up.
        ("twice", "advance(); advance()", "more than one season", 30_000),
        ("waiting", "h.innerHTML = '<li>Waiting for the server'", "no result", 2_000),
        ("elsewhere", &elsewhere, "no result", 2_000),
    ] {
        let (account, ran) = with_time_enough(first_ms, |limit_ms| {
            // A quarantine covers every account on the same game, so each attempt has a game of its own.
            let (account, on_click) = (format!("{name}-{limit_ms}"), on_click.to_owned());
            let game = Fixture::new(move |_, _| page("", &on_click));
            scene.open_page(&account, &game.url);
            let ran = scene.play(&account, &[within(limit_ms, "defend")]);
            (game.count("/clicked") > 0).then_some((account, ran))
        });
        let receipt = &ran.exits(4).json()["receipts"][0];
        assert!(receipt.text("evidence").contains(why), "{receipt}");
        assert_eq!(scene.cli(&format!("disconnect {account} --json")).json()["quarantined"], true);
    }
    assert_eq!(other.count("/"), 0);
}
