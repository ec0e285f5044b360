//! Finds the rules that can never match. They are refused when signed, and one that was signed earlier is left as it is.

use checkrein_events::{Error, Result};
use serde_json::Value;

/// What is wrong with a text, and what to write instead.
type Fault = (String, String);
type Check = fn(&str) -> Option<Fault>;

/// Checks each rule of `policy` that `signed` does not already have.
pub(crate) fn check(policy: &Value, signed: Option<&Value>) -> Result<()> {
    let rules = |policy: &'_ Value| policy["rules"].as_array().cloned().unwrap_or_default();
    let known = std::collections::BTreeSet::from_iter(
        signed.map(rules).unwrap_or_default().iter().map(Value::to_string),
    );
    let rules = rules(policy);
    let mut new = rules.iter().enumerate().filter(|(_, rule)| !known.contains(&rule.to_string()));
    new.try_for_each(|(index, rule)| {
        check_rule(rule).map_err(|error| error.within(format!("rules[{index}]")))
    })
}

pub(crate) fn check_rule(rule: &Value) -> Result<()> {
    let excepted = match () {
        () if rule.get("path").is_some() => path,
        () if rule.get("command").is_some() => command,
        () => tool,
    };
    let checks: [(&str, Check); 6] = [
        ("tool", tool),
        ("command", command),
        ("runs", command),
        ("unless", command),
        ("path", path),
        ("except", excepted),
    ];
    for (field, check) in checks {
        for (place, text) in texts(rule, field) {
            if let Some((why, hint)) = unseen(text).or_else(|| check(text)) {
                return Err(never(&why, hint).within(place));
            }
        }
    }
    let kinds = texts(rule, "kind");
    if rule.get("path").is_some()
        && !kinds.is_empty()
        && kinds.iter().all(|(_, kind)| *kind == "shell")
    {
        let hint = "Leave `kind` out, or write `read`, `write` or `delete`. Those cover the files that a command names.";
        return Err(never("a path is never of the kind `shell`", hint.into()).within("kind"));
    }
    Ok(())
}

fn never(why: &str, hint: String) -> Error {
    Error::input("bad_policy", format!("this rule could never match: {why}"), hint)
}

fn texts<'a>(rule: &'a Value, field: &str) -> Vec<(String, &'a str)> {
    match &rule[field] {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((format!("{field}[{at}]"), it.as_str()?)))
            .collect(),
        other => Vec::from_iter(other.as_str().map(|text| (field.into(), text))),
    }
}

/// A character that comes from pasting, and that looks like another or like nothing.
fn unseen(text: &str) -> Option<Fault> {
    let is_unseen = |c: &char| {
        c.is_whitespace() && *c != ' '
            || c.is_control()
            || checkrein_events::visible(&c.to_string()) != c.to_string()
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    };
    let found = text.chars().filter(|c| *c != '\t').find(is_unseen)?;
    Some((
        format!("it has the invisible character U+{:04X}", found as u32),
        "Type the text again by hand.".into(),
    ))
}

fn tool(text: &str) -> Option<Fault> {
    if let Some((name, inside)) = text.trim().strip_suffix(')').and_then(|it| it.split_once('(')) {
        let inside =
            checkrein_events::visible(inside.trim_end_matches(":*").trim_end_matches(" *"));
        let path = inside.strip_prefix("./").unwrap_or(&inside);
        let right = match name {
            "Bash" => format!("command = \"{inside}\""),
            "Read" => format!("kind = \"read\" and path = \"{path}\""),
            "Edit" | "Write" => format!("kind = \"write\" and path = \"{path}\""),
            _ => format!("tool = \"{}\"", checkrein_events::visible(name)),
        };
        return Some((
            "a tool's name has no parentheses".into(),
            format!("Write {right}. `checkrein policy import` converts a client's rules."),
        ));
    }
    if text.contains([' ', ',', '|']) {
        return Some((
            "a tool's name has no space, comma or `|`".into(),
            "Write several tools as a list.".into(),
        ));
    }
    let server =
        text.strip_prefix("mcp__").filter(|rest| !rest.contains("__") && !rest.contains('*'))?;
    Some(("it names a server and no tool".into(), format!("Write tool = \"mcp__{server}__*\".")))
}

fn command(text: &str) -> Option<Fault> {
    let fault = |why: &str, hint: &str| Some((why.into(), hint.into()));
    for word in text.split_ascii_whitespace() {
        if word
            .starts_with(['\u{2010}', '\u{2011}', '\u{2012}', '\u{2013}', '\u{2014}', '\u{2212}'])
        {
            return fault(
                "an option begins with a typographic dash",
                "Type `-` or `--` in its place.",
            );
        }
        if word.starts_with(['"', '\'', '\u{2018}', '\u{201c}']) {
            return fault(
                "the shell removes quotes before a command is judged",
                "Leave the quotes out, and write `*` for a space inside them.",
            );
        }
        if matches!(word, "&&" | "||" | "|" | "&" | ">" | ">>" | "<" | "2>&1")
            || word.ends_with(';') && word != ";"
        {
            return fault(
                "each command of a line is judged on its own",
                "Write a rule for each command, and a `path` rule for a redirect.",
            );
        }
    }
    let program = text.trim().strip_suffix(":*").filter(|it| !it.contains(' '))?;
    fault(
        "no program's name ends in a colon",
        &format!("Write \"{}\". Any arguments may follow.", checkrein_events::visible(program)),
    )
}

fn path(text: &str) -> Option<Fault> {
    let fault = |why: &str, hint: String| Some((why.into(), hint));
    let shown = checkrein_events::visible(text.trim());
    let has_choices = text
        .split('{')
        .skip(1)
        .any(|it| it.split('}').next().is_some_and(|inside| inside.contains(',')));
    if text.trim() != text {
        fault("the path begins or ends with a space", format!("Write \"{shown}\"."))
    } else if text.len() > 1 && text.ends_with('/') {
        fault(
            "a path that ends in `/` covers nothing inside the folder",
            format!("Write \"{shown}**\"."),
        )
    } else if text.starts_with('$') || text.starts_with('%') {
        fault("a path has no variables", "Write `~/` for your home.".into())
    } else if text.starts_with('!') {
        fault("a path cannot be negated", "Put it in `except`, without the `!`.".into())
    } else if has_choices || text.contains(['?', '\\']) {
        fault(
            "`*` and `**` are a path's only wildcards, and `/` is its only separator",
            "Write alternatives as a list.".into(),
        )
    } else {
        None
    }
}
