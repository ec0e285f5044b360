//! Answering the editor's Tab without ever waiting for the daemon.

use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use reedline::{Completer, CompletionResult, CompletionStatus, Span, Suggestion};

use super::background::BackgroundClient;
use super::candidates::{self, Candidate, Gap, Live, Wanted};
use super::{help, ids};
use crate::render::quoted;

/// An answer serves this long, so that narrowing a menu does not ask again for each key.
const FRESH: Duration = Duration::from_secs(2);

enum Answer {
    Awaited(Receiver<Vec<Candidate>>),
    Given(Vec<Candidate>, Instant),
}

/// Completes one line.
pub(super) struct Completion {
    root: clap::Command,
    background: BackgroundClient,
    reviewed: Vec<String>,
    asked: Option<(Live, Answer)>,
}

impl Completion {
    pub fn new(background: BackgroundClient, reviewed: Vec<String>) -> Self {
        let mut root = help::commands();
        root.build();
        Self { root, background, reviewed, asked: None }
    }

    /// `None` until the daemon has answered.
    fn live(&mut self, live: Live) -> Option<Vec<Candidate>> {
        match self.asked.as_ref().filter(|(asked, _)| *asked == live) {
            Some((_, Answer::Awaited(_))) => return None,
            Some((_, Answer::Given(found, at))) if at.elapsed() < FRESH => {
                return Some(found.clone());
            }
            _ => {}
        }
        let (question, reviewed) = (live.clone(), self.reviewed.clone());
        let answer = self.background.ask(move |link| match question {
            Live::Ids(kinds) => {
                kinds.iter().filter_map(|kind| ids::fetch(link, *kind)).flatten().collect()
            }
            Live::DigestOf(id) => ids::digest(link, &id, &reviewed).into_iter().collect(),
        });
        self.asked = Some((live, Answer::Awaited(answer)));
        None
    }
}

impl Completer for Completion {
    fn complete(&mut self, text: &str, cursor: usize) -> CompletionResult {
        let before = text.get(..cursor).unwrap_or(text);
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let Gap { start, typed, wanted } = candidates::gap(&self.root, &before[line_start..]);
        let found = match wanted {
            Wanted::Words(words) => Some(words),
            Wanted::Path => Some(candidates::paths(&typed)),
            Wanted::Live(live) => self.live(live),
        };
        let Some(found) = found else { return CompletionResult::Pending };
        let suggestion = |Candidate { word, about }| Suggestion {
            value: quoted(&word),
            description: about,
            span: Span::new(line_start + start, before.len()),
            append_whitespace: !word.ends_with('/'),
            ..Suggestion::default()
        };
        let fitting = found.into_iter().filter(|candidate| candidate.word.starts_with(&typed));
        CompletionResult::fresh(fitting.map(suggestion).collect::<Vec<_>>())
    }

    fn poll_completion(&mut self) -> CompletionStatus {
        let Some((_, answer)) = &mut self.asked else { return CompletionStatus::Idle };
        let Answer::Awaited(receiver) = answer else { return CompletionStatus::Idle };
        match receiver.try_recv() {
            Err(TryRecvError::Empty) => CompletionStatus::Pending,
            found => {
                *answer = Answer::Given(found.unwrap_or_default(), Instant::now());
                CompletionStatus::Ready
            }
        }
    }
}
