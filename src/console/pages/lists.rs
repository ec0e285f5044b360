//! The pages that list things, newest first and a page at a time.

use askama::Template;
use checkrein_actors::api;
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_projections::Page;
use checkrein_projections::view::{
    AccountView, MissionState, MissionView, QuarantineView, ReceiptView, RefusedRequest,
    SessionView, ToolCallView, word,
};

use super::words::*;
use super::{Section, View};
use crate::console::json::{Listing, Lists, list};
use crate::console::visit::Visit;

const ROWS: usize = 50;
/// The API's pages may be short, so up to this many make up one of ours.
const READS_MAX: usize = 8;

/// A link that changes a list's filter.
pub(super) struct Chip {
    pub label: String,
    pub query: String,
    pub current: bool,
}

/// One page of a list, and the links around it.
pub(super) struct Rows<T> {
    pub items: Vec<T>,
    pub listing: Listing,
    pub chips: Vec<Chip>,
    pub older: Option<String>,
}

/// Names, ids and words have no character that a URL would have to escape.
fn query(listing: &Listing) -> String {
    let fields = [
        ("account", listing.account.as_ref().map(ToString::to_string)),
        ("agent", listing.agent.as_ref().map(ToString::to_string)),
        ("mission", listing.mission.as_ref().map(ToString::to_string)),
        ("session", listing.session.as_ref().map(ToString::to_string)),
        ("state", listing.state.as_ref().map(word)),
        ("outcome", listing.outcome.as_ref().map(word)),
        ("pending", listing.pending.then(|| "true".into())),
    ];
    let pairs = fields.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
    pairs.collect::<Vec<_>>().join("&")
}

impl<T> Rows<T> {
    pub fn none(listing: Listing) -> Self {
        Self { items: Vec::new(), listing, chips: Vec::new(), older: None }
    }

    pub async fn read<C: Lists<Reply = Page<T>>>(visit: &Visit, listing: Listing) -> Result<Self> {
        let (mut items, mut before) = (Vec::new(), listing.before.clone());
        for _ in 0..READS_MAX {
            let rest = Listing {
                before,
                limit: Some(ROWS.saturating_sub(items.len())),
                ..listing.clone()
            };
            let page = list::<C>(visit.clone(), rest).await?;
            items.extend(page.items);
            before = page.next;
            if before.is_none() || items.len() >= ROWS {
                break;
            }
        }
        let older = before.map(|before| format!("{}&before={before}", query(&listing)));
        Ok(Self { items, listing, chips: Vec::new(), older })
    }

    pub fn chip(mut self, label: &str, choose: impl Fn(&mut Listing)) -> Self {
        let mut chosen =
            Listing { state: None, outcome: None, pending: false, ..self.listing.clone() };
        choose(&mut chosen);
        let (label, query) = (label.replace('-', " "), query(&chosen));
        self.chips.push(Chip { label, current: query == self.newest(), query });
        self
    }

    fn outcome_chips(self) -> Self {
        use Outcome::*;
        [Succeeded, Failed, Interrupted, NotSent, Unknown]
            .into_iter()
            .fold(self, |rows, outcome| {
                rows.chip(&word(&outcome), |listing| listing.outcome = Some(outcome))
            })
    }

    pub fn newest(&self) -> String {
        query(&self.listing)
    }

    /// Whether an empty page may hide entries that exist.
    pub fn is_narrowed(&self) -> bool {
        self.listing.before.is_some() || !self.newest().is_empty()
    }
}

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
    Quarantine "quarantine.html" QuarantineView;
    Accounts "accounts.html" AccountView;
}

pub(crate) async fn missions(visit: Visit, listing: Listing) -> Result<View> {
    use MissionState::*;
    let rows = Rows::read::<api::ListMissions>(&visit, listing).await?.chip("all", |_| {});
    let states = [Proposed, Approved, Running, Succeeded, Failed, Stopped, Unknown];
    let rows = states
        .into_iter()
        .fold(rows, |rows, state| rows.chip(&word(&state), |listing| listing.state = Some(state)));
    View::new(Section::Missions, "Missions", &Missions { rows })
}

pub(crate) async fn receipts(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListReceipts>(&visit, listing).await?.chip("all", |_| {});
    View::new(Section::Receipts, "Receipts", &Receipts { rows: rows.outcome_chips() })
}

pub(crate) async fn calls(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListToolCalls>(&visit, listing).await?.chip("all", |_| {});
    let rows = rows.chip("pending", |listing| listing.pending = true).outcome_chips();
    View::new(Section::Receipts, "Tool calls", &Calls { rows })
}

pub(crate) async fn refusals(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListRefusals>(&visit, listing).await?.chip("all", |_| {});
    View::new(Section::Receipts, "Refusals", &Refusals { rows })
}

pub(crate) async fn sessions(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListSessions>(&visit, listing).await?;
    View::new(Section::Sessions, "Sessions", &Sessions { rows })
}

pub(crate) async fn quarantine(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<api::ListQuarantine>(&visit, listing).await?;
    View::new(Section::Quarantine, "Quarantine", &Quarantine { rows })
}

pub(crate) async fn accounts(visit: Visit, listing: Listing) -> Result<View> {
    let mut rows = Rows::read::<api::ListAccounts>(&visit, listing).await?;
    rows.items.reverse();
    View::new(Section::Accounts, "Accounts", &Accounts { rows })
}
