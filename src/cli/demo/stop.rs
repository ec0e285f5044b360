//! A process tree that ignores SIGTERM, and has a detached child, is stopped.

use checkrein_actors::api::Stop;
use checkrein_adapters::os::procfs::Stat;
use checkrein_events::Result;
use checkrein_projections::view::Verdict;
use serde_json::{Value, json};

use super::demo_home::DemoHome;
use crate::render;

const SCRIPT: &str =
    r#"trap "" TERM; (setsid sleep 300 & echo $! >> pids); echo $$ >> pids; exec sleep 300"#;

pub(super) fn play(demo: &mut DemoHome) -> Result<(bool, Value)> {
    demo.scene("Run a command that ignores SIGTERM and leaves a detached child");
    let mission = demo.start("Refuse to stop", SCRIPT)?;
    let pids: Vec<i32> =
        demo.await_lines("pids", 2)?.iter().filter_map(|pid| pid.parse().ok()).collect();
    let alive = || pids.iter().copied().filter(|pid| Stat::of(*pid).is_some()).collect::<Vec<_>>();
    let before = alive();
    demo.tell(&format!("Alive: processes {before:?}."));

    demo.scene("Stop it");
    let stopped = demo.client().call(&Stop { mission: mission.mission.to_string() })?;
    demo.tell(&render::stops(&stopped.stops));

    demo.scene("Look for those processes, without asking the daemon");
    let after = alive();
    demo.tell(&render::bold(format_args!("{} of {} are left.", after.len(), before.len())));

    let verified = matches!(&stopped.stops[..], [stop] if stop.cessation == Verdict::Verified);
    let seen = json!({"demo": "stop", "alive_before": before, "alive_after": after, "stops": stopped.stops});
    Ok((verified && before.len() == 2 && after.is_empty(), seen))
}
