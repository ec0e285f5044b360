//! Trying a policy on calls, with nothing made or recorded.

use std::path::Path;

use checkrein_actors::api::{List, ListToolCalls, Surroundings, ToolKind, ToolUse};
use checkrein_events::{Error, Name, Result};
use checkrein_policy::{Case, Policy};
use checkrein_projections::view::ToolCallView;
use serde_json::Value;

use super::{in_force, shipped};
use crate::cli::args::PolicyTest;
use crate::cli::invocation::{Invocation, current_directory};
use crate::document::Document;
use crate::hook::disk;
use crate::render::{self, Change, Difference, Trial};

/// The most calls that a difference lists. The rest are only counted.
const CHANGES_LISTED_MAX: usize = 1_000;

fn draft(document: &Document, signed: Option<&Value>) -> Result<Policy> {
    Policy::read_draft(&document.value, signed).map_err(|error| document.locate(error))
}

fn call_of(flags: PolicyTest) -> Result<ToolUse> {
    let (tool, kind, command, path) = match (
        flags.read,
        flags.write,
        flags.tool,
        &flags.command[..],
    ) {
        (Some(path), ..) => ("Read".into(), ToolKind::Read, None, Some(path)),
        (_, Some(path), ..) => ("Write".into(), ToolKind::Write, None, Some(path)),
        (_, _, Some(tool), _) if tool.starts_with("mcp__") => (tool, ToolKind::Mcp, None, None),
        (_, _, Some(_), _) => {
            let hint = "Write mcp__SERVER__TOOL. For a client's own tools, use --read, --write or a command after `--`.";
            return Err(Error::input("bad_usage", "--tool takes the name of an MCP tool", hint));
        }
        (.., [line]) => ("Bash".into(), ToolKind::Shell, Some(line.clone()), None),
        (.., words) => (
            "Bash".into(),
            ToolKind::Shell,
            shlex::try_join(words.iter().map(String::as_str)).ok(),
            None,
        ),
    };
    let (cwd, home) = (current_directory()?, std::env::var("HOME").ok());
    Ok(ToolUse {
        tool,
        kind,
        command,
        paths: Vec::from_iter(path),
        root: cwd.clone(),
        cwd,
        home,
        arguments: Value::Null,
    })
}

pub(super) fn test(invocation: &mut Invocation, flags: PolicyTest) -> Result<()> {
    let policy = match (&flags.agent, &flags.file) {
        (Some(agent), _) => Policy::read(&in_force(invocation, agent)?.policy.unwrap_or_default())?,
        (_, Some(file)) => draft(&Document::read(file)?, None)?,
        _ => draft(&shipped(flags.preset)?, None)?,
    };
    let call = call_of(flags)?;
    let case = Case {
        call: &call,
        surroundings: &disk::survey(&call, &policy.protected_paths()),
        session: None,
    };
    let judged = policy.judge(case);
    let trial = Trial {
        decision: judged.verdict,
        reason: judged.reason,
        outward: judged.is_outward,
        parts: policy.explain(case),
        similar: judged.similar,
    };
    invocation.screen.show(&trial, || render::trial(&trial));
    Ok(())
}

/// Both policies judge each call afresh, so that only the draft makes a difference.
fn compare(call: &ToolCallView, (old, new): (&Policy, &Policy), difference: &mut Difference) {
    let Some(Ok(request)) = call.request.clone().map(serde_json::from_value::<ToolUse>) else {
        difference.unreadable += 1;
        return;
    };
    let surroundings: Surroundings = call
        .surroundings
        .clone()
        .and_then(|it| serde_json::from_value(it).ok())
        .unwrap_or_default();
    let case = Case { call: &request, surroundings: &surroundings, session: call.session };
    let (before, after) = (old.judge(case), new.judge(case));
    difference.calls += 1;
    *difference.before.entry(before.verdict).or_default() += 1;
    *difference.after.entry(after.verdict).or_default() += 1;
    if before.verdict != after.verdict {
        difference.changed += 1;
        if difference.changes.len() < CHANGES_LISTED_MAX {
            difference.changes.push(Change::of(call, before.verdict, after));
        }
    }
}

pub(super) fn diff(
    invocation: &mut Invocation,
    agent: Name,
    file: &Path,
    limit: usize,
) -> Result<()> {
    let (document, signed) =
        (Document::read(file)?, in_force(invocation, &agent)?.policy.unwrap_or_default());
    let (old, new) = (Policy::read(&signed)?, draft(&document, Some(&signed))?);
    let (mut wanted, mut difference) = (List::default(), Difference::default());
    wanted.filter.agent = Some(agent);
    loop {
        let page = invocation.call(&ListToolCalls(wanted.clone()))?;
        let room = limit - difference.calls - difference.unreadable;
        page.items.iter().take(room).for_each(|call| compare(call, (&old, &new), &mut difference));
        wanted.before = page.next;
        if wanted.before.is_none() || page.items.len() >= room {
            break;
        }
    }
    invocation.screen.show(&difference, || render::difference(&difference));
    Ok(())
}
