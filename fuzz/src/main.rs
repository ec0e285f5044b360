//! Runs the target that `FUZZ_TARGET` names under libFuzzer, and first writes its seeds to the folder `FUZZ_CORPUS`.
//! With no target named, it lists them.
#![no_main]

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs, process};

use checkrein_fuzz::{TARGETS, Target};

static CHOSEN: OnceLock<&Target> = OnceLock::new();

fn choose() -> &'static Target {
    let Ok(name) = env::var("FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    let target =
        TARGETS.iter().find(|target| target.name == name).expect("no target has that name");
    if let Some(corpus) = env::var_os("FUZZ_CORPUS") {
        for seed in (target.seeds)() {
            let file =
                Path::new(&corpus).join(format!("seed-{:.16}", blake3::hash(&seed).to_hex()));
            fs::write(file, seed).expect("the corpus can be written");
        }
    }
    target
}

libfuzzer_sys::fuzz_target!(
    init: {
        CHOSEN.get_or_init(choose);
    },
    |bytes: &[u8]| {
        (CHOSEN.get_or_init(choose).run)(bytes);
    }
);
