//! Rules on real folders, with worktrees, links and wildcards.

use std::os::unix::fs::symlink;

use super::*;

#[track_caller]
fn git(scene: &Scene, words: &str) {
    let who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    scene.program("git").args(who).args(words.split(' ')).run().exits(0);
}

fn state(agent: &mut Agent, tool: &str, path: impl AsRef<std::path::Path>) -> Value {
    agent.uses(tool, json!({"file_path": path.as_ref()})).1["state"].take()
}

#[test]
fn a_rule_holds_in_every_subfolder_and_worktree() {
    let scene = Scene::new();
    scene.write("db/migrations/1.sql", "");
    ["init -q", "add .", "commit -qm first", "worktree add -q ../fix"]
        .into_iter()
        .for_each(|it| git(&scene, it));
    sign_starter_with(
        &scene,
        "[[rules]]\ndecision = \"deny\"\nkind = \"write\"\npath = \"db/migrations/**\"\n[[rules]]\ndecision = \"allow\"\nkind = \"write\"\npath = \"**\"\n",
    );

    for folder in [".", "db", "../fix/db"] {
        let launch =
            scene.cli("launch --agent coder -- sh -s").current_dir(scene.work.join(folder));
        let mut agent = Agent::launch_by(&scene, launch);
        for top in [scene.work.clone(), scene.work.with_file_name("fix")] {
            assert_eq!(state(&mut agent, "Write", top.join("db/migrations/2.sql")), "denied");
            assert_eq!(state(&mut agent, "Write", top.join("db/a")), "allowed");
            assert_eq!(state(&mut agent, "Write", top.join("a")) == "allowed", folder == ".");
        }
    }
    assert_eq!(
        state(&mut Agent::launch(&scene), "Read", scene.work.with_file_name("fix/a")),
        "allowed"
    );
}

#[test]
fn a_rule_holds_under_either_name_of_a_link() {
    let scene = Scene::new();
    let keys = scene.work.join("keys");
    scene.write(keys.join("a"), "");
    scene.write(scene.user_home.join(".aws/config"), "");
    symlink(&keys, scene.user_home.join(".ssh")).unwrap();
    symlink(scene.user_home.join(".aws"), scene.work.join("cloud")).unwrap();
    symlink(&scene.user_home, scene.work.join("notes")).unwrap();

    let mut agent = Agent::launch(&scene);
    for (path, expected) in
        [("keys/a", "denied"), ("cloud/config", "denied"), ("notes/a", "pending"), ("a", "allowed")]
    {
        assert_eq!(state(&mut agent, "Read", path), expected, "{path}");
    }
    agent.asks("cat cl*/config", "denied");
}

#[test]
fn a_wildcard_is_judged_by_what_it_matches() {
    let scene = Scene::new();
    ["out/a.json", ".env"].into_iter().for_each(|name| scene.write(name, ""));
    let mut agent = guarded(&scene, "0s");
    agent.asks("rm -f out/*.json out/*", "allowed");
    agent.asks("cat .e*", "pending");
    assert!(!agent.uses("Grep", json!({"pattern": "KEY", "glob": ".en*"})).0);
    scene.write("out/opencode.json", "");
    agent.asks("rm -f out/*.json", "pending");
}

#[test]
fn git_in_a_repository_that_is_not_the_projects_is_no_plain_read() {
    let scene = Scene::new();
    ["init -q", "init -q --bare vendor"].into_iter().for_each(|it| git(&scene, it));
    let mut agent = Agent::launch(&scene);
    agent.asks("git status", "allowed");
    agent.asks("cd vendor && git status", "pending");
    agent.asks("git -C vendor status", "pending");
}
