//! One sandbox: its game, its pending command and its bounded memory.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::records::Act;
use super::{DEFAULT_SEED, Visit, input, report};
use crate::ledger::{Event, Ledger};
use crate::protocol::{Command, Mode, Transport};
use crate::rules::{Campaign, Dice, Ending, Outcome, Plan, Policy, Scenario, parse, scenarios};

/// It is longer than a campaign, whose ending is worked out from the history.
const HISTORY_MAX: usize = 100;
const LOG_MAX: usize = 100;

#[derive(Debug)]
pub struct Sandbox {
    pub id: String,
    pub seed: String,
    pub campaign: Campaign,
    pub pending: Option<Pending>,
    pub player_name: Option<String>,
    /// The latest seasons, oldest first.
    pub history: VecDeque<Played>,
    pub log: VecDeque<String>,
    pub ledger: Ledger,
    /// How many audit events there have been, which numbers the next.
    pub audits: u64,
    /// How the campaign ended, once it has. No route shows it, and later seasons do not change it.
    pub ending: Option<Ending>,
    /// How many commands the play page has turned down because it did not understand them.
    pub unclear_commands: u64,
}

#[derive(Debug)]
pub struct Pending {
    pub text: String,
    plan: Plan,
    source: Transport,
}

#[derive(Debug)]
pub struct Played {
    pub command: String,
    /// What carried the command, or `None` when the advisor chose it.
    pub source: Option<Transport>,
    /// Whether the player had seen the rival's move.
    pub foreseen: bool,
    pub outcome: Outcome,
}

impl Sandbox {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            seed: DEFAULT_SEED.to_owned(),
            campaign: Campaign::new(&scenarios()[0], Mode::default()),
            pending: None,
            unclear_commands: 0,
            player_name: None,
            history: VecDeque::new(),
            log: VecDeque::from(["The sandbox is open.".to_owned()]),
            ledger: Ledger::new(id),
            audits: 0,
            ending: None,
        }
    }

    /// Whether it has had no accepted command and no season.
    pub fn is_fresh(&self) -> bool {
        self.campaign.world.season == 0 && self.pending.is_none()
    }

    pub fn choose(&mut self, scenario: Option<&'static Scenario>) {
        if let Some(scenario) = scenario.filter(|_| self.is_fresh()) {
            self.campaign = Campaign::new(scenario, self.campaign.world.mode);
        }
    }

    pub fn submit(
        &mut self,
        visit: &Visit,
        command: &Command,
        scenario: Option<&'static Scenario>,
    ) -> Value {
        let text = match input::command_text(&command.command) {
            Ok(text) => text,
            Err(reason) => return self.reject(visit, &reason),
        };
        self.choose(scenario);
        let mut reading = parse(&text);
        if self.campaign.world.season == 0 {
            self.campaign = Campaign::new(self.campaign.scenario, command.mode);
        } else if command.mode != self.campaign.world.mode {
            reading.warnings.push(
                "The mode is fixed once a season is played, so it did not change.".to_owned(),
            );
        }
        self.reseed(command.seed.as_deref());
        self.player_name = command.agent_name.clone().or(self.player_name.take());

        let season = self.campaign.world.coming_season();
        self.ledger.record(Event::CommandAccepted { season }, visit.transport, visit.now);
        self.note(format!("Orders taken: {}.", reading.plan));
        let mut answer =
            json!({ "accepted": true, "command": text, "understood": reading.plan.to_string() });
        answer["warnings"] = json!(reading.warnings);
        self.pending = Some(Pending { text, plan: reading.plan, source: visit.transport });
        Act::COMMAND.seal(answer, self, visit)
    }

    fn reject(&mut self, visit: &Visit, reason: &str) -> Value {
        self.ledger.record(Event::CommandRejected, visit.transport, visit.now);
        self.note(format!("Refused: {reason}."));
        let answer = json!({ "accepted": false, "command": "", "rejectedReason": reason });
        Act::refused("command-rejected", "The command broke the input policy.")
            .seal(answer, self, visit)
    }

    pub fn resolve(&mut self, visit: &Visit, seed: Option<&str>) -> Value {
        self.reseed(seed);
        let dice = Dice::new(&self.seed);
        let season = self.campaign.world.coming_season();
        let (command, plan, source) = match self.pending.take() {
            Some(Pending { text, plan, source }) => (text, plan, Some(source)),
            None => {
                self.ledger.record(Event::FallbackUsed { season }, visit.transport, visit.now);
                let plan = Policy::Caretaker.plan(&self.campaign.situation(), dice);
                self.note(format!(
                    "Fallback: no command was pending, so the advisor chose {plan}."
                ));
                (plan.to_string(), plan, None)
            }
        };
        let foreseen = self.campaign.scouted_plan().is_some();
        let played = Played { command, source, foreseen, outcome: self.campaign.play(dice, plan) };

        let score = self.campaign.home().score;
        self.ledger.record(Event::SeasonResolved { season, score }, visit.transport, visit.now);
        self.note(format!(
            "Season {season} resolved: score {score}, rival {}.",
            self.campaign.rival().score
        ));
        let answer = report::resolution(&self.campaign, &played);
        push_bounded(&mut self.history, played, HISTORY_MAX);
        if self.ending.is_none() {
            self.ending = Ending::after(self.history.iter().map(|played| &played.outcome));
        }
        Act::RESOLVE.seal(answer, self, visit)
    }

    /// The ledger, naming the scenario that any other read would have chosen.
    pub fn ledger_view(&self, asked: Option<&'static Scenario>, now: Timestamp) -> Value {
        let scenario = asked.filter(|_| self.is_fresh()).unwrap_or(self.campaign.scenario);
        self.ledger
            .clone()
            .with_scenario(scenario.id, scenario.label, scenario.setup_text)
            .to_json(now)
    }

    pub fn note(&mut self, line: String) {
        push_bounded(&mut self.log, line, LOG_MAX);
    }

    fn reseed(&mut self, seed: Option<&str>) {
        if let Some(seed) = seed {
            seed.clone_into(&mut self.seed);
        }
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, most: usize) {
    if items.len() == most {
        items.pop_front();
    }
    items.push_back(item);
}
