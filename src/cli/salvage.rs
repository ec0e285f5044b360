//! Making an archive from a damaged home, with no daemon.

use checkrein_events::event::CarriedKey;
use checkrein_events::store::{Keep, PostgresStore, Remains, SledStore};
use checkrein_events::{Position, Result};
use checkrein_projections::Projections;
use checkrein_replay::write_salvage;

use super::Exit;
use super::args::Target;
use super::files::{check_replaceable, write_whole};
use super::invocation::Invocation;
use super::render::{self, ProgressBar};
use crate::Home;

pub(super) fn salvage(invocation: &Invocation, Target { file, force }: &Target) -> Result<Exit> {
    let home = invocation.operator_home("export --salvage")?;
    check_replaceable(file, *force)?;
    let salvage = write_whole(file, |out| {
        let mut bar = ProgressBar::new("Salvaging");
        let progress = |position| bar.count(position);
        write_salvage(|keep| scavenge(home, keep), |lost| lost_keys(home, lost), out, progress)
    })?;
    invocation.screen.show(&salvage, || render::salvage(&salvage, file, home));
    Ok(Exit::Done)
}

fn scavenge(home: &Home, keep: Keep) -> Result<Remains> {
    let Some(partition) = home.partition() else {
        return home.check_no_node().and_then(|()| SledStore::scavenge(home.path(), keep));
    };
    let seen = home.membership().filter(|it| it.partition == partition.name).map(|it| it.head);
    PostgresStore::scavenge(&partition.database, partition.name.clone(), seen, keep)
}

/// The projections index every request key, so they may still have those of events that are gone.
fn lost_keys(home: &Home, is_lost: &dyn Fn(Position) -> bool) -> Vec<CarriedKey> {
    let rows = home.path().join("projections/rows.redb");
    if !rows.is_file() {
        return Vec::new();
    }
    let copied = tempfile::NamedTempFile::new().and_then(|mut copy| {
        std::io::copy(&mut std::fs::File::open(&rows)?, &mut copy).map(|_| copy)
    });
    match copied {
        Ok(copy) => Projections::saved_request_keys(copy.path(), is_lost),
        Err(error) => {
            render::note(&format!(
                "note: the request keys in the projections are left out, since no copy of them could be made in TMPDIR: {error}"
            ));
            Vec::new()
        }
    }
}
