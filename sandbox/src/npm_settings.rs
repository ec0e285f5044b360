//! The user's proxy, certificate and registry settings, on their way to the `npm` that fetches the JavaScript engine.
//!
//! A daemon does not keep its starter's environment. It is handed these under names that nothing else reads, so that a
//! proxy which is meant for `npm` is not also used by its browsers. A variable that holds a registry's token is not
//! handed over, but credentials inside a proxy's or a registry's URL are, and stay in the daemon's environment.

use std::ffi::{OsStr, OsString};

use crate::ComputeSetup;

const PREFIX: &str = "CHECKREIN_NPM_";
/// Either case is taken.
const VALUES: [&str; 14] = [
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "proxy",
    "node_use_system_ca",
    "npm_config_ca",
    "npm_config_https_proxy",
    "npm_config_noproxy",
    "npm_config_offline",
    "npm_config_prefer_offline",
    "npm_config_prefix",
    "npm_config_proxy",
    "npm_config_registry",
    "npm_config_strict_ssl",
];
/// These are made absolute, since `npm` runs in another folder.
const PATHS: [&str; 6] = [
    "node_extra_ca_certs",
    "ssl_cert_file",
    "npm_config_cache",
    "npm_config_cafile",
    "npm_config_globalconfig",
    "npm_config_userconfig",
];

fn setting(name: &OsStr, value: OsString) -> Option<(String, OsString)> {
    let name = name.to_str()?;
    let name = name.strip_prefix(PREFIX).unwrap_or(name);
    let known = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    match known(&PATHS) {
        true => Some((name.into(), std::path::absolute(value).ok()?.into())),
        false => known(&VALUES).then(|| (name.into(), value)),
    }
}

/// The settings that this process has or was handed, under the names that `npm` reads.
pub(crate) fn current() -> Vec<(String, OsString)> {
    let mut settings =
        Vec::from_iter(std::env::vars_os().filter_map(|(name, it)| setting(&name, it)));
    // Node does not read the variable that most programs take their roots from.
    let value = |name: &str| settings.iter().find(|it| it.0 == name).map(|it| it.1.clone());
    let roots = value("SSL_CERT_FILE").filter(|_| value("NODE_EXTRA_CA_CERTS").is_none());
    settings.extend(roots.map(|file| ("NODE_EXTRA_CA_CERTS".into(), file)));
    settings
}

/// The file of root certificates that a variable names.
#[cfg(feature = "wasm")]
pub(crate) fn extra_roots() -> Option<OsString> {
    current().into_iter().find(|it| it.0 == "NODE_EXTRA_CA_CERTS").map(|it| it.1)
}

impl ComputeSetup {
    /// The variables to give a daemon, so that it can fetch the JavaScript engine as this process would.
    #[doc(hidden)]
    pub fn variables_for_fetching() -> Vec<(OsString, OsString)> {
        current().into_iter().map(|(name, it)| (format!("{PREFIX}{name}").into(), it)).collect()
    }
}
