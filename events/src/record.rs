//! The stored form of an event.
//!
//! ```text
//! format u16 | kind u16 | kind version u16 | body length u32 | envelope | event | hash
//! ```
//! The header is little-endian. The hash is the plain BLAKE3 of every byte before it.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::codec::{self, DecodeError};
use crate::store::Entry;
use crate::{Content, Entropy, Event, Hash, LogId, Name, Principal, Subject, Timestamp};

/// A place in the log. The first event is at 1; 0 means "before any".
pub type Position = u64;

const HEADER_BYTES: usize = 10;
const HASH_BYTES: usize = 32;

/// Marks the event that answers a keyed request, so that a retry finds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestTag {
    /// The caller's key.
    pub key: String,
    /// Tells a retry from another request under the same key.
    pub fingerprint: Hash,
}

impl RequestTag {
    /// A key that no other request has, for a caller who gave none. Time comes first, so that the index of keys grows at one end.
    #[doc(hidden)]
    pub fn made_up_key(now: Timestamp, entropy: &dyn Entropy) -> String {
        format!("{:x}-{:016x}", now.0, u128::from_le_bytes(entropy.bytes()) as u64)
    }

    /// Whether its key was made up within about an hour of `time`. No caller knows such a key, so none can retry with it.
    #[doc(hidden)]
    pub fn was_made_up_around(&self, time: Timestamp) -> bool {
        self.key.split_once('-').is_some_and(|(made, random)| {
            let is_random = random.len() == 16 && u64::from_str_radix(random, 16).is_ok();
            is_random
                && i64::from_str_radix(made, 16).is_ok_and(|it| it.abs_diff(time.0) < 3_600_000)
        })
    }

    /// The tag as it is stored beside `content`. Mixing in the salt keeps it from confirming a guess at erased content.
    #[doc(hidden)]
    pub fn salted(&self, content: Option<&Content>) -> Self {
        let salt = content.map_or(&[][..], Content::salt);
        let fingerprint = Hash::of("checkrein request 1", &[&self.fingerprint.0, salt]);
        Self { key: self.key.clone(), fingerprint }
    }
}

/// What the journal adds to every event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    /// The log.
    pub log: LogId,
    /// The authority domain. Guards never cross one.
    pub partition: Name,
    /// The writer's epoch, which rises with every start.
    pub epoch: u64,
    /// The record's place.
    pub position: Position,
    /// The writer's wall clock, which may have jumped either way since the last record.
    pub time: Timestamp,
    /// The hash of the record before.
    pub previous: Hash,
    /// The position of the event before this one in its stream, or 0.
    pub previous_in_stream: Position,
    /// The commitment to the event's content, if it has any.
    pub content: Option<Hash>,
    /// Who asked, or `None` if the runtime acted by itself.
    pub by: Option<Principal>,
    /// The request that the event answers.
    pub request: Option<RequestTag>,
}

/// An event as it stands in the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Where, when and for whom.
    pub envelope: Envelope,
    /// What happened.
    pub event: Event,
    /// The hash of the stored bytes.
    pub hash: Hash,
    /// The content, if the event has any and it was read.
    pub content: Option<Content>,
}

impl Record {
    /// The record format that this release writes.
    pub const FORMAT: u16 = 1;

    /// Encodes and hashes an event.
    #[doc(hidden)]
    pub fn seal(envelope: Envelope, event: Event, content: Option<Content>) -> (Self, Entry) {
        let mut bytes = Vec::with_capacity(256);
        bytes.resize(HEADER_BYTES, 0);
        codec::encode_into(&mut bytes, &envelope);
        let (kind, version) = event.encode_into(&mut bytes);
        let length = u32::try_from(bytes.len() - HEADER_BYTES).unwrap_or(u32::MAX);
        bytes[0..2].copy_from_slice(&Self::FORMAT.to_le_bytes());
        bytes[2..4].copy_from_slice(&kind.to_le_bytes());
        bytes[4..6].copy_from_slice(&version.to_le_bytes());
        bytes[6..10].copy_from_slice(&length.to_le_bytes());
        let hash = Hash(blake3::hash(&bytes).into());
        bytes.extend_from_slice(&hash.0);
        let stored = content.as_ref().map(|content| content.bytes().clone());
        (Self { envelope, event, hash, content }, Entry { record: bytes.into(), content: stored })
    }

    /// Decodes a stored entry, and checks its hash and its content's commitment.
    pub fn decode(entry: &Entry) -> Result<Self, DecodeError> {
        let frame = Frame::open(&entry.record)?;
        let event = Event::decode(frame.kind, frame.version, frame.event)?;
        let content = entry.content.clone().map(Content::from_stored);
        if content.as_ref().is_some_and(|c| Some(c.commitment()) != frame.envelope.content) {
            return Err(DecodeError::damaged("its content does not match its commitment"));
        }
        Ok(Self { envelope: frame.envelope, event, hash: frame.hash, content })
    }

    /// The envelope and hash of a stored record, even one whose event this release does not know.
    #[doc(hidden)]
    pub fn decode_envelope(record: &Bytes) -> Result<(Envelope, Hash), DecodeError> {
        Frame::open(record).map(|frame| (frame.envelope, frame.hash))
    }

    /// The work that its event is about, if there is any.
    pub fn subject(&self) -> Option<Subject> {
        self.event.subject(self.envelope.position)
    }

    /// The value sealed in the content, if the content is here and of that type.
    pub fn open_content<T: DeserializeOwned>(&self) -> Option<T> {
        self.content.as_ref()?.open().ok()
    }
}

struct Frame<'a> {
    kind: u16,
    version: u16,
    envelope: Envelope,
    event: &'a [u8],
    hash: Hash,
}

impl<'a> Frame<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let cut = || DecodeError::damaged("it is cut short");
        let (hashed, hash) = bytes.split_last_chunk::<HASH_BYTES>().ok_or_else(cut)?;
        let (header, body) = hashed.split_first_chunk::<HEADER_BYTES>().ok_or_else(cut)?;
        // The hash comes first, so that a flipped header bit is not taken for a later release.
        if blake3::hash(hashed) != *hash {
            return Err(DecodeError::damaged("its bytes do not match its hash"));
        }
        let [format, kind, version] =
            [0, 2, 4].map(|at| u16::from_le_bytes([header[at], header[at + 1]]));
        if format != Record::FORMAT {
            return Err(DecodeError::LaterFormat(format));
        }
        let length = u32::from_le_bytes([header[6], header[7], header[8], header[9]]);
        if usize::try_from(length) != Ok(body.len()) {
            return Err(DecodeError::damaged("its header gives the wrong length"));
        }
        let (envelope, event) = codec::decode_front(body)?;
        Ok(Self { kind, version, envelope, event, hash: Hash(*hash) })
    }
}
