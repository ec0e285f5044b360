//! Reading whatever rows are left of a damaged partition.

use std::sync::Arc;

use bytes::Bytes;
use tokio_postgres::Row;

use super::link::{Link, LinkPurpose, column};
use super::worker::Worker;
use super::{Database, PostgresStore, partitions, schema};
use crate::store::{Entry, Keep, READ_BYTES_MAX, Remains, flip};
use crate::{Code, Content, Head, Name, Record, Result};

/// A row has no checksum to point at a flipped bit, so each bit is tried. That is quick only for a small record.
const MENDED_BYTES_MAX: usize = 2_048;

const FIND: &str = "
    SELECT id, head, (SELECT coalesce(max(position), 0) FROM checkrein.events WHERE partition = id) AS last
    FROM checkrein.partitions WHERE name = $1";

const READ: &str = "
    SELECT position, record, content FROM (
        SELECT position, record, content, sum(length(record) + coalesce(length(content), 0))
            OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
        FROM checkrein.events WHERE partition = $1 AND position > $2 AND position <> 0 AND position <= $3
        ORDER BY position LIMIT 1024
    ) AS page WHERE coalesce(bytes_before, 0) <= $4 ORDER BY position";

impl PostgresStore {
    /// Gives `keep` every entry that can still be read in `partition`, by the order of its rows, and changes nothing.
    ///
    /// `seen` is the latest event that a node remembers, which shows a database that was set back.
    #[doc(hidden)]
    pub fn scavenge(
        database: &Database,
        partition: Name,
        seen: Option<Head>,
        keep: Keep,
    ) -> Result<Remains> {
        let (worker, link) =
            (Worker::start()?, Arc::new(Link::new(database, LinkPurpose::Reading)));
        let found = match (worker.wait(find(Arc::clone(&link), partition)), seen) {
            // The database was set back to before the partition was made.
            (Err(error), Some(seen)) if error.is(Code::NoSuchPartition) && seen.position > 0 => {
                let mut remains = Remains { reached: seen.position, ..Remains::default() };
                remains.note(error);
                return Ok(remains);
            }
            (found, _) => found?,
        };
        let (id, last): (i32, i64) = (column(&found, "id")?, column(&found, "last")?);
        let head = u64::try_from(column::<i64>(&found, "head")?).unwrap_or(0);
        let mut remains = Remains { reached: head, end_known: true, ..Remains::default() };
        if let Some(Head { position, .. }) = seen.filter(|seen| seen.position > head) {
            remains.note(format_args!("the head is at {head}, and this node has seen {position}"));
            (remains.reached, remains.end_known) = (position, false);
        }
        let mut after = i64::MIN;
        loop {
            let (link, budget) = (Arc::clone(&link), READ_BYTES_MAX as i64);
            let rows = worker
                .wait(async move { link.query(READ, &[&id, &after, &last, &budget]).await })?;
            if rows.is_empty() {
                return Ok(remains);
            }
            for row in rows {
                after = column(&row, "position")?;
                let (record, content) = (column(&row, "record")?, column(&row, "content")?);
                checked(after, record, content, seen, &mut remains).map_or(Ok(()), &mut *keep)?;
            }
        }
    }
}

async fn find(link: Arc<Link>, partition: Name) -> Result<Row> {
    if schema::exists(&link).await?
        && let Some(row) = link.query(FIND, &[&partition.as_str()]).await?.pop()
    {
        return Ok(row);
    }
    Err(partitions::no_such_partition(&link, &partition).await)
}

/// As much of the row at `position` as its hashes vouch for.
fn checked(
    position: i64,
    mut record: Vec<u8>,
    content: Option<Vec<u8>>,
    seen: Option<Head>,
    remains: &mut Remains,
) -> Option<Entry> {
    let open = |bytes: &[u8]| Record::decode_envelope(&Bytes::copy_from_slice(bytes)).ok();
    let (envelope, hash) = open(&record).or_else(|| {
        remains.note(format_args!("the record in row {position} does not match its hash"));
        let within = if record.len() <= MENDED_BYTES_MAX { record.len() } else { 0 };
        flip::try_each(&mut record, within, open).inspect(|_| remains.repaired += 1)
    })?;
    if seen.is_some_and(|seen| seen.position == envelope.position && seen.hash != hash) {
        remains.note(format_args!("event {position} is not the one that this node has seen"));
        remains.is_forked = true;
    }
    let mut content = content.map(|bytes| Content::from_stored(bytes.into()));
    if content.take_if(|it| Some(it.commitment()) != envelope.content).is_some() {
        remains.note(format_args!("the content in row {position} does not match its commitment"));
    }
    Some(Entry { record: record.into(), content: content.map(|it| it.bytes().clone()) })
}
