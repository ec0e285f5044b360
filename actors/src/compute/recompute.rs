//! Running a log's calculations again, offline.

use std::collections::HashMap;

use checkrein_events::event::{Allowance, CalculationEnded, Outcome};
use checkrein_events::research::{Calculated, Program};
use checkrein_events::store::{Detail, Origin, Source};
use checkrein_events::{Event, Position, Record, ResearchId, Result, visible};
use checkrein_replay::{Audit, Recomputed, Rule, Violation};
use checkrein_sandbox::{ComputeSetup, Engine, Reads, capped};

/// The auditor's machine may be slower than the writer's was.
const SLOWDOWN_MAX: u64 = 4;
/// What these ended with depends on more than the log holds.
const UNREPEATABLE: [&str; 3] = ["time_limit", "worker_failed", "engine_unavailable"];

/// A calculation that has begun, with its own reads so far.
struct Open {
    program: Option<Program>,
    allowance: Allowance,
    asked: HashMap<u32, String>,
    reads: Reads,
}

/// Reruns each calculation in `log` from its recorded clock, randomness and reads, and adds what differs to `audit`.
///
/// It reads no source. It blocks, and gets the JavaScript engine as `setup` says if a script needs it.
pub fn recompute(
    log: &dyn Source,
    setup: &ComputeSetup,
    audit: &mut Audit,
    mut progress: impl FnMut(Position),
) -> Result<()> {
    let (engine, mut counts) = (Engine::new(setup), Recomputed::default());
    let mut open = HashMap::<ResearchId, Open>::new();
    for record in Origin::of(log)?.records(log, audit.head.position, Detail::WithContent) {
        let record = match record {
            Ok(record) => record,
            // The audit has already named the damage.
            Err(_) if !audit.ok => break,
            Err(error) => return Err(error),
        };
        let (Some(research), position) = (record.event.research(), record.envelope.position) else {
            continue;
        };
        progress(position);
        match &record.event {
            Event::CalculationBegun(begun) => {
                let (program, allowance) = (record.open_content(), capped(begun.allowance));
                open.insert(
                    research,
                    Open { program, allowance, asked: HashMap::new(), reads: Reads::new() },
                );
            }
            Event::CalculationEnded(ended) => match open
                .remove(&research)
                .map(|open| rerun(&engine, open, ended, &record))
                .transpose()?
                .flatten()
            {
                None => counts.skipped += 1,
                Some(Ok(())) => counts.matched += 1,
                Some(Err(difference)) => {
                    counts.differed += 1;
                    let message = format!(
                        "calculation {} of research turn {research} {difference}",
                        ended.calculation
                    );
                    audit.add(Violation {
                        position,
                        rule: Rule::Recompute,
                        mission: None,
                        message,
                    });
                }
            },
            _ => drop(open.get_mut(&research).and_then(|open| open.note(&record))),
        }
    }
    audit.recomputed = Some(counts);
    Ok(())
}

impl Open {
    fn note(&mut self, record: &Record) -> Option<()> {
        match &record.event {
            Event::ReadBegun(begun) if begun.calculation.is_some() => {
                drop(self.asked.insert(begun.read, record.open_content()?))
            }
            Event::ReadEnded(ended) => drop(
                self.reads
                    .insert(ended.read, (self.asked.remove(&ended.read)?, record.open_content()?)),
            ),
            _ => {}
        }
        Some(())
    }
}

/// `None` if the calculation cannot be compared, and otherwise how it differs, if it does.
fn rerun(
    engine: &Engine,
    open: Open,
    ended: &CalculationEnded,
    record: &Record,
) -> Result<Option<Result<(), String>>> {
    if record.content.is_none() && record.envelope.content.is_some() {
        return Ok(None);
    }
    let Some(recorded) = record.open_content::<Calculated>() else {
        return Ok(Some(Err("has no readable result".into())));
    };
    let (succeeded, has_value) = (ended.outcome == Outcome::Succeeded, recorded.value.is_some());
    if succeeded != has_value || has_value == recorded.fault.is_some() {
        return Ok(Some(Err("has a result that does not fit its outcome".into())));
    }
    let unrepeatable =
        recorded.fault.as_ref().is_some_and(|fault| UNREPEATABLE.contains(&&*fault.code));
    if unrepeatable || !matches!(ended.outcome, Outcome::Succeeded | Outcome::Failed) {
        return Ok(None);
    }
    let Some(program) = open.program else {
        return Ok(Some(Err("has a result, and no program".into())));
    };
    engine.prepare(program.language)?;
    let allowance = Allowance { wall_ms: open.allowance.wall_ms * SLOWDOWN_MAX, ..open.allowance };
    let again = engine.replay(&program, allowance, &recorded.tape, open.reads);
    let told = |ran: &Calculated| {
        let what = ran.value.as_ref().or(ran.fault.as_ref().map(|fault| &fault.message));
        format!("{:.120}", visible(what.map_or("", String::as_str)))
    };
    Ok(Some(match (told(&recorded), told(&again)) {
        _ if again == recorded => Ok(()),
        (was, is) if was == is => {
            Err("gives another result or console when it is run again".into())
        }
        (was, is) => Err(format!("is recorded as {was}, and gives {is} when it is run again")),
    }))
}
