//! Sending a task's messages.

use std::path::Path;

use checkrein_actors::api::{Call, Received, Say, SendMessage};
use checkrein_events::Result;
use checkrein_events::event::MessageKind;
use serde_json::{Value, json};

use super::{Party, decisions, file};
use crate::cli::Exit;
use crate::cli::args::Words;
use crate::client::fresh_key;
use crate::document::{Document, Source};
use crate::render;

/// The key of the request that `create` sends, so that repeating the command sends no other.
const FIRST_REQUEST: &str = "create";

fn hand_in(party: &mut Party, message: &impl Call<Reply = Received>) -> Result<Exit> {
    let received = party.speak(message)?;
    party.invocation.screen.show(&received, || {
        let repeat =
            if received.duplicate { "That was sent before, so nothing changed.\n\n" } else { "" };
        format!("{repeat}{}", render::task(&received.task, &party.reader()))
    });
    Ok(decisions::exit_of(&received.task))
}

fn message(task: String, key: Option<String>, kind: MessageKind, payload: Value) -> Say {
    Say { task, key: key.unwrap_or_else(fresh_key), kind, payload, in_reply_to: None }
}

pub(super) fn create(party: &mut Party, path: &Path) -> Result<Exit> {
    let document = Document::read(path)?;
    let locate = |error| document.locate(file::in_its_terms(error));
    let task = file::read(&document.value).map_err(locate)?;
    party.start_daemon()?;
    let enrolled = party.speak(&task).map_err(locate)?;
    request(party, enrolled.task, Some(FIRST_REQUEST.into()))
}

pub(super) fn request(party: &mut Party, task: String, key: Option<String>) -> Result<Exit> {
    hand_in(party, &message(task, key, MessageKind::Request, Value::Null))
}

pub(super) fn answer(party: &mut Party, words: Words, question: String) -> Result<Exit> {
    let answer =
        message(words.task, words.key.key, MessageKind::Answer, json!({"text": words.text}));
    hand_in(party, &Say { in_reply_to: Some(question), ..answer })
}

pub(super) fn tell(party: &mut Party, kind: MessageKind, words: Words) -> Result<Exit> {
    hand_in(party, &message(words.task, words.key.key, kind, json!({"text": words.text})))
}

pub(super) fn result(party: &mut Party, words: Words, evidence: &[String]) -> Result<Exit> {
    let payload = json!({"summary": words.text, "evidence": evidence});
    hand_in(party, &message(words.task, words.key.key, MessageKind::Result, payload))
}

/// The text goes as it is, since parsing it here would hide a repeated key from the daemon.
pub(super) fn send(party: &mut Party, path: &Path) -> Result<Exit> {
    let envelope = Source::read(path)?.text()?.trim_end().to_owned();
    hand_in(party, &SendMessage { envelope, recipient: None, cursor: None })
}
