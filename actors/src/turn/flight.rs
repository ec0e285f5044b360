//! A turn's time with the adapter, and the looking that follows a stop.

use std::rc::Rc;
use std::time::Duration;

use checkrein_adapters::{Channel, Observation, Reply, Turn, Work};
use checkrein_events::content::{Attachment, Refusal, Report};
use checkrein_events::event::{Cessation, Outcome};
use checkrein_events::{Error, Result, Timestamp, format_duration};
use futures_util::future::{join, join_all};
use tokio::time::Instant;

use super::link::Link;
use super::output::Sink;
use crate::contain::contained;
use crate::live::Gate;
use crate::mask::Mask;

const EVIDENCE_BYTES_MAX: usize = 16 << 10;
const RESULT_BYTES_MAX: usize = 1 << 20;
const ATTACHMENT_BYTES_MAX: usize = 8 << 20;
const LOOK_INTERVAL_MAX: Duration = Duration::from_millis(100);

/// The turn's outcome and its report, with whatever output there has been.
pub(super) fn land(sink: &Sink, reply: Result<Reply>) -> (Outcome, Report) {
    let mask = sink.mask();
    let (reply, refusal) = match reply
        .and_then(|mut reply| reply.refusal.take().map_or(Ok(reply), Err))
        .map_err(|error| mask.error(error))
    {
        Ok(reply) => (reply, None),
        Err(error) => {
            let refusal =
                Refusal { code: error.code.to_string(), hint: bounded(error.hint.clone()) };
            (Reply::new(Outcome::NotSent, error.message.clone()), Some(refusal))
        }
    };
    let mut evidence = bounded(mask.text(reply.evidence));
    let mut result = reply.result.map(|result| mask.json(result).to_string());
    if let Some(large) = result.take_if(|json| json.len() > RESULT_BYTES_MAX) {
        evidence += &format!("; its result of {} bytes was too large to keep", large.len());
    }
    let mut attachments = reply.attachments;
    let size = |file: &Attachment| file.name.len() + file.media_type.len() + file.bytes.len();
    if attachments.iter().map(size).sum::<usize>() > ATTACHMENT_BYTES_MAX {
        evidence += "; its files were too large to keep";
        attachments.clear();
    }
    let [stdout, stderr] = [Channel::Stdout, Channel::Stderr].map(|c| sink.finish(c));
    (reply.outcome, Report { evidence, result, refusal, stdout, stderr, attachments })
}

pub(super) fn bounded(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(EVIDENCE_BYTES_MAX));
    text
}

/// Sends `turn` if the adapter will have it and the gate is still open. An error means that it was not sent.
pub(super) async fn send(
    link: &Link,
    gate: &Gate,
    sink: &Sink,
    turn: Turn,
    may_send: impl FnOnce() -> bool,
) -> Result<Reply> {
    let opened = link.get().await?;
    sink.mask.get_or_init(|| Mask::new(&opened.credentials, turn.environment.as_ref()));
    contained(opened.connection.check(&turn)).await??;
    // Nothing may be awaited between passing the gate and beginning the send.
    if !may_send() || !gate.pass(turn.receipt) {
        return Ok(held_back());
    }
    let sent = contained(async { opened.connection.send(&turn, sink).await }).await;
    Ok(sent
        .unwrap_or_else(|_| Reply::new(Outcome::Unknown, "the adapter panicked during the send")))
}

pub(super) fn held_back() -> Reply {
    Reply::new(Outcome::NotSent, "it was stopped before the send began")
}

/// A service that a stop must reach.
pub(super) struct UpService {
    pub turn: u32,
    pub name: Option<String>,
    pub output: Option<Rc<Sink>>,
}

/// Like [`cease`], and at the same time for each of `services`.
pub(super) async fn cease_with(
    services: Vec<UpService>,
    link: Rc<Link>,
    work: Work,
    began: Timestamp,
    patience: Duration,
) -> (Cessation, String) {
    let look = |turn| cease(Rc::clone(&link), Work { turn, ..work }, began, patience);
    let of_services = services.iter().map(|it| look(Some(work.mission.receipt(it.turn))));
    let (own, of_services) = join(look(work.turn), join_all(of_services)).await;
    let named = services.into_iter().zip(of_services).map(|(service, (cessation, seen))| {
        let name =
            service.name.map_or(format!("of step {}", service.turn), |name| format!("`{name}`"));
        let last = service.output.map(|it| it.last_words()).filter(|it| !it.is_empty());
        let last = last.map(|it| format!("; its last output was: {it}")).unwrap_or_default();
        (cessation, format!("the service {name}: {seen}{last}"))
    });
    let worst = |(first, said): (Cessation, String), (next, seen): (Cessation, String)| {
        let cessation = match (first, next) {
            (Cessation::Observed(first), Cessation::Observed(next)) => {
                Cessation::Observed(first.max(next))
            }
            _ => Cessation::Unknown,
        };
        (cessation, format!("{said}. And {seen}"))
    };
    // With no turn at large, the first look has nothing to tell of but its own failure.
    let is_idle = work.turn.is_none() && own.0 != Cessation::Unknown;
    let all = (!is_idle).then(|| own.clone()).into_iter().chain(named).reduce(worst).unwrap_or(own);
    (all.0, bounded(all.1))
}

/// Asks `work` to stop, and looks until a fresh observation shows it at rest or `patience` runs out.
pub(super) async fn cease(
    link: Rc<Link>,
    work: Work,
    began: Timestamp,
    patience: Duration,
) -> (Cessation, String) {
    let asked = Instant::now();
    let mut mask = Mask::default();
    let mut last_seen = String::from("the account did not answer the request to stop");
    let looking = async {
        let opened = link.get().await?;
        mask = Mask::new(&opened.credentials, None);
        opened.connection.stop(work).await;
        last_seen = "the account took the request to stop, and then said nothing".into();
        let mut interval = Duration::ZERO;
        loop {
            match opened.connection.observe(work).await {
                Observation::Ceased { evidence, age } => match asked.elapsed().checked_sub(age) {
                    Some(after) => return Ok((Cessation::Observed(began.plus(after)), evidence)),
                    None => {
                        last_seen = format!("the only reading is from before the stop: {evidence}")
                    }
                },
                Observation::Active(evidence) => last_seen = evidence,
                Observation::Unknowable(evidence) => return Ok((Cessation::Unknown, evidence)),
            }
            match interval {
                Duration::ZERO => tokio::task::yield_now().await,
                _ => tokio::time::sleep(interval).await,
            }
            interval = (interval * 2).clamp(Duration::from_millis(1), LOOK_INTERVAL_MAX);
        }
    };
    let looked = tokio::time::timeout(patience, contained(looking)).await;
    let unreachable =
        |error: Error| (Cessation::Unknown, format!("it could not be looked at: {error}"));
    let (cessation, evidence) = match looked {
        Ok(looked) => looked.flatten().unwrap_or_else(unreachable),
        Err(_) => (Cessation::Unknown, format!("after {}, {last_seen}", format_duration(patience))),
    };
    (cessation, bounded(mask.text(evidence)))
}
