//! Builds validly chained, validly signed logs, honest or not.

use std::collections::HashMap;

use checkrein_events::content::{Plan, Report};
use checkrein_events::event::*;
use checkrein_events::store::Entry;
use checkrein_events::*;
use checkrein_replay::{Audit, audit};

pub const NOW: Timestamp = Timestamp(1_000);
pub const APPROVAL_ENDS: Timestamp = Timestamp(7_000);
pub const DEADLINE: Timestamp = Timestamp(8_000);
pub const GRANT_ENDS: Timestamp = Timestamp(9_000);
/// The operator's grant of `exec` for the program `make`, on the account `shell`.
pub const GRANT: GrantId = GrantId([1; 16]);
pub const OTHER_GRANT: GrantId = GrantId([2; 16]);

pub fn name(text: &'static str) -> Name {
    Name::literal(text)
}

pub fn shell() -> Name {
    name("shell")
}

pub fn exec(program: &str) -> Action {
    Action { capability: name("exec"), program: Some(program.into()) }
}

pub fn fixed(steps: usize) -> Shape {
    Shape::Fixed(vec![exec("make"); steps])
}

pub fn open(turns: u32) -> Shape {
    Shape::Open { turns, capabilities: vec![name("exec")], programs: None }
}

pub fn text(text: &str) -> Content {
    Content::seal([3; 16], text)
}

pub fn stop(cessation: Cessation) -> Option<Stop> {
    Some(Stop { cause: Cause::Requested, began: NOW, cessation })
}

pub struct Log {
    pub entries: Vec<Entry>,
    pub chain: Chain,
    pub now: Timestamp,
    pub key: OperatorKey,
    pub versions: HashMap<Stream, Position>,
    pub last_mission: u128,
    digests: HashMap<MissionId, Hash>,
    grants: HashMap<MissionId, GrantId>,
}

impl Log {
    pub fn empty() -> Self {
        let (log, partition) = (LogId([9; 16]), name("main"));
        Self {
            entries: Vec::new(),
            chain: Chain { log, partition, epoch: 0, head: Head::EMPTY },
            now: NOW,
            key: OperatorKey::from_secret(&[7; 32]),
            versions: HashMap::new(),
            last_mission: 0,
            digests: HashMap::new(),
            grants: HashMap::new(),
        }
    }

    /// A log with an operator, the account `shell` and [`GRANT`].
    pub fn new() -> Self {
        let mut log = Self::empty();
        log.restart();
        log.operator(OperatorAdded { key: log.key.public(), name: "ada".into() });
        log.enrol(shell(), false, false);
        log.grant(GRANT, |_| {});
        log
    }

    pub fn audit(&self) -> Audit {
        audit(self.entries.iter().cloned().map(Ok), |_| {}).unwrap()
    }

    pub fn push(&mut self, draft: Draft) -> Position {
        let position = self.chain.head.position.wrapping_add(1);
        let previous = self.versions.insert(draft.event.stream(), position).unwrap_or(0);
        self.entries.push(self.chain.link(draft, self.now, previous).1);
        position
    }

    pub fn add(&mut self, event: impl Into<Event>) -> Position {
        self.push(Draft::new(event))
    }

    pub fn operator(&mut self, event: impl Into<Event>) -> Position {
        self.push(Draft::new(event).by(Principal::Operator("ada".into())))
    }

    /// Changes the last record's bytes and hashes it again, as a later release would have.
    pub fn reseal(&mut self, change: impl FnOnce(&mut Vec<u8>)) {
        let entry = self.entries.last_mut().unwrap();
        let mut bytes = entry.record[..entry.record.len() - 32].to_vec();
        change(&mut bytes);
        self.chain.head.hash = Hash(blake3::hash(&bytes).into());
        bytes.extend(self.chain.head.hash.0);
        entry.record = bytes.into();
    }

    pub fn restart(&mut self) {
        self.chain.epoch += 1;
        self.add(WriterStarted { version: "0.1.0".into(), node: None });
    }

    pub fn enrol(&mut self, account: Name, holds_login: bool, needs_pilot: bool) {
        let (adapter, settings, credentials) = (name("process"), Default::default(), None);
        self.operator(AccountEnrolled {
            account,
            adapter,
            settings,
            credentials,
            holds_login,
            needs_pilot,
        });
    }

    pub fn grant(&mut self, grant: GrantId, change: impl FnOnce(&mut GrantIssued)) {
        let mut event = GrantIssued {
            grant,
            account: shell(),
            agent: None,
            capabilities: vec![name("exec")],
            programs: Some(vec!["make".into()]),
            expires: GRANT_ENDS,
            mission: None,
        };
        change(&mut event);
        self.operator(event);
    }

    /// The next proposal, not yet in the log.
    pub fn proposal(
        &mut self,
        shape: Shape,
        change: impl FnOnce(&mut Terms),
    ) -> (MissionId, Draft) {
        let steps = if let Shape::Fixed(steps) = &shape { steps.len() } else { 0 };
        self.proposal_of(shape, vec!["{}".into(); steps], change)
    }

    pub fn proposal_of(
        &mut self,
        shape: Shape,
        arguments: Vec<String>,
        change: impl FnOnce(&mut Terms),
    ) -> (MissionId, Draft) {
        self.last_mission += 1;
        let mission = MissionId((self.last_mission << 32).to_be_bytes());
        let plan = Plan { title: "Build".into(), arguments };
        let plan = Content::seal([1; 16], &plan);
        let mut terms = Terms {
            mission,
            account: shell(),
            agent: None,
            deadline: DEADLINE,
            pilot: false,
            own_grant: false,
            shape,
        };
        change(&mut terms);
        let digest = terms.digest(plan.commitment());
        self.digests.insert(mission, digest);
        let by = terms.agent.clone().map_or(Principal::Operator("ada".into()), Principal::Agent);
        (mission, Draft::new(MissionProposed { terms, digest }).with(plan).by(by))
    }

    pub fn propose(&mut self, shape: Shape, change: impl FnOnce(&mut Terms)) -> MissionId {
        let (mission, draft) = self.proposal(shape, change);
        self.push(draft);
        mission
    }

    /// A signed approval, not yet in the log.
    pub fn approval(
        &mut self,
        mission: MissionId,
        change: impl FnOnce(&mut Approval),
    ) -> MissionApproved {
        let (log, digest) = (self.chain.log, self.digests[&mission]);
        let mut approval = Approval { log, digest, grant: GRANT, expires: APPROVAL_ENDS };
        change(&mut approval);
        self.grants.insert(mission, approval.grant);
        MissionApproved { mission, approval, signed: self.key.sign(&approval) }
    }

    pub fn approve(&mut self, mission: MissionId, change: impl FnOnce(&mut Approval)) {
        let event = self.approval(mission, change);
        self.operator(event);
    }

    pub fn start(&mut self, mission: MissionId) {
        self.add(MissionStarted { mission, account: shell() });
    }

    pub fn queued(&mut self, shape: Shape) -> MissionId {
        let mission = self.propose(shape, |_| {});
        self.approve(mission, |_| {});
        self.start(mission);
        mission
    }

    pub fn queued_in(&mut self, lane: &str) -> MissionId {
        let mission = self.propose(fixed(1), |_| {});
        self.approve(mission, |_| {});
        self.add(LaneChosen { mission, lane: lane.into() });
        self.start(mission);
        mission
    }

    pub fn running_in(&mut self, lane: &str) -> MissionId {
        let mission = self.queued_in(lane);
        self.add(LeaseTaken { mission });
        mission
    }

    /// A whole mission that leaves `lane` quarantined and is not seen to stop, and the position of the quarantine.
    pub fn quarantined_in(&mut self, lane: &str) -> (MissionId, Position) {
        let mission = self.running_in(lane);
        self.turn(mission, 1, Outcome::Unknown);
        let position = self.add(AccountQuarantined { account: shell(), mission, turn: Some(1) });
        self.end(mission, Ending::Unknown, stop(Cessation::Unknown));
        (mission, position)
    }

    /// An event of the actor `order/ID`.
    pub fn actor_event(&mut self, id: &str, mission: Option<MissionId>) -> Position {
        let event = ActorEvent { kind: name("order"), id: id.into(), version: 1, mission };
        self.push(Draft::new(event).with(text("{}")))
    }

    pub fn actor_snapshot(&mut self, id: &str) -> Position {
        self.push(
            Draft::new(ActorSnapshot { kind: name("order"), id: id.into(), version: 1 })
                .with(text("{}")),
        )
    }

    pub fn erase_actor(&mut self, id: &str, positions: Vec<Position>) {
        let subject = Subject::Actor(ActorId::of(&name("order"), id));
        self.operator(WorkErasureBegun { subject, positions });
        self.add(WorkErasureFinished { subject });
    }

    pub fn running(&mut self, shape: Shape) -> MissionId {
        let mission = self.queued(shape);
        self.add(LeaseTaken { mission });
        mission
    }

    /// Adds the account `game`, which holds a login and needs pilots, and [`OTHER_GRANT`] for it.
    pub fn game(&mut self) {
        self.enrol(name("game"), true, true);
        self.grant(OTHER_GRANT, |grant| grant.account = name("game"));
        self.operator(AccountConnected { account: name("game") });
    }

    pub fn playing(&mut self, pilot: bool) -> MissionId {
        let account = name("game");
        let mission = self.propose(open(5), |it| (it.account, it.pilot) = (account.clone(), pilot));
        self.approve(mission, |approval| approval.grant = OTHER_GRANT);
        self.add(MissionStarted { mission, account });
        self.add(LeaseTaken { mission });
        mission
    }

    pub fn certify(&mut self, mission: MissionId, turn: u32) {
        let (account, capability) = (name("game"), name("exec"));
        self.operator(CapabilityCertified { account, capability, mission, turn });
    }

    pub fn intend_with(
        &mut self,
        mission: MissionId,
        turn: u32,
        change: impl FnOnce(&mut TurnIntended),
    ) {
        let mut event = self.intent(mission, turn);
        change(&mut event);
        self.add(event);
    }

    /// An intent, not yet in the log.
    pub fn intent(&self, mission: MissionId, turn: u32) -> TurnIntended {
        let version = |stream| self.versions.get(&stream).copied().unwrap_or(0);
        let relied_on = Versions {
            grant: version(Stream::Grant(self.grants.get(&mission).copied().unwrap_or(GRANT))),
            mission: version(Stream::Mission(mission)),
            stop: version(Stream::Stop(mission)),
            dispatch: version(Stream::Dispatch),
        };
        TurnIntended { mission, turn, action: exec("make"), relied_on }
    }

    pub fn intend(&mut self, mission: MissionId, turn: u32) {
        self.intend_with(mission, turn, |_| {});
    }

    pub fn outcome(&mut self, mission: MissionId, turn: u32, outcome: Outcome) {
        let report =
            Content::seal([2; 16], &Report { evidence: "x".repeat(180), ..Report::default() });
        self.push(Draft::new(TurnEnded { mission, turn, outcome }).with(report));
    }

    pub fn turn(&mut self, mission: MissionId, turn: u32, outcome: Outcome) {
        self.intend(mission, turn);
        self.outcome(mission, turn, outcome);
    }

    pub fn end(&mut self, mission: MissionId, ending: Ending, stop: Option<Stop>) {
        self.add(MissionEnded { mission, ending, stop });
    }

    /// A whole fixed mission that succeeds.
    pub fn succeeded(&mut self, steps: u32) -> MissionId {
        let mission = self.running(fixed(steps as usize));
        (1..=steps).for_each(|turn| self.turn(mission, turn, Outcome::Succeeded));
        self.end(mission, Ending::Succeeded, None);
        mission
    }

    /// A whole mission that leaves `shell` quarantined, and the position of the quarantine.
    pub fn quarantined(&mut self, outcome: Outcome, cessation: Cessation) -> (MissionId, Position) {
        let mission = self.running(fixed(1));
        self.turn(mission, 1, outcome);
        let turn = (outcome == Outcome::Unknown).then_some(1);
        let position = self.add(AccountQuarantined { account: shell(), mission, turn });
        self.end(mission, Ending::Unknown, stop(cessation));
        (mission, position)
    }

    /// A reconciliation by the operator if `signed`, and by evidence if not. It is not yet in the log.
    pub fn reconciliation(&self, mission: MissionId, quarantine: Position, signed: bool) -> Draft {
        let (account, finding, content) = (shell(), Finding::Applied, text("I looked"));
        let (log, note) = (self.chain.log, content.commitment());
        let statement = Reconciliation { log, account: shell(), quarantine, finding, note };
        let decision = signed.then(|| self.key.sign(&statement));
        let event = AccountReconciled { account, mission, quarantine, finding, decision };
        let by = signed.then(|| Principal::Operator("ada".into()));
        Draft { by, ..Draft::new(event).with(content) }
    }
}
