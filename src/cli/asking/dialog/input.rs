//! What each key does.

use std::sync::Arc;
use std::time::Instant;

use super::{CURTAIN, Dialog, Effect, Place, QUIET, Shown, Stage};
use crate::cli::asking::keys::{Input, Key};
use crate::cli::asking::question::{Answer, Item};
use crate::cli::asking::signing::Decision;

const REASON_CHARS_MAX: usize = 500;
const NOT_AN_ANSWER: &str = "That was not taken as an answer. Pause, and then press one key.";

impl Dialog {
    pub fn take_input(&mut self, input: &Input, now: Instant) -> Option<Effect> {
        if self.awaited.take_if(|(position, _)| position == input).is_some() {
            match self.shown.as_mut().map(|it| &mut it.stage) {
                Some(Stage::Curtain { until, .. }) => *until = now + CURTAIN,
                // It came so late that the question has only just appeared.
                Some(stage @ (Stage::Asking | Stage::Pressed { .. })) => {
                    *stage = Stage::between_questions("", now)
                }
                _ => {}
            }
            return None;
        }
        let key = match input {
            Input::Position(..) | Input::Report => return Some(Effect::PassOn),
            Input::Mouse | Input::Release => {
                return (!self.is_open() && self.answered_with.is_none()).then_some(Effect::PassOn);
            }
            Input::Key(key) => *key,
            Input::Pasted(_) => Key::Other,
        };
        let (was_typing, quiet_before) = (self.is_typing(now), self.typing_until);
        self.typing_until = now + QUIET;
        // Enter often follows an answer out of habit, and could accept a prompt of the agent's own.
        if was_typing && self.answered_with.is_some_and(|it| it == key || key == Key::Enter) {
            return None;
        }
        self.answered_with = None;
        let Some(shown) = &mut self.shown else { return Some(Effect::PassOn) };
        match (&mut shown.stage, key) {
            (_, Key::Interrupt) => return Some(Effect::Quit),
            (_, Key::Suspend) => return Some(Effect::Suspend),
            (Stage::Curtain { passes_keys, .. }, _) => {
                return passes_keys.then_some(Effect::PassOn);
            }
            (Stage::Sent, _) => {}
            (Stage::Pressed { .. }, _) => {
                (shown.stage, self.notice) = (Stage::Asking, NOT_AN_ANSWER.into())
            }
            (Stage::Reason { .. }, Key::Escape) => {
                (shown.stage, self.typing_until) = (Stage::Asking, now)
            }
            (Stage::Reason { text, rejects }, Key::Enter) => {
                let reason = Some(text.trim().to_owned()).filter(|it| !it.is_empty());
                let decision =
                    Decision { questions: std::mem::take(rejects), answer: Answer::Reject, reason };
                self.answered_with = Some(key);
                return Some(Effect::Decide(self.sent(decision)));
            }
            (Stage::Reason { text, .. }, _) => edit(text, input),
            (Stage::Asking, _) => match scrolled(shown, key) {
                // Scrolling is not typing, but a space between two words is.
                Some(top) if key == Key::Char(' ') && was_typing => shown.top = top,
                Some(top) => (shown.top, self.typing_until) = (top, quiet_before),
                None if was_typing => self.notice = NOT_AN_ANSWER.into(),
                None => return self.choose(key, now),
            },
        }
        None
    }

    /// Takes a key that was pressed after a pause, with the question in sight.
    fn choose(&mut self, key: Key, now: Instant) -> Option<Effect> {
        let (all, shown) = (self.rejectable(), self.shown.as_mut()?);
        let question = Arc::clone(&shown.question);
        let choice = question.choices.iter().find(|it| Key::Char(it.key) == key);
        self.notice.clear();
        match (choice, key, self.place) {
            (Some(choice), ..) if choice.signs_rules() && shown.layout.hides_rules(shown.top) => {
                shown.top = shown.layout.last_top();
                self.notice = "This is the rule. Press the key again to sign it.".into();
            }
            (Some(choice), ..)
                if choice.answer == Answer::Reject
                    && !matches!(question.item, Item::Message(..)) =>
            {
                shown.stage =
                    Stage::Reason { text: String::new(), rejects: vec![Arc::clone(&question)] };
            }
            (Some(choice), ..) => {
                (shown.stage, self.answered_with) =
                    (Stage::Pressed { answer: choice.answer, at: now }, Some(key));
            }
            (_, Key::Tab, _) if self.place == Place::Inbox || question.choices.is_empty() => {
                self.passed.insert(question.id.clone());
                self.show_next(Stage::Asking);
                self.typing_until = now;
            }
            (_, Key::Char('r'), Place::Inbox) if !all.is_empty() => {
                shown.stage = Stage::Reason { text: String::new(), rejects: all }
            }
            (_, Key::Char('q'), Place::Inbox) => return Some(Effect::Quit),
            (_, Key::Char('v'), Place::Launch) => return Some(Effect::Look),
            _ => self.notice = NOT_AN_ANSWER.into(),
        }
        None
    }
}

fn edit(text: &mut String, input: &Input) {
    let room = REASON_CHARS_MAX.saturating_sub(text.chars().count());
    match input {
        Input::Key(Key::Backspace) => drop(text.pop()),
        Input::Key(Key::Char(typed)) if room > 0 => text.push(*typed),
        Input::Pasted(pasted) => {
            text.extend(pasted.chars().map(|it| if it.is_control() { ' ' } else { it }).take(room))
        }
        _ => {}
    }
}

/// Where `key` scrolls to, if it scrolls.
fn scrolled(Shown { layout, top, .. }: &Shown, key: Key) -> Option<usize> {
    let wanted = match key {
        Key::Up => top.saturating_sub(1),
        Key::Down => top + 1,
        Key::PageUp => top.saturating_sub(layout.page()),
        Key::PageDown | Key::Char(' ') => top + layout.page(),
        Key::Home => 0,
        Key::End => usize::MAX,
        _ => return None,
    };
    Some(wanted.min(layout.last_top()))
}
