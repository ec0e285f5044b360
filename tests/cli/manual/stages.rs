//! What each page needs around its commands.

use serde_json::json;

use super::Stage;
use crate::durability::Postgres;
use crate::harness::codex::CODEX;
use crate::harness::responses::{Model, respond};
use crate::harness::{Scene, with_loopback_only};
use crate::rs::World;

macro_rules! pages {
    ($($test:ident $page:literal $run:ident $stage:expr;)*) => {
        pub const PAGES: &[&str] = &[$($page),*];

        $(#[test]
        fn $test() {
            $run($page, &$stage);
        })*
    };
}

const NOTHING: Stage = Stage { before: "", stand_ins: &[], after: "" };
const MISSION: (&str, &str) = ("3a51", r#""$(pick "[-1]['mission']" missions)""#);
const DIGEST: (&str, &str) = ("b8089bd4…", r#""$(pick "[-1]['digest']" missions)""#);
const SESSION: (&str, &str) = ("4cede", r#""$(pick "[-1]['session']" sessions)""#);
const HOME: (&str, &str) = ("~/.local/state/checkrein", r#""$CHECKREIN_HOME""#);
const UNASKED: (&str, &str) = ("checkrein run ", "checkrein run --yes ");

/// Real clients have tests of their own. This one asks the hook about one command, and ends.
const CLIENT: &str = r#"mkdir ~/.codex && touch ~/.codex/config.toml
cat >~/bin/codex <<'END'
#!/bin/sh
[ "$1" = --help ] || echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "make"}}' |
  checkrein hook codex || true
END
chmod +x ~/bin/codex"#;

/// An agent whose one call has to ask. After `waiting`, one such call waits for its answer.
const WAITING: &str = r#"mkdir ~/.codex && touch ~/.codex/config.toml
cat >stand-in <<'END'
#!/bin/sh
echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}}' | checkrein hook codex || true
touch made
END
chmod +x stand-in
waiting() {
  checkrein launch --preset guarded -- ./stand-in &
  until [[ $(checkrein calls --pending --json) != '[]' ]]; do sleep 0.05; done
}"#;

const OWNERS: &str = r#"printf '#!/bin/sh\nexec checkrein demo-worker' >~/bin/opencode && chmod +x ~/bin/opencode
daemon=$CHECKREIN_HOME
key() { CHECKREIN_HOME=~/$1 pick "['key']" operator key; }
latest() { CHECKREIN_SOCKET= CHECKREIN_HOME=$daemon pick "['messages'][-1]['$1']" task show release-notes; }
held() { until [[ $(latest state) == held ]]; do sleep 0.05; done; latest digest; }
# Of a worker's message, the first is refused.
each_owner() { CHECKREIN_HOME=~/planner "$@" || true; CHECKREIN_HOME=~/reviewer "$@"; }"#;

const TEAM: &str = r#"head -n 1 1.toml | sed s/0.0.0.0/127.0.0.1/ >>"$CHECKREIN_HOME/config.toml"
cp 2.toml refunds.toml
printf 'account = "site"\n[[steps]]\naction = "exec"\nargv = ["make", "publish"]\n' >publish.toml
daemon=$CHECKREIN_HOME"#;

pages! {
    teams "docs/teams.md" isolated Stage {
        before: TEAM,
        stand_ins: &[
            ("checkrein operator invite bo --role approve --accounts site", r#"invitation=$(pick "['invitation']" operator invite bo --role approve --accounts site)"#),
            ("checkrein join INVITATION", r#"export CHECKREIN_HOME=~/bo; checkrein join "$invitation""#),
            ("ops.example.com", "127.0.0.1"),
            MISSION,
            DIGEST,
            ("checkrein standing add", "unset CHECKREIN_URL; CHECKREIN_HOME=$daemon; checkrein standing add"),
            ("7c20", r#""$(pick "[-1]['standing']" standing list)""#),
        ],
        after: r#"test -s daemon.pem && [[ $(pick "[-1]['state']" missions) == succeeded ]]"#,
    };
    readme "README.md" plainly Stage {
        // `scripts/test-install` runs the three ways to install.
        stand_ins: &[
            ("cargo install ", ": "),
            ("$REPOSITORY", ""),
            ("sha256sum --check", ":"),
            ("tar -xzf", ":"),
            ("launch -- claude", "launch -- true"),
            ("scripts/test ", ": "),
        ],
        after: "test -f snapshot.tar.gz",
        ..NOTHING
    };
    operating "docs/operating.md" plainly Stage {
        before: "cp 1.toml publish.toml",
        stand_ins: &[
            MISSION,
            DIGEST,
            ("sudo -u checkrein checkrein --home /var/lib/checkrein", "checkrein"),
            ("/run/checkrein", "$CHECKREIN_HOME/run"),
            ("coder -- codex", "coder -- true"),
        ],
        after: r#"[[ $(pick ".__len__()" receipts) == 3 && $(<value.txt) == new ]]
printf '{"torn' >>events.jsonl; checkrein run --yes -- true; ship; diff events.jsonl <(checkrein log --format jsonl)"#,
    };
    backup "docs/backup.md" plainly Stage {
        before: r#"trap 'checkrein down --home new; checkrein down --home mended' EXIT; checkrein run --yes -- true"#,
        stand_ins: &[HOME, ("checkrein export tuesday", "checkrein run --yes -- true; checkrein export tuesday")],
        after: r#"for home in new mended; do [[ $(pick ".__len__()" receipts --home $home) == 2 ]]; done"#,
    };
    agents "docs/agents.md" plainly Stage {
        before: WAITING,
        stand_ins: &[
            ("-- claude -p", "-- ./stand-in -p"),
            ("launch -- claude", "launch --wait 0s -- ./stand-in"),
            ("guarded -- claude", "guarded --wait 0s -- ./stand-in"),
            ("checkrein undo 4cede", "test -e made; checkrein undo --yes 4cede; test ! -e made"),
            SESSION,
            ("checkrein calls --pending", "waiting; checkrein calls --pending"),
            ("5c1e", r#""$(pick "[-1]['receipt']" calls)""#),
            ("9f02…", r#""$(pick "[-1]['digest']" calls)""#),
        ],
        after: r#"wait; grep '"blocked":1' run.json"#,
    };
    auditing "docs/auditing.md" plainly Stage {
        before: "checkrein run --yes -- true",
        stand_ins: &[
            ("242cbc54db", r#""$(pick "[0]['receipt']" receipts)""#),
            ("c83d6b74e579635512ec4cbd6f5e4274", r#""$(pick "[0]['fingerprint']" operator list)""#),
        ],
        after: "test -s report.html && grep -q succeeded receipts.csv",
    };
    retention "docs/retention.md" plainly Stage {
        before: "checkrein run --yes -- true",
        stand_ins: &[("--before 90d", "--before now --yes"), ("--before 30d", "--before now --yes; checkrein run --yes -- true")],
        after: r#"[[ $(checkrein missions --json) == '[]' ]]"#,
    };
    gateways "docs/gateways.md" isolated Stage {
        before: "export GH_TOKEN=made-up NPM_TOKEN=made-up; echo made-up >token.txt; echo KEY=made-up >mail.env",
        stand_ins: &[("launch -- claude", "launch --agent claude --preset confined -- printenv GH_TOKEN >seen"), ("-mcp -- claude", "-mcp -- true")],
        after: "grep placeholder seen; checkrein standing add 1.toml",
    };
    cell "docs/cell.md" plainly Stage { after: "checkrein policy approve coder 1.toml", ..NOTHING };
    console "docs/console.md" isolated Stage {
        stand_ins: &[
            ("checkrein console ", "checkrein console >said & until LINK=$(grep -om1 'http://[^ ]*' said); do sleep 0.05; done "),
        ],
        after: r#"[[ $(pick "['dispatch']" status) == stopped ]]"#,
        ..NOTHING
    };
    delegation "docs/delegation.md" plainly Stage {
        before: OWNERS,
        stand_ins: &[
            ("OTHER_PUBLIC_KEY", r#""$(key planner)""#),
            ("PUBLIC_KEY", r#""$(key reviewer)""#),
            ("/run/checkrein/agent.sock", "$daemon/run/agent.sock CHECKREIN_HOME=~/planner"),
            ("# both approve this", "; checkrein task approve release-notes --digest 9f02… #"),
            ("checkrein task approve", "each_owner checkrein task approve"),
            ("accept release-notes --digest 07be…", r#"accept release-notes --digest "$(latest digest)""#),
            ("9f02…", r#""$(held)""#),
            ("41c7…", r#""$(held)""#),
            ("07be…", r#""$(held)""#),
            ("runtime:5c1e…", r#""$(latest event_id)""#),
        ],
        after: r#"[[ $(pick "['status']" task show release-notes) == accepted ]]"#,
    };
    deployment "docs/deployment.md" on_postgres Stage {
        before: r#"trap 'for home in "$CHECKREIN_HOME" second new; do CHECKREIN_STORE= checkrein down --home "$home"; done' EXIT
psql "$DATABASE" -c 'CREATE DATABASE other'
URL=${DATABASE/\/postgres\?//other?}
printf 'USER=site\nTOKEN=made-up' >site/login.env"#,
        stand_ins: &[
            ("postgres://checkrein:PASSWORD@db.example/checkrein", "$DATABASE"),
            HOME,
            ("      # on a second", " --home second # on a second"),
            ("# on any", "; checkrein enroll site --adapter process --set dir=site --credentials login.env; checkrein run --yes -- true"),
        ],
        ..NOTHING
    };
    game "docs/game.md" isolated Stage {
        stand_ins: &[("serve &", "serve & until curl -so /dev/null 127.0.0.1:8090; do sleep 0.05; done")],
        after: "curl -fsS '127.0.0.1:8090/api/game/report?sandboxId=mine' | grep 'The farm rose to level 2'",
        ..NOTHING
    };
    guardian "docs/guardian.md" plainly NOTHING;
    clients "docs/clients.md" plainly Stage {
        before: CLIENT,
        // A person has yet to trust the hook in Codex.
        stand_ins: &[("checkrein doctor", "{ checkrein doctor || true; } | grep trust")],
        ..NOTHING
    };
    mcp "docs/mcp.md" plainly Stage { stand_ins: &[MISSION, DIGEST, ("-- codex", "-- true")], ..NOTHING };
    missions "docs/missions.md" plainly Stage {
        before: "checkrein run --yes 1.toml && test -s publish.log && checkrein propose 2.toml",
        stand_ins: &[("version=1.0.0", "version=1.0.0 --yes"), ("checkrein standing add", "cp ../4.toml nightly.toml; checkrein standing add")],
        after: r#"[[ $(readlink live) == guestbook-1.0.2* ]]"#,
    };
    playing "docs/playing.md" isolated Stage {
        stand_ins: &[UNASKED, ("serve &", "serve & until curl -so /dev/null 127.0.0.1:8090; do sleep 0.05; done")],
        ..NOTHING
    };
    policy "docs/policy.md" plainly Stage { after: "checkrein policy approve coder 1.toml", ..NOTHING };
    rs "docs/rs.md" in_a_world Stage {
        before: r"cp 1.toml rats.toml && mkdir -p rs-sdk/bots/scout && printf 'BOT_USERNAME=scout\nPASSWORD=made-up' >rs-sdk/bots/scout/bot.env",
        stand_ins: &[
            UNASKED,
            // A slow machine must not look like a silent server.
            ("http://127.0.0.1:8888", "$WORLD --set feed=30s"),
            ("RECEIPT", r#""$(pick "[0]['receipt']" receipts)""#),
        ],
        ..NOTHING
    };
    runtimes "docs/runtimes.md" with_codex Stage {
        before: r#"ln -s "$CODEX" ~/bin/codex"#,
        stand_ins: &[("5e1c", r#""$(pick "[-1]['research']" research list)""#)],
        after: "checkrein run --yes 1.toml",
    };
    stopping "docs/stopping.md" plainly Stage {
        before: "checkrein launch --agent coder -- sh -c 'kill -KILL $PPID' || true",
        after: "checkrein sessions --json | jq -e '.[0].settled' && checkrein stop --all",
        ..NOTHING
    };
}

fn plainly(page: &str, stage: &Stage) {
    let scene = Scene::new();
    stage.script(&scene, page).spawn().wait_long().exits(0);
}

/// The default ports are free there.
fn isolated(page: &str, stage: &Stage) {
    with_loopback_only(|| plainly(page, stage));
}

fn on_postgres(page: &str, stage: &Stage) {
    let (postgres, scene) = (Postgres::start(), Scene::new());
    stage.script(&scene, page).env("DATABASE", postgres.url()).spawn().wait_long().exits(0);
}

fn in_a_world(page: &str, stage: &Stage) {
    let rat = json!({"index": 1, "name": "Rat", "tile": [3202, 3200], "hp": 1});
    let (world, scene) = (World::new(json!({"tile": [3200, 3200], "npcs": [rat]})), Scene::new());
    stage.script(&scene, page).env("WORLD", &world.server.url).spawn().wait_long().exits(0);
}

fn with_codex(page: &str, stage: &Stage) {
    with_loopback_only(|| {
        let (scene, model) = (Scene::new(), Model::start());
        model.script((0..3).map(|_| respond().say("It starved.")));
        scene.configure_codex(&model, "model_provider = 'scripted'\n");
        stage.script(&scene, page).env("CODEX", CODEX).spawn().wait_long().exits(0);
    });
}
