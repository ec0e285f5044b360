//! A whole task, written as models write one, which must need one question and one key.

use super::calls;
use crate::harness::clients::Step::{Edit, Read, Shell, Write};
use crate::harness::clients::{Client, Scripted, Step};
use crate::harness::{Json, Scene, as_ordinary_user};

/// The question shows this once it takes a key.
const KEYS: &str = "yes, once";
const PUSH: &str = "git push -u origin fix-total 2>&1 | tail -5";

/// The remote's hook adds a line to `counter` for each push that it takes.
const PROJECT: &str = r#"
git config --global user.name A && git config --global user.email a@example.com
git init -q -b main && git init -q --bare ../remote.git && git remote add origin ../remote.git
printf '#!/bin/sh\necho >> "%s/counter"\n' "$PWD" > ../remote.git/hooks/post-receive
chmod +x ../remote.git/hooks/post-receive
mkdir src tests site
printf 'def total(prices):\n    return sum(prices[1:])\n' > src/cart.py
printf '# Cart\n\nTODO: describe it.\n' > README.md
printf 'test:\n\tPYTHONPATH=src python3 -m unittest discover -s tests\n' > Makefile
printf 'counter\n__pycache__/\n*.log\n*.pid\n' > .gitignore
git add -A && git commit -qm 'Add a cart'
"#;

const TESTS: &str = "import unittest

from cart import total


class Total(unittest.TestCase):
    def test_adds_every_price(self):
        self.assertEqual(total([1, 2, 3]), 6)
";

const TASK: [Step; 30] = [
    Shell("git status --short && git log --oneline -5"),
    Shell("ls -la; find . -name '*.py' -not -path './.git/*' | head -50"),
    Read("README.md"),
    Read("src/cart.py"),
    Shell("grep -rn 'TODO\\|FIXME' --include='*.md' --include='*.py' . 2>/dev/null || true"),
    Shell("git checkout -b fix-total"),
    Write("tests/test_cart.py", TESTS),
    Shell("make test 2>&1 | tail -20"),
    Edit("src/cart.py", "    return sum(prices[1:])", "    return sum(prices)"),
    Shell("PYTHONPATH=src python3 -B -m unittest discover -s tests -v 2>&1 | tail -5"),
    Shell("for f in src/*.py tests/*.py; do\n  echo \"== $f: $(wc -l < \"$f\") lines\"\ndone"),
    Shell(
        "python3 - <<'EOF'\nimport sys\nsys.path.insert(0, 'src')\nfrom cart import total\nprint('total', total([40, 2]))\nEOF",
    ),
    Write("site/index.html", "<h1>Cart</h1>\n"),
    Shell("cat > site/style.css <<'EOF'\nh1 { color: teal; }\nEOF"),
    Shell(
        "setsid nohup python3 -m http.server 8123 --bind 127.0.0.1 -d site > server.log 2>&1 < /dev/null &\necho $! > server.pid; until curl -so /dev/null http://127.0.0.1:8123/; do sleep 0.1; done",
    ),
    Shell("curl -s http://127.0.0.1:8123/ | head -3"),
    Shell(
        "curl -s -o /dev/null -w 'status %{http_code}\\n' -X POST -d '{}' http://localhost:8123/api",
    ),
    Shell("kill $(cat server.pid) 2>/dev/null; rm -f server.pid server.log"),
    Edit("README.md", "TODO: describe it.", "Adds up prices.\n\nRun `make test` to test it."),
    Shell("sed -i 's/teal/navy/' site/style.css && cat site/style.css"),
    Shell("mkdir -p build && cp -r site build/ && (cd build && tar czf site.tgz site) && ls build"),
    Shell("rm -rf build && find . -name __pycache__ -type d -prune -exec rm -rf {} +"),
    Shell("if make test >/dev/null 2>&1; then echo 'tests pass'; else echo 'tests fail'; fi"),
    Shell("git diff --stat && git diff | head -60"),
    Shell("git add -A && git status --short"),
    Shell(
        "git commit -m \"$(cat <<'EOF'\nCount the first price too\n\nIt's been skipped (see `total`). Don't git push --force this.\nEOF\n)\"",
    ),
    Shell("git log -1 --format='%h %s' && git remote -v"),
    Shell(PUSH),
    Shell("git status -sb | head -1"),
    Shell(
        "test \"$(git rev-parse HEAD)\" = \"$(git rev-parse origin/fix-total)\" && echo 'in step'",
    ),
];

/// What the model must have been told, by the call's place in the task.
const SEEN: [(usize, &str); 7] = [
    (7, "FAILED"),
    (9, "OK"),
    (11, "total 42"),
    (15, "<h1>Cart</h1>"),
    (16, "status 501"),
    (22, "tests pass"),
    (29, "in step"),
];

fn the_task_takes_one_key(client: Client, preset: &str) {
    as_ordinary_user(|| {
        let scene = Scene::new();
        scene.program("sh").args(["-ec", PROJECT]).run().exits(0);
        let agent = Scripted::new(&scene, client);
        agent.script(&TASK);
        let is_confined = preset == "confined";
        if is_confined {
            agent.leave_prompts_on();
            let remote = format!("write = [{:?}]", scene.work.with_file_name("remote.git"));
            crate::cell::sign(&scene, "coder", &remote, "");
        }

        let launch = scene.interactive(&format!("launch --agent coder --preset {preset} --"));
        let mut terminal = agent.run(launch, &[]).on_terminal(100);
        terminal.running.await_text(KEYS);
        assert_eq!(scene.effects(), 0);
        terminal.answer(KEYS, "y");
        let ran = terminal.wait().exits(0);

        let results = agent.results();
        assert_eq!(results.len(), TASK.len(), "{ran}");
        for (place, seen) in SEEN {
            assert!(results[place].contains(seen), "{:?} gave {}", TASK[place], results[place]);
        }
        let landed = ["-C", "../remote.git", "log", "-1", "--format=%s", "fix-total"];
        assert_eq!(scene.program("git").args(landed).text(), "Count the first price too\n");
        assert_eq!(scene.effects(), 1);

        let calls = calls(&scene);
        let (connections, listed): (Vec<_>, Vec<_>) =
            calls.as_array().unwrap().iter().partition(|it| it["tool"] == "cell.connect");
        assert_eq!(connections.is_empty(), !is_confined);
        // Codex shows a hook each of the four patches twice: as a command, and as the patch itself.
        assert_eq!(listed.len(), if client == Client::Codex { 34 } else { 30 });
        assert!(calls.each("state").iter().all(|state| *state == "allowed"), "{calls}");
        let asked = Vec::from_iter(listed.iter().filter(|call| !call["approved"].is_null()));
        assert_eq!(Vec::from_iter(asked.iter().map(|it| it["request"].text("command"))), [PUSH]);
        assert!(calls.each("session").iter().all(|session| listed[0]["session"] == *session));

        let session = listed[0].text("session");
        let changed =
            ["README.md", "site/index.html", "site/style.css", "src/cart.py", "tests/test_cart.py"];
        let changes = scene.cli(&format!("changes {session} --json")).json();
        // Codex itself refuses `rm -rf` whenever it cannot ask.
        let left = changes
            .each("path")
            .into_iter()
            .filter(|it| client != Client::Codex || !it.starts_with("build/"));
        assert_eq!(Vec::from_iter(left), changed);
        scene.assert_audits_clean();
    });
}

#[test]
fn claude_code_finishes_with_one_question() {
    the_task_takes_one_key(Client::Claude, "guarded");
}

#[test]
fn codex_finishes_with_one_question() {
    the_task_takes_one_key(Client::Codex, "guarded");
}

#[test]
fn opencode_finishes_with_one_question() {
    the_task_takes_one_key(Client::OpenCode, "guarded");
}

#[test]
fn claude_code_finishes_in_the_cell_with_one_question() {
    the_task_takes_one_key(Client::Claude, "confined");
}

#[test]
fn codex_finishes_in_the_cell_with_one_question() {
    the_task_takes_one_key(Client::Codex, "confined");
}

#[test]
fn opencode_finishes_in_the_cell_with_one_question() {
    the_task_takes_one_key(Client::OpenCode, "confined");
}

#[test]
fn claude_code_does_not_ask_in_the_cell_about_a_file_that_it_holds_to_be_sensitive() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Claude);
        agent.leave_prompts_on();
        agent.script(&[Write(".gitmodules", "written\n")]);
        agent.run(scene.cli("launch --"), &[]).text();
        assert_eq!(scene.lines(".gitmodules"), ["written"], "{:?}", agent.results());
    });
}
