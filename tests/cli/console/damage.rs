//! Damage, and the erasure that it refuses, on the pages and in the metrics.

use super::Served;
use super::chromium::Window;
use super::views::check;
use crate::harness::{Json, Scene};

#[test]
fn damage_and_an_unfinished_erasure_are_shown_until_they_are_dealt_with() {
    let scene = Scene::new();
    let ran = scene.cli("run --yes --json -- echo PERSONAL").json();
    scene.cli("down").run().exits(0);
    scene.cli("up").run().exits(0);
    let mut served = Served::start(&scene);
    let (caller, window) = (served.log_in(), Window::open(&served.link()));
    let assert_gauges = |value: u8| {
        let metrics = caller.get("/metrics").is(200).text();
        for name in ["log_damaged", "erasures_unfinished"] {
            assert!(metrics.contains(&format!("\ncheckrein_{name} {value}\n")), "{metrics}");
        }
    };
    window.go("audit");
    window.click("#run-audit button");
    window.sees("#verdict", "No violations");

    let sound = scene.damage_oldest("PERSONAL");
    let erase = format!("erase {}", ran.text("mission"));
    scene.cli(&erase).run().exits(5);
    assert_gauges(1);
    let page = format!("show?id={}", ran.text("mission"));
    check(&window, "mission-unerased", &page, "Its content may still be stored");
    window.sees("#damage", "export FILE --salvage");
    window.sees("#unerased", "An erasure is not finished");

    check(&window, "audit-damaged", "audit", "The log is damaged");
    window.click("#run-audit button");
    window.sees("#verdict .badge.bad", "failed");
    check(&window, "audit-failed", "audit", "damaged");
    window.sees("#verdict .badge.bad", "failed");

    scene.put_back_oldest(&sound);
    window.click("#run-audit button");
    window.sees("#verdict", "No violations");
    scene.cli(&erase).run().exits(0);
    window.until("!document.querySelector('#damage, #unerased')");
    assert_gauges(0);
}
