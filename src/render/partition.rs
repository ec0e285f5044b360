//! The partitions of a shared store.

use checkrein_events::store::PartitionStatus;
use checkrein_events::{Name, visible};

use super::layout::hanging;
use super::table::Listed;
use super::words::{Tone, bold, toned};

impl Listed for PartitionStatus {
    const HEADINGS: &[&str] = &["PARTITION", "STATE", "EPOCH", "EVENTS", "SIZE", "WRITER"];
    const SPARE: &[&str] = &["EPOCH", "SIZE"];
    const NONE: &str = "No partitions yet. `checkrein up` begins one.";

    fn id(&self) -> String {
        self.partition.to_string()
    }

    fn cells(&self) -> Vec<String> {
        let state = match (&self.writer, self.live) {
            (None, _) => "idle".into(),
            (Some(_), true) => toned(Tone::Good, "live"),
            (Some(_), false) => toned(Tone::Unknown, "silent"),
        };
        let writer = visible(self.writer.as_deref().unwrap_or_default()).into_owned();
        let size = bytesize::ByteSize(self.bytes).to_string();
        vec![self.id(), state, self.epoch.to_string(), self.events.to_string(), size, writer]
    }

    fn notes(&self) -> Vec<String> {
        Vec::from_iter(self.stop_waiting.then(|| "A stop-all waits for its writer.".into()))
    }
}

pub(crate) fn reached(partition: &Name, stops: &str) -> String {
    format!("{}\n{}", bold(format_args!("Partition {partition}")), hanging("  ", stops, 2))
}

pub(crate) fn not_reached(partition: &Name, why: &str) -> String {
    let heading = toned(Tone::Unknown, format_args!("Partition {partition} was not reached"));
    format!("{heading}\n{}", hanging("  ", &visible(why), 2))
}
