//! `scripts/package`, given the binary under test, and the archive that it makes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{BINARY, Invocation, Scene};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn script(scene: &Scene, name: &str) -> Invocation {
    scene.program(&format!("{}/scripts/{name}", env!("CARGO_MANIFEST_DIR")))
}

#[test]
fn the_archive_installs_a_binary_its_man_page_and_its_completions_and_a_changed_byte_is_caught() {
    let scene = Scene::new();
    let tag = format!("v{VERSION}");
    script(&scene, "package").args(["--binary", BINARY, "--out", ".", "--tag", &tag]).text();
    let local = scene.user_home.join(".local");
    fs::create_dir_all(local.join("share")).unwrap();
    fs::set_permissions(local.join("share"), fs::Permissions::from_mode(0o700)).unwrap();
    let path = format!("{}/bin:{}", local.display(), std::env::var("PATH").unwrap());
    let shell =
        |name: &str, commands: &str| scene.program(name).env("PATH", &path).args(["-c", commands]);

    let archive = format!("checkrein-{VERSION}-{}-linux.tar.gz", std::env::consts::ARCH);
    shell("sh", "sha256sum --check SHA256SUMS").run().exits(0).says(&[&archive, "OK"]);
    shell("sh", &format!("tar -xzf {archive} --strip-components=1 -C ~/.local")).text();
    assert_eq!(shell("sh", "ls ~/.local").text(), "bin\nshare\n");
    assert_eq!(local.join("share").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(
        shell("sh", "ls ~/.local/share/doc/checkrein").text(),
        "LICENSE-APACHE\nLICENSE-MIT\n"
    );
    assert_eq!(shell("sh", "checkrein --version").text(), format!("checkrein {VERSION}\n"));
    shell("sh", "man checkrein").run().exits(0).says(&["CHECKREIN", "reconcile"]);

    let bash =
        "source ~/.local/share/bash-completion/completions/checkrein && complete -p checkrein";
    let zsh = "fpath=(~/.local/share/zsh/site-functions $fpath); autoload compinit && compinit -uD \
               && autoload +X $_comps[checkrein] && functions $_comps[checkrein]";
    shell("bash", bash).run().exits(0).says(&["-F _checkrein"]);
    shell("zsh", zsh).run().exits(0).says(&["reconcile"]);
    shell("fish", "complete -C 'checkrein reconc'").run().exits(0).says(&["reconcile"]);

    script(&scene, "test-install").args(["archive"]).env("ARCHIVE_DIR", &scene.work).text();

    let mut bytes = fs::read(scene.work.join(&archive)).unwrap();
    bytes[1_000] ^= 1;
    scene.write(&archive, bytes);
    shell("sh", "sha256sum --check SHA256SUMS").run().exits(1).says(&[&archive, "FAILED"]);
}

#[test]
fn another_tag_or_another_program_is_refused() {
    let scene = Scene::new();
    let package =
        |binary: &str| script(&scene, "package").args(["--out", "out", "--binary", binary]);
    package(BINARY).args(["--tag", "v0.0.0"]).run().exits(2).says(&["v0.0.0", VERSION]);
    package("/bin/true").run().exits(2).says(&["is not checkrein"]);
    assert!(!scene.work.join("out").exists());
}
