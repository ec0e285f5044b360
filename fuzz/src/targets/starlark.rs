//! The reader of Codex's rules, which can come with a project.

#[allow(dead_code, reason = "its own crate uses the rest")]
#[path = "../../../src/clients/starlark.rs"]
mod reader;

pub const SEEDS: &[&str] = &[
    "prefix_rule(\n  pattern = ['git', [\"push\", r'''a\\b''']], # Why.\n  decision = \"prompt\",\n)\nx = 1\n",
];

pub fn run(text: &str) {
    for call in reader::statements(text).into_iter().filter_map(|statement| statement.call) {
        let _ = call.argument("pattern", 0);
    }
}
