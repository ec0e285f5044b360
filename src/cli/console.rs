//! `checkrein console`: the web console, in front of the daemon.

use std::io::{self, IsTerminal, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use checkrein_actors::api::ListOperators;
use checkrein_events::{Entropy, Error, Hash, OsEntropy, Result};
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::json;

use super::Exit;
use super::invocation::{Invocation, key_lost};
use crate::Home;
use crate::console::standalone::{Daemon, History, LinkFile, Standalone, Target};
use crate::render::{self, Screen};
use crate::unusable::unusable;

const TOKEN_FILE_BYTES_MAX: u64 = 128;
/// How often a console in a shell's background looks whether it has been brought forward.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(250);

pub(super) fn console(
    invocation: &mut Invocation,
    listen: SocketAddr,
    origin: Option<&str>,
) -> Result<Exit> {
    let cannot_listen = |error: io::Error| {
        let message = format!("the console cannot listen on {listen}: {error}");
        Error::unavailable(
            "cannot_listen",
            message,
            "Choose another address, like: --listen 127.0.0.1:0",
        )
    };
    let listener = TcpListener::bind(listen).map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let console = if invocation.archives.is_empty() {
        let home = invocation.operator_home("console")?.clone();
        let (token, startable) =
            (metrics_token(&home)?, (!invocation.is_elsewhere()).then(|| home.clone()));
        let link_file = LinkFile::create(&home)?;
        let key = move || {
            if home.key_file().exists() { home.operator_key() } else { Err(key_lost(&home)) }
        };
        let daemon = Daemon::new(Target::Daemon(invocation.endpoint()?.into()), startable, key);
        let console = Standalone::new(daemon, address, origin, token, Some(link_file))?;
        // This starts the daemon if need be, and fails on a socket that is not an operator's.
        invocation.call(&ListOperators {})?;
        invocation.operator_key("console").map(|_| console)?
    } else {
        let history = Arc::new(History::open(invocation.archives.clone(), super::args::point)?);
        let key = || {
            Err(Error::refused(
                "archive_read_only",
                "this is an archive, so nothing can be signed",
                "Make changes in a home.",
            ))
        };
        Standalone::new(
            Daemon::new(Target::Archives(history), None, key),
            address,
            origin,
            fresh_token(),
            None,
        )?
    };
    if !address.ip().is_loopback() {
        render::note(
            "The console speaks plain HTTP: anyone who can watch this network can act as you.",
        );
    }
    invocation.hand_over_terminal();
    let screen = invocation.screen;
    announce(screen, &console);
    let links = console.clone();
    std::thread::spawn(move || {
        while await_enter() {
            announce(screen, &links);
        }
    });
    console.serve(listener).map(|()| Exit::Done).map_err(|error| {
        Error::unavailable(
            "server_failed",
            format!("the console failed: {error}"),
            "Start it again.",
        )
    })
}

/// `checkrein console --link`.
pub(super) fn link(invocation: &Invocation) -> Result<Exit> {
    let links = LinkFile::read_all(invocation.operator_home("console")?)?;
    let url = links.last().ok_or_else(|| {
        Error::unavailable(
            "no_console",
            "no console is running for this home",
            "Start one with: checkrein console",
        )
    })?;
    invocation.screen.show(&json!({"url": url, "urls": links}), || links.join("\n"));
    Ok(Exit::Done)
}

fn announce(screen: Screen, console: &Standalone) {
    let url = console.new_link();
    screen.show(&json!({ "url": url }), || {
        format!("Open the console:\n  {url}\nThe link works once. Enter prints a new one; Ctrl-C ends the console, and stops no work.")
    });
}

/// False once standard input has ended.
fn await_enter() -> bool {
    let (input, mut typed) = (io::stdin(), [0; 256]);
    let in_background = || {
        input.is_terminal()
            && rustix::termios::tcgetpgrp(&input)
                .is_ok_and(|group| group != rustix::process::getpgrp())
    };
    loop {
        let _ = poll(&mut [PollFd::new(&input, PollFlags::IN)], None);
        // A read from the background would suspend the whole console.
        if in_background() {
            std::thread::sleep(BACKGROUND_PAUSE);
            continue;
        }
        match rustix::io::read(&input, &mut typed) {
            Ok(0) | Err(_) => return false,
            Ok(count) if typed[..count].contains(&b'\n') => return true,
            Ok(_) => {}
        }
    }
}

fn fresh_token() -> Hash {
    Hash::of("checkrein metrics token 1", &[&OsEntropy.bytes()])
}

/// The token that opens the metrics and nothing else. It is kept, so that a scraper outlasts the console.
fn metrics_token(home: &Home) -> Result<Hash> {
    let folder = home.private_folder("keys")?;
    let path = folder.join("metrics.token");
    let read = || {
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{}", fresh_token())?;
            file.as_file().sync_all()?;
            // If another console got there first, its token stands.
            let _ = file.persist_noclobber(&path);
        }
        io::read_to_string(std::fs::File::open(&path)?.take(TOKEN_FILE_BYTES_MAX))
    };
    read().map_err(|error| unusable(&path, &error))?.trim().parse().map_err(|_| {
        let message = format!("{} does not hold a token", path.display());
        Error::unavailable("token_damaged", message, "Delete it, and a new one is made.")
    })
}
