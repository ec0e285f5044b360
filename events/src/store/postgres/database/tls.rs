//! Setting TLS up from the `ssl…` settings and the files in `~/.postgresql`.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::environment::{read_file, read_private, shown};
use super::trust::{Trust, Verifier};
use super::{Database, Encryption};
use crate::{Error, Result};

fn unusable(why: impl Display) -> Error {
    let hint = "Give `sslrootcert` a PEM file with the server's certificate or the one that signed it, and check the other ssl… settings.";
    Error::input("bad_store", format!("TLS cannot be set up: {why}"), hint)
}

/// Each `what` in a PEM file, which must have at least one.
fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>, String> {
    let file = read_file(path).map_err(|error| format!("{}: {error}", shown(path)))?;
    let found: Vec<T> = T::pem_slice_iter(&file).map_while(Result::ok).collect();
    if found.is_empty() { Err(format!("{} holds no {what}", shown(path))) } else { Ok(found) }
}

/// The revocation lists in a folder, which `openssl rehash` names like `1a2b3c4d.r0`.
fn lists_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().map_err(|it| unusable(format_args!("{}: {it}", shown(folder))))?;
    let is_list = |path: &PathBuf| {
        let number = path.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let lists: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_list).collect();
    if lists.is_empty() {
        return Err(unusable(format_args!("{} holds no revocation list", shown(folder))));
    }
    Ok(lists)
}

impl Database {
    fn trust(&self) -> Result<Trust> {
        let own_file = self.file("sslrootcert", ".postgresql/root.crt");
        let own_file = own_file.filter(|_| !self.settings.is("sslrootcert", "system"));
        let own: Vec<CertificateDer> = match &own_file {
            Some(path) => read_pem(path, "certificate").map_err(unusable)?,
            None => Vec::new(),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own.iter().cloned());
        if self.settings.file("sslrootcert").is_none() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let mut lists = self.settings.file("sslcrldir").map_or(Ok(Vec::new()), lists_in)?;
        lists.extend(self.settings.file("sslcrl").map(Path::to_owned));
        let lists_are_named = !lists.is_empty();
        if !lists_are_named && own_file.is_some() {
            lists.extend(self.file("sslcrl", ".postgresql/root.crl"));
        }
        let mut revoked: Vec<CertificateRevocationListDer> = Vec::new();
        for path in lists {
            revoked.extend(read_pem(&path, "revocation list").map_err(unusable)?);
        }
        let needs_name = self.settings.is("sslmode", "verify-full");
        Ok(Trust { roots, own, revoked, lists_are_named, needs_name })
    }

    /// The certificate to show a server that asks for one.
    fn identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, String> {
        let certificate = self.file("sslcert", ".postgresql/postgresql.crt");
        let Some(certificate) = certificate.filter(|_| !self.settings.is("sslcertmode", "disable"))
        else {
            return Ok(None);
        };
        let chain = read_pem(&certificate, "certificate")?;
        let path = self.file("sslkey", ".postgresql/postgresql.key");
        let path = path.ok_or_else(|| format!("{} has no `sslkey`", shown(&certificate)))?;
        let file =
            read_private(&path, true).map_err(|error| format!("{}: {error}", shown(&path)))?;
        let key = PrivateKeyDer::from_pem_slice(&file).ok().or_else(|| file.try_into().ok());
        let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok());
        let key =
            key.ok_or_else(|| format!("{} holds no key that is not encrypted", shown(&path)))?;
        // `CertifiedKey::from_der` would refuse a certificate of version 1, which servers take.
        Ok(Some(CertifiedKey::new(chain, key)))
    }

    /// A client certificate that cannot be used is noted in `unused`, since the server may not ask for one.
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds without CMake"
    )]
    pub(super) fn tls(
        &self,
        encryption: Encryption,
        unused: &mut Vec<String>,
    ) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = match encryption {
            Encryption::Verified => Verifier::new(self.trust()?, &provider).map_err(unusable)?,
            Encryption::Off | Encryption::Local => Verifier::for_this_machine(&provider),
        };
        let versions = [
            (!self.settings.is("ssl_min_protocol_version", "TLSv1.3")).then_some(&TLS12),
            (!self.settings.is("ssl_max_protocol_version", "TLSv1.2")).then_some(&TLS13),
        ];
        let versions: Vec<_> = versions.into_iter().flatten().collect();
        let identity = match encryption {
            Encryption::Off => None,
            _ => self.identity(&provider).map_err(|why| unused.push(why)).unwrap_or_default(),
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(|_| unusable("`ssl_min_protocol_version` is above the maximum"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut tls = match identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        tls.enable_sni = !self.settings.is("sslsni", "0");
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(tls))
    }
}
