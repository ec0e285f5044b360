//! Judges a confined agent's connection by the rules that name hosts.

use serde_json::json;

use crate::host::{Connection, HostPattern, is_public};
use crate::rule::{Context, Rule};
use crate::{Judgement, Policy, Verdict, argument};

impl Policy {
    /// The ports of this machine's loopback that a rule names.
    pub fn local_ports(&self) -> Vec<u16> {
        let patterns = self
            .rules
            .iter()
            .filter(|rule| rule.verdict != Verdict::Deny)
            .flat_map(|rule| &rule.hosts);
        let local = patterns.filter_map(HostPattern::local_port);
        Vec::from_iter(std::collections::BTreeSet::from_iter(local))
    }

    /// Only the rules that name hosts have a say, so a rule about a client's web tools neither opens nor closes the network.
    pub(crate) fn deciding(&self, connection: &Connection, context: &Context) -> Option<&Rule> {
        let fits = |rule: &&Rule| {
            rule.is_here(context)
                && rule.hosts.iter().any(|it| it.matches(connection, rule.loosens()))
        };
        self.rules.iter().filter(fits).max_by_key(|rule| rule.verdict)
    }

    pub(crate) fn judge_connection(&self, connection: &Connection, context: &Context) -> Judgement {
        let deciding = self.deciding(connection, context);
        let is_private = connection.address().is_some_and(|it| !is_public(it));
        let shown = match &connection.of {
            Some(name) => format!("{connection}, the address of {}", argument::shown(name)),
            None => connection.to_string(),
        };
        let (verdict, reason) = match deciding {
            Some(rule) => {
                let who = rule.name.as_ref().map_or("a rule".into(), |name| {
                    format!("the rule \"{}\"", argument::shown(name))
                });
                let verdict = if rule.loosens() { Verdict::Allow } else { rule.verdict };
                (verdict, format!("{who} {} a connection to {shown}", verdict.verb()))
            }
            None if is_private => (
                Verdict::Deny,
                format!("no rule names {shown}, which is on this machine or its own network"),
            ),
            None if self.cell.as_ref().is_some_and(|it| !it.denies_other_hosts) => {
                (Verdict::Ask, format!("no rule names {shown}"))
            }
            None => (Verdict::Deny, format!("no rule names {shown}")),
        };
        let host = if [80, 443].contains(&connection.port) && !is_private {
            connection.host.clone()
        } else {
            connection.to_string()
        };
        let similar = deciding.is_none().then(|| json!({"decision": "allow", "host": host}));
        Judgement { verdict, reason, is_outward: false, similar: similar.into_iter().collect() }
    }
}
