//! Takes the data of server-sent events out of a body that comes in pieces.

pub(super) struct EventStream {
    line: Vec<u8>,
    data: Vec<u8>,
    bytes_max: usize,
}

impl EventStream {
    pub fn new(bytes_max: usize) -> Self {
        Self { line: Vec::new(), data: Vec::new(), bytes_max }
    }

    /// The data of each event that `bytes` ends. After an error, nothing more may be read.
    pub fn read(&mut self, bytes: &[u8]) -> impl Iterator<Item = Result<Vec<u8>, String>> {
        bytes.split_inclusive(|it| *it == b'\n').filter_map(|piece| self.take(piece).transpose())
    }

    fn take(&mut self, piece: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.line.extend_from_slice(piece);
        if self.line.len() + self.data.len() > self.bytes_max {
            return Err(format!("it is over {} bytes", self.bytes_max));
        }
        if !self.line.ends_with(b"\n") {
            return Ok(None);
        }
        let line = std::mem::take(&mut self.line);
        self.data.extend_from_slice(line.strip_prefix(b"data:").unwrap_or_default());
        Ok(line.trim_ascii().is_empty().then(|| std::mem::take(&mut self.data)))
    }
}
