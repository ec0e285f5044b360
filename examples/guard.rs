//! One guarded function, which runs once an operator has approved it. It needs no feature.
//!
//! `cargo run --example guard` keeps its log in the folder `guard-home`.

use std::time::Duration;

use checkrein::{Home, effect::Effect};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Greeting {
    to: String,
}

fn main() -> checkrein::Result<()> {
    actix::System::new().block_on(async {
        let greet =
            Effect::new("greet", async |it: Greeting, _receipt| Ok(format!("Hi, {}", it.to)));
        let home = Home::at("guard-home")?;
        let runtime = home.runtime()?.listen().adapter(greet.clone()).start().await?;
        let greetings = greet.grant(&runtime, "greeter", Duration::from_secs(365 * 86_400)).await?;
        let attempt = greetings.call_and_wait("first", &Greeting { to: "Ada".into() }).await?;
        println!(
            "{:?}: {:?}, with the receipt {:?}",
            attempt.state, attempt.result, attempt.receipt
        );
        runtime.shut_down().await.map(drop)
    })
}
