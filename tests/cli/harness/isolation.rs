//! Keeps a real coding client away from the network, and a cell's test away from root's powers.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{getegid, geteuid};

use super::{Invocation, Scene};

const ISOLATED: &str = "CHECKREIN_TEST_LOOPBACK_ONLY";
const LOOPBACK_UP: &str = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up";
const ORDINARY_UID: u32 = 64_103;

/// `wrapper` runs the command that follows it.
fn run_again(wrapper: Invocation) {
    let test = wrapper.args([std::env::current_exe().unwrap()]).env(ISOLATED, "1");
    let ran = test.args(["--exact", std::thread::current().name().unwrap()]).spawn().wait_long();
    ran.exits(0).says(&["1 passed"]);
}

/// Runs the current test again, in a network namespace that has nothing but loopback, and only there calls `test`.
pub fn with_loopback_only(test: impl FnOnce()) {
    if std::env::var_os(ISOLATED).is_some() {
        return test();
    }
    let (scene, script) = (Scene::new(), format!(r#"{LOOPBACK_UP} && exec "$@""#));
    run_again(scene.program("unshare").args(["-Urn", "sh", "-c", &script, "sh"]));
}

/// The same, as a user who is not root and has no capabilities.
pub fn as_ordinary_user(test: impl FnOnce()) {
    if std::env::var_os(ISOLATED).is_some() {
        assert!(!geteuid().is_root());
        return test();
    }
    let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    let is_closed = |folder: &&Path| folder.metadata().unwrap().permissions().mode() & 1 == 0;
    let (namespaces, becoming) = if geteuid().is_root() {
        // The checkout may be in root's own folder. In a mount namespace of its own, the test is shown just what was built there.
        let opening = target.ancestors().filter(is_closed).last().map(|closed| {
            format!("mount --rbind {target:?} \"$HOME\"; mount -t tmpfs none {closed:?}; mkdir -p {target:?}; mount --rbind \"$HOME\" {target:?};")
        });
        let user = format!("--reuid={ORDINARY_UID} --regid={ORDINARY_UID} --clear-groups");
        ("-mn", format!("{} exec setpriv {user}", opening.unwrap_or_default()))
    } else {
        let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
        ("-Urn", format!("exec unshare --map-user={uid} --map-group={gid}"))
    };
    let (scene, script) = (Scene::new(), format!(r#"{LOOPBACK_UP}; cd /; {becoming} "$@""#));
    let unshare = scene.program("unshare").without_env("TMPDIR");
    run_again(unshare.args([namespaces, "sh", "-ec", &script, "sh"]));
}
