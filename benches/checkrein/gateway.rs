//! What the gateways add to a read, to a write under a standing approval, and to a large download.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::Outcome;
use crate::daemon::{Daemon, memory_mb};
use crate::workload::{median, millis};

const ROUNDS: usize = 500;
const DOWNLOAD_BYTES: usize = 1 << 30;
const TOKEN: &str = "tok-0123456789-secret";

/// Answers each request at once, and `/large` with a gigabyte.
fn converse(stream: impl Read + Write, filler: &[u8]) -> io::Result<()> {
    let (mut stream, mut line, mut size) = (BufReader::new(stream), String::new(), 2);
    while stream.read_line(&mut line)? > 0 {
        size = if line.starts_with("GET /large") { DOWNLOAD_BYTES } else { size };
        if std::mem::take(&mut line) == "\r\n" {
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n");
            match std::mem::replace(&mut size, 2) {
                2 => stream.get_mut().write_all((head + "ok").as_bytes())?,
                _ => [head.as_bytes()]
                    .into_iter()
                    .chain(std::iter::repeat_n(filler, DOWNLOAD_BYTES >> 16))
                    .try_for_each(|it| stream.get_mut().write_all(it))?,
            }
            stream.get_mut().flush()?;
        }
    }
    Ok(())
}

/// Serves TLS on loopback, puts its certificate in `file`, and gives its address.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds without CMake")]
fn serve(file: &Path) -> Outcome<String> {
    let made = rcgen::generate_simple_self_signed(["localhost".into()])?;
    std::fs::write(file, made.cert.pem())?;
    let config =
        ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let config = Arc::new(
        config.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key.into())?,
    );
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("https://localhost:{}", listener.local_addr()?.port());
    let filler: &[u8] =
        Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 16)).leak();
    let one = move |stream: TcpStream| {
        let tls = ServerConnection::new(Arc::clone(&config))
            .ok()
            .filter(|_| stream.set_nodelay(true).is_ok());
        std::thread::spawn(move || tls.map(|tls| converse(StreamOwned::new(tls, stream), filler)));
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(one));
    Ok(url)
}

fn output(command: &mut Command) -> Outcome<String> {
    let output = command.stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} went wrong: {output:?}").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The median time of a call of `tool`, from a program that serves MCP.
fn time_calls(command: &mut Command, tool: &str) -> Outcome<f64> {
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, mut answers) = (
        server.stdin.take().ok_or("no pipe")?,
        BufReader::new(server.stdout.take().ok_or("no pipe")?),
    );
    let mut times = Vec::new();
    for id in 0..ROUNDS {
        let call = format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": {"n": id}}})
        );
        let (began, mut answer) = (Instant::now(), String::new());
        input.write_all(call.as_bytes())?;
        answers.read_line(&mut answer)?;
        times.push(began.elapsed());
        if !answer.contains("\"done\"") {
            return Err(answer.into());
        }
    }
    drop(input);
    server.wait()?;
    Ok(millis(median(times)))
}

/// The MCP server of this benchmark.
pub fn serve_tools() -> Outcome {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let tools = ["get_it", "send_it"]
            .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
        let result = match request["method"].as_str() {
            Some("tools/call") => json!({"content": [{"type": "text", "text": "done"}]}),
            _ => json!({"protocolVersion": "2025-11-25", "tools": tools}),
        };
        request
            .get("id")
            .inspect(|id| println!("{}", json!({"jsonrpc": "2.0", "id": id, "result": result})));
    }
    std::process::exit(0)
}

pub fn run() -> Outcome {
    let (scratch, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (home, ca) = (scratch.path().join("home"), scratch.path().join("ca.pem"));
    let (_daemon, url) = (Daemon::start(&home)?, serve(&ca)?);
    let program = |name: &std::ffi::OsStr| {
        let mut command = Command::new(name);
        command
            .current_dir(&project)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        command.env("HOME", scratch.path()).env("CHECKREIN_HOME", &home).env("T", TOKEN);
        command
    };
    let checkrein = |words: &str| {
        let mut command = program(crate::binary().as_ref());
        command.args(words.split(' '));
        command
    };
    let own = std::env::current_exe()?;
    output(&mut checkrein(&format!(
        "link site --agent coder --url {url} --token-from T --set ca={}",
        ca.display()
    )))?;
    output(
        checkrein("enroll tools --adapter mcp --set")
            .arg(format!("command={} tools", own.display())),
    )?;
    output(&mut checkrein("grant tools --allow call --agent coder --for 1h"))?;
    let any = json!({"any": true});
    let rules = [
        ("site", json!({"action": "request", "method": any, "path": any, "headers": any})),
        ("tools", json!({"action": "call", "tool": any, "arguments": any})),
    ];
    for (account, rule) in rules {
        let standing = json!({"account": account, "agent": "coder", "expires": "1h", "count": 100_000, "actions": [rule]});
        std::fs::write(project.path().join("standing.json"), standing.to_string())?;
        output(&mut checkrein("standing add standing.json"))?;
    }

    let launch = || checkrein("launch --agent coder --preset confined -- sh -c");
    let both = |options: &str| -> Outcome<[f64; 2]> {
        let curl =
            format!("curl -sSf -w '%{{stderr}}%{{time_total}}\\n' {options} 2>&1 >/dev/null");
        let time = |command: &mut Command| -> Outcome<f64> {
            let times = output(command.arg(&curl))?
                .lines()
                .map(|it| Ok(Duration::from_secs_f64(it.parse()?)))
                .collect::<Outcome<_>>()?;
            Ok(millis(median(times)))
        };
        Ok([
            time(program("sh".as_ref()).arg("-c").env("CURL_CA_BUNDLE", &ca))?,
            time(&mut launch())?,
        ])
    };
    let (reads, download) =
        (both(&format!("'{url}/[1-{ROUNDS}]'"))?, both(&format!("'{url}/large?[1-3]'"))?);
    let writes = both(&format!("-X POST '{url}/[1-{ROUNDS}]'"))?;

    let script = format!("curl -sSfo /dev/null {url}/large; echo; read -r _");
    let mut launcher = launch()
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    launcher.stdout.take().ok_or("no pipe")?.read_exact(&mut [0])?;
    let peak = memory_mb(launcher.id(), "VmHWM")?;
    launcher.wait()?;

    let proxied =
        |tool| time_calls(checkrein("mcp proxy tools").env("CHECKREIN_AGENT", "coder"), tool);
    let direct = time_calls(Command::new(&own).arg("tools"), "get_it")?;
    Ok(json!({
        "each_is": ["direct", "through the gateway"],
        "http_read_ms": reads, "http_write_ms": writes, "download_ms": download, "launcher_peak_mb": peak,
        "mcp_read_ms": [direct, proxied("get_it")?], "mcp_write_ms": [direct, proxied("send_it")?],
    }))
}
