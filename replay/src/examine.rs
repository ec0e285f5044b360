//! The checks that need only one entry. They take most of the time, so they run on worker threads.

use checkrein_events::codec::DecodeError;
use checkrein_events::content::Plan;
use checkrein_events::event::{
    AccountReconciled, MissionProposed, PolicyApproved, RoleAssigned, Ruling, SessionSettled,
    ToolCallApproved, task_of_agent,
};
use checkrein_events::store::Entry;
use checkrein_events::{
    Content, Envelope, Event, Hash, KeyChange, Name, PolicyApproval, Principal, PublicKey,
    Reconciliation, Record, RoleChange, SessionSettlement, Shape, Signed, Statement, Stream,
    ToolApproval, visible,
};

use crate::Rule;
use crate::findings::require;

/// The code of the refusal that stands for all those which were too many to record apart.
const TOO_MANY_REFUSALS: &str = "too_many_refusals";

/// An entry, decoded as far as it can be.
#[allow(clippy::large_enum_variant, reason = "nearly every entry is the large variant")]
pub(crate) enum Examined {
    Known(Record, Notes),
    /// An intact record that a later release wrote. A later format hides its envelope too.
    Unknown {
        envelope: Option<Envelope>,
        hash: Hash,
        why: String,
    },
    Damaged(String),
}

impl Examined {
    /// The record's hash, or zero if it is damaged.
    pub fn hash(&self) -> Hash {
        match self {
            Self::Known(Record { hash, .. }, _) | Self::Unknown { hash, .. } => *hash,
            Self::Damaged(_) => Hash::ZERO,
        }
    }
}

/// What was noticed about a known record.
#[derive(Default)]
pub(crate) struct Notes {
    pub faults: Vec<(Rule, String)>,
    pub content_absent: bool,
    pub content_present: bool,
    pub signature_checked: bool,
    /// The key that made the record's signature, if that is valid.
    pub signer: Option<PublicKey>,
    /// A policy's text or a tool call's request, if it is there.
    pub judged: Option<Content>,
    /// A proposal's plan, if it is there.
    pub plan: Option<Content>,
    /// The arguments that an intent holds, if they are there.
    pub arguments: Option<Content>,
}

impl Notes {
    pub fn flag(&mut self, rule: Rule, message: String) {
        self.faults.push((rule, message));
    }
}

pub(crate) fn examine(mut entry: Entry) -> Examined {
    // The record is decoded without its content, so that bad content does not make a good record unreadable.
    let content = entry.content.take().map(Content::from_stored);
    let record = match Record::decode(&entry) {
        Ok(record) => record,
        Err(DecodeError::Damaged(why)) => return Examined::Damaged(visible(&why).into_owned()),
        Err(later) => {
            let envelope = Record::decode_envelope(&entry.record).ok().map(|(found, _)| found);
            let hash = entry.record.last_chunk().map_or(Hash::ZERO, |hash| Hash(*hash));
            return Examined::Unknown { envelope, hash, why: later.to_string() };
        }
    };
    let (envelope, mut notes) = (&record.envelope, Notes::default());
    notes.content_absent = content.is_none() && envelope.content.is_some();
    notes.content_present = content.is_some();
    let genuine = content.as_ref().filter(|it| Some(it.commitment()) == envelope.content);
    let matches = content.is_none() || genuine.is_some();
    require!(notes, matches, Content, "the content does not match its commitment");
    asker(&record, &mut notes);
    if let Event::PolicyApproved(_) | Event::ToolCalled(_) = record.event {
        notes.judged = genuine.cloned();
    }
    match &record.event {
        Event::MissionProposed(event) => digest(event, envelope, genuine, &mut notes),
        Event::TurnIntended(_) => notes.arguments = genuine.cloned(),
        Event::MissionApproved(event) => signature(&event.signed, &event.approval, &mut notes),
        Event::MissionSigned(event) => signature(&event.signed, &event.approval, &mut notes),
        Event::StandingApproved(event) => signature(&event.signed, &event.terms, &mut notes),
        Event::AccountReconciled(event) => decision(event, envelope, &mut notes),
        Event::SessionSettled(event) => settlement(event, envelope, &mut notes),
        Event::PolicyApproved(event) => policy(event, envelope, &mut notes),
        Event::HistoryPruned(event) => {
            signature(&event.signed, &event.statement(envelope.log), &mut notes);
            let fits = event.is_in_order() && event.through.position < envelope.position;
            require!(
                notes,
                fits,
                Pruning,
                "what it drops is not in order, and earlier than itself"
            );
        }
        Event::StepScreened(event) => {
            let obeyed = event.turn.is_none() || event.screening.verdict == Ruling::Allow;
            require!(notes, obeyed, Screening, "a step that was not allowed was given a turn");
        }
        _ => {}
    }
    Examined::Known(record, notes)
}

fn asker(Record { envelope, event, .. }: &Record, notes: &mut Notes) {
    match &envelope.by {
        Some(Principal::Owner(_)) => return asked_by_owner(event, notes),
        Some(Principal::Agent(agent)) if task_of_agent(agent).is_some() => {
            return asked_by_task(event, agent, notes);
        }
        _ => {}
    }
    match event {
        Event::OperatorAdded(_)
        | Event::RoleAssigned(_)
        | Event::TokenIssued(_)
        | Event::TokenRevoked(_)
        | Event::MissionSigned(_)
        | Event::StandingApproved(_)
        | Event::StandingRevoked(_)
        | Event::OwnerBound(_)
        | Event::OperatorEndorsed(_)
        | Event::OperatorRevoked(_)
        | Event::LogRestored(_)
        | Event::HistoryPruned(_)
        | Event::ContentLost(_)
        | Event::EventsLost(_)
        | Event::RequestKeysCarried(_)
        | Event::RevocationCarried(_)
        | Event::ErasureCarried(_)
        | Event::AccountEnrolled(_)
        | Event::AccountConnected(_)
        | Event::CapabilityCertified(_)
        | Event::GrantIssued(_)
        | Event::GrantRevoked(_)
        | Event::MissionApproved(_)
        | Event::MissionRejected(_)
        | Event::DispatchStopped(_)
        | Event::DispatchResumed(_)
        | Event::ErasureBegun(_)
        | Event::ResearchErasureBegun(_)
        | Event::WorkErasureBegun(_)
        | Event::ShutdownRequested(_)
        | Event::PolicyApproved(_)
        | Event::ToolCallApproved(_)
        | Event::ToolCallRejected(_)
        | Event::SessionSettled(SessionSettled { decision: Some(_), .. })
        | Event::AccountReconciled(AccountReconciled { decision: Some(_), .. }) => {
            require!(
                notes,
                matches!(envelope.by, Some(Principal::Operator(_))),
                OperatorOnly,
                "{} needs an operator, but {} asked for it",
                event.label(),
                envelope.by.as_ref().map_or("nobody".into(), Principal::to_string)
            );
        }
        Event::MissionProposed(MissionProposed { terms, .. }) => {
            let named = envelope.by.as_ref().is_some_and(|by| by.agent() == terms.agent.as_ref());
            require!(notes, named, AgentIdentity, "the terms do not name whoever proposed them");
            let grants = terms.own_grant && terms.agent.is_some();
            require!(notes, !grants, AgentIdentity, "an agent's mission brings its own grant");
        }
        Event::ReadEnded(_) | Event::CalculationEnded(_) | Event::ResearchErasureFinished(_) => {
            asked_by_nobody(event, envelope, Rule::Research, notes);
        }
        Event::StandingSpent(_) | Event::MissionCovered(_) => {
            asked_by_nobody(event, envelope, Rule::Standing, notes)
        }
        Event::WorkErasureFinished(_) => asked_by_nobody(event, envelope, Rule::Erasure, notes),
        Event::RefusalRepeated(_) => asked_by_nobody(event, envelope, Rule::Refusal, notes),
        Event::WorkStopRequested(_) => {
            require!(notes, envelope.by.is_some(), Stop, "it does not say who asked for the stop");
        }
        Event::RequestRefused(refused) => {
            let named = envelope.by.is_some() || refused.code == TOO_MANY_REFUSALS;
            require!(notes, named, Refusal, "it does not say who was refused");
        }
        _ => {}
    }
}

/// Checks an event that the runtime records of its own accord.
fn asked_by_nobody(event: &Event, envelope: &Envelope, rule: Rule, notes: &mut Notes) {
    if let Some(by) = &envelope.by {
        notes.flag(rule, format!("{} is the runtime's, but {by} asked", event.label()));
    }
}

/// An owner is neither an operator nor an agent, so all that one may ask for is listed.
fn asked_by_owner(event: &Event, notes: &mut Notes) {
    let allowed = matches!(
        event,
        Event::TaskEnrolled(_)
            | Event::MessageReceived(_)
            | Event::MessageDecided(_)
            | Event::TaskCancelled(_)
            | Event::TaskAccepted(_)
            | Event::RequestRefused(_)
            | Event::AccountReconciled(AccountReconciled { decision: Some(_), .. })
    );
    require!(notes, allowed, OperatorOnly, "an owner cannot ask for {}", event.label());
}

/// A task's own agent runs its missions and brings back their replies. The rules of tasks say when.
fn asked_by_task(event: &Event, agent: &Name, notes: &mut Notes) {
    let allowed = match event {
        Event::MissionProposed(event) => event.terms.agent.as_ref() == Some(agent),
        Event::GrantIssued(event) => event.mission.is_some() && event.agent.as_ref() == Some(agent),
        Event::AccountReconciled(event) => event.decision.is_none(),
        Event::MissionApproved(_) | Event::MessageReceived(_) | Event::RequestRefused(_) => true,
        event => matches!(event.stream(), Stream::Run(_) | Stream::Stop(_)),
    };
    require!(notes, allowed, AgentIdentity, "a task's agent cannot ask for this {}", event.label());
}

fn digest(event: &MissionProposed, envelope: &Envelope, plan: Option<&Content>, notes: &mut Notes) {
    notes.plan = plan.cloned();
    let right = envelope.content.is_some_and(|plan| event.terms.digest(plan) == event.digest);
    require!(notes, right, Digest, "the digest is not that of the terms and the plan");
    let steps = match &event.terms.shape {
        Shape::Fixed(steps) => steps.len(),
        Shape::Open { .. } => 0,
    };
    let fits = |plan: &Content| plan.open::<Plan>().is_ok_and(|plan| plan.arguments.len() == steps);
    require!(
        notes,
        plan.is_none_or(fits),
        Digest,
        "the content is not a plan with one argument text for each of {steps} fixed steps"
    );
}

fn decision(event: &AccountReconciled, envelope: &Envelope, notes: &mut Notes) {
    let Some(note) = envelope.content else {
        return notes.flag(Rule::Reconciliation, "it has neither a note nor evidence".into());
    };
    if let Some(signed) = &event.decision {
        let AccountReconciled { quarantine, finding, .. } = *event;
        let account = event.account.clone();
        let statement = Reconciliation { log: envelope.log, account, quarantine, finding, note };
        signature(signed, &statement, notes);
    }
}

fn settlement(event: &SessionSettled, envelope: &Envelope, notes: &mut Notes) {
    let Some(note) = envelope.content else {
        return notes.flag(Rule::Session, "it has neither a note nor evidence".into());
    };
    if let Some(signed) = &event.decision {
        let statement = SessionSettlement { log: envelope.log, session: event.session, note };
        signature(signed, &statement, notes);
    }
}

fn policy(event: &PolicyApproved, envelope: &Envelope, notes: &mut Notes) {
    let Some(policy) = envelope.content else {
        return notes.flag(Rule::Policy, "it does not commit to a policy".into());
    };
    // The `stream-link` rule checks that this is the position of the policy that was really in force.
    let replaces = envelope.previous_in_stream;
    let statement =
        PolicyApproval { log: envelope.log, agent: event.agent.clone(), replaces, policy };
    signature(&event.signed, &statement, notes);
}

/// Checks the signature on a tool call. It needs the history, because `digest` is stored only with the call.
pub(crate) fn tool_approval(
    event: &ToolCallApproved,
    envelope: &Envelope,
    digest: Hash,
    notes: &mut Notes,
) {
    signature(&event.signed, &ToolApproval { log: envelope.log, call: event.call, digest }, notes);
}

/// Checks the signature on a change of keys. It needs the history, because `after` is signed but not stored.
pub(crate) fn key_change(event: &Event, envelope: &Envelope, after: u64, notes: &mut Notes) {
    let (key, name, signed) = match event {
        Event::OperatorEndorsed(it) => (it.key, Some(it.name.clone()), &it.signed),
        Event::OperatorRevoked(it) => (it.key, None, &it.signed),
        Event::RoleAssigned(RoleAssigned { key, role, joins_before, signed }) => {
            let (key, role, joins_before) = (*key, role.clone(), *joins_before);
            return signature(
                signed,
                &RoleChange { log: envelope.log, after, key, role, joins_before },
                notes,
            );
        }
        _ => return,
    };
    signature(signed, &KeyChange { log: envelope.log, after, key, name }, notes);
}

pub(crate) fn signature(signed: &Signed, statement: &impl Statement, notes: &mut Notes) {
    notes.signature_checked = true;
    notes.signer = signed.covers(statement).then_some(signed.key);
    require!(
        notes,
        notes.signer.is_some(),
        Signature,
        "key {} did not sign this statement",
        signed.key.fingerprint()
    );
}
