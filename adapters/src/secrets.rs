use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

/// Named values that must never be logged: an account's credentials or an operator's environment.
///
/// `Debug` shows only how many there are, and the values are wiped when the last clone is dropped.
#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "Vec<(String, String)>")
)]
pub struct Secrets(Arc<BTreeMap<OsString, Zeroizing<Vec<u8>>>>);

impl Secrets {
    /// Of an environment, the variables that are taken to hold a secret.
    #[doc(hidden)]
    pub fn secret_variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.iter().filter(|(name, value)| {
            checkrein_cell::holds_secret(&name.to_string_lossy(), &value.to_string_lossy())
        })
    }

    /// The value called `name`.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(|value| OsStr::from_bytes(value))
    }

    /// Every name and value, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), OsStr::from_bytes(value)))
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Secrets {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let wrap = |(name, value): (N, V)| (name.into(), Zeroizing::new(value.into().into_vec()));
        Self(Arc::new(pairs.into_iter().map(wrap).collect()))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Secrets({} values)", self.0.len())
    }
}

/// Pairs of hexadecimal strings, since an environment need not be UTF-8. This is for the socket and the vault only.
impl Serialize for Secrets {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let digits = |text: &OsStr| hex::encode(text.as_bytes());
        to.collect_seq(self.iter().map(|(name, value)| (digits(name), digits(value))))
    }
}

impl<'de> Deserialize<'de> for Secrets {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = |digits: String| {
            let bytes = hex::decode(&*Zeroizing::new(digits));
            bytes.map(OsString::from_vec).map_err(|_| serde::de::Error::custom("not hexadecimal"))
        };
        let pairs = Vec::<(String, String)>::deserialize(from)?;
        pairs.into_iter().map(|(name, value)| Ok((text(name)?, text(value)?))).collect()
    }
}

#[test]
fn a_variable_is_masked_by_its_name_or_by_the_login_in_it() {
    let secret = ["DB_PASS", "GH_PAT", "OPENAI_APIKEY", "SSH_PASSPHRASE", "a_key", "my_token"];
    let plain = ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "KEY_FILE", "GIT_AUTHOR_NAME"];
    let named = secret.iter().chain(&plain).map(|name| (*name, "value"));
    let all = Secrets::from_iter(
        named.chain([("url", "postgres://me:word@host/db"), ("ORIG_PWD", "/work")]),
    );
    let found = Vec::from_iter(all.secret_variables().map(|(name, _)| name));
    assert_eq!(found, [&secret[..], &["url"]].concat());
}
