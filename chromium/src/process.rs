//! Chromium's processes, from their start to their end.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use checkrein_adapters::os::pidfd::ProcessHandle;
use checkrein_events::{Error, Result, visible};
use headless_chrome::LaunchOptions;
use rustix::event::Timespec;
use rustix::process::{Pid, Signal, geteuid, kill_process, kill_process_group};
use tokio::sync::{oneshot, watch};

use super::Chromium;
use super::launcher::{LauncherJob, failure_file};

/// How long a Chromium that is being closed gets to save its profile.
const CLOSE_PATIENCE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
/// headless_chrome would otherwise log an error after half a minute in which nothing passed through it.
const NEVER_IDLE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// Beside headless_chrome's own, which already turn off background networking, sync and extensions.
const FLAGS: [&str; 9] = [
    // WebRTC sends datagrams without asking the resolver.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--no-startup-window",
    "--no-proxy-server",
    "--no-pings",
    "--disable-quic",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--mute-audio",
    // A page's saved game should outlast a crash.
    "--enable-aggressive-domstorage-flushing",
];

/// Says why a Chromium ended, once it has. Two are equal if they are of the same one.
#[derive(Clone)]
pub struct Ended(watch::Receiver<Option<String>>);

impl Ended {
    /// Resolves, to the reason, once Chromium has ended.
    pub async fn wait(&self) -> String {
        let mut news = self.0.clone();
        let why = news.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        // With no reason given, the thread that started Chromium has ended, and that kills Chromium too.
        why.unwrap_or_else(|| "Chromium was ended".into())
    }
}

impl PartialEq for Ended {
    fn eq(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}

/// A Chromium, which is closed when this is dropped.
pub(super) struct Process {
    started: oneshot::Receiver<Result<String>>,
    kill: mpsc::Sender<String>,
    ended: Ended,
}

impl Process {
    pub fn start(chromium: &Chromium, folder: &Path, hosts: &[String]) -> Self {
        let ((tell_started, started), (kill, killed)) = (oneshot::channel(), mpsc::channel());
        let (tell_ended, ended) = watch::channel(None);
        let launch =
            Launch { chromium: chromium.clone(), folder: folder.into(), hosts: hosts.into() };
        // A parent-death signal comes when the parent's *thread* ends, so this one stays for as long as Chromium.
        let _ = std::thread::Builder::new().name("browser".into()).spawn(move || {
            match launch.start() {
                Err(error) => drop(tell_started.send(Err(error))),
                Ok(running) => {
                    let _ = tell_started.send(Ok(running.browser.get_ws_url()));
                    let why = running.end(killed.recv().ok());
                    remove_singleton(&launch.profile());
                    tell_ended.send_replace(Some(why));
                }
            }
        });
        Self { started, kill, ended: Ended(ended) }
    }

    /// The address of its DevTools socket, once it has one.
    pub async fn socket(&mut self) -> Result<String> {
        (&mut self.started).await.unwrap_or_else(|_| Err(not_started("its thread failed")))
    }

    pub fn ended(&self) -> Ended {
        self.ended.clone()
    }

    pub fn kill(self, why: String) {
        let _ = self.kill.send(why);
    }
}

fn not_started(why: impl std::fmt::Display) -> Error {
    Error::unavailable(
        "browser_failed",
        format!("Chromium did not start: {why}"),
        "Check that it runs for this user, or name another with `browser` in the home's config.toml.",
    )
}

/// What is needed to start one Chromium.
struct Launch {
    chromium: Chromium,
    folder: PathBuf,
    hosts: Vec<String>,
}

impl Launch {
    fn profile(&self) -> PathBuf {
        self.folder.join("profile")
    }

    fn start(&self) -> Result<Running> {
        let (program, folder) = (self.chromium.find()?, self.folder.clone());
        // The account's last Chromium may still be closing.
        let lock = File::create(folder.join("browser.lock")).map_err(not_started)?;
        lock.lock().map_err(not_started)?;
        remove_singleton(&self.profile());
        let failure = failure_file(&folder);
        let _ = fs::remove_file(&failure);
        // This also fails for a path that is not UTF-8, on which headless_chrome would panic.
        let job = LauncherJob::Launch { program, folder, parent: std::process::id() };
        let job = job.variable().map_err(not_started)?;
        let confinement = confinement(&self.hosts);
        let browser = headless_chrome::Browser::new(LaunchOptions {
            path: Some(self.chromium.launcher.clone()),
            process_envs: Some([job].into()),
            user_data_dir: Some(self.profile()),
            sandbox: !geteuid().is_root(),
            ignore_certificate_errors: false,
            port: Some(0),
            window_size: Some((1280, 1000)),
            idle_browser_timeout: NEVER_IDLE,
            args: FLAGS.into_iter().chain([confinement.as_str()]).map(OsStr::new).collect(),
            ignore_default_args: vec![OsStr::new("--disable-popup-blocking")],
            ..LaunchOptions::default()
        });
        let browser = browser.map_err(|error| match fs::read_to_string(&failure) {
            Ok(said) => not_started(format_args!("{:.600}", visible(failure_reason(&said)))),
            Err(_) => not_started(error),
        })?;
        let pid = browser.get_process_id().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        Ok(Running {
            browser,
            pid: pid.ok_or_else(|| not_started("it has no process"))?,
            _lock: lock,
        })
    }
}

/// Chromium asks its resolver even about a numeric address, so this holds for every request and socket but WebRTC's.
fn confinement(hosts: &[String]) -> String {
    let excluded = hosts.iter().map(|host| format!(", EXCLUDE {}", host.trim_matches(['[', ']'])));
    format!("--host-resolver-rules=MAP * ^NOTFOUND{}", excluded.collect::<String>())
}

fn failure_reason(said: &str) -> &str {
    let mut lines = said.lines().filter(|line| !line.trim().is_empty());
    let fatal = lines.clone().find(|line| line.contains("FATAL") || line.contains("sandbox"));
    fatal.or_else(|| lines.next_back()).unwrap_or("it ended without a word")
}

/// A killed Chromium leaves its claim on the profile behind, and a socket in the temporary folder.
fn remove_singleton(profile: &Path) {
    let socket = fs::read_link(profile.join("SingletonSocket")).ok();
    let elsewhere = socket.as_deref().and_then(Path::parent);
    for folder in elsewhere.into_iter().chain([profile]) {
        for name in ["SingletonSocket", "SingletonCookie", "SingletonLock"] {
            let _ = fs::remove_file(folder.join(name));
        }
    }
    let _ = elsewhere.map(fs::remove_dir);
}

struct Running {
    browser: headless_chrome::Browser,
    /// The process is not reaped until `browser` is dropped, so until then no other process can be given this id.
    pid: Pid,
    _lock: File,
}

impl Running {
    /// Kills Chromium because of `failure`, or else closes it. It returns what happened.
    fn end(&self, failure: Option<String>) -> String {
        let pid = self.pid;
        let handle = ProcessHandle::open(pid);
        let await_exit = |timeout| handle.iter().for_each(|handle| handle.await_exit(timeout));
        if failure.is_none() && kill_process(pid, Signal::TERM).is_ok() {
            await_exit(Some(&CLOSE_PATIENCE));
        }
        let _ = kill_process_group(pid, Signal::KILL);
        await_exit(None);
        let why = failure.unwrap_or_else(|| "Chromium was closed".into());
        format!("{why}; its process {pid} has exited, and the rest of its group was killed")
    }
}
