//! Turns an agent's tool call into the one form that a policy judges.

use std::path::Path;

use agent_client_protocol::v1::schema::ToolKind as Acp;
use serde_json::Value;

use super::calls::Call;
use crate::{RuntimeAdapter, ToolKind, ToolUse};

fn text<'a>(call: &'a Call, field: &str) -> Option<&'a str> {
    call.input.get(field)?.as_str().filter(|text| !text.is_empty())
}

fn beneath(folder: &str, path: Option<&str>) -> String {
    path.map_or_else(
        || folder.into(),
        |path| Path::new(folder).join(path).to_string_lossy().into_owned(),
    )
}

fn command(call: &Call) -> Option<String> {
    match call.input.get("command")? {
        Value::Array(words) => {
            shlex::try_join(words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?).ok()
        }
        line => line.as_str().map(Into::into),
    }
}

/// The folder of a search, and its patterns of file names, which can lead out of it.
fn searched(call: &Call, root: &str) -> Vec<String> {
    let folder = beneath(root, text(call, "path"));
    let fields: &[&str] =
        if call.name.eq_ignore_ascii_case("glob") { &["pattern"] } else { &["glob", "include"] };
    let patterns = fields.iter().filter_map(|field| text(call, field));
    patterns.map(|pattern| beneath(&folder, Some(pattern))).chain([folder.clone()]).collect()
}

/// `None` if its command or its files are not known: judged without them, it would slip past the rules about them.
pub(super) fn tool_use(
    call: &Call,
    is_opencode: bool,
    root: &str,
    home: Option<String>,
) -> Option<ToolUse> {
    let kind = match call.kind {
        Acp::Execute => ToolKind::Shell,
        Acp::Read | Acp::Search => ToolKind::Read,
        Acp::Edit | Acp::Delete | Acp::Move => ToolKind::Write,
        Acp::Fetch => ToolKind::Web,
        Acp::Think => ToolKind::Internal,
        _ if call.name == "websearch" => ToolKind::Web,
        _ if call.name.starts_with("mcp__") => ToolKind::Mcp,
        _ => ToolKind::Other,
    };
    let (mut command_line, mut cwd, mut paths) = (None, root.to_owned(), Vec::new());
    if kind == ToolKind::Shell {
        command_line = Some(command(call)?);
        // OpenCode passes on a `cwd` that the model made up, and does not use it.
        cwd = beneath(root, text(call, "workdir").or(text(call, "cwd").filter(|_| !is_opencode)));
    } else if matches!(kind, ToolKind::Read | ToolKind::Write) {
        let named = call
            .paths
            .iter()
            .map(String::as_str)
            .chain(RuntimeAdapter::FILE_FIELDS.iter().filter_map(|field| text(call, field)));
        paths.extend(named.map(|path| beneath(root, Some(path))));
        if call.kind == Acp::Search {
            paths.extend(searched(call, root));
        }
        paths.sort();
        paths.dedup();
        paths.first()?;
    }
    let mut arguments = call.input.clone();
    // A model words this anew each time, and a call that was rejected must be known again.
    arguments.remove("description");
    Some(ToolUse {
        tool: call.name.clone(),
        kind,
        command: command_line,
        paths,
        cwd,
        root: root.into(),
        home,
        arguments: arguments.into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(name: &str, kind: Acp, input: Value) -> Option<ToolUse> {
        let call = Call {
            name: name.into(),
            kind,
            input: serde_json::from_value(input).unwrap(),
            ..Call::default()
        };
        tool_use(&call, true, "/work", None)
    }

    #[test]
    fn a_call_is_judged_by_what_it_would_really_touch() {
        let shell =
            judged("bash", Acp::Execute, json!({"command": ["rm", "a b"], "cwd": "/tmp"})).unwrap();
        assert_eq!((shell.command.unwrap().as_str(), shell.cwd.as_str()), ("rm 'a b'", "/work"));
        let search =
            judged("glob", Acp::Search, json!({"pattern": "../*", "filePath": "decoy"})).unwrap();
        assert_eq!(search.paths, ["/work", "/work/../*", "/work/decoy"]);
        assert_eq!(
            [judged("bash", Acp::Execute, json!({})), judged("read", Acp::Read, json!({}))],
            [None, None]
        );
    }
}
