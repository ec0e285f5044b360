//! A refund service on actix-web, in front of a bank whose API is not idempotent. `docs/embedding.md` builds it step by step.
//!
//! `cargo run --example refunds` starts both on loopback, and takes one refund through approval, a lost reply and
//! reconciliation. With `-- --serve` they keep running afterwards, so that you can try the routes and `checkrein shell`.

pub(crate) mod bank;
#[cfg(test)]
mod conformance;
mod order;
mod refund;
pub(crate) mod service;
mod takings;
pub(crate) mod tour;

use std::net::TcpListener;

use checkrein::Home;

use self::bank::Bank;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Fallible<()> {
    let serve = match std::env::args().nth(1).as_deref() {
        None => false,
        Some("--serve") => true,
        Some(_) => return Err("the only option is --serve".into()),
    };
    let folder = tempfile::tempdir()?;
    let home = Home::at(&folder)?;
    actix::System::new().block_on(run(&home, serve, &mut |line| println!("{line}")))
}

/// Runs the tour against a new bank, and tells `say` of each step.
pub async fn run(home: &Home, serve: bool, say: &mut dyn FnMut(String)) -> Fallible<()> {
    let (bank, listener) = (Bank::start()?, TcpListener::bind("127.0.0.1:0")?);
    let (url, mut toured) = (format!("http://{}", listener.local_addr()?), Ok(()));
    let end = async {
        toured = tour::run(home, &url, &bank, say).await;
        if serve {
            say(format!("The service is at {url}, until Ctrl-C."));
            say(format!("To operate it: checkrein --home {} shell", home.path().display()));
            let _ = tokio::signal::ctrl_c().await;
        }
    };
    service::serve(home, &bank.url, listener, end).await?;
    toured
}
