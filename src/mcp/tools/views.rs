//! Missions and receipts as a model is shown them, with what to do next.

use checkrein_events::event::Outcome;
use checkrein_projections::view::{MissionState, MissionView, ReceiptView};
use serde_json::{Value, json};

/// The `receipts` tool has the earlier ones.
const RECEIPTS_SHOWN: usize = 5;
const IN_DOUBT: &str = "It may or may not have taken effect. Do not try it again. Tell the user, who settles it \
    with `checkrein reconcile`.";

pub(super) fn mission(mut view: MissionView) -> Value {
    let (decision, next, turns) = (decision(&view), next(&view), view.receipts.len());
    let latest = std::mem::take(&mut view.receipts).into_iter();
    let mut answer = json!(view);
    answer["receipts"] = latest.skip(turns.saturating_sub(RECEIPTS_SHOWN)).map(receipt).collect();
    answer["turns_taken"] = turns.into();
    answer["decision"] = decision.into();
    answer["next"] = next.into();
    if view.state == MissionState::Proposed {
        let (id, digest) = (view.mission, view.digest);
        answer["operator_runs"] = json!([
            format!("checkrein review {id}"),
            format!("checkrein approve {id} --digest {digest}"),
        ]);
    }
    answer
}

pub(super) fn mission_line(view: &MissionView) -> Value {
    json!({
        "mission": view.mission,
        "title": view.title,
        "account": view.account,
        "state": view.state,
        "decision": decision(view),
        "deadline": view.deadline,
    })
}

fn decision(view: &MissionView) -> &'static str {
    match view.state {
        MissionState::Proposed => "pending",
        MissionState::Rejected => "rejected",
        MissionState::Expired => "expired",
        _ if view.approval.is_none() => "withdrawn",
        _ => "approved",
    }
}

fn next(view: &MissionView) -> &'static str {
    match view.state {
        MissionState::Proposed => {
            "Nothing has run. Ask the user to run `operator_runs` in a terminal of their own. Then repeat the same \
             `propose`, or call `status` with `wait`, to collect the decision."
        }
        MissionState::Approved | MissionState::Running if view.bounds.is_some() => {
            "Call `step` for each turn, and `finish` when the work is done."
        }
        MissionState::Approved => "Call `start`.",
        MissionState::Running => "Call `status` with `wait` to follow it, or `stop` to end it.",
        MissionState::Rejected => "Rejected, not run. Read `rejection` before you propose again.",
        MissionState::Expired if view.receipts.is_empty() => {
            "Expired, not run. If it is still wanted, propose it again with a new key."
        }
        MissionState::Expired => "Expired. Its receipts show the turns that it took before that.",
        MissionState::Succeeded => "It is done.",
        MissionState::Failed => "It failed, and will not run again. Its last receipt says why.",
        MissionState::Stopped => "It was stopped, and will not run again.",
        MissionState::Unknown => IN_DOUBT,
    }
}

pub(super) fn receipt(mut view: ReceiptView) -> Value {
    // A model can do nothing with a file in base64.
    view.attachments.iter_mut().for_each(|attachment| attachment.base64 = None);
    let mut answer = json!(view);
    if view.in_flight {
        answer["next"] = "It is still running. Call `status` later, or `stop`.".into();
    } else if view.outcome == Outcome::Unknown && view.reconciliation.is_none() {
        answer["next"] = IN_DOUBT.into();
    }
    answer
}

pub(super) fn receipt_line(view: &ReceiptView) -> Value {
    json!({
        "receipt": view.receipt,
        "mission": view.mission,
        "account": view.account,
        "turn": view.turn,
        "request": view.request,
        "approver": view.approver,
        "outcome": view.outcome,
        "in_flight": view.in_flight,
        "evidence": view.evidence,
    })
}
