use super::*;

fn returning(kind: &str, body: &str) -> String {
    format!(
        r#"(module (memory 16) (table 1 funcref) (func $run (export "run") (result {kind}) {body}))"#
    )
}

/// A module that can read, and whose memory begins with `data`.
fn with_text(data: &str, body: &str) -> String {
    format!(
        r#"(module (import "checkrein" "research" (func $research (param i32 i32) (result i64)))
            (memory (export "memory") 1) (data (i32.const 0) "{data}")
            (func (export "run") (param i32 i32) (result i64) {body}))"#
    )
}

const ECHO: &str = "(i64.or (i64.shl (i64.extend_i32_u (local.get 0)) (i64.const 32)) (i64.extend_i32_u (local.get 1)))";

#[test]
fn a_number_is_the_value() {
    for (kind, number) in
        [("i32", "-7"), ("i64", "9007199254740993"), ("f32", "0.1"), ("f64", "1e300")]
    {
        assert_eq!(value(wat(&returning(kind, &format!("{kind}.const {number}")))), number);
    }
    assert_fault(wat(&returning("f64", "f64.const nan")), "bad_output", "NaN");
    let example = std::fs::read_to_string(in_workspace("examples/compute/fibonacci.wat")).unwrap();
    assert_eq!(value(wat(&example)), "6765");
}

#[test]
fn a_binary_module_runs_and_none_of_its_prefixes_does() {
    let code = b"\0asm\x01\0\0\0\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x07\x07\x01\x03run\0\0\x0a\x06\x01\x04\0\x41\x2a\x0b";
    let binary = |code| Guest { language: Language::Wasm, code, ..js("") };
    assert_eq!(value(binary(code)), "42");
    for len in 0..code.len() {
        assert_fault(binary(&code[..len]), "bad_module", "");
    }
    assert_fault(binary(b"(module)"), "bad_module", "binary");
}

#[test]
fn a_nan_has_the_same_bits_everywhere() {
    let body = "(local f32) (i32.reinterpret_f32 (f32.div (local.get 0) (local.get 0)))";
    assert_eq!(value(wat(&returning("i32", body))), 0x7fc0_0000.to_string());
}

#[test]
fn initialize_runs_first() {
    let code = r#"(module (global (mut i32) (i32.const 0))
        (func (export "_initialize") (global.set 0 (i32.const 5)))
        (func (export "run") (result i32) global.get 0))"#;
    assert_eq!(value(wat(code)), "5");
}

#[test]
fn input_and_reads_arrive_as_json() {
    assert_eq!(value(Guest { input: r#"{"a":1}"#, ..wat(&with_text("", ECHO)) }), r#"{"a":1}"#);
    let read =
        |len: u32| with_text("fatal", &format!("(call $research (i32.const 0) (i32.const {len}))"));
    assert!(value(wat(&read(3))).contains(r#""data":"fat""#));
    assert!(value(wat(&read(2049))).contains("bad_locator"));
    assert_fault(wat(&read(5)), "diverged", "recording");
    assert_fault(wat(&read(u32::MAX)), "trap", "outside its memory");
    let in_tail_position =
        with_text("fatal", "(return_call $research (i32.const 0) (i32.const 5))");
    assert_fault(wat(&in_tail_position), "diverged", "recording");
}

#[test]
fn output_is_checked() {
    assert_fault(wat(&with_text("", "i64.const -1")), "bad_output", "outside its memory");
    assert_fault(wat(&with_text("{", "i64.const 1")), "bad_output", "not JSON");
    assert_fault(wat(&with_text(r"\ff", "i64.const 1")), "bad_output", "UTF-8");
    assert_fault(wat(&with_text(&"[".repeat(999), "i64.const 999")), "bad_output", "100 levels");
    assert_fault(wat(&with_text("", "i64.const 50000")), "output_limit", "45 KB");
}

#[test]
fn endless_work_is_interrupted() {
    for body in [
        "(loop (br 0)) unreachable",
        "return_call $run",
        "(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 1000000)) (br 0)) unreachable",
        "(loop (drop (memory.grow (i32.const 0))) (br 0)) unreachable",
        "(loop (drop (memory.grow (i32.const -1))) (br 0)) unreachable",
        "(loop (drop (table.grow (ref.null func) (i32.const 0))) (br 0)) unreachable",
    ] {
        assert_interruptible(wat(&returning("i32", body)));
    }
    assert_interruptible(wat(
        r#"(module (func (export "_initialize") (loop (br 0))) (func (export "run") (result i32) unreachable))"#,
    ));
}

#[test]
fn a_stop_does_not_wait_for_the_compiler() {
    // Each branch searches every enclosing block for its label, and the module is invalid anyway.
    let slow =
        returning("i32", &format!("block $a {} {}", "block ".repeat(4000), "br $a ".repeat(4000)));
    let ran = run_with(wat(&slow), TestHost::stopping_after(1)).0;
    assert_eq!(ran.value.unwrap_err().code, "stopped");
}

#[test]
fn a_step_larger_than_a_slice_completes_once() {
    let body = "(drop (memory.grow (i32.const 400)))
        (memory.fill (i32.const 0) (i32.const 1) (i32.const 26000000))
        (i32.add (memory.size) (i32.load8_u (i32.const 25999999)))";
    assert_eq!(value(Guest { heap_bytes: 32 << 20, ..wat(&returning("i32", body)) }), "417");
}

#[test]
fn memory_and_tables_are_bounded() {
    let forever = |step| returning("i32", &format!("(loop (drop {step}) (br 0)) unreachable"));
    assert_fault(wat(&forever("(memory.grow (i32.const 1))")), "memory_limit", "2 MiB");
    assert_fault(
        wat(&forever("(table.grow (ref.null func) (i32.const 999))")),
        "memory_limit",
        "100000 elements",
    );
    assert_fault(wat("(module (memory 65536))"), "memory_limit", "2 MiB");
    assert_fault(wat("(module (table 4000000000 funcref))"), "memory_limit", "elements");
    let hoard = with_text(
        "a",
        "(loop (drop (call $research (i32.const 0) (i32.const 1))) (br 0)) unreachable",
    );
    assert_fault(wat(&hoard), "memory_limit", "2 MiB");
    let fixed = with_text("", ECHO).replace(r#""memory") 1"#, r#""memory") 1 1"#);
    assert_fault(wat(&fixed), "memory_limit", "own maximum");
}

#[test]
fn deep_recursion_and_traps_are_told_apart() {
    assert_fault(wat(&returning("i32", "call $run")), "stack_limit", "50000 calls");
    let wide = format!("(local {}) call $run", "i64 ".repeat(5000));
    assert_fault(wat(&returning("i32", &wide)), "stack_limit", "8 MiB");
    assert_fault(wat(&returning("i32", "unreachable")), "trap", "unreachable");
    assert_fault(wat(&returning("i32", "(i32.load (i32.const -1))")), "trap", "out of bounds");
}

#[test]
fn the_more_code_follows_a_call_the_less_deeply_calls_may_nest() {
    let long = "f64.sqrt ".repeat(20_000);
    let diving = |call: &str, before: &str, after: &str, depth: u32| {
        format!(
            r#"(module (type $dive (func (param i32) (result f64))) (table funcref (elem $dive))
            (func $dive (type $dive) (drop (block (result f64) f64.const 1 {before}))
                (if (result f64) (local.get 0)
                    (then (i32.sub (local.get 0) (i32.const 1)) {call}) (else f64.const 1))
                {after})
            (func (export "run") (result f64) (call $dive (i32.const {depth}))))"#
        )
    };
    for call in ["call $dive", "(call_indirect (type $dive) (i32.const 0))"] {
        let fault = assert_fault(wat(&diving(call, "", &long, 200)), "stack_limit", "104 calls");
        assert!(fault.message.ends_with("split its longest function"), "{fault:?}");
        assert_eq!(value(wat(&diving(call, "", &long, 100))), "1.0");
        assert_eq!(value(wat(&diving(call, &long, "", 200))), "1.0");
        assert_eq!(value(wat(&diving(call, "", "", 45_000))), "1.0");
    }
}

#[test]
fn a_stop_during_the_last_slice_is_not_missed() {
    let code = with_text("last", "(call $research (i32.const 0) (i32.const 4))");
    assert_fault(wat(&code), "stopped", "stopped");
}

#[test]
fn other_imports_are_refused_by_name() {
    for (from, name, kind) in [
        ("wasi_snapshot_preview1", "fd_write", "(func)"),
        ("checkrein", "approve", "(func)"),
        ("env", "research", "(func (param i32 i32) (result i64))"),
        ("env", "memory", "(memory 1)"),
    ] {
        let code = format!(r#"(module (import "{from}" "{name}" {kind}))"#);
        assert_fault(wat(&code), "forbidden_import", &format!("`{from}.{name}`"));
    }
}

#[test]
fn malformed_modules_are_refused_with_a_reason() {
    assert_eq!(
        assert_fault(wat("(module\n(func\ni32.nonsense))"), "bad_module", "unknown operator").line,
        Some(3)
    );
    for (code, words) in [
        ("(module)", "no function `run`"),
        (r#"(module (func (export "run")))"#, "`run` must be"),
        (r#"(module (func (export "run") (result i32)))"#, "type mismatch"),
        (
            r#"(module (func (export "run") (param i32 i32) (result i64) i64.const 0))"#,
            "no `memory`",
        ),
        (
            r#"(module (func (export "run") (export "_initialize") (result i32) i32.const 0))"#,
            "`_initialize` must",
        ),
        (r#"(module (import "checkrein" "research" (func)))"#, "(i32, i32) -> i64"),
        ("(module (func (loop (br 0))) (start 0))", "export it as `_initialize`"),
        ("(module (memory 1) (memory 1))", "memories"),
        (r#"(module (memory 0) (data (i32.const 1) "x"))"#, "out of bounds"),
        (&format!("(module {})", "(table 1 funcref)".repeat(5)), "tables"),
        (&format!("(module (func (local {})))", "i32 ".repeat(40_000)), "local"),
        (&"(module (func ".repeat(20_000), ""),
    ] {
        assert_fault(wat(code), "bad_module", words);
    }
    assert_fault(Guest { code: b"(\xff", ..wat("") }, "bad_module", "utf-8");
}
