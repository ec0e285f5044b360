//! Sound inputs for the fuzzer to start from.

#[allow(dead_code, reason = "the auditor's tests use the rest")]
#[path = "../../replay/tests/audit/builder.rs"]
mod builder;

use std::fs;
use std::path::Path;

use builder::{Log, NOW, open, stop};
use checkrein_events::MissionId;
use checkrein_events::event::{Cessation, Ending, Outcome};
use checkrein_events::store::Detail;
use checkrein_replay::{Proof, prove, write_archive};

use crate::logs::{Listed, key};

pub type Seeds = Vec<Vec<u8>>;

const STORIES: [fn(&mut Log) -> MissionId; 3] = [
    |log| log.succeeded(2),
    |log| {
        let (mission, quarantine) = log.quarantined(Outcome::Unknown, Cessation::Unknown);
        log.push(log.reconciliation(mission, quarantine, true));
        mission
    },
    |log| {
        log.game();
        let mission = log.running(open(3));
        log.turn(mission, 1, Outcome::Interrupted);
        log.end(mission, Ending::Stopped, stop(Cessation::Observed(NOW)));
        mission
    },
];

/// Short logs, each with the proof of its mission. The fuzzer gets through these far more often than through the golden ones.
fn stories() -> impl Iterator<Item = (Listed, Proof)> {
    STORIES.into_iter().map(|story| {
        let mut log = Log::new();
        let mission = story(&mut log);
        let log = Listed(log.entries);
        let proof = prove(&log, mission, 1, &key(), NOW, |_| {}).expect("an honest story");
        (log, proof)
    })
}

/// The files beneath a folder of the checkout whose names end in `ending`.
pub fn files(folder: impl AsRef<Path>, ending: &str) -> Seeds {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let mut found = Seeds::new();
    for entry in folder.read_dir().expect("a folder of seeds") {
        let path = entry.expect("a file of seeds").path();
        if path.is_dir() {
            found.extend(files(&path, ending));
        } else if path.to_string_lossy().ends_with(ending) {
            found.push(fs::read(&path).expect("a file of seeds"));
        }
    }
    found
}

pub fn texts(texts: &[&str]) -> Seeds {
    texts.iter().map(|text| text.as_bytes().into()).collect()
}

pub fn archives() -> Seeds {
    let written = stories().map(|(log, _)| {
        let mut archive = Vec::new();
        write_archive(&log, Detail::WithContent, &mut archive, |_| {}).expect("memory takes it");
        archive
    });
    written.chain(files("tests/golden", ".archive")).collect()
}

pub fn proofs() -> Seeds {
    let written = stories().map(|(_, proof)| proof.to_json().into_bytes());
    written.chain(files("tests/golden", ".proof")).chain(archives()).collect()
}

/// A record and a content of each kind of event.
pub fn records() -> Seeds {
    let fields = include_str!("../../events/tests/log/golden.txt").split_whitespace();
    fields.filter_map(|field| hex::decode(field).ok()).collect()
}

pub fn commands() -> Seeds {
    let cases = files("policy/src/cases", ".txt").concat();
    cases.split(|byte| *byte == b'\n').map(Into::into).collect()
}

pub fn policies() -> Seeds {
    let presets = files("policy/src/presets", ".toml").into_iter();
    presets.map(|preset| [&b"ls\0"[..], &preset].concat()).chain(commands()).collect()
}
