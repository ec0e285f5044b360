//! The list of accounts, and one account with its grants.

use askama::Template;
use checkrein_actors::api::{AdapterView, ListAccounts, ListAdapters, ListGrants, ListStanding};
use checkrein_events::Result;
use checkrein_events::event::{Quorum, RESEARCH};
use checkrein_projections::Page;
use checkrein_projections::view::{
    AccountView, Availability, GrantState, GrantView, StandingState, StandingView,
};

use super::rows::Rows;
use super::words::*;
use super::{Section, View};
use crate::console::json::{Listing, gather, list};
use crate::console::visit::Visit;

/// How many of the grants or standing approvals that can be used are shown.
pub(super) const LIVE_MAX: usize = 200;

#[derive(Template)]
#[template(path = "accounts.html")]
struct Accounts {
    rows: Rows<AccountView>,
    adapters: Vec<AdapterView>,
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account {
    account: Box<AccountView>,
    adapter: Option<AdapterView>,
    live: Vec<GrantView>,
    spent: Page<GrantView>,
    is_first_page: bool,
    approvals: Vec<StandingView>,
}

impl Account {
    /// The first capability is the one that an adapter is for. One that has none can only be read.
    fn usual_capability(&self) -> &str {
        self.adapter
            .as_ref()
            .map_or("", |it| it.capabilities.first().map_or(RESEARCH, |it| it.as_str()))
    }
}

/// The forms work without these, as they must with a daemon from a release that does not list them.
async fn adapters(visit: &Visit) -> Vec<AdapterView> {
    visit.read(ListAdapters::default()).await.unwrap_or_default()
}

pub(crate) async fn accounts(visit: Visit, listing: Listing) -> Result<View> {
    let mut rows = Rows::read::<ListAccounts>(&visit, listing).await?;
    rows.items.reverse();
    View::new(Section::Accounts, "Accounts", &Accounts { rows, adapters: adapters(&visit).await })
}

/// `before` is where its list of spent grants goes on.
pub(super) async fn page_of(
    visit: &Visit,
    account: Box<AccountView>,
    before: Option<String>,
) -> Result<View> {
    let its_own = Listing { account: Some(account.account.clone()), ..Listing::default() };
    let (usable, is_first_page) = (Listing { live: true, ..its_own.clone() }, before.is_none());
    let live = gather::<ListGrants, _>(visit, usable.clone(), LIVE_MAX).await?.items;
    let approvals =
        gather::<ListStanding, _>(visit, usable, LIVE_MAX).await.unwrap_or_default().items;
    let mut spent = list::<ListGrants>(visit.clone(), Listing { before, ..its_own }).await?;
    spent.items.retain(|grant| grant.state != GrantState::Live);
    let adapter = adapters(visit).await.into_iter().find(|it| it.adapter == account.adapter);
    let title = account.account.to_string();
    View::new(
        Section::Accounts,
        title,
        &Account { account, adapter, live, spent, is_first_page, approvals },
    )
}
