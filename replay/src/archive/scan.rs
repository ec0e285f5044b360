//! The one pass that checks an archive's framing and indexes it.

use std::io::{BufRead, ErrorKind, Read};

use bytes::Bytes;
use checkrein_events::store::Losses;
use checkrein_events::{Error, Hash, Head, Position, Record, Result};

use super::layout::{
    END, FORMAT, HEADER_BYTES_MAX, Header, LOSSES_BYTES_MAX, Lengths, MAGIC, PARTIAL_FORMAT,
    SALVAGED_FORMAT, damaged, stated_hash, unreadable,
};
use crate::{PROGRESS_EVENTS, json};

/// A block ends with the entry that takes it to this size.
const BLOCK_BYTES: usize = 1 << 20;

/// No log comes near it, and it leaves room to count on.
const POSITION_MAX: Position = Position::MAX / 2;

/// A run of whole entries.
pub(super) struct Block {
    pub first: Position,
    pub offset: u64,
    pub length: usize,
    /// Lets a later read tell that the file is still the one that was checked.
    pub hash: blake3::Hash,
}

pub(super) struct Index {
    pub header: Header,
    pub head: Head,
    pub blocks: Vec<Block>,
    /// How many entries it has. A salvaged archive's stranded ones are numbered on from its head.
    pub entries: u64,
    pub losses: Option<Losses>,
}

pub(super) fn scan(
    mut input: impl BufRead,
    size: u64,
    mut progress: impl FnMut(Position),
) -> Result<Index> {
    let mut hasher = blake3::Hasher::new();
    let header = read_header(&mut input, &mut hasher)?;
    let mut blocks = Vec::new();
    let mut read_after = |head| {
        read_entries(&mut input, &mut hasher, (&header, size), head, &mut blocks, &mut progress)
    };
    let after = header.after.unwrap_or(0);
    let head = read_after(Head { position: after, ..Head::EMPTY })?;
    let is_salvaged = header.format == SALVAGED_FORMAT;
    let entries = if is_salvaged { read_after(head)?.position } else { head.position };
    let losses = is_salvaged.then(|| read_losses(&mut input, &mut hasher)).transpose()?;
    check_trailer(&mut input, hasher, head, size)?;
    let losses = losses.map(|json| parse_losses(&json, head, entries)).transpose()?;
    if head.position == after && losses.as_ref().is_none_or(|losses| losses.gap.is_none()) {
        return Err(damaged("it has no entries"));
    }
    Ok(Index { header, head, blocks, entries, losses })
}

/// Indexes the entries that follow `head`, up to the next end mark, and gives the last of them.
fn read_entries(
    mut input: impl BufRead,
    hasher: &mut blake3::Hasher,
    (header, size): (&Header, u64),
    mut head: Head,
    blocks: &mut Vec<Block>,
    mut progress: impl FnMut(Position),
) -> Result<Head> {
    let (mut block, mut first) = (Vec::new(), head.position + 1);
    let through = header.pruned.map_or(0, |it| it.through);
    loop {
        let (position, offset) = (head.position + 1, hasher.count() + block.len() as u64);
        let place = || format!("entry {position} (byte {offset})");
        let prefix = array(&mut input, place)?;
        if !block.is_empty() && (prefix == END || block.len() >= BLOCK_BYTES || position <= through)
        {
            let (offset, length) = (hasher.count(), block.len());
            blocks.push(Block { first, offset, length, hash: blake3::hash(&block) });
            hasher.update(&block);
            block.clear();
            first = position;
        }
        if prefix == END {
            hasher.update(&END);
            return Ok(head);
        }
        let lengths = Lengths::from_bytes(prefix);
        if !lengths.possible() {
            return Err(damaged(format_args!("{} has an impossible length", place())));
        }
        if lengths.total() > size.saturating_sub(offset) {
            return Err(cut_short(&place()));
        }
        if lengths.content.is_some() && !header.with_content {
            return Err(damaged(format_args!("{} has content, against the header", place())));
        }
        block.extend_from_slice(&prefix);
        let start = block.len();
        block.resize(start + lengths.total() as usize, 0);
        fill(&mut input, &mut block[start..], place)?;
        let record = &block[start..][..lengths.record as usize];
        // Where events may be pruned, each says where it stands, and is a block of its own.
        let position =
            if position <= through { stated_position(record, position)? } else { position };
        if start == prefix.len() {
            first = position;
        }
        if blocks.is_empty() && position == first {
            check_log(record, header)?;
        }
        head = Head { position, hash: stated_hash(record) };
        if position.is_multiple_of(PROGRESS_EVENTS) {
            progress(position);
        }
    }
}

fn read_losses(input: &mut impl Read, hasher: &mut blake3::Hasher) -> Result<Vec<u8>> {
    const PLACE: &str = "the list of its losses";
    let (prefix, mut json) = (array(input, || PLACE.into())?, Vec::new());
    let length = u64::from_le_bytes(prefix);
    if length > LOSSES_BYTES_MAX {
        return Err(damaged(format_args!("{PLACE} has an impossible length")));
    }
    if input.take(length).read_to_end(&mut json).map_err(unreadable)? as u64 != length {
        return Err(cut_short(PLACE));
    }
    hasher.update(&prefix).update(&json);
    Ok(json)
}

fn parse_losses(json: &[u8], head: Head, entries: u64) -> Result<Losses> {
    let losses: Losses = serde_json::from_slice(json)
        .map_err(|_| damaged("the list of its losses does not parse"))?;
    let fits = match &losses.gap {
        Some(gap) => gap.kept == head.position && gap.is_in_order(),
        None => entries == head.position && losses.erasures.is_empty() && losses.keys.is_empty(),
    };
    let named = losses.content.iter().map(|lost| &lost.positions);
    let mut named = named.chain(losses.erasures.iter().map(|erased| &erased.positions));
    let end = head.position + 1;
    let within = |positions: &Vec<Position>| {
        [&0].into_iter().chain(positions).chain([&end]).is_sorted_by(|one, next| one < next)
    };
    if !fits || !named.all(within) {
        return Err(damaged("the list of its losses does not fit its entries"));
    }
    Ok(losses)
}

fn read_header(input: &mut impl BufRead, hasher: &mut blake3::Hasher) -> Result<Header> {
    let mut line = Vec::new();
    input.take(MAGIC.len() as u64).read_to_end(&mut line).map_err(unreadable)?;
    if line != MAGIC {
        return Err(Error::failed(
            "not_an_archive",
            "the file is not an archive: its first line is not `checkrein archive`",
            "Give a file written by `checkrein export`, unpacked and copied as binary. A proof goes to `checkrein verify`.",
        ));
    }
    line.clear();
    input.take(HEADER_BYTES_MAX).read_until(b'\n', &mut line).map_err(unreadable)?;
    if !line.ends_with(b"\n") {
        return Err(damaged("its header, on line 2, is cut short or too long"));
    }
    hasher.update(MAGIC).update(&line);
    let parsed: Result<Header, _> = match json::parse(&line, FORMAT) {
        // If it does not parse as that format either, it is a later release's.
        Err(later @ json::ParseError::Later(format @ (SALVAGED_FORMAT | PARTIAL_FORMAT))) => {
            json::parse(&line, format).or(Err(later))
        }
        parsed => parsed,
    };
    let fits = |it: &Header| match (it.format, it.after, it.pruned) {
        (PARTIAL_FORMAT, Some(after), None) => (1..POSITION_MAX).contains(&after),
        (PARTIAL_FORMAT, None, Some(_)) | (SALVAGED_FORMAT, None, _) | (FORMAT, None, None) => true,
        _ => false,
    };
    if parsed.as_ref().is_ok_and(|it| !fits(it)) {
        return Err(damaged("its header does not fit its format"));
    }
    parsed.map_err(|fault| match fault {
        json::ParseError::Later(format) => Error::failed(
            "archive_too_new",
            format!("the archive's header gives format {format}, in a form that this release does not read"),
            "Upgrade Checkrein to read it.",
        ),
        json::ParseError::Malformed(why) => {
            damaged(format_args!("its header does not parse ({why})"))
        }
    })
}

fn stated_position(record: &[u8], earliest: Position) -> Result<Position> {
    let stated =
        Record::decode_envelope(&Bytes::copy_from_slice(record)).map(|(it, _)| it.position);
    let stated = stated.ok().filter(|it| (earliest..=POSITION_MAX).contains(it));
    stated.ok_or_else(|| {
        damaged(format_args!("the entry after event {} is out of place", earliest - 1))
    })
}

/// A first record that does not decode is left for the auditor to report.
fn check_log(record: &[u8], header: &Header) -> Result<()> {
    match Record::decode_envelope(&Bytes::copy_from_slice(record)) {
        Ok((envelope, _)) if envelope.log != header.log => Err(damaged(format_args!(
            "its header names log {}, but entry 1 belongs to log {}",
            header.log, envelope.log
        ))),
        _ => Ok(()),
    }
}

fn check_trailer(
    input: &mut impl Read,
    mut hasher: blake3::Hasher,
    head: Head,
    size: u64,
) -> Result<()> {
    let offset = hasher.count() - END.len() as u64;
    let place = || format!("the trailer (byte {offset})");
    let (count, hash, checksum) =
        (array(input, place)?, array(input, place)?, array(input, place)?);
    hasher.update(&count).update(&hash);
    let (count, end) = (u64::from_le_bytes(count), hasher.count() + blake3::OUT_LEN as u64);
    let fault = if hasher.finalize() != blake3::Hash::from_bytes(checksum) {
        format!("its bytes do not match the checksum in {}", place())
    } else if count != head.position {
        format!("{} counts {count} entries, but there are {}", place(), head.position)
    } else if Hash(hash) != head.hash {
        format!("{} does not name the hash of the last record", place())
    } else if size != end {
        format!("more follows its end, at byte {end}")
    } else {
        return Ok(());
    };
    Err(damaged(fault))
}

fn array<const N: usize>(input: &mut impl Read, place: impl Fn() -> String) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill(input, &mut bytes, place).map(|()| bytes)
}

fn fill(input: &mut impl Read, bytes: &mut [u8], place: impl Fn() -> String) -> Result<()> {
    input.read_exact(bytes).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => cut_short(&place()),
        _ => unreadable(error),
    })
}

fn cut_short(place: &str) -> Error {
    damaged(format_args!("it is cut short in {place}"))
}
