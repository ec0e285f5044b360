//! A daemon's address and pin, as people pass them around and as a home remembers them.

use std::io::Write;
use std::path::PathBuf;

use checkrein_events::{Error, Hash, OperatorKey, Result};
use rustls::pki_types::CertificateDer;

use super::Listening;
use sha2::{Digest, Sha256};
use url::Url;

use crate::Home;
use crate::unusable::unusable;

const URL_BYTES_MAX: usize = 2_048;

/// A daemon on the network.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Server {
    pub url: Url,
    pub pin: Hash,
}

/// `URL#PIN`, or with the secret of an invitation's key, `URL#PIN.SECRET`.
pub(crate) struct Invitation {
    pub server: Server,
    pub key: Option<OperatorKey>,
}

/// The pin of a certificate, or `None` if it is no certificate.
pub(crate) fn pin_of(certificate: &CertificateDer) -> Option<Hash> {
    let key = webpki::EndEntityCert::try_from(certificate).ok()?.subject_public_key_info();
    Some(Hash(Sha256::digest(key).into()))
}

/// A daemon's URL, which is a host and a port, and whatever follows a `#` in it. The text may hold a secret, so no error
/// quotes it.
pub(crate) fn base_url(text: &str) -> Result<(Url, Option<String>)> {
    let bad = |why: &str| {
        Error::input(
            "bad_url",
            format!("the daemon's URL {why}"),
            "Write it like https://ops.example.com:7443.",
        )
    };
    if text.len() > URL_BYTES_MAX {
        return Err(bad("is too long"));
    }
    let mut url = Url::parse(text.trim_start_matches('\u{feff}').trim())
        .map_err(|why| bad(&format!("cannot be read: {why}")))?;
    if url.scheme() != "https" {
        return Err(bad("does not begin with https://"));
    }
    if url.path() != "/"
        || url.query().is_some()
        || !url.username().is_empty()
        || url.password().is_some()
    {
        return Err(bad("has more than a host and a port"));
    }
    let fragment = url.fragment().map(String::from);
    url.set_fragment(None);
    Ok((url, fragment))
}

fn cut_short() -> Error {
    Error::input(
        "bad_url",
        "what follows the # in the URL is not whole",
        "Copy all of it again, and put it in quotes.",
    )
}

impl Server {
    /// The daemon that `text` names. If that has no pin after a `#`, `home` must have joined it.
    pub fn named(text: &str, home: Option<&Home>) -> Result<Self> {
        let (url, fragment) = base_url(text)?;
        let saved = || std::fs::read_to_string(pin_file(home?, &url)).ok();
        let Some(pin) = fragment.or_else(saved) else {
            let message = format!(
                "this home has not joined {}, so it cannot tell that daemon from an impostor",
                origin(&url)
            );
            return Err(Error::input(
                "server_unknown",
                message,
                "Run `checkrein join` with an invitation, or write the daemon's pin after a # in the URL.",
            ));
        };
        Ok(Self { pin: pin.trim().parse().map_err(|_| cut_short())?, url })
    }

    /// Its URL, as people write it.
    pub fn origin(&self) -> String {
        origin(&self.url)
    }

    /// Has `home` remember the pin.
    pub fn save(&self, home: &Home) -> Result<()> {
        let (folder, path) = (home.private_folder("keys")?, pin_file(home, &self.url));
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{}", self.pin)?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|it| it.error)
        };
        write().map_err(|error| unusable(&path, &error))
    }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn pin_file(home: &Home, url: &Url) -> PathBuf {
    home.path().join(format!(
        "keys/server-{:.32}.pin",
        Hash::of("checkrein server 1", &[origin(url).as_bytes()])
    ))
}

impl Invitation {
    pub fn text(listening: &Listening, key: &OperatorKey) -> String {
        format!("{}#{}.{}", listening.url, listening.pin, Hash(*key.secret()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (url, fragment) = base_url(text)?;
        let fragment = fragment.ok_or_else(cut_short)?;
        let (pin, secret) = fragment
            .split_once('.')
            .map_or((&*fragment, None), |(pin, secret)| (pin, Some(secret)));
        let secret = secret.map(str::parse::<Hash>).transpose().map_err(|_| cut_short())?;
        Ok(Self {
            server: Server { url, pin: pin.parse().map_err(|_| cut_short())? },
            key: secret.map(|it| OperatorKey::from_secret(&it.0)),
        })
    }
}
