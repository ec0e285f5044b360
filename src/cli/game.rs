//! The sandbox game, its conformance checks and the guardian. None of them needs the daemon.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::path::Path;

use checkrein_adapters::{Account, Settings, open_play_page};
use checkrein_events::{Entropy, Error, Hash, Name, OsEntropy, Result};
use checkrein_iocalc::Game;
use checkrein_iocalc::conformance::{self, Report};
use checkrein_iocalc::guardian::{self, Request, Verdict};
use checkrein_iocalc::player::{Fault, HttpPlayer, Player};
use checkrein_iocalc::protocol::{Call, UrlError, check_base_url, check_page_url};
use checkrein_iocalc::server::Server;
use serde_json::json;

use super::Exit;
use super::args::GameCommand;
use super::invocation::Invocation;
use crate::config::Config;
use crate::document::Document;
use crate::render::{self, Screen};

pub(super) fn game(invocation: &Invocation, command: GameCommand) -> Result<Exit> {
    let system = actix::System::new();
    let report = match command {
        GameCommand::Serve { listen } => return system.block_on(serve(invocation.screen, listen)),
        GameCommand::Check { url, browser: false } => system.block_on(check_routes(&url))?,
        GameCommand::Check { url, browser: true } => {
            system.block_on(check_page(&invocation.config()?, &url))?
        }
    };
    invocation.screen.show(&report, || render::conformance(&report));
    Ok(if report.ok { Exit::Done } else { Exit::Failed })
}

pub(crate) fn bind(address: SocketAddr) -> Result<Server> {
    Server::bind(address, Game::default()).map_err(|error| {
        let message = format!("the game cannot listen on {address}: {error}");
        Error::unavailable(
            "cannot_listen",
            message,
            "Choose another address, like: --listen 127.0.0.1:0",
        )
    })
}

async fn serve(screen: Screen, address: SocketAddr) -> Result<Exit> {
    let server = bind(address)?;
    if !address.ip().is_loopback() {
        render::note("The game has no logins: anyone who can reach this address can play.");
    }
    let url = server.url();
    screen.show(&json!({ "url": url }), || {
        format!("The game is at {url}. Open it in a browser; Ctrl-C ends it.")
    });
    let failed = |error| {
        Error::unavailable(
            "server_failed",
            format!("the game's server failed: {error}"),
            "Start it again.",
        )
    };
    server.run().await.map(|()| Exit::Done).map_err(failed)
}

fn bad_url(why: UrlError) -> Error {
    Error::input("bad_url", why.to_string(), "Correct the address.")
}

async fn check_routes(url: &str) -> Result<Report> {
    let url = check_base_url(url).map_err(bad_url)?;
    if let Err(Fault::NotSent(why)) =
        HttpPlayer::new(url.clone(), "check").call(&Call::Manifest).await
    {
        return Err(Error::unavailable(
            "game_unreadable",
            why,
            "Check that the game is running at that address.",
        ));
    }
    let fresh = async || {
        let sandbox =
            format!("check-{:.16}", Hash::of("checkrein sandbox 1", &[&OsEntropy.bytes()]));
        Ok(Box::new(HttpPlayer::new(url.clone(), &sandbox)) as Box<dyn Player>)
    };
    Ok(conformance::check(fresh).await)
}

async fn check_page(config: &Config, url: &str) -> Result<Report> {
    check_page_url(url).map_err(bad_url)?;
    config.chromium.find()?;
    let profiles = tempfile::TempDir::with_prefix("checkrein-check-").map_err(|error| {
        Error::unavailable(
            "no_scratch",
            format!("no folder can be made for the browser: {error}"),
            "Check TMPDIR.",
        )
    })?;
    let browsers = RefCell::new(Vec::new());
    let fresh = async || {
        let mut account = Account::new(Name::literal("check"), Settings::new());
        account.files = Some(profiles.path().join(browsers.borrow().len().to_string()));
        let browser = config.chromium.unsupervised(&account);
        browsers.borrow_mut().push(browser.clone());
        open_play_page(&*browser, url).await.map_err(|error| Fault::NotSent(error.to_string()))
    };
    let report = conformance::check(fresh).await;
    // A Chromium that is still closing would write its profile again after the folder has gone.
    for browser in browsers.take() {
        browser.close().await;
    }
    Ok(report)
}

pub(super) fn guard(file: &Path) -> Result<Exit> {
    let request = Document::read(file)?.value.to_string();
    let request = Request::from_json(request.as_bytes()).map_err(|why| {
        let example =
            r#"{"subjectKind": "game-command", "trustZone": "model-output", "text": "farm"}"#;
        Error::input("bad_request", why.to_string(), format!("Write it like: {example}"))
    })?;
    let evaluation = guardian::evaluate(&request);
    Screen { json: true }.show(&evaluation, String::new);
    Ok(if evaluation.verdict == Verdict::Allow { Exit::Done } else { Exit::Refused })
}
