//! What programs are written against, beside its copy in `tests/golden/interface`.
//!
//! A release may add to these, and may take nothing away. `CHECKREIN_BLESS=1` rewrites the copies after an addition.

mod shapes;
pub mod tour;

use std::fs;
use std::path::Path;

use serde_json::Value;
use similar::TextDiff;

use crate::harness::Scene;

/// These speak another protocol, or print what is not ours. The rest print JSON for scripts.
const WITHOUT_JSON: [&str; 10] = [
    "exec",
    "mcp serve",
    "mcp proxy",
    "hook",
    "launch",
    "shell",
    "completions",
    "man",
    "policy starter",
    "watch",
];

/// These need a crash or an envelope from elsewhere. `tests/cli/tasks` reads their JSON.
const NOT_TOURED: [&str; 2] = ["task settle", "task send"];

#[track_caller]
fn assert_unchanged(name: &str, found: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/interface").join(name);
    if std::env::var_os("CHECKREIN_BLESS").is_some() {
        fs::write(&path, found).unwrap();
    }
    let promised = fs::read_to_string(&path).unwrap();
    let difference = TextDiff::from_lines(&*promised, found).unified_diff().to_string();
    assert!(difference.is_empty(), "{name} has changed. See CONTRIBUTING.md.\n{difference}");
}

/// The commands that a help text lists, without `help`.
pub fn subcommands(help: &str) -> Vec<String> {
    let listed = help.split("Commands:\n").nth(1).unwrap_or_default().lines();
    let listed = listed.take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(Into::into).collect()
}

/// The command `words` and each one beneath it, with its help.
pub fn helps(scene: &Scene, words: &str) -> Vec<(String, String)> {
    let asking = if words.is_empty() { "help all".into() } else { format!("{words} --help") };
    let help = scene.cli(&asking).text();
    let beneath = subcommands(&help).into_iter();
    let beneath = beneath.flat_map(|name| helps(scene, format!("{words} {name}").trim_start()));
    std::iter::once((words.to_owned(), help)).chain(beneath).collect()
}

#[test]
fn the_help_is_as_promised() {
    let helps = helps(&Scene::new(), "");
    let shared = helps[0].1.split("\n\n").find(|part| part.starts_with("Global options:")).unwrap();
    let own = helps[1..]
        .iter()
        .map(|(words, help)| format!("\n### {words}\n{}\n", help.replace(shared, "").trim_end()));
    assert_unchanged("help.txt", &(helps[0].1.clone() + &own.collect::<String>()));
}

#[test]
fn the_json_of_every_command_is_as_promised() {
    let mut shapes = tour::with_every_kind().1;
    tour::the_rest(&mut shapes);
    let commands = helps(&Scene::new(), "");
    let leaves = commands.iter().filter(|(_, help)| subcommands(help).is_empty());
    let untried: Vec<_> = leaves
        .map(|(words, _)| &**words)
        .filter(|words| {
            !WITHOUT_JSON.contains(words) && !NOT_TOURED.contains(words) && !shapes.has(words)
        })
        .collect();
    assert!(untried.is_empty(), "add these to the tour: {untried:?}");
    assert_unchanged("json.txt", &shapes.to_string());
}

#[test]
fn the_openapi_document_is_as_promised() {
    let mut document: Value =
        serde_json::from_str(&Scene::new().console_page("/openapi.json")).unwrap();
    document["info"]["version"] = "VERSION".into();
    document["components"]["securitySchemes"]["cookie"]["name"] = "checkrein_PORT".into();
    assert_unchanged("openapi.json", &format!("{document:#}\n"));
}

#[test]
fn the_networks_openapi_document_is_as_promised() {
    let mut document = crate::team::Team::new().openapi();
    document["info"]["version"] = "VERSION".into();
    assert_unchanged("openapi-network.json", &format!("{document:#}\n"));
}

#[test]
fn the_mcp_tools_are_as_promised() {
    for (name, flags) in [("mcp-tools.json", ""), ("mcp-iocalc-tools.json", "--profile iocalc")] {
        assert_unchanged(name, &format!("{:#}\n", crate::mcp::tools(flags)));
    }
}
