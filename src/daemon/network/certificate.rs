//! The daemon's TLS key and certificate. Unless the settings name others, it makes its own and keeps them in the home.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use checkrein_events::{Error, Hash, Result};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};

use crate::Home;
use crate::config::NetworkSettings;
use crate::network::pin_of;

pub(super) struct Identity {
    pub tls: Arc<ServerConfig>,
    pub pin: Hash,
    pub certificate: String,
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::unavailable(
        "tls_unusable",
        format!("{} cannot be used for TLS: {why}", path.display()),
        "It must be PEM that this user can read. With a new key, every client must pin the daemon again.",
    )
}

/// The identity of a daemon that clients reach as `host`.
pub(super) fn load(home: &Home, settings: &NetworkSettings, host: &str) -> Result<Identity> {
    let (certificate, key) = match &settings.tls {
        Some((certificate, key)) => (home.path().join(certificate), home.path().join(key)),
        None => {
            let folder = home.private_folder("keys")?;
            let (certificate, key) = (folder.join("server.crt"), folder.join("server.key"));
            make_own(&certificate, &key, host).map_err(|why| unusable(&key, why))?;
            (certificate, key)
        }
    };
    let text = std::fs::read_to_string(&certificate).map_err(|why| unusable(&certificate, why))?;
    let chain = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.map_err(|why| unusable(&certificate, why))?;
    let pin = chain
        .first()
        .and_then(pin_of)
        .ok_or_else(|| unusable(&certificate, "it holds no certificate"))?;
    // The file's own text is never handed out, since some keep the private key beside the certificate.
    let public =
        chain.iter().map(|it| pem::encode(&pem::Pem::new("CERTIFICATE", it.to_vec()))).collect();
    let private = PrivateKeyDer::from_pem_file(&key).map_err(|why| unusable(&key, why))?;
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds without CMake"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let versions =
        ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let tls = versions.and_then(|it| it.with_no_client_auth().with_single_cert(chain, private));
    Ok(Identity { tls: tls.map_err(|why| unusable(&key, why))?.into(), pin, certificate: public })
}

/// The key is made once, so the pin lasts. The certificate is made again only if it does not fit the key or the host.
fn make_own(certificate: &Path, key: &Path, host: &str) -> io::Result<()> {
    let is_new = !key.exists();
    if is_new {
        write(key, &rcgen::KeyPair::generate().map_err(io::Error::other)?.serialize_pem())?;
    }
    let names_host = || {
        let (stored, name) =
            (CertificateDer::from_pem_file(certificate).ok()?, ServerName::try_from(host).ok()?);
        webpki::EndEntityCert::try_from(&stored).ok()?.verify_is_valid_for_subject_name(&name).ok()
    };
    if !is_new && names_host().is_some() {
        return Ok(());
    }
    let pair =
        rcgen::KeyPair::from_pem(&std::fs::read_to_string(key)?).map_err(io::Error::other)?;
    let mut parameters =
        rcgen::CertificateParams::new([host.to_owned()]).map_err(io::Error::other)?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Checkrein");
    write(certificate, &parameters.self_signed(&pair).map_err(io::Error::other)?.pem())
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    std::fs::File::open(folder)?.sync_all()
}
