//! Keeps secrets out of the log: known values by their bytes, and other tokens by their shape.
//!
//! A tool call is judged as it came, so that masking cannot change a decision, and is masked before it is stored. A
//! retry is matched by a fingerprint of the unmasked call. Two calls that differ only in a secret therefore look the
//! same in the log, and still need an approval each.
//!
//! | Found by | What is masked |
//! |---|---|
//! | Value | Every account's credentials, and the launcher's and the hook's variables of 6 bytes or more that hold a URL with a login, or whose names end in a word such as `_KEY` or `_PASS`, or contain one such as `SECRET` or `TOKEN` |
//! | Shape | Tokens with a well-known prefix, such as `ghp_`, `sk-`, `AKIA` or a JWT's `eyJ`; the lines of a private key; the password in a URL |
//! | Name | A value of 6 bytes or more after a secret's name, as in `API_TOKEN=…`, `--password …` or `Bearer …`, unless it looks like a path or like code. Each word of an argument that has such a name, such as `api_key` |
//! | File | Each word of 6 bytes or more after a `=`, in a write to files that are all named like `.env`, `prod.env` or `.env.local` |

mod shapes;

use std::os::unix::ffi::OsStrExt;

use checkrein_adapters::Secrets;
use checkrein_events::Error;
use memchr::memmem;
use serde_json::Value;
use zeroize::Zeroizing;

pub(crate) const MASKED: &str = "[masked]";
/// A shorter value would be found all over ordinary text.
const CREDENTIAL_BYTES_MIN: usize = 4;
const VARIABLE_BYTES_MIN: usize = 6;
const PUBLIC_CREDENTIALS: [&str; 4] = ["USER", "USERNAME", "BOT_USERNAME", "SERVER"];
/// What a shell takes for the end of a word or of a command, or for the start of another.
const SHELL_SYNTAX: &[u8] = b" \t\r\n\"'`$;&|<>()";

/// The values to hide, longest first.
#[derive(Clone, Default)]
pub(crate) struct Mask(Vec<Zeroizing<Vec<u8>>>);

impl Mask {
    pub fn new(credentials: &Secrets, environment: Option<&Secrets>) -> Self {
        let mut values = Vec::new();
        for (name, value) in credentials.iter() {
            let public = PUBLIC_CREDENTIALS.iter().any(|public| name.eq_ignore_ascii_case(public));
            values.extend((!public && value.len() >= CREDENTIAL_BYTES_MIN).then_some(value));
        }
        let variables =
            environment.into_iter().flat_map(Secrets::secret_variables).map(|(_, value)| value);
        values.extend(variables.filter(|value| value.len() >= VARIABLE_BYTES_MIN));
        values.sort_by_key(|value| (std::cmp::Reverse(value.len()), *value));
        values.dedup();
        Self(values.into_iter().map(|value| Zeroizing::new(value.as_bytes().to_vec())).collect())
    }

    /// How many values it hides.
    pub fn secrets(&self) -> usize {
        self.0.len()
    }

    /// A mask that hides all that either does.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self.0.sort_by_key(|value| std::cmp::Reverse(value.len()));
        self
    }

    /// Masks the known values in text that an agent wrote, and also whatever has the shape of a token.
    ///
    /// A caller says which of its variables are secret, and a person may approve the masked text. So a value's spaces,
    /// quotes and operators stay, or a second command could be passed off as a secret.
    pub fn text_and_shapes(&self, text: &str) -> String {
        let masked = self.drain_keeping(SHELL_SYNTAX, &mut text.into(), true);
        shapes::mask(&String::from_utf8_lossy(&masked))
    }

    /// The same for every string in `value`. With `is_env_file`, they are the text of a file such as `.env`.
    pub fn json_and_shapes(&self, value: &Value, is_env_file: bool) -> Value {
        match value {
            Value::String(text) if is_env_file => {
                shapes::mask_env_file(&self.text_and_shapes(text)).into()
            }
            Value::String(text) => self.text_and_shapes(text).into(),
            Value::Array(items) => {
                items.iter().map(|item| self.json_and_shapes(item, is_env_file)).collect()
            }
            Value::Object(fields) => {
                let field = |(name, item): (&String, &Value)| {
                    let item = match item {
                        Value::String(text) if shapes::is_secret_name(name) => {
                            Self(vec![Zeroizing::new(text.as_bytes().to_vec())])
                                .text_and_shapes(text)
                                .into()
                        }
                        _ => self.json_and_shapes(item, is_env_file),
                    };
                    (self.text_and_shapes(name), item)
                };
                fields.iter().map(field).collect()
            }
            other => other.clone(),
        }
    }

    /// Masks and removes the front of `pending`. Unless `last`, it leaves an end that could be the start of a secret.
    pub fn drain(&self, pending: &mut Vec<u8>, last: bool) -> Vec<u8> {
        self.drain_keeping(&[], pending, last)
    }

    /// The same, but any of the `kept` bytes stays even inside a secret, with a mask on each side of it.
    fn drain_keeping(&self, kept: &[u8], pending: &mut Vec<u8>, last: bool) -> Vec<u8> {
        if self.0.is_empty() {
            return std::mem::take(pending);
        }
        let undecided = if last { pending.len() } else { self.undecided_from(pending) };
        let mut found: Vec<(usize, usize)> = Vec::new();
        for secret in &self.0 {
            let starts = memmem::find_iter(pending, &**secret).take_while(|at| *at < undecided);
            found.extend(starts.map(|at| (at, at + secret.len())));
            // Overlaps are joined as they come, so that many secrets take no more memory than one.
            found.sort();
            found.dedup_by(|next, last| {
                let overlaps = next.0 < last.1;
                last.1 = if overlaps { last.1.max(next.1) } else { last.1 };
                overlaps
            });
        }
        let (mut masked, mut done) = (Vec::with_capacity(pending.len()), 0);
        let mut is_hiding = false;
        for (start, end) in found {
            if start >= done {
                masked.extend_from_slice(&pending[done..start]);
                is_hiding = false;
            }
            for byte in pending.get(start.max(done)..end).unwrap_or_default() {
                let stays = kept.contains(byte);
                if stays {
                    masked.push(*byte);
                } else if !is_hiding {
                    masked.extend_from_slice(MASKED.as_bytes());
                }
                is_hiding = !stays;
            }
            done = done.max(end);
        }
        masked.extend_from_slice(pending.get(done..undecided).unwrap_or_default());
        pending.drain(..done.max(undecided));
        masked
    }

    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let longest = self.0.first().map_or(0, |secret| secret.len());
        let begins_secret = |at: &usize| {
            self.0.iter().any(|s| s.len() > bytes.len() - at && s.starts_with(&bytes[*at..]))
        };
        (bytes.len().saturating_sub(longest)..bytes.len())
            .find(begins_secret)
            .unwrap_or(bytes.len())
    }

    pub fn text(&self, text: String) -> String {
        if self.0.is_empty() {
            return text;
        }
        String::from_utf8_lossy(&self.drain(&mut text.into_bytes(), true)).into_owned()
    }

    pub fn json(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, item)| (self.text(name), self.json(item))).collect()
            }
            other => other,
        }
    }

    pub fn error(&self, error: Error) -> Error {
        let (message, hint) = (self.text(error.message.clone()), self.text(error.hint.clone()));
        error.with_message(message).with_hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn mask_of(variables: &[(&str, &str)]) -> Mask {
        Mask::new(&Secrets::default(), Some(&variables.iter().copied().collect()))
    }

    #[test]
    fn known_values_are_masked_in_any_script_and_when_they_overlap() {
        let mask = mask_of(&[("A_TOKEN", "пароль"), ("PORT", "123456"), ("PIN_SECRET", "1234")])
            .and(mask_of(&[("B_TOKEN", "abcdefgh"), ("C_TOKEN", "efghijkl")]));
        for (text, expected) in [
            ("«пароль»🔑пароль", "«[masked]»🔑[masked]"),
            ("парол 123456", "парол 123456"),
            ("xabcdefghijklx", "x[masked]x"),
            ("abcdefghabcdefgh", "[masked][masked]"),
            ("é--token=秘密 é://é:é@é", "é--token=秘密 é://é:é@é"),
        ] {
            assert_eq!(mask.text_and_shapes(text), expected);
        }
    }

    #[test]
    fn a_known_value_hides_no_shell_syntax_from_a_reviewer() {
        let mask = mask_of(&[("A_TOKEN", "x; rm -r $(pwd)")]);
        let text = "echo x; rm -r $(pwd)";
        assert_eq!(mask.text_and_shapes(text), "echo [masked]; [masked] [masked] $([masked])");
        assert_eq!(mask.text(text.into()), "echo [masked]");
    }

    #[test]
    fn json_is_masked_in_its_names_and_values_at_every_depth() {
        let mask = mask_of(&[("A_TOKEN", "hunter2")]);
        let given = json!({"a": [{"apiKey": "x", "b": "is hunter2"}], "hunter2_token": "x", "max_token": 5});
        let expected = json!({"a": [{"apiKey": MASKED, "b": "is [masked]"}], "[masked]_token": MASKED, "max_token": 5});
        assert_eq!(mask.json_and_shapes(&given, false), expected);
        let file = json!(["HOST=example.org"]);
        assert_eq!(mask.json_and_shapes(&file, false), file);
        assert_eq!(mask.json_and_shapes(&file, true), json!(["HOST=[masked]"]));
    }

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let credentials = [("PASSWORD", "hunter2"), ("PIN", "hunt"), ("USER", "alice")];
        let environment = [("API_TOKEN", "tok-123"), ("HOME", "/home/alice")];
        let mask =
            Mask::new(&credentials.into_iter().collect(), Some(&environment.into_iter().collect()));
        let text = b"alice hunter2 hunt /home/alice tok-123 hun";
        for cut in 0..=text.len() {
            let mut pending = text[..cut].to_vec();
            let mut shown = mask.drain(&mut pending, false);
            pending.extend_from_slice(&text[cut..]);
            shown.extend(mask.drain(&mut pending, true));
            assert_eq!(shown, b"alice [masked] [masked] /home/alice [masked] hun", "cut at {cut}");
        }
    }
}
