//! The shell grammar. No text may hide the command before it, or the one after a here-document that quotes it.

use std::sync::LazyLock;

use checkrein_policy::{Policy, ToolKind, Verdict};

use super::judging::{judge, read};

const RULES: &str = r#"
default = "pass"
unclear = "ask"
rules = [{ decision = "deny", runs = "effect go" }]
"#;
static POLICY: LazyLock<Policy> = LazyLock::new(|| read(RULES).expect("it is valid"));

pub fn run(text: &str) {
    let verdict = |command: String| judge(&POLICY, ToolKind::Shell, &command).verdict;
    assert!(verdict(format!("effect go\n{text}")) >= Verdict::Ask);
    if !text.contains("END") {
        assert!(verdict(format!("cat <<'END'\n{text}\nEND\neffect go")) >= Verdict::Ask);
    }
}
