//! What the source's own text says: its limits, its errors and its modules' comments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use super::{ROOT, read};
use crate::harness::beneath;

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// A section made of a module's opening comment.
pub fn module_comment(title: &str, file: &str) -> String {
    let source = read(file);
    let lines = source.lines().map_while(|line| line.strip_prefix("//!"));
    let lines = lines.map(|line| line.strip_prefix(' ').unwrap_or(line));
    let text: String = lines
        .map(|line| format!("{}{line}\n", if line.starts_with('#') { "##" } else { "" }))
        .collect();
    // A link to an item means something only to rustdoc.
    format!("## {title}\n\n{}", pattern(r"\[(`\w+`)\]").replace_all(&text, "$1"))
}

/// The value of an expression such as `1_000`, `(128 << 10) - 1`, or the path of another crate's constant.
fn evaluate(expression: &str) -> u64 {
    let expression = expression.trim().trim_matches(['(', ')']);
    if let Some((_, name)) = expression.rsplit_once("::") {
        let defined = pattern(&format!(r"pub const {name}: \w+ = ([(\d].*);"));
        let found =
            product_sources().into_iter().find_map(|it| Some(evaluate(&defined.captures(&it)?[1])));
        return found.unwrap_or_else(|| panic!("{expression} is not a number"));
    }
    match (expression.rsplit_once('-'), expression.split_once("<<")) {
        (Some((left, right)), _) => evaluate(left) - evaluate(right),
        (None, Some((left, right))) => evaluate(left) << evaluate(right),
        (None, None) => expression.replace('_', "").parse().unwrap(),
    }
}

fn with_commas(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1_000), number % 1_000),
    }
}

fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "bytes")];
    let (unit, name) = units.into_iter().find(|(unit, _)| bytes.is_multiple_of(*unit)).unwrap();
    format!("{} {name}", with_commas(bytes / unit))
}

/// Each constant's comment, value and name.
pub fn limits(source: &str) -> Vec<[String; 3]> {
    let constant = pattern(r"((?:///.*\n)+)pub\S* const (\w+): \w+ = (.*);");
    let rows = Vec::from_iter(constant.captures_iter(source).map(|found| {
        let (name, value) = (&found[2], evaluate(&found[3]));
        let value = if name.contains("BYTES") { size(value) } else { with_commas(value) };
        [found[1].replace("/// ", "").trim().into(), value, format!("`{name}`")]
    }));
    assert_eq!(rows.len(), source.matches(" const ").count(), "a limit has no comment");
    rows
}

/// The text of each of the product's source files, without its tests.
fn product_sources() -> Vec<String> {
    let root = Path::new(ROOT);
    let crates = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let crates = crates.filter(|it| it.join("src/lib.rs").exists() && !it.ends_with("fuzz"));
    let mut files: Vec<_> =
        crates.chain([root.into()]).flat_map(|it| beneath(&it.join("src"))).collect();
    files.retain(|file| {
        let name = file.strip_prefix(root).unwrap().to_str().unwrap();
        name.ends_with(".rs") && !name.contains("tests")
    });
    files.sort();
    let tests = pattern(r"#\[cfg\(test\)\]\nmod \w+ \{");
    let without_tests = |text: String| tests.split(&text).next().unwrap().to_owned();
    files.iter().map(|file| without_tests(fs::read_to_string(file).unwrap())).collect()
}

fn exit_status(kind: &str) -> u8 {
    let kinds = ["failed", "input", "refused", "unknown", "unavailable"];
    (1..).zip(kinds).find(|(_, name)| name.eq_ignore_ascii_case(kind)).unwrap().0
}

const LITERAL: &str = r#"(?:format!\(\s*)?"((?:[^"\\]|\\.)*)""#;

/// Each error code, its exit statuses, and the first message that could be found for it.
pub fn errors() -> Vec<[String; 3]> {
    let mut found: BTreeMap<String, (BTreeSet<u8>, String)> = BTreeMap::new();
    let mut note = |code: &str, kind: &str, message: &str| {
        let (statuses, example) = found.entry(code.into()).or_default();
        statuses.insert(exit_status(kind));
        if example.len() < "a few words long".len() && message.len() > example.len() {
            *example = message.into();
        }
    };
    for row in
        pattern(r#"/// (.*)\n *\w+ "(\w+)" (\w+);"#).captures_iter(&read("events/src/code.rs"))
    {
        note(&row[2], &row[3], &row[1]);
    }
    let made = pattern(&format!(
        r#"^(failed|input|refused|unknown|unavailable)\(\s*"(\w+)",\s*(?:{LITERAL}|(message)\b)?"#
    ));
    let assigned = pattern(&format!(r"^\s*{LITERAL}"));
    let looked_for = pattern(r#"^\s*"(\w+)",\s*"([^"]+)""#);
    let given_a_code = pattern(r"let (\w+) = \|code\b|fn (\w+)\(code: &'static str");
    let passes_it_on = pattern(r"Error::(failed|input|refused|unknown|unavailable)\(\s*code\b");
    let value = pattern(r"\{[^{}]*\}");
    for source in product_sources() {
        for (at, prefix) in source.match_indices("Error::") {
            let call: String = source[at + prefix.len()..].chars().take(400).collect();
            let Some(call) = made.captures(&call) else { continue };
            // A message that is in a variable was written a few lines before.
            let earlier = call.get(4).and_then(|_| source[..at].rsplit_once("let message ="));
            let earlier =
                earlier.filter(|(_, since)| since.lines().count() < 12 && !since.contains("fn "));
            let message = call.get(3).or_else(|| assigned.captures(earlier?.1)?.get(1));
            let message = value.replace_all(message.map_or("", |it| it.as_str()), "…");
            note(&call[2], &call[1], &message.replace("\\\"", "\""));
        }
        // A function or closure that is given the code, and the calls of it in the same file.
        for maker in given_a_code.captures_iter(&source) {
            let name = maker.get(1).or(maker.get(2)).unwrap();
            let body: String = source[name.end()..].chars().take(600).collect();
            let Some(kind) = passes_it_on.captures(&body) else { continue };
            let calls = pattern(&format!(r#"\b{}\(\s*"(\w+)",\s*(?:{LITERAL})?"#, name.as_str()));
            for call in calls.captures_iter(&source) {
                let said =
                    call.get(2).map(|it| format!("… {}", value.replace_all(it.as_str(), "…")));
                note(&call[1], &kind[1], &said.unwrap_or_default());
            }
        }
        for (helper, words) in [("not_found(", "there is no"), ("not_one_of(", "unknown")] {
            for call in source.split(helper).skip(1).filter_map(|rest| looked_for.captures(rest)) {
                note(&call[1], "input", &format!("{words} {} `…`", &call[2]));
            }
        }
    }
    let row = |(code, (statuses, example)): (String, (BTreeSet<u8>, String))| {
        let statuses = Vec::from_iter(statuses.iter().map(u8::to_string));
        let has_words =
            example.split(' ').filter(|it| it.contains(char::is_alphabetic)).count() > 1;
        let example = if has_words {
            example
        } else {
            "*Its message is put together when it happens*".into()
        };
        [format!("`{code}`"), statuses.join(", "), example]
    };
    found.into_iter().map(row).collect()
}
