//! How often a child may fail.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(60);
const FIRST_DELAY: Duration = Duration::from_millis(10);
const DELAY_MAX: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Response {
    RestartAfter(Duration),
    Escalate,
}

/// One child's failures in the last minute.
#[derive(Debug, Default)]
pub(super) struct Budget(VecDeque<Instant>);

impl Budget {
    pub fn spend(&mut self, now: Instant, restarts_max: u32) -> Response {
        self.0.retain(|failure| now.duration_since(*failure) < WINDOW);
        let earlier = u32::try_from(self.0.len()).unwrap_or(u32::MAX);
        self.0.push_back(now);
        if earlier >= restarts_max {
            return Response::Escalate;
        }
        Response::RestartAfter(
            FIRST_DELAY.saturating_mul(2u32.saturating_pow(earlier)).min(DELAY_MAX),
        )
    }

    pub fn is_whole(&self, now: Instant) -> bool {
        self.0.back().is_none_or(|failure| now.duration_since(*failure) >= WINDOW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_until_the_budget_is_spent_and_a_quiet_minute_refills_it() {
        let (mut budget, now) = (Budget::default(), Instant::now());
        let after = |millis| Response::RestartAfter(Duration::from_millis(millis));
        let responses = [(); 4].map(|()| budget.spend(now, 3));
        assert_eq!(responses, [after(10), after(20), after(40), Response::Escalate]);
        assert_eq!(budget.spend(now + WINDOW, 3), after(10));
    }
}
