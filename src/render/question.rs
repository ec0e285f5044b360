//! The wording of the questions that `launch` and `inbox` put. An approval covers all of a request, so all of it is shown.

use std::fmt::Display;
use std::path::Path;

use checkrein_actors::api::{MessageView, Reviewed, TaskView};
use checkrein_adapters::RuntimeAdapter;
use checkrein_events::event::Stage;
use checkrein_events::{visible, visible_lines};
use checkrein_projections::view::{ToolCallView, word};
use serde_json::{Map, Value};
use similar::ChangeTag;

use super::task::{Reader, awaiting_signature};
use super::words::{Tone, bold, content, dim, toned};
use crate::edits::{self, EditLine, OldFile};

/// A line of a question, before it is wrapped. It holds no control character but those of its styles.
#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub lead: String,
    /// What each further row of it begins with. It is as wide as `lead`.
    pub later_lead: String,
    pub text: String,
}

impl Line {
    pub fn indented(columns: usize, text: impl Into<String>) -> Self {
        Self { lead: " ".repeat(columns), later_lead: " ".repeat(columns), text: text.into() }
    }

    pub(super) fn blank() -> Self {
        Self::indented(0, "")
    }

    fn labelled(label: &str, text: impl Into<String>) -> Self {
        Self { lead: format!(" {}", dim(format_args!("{label:6}"))), ..Self::indented(7, text) }
    }

    /// A line of an agent's text. Each row is marked, so that it cannot pass for ours or for another line of its own.
    pub(super) fn theirs(mark: impl Display, text: &str, style: impl Fn(String) -> String) -> Self {
        let text = visible_lines(text).replace('\t', "⇥   ").replace('\n', "\\n");
        Self {
            lead: format!(" {mark} "), later_lead: format!(" {} ", dim("↪")), text: style(text)
        }
    }
}

pub(super) fn quote(text: &str, style: impl Fn(String) -> String) -> Vec<Line> {
    text.split('\n').map(|line| Line::theirs(dim("│"), line, &style)).collect()
}

fn ours(text: &str) -> Vec<Line> {
    let line = |line: &str| {
        let text = line.trim_start_matches(' ');
        Line::indented(1 + line.len() - text.len(), text)
    };
    text.lines().map(line).collect()
}

pub(super) fn argument_lines(arguments: Map<String, Value>) -> Vec<Line> {
    let mut lines = Vec::new();
    for (name, value) in arguments {
        let name = dim(format_args!("{}:", visible(&name)));
        match value {
            Value::String(text) if text.contains('\n') => {
                lines.push(Line::indented(3, name));
                lines.extend(quote(&text, |it| it));
            }
            other => lines.push(Line {
                later_lead: format!(" {} ", dim("↪")),
                ..Line::indented(3, format!("{name} {}", visible(&other.to_string())))
            }),
        }
    }
    lines
}

fn edit_lines(line: EditLine) -> Vec<Line> {
    match line {
        EditLine::Remark(text) => vec![Line::indented(3, dim(text))],
        EditLine::Blank => vec![Line::blank()],
        EditLine::Changed(tag, text) => {
            let tone = match tag {
                ChangeTag::Equal => Tone::Plain,
                ChangeTag::Delete => Tone::Bad,
                ChangeTag::Insert => Tone::Good,
            };
            vec![Line::theirs(toned(tone, tag), &text, |text| toned(tone, text))]
        }
        EditLine::Header(text) => quote(&text, bold),
        EditLine::Quoted(text) => quote(&text, |it| it),
        EditLine::Arguments(arguments) => argument_lines(arguments),
    }
}

/// The title and the body. `old_file` tells what is at a path now.
pub(crate) fn call_question(
    call: &ToolCallView,
    old_file: impl Fn(&Path) -> OldFile,
) -> (String, Vec<Line>) {
    let request = call.request.as_ref().unwrap_or(&Value::Null);
    let (tool, cwd) = (visible(&call.tool), request["cwd"].as_str().unwrap_or_default());
    let mut place = visible(cwd).into_owned();
    if let Some(folder) = call.folder.as_ref().filter(|folder| *folder != cwd) {
        place += &format!(", for the project {}", visible(folder));
    }
    let mut body = vec![
        Line::labelled("Why", content(call.reason.as_deref())),
        Line::labelled("In", place),
        Line::blank(),
    ];
    let mut arguments = match &request["arguments"] {
        Value::Object(fields) => fields.clone(),
        Value::Null => Map::new(),
        other => Map::from_iter([("arguments".into(), other.clone())]),
    };
    let paths =
        Vec::from_iter(request["paths"].as_array().into_iter().flatten().filter_map(Value::as_str));
    body.extend(paths.iter().map(|path| Line::theirs("▸", path, bold)));
    let is_shown = |name: &str, text: &str| match name {
        "command" => request["command"] == text,
        _ => RuntimeAdapter::FILE_FIELDS.contains(&name) && paths == [text],
    };
    arguments.retain(|name, value| !value.as_str().is_some_and(|text| is_shown(name, text)));
    let files = match paths[..] {
        [path] => {
            visible(Path::new(path).strip_prefix(cwd).ok().and_then(Path::to_str).unwrap_or(path))
                .into_owned()
        }
        _ => super::count(paths.len(), "file"),
    };
    let wish = match (request["command"].as_str(), request["kind"].as_str()) {
        (Some(command), _) => {
            body.extend(quote(command, bold));
            "run a command".into()
        }
        (None, Some("write")) => {
            let old = || match paths[..] {
                [path] if !path.starts_with('~') => old_file(&Path::new(cwd).join(path)),
                _ => OldFile::Unreadable,
            };
            body.extend(edits::take_from(&mut arguments, old).into_iter().flat_map(edit_lines));
            format!("change {files}")
        }
        (None, Some("read")) => format!("read {files}"),
        _ => match super::tools::connection_in(call) {
            Some(connection) => {
                arguments.clear();
                body.extend(quote(&connection.to_string(), bold));
                body.extend(ours(
                    "\nWhat it sends there is not seen. A yes is for one connection.",
                ));
                "connect to a host".into()
            }
            None => format!("use {tool}"),
        },
    };
    body.extend(argument_lines(arguments));
    body.extend([
        Line::blank(),
        Line::labelled("Call", format!("{}, of the tool {tool}", call.receipt.short())),
    ]);
    (format!("{} asks to {wish}", call.agent), body)
}

pub(crate) fn only_an_operator_decides() -> Vec<Line> {
    let text =
        "\nThis launcher has no operator's key.\nAn operator can answer with: checkrein inbox";
    ours(text)
}

/// A rule as an inline table, which a policy file takes too.
pub(crate) fn rule_on_a_line(rule: &Value) -> String {
    let text = toml::Value::try_from(rule).map_or_else(|_| rule.to_string(), |it| it.to_string());
    visible(&text).into_owned()
}

/// The rules that the keys `a` and `s` sign. Those of `s` differ only by naming the session, so they are not repeated.
pub(crate) fn rules_on_offer(always: &[Value], for_session: &[Value]) -> Vec<Line> {
    let (these, them) = match always {
        [] => return Vec::new(),
        [_] => ("this rule", "it"),
        _ => ("these rules", "each"),
    };
    let (s, a, session) = (bold('s'), bold('a'), for_session.first().map(|rule| &rule["session"]));
    let keys = if session.is_some() {
        format!("{s} and {a} also sign")
    } else {
        format!("{a} also signs")
    };
    let mut lines = vec![Line::indented(1, format!("{keys} {these}:"))];
    lines.extend(always.iter().map(|rule| Line::indented(4, rule_on_a_line(rule))));
    lines
        .extend(session.map(|id| Line::indented(1, format!("{s} adds session = {id} to {them}."))));
    lines
}

pub(crate) fn mission_question(reviewed: &Reviewed) -> (String, Vec<Line>) {
    let mut body = ours(&super::review(reviewed));
    if let Some(obstacle) = &reviewed.obstacle {
        let why = format!("It cannot be approved: {obstacle}. {}", obstacle.hint);
        body.splice(..0, [Line::indented(1, toned(Tone::Bad, visible(&why))), Line::blank()]);
    }
    let wish = if reviewed.mission.relayed.is_some() {
        "asks to send this, once"
    } else {
        "proposes a mission"
    };
    (format!("{} {wish}", super::words::whose(reviewed.mission.agent.as_ref())), body)
}

/// With no `stage`, the message is a result that waits to be accepted.
pub(crate) fn task_question(
    task: &TaskView,
    message: &MessageView,
    stage: Option<Stage>,
    reader: &Reader,
) -> (String, Vec<Line>) {
    (task_wish(task, message, stage), ours(&awaiting_signature(task, message, reader)))
}

pub(crate) fn task_wish(task: &TaskView, message: &MessageView, stage: Option<Stage>) -> String {
    let (kind, worker) = (word(&message.kind), &task.worker.agent);
    match stage {
        Some(Stage::Delivery) => format!("let {} send this {kind}?", message.sender),
        Some(Stage::Execution) => format!("let {worker} act on this {kind}?"),
        None => format!("accept this result from {worker}?"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::plain;

    /// What is shown of a write to `/p/f`, which now holds the numbers from 1 to 9, without the lines that every call has.
    fn shown(arguments: Value) -> String {
        let call = json!({
            "receipt": "0".repeat(32), "assurance": "reported", "agent": "coder", "tool": "Edit", "digest": "0".repeat(64),
            "request": {"kind": "write", "cwd": "/p", "paths": ["/p/f"], "arguments": arguments}, "state": "pending",
            "policy": 1, "asked_at": "2030-01-01T00:00:00Z", "outcome": "not-sent",
        });
        let old = |_: &Path| OldFile::Text((1..=9).map(|it| format!("{it}\n")).collect());
        let (title, body) = call_question(&serde_json::from_value(call).unwrap(), old);
        assert_eq!(title, "coder asks to change f");
        Vec::from_iter(
            body[3..body.len() - 2]
                .iter()
                .map(|line| plain(&format!("{}{}", line.lead, line.text))),
        )
        .join("\n")
    }

    #[test]
    fn each_clients_edits_are_differences_under_their_path_with_no_argument_left_out() {
        assert_eq!(
            shown(
                json!({"file_path": "/p/f", "old_string": "a\nb", "new_string": "a\n\x1b[31mc\r", "replace_all": true})
            ),
            " ▸ /p/f\n   a\n - b\n + \\u{1b}[31mc\\r\n   replace_all: true"
        );
        assert_eq!(
            shown(
                json!({"filePath": "/p/f", "edits": [{"oldString": "a", "newString": "b", "filePath": "/q"}, 7]})
            ),
            " ▸ /p/f\n   Edit 1 of 2\n - a\n + b\n   filePath: \"/q\"\n   Edit 2 of 2\n   edit: 7"
        );
        assert_eq!(
            shown(json!({"command": "*** Update File: /p/f\n@@\n-a\n+\tb\n c"})),
            " ▸ /p/f\n │ *** Update File: /p/f\n │ @@\n - a\n + ⇥   b\n   c"
        );
        assert_eq!(shown(json!({"old_string": "a"})), " ▸ /p/f\n   old_string: \"a\"");
    }

    #[test]
    fn a_write_shows_what_changes_and_then_all_that_is_written() {
        let text = shown(json!({"file_path": "/p/f", "content": "1\n2\n3\n4\n5\n6\n7\n8\nnine\n"}));
        assert!(text.contains("@@ -6,4 +6,4 @@\n   6\n   7\n   8\n - 9\n + nine\n"), "{text}");
        assert!(text.contains("All that is written:\n │ 1\n │ 2"), "{text}");
    }
}
