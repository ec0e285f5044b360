//! The certificates by which the gateway ends a cell's TLS.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use crate::http::remote::provider;

type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Authority {
    pub pem: String,
    issuer: Issuer<'static, KeyPair>,
    by_host: Mutex<BTreeMap<String, TlsAcceptor>>,
}

impl Authority {
    pub fn new() -> Result<Self, Fault> {
        let (mut terms, key) = (CertificateParams::default(), KeyPair::generate()?);
        terms.distinguished_name.push(DnType::CommonName, "Checkrein, for one cell");
        terms.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        terms.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self {
            pem: terms.self_signed(&key)?.pem(),
            issuer: Issuer::new(terms, key),
            by_host: Mutex::default(),
        })
    }

    pub fn acceptor(&self, host: &str) -> Result<TlsAcceptor, Fault> {
        let mut by_host = self.by_host.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = by_host.get(host) {
            return Ok(known.clone());
        }
        // A connection to a local port does not say by which of its names the client knows this machine.
        let names = if host == "localhost" {
            vec![host.into(), "127.0.0.1".into(), "::1".into()]
        } else {
            vec![host.to_owned()]
        };
        let (mut terms, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
        terms.distinguished_name.push(DnType::CommonName, "Checkrein's gateway");
        terms.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it.
        terms.use_authority_key_identifier_extension = true;
        let chain = vec![terms.signed_by(&key, &self.issuer)?.der().clone()];
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        let config =
            config.with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(by_host.entry(host.into()).or_insert(Arc::new(config).into()).clone())
    }
}
