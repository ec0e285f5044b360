//! One read: covered by a grant, paid for durably, made, and recorded.

use std::rc::Rc;

use checkrein_events::event::{ReadBegun, ReadEnded};
use checkrein_events::{Code, Draft, Error, Result, Stream};
use checkrein_projections::view::word;
use serde_json::json;

use super::decide::Within;
use super::source::{Found, Locator};
use super::{ResearchState, decide, source};
use crate::account;
use crate::append::{Append, Asked, Guard};
use crate::directory::ask;
use crate::fence::dispatch_guard;
use crate::grant::{self, ChooseResearchGrant};
use crate::live::{Label, Live, StopState};
use crate::services::Services;
use crate::turn::Permit;

pub(crate) fn read_lost() -> Error {
    Error::failed("read_lost", "that read was cut short", "Read it again, with a new key.")
}

/// Reads `text`, and returns the read's number and its answer as JSON. After an error there is no answer to give.
pub(crate) async fn read(
    services: &Rc<Services>,
    within: &Within,
    text: &str,
    calculation: Option<u32>,
    asked: &Asked,
) -> Result<(u32, String)> {
    let (research, locator) = (within.research, Locator::parse(text)?);
    let begin = async || {
        services.check_open()?;
        let reader = asked.by.agent().cloned();
        // An agent is not told which accounts there are.
        if reader.is_none() {
            let (name, named) =
                (&locator.account, account::named(services, &asked.by, &locator.account));
            let hint = format!(
                "See `checkrein accounts`, or run: checkrein enroll {name} --adapter folder --set dir=DIR"
            );
            named.map_err(|error| error.with_hint(hint))?;
        }
        let (grant, version) =
            ask(&grant::actor(services), ChooseResearchGrant(locator.account.clone(), reader))
                .await?;
        let (state, mut append) = within.load(services, asked)?;
        let (read, account) = (decide::next_read(&state, &asked.by)?, locator.account.clone());
        let guards = [Guard(Stream::Grant(grant.grant), version), dispatch_guard(services)?];
        let begun =
            asked.answer(ReadBegun { research, read, account, grant: grant.grant, calculation });
        append.decisions.push(begun.with(services.seal(text)));
        append.guards.extend(guards.clone());
        append.before = Some(grant.expires);
        // A read that code makes is stopped with its calculation, so it needs no gate of its own.
        let label = Label { grant: Some(grant.grant), ..Label::new(Live::Read(research, read)) };
        let gate = calculation.is_none().then(|| services.live.open(label));
        services.journal.commit(append).await?;
        Ok((read, Permit { guards, expires: grant.expires }, gate))
    };
    let (read, permit, gate) = services.journal.retrying(begin).await?;
    let stopped = async {
        match &gate {
            Some(gate) => gate.until_closed().await,
            None => std::future::pending().await,
        }
    };

    let found = tokio::select! {
        biased;
        () = stopped => Err(Error::refused("read_stopped", "the read was stopped before its source answered", "Read it again, with a new key.")),
        found = source::find(services, &locator, asked.by.agent(), permit) => found,
    };
    let (answer, coverage, quotes) = match found {
        Ok(Found { coverage, observed_at, data, quotes }) => (
            json!({"source": text, "coverage": coverage, "observed_at": observed_at, "data": data}),
            Some(coverage),
            quotes,
        ),
        // That error says to retry under the same key, which would only be given this answer again.
        Err(error)
            if [Code::ActorRestarted, Code::Conflict, Code::Halted, Code::ShuttingDown]
                .into_iter()
                .any(|code| error.is(code)) =>
        {
            (json!({"source": text, "error": read_lost()}), None, Vec::new())
        }
        Err(error) => (json!({"source": text, "error": error}), None, Vec::new()),
    };
    let (answer, how) =
        (answer.to_string(), coverage.map_or("failed".into(), |coverage| word(&coverage)));
    let ended = Draft::new(ReadEnded { research, read, coverage, quotes: quotes.clone() })
        .with(services.seal(&answer));
    let closing = within.closing(services, &asked.by, &format!("A read of {text}: {how}"));
    let too_late = |what: &str| {
        Error::refused(
            "research_over",
            format!("{what} while the read was being made"),
            "Read it again.",
        )
    };
    services
        .insist(Stream::Research(research), |state: &ResearchState| {
            if !state.reading.contains(&read) {
                return Ok(Append::default());
            }
            let mut append = Append::decisions(
                [ended.clone()].into_iter().chain(closing.clone().filter(|_| !state.calculating)),
            );
            // A copy must not outlive the erasure of what it copies.
            for erasure in quotes.iter().copied().map(Stream::Erasure) {
                if services.log.version(&erasure)? > 0 {
                    return Err(too_late("a mission that it quotes was erased"));
                }
                append.guards.push(Guard(erasure, 0));
            }
            if state.over { Err(too_late("its research turn ended")) } else { Ok(append) }
        })
        .await?;
    gate.inspect(|gate| gate.reach(StopState::Recorded));
    Ok((read, answer))
}
