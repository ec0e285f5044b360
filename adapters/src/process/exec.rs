//! The arguments of an `exec` step.

use std::collections::BTreeMap;

use checkrein_events::{Error, Result, parse_duration, visible};
use serde_json::{Map, Value};
use std::time::Duration;

use super::limits::{self, at_most};
use super::pin::{Digest, Pins};
use crate::Fields;
use crate::shown::quoted;

pub(super) const FIELDS: &[&str] = &["argv", "cwd", "env", "pin", "input", "timeout"];
const ARGV_EXAMPLE: &str = r#"["make", "publish"]"#;
const USE_A_FILE: &str = "Put the data in a file and pass its path.";

/// A step's arguments, as written or as prepared.
#[derive(Debug)]
pub(super) struct Exec {
    /// Never empty.
    pub argv: Vec<String>,
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    pub pins: Pins,
    /// The file that is its standard input. It is among the pins.
    pub input: Option<String>,
    /// As it was written, and as a duration.
    pub timeout: Option<(String, Duration)>,
}

impl Exec {
    /// Checks all that can be checked without looking at a file.
    pub fn read(arguments: &Map<String, Value>) -> Result<Self> {
        let fields = Fields::new(arguments, FIELDS)?;
        let cwd = fields.text("cwd")?;
        let argv = read_argv(fields)?;
        let input = fields
            .text("input")?
            .map(read_path)
            .transpose()
            .map_err(|error| error.within("input"))?;
        let mut pins = read_pins(fields)?;
        input.iter().for_each(|file| _ = pins.entry(file.clone()).or_default());
        Ok(Self {
            argv,
            cwd: cwd.map(read_path).transpose().map_err(|error| error.within("cwd"))?,
            env: read_env(fields)?,
            pins,
            input,
            timeout: fields.text("timeout")?.map(read_timeout).transpose()?,
        })
    }

    /// The program as a grant sees it. A relative path includes `cwd`, or a step could choose which file that names.
    pub fn program(&self) -> Option<String> {
        let program = self.argv.first()?;
        Some(match &self.cwd {
            Some(cwd) if program.contains('/') && !program.starts_with('/') => {
                format!("{}/{}", cwd.trim_end_matches('/'), program.trim_start_matches("./"))
            }
            _ => program.clone(),
        })
    }

    /// The form that the digest covers. Empty parts are left out, so that equal steps have equal bytes.
    pub fn into_arguments(self) -> Map<String, Value> {
        let mut arguments = Map::from_iter([("argv".to_owned(), self.argv.into())]);
        if let Some(cwd) = self.cwd {
            arguments.insert("cwd".to_owned(), cwd.into());
        }
        if !self.env.is_empty() {
            arguments.insert("env".to_owned(), self.env.into_iter().collect());
        }
        arguments.extend(self.input.map(|file| ("input".to_owned(), file.into())));
        arguments.extend(self.timeout.map(|(text, _)| ("timeout".to_owned(), text.into())));
        if !self.pins.is_empty() {
            let pins = self.pins.into_iter().map(|(path, it)| (path, it.map(|it| it.to_string())));
            arguments.insert("pin".to_owned(), pins.collect());
        }
        arguments
    }
}

fn read_timeout(text: &str) -> Result<(String, Duration)> {
    Ok((text.to_owned(), parse_duration(text).map_err(|error| error.within("timeout"))?))
}

fn read_argv(fields: Fields) -> Result<Vec<String>> {
    if let Some(line @ Value::String(_)) = fields.value("argv") {
        let hint = format!(
            r#"No shell is implied. Write argv = {ARGV_EXAMPLE}, or argv = ["sh", "-c", "make && make publish"]."#
        );
        return Err(Fields::wrong_type("argv", "a list in brackets", line).with_hint(hint));
    }
    let argv = fields.texts("argv")?.ok_or_else(|| Fields::missing("argv", ARGV_EXAMPLE))?;
    if argv.first().is_none_or(|program| program.is_empty()) {
        let hint = format!("Begin it with the program, like: argv = {ARGV_EXAMPLE}");
        return Err(Error::input("empty_argv", "`argv` names no program", hint).within("argv"));
    }
    let bytes = argv.iter().map(|item| item.len()).sum();
    at_most(limits::ARGV_COUNT_MAX, argv.len(), "arguments", USE_A_FILE)
        .and_then(|()| at_most(limits::ARGV_BYTES_MAX, bytes, "bytes", USE_A_FILE))
        .map_err(|error| error.within("argv"))?;
    for (index, item) in argv.iter().enumerate() {
        check_item(item).map_err(|error| error.within(format!("argv[{index}]")))?;
    }
    Ok(argv.into_iter().map(str::to_owned).collect())
}

fn read_env(fields: Fields) -> Result<BTreeMap<String, String>> {
    let read = |table: &Map<String, Value>| {
        at_most(limits::ENV_COUNT_MAX, table.len(), "variables", USE_A_FILE)?;
        let env = table.iter().map(|(name, value)| Ok((name.clone(), read_variable(name, value)?)));
        let env: BTreeMap<_, _> = env.collect::<Result<_>>()?;
        let bytes = env.iter().map(|(name, value)| name.len() + value.len()).sum();
        at_most(limits::ENV_BYTES_MAX, bytes, "bytes", USE_A_FILE)?;
        Ok(env)
    };
    let env = fields.table("env")?.map(read).transpose();
    Ok(env.map_err(|error: Error| error.within("env"))?.unwrap_or_default())
}

fn read_variable(name: &str, value: &Value) -> Result<String> {
    if name.is_empty() || name.contains(['=', '\0']) {
        // What follows a stray `=` is probably a value.
        let shown = name.split_inclusive('=').next().unwrap_or_default();
        let message = format!("{} cannot name a variable", quoted(shown));
        let hint = r#"Use a name with no `=` or NUL, like: env = { MODE = "release" }"#;
        return Err(Error::input("bad_env_name", message, hint));
    }
    let field = format!("{:.64}", visible(name));
    let value = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return Err(Fields::wrong_type(&field, "text in quotes", value)),
    };
    check_item(&format!("{name}={value}")).map_err(|error| error.within(field))?;
    Ok(value)
}

fn read_pins(fields: Fields) -> Result<Pins> {
    let given: Vec<(&str, Option<&Value>)> = match fields.value("pin") {
        None => Vec::new(),
        Some(Value::Array(_)) => {
            fields.texts("pin")?.into_iter().flatten().map(|path| (path, None)).collect()
        }
        Some(Value::Object(table)) => table.iter().map(|(path, it)| (&**path, Some(it))).collect(),
        Some(other) => {
            let hint = r#"Write pin = ["deploy.sh"], or pin = { "deploy.sh" = "sha256:…" }."#;
            return Err(Fields::wrong_type("pin", "a list or a table", other).with_hint(hint));
        }
    };
    let read = |(path, digest): (&str, Option<&Value>)| {
        Ok((read_path(path)?, digest.map(|digest| read_digest(path, digest)).transpose()?))
    };
    at_most(limits::PIN_COUNT_MAX, given.len(), "files", "Pin an archive or a list of checksums.")
        .and_then(|()| given.into_iter().map(read).collect())
        .map_err(|error| error.within("pin"))
}

fn read_digest(path: &str, digest: &Value) -> Result<Digest> {
    digest.as_str().and_then(Digest::parse).ok_or_else(|| {
        let message = format!("the pin for {} is not a digest", quoted(path));
        let hint = r#"Write "path" = "sha256:…" or "blake3:…", with 64 hexadecimal digits and the path in quotes."#;
        Error::input("bad_digest", message, hint)
    })
}

fn read_path(path: &str) -> Result<String> {
    if path.is_empty() {
        return Err(Error::input("empty_path", "a path is empty", "Fill it in or leave it out."));
    }
    at_most(limits::PATH_BYTES_MAX, path.len(), "bytes", "Use a shorter path.")?;
    check_item(path).map(|()| path.to_owned())
}

fn check_item(text: &str) -> Result<()> {
    if text.contains('\0') {
        let message = "it holds a NUL character, which no command can be given";
        return Err(Error::input("nul_character", message, "Remove it."));
    }
    at_most(limits::ITEM_BYTES_MAX, text.len(), "bytes", USE_A_FILE)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_relative_program_is_named_together_with_its_directory() {
        let program =
            |arguments: Value| Exec::read(arguments.as_object().unwrap()).unwrap().program();
        assert_eq!(program(json!({"argv": ["./ok.sh"], "cwd": "sub"})).unwrap(), "sub/ok.sh");
        assert_eq!(program(json!({"argv": ["./ok.sh"]})).unwrap(), "./ok.sh");
        assert_eq!(program(json!({"argv": ["make"], "cwd": "sub"})).unwrap(), "make");
    }

    fn read(arguments: Value) -> Result<Exec> {
        Exec::read(arguments.as_object().unwrap())
    }

    #[test]
    fn bad_arguments_name_their_field() {
        let long = "x".repeat(limits::ITEM_BYTES_MAX);
        let variables: Value = (0..=limits::ENV_COUNT_MAX).map(|n| (format!("V{n}"), n)).collect();
        for (arguments, code, field) in [
            (json!({}), "missing_field", "argv"),
            (json!({"args": ["a"]}), "unknown_field", "args"),
            (json!({"argv": "make publish"}), "wrong_type", "argv"),
            (json!({"argv": []}), "empty_argv", "argv"),
            (json!({"argv": [""]}), "empty_argv", "argv"),
            (json!({"argv": ["sleep", 1]}), "wrong_type", "argv[1]"),
            (json!({"argv": ["a", "b\0"]}), "nul_character", "argv[1]"),
            (json!({"argv": ["a", format!("{long}x")]}), "too_large", "argv[1]"),
            (json!({"argv": vec![&long; 9]}), "too_large", "argv"),
            (json!({"argv": vec!["a"; limits::ARGV_COUNT_MAX + 1]}), "too_large", "argv"),
            (json!({"argv": ["a"], "cwd": ""}), "empty_path", "cwd"),
            (json!({"argv": ["a"], "cwd": long}), "too_large", "cwd"),
            (json!({"argv": ["a"], "env": ["A=b"]}), "wrong_type", "env"),
            (json!({"argv": ["a"], "env": {"A=b": ""}}), "bad_env_name", "env"),
            (json!({"argv": ["a"], "env": {"A": []}}), "wrong_type", "env.A"),
            (json!({"argv": ["a"], "env": {"A": "\0"}}), "nul_character", "env.A"),
            (json!({"argv": ["a"], "env": variables}), "too_large", "env"),
            (json!({"argv": ["a"], "pin": "a"}), "wrong_type", "pin"),
            (json!({"argv": ["a"], "pin": [1]}), "wrong_type", "pin[0]"),
            (json!({"argv": ["a"], "pin": {"a": "md5:00"}}), "bad_digest", "pin"),
            (
                json!({"argv": ["a"], "pin": vec!["a"; limits::PIN_COUNT_MAX + 1]}),
                "too_large",
                "pin",
            ),
        ] {
            let error = read(arguments).unwrap_err();
            assert_eq!((&*error.code, error.field.as_deref()), (code, Some(field)), "{error}");
        }
        assert!(read(json!({"argv": "ls"})).unwrap_err().hint.contains(r#"["sh", "-c""#));
    }

    #[test]
    fn the_prepared_form_is_plain_and_reads_back_the_same() {
        let written = json!({
            "argv": ["a", ""], "cwd": null, "env": {"N": 3, "B": true}, "pin": {"a": "AB".repeat(32)}
        });
        let prepared = json!({
            "argv": ["a", ""], "env": {"N": "3", "B": "true"},
            "pin": {"a": format!("sha256:{}", "ab".repeat(32))}
        });
        for arguments in [written, prepared.clone()] {
            assert_eq!(Value::Object(read(arguments).unwrap().into_arguments()), prepared);
        }
    }
}
