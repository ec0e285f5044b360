//! libpq's connection settings: their names, their variables and the values that they take.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::{Error, Result, visible};

#[derive(Clone, Copy)]
enum Takes {
    Text,
    File,
    Integer,
    /// One of these. Any other value is refused, whether libpq knows it or not.
    OneOf(&'static [&'static str]),
    /// Checkrein cannot do what the setting asks.
    Nothing,
}

use Takes::{File, Integer, Nothing, OneOf, Text};

const SSL_MODES: &[&str] = &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const SESSIONS: &[&str] =
    &["any", "read-write", "read-only", "primary", "standby", "prefer-standby"];

/// Each setting's name, its variable if it has one, and what it takes.
const KNOWN: &[(&str, &str, Takes)] = &[
    ("service", "PGSERVICE", Text),
    ("host", "PGHOST", Text),
    ("hostaddr", "PGHOSTADDR", Text),
    ("port", "PGPORT", Text),
    ("dbname", "PGDATABASE", Text),
    ("user", "PGUSER", Text),
    ("password", "PGPASSWORD", Text),
    ("passfile", "PGPASSFILE", File),
    ("options", "PGOPTIONS", Text),
    ("application_name", "PGAPPNAME", Text),
    ("fallback_application_name", "", Text),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Integer),
    ("tcp_user_timeout", "", Integer),
    ("keepalives", "", Integer),
    ("keepalives_idle", "", Integer),
    ("keepalives_interval", "", Integer),
    ("keepalives_count", "", Integer),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", OneOf(SESSIONS)),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", OneOf(&["disable", "random"])),
    ("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    ("sslmode", "PGSSLMODE", OneOf(SSL_MODES)),
    ("sslnegotiation", "PGSSLNEGOTIATION", OneOf(&["postgres", "direct"])),
    ("sslrootcert", "PGSSLROOTCERT", File),
    ("sslcrl", "PGSSLCRL", File),
    ("sslcrldir", "PGSSLCRLDIR", File),
    ("sslcert", "PGSSLCERT", File),
    ("sslkey", "PGSSLKEY", File),
    ("sslcertmode", "PGSSLCERTMODE", OneOf(&["disable", "allow"])),
    ("sslsni", "PGSSLSNI", OneOf(&["0", "1"])),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        OneOf(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]),
    ),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", OneOf(&["TLSv1.2", "TLSv1.3"])),
    // Only a value that asks for nothing is taken.
    ("gssencmode", "PGGSSENCMODE", OneOf(&["disable", "prefer"])),
    ("gssdelegation", "PGGSSDELEGATION", OneOf(&["0"])),
    ("sslcompression", "PGSSLCOMPRESSION", OneOf(&["0"])),
    ("replication", "", OneOf(&["false", "off", "no", "0"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", OneOf(&["3.0"])),
    ("sslpassword", "", Nothing),
    ("requirepeer", "PGREQUIREPEER", Nothing),
    ("require_auth", "PGREQUIREAUTH", Nothing),
    // These change nothing here. Text is always exchanged as UTF-8, and a server that asks for Kerberos is refused.
    ("client_encoding", "PGCLIENTENCODING", Text),
    ("krbsrvname", "PGKRBSRVNAME", Text),
    ("gsslib", "PGGSSLIB", Text),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Text),
];

/// No message holds a setting's value, since that could be part of a password that was not escaped.
pub(super) fn bad_store(why: impl Display) -> Error {
    Error::input(
        "bad_store",
        format!("the store's URL cannot be used: {why}"),
        "Write it like postgres://USER:PASSWORD@HOST:5432/DATABASE, and percent-encode any @ / ? & % in the password.",
    )
}

/// The settings that were given. One that is given as empty has its default, whatever its variable says.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Settings(BTreeMap<&'static str, OsString>);

impl Settings {
    /// Each variable that libpq reads, after the name of its setting.
    pub fn variables() -> impl Iterator<Item = (&'static str, &'static str)> {
        KNOWN.iter().map(|(name, variable, _)| (*name, *variable)).filter(|it| !it.1.is_empty())
    }

    /// Checks a setting, and puts it in place of any earlier value.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> Result<()> {
        let value = value.into();
        let (name, value) = match (name, value.to_str()) {
            ("ssl", Some("true")) | ("requiressl", Some("1")) => ("sslmode", "require".into()),
            ("requiressl", Some("0")) => ("sslmode", "prefer".into()),
            ("keepalives_retries", _) => ("keepalives_count", value),
            _ => (name, value),
        };
        let Some((name, _, takes)) = KNOWN.iter().find(|known| known.0 == name) else {
            let error = bad_store(format_args!("it has an unknown option `{:.40}`", visible(name)));
            return Err(match crate::error::nearest(name, KNOWN.iter().map(|known| known.0)) {
                Some(near) => error.with_hint(format!("Did you mean `{near}`?")),
                None => error,
            });
        };
        let text = value.to_string_lossy();
        let fault = match takes {
            _ if text.contains('\0') => Some("holds a zero byte".into()),
            OneOf(values) if !values.contains(&&*text) => {
                Some(format!("can only be {}", values.join(" or ")))
            }
            _ if text.is_empty() => None,
            Integer if text.trim().parse::<i64>().is_err() => Some("must be a whole number".into()),
            Nothing => Some("is not supported".into()),
            _ => None,
        };
        if let Some(fault) = fault {
            let error = bad_store(format_args!("`{name}` {fault}"));
            return Err(error.with_hint("Correct it, or leave it out."));
        }
        self.0.insert(name, value);
        Ok(())
    }

    /// Takes from `other` each setting that is not given here.
    pub fn fill_from(&mut self, other: Self) {
        for (name, value) in other.0 {
            self.0.entry(name).or_insert(value);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<OsString> {
        self.0.remove(name)
    }

    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| keeps(name));
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|given| given == value)
    }

    /// A number. To libpq, zero or less means that none is set.
    pub fn positive(&self, name: &str) -> Option<u32> {
        let number: i64 = self.text(name)?.trim().parse().ok()?;
        (number > 0).then(|| number.try_into().unwrap_or(u32::MAX))
    }

    /// The file that a setting names. `sslrootcert=system` names none.
    pub fn file(&self, name: &str) -> Option<&Path> {
        self.get(name).filter(|value| name != "sslrootcert" || *value != "system").map(Path::new)
    }

    /// The settings that name a file by a relative path.
    pub fn relative_files(&self) -> Vec<(&'static str, PathBuf)> {
        let names = KNOWN.iter().filter(|known| matches!(known.2, File)).map(|known| known.0);
        let files = names.filter_map(|name| Some((name, self.file(name)?.to_owned())));
        files.filter(|(_, path)| path.is_relative()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &OsStr)> {
        self.0.iter().map(|(name, value)| (*name, value.as_os_str()))
    }
}
