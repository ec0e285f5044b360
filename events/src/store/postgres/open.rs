//! Finding a partition's row, or making it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::link::{Link, LinkPurpose, column, number};
use super::route::Route;
use super::{Database, Node, Shared, partitions, schema};
use crate::store::damaged;
use crate::{Error, Name, Position, Result};

const CREATE: &str = "
    INSERT INTO checkrein.partitions (name)
    SELECT $1 WHERE NOT EXISTS (SELECT FROM checkrein.partitions WHERE name = $1) ON CONFLICT DO NOTHING";

const FIND: &str = "
    SELECT id, head, bytes, (SELECT coalesce(max(position), 0) FROM checkrein.events WHERE partition = id) AS last
    FROM checkrein.partitions WHERE name = $1";

const DISCARD_DRAFT: &str = "
    WITH draft AS (DELETE FROM checkrein.partitions WHERE name = $1 RETURNING id)
    DELETE FROM checkrein.events WHERE partition IN (SELECT id FROM draft)";

const PUBLISH: &str = "
    UPDATE checkrein.partitions SET name = $2, writer = NULL, writer_token = NULL
    WHERE id = $1 AND NOT EXISTS (SELECT FROM checkrein.partitions WHERE name = $2) RETURNING id";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
    /// To write it, if it is there already.
    Rejoin,
    /// To fill it under a name that no node looks for.
    Draft,
}

fn taken(link: &Link, partition: &Name) -> Error {
    Error::refused(
        "store_not_empty",
        format!("{} already has a partition `{partition}`", link.database()),
        "Nothing was changed. Restore under another name, with --partition.",
    )
}

impl Shared {
    pub(super) async fn open(
        database: Database,
        partition: Name,
        node: Node,
        purpose: Purpose,
    ) -> Result<Self> {
        let route = Arc::new(Route::new(&database, purpose != Purpose::Read));
        let [reads, appends, erasures, control] = [
            LinkPurpose::Reading,
            LinkPurpose::Writing,
            LinkPurpose::Writing,
            LinkPurpose::Contending,
        ]
        .map(|purpose| Link::on(&route, purpose));
        let mut name = partition.to_string();
        let creates = matches!(purpose, Purpose::Write | Purpose::Draft);
        if !creates && !schema::exists(&reads).await? {
            return Err(partitions::no_such_partition(&reads, &partition).await);
        }
        if purpose != Purpose::Read {
            schema::ensure(&appends).await?;
        }
        if creates {
            if purpose == Purpose::Draft {
                if !appends.query(FIND, &[&name]).await?.is_empty() {
                    return Err(taken(&appends, &partition));
                }
                name += " (being restored)";
                appends.query(DISCARD_DRAFT, &[&name]).await?;
            }
            appends.query(CREATE, &[&name]).await?;
        }
        let found = reads.query(FIND, &[&name]).await?;
        let Some(found) = found.first() else {
            return Err(partitions::no_such_partition(&reads, &partition).await);
        };
        let (id, bytes) = (column(found, "id")?, AtomicU64::new(number(found, "bytes")?));
        let (hold, seen) = (Default::default(), AtomicU64::new(number(found, "head")?));
        let shared =
            Self { id, partition, node, reads, appends, erasures, control, bytes, seen, hold };
        match (number(found, "head")?, number(found, "last")?) {
            (head, last) if head == last => Ok(shared),
            (head, last) => {
                Err(shared
                    .damaged(format_args!("has its head at {head} and its last event at {last}")))
            }
        }
    }

    pub(super) async fn publish(&self) -> Result<()> {
        let named = self.appends.query(PUBLISH, &[&self.id, &self.partition.as_str()]).await?;
        if named.is_empty() { Err(taken(&self.appends, &self.partition)) } else { Ok(()) }
    }

    pub(super) fn describe(&self) -> String {
        format!("partition `{}` in {}", self.partition, self.reads.database())
    }

    pub(super) fn seen(&self) -> Position {
        self.seen.load(Ordering::SeqCst)
    }

    /// Notes the `head` that a statement found. It must not be less than was `seen` before that statement was sent.
    pub(super) fn check_head(&self, seen: Position, head: Position) -> Result<Position> {
        if head < seen {
            let what = format!("was set back: it has {head} events, and this node has seen {seen}");
            return Err(self.damaged(what));
        }
        self.seen.fetch_max(head, Ordering::SeqCst);
        Ok(head)
    }

    pub(super) fn vanished(&self) -> Error {
        self.damaged("is gone")
    }

    pub(super) fn damaged(&self, what: impl std::fmt::Display) -> Error {
        let error = damaged(format_args!("{} {what}", self.describe()));
        let hint =
            format!("{} A restore into the same database needs a new --partition.", error.hint);
        error.with_hint(hint)
    }
}
