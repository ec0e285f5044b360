//! What a salvage saved and lost, and what to do about it.

use std::path::Path;

use checkrein_events::Position;
use checkrein_events::event::EventsLost;
use checkrein_replay::Salvage;

use super::layout::Facts;
use super::words::{Tone, count, quoted, toned};
use crate::Home;

const POSITIONS_SHOWN_MAX: usize = 20;

/// Says that damage destroyed the content of these events.
fn lost(positions: &[Position]) -> String {
    let shown = positions.iter().take(POSITIONS_SHOWN_MAX).map(Position::to_string);
    let more = positions.len().checked_sub(POSITIONS_SHOWN_MAX).filter(|more| *more > 0);
    let shown = Vec::from_iter(shown.chain(more.map(|more| format!("and {more} more"))));
    let noun = if positions.len() == 1 { "event" } else { "events" };
    toned(Tone::Unknown, format_args!("lost to damage, in {noun} {}", shown.join(", ")))
}

pub(super) fn add_lost(facts: &mut Facts, positions: &[Position]) {
    if !positions.is_empty() {
        facts.add("Content", lost(positions));
    }
}

pub(crate) fn salvage(salvage: &Salvage, file: &Path, home: &Home) -> String {
    let (file, mut facts) = (quoted(&file.to_string_lossy()), Facts::default());
    salvage.faults.iter().for_each(|fault| facts.add("Damage", fault));
    if salvage.repaired > 0 {
        let bits = count(salvage.repaired as usize, "flipped bit");
        facts.add("Repaired", format_args!("{bits}, in the archive only"));
    }
    add_lost(&mut facts, &salvage.content_lost);
    if let Some(gap) = &salvage.gap {
        facts.add("Gap", toned(Tone::Unknown, gap));
    }
    if salvage.stranded > 0 {
        let events = count(salvage.stranded as usize, "event");
        facts
            .add("Beyond it", format_args!("{events} could be read. See: checkrein replay {file}"));
    }
    let verdict = match (&salvage.gap, salvage.content_lost.is_empty()) {
        (None, true) => toned(Tone::Good, "Nothing is lost."),
        (None, false) => "Every event is there, and some content is lost.".into(),
        (Some(_), _) => toned(Tone::Unknown, "It is not the whole log."),
    };
    let events = count(salvage.exported.head.position as usize, "event");
    let size = bytesize::ByteSize(salvage.exported.bytes);
    let partition = if home.partition().is_some() { " --partition NEW" } else { "" };
    let old = quoted(&home.path().to_string_lossy());
    format!(
        "{}\n\nThe old home was not changed. To go on from the archive:\n  1. If its daemon still runs, end it with `checkrein down` and salvage again, so that no later work is left out.\n  2. Copy keys/, vault/, accounts/ and config.toml from {old} into a new folder.\n  3. checkrein restore {file} --home FOLDER{partition}",
        facts.under(format_args!("Salvaged {events} to {file} ({size}). {verdict}"))
    )
}

/// What an operator must know after restoring an archive that has a gap.
pub(crate) fn restored_with_gap(file: &str, gap: &EventsLost) -> String {
    format!(
        "Restored {file}, which is not the whole log: {gap}.\nThe missing events could have been anything. So every account is quarantined, every grant revoked and all open work ended as unknown.\nThe request keys, erasures and revocations of keys that could be read still hold. Before `checkrein resume`:\n  - read what is left beyond the gap (see `checkrein replay {file}`);\n  - settle each account (see `checkrein quarantine`), and look at any that is no longer enrolled;\n  - repeat any erasure or revocation of a key that is missing, and any later change of a tool policy or an owner;\n  - retry nothing that was asked during the gap before you know whether it ran: its key may be lost;\n  - bring vault/ and accounts/ from the old home: no archive holds credentials, logins or local games.\n"
    )
}
