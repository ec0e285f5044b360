//! The pages of `docs/reference`, made from the binary and its source.
//!
//! Each test fails if its page has drifted from the code. `CHECKREIN_BLESS=1` rewrites the page instead.

mod schema;
mod source;

use std::fs;
use std::path::Path;

use serde_json::Value;
use similar::TextDiff;

use super::{ROOT, read};
use crate::harness::Scene;

/// How a generated page says that it is one.
pub const NOTICE: &str = "*This page is generated from";

#[track_caller]
fn assert_current(name: &str, title: &str, origin: &str, body: &str) {
    let page = format!(
        "# {title}\n\n{NOTICE} {origin}. To change it, change that and run \
         `CHECKREIN_BLESS=1 scripts/test --test cli manual::reference`.*\n\n{}\n",
        body.trim_end()
    );
    let path = Path::new(ROOT).join("docs/reference").join(name);
    if std::env::var_os("CHECKREIN_BLESS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap();
    let difference = TextDiff::from_lines(&stored, &page).unified_diff().to_string();
    assert!(
        difference.is_empty(),
        "{name} is out of date. Run with CHECKREIN_BLESS=1.\n{difference}"
    );
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| cell.replace('\n', " ").replace('|', "\\|"));
        format!("| {} |\n", cells.join(" | "))
    };
    let body: String = rows.into_iter().map(line).collect();
    assert!(!body.is_empty(), "nothing was found for the table of {headings:?}");
    format!("{}|{}\n{body}", line(headings.map(Into::into)), "---|".repeat(N))
}

fn json_file(path: &str) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[test]
fn commands() {
    let scene = Scene::new();
    let helps = crate::promised::helps(&scene, "");
    let shared = helps[0].1.split("\n\n").find(|part| part.starts_with("Global options:")).unwrap();
    let mut body = format!("```text\n{}\n```\n", helps[0].1.trim_end());
    for (words, brief) in &helps[1..] {
        let has_details = brief.contains("For details, run:");
        let help =
            if has_details { scene.cli(&format!("help {words}")).text() } else { brief.clone() };
        let (flags, details) = help.split_once("\nDetails:\n").unwrap_or((&help, ""));
        let flags = flags.replace(&format!("\n\n{}", shared.trim_end()), "");
        body += &format!("\n## {words}\n\n```text\n{}\n```\n", flags.trim_end());
        if has_details {
            body += &format!("\n{}\n", details.trim_end());
        }
    }
    assert_current(
        "commands.md",
        "Commands",
        "the binary's help, in `src/cli/args` and `src/cli/help`",
        &body,
    );
}

#[test]
fn settings() {
    let help = Scene::new().cli("help settings").text();
    let mut entries = help.trim_end().split("\n\n");
    let opening = entries.next().unwrap();
    let rows = entries.map(|entry| {
        let (named, meaning) = entry.split_once('\n').unwrap();
        let (name, default) = named.split_once(" (default: ").unwrap_or((named, "None"));
        [format!("`{name}`"), default.trim_end_matches(')').into(), meaning.trim().into()]
    });
    let body = format!("{opening}\n\n{}", table(["Setting", "Default", "Meaning"], rows));
    assert_current(
        "settings.md",
        "Settings",
        "`checkrein help settings`, in `src/config/settings.rs`",
        &body,
    );
}

#[test]
fn mission_files() {
    let schema = json_file("docs/mission.schema.json");
    let parts = [
        ("The top of the file", &schema),
        ("`[bounds]`", &schema["properties"]["bounds"]),
        ("Each of `[parameters]`", &schema["$defs"]["parameter"]),
        ("Each step", &schema["$defs"]["step"]),
        ("A step whose action is `exec`", &schema["$defs"]["exec"]),
    ];
    let body =
        parts.map(|(title, part)| format!("## {title}\n\n{}", schema::fields(part))).join("\n");
    assert_current(
        "mission-files.md",
        "Mission files",
        "[the schema](../mission.schema.json)",
        &body,
    );
}

#[test]
fn mcp_tools() {
    let describe = |tool: &Value| {
        let (name, about) = (schema::text(&tool["name"]), schema::text(&tool["description"]));
        let takes_any =
            tool["inputSchema"]["properties"].as_object().is_some_and(|it| !it.is_empty());
        let fields = if takes_any {
            format!("{}\n", schema::fields(&tool["inputSchema"]))
        } else {
            String::new()
        };
        format!("### {name}\n\n{about}\n\n{fields}")
    };
    let body = ["", "--profile iocalc"].map(|flags| {
        let tools: String =
            crate::mcp::tools(flags).as_array().unwrap().iter().map(describe).collect();
        format!("## `{}`\n\n{tools}", format!("checkrein mcp serve {flags}").trim_end())
    });
    assert_current(
        "mcp-tools.md",
        "MCP tools",
        "the tools that the bridge lists, in `src/mcp`",
        &body.concat(),
    );
}

/// What the commands that people script against print.
const PRINTED: [(&str, &str); 17] = [
    ("A mission", "MissionView"),
    ("A receipt", "ReceiptView"),
    ("A tool call", "ToolCallView"),
    ("A session", "SessionView"),
    ("An account", "AccountView"),
    ("A grant", "GrantView"),
    ("A quarantine", "QuarantineView"),
    ("A stop", "Stopped"),
    ("A task", "TaskView"),
    ("A calculation", "CalculationView"),
    ("A refusal", "RefusedRequest"),
    ("A notice", "Notice"),
    ("An event", "EventView"),
    ("An audit", "Audit2"),
    ("An erasure", "Erased"),
    ("The status", "StatusView"),
    ("An error", "ErrorDetail"),
];

#[test]
fn http_routes_and_json() {
    let network = crate::team::Team::new().openapi();
    let console: Value = serde_json::from_str(&Scene::new().console_page("/openapi.json")).unwrap();
    let body = format!(
        "## The daemon on the network\n\n{}\n## The console\n\n{}",
        schema::routes(&network),
        schema::routes(&console)
    );
    assert_current(
        "http.md",
        "HTTP routes",
        "the two documents that are served at `/openapi.json`",
        &body,
    );

    let types = &network["components"]["schemas"];
    let objects =
        PRINTED.map(|(title, name)| format!("## {title}\n\n{}\n", schema::fields(&types[name])));
    let words = [
        "MissionState",
        "Outcome",
        "Verdict",
        "Assurance",
        "ToolCallState",
        "GrantState",
        "TaskStatus",
        "NoticeKind",
        "Rule",
    ];
    let words = words.map(|name| format!("## {name}\n\n{}\n", schema::choices(&types[name])));
    assert_current(
        "json.md",
        "JSON",
        "the types in the daemon's OpenAPI document",
        &(objects.concat() + &words.concat()),
    );
}

#[test]
fn limits() {
    let files = [
        ("Requests", "actors/src/limits.rs"),
        ("A command's step", "adapters/src/process/limits.rs"),
    ];
    let body = files.map(|(title, file)| {
        format!(
            "## {title}\n\n{}",
            table(["What", "At most", "Constant"], source::limits(&read(file)))
        )
    });
    assert_current(
        "limits.md",
        "Limits",
        "the constants in the `limits.rs` files",
        &body.join("\n"),
    );
}

#[test]
fn errors() {
    let body = format!(
        "Each row has one of the code's messages, in which `…` stands for a value. Wording can change between releases, \
         and codes do not. A code that is worked out while the program runs is not listed.\n\n{}",
        table(["Code", "Exit status", "Example"], source::errors())
    );
    assert_current("errors.md", "Error codes", "the errors that the source makes", &body);
}

#[test]
fn adapters() {
    let modules = [
        ("process", "process/mod.rs"),
        ("http", "http/mod.rs"),
        ("mcp", "mcp/mod.rs"),
        ("Agent runtimes", "runtime/mod.rs"),
        ("codex", "runtime/codex/mod.rs"),
        ("acp", "runtime/acp/mod.rs"),
        ("folder", "source/folder/mod.rs"),
        ("web", "source/web/mod.rs"),
        ("snapshots", "snapshots.rs"),
        ("noop", "noop.rs"),
    ];
    let body =
        modules.map(|(title, file)| source::module_comment(title, &format!("adapters/src/{file}")));
    assert_current(
        "adapters.md",
        "Adapters",
        "each adapter's own documentation, in `adapters/src`",
        &body.join("\n"),
    );
}

#[test]
fn postgresql() {
    let modules =
        [("The store", "mod.rs"), ("Connecting", "database/mod.rs"), ("Several hosts", "route.rs")];
    let body = modules.map(|(title, file)| {
        source::module_comment(title, &format!("events/src/store/postgres/{file}"))
    });
    let origin = "the store's own documentation, in `events/src/store/postgres`";
    assert_current("postgresql.md", "The PostgreSQL store", origin, &body.join("\n"));
}

#[test]
fn clients_tools() {
    let body = source::module_comment("Their names and kinds", "src/hook/tools/mod.rs");
    assert_current(
        "clients-tools.md",
        "Coding clients' tools",
        "the hook's own documentation, in `src/hook/tools`",
        &body,
    );
}
