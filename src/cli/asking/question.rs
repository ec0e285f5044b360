//! What waits for a decision, and the answers that it can have.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use checkrein_actors::api::{MessageView, Reviewed, TaskView};
use checkrein_events::Timestamp;
use checkrein_events::event::Stage;
use checkrein_projections::view::{ToolCallView, word};

use crate::edits::OldFile;
use crate::reach::{Reach, rules_for};
use crate::render::{self, Line, Reader};

/// A write over a larger file is shown without a comparison.
const COMPARED_BYTES_MAX: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(in crate::cli) enum Item {
    Call(Box<ToolCallView>),
    Mission(Box<Reviewed>),
    /// A held message of a task, and the approval that it needs from this home's key.
    Message(Box<TaskView>, Box<MessageView>, Stage),
    Result(Box<TaskView>, Box<MessageView>),
}

impl Item {
    /// Other content has another id, so what a key signs never changes in place.
    pub fn id(&self) -> String {
        match self {
            Self::Call(call) => call.receipt.to_string(),
            Self::Mission(reviewed) => {
                // The grant that an approval would use can change while the mission waits.
                let grant =
                    reviewed.to_sign.map(|it| (!reviewed.mission.own_grant).then_some(it.grant));
                format!("{}-{grant:?}", reviewed.mission.mission)
            }
            Self::Message(_, message, stage) => format!("{}-{}", word(stage), message.digest),
            Self::Result(_, message) => format!("result-{}", message.digest),
        }
    }

    pub fn since(&self) -> Timestamp {
        match self {
            Self::Call(call) => call.asked_at,
            Self::Mission(reviewed) => reviewed.mission.proposed_at,
            Self::Message(_, message, _) | Self::Result(_, message) => message.received_at,
        }
    }

    /// A result is accepted, or its whole task is cancelled.
    pub fn can_be_rejected(&self) -> bool {
        !matches!(self, Self::Result(..))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Answer {
    Approve(Reach),
    Reject,
}

#[derive(Debug, Clone)]
pub(in crate::cli) struct Choice {
    pub key: char,
    pub answer: Answer,
    pub label: &'static str,
}

impl Choice {
    fn new(key: char, answer: Answer, label: &'static str) -> Self {
        Self { key, answer, label }
    }

    pub fn signs_rules(&self) -> bool {
        matches!(self.answer, Answer::Approve(Reach::Session | Reach::Always))
    }
}

#[derive(Debug)]
pub(in crate::cli) struct Question {
    pub id: String,
    pub title: String,
    pub body: Vec<Line>,
    /// There are none for someone who cannot sign.
    pub choices: Vec<Choice>,
    /// What the choices sign besides the item.
    pub rules: Vec<Line>,
    pub item: Item,
}

pub(in crate::cli) type Questions = Vec<Arc<Question>>;

/// What a write would replace. The agent chose the path, so it may be a pipe, a device or huge.
fn old_file(path: &Path) -> OldFile {
    match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return OldFile::Absent,
        Ok(found) if found.is_file() && found.len() <= COMPARED_BYTES_MAX => {}
        _ => return OldFile::Unreadable,
    }
    let (file, mut text) =
        (OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path), String::new());
    let read = file.and_then(|file| file.take(COMPARED_BYTES_MAX).read_to_string(&mut text));
    read.map_or(OldFile::Unreadable, |_| OldFile::Text(text))
}

fn choices_for(call: &ToolCallView) -> Vec<Choice> {
    let reaching = |key, reach, label| {
        rules_for(call, reach).is_ok().then(|| Choice::new(key, Answer::Approve(reach), label))
    };
    let all = [
        reaching('y', Reach::Once, "yes, once"),
        reaching('s', Reach::Session, "yes, this session"),
        reaching('a', Reach::Always, "yes, always"),
        Some(Choice::new('n', Answer::Reject, "no")),
    ];
    all.into_iter().flatten().collect()
}

impl Question {
    pub fn about(item: Item, reader: &Reader) -> Self {
        let (yes, no) = (
            |label| Choice::new('y', Answer::Approve(Reach::Once), label),
            Choice::new('n', Answer::Reject, "no"),
        );
        let ((title, mut body), mut choices) = match &item {
            Item::Call(call) => (render::call_question(call, old_file), choices_for(call)),
            Item::Mission(reviewed) if reviewed.obstacle.is_some() => {
                (render::mission_question(reviewed), vec![no])
            }
            Item::Mission(reviewed) => (
                render::mission_question(reviewed),
                vec![
                    yes(if reviewed.mission.relayed.is_some() {
                        "yes, send it"
                    } else {
                        "yes, approve it"
                    }),
                    no,
                ],
            ),
            Item::Message(task, message, stage) => {
                (render::task_question(task, message, Some(*stage), reader), vec![yes("yes"), no])
            }
            Item::Result(task, message) => {
                (render::task_question(task, message, None, reader), vec![yes("yes, accept it")])
            }
        };
        let mut rules = Vec::new();
        if reader.agent.is_some() {
            choices.clear();
            body.extend(render::only_an_operator_decides());
        } else if let Item::Call(call) = &item {
            let [always, session] = [Reach::Always, Reach::Session]
                .map(|reach| rules_for(call, reach).unwrap_or_default());
            rules = render::rules_on_offer(&always, &session);
        }
        Self { id: item.id(), title, body, choices, rules, item }
    }

    /// The questions about `items`. Those in `known` are used again, since a difference is slow to work out.
    pub fn about_each(items: Vec<Item>, known: &[Arc<Self>], reader: &Reader) -> Questions {
        let question = |item: Item| {
            let id = item.id();
            known
                .iter()
                .find(|it| it.id == id)
                .cloned()
                .unwrap_or_else(|| Arc::new(Self::about(item, reader)))
        };
        items.into_iter().map(question).collect()
    }
}
