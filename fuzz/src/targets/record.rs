//! The event codec, and each kind of content.

use checkrein_events::content::{Plan, Report};
use checkrein_events::store::Entry;
use checkrein_events::{Content, Record};

use crate::logs::repair_record;

pub fn run(bytes: &[u8]) {
    let content = Content::from_stored(bytes.to_vec().into());
    let _ = (content.open::<Plan>(), content.open::<Report>(), content.open::<String>());

    let mut repaired = bytes.to_vec();
    repair_record(&mut repaired);
    let Ok(record) = Record::decode(&Entry { record: repaired.into(), content: None }) else {
        return;
    };
    let _ = (record.event.mark(), record.event.mission(), record.envelope.time.to_string());
    let (_, entry) = Record::seal(record.envelope.clone(), record.event.clone(), None);
    let again = Record::decode(&entry).expect("what was encoded decodes");
    assert_eq!((again.envelope, again.event), (record.envelope, record.event));
}
