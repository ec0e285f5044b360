//! Waiting for a command that has been started: for its end, for its timeout, or for a service to be up.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::format_duration;
use tokio::sync::Notify;

use super::evidence::AFTER_A_STOP;
use super::pipes::Pipes;
use super::run::Run;
use crate::shown::quoted;
use crate::{Channel, Output, Reply, Service};

/// Passes output on, and looks in it for the text that shows a service to be up.
struct Searching<'a> {
    output: &'a dyn Output,
    wanted: &'a [u8],
    /// The end of each stream, which may be the start of the text.
    ends: RefCell<[Vec<u8>; 2]>,
    is_found: Cell<bool>,
    found: Notify,
}

#[async_trait(?Send)]
impl Output for Searching<'_> {
    async fn write(&self, channel: Channel, bytes: &[u8]) {
        self.output.write(channel, bytes).await;
        if !self.wanted.is_empty() {
            let end = &mut self.ends.borrow_mut()[channel as usize];
            end.extend_from_slice(bytes);
            if memchr::memmem::find(end, self.wanted).is_some() {
                self.is_found.set(true);
                self.found.notify_one();
            }
            end.drain(..end.len().saturating_sub(self.wanted.len()));
        }
    }
}

/// What ended the wait.
enum Waited {
    Up,
    Ended(Reply),
    TimedOut(Reply),
}

pub(super) async fn until_reply(
    run: &Run,
    pipes: &mut Pipes,
    output: &dyn Output,
    service: Option<&Service>,
    timeout: Option<Duration>,
) -> Reply {
    let ready = service.and_then(|it| it.ready.as_deref());
    let wanted = ready.unwrap_or_default().as_bytes();
    let searching = Searching {
        output,
        wanted,
        ends: RefCell::default(),
        is_found: Cell::new(false),
        found: Notify::new(),
    };
    let seen = || ready.map_or("it started".into(), |it| format!("it wrote {}", quoted(it)));
    let up = async {
        run.until_started().await;
        if ready.is_some() {
            searching.found.notified().await;
        }
    };
    let run_out = async {
        let Some(timeout) = timeout else { return pending().await };
        tokio::time::sleep(timeout).await;
        timeout
    };
    let end = async {
        tokio::select! {
                    biased;
                    reply = run.reply() => Waited::Ended(reply),
                    () = up, if service.is_some() => Waited::Up,
        timeout = run_out => {
                        let was_stopped = run.stop_was_asked();
                        run.ask_to_stop();
                        let reply = run.reply().await;
                        Waited::TimedOut(if was_stopped { reply } else { timed_out(reply, timeout, run) })
                    }
                }
    };
    let waited = pipes.relay(&searching, end).await;
    [Channel::Stdout, Channel::Stderr]
        .into_iter()
        .zip(run.omitted())
        .for_each(|(it, bytes)| output.skip(it, bytes));
    let has_run = |reply: &Reply| matches!(reply.outcome, Outcome::Succeeded | Outcome::Failed);
    match waited {
        Waited::Up => was_up(format!("{}, and stays up for the steps after it", seen())),
        // Whether its end is heard of before its start is a matter of timing, which must not decide the outcome.
        Waited::Ended(reply) if service.is_some() && has_run(&reply) => {
            if ready.is_none() || searching.is_found.get() {
                return was_up(format!("{}, and has already ended: {}", seen(), reply.evidence));
            }
            let evidence = format!("the service ended before it was up: {}", reply.evidence);
            Reply { outcome: Outcome::Failed, evidence, ..reply }
        }
        Waited::Ended(reply) | Waited::TimedOut(reply) => reply,
    }
}

fn was_up(evidence: String) -> Reply {
    let result = Some(serde_json::json!({"stays_up": true}));
    Reply { stays_up: true, result, ..Reply::new(Outcome::Succeeded, evidence) }
}

/// The warden has seen every process end, so this is a known failure.
fn timed_out(mut reply: Reply, timeout: Duration, run: &Run) -> Reply {
    if reply.outcome == Outcome::Interrupted {
        let sent = run.signals_sent().unwrap_or_default();
        let ended = format!("it ran past its timeout of {}: {sent}", format_duration(timeout));
        reply.outcome = Outcome::Failed;
        reply.evidence = format!("{ended}; {}", reply.evidence.trim_start_matches(AFTER_A_STOP));
        reply
            .result
            .iter_mut()
            .for_each(|result| result["ended_by_adapter"] = ended.as_str().into());
    }
    reply
}
