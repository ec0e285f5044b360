//! The real daemon, driven through its socket.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use checkrein::api::{ApproveAndStart, Propose};
use checkrein::events::{Name, OperatorKey};
use checkrein::{Client, Home};
use rustix::process::{Pid, Signal, kill_process};

use crate::Outcome;
use crate::workload::{Lane, Measured, Until};

pub struct Daemon {
    process: Child,
    home: Home,
    key: OperatorKey,
}

/// A figure from `/proc/PID/status`, such as `VmRSS`, in MiB as the peers' drivers count it.
pub fn memory_mb(pid: u32, field: &str) -> Outcome<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field)).ok_or("no such figure")?;
    Ok(line.split_whitespace().nth(1).ok_or("no such figure")?.parse::<u64>()? / 1_024)
}

impl Daemon {
    pub fn start(home: &Path) -> Outcome<Self> {
        let mut command = Command::new(crate::binary());
        command.arg("--home").arg(home).args(["serve", "--managed"]).env_remove("CHECKREIN_AGENT");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        BufReader::new(process.stdout.take().ok_or("no pipe")?).read_line(&mut String::new())?;
        let home = Home::at(home)?;
        Ok(Self { process, key: home.operator_key()?, home })
    }

    pub fn client(&self) -> Outcome<Client> {
        Ok(Client::connect(&self.home.operator_socket(), None)?)
    }

    pub fn agent(&self, name: Name) -> Outcome<Client> {
        Ok(Client::connect(&self.home.agent_socket(), Some(name))?)
    }

    pub fn memory_mb(&self, field: &str) -> Outcome<u64> {
        memory_mb(self.process.id(), field)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) -> Outcome<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }

    pub fn kill(mut self) -> Outcome<()> {
        Ok(self.process.kill()?)
    }

    pub fn open_lane(&self, number: usize) -> Outcome<(Client, Lane)> {
        self.open(Lane::new(number)?)
    }

    pub fn open(&self, lane: Lane) -> Outcome<(Client, Lane)> {
        let mut client = self.client()?;
        client.call(&lane.enroll)?;
        client.call(&lane.grant)?;
        Ok((client, lane))
    }

    /// Proposes a mission and signs its approval.
    pub fn propose(&self, client: &mut Client, propose: &Propose) -> Outcome<ApproveAndStart> {
        Ok(client
            .call(propose)?
            .approve(&self.key)
            .ok_or("the mission cannot be approved")?
            .and_run())
    }

    /// Runs missions one after another on each of `lanes` accounts, each over its own connection.
    pub fn drive(&self, lanes: usize, until: Until) -> Outcome<Measured> {
        self.drive_these((0..lanes).map(Lane::new), until)
    }

    pub fn drive_these(
        &self,
        lanes: impl Iterator<Item = Outcome<Lane>>,
        until: Until,
    ) -> Outcome<Measured> {
        let start = OnceLock::new();
        let latencies: Vec<Vec<Duration>> = self.in_lanes(lanes, |mut client, lane| {
            let (began, mut latencies) = (*start.get_or_init(Instant::now), Vec::new());
            while !until.reached(began, latencies.len()) {
                let proposed = Instant::now();
                let run = self.propose(&mut client, &lane.propose)?;
                lane.check(&client.call(&run)?)?;
                latencies.push(proposed.elapsed());
            }
            Ok(latencies)
        })?;
        let elapsed = start.get().map(Instant::elapsed).unwrap_or_default();
        Ok(Measured { latencies: latencies.concat(), elapsed })
    }

    /// Opens the accounts of `lanes`, and then calls `run` for all of them at once.
    pub fn in_lanes<T: Send>(
        &self,
        lanes: impl Iterator<Item = Outcome<Lane>>,
        run: impl Fn(Client, Lane) -> Outcome<T> + Sync,
    ) -> Outcome<Vec<T>> {
        let lanes = lanes.map(|lane| self.open(lane?)).collect::<Outcome<Vec<_>>>()?;
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                lanes.into_iter().map(|(client, lane)| scope.spawn(|| run(client, lane))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| "a lane panicked")?)
                .collect()
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes its standard input, which ends it.
        let _ = self.process.wait();
    }
}
