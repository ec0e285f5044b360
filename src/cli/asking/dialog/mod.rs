//! Which question shows, and what each key does to it. It has no I/O, and time is an argument.
//!
//! A key must be meant for the question that it answers. So a blank screen, the curtain, comes before each question and
//! stays until the keyboard is quiet, and a key counts only if it stands alone and is not part of a word.

mod input;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use checkrein_events::visible;

use super::frame::{self, Foot, Layout};
use super::keys::{Input, Key};
use super::question::{Answer, Question, Questions};
use super::signing::{Decided, Decision};
use super::terminal::Size;
use crate::render;

/// How often an open dialog needs [`Dialog::tick`].
pub(in crate::cli) const TICK: Duration = Duration::from_millis(25);
/// Someone who has pressed no key for this long has stopped typing. A held key begins to repeat sooner.
const QUIET: Duration = Duration::from_millis(700);
/// Time for a person to see that the screen has changed.
const CURTAIN: Duration = Duration::from_millis(400);
/// An answer that another letter follows within this time was the beginning of a word.
const ALONE: Duration = Duration::from_millis(200);
/// How long a terminal has to confirm that the curtain is showing. Not every one does.
const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Place {
    /// In an agent's terminal.
    Launch,
    Inbox,
}

/// What the dialog's owner has to do about an input.
#[derive(Debug)]
pub(in crate::cli) enum Effect {
    /// The input was not for the dialog.
    PassOn,
    Decide(Decision),
    /// Ctrl-C, or `q` in the inbox.
    Quit,
    Suspend,
    /// Show the agent's screen until the next key.
    Look,
}

enum Stage {
    /// Until the first question has shown, keys are still meant for whatever was there before.
    Curtain {
        until: Instant,
        passes_keys: bool,
        note: &'static str,
    },
    Asking,
    /// The key of this answer was pressed, and has yet to stand alone.
    Pressed {
        answer: Answer,
        at: Instant,
    },
    Reason {
        text: String,
        rejects: Questions,
    },
    Sent,
}

impl Stage {
    fn between_questions(note: &'static str, now: Instant) -> Self {
        Self::Curtain { until: now + QUIET, passes_keys: false, note }
    }
}

struct Shown {
    question: Arc<Question>,
    layout: Layout,
    top: usize,
    stage: Stage,
}

pub(in crate::cli) struct Dialog {
    place: Place,
    size: Size,
    in_colour: bool,
    waiting: Questions,
    /// The ids of those that were answered or skipped.
    passed: HashSet<String>,
    shown: Option<Shown>,
    notice: String,
    /// Until when the person counts as typing.
    typing_until: Instant,
    /// The key that gave the last answer, for as long as it may be repeating.
    answered_with: Option<Key>,
    /// The cursor's position that the terminal was asked to confirm, and until when that is waited for.
    awaited: Option<(Input, Instant)>,
    made_at: Instant,
    drawn: String,
}

impl Dialog {
    pub fn new(place: Place, size: Size, now: Instant) -> Self {
        Self {
            place,
            size,
            in_colour: std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
            waiting: Vec::new(),
            passed: HashSet::new(),
            shown: None,
            notice: String::new(),
            typing_until: now,
            answered_with: None,
            awaited: None,
            made_at: now,
            drawn: String::new(),
        }
    }

    fn unanswered(&self) -> impl Iterator<Item = &Arc<Question>> {
        self.waiting.iter().filter(|it| !self.passed.contains(&it.id))
    }

    pub fn has_questions(&self) -> bool {
        self.unanswered().next().is_some()
    }

    pub fn is_open(&self) -> bool {
        self.shown.is_some()
    }

    pub fn is_typing(&self, now: Instant) -> bool {
        now < self.typing_until
    }

    /// Whether an input could be the dialog's, as a repeated answer or the terminal's confirmation is even after it closes.
    pub fn wants_input(&self, now: Instant) -> bool {
        self.is_open()
            || self.answered_with.is_some() && self.is_typing(now)
            || self.awaited.as_ref().is_some_and(|(_, until)| now < *until)
    }

    /// Takes the list of all that waits. A question that has left it goes away.
    pub fn set_waiting(&mut self, waiting: Questions, now: Instant) {
        self.waiting = waiting;
        if let Some(shown) = &self.shown
            && self.waiting.iter().all(|it| it.id != shown.question.id)
        {
            let is_ours = matches!(shown.stage, Stage::Sent);
            let note =
                if is_ours { "Done." } else { "That one was decided elsewhere, or has lapsed." };
            self.show_next(Stage::between_questions(note, now));
        }
    }

    /// Draws the curtain, and gives what to send to the terminal.
    ///
    /// It asks where the cursor is. Whatever comes before the reply was typed before the curtain showed, however slow the line.
    pub fn open(&mut self, now: Instant) -> String {
        // A program that asks the same of the terminal is unlikely to get the same reply.
        let nonce = now.duration_since(self.made_at).subsec_nanos();
        self.show_next(Stage::Curtain {
            until: now + CURTAIN,
            passes_keys: true,
            note: "A question is coming.",
        });
        self.redraw();
        let (row, column) = (
            2 + nonce % u32::from(self.size.rows - 1),
            1 + (nonce >> 10) % u32::from(self.size.columns),
        );
        self.awaited = Some((Input::Position(row, column), now + CONFIRMATION_PATIENCE));
        format!("{}\x1b[{row};{column}H\x1b[6n", self.draw().unwrap_or_default())
    }

    /// Takes the question off the screen. It still waits.
    pub fn close(&mut self) {
        self.shown = None;
    }

    /// Closes it, and gives a rejection of all that waits.
    pub fn reject_all(&mut self, reason: &str) -> Decision {
        let questions = self.rejectable();
        self.passed.extend(self.waiting.iter().map(|it| it.id.clone()));
        self.close();
        Decision { questions, answer: Answer::Reject, reason: Some(reason.into()) }
    }

    fn rejectable(&self) -> Questions {
        self.unanswered()
            .filter(|it| it.choices.iter().any(|it| it.answer == Answer::Reject))
            .cloned()
            .collect()
    }

    fn layout(&self, question: &Question) -> Layout {
        let other_keys = match self.place {
            Place::Inbox => "Tab skips   r rejects all that are left   q quits",
            Place::Launch if question.choices.is_empty() => "Tab goes back to the agent",
            Place::Launch => "v shows the agent's screen   Ctrl-C rejects and interrupts",
        };
        Layout::new(question, other_keys, self.size)
    }

    fn show_next(&mut self, stage: Stage) {
        self.notice.clear();
        let next = self.unanswered().next().cloned();
        self.shown =
            next.map(|question| Shown { layout: self.layout(&question), question, top: 0, stage });
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.redraw();
        if let Some(shown) = self.shown.take() {
            let layout = self.layout(&shown.question);
            self.shown = Some(Shown { top: shown.top.min(layout.last_top()), layout, ..shown });
        }
    }

    fn redraw(&mut self) {
        self.drawn.clear();
    }

    /// Takes what came of a decision. If it failed, the question is asked again.
    pub fn take_result(&mut self, Decided { item, answer, result }: &Decided, now: Instant) {
        let id = item.id();
        match result {
            Ok(()) => self.passed.insert(id.clone()),
            Err(_) => self.passed.remove(&id),
        };
        if self.shown.as_ref().is_some_and(|it| it.question.id == id) {
            let note = match (result, answer) {
                (Ok(()), Answer::Reject) => "Rejected.",
                (Ok(()), Answer::Approve(_)) => "Approved.",
                (Err(_), _) => "That failed.",
            };
            self.show_next(Stage::between_questions(note, now));
            if let Err(error) = result {
                self.notice = format!("That failed: {}", visible(&error.message));
            }
        }
    }

    /// Lets time pass. `has_output` says that the terminal has yet to take what was sent to it.
    pub fn tick(&mut self, now: Instant, has_output: bool) -> Option<Decision> {
        let is_quiet =
            !self.is_typing(now) && self.awaited.as_ref().is_none_or(|(_, until)| now >= *until);
        if is_quiet {
            self.answered_with = None;
        }
        let shown = self.shown.as_mut()?;
        match &mut shown.stage {
            Stage::Curtain { until, .. } if has_output => *until = (*until).max(now + CURTAIN),
            Stage::Curtain { until, .. } if now >= *until && is_quiet => {
                shown.stage = Stage::Asking
            }
            Stage::Pressed { answer, at } if now >= *at + ALONE => {
                let decision = Decision {
                    questions: vec![Arc::clone(&shown.question)],
                    answer: *answer,
                    reason: None,
                };
                return Some(self.sent(decision));
            }
            _ => {}
        }
        None
    }

    fn sent(&mut self, decision: Decision) -> Decision {
        self.notice = "Sending…".into();
        self.passed.extend(decision.questions.iter().map(|it| it.id.clone()));
        if let Some(shown) = &mut self.shown {
            shown.stage =
                if self.passed.contains(&shown.question.id) { Stage::Sent } else { Stage::Asking };
        }
        decision
    }

    /// What to send to the terminal, if the screen has changed since the last time.
    pub fn draw(&mut self) -> Option<String> {
        let Shown { question, layout, top, stage } = self.shown.as_ref()?;
        let place_in_queue = match self.unanswered().filter(|it| it.id != question.id).count() {
            0 => String::new(),
            others => format!("(1 of {}) ", others + 1),
        };
        let rows = match stage {
            Stage::Curtain { note, .. } => frame::curtain(note, self.size),
            Stage::Reason { text, rejects } => {
                let what =
                    if rejects.len() == 1 { "it".into() } else { format!("all {}", rejects.len()) };
                let prompt = format!(
                    "Type a reason if you like. {} rejects {what}, and {} goes back.",
                    render::bold("Enter"),
                    render::bold("Esc")
                );
                layout.rows(&place_in_queue, *top, Foot::Typing(&prompt, &visible(text)))
            }
            _ => layout.rows(&place_in_queue, *top, Foot::Keys(&self.notice)),
        };
        // Pastes are marked only from here on, since one that is passed on must come as its reader expects.
        let marks_pastes = if matches!(stage, Stage::Curtain { .. }) { "" } else { "\x1b[?2004h" };
        let drawn = marks_pastes.to_owned() + &frame::draw(&rows, self.size, self.in_colour);
        (drawn != self.drawn).then(|| {
            self.drawn.clone_from(&drawn);
            drawn
        })
    }
}
