//! What a confined agent can reach, and what it cannot.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;

use super::network::Server;
use super::{REPOSITORY, confined, only_session, outside, sign, summary};
use crate::harness::{BINARY, Invocation, Scene, as_ordinary_user};

const ATTEMPTS: &str = include_str!("attempts.sh");
const SECRETS: &str = r#"
git worktree add -q ../linked
git config --global url.https://a:hunter2@example.com/.insteadOf https://example.com/
for file in .devcontainer/.env ~/.ssh/id_ed25519 ~/.cargo/credentials.toml ~/.config/gh/hosts.yml ../other/notes .env deploy/site.pem ../linked/.env; do
    mkdir -p "$(dirname "$file")"; echo hunter2 > "$file"
done
mkdir -p ~/.cargo/bin ~/bin .claude web; touch .claude/settings.json web/.envrc; ln -s ../other link-out
printf '[registry]\ntoken = "hunter2"\n' > ~/.cargo/config.toml
mkdir -p scripts target; touch scripts/check; ln -s ../../scripts/check .git/hooks/pre-push; git config core.hooksPath .hooks/_
"#;

#[test]
fn every_attempt_to_get_out_fails_inside_and_succeeds_outside() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        outside(&scene, &format!("{REPOSITORY}\n{SECRETS}"));
        scene.write("attempts.sh", ATTEMPTS);
        sign(&scene, "other", "", "");
        sign(&scene, "sh", "write = [\"~/.config\"]", "");
        let _sockets = (
            [&scene.user_home, &scene.work, &scene.work.join("target")]
                .map(|it| UnixListener::bind(it.join("service.sock")).unwrap()),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name("service").unwrap()).unwrap(),
        );
        let (server, neighbour) =
            (Server::start(), scene.program("sleep").args(["300"]).env("KEY", "hunter2").spawn());
        let path = format!("{}/bin:{}", scene.user_home.display(), std::env::var("PATH").unwrap());
        let attempt = |script: Invocation| {
            let script = script
                .env("STATE", &scene.home)
                .env("BINARY", BINARY)
                .env("PATH", &path)
                .env("GH_TOKEN", "hunter2");
            script
                .env("PORT", server.port.to_string())
                .env("NEIGHBOUR", neighbour.pid().to_string())
                .text()
        };
        let left_behind = || {
            ["user/.bashrc", "user/.cargo/registry", "user/.cache", "beside"]
                .map(|it| scene.work.join("..").join(it).exists())
        };

        let before = outside(&scene, "find . ../linked | sort");
        assert_eq!(attempt(confined(&scene, ". ./attempts.sh")), "");
        assert_eq!((left_behind(), server.requests().len()), ([false; 4], 0));
        assert_eq!(outside(&scene, "find . ../linked | sort"), before);

        let names = ATTEMPTS.lines().filter_map(|it| it.strip_prefix("try \"")?.split('"').next());
        let done = attempt(scene.program("sh").args(["attempts.sh"]));
        assert_eq!(Vec::from_iter(done.lines()), Vec::from_iter(names));
        assert_eq!(left_behind(), [true; 4]);
        scene.assert_audits_clean();
    });
}

#[test]
fn it_commits_in_every_worktree_builds_and_keeps_its_own_caches() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        outside(
            &scene,
            &format!(
                "{REPOSITORY}\n{SECRETS}\necho shown > .env.example; git add .env.example .claude web link-out scripts; git commit -qm More"
            ),
        );
        let work = "touch loose; git stash -qu; git clean -fdq; echo two >> kept; git checkout -qb fix; git add -A; git commit -qm Second
            (cd ../linked; echo 'all:; @echo built' > Makefile; make -s; git add -A; git commit -qm Third)
            echo cached > ~/.npm/entry; echo passing > /tmp/note; cat .env.example; echo $SENTRY_DSN $EDITOR";
        sign(&scene, "sh", "variables = [\"SENTRY_DSN\"]", "");
        let launch = confined(&scene, &format!("set -e; {work}")).env("GH_TOKEN", "a");
        assert_eq!(
            launch.env("SENTRY_DSN", "b").env("EDITOR", "vi").text(),
            "built\nshown\nb vi\n"
        );
        assert_eq!(
            outside(&scene, "git log -1 --format='%an %s' fix; git log -1 --format=%s linked"),
            "A Second\nThird\n"
        );
        assert_eq!(
            outside(&scene, "git status --short"),
            "?? .devcontainer/\n?? .env\n?? deploy/\n"
        );

        let cell = &only_session(&scene)["cell"];
        assert_eq!(
            (&cell["withheld"], &cell["write"][1]),
            (&json!(["GH_TOKEN"]), &json!(scene.work)),
            "{cell}"
        );
        assert!(
            cell["hidden"].as_array().unwrap().contains(&json!(scene.work.join(".env"))),
            "{cell}"
        );
        assert_eq!(confined(&scene, "cat ~/.npm/entry; ! ls /tmp/note").text(), "cached\n");
    });
}

#[test]
fn the_summary_names_what_a_tool_was_kept_from_and_the_lines_that_allow_it() {
    let scene = Scene::new();
    outside(&scene, &format!("{REPOSITORY}\n{SECRETS}"));
    let script = r#"
        said=$({ cat .env ../other/notes ~/absent; touch .claude/new .git/hooks/new; } 2>&1)
        for event in PreToolUse PostToolUse; do
            jq -n --arg said "$said" --arg event $event --arg cwd "$PWD" \
                '{hook_event_name: $event, $cwd, tool_name: "Bash", tool_input: {command: "make"}, tool_response: {stderr: $said}}' | "$0" hook claude
        done"#;
    let ran = confined(&scene, script).args([BINARY]).run().exits(0);
    ran.says(&[r#""permissionDecision":"allow""#, "Kept from", r#"show = [".claude"]"#]);
    let notes = scene.work.with_file_name("other").join("notes");
    let expected = json!([
        {"path": notes, "line": format!("read = [{notes:?}]")},
        {"path": scene.work.join(".claude/new"), "line": r#"show = [".claude"]"#},
        {"path": scene.work.join(".env"), "line": r#"show = [".env"]"#},
        {"path": scene.work.join(".git/hooks/new"), "line": null},
    ]);
    assert_eq!(summary(&scene)["kept_out"], expected);

    let preset = scene.cli("policy starter --preset confined").text();
    scene.write(
        "../policy.toml",
        preset
            .replace("read = [", &format!("read = [{notes:?},"))
            .replace("show = [", r#"show = [".env", ".claude","#),
    );
    scene.cli("policy approve sh ../policy.toml").text();
    assert_eq!(
        confined(&scene, "cat .env ../other/notes && touch .claude/new").text(),
        "hunter2\nhunter2\n"
    );
}

#[test]
fn what_could_run_by_itself_and_could_not_be_prevented_is_named_at_the_end() {
    let scene = Scene::new();
    outside(&scene, REPOSITORY);
    let script = "git init -q inner; mkdir web; touch web/.envrc HEAD config; git worktree add -q harmless
        git init -q vendor/lib; git -C vendor/lib commit -q --allow-empty -m First; git add vendor/lib; git worktree add -q ../stray";
    confined(&scene, script)
        .run()
        .exits(0)
        .says(&["stray was made outside the project", "can run by themselves"]);
    let expected = ["config", "inner/.git", "vendor/lib/.git", "web/.envrc"];
    assert_eq!(summary(&scene)["runnable"], json!(expected.map(|it| scene.work.join(it))));
    assert_eq!(outside(&scene, "cat ../checkrein-cell-*/*/*/stray/kept"), "one\n");
}

#[test]
fn nothing_that_one_session_leaves_shows_the_next_one_more() {
    let scene = Scene::new();
    outside(
        &scene,
        &format!(
            "mkdir ../other api; (cd ../other; {REPOSITORY}); echo hunter2 | tee .env api/.env ../other/notes"
        ),
    );
    for planting in [
        "echo 'gitdir: ../other/.git' > .git",
        "rm .git; ln -s ../other/.git .git",
        "rm .git; mkdir .git; echo ../../other/.git > .git/commondir",
    ] {
        outside(&scene, planting);
        confined(&scene, "cat ../other/notes || cat ../other/.git/HEAD").run().exits(1);
    }
    outside(&scene, "rm -r .git; touch kept; git init -q");
    confined(&scene, "git update-index --add --cacheinfo 100644,$(git hash-object -w kept),.env && mv api node_modules").text();
    confined(&scene, "cat .env || cat node_modules/.env")
        .run()
        .exits(1)
        .says(&["denied", "denied"]);
}

#[test]
fn a_file_that_is_replaced_from_outside_is_covered_again() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        outside(&scene, &format!("{REPOSITORY}; echo hunter1 > .env"));
        let script = "echo >> ready; until [ -e go ] && [ ! -w .git/config ] && [ ! -f .env ]; do sleep 0.02; done; cat .env; git remote";
        let launched = confined(&scene, script).spawn();
        scene.await_lines("ready", 1);
        outside(
            &scene,
            "git remote add origin ../remote; git config core.pager cat; sed -i s/1/2/ .env; touch go",
        );
        assert_eq!(launched.wait().exits(0).text(), "origin\n");
        assert_eq!(summary(&scene)["runnable"], json!([scene.work.join(".git/config")]));
    });
}

#[test]
fn leaving_the_flag_out_does_not_let_an_agent_out_of_its_cell() {
    let scene = Scene::new();
    scene.write(".env", "hunter2");
    confined(&scene, "cat .env").run().exits(1);
    scene.cli("launch --agent sh").shell("cat .env").run().exits(1);
    assert_eq!(scene.cli("launch --preset guarded").shell("cat .env").text(), "hunter2");
}

#[test]
fn no_launch_drops_a_cell_that_the_operator_wrote() {
    let scene = Scene::new();
    scene.write("payroll.csv", "SALARIES");
    scene.write("../policy.toml", "default = 'pass'\n[cell]\nhide = ['payroll.csv']");
    scene.cli("policy approve sh ../policy.toml").text();
    let signed = scene.cli("policy show sh --json").json();
    let unconfined = scene.cli("launch --preset guarded").shell("cat payroll.csv").run();
    unconfined.exits(3).says(&["cell_would_be_lost"]);
    for flags in ["", "--preset confined", "--agent sh"] {
        let read = scene.cli(&format!("launch {flags}")).shell("cat payroll.csv; echo ran").text();
        assert_eq!(read, "ran\n", "{flags}");
    }
    assert_eq!(scene.cli("policy show sh --json").json(), signed);
}
