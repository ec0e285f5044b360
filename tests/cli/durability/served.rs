//! A daemon that is the test's own child, so that it can be killed before it is ready or run under another program.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use checkrein::events::OperatorKey;
use checkrein::{Client, Home};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::harness::{BINARY, Scene, eventually};

pub fn connect(scene: &Scene) -> Client {
    Client::connect(&Home::at(&scene.home).unwrap().operator_socket(), None).unwrap()
}

pub fn operator_key(scene: &Scene) -> OperatorKey {
    Home::at(&scene.home).unwrap().operator_key().unwrap()
}

/// It gets SIGKILL if it is dropped.
pub struct Served {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Served {
    /// Starts it under the command `wrapper`, if any, and does not wait for it.
    pub fn spawn(scene: &Scene, wrapper: &[&str]) -> Self {
        let words = [wrapper, &[BINARY, "serve", "--managed", "--json"]].concat();
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = Command::new(words[0])
            .args(&words[1..])
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("CHECKREIN_HOME", &scene.home)
            .stdin(Stdio::piped())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("{} cannot be run: {error}", words[0]));
        Self { child, stdout, stderr }
    }

    #[track_caller]
    pub fn start(scene: &Scene, wrapper: &[&str]) -> Self {
        let mut served = Self::spawn(scene, wrapper);
        eventually("the daemon to be ready", || {
            let ended = served.child.try_wait().unwrap().is_some();
            let said = serde_json::from_slice::<Value>(&fs::read(&served.stdout).unwrap());
            match said {
                // A child of a killed daemon shares its lock for the moment between fork and exec.
                Ok(said) if said["error"]["code"] == "store_locked" => {
                    served = Self::spawn(scene, wrapper);
                }
                Ok(said) if said["error"].is_null() => return true,
                _ => assert!(!ended, "the daemon did not start: {said:?}\n{}", served.messages()),
            }
            false
        });
        served
    }

    fn messages(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    #[track_caller]
    pub fn kill(self) {
        self.kill_and(|| ());
    }

    /// Calls `meanwhile` when it can run no more of its own code, but may still be in a system call.
    #[track_caller]
    pub fn kill_and(mut self, meanwhile: impl FnOnce()) {
        assert_eq!(self.child.try_wait().unwrap(), None, "it had ended: {}", self.messages());
        self.child.kill().unwrap();
        meanwhile();
        self.child.wait().unwrap();
        assert!(!self.messages().contains("panicked"), "{}", self.messages());
    }

    #[track_caller]
    pub fn shut_down(mut self) {
        self.child.stdin = None;
        eventually("the daemon to end", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success(), "{}", self.messages());
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
