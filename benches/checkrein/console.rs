//! How long the console's pages take with a long history.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use checkrein::api::{List, ListReceipts};
use serde_json::{Map, Value, json};

use crate::Outcome;
use crate::daemon::{Daemon, memory_mb};
use crate::workload::{Until, median, millis};

const LANES: usize = 50;
const RECEIPTS_PER_MISSION: usize = 10;
const ROUNDS: usize = 15;

struct Console {
    process: Child,
    address: String,
    cookie: String,
}

impl Console {
    fn start(home: &Path) -> Outcome<Self> {
        let mut command = Command::new(crate::binary());
        command.arg("--home").arg(home).args(["console", "--listen", "127.0.0.1:0", "--json"]);
        let process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let (mut console, mut line) =
            (Self { process, address: String::new(), cookie: String::new() }, String::new());
        BufReader::new(console.process.stdout.take().ok_or("no pipe")?).read_line(&mut line)?;
        let ready: Value = serde_json::from_str(&line)?;
        let link =
            ready["url"].as_str().and_then(|url| url.strip_prefix("http://")?.split_once('/'));
        let (address, login) = link.ok_or("no link")?;
        console.address = address.into();
        let welcome = console.get(login)?;
        let cookie =
            welcome.lines().find_map(|line| line.strip_prefix("set-cookie: ")?.split(';').next());
        console.cookie = cookie.ok_or("no cookie")?.into();
        Ok(console)
    }

    fn get(&self, page: &str) -> Outcome<String> {
        let (Self { address, cookie, .. }, mut reply) = (self, String::new());
        let mut stream = TcpStream::connect(address)?;
        let request = format!(
            "GET /{page} HTTP/1.1\r\nhost: {address}\r\ncookie: {cookie}\r\nconnection: close\r\n\r\n"
        );
        stream.write_all(request.as_bytes())?;
        stream.read_to_string(&mut reply)?;
        if reply.starts_with("HTTP/1.1 200") {
            Ok(reply)
        } else {
            Err(format!("/{page}: {reply:.2000}").into())
        }
    }

    fn median_ms(&self, page: &str) -> Outcome<f64> {
        let time = |_| {
            let began = Instant::now();
            self.get(page).map(|_| began.elapsed())
        };
        Ok(millis(median((0..ROUNDS).map(time).collect::<Outcome<_>>()?)))
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn run(receipts: usize) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let daemon = Daemon::start(scratch.path())?;
    // The oldest mission still waits, so that only an index finds it quickly.
    let (mut client, lane) = daemon.open_lane(0)?;
    let mut waiting = lane.propose.clone();
    waiting.mission["deadline"] = "1d".into();
    let waiting = client.call(&waiting)?.mission.digest.to_string();
    let oldest = daemon.propose(&mut client, &lane.propose)?;
    let oldest = client.call(&oldest)?;
    let missions_per_lane = receipts.div_ceil(LANES * RECEIPTS_PER_MISSION);
    daemon.drive(LANES, Until::Missions(missions_per_lane))?;
    let newest = client.call(&ListReceipts(List { limit: Some(1), ..List::default() }))?.items;

    let console = Console::start(scratch.path())?;
    if !console.get("")?.contains(&waiting) {
        return Err("the inbox lacks the mission that waits".into());
    }
    let (receipt, mut pages) = (oldest.mission.receipt(1), Map::new());
    for (name, page) in [
        ("inbox", String::new()),
        ("activity", "activity".into()),
        ("missions", "missions".into()),
        ("receipts", "receipts".into()),
        ("oldest_receipts", format!("receipts?before={}", oldest.mission.receipt(10))),
        ("mission", format!("show?id={}", oldest.mission)),
        ("receipt", format!("show?id={}", newest.first().ok_or("no receipts")?.receipt)),
        ("accounts", "accounts".into()),
        ("audit", "audit".into()),
        ("metrics", "metrics".into()),
        ("filter_with_no_match", "receipts?outcome=unknown".into()),
        ("id_prefix", format!("show?id={}", receipt.short())),
    ] {
        pages.insert(name.into(), console.median_ms(&page)?.into());
    }
    Ok(json!({
        "receipts": (missions_per_lane * LANES + 1) * RECEIPTS_PER_MISSION,
        "median_ms": pages,
        "console_rss_mb": memory_mb(console.process.id(), "VmRSS")?,
    }))
}
