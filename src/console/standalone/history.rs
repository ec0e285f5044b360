//! Archives in place of a daemon, read as they stood at any point.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use actix_web::HttpResponse;
use checkrein_actors::api::Status;
use checkrein_events::{Error, Position, Result};
use checkrein_replay::Point;
use serde::Deserialize;

use crate::Client;
use crate::console::route::Route;
use crate::console::visit::Access;
use crate::daemon::Reader;

pub(crate) struct History {
    archives: Vec<PathBuf>,
    /// The last position that the archives have.
    pub(in crate::console) end: Position,
    reader: Mutex<Reader>,
    /// Held during a step, so that only one more reader exists at a time.
    stepping: Mutex<()>,
    parse: fn(&str) -> Result<Point>,
}

#[derive(Deserialize)]
struct Step {
    #[serde(default)]
    at: String,
}

impl History {
    /// Opens `archives` at their end. `parse` reads the point that a person types.
    pub fn open(archives: Vec<PathBuf>, parse: fn(&str) -> Result<Point>) -> Result<Self> {
        let reader = Reader::of_archives(&archives, None)?;
        let end = reader.connect()?.call(&Status {})?.head.position;
        Ok(Self { archives, end, reader: Mutex::new(reader), stepping: Mutex::default(), parse })
    }

    pub(super) fn connect(&self) -> Result<Client> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner).connect()
    }

    /// Moves to the point `at`, or to the end if that is empty. If it fails, the earlier point still holds.
    fn step(&self, at: &str) -> Result<()> {
        let _alone = self.stepping.lock().unwrap_or_else(PoisonError::into_inner);
        let point = Some(at.trim()).filter(|it| !it.is_empty()).map(self.parse).transpose()?;
        let reader = Reader::of_archives(&self.archives, point)?;
        *self.reader.lock().unwrap_or_else(PoisonError::into_inner) = reader;
        Ok(())
    }

    /// It is a `GET`, since it changes only what is looked at.
    pub(in crate::console) fn route(self: Arc<Self>) -> Route {
        Route::raw("/step", Access::Read, move |visit, Step { at }| {
            let history = Arc::clone(&self);
            async move {
                let lost =
                    |_| Error::unavailable("no_answer", "the step was cut short", "Try again.");
                match actix_web::web::block(move || history.step(&at)).await.map_err(lost)? {
                    Ok(()) => {
                        Ok(HttpResponse::SeeOther().insert_header(("location", "./audit")).finish())
                    }
                    Err(error) => crate::console::pages::framed(&visit, async { Err(error) }).await,
                }
            }
        })
    }
}
