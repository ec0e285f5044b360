//! What is written, and what survives it.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::*;
use crate::harness::Json;

const LIVED_IN: [(&str, &str); 7] = [
    (
        ".codex/config.toml",
        "# mine\nmodel = 'o9'  # why\n\n[projects.\"/src\"]\ntrust_level = \"trusted\"\n\n\
         [mcp_servers.other]\ncommand = \"x\"\nenv = { KEY = \"hunter2\" } # hunter2\n",
    ),
    (".codex/hooks.json", r#"{"hooks":{"PreToolUse":[{"hooks":[{"command":"a hunter2"}]}]}}"#),
    (".claude.json", "{\n  \"z\": 1.0,\n  \"mcpServers\": {},\n  \"key\": \"hunter2\"\n}"),
    (".claude/settings.json", "{\n\t\"env\": {},\n\t\"key\": \"hunter2\"\n}\n"),
    (".cursor/mcp.json", "{}\n"),
    (".cursor/hooks.json", "{\n  \"version\": 1\n}\n"),
    (
        ".config/opencode/opencode.jsonc",
        "// mine\n{\n  \"mcp\": {\n    \"other\": { \"key\": \"hunter2\" }, // hunter2\n  },\n}\n",
    ),
];

#[test]
fn a_second_install_changes_nothing_and_uninstall_brings_the_bytes_back() {
    let manners: [fn(&str) -> String; 3] = [
        |text| text.to_owned(),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ];
    for manner in manners {
        let scene = Scene::new();
        LIVED_IN.iter().for_each(|(name, text)| put(&scene, name, manner(text)));
        let original = snapshot(&scene);
        assert_eq!(install(&scene, "")["providers"].each("provider"), PROVIDERS);
        let installed = snapshot(&scene);
        assert!(installed.values().all(|text| text.contains(&binary())), "{installed:#?}");
        assert_eq!(install(&scene, "")["changed"], false);
        assert_eq!(snapshot(&scene), installed);
        assert_eq!(scene.cli("mcp uninstall --json").json()["changed"], true);
        assert_eq!(snapshot(&scene), original);
    }
}

#[test]
fn new_files_are_private_hold_no_context_and_go_with_the_registration() {
    let scene = Scene::new();
    for provider in PROVIDERS {
        let install = scene.cli(&format!("mcp install {provider}"));
        install
            .env("CHECKREIN_MISSION", "m-1")
            .run()
            .exits(0)
            .says(&["created", "checkrein launch"]);
    }
    let context = ["CHECKREIN_SOCKET", "CHECKREIN_AGENT", "CHECKREIN_MISSION"];
    let mut stdio = json!({"type": "stdio", "command": binary(), "args": ARGS});
    assert_eq!(settings(&scene, ".claude.json"), json!({"mcpServers": {"checkrein": stdio}}));
    stdio["env"] = context.iter().map(|name| (*name, format!("${{env:{name}}}"))).collect();
    assert_eq!(settings(&scene, ".cursor/mcp.json"), json!({"mcpServers": {"checkrein": stdio}}));
    assert_eq!(
        settings(&scene, ".codex/config.toml")["mcp_servers"]["checkrein"],
        json!({"command": binary(), "args": ARGS, "env_vars": context})
    );
    assert_eq!(
        settings(&scene, ".config/opencode/opencode.json")["mcp"]["checkrein"],
        json!({"type": "local", "command": [binary(), ARGS[0], ARGS[1], ARGS[2]], "codemode": false})
    );
    for file in snapshot(&scene).keys() {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    scene.cli("mcp uninstall").run().exits(0);
    assert_eq!(snapshot(&scene), BTreeMap::new());
}

#[test]
fn each_override_moves_the_files() {
    for (provider, variable, files) in [
        ("claude", "CLAUDE_CONFIG_DIR", [".claude.json", "settings.json"]),
        ("codex", "CODEX_HOME", ["config.toml", "hooks.json"]),
        ("opencode", "OPENCODE_CONFIG_DIR", ["opencode.json", "plugins/checkrein.js"]),
        (
            "opencode",
            "XDG_CONFIG_HOME",
            ["opencode/opencode.json", "opencode/plugins/checkrein.js"],
        ),
    ] {
        let scene = Scene::new();
        let folder = scene.user_home.join("moved");
        scene.cli(&format!("mcp install {provider}")).env(variable, &folder).run().exits(0);
        assert_eq!(Vec::from_iter(snapshot(&scene).into_keys()), files.map(|it| folder.join(it)));
    }
    let scene = Scene::new();
    scene.cli("mcp install codex").env("CODEX_HOME", "").run().exits(0);
    assert!(text(&scene, ".codex/config.toml").contains("checkrein"));
}

#[test]
fn opencode_2_gets_its_own_shape() {
    let (scene, file) = (Scene::new(), ".config/opencode/opencode.json");
    let original = r#"{"mcp": {"servers": {"other": {"type": "remote"}}}}"#;
    put(&scene, file, original);
    install(&scene, "opencode");
    assert_eq!(settings(&scene, file)["mcp"]["servers"]["checkrein"]["command"][0], binary());
    scene.cli("mcp uninstall").run().exits(0);
    assert_eq!(text(&scene, file), original);
}

#[test]
fn links_and_modes_survive() {
    let scene = Scene::new();
    let (real, link) = (scene.user_home.join("dotfile"), scene.user_home.join(".claude.json"));
    put(&scene, "dotfile", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("dotfile", &link).unwrap();
    install(&scene, "claude");
    assert!(link.is_symlink() && text(&scene, "dotfile").contains("checkrein"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    // Whatever the client has since made of the file, the link must not be left dangling.
    put(&scene, "dotfile", format!("{:#}\n", settings(&scene, "dotfile")));
    scene.cli("mcp uninstall").run().exits(0);
    assert!(link.is_symlink());
    assert_eq!(settings(&scene, ".claude.json"), json!({}));
}

#[test]
fn a_refresh_keeps_what_the_user_set() {
    let scene = Scene::new();
    let config = |program: &str, more: &str| {
        format!(
            "[features]\nhooks = false\n[mcp_servers.checkrein]\ncommand = \"{program}\" # here\n\
             args = {ARGS:?}\nenabled = false\n\
             env_vars = ['MINE', {{ name = 'CHECKREIN_AGENT', source = 'local' }}{more}]\n\
             [mcp_servers.checkrein.tools.stop]\napproval_mode = 'approve'\n"
        )
    };
    put(&scene, ".codex/config.toml", config("/old/checkrein", ""));
    scene.cli("mcp install").run().exits(0).says(&["server is disabled", "Hooks are disabled"]);
    let added = r#", "CHECKREIN_SOCKET", "CHECKREIN_MISSION""#;
    assert_eq!(text(&scene, ".codex/config.toml"), config(&binary(), added));
    scene.cli("mcp uninstall").run().exits(0);
    assert_eq!(text(&scene, ".codex/config.toml"), "[features]\nhooks = false\n");
}

#[test]
fn a_dry_run_shows_a_diff_without_the_users_text() {
    let scene = Scene::new();
    LIVED_IN.iter().for_each(|(name, text)| put(&scene, name, text));
    for (command, sign) in [("install", '+'), ("uninstall", '-')] {
        let before = snapshot(&scene);
        let shown = scene.cli(&format!("mcp {command} --dry-run")).text();
        assert!(shown.contains(&format!("\n{sign}command = \"{}\"\n", binary())), "{shown}");
        let report = scene.cli(&format!("mcp {command} --dry-run --json")).json();
        assert!(report["providers"][0]["files"][0].text("diff").contains("@@"));
        assert!(!format!("{shown}{report}").contains("hunter2"), "{shown}");
        assert_eq!(snapshot(&scene), before);
        install(&scene, "");
    }
}
