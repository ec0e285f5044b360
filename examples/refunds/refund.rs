//! The one thing that the service does to the world: it has the bank pay a refund.

use awc::error::{ConnectError, SendRequestError};
use checkrein::adapters::Lookup;
use checkrein::effect::{Effect, Failure};
use checkrein::events::ReceiptId;
use checkrein::events::event::Finding;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize)]
pub struct Refund {
    pub customer: String,
    pub cents: u64,
}

/// The bank's record of a refund. Its state is `pending`, `paid` or `declined`.
#[derive(Serialize, Deserialize)]
pub struct Payment {
    pub number: u64,
    pub state: String,
}

pub fn effect(bank: &str) -> Effect<Refund, Payment> {
    let (to_pay, to_ask) = (format!("{bank}/refunds"), format!("{bank}/history"));
    Effect::new("refund", async move |refund, receipt| pay(&to_pay, refund, receipt).await)
        .lane(|refund| refund.customer.clone())
        .look_up(async move |receipt| find(&to_ask, receipt).await)
}

async fn pay(url: &str, refund: Refund, receipt: ReceiptId) -> Result<Payment, Failure> {
    // Following a redirect would be a second send.
    let client = awc::Client::builder().disable_redirects().finish();
    let body = json!({ "customer": refund.customer, "cents": refund.cents, "reference": receipt });
    let payment: Payment = match client.post(url).force_close().send_json(&body).await {
        // This is the one failure that proves that the bank heard nothing.
        Err(SendRequestError::Connect(ConnectError::Io(error))) => {
            return Err(Failure::NotSent(format!("no connection was made: {error}")));
        }
        sent => sent?.json().await?,
    };
    match payment.state.as_str() {
        "paid" => Ok(payment),
        "declined" => Err(Failure::Declined("the bank declined it".into())),
        _ => Err(Failure::Unknown("the bank has not decided".into())),
    }
}

async fn find(url: &str, receipt: ReceiptId) -> Option<Lookup> {
    let asking = awc::Client::new().get(format!("{url}/{receipt}")).force_close().send();
    // If the bank has no record, the request may still be on its way. So that settles nothing.
    let payment = asking.await.ok()?.json::<Vec<Payment>>().await.ok()?.pop()?;
    let finding = match payment.state.as_str() {
        "paid" => Finding::Applied,
        "declined" => Finding::NotApplied,
        _ => return None,
    };
    let evidence = format!("the bank has refund {} as {}", payment.number, payment.state);
    Some(Lookup { finding, evidence })
}
