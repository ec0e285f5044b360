use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const GOOD: &str = "Bot_Username=VALLEY\nPASSWORD=hunter2\n";

struct Scene {
    scratch: tempfile::TempDir,
    root: PathBuf,
    vault: Vault,
    account: Name,
}

impl Scene {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("root");
        fs::create_dir(&root).unwrap();
        let vault = Vault::new(scratch.path().join("state/vault"));
        Self { scratch, root, vault, account: Name::literal("valley") }
    }

    fn import(&self, text: &str) -> Result<CredentialReference> {
        fs::write(self.root.join("bot.env"), text).unwrap();
        self.vault.import(&self.account, &self.root, "bot.env")
    }

    fn refusal(&self, reference: &CredentialReference) -> String {
        code(self.vault.open(&self.account, reference))
    }
}

/// The code of an error, which must show no value.
fn code<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
    error.code.to_string()
}

#[test]
fn credentials_come_back_from_private_encrypted_files() {
    let scene = Scene::new();
    assert!(!scene.vault.dir.exists());
    let reference = scene.import(GOOD).unwrap();
    fs::remove_file(scene.root.join("bot.env")).unwrap();
    let secrets = Vault::new(&scene.vault.dir).open(&scene.account, &reference).unwrap();
    assert_eq!(secrets.get("PASSWORD").unwrap(), "hunter2");

    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&scene.vault.dir), 0o700);
    let files: Vec<_> = scene.vault.dir.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(files.len(), 2);
    for file in files {
        assert_eq!(mode(&file), 0o600);
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains("hunter2"));
    }
}

#[test]
fn first_imports_that_race_agree_on_one_key() {
    let scene = Scene::new();
    fs::write(scene.root.join("bot.env"), GOOD).unwrap();
    let import = || scene.vault.import(&scene.account, &scene.root, "bot.env").unwrap();
    let references = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(import)).map(|thread| thread.join().unwrap())
    });
    for reference in references {
        scene.vault.open(&scene.account, &reference).unwrap();
    }
}

#[test]
fn only_a_regular_file_inside_the_root_is_read() {
    let scene = Scene::new();
    let outside = scene.scratch.path().join("outside.env");
    fs::write(&outside, GOOD).unwrap();
    symlink(&outside, scene.root.join("link")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, scene.root.join("fifo"), 0o600.into()).unwrap();
    let import = |file| code(scene.vault.import(&scene.account, &scene.root, file));
    for file in ["../outside.env", outside.to_str().unwrap(), "link"] {
        assert_eq!(import(file), "credentials_outside_root", "{file}");
    }
    for file in ["fifo", ".", "", "absent", "a\0b"] {
        assert_eq!(import(file), "credentials_unreadable", "{file}");
    }
    assert!(!scene.vault.dir.exists());
}

#[test]
fn a_file_that_need_name_no_user_must_still_have_a_value() {
    let scene = Scene::new();
    let import = |text| {
        fs::write(scene.root.join("api.env"), text).unwrap();
        scene.vault.import_checked(&scene.account, (&scene.root, "api.env"), false)
    };
    for text in ["", "\u{feff}\r\n", "# TOKEN=later\n"] {
        assert_eq!(code(import(text)), "credentials_empty");
    }
    import("TOKEN=a").unwrap();
}

#[test]
fn bad_files_are_refused_without_showing_a_value() {
    let scene = Scene::new();
    let full = GOOD.to_owned() + &"#".repeat(Vault::FILE_BYTES_MAX - GOOD.len());
    scene.import(&full).unwrap();
    for (text, expected) in [
        ("USER=valley\nhunter2", "credentials_malformed"),
        ("USER=valley\nA='hunter2", "credentials_malformed"),
        ("USER=valley\nhunter2==\nhunter2==", "credentials_malformed"),
        ("PASSWORD=hunter2", "credentials_no_user"),
        ("", "credentials_no_user"),
        ("USERNAME=hunter2", "credentials_wrong_user"),
        ("USER=valley\nUSERNAME=hunter2", "credentials_wrong_user"),
        (&(full + "#"), "credentials_too_large"),
    ] {
        assert_eq!(code(scene.import(text)), expected);
    }
    assert_eq!(scene.import("\nB").unwrap_err().message, "`bot.env`, line 2: it has no `=`");
}

#[test]
fn an_entry_opens_only_for_its_account_and_root() {
    let scene = Scene::new();
    let reference = scene.import(GOOD).unwrap();
    let other = scene.vault.open(&Name::literal("hill"), &reference);
    assert_eq!(code(other), "vault_binding_mismatch");
    let moved = CredentialReference { root: format!("{}2", reference.root), ..reference.clone() };
    assert_eq!(scene.refusal(&moved), "vault_binding_mismatch");

    fs::rename(&scene.root, &moved.root).unwrap();
    symlink(&moved.root, &scene.root).unwrap();
    assert_eq!(scene.refusal(&reference), "vault_binding_mismatch");
}

#[test]
fn tampering_is_noticed_even_under_a_matching_name() {
    let scene = Scene::new();
    let reference = scene.import(GOOD).unwrap();
    let path = scene.vault.dir.join(reference.entry.to_string());
    let sealed = fs::read(&path).unwrap();
    for at in 0..sealed.len() {
        let mut flipped = sealed.clone();
        flipped[at] ^= 1;
        for changed in [&flipped, &sealed[..at]] {
            fs::write(&path, changed).unwrap();
            assert_eq!(scene.refusal(&reference), "vault_entry_damaged");
            let entry = entry_name(changed);
            fs::write(scene.vault.dir.join(entry.to_string()), changed).unwrap();
            scene.refusal(&CredentialReference { entry, ..reference.clone() });
        }
    }
    fs::remove_file(path).unwrap();
    assert_eq!(scene.refusal(&reference), "vault_entry_missing");
}

#[test]
fn a_lost_key_is_named_and_importing_again_recovers() {
    let scene = Scene::new();
    let old = scene.import(GOOD).unwrap();
    let key = scene.vault.dir.join(KEY_FILE);
    fs::write(&key, "short").unwrap();
    assert_eq!(scene.refusal(&old), "vault_key_damaged");
    fs::remove_file(&key).unwrap();
    assert_eq!(scene.refusal(&old), "vault_key_lost");

    let new = scene.import(GOOD).unwrap();
    scene.vault.open(&scene.account, &new).unwrap();
    assert_eq!(scene.refusal(&old), "vault_key_lost");
}
