//! Runbooks that are wrong, and the schema for mission files.

use serde_json::{Value, json};

use super::{ROOT, mark, step};
use crate::harness::{Json, Scene};

const VALIDATE: &str = "
import json, sys, tomllib, jsonschema
schema = json.load(open(sys.argv[1]))
jsonschema.Draft202012Validator.check_schema(schema)
for name in sys.argv[2:]:
    document = (tomllib if name.endswith('.toml') else json).load(open(name, 'rb'))
    print(jsonschema.Draft202012Validator(schema).is_valid(document))";

fn fit_the_schema(scene: &Scene, files: impl IntoIterator<Item = String>) -> Vec<bool> {
    let python = scene.program(&format!("{ROOT}/target/tools/mcp-python/bin/python"));
    let said = python
        .args(["-c", VALIDATE, &format!("{ROOT}/docs/mission.schema.json")])
        .args(files)
        .text();
    said.lines().map(|line| line == "True").collect()
}

#[test]
fn each_fault_is_named_with_its_field_and_the_schema_finds_those_of_shape() {
    let scene = Scene::new();
    let with = |step: Value| json!({"parameters": {"v": {"pattern": r"\d", "default": "1"}}, "steps": [mark("{{v}}"), step]});
    let parameter = |table: Value| json!({"parameters": {"v": table}, "steps": [mark("{{v}}")]});
    let plain = |fields| with(step("true", fields));
    let faults = [
        (with(step("echo {{v}}", json!({}))), "value_as_code", "steps[1].argv[2]", false),
        (
            with(json!({"action": "exec", "argv": ["{{v}}"]})),
            "value_as_code",
            "steps[1].argv[0]",
            false,
        ),
        (with(mark("{{vv}}")), "unknown_value", "steps[1].argv", false),
        (with(mark(&"{{v}}".repeat(257))), "too_large", "steps[1].argv", false),
        (
            plain(json!({"name": "own", "output": ".", "args": ["{{own}}"]})),
            "unknown_value",
            "steps[1].argv",
            false,
        ),
        (plain(json!({"cwd": "{{v}}"})), "bad_runbook", "steps[1].cwd", false),
        (plain(json!({"name": "v"})), "bad_runbook", "steps[1].name", false),
        (plain(json!({"service": true})), "bad_runbook", "steps[1].service", false),
        (plain(json!({"timeout": "soon"})), "bad_duration", "steps[1].timeout", false),
        (plain(json!({"input": "absent"})), "pin_unreadable", "steps[1].pin", false),
        (plain(json!({"name": "a b"})), "bad_runbook", "steps[1].name", true),
        (plain(json!({"output": "."})), "bad_runbook", "steps[1].output", true),
        (plain(json!({"ready": "up"})), "bad_runbook", "steps[1].ready", true),
        (plain(json!({"servise": true})), "unknown_field", "steps[1].servise", true),
        (plain(json!({"values": {"v": "x"}})), "unknown_field", "steps[1].values", true),
        (parameter(json!({"pattern": r"\d"})), "missing_value", "parameters.v", false),
        (
            parameter(json!({"pattern": r"\d", "value": "1; rm"})),
            "bad_value",
            "parameters.v.value",
            false,
        ),
        (
            parameter(json!({"pattern": "(", "value": "1"})),
            "bad_pattern",
            "parameters.v.pattern",
            false,
        ),
        (parameter(json!({"value": "1"})), "missing_field", "parameters.v.pattern", true),
        (parameter(json!("1")), "wrong_type", "parameters.v", true),
        (
            json!({"parameters": {"v": {"pattern": ".", "value": "1"}}, "steps": [mark("x")]}),
            "bad_runbook",
            "parameters.v",
            false,
        ),
        (
            json!({"on_failure": [mark("x")], "bounds": {"turns": 1, "actions": ["exec"]}}),
            "bad_runbook",
            "on_failure",
            true,
        ),
    ];
    for (index, (runbook, code, field, _)) in faults.iter().enumerate() {
        scene.write(format!("{index}.json"), runbook.to_string());
        let error = scene.cli(&format!("run {index}.json --dry-run --json")).fails(2, code);
        assert!(
            error.text("message").starts_with(&format!("{index}.json:1: {field}: ")),
            "{error}"
        );
    }
    let fits = fit_the_schema(&scene, (0..faults.len()).map(|index| format!("{index}.json")));
    assert_eq!(fits, faults.map(|(.., is_of_shape)| !is_of_shape));
    scene.runbook(&with(mark("x")), "--set w=1").fails(2, "unknown_parameter");
    assert!(scene.lines("trail").is_empty());
}

#[test]
fn the_examples_fit_the_schema_and_it_has_the_fields_that_the_runtime_takes() {
    let scene = Scene::new();
    let examples = ["open", "snapshot", "valley", "release/release"]
        .map(|it| format!("{ROOT}/examples/{it}.toml"));
    assert_eq!(fit_the_schema(&scene, examples), [true; 4]);
    let schema: Value =
        serde_json::from_slice(&std::fs::read(format!("{ROOT}/docs/mission.schema.json")).unwrap())
            .unwrap();
    let unknown = json!({"zzzzzzzzzz": 1});
    for (described, mission) in [
        (&schema, unknown.clone()),
        (&schema["$defs"]["exec"], json!({"steps": [step("true", unknown)]})),
    ] {
        let error = scene.runbook(&mission, "").fails(2, "unknown_field");
        let taken =
            error.text("hint").rsplit(": ").next().unwrap().trim_end_matches('.').split(", ");
        let described =
            described["properties"].as_object().unwrap().keys().filter(|it| *it != "action");
        assert_eq!(
            std::collections::BTreeSet::from_iter(taken),
            described.map(String::as_str).collect()
        );
    }
}
