//! The pages that list one kind of thing, newest first and a page at a time.

use askama::Template;
use checkrein_actors::api;
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_projections::CallSort;
use checkrein_projections::view::{
    MissionState, MissionView, ReceiptView, RefusedRequest, SessionView, ToolCallView, word,
};
use serde::Serialize;

use super::rows::Rows;
use super::waiting::Held;
use super::words::*;
use super::{Section, View};
use crate::console::json::Listing;
use crate::console::visit::Visit;

const OUTCOMES: [Outcome; 5] =
    [Outcome::Succeeded, Outcome::Failed, Outcome::Interrupted, Outcome::NotSent, Outcome::Unknown];

macro_rules! pages {
    ($($page:ident $path:literal $view:ty;)*) => {$(
        #[derive(Template)]
        #[template(path = $path)]
        struct $page {
            rows: Rows<$view>,
        }
    )*};
}

pages! {
    Missions "missions.html" MissionView;
    Receipts "receipts.html" ReceiptView;
    Calls "calls.html" ToolCallView;
    Refusals "refusals.html" RefusedRequest;
    Sessions "sessions.html" SessionView;
    Quarantine "quarantine.html" Held;
}

/// A chip for each of the `values` of the filter `name`.
pub(super) fn chips_of<T: Serialize>(
    name: &'static str,
    values: &[T],
) -> Vec<(String, &'static str, String)> {
    values.iter().map(|value| (word(value), name, word(value))).collect()
}

pub(crate) async fn missions(visit: Visit, listing: Listing) -> Result<View> {
    use MissionState::*;
    let states = [Proposed, Approved, Running, Succeeded, Failed, Stopped, Rejected, Unknown];
    let rows =
        Rows::read::<api::ListMissions>(&visit, listing).await?.chips(chips_of("state", &states));
    let rows = rows.by_agent(&visit).await.by_account(&visit).await.by_time().by_people();
    View::new(Section::Missions, "Missions", &Missions { rows })
}

pub(crate) async fn receipts(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListReceipts>(&visit, listing)
        .await?
        .chips(chips_of("outcome", &OUTCOMES));
    let rows = rows.by_agent(&visit).await.by_account(&visit).await.by_time().by_people();
    View::new(Section::Activity, "Receipts", &Receipts { rows })
}

pub(crate) async fn calls(visit: Visit, listing: Listing) -> Result<View> {
    use CallSort::*;
    let chips =
        [vec![("pending".into(), "pending", "true".into())], chips_of("outcome", &OUTCOMES)];
    let sorts = [Tools, Connections, Questions, Outward].map(|it| (word(&it), word(&it)));
    let rows = Rows::read::<api::ListToolCalls>(&visit, listing).await?.chips(chips.concat());
    let rows =
        rows.chosen("calls", "Which", sorts.into()).by_agent(&visit).await.by_time().by_people();
    View::new(Section::Activity, "Tool calls", &Calls { rows })
}

pub(crate) async fn refusals(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListRefusals>(&visit, listing).await?;
    let rows = rows.by_agent(&visit).await.by_account(&visit).await.by_time();
    View::new(Section::Activity, "Refusals", &Refusals { rows })
}

pub(crate) async fn sessions(visit: Visit, listing: Listing) -> Result<View> {
    let rows =
        Rows::read::<api::ListSessions>(&visit, listing).await?.by_agent(&visit).await.by_time();
    View::new(Section::Sessions, "Sessions", &Sessions { rows })
}

pub(crate) async fn quarantine(visit: Visit, listing: Listing) -> Result<View> {
    let listed = Rows::read::<api::ListQuarantine>(&visit, listing).await?;
    // This page has no form, and with no rows it would say that nothing is quarantined.
    listed.mistake.map_or(Ok(()), Err)?;
    let mut rows = Rows::none(&visit);
    (rows.is_first_page, rows.older) = (listed.is_first_page, listed.older);
    for quarantine in listed.items {
        rows.items.push(Held::read(&visit, quarantine).await);
    }
    View::new(Section::Quarantine, "Quarantine", &Quarantine { rows })
}
