//! What `compute` runs, and where it draws the line.

use serde_json::json;

use crate::harness::{Json, Scene, with_time_enough};

#[test]
fn a_script_awaits_logs_and_returns_a_labelled_calculation() {
    let scene = Scene::computing("");
    let code =
        "\u{feff}console.log('hi');\r\nreturn { doubled: await Promise.resolve(input.n * 2) };\r\n";
    let ran = scene.script(code, r#"--input {"n":21} --key once"#).json();
    assert_eq!(
        [&ran["label"], &ran["outcome"], &ran["value"], &ran["console"]],
        [&json!("calculation"), &json!("succeeded"), &json!({"doubled": 42}), &json!("hi\n")]
    );
    assert_eq!(scene.script(code, r#"--input {"n":21} --key once"#).json(), ran);
    let turns = scene.research_turns();
    assert_eq!((turns.len(), turns[0].text("state")), (1, "reported"));

    let mut piped = scene.cli("compute -").piped_input().spawn();
    piped.write("return typeof fetch + typeof require + typeof process");
    assert_eq!(piped.wait().exits(0).stdout, b"\"undefinedundefinedundefined\"\n");
    scene.assert_audits_clean();
}

#[test]
fn a_number_keeps_every_digit_on_its_way_in_and_out() {
    let scene = Scene::computing("");
    scene.write("echo.js", "return input");
    let ran = scene.cli("compute echo.js --input 0.12088995980580641").run().exits(0);
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "0.12088995980580641\n");
}

#[test]
fn a_rejection_that_nothing_awaits_is_dropped() {
    let code = "Promise.reject(new Error('unseen')); await 0; return 1";
    let ran = Scene::computing("").script(code, "").json();
    assert_eq!([&ran["value"], &ran["console"]], [&json!(1), &json!("")]);
}

#[test]
fn modules_run_in_either_form_and_need_no_engine() {
    let scene = Scene::new();
    scene.cli("up").env("PATH", "/nowhere").text();
    scene.write("Seven.WAT", r#"(module (func (export "run") (result i32) i32.const 7))"#);
    scene.write("seven.wasm", b"\0asm\x01\0\0\0\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x07\x07\x01\x03run\0\0\x0a\x06\x01\x04\0\x41\x07\x0b");
    scene.write("files.wat", r#"(module (import "wasi_snapshot_preview1" "fd_write" (func)))"#);
    scene.write("torn.wasm", b"\0asm\x01\0\0\0\x01\x7f");
    for (file, code) in [("files.wat", "forbidden_import"), ("torn.wasm", "bad_module")] {
        assert_eq!(
            scene.cli(&format!("compute {file} --json")).run().exits(1).json()["fault"]
                .text("code"),
            code
        );
    }
    for file in ["Seven.WAT", "seven.wasm"] {
        assert_eq!(scene.cli(&format!("compute {file} --json")).json()["value"], 7);
    }
}

#[test]
fn each_limit_has_its_own_error_and_the_next_calculation_works() {
    let scene = Scene::computing("time = \"60s\"\nheap = \"8 MiB\"\nworkers = 1");
    for (code, fault) in [
        ("const all = []; for (;;) try { all.push(new Uint8Array(1e6)) } catch {}", "memory_limit"),
        ("for (;;) console.log('x'.repeat(1000))", "output_limit"),
        ("return 'x'.repeat(45000)", "output_limit"),
        ("for (;;) await research('nothing/x').catch(() => {})", "read_limit"),
        ("\n\nnull.x", "exception"),
    ] {
        let ran = scene.script(code, "").run().exits(1).json();
        assert_eq!((ran.text("outcome"), ran["fault"].text("code")), ("failed", fault), "{ran}");
        assert!(fault != "exception" || ran["fault"]["line"] == 3, "{ran}");
        assert_eq!(scene.script("return 1 + 1", "").json()["value"], 2);
    }
    scene.script(&" ".repeat(16_001), "").fails(2, "script_limit");
    scene.write("big.wat", " ".repeat((1 << 20) + 1));
    scene.cli("compute big.wat --json").fails(2, "module_limit");
    scene.assert_audits_clean();
}

#[test]
fn code_that_runs_out_of_time_cannot_catch_that_and_the_next_calculation_works() {
    let next = with_time_enough(500, |limit_ms| {
        let scene = Scene::computing(&format!("time = \"{limit_ms}ms\"\nworkers = 1"));
        let ran = scene.script("for (;;) try { for (;;); } catch {}", "").run().exits(1).json();
        assert_eq!((ran.text("outcome"), ran["fault"].text("code")), ("failed", "time_limit"));
        let next = scene.script("return 1 + 1", "").run().json();
        scene.assert_audits_clean();
        (next["fault"]["code"] != "time_limit").then_some(next)
    });
    assert_eq!(next["value"], 2);
}

#[test]
fn a_bad_setting_is_named() {
    for (setting, field) in [
        ("heap = \"2 GiB\"", "compute.heap"),
        ("time = \"1h\"", "compute.time"),
        ("workers = 0", "compute.workers"),
    ] {
        assert_eq!(
            Scene::computing(setting).script("return 1", "").fails(2, "bad_setting")["field"],
            field
        );
    }
}

#[test]
fn a_calculation_is_evidence_of_nothing() {
    let scene = Scene::computing("");
    let research = scene.script("return 'applied'", "").json().text("research").to_owned();
    scene.cli(&format!("why {research}")).run().exits(0).says(&["None is evidence"]);
    assert_eq!(scene.cli("receipts --json").json(), json!([]));
    scene.cli("run --yes -- true").text();
    scene.cli(&format!("prove {research} proof.json")).text();
    scene.cli("verify proof.json").run().exits(0).says(&["no evidence of an effect"]);
}
