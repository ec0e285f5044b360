//! Finding the mission that the agent plays under.

use checkrein_actors::api::{List, ListMissions, Review};
use checkrein_events::{Error, Result};
use checkrein_projections::view::{MissionState, MissionView};

use crate::mcp::daemon::{Daemon, variable};

/// An agent is not told an account's adapter, but only a game has these.
const GAME_ACTIONS: [&str; 10] = [
    "submit_command",
    "resolve_season",
    "run_agent_trial",
    "read_state",
    "read_report",
    "read_log",
    "read_match_history",
    "read_capabilities",
    "read_manifest",
    "read_ledger",
];

pub(super) struct GameMission {
    pub mission: String,
    /// The id of the one sandbox that the mission's account plays.
    pub sandbox: String,
}

impl GameMission {
    pub fn find(daemon: &Daemon) -> Result<Self> {
        let mission = match variable("CHECKREIN_MISSION") {
            Some(named) => named.to_string_lossy().into_owned(),
            None => only_game(daemon)?,
        };
        let reviewed = daemon.ask(&Review { mission })?;
        if !is_game(&reviewed.mission) {
            return Err(Error::refused(
                "not_a_game_mission",
                "CHECKREIN_MISSION does not name an open mission on a game",
                "Ask the user to name one whose bounds have the game's actions, or to unset it.",
            ));
        }
        let sandbox = match reviewed.settings.get("sandbox") {
            Some(sandbox) => sandbox.clone(),
            None if reviewed.settings.contains_key("url") => reviewed.mission.account.to_string(),
            None => "local".into(),
        };
        Ok(Self { mission: reviewed.mission.mission.to_string(), sandbox })
    }
}

fn is_game(mission: &MissionView) -> bool {
    let mut actions = mission.bounds.iter().flat_map(|bounds| &bounds.actions);
    actions.any(|action| GAME_ACTIONS.contains(&action.as_str()))
}

fn only_game(daemon: &Daemon) -> Result<String> {
    let mut games = Vec::new();
    // In the order of a mission's life, so that one that starts meanwhile is not missed.
    for state in [MissionState::Approved, MissionState::Running] {
        let mut list = List::default();
        list.filter.state = Some(state);
        let missions = daemon.every(ListMissions, list)?;
        games.extend(missions.iter().filter(|it| is_game(it)).map(|it| it.mission.to_string()));
    }
    games.sort();
    games.dedup();
    let agent = &daemon.context.agent;
    match games.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(Error::refused(
            "no_game_mission",
            format!("agent {agent} has no approved open mission on a game"),
            format!(
                "Ask the user to propose one, with the game's actions in its bounds, and then to approve it: \
                 CHECKREIN_AGENT={agent} checkrein propose FILE"
            ),
        )),
        [first, second, ..] => Err(Error::refused(
            "several_game_missions",
            format!(
                "agent {agent} has {} open missions on games, such as {first} and {second}",
                games.len()
            ),
            "Ask the user to stop all but one, or to name one in CHECKREIN_MISSION.",
        )),
    }
}
