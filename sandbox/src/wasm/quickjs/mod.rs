//! Runs JavaScript on QuickJS, itself a WebAssembly guest.

mod imports;
mod script;
mod snapshot;
mod trim;
mod vm;

use checkrein_events::{Error, Result};

use super::meter::Meter;
use super::{Guest, Host, Ran};
use snapshot::Snapshot;

/// Half of the engine's stack. The rest is for frames that QuickJS does not check.
const STACK_BYTES: usize = 512 << 10;

/// The engine, compiled and ready to be copied for each run.
pub struct QuickJs(Snapshot);

impl QuickJs {
    pub fn load(wasm: &[u8]) -> Result<Self> {
        Snapshot::take(wasm).map(Self).map_err(|fault| {
            let message = format!("the JavaScript engine did not start: {}", fault.message);
            Error::unavailable(
                "engine_unavailable",
                message,
                "Check that memory is free, and try again.",
            )
        })
    }

    pub fn run<H: Host>(&self, guest: &Guest, host: H) -> (Ran, H) {
        let Self(snapshot) = self;
        let mut store =
            Meter::new(guest, snapshot.memory_bytes, host).into_store(snapshot.engine());
        let value = snapshot
            .restore(&mut store)
            .and_then(|mut vm| script::run(&mut vm, &snapshot.prelude, guest));
        let Meter { host, output, .. } = store.into_data();
        (Ran { value, console: output.console }, host)
    }
}
