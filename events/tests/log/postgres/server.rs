//! A private PostgreSQL server, which ends with the thread that started it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use checkrein_events::store::Database;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// As `scripts/postgres` sets it.
pub const PASSWORD: &str = "not-a-secret";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Postgres {
    pub folder: TempDir,
    port: String,
    server: Option<Child>,
}

fn script() -> PathBuf {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.map(|folder| folder.join("scripts/postgres")).find(|path| path.exists()).unwrap()
}

impl Postgres {
    pub fn start() -> Self {
        Self::start_in(TempDir::with_prefix("checkrein-postgres-").unwrap())
    }

    /// Starts it on the `data` in `folder`, if there is any.
    pub fn start_in(folder: TempDir) -> Self {
        let mut postgres = Self { folder, port: String::new(), server: None };
        postgres.restart(&[]);
        postgres
    }

    /// Starts a replica that follows it.
    pub fn replica(&self) -> Self {
        let folder = TempDir::with_prefix("checkrein-postgres-").unwrap();
        let mut copy = Command::new("pg_basebackup");
        copy.args([
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--no-manifest",
            "-d",
        ]);
        let copied =
            copy.arg(self.url()).arg("-D").arg(folder.path().join("data")).output().unwrap();
        assert!(copied.status.success(), "{}", String::from_utf8_lossy(&copied.stderr));
        Self::start_in(folder)
    }

    /// Ends it as a crash would: nothing more is committed, answered or written out.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = kill_process(Pid::from_child(&server), Signal::QUIT);
            server.wait().unwrap();
        }
    }

    /// Crashes it if it runs, and starts it with `settings`.
    pub fn restart(&mut self, settings: &[&str]) {
        self.crash();
        let port = settings.iter().find_map(|setting| setting.strip_prefix("port="));
        self.port = port.unwrap_or("5432").into();
        let log = self.folder.path().join("server.log");
        let mut command = Command::new(script());
        command.arg(self.folder.path()).args(settings).stderr(File::create(&log).unwrap());
        self.server = Some(command.spawn().unwrap());
        let began = Instant::now();
        while self.database().partitions().is_err_and(|error| error.code == "store_unreachable") {
            let ended = self.server.as_mut().unwrap().try_wait().unwrap().is_some();
            assert!(!ended && began.elapsed() < PATIENCE, "{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn url(&self) -> String {
        let (folder, port) = (self.folder.path().display(), &self.port);
        format!("postgres://checkrein:{PASSWORD}@/postgres?host={folder}&port={port}")
    }

    pub fn database(&self) -> Database {
        Database::parse(&self.url()).unwrap()
    }

    fn psql(&self) -> Command {
        let mut psql = Command::new("psql");
        psql.args(["-XAqt", "-v", "ON_ERROR_STOP=1", &self.url()]);
        psql
    }

    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        let ran = self.psql().args(["-c", statement]).output().unwrap();
        assert!(ran.status.success(), "{statement}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap().trim().into()
    }

    /// Waits until some session meets `condition`, on the columns of `pg_stat_activity`.
    #[track_caller]
    pub fn await_session(&self, condition: &str) {
        let (began, found) =
            (Instant::now(), format!("SELECT 1 FROM pg_stat_activity WHERE {condition}"));
        while self.sql(&found).is_empty() {
            assert!(began.elapsed() < PATIENCE, "no session has {condition}");
        }
    }

    /// Runs `statement` in a transaction that stays open until the result is dropped.
    pub fn hold(&self, statement: &str) -> Held {
        let mut psql = self.psql().stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let script = format!("BEGIN; {statement}; SET application_name = holder;\n");
        psql.stdin.as_mut().unwrap().write_all(script.as_bytes()).unwrap();
        self.await_session("application_name = 'holder'");
        Held(psql)
    }
}

pub struct Held(Child);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
