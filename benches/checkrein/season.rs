//! A governed season in Chromium, beside the same season in bare Playwright.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use checkrein::api::{Connect, Enroll, IssueGrant, Propose, Step};
use checkrein::events::Name;
use checkrein::events::event::Outcome as Ended;
use serde_json::{Value, json};

use crate::Outcome;
use crate::daemon::Daemon;

const COMMAND: &str = "repair wall and gather wood";
/// The two take turns, so that a busy host slows both.
const SEASONS_IN_A_ROUND: usize = 20;

struct Helper(Child, BufReader<ChildStdout>);

impl Helper {
    fn start(command: &mut Command) -> Outcome<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        Ok(Self(child, output))
    }

    fn read(&mut self) -> Outcome {
        let mut line = String::new();
        self.1.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // Playwright closes its browser on SIGTERM.
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::TERM,
        );
        let _ = self.0.wait();
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[times.len() / 2] * 100.0).round() / 100.0
}

pub fn run(rounds: usize) -> Outcome {
    let mut game = Helper::start(
        Command::new(crate::binary()).args(["game", "serve", "--listen", "0", "--json"]),
    )?;
    let url = game.read()?["url"].as_str().ok_or("the game gave no address")?.to_owned();
    let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/playwright_season.cjs");
    let chromium = checkrein::Chromium::default().find()?;
    let mut playwright =
        Helper::start(Command::new("node").args([driver, &url, COMMAND]).arg(chromium))?;

    let scratch = tempfile::tempdir()?;
    let (daemon, account, agent) =
        (Daemon::start(scratch.path())?, Name::literal("valley"), Name::literal("bench"));
    let (mut operator, mut player) = (daemon.client()?, daemon.agent(agent.clone())?);
    operator.call(&Enroll::new(account.clone(), "iocalc-browser", &[("url", &url)]))?;
    operator.call(&Connect {
        account: account.clone(),
        previous_controller_stopped: true,
        note: None,
    })?;
    operator.call(&IssueGrant {
        agent: Some(agent),
        ..IssueGrant::new(account.clone(), &["play_season"], Duration::from_secs(3_600))
    })?;
    let bounds = json!({"turns": (rounds + 1) * SEASONS_IN_A_ROUND, "actions": ["play_season"]});
    let run = daemon.propose(
        &mut player,
        &Propose::new(
            json!({"title": "Bench", "account": account, "deadline": "50m", "bounds": bounds}),
        ),
    )?;
    operator.call(&run.approve)?;
    let arguments = [("command".into(), Value::from(COMMAND))].into_iter().collect();
    let step = Step {
        mission: run.approve.mission,
        action: "play_season".into(),
        arguments,
        environment: None,
    };

    let (mut governed, mut bare) = (Vec::new(), Vec::new());
    for round in 0..=rounds {
        for season in 0..SEASONS_IN_A_ROUND {
            let began = Instant::now();
            let receipt = player.call_with(&step, Some(&format!("{round}-{season}")), None)?;
            governed.push(began.elapsed().as_secs_f64() * 1e3);
            if receipt.outcome != Ended::Succeeded {
                return Err(format!("a season did not succeed: {:?}", receipt.evidence).into());
            }
        }
        writeln!(playwright.0.stdin.as_mut().ok_or("no pipe")?, "{SEASONS_IN_A_ROUND}")?;
        bare.extend(serde_json::from_value::<Vec<f64>>(playwright.read()?)?);
    }
    // The first round warms both up.
    let [governed, bare] = [governed, bare].map(|mut times| times.split_off(SEASONS_IN_A_ROUND));
    if governed.is_empty() {
        return Err("give at least one round".into());
    }
    let (seasons, governed, bare) = (governed.len(), median(governed), median(bare));
    Ok(
        json!({"seasons": seasons, "governed_ms": governed, "playwright_ms": bare, "ratio": (governed / bare * 100.0).round() / 100.0}),
    )
}
