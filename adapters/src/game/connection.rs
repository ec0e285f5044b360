//! An open game: one move at a time, each made once.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::content::Attachment;
use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Error, ReceiptId, Result};
use checkrein_iocalc::player::Fault;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::access::GameAccess;
use super::report::{self, Halt, Progress, UnknownMove};
use super::sight::Sight;
use super::step::{Play, TIMEOUT};
use super::{GameAdapter, research};
use crate::{
    Channel, Connection, Lookup, Observation, Output, Reading, Reply, Turn, Unsettled, Work,
};

/// After a stop, a move that was already sent gets this long to answer, so that its outcome need not be unknown.
const STOP_GRACE: Duration = Duration::from_millis(250);
const SCREENSHOT_PATIENCE: Duration = Duration::from_secs(3);
/// For a page that shows its result some time after the click.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// The latest turn.
enum Last {
    Sending,
    Known,
    /// With what could settle it, if anything could.
    Unknown(Option<UnknownMove>),
}

pub(super) struct GameConnection {
    adapter: GameAdapter,
    access: Box<dyn GameAccess>,
    /// Seen by `check`, for the send that follows it.
    before: RefCell<Option<Sight>>,
    last: RefCell<Option<(ReceiptId, Last)>>,
    stopping: Cell<bool>,
    stop: Notify,
}

impl GameConnection {
    pub fn new(adapter: GameAdapter, access: Box<dyn GameAccess>) -> Self {
        Self {
            adapter,
            access,
            before: RefCell::default(),
            last: RefCell::default(),
            stopping: Cell::new(false),
            stop: Notify::new(),
        }
    }

    fn play_of(&self, turn: &Turn) -> Result<Play> {
        Play::read(self.adapter, turn.capability.as_str(), &turn.arguments)
    }

    async fn play(&self, play: &Play, progress: &RefCell<Progress>) -> Result<(), Fault> {
        let before_send = || match self.stopping.get() {
            true => Err(Fault::NotSent("it was stopped".into())),
            false => {
                progress.borrow_mut().unconfirmed = true;
                Ok(())
            }
        };
        for call in &play.calls {
            let called = self.access.call(call, play.timeout, &before_send).await;
            progress.borrow_mut().answer = called.as_ref().ok().cloned().flatten();
            let carried_out = match called {
                Ok(Some(answer)) => report::check_accepted(call, &answer),
                Ok(None) => self.await_season(progress).await,
                Err(fault) => Err(fault),
            };
            progress.borrow_mut().unconfirmed &= matches!(carried_out, Err(Fault::Unknown(_)));
            carried_out?;
            progress.borrow_mut().done += 1;
        }
        if play.is_move() && progress.borrow().after.is_none() {
            let after = self.access.look().await?;
            progress.borrow_mut().after = Some(after);
        }
        Ok(())
    }

    /// Looks until the page shows a new season or a refusal. A look may fail while the page is loading again.
    async fn await_season(&self, progress: &RefCell<Progress>) -> Result<(), Fault> {
        loop {
            if let Ok(now) = self.access.look().await {
                let progress = &mut *progress.borrow_mut();
                let now = progress.after.insert(now);
                match &progress.before {
                    Some(before) if now.follows(before) => return Ok(()),
                    Some(before) if now.refused_since(before) => {
                        return Err(Fault::Refused(
                            "the page did not understand the command".into(),
                        ));
                    }
                    Some(before) => {
                        now.leap_from(before).map_or(Ok(()), |leap| Err(Fault::Unknown(leap)))?
                    }
                    None => {}
                }
            }
            tokio::select! {
                () = sleep(LOOK_INTERVAL) => {}
                why = self.access.ended() => return Err(Fault::Unknown(why)),
            }
        }
    }

    async fn attach_screenshot(&self, reply: &mut Reply) {
        match timeout(SCREENSHOT_PATIENCE, self.access.screenshot()).await {
            Ok(Some(png)) => reply.attachments.push(Attachment {
                name: "screenshot.png".into(),
                media_type: "image/png".into(),
                bytes: png.into(),
            }),
            _ => reply.evidence += "; the browser gave no screenshot",
        }
    }

    /// Looks at the game for a sign that nothing more will come of the move in `doubt`, or that it is simply at rest.
    async fn look_at_rest(&self, doubt: Option<&UnknownMove>) -> Observation {
        let ceased = |evidence| Observation::Ceased { evidence, age: Duration::ZERO };
        match (self.access.look().await, doubt) {
            (Err(fault), None) => Observation::Active(format!(
                "no move is in doubt, so answer `applied`, but the game could not be read: {fault}"
            )),
            (Err(fault), Some(_)) => {
                Observation::Active(format!("the game could not be read: {fault}"))
            }
            (Ok(now), None) => {
                ceased(format!("the game rests at season {}, and no move is under way", now.season))
            }
            (Ok(now), Some(UnknownMove { before, command, .. })) => {
                let unseen = || {
                    Observation::Active(format!(
                        "the game, at season {}, does not show the move, which may still be on its way",
                        now.season
                    ))
                };
                let proof = now.proof_of_season(before, command.as_deref()).map(ceased);
                proof
                    .or_else(|| now.leap_from(before).map(Observation::Unknowable))
                    .unwrap_or_else(unseen)
            }
        }
    }
}

#[async_trait(?Send)]
impl Connection for GameConnection {
    async fn check(&self, turn: &Turn) -> Result<()> {
        let play = self.play_of(turn)?;
        if play.is_move() {
            let looked = timeout(play.timeout.max(TIMEOUT), self.access.look()).await;
            let before = looked
                .unwrap_or_else(|_| Err(Fault::NotSent("it did not answer".into())))
                .map_err(|fault| {
                    let message = format!("the game could not be read before the move: {fault}");
                    Error::failed(
                        "game_unreadable",
                        message,
                        "Check that the game is running, and that its certificate is valid if it has one.",
                    )
                })?;
            self.before.replace(Some(before));
        }
        Ok(())
    }

    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply {
        let play = match self.play_of(turn) {
            Ok(play) => play,
            Err(error) => return Reply::new(Outcome::NotSent, error.to_string()),
        };
        self.stopping.set(false);
        let _sending = Sending::begin(&self.last, turn.receipt);
        let before = self.before.take().filter(|_| play.is_move());
        let (progress, stopped) =
            (RefCell::new(Progress { before, ..Progress::default() }), self.stop.notified());
        let halt = tokio::select! {
            biased;
            played = self.play(&play, &progress) => played.err().map(|fault| match fault {
                Fault::NotSent(_) if self.stopping.get() => Halt::Stopped,
                fault => Halt::Fault(fault),
            }),
            () = sleep(play.timeout) => Some(Halt::TimedOut),
            () = async { stopped.await; sleep(STOP_GRACE).await } => Some(Halt::Stopped),
        };
        let mut reply = report::reply(&play, progress.take(), halt);
        let unknown = reply.outcome == Outcome::Unknown;
        if play.screenshot || unknown && self.adapter == GameAdapter::Browser {
            self.attach_screenshot(&mut reply).await;
        }
        let result = reply.result.as_ref();
        let told = result.filter(|_| reply.outcome == Outcome::Succeeded);
        if let Some(text) = told.and_then(|result| report::text_for_people(&play, result)) {
            output.write(Channel::Stdout, format!("{}\n", text.trim_end()).as_bytes()).await;
        }
        let last = match unknown {
            true => Last::Unknown(result.and_then(UnknownMove::of)),
            false => Last::Known,
        };
        self.last.replace(Some((turn.receipt, last)));
        reply
    }

    async fn stop(&self, _: Work) {
        self.stopping.set(true);
        self.stop.notify_waiters();
    }

    async fn observe(&self, work: Work) -> Observation {
        let doubt = match (&*self.last.borrow(), work.turn) {
            (Some((_, Last::Sending)), _) => {
                return Observation::Active("a move is under way".into());
            }
            (_, None) => None,
            (Some((last, Last::Known)), Some(turn)) if *last == turn => None,
            (Some((last, Last::Unknown(Some(doubt)))), Some(turn)) if *last == turn => {
                Some(doubt.clone())
            }
            _ => {
                return Observation::Unknowable(
                    "the game cannot show whether that request is still on its way".into(),
                );
            }
        };
        tokio::select! {
            biased;
            why = self.access.ended() => match doubt {
                None => Observation::Ceased { evidence: why, age: Duration::ZERO },
                Some(_) => Observation::Unknowable(format!("{why}; its move may still be on its way, and a new `connect` looks for it on the page")),
            },
            seen = self.look_at_rest(doubt.as_ref()) => seen,
        }
    }

    async fn look_up(&self, turn: &Unsettled) -> Option<Lookup> {
        let UnknownMove { before, command, .. } = UnknownMove::of(turn.result.as_ref()?)?;
        let evidence =
            self.access.look().await.ok()?.proof_of_season(&before, command.as_deref())?;
        Some(Lookup { finding: Finding::Applied, evidence })
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        let answer = self.access.call(&research::call(path)?, TIMEOUT, &|| Ok(())).await.map_err(
            |fault| {
                Error::unavailable(
                    "game_unreadable",
                    format!("the game could not be read: {fault}"),
                    "Check that it is running.",
                )
            },
        )?;
        Ok(research::reading(path, answer.unwrap_or_default()))
    }

    async fn lost(&self) -> String {
        self.access.ended().await
    }
}

/// Leaves the turn unknown if its send is dropped part way.
struct Sending<'a>(&'a RefCell<Option<(ReceiptId, Last)>>);

impl<'a> Sending<'a> {
    fn begin(last: &'a RefCell<Option<(ReceiptId, Last)>>, receipt: ReceiptId) -> Self {
        last.replace(Some((receipt, Last::Sending)));
        Self(last)
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if let Some((_, last @ Last::Sending)) = &mut *self.0.borrow_mut() {
            *last = Last::Unknown(None);
        }
    }
}
