//! The daemon's system calls show that its bytes are synced before it acts on them. A kill cannot show that, since the
//! kernel keeps what was written.

mod check;
mod trace;

use std::collections::BTreeSet;
use std::{fs, thread};

use check::{Act, Fault, Marked, check};
use checkrein::api::Step;
use serde_json::json;

use super::served::Served;
use super::work::{Operator, echo};
use crate::harness::{Scene, eventually};

const STRACE: &str = "strace -f -y -qq --seccomp-bpf -s 4000000 -e signal=none \
    -e trace=pwrite64,fdatasync,write,writev,sendto,sendmsg,execve,openat -o";
const BYTES_PER_MARK: usize = 10_000;
/// Each is larger than one of sled's segments, and together they are larger than a volume.
const LARGE_BYTES: [usize; 6] = [1_100_000, 2_000_000, 2_000_000, 2_000_000, 2_000_000, 1_100_000];

/// Text of about this size, with marks at both ends and all through.
fn marked(name: String, bytes: usize, act: Act) -> (String, Marked) {
    let marks = 2 + bytes / BYTES_PER_MARK;
    // The store cuts a batch into pieces, and a cut cannot go through both copies.
    let texts: Vec<_> = (0..marks).map(|mark| format!("@{name}:{mark}@").repeat(2)).collect();
    (texts.join(&"x".repeat(bytes / (marks - 1))), Marked { name, marks, act })
}

fn propose(scene: &Scene, lane: &str, sizes: &[usize]) -> Vec<Marked> {
    let mut operator = Operator::of(scene);
    let propose = |(number, &bytes)| {
        let (text, payload) = marked(format!("{lane}{number}"), bytes, Act::Acknowledge);
        operator.propose(echo("idle", &text));
        payload
    };
    sizes.iter().enumerate().map(propose).collect()
}

/// In an open mission, a command's arguments first reach the log in its intent, and its output in its outcome.
fn run_commands(scene: &Scene) -> Vec<Marked> {
    let mut operator = Operator::of(scene);
    let bounds = json!({"turns": 5, "actions": ["exec"]});
    let mission = operator.approve(json!({"title": "Open", "account": "site", "bounds": bounds}));
    let step = |turn| {
        let (argument, intent) = marked(format!("intent{turn}"), 100, Act::Spawn);
        let (output, outcome) = marked(format!("outcome{turn}"), 20_000, Act::Acknowledge);
        scene.write("output", output);
        let argv = json!(["sh", "-c", "cat output", argument]);
        let arguments = [("argv".into(), argv)].into_iter().collect();
        let (mission, action) = (mission.to_string(), "exec".into());
        operator.client.call(&Step { mission, action, arguments, environment: None }).unwrap();
        [intent, outcome]
    };
    (0..5).flat_map(step).collect()
}

#[test]
fn every_acknowledgement_and_command_follows_a_sync_of_its_own_bytes() {
    let scene = Scene::new();
    let path = scene.work.join("trace");
    let strace: Vec<_> = STRACE.split_whitespace().chain(path.to_str()).collect();
    let served = Served::start(&scene, &strace);
    let mut operator = Operator::of(&scene);
    operator.noop_account("idle");
    operator.process_account("site", &scene);
    // They overlap, so that some requests arrive during the sync of others.
    let payloads: Vec<Marked> = thread::scope(|scope| {
        let lanes = [
            scope.spawn(|| propose(&scene, "small", &[200; 30])),
            scope.spawn(|| propose(&scene, "medium", &[30_000; 10])),
            scope.spawn(|| propose(&scene, "large", &LARGE_BYTES)),
            scope.spawn(|| run_commands(&scene)),
        ];
        lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    served.shut_down();

    let trace = fs::read_to_string(path).unwrap();
    let mut files = BTreeSet::new();
    for (payload, verdict) in payloads.iter().zip(check(&trace, &payloads)) {
        files.extend(verdict.unwrap_or_else(|fault| panic!("{fault:?}: {payload:?}")));
    }
    assert!(files.iter().all(|file| file.ends_with(".active/db")), "{files:?}");
    assert!(files.len() > 1, "the volume never changed");

    // sled never syncs a blob file.
    let opened = trace::calls(&trace).into_iter().filter(|call| call.name == "openat");
    let created: Vec<_> =
        opened.map(|call| call.arguments).filter(|it| it.contains("O_CREAT")).collect();
    assert!(created.iter().any(|file| file.contains("/db\"")), "sled's files are not in the trace");
    assert!(!created.iter().any(|file| file.contains("/blobs/")), "{created:#?}");

    let unsynced: Vec<_> = trace.lines().filter(|line| !line.contains("fdatasync")).collect();
    for verdict in check(&unsynced.join("\n"), &payloads) {
        assert_eq!(verdict, Err(Fault::NotSynced { mark: 0 }));
    }
}

#[test]
fn the_head_is_synced_once_commits_pause_and_not_by_the_thread_that_commits() {
    let scene = Scene::new();
    let path = scene.work.join("trace");
    let strace: Vec<_> = STRACE.split_whitespace().chain(path.to_str()).collect();
    let served = Served::start(&scene, &strace);
    Operator::of(&scene).noop_account("idle");
    eventually("a sync to follow the last write of the head", || {
        let trace = fs::read_to_string(&path).unwrap();
        let mut calls = trace.lines().rev().filter(|line| line.contains("/head>"));
        let (last, write) = (calls.clone().next(), calls.find(|line| line.contains("pwrite64(")));
        let [last_by, written_by] = [last, write].map(|line| line.unwrap().split(' ').next());
        last.unwrap().contains("fdatasync(") && last_by != written_by
    });
    served.shut_down();
}
