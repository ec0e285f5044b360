//! What callers are shown. These types are the JSON of the command line, and never what the log stores.
//!
//! A field that comes from content is `None` when the content was erased, withheld or left out of a long list.

mod account;
mod activity;
mod approval;
mod event;
mod event_fields;
mod host;
mod mission;
mod notice;
mod operator;
mod receipt;
mod refusal;
mod research;
mod standing;
mod task;
mod tools;
mod work_end;

pub use account::*;
pub use activity::*;
pub use approval::*;
pub use event::*;
pub use event_fields::EventFields;
pub(crate) use event_fields::signer;
pub use host::*;
pub use mission::*;
pub use notice::*;
pub use operator::*;
pub use receipt::*;
pub use refusal::*;
pub use research::*;
pub use standing::*;
pub use task::*;
pub use tools::*;
pub use work_end::*;

/// The word that JSON uses for a value such as a state or an outcome.
pub fn word(value: &impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}
