//! The MCP servers that a launched client reaches through `mcp proxy`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_actors::api::GatewayAccount;
use checkrein_adapters::Settings;
use checkrein_events::{Hash, Name, Result, visible};

use crate::cli::invocation::Invocation;
use crate::cli::link::Wanted;
use crate::clients::cell::Setting;
use crate::clients::servers::{Server, Servers};
use crate::clients::start::recognise;
use crate::render;

/// It outlasts any session. The next launch issues another.
const GRANT_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// The accounts that a launch made of the user's own servers have names that begin so.
const ADOPTED: &str = "mcp-";
/// A shorter value is no secret, and would be found all over a file of settings.
const SECRET_BYTES_MIN: usize = 12;

#[derive(Default)]
pub(super) struct Proxies {
    /// The account behind each server, by the client's name for it.
    pub accounts: BTreeMap<String, Name>,
    /// The client's files that hold those servers' credentials, each with them.
    pub censored: Vec<(PathBuf, Vec<String>)>,
}

/// Whether `text` may have a credential in it: a word that announces one, a login, or a long run of letters and digits.
fn may_hold_secret(text: &str) -> bool {
    let words = Vec::from_iter(text.split(|it: char| !it.is_ascii_alphanumeric()));
    let is_opaque = |word: &&str| word.len() >= 20 && word.contains(|it: char| it.is_ascii_digit());
    let announces = |word: &&str| {
        ["apikey", "authorization", "bearer", "key", "password", "secret", "token"]
            .contains(&&*word.to_ascii_lowercase())
    };
    let is_long_id =
        text.split(|it: char| !it.is_ascii_hexdigit() && it != '-').any(|it| it.len() >= 32);
    checkrein_cell::may_hold_secret("", text)
        || is_long_id
        || words.iter().any(is_opaque)
        || words.iter().any(announces) && !text.starts_with('/')
}

/// The account for `server`, and its credentials. Its name changes with all that it is made of, since an account never does.
fn account_for(
    name: &str,
    server: &Server,
    (root, key): (&str, &[u8]),
) -> Result<(Wanted, Vec<(String, String)>)> {
    let (mut settings, mut credentials) =
        (Settings::from([("name".into(), name.into())]), Vec::new());
    // These would be among its settings, which the log keeps in the clear for good.
    if server.words.iter().chain(&server.url).any(|it| may_hold_secret(it)) {
        let message = "its arguments or its URL may hold a secret. Move that to a variable or a header, or enrol it yourself";
        return Err(checkrein_events::Error::input(
            "secret_in_settings",
            message,
            "See `checkrein enroll --help`.",
        ));
    }
    match &server.url {
        Some(url) => {
            settings.insert("url".into(), url.clone());
            for (index, (header, value)) in server.values.iter().enumerate() {
                let (scheme, secret) =
                    value.split_once(' ').map_or((String::new(), &**value), |(scheme, rest)| {
                        (format!("{scheme} "), rest)
                    });
                settings.insert(format!("header.{header}"), format!("{scheme}{{HEADER_{index}}}"));
                credentials.push((format!("HEADER_{index}"), secret.into()));
            }
        }
        None => {
            settings.insert(
                "command".into(),
                shlex::try_join(server.words.iter().map(String::as_str)).unwrap_or_default(),
            );
            settings.insert(
                "dir".into(),
                Path::new(root)
                    .join(server.dir.as_deref().unwrap_or_default())
                    .to_string_lossy()
                    .trim_end_matches('/')
                    .into(),
            );
            // What the vault holds is masked in every result, which a path or a region must not be.
            let (secret, plain): (Vec<_>, Vec<_>) =
                server.values.clone().into_iter().partition(|(name, value)| {
                    checkrein_cell::may_hold_secret(name, value) || may_hold_secret(value)
                });
            settings.extend(plain.into_iter().map(|(name, value)| (format!("env.{name}"), value)));
            credentials = secret;
        }
    }
    let made_of = serde_json::json!([settings, credentials]).to_string();
    let digest = Hash::of("checkrein adopted server 1", &[key, made_of.as_bytes()]);
    let account = format!("{ADOPTED}{:.40}-{digest:.8}", name.to_lowercase()).parse()?;
    Ok((Wanted { account, adapter: "mcp", settings }, credentials))
}

/// A value as it is, and as it stands between the quotes of JSON or TOML.
fn as_written(value: String) -> [String; 2] {
    let quoted = serde_json::json!(value).to_string();
    [quoted[1..quoted.len() - 1].into(), value]
}

impl Proxies {
    /// The agent's own accounts, each under its name or under the one that the user's settings already proxy it by.
    pub fn of(granted: &[GatewayAccount], words: &[OsString], root: &str) -> (Self, Servers) {
        let granted = Vec::from_iter(granted.iter().filter(|it| {
            it.adapter == *"mcp"
                && !(it.account.as_str().starts_with(ADOPTED) && it.settings.contains_key("name"))
        }));
        let setting = Setting {
            variables: &std::env::vars_os().collect(),
            folder: Some(root.as_ref()),
            words,
        };
        let mut servers =
            recognise(words).map(|(provider, _)| provider.servers(&setting)).unwrap_or_default();
        let name_of = |it: &GatewayAccount| {
            let known =
                servers.iter().find(|(_, server)| server.proxied() == Some(it.account.as_str()));
            known
                .map(|(name, _)| name)
                .or(it.settings.get("name"))
                .map_or(it.account.to_string(), Clone::clone)
        };
        // Of two with the same name, the one with the later grant counts.
        let accounts = BTreeMap::from_iter(
            granted.into_iter().rev().map(|it| (name_of(it), it.account.clone())),
        );
        servers.retain(|name, server| !accounts.contains_key(name) && server.proxied().is_none());
        (Self { accounts, censored: Vec::new() }, servers)
    }

    /// Makes an account of each of the user's `servers`, and grants it to `agent`. One that cannot be is left as it was.
    pub fn adopt(
        &mut self,
        invocation: &mut Invocation,
        servers: Servers,
        (agent, granted): (&Name, &[GatewayAccount]),
        root: &str,
    ) -> Result<()> {
        // An account's name is public, and must not let a reader confirm a guess at a password.
        let key = invocation.operator_key("launch --proxy-mcp")?.sign(&Salt).signature;
        let mut secrets = BTreeMap::<PathBuf, Vec<String>>::new();
        for (name, server) in servers {
            let mut adopt = || {
                let (wanted, credentials) =
                    account_for(&name, &server, (root, &checkrein_events::codec::encode(&key)))?;
                if granted.iter().all(|it| it.account != wanted.account)
                    && !wanted.is_enrolled(invocation)
                {
                    wanted.enrol(invocation, &credentials)?;
                }
                wanted
                    .grant(invocation, agent, GRANT_LIFETIME, None)
                    .map(|_| (wanted.account, credentials))
            };
            match adopt() {
                Ok((account, credentials)) => {
                    secrets.entry(server.file).or_default().extend(
                        credentials
                            .into_iter()
                            .map(|it| it.1)
                            .filter(|it| it.len() >= SECRET_BYTES_MIN)
                            .flat_map(as_written),
                    );
                    self.accounts.insert(name, account);
                }
                Err(error) => render::note(&format!(
                    "warning: the MCP server {} is not behind the proxy: {}",
                    visible(&name),
                    visible(&error.message)
                )),
            }
        }
        self.censored = secrets.into_iter().filter(|(_, secrets)| !secrets.is_empty()).collect();
        Ok(())
    }
}

/// What an operator's key signs to give a value that only its holder knows.
#[derive(serde::Serialize)]
struct Salt;

impl checkrein_events::Statement for Salt {
    const PURPOSE: &'static str = "checkrein account name salt 1";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_a_secret_is_kept_out_of_an_accounts_settings() {
        let secret = [
            "--api-key",
            "postgres://a:b@db/c",
            r#"{"Authorization":"Bearer a"}"#,
            "https://a.test/s/9f8e7d6c5b4a39281706f5/mcp",
            "0a1b2c3d-0000-4000-8000-00005e6f7a8b",
        ];
        let plain = [
            "npx",
            "@modelcontextprotocol/server-everything@2026.8.31",
            "/srv/key/server.py",
            "https://a.test/mcp",
            "eu-west-1",
        ];
        assert_eq!(
            (secret.map(may_hold_secret), plain.map(may_hold_secret)),
            ([true; 5], [false; 5])
        );
    }
}
