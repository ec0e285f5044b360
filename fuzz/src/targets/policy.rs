//! The policy reader and the judge. An input is a command line or a path, and then perhaps a zero byte and a policy in TOML.

use std::sync::LazyLock;

use checkrein_policy::{Policy, STARTER_POLICY, ToolKind};

use super::judging::{judge, read};

static STARTER: LazyLock<Policy> = LazyLock::new(|| read(STARTER_POLICY).expect("it is valid"));

pub fn run(input: &str) {
    let (text, policy) = input.split_once('\0').unwrap_or((input, ""));
    let policy = read(policy);
    for kind in [ToolKind::Shell, ToolKind::Read, ToolKind::Write] {
        judge(policy.as_ref().unwrap_or(&STARTER), kind, text);
    }
}
