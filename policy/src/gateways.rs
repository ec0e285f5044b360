//! What can leave an agent only through a gateway. The gateway asks about it, so the hook does not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::part::{CommandPart, Part};

/// These go wherever the addresses among their arguments lead.
const FETCHERS: [&str; 6] = ["curl", "wget", "http", "https", "xh", "xhs"];

/// The gateways that a launcher has put in front of its agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Gateways {
    /// The client's names for the MCP servers that it reaches through a proxy.
    pub servers: BTreeSet<String>,
    /// The hosts that its cell reaches through an account, each like `https://example.org`.
    pub origins: BTreeSet<String>,
    /// The commands that go to one of those unless they name another address, such as `git push`.
    pub commands: BTreeSet<String>,
}

impl Gateways {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty() && self.origins.is_empty()
    }

    /// Whether `tool` is one of those servers'.
    pub fn carry_tool(&self, tool: &str) -> bool {
        // With a second `__`, it could be the tool of a server whose name only begins like one of these.
        let named = tool.strip_prefix("mcp__").and_then(|it| it.split_once("__"));
        named.is_some_and(|(server, tool)| self.servers.contains(server) && !tool.contains("__"))
    }

    pub(crate) fn carry(&self, part: &Part) -> bool {
        let Part::Command(CommandPart { words, start, plain, has_assignment: false, .. }) = part
        else {
            return false;
        };
        let words =
            Vec::from_iter(plain.as_deref().unwrap_or(&words[*start..]).iter().map(|it| &*it.text));
        let is_carried = |address: &&str| {
            let rest = |origin| address.strip_prefix::<&str>(origin);
            self.origins
                .iter()
                .any(|it| rest(it).is_some_and(|it| it.is_empty() || it.starts_with(['/', '?'])))
        };
        let values = words.iter().map(|it| {
            it.strip_prefix("--").and_then(|it| it.split_once('=')).map_or(*it, |it| it.1)
        });
        let addresses = Vec::from_iter(
            values.filter(|it| it.starts_with("http://") || it.starts_with("https://")),
        );
        let is_listed =
            self.commands.iter().any(|it| words.starts_with(&Vec::from_iter(it.split(' '))));
        let goes_there = words.first().is_some_and(|it| FETCHERS.contains(it))
            || words.starts_with(&["npm", "publish"])
            || words.starts_with(&["git", "push"]);
        (is_listed || goes_there && !addresses.is_empty()) && addresses.iter().all(is_carried)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{Case, Policy, Surroundings, ToolKind, ToolUse, Verdict};

    fn verdict(tool: &str, command: Option<&str>) -> Verdict {
        let rules = json!([
            {"decision": "ask", "outward": true, "runs": ["git push", "curl -d", "npm publish"]},
            {"decision": "ask", "outward": true, "kind": "mcp"},
            {"decision": "deny", "runs": "git push --force"},
            {"decision": "deny", "tool": "mcp__mail__purge"},
        ]);
        let policy = Policy::read(&json!({"default": "pass", "rules": rules})).unwrap();
        let gateways =
            json!({"servers": ["mail"], "origins": ["https://a.test"], "commands": ["git push"]});
        let surroundings: Surroundings =
            serde_json::from_value(json!({"gateways": gateways})).unwrap();
        let (kind, command) = (
            if command.is_some() { ToolKind::Shell } else { ToolKind::Mcp },
            command.map(Into::into),
        );
        let call = ToolUse {
            tool: tool.into(),
            kind,
            command,
            paths: Vec::new(),
            cwd: "/p".into(),
            root: "/p".into(),
            home: None,
            arguments: Value::Null,
        };
        policy.judge(Case { call: &call, surroundings: &surroundings, session: None }).verdict
    }

    #[test]
    fn the_hook_leaves_to_a_gateway_only_what_goes_through_it() {
        let commands = [
            ("git push origin main", Verdict::Pass),
            ("curl -d a https://a.test/b", Verdict::Pass),
            ("npm publish --registry=https://a.test/", Verdict::Pass),
            ("git push https://b.test/c main", Verdict::Ask),
            ("curl -d a https://a.test.b.test/", Verdict::Ask),
            ("curl -d a https://a.test/ https://b.test/", Verdict::Ask),
            ("git push && npm publish", Verdict::Ask),
            ("git push --force", Verdict::Deny),
        ];
        commands.into_iter().for_each(|(command, wanted)| {
            assert_eq!(verdict("Bash", Some(command)), wanted, "{command}")
        });
        let tools = ["mail__send", "mail__x__send", "other__send", "mail__purge"]
            .map(|it| verdict(&format!("mcp__{it}"), None));
        assert_eq!(tools, [Verdict::Allow, Verdict::Ask, Verdict::Ask, Verdict::Deny]);
    }
}
