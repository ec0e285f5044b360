//! Where no cell can be made, nothing runs.

use super::confined;
use crate::harness::{BINARY, Scene};

#[test]
fn with_no_bubblewrap_launch_and_doctor_say_how_to_get_it() {
    let scene = Scene::new();
    let advice = ["bubblewrap", "apt install bubblewrap", "--preset guarded"];
    std::os::unix::fs::symlink("/bin/sh", scene.user_home.join("sh")).unwrap();
    confined(&scene, "echo >> counter").env("PATH", &scene.user_home).run().exits(5).says(&advice);
    scene.cli("doctor").env("PATH", &scene.user_home).run().says(&advice);
    assert_eq!(scene.effects(), 0);
}

#[test]
fn with_no_namespaces_launch_and_doctor_say_how_to_get_them() {
    let scene = Scene::new();
    let advice = ["cannot make namespaces", "AppArmor", "--preset guarded"];
    // The limit is that of the test's own user namespace.
    let script = r#"echo 0 > /proc/sys/user/max_user_namespaces; "$0" doctor; "$0" launch -- touch counter; status=$?; "$0" down; exit $status"#;
    scene
        .program("unshare")
        .args(["-Ur", "sh", "-c", script, BINARY])
        .run()
        .exits(5)
        .says(&[advice, advice].concat());
    assert!(!scene.work.join("counter").exists());
}

#[test]
fn the_users_whole_home_is_no_project() {
    let scene = Scene::new();
    confined(&scene, "true")
        .current_dir(&scene.user_home)
        .run()
        .exits(2)
        .says(&["is no project", "--preset guarded"]);
}
