//! `policy test` and `policy diff`, and the rules that are refused.

use super::*;

#[test]
fn a_trial_explains_each_part_and_records_nothing() {
    let scene = Scene::new();
    let trial = || scene.cli("policy test --preset guarded");
    let line = ["--", "cargo test && timeout 9 git push origin"];
    trial().args(line).run().exits(0).says(&[
        "wait for a person",
        "pass",
        "cargo test",
        "ask",
        "git push",
        "[[rules]]",
    ]);
    let found = trial().args(["--json"]).args(line).json();
    assert_eq!((found.text("decision"), &found["outward"]), ("ask", &json!(true)));
    assert_eq!(trial().args(["--json", "--read", "src/a.rs"]).json()["decision"], "pass");
    assert_eq!(trial().args(["--json", "--tool", "mcp__mail__send"]).json()["decision"], "ask");
    assert!(!scene.home.exists());
    scene.cli("policy test nobody --json -- ls").run().error("no_such_policy");
}

#[test]
fn a_difference_lists_the_recorded_calls_that_a_draft_decides_otherwise() {
    let scene = Scene::new();
    let mut agent = Agent::launch(&scene);
    agent.asks("ls", "allowed");
    agent.asks("git push", "pending");
    let test = agent.asks("cargo test", "pending");
    let rule = "[[rules]]\ndecision = \"allow\"\ncommand = \"cargo test\"\n";
    scene.write("draft.toml", scene.cli("policy starter").run().text() + rule);

    let found = scene.cli("policy diff coder draft.toml --json").json();
    assert_eq!((&found["calls"], found["changes"].each("receipt")), (&json!(3), vec![&*test]));
    scene
        .cli("policy diff coder draft.toml")
        .run()
        .says(&["cargo test", "Questions go from 2 to 1"]);
    agent.asks("cargo test --lib", "pending");
}

#[test]
fn a_rule_that_could_never_match_is_refused_with_the_right_form() {
    let scene = Scene::new();
    for (condition, right) in [
        ("tool = \"Bash(npm test:*)\"", "command = \\\"npm test\\\""),
        ("path = \"secrets/\"", "secrets/**"),
    ] {
        scene.write(
            "p.toml",
            format!("default = \"ask\"\n[[rules]]\ndecision = \"deny\"\n{condition}\n"),
        );
        let ran =
            scene.cli("policy approve coder p.toml --json").run().says(&["never match", right]);
        ran.error("bad_policy");
    }
}
