//! What stands around a real server: a replica, a pooler, and a host that hangs.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use checkrein_events::store::Database;
use rustix::process::{Pid, Signal, kill_process};

use super::Postgres;
use super::server::PASSWORD;

/// Changes one of the server's settings, and waits until new sessions have it.
pub fn configure(postgres: &Postgres, name: &str, value: &str) {
    postgres.sql(&format!("ALTER SYSTEM SET {name} = '{value}'"));
    postgres.sql("SELECT pg_reload_conf()");
    postgres.await_session(&format!("current_setting('{name}') = '{value}'"));
}

/// A replica without which `primary` acknowledges no commit.
pub fn synchronous_replica(primary: &Postgres) -> Postgres {
    let replica = primary.replica();
    configure(primary, "synchronous_standby_names", "*");
    primary.await_session("EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')");
    replica
}

/// A database that lists both servers as its hosts.
pub fn both(first: &Postgres, second: &Postgres, options: &str) -> Database {
    let [first, second] = [first, second].map(|it| it.folder.path().display());
    let url = format!("postgres://checkrein:{PASSWORD}@/postgres?host={first},{second}{options}");
    Database::parse(&url).unwrap()
}

/// A server whose processes are all stopped until this is dropped. The kernel still accepts connections for it.
pub struct Frozen(Vec<Pid>);

pub fn freeze(postgres: &Postgres) -> Frozen {
    let stop = |pid: &str| {
        let pid = Pid::from_raw(pid.parse().unwrap()).unwrap();
        kill_process(pid, Signal::STOP).ok().map(|()| pid)
    };
    let file = fs::read_to_string(postgres.folder.path().join("data/postmaster.pid")).unwrap();
    let first = file.lines().next().unwrap();
    let mut stopped = vec![stop(first).unwrap()];
    let children = fs::read_to_string(format!("/proc/{first}/task/{first}/children")).unwrap();
    stopped.extend(children.split_whitespace().filter_map(stop));
    Frozen(stopped)
}

impl Drop for Frozen {
    fn drop(&mut self) {
        for pid in &self.0 {
            let _ = kill_process(*pid, Signal::CONT);
        }
    }
}

/// PgBouncer in front of a server. All the clients of each of its databases share one session.
pub struct Pooler {
    process: Child,
    folder: String,
}

impl Pooler {
    pub fn start(postgres: &Postgres) -> Self {
        let folder = postgres.folder.path();
        let shown = folder.display().to_string();
        let settings = format!(
            "[databases]\n\
             transactions = host={shown} dbname=postgres pool_mode=transaction\n\
             statements = host={shown} dbname=postgres pool_mode=statement\n\
             [pgbouncer]\nunix_socket_dir = {shown}\nlisten_port = 6432\ndefault_pool_size = 1\n\
             auth_type = scram-sha-256\nauth_file = {shown}/users\nserver_login_retry = 0\n"
        );
        fs::write(folder.join("pooler.ini"), settings).unwrap();
        fs::write(folder.join("users"), format!("\"checkrein\" \"{PASSWORD}\"\n")).unwrap();
        let (owner, log) = (folder.metadata().unwrap(), folder.join("pooler.log"));
        let mut command = Command::new("setpriv");
        // It refuses to run as root, and Debian keeps it off other users' PATH.
        if rustix::process::geteuid().is_root() {
            command
                .arg(format!("--reuid={}", owner.uid()))
                .arg("--regid=65534")
                .arg("--clear-groups");
        }
        command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
        command.args(["--pdeathsig=KILL", "pgbouncer"]).arg(folder.join("pooler.ini"));
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let (mut pooler, began) = (Self { process, folder: shown }, Instant::now());
        while pooler.database("transactions").partitions().is_err() {
            let is_running = pooler.process.try_wait().unwrap().is_none();
            assert!(
                is_running && began.elapsed().as_secs() < 60,
                "{}",
                fs::read_to_string(&log).unwrap()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        pooler
    }

    pub fn url(&self, name: &str) -> String {
        format!("postgres://checkrein:{PASSWORD}@/{name}?host={}&port=6432", self.folder)
    }

    pub fn database(&self, name: &str) -> Database {
        Database::parse(&self.url(name)).unwrap()
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
