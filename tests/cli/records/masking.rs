//! A tool call is judged as it came, and stored without its secrets.

use serde_json::json;

use super::{Agent, SHAPED_TOKEN, assert_home_holds, enroll_with_secret, sign_policy};
use crate::harness::{Json, Scene};

/// Neither looks like a secret, so each is only masked if its value is known.
const IN_VAULT: &str = "correct-horse-battery";
const IN_VARIABLE: &str = "purple-monkey-dishwasher";

#[test]
fn secrets_in_a_call_and_its_report_are_judged_and_never_stored() {
    let scene = Scene::new();
    enroll_with_secret(&scene, IN_VAULT);
    // Only the unmasked text of a call can match these rules.
    let rules =
        "[[rules]]\ndecision = 'deny'\ncommand = ['echo correct-*', 'echo purple-*', 'echo ghp_*']";
    sign_policy(&scene, "", rules);
    let launch = scene.cli("launch --agent coder -- sh -s").args([IN_VARIABLE, SHAPED_TOKEN]);
    let mut agent = Agent::launch_by(&scene, launch.env("DEPLOY_TOKEN", IN_VARIABLE));
    assert_eq!(scene.show(&agent.session)["command"], "sh -s [masked] [masked]");
    // A client may keep the launcher's secrets from its hooks.
    agent.shell("unset DEPLOY_TOKEN; echo");

    let secrets = [IN_VAULT, IN_VARIABLE, SHAPED_TOKEN];
    for secret in secrets {
        let denied = agent.asks(&format!("echo {secret}"), "denied");
        assert_eq!(scene.show(&denied)["request"]["command"], "echo [masked]");
        let allowed = agent.asks(&format!("true naïve {secret}"), "allowed");
        agent.reports_failure(&format!("the server refused «{secret}»"));
        let call = scene.show(&allowed);
        assert_eq!(call["request"]["command"], "true naïve [masked]");
        assert_eq!(call["evidence"], "the server refused «[masked]»");
        let (_, call) = agent.uses("mcp__site__post", json!({"form": [{"note": secret}]}));
        assert_eq!(call["request"]["arguments"], json!({"form": [{"note": "[masked]"}]}));
    }
    // Only the first 500 characters of an error are kept, and here that cut falls inside the secret.
    agent.asks("ls", "allowed");
    agent.reports_failure(&format!("{} {IN_VAULT}", "e".repeat(480)));
    let file =
        json!({"file_path": scene.work.join(".env"), "content": "PORT=80\nMAIL=unheard-of\n"});
    let (_, call) = agent.uses("Write", file);
    assert_eq!(call["request"]["arguments"]["content"], "PORT=80\nMAIL=[masked]\n");

    agent.end().exits(0);
    scene.assert_audits_clean();
    let beginnings = secrets.map(|secret| &secret[..12]);
    assert_home_holds(
        &scene,
        &["the server refused"],
        &[&beginnings[..], &["unheard-of"]].concat(),
    );
}

#[test]
fn an_approval_is_for_the_secret_that_was_masked_and_no_other() {
    let scene = Scene::new();
    let mut agent = Agent::launch(&scene);
    let [right, wrong] = ["A", "B"].map(|end| format!("deploy {SHAPED_TOKEN}{end}"));
    let id = agent.asks(&right, "pending");
    let call = scene.show(&id);
    scene.cli(&format!("review {id}")).run().says(&["deploy [masked]", call.text("digest")]);
    scene.cli(&format!("approve {id} --digest {}", call.text("digest"))).text();

    for other in [&wrong, "deploy [masked]"] {
        let lookalike = scene.show(&agent.asks(other, "pending"));
        assert_eq!(lookalike["request"], call["request"]);
        assert_ne!(lookalike["digest"], call["digest"]);
    }
    assert_eq!(scene.show(&id)["state"], "approved");
    assert!(agent.may_run(&right));
    assert_eq!(scene.show(&id)["state"], "allowed");
    assert!(!agent.may_run(&right));

    // Whatever a variable holds, the person who reviews a command can see that it is really two.
    agent.shell("export ODD_TOKEN='; make deploy'; echo");
    let two = scene.show(&agent.asks("make test; make deploy", "pending"));
    assert_eq!(two["request"]["command"], "make test; [masked] [masked]");
    agent.end().exits(0);
    scene.assert_audits_clean();
    assert_home_holds(&scene, &["deploy [masked]"], &[SHAPED_TOKEN]);
}

#[test]
fn an_approval_of_what_a_request_chose_to_hide_is_not_for_the_plain_call() {
    let scene = Scene::new();
    let mut agent = Agent::launch(&scene);
    agent.shell("export HIDING_TOKEN=wipe-all; echo");
    let hidden = scene.show(&agent.asks("make wipe-all", "pending"));
    assert_eq!(hidden["request"]["command"], "make [masked]");
    scene
        .cli(&format!("approve {} --digest {}", hidden.text("receipt"), hidden.text("digest")))
        .text();

    agent.shell("unset HIDING_TOKEN; echo");
    let plain = scene.show(&agent.asks("make wipe-all", "pending"));
    assert_eq!(plain["request"]["command"], "make wipe-all");
    assert_eq!(scene.show(hidden.text("receipt"))["state"], "approved");
    agent.end().exits(0);
}

#[test]
fn a_policy_can_keep_only_the_digest_of_a_file_that_nobody_has_to_review() {
    let scene = Scene::new();
    let rule = "[[rules]]\ndecision = 'allow'\nkind = 'write'\npath = 'src/**'";
    sign_policy(&scene, "", rule);
    let mut agent = Agent::launch(&scene);
    let mut write = |name: &str, text: &str, state: &str| {
        let path = scene.work.join(name);
        let (_, mut call) = agent.uses("Write", json!({"file_path": path, "content": text}));
        assert_eq!((call.text("state"), &call["request"]["paths"]), (state, &json!([path])));
        assert_eq!(call["request"]["arguments"]["file_path"], json!(path));
        call["request"]["arguments"]["content"].take()
    };
    assert_eq!(write("src/a", "kept by default", "allowed"), "kept by default");

    sign_policy(&scene, "written_files = 'digest'", rule);
    let text = "résumé of a long file";
    scene.write("text", text);
    let sha256 = scene.program("sha256sum").args(["text"]).text();
    let digest = json!({"bytes": 23, "sha256": sha256[..64]});
    assert_eq!(write("src/b", text, "allowed"), digest);
    assert_eq!(write(".claude/settings.json", text, "denied"), digest);
    assert_eq!(write("README", "for a person to read", "pending"), "for a person to read");
    agent.end().exits(0);
    scene.assert_audits_clean();
    assert_home_holds(&scene, &["kept by default", "for a person to read"], &[text]);
}
