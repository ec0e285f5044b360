//! Getting the decision on a call, and waiting for a person if the launcher said to.

use std::time::{Duration, Instant};

use checkrein_actors::api::{AwaitToolCall, CheckTool, GateTool, ListProtectedPaths};
use checkrein_events::{Code, Result};
use checkrein_projections::view::{ToolCallState, ToolCallView};

use super::disk;
use super::launched::Launched;
use super::watchdog::Watch;

/// How often a call that waits looks for a daemon that is being restarted.
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
/// How often a question that lapsed as it was asked is asked again.
const LAPSES_MAX: usize = 10;

pub(crate) fn decide(launched: &Launched, check: CheckTool, watch: &Watch) -> Result<ToolCallView> {
    let (mut client, began) = (launched.connect()?, Instant::now());
    let protected = match client.call(&ListProtectedPaths::default()) {
        // A daemon from before an upgrade may still be running.
        Err(error) if error.is(Code::UnknownCall) => return launched.connect()?.call(&check),
        // The call itself is refused for the same reason, and that refusal is recorded.
        Err(error) if error.kind == checkrein_events::ErrorKind::Refused => Vec::new(),
        protected => protected?,
    };
    let (mut request, mut lapses) = (GateTool::new(check, Default::default()), 0..LAPSES_MAX);
    loop {
        // The files may have changed while the person was deciding.
        request.surroundings = disk::survey(&request.check.call, &protected);
        let decided = client.call(&request)?;
        // A restart of the daemon ends the session, and its launcher takes a moment to begin the next one.
        if decided.state == ToolCallState::Expired && lapses.next().is_some() {
            watch.go_on();
            std::thread::sleep(RECONNECT_PAUSE);
            continue;
        }
        if decided.state != ToolCallState::Pending || began.elapsed() >= launched.wait {
            return Ok(decided);
        }
        request.collects = Some(decided.receipt);
        let (wait, mut state) = (AwaitToolCall::new(decided.receipt), Ok(ToolCallState::Pending));
        while began.elapsed() < launched.wait
            && !state.as_ref().is_ok_and(|it| *it != ToolCallState::Pending)
        {
            watch.go_on();
            state = client.call(&wait);
            if state.is_err() {
                std::thread::sleep(RECONNECT_PAUSE);
                client = launched.connect().unwrap_or(client);
            }
        }
        watch.go_on();
        // Asking again would only put a new question that nobody waits for.
        if state? != ToolCallState::Approved && began.elapsed() >= launched.wait {
            return Ok(decided);
        }
    }
}
