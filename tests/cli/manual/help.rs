//! The command line's help: one screen first, and the rest a step away.

use crate::harness::Scene;
use crate::promised::subcommands;

#[test]
fn the_first_help_fits_one_screen_and_names_only_real_commands() {
    let scene = Scene::new();
    let help = scene.cli("--help").text();
    assert!(help.lines().count() < 24, "{help}");
    assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
    for words in ["-h", "help", "--json --help"] {
        assert_eq!(scene.cli(words).text(), help, "{words}");
    }
    assert_eq!(String::from_utf8(scene.cli("").run().exits(2).stderr).unwrap(), help);

    let all = subcommands(&scene.cli("help all").text());
    let groups = help.split("\n\n").nth(2).unwrap().lines();
    let named =
        Vec::from_iter(groups.flat_map(|line| line.rsplit("  ").next().unwrap().split(", ")));
    assert!(named.len() > 30 && all.len() > named.len(), "{named:?}");
    assert!(named.iter().all(|name| all.iter().any(|it| it == name)), "{named:?}");
}

#[test]
fn details_are_in_help_and_in_the_man_page_and_the_flags_say_how_to_get_them() {
    let scene = Scene::new();
    let detail = "server's first list of tools is trusted";
    let brief = scene.cli("mcp trust --help").text();
    assert!(brief.contains("checkrein help mcp trust") && !brief.contains(detail), "{brief}");
    for words in ["help mcp trust", "mcp help trust", "--json help mcp trust"] {
        let full = scene.cli(words).text();
        assert!(full.contains("--yes") && full.contains(detail), "{full}");
    }
    assert!(scene.cli("man").text().contains("first list of tools is trusted"));
    assert!(scene.daemon().is_none());
}

#[test]
fn help_on_nothing_known_is_bad_usage() {
    let scene = Scene::new();
    scene.cli("help nonsense").run().exits(2);
    scene.cli("--json mcp").fails(2, "bad_usage");
}

#[test]
fn the_defaults_that_help_lists_are_accepted_as_settings() {
    let scene = Scene::new();
    let help = scene.cli("help settings").text();
    let defaults =
        help.lines().filter_map(|line| line.strip_suffix(')')?.split_once(" (default: "));
    let lines = defaults.map(|(name, value)| match value.parse::<u64>() {
        Ok(number) => format!("{name} = {number}\n"),
        Err(_) => format!("{name} = {value:?}\n"),
    });
    let settings: String = lines.collect();
    assert!(settings.contains("stop_patience = \"10s\"") && settings.contains("tasks.turns = 4"));
    scene.configure(settings + "checkpoints.command = ['true']\n");
    scene.cli("up").run().exits(0);
}
