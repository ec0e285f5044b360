//! The variables that a confined command starts with.

use std::collections::BTreeMap;
use std::ffi::OsString;

pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// A name with one of these in it is taken for a secret's.
const SECRET_PIECES: [&str; 8] =
    ["APIKEY", "COOKIE", "CREDENTIAL", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];
/// So is one that has one of these between its underscores.
const SECRET_WORDS: [&str; 10] =
    ["AUTH", "DSN", "JWT", "KEY", "KEYS", "PASS", "PAT", "PRIVATE", "PWD", "WEBHOOK"];
/// These lead to services and files that the cell does not have.
const OUTSIDE: [&str; 13] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "DOCKER_HOST",
    "GPG_AGENT_INFO",
    "KUBECONFIG",
    "SSH_AGENT_PID",
    "SSH_AUTH_SOCK",
    "TMUX",
    "TMUX_PANE",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "CHECKREIN_HOME",
];
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// Whether a variable is taken to hold a secret, so that its value is masked wherever it appears.
pub fn holds_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let has_login = value.split("://").skip(1).any(|rest| {
        rest.split(['/', ' ']).next().is_some_and(|it| it.contains('@') && !it.starts_with("git@"))
    });
    let is_count = name.ends_with("_TOKENS") && value.parse::<u32>().is_ok();
    // A name such as `ORIG_PWD` can also be a folder's, which must stay readable wherever it appears.
    let is_word = |word| word == "KEY" || SECRET_WORDS.contains(&word) && !value.starts_with('/');
    let by_last_word = name.rsplit_once('_').is_some_and(|(_, word)| is_word(word));
    has_login || by_last_word || !is_count && SECRET_PIECES.iter().any(|it| name.contains(it))
}

/// Whether a variable could hold a secret. Withholding one by mistake costs less than masking it, so this takes more.
pub fn may_hold_secret(name: &str, value: &str) -> bool {
    let is_secret_word = |word: &str| SECRET_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    holds_secret(name, value)
        || !name.eq_ignore_ascii_case("PWD") && name.split('_').any(is_secret_word)
}

/// `given` without what is secret or leads outside, and with the proxy at `port`. It also gives the names of the secrets.
pub(crate) fn confined(given: &Variables, kept: &[&String], port: u16) -> (Variables, Vec<String>) {
    let (mut variables, mut withheld) = (Variables::new(), Vec::new());
    for (name, value) in given {
        let text = name.to_string_lossy();
        let is_replaced = text.to_ascii_uppercase().ends_with("_PROXY")
            || text.starts_with("GIT_CONFIG_")
            || OUTSIDE.contains(&&*text);
        match () {
            () if is_replaced => {}
            () if !kept.iter().any(|it| **it == text)
                && may_hold_secret(&text, &value.to_string_lossy()) =>
            {
                withheld.push(text.into_owned())
            }
            () => drop(variables.insert(name.clone(), value.clone())),
        }
    }
    let proxy = format!("http://127.0.0.1:{port}");
    let both_cases = PROXY_VARIABLES
        .map(|name| (name, &*proxy))
        .into_iter()
        .chain([("NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0")]);
    variables.extend(both_cases.flat_map(|(name, value)| {
        [name.to_owned(), name.to_lowercase()].map(|it| (it.into(), value.into()))
    }));
    // Node's own `fetch` takes no proxy unless it is told to.
    variables.extend(
        [("NODE_USE_ENV_PROXY", "1"), ("TMPDIR", "/tmp")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    (variables, withheld)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_told_by_its_name_or_by_the_login_in_its_value() {
        let given = "AWS_ACCESS_KEY_ID=a DATABASE_URL=postgres://a:b@db/c GH_TOKEN=a MYSQL_PWD=a npm_config__authToken=a OWN_KEY=a \
            GIT_AUTHOR_NAME=a MAX_THINKING_TOKENS=9 PWD=/a REPO=ssh://git@a/b URL=https://a/@b SSH_AUTH_SOCK=/a https_proxy=http://a:b@c";
        let given = given
            .split_whitespace()
            .filter_map(|it| it.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let (variables, withheld) = confined(&given, &[&"OWN_KEY".into()], 9);
        assert_eq!(
            withheld,
            ["AWS_ACCESS_KEY_ID", "DATABASE_URL", "GH_TOKEN", "MYSQL_PWD", "npm_config__authToken"]
        );
        let same = Vec::from_iter(
            given
                .iter()
                .filter(|(name, value)| variables.get(*name) == Some(value))
                .map(|(name, _)| name),
        );
        assert_eq!(
            same,
            ["GIT_AUTHOR_NAME", "MAX_THINKING_TOKENS", "OWN_KEY", "PWD", "REPO", "URL"]
        );
    }
}
