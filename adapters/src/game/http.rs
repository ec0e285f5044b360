//! A sandbox behind a game's HTTP routes.

use std::time::Duration;

use checkrein_events::{Error, Hash, Name, Result};
use checkrein_iocalc::player::HttpPlayer;
use checkrein_iocalc::protocol::{check_base_url, check_sandbox_id};

use super::access::Answering;
use crate::{Account, Settings};

/// Longer than any step's own timeout, so that the step's timeout always comes first.
const PATIENCE: Duration = Duration::from_secs(90);

pub(super) fn sandbox(name: &Name, settings: &Settings) -> String {
    match settings.get("sandbox") {
        Some(given) => given.clone(),
        None if check_sandbox_id(name.as_str()).is_ok() => name.to_string(),
        None => format!("{:.24}", Hash::of("checkrein sandbox 1", &[name.as_str().as_bytes()])),
    }
}

pub(super) fn open(Account { name, settings, .. }: &Account) -> Result<Answering<HttpPlayer>> {
    let url = check_base_url(settings.get("url").map_or("", String::as_str));
    let url = url.map_err(|why| Error::input("bad_setting", why.to_string(), "Enrol it again."))?;
    let player = HttpPlayer::new(url, &sandbox(name, settings)).with_timeout(PATIENCE);
    Ok(Answering(match settings.get("scenario") {
        Some(scenario) => player.with_scenario(scenario),
        None => player,
    }))
}
