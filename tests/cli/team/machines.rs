//! A whole story, with each person on a machine of their own: a network namespace, and a home.

use super::notify::{notices, receiver};
use crate::harness::{BINARY, Invocation, Json, Running, Scene, with_loopback_only};

const URL: &str = "https://10.77.0.1:7443";
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const STANDING: &str = r#"
title = "Small refunds"
account = "site"
agent = "support"
expires = "1h"
period = "1h"
count = 10

[[actions]]
action = "exec"
argv = ["sh", "-c", "echo $CENTS >> counter"]
env.CENTS = { max = 1000, total = 5000 }
"#;

struct Machine {
    scene: Scene,
    /// The process that keeps its network namespace.
    keeper: Running,
}

impl Machine {
    /// A machine with no network at all.
    fn alone() -> Self {
        let scene = Scene::new();
        let keeper =
            scene.program("unshare").args(["-n", "sh", "-c", "echo ready; exec sleep 600"]).spawn();
        keeper.await_text("ready");
        Self { scene, keeper }
    }

    /// A machine with a cable of its own to the daemon's.
    fn linked(number: u8) -> Self {
        let machine = Self::alone();
        let ip = "PATH=$PATH:/usr/sbin:/sbin; ip";
        let (pid, near) = (machine.keeper.pid(), format!("10.77.{number}"));
        let here = format!(
            "{ip} link add name to{number} type veth peer name uplink netns {pid}; ip addr add {near}.1/24 dev to{number}; ip link set to{number} up"
        );
        machine.scene.program("sh").args(["-ec", &here]).text();
        machine.program("sh").args(["-ec", &format!("{ip} addr add {near}.2/24 dev uplink; ip link set uplink up; ip route add default via {near}.1")]).text();
        machine
    }

    fn program(&self, program: &str) -> Invocation {
        self.scene.program("nsenter").args(["-n", "-t", &self.keeper.pid().to_string(), program])
    }

    fn cli(&self, words: &str) -> Invocation {
        self.program(BINARY).args(words.split_whitespace()).env("CHECKREIN_URL", URL)
    }
}

#[test]
fn a_remote_agents_refunds_are_approved_by_the_right_people_and_a_stranger_can_tell() {
    with_loopback_only(|| {
        let server = Scene::new();
        server
            .program("sh")
            .args(["-c", "PATH=$PATH:/usr/sbin:/sbin ip addr add 10.77.0.1/32 dev lo"])
            .text();
        server.configure(receiver(&server));
        let daemon = server.cli("serve --managed --listen 10.77.0.1:7443").piped_input().spawn();
        daemon.await_text(URL);
        server.enroll_site();
        let [pat, amy, bob] = [("pat", 1), ("amy", 2), ("bob", 3)].map(|(name, number)| {
            let (machine, invited) = (
                Machine::linked(number),
                server
                    .cli(&format!("operator invite {name} --role approve --accounts site --json"))
                    .json(),
            );
            machine
                .cli(&format!("join {}", invited.text("invitation")))
                .run()
                .exits(0)
                .says(&[name, "approve on site"]);
            machine
        });
        server.grant("--for 2h --agent support --approvers 2 --not-proposer");
        server.write("standing.toml", STANDING);
        let standing = server.cli("standing add standing.toml --json").json();
        let token = server.cli("token issue support --for 1h --holder pat --json").json();

        pat.scene.write("daemon.pem", token.text("certificate"));
        let agent = pat.program(&format!("{ROOT}/target/tools/mcp-python/bin/python"));
        let agent = agent.args([
            &format!("{ROOT}/tests/cli/mcp/clients/refunds.py"),
            token.text("mcp"),
            "daemon.pem",
        ]);
        let agent = agent.env("CHECKREIN_TOKEN", token.text("secret")).spawn();
        agent.await_text("500 approved succeeded\n50000 pending");
        let notice = notices(&server, 1)[0].take();
        assert_eq!(
            [notice.text("kind"), notice.text("agent"), notice.text("untrusted")],
            ["waiting", "support", "Refund 50000"]
        );

        let large = notice.text("subject");
        amy.cli(&format!("review {large}")).run().says(&[
            "2 approvers other than the proposer",
            "Can sign",
            "amy, bob",
            "May not",
            "pat",
            "`env.CENTS` is 50000",
        ]);
        let approve = format!(
            "approve {large} --digest {} --json",
            amy.cli(&format!("review {large} --json")).json().text("digest")
        );
        pat.cli(&approve).fails(3, "own_proposal");
        assert_eq!([&amy, &amy].map(|it| it.cli(&approve).json()["state"].take()), ["proposed"; 2]);
        assert_eq!(server.lines("counter"), ["500"]);
        bob.cli(&approve).json();
        agent.wait().exits(0).says(&["50000 approved succeeded"]);
        assert_eq!(server.lines("counter"), ["500", "50000"]);

        let stranger = Machine::alone();
        let verify = |mission: &str| {
            let proof = stranger.scene.work.join(mission);
            amy.cli(&format!("prove {mission} {}", proof.display())).text();
            stranger.program(BINARY).args(["verify", mission]).run().exits(0)
        };
        verify(large).says(&[
            "Who allowed this? amy and bob",
            "by agent support, which is run by pat",
            "2 approvers other than the proposer",
        ]);
        let small = server.cli("missions --json").json()[0].text("mission").to_owned();
        let covered = format!(
            "{}, by standing approval {:.10} (Small refunds)",
            standing.text("signer"),
            standing.text("standing")
        );
        verify(&small).says(&[&covered]);
        bob.cli(&format!("why {small}")).run().says(&[&covered, "no person saw it"]);
        server.cli(&format!("erase {small}")).text();
        server.assert_audits_clean();
    });
}
