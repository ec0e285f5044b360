//! Enrolling accounts and issuing grants.

use std::collections::BTreeMap;

use checkrein_actors::api::{self, Call, Credentials, IssueGrant};
use checkrein_events::event::Quorum;
use checkrein_events::{Error, Result, visible};
use checkrein_projections::view::AccountView;

use super::Exit;
use super::args::{Enroll, Grant, RequestKeyFlag};
use super::invocation::Invocation;
use crate::render;

pub(super) fn enroll(invocation: &mut Invocation, enroll: Enroll) -> Result<Exit> {
    let mut settings = BTreeMap::new();
    for (name, mut value) in enroll.set {
        // The daemon has a directory of its own, so a relative one is made whole here.
        if name == "dir" && !value.is_empty() && !value.starts_with('/') {
            value = format!("{}/{value}", invocation.directory()?);
        }
        if settings.insert(name.clone(), value).is_some() {
            return Err(Error::input(
                "bad_usage",
                format!("`{}` is set twice", visible(&name)),
                "Set it once.",
            ));
        }
    }
    let root = || settings.get("dir").cloned().map_or_else(|| invocation.directory(), Ok);
    let credentials =
        enroll.credentials.map(|file| root().map(|root| Credentials { root: root.into(), file }));
    let credentials = credentials.transpose()?;
    let request =
        api::Enroll { account: enroll.account, adapter: enroll.adapter, settings, credentials };
    let account = invocation.call_keyed(&request, &enroll.key)?;
    invocation.screen.show(&account, || {
        let allowed = match account.adapter.as_str() {
            "process" => "exec",
            "http" => "request",
            "mcp" => "call",
            "acp" | "codex" => "prompt",
            "rs" => "observe,walk",
            "folder" | "web" => "research",
            game if game.starts_with("iocalc-") => "play_season,read_state",
            _ => "CAP,…",
        };
        let next = format!("checkrein grant {} --allow {allowed} --for 8h", account.account);
        format!(
            "{}\n\nNothing may act on it without a grant, such as: {next}",
            render::account(&account)
        )
    });
    Ok(Exit::Done)
}

/// Makes a request that changes an account.
pub(super) fn change(
    invocation: &mut Invocation,
    request: &impl Call<Reply = AccountView>,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let account = invocation.call_keyed(request, key)?;
    invocation.screen.show(&account, || render::account(&account));
    Ok(Exit::Done)
}

pub(super) fn grant(invocation: &mut Invocation, grant: Grant) -> Result<Exit> {
    let Grant {
        account,
        mut allow,
        lifetime,
        agent,
        programs,
        confined,
        approvers,
        not_proposer,
        key,
    } = grant;
    allow.extend(confined.then(|| checkrein_events::event::CONFINED.into()));
    let grant = invocation.call_keyed(
        &IssueGrant { account, allow, lifetime, agent, programs }
            .with_quorum(Quorum::new(approvers, not_proposer)),
        &key,
    )?;
    invocation.screen.show(&grant, || {
        format!(
            "{}\n\nTo end it early: checkrein revoke {}",
            render::grant(&grant),
            grant.grant.short()
        )
    });
    Ok(Exit::Done)
}
