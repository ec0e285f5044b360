//! The service and the load client of the `restate-rust` peer. `peer_restate.py` starts each as a process.

mod load;
mod service;

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: peer-restate (serve ADDRESS STEPS [COMMAND] | load INGRESS PAYLOAD CONCURRENCY SECONDS)";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [mode, address, steps, command @ ..] if mode == "serve" && command.len() <= 1 => {
            let mission =
                service::Mission { steps: steps.parse()?, command: command.first().cloned() };
            Runtime::new()?.block_on(service::serve(address.parse()?, mission))
        }
        [mode, ingress, payload, concurrency, seconds] if mode == "load" => {
            let window = Duration::try_from_secs_f64(seconds.parse()?)?;
            let bench = load::bench(ingress.parse()?, payload, concurrency.parse()?, window);
            println!("{}", Builder::new_current_thread().enable_all().build()?.block_on(bench)?);
            Ok(())
        }
        _ => Err(USAGE.into()),
    }
}
