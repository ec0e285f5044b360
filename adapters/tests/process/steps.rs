//! Settings, working directories, environments and pins.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use checkrein_adapters::{Adapter, Secrets, Settings};
use checkrein_events::ErrorKind;
use checkrein_events::event::Outcome;
use serde_json::json;

use crate::scene::{Capture, Scene};

pub async fn the_directory_is_checked_and_kept_canonical() {
    let scene = Scene::new().await;
    let enroll =
        |name: &str, value: &str| scene.adapter.enroll([(name.into(), value.into())].into());
    let dir = scene.dir.to_str().unwrap();
    symlink(".", scene.dir.join("here")).unwrap();
    assert_eq!(enroll("dir", &format!("{dir}/here/")).unwrap(), scene.settings);
    for bad in [".", "", "/dev/null", "/no/such/dir", "/a\0b"] {
        assert_eq!(enroll("dir", bad).unwrap_err().code, "bad_dir");
    }
    assert_eq!(enroll("dri", dir).unwrap_err().hint, "Did you mean `dir`?");
    assert_eq!(scene.adapter.enroll(Settings::new()).unwrap_err().code, "missing_setting");

    let turn = scene.shell("true").await;
    fs::remove_dir_all(&scene.dir).unwrap();
    let (reply, _) = scene.run(&turn).await;
    assert!(reply.outcome == Outcome::NotSent && reply.evidence.contains("account's directory"));
}

pub async fn cwd_cannot_leave_the_account() {
    let scene = Scene::new().await;
    symlink("..", scene.dir.join("out")).unwrap();
    for cwd in ["..", "/", scene.dir.to_str().unwrap(), "out", "out/new", "new/../out"] {
        let error = scene.prepare(json!({"argv": ["pwd"], "cwd": cwd}), true).await.unwrap_err();
        assert_eq!((&*error.code, error.field.as_deref()), ("cwd_outside_account", Some("cwd")));
    }

    // An earlier step may make the directory, or put a link in its place.
    let turn = scene.turn(json!({"argv": ["pwd"], "cwd": "later"})).await;
    let later = scene.dir.join("later");
    assert_eq!(scene.connection.check(&turn).await.unwrap_err().code, "cwd_missing");
    symlink("..", &later).unwrap();
    assert_eq!(scene.connection.check(&turn).await.unwrap_err().code, "cwd_outside_account");
    let reply = scene.connection.send(&turn, &Capture::default()).await;
    assert!(reply.outcome == Outcome::NotSent && reply.evidence.contains("stays inside"));

    fs::remove_file(&later).unwrap();
    fs::create_dir(&later).unwrap();
    let turn = scene.turn(json!({"argv": ["pwd"], "cwd": "later"})).await;
    assert_eq!(scene.run(&turn).await.1.text(), format!("{}\n", later.display()));
}

fn variables(output: &Capture) -> BTreeMap<String, Vec<u8>> {
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((String::from_utf8_lossy(name).into_owned(), value[1..].to_vec()))
    };
    output.stdout.borrow().split(|&byte| byte == 0).filter_map(variable).collect()
}

pub async fn later_layers_of_the_environment_win() {
    let scene = Scene::new().await;
    let env = json!({"LAYER": "step", "COUNT": 3, "PWD": "step", "CHECKREIN_TURN": "step"});
    let mut turn = scene.turn(json!({"argv": ["env", "-0"], "env": env})).await;
    let operator = [("RAW", &b"\xff\n"[..]), ("TOKEN", b"operator"), ("LAYER", b"operator")];
    turn.environment = Some(operator.map(|(k, v)| (k, OsStr::from_bytes(v))).into_iter().collect());
    let receipt = turn.receipt.to_string();
    let expected = [
        ("RAW", &b"\xff\n"[..]),
        ("TOKEN", b"vault"),
        ("LAYER", b"step"),
        ("COUNT", b"3"),
        ("PWD", scene.dir.as_os_str().as_bytes()),
        ("CHECKREIN_TURN", receipt.as_bytes()),
    ];
    let expected = expected.map(|(name, value)| (name.to_owned(), value.to_vec()));
    assert_eq!(variables(&scene.run(&turn).await.1), expected.into());

    let turn = scene.shell("cat /proc/$PPID/cmdline /proc/$PPID/environ").await;
    let wardens = scene.run(&turn).await.1.text();
    assert!(wardens.contains("--as-warden") && !wardens.contains("TOKEN"));
}

pub async fn an_agent_gets_few_variables_and_sets_none() {
    let scene = Scene::new().await;
    let turn = scene.prepare(json!({"argv": ["env", "-0"]}), false).await.unwrap();
    let seen = variables(&scene.run(&turn).await.1);
    let allowed = "PATH HOME USER LANG TZ TMPDIR PWD CHECKREIN_TURN TOKEN LAYER";
    for name in seen.keys() {
        assert!(name.starts_with("LC_") || allowed.split(' ').any(|it| it == name), "{name}");
    }
    assert!(seen.contains_key("PATH"));

    let error =
        scene.prepare(json!({"argv": ["env"], "env": {"A": "b"}}), false).await.unwrap_err();
    assert_eq!((error.kind, &*error.code), (ErrorKind::Refused, "env_not_reviewed"));
}

pub async fn a_step_cannot_choose_where_programs_are_found() {
    let scene = Scene::new().await;
    scene.script("echo", "#!/bin/sh\necho impostor\n");
    let mut turn = scene.turn(json!({"argv": ["echo", "real"], "env": {"PATH": scene.dir}})).await;
    turn.environment = Some(Secrets::from_iter([("PATH", ".::/usr/bin:/bin")]));
    assert_eq!(scene.run(&turn).await.1.text(), "real\n");
    let turn = scene.turn(json!({"argv": ["./echo"]})).await;
    assert_eq!(scene.run(&turn).await.1.text(), "impostor\n");
}

pub async fn a_changed_pinned_file_is_refused() {
    const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let scene = Scene::new().await;
    fs::create_dir(scene.dir.join("sub")).unwrap();
    let file = scene.dir.join("sub/file");
    let blake3 = format!("blake3:{}", blake3::hash(b"abc"));
    let sha256 = format!("sha256:{SHA256}");
    for (pin, prepared) in [
        (json!(["file"]), &sha256),
        (json!({"file": SHA256}), &sha256),
        (json!({"file": blake3}), &blake3),
    ] {
        fs::write(&file, "abc").unwrap();
        let turn = scene.turn(json!({"argv": ["true"], "cwd": "sub", "pin": pin})).await;
        assert_eq!(turn.arguments["pin"], json!({"file": prepared}));
        scene.connection.check(&turn).await.unwrap();

        fs::write(&file, "abd").unwrap();
        let error = scene.connection.check(&turn).await.unwrap_err();
        assert_eq!((error.kind, &*error.code), (ErrorKind::Refused, "pin_mismatch"));
        fs::remove_file(&file).unwrap();
        let error = scene.connection.check(&turn).await.unwrap_err();
        assert!(error.code == "pin_mismatch" && error.message.ends_with("is gone"));
    }
}

pub async fn only_regular_files_inside_the_account_are_hashed_for_a_proposer() {
    let scene = Scene::new().await;
    rustix::fs::mkfifoat(rustix::fs::CWD, scene.dir.join("fifo"), 0o600.into()).unwrap();
    fs::write(scene.dir.join("../outside"), "").unwrap();
    symlink("../outside", scene.dir.join("link")).unwrap();
    for (path, code) in [
        ("fifo", "pin_unreadable"),
        (".", "pin_unreadable"),
        ("absent", "pin_unreadable"),
        ("../outside", "pin_outside_account"),
        ("link", "pin_outside_account"),
    ] {
        let error =
            scene.prepare(json!({"argv": ["true"], "pin": [path]}), true).await.unwrap_err();
        assert_eq!(error.code, code, "{path}");
    }
}
