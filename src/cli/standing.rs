//! Standing approvals.

use checkrein_actors::api::{
    AddStanding, DraftStanding, List, ListGrants, ListStanding, RevokeStanding,
};
use checkrein_events::event::StandingTerms;
use checkrein_events::{Error, Result};
use serde_json::Value;
use std::path::Path;

use super::args::{RequestKeyFlag, StandingCommand};
use super::invocation::Invocation;
use super::{Exit, lists, stops};
use crate::document::Document;
use crate::render;

pub(super) fn standing(invocation: &mut Invocation, command: StandingCommand) -> Result<Exit> {
    let no_key = RequestKeyFlag { key: None };
    match command {
        StandingCommand::List { live, approver, list } => {
            let mut wanted = List::default();
            (wanted.filter.live, wanted.filter.approver) = (live, approver);
            lists::list(invocation, list, wanted, ListStanding::new)
        }
        StandingCommand::Revoke { standing } => stops::request(
            invocation,
            &RevokeStanding::new(standing),
            &no_key,
            "The standing approval is revoked.",
        ),
        StandingCommand::Add { file, dry_run, key } => {
            invocation.check_operator("standing add")?;
            let document = Document::read(&file)?;
            let terms = draft(invocation, &document, &file)?;
            warn_of_no_grant(invocation, &terms)?;
            if dry_run {
                invocation
                    .screen
                    .show(&terms, || render::standing_draft(&terms) + "\n\nNothing was signed.");
                return Ok(Exit::Done);
            }
            let add = AddStanding::sign(&invocation.operator_key("standing add")?, terms);
            let added = invocation.call_keyed(&add, &key)?;
            invocation.screen.show(&added, || {
                format!(
                    "{}\n\nTo end it early: checkrein standing revoke {}",
                    render::standing_approval(&added),
                    added.standing.short()
                )
            });
            Ok(Exit::Done)
        }
    }
}

/// The terms that `document` asks for. Its `runbook` names a mission file, beside its own, whose steps it is to have.
fn draft(invocation: &mut Invocation, document: &Document, file: &Path) -> Result<StandingTerms> {
    const PLAN: [&str; 3] = ["steps", "parameters", "on_failure"];
    let mut wanted = document.value.clone();
    let runbook = match wanted.as_object_mut().and_then(|it| Some((it.remove("runbook")?, it))) {
        None => None,
        Some((Value::String(name), own)) if !PLAN.iter().any(|it| own.contains_key(*it)) => {
            let runbook = Document::read(&file.with_file_name("").join(name))?;
            for field in PLAN.into_iter().chain(["title", "account"]) {
                own.entry(field).or_insert(runbook.value.get(field).cloned().unwrap_or_default());
            }
            Some(runbook)
        }
        Some(_) => {
            let message = "`runbook` is the path of a mission file, and takes the place of steps";
            return Err(document.locate(
                Error::input("bad_standing", message, r#"Write: runbook = "release.toml""#)
                    .within("runbook"),
            ));
        }
    };
    invocation.client()?;
    invocation.call(&DraftStanding::new(wanted)).map_err(|error| {
        let is_of_plan =
            error.field.as_ref().is_some_and(|field| PLAN.iter().any(|it| field.starts_with(it)));
        runbook.as_ref().filter(|_| is_of_plan).unwrap_or(document).locate(error)
    })
}

/// A standing approval allows nothing by itself, which would otherwise come to light only when it is needed.
fn warn_of_no_grant(invocation: &mut Invocation, terms: &StandingTerms) -> Result<()> {
    let mut list = List::default();
    (list.filter.account, list.filter.agent, list.filter.live) =
        (Some(terms.account.clone()), terms.agent.clone(), true);
    let live = invocation.call(&ListGrants(list))?;
    let lasts = live
        .items
        .iter()
        .filter(|it| it.agent == terms.agent && it.mission.is_none())
        .map(|it| it.expires)
        .max();
    match lasts {
        None if live.next.is_none() => render::note(
            "warning: its missions need a grant too, and none is live. See `checkrein grant --help`.",
        ),
        Some(expires) if expires < terms.expires => render::note(&format!(
            "note: its missions need a grant too, and that ends at {expires}."
        )),
        _ => {}
    }
    Ok(())
}
