//! The salvage of a damaged log, whose one volume is the input. Whatever it writes must open as an archive.

use std::fs;

use checkrein_events::store::{Keep, SledStore};
use checkrein_replay::{Archive, audit_store, write_salvage};

pub fn run(bytes: &[u8]) {
    for volume in ["00000000000000000001.sealed", "00000000000000000001.active/db"] {
        let home = tempfile::tempdir().expect("a scratch folder");
        let file = home.path().join("log").join(volume);
        fs::create_dir_all(file.with_file_name(""))
            .and_then(|()| fs::write(file, bytes))
            .expect("room for the input");
        let (scavenge, mut archive) =
            (|keep: Keep| SledStore::scavenge(home.path(), keep), Vec::new());
        if write_salvage(scavenge, |_, _| Vec::new(), &mut archive, |_| {}).is_ok() {
            let archive = Archive::from_bytes(archive).expect("a salvage opens");
            let _ = audit_store(&archive, |_| {});
        }
    }
}
