//! The settings by which other people and machines reach the daemon, and by which it reaches them.

use std::net::SocketAddr;
use std::path::PathBuf;

use checkrein_adapters::Fields;
use checkrein_events::{Error, Result};
use serde_json::{Map, Value};
use url::Url;

use crate::network::base_url;

#[derive(Default)]
pub(crate) struct NetworkSettings {
    pub listen: Option<SocketAddr>,
    /// Where clients reach the daemon, if not at that address.
    pub url: Option<Url>,
    /// A certificate chain and its key, in place of the daemon's own.
    pub tls: Option<(PathBuf, PathBuf)>,
}

/// Whatever is told of what needs a person.
#[derive(Clone)]
pub(crate) enum Receiver {
    Command(Vec<String>),
    Url(Url),
}

impl Receiver {
    /// The name of its setting.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::Url(_) => "url",
        }
    }
}

fn bad(field: &str, message: &str, hint: &str) -> Error {
    Error::input("bad_setting", message, hint).within(field)
}

pub(super) fn network(fields: Fields) -> Result<NetworkSettings> {
    let listen = fields.text("listen")?.map(|text| text.trim().parse()).transpose();
    let listen = listen.map_err(|_| {
        bad("listen", "it is not an IP address and a port", "Write it like \"0.0.0.0:7443\".")
    })?;
    let url = fields.text("url")?.map(base_url).transpose().map_err(|error| error.within("url"))?;
    let tls = match (fields.text("tls_certificate")?, fields.text("tls_key")?) {
        (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
        (None, None) => None,
        (given, _) => {
            let field = if given.is_some() { "tls_certificate" } else { "tls_key" };
            return Err(bad(
                field,
                "`tls_certificate` and `tls_key` go together",
                "Give both, or neither.",
            ));
        }
    };
    Ok(NetworkSettings { listen, url: url.map(|(url, _)| url), tls })
}

/// The program and the arguments in the setting `command`.
pub(super) fn command(fields: &Fields) -> Result<Option<Vec<String>>> {
    let Some(argv) = fields.texts("command")? else { return Ok(None) };
    if argv.first().is_none_or(|program| program.is_empty()) {
        return Err(bad(
            "command",
            "it names no program",
            "Write it like [\"/usr/local/bin/page\", \"--urgent\"].",
        ));
    }
    Ok(Some(argv.into_iter().map(Into::into).collect()))
}

pub(super) fn receivers(given: &Map<String, Value>) -> Result<Vec<Receiver>> {
    let (fields, mut receivers) = (Fields::new(given, &super::names_in("notify"))?, Vec::new());
    receivers.extend(command(&fields)?.map(Receiver::Command));
    if let Some(text) = fields.text("url")? {
        let url = Url::parse(text.trim())
            .ok()
            .filter(|it| matches!(it.scheme(), "http" | "https") && it.username().is_empty());
        receivers.push(Receiver::Url(url.ok_or_else(|| {
            bad(
                "url",
                "it is not an http or https URL with no user name",
                "For a receiver that needs a login, use a `command`.",
            )
        })?));
    }
    Ok(receivers)
}
