//! Short ways to say the requests that most stories make.

use std::fmt::Debug;

use checkrein_events::{GrantId, MissionId, Name, Result};

use super::*;

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// A mission with one step for each of `endings`.
pub fn fixed(account: &str, endings: &[&str]) -> Value {
    let step = |ends| json!({ "action": "act", "ends": ends });
    json!({ "account": account, "steps": endings.iter().map(step).collect::<Vec<_>>() })
}

/// `mission`, with each of its steps in `lane`.
pub fn in_lane(mut mission: Value, lane: &str) -> Value {
    mission["steps"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|step| step["lane"] = lane.into());
    mission
}

pub fn open(account: &str, turns: u32) -> Value {
    json!({ "account": account, "bounds": { "turns": turns, "actions": ["act"] } })
}

/// `mission` with one field set.
pub fn with(mut mission: Value, field: &str, value: impl Into<Value>) -> Value {
    mission[field] = value.into();
    mission
}

pub fn start(mission: MissionId) -> Start {
    Start { wait: false, ..Start::and_wait(mission) }
}

pub fn step(mission: MissionId, ends: &str) -> Step {
    let arguments = [("ends".into(), ends.into())].into_iter().collect();
    Step { mission: mission.to_string(), action: "act".into(), arguments, environment: None }
}

pub fn stop(mission: MissionId) -> Stop {
    Stop { mission: mission.to_string() }
}

pub fn wait(mission: MissionId) -> Wait {
    Wait { mission: mission.to_string() }
}

pub fn connect(account: &str) -> Connect {
    Connect { account: name(account), previous_controller_stopped: true, note: None }
}

pub fn unwatched() -> Options {
    Options::default()
}

pub fn watched() -> (Options, Watching) {
    let (mut options, (watcher, watching)) = (Options::default(), Watcher::channel());
    options.watcher = Some(watcher);
    (options, watching)
}

/// What a watcher has been told and has not yet read.
pub fn news(watching: &mut Watching) -> Vec<Progress> {
    std::iter::from_fn(|| watching.next_now()).collect()
}

#[track_caller]
pub fn code<T: Debug>(result: Result<T>) -> String {
    result.unwrap_err().code.to_string()
}

pub fn outcomes(mission: &MissionView) -> Vec<Outcome> {
    mission.receipts.iter().map(|receipt| receipt.outcome).collect()
}

/// The cause and the verdict of each stop.
pub fn verdicts<'a>(stops: impl IntoIterator<Item = &'a StopView>) -> Vec<(Cause, Verdict)> {
    stops.into_iter().map(|stop| (stop.cause, stop.cessation)).collect()
}

/// A way for an operator to stop a mission on `desk`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Brake {
    Stop,
    StopAll,
    Revoke,
}

impl Brake {
    pub const ALL: [Self; 3] = [Self::Stop, Self::StopAll, Self::Revoke];

    pub fn cause(self) -> Cause {
        match self {
            Self::Stop => Cause::Requested,
            Self::StopAll => Cause::StopAll,
            Self::Revoke => Cause::Revoked,
        }
    }

    /// Runs `story` once for each way, each in a new world.
    pub fn each(story: impl AsyncFn(&mut World, Self)) {
        for brake in Self::ALL {
            println!("with {brake:?}");
            scenario(async |world| story(world, brake).await);
        }
    }
}

impl World {
    pub async fn call<C: Call>(&self, request: C) -> Result<C::Reply> {
        self.operator().call(request).await
    }

    pub async fn keyed<C: Call>(&self, key: &str, request: C) -> Result<C::Reply> {
        self.operator().call_with(request, Options::key(key)).await
    }

    pub async fn ok<C: Call>(&self, request: C) -> C::Reply {
        let answer = self.call(request).await;
        answer.unwrap_or_else(|error| panic!("`{}` was refused: {error:?}", C::NAME))
    }

    /// Enrols an account, and grants the operator `act` on it.
    pub async fn account(&self, account: &str, adapter: &str) -> GrantId {
        self.ok(Enroll::new(name(account), adapter, &[])).await;
        self.allow(account, None).await
    }

    /// Grants `act` for eight hours.
    pub async fn allow(&self, account: &str, agent: Option<&str>) -> GrantId {
        let grant = IssueGrant::new(name(account), &["act"], 8 * HOUR);
        self.ok(IssueGrant { agent: agent.map(name), ..grant }).await.grant
    }

    pub async fn proposed(&self, mission: Value) -> Reviewed {
        self.ok(Propose::new(mission)).await
    }

    pub async fn approve(&self, reviewed: &Reviewed) -> MissionId {
        self.ok(reviewed.approve(&self.key).expect("it can be approved")).await.mission
    }

    pub async fn approved(&self, mission: Value) -> MissionId {
        self.approve(&self.proposed(mission).await).await
    }

    /// Starts a mission, and lets it go as far as it can.
    pub async fn started(&self, mission: Value) -> MissionId {
        let mission = self.approved(mission).await;
        self.ok(start(mission)).await;
        self.settle().await;
        mission
    }

    /// Runs a mission to its end.
    pub async fn ran(&self, mission: Value) -> MissionView {
        self.ok(Start::and_wait(self.approved(mission).await)).await
    }

    pub async fn brake(
        &self,
        how: Brake,
        mission: MissionId,
        options: Options,
    ) -> Pending<Stopped> {
        match how {
            Brake::Stop => self.begin(stop(mission), options).await,
            Brake::StopAll => self.begin(StopAll {}, options).await,
            Brake::Revoke => self.begin(Revoke { grant: self.grant.to_string() }, options).await,
        }
    }

    pub async fn braked(&self, how: Brake, mission: MissionId) -> Stopped {
        self.brake(how, mission, unwatched()).await.answer().await.unwrap()
    }

    /// Holds the store with a commit in flight, so that whatever is asked next shares the one after.
    pub async fn jam(&self) {
        self.store.hold();
        let bystander = name(&format!("bystander-{}", self.head()));
        self.begin(Enroll::new(bystander, "plain", &[]), unwatched()).await;
        assert_eq!(self.store.held(), 1);
    }

    pub async fn mission(&self, mission: MissionId) -> MissionView {
        self.ok(Review { mission: mission.to_string() }).await.mission
    }

    pub async fn shown_account(&self, account: &str) -> AccountView {
        match self.ok(Show { id: account.into() }).await {
            Shown::Account(view) => *view,
            other => panic!("{other:?} is not an account"),
        }
    }

    pub async fn quarantines(&self) -> Vec<QuarantineView> {
        self.ok(ListQuarantine::default()).await.items
    }
}
