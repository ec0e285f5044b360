//! The daemon is killed between an effect and its receipt.

use checkrein_actors::api::{Explain, Why};
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use serde_json::{Value, json};

use super::demo_home::{DemoHome, lines_of};
use crate::render;

const SCRIPT: &str = "echo paid >> counter; sleep 60";

pub(super) fn play(demo: &mut DemoHome) -> Result<(bool, Value)> {
    let counter = |demo: &DemoHome| lines_of(&demo.file("counter")).len();

    demo.scene("Run a command whose effect must not happen twice");
    let mission = demo.start("Pay once", SCRIPT)?;
    demo.await_lines("counter", 1)?;
    demo.tell(&format!("The counter is at {}, and the command is still running.", counter(demo)));

    demo.scene("Kill the daemon before it has an outcome, and start it again");
    let pid = demo.kill_daemon()?;
    demo.restart_daemon()?;
    demo.tell(&format!("Process {pid} got SIGKILL. The new daemon says:\n "));
    let id = mission.mission.to_string();
    let story = demo.client().call(&Why { receipt: id.clone() })?;
    let explanation = demo.client().call(&Explain::new(&id))?;
    demo.tell(&render::explanation(&explanation, &render::Reader { agent: None, key: None }));

    demo.scene("Try the same command again");
    let refusal = demo.propose("Pay once", SCRIPT).err();
    demo.tell(
        &refusal.as_ref().map_or("It was accepted.".into(), |error| format!("Refused: {error}.")),
    );
    demo.tell(&render::bold(format_args!("The counter is still at {}.", counter(demo))));

    demo.scene("Look at the counter, and sign what was found");
    for account in demo.settle_as_applied("the counter is at 1")? {
        demo.tell(&format!("{account} is settled as applied, and can be used again."));
    }
    let refused = refusal.map(|error| error.code.clone());
    let as_promised = counter(demo) == 1
        && story.turn.outcome == Outcome::Unknown
        && refused.as_deref() == Some("quarantined");
    Ok((
        as_promised,
        json!({"demo": "crash", "counter": counter(demo), "receipt": story.turn, "retry_refused": refused}),
    ))
}
