//! The play page as a person meets it, in real Chromium: its goal, its help, its buttons and its two endings.

use checkrein::iocalc::scenarios;
use serde_json::json;

use super::play_page::{BOX, PLAY, PlayPage};
use super::{serve, within};
use crate::harness::{Json, Scene};

const NOTICE: &str = "#order-form .notice";
const IS_HELP_OPEN: &str = "document.getElementById('help').open";

#[test]
fn one_gesture_does_one_thing_on_every_button() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    let mut page = PlayPage::open(&url);

    page.write("gather wood");
    for (button, path) in [
        (PLAY, "/play/season"),
        (PLAY, "/play/season"),
        ("#hint", "/play/hint"),
        ("#trial-form button", "/play/trial"),
    ] {
        page.double_click(button);
        assert_eq!(page.sent(), json!([path]));
    }
    assert_eq!(page.season(), 2);

    // Start scrolls the page, so the second click lands on something else.
    page.double_click("#new-form button");
    assert_eq!((page.sent(), page.text(BOX)), (json!(["/play/new"]), String::new()));
    page.double_click("#orders [value=defend]");
    assert_eq!(page.text(BOX), "defend");
    page.double_click("#open-help");
    assert_eq!(page.eval(IS_HELP_OPEN), true);
    page.double_click("#help summary");
    assert_eq!(page.eval("document.querySelector('#help details').open"), false);
    page.double_click("#close-help");
    assert_eq!((page.eval(IS_HELP_OPEN), page.sent()), (json!(false), json!([])));

    page.write("defend");
    page.enter(0);
    page.enter(0);
    assert_eq!(page.season(), 1, "Enter was pressed twice");
    page.eval(&format!("document.querySelector('{PLAY}').focus()"));
    page.enter(3);
    assert_eq!(page.season(), 2, "Enter was held on the button");

    // A second click that was made before the answer to the first, too slowly to count as a double click.
    let mut press = page.aim(PLAY);
    press["timestamp"] = page.eval("Date.now() / 1000 - 0.05");
    let first = page.aim(PLAY);
    page.click_at(first);
    page.click_at(press);
    assert_eq!(page.season(), 3);

    page.click(PLAY);
    page.click(PLAY);
    assert_eq!(page.season(), 5, "two clicks, each after the last answer, play two seasons");
}

#[test]
fn help_a_hint_and_a_command_that_is_not_understood_cost_no_season() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    let mut page = PlayPage::open(&url);
    assert!(page.text(".goal").contains("more points than Crowmoor after 24 seasons"));
    let opening = page.text("#report");

    for asking in ["help", " Help me! ", "?", "how do I play?"] {
        page.write(asking);
        page.enter(0);
        let help = page.text("#help[open]");
        assert!(help.contains("You win if") && help.contains("gather wood"), "{asking}: {help}");
        page.click("#close-help");
    }
    page.write("hint");
    page.click(PLAY);
    assert!(page.text(BOX).contains("build"), "{}", page.text(BOX));

    for (command, said) in [
        ("gather wod", "does not know the word “wod”. Did you mean “wood”?"),
        ("defend and biuld farm", "“biuld”. Did you mean “build”?"),
        ("<img src=x onerror=alert(1)>", "“img”"),
        ("gather 5 wood", "The number “5” was not understood"),
        ("defend and build", "“build” is not one clear order"),
        ("gather wood stone", "“gather wood stone” is not one clear order"),
        ("do not raid", "holds no order"),
    ] {
        page.write(command);
        page.click(PLAY);
        let notice = page.text(NOTICE);
        assert!(notice.starts_with("Nothing was played.") && notice.contains(said), "{notice}");
        assert_eq!(page.text(BOX), command, "the text stays, to be corrected");
    }
    page.load(&url);
    assert_eq!(page.text("#report"), opening);
}

#[test]
fn good_play_wins_and_bad_play_loses_in_each_scenario() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    let mut page = PlayPage::open(&url);
    for scenario in scenarios() {
        page.start(scenario.id);
        for _ in 0..24 {
            assert_eq!(page.text("#ending"), "");
            page.click("#hint");
            page.enter(0);
        }
        page.settle();
        let ending = page.text("#ending");
        assert!(ending.contains("led Crowmoor after 24 seasons"), "{}: {ending}", scenario.id);
        assert!(ending.contains("You gained most on"), "{ending}");
        assert_eq!(page.text("#banner"), "You won");

        page.start(scenario.id);
        while page.text("#ending").is_empty() {
            assert!(page.season() < 24, "{} did not end", scenario.id);
            page.write("gather stone");
            page.enter(0);
            page.settle();
        }
        let ending = page.text("#ending");
        assert!(ending.contains("fell to ruin") && ending.contains("went hungry"), "{ending}");
        assert_eq!(page.text("#banner"), "You lost");
    }

    let (ending, season) = (page.text("#ending"), page.season());
    page.click(PLAY);
    page.load(&url);
    assert_eq!((page.season(), page.text("#ending")), (season + 1, ending), "the result stands");
    page.double_click("#play-again");
    assert_eq!((page.sent(), page.season()), (json!(["/play/new"]), 0));
}

#[test]
fn a_move_that_the_page_does_not_understand_fails_and_is_not_left_unknown() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    scene.open_page("valley", &url);
    // Each word is in the contract's vocabulary, so the command reaches the page.
    for _ in 0..2 {
        let ran = scene.play("valley", &[within(60_000, "build")]);
        let receipt = ran.exits(1).json()["receipts"][0].take();
        assert_eq!(receipt.text("outcome"), "failed");
        assert!(receipt.text("evidence").contains("did not understand"), "{receipt}");
    }
    let played = scene.play("valley", &[within(60_000, "build farm")]).exits(0).json();
    assert_eq!(played["receipts"][0]["result"]["after"]["season"], 1);
    scene.assert_audits_clean();
}
