//! The page's moves. It plays only through the calls that any player has, so its seasons are those of the routes.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::misread::{Request, explain};
use super::seat::Seat;
use super::shown::Submission;
use super::view::{self, Parts};
use crate::protocol::{Call, Command, Transport, Trial, season_in};
use crate::server::reply::Problem;
use crate::{Game, Refusal, Visit};

/// The game, from one seat.
pub(super) struct Table<'a> {
    game: &'a mut Game,
    visit: Visit,
    seed: Option<String>,
}

/// What the page's script is told after a move.
#[derive(Default, Serialize)]
pub(super) struct Update {
    pub parts: Parts,
    /// Plain text to show beside the form.
    pub notice: String,
    /// Whether nothing was played.
    pub refused: bool,
    /// Whether the player asked for the help.
    pub help: bool,
    /// A command to put in the box, for the player to play or change.
    pub hint: Option<String>,
}

impl<'a> Table<'a> {
    pub(super) fn new(game: &'a mut Game, seat: &Seat) -> Self {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let visit = Visit {
            sandbox: Some(seat.sandbox.clone()),
            scenario: given(&seat.scenario),
            transport: Transport::Browser,
            now: Timestamp::now(),
        };
        Self { game, visit, seed: given(&seat.seed) }
    }

    pub(super) fn parts(&mut self) -> Result<Parts, Refusal> {
        let (state, report) = (self.ask(Call::State)?, self.ask(Call::Report)?);
        let (log, history) = (self.ask(Call::Log)?, self.ask(Call::MatchHistory)?);
        Ok(view::parts(&state, &report, &log, &history, self.game.ending(&self.visit))?)
    }

    /// Plays a season, if all of the command is understood. An empty command leaves the season to the advisor.
    pub(super) fn play(&mut self, command: String, after: Option<u64>) -> Result<Update, Refusal> {
        match Request::in_command(&command) {
            Some(Request::Help) => {
                return Ok(Update { refused: true, help: true, ..Update::default() });
            }
            Some(Request::Hint) => return self.hint(),
            None => {}
        }
        // A browser sends a request again by itself if a kept connection closes unanswered.
        let report: serde_json::Value = self.ask(Call::Report)?;
        if after.is_some() && after != report["text"].as_str().and_then(season_in) {
            return self.refuse("The game was not where this page showed it, so nothing more was played. The page is up to date again.".into());
        }
        if let Some(why) = self.game.turn_down_if_unclear(&self.visit, &command)? {
            return self.refuse(explain(&why));
        }
        let mut notice = String::new();
        if !command.trim().is_empty() {
            let command = Command { command, seed: self.seed.clone(), ..Command::default() };
            let answer: Submission = self.ask(Call::Command(command))?;
            if !answer.accepted {
                return self.refuse(format!("Nothing was played: {}.", answer.rejected_reason));
            }
            notice = answer.warnings.join(" ");
        }
        self.game.answer(&self.visit, &Call::Resolve { seed: self.seed.clone() })?;
        Ok(Update { parts: self.parts()?, notice, ..Update::default() })
    }

    fn refuse(&mut self, notice: String) -> Result<Update, Refusal> {
        Ok(Update { parts: self.parts()?, notice, refused: true, ..Update::default() })
    }

    pub(super) fn hint(&mut self) -> Result<Update, Refusal> {
        // Drawing the parts opens the sandbox again if it has expired, so it comes first.
        let update = self.refuse(String::new())?;
        Ok(Update { hint: self.game.hint(&self.visit, self.seed.as_deref()), ..update })
    }

    pub(super) fn trial(
        &mut self,
        agent_a: String,
        agent_b: String,
        seasons: u32,
    ) -> Result<Update, Refusal> {
        let result =
            self.ask(Call::Trial(Trial { agent_a, agent_b, seasons, seed: self.seed.clone() }))?;
        Ok(Update {
            parts: view::trial_parts(&result, &self.ask(Call::Log)?)?,
            ..Update::default()
        })
    }

    fn ask<T: DeserializeOwned>(&mut self, call: Call) -> Result<T, Refusal> {
        let answer = self.game.answer(&self.visit, &call)?;
        serde_json::from_value(answer).map_err(|_| Problem::Internal.into())
    }
}
