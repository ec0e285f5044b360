//! Letting go of content and of history.

use std::io::IsTerminal;

use checkrein_actors::api::{Erase, EraseByAge, Prune, Status};
use checkrein_events::{Error, Result, Subject, visible};

use super::Exit;
use super::args::{self, RequestKeyFlag};
use super::invocation::Invocation;
use crate::render;

/// Says what is about to be lost for good, and asks.
fn confirm(plan: &str, question: &str, declined: &str) -> Result<()> {
    render::note(plan);
    if std::io::stdin().is_terminal() && render::confirm(question) {
        return Ok(());
    }
    Err(Error::refused("not_confirmed", declined, "Answer yes, or add --yes."))
}

pub(super) fn prune(invocation: &mut Invocation, flags: &args::Prune) -> Result<Exit> {
    let key = invocation.operator_key("prune")?;
    invocation.client()?;
    // A long log takes minutes to read.
    invocation.hand_over_terminal();
    let request = crate::daemon::draft_pruning(invocation.operator_home("prune")?, flags.before);
    let draft = invocation.call(&request)?;
    let Some(statement) = draft.statement else {
        invocation
            .screen
            .show(&draft, || format!("Nothing from before {} can be pruned.", flags.before));
        return Ok(Exit::Done);
    };
    let (events, kept) = (render::count(draft.events as usize, "event"), draft.kept);
    let what =
        format!("{events} from before {}, up to position {}", statement.before, draft.position);
    if !flags.yes {
        let plan = format!(
            "This drops {what}, for good, and keeps {kept} that still matter.\nTo keep a copy first: checkrein export FILE"
        );
        confirm(&plan, "\nPrune them?", "nothing was pruned")?;
    }
    // The chain that the settings keep would otherwise have a gap for good.
    if let Some(folder) =
        invocation.config()?.retention.archives.filter(|_| !invocation.is_elsewhere())
    {
        let status = invocation.call(&Status {})?;
        crate::daemon::extend_archives(&folder, &*super::logs::open_log(invocation)?, &status)?;
    }
    let pruned = invocation.call(&Prune::new(statement, key.sign(&statement)))?;
    invocation
        .screen
        .show(&pruned, || format!("Pruned {what}, and kept {kept} that still matter."));
    Ok(Exit::Done)
}

pub(super) fn erase(invocation: &mut Invocation, flags: args::Erase) -> Result<Exit> {
    let Some(before) = flags.before else {
        return erase_one(invocation, flags.mission.unwrap_or_default(), &flags.key);
    };
    if !flags.yes {
        let plan = format!(
            "This removes the arguments, output and notes of all work that was over before {before}, for good."
        );
        confirm(&plan, "\nErase them?", "nothing was erased")?;
    }
    invocation.client()?;
    invocation.hand_over_terminal();
    let done = invocation.call(&EraseByAge::new(before))?;
    invocation.screen.show(&done, || {
        let (work, events) =
            (render::count(done.erased, "piece"), render::count(done.events, "event"));
        let left = if done.left > 0 {
            format!(" {} of that age stayed, which are not over.", done.left)
        } else {
            String::new()
        };
        format!("Erased the content of {work} of work ({events}).{left}")
    });
    Ok(Exit::Done)
}

fn erase_one(invocation: &mut Invocation, mission: String, key: &RequestKeyFlag) -> Result<Exit> {
    let erased = invocation.call_keyed(&Erase { mission: mission.clone() }, key)?;
    invocation.screen.show(&erased, || {
        // A session can have thousands of calls, so those are counted and not named.
        let (calls, named): (Vec<_>, Vec<_>) = erased.subjects.iter().enumerate().partition(|(index, it)| *index > 0 && matches!(it, Subject::ToolCall(_)));
        let named = named.iter().map(|(_, it)| match it {
            Subject::Task(_) => format!("task {}", visible(mission.trim_start_matches("task:"))),
            Subject::Actor(_) => visible(&mission).to_string(),
            _ => it.short(),
        });
        let calls = (!calls.is_empty()).then(|| format!("its {}", render::count(calls.len(), "tool call")));
        let (what, events) = (render::in_a_row(&Vec::from_iter(named.chain(calls))), render::count(erased.events, "event"));
        format!("The content of {what} is gone from this home ({events}). Its records stay, and the log still verifies.\nArchives, proofs and backups that were made before still hold it.")
    });
    Ok(Exit::Done)
}
