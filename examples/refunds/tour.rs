//! One refund, as the service's HTTP clients and an operator see it.

use std::time::Duration;

use checkrein::api::Review;
use checkrein::{Client, Home};
use serde_json::{Value, json};

use super::Fallible;
use super::bank::{Bank, Mishap, State};

/// The status and the body of the answer.
pub async fn post(url: &str, key: &str, body: &Value) -> Fallible<(u16, Value)> {
    let request = awc::Client::new().post(url).timeout(Duration::from_secs(60)).force_close();
    let mut response = request.insert_header(("Idempotency-Key", key)).send_json(body).await?;
    Ok((response.status().as_u16(), response.json().await?))
}

/// Does what `checkrein approve` does, from another thread since a client blocks.
async fn approve(home: &Home, mission: &Value) -> Fallible<()> {
    let (home, mission) = (home.clone(), mission.as_str().unwrap_or_default().to_owned());
    let approving = tokio::task::spawn_blocking(move || {
        let mut client = Client::connect(&home.operator_socket(), None)?;
        let reviewed = client.call(&Review { mission })?;
        reviewed.approve(&home.operator_key()?).map(|it| client.call(&it)).transpose()
    });
    Ok(approving.await?.map(drop)?)
}

pub async fn run(home: &Home, url: &str, bank: &Bank, say: &mut dyn FnMut(String)) -> Fallible<()> {
    let (order, paid) = (format!("{url}/orders/A-1001"), || {
        format!("Refunds paid by the bank: {}.", bank.count(State::Paid))
    });
    post(&order, "charge", &json!({ "charge": { "customer": "ada", "cents": 4_000 } })).await?;
    let refund = json!({ "refund": { "cents": 2_500 } });
    let (status, asked) = post(&order, "first", &refund).await?;
    say(format!(
        "Support asks to refund 2500 of 4000 cents: {status}, {}. {}",
        asked["state"],
        paid()
    ));

    let (status, second) = post(&order, "second", &refund).await?;
    say(format!("Support asks for 2500 more: {status}, {}.", second["error"]["message"]));

    bank.on_next_request(Mishap::LoseReply);
    approve(home, &asked["mission"]).await?;
    say("An operator approves the first, and the bank's reply is lost.".into());

    let (status, again) = post(&order, "first", &refund).await?;
    say(format!("Support asks again: {status}, {}. {}", again["evidence"], paid()));
    let takings: i64 =
        awc::Client::new().get(format!("{url}/takings")).force_close().send().await?.json().await?;
    say(format!("The service's own projection has {takings} cents left."));
    Ok(())
}
