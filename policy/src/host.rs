//! The connections that a confined agent makes, and the rules that name their hosts.

use std::net::{IpAddr, Ipv4Addr};

use checkrein_events::Result;
use checkrein_events::event::CONNECTION_TOOL;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fields::invalid;
use crate::{ToolKind, ToolUse};

const PROVIDER: &str = "{provider}";
const NAME_BYTES_MAX: usize = 253;

/// Where a confined agent wants to connect.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// A name in lower case, or an address.
    pub host: String,
    /// The port.
    pub port: u16,
    /// It is where the agent's client has its model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider: bool,
    /// If `host` is an address, the name that led to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
}

impl Connection {
    /// `None` if `host` is neither a name nor an address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = host.trim_start_matches('[').trim_end_matches([']', '.']).to_ascii_lowercase();
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
        };
        // A resolver would read `2130706433` or `0x7f.1` as an address.
        let is_numeric = host
            .rsplit('.')
            .next()
            .is_some_and(|last| last.starts_with(|it: char| it.is_ascii_digit()));
        let host = match host.parse::<IpAddr>() {
            Ok(address) => address.to_canonical().to_string(),
            Err(_)
                if host.len() <= NAME_BYTES_MAX && host.split('.').all(is_label) && !is_numeric =>
            {
                host
            }
            Err(_) => return None,
        };
        (port > 0).then_some(Self { host, port, provider: false, of: None })
    }

    /// The connection that `call` stands for, if it is one.
    pub fn of(call: &ToolUse) -> Option<Self> {
        let given: Self = (call.tool == CONNECTION_TOOL)
            .then(|| serde_json::from_value(call.arguments.clone()).ok())??;
        Self::new(&given.host, given.port).map(|checked| Self { host: checked.host, ..given })
    }

    /// It as a call of an agent whose project is `root`.
    pub fn as_call(&self, root: &str) -> ToolUse {
        let (tool, kind, arguments) = (CONNECTION_TOOL.into(), ToolKind::Web, json!(self));
        ToolUse {
            tool,
            kind,
            command: None,
            paths: Vec::new(),
            cwd: root.into(),
            root: root.into(),
            home: None,
            arguments,
        }
    }

    /// Its host, if that is an address or a name for this machine.
    pub fn address(&self) -> Option<IpAddr> {
        let is_own = self.host == "localhost" || self.host.ends_with(".localhost");
        if is_own { Some(Ipv4Addr::LOCALHOST.into()) } else { self.host.parse().ok() }
    }
}

impl std::fmt::Display for Connection {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') {
            write!(out, "[{host}]:{port}")
        } else {
            write!(out, "{host}:{port}")
        }
    }
}

/// Whether `address` is on the internet, and not this machine's, its network's or its cloud's.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // These two carry an IPv4 address, to which a gateway passes the traffic on.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0x2001, 0, ..] => false,
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

#[derive(Debug, Clone)]
enum Hosts {
    Any,
    Provider,
    Name(String),
    /// Any name that ends in this, which begins with a dot.
    Beneath(String),
    /// The addresses that share this many leading bits.
    Network(IpAddr, u32),
}

/// One entry of a rule's `host`.
#[derive(Debug, Clone)]
pub(crate) struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl HostPattern {
    pub fn new(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            invalid("this is no host, and a host has no scheme or path", "Write it like \"example.com\", \"*.example.com\", \"localhost:5432\" or \"10.0.0.0/8\".")
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|it| *it > 0)?))
            }
            _ => (text, None),
        };
        let hosts = match (host, host.strip_prefix("*."), host.split_once('/')) {
            ("*", ..) => Hosts::Any,
            (PROVIDER, ..) => Hosts::Provider,
            (_, Some(rest), _) => Hosts::Beneath(format!(".{}", Connection::new(rest, 1)?.host)),
            (_, _, Some((address, length))) => {
                let address: IpAddr = address.parse().ok()?;
                Hosts::Network(
                    address,
                    length
                        .parse()
                        .ok()
                        .filter(|it| (1..=if address.is_ipv4() { 32 } else { 128 }).contains(it))?,
                )
            }
            _ => {
                let named = Connection::new(host, 1)?;
                named.address().map_or(Hosts::Name(named.host), |it| {
                    Hosts::Network(it, if it.is_ipv4() { 32 } else { 128 })
                })
            }
        };
        Some(Self { hosts, port })
    }

    /// Its port, if it names one on this machine's loopback.
    pub fn local_port(&self) -> Option<u16> {
        self.port
            .filter(|_| matches!(self.hosts, Hosts::Network(address, _) if address.is_loopback()))
    }

    /// With no port, one that `loosens` is only for the web's two.
    pub fn matches(&self, connection: &Connection, loosens: bool) -> bool {
        let address = connection.address();
        let fits = match &self.hosts {
            Hosts::Provider => return connection.provider,
            Hosts::Any => !loosens || address.is_none_or(is_public),
            Hosts::Name(name) => connection.host == *name,
            Hosts::Beneath(end) => {
                connection.host.ends_with(end) && (!loosens || address.is_none())
            }
            Hosts::Network(network, length) => address.is_some_and(|it| {
                it.is_ipv4() == network.is_ipv4()
                    && (bits(it) ^ bits(*network)).leading_zeros() >= *length
            }),
        };
        fits && self.port.map_or(!loosens || [80, 443].contains(&connection.port), |port| {
            port == connection.port
        })
    }
}
