//! A turn's receipt or a tool call's, as a line in one list.

use checkrein_projections::view::{AnyReceipt, ReceiptView, word};

use super::sheet::{Tabular, known};
use super::table::Listed;
use super::tools::gist;
use super::words::{self, dim, plain, request, time};

impl Listed for AnyReceipt {
    const HEADINGS: &[&str] = ReceiptView::HEADINGS;
    const SPARE: &[&str] = ReceiptView::SPARE;
    const NONE: &str = ReceiptView::NONE;

    fn id(&self) -> String {
        self.receipt().short()
    }

    #[warn(clippy::wildcard_enum_match_arm)]
    fn cells(&self) -> Vec<String> {
        match self {
            Self::Turn(turn) => turn.cells(),
            Self::ToolCall { call, .. } => vec![
                call.id(),
                time(call.asked_at),
                format!("{} {}", words::outcome(call.outcome), dim("(reported)")),
                dim("-"),
                dim("-"),
                format!("{}'s {}", call.agent, gist(call)),
            ],
            _ => unreachable!("every kind has an arm"),
        }
    }
}

impl Tabular for AnyReceipt {
    const COLUMNS: &[&str] = &[
        "receipt",
        "mission",
        "account",
        "turn",
        "request",
        "outcome",
        "intended_at",
        "ended_at",
        "grant",
        "approver",
        "evidence",
        "cessation",
        "reconciled",
        "assurance",
        "session",
        "folder",
    ];

    #[warn(clippy::wildcard_enum_match_arm)]
    fn values(&self) -> Vec<String> {
        let none = String::new;
        match self {
            Self::Turn(turn) => vec![
                turn.receipt.to_string(),
                turn.mission.to_string(),
                turn.account.to_string(),
                turn.turn.to_string(),
                plain(&request(&turn.request).join("; ")),
                word(&turn.outcome),
                turn.intended_at.to_string(),
                known(turn.ended_at),
                known(turn.grant),
                known(turn.approver.as_ref()),
                known(turn.evidence.as_ref()),
                known(turn.stop.as_ref().map(|stop| word(&stop.cessation))),
                known(turn.reconciliation.as_ref().map(|settled| word(&settled.outcome))),
                word(&turn.assurance),
                none(),
                none(),
            ],
            Self::ToolCall { call, .. } => vec![
                call.receipt.to_string(),
                none(),
                none(),
                none(),
                gist(call),
                word(&call.outcome),
                call.asked_at.to_string(),
                known(call.reported_at),
                none(),
                known(call.approver.as_ref()),
                known(call.evidence.as_ref()),
                none(),
                none(),
                word(&call.assurance),
                known(call.session),
                known(call.folder.as_ref()),
            ],
            _ => unreachable!("every kind has an arm"),
        }
    }
}
