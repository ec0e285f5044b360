//! The refunds example from end to end, and the tutorial that builds it.

use std::net::TcpListener;
use std::path::Path;

use checkrein::Home;
use serde_json::{Value, json};

use super::refunds::bank::{Bank, Mishap, State};
use super::refunds::{service, tour};
use super::{in_system, refunds};
use crate::harness::{Json, Scene, beneath, eventually};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page() -> String {
    std::fs::read_to_string(Path::new(ROOT).join("docs/embedding.md")).unwrap()
}

#[test]
fn a_refund_whose_reply_is_lost_is_paid_once_and_settled_from_the_bank_s_history() {
    let (scene, mut said) = (Scene::new(), String::from("$ cargo run --example refunds\n"));
    let home = Home::at(&scene.home).unwrap();
    in_system(refunds::run(&home, false, &mut |line| said += &(line + "\n"))).unwrap();
    assert!(page().contains(&(said.clone() + "```")), "the page should show:\n{said}");

    scene.assert_audits_clean();
    assert_eq!(scene.cli("receipts --json").json().as_array().unwrap().len(), 1);
    assert_eq!(scene.cli("quarantine --json").json().as_array().unwrap().len(), 0);
}

/// The examples are compiled and run, so this shows that the page's code does and that none of the service is missing from it.
#[test]
fn the_tutorial_has_the_whole_service_and_no_code_that_is_not_compiled() {
    let files = beneath(&Path::new(ROOT).join("examples"))
        .into_iter()
        .filter(|it| it.extension() == Some("rs".as_ref()));
    let code = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        String::from_iter(
            text.lines().filter(|it| !it.starts_with("//!")).map(|it| format!("{it}\n")),
        )
    };
    let (files, page) = (Vec::from_iter(files.map(|path| (code(&path), path))), page());
    let blocks =
        page.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap().trim());
    let name_of = |block| {
        files
            .iter()
            .find(|(code, _)| code.trim() == block)
            .map(|(_, it)| it.file_stem().unwrap().to_str().unwrap())
    };
    let names = Vec::from_iter(blocks.map(|block| name_of(block).unwrap_or(block)));
    assert_eq!(names, ["guard", "refund", "order", "takings", "service", "alone"]);
}

fn shell(scene: &Scene, script: &str) -> String {
    let mut shell = scene.cli("shell").piped_input().spawn();
    shell.write(script);
    shell.wait().exits(0).to_string()
}

#[test]
fn the_service_is_operated_from_the_shell_while_it_serves() {
    let scene = Scene::new();
    let (home, listener) =
        (Home::at(&scene.home).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let ((end, ended), (tell, told)) =
        (tokio::sync::oneshot::channel::<()>(), std::sync::mpsc::channel());
    let serving = std::thread::spawn(move || {
        in_system(async {
            let bank = Bank::start().unwrap();
            let bank_url = bank.url.clone();
            let until_ended = async { tell.send(bank).map(|()| ended).ok().unwrap().await };
            service::serve(&home, &bank_url, listener, until_ended).await.unwrap();
        });
    });
    let bank: Bank = told.recv().unwrap();
    let post = |path: &str, key: &str, body: Value| {
        in_system(tour::post(&format!("{url}{path}"), key, &body)).unwrap()
    };
    let goodwill = |key: &str, customer: &str| {
        post("/goodwill", key, json!({"customer": customer, "cents": 5}))
    };

    // An approval from the shell is all that a refund needs.
    post("/orders/A-1", "charge", json!({"charge": {"customer": "ada", "cents": 900}}));
    let (status, asked) = post("/orders/A-1", "large", json!({"refund": {"cents": 800}}));
    assert_eq!((status, asked.text("state")), (202, "waiting"));
    let (mission, digest) =
        (asked.text("mission"), scene.show(asked.text("mission"))["digest"].take());
    let said = shell(
        &scene,
        &format!(
            "inbox\napprove {mission} --digest {}\ntree\ninspect order/A-1\nrestart order/A-1\nshow order/A-1\n",
            digest.as_str().unwrap()
        ),
    );
    for words in ["order/A-1", "refundable", "refund-asked", &mission[..10]] {
        assert!(said.contains(words), "no `{words}` in {said}");
    }
    eventually("the refund to be paid", || scene.show(mission)["state"] == "succeeded");
    assert_eq!(
        post("/orders/A-1", "large", json!({"refund": {"cents": 800}})).1["result"]["number"],
        1
    );

    // Under a standing approval, a lost request holds up its own customer and nobody else.
    let small = json!({"action": "refund", "cents": {"max": 10}, "customer": {"any": true}});
    scene.write(
        "small.json",
        json!({"account": "refund", "agent": "support", "expires": "1h", "actions": [small]})
            .to_string(),
    );
    scene.cli("standing add small.json").text();
    for customer in ["bo", "cy"] {
        bank.on_next_request(Mishap::LoseRequest);
        assert_eq!(goodwill(customer, customer).0, 502);
    }
    assert_eq!(goodwill("other", "di").0, 200);
    let (status, held_back) = goodwill("later", "bo");
    assert_eq!((status, held_back["error"].text("code")), (409, "quarantined"));
    assert!(
        !held_back.to_string().contains("checkrein") && !held_back.to_string().contains("api::"),
        "{held_back}"
    );
    let held = scene.cli("quarantine --json").json();
    let bos =
        held.as_array().unwrap().iter().find(|it| it["lane"] == "bo").unwrap().text("mission");
    scene
        .cli("reconcile refund --outcome applied --note Seen --json")
        .fails(2, "several_quarantines");
    scene
        .cli("reconcile refund --look-up")
        .run()
        .exits(4)
        .says(&["Still unknown: the lane `bo` of refund"]);
    shell(
        &scene,
        &format!(
            "quarantine\nreconcile refund --mission {bos} --outcome not-applied --note Phoned\n"
        ),
    );
    eventually("the refund that was held back", || bank.count(State::Paid) == 3);
    assert_eq!((goodwill("bo", "bo").0, goodwill("later", "bo").0), (422, 200));

    // One lane is still unknown, which a stop of everything must say.
    scene.cli("stop --all").run().exits(4);
    assert_eq!(goodwill("stopped", "di").1["error"]["code"], "dispatch_stopped");
    scene.cli("down --json").fails(3, "service_holds_home");
    shell(
        &scene,
        &format!(
            "erase order/A-1\nprove {mission} refund.proof\nverify refund.proof\nexport log.archive\naudit log.archive\n"
        ),
    );
    assert_eq!(
        post("/orders/A-1", "more", json!({"refund": {"cents": 1}})).1["error"]["code"],
        "actor_erased"
    );
    assert_eq!((post("/goodwill", "", json!({})).0, bank.count(State::Paid)), (400, 3));
    drop(end);
    serving.join().unwrap();
    scene.assert_audits_clean();
}
