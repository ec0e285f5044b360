//! Connecting to a daemon over TLS, and leaving HTTP for its own lines.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use checkrein_events::{Code, Error, Hash, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, SignatureScheme,
    StreamOwned,
};
use serde::Deserialize;

use super::{Credential, Server, UPGRADE_PATH, UPGRADE_PROTOCOL, pin_of, watch_peer};
use crate::Client;
use crate::client::{TlsStream, Transport};

const PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_BYTES_MAX: usize = 16 << 10;

/// Trusts whoever proves the key that has this pin, whatever the certificate around it says.
#[derive(Debug)]
struct Pinned(Hash, WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match pin_of(certificate) == Some(self.0) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}

fn open(server: &Server) -> io::Result<TlsStream> {
    let mut socket = Err(io::Error::other("its name has no address"));
    for address in server.url.socket_addrs(|| None)? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let socket = socket?;
    watch_peer(&socket)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds without CMake"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let pinned = Arc::new(Pinned(server.pin, provider.signature_verification_algorithms));
    let versions =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config =
        versions.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(pinned);
    let host = server.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let session = ClientConnection::new(config.with_no_client_auth().into(), name);
    Ok(StreamOwned::new(session.map_err(io::Error::other)?, socket))
}

/// Asks for the upgrade. The inner error is the daemon's refusal.
fn upgrade(server: &Server, credential: &Credential) -> io::Result<Result<TlsStream>> {
    #[derive(Deserialize)]
    struct Failure {
        error: Error,
    }
    let (mut stream, host) = (open(server)?, server.url.authority());
    let request = format!(
        "GET {UPGRADE_PATH} HTTP/1.1\r\nHost: {host}\r\nConnection: upgrade\r\nUpgrade: {UPGRADE_PROTOCOL}\r\nAuthorization: Bearer {credential}\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    // It is read a byte at a time, so that nothing which follows the head is taken.
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && head.len() < ANSWER_BYTES_MAX {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    if head.starts_with(b"HTTP/1.1 101 ") {
        stream.sock.set_read_timeout(None)?;
        return Ok(Ok(stream));
    }
    let mut body = serde_json::Deserializer::from_reader(stream.take(ANSWER_BYTES_MAX as u64));
    Ok(Err(Failure::deserialize(&mut body)?.error))
}

pub(crate) fn connect(server: &Server, credential: &Credential) -> Result<Client> {
    let unreachable = |error: io::Error| {
        match error.get_ref().and_then(|it| it.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => Error::refused(
            "wrong_server",
            format!("whatever answers at {} does not have the key that was pinned, so nothing was sent to it", server.origin()),
            "If the daemon's key was replaced on purpose, ask an administrator for its pin and run: checkrein join URL#PIN",
        ),
        _ => Code::DaemonNotRunning.error(
            format!("no daemon answers at {}: {error}", server.origin()),
            "Check CHECKREIN_URL and the network, and that the daemon was started with --listen. Nothing was done.",
        ),
    }
    };
    let stream = upgrade(server, credential).map_err(unreachable)??;
    Ok(Client::over(Transport::Network(Box::new(AssertUnwindSafe(stream)))))
}
