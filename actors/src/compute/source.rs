//! What a read names, and where its answer comes from.

use std::rc::Rc;

use checkrein_adapters::Reading;
use checkrein_events::event::Coverage;
use checkrein_events::{Code, Error, ErrorKind, MissionId, Name, Result, Subject, Timestamp};
use checkrein_projections::Filter;
use checkrein_projections::view::ReceiptView;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::contain::contained;
use crate::errors::restarted;
use crate::services::Services;
use crate::turn::{self, Permit, ReadAccount};

const LOCATOR_BYTES_MAX: usize = 2_048;
const RECEIPTS_MAX: usize = 50;

/// `ACCOUNT/PATH`, or `receipts:ACCOUNT` with perhaps `/RECEIPT` for the ones before that.
pub(super) struct Locator {
    pub account: Name,
    receipts: bool,
    path: String,
}

impl Locator {
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |why: &str| {
            Error::input(
                "bad_source",
                why,
                "Write it like docs/guide.md, valley/state or receipts:site.",
            )
        };
        if text.len() > LOCATOR_BYTES_MAX {
            return Err(bad("a source and its path may be 2,048 bytes at most"));
        }
        let (source, path) = text.split_once('/').unwrap_or((text, ""));
        let receipts = source.strip_prefix("receipts:");
        let account = receipts
            .unwrap_or(source)
            .parse()
            .map_err(|_| bad("a read begins with the name of an account"))?;
        Ok(Self { account, receipts: receipts.is_some(), path: path.into() })
    }
}

pub(super) struct Found {
    pub coverage: Coverage,
    pub observed_at: Timestamp,
    pub data: Value,
    pub quotes: Vec<MissionId>,
}

fn found_now(
    services: &Services,
    Reading { data, truncated }: Reading,
    quotes: Vec<MissionId>,
) -> Found {
    let coverage = if truncated { Coverage::Truncated } else { Coverage::Complete };
    Found { coverage, observed_at: services.now(), data, quotes }
}

pub(super) async fn find(
    services: &Rc<Services>,
    locator: &Locator,
    reader: Option<&Name>,
    permit: Permit,
) -> Result<Found> {
    permit.check(services)?;
    if locator.receipts {
        return own_receipts(services, locator, reader).await;
    }
    let (reply, answer) = oneshot::channel();
    turn::actor(services, &locator.account).do_send(ReadAccount {
        wanted: turn::Wanted::Research(locator.path.clone()),
        permit,
        reply,
    });
    match answer.await.unwrap_or_else(|_| Err(restarted())) {
        Ok(reading) => Ok(found_now(services, reading, Vec::new())),
        Err(error)
            if error.kind == ErrorKind::Unavailable
                || error.is(Code::NotConnected)
                || error.is(Code::Quarantined) =>
        {
            recall(services, locator).await?.ok_or(error)
        }
        Err(error) => Err(error),
    }
}

/// The latest receipts that `filter` admits, newest first, and whether there are more.
async fn latest(
    services: &Services,
    filter: &Filter,
    mut before: Option<String>,
) -> Result<(Vec<ReceiptView>, bool)> {
    let mut receipts = Vec::new();
    loop {
        let wanted = RECEIPTS_MAX + 1 - receipts.len();
        let page = services
            .query_content(|query| query.receipts(filter, before.as_deref(), wanted))
            .await?;
        receipts.extend(page.items);
        before = page.next;
        let more = receipts.len() > RECEIPTS_MAX;
        if more || before.is_none() {
            receipts.truncate(RECEIPTS_MAX);
            return Ok((receipts, more));
        }
        tokio::task::yield_now().await;
    }
}

fn on(account: &Name) -> Filter {
    let mut filter = Filter::default();
    filter.account = Some(account.clone());
    filter
}

async fn own_receipts(
    services: &Services,
    locator: &Locator,
    reader: Option<&Name>,
) -> Result<Found> {
    let mut filter = on(&locator.account);
    filter.agent = reader.cloned();
    let before = Some(locator.path.clone()).filter(|path| !path.is_empty());
    let (mut receipts, more) = latest(services, &filter, before).await?;
    let (all, mut bytes) = (receipts.len(), 0);
    let fitting = receipts.iter().take_while(|receipt| {
        bytes += json!(receipt).to_string().len();
        bytes <= Reading::BYTES_MAX
    });
    // One is given however large it is, or the ones behind it could never be reached.
    receipts.truncate(fitting.count().max(1));
    let mut quotes: Vec<MissionId> = Vec::new();
    for receipt in &receipts {
        if !services.log.is_erased(Subject::Mission(receipt.mission))? {
            quotes.push(receipt.mission);
        }
    }
    quotes.dedup();
    Ok(found_now(
        services,
        Reading { truncated: more || receipts.len() < all, data: json!(receipts) },
        quotes,
    ))
}

/// What the latest turn that saw it saw.
async fn recall(
    services: &Services,
    Locator { account, path, .. }: &Locator,
) -> Result<Option<Found>> {
    let Some(view) = services.query(|query| query.account(account))? else { return Ok(None) };
    let (adapter, (receipts, _)) = (
        &services.adapter(view.adapter.as_str())?.adapter,
        latest(services, &on(account), None).await?,
    );
    let shown = |receipt: &ReceiptView| {
        let data = adapter.recall(path, receipt.result.as_ref()?)?;
        Some(Found {
            coverage: Coverage::Stale,
            observed_at: receipt.ended_at?,
            data,
            quotes: vec![receipt.mission],
        })
    };
    contained(async { receipts.iter().find_map(shown) }).await
}
