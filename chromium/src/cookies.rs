//! Keeping the cookies that a page is given when it opens, and when it is clicked.
//!
//! Chromium writes cookies only every half minute. Without these, an early crash would lose the player's game.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use checkrein_events::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::devtools::Devtools;

const FILE: &str = "cookies.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    path: String,
    secure: bool,
    http_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_site: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Jar {
    cookies: Vec<Cookie>,
}

async fn current(devtools: &Devtools) -> Result<Jar> {
    devtools.call(None, "Storage.getCookies", json!({})).await
}

/// Puts back the kept cookies that the profile lacks. Any that it has are newer.
pub(super) async fn restore(devtools: &Devtools, folder: &Path) -> Result<()> {
    let file = std::fs::read(folder.join(FILE)).unwrap_or_default();
    let mut kept: Jar = serde_json::from_slice(&file).unwrap_or_default();
    let present = current(devtools).await?.cookies;
    let same =
        |a: &Cookie, b: &Cookie| (&a.name, &a.domain, &a.path) == (&b.name, &b.domain, &b.path);
    kept.cookies.retain(|cookie| !present.iter().any(|other| same(cookie, other)));
    devtools.call::<serde::de::IgnoredAny>(None, "Storage.setCookies", json!(kept)).await.map(drop)
}

pub(super) async fn keep(devtools: &Devtools, folder: &Path) -> Result<()> {
    let jar = json!(current(devtools).await?).to_string();
    let draft = folder.join("cookies.new");
    let file =
        std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft);
    let written = file.and_then(|mut file| file.write_all(jar.as_bytes()));
    if let Err(error) = written.and_then(|()| std::fs::rename(&draft, folder.join(FILE))) {
        tracing::warn!("the browser's cookies could not be kept: {error}");
    }
    Ok(())
}
