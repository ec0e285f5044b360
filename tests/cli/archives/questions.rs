//! Lists, filters, replays, events and the report, with no home.

use std::fs;

use checkrein::events::store::{Detail, Entries, MemoryStore, Source};
use checkrein::events::{Chain, Draft, Event, Head, OperatorKey, Record, event::Decision};
use checkrein::replay::{Archive, Rule, audit_against};
use checkrein::view::EventView;
use serde_json::{Value, json};

use super::ids;
use crate::harness::agent::Agent;
use crate::harness::{DevTools, Json, Scene, eventually, shell_mission};

/// The operator's own mission, an agent's that the operator approved, one that was rejected, and three tool calls.
fn a_day(scene: &Scene) -> ([String; 3], String) {
    let own = scene.ran("--account site -- true").text("mission").to_owned();
    scene.grant("--for 1h --agent clerk");
    scene.write("mission.json", shell_mission(&["false"]).to_string());
    let agents = scene.approve(&scene.cli("propose mission.json --json").agent("clerk").json());
    scene.cli(&format!("start {agents} --wait")).run().exits(1);
    let rejected = scene.propose(&shell_mission(&["true"])).text("mission").to_owned();
    scene.cli(&format!("reject {rejected} --reason Later")).text();
    scene.cli("propose mission.json").agent("nobody").run().exits(3);
    scene.write("policy.toml", "default = \"ask\"\n[[rules]]\ncommand = \"ls\"\ndecision = \"allow\"\n[[rules]]\ncommand = \"rm\"\ndecision = \"deny\"");
    scene.cli("policy approve coder policy.toml").text();
    let mut agent = Agent::launch(scene);
    assert_eq!(["ls", "rm x", "make"].map(|it| agent.may_run(it)), [true, false, false]);
    let call = agent.newest_call();
    scene.cli(&format!("approve {} --digest {}", call.text("receipt"), call.text("digest"))).text();
    let session = agent.session.clone();
    agent.end();
    scene.cli("export log.archive").text();
    ([own, agents, rejected], session)
}

#[test]
fn an_archive_answers_as_the_live_log_does_and_makes_no_home() {
    let scene = Scene::with_site();
    let ([own, agents, _], session) = a_day(&scene);
    let lists = "missions,receipts,accounts,grants,quarantine,refusals,calls,sessions,answers,log,task list,standing list,operator list,token list,research list,policy show coder";
    let single = [
        format!("show {own}"),
        format!("why {agents}"),
        format!("why {session}"),
        "show site".into(),
    ];
    for words in lists.split(',').chain(single.iter().map(String::as_str)) {
        let live = scene.cli(&format!("{words} --json")).json();
        assert_eq!(
            scene.as_stranger(&format!("{words} --json --archive log.archive")).json(),
            live,
            "{words}"
        );
    }
    scene.as_stranger("stop --all --archive log.archive --json").fails(2, "bad_usage");
    scene.as_stranger("missions --archive absent --json").fails(2, "archive_unreadable");
    scene.as_stranger("missions --archive policy.toml --json").fails(1, "not_an_archive");
    assert!(!scene.user_home.join("no-home").exists());
}

#[test]
fn work_is_found_by_who_proposed_it_and_who_signed() {
    let scene = Scene::with_site();
    let ([own, agents, rejected], session) = a_day(&scene);
    let me = scene.cli("operator list --json").json()[0].clone();
    let ask =
        |words: &str| scene.as_stranger(&format!("{words} --archive log.archive --json")).json();
    for (filter, expected) in [
        (format!("--approver {}", me.text("name")), vec![&*own, &agents]),
        (
            format!("--approver {} --outcome failed", me.text("fingerprint").to_uppercase()),
            vec![&*agents],
        ),
        (format!("--proposer {}", me.text("name")), vec![&*own, &rejected]),
        ("--proposer clerk --since 1h".into(), vec![&*agents]),
        ("--self-approved".into(), vec![&*own]),
        ("--self-approved --until 1h".into(), vec![]),
        ("--approver nobody".into(), vec![]),
    ] {
        assert_eq!(ids(&ask(&format!("missions {filter}")), "mission"), expected, "{filter}");
    }
    assert_eq!(ids(&ask("receipts --self-approved"), "mission"), [own]);
    let signed = ask(&format!("calls --approver {} --session {session}", me.text("name")));
    assert_eq!(
        (signed.as_array().unwrap().len(), &signed[0]["request"]["command"]),
        (1, &json!("make"))
    );
    assert_eq!(ask("sessions --outcome unknown"), json!([]));
    assert!(ask(&format!("log --session {session}")).each("kind").contains(&"tool-call-approved"));
}

#[test]
fn a_replay_has_all_work_and_tells_what_changed_between_two_points() {
    let scene = Scene::with_site();
    let ([_, agents, rejected], session) = a_day(&scene);
    let stood = scene.as_stranger("replay log.archive --json").json();
    assert_eq!(ids(&stood["sessions"], "session"), [session]);
    assert_eq!(["tool_calls", "refusals"].map(|it| stood[it].as_array().unwrap().len()), [3, 1]);
    let events = scene.cli("log --json").json();
    let at = |kind: &str, mission: &str| {
        events
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == kind && it["mission"] == mission)
            .unwrap()["position"]
            .clone()
    };
    let (from, to) = (at("mission-approved", &agents), at("mission-rejected", &rejected));
    let changes =
        scene.as_stranger(&format!("replay log.archive --from {from} --at {to} --json")).json();
    let told = |it: &Value| json!([it["id"], it["from"], it["to"]]);
    let told = Vec::from_iter(changes["changes"].as_array().unwrap().iter().map(told));
    assert_eq!(told, [json!([agents, "approved", "failed"]), json!([rejected, null, "rejected"])]);
    scene
        .as_stranger(&format!("replay log.archive --from {to} --at {from} --json"))
        .fails(2, "bad_usage");
}

#[test]
fn events_have_typed_fields_and_the_published_schema_is_theirs() {
    let scene = Scene::with_site();
    let ([_, agents, _], session) = a_day(&scene);
    let events = scene.cli("log --json").json();
    let last = |kind: &str| {
        events.as_array().unwrap().iter().rfind(|it| it["kind"] == kind).unwrap().clone()
    };
    let ended = last("turn-ended");
    assert_eq!(
        json!([
            ended["mission"],
            ended["account"],
            ended["agent"],
            ended["outcome"],
            ended["turn"]
        ]),
        json!([agents, "site", "clerk", "failed", 1])
    );
    let (approved, me) =
        (last("tool-call-approved"), scene.cli("operator list --json").json()[0].clone());
    assert_eq!(
        json!([approved["key"], approved["signer_name"], approved["session"]]),
        json!([me["fingerprint"], me["name"], session])
    );
    assert_eq!(last("mission-approved")["grant"], last("grant-issued")["grant"]);

    let (path, schema) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/docs/event.schema.json"),
        schemars::schema_for!(EventView),
    );
    if std::env::var_os("CHECKREIN_BLESS").is_some() {
        fs::write(path, format!("{:#}\n", schema.as_value())).unwrap();
    }
    assert_eq!(
        &serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap(),
        schema.as_value()
    );
}

#[test]
fn an_audit_judges_calls_again_and_holds_the_log_to_signers_and_several_checkpoints() {
    let scene = Scene::with_site();
    fs::create_dir(scene.work.join("kept")).unwrap();
    scene.ran("-- true");
    scene.cli("checkpoint kept/first").text();
    a_day(&scene);
    let me = scene.cli("operator list --json").json()[0].text("fingerprint").to_owned();
    scene.cli("checkpoint kept/second").text();
    let audit = scene
        .as_stranger(&format!("audit log.archive --checkpoint kept --signer {me} --json"))
        .json();
    assert_eq!(
        (audit["checkpoints"].as_array().unwrap().len(), &audit["rejudged"]["matched"]),
        (2, &json!(3))
    );
    scene.as_stranger("audit log.archive --signer 00ff").run().exits(1).says(&["rule signer"]);

    // The same log, in which the call that was denied is let through.
    let archive = Archive::open(&scene.work.join("log.archive"), |_| {}).unwrap();
    let mut entries = Vec::new();
    for entry in Entries::new(&archive, 1..=archive.head().unwrap(), Detail::WithContent) {
        let Record { envelope: at, event, content, .. } =
            Record::decode(entry.as_ref().unwrap()).unwrap();
        match event {
            Event::ToolCalled(mut call) if call.decision == Decision::Deny => {
                call.decision = Decision::Allow;
                let head = Head { position: at.position - 1, hash: at.previous };
                let mut chain =
                    Chain { log: at.log, partition: at.partition, epoch: at.epoch, head };
                entries.push(
                    chain.link(Draft::new(call).with(content).by(at.by.unwrap()), at.time, 0).1,
                );
                break;
            }
            _ => entries.push(entry.unwrap()),
        }
    }
    let audit = audit_against(&MemoryStore::from_iter(entries), None, |_| {}).unwrap();
    assert_eq!(Vec::from_iter(audit.violations.iter().map(|it| it.rule)), [Rule::Judgement]);
}

#[test]
fn the_report_opens_with_what_matters_and_has_every_event_in_order() {
    let scene = Scene::with_site();
    let ([own, agents, rejected], session) = a_day(&scene);
    scene.as_stranger("audit log.archive --html").text();
    let page = fs::read_to_string(scene.work.join("audit.html")).unwrap();
    let section = |title: &str| page.split("<h2>").find(|it| it.starts_with(title)).unwrap();
    assert!(
        section("Self-approvals").contains(&own) && !section("Self-approvals").contains(&agents)
    );
    assert!(
        [&*rejected, "Later", "by operator", "rm x", "no_grant"]
            .iter()
            .all(|it| section("Refusals").contains(it))
    );
    assert!(
        section("Changes of keys").contains("policy-approved")
            && section("Unknowns").contains("None.")
    );
    let mut rest = section("Every event");
    for event in scene.cli("log --json").json().as_array().unwrap() {
        let line = format!(
            "{}</time> <span class=\"soft\">#{}</span> <strong>{}",
            event.text("time"),
            event["position"],
            event.text("kind")
        );
        rest =
            rest.split_once(&line).unwrap_or_else(|| panic!("{line} is absent or out of order")).1;
    }
    assert!(section("Every event").contains(&session));
}

#[test]
fn in_a_browser_the_report_fits_a_phone_and_is_searched_by_whole_ids() {
    let scene = Scene::with_site();
    let ([own, ..], session) = a_day(&scene);
    let second = OperatorKey::generate().public();
    scene.cli(&format!("operator add second {second}")).text();
    scene.cli("operator revoke second").text();
    scene.cli("audit --html report.html").text();
    let mut wanted = vec![own, session, "operator-revoked".into(), second.fingerprint()];
    wanted
        .extend(scene.cli("receipts --json").json().each("receipt").into_iter().map(String::from));

    let mut browser = DevTools::start();
    let phone = json!({"width": 380, "height": 640, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", phone).unwrap();
    browser
        .call(
            "Page.navigate",
            json!({"url": format!("file://{}/report.html", scene.work.display())}),
        )
        .unwrap();
    let mut eval = |script: String| {
        let done =
            browser.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        done.unwrap_or_default()["result"]["value"].take()
    };
    eventually("the report", || {
        eval("document.title === 'Checkrein audit' && document.readyState".into()) == "complete"
    });
    let not_found =
        eval(format!("{}.filter(text => !find(text, true, false, true))", json!(wanted)));
    assert_eq!(
        (not_found, eval("document.documentElement.scrollWidth <= innerWidth".into())),
        (json!([]), json!(true))
    );
}

#[test]
fn a_second_question_about_a_long_archive_uses_the_rows_of_the_first() {
    let scene = Scene::new();
    scene.cli("enroll quiet --adapter noop").text();
    scene.cli("grant quiet --allow echo --for 1h").text();
    scene.write(
        "long.json",
        json!({"account": "quiet", "steps": vec![json!({"action": "echo"}); 700]}).to_string(),
    );
    (0..3).for_each(|_| drop(scene.ran("long.json")));
    scene.cli("export log.archive").text();
    let cache = scene.user_home.join("cache");
    let ask = || {
        ids(
            &scene
                .as_stranger("missions --json --archive log.archive")
                .env("XDG_CACHE_HOME", &cache)
                .json(),
            "mission",
        )
    };
    let cached = || {
        let file = fs::read_dir(cache.join("checkrein/archives")).unwrap().next().unwrap().unwrap();
        (file.path(), std::os::unix::fs::DirEntryExt::ino(&file))
    };
    assert_eq!(ask(), scene.missions());
    let first = cached();
    assert_eq!((ask(), cached()), (scene.missions(), first.clone()));
    fs::write(&first.0, "damaged").unwrap();
    assert_eq!(ask(), scene.missions());
    assert_ne!(cached(), first);
}
