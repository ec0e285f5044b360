//! An MCP server sends a mail and dies, and its client tries again.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use checkrein_actors::api::{Enroll, Explain, IssueGrant, List, ListMissions, Review};
use checkrein_events::{MissionId, Name, Result};
use checkrein_projections::view::MissionState;
use serde_json::{Value, json};

use super::demo_home::{DemoHome, failed, lines_of, patiently};
use super::mailer::{COMMAND, OUTBOX};
use crate::daemon::own_command;
use crate::render;

/// An agent's client, talking to the real proxy.
struct Client(Child, BufReader<ChildStdout>);

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its standard input, which ends it.
        let _ = self.0.wait();
    }
}

impl Client {
    fn start(demo: &DemoHome) -> Result<Self> {
        let mut command = own_command(&demo.home);
        command
            .args(["mcp", "proxy", "mail"])
            .env_clear()
            .env("CHECKREIN_AGENT", "coder")
            .env("CHECKREIN_SOCKET", demo.home.agent_socket());
        let mut proxy =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let answers =
            BufReader::new(proxy.stdout.take().ok_or_else(|| failed("its proxy has no output"))?);
        Ok(Self(proxy, answers))
    }

    fn send_mail(&mut self) -> Result<()> {
        let params = json!({"name": "send_mail", "arguments": {"to": "all@example.org", "subject": "We have launched"}});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.0.stdin.iter_mut().try_for_each(|input| writeln!(input, "{call}")).map_err(failed)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        self.1.read_line(&mut line).map_err(failed)?;
        let answer: Value = serde_json::from_str(&line).map_err(failed)?;
        Ok(answer["result"]["content"][0]["text"].as_str().unwrap_or_default().into())
    }
}

fn approve_what_waits(demo: &mut DemoHome) -> Result<MissionId> {
    let mut list = List::default();
    list.filter.state = Some(MissionState::Proposed);
    let mission = patiently("no question came", || {
        Ok(demo.client().call(&ListMissions(list.clone()))?.items.pop())
    })?;
    let reviewed = demo.client().call(&Review { mission: mission.mission.to_string() })?;
    demo.tell(&render::review(&reviewed));
    let approve = reviewed
        .approve(&demo.home.operator_key()?)
        .ok_or_else(|| failed("its mission cannot be approved"))?;
    demo.client().call(&approve).map(|it| it.mission)
}

pub(super) fn play(demo: &mut DemoHome) -> Result<(bool, Value)> {
    let (mail, sent) =
        (Name::literal("mail"), |demo: &DemoHome| lines_of(&demo.file(OUTBOX)).len());

    demo.scene("Put a mail server behind the gateway, for the agent `coder`");
    let program = std::env::current_exe().map_err(failed)?;
    let command = shlex::try_join([&*program.to_string_lossy(), COMMAND]).map_err(failed)?;
    let dir = demo.file("").to_string_lossy().into_owned();
    demo.client().call(&Enroll::new(
        mail.clone(),
        "mcp",
        &[("command", &command), ("dir", &dir)],
    ))?;
    demo.client().call(&IssueGrant {
        agent: Some(Name::literal("coder")),
        ..IssueGrant::new(mail, &["call"], Duration::from_secs(600))
    })?;
    demo.tell("checkrein enroll mail --adapter mcp --set command=…\ncheckrein grant mail --allow call --agent coder --for 10m\ncheckrein mcp proxy mail");
    let mut client = Client::start(demo)?;

    demo.scene("The agent calls `send_mail`, and you approve exactly that call");
    client.send_mail()?;
    let mission = approve_what_waits(demo)?;

    demo.scene("The server sends the mail, and dies before it answers");
    let first = client.answer()?;
    demo.tell(&format!(
        "The outbox has {}. The model is told:\n{first}",
        render::count(sent(demo), "mail")
    ));

    demo.scene("The model tries again, as models do");
    client.send_mail()?;
    let second = client.answer()?;
    demo.tell(&second);
    demo.tell(&render::bold(format_args!(
        "The outbox still has {}.",
        render::count(sent(demo), "mail")
    )));

    demo.scene("Look at the outbox, sign what was found, and ask why");
    demo.settle_as_applied("it is in the outbox")?;
    let explanation = demo.client().call(&Explain::new(mission.to_string()))?;
    demo.tell(&render::explanation(&explanation, &render::Reader { agent: None, key: None }));

    let as_promised =
        sent(demo) == 1 && [&first, &second].iter().all(|it| it.contains("may have happened"));
    Ok((
        as_promised,
        json!({"demo": "gateway", "sent": sent(demo), "mission": mission, "told": [first, second]}),
    ))
}
