//! A day's work that uses every command, and leaves every kind of event in one log.

use serde_json::{Value, json};

use super::shapes::Shapes;
use crate::durability::Postgres;
use crate::harness::{BINARY, ENGINE, HOLD, Invocation, Json, Scene, eventually, shell_mission};
use crate::rs::World;
use crate::tasks::{Office, TASK};

/// The credential `TOKEN` of the account `sealed`.
pub const TOKEN: &str = "not-a-secret";
/// The commands whose first word is not their whole name.
const GROUPS: [&str; 8] =
    ["token", "standing", "task", "operator", "research", "policy", "mcp", "game"];

struct Tour<'a> {
    scene: &'a Scene,
    shapes: &'a mut Shapes,
}

impl Tour<'_> {
    /// Runs the command that `dress` makes of `words`, and notes the shape of its JSON.
    #[track_caller]
    fn with(
        &mut self,
        exit: i32,
        words: &str,
        dress: impl FnOnce(Invocation) -> Invocation,
    ) -> Value {
        let json = dress(self.scene.cli(&format!("--json {words}"))).run().exits(exit).json();
        let mut name: Vec<_> = words.split(' ').take(2).collect();
        name.truncate(if GROUPS.contains(&name[0]) { 2 } else { 1 });
        self.shapes.note(&name.join(" "), &json);
        json
    }

    #[track_caller]
    fn run(&mut self, words: &str) -> Value {
        self.with(0, words, |command| command)
    }

    #[track_caller]
    fn agent(&mut self, agent: &str, words: &str) -> Value {
        self.with(0, words, |command| command.agent(agent))
    }

    /// The first line of a server, which is then ended.
    fn serve(&mut self, name: &str, flags: &str) {
        let server = self.scene.cli(&format!("{name} {flags} --json")).piped_input().spawn();
        server.await_text("\n");
        self.shapes.note(name, &serde_json::from_str(&server.printed()).unwrap());
    }

    fn approved(&mut self, mission: &Value) -> String {
        self.scene.write("mission.json", mission.to_string());
        let proposed = self.run("propose mission.json");
        let id = proposed.text("mission");
        self.run(&format!("review {id}"));
        self.run(&format!("approve {id} --digest {}", proposed.text("digest")));
        id.into()
    }

    /// Starts a mission that runs until it is stopped.
    fn held(&mut self) -> String {
        let (before, id) = (self.scene.effects(), self.approved(&shell_mission(&[HOLD])));
        self.scene.cli(&format!("start {id}")).text();
        self.scene.await_lines("counter", before + 1);
        id
    }

    fn missions(&mut self) {
        self.run("enroll site --adapter process --set dir=.");
        let grant = self.run("grant site --allow exec --programs sh --for 1h");
        let brief = self.run("grant site --allow exec --for 1s --agent visitor");
        self.run("run --dry-run --account site -- sh -c true");
        let done = self.run("run --yes -- echo hello");
        let secret = self.approved(&shell_mission(&["echo private"]));
        self.run(&format!("start {secret} --wait"));
        self.run(&format!("erase {secret}"));
        let unwanted = self.scene.propose(&shell_mission(&["false"]));
        self.run(&format!("reject {} --reason Later", unwanted.text("mission")));

        let stopped = self.held();
        self.run(&format!("stop {stopped}"));
        self.held();
        self.scene.kill_daemon();
        let unknown = self.run("quarantine");
        self.with(3, "run --yes --account site -- sh -c true", |command| command);
        self.run("reconcile site --outcome applied --note Counted");
        let receipt = done["receipts"][0].text("receipt");
        for id in [receipt, unknown[0].text("receipt")] {
            self.run(&format!("why {id}"));
        }
        for id in [&stopped, unwanted.text("mission")] {
            self.run(&format!("show {id}"));
        }
        self.run(&format!("prove {receipt} receipt.proof"));
        self.run("verify receipt.proof");

        let open =
            self.approved(&json!({"account": "site", "bounds": {"turns": 3, "actions": ["exec"]}}));
        self.run(&format!(r#"step {open} exec --key first --args {{"argv":["sh","-c","true"]}}"#));
        self.run(&format!("show {open}"));
        self.run("down");
        self.run("up");
        self.run(&format!("finish {open}"));
        self.held();
        self.run(&format!("revoke {}", grant.text("grant")));
        self.run("stop --all");
        self.run("resume");
        self.scene.await_past("live", brief.text("grant"));
        // The next grant on an account closes those that have lapsed.
        self.run("grant site --allow exec --for 1h");
    }

    fn accounts(&mut self) {
        self.scene.write("bot.env", format!("BOT_USERNAME=scout\nPASSWORD={TOKEN}\n"));
        let world = World::new(json!({}));
        let url = &world.server.url;
        self.run(&format!("enroll scout --adapter rs --set url={url} --set dir=. --set feed=30s --credentials bot.env"));
        self.run("grant scout --allow observe --for 1h");
        self.run("connect scout --previous-controller-stopped --note None");
        let steps = [json!({"action": "observe"})];
        self.scene.write(
            "pilot.json",
            json!({"account": "scout", "pilot": true, "steps": steps}).to_string(),
        );
        let pilot = self.run("run --yes pilot.json");
        self.run(&format!(
            "certify scout observe --receipt {}",
            pilot["receipts"][0].text("receipt")
        ));
        self.run("disconnect scout");

        // Its folder is one that every machine has.
        self.scene.write("token.env", format!("USER=sealed\nTOKEN={TOKEN}\n"));
        let file = self.scene.work.join("token.env");
        let file = file.strip_prefix("/").unwrap().display();
        self.run(&format!("enroll sealed --adapter process --set dir=/ --credentials {file}"));

        self.run("enroll valley --adapter iocalc-local");
        self.run("grant valley --allow play_season --for 1h --agent player");
        let steps = [json!({"action": "play_season", "command": "gather wood"})];
        self.scene.write("play.json", json!({"account": "valley", "steps": steps}).to_string());
        let play = self.scene.approve(&self.agent("player", "propose play.json"));
        self.agent("player", &format!("start {play} --wait"));
    }

    fn research(&mut self) {
        self.scene.write("docs/prices.json", "[3, 4]");
        self.scene.write(
            "sum.js",
            "console.log('Adding'); return (await research('docs/prices.json')).data.length",
        );
        self.scene.write("throw.js", "throw new Error('No')");
        self.run("enroll docs --adapter folder --set dir=docs");
        self.run("grant docs --allow research --for 1h");
        let turn = self.run("research open Prices?");
        let turn = turn.text("research");
        self.run(&format!("research read docs/prices.json --research {turn}"));
        self.run(&format!("compute sum.js --research {turn}"));
        self.run(&format!("research report {turn} Low."));
        let failed = self.with(1, "compute throw.js", |command| command);
        self.run(&format!("erase {}", failed.text("research")));
        self.run("research list");
    }

    fn tools(&mut self) {
        self.run("policy approve coder");
        self.run("policy show coder");
        let scene = self.scene;
        let hook = |event: &str, command: &str, exit| {
            let hook = scene.cli("hook claude").agent("coder").env("CHECKREIN_ROOT", &scene.work);
            let mut hook = hook.piped_input().spawn();
            let call = json!({
                "hook_event_name": event, "tool_use_id": command, "tool_name": "Bash",
                "tool_input": {"command": command}, "tool_response": {},
            });
            hook.write(&call.to_string());
            hook.wait().exits(exit);
        };
        hook("PreToolUse", "make", 2);
        hook("PreToolUse", "make clean", 2);
        self.run("inbox");
        let asked = self.run("calls --pending");
        self.run(&format!(
            "approve {} --digest {}",
            asked[0].text("receipt"),
            asked[0].text("digest")
        ));
        self.run(&format!("reject {} --reason Later", asked[1].text("receipt")));
        hook("PreToolUse", "make", 0);
        hook("PostToolUse", "make", 0);
        hook("PreToolUse", "make install", 2);
        self.run("inbox --reject-all --agent coder");
        self.run("policy test coder -- make");
        scene.write("draft.toml", "default = \"pass\"");
        self.run("policy diff coder draft.toml");
        let rules =
            r#"{"permissions": {"allow": ["Bash(git log)"], "deny": ["Bash(git log | sh)"]}}"#;
        scene.write(".claude/settings.json", rules);
        self.run("policy import claude");
        scene.cli("launch --agent coder -- true").text();
        scene.cli("launch --agent builder --preset confined -- touch built").text();
        let sessions = scene.cli("sessions --json").json();
        let confined = sessions.as_array().unwrap().iter().find(|it| it["agent"] == "builder");
        let session = confined.unwrap().text("session");
        self.run(&format!("changes {session} --patch"));
        self.run(&format!("undo {session} --yes"));
        self.run("changes --reclaim 1GiB");
        self.run("calls");
        self.run("sessions");
        self.run("refusals");
    }

    fn owner(&mut self, office: &Office, agent: &str, words: &str) -> Value {
        let (home, socket) = (office.home_of(agent), self.scene.home.join("run/agent.sock"));
        self.with(0, &format!("task {words}"), |it| {
            it.env("CHECKREIN_HOME", home).env("CHECKREIN_SOCKET", socket)
        })
    }

    fn tasks(&mut self, office: &Office) {
        self.run(&format!("task bind planner {}", office.key_of("planner")));
        self.run("task owners");
        self.agent("planner", "task create task.toml");
        office.approve(&["planner", "reviewer"]);
        let asked =
            self.owner(office, "reviewer", &format!("approve {TASK} --digest {}", office.held()));
        let question = asked["messages"][1].text("event_id");
        self.agent("planner", &format!("task answer {TASK} Users. --question {question}"));
        office.approve(&["planner", "reviewer"]);
        let result = office.held();
        office.approve(&["reviewer"]);
        self.agent("planner", "task inbox");
        self.owner(office, "planner", &format!("accept {TASK} --digest {result}"));
        self.run(&format!("task show {TASK}"));
        self.run(&format!("prove {TASK} task.proof"));
        self.run("verify task.proof");

        self.scene.write("second.toml", crate::tasks::example().replace(TASK, "second"));
        self.agent("planner", "task create second.toml");
        self.owner(office, "reviewer", "reject second");
        self.agent("planner", "task request second");
        self.agent("planner", "task cancel second");
        self.run("task list");

        self.run("grant reviewer --allow prompt --for 1h");
        self.run("ask Why? --account reviewer");
        self.run("answers");
    }

    fn team(&mut self) {
        let invited = self.run("operator invite amy --role approve --accounts site");
        let (elsewhere, url) = (
            self.scene.user_home.join("amy"),
            self.run("status")["network"].text("url").to_owned(),
        );
        let as_amy =
            |it: Invocation| it.env("CHECKREIN_HOME", &elsewhere).env("CHECKREIN_URL", &url);
        self.with(0, &format!("join {}", invited.text("invitation")), as_amy);
        self.with(0, "operator login", as_amy);
        self.run("grant site --allow exec --for 1h --agent clerk --approvers 2");
        let token = self.run("token issue clerk --for 1h");
        let small = json!({"action": "exec", "argv": {"any": true}, "env": {"CENTS": {"max": 5, "total": 9}, "TO": "a"}});
        self.scene.write("standing.json", json!({"account": "site", "agent": "clerk", "expires": "1h", "count": 2, "actions": [small]}).to_string());
        let standing = self.run("standing add standing.json");
        for cents in ["1", "6"] {
            let step =
                json!({"action": "exec", "argv": ["true"], "env": {"CENTS": cents, "TO": "a"}});
            self.scene
                .write("mission.json", json!({"account": "site", "steps": [step]}).to_string());
            let proposed = self.agent("clerk", "propose mission.json");
            let id = proposed.text("mission");
            let approve = format!("approve {id} --digest {}", proposed.text("digest"));
            self.with(0, &approve, as_amy);
            self.run(&approve);
            self.run(&format!("start {id} --wait"));
            self.run(&format!("why {id}"));
            self.run(&format!("prove {id} {id}.json"));
            self.run(&format!("verify {id}.json"));
        }
        self.run(&format!("standing revoke {}", standing.text("standing")));
        self.run(&format!("token revoke {}", token.text("token")));
        for words in ["standing list", "token list", "operator role amy --role read"] {
            self.run(words);
        }
    }

    fn keys(&mut self) {
        let elsewhere = self.scene.user_home.join("deputy");
        let deputy = self.with(0, "operator key", |it| it.env("CHECKREIN_HOME", elsewhere));
        self.run(&format!("operator add deputy {}", deputy.text("key")));
        self.run("operator revoke deputy");
        self.run("operator rotate");
        self.run("operator list");
    }
}

fn computing() -> Scene {
    let scene = Scene::new();
    scene.configure(format!("js_engine = {ENGINE:?}\nbrowser_patience = '40s'"));
    scene
}

/// The scene's working directory has `log.archive`, `log.checkpoint`, `receipt.proof` and `task.proof`.
pub fn with_every_kind() -> (Scene, Shapes) {
    let (first, mut shapes) = (computing(), Shapes::default());
    // The log must not name the folder of the binary.
    first.write("worker.sh", format!("exec {BINARY:?} demo-worker"));
    let office = Office::with_runtime(first, "sh worker.sh");
    let (first, second) = (&office.scene, computing());
    let mut tour = Tour { scene: first, shapes: &mut shapes };
    tour.missions();
    tour.accounts();
    tour.research();
    tour.tools();
    tour.tasks(&office);
    tour.keys();
    tour.run("checkpoint log.checkpoint");
    tour.run("export first.archive");
    tour.run("down");

    let copy = "cp -a keys vault \"$1\" && cp -a \"$2\"/*.proof \"$2\"/*.checkpoint \"$2\"/*.archive \"$3\"";
    let places = [&second.home, &first.work, &second.work];
    first.program("sh").args(["-c", copy, "sh"]).args(places).current_dir(&first.home).text();
    let mut tour = Tour { scene: &second, shapes: &mut shapes };
    tour.run("restore first.archive");
    let games = second.home.join("accounts");
    std::fs::create_dir_all(&games).unwrap();
    second.program("cp").args(["-a"]).args([first.home.join("accounts/valley"), games]).text();
    for words in ["accounts", "grants", "missions", "receipts", "log", "status", "replay", "tree"] {
        tour.run(words);
    }
    tour.run("export log.archive");
    tour.run("audit --recompute --checkpoint log.checkpoint");
    (second, shapes)
}

/// The commands that add no kind of event to the log of format 1.
pub fn the_rest(shapes: &mut Shapes) {
    let office = Office::silent();
    let scene = &office.scene;
    let mut tour = Tour { scene, shapes };
    for (words, task) in [("question", "a"), ("progress", "b"), ("result", "c"), ("fail", "d")] {
        scene.write("other.toml", crate::tasks::example().replace(TASK, task));
        let digest =
            crate::tasks::held_digest(&tour.agent("planner", "task create other.toml")).unwrap();
        for owner in ["planner", "reviewer"] {
            office.owner(owner, &format!("approve {task} --digest {digest}")).text();
        }
        let missions = || scene.cli("missions --json").json();
        eventually("the turn to end", || missions().each("state").iter().all(|it| *it == "failed"));
        let evidence = if words == "result" { "--evidence changes" } else { "" };
        tour.agent("reviewer", &format!("task {words} {task} Text. {evidence}"));
        office.agent("planner", &format!("cancel {task}")).text();
    }

    scene.write(
        "ask.json",
        r#"{"subjectKind": "game-command", "trustZone": "model-output", "text": "farm"}"#,
    );
    for words in [
        "guard ask.json",
        "restart grant",
        "inspect grant",
        "mcp install codex",
        "mcp uninstall codex",
        "doctor",
        "demo crash",
    ] {
        tour.run(words);
    }
    tour.with(0, "link api --agent coder --url http://127.0.0.1:9 --token-from T", |command| {
        command.env("T", "a-token")
    });
    scene
        .cli("enroll mail --adapter mcp --set")
        .args([format!("command={} demo-mailer", crate::harness::BINARY)])
        .text();
    tour.run("mcp trust mail");
    tour.with(1, "run --yes -- cat missing", |command| command);
    let (_server, url) = crate::game::serve(scene);
    tour.run(&format!("game check {url}"));
    tour.serve("game serve", "--listen 127.0.0.1:0");
    tour.serve("console", "--listen 127.0.0.1:0");
    Tour { scene: &Scene::new(), shapes }.serve("serve", "--managed");

    let mut tour = Tour { scene: &Scene::new(), shapes };
    for words in [
        "run --yes -- true",
        "replay --from 1",
        "erase --before now --yes",
        "prune --before now --yes",
        "audit",
        "status",
    ] {
        tour.run(words);
    }

    Tour { scene: &crate::team::Team::new().scene, shapes }.team();
    let (postgres, node) = (Postgres::start(), Scene::new());
    node.configure(format!("store = {:?}", postgres.url()));
    let mut tour = Tour { scene: &node, shapes };
    for words in ["up", "partitions", "stop --all --every-partition"] {
        tour.run(words);
    }
}
