//! What both gateways do with the daemon: have a request judged, and say that its answer was handed over.
//!
//! The HTTP gateway runs in the launcher, which opens the vault and makes the reads that the daemon has cleared. So a
//! download passes no thread that a stop needs. Writes are sent by the daemon. A grant, and not the policy, gives a
//! host to an account, since a grant already has an expiry, bounds and revocation.

mod told;

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use checkrein_actors::api::{AnswerDelivered, Call, Relay, ReportTool};
use checkrein_adapters::gateway::{GiveUp, Relaying, Told};
use checkrein_events::event::Outcome;
use checkrein_events::{Code, Error, MissionId, Name, Result};
use serde_json::{Map, Value};

use crate::Client;
use crate::hook::Launched;

const IDLE_MAX: usize = 8;
/// Reads wait for their reports once this many are behind.
const REPORTS_BEHIND_MAX: usize = 1_024;
const NOTE_PATIENCE: Duration = Duration::from_secs(10);

/// One agent's connections to the daemon.
pub(crate) struct Daemon {
    pub launched: Launched,
    idle: Mutex<Vec<Client>>,
}

fn is_lost(error: &Error) -> bool {
    error.is(Code::DaemonLost) || error.is(Code::ActorRestarted) || error.is(Code::ShuttingDown)
}

/// The daemon says nothing unasked, so anything to read is the end.
fn has_ended(client: &Client) -> bool {
    use rustix::net::{RecvFlags, recv};
    let peek = |socket| recv(socket, &mut [0; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT).err();
    client.socket().ok().and_then(peek) != Some(rustix::io::Errno::AGAIN)
}

impl Daemon {
    /// Makes a request that is safe to make again. It does so once if the connection is lost.
    ///
    /// The error says whether the daemon may have had the request.
    pub fn call<C: Call>(&self, request: &C, give_up: &GiveUp) -> Result<C::Reply, (Error, bool)> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        // One that the daemon has closed meanwhile has had nothing sent on it, and must not be taken for a loss.
        idle.take_if(|it| has_ended(it));
        let mut was_lost = false;
        loop {
            let mut client = idle
                .take()
                .map_or_else(|| self.launched.connect(), Ok)
                .map_err(|it| (it, was_lost))?;
            if !give_up.watch(client.socket().ok()) {
                return Err((
                    Error::failed("given_up", "the client gave up", "Ask again."),
                    was_lost,
                ));
            }
            let answer = client.call(request);
            match (answer, give_up.watch(None)) {
                (Err(error), is_wanted) if is_lost(&error) && (was_lost || !is_wanted) => {
                    return Err((error, true));
                }
                (Err(error), _) if is_lost(&error) => was_lost = true,
                (answer, is_open) => {
                    let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
                    if is_open && idle.len() < IDLE_MAX {
                        idle.push(client);
                    }
                    return answer.map_err(|error| (error, was_lost));
                }
            }
        }
    }
}

pub(crate) struct Relayer {
    pub daemon: Arc<Daemon>,
    reports: mpsc::SyncSender<Report>,
}

enum Report {
    Read(ReportTool),
    /// It is answered once all before it have been made.
    Flush(mpsc::Sender<()>),
}

/// Waits for the reports on reads that are still to be made.
pub(crate) struct Flush(mpsc::SyncSender<Report>);

impl Flush {
    pub fn wait(&self) {
        let (done, until_done) = mpsc::channel();
        let _ = self.0.try_send(Report::Flush(done));
        let _ = until_done.recv_timeout(NOTE_PATIENCE / 5);
    }
}

impl Relayer {
    pub fn new(launched: Launched) -> Self {
        let daemon = Arc::new(Daemon { launched, idle: Mutex::default() });
        let ((reports, to_make), reporter) =
            (mpsc::sync_channel(REPORTS_BEHIND_MAX), Arc::clone(&daemon));
        // A read's client does not wait for this. One that is not reported stays unknown.
        std::thread::spawn(move || {
            for report in to_make {
                match report {
                    Report::Read(report) => drop(reporter.call(&report, &GiveUp::default())),
                    Report::Flush(done) => drop(done.send(())),
                }
            }
        });
        Self { daemon, reports }
    }

    pub fn flush(&self) -> Flush {
        Flush(self.reports.clone())
    }
}

impl Relaying for Relayer {
    fn relay(&self, account: &Name, arguments: Map<String, Value>, give_up: &GiveUp) -> Told {
        let relay = Relay { account: account.clone(), arguments, wait: self.daemon.launched.wait };
        match self.daemon.call(&relay, give_up) {
            Ok(relayed) => told::of_relayed(relayed),
            Err((error, may_have_arrived)) => told::of_error(&error, may_have_arrived),
        }
    }

    fn report(&self, use_id: String, answered: Result<String, String>) {
        let (outcome, evidence) =
            answered.map_or_else(|why| (Outcome::Failed, why), |said| (Outcome::Succeeded, said));
        let _ = self.reports.send(Report::Read(ReportTool {
            use_id,
            outcome,
            evidence: format!("{evidence:.500}"),
        }));
    }

    /// If this is not recorded, the next identical write is given this answer again, and is told so.
    fn delivered(&self, mission: MissionId) {
        let _ = self.daemon.call(&AnswerDelivered { mission }, &GiveUp::default());
    }
}
