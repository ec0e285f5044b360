//! The proof reader. An input that is an archive is chained afresh and proved, which reaches the checks that lie
//! behind the signatures.

use checkrein_events::store::{Detail, Entry, Source};
use checkrein_events::{Content, Envelope, Event, Hash, Record, Subject, Timestamp};
use checkrein_replay::{Archive, Provable, draft_proof, verify};

use crate::logs::{Listed, golden_key, key, repair_archive};

pub fn run(bytes: &[u8]) {
    let verified = verify(bytes, None);
    assert_eq!(
        verified.ok,
        verified.answers.is_some() || verified.task.is_some() || verified.work.is_some()
    );
    assert_eq!(verified.ok, verified.violations.is_empty());

    let Ok(archive) = Archive::from_bytes(repair_archive(bytes)) else { return };
    let Ok(read) = archive.read(1, usize::MAX, Detail::WithContent) else { return };
    let (mut entries, mut previous, mut provable) = (Vec::new(), Hash::ZERO, Vec::new());
    for Entry { record, content } in read {
        let Ok(record) = Record::decode(&Entry { record, content: None }) else { continue };
        provable.extend(begun_by(&record));
        let content = content.map(Content::from_stored);
        let envelope = Envelope {
            position: entries.len() as u64 + 1,
            previous,
            content: content.as_ref().map(Content::commitment).or(record.envelope.content),
            ..record.envelope
        };
        let (record, entry) = Record::seal(envelope, record.event, content);
        previous = record.hash;
        entries.push(entry);
    }
    // One piece of work for each input keeps a run short.
    let Some(of) = provable.get(bytes.len() % provable.len().max(1)) else { return };
    let log = Listed(entries);
    for key in [key(), golden_key()] {
        // This verifies what it makes.
        let _ = draft_proof(&log, of.clone(), key.public(), Timestamp(0), |_| {})
            .and_then(|draft| draft.sign(&key));
    }
}

fn begun_by(record: &Record) -> Option<Provable> {
    match (&record.event, record.event.subject(record.envelope.position)?) {
        (Event::TurnIntended(intent), _) => Some(Provable::Turn(intent.mission, intent.turn)),
        (Event::ToolCalled(_), Subject::ToolCall(call)) => Some(Provable::ToolCall(call)),
        (Event::SessionBegan(_), Subject::Session(session)) => Some(Provable::Session(session)),
        (Event::ResearchOpened(_), Subject::Research(turn)) => Some(Provable::Research(turn)),
        _ => None,
    }
}
