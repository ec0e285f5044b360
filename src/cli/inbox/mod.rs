//! Everything that waits for an operator or an owner: walked through with one key each, listed, or rejected in bulk.

mod waiting;
mod walk;

use std::io::{self, IsTerminal};

use checkrein_actors::api::ListOperators;
use checkrein_events::{Result, visible};
use checkrein_projections::Filter;

use super::args::Inbox;
use super::asking::{Answer, Decided, Item, Terminal, carry_out};
use super::invocation::Invocation;
use super::{Exit, lists};
use crate::reach::{Reach, rules_for};
use crate::render::{self, Reader};

pub(super) fn inbox(invocation: &mut Invocation, flags: Inbox) -> Result<Exit> {
    let has_key = invocation.operator_home("inbox")?.key_file().exists();
    let key =
        has_key.then(|| invocation.operator_key("inbox")).transpose()?.map(|key| key.public());
    // A task's owner is given the agents' socket, which admits no operator.
    if has_key && invocation.is_elsewhere() && invocation.call(&ListOperators {}).is_err() {
        invocation.is_owner = true;
        invocation.use_running_daemon()?;
    }
    let mut scope = Filter::default();
    (scope.agent, scope.session) = (flags.agent, lists::session_id(invocation, flags.session)?);
    let mut items = waiting::decisions(invocation, &scope, key)?;
    if flags.reject_all {
        return reject_all(invocation, items, flags.reason);
    }
    let can_ask =
        !invocation.screen.json && io::stdin().is_terminal() && io::stdout().is_terminal();
    let terminal = (can_ask && !items.is_empty()).then(Terminal::find).flatten();
    let has_asked = terminal.is_some();
    if let Some(terminal) = terminal {
        invocation.hand_over_terminal();
        let decided =
            walk::walk(terminal, invocation, (scope.clone(), Reader { agent: None, key }), items)?;
        decided.iter().for_each(|it| invocation.screen.say(|| what_came_of(it)));
        // The daemon may have been restarted meanwhile.
        invocation.use_running_daemon()?;
        items = waiting::decisions(invocation, &scope, key)?;
    }
    let mut entries = Vec::from_iter(items.iter().map(waiting::entry));
    entries.extend(waiting::unknowns(invocation, &scope)?);
    entries.sort_by_key(|it| it.since);
    invocation.screen.show(&entries, || match (entries.is_empty(), has_asked) {
        (false, true) => format!("Still waiting:\n{}", render::list(&entries)),
        _ if items.is_empty() => render::list(&entries),
        _ => format!("{}\n\nTo decide, run this in a terminal.", render::list(&entries)),
    });
    Ok(Exit::Done)
}

fn what_came_of(Decided { item, answer, result }: &Decided) -> String {
    let entry = waiting::entry(item);
    let what = format!("{} {}: {:.100}", entry.kind.replace('-', " "), entry.short_id, entry.what);
    match (result, answer, item) {
        (Err(error), ..) => format!("Not decided: {what}\n  {}", visible(&error.message)),
        (_, Answer::Reject, _) => format!("Rejected {what}"),
        (_, Answer::Approve(reach @ (Reach::Session | Reach::Always)), Item::Call(call)) => {
            let rules = rules_for(call, *reach).unwrap_or_default();
            let lines = rules.iter().map(|rule| {
                format!("\n  Signed for {}: {}", call.agent, render::rule_on_a_line(rule))
            });
            format!("Approved {what}{}", String::from_iter(lines))
        }
        (_, _, Item::Mission(it)) if it.mission.agent.is_none() => {
            format!("Approved {what}\n  To run it: checkrein start {} --wait", entry.short_id)
        }
        _ => format!("Approved {what}"),
    }
}

/// Prints what was rejected. One that fails does not hold up the rest, and gives the command its exit code.
fn reject_all(
    invocation: &mut Invocation,
    items: Vec<Item>,
    reason: Option<String>,
) -> Result<Exit> {
    let (mut rejected, mut exit) = (Vec::new(), Exit::Done);
    for item in items.into_iter().filter(Item::can_be_rejected) {
        let result = carry_out(invocation, &item, Answer::Reject, reason.clone());
        let decided = Decided { item, answer: Answer::Reject, result };
        match &decided.result {
            Ok(()) => {
                invocation.screen.say(|| what_came_of(&decided));
                rejected.push(waiting::entry(&decided.item));
            }
            Err(error) => {
                render::note(&what_came_of(&decided));
                exit = exit.max(error.kind.into());
            }
        }
    }
    invocation.screen.show(&rejected, || format!("Rejected {} in all.", rejected.len()));
    Ok(exit)
}
