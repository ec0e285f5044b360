//! The policy reader and the judge. An input is a command line or a path, and then perhaps a zero byte and a policy in TOML.
#![no_main]

use std::sync::LazyLock;

use checkrein_events::event::Decision;
use checkrein_policy::{Policy, STARTER_POLICY, ToolKind, ToolUse};

static STARTER: LazyLock<Policy> = LazyLock::new(|| read(STARTER_POLICY).expect("it is valid"));

fn read(text: &str) -> Option<Policy> {
    Policy::read(&toml::from_str(text).ok()?).ok()
}

fn call(kind: ToolKind, command: Option<String>, paths: Vec<String>) -> ToolUse {
    ToolUse {
        tool: "Tool".into(),
        kind,
        command,
        paths,
        cwd: "/home/ada/app".into(),
        root: "/home/ada/app".into(),
        home: Some("/home/ada".into()),
        arguments: Default::default(),
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, policy) = input.split_once('\0').unwrap_or((input, ""));
    let policy = read(policy);
    let policy = policy.as_ref().unwrap_or(&STARTER);
    policy.judge(&call(ToolKind::Shell, Some(text.into()), Vec::new()));
    policy.judge(&call(ToolKind::Write, None, vec![text.into()]));

    let after_denied = call(ToolKind::Shell, Some(format!("sudo a; {text}")), Vec::new());
    assert_eq!(STARTER.judge(&after_denied).decision, Decision::Deny);
});
