use super::*;

#[test]
fn endless_work_is_interrupted_wherever_it_hides() {
    for code in [
        "for (;;);",
        "for (;;) try { for (;;); } catch {} finally { continue }",
        "for (;;) await 0",
        "await new Promise(() => { (function again() { Promise.resolve().then(again) })() })",
        "return { then(resolve) { resolve(this) } }",
        "/(a+)+$/.test('a'.repeat(60) + '!')",
        "return { toJSON() { for (;;); } }",
        "throw Object.defineProperty(new Error(), 'message', { get() { for (;;); } })",
        "Error.prepareStackTrace = () => { for (;;); }; null.x",
        "console.log({ toJSON() { for (;;); } })",
        "for (;;) Date.now()",
        "for (;;) await research('a')",
        "Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)",
        "const bytes = new Uint8Array(1 << 20); for (;;) bytes.fill(1)",
        "}, (() => { for (;;); })(), function () {",
    ] {
        assert_interruptible(js(code));
    }
}

#[test]
fn the_way_back_up_from_a_recursion_is_checked_as_it_runs() {
    let checks_after_the_deepest_call = |steps| {
        let tail = "x = x * x;".repeat(steps);
        let code =
            format!("let x = 1; (function f(n) {{ n ? f(n - 1) : Date.now(); {tail} }})(200)");
        let (ran, host) = run_with(js(&code), TestHost::default());
        assert_eq!(ran.value.as_deref(), Ok("null"));
        host.polls_since_tick.get()
    };
    let [short, long] = [0, 1000].map(checks_after_the_deepest_call);
    assert!(long > short + 100, "{short} checks, and then {long}");
}

#[test]
fn allocation_bombs_cannot_be_caught() {
    for bomb in [
        "const all = []; for (;;) all.push(new Uint8Array(1 << 16))",
        "let list; for (;;) list = { list }",
        "'x'.repeat(1e8)",
        "new ArrayBuffer(2 ** 30)",
    ] {
        assert_fault(js(&format!("try {{ {bomb} }} catch {{}} return 1")), "memory_limit", "2 MiB");
    }
    assert_eq!(value(js("return new Uint8Array(1.8 * 2 ** 20 | 0).length > 0")), "true");
    assert_fault(js("let s = 'x'; for (;;) s += s"), "memory_limit", "2 MiB");
    let input = format!("\"{}\"", "x".repeat(3 << 20));
    assert_fault(Guest { input: &input, ..js("") }, "memory_limit", "2 MiB");
}

#[test]
fn deep_recursion_throws() {
    let roomy = |code| Guest { heap_bytes: 32 << 20, ..js(code) };
    assert_eq!(
        assert_fault(js("1;\nconst f = () => f() + 1;\nf()"), "stack_limit", "512 KiB").line,
        Some(2)
    );
    assert_eq!(value(js("const f = (n) => n && f(n - 1) + 1; return f(1000)")), "1000");
    assert_fault(roomy("eval('('.repeat(1e5))"), "stack_limit", "limit");
    let dives = [
        "(function f() { f() })()",
        "({ get a() { return this.a } }).a",
        "(function f() { [0].map(f) })()",
        "JSON.parse('['.repeat(1e5))",
        "new RegExp('(?:'.repeat(1e5))",
        "const a = []; a[0] = a; a.flat(Infinity)",
        "let p = {}; for (let i = 0; i < 2e4; i++) p = new Proxy(p, {}); p.a",
    ];
    let scripts =
        dives.map(|dive| format!("try {{ {dive} }} catch (error) {{ return error.message }}"));
    for script in &scripts {
        let message = value(roomy(script));
        assert!(message.contains("stack"), "{script} gave {message}");
    }
}

#[test]
fn value_and_console_share_one_limit() {
    let tight = |code| Guest { output_bytes: 10, ..js(code) };
    assert_eq!(value(tight("console.log('1234'); return 12345")), "12345");
    assert_fault(tight("console.log('1234'); return 123456"), "output_limit", "10 bytes");
    assert_fault(js("return 'x'.repeat(50000)"), "output_limit", "45 KB");
    let flood = run(tight("for (;;) try { console.log('ééé') } catch {}"));
    assert_eq!((flood.value.unwrap_err().code, &*flood.console), ("output_limit", "ééé\né"));
}

#[test]
fn replaced_builtins_change_nothing_for_the_host() {
    let tamper = "const Genuine = Error;
        JSON.stringify = JSON.parse = () => '{'; Promise.prototype.then = () => {};
        Array.prototype[Symbol.iterator] = String = Error = Object.assign = null;
        Object.prototype.error = 1;";
    let ran =
        run(js(&format!("{tamper} console.log([1], 2); return [(await research('a')).data]")));
    assert_eq!(ran, Ran { value: Ok(r#"["a"]"#.to_owned()), console: "[1] 2\n".to_owned() });
    assert_fault(js(&format!("{tamper} throw new Genuine('real')")), "exception", "Error: real");
    let unshowable = "throw new Proxy({}, { get() { throw 1 } })";
    assert_eq!(assert_fault(js(unshowable), "exception", "uncaught").line, None);
}
