//! Who made a request.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use smol_str::SmolStr;

use crate::{Name, PublicKey, visible};

/// Stands between an operator's name and the key that their connection proved.
const KEY_MARK: &str = " key:";

/// Who made a request. It comes from the connection, never from the request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Principal {
    /// An operator: a Unix user, a name that a host chose, or the holder of a key that the connection proved.
    ///
    /// The log has a key's holder as `NAME key:HEX`, and JSON has the name alone. See [`Principal::operator`] and
    /// [`Principal::key`].
    Operator(
        #[cfg_attr(feature = "schema", schemars(with = "String"))]
        #[serde(serialize_with = "name_alone_for_people")]
        SmolStr,
    ),
    /// An agent.
    Agent(Name),
    /// The owner of one or more agents, by key.
    Owner(PublicKey),
}

fn split(operator: &str) -> (&str, Option<PublicKey>) {
    let keyed =
        operator.rsplit_once(KEY_MARK).and_then(|(name, key)| Some((name, key.parse().ok()?)));
    keyed.map_or((operator, None), |(name, key)| (name, Some(key)))
}

fn name_alone_for_people<S: Serializer>(operator: &SmolStr, to: S) -> Result<S::Ok, S::Error> {
    let text = if to.is_human_readable() { split(operator).0 } else { operator };
    to.serialize_str(text)
}

impl Principal {
    /// The operator `name`, who has proved that they hold `key`.
    pub fn holding(name: &str, key: PublicKey) -> Self {
        Self::Operator(format!("{name}{KEY_MARK}{key}").into())
    }

    /// The operator `name`, who has proved no key. A name that would read as having one is cut short.
    pub fn unproved(name: &str) -> Self {
        let mut name = name;
        while let (shorter, Some(_)) = split(name) {
            name = shorter;
        }
        Self::Operator(name.into())
    }

    /// The agent's name, or `None` for an operator or an owner.
    pub fn agent(&self) -> Option<&Name> {
        match self {
            Self::Operator(_) | Self::Owner(_) => None,
            Self::Agent(name) => Some(name),
        }
    }

    /// The operator's name, or `None` for an agent or an owner.
    pub fn operator(&self) -> Option<&str> {
        match self {
            Self::Operator(operator) => Some(split(operator).0),
            Self::Agent(_) | Self::Owner(_) => None,
        }
    }

    /// The key that an operator's or an owner's connection proved, if it proved one.
    pub fn key(&self) -> Option<PublicKey> {
        match self {
            Self::Operator(operator) => split(operator).1,
            Self::Agent(_) => None,
            Self::Owner(key) => Some(*key),
        }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Operator(operator) => write!(f, "operator {}", visible(split(operator).0)),
            Self::Agent(name) => write!(f, "agent {name}"),
            Self::Owner(key) => write!(f, "owner {}", key.fingerprint()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{OperatorKey, codec};

    #[test]
    fn the_log_keeps_the_key_and_json_keeps_only_the_name() {
        let key = OperatorKey::from_secret(&[1; 32]).public();
        let ada = Principal::holding("ada", key);
        let stored: Principal = codec::decode(&codec::encode(&ada)).unwrap();
        assert_eq!((stored.operator(), stored.key()), (Some("ada"), Some(key)));
        assert_eq!(serde_json::to_string(&ada).unwrap(), r#"{"operator":"ada"}"#);
        assert_eq!(ada.to_string(), "operator ada");
    }

    #[test]
    fn no_name_can_pass_for_a_proved_key() {
        let [own, other] = [1, 2].map(|seed| OperatorKey::from_secret(&[seed; 32]).public());
        let name = format!("eve key:{other} key:{other}");
        assert_eq!(Principal::unproved(&name).key(), None);
        assert_eq!(Principal::holding(&name, own).key(), Some(own));
    }
}
