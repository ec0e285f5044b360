use std::cell::Cell;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::*;

struct Project {
    root: PathBuf,
    store: Store,
    _scratch: tempfile::TempDir,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let outer = scratch.path().canonicalize().unwrap();
        let project = Self {
            root: outer.join("app"),
            store: Store::at(outer.join("store")),
            _scratch: scratch,
        };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn take(&self, follows: Option<&Snapshot>) -> Snapshot {
        self.store
            .take(Scan { root: &self.root, ignored: "", follows, room: 1 << 20 })
            .unwrap()
            .snapshot
    }
}

fn words(difference: &Difference) -> Vec<String> {
    difference.changes.iter().map(|it| format!("{} {}", it.word(), it.path.display())).collect()
}

fn changed_in_every_way() -> (Project, Snapshot, Snapshot) {
    let project = Project::with(&[
        ("same", "a"),
        ("edited", "a"),
        ("gone/a", "a"),
        ("mode", "a"),
        ("file", "a"),
        ("folder/a", "a"),
    ]);
    symlink("same", project.root.join("link")).unwrap();
    let (before, at) = (project.take(None), |name| project.root.join(name));
    ["gone", "folder"].into_iter().for_each(|name| fs::remove_dir_all(at(name)).unwrap());
    ["file", "link"].into_iter().for_each(|name| fs::remove_file(at(name)).unwrap());
    ["edited", "new/deep/a", "file/a", "folder"]
        .into_iter()
        .for_each(|name| project.write(name, "b"));
    symlink("/etc", at("link")).unwrap();
    fs::set_permissions(at("mode"), fs::Permissions::from_mode(0o755)).unwrap();
    let after = project.take(Some(&before));
    (project, before, after)
}

#[test]
fn every_kind_of_change_is_found_and_can_be_undone_however_often_that_is_cut_short() {
    let (project, before, after) = changed_in_every_way();
    let expected = "modified edited,deleted file,added file/a,added folder,deleted folder/a,deleted gone/a,modified link,modified mode,added new/deep/a";
    assert_eq!(words(&before.difference(&after)).join(","), expected);
    let mut rounds = 0;
    while project.take(None).digest() != before.digest() {
        let now = project.take(Some(&after));
        let (target, blocked) = now.undoing(&before.difference(&after));
        let steps = Cell::new(0);
        let restored = project
            .store
            .restore(&project.root, &now.difference(&target), || steps.replace(steps.get() + 1) < 2)
            .unwrap();
        assert_eq!((blocked, restored.failed), (vec![], vec![]));
        rounds += 1;
        assert!(rounds < 20);
    }
    assert!(rounds > 3);
}

#[test]
fn a_file_that_has_just_changed_or_lies_behind_a_link_is_left_alone() {
    let project = Project::with(&[("a", "1"), ("sub/b", "1"), ("../outside/b", "2")]);
    let before = project.take(None);
    ["a", "sub/b"].into_iter().for_each(|name| project.write(name, "2"));
    let undo = project.take(None).difference(&before);
    project.write("a", "3");
    fs::remove_dir_all(project.root.join("sub")).unwrap();
    symlink("../outside", project.root.join("sub")).unwrap();

    let restored = project.store.restore(&project.root, &undo, || true).unwrap();
    assert_eq!((restored.done, restored.failed.len()), (0, 2));
    assert_eq!(
        ["a", "../outside/b"].map(|it| fs::read_to_string(project.root.join(it)).unwrap()),
        ["3", "2"]
    );
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 2);
}

#[test]
fn changing_the_ignore_files_neither_hides_a_change_nor_makes_an_old_file_look_new() {
    let project = Project::with(&[
        (".gitignore", "\u{feff}*.db\r\n/build/\r\n"),
        ("data.db", "a"),
        ("build/a", "a"),
        ("src/a", "a"),
        ("src/build/a", "a"),
        ("src/.gitignore", "!kept.db"),
        ("src/kept.db", "a"),
        ("target/CACHEDIR.TAG", ""),
        ("node_modules/a", "a"),
    ]);
    let (before, mut left_out) = (project.take(None), Vec::new());
    before.visit(|path, item| {
        left_out.extend(matches!(item, Item::LeftOut(_)).then(|| path.display().to_string()))
    });
    assert_eq!(left_out, ["build", "data.db", "node_modules", "target"]);

    project.write(".gitignore", "src/");
    project.write("src/a", "b");
    assert_eq!(
        words(&before.difference(&project.take(Some(&before)))),
        ["modified .gitignore", "modified src/a"]
    );
    let fresh = project.take(None);
    assert!(
        fresh.item("src/a".as_ref()).is_none()
            && matches!(fresh.item("data.db".as_ref()), Some(Item::File { .. }))
    );
}

#[test]
fn a_large_file_is_seen_to_change_and_no_copy_of_it_is_kept() {
    let project = Project::with(&[("large", "")]);
    let grow =
        |bytes| fs::File::create(project.root.join("large")).unwrap().set_len(bytes).unwrap();
    grow(FILE_BYTES_MAX + 1);
    let before = project.take(None);
    grow(FILE_BYTES_MAX + 2);
    let changes = before.difference(&project.take(None)).changes;
    assert_eq!(Vec::from_iter(changes.iter().map(Change::is_kept)), [false]);

    grow(2 << 20);
    let refused =
        project.store.take(Scan { root: &project.root, ignored: "", follows: None, room: 1 << 20 });
    assert_eq!(refused.unwrap_err().code, "no_snapshot");
}

#[test]
fn reclaiming_drops_what_is_not_needed_with_the_copies_that_only_it_had() {
    let (project, before, after) = changed_in_every_way();
    let reclaimed = project.store.reclaim(0, &[before.digest()]).unwrap();
    assert_eq!((reclaimed.kept, reclaimed.dropped), (1, 1));
    assert_eq!(project.store.load(after.digest()).unwrap_err().code, "snapshot_gone");
    assert_eq!(
        ["a", "b"].map(|it| project.store.content(blake3::hash(it.as_bytes()).as_bytes()).is_ok()),
        [true, false]
    );
    // The next snapshot must not rely on the copies of one that is gone.
    assert_eq!(project.take(None).digest(), after.digest());
    assert!(project.store.content(blake3::hash(b"b").as_bytes()).is_ok());
}
