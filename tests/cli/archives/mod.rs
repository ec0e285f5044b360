//! An auditor's questions, put to archives, and history that is let go.

mod questions;
mod retention;
mod upkeep;

use serde_json::Value;

use crate::harness::{Invocation, Json, Scene};

impl Scene {
    /// A command of someone who has only the files in the working directory.
    fn as_stranger(&self, words: &str) -> Invocation {
        self.cli(words).env("CHECKREIN_HOME", self.user_home.join("no-home"))
    }

    fn ran(&self, words: &str) -> Value {
        self.cli(&format!("run --yes --json {words}")).json()
    }

    fn missions(&self) -> Vec<String> {
        ids(&self.cli("missions --json").json(), "mission")
    }
}

fn ids(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it.text(field).to_owned()).collect()
}
