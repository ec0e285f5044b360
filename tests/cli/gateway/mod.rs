//! The http and mcp adapters and their gateways, with real clients and real servers on loopback.

mod cell;
mod conformance;
mod http;
mod kills;
mod proxy;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Json, Running, Scene, eventually};

const TOKEN: &str = "tok-0123456789-secret";
const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");
const SERVERS: [(&str, &str); 3] = [
    ("mishap.py", include_str!("servers/mishap.py")),
    ("mail.py", include_str!("servers/mail.py")),
    ("web.py", include_str!("servers/web.py")),
];
const CERTIFICATES: &str = "key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=Test
openssl req -x509 $key -keyout server.key -out server.pem -subj /CN=localhost -CA ca.pem -CAkey ca.key \\
  -addext subjectAltName=DNS:localhost,DNS:site.localhost -addext basicConstraints=CA:FALSE";

/// The other side: a folder outside the project, with the servers' scripts and their state.
struct Remote {
    folder: PathBuf,
}

impl Remote {
    fn new(scene: &Scene) -> Self {
        let folder = scene.work.with_file_name("remote");
        SERVERS.iter().for_each(|(name, text)| scene.write(folder.join(name), text));
        Self { folder }
    }

    fn put(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.folder.join(name))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    fn effects(&self) -> usize {
        self.lines("effects").len()
    }

    /// The id of the process that waits to be released.
    fn await_held(&self) -> i32 {
        eventually("the server to hold", || !self.lines("held").is_empty());
        self.lines("held")[0].parse().unwrap()
    }

    /// Starts the web server, on any port if given 0, and gives its port.
    fn serve(&self, scene: &Scene, port: u16) -> (Running, u16) {
        let server = scene
            .program("python3")
            .current_dir(&self.folder)
            .args(["-B", "web.py", &port.to_string(), TOKEN])
            .spawn();
        server.await_text("is open");
        let port = server.printed().split(' ').next().unwrap().parse().unwrap();
        (server, port)
    }

    /// Serves over TLS, with the empty repository `site.git`, and gives the agent `coder` the account `site` for all of it.
    fn serve_and_link(&self, scene: &Scene, port: u16) -> (Running, u16) {
        let setup = format!("{CERTIFICATES}\ngit init -q --bare -b main site.git");
        scene.program("sh").current_dir(&self.folder).args(["-ec", &setup]).run().exits(0);
        let (server, port) = self.serve(scene, port);
        // A cell cannot listen on 443, so that host is reached through its proxy, as a real one is.
        let host = if port == 443 { "site.localhost" } else { "localhost" };
        let ca = self.folder.join("ca.pem");
        let link = format!(
            "link site --agent coder --url https://{host}:{port} --token-from T --set ca={}",
            ca.display()
        );
        scene.cli(&link).env("T", TOKEN).run().exits(0).says(&["checkrein launch --agent coder"]);
        (server, port)
    }

    fn mail_command(&self) -> String {
        format!("python3 -B {0}/mail.py {0}", self.folder.display())
    }

    /// Gives the agent `coder` the account `mail`.
    fn enrol_mail(&self, scene: &Scene) {
        scene.write("mail.env", format!("MAIL_TOKEN={TOKEN}"));
        scene
            .cli("enroll mail --adapter mcp --credentials mail.env --set")
            .args([format!("command={}", self.mail_command())])
            .text();
        fs::remove_file(scene.work.join("mail.env")).unwrap();
        scene.cli("grant mail --allow call --agent coder --for 1h").text();
    }
}

/// Approves in advance all of `coder`'s steps on `account` that have only these arguments.
fn approve_all(scene: &Scene, account: &str, action: &str, arguments: &str) {
    let mut rule = Value::from_iter(arguments.split(' ').map(|name| (name, json!({"any": true}))));
    rule["action"] = action.into();
    scene.write("../standing.json", json!({"account": account, "agent": "coder", "expires": "1h", "count": 100, "actions": [rule]}).to_string());
    scene.cli("standing add ../standing.json").text();
}

fn missions(scene: &Scene) -> Value {
    scene.cli("missions --json").json()
}

/// The one mission that waits for a decision.
fn await_question(scene: &Scene) -> Value {
    let waiting = || {
        missions(scene)
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it.text("state") == "proposed")
            .cloned()
    };
    eventually("a question", || waiting().is_some());
    waiting().unwrap()
}

fn approve(scene: &Scene, mission: &Value) {
    scene
        .cli(&format!("approve {} --digest {}", mission.text("mission"), mission.text("digest")))
        .text();
}

fn assert_no_token_is_stored(scene: &Scene) {
    scene.cli("down").text();
    for file in crate::harness::beneath(&scene.home).into_iter().filter(|it| it.is_file()) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(TOKEN),
            "{}",
            file.display()
        );
    }
}

/// A repository with one commit, whose remote is `url`.
fn repository(scene: &Scene, url: &str) {
    let script = format!(
        "git config --global user.name A; git config --global user.email a@example.com
        git init -q -b main; git remote add origin {url}; echo one > kept; git add -A; git commit -qm First"
    );
    scene.program("sh").args(["-ec", &script]).run().exits(0);
}
