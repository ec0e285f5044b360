//! The hosts that a cell reaches through an account, and what makes its programs use them unchanged.
//!
//! Clients look for updates and news as they start. Claude Code is told not to. Until the first tool call of Codex or
//! OpenCode, its connections to GitHub for that are refused with no question or record, unless a rule allows them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use checkrein_actors::api::{GatewayAccount, Gateways};
use checkrein_adapters::Secrets;
use checkrein_adapters::gateway::{Gateway, Served, Trust};
use checkrein_cell::RUN_FOLDER;
use checkrein_events::event::CredentialReference;
use checkrein_events::{Result, visible};
use checkrein_policy::Policy;

use crate::Home;
use crate::gateway::Relayer;
use crate::render;

/// What a program is given where it insists on a token. The gateway drops it.
const PLACEHOLDER: &str = "checkrein-placeholder";
const ROOTS_FILE: &str = "roots.pem";
const NPM_FILE: &str = "npmrc";
/// Between them, these reach OpenSSL, Go, git, curl, Node, Python, cargo and Deno.
const ROOTS_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
];

pub(super) struct Hosts {
    accounts: Vec<Served>,
    home: Home,
}

fn origin(account: &Served) -> String {
    account.url().origin().ascii_serialization()
}

impl Hosts {
    /// `None` if the agent has no account on a host that its policy leaves open.
    pub fn of(
        granted: &[GatewayAccount],
        home: &Home,
        (policy, root): (&Policy, &str),
    ) -> Option<Self> {
        let open = |it: &GatewayAccount| -> Result<Served> {
            let reference = it.credentials.clone().map(|(root, file, entry)| CredentialReference {
                root,
                file,
                entry,
            });
            let credentials = reference
                .map_or(Ok(Secrets::default()), |kept| home.vault().open(&it.account, &kept))?;
            Served::new(it.account.clone(), it.settings.clone(), credentials)
        };
        let usable = |it: &GatewayAccount| {
            open(it)
                .inspect_err(|error| {
                    render::note(&format!(
                        "warning: {} is left out of the gateway: {}",
                        it.account,
                        visible(&error.message)
                    ))
                })
                .ok()
        };
        let accounts = granted.iter().filter(|it| it.adapter == *"http").filter_map(usable);
        let accounts = Vec::from_iter(
            accounts.filter(|it| it.connection().is_some_and(|to| !policy.forbids(&to, root))),
        );
        (!accounts.is_empty()).then(|| Self { accounts, home: home.clone() })
    }

    /// Programs reach this machine without a proxy, so the cell must listen on these itself. It cannot on a privileged one.
    pub fn local_ports(&self) -> impl Iterator<Item = u16> {
        self.accounts
            .iter()
            .filter_map(Served::connection)
            .filter(|it| it.address().is_some_and(|it| it.is_loopback()))
            .map(|it| it.port)
            .filter(|port| *port >= 1_024)
    }

    fn has(&self, origin_wanted: &str) -> bool {
        self.accounts.iter().any(|it| origin(it) == origin_wanted)
    }

    /// The beginning of each SSH address that stands for one of these hosts, with what git is to use in its place.
    fn rewrites(&self) -> BTreeSet<(String, String)> {
        let both = |it: &Served| {
            let host = it.url().host_str().unwrap_or_default();
            [format!("git@{host}:"), format!("ssh://git@{host}/")]
                .map(|ssh| (ssh, format!("{}/", origin(it))))
        };
        self.accounts.iter().flat_map(both).collect()
    }

    /// Adds what the hook need not ask about. The cell cannot change the repository's remotes.
    pub fn declare(&self, gateways: &mut Gateways, root: &str) {
        gateways.origins = self.accounts.iter().map(origin).collect();
        let remotes = Command::new("git")
            .args(["-C", root, "remote", "-v"])
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .output();
        let remotes =
            remotes.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        let rewrites = self.rewrites();
        let is_ours = |url: &str| {
            rewrites.iter().any(|(ssh, web)| url.starts_with(ssh) || url.starts_with(web))
        };
        let mut urls = remotes.lines().filter_map(|line| line.split_whitespace().nth(1)).peekable();
        let own_github = std::env::var("GH_HOST").ok().map(|it| format!("https://{it}"));
        let commands = [
            ("git push", urls.peek().is_some() && urls.all(is_ours)),
            ("gh", self.has(own_github.as_deref().unwrap_or("https://api.github.com"))),
            ("npm publish", self.has("https://registry.npmjs.org")),
        ];
        gateways.commands = commands.into_iter().filter(|it| it.1).map(|it| it.0.into()).collect();
    }

    pub fn variables(&self) -> BTreeMap<OsString, OsString> {
        let mut variables = BTreeMap::from_iter(
            ROOTS_VARIABLES.map(|name| (name.to_owned(), format!("{RUN_FOLDER}/{ROOTS_FILE}"))),
        );
        variables.insert("NPM_CONFIG_GLOBALCONFIG".into(), format!("{RUN_FOLDER}/{NPM_FILE}"));
        variables.extend(
            self.has("https://api.github.com").then(|| ("GH_TOKEN".into(), PLACEHOLDER.into())),
        );
        variables.insert("GH_ENTERPRISE_TOKEN".into(), PLACEHOLDER.into());
        let rewrites = self.rewrites();
        variables.insert("GIT_CONFIG_COUNT".into(), rewrites.len().to_string());
        for (index, (ssh, web)) in rewrites.into_iter().enumerate() {
            variables.extend([
                (format!("GIT_CONFIG_KEY_{index}"), format!("url.{web}.insteadOf")),
                (format!("GIT_CONFIG_VALUE_{index}"), ssh),
            ]);
        }
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// Writes the files that those variables name into the cell's `run_folder`, and gives the gateway.
    pub fn open(self, run_folder: &Path, relayer: Relayer) -> io::Result<Gateway> {
        let trust = Trust::new()?;
        fs::write(run_folder.join(ROOTS_FILE), trust.with_the_machines_roots())?;
        let login = |it: &Served| {
            format!(
                "{}/:_authToken={PLACEHOLDER}\n",
                it.url().as_str()[it.url().scheme().len() + 1..].trim_end_matches('/')
            )
        };
        fs::write(run_folder.join(NPM_FILE), String::from_iter(self.accounts.iter().map(login)))?;
        Ok(Gateway::new(self.accounts, trust, self.home.spool(), Box::new(relayer)))
    }
}
