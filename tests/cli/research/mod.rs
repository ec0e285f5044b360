//! Calculations and research turns, on the real JavaScript engine.

mod calculations;
mod engine;
mod reads;
mod recompute;
mod stops;

use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{ENGINE, Invocation, Json, Scene};

fn installed(file: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/tools/quickjs").join(file);
    assert!(path.exists(), "{} is missing: run scripts/install-tools", path.display());
    path
}

impl Scene {
    /// A scene with a local copy of the engine, and these lines under `[compute]`.
    fn computing(settings: &str) -> Self {
        let scene = Self::new();
        scene.configure(format!("js_engine = {ENGINE:?}\n[compute]\n{settings}"));
        scene
    }

    fn script(&self, code: &str, flags: &str) -> Invocation {
        let name = format!("{}.js", blake3::hash(code.as_bytes()));
        self.write(&name, code);
        self.cli(&format!("compute {name} --json {flags}"))
    }

    /// Makes the folder `docs` a source that the operator and the agent `bot` may read.
    fn share_docs(&self) {
        self.write("docs/prices.json", "[3, 4, 5]");
        self.cli("enroll docs --adapter folder --set dir=docs").text();
        self.allow_research("docs");
    }

    fn allow_research(&self, account: &str) {
        for agent in ["", "--agent bot"] {
            self.cli(&format!("grant {account} --allow research --for 1h {agent}")).text();
        }
    }

    fn read(&self, source: &str, flags: &str) -> Invocation {
        self.cli(&format!("research read {source} --json {flags}")).agent("bot")
    }

    fn open_research(&self) -> String {
        self.cli("research open Prices? --json").agent("bot").json().text("research").into()
    }

    fn research_turns(&self) -> Vec<Value> {
        serde_json::from_value(self.cli("research list --json").json()).unwrap()
    }
}
