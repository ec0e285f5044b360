//! Whether a server's certificate is the one to trust.
//!
//! The web's rules come first. They refuse three kinds of certificate that PostgreSQL's manual tells people to make, and
//! that `psql` takes. Those are taken here too, but only on the word of the user's own file of roots:
//!
//! - A self-signed one that calls itself an authority, if the file holds that very certificate.
//! - One of version 1, which has no extensions, if an authority in the file signed it.
//! - One that has its host's name only as its common name, if its chain ends in the file.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm,
    SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

/// What the settings say to trust.
pub(super) struct Trust {
    pub roots: RootCertStore,
    /// Those of the roots that came from the user's own file.
    pub own: Vec<CertificateDer<'static>>,
    pub revoked: Vec<CertificateRevocationListDer<'static>>,
    /// A setting named the revocation lists, so a certificate that none of them covers is refused.
    pub lists_are_named: bool,
    /// Even a certificate that the user's file holds must have the host's name.
    pub needs_name: bool,
}

#[derive(Debug)]
struct Rules {
    web: Arc<WebPkiServerVerifier>,
    /// The web's rules, with the user's own roots alone.
    own_web: Option<Arc<WebPkiServerVerifier>>,
    own: Vec<Certificate>,
    has_revocations: bool,
    needs_name: bool,
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// There are none for a server on this machine that would have been trusted without TLS.
    rules: Option<Rules>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parsed(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn public_key(certificate: &Certificate) -> SubjectPublicKeyInfoDer<'static> {
    certificate.tbs_certificate.subject_public_key_info.to_der().unwrap_or_default().into()
}

fn is_signed_by(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    webpki::RawPublicKeyEntity::try_from(&public_key(signer)).is_ok_and(|key| {
        algorithms.iter().any(|it| key.verify_signature(*it, message, signature).is_ok())
    })
}

fn is_version_1(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.version == Version::V1
}

/// Only the web's rules can tell whether a name is within an authority's limits.
fn limits_names(authority: &Certificate) -> bool {
    !matches!(authority.tbs_certificate.get::<NameConstraints>(), Ok(None))
}

/// The name is the last thing that the web's rules check, so all else about such a certificate is sound.
fn is_about_name(refusal: &Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(refusal, Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let dates = certificate.tbs_certificate.validity;
    match now.as_secs() {
        now if now < dates.not_before.to_unix_duration().as_secs() => {
            Err(CertificateError::NotValidYet.into())
        }
        now if now > dates.not_after.to_unix_duration().as_secs() => {
            Err(CertificateError::Expired.into())
        }
        _ => Ok(()),
    }
}

/// A leading `*.` stands for one label.
fn name_matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

/// libpq's rule: the common name counts only if no alternative name is of the host's kind.
fn has_name(certificate: &Certificate, host: &str) -> bool {
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let Ok(alternatives) = certificate.tbs_certificate.get::<SubjectAltName>() else {
        return false;
    };
    let mut has_its_kind = false;
    for name in alternatives.map(|(_, names)| names.0).unwrap_or_default() {
        match name {
            GeneralName::DnsName(name) if name_matches(name.as_str(), host) => return true,
            GeneralName::IpAddress(it) if Some(it.as_bytes()) == address.as_deref() => return true,
            GeneralName::DnsName(_) => has_its_kind |= address.is_none(),
            GeneralName::IpAddress(_) => has_its_kind |= address.is_some(),
            _ => {}
        }
    }
    let mut parts = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let common = parts.find(|part| part.oid == COMMON_NAME);
    let common = common.and_then(|name| std::str::from_utf8(name.value.value()).ok());
    !has_its_kind && common.is_some_and(|name| name_matches(name, host))
}

impl Verifier {
    pub fn new(trust: Trust, provider: &Arc<CryptoProvider>) -> Result<Self, String> {
        let has_revocations = !trust.revoked.is_empty();
        let mut web =
            WebPkiServerVerifier::builder_with_provider(trust.roots.into(), Arc::clone(provider))
                .with_crls(trust.revoked);
        if !trust.lists_are_named {
            web = web.allow_unknown_revocation_status();
        }
        let mut own_roots = RootCertStore::empty();
        own_roots.add_parsable_certificates(trust.own.iter().cloned());
        let own_web =
            WebPkiServerVerifier::builder_with_provider(own_roots.into(), Arc::clone(provider));
        let rules = Rules {
            own_web: own_web.build().ok(),
            web: web.build().map_err(|error| error.to_string())?,
            own: trust.own.iter().flat_map(parsed).collect(),
            has_revocations,
            needs_name: trust.needs_name,
        };
        Ok(Self { rules: Some(rules), ..Self::for_this_machine(provider) })
    }

    pub fn for_this_machine(provider: &CryptoProvider) -> Self {
        Self { rules: None, algorithms: provider.signature_verification_algorithms }
    }

    fn has_issued(&self, issuer: &Certificate, certificate: &Certificate) -> bool {
        let (own, issued) = (&issuer.tbs_certificate, &certificate.tbs_certificate);
        let is_authority = match own.get::<BasicConstraints>() {
            Ok(Some((_, constraints))) => constraints.ca,
            _ => is_version_1(issuer) && own.subject == own.issuer,
        };
        let signature = certificate.signature.raw_bytes();
        is_authority
            && own.subject == issued.issuer
            && !limits_names(issuer)
            && issued
                .to_der()
                .is_ok_and(|it| is_signed_by(issuer, self.algorithms.all, &it, signature))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(rules) = &self.rules else { return Ok(ServerCertVerified::assertion()) };
        let refusal = match rules.web.verify_server_cert(presented, intermediates, host, ocsp, now)
        {
            Err(refusal) if !rules.own.is_empty() => refusal,
            verdict => return verdict,
        };
        let certificate = parsed(presented)?;
        let lacks_only_name = is_about_name(&refusal);
        let is_pinned = rules.own.contains(&certificate);
        let is_trusted = if lacks_only_name {
            let sent = intermediates.iter().all(|it| parsed(it).is_ok_and(|it| !limits_names(&it)));
            let is_under_own_root = rules.own_web.as_ref().is_some_and(|web| {
                let verdict = web.verify_server_cert(presented, intermediates, host, ocsp, now);
                verdict.is_err_and(|refusal| is_about_name(&refusal))
            });
            is_pinned || (is_under_own_root && sent && !rules.own.iter().any(limits_names))
        } else {
            let is_issued = || rules.own.iter().any(|it| self.has_issued(it, &certificate));
            !rules.has_revocations && (is_pinned || (is_version_1(&certificate) && is_issued()))
        };
        if !is_trusted {
            return Err(refusal);
        }
        check_dates(&certificate, now)?;
        match (is_pinned && !rules.needs_name) || has_name(&certificate, &host.to_str()) {
            true => Ok(ServerCertVerified::assertion()),
            false if lacks_only_name => Err(refusal),
            false => Err(CertificateError::NotValidForName.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = parsed(presented).ok().filter(is_version_1) else {
            return crypto::verify_tls12_signature(message, presented, signed, &self.algorithms);
        };
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        match scheme.is_some_and(|(_, it)| is_signed_by(&old, it, message, signed.signature())) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = parsed(presented).ok().filter(is_version_1) else {
            return crypto::verify_tls13_signature(message, presented, signed, &self.algorithms);
        };
        let key = public_key(&old);
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
