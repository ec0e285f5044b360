//! Bounds and checks what a guest hands back.

use super::Fault;

/// Leaves room to embed the value in a document that common parsers still accept.
const NESTING: usize = 100;

/// The console so far, and the budget that it shares with the value.
pub struct Output {
    pub console: String,
    limit: u64,
}

impl Output {
    pub fn new(limit: u64) -> Self {
        Self { console: String::new(), limit }
    }

    fn room(&self) -> usize {
        usize::try_from(self.limit).unwrap_or(usize::MAX).saturating_sub(self.console.len())
    }

    /// Appends to the console, keeping as much as fits.
    pub fn log(&mut self, text: &[u8]) -> Result<(), Fault> {
        let room = self.room();
        // Enough to show an overflow and end on a whole character, without decoding a flood.
        let text = String::from_utf8_lossy(&text[..text.len().min(room.saturating_add(4))]);
        self.console.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() > room { Err(Fault::output_limit(self.limit)) } else { Ok(()) }
    }

    /// Accepts `json` as the guest's value.
    pub fn value(&self, json: &[u8]) -> Result<String, Fault> {
        if json.len() > self.room() {
            return Err(Fault::output_limit(self.limit));
        }
        let json = str::from_utf8(json).map_err(|_| Fault::bad_output("its value is not UTF-8"))?;
        if nesting(json) > NESTING {
            return Err(Fault::bad_output(&format!(
                "its value nests deeper than the limit of {NESTING} levels"
            )));
        }
        // A full parse also refuses lone surrogates and numbers out of range.
        match serde_json::from_str::<serde_json::Value>(json) {
            Ok(_) => Ok(json.to_owned()),
            Err(error) => Err(Fault::bad_output(&format!("its value is not JSON: {error}"))),
        }
    }
}

fn nesting(json: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
