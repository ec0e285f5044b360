//! What it costs to name a mission by a prefix of its id, when there are many missions.

use std::time::Instant;

use checkrein::api::{ApproveAndStart, Propose, Stop};
use checkrein::view::Verdict;
use serde_json::json;

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{median, millis};

const LANES: usize = 32;
const ROUNDS: usize = 101;
/// As many digits as the lists show.
const SHORT_DIGITS: usize = 10;

pub fn run(missions: usize) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let daemon = Daemon::start(scratch.path())?;
    // One step each, since it is the number of missions that a search would feel.
    daemon.in_lanes((0..LANES).map(crate::workload::Lane::new), |mut client, lane| {
        let steps = json!([{"action": "echo", "payload": 1}]);
        let propose = Propose::new(json!({"account": lane.enroll.account, "steps": steps}));
        for _ in 0..missions.div_ceil(LANES) {
            let run = daemon.propose(&mut client, &propose)?;
            client.call(&run)?;
        }
        Ok(())
    })?;

    let (mut client, lane) = daemon.open_lane(LANES)?;
    let wait = Propose::new(json!({"account": lane.enroll.account, "steps": [{"action": "wait"}]}));
    let (mut short, mut full) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        for (digits, times) in [(SHORT_DIGITS, &mut short), (usize::MAX, &mut full)] {
            let run = daemon.propose(&mut client, &wait)?;
            let id = client.call(&ApproveAndStart { wait: false, ..run })?.mission.to_string();
            let (stop, began) =
                (Stop { mission: id.chars().take(digits).collect() }, Instant::now());
            let stopped = client.call(&stop)?;
            times.push(began.elapsed());
            if !matches!(&stopped.stops[..], [stop] if stop.cessation == Verdict::Verified) {
                return Err(format!("a stop went wrong: {stopped:?}").into());
            }
        }
    }
    let (short, full) = (median(short), median(full));
    Ok(json!({
        "missions": missions,
        "stop_ms": {"short_id": millis(short), "full_id": millis(full)},
        "short_percent_of_full": (100.0 * short.div_duration_f64(full)).round(),
    }))
}
