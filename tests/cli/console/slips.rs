//! Double clicks, and typing that lands in the wrong place, in real Chromium.

use serde_json::json;

use super::chromium::Window;
use super::open;
use crate::harness::{Json, Scene};

/// From now on, `posts` lists each route that the page posts to.
fn note_posts(window: &Window) {
    window.eval(
        "(self.posts = [], (open => XMLHttpRequest.prototype.open = function (method, url) {
            if (method === 'POST') posts.push(url); return open.call(this, method, url) })(XMLHttpRequest.prototype.open), 0)",
    );
}

/// Waits until the page has taken in all that came of the last action, and would take another.
fn await_rest(window: &Window) {
    window.until("!document.querySelector('[aria-busy]') && !document.getAnimations().length");
}

#[test]
fn a_double_click_is_one_action_however_late_its_second_half_comes() {
    let scene = Scene::with_coder();
    let [first, second] = ["First", "Second"].map(|title| scene.coder_proposes(title, &["true"]));
    let (_served, window) = open(&scene);
    note_posts(&window);
    window.click(&format!("#reject-{first} button"));
    // By now the second card has taken the place of the first.
    window.until("document.querySelectorAll('.ask').length === 1");
    await_rest(&window);
    window.click_again(2);
    assert_eq!(window.eval("posts"), json!(["api/reject"]));
    window.click_again(1);
    assert_eq!(scene.await_past("proposed", &second)["state"], "rejected");

    window.go("show?id=site");
    note_posts(&window);
    window.write("#issue [name=programs]", "git");
    window.click("#issue button");
    window.click_again(2);
    window.sees("#grants li", "only git");
    await_rest(&window);
    window.click("#grants li button");
    window.sees("#spent summary", "ended");
    await_rest(&window);
    window.click_again(2);
    assert_eq!(window.eval("posts"), json!(["api/grant", "api/revoke"]));

    // Enter twice does not send the form again, as it stands once it has been emptied.
    window.write("#issue [name=programs]", "make");
    window.press("Enter");
    window.sees("#grants li", "only make");
    await_rest(&window);
    window.press("Enter");
    assert_eq!(window.eval("posts"), json!(["api/grant", "api/revoke", "api/grant"]));
}

#[test]
fn text_outlasts_its_card_and_typing_never_sets_off_a_shortcut() {
    let scene = Scene::with_coder();
    let id = scene.coder_proposes("Publish", &["true"]);
    let (_served, window) = open(&scene);
    note_posts(&window);
    window.click("[name=reason]");
    window.type_keys("not th");
    scene.cli(&format!("reject {id}")).text();
    window.sees(".left", "What you typed is kept");
    window.type_keys("is 1 s ");
    window.press("Enter");
    scene.coder_proposes("Another", &["true"]);
    window.sees(".ask", "Another");
    assert_eq!(
        window.eval("document.querySelector('[data-left] [name=reason]').value"),
        "not this 1 s "
    );
    window.click(".left button");
    window.until("!document.querySelector('[data-left]')");

    // Here no field has the focus. The first letter is the key of Stop all, and each space would press that.
    window.go("missions");
    note_posts(&window);
    window.type_keys("s is 2 s ");
    window.press("Enter");
    assert_eq!(
        window.eval("[posts, location.pathname, document.activeElement.tagName]"),
        json!([[], "/missions", "BODY"])
    );
    assert_eq!(scene.cli("status --json").json().text("dispatch"), "enabled");
}

#[test]
fn a_forms_errors_are_in_the_pages_own_terms() {
    let scene = Scene::with_site();
    let (mut served, window) = open(&scene);
    window.go("accounts");
    window.sees(".adapters", "Commands that run in a folder");
    let operator = served.log_in();
    let adapters = operator.get("/api/adapters").json();
    assert!(adapters.each("about").iter().all(|about| about.len() > 20), "{adapters}");

    window.write("#enrol [name=account]", "My Site");
    window.click("[value=process]");
    window.click("#enrol button");
    window.sees(".toast.bad", "The field `account` is wrong");

    let enrolments = adapters
        .each("adapter")
        .into_iter()
        .filter(|it| !["noop", "iocalc-local", "codex"].contains(it));
    let mut mistakes =
        Vec::from_iter(enrolments.map(|it| ("enroll", json!({"account": "new", "adapter": it}))));
    mistakes.extend([
        ("enroll", json!({"account": "My Site", "adapter": "noop"})),
        ("enroll", json!({"account": "site", "adapter": "noop"})),
        ("enroll", json!({"account": "new", "adapter": "web", "settings": {"url": "nowhere"}})),
        ("grant", json!({"account": "site", "allow": ["exec"]})),
        ("grant", json!({"account": "site", "allow": ["exec"], "lifetime": "soon"})),
        ("grant", json!({"account": "site", "allow": ["exec"], "lifetime": "1h", "approvers": -1})),
        ("grant", json!({"account": "other", "allow": ["exec"], "lifetime": "1h"})),
        ("certify", json!({"account": "site", "capability": "exec", "receipt": "abc"})),
        ("start", json!({"mission": "abc"})),
    ]);
    for (route, body) in mistakes {
        let error = operator.post(&format!("/api/{route}"), body).text();
        let error = serde_json::from_str::<serde_json::Value>(&error).unwrap()["error"].take();
        let said = format!("{} {}", error.text("message"), error.text("hint"));
        assert!(
            !["--", "column", "checkrein "].iter().any(|it| said.contains(it)),
            "{route}: {said}"
        );
    }
}

#[test]
fn a_console_with_no_terminal_gives_a_new_link_to_a_command() {
    let scene = Scene::new();
    scene.cli("console --link --json").fails(5, "no_console");
    let (served, _window) = open(&scene);
    let link = || scene.cli("console --link --json").json().text("url").to_owned();
    for _ in 0..2 {
        let (stranger, path) = super::http::Caller::to(&link());
        stranger.get(&path).is(200);
        assert!(stranger.get(&path).is(401).text().contains("checkrein console --link"));
    }
    scene.cli("console --link --json").agent("coder").run().exits(3);
    drop(served);
    crate::harness::eventually("the console's end", || {
        !scene.cli("console --link").run().status.success()
    });
}
