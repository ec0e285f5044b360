use super::*;

#[test]
fn a_script_turns_its_input_into_a_value() {
    let guest =
        Guest { input: r#"{"a": [1, "é😀\u0000"]}"#, ..js("return [input.a, await 2] // done") };
    assert_eq!(value(guest), r#"[[1,"é😀\u0000"],2]"#);
    assert_eq!(value(js("")), "null");
    assert_eq!(value(js("const input = 3; return input")), "3");
}

#[test]
fn the_example_runs() {
    let code = std::fs::read_to_string(in_workspace("examples/compute/median.js")).unwrap();
    assert_eq!(
        value(Guest { input: r#"{"numbers": [3, 1, 4, 10]}"#, ..js(&code) }),
        r#"{"count":4,"median":3.5}"#
    );
}

#[test]
fn exceptions_come_back_with_their_line() {
    for (code, words, line) in [
        ("1;\n2;\nthrow new RangeError('far')", "RangeError: far", Some(3)),
        ("null.x", "TypeError", Some(1)),
        ("await 1;\nconst f = () =>\n  missing;\nf()", "ReferenceError: missing", Some(3)),
        ("1;\nJSON.parse('\\n\\n\\n{');\n3;\n4", "SyntaxError", Some(2)),
        ("1;\nlet = = 2;\n3", "SyntaxError", Some(2)),
        ("1;\nif (1) {", "SyntaxError", Some(2)),
        ("}, function () {", "SyntaxError", None),
        ("1;\nawait research('denied');\n3", "Error: no grant (not_granted). Ask.", Some(2)),
        ("throw {why: 1}", r#"uncaught {"why":1}"#, None),
        ("throw null", "uncaught null", None),
    ] {
        assert_eq!(assert_fault(js(code), "exception", words).line, line, "{code}");
    }
    assert_fault(Guest { code: b"\xff", ..js("") }, "exception", "UTF-8");
    assert!(
        assert_fault(js("throw Error('é'.repeat(1e5))"), "exception", "é…").message.len() < 1100
    );
}

#[test]
fn research_resolves_rejects_or_ends_the_run() {
    let code =
        "const refusal = (locator) => research(locator).catch((e) => [e instanceof Error, e.code]);
        return [(await research('a/b')).data, (await research('x'.repeat(2048))).coverage,
            await refusal('denied'), await refusal(1), await refusal('é'.repeat(1025))]";
    let (ran, host) = run_with(js(code), TestHost::default());
    let expected = json!([
        "a/b",
        "complete",
        [true, "not_granted"],
        [true, "bad_locator"],
        [true, "bad_locator"]
    ]);
    assert_eq!(ran.value, Ok(expected.to_string()));
    assert_eq!(host.reads, ["a/b", &"x".repeat(2048), "denied"]);
    assert_fault(js("try { await research('fatal') } catch {} return 1"), "diverged", "recording");
}

#[test]
fn the_console_shows_values_and_outlives_a_fault() {
    let code = "const loop = {}; loop.loop = loop;
        console.log('a', 1, [2], undefined, 3n, null); console.info(); console.warn(loop);
        console.error(new TypeError('no')); for (;;);";
    let ran = run_with(js(code), TestHost::stopping_after(100)).0;
    assert_eq!(ran.console, "a 1 [2] undefined 3 null\n\n[object]\nTypeError: no\n");
    assert_eq!(ran.value.unwrap_err().code, "stopped");
}

#[test]
fn the_run_ends_when_the_body_settles() {
    assert_eq!(value(js("(async () => { for (;;) await 0 })(); await 0; return 1")), "1");
    assert_fault(js("await new Promise(() => {})"), "never_settled", "promise");
}

#[test]
fn values_that_json_cannot_hold_are_refused() {
    let nested =
        |levels| format!("let v = '[\\\"['; for (let i = 0; i < {levels}; i++) v = [v]; return v");
    assert!(value(js(&nested(100))).starts_with("[[["));
    assert_fault(js(&nested(101)), "bad_output", "100 levels");
    for code in
        ["return 1n", "return () => 1", "const a = []; a.push(a); return a", r"return '\ud800'"]
    {
        assert_fault(js(code), "bad_output", "JSON");
    }
}

#[test]
fn nothing_ambient_is_in_reach() {
    let code = "return ['setTimeout', 'setInterval', 'fetch', 'require', 'process', 'std', 'os', 'print', 'crypto', 'log', 'read']
        .filter((name) => name in globalThis)";
    assert_eq!(value(js(code)), "[]");
    assert_fault(js("await import('os')"), "exception", "os");
}

#[test]
fn time_is_the_hosts_and_in_utc() {
    let code = "return [Date.now(), new Date().toISOString(), Math.round(performance.now()),
        new Date(2020, 6, 1).getTime(), new Date(0).getTimezoneOffset()]";
    assert_eq!(
        value(js(code)),
        r#"[1700000000001,"2023-11-14T22:13:20.002Z",1700000000003,1593561600000,0]"#
    );
}

#[test]
fn randomness_follows_the_seed_alone() {
    let guest = js("return Array.from({length: 1000}, Math.random)");
    assert_eq!(value(guest), value(guest));
    assert_eq!(
        run_with(guest, TestHost { ticks: 99, ..TestHost::default() }).0.value,
        Ok(value(guest))
    );
    let zeros = value(Guest { seed: [0; 16], ..guest });
    assert_ne!(zeros, value(Guest { seed: 1u128.to_be_bytes(), ..guest }));
    let draws: Vec<f64> = serde_json::from_str(&zeros).unwrap();
    assert!(draws.iter().all(|draw| (0.0..1.0).contains(draw)));
    assert!((450.0..550.0).contains(&draws.iter().sum::<f64>()));
}

#[test]
fn nothing_is_left_for_the_next_run() {
    let guest = js(
        "const seen = [globalThis.mark, [].mark]; globalThis.mark = Object.prototype.mark = 1; return seen",
    );
    assert_eq!([value(guest), value(guest)], ["[null,null]"; 2]);
}

#[test]
fn host_calls_leak_no_memory() {
    let code = "for (let i = 0; i < 500; i++) await research('x'.repeat(2000)); return 1";
    assert_eq!(value(Guest { heap_bytes: 256 << 10, ..js(code) }), "1");
}
