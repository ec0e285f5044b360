//! What a gateway's client, and the model behind it, is told.

use checkrein_actors::api::Relayed;
use checkrein_adapters::gateway::{RESULT_FILE, Told};
use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Code, Error, ErrorKind};
use checkrein_projections::view::{MissionState, MissionView, ReceiptView, because, word};
use serde_json::Value;

const NO_OTHER_WAY: &str = "Do not try it in another way. Tell the user";

fn result_of(receipt: &ReceiptView) -> Option<Value> {
    let file = || receipt.attachments.iter().find(|it| it.name == RESULT_FILE)?.file();
    receipt.result.clone().or_else(|| serde_json::from_slice(&file()?).ok())
}

fn of_write(mission: &MissionView, is_retry: bool) -> Told {
    let (id, receipt) = (mission.mission.short(), mission.receipts.last());
    let seen = receipt.and_then(|it| it.evidence.as_deref()).unwrap_or("its outcome was not seen");
    let (this, held) = if is_retry {
        ("an identical earlier request", "this was not sent again, since ")
    } else {
        ("this request", "")
    };
    let unsent = |why: &str| Told::Refused(format!("this was not sent: {why} (mission {id})"));
    match (
        mission.state,
        receipt.map(|it| it.outcome),
        mission.reconciliation.as_ref().map(|it| it.outcome),
    ) {
        (MissionState::Proposed, ..) => unsent(
            "it waits for an operator. Once they have approved it, send exactly the same again",
        ),
        (MissionState::Rejected, ..) => unsent(&format!(
            "an operator rejected it{}",
            mission.rejection.as_ref().map(|it| format!(", saying: {it}")).unwrap_or_default()
        )),
        (_, Some(Outcome::Succeeded | Outcome::Failed), _)
            if let Some(result) = receipt.and_then(result_of) =>
        {
            let note = is_retry.then(|| format!("{held}{this} was, and its answer did not reach its client. This is that answer (mission {id})."));
            Told::Answer { result, mission: Some(mission.mission), note }
        }
        (_, Some(Outcome::Succeeded), _) | (.., Some(Finding::Applied)) => Told::Done(format!(
            "{held}{this} took effect, although its answer was lost (mission {id}). Do not send it again."
        )),
        (.., Some(_)) => Told::Refused(format!(
            "{this} was found to have had no effect (mission {id}). It can be sent again."
        )),
        (MissionState::Unknown, ..)
        | (_, Some(Outcome::Unknown | Outcome::Interrupted | Outcome::Failed), _) => {
            Told::InDoubt(format!(
                "{held}{this} may have happened: {seen} (mission {id}). {NO_OTHER_WAY}, who can check, and learn how to settle it from `checkrein quarantine`."
            ))
        }
        (_, Some(_), _) => unsent(seen),
        (MissionState::Approved, ..) => {
            unsent(&format!("an earlier write to the same place may have happened. {NO_OTHER_WAY}"))
        }
        (state, ..) => {
            unsent(&mission.stop.as_ref().map_or(format!("it is {}", word(&state)), |it| {
                format!("it was stopped because {}", because(it.cause))
            }))
        }
    }
}

pub(super) fn of_relayed(relayed: Relayed) -> Told {
    match relayed {
        Relayed::Cleared { use_id, arguments } => Told::Cleared(use_id, arguments),
        Relayed::Read(result) => Told::Answer { result, mission: None, note: None },
        Relayed::Write { mission, is_retry } => of_write(&mission, is_retry),
    }
}

pub(super) fn of_error(error: &Error, may_have_arrived: bool) -> Told {
    let (message, hint) = (&error.message, &error.hint);
    match () {
        () if error.code == "answer_lost" => Told::InDoubt(format!("{message}. {hint}")),
        () if may_have_arrived
            || error.kind == ErrorKind::Unknown
            || error.is(Code::LogDamaged) =>
        {
            Told::InDoubt(format!(
                "this request may have happened, since the daemon could not say: {message}. Exactly the same request is safe to send again, and no other is."
            ))
        }
        () if error.is(Code::Quarantined) => Told::Refused(format!(
            "this was not sent, since an earlier write may have happened: {message}. {NO_OTHER_WAY}. {hint}"
        )),
        () => Told::Refused(format!("this was not sent: {message}. {hint}")),
    }
}
