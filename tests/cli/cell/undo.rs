//! What a session changed, and putting it back.

use std::fs;

use serde_json::{Value, json};

use super::{REPOSITORY, confined, last_session, outside};
use crate::harness::{BINARY, Json, Scene, beneath, eventually};

const FILES: &str = "mkdir -m 700 src build; echo a > src/a; echo b > src/b; echo run > run.sh; ln -s src/a link; echo build > .gitignore; echo out > build/out";
const WORK: &str = "echo more >> src/a; rm src/b; chmod +x run.sh; ln -sfn src/b link; mkdir -p new/deep; echo c > new/deep/c; echo changed > build/out";
/// Every name, mode, target and content, but for git's and the ignored.
const STATE: &str = "find . -name .git -prune -o -name build -prune -o -printf '%p %M %l\n' -type f -exec cat {} + | sort";

fn session_of(scene: &Scene, script: &str) -> String {
    confined(scene, script).text();
    last_session(scene)
}

fn listed(changes: &Value) -> Vec<String> {
    Vec::from_iter(
        changes
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it.text("change"), it.text("path"))),
    )
}

#[test]
fn every_change_is_listed_and_undone_with_or_without_git_and_the_undo_is_undone_too() {
    for repository in [
        ":",
        &format!(
            "{REPOSITORY}; echo stashed > kept; git stash -q; echo staged > kept; git add kept"
        ),
    ] {
        let scene = Scene::new();
        outside(&scene, &format!("{repository}\n{FILES}"));
        let gits = || outside(&scene, "find . -path './.git/*' -type f -exec cksum {} + | sort");
        let (before, git_before) = (outside(&scene, STATE), gits());
        let id = session_of(&scene, WORK);
        let after = outside(&scene, STATE);

        let expected = [
            "modified link",
            "added new/deep/c",
            "modified run.sh",
            "modified src/a",
            "deleted src/b",
        ];
        assert_eq!(listed(&scene.cli(&format!("changes {id} --json")).json()), expected);
        let patch = scene.cli(&format!("changes {id} --patch")).run().exits(0);
        patch.says(&[
            "new mode 1007",
            "--- a/src/a\n+++ b/src/a",
            " a\n+more",
            "Left out, as ignored: build",
        ]);
        assert_eq!(scene.show(&id)["snapshots"].each("moment"), ["start", "end"]);

        scene.cli(&format!("undo {id} --json")).fails(3, "not_confirmed");
        scene.cli(&format!("undo {id} --yes --json")).agent("sh").fails(3, "operator_only");
        assert_eq!(outside(&scene, STATE), after);
        let undone = scene.cli(&format!("undo {id} --yes --json")).json();
        assert_eq!((outside(&scene, STATE), gits()), (before, git_before));
        assert_eq!(scene.show(undone.text("receipt"))["outcome"], "succeeded");
        scene.cli(&format!("undo {id} --yes")).run().exits(0).says(&["Nothing"]);

        scene.cli(&format!("undo {} --yes", undone.text("receipt"))).text();
        assert_eq!(outside(&scene, STATE), after);
        scene.assert_audits_clean();
    }
}

#[test]
fn only_the_named_paths_go_back_and_a_later_edit_stays_unless_told() {
    let scene = Scene::new();
    outside(&scene, FILES);
    let id = session_of(&scene, WORK);
    scene.write("src/a", "mine\n");
    scene.cli(&format!("undo {id} ../elsewhere --yes --json")).fails(2, "bad_path");
    scene.cli(&format!("undo {id} build --yes --json")).fails(2, "bad_path");

    let undone = scene
        .cli(&format!("undo {id} . --yes --json"))
        .current_dir(scene.work.join("src"))
        .run()
        .exits(3)
        .json();
    assert_eq!(
        (listed(&undone["changes"]), listed(&undone["left"])),
        (vec!["deleted src/b".into()], vec!["modified src/a".into()])
    );
    assert_eq!(outside(&scene, "cat src/a src/b new/deep/c"), "mine\nb\nc\n");

    let forced = scene.cli(&format!("undo {id} src/a --yes --overwrite --json")).json();
    assert_eq!(scene.lines("src/a"), ["a"]);
    scene.cli(&format!("undo {} --yes", forced.text("receipt"))).text();
    assert_eq!(scene.lines("src/a"), ["mine"]);
}

#[test]
fn no_link_is_followed_out_of_the_project() {
    let scene = Scene::new();
    outside(&scene, &format!("{FILES}; mkdir ../other; echo theirs > ../other/a"));
    let id = session_of(&scene, "rm -r src; ln -s ../other src");
    assert!(!scene.cli(&format!("changes {id} --patch")).text().contains("theirs"));
    let partly =
        scene.cli(&format!("undo {id} src/a --yes --overwrite --json")).run().exits(3).json();
    assert_eq!(partly["left"].each("path"), ["src/a"]);
    scene.cli(&format!("undo {id} --yes")).text();
    assert_eq!(
        outside(&scene, "stat -c %A src; cat src/* ../other/*"),
        "drwx------\na\nb\ntheirs\n"
    );
}

#[test]
fn an_undo_that_is_killed_half_way_leaves_whole_files_and_another_finishes_it() {
    let scene = Scene::new();
    outside(&scene, FILES);
    let id = session_of(&scene, "echo new | tee src/a > src/b");
    // The daemon waits at a pipe where the second file's copy should be.
    let copies = beneath(&scene.home.join("snapshots/contents"));
    let copy = copies.iter().find(|it| fs::read(it).is_ok_and(|it| it == b"b\n")).unwrap();
    outside(&scene, &format!("rm {copy:?}; mkfifo {copy:?}"));
    let undoing = scene.cli(&format!("undo {id} --yes")).spawn();
    eventually("the first file to be put back", || scene.lines("src/a") == ["a"]);
    scene.kill_daemon();
    drop(undoing);
    assert_eq!(scene.lines("src/b"), ["new"]);

    outside(&scene, &format!("rm {copy:?}; echo b > {copy:?}"));
    let rest = scene.cli(&format!("undo {id} --yes --json")).json();
    assert_eq!(listed(&rest["changes"]), ["modified src/b"]);
    assert_eq!(outside(&scene, "ls -A src; cat src/*"), "a\nb\na\nb\n");
    let receipts = scene.cli("receipts --json").json();
    assert!(receipts[0]["reconciliation"].to_string().contains("1 of 2 files"), "{receipts}");
    scene.assert_audits_clean();
}

#[test]
fn a_prompt_has_a_snapshot_to_go_back_to() {
    let scene = Scene::new();
    let prompt = format!(
        r#"echo '{{"hook_event_name": "UserPromptSubmit", "prompt": "Go"}}' | {BINARY:?} hook claude"#
    );
    let id =
        session_of(&scene, &format!("{prompt}; echo one > a; {prompt}; echo two > a; touch b"));
    assert_eq!(scene.show(&id)["snapshots"].each("moment"), ["start", "prompt", "end"]);
    scene.cli(&format!("undo {id} --since 2 --json")).fails(2, "no_snapshot");
    scene.cli(&format!("undo {id} --since 1 --yes")).text();
    assert_eq!(outside(&scene, "ls -A; cat a"), "a\none\n");
}

#[test]
fn a_running_session_is_listed_as_it_stands_and_is_not_undone() {
    let scene = Scene::new();
    let _launched = confined(&scene, "echo >> made; exec sleep 300").spawn();
    scene.await_lines("made", 1);
    let id = super::only_session(&scene).text("session").to_owned();
    assert_eq!(listed(&scene.cli(&format!("changes {id} --json")).json()), ["added made"]);
    scene.cli(&format!("undo {id} --yes --json")).fails(3, "session_not_over");
}

#[test]
fn snapshots_keep_to_their_space_and_give_it_back() {
    let scene = Scene::new();
    scene.configure("snapshot_space = \"1 MB\"");
    let bytes = || -> u64 {
        let files = beneath(&scene.home.join("snapshots")).into_iter().filter(|it| it.is_file());
        files.map(|it| it.metadata().unwrap().len()).sum()
    };
    let ids = [(); 5].map(|()| session_of(&scene, "head -c 300000 /dev/urandom > data"));
    assert!((600_000..1_000_000).contains(&bytes()), "{}", bytes());
    scene.cli(&format!("changes {} --json", ids[0])).fails(3, "snapshot_gone");
    assert_eq!(listed(&scene.cli(&format!("changes {} --json", ids[4])).json()), ["modified data"]);

    assert_eq!(scene.cli("changes --reclaim 0 --json").json()["kept"], json!(0));
    assert!(bytes() < 1_000);
    outside(&scene, "head -c 2000000 /dev/urandom > data");
    confined(&scene, "true").run().exits(0).says(&["cannot be undone", "room for snapshots"]);
}

#[test]
fn a_new_ignore_rule_hides_no_change_and_what_was_moved_out_of_an_ignored_folder_is_not_removed() {
    let scene = Scene::new();
    outside(&scene, FILES);
    session_of(&scene, "true");
    let id = session_of(
        &scene,
        "echo new.sh >> .gitignore; touch new.sh; mv build store; mv run.sh ran.sh; mkdir node_modules",
    );
    let changes = scene.cli(&format!("changes {id}")).run().exits(0);
    changes.says(&["added     new.sh", "ignored, though new: node_modules"]);
    let undone = scene.cli(&format!("undo {id} --yes --json")).run().exits(3).json();
    assert_eq!(listed(&undone["left"]), ["added store/out"]);
    assert_eq!(
        outside(&scene, "ls; cat store/out"),
        "link\nnode_modules\nrun.sh\nsrc\nstore\nout\n"
    );
}
