//! Keeps secrets out of the log: known values by their bytes, and other tokens by their shape.

mod shapes;

use std::os::unix::ffi::OsStrExt;

use checkrein_adapters::Secrets;
use checkrein_events::Error;
use memchr::memmem;
use serde_json::Value;
use zeroize::Zeroizing;

const MASKED: &str = "[masked]";
/// A shorter value would be found all over ordinary text.
const CREDENTIAL_BYTES_MIN: usize = 4;
const VARIABLE_BYTES_MIN: usize = 6;
const PUBLIC_CREDENTIALS: [&str; 4] = ["USER", "USERNAME", "BOT_USERNAME", "SERVER"];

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
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values.into_iter().map(|value| Zeroizing::new(value.as_bytes().to_vec())).collect())
    }

    /// A mask that hides all that either does.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self.0.sort_by_key(|value| std::cmp::Reverse(value.len()));
        self
    }

    /// Masks the known values in text that an agent wrote, and also whatever has the shape of a token.
    pub fn text_and_shapes(&self, text: &str) -> String {
        shapes::mask(&self.text(text.into()))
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
                let field = |(name, item): (&String, &Value)| match item {
                    Value::String(_) if shapes::is_secret_name(name) => {
                        (name.clone(), MASKED.into())
                    }
                    _ => (self.text_and_shapes(name), self.json_and_shapes(item, is_env_file)),
                };
                fields.iter().map(field).collect()
            }
            other => other.clone(),
        }
    }

    /// Masks and removes the front of `pending`. Unless `last`, it leaves an end that could be the start of a secret.
    pub fn drain(&self, pending: &mut Vec<u8>, last: bool) -> Vec<u8> {
        if self.0.is_empty() {
            return std::mem::take(pending);
        }
        let undecided = if last { pending.len() } else { self.undecided_from(pending) };
        let mut found: Vec<(usize, usize)> = Vec::new();
        for secret in &self.0 {
            found.extend(memmem::find_iter(pending, &**secret).map(|at| (at, at + secret.len())));
        }
        found.sort_unstable();
        let (mut masked, mut done) = (Vec::with_capacity(pending.len()), 0);
        for (start, end) in found.into_iter().take_while(|(start, _)| *start < undecided) {
            if start >= done {
                masked.extend_from_slice(&pending[done..start]);
                masked.extend_from_slice(MASKED.as_bytes());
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
    use super::*;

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
