//! Where a database is and how to sign in, in the terms that `psql` takes. Nothing that is shown holds the password.
//!
//! The store is a URL or `name=value` pairs, as for `psql`. What it leaves out comes from the service file, then the
//! `PG…` variables, then `~/.pgpass` and `~/.postgresql/`. The command that starts the daemon reads the variables and
//! the service file. Passwords and certificates are read from their files for each connection, so they can change under
//! a running node. A path in `config.toml` must be absolute.
//!
//! A shell's variables may be meant for another database. If the URL alone names the one that a home is already a node
//! of, they do not change its host, port or database. A variable or service that cannot be used fails only a command
//! that connects to the database or starts a daemon, and a stop goes on without it. A stop also reaches the home's
//! running daemon from a shell that lacks the variables with which the daemon was started.
//!
//! A password is never printed or stored. Other users can read a command's arguments, so prefer a variable or a file.
//! `CHECKREIN_STORE` is withheld from missions' commands and launched agents; `PGPASSWORD` is not.
//!
//! | Unlike `psql` | Checkrein |
//! |---|---|
//! | TLS | It is on for any host but loopback and sockets, in every `sslmode` but `disable`, and never falls back. `sslrootcert` in the URL turns it on for loopback too. Only the URL, or a service that it names, can then turn it off: `PGSSLMODE` and `PGSERVICE` cannot |
//! | The server's certificate | It is checked, with its name, under `require` and `verify-ca` too. Short of `verify-full`, the name is waived if `sslrootcert` holds that very certificate. A loopback server that insists on TLS which nothing asked for is not checked |
//! | Roots | `sslrootcert` replaces the system's. `~/.postgresql/root.crt` adds to them. The direct signer of a version 1 certificate must be in that file, and such a certificate or a self-signed one cannot be used with `sslcrl`. A common name counts as the host's only under a root in that file |
//! | Hosts | `host=` in a URL's query adds a host. With none, the socket is in `/var/run/postgresql`. `PGHOSTADDR` is ignored if the URL names a host |
//! | Refused by name | Kerberos and `gssencmode=require`, `sslpassword` and encrypted keys, `requirepeer`, `require_auth`, `sslcertmode=require`, `sslcompression=1`, `replication`, abstract sockets, LDAP in a service file, and any unknown option |
//! | No effect | `client_encoding`, `krbsrvname`, `gsslib`, `PGTZ`, `PGDATESTYLE` and `PGGEQO` |

mod environment;
mod node;
mod settings;
mod syntax;
mod targets;
#[cfg(test)]
mod tests;
mod tls;
mod trust;

use std::ffi::OsString;
use std::fmt;
use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use settings::{Settings, bad_store};
pub(super) use targets::Target;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result, visible};

const URL_BYTES_MAX: usize = 32 << 10;

/// Where a PostgreSQL database is, and how to sign in to it. It is shown without its password.
#[derive(Clone, PartialEq, Eq)]
pub struct Database {
    url: String,
    settings: Settings,
    pub(super) targets: Vec<Target>,
    /// The folder that has `.pgpass` and `.postgresql`, if those are to be used.
    user_folder: Option<PathBuf>,
    /// Why a service or a variable was left out. Every attempt to connect fails with it.
    fault: Option<Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Encryption {
    Off,
    /// For a server on this machine that insists on TLS. Its certificate is not checked, since none would have done.
    Local,
    Verified,
}

/// All that one attempt to connect needs.
pub(super) struct Login {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// Why a password file or a client certificate was not used. It may explain a refusal.
    pub unused: Vec<String>,
}

fn read(url: &str) -> Result<Settings> {
    if url.len() > URL_BYTES_MAX {
        return Err(bad_store(format_args!("it is longer than {URL_BYTES_MAX} bytes")));
    }
    syntax::read(url)
}

impl Database {
    /// Reads a `postgres://` URL, or libpq's `name=value` pairs. It contacts nothing, and reads no variable or file.
    ///
    /// TLS is used for any host but this machine, and always checks the server's certificate and name, against
    /// `sslrootcert` or else the system's roots. `sslmode=disable` turns it off, and `require` turns it on.
    pub fn parse(url: &str) -> Result<Self> {
        let settings = read(url.trim())?;
        if let Some((name, _)) = settings.relative_files().first() {
            return Err(bad_store(format_args!("`{name}` must be an absolute path")));
        }
        let targets = targets::of(&settings)?;
        Ok(Self { url: url.trim().to_owned(), settings, targets, user_folder: None, fault: None })
    }

    /// Like [`parse`](Self::parse), but what `url` leaves out comes from where `psql` finds it: the service file, the
    /// `PG…` variables, `~/.pgpass` and `~/.postgresql`. Pass `|name| std::env::var_os(name)` for this process's own.
    pub fn resolve(url: &str, variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let database = Self::resolve_for_node(url, variable, None)?;
        database.check_surroundings().map(|()| database)
    }

    /// Uses `password` if the URL has none.
    pub fn or_password(mut self, password: &str) -> Result<Self> {
        if self.settings.get("password").is_none() {
            self.settings.set("password", password)?;
            self.url = syntax::write(&self.settings);
        }
        Ok(self)
    }

    /// The whole URL, password and all, to hand to another process. That needs no `PG…` variable, but the same `HOME`.
    pub fn secret_url(&self) -> &str {
        &self.url
    }

    /// The file that `setting` names, or else `default` in the user's folder if that is there.
    fn file(&self, setting: &str, default: &str) -> Option<PathBuf> {
        let default = || Some(self.user_folder.as_ref()?.join(default)).filter(|it| it.exists());
        self.settings.file(setting).map(Into::into).or_else(default)
    }

    pub(super) fn application_name(&self) -> String {
        let given = self.settings.text("application_name");
        given.or(self.settings.text("fallback_application_name")).unwrap_or("checkrein".into())
    }

    /// libpq waits for at least two seconds.
    pub(super) fn connect_timeout(&self) -> Option<Duration> {
        self.settings.positive("connect_timeout").map(|it| Duration::from_secs(it.max(2).into()))
    }

    pub(super) fn target_session_attrs(&self) -> String {
        self.settings.text("target_session_attrs").unwrap_or("any".into())
    }

    pub(super) fn balances_load(&self) -> bool {
        self.settings.is("load_balance_hosts", "random")
    }

    /// How to encrypt a connection to `target`. The second way is for a server whose rules turn the first away.
    pub(super) fn encryption(&self, target: &Target) -> (Encryption, Option<Encryption>) {
        let is_optional = targets::tls_is_optional(&self.settings, &self.targets)
            && self.settings.file("sslrootcert").is_none();
        if target.is_socket() || self.settings.is("sslmode", "disable") {
            (Encryption::Off, None)
        } else if !is_optional {
            (Encryption::Verified, None)
        } else if self.settings.is("channel_binding", "require") {
            (Encryption::Local, None)
        } else {
            (Encryption::Off, Some(Encryption::Local))
        }
    }

    /// The file is read for each connection, so that a password can be changed under a running node.
    fn password(&self, target: &Target, user: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(given) = self.settings.get("password") {
            return Ok(Some(given.as_bytes().to_vec()));
        }
        let Some(path) = self.file("passfile", ".pgpass") else { return Ok(None) };
        let file = environment::read_private(&path, false)
            .map_err(|error| format!("{}: {error}", environment::shown(&path)))?;
        let (port, dbname) = (target.port.to_string(), self.settings.text("dbname"));
        let wanted = [target.password_host(), &port, dbname.as_deref().unwrap_or(user), user];
        Ok(syntax::find_password(&file, wanted).filter(|password| !password.is_empty()))
    }

    /// How to sign in to `target` at `address`, which a socket does not have.
    pub(super) fn login(
        &self,
        target: &Target,
        address: Option<IpAddr>,
        encryption: Encryption,
    ) -> Result<Login> {
        self.check_surroundings()?;
        let (settings, mut config, mut unused) = (&self.settings, Config::new(), Vec::new());
        if settings.get("service").is_some() {
            let error = bad_store("`service` is looked up only by `Database::resolve`");
            return Err(error.with_hint("Call that in place of `Database::parse`."));
        }
        let user = settings.text("user").or_else(|| whoami::username().ok());
        let user =
            user.ok_or_else(|| bad_store("it names no user, and this process has no name"))?;
        config.host(&target.host).port(target.port).user(&user);
        config.application_name(self.application_name());
        if let Some(address) = address {
            config.hostaddr(address);
        }
        match self.password(target, &user) {
            Ok(Some(password)) => _ = config.password(password),
            Ok(None) => {}
            Err(why) => unused.push(why),
        }
        if let Some(dbname) = settings.text("dbname") {
            config.dbname(dbname);
        }
        if let Some(options) = settings.text("options") {
            config.options(options);
        }
        set_keepalives(settings, &mut config);
        config.channel_binding(match settings.text("channel_binding").as_deref() {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        });
        let is_plain = encryption == Encryption::Off;
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
        if settings.is("sslnegotiation", "direct") {
            config.ssl_negotiation(SslNegotiation::Direct);
        }
        Ok(Login { config, tls: self.tls(encryption, &mut unused)?, unused })
    }
}

fn set_keepalives(settings: &Settings, config: &mut Config) {
    let seconds = |name| settings.positive(name).map(|it| Duration::from_secs(it.into()));
    config.keepalives(!settings.is("keepalives", "0"));
    if let Some(idle) = seconds("keepalives_idle") {
        config.keepalives_idle(idle);
    }
    if let Some(interval) = seconds("keepalives_interval") {
        config.keepalives_interval(interval);
    }
    if let Some(count) = settings.positive("keepalives_count") {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = settings.positive("tcp_user_timeout") {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
}

/// Where the settings lead. A node remembers its database by this.
fn shown(settings: &Settings, targets: &[Target]) -> String {
    let places: Vec<_> = targets.iter().map(Target::to_string).collect();
    let name = settings.text("dbname").or(settings.text("user")).unwrap_or_default();
    format!("postgres://{}/{}", places.join(","), visible(&name))
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&shown(&self.settings, &self.targets))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
