//! The threads that calculations run on, which are the one part of a run that its seed does not decide.
//!
//! Most runs therefore have none. Their calculations wait in the queue until something ends them, and they repeat
//! exactly. A run that has workers repeats up to its first calculation. The checks must hold however slow a worker is.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use checkrein_actors::ComputeSetup;

/// While a worker may be busy, each step of simulated time takes this much real time.
const STEP: Duration = Duration::from_millis(4);
const STEP_REAL: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Workers(Cell<usize>);

impl Workers {
    pub fn count(&self) -> usize {
        self.0.get()
    }

    pub fn set_count(&self, count: usize) {
        self.0.set(count);
    }

    pub fn setup(&self) -> ComputeSetup {
        let mut setup = ComputeSetup::default();
        // The limit is on real time, so no calculation must come near it.
        (setup.workers, setup.wall) = (self.count(), Duration::from_secs(600));
        setup
    }

    /// Slows simulated time until `calculation` is answered. Otherwise it would leap past every deadline as soon as only
    /// a worker had anything to do.
    pub async fn wait_for<T>(&self, calculation: impl Future<Output = T>) -> T {
        if self.count() == 0 {
            return calculation.await;
        }
        tokio::select! {
            biased;
            answer = calculation => answer,
            never = slow_time_down() => match never {},
        }
    }
}

async fn slow_time_down() -> Infallible {
    loop {
        tokio::time::sleep(STEP).await;
        std::thread::sleep(STEP_REAL);
    }
}
