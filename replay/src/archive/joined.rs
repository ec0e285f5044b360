//! Several archives of one log, and perhaps the log itself, read as one history.

use checkrein_events::store::{Detail, Entry, Origin, Pruned, Salvaged, Source, read_record};
use checkrein_events::{Error, Position, Result};

use super::Archive;
use super::layout::incomplete;

struct Part {
    source: Box<dyn Source>,
    /// It has every event after this position, up to `last`.
    after: Position,
    last: Position,
    pruned: Option<Pruned>,
}

/// The longest unbroken history that some archives make up, in whatever order they are given.
///
/// Where they overlap, the one that reaches further is read, since it has seen more erasures.
pub struct Joined {
    /// From the newest to the oldest. Each takes over where the one before it has no more.
    parts: Vec<Part>,
    with_content: bool,
}

fn mismatch(message: String) -> Error {
    Error::failed(
        "archives_differ",
        message,
        "Give only archives of one log, from one line of its history.",
    )
}

impl Part {
    fn new(source: Box<dyn Source>, after: Position) -> Result<Self> {
        let (pruned, last) = (source.pruned()?, source.head()?);
        let after = Origin::of(&*source)?.dropped().last().map_or(after, |span| span.last);
        Ok(Self { after, last, pruned, source })
    }

    /// Checks that `self`, which reaches no further than `newer`, is of the same history. The audit checks the rest.
    fn check_against(&self, newer: &Self) -> Result<()> {
        if self.last == 0 {
            return Ok(());
        }
        let record = |part: &Self, position| read_record(&*part.source, position, Detail::Records);
        let (own, latest) = (record(self, self.last)?, record(newer, newer.last)?);
        let (log, other) = (own.envelope.log, latest.envelope.log);
        if log != other {
            return Err(mismatch(format!("one is of log {log}, and another of log {other}")));
        }
        if self.last > newer.after && record(newer, self.last)?.hash != own.hash {
            return Err(mismatch(format!("they have different events at position {}", self.last)));
        }
        Ok(())
    }
}

impl Joined {
    /// Joins `archives`, and the `live` log if there is one.
    ///
    /// # Errors
    /// `archives_differ` if they are not of one history, and `archive_incomplete` if they leave a gap in it.
    pub fn new(archives: Vec<Archive>, live: Option<Box<dyn Source>>) -> Result<Self> {
        let with_content = archives.iter().all(Archive::with_content);
        let archives = archives.into_iter().map(|it| (it.after(), Box::new(it) as Box<dyn Source>));
        let all = archives.chain(live.map(|it| (0, it))).map(|(after, it)| Part::new(it, after));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|part| {
            (std::cmp::Reverse(part.last), part.source.salvaged().is_none(), part.after)
        });
        let mut parts: Vec<Part> = Vec::new();
        for part in all {
            if let Some(oldest) = parts.last() {
                // What it knows from beyond its gap is what makes a restore safe, and would be passed over.
                if part
                    .source
                    .salvaged()
                    .is_some_and(|it| it.losses().gap.is_some() || !it.losses().content.is_empty())
                {
                    let message = format!(
                        "a salvaged archive breaks off at event {}, and another reaches at least as far",
                        part.last
                    );
                    return Err(Error::input(
                        "archive_salvaged",
                        message,
                        "A salvaged archive can only end a chain. Use it alone, or the others without it.",
                    ));
                }
                let overlapping = parts.iter().find(|it| it.after < part.last);
                part.check_against(overlapping.unwrap_or(oldest))?;
                if part.last < oldest.after {
                    return Err(incomplete(part.last + 1, oldest.after));
                }
                if part.after >= oldest.after && (part.pruned.is_none() || oldest.pruned.is_some())
                {
                    continue;
                }
            }
            parts.push(part);
        }
        match parts.last() {
            Some(Part { after: after @ 1.., pruned: None, .. }) => Err(incomplete(1, *after)),
            _ => Ok(Self { parts, with_content }),
        }
    }

    /// Whether every archive was exported with content. If not, none is read.
    pub fn with_content(&self) -> bool {
        self.with_content
    }
}

impl Source for Joined {
    fn head(&self) -> Result<Position> {
        Ok(self.parts.first().map_or(0, |newest| newest.last))
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let detail = if self.with_content { detail } else { Detail::Records };
        let mut last = self.head()?;
        for (index, part) in self.parts.iter().enumerate() {
            if from > part.after || index + 1 == self.parts.len() {
                let left = usize::try_from((last + 1).saturating_sub(from)).unwrap_or(usize::MAX);
                return part.source.read(from, limit.min(left), detail);
            }
            last = last.min(part.after);
        }
        Ok(Vec::new())
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.parts.last().and_then(|oldest| oldest.pruned))
    }

    fn salvaged(&self) -> Option<&dyn Salvaged> {
        self.parts.first()?.source.salvaged()
    }
}
