//! Several people, each with a home and a key of their own, around one daemon on the network.

mod http;
mod machines;
mod notify;
mod people;

use serde_json::Value;

use crate::harness::{Invocation, Json, Scene};

/// A daemon that listens on loopback, with the account `site`. Its own home's key administers.
pub struct Team {
    pub scene: Scene,
    pub url: String,
}

/// An address that is free now, for a daemon that must come back at the same one. Each test has a host of its own.
fn free_address() -> String {
    let host = format!("127.{}.{}.{}:0", fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
    std::net::TcpListener::bind(host).unwrap().local_addr().unwrap().to_string()
}

impl Team {
    pub fn new() -> Self {
        let scene = Scene::new();
        scene.configure(format!("listen = {:?}", free_address()));
        scene.enroll_site();
        let url = scene.cli("status --json").json()["network"].text("url").into();
        Self { scene, url }
    }

    fn at_home(&self, person: &str, words: &str) -> Invocation {
        self.scene.cli(words).env("CHECKREIN_HOME", self.scene.user_home.join(person))
    }

    pub fn by(&self, person: &str, words: &str) -> Invocation {
        self.at_home(person, words).env("CHECKREIN_URL", &self.url)
    }

    fn invite(&self, person: &str, role: &str) -> String {
        self.scene
            .cli(&format!("operator invite {person} --role {role} --json"))
            .json()
            .text("invitation")
            .into()
    }

    pub fn join(&self, person: &str, role: &str) {
        self.at_home(person, &format!("join {}", self.invite(person, role))).text();
    }

    /// A token for `clerk`, which has a grant on `site`. The daemon's certificate is then in `daemon.pem`.
    fn token(&self) -> Value {
        self.scene.grant("--for 1h --agent clerk");
        self.scene.cli("token issue clerk --for 1h --certificate daemon.pem --json").json()
    }

    /// A command of an agent that has no home.
    fn bearing(&self, token: &Value, words: &str) -> Invocation {
        let command = self.scene.cli(words).without_env("CHECKREIN_HOME").without_env("HOME");
        command.env("CHECKREIN_URL", token.text("url")).env("CHECKREIN_TOKEN", token.text("secret"))
    }
}
