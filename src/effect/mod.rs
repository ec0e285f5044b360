//! Guarding one async function: typed arguments and a result, a key, an approval, at most one call, and a receipt.
//!
//! An [`Effect`] is an [adapter](crate::adapters::Adapter) around the function, and a [`Guarded`] makes the requests
//! that lead to one call of it.
//!
//! ```
//! use std::time::Duration;
//!
//! use checkrein::effect::{Effect, State};
//! use checkrein::Home;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Refund { cents: u64 }
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # actix::System::new().block_on(async {
//! let refund = Effect::new("refund", async |refund: Refund, _receipt| Ok(refund.cents));
//! let home = Home::at(&folder)?;
//! let runtime = home.runtime()?.listen().adapter(refund.clone()).start().await?;
//! let refunds = refund.grant(&runtime, "support", Duration::from_secs(86_400)).await?;
//!
//! assert_eq!(refunds.call("order-7", &Refund { cents: 250 }).await?.state, State::Waiting);
//! let paid = refunds.call_approved("order-7", &Refund { cents: 250 }, &home.operator_key()?).await?;
//! assert_eq!((paid.state, paid.result), (State::Done, Some(250)));
//! # runtime.shut_down().await?;
//! # Ok::<(), checkrein::Error>(()) }).unwrap();
//! ```

mod adapter;
mod attempt;
mod guarded;
mod starter;

pub use adapter::{Effect, Failure};
pub use attempt::{Attempt, State};
pub use guarded::{Guarded, mission};
