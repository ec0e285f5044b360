//! What a research turn may do next.

use base64::Engine;
use checkrein_events::event::{ResearchOpened, ResearchReported};
use checkrein_events::research::{Language, Program};
use checkrein_events::{Content, Draft, Error, Principal, ResearchId, Result, Stream};
use checkrein_sandbox::ComputeSetup;
use serde_json::Value;

use super::ResearchState;
use crate::append::{Append, Asked, Guard};
use crate::input::{at_most, sorted_json};
use crate::limits::INPUT_BYTES_MAX;
use crate::log::Folded;
use crate::services::Services;

/// The question of a turn that is opened for one calculation.
pub(crate) const ONE_CALCULATION: &str = "A calculation";

/// The research turn that a read or calculation belongs to.
#[derive(Debug, Clone)]
pub(crate) struct Within {
    pub research: ResearchId,
    /// Set if the turn is opened for this one thing, and so ends with it: its question.
    pub single: Option<String>,
}

impl Within {
    /// The `named` research turn, or else a new one for this one thing, whose question is `question`.
    pub fn new(services: &Services, named: Option<ResearchId>, question: &str) -> Self {
        let research = named.unwrap_or_else(|| ResearchId::new(services.now(), &*services.entropy));
        Self { research, single: named.is_none().then(|| question.into()) }
    }

    pub(super) fn opening(
        services: &Services,
        research: ResearchId,
        by: &Principal,
    ) -> ResearchOpened {
        let (reads_max, calculations_max) = (services.compute.reads, services.compute.calculations);
        ResearchOpened { research, agent: by.agent().cloned(), reads_max, calculations_max }
    }

    /// The turn's state, and an append that holds only while that state does.
    pub(super) fn load(
        &self,
        services: &Services,
        asked: &Asked,
    ) -> Result<(ResearchState, Append)> {
        let stream = Stream::Research(self.research);
        let Folded { mut state, version } = services.log.fold::<ResearchState>(&stream)?;
        let mut append = Append { guards: vec![Guard(stream, version)], ..Append::default() };
        if let Some(question) = self.single.as_ref().filter(|_| version == 0) {
            let opened = state.opened.insert(Self::opening(services, self.research, &asked.by));
            append.decisions.push(asked.aside(opened.clone()).with(services.seal(question)));
        }
        Ok((state, append))
    }
}

pub(super) fn still_calculating(research: ResearchId) -> Error {
    let research = research.short();
    let message = format!("research turn {research} has a calculation running");
    Error::refused(
        "calculation_running",
        message,
        format!("Wait for it, or run: checkrein stop {research}"),
    )
}

/// The turn's terms, if it is open and `by`'s own.
fn own_and_open<'a>(state: &'a ResearchState, by: &Principal) -> Result<&'a ResearchOpened> {
    let Some(opened) = &state.opened else {
        return Err(Error::input(
            "no_such_research",
            "there is no such research turn",
            "See `checkrein research list`.",
        ));
    };
    let (research, hint) =
        (opened.research.short(), "Open a new one with `checkrein research open QUESTION`.");
    if opened.agent.as_ref() != by.agent() {
        Err(Error::refused(
            "not_yours",
            format!("research turn {research} is someone else's"),
            hint,
        ))
    } else if state.over {
        Err(Error::refused("research_over", format!("research turn {research} has ended"), hint))
    } else {
        Ok(opened)
    }
}

fn next(used: u32, most: u32, code: &'static str, what: &str) -> Result<u32> {
    let message = format!("this research turn has used all {most} of its {what}");
    if used < most {
        Ok(used + 1)
    } else {
        Err(Error::refused(code, message, "Report what you have found so far."))
    }
}

pub(super) fn next_read(state: &ResearchState, by: &Principal) -> Result<u32> {
    next(state.reads, own_and_open(state, by)?.reads_max, "read_budget", "reads")
}

pub(super) fn next_calculation(state: &ResearchState, by: &Principal) -> Result<u32> {
    let opened = own_and_open(state, by)?;
    if state.calculating {
        return Err(still_calculating(opened.research));
    }
    next(state.calculations, opened.calculations_max, "calculation_budget", "calculations")
}

pub(super) fn report_draft(state: &ResearchState, asked: &Asked, text: Content) -> Result<Draft> {
    let research = own_and_open(state, &asked.by)?.research;
    match state.calculating {
        true => Err(still_calculating(research)),
        false => Ok(asked.answer(ResearchReported { research }).with(text)),
    }
}

/// The program in `code`, if it and its `input` are within the limits.
pub(crate) fn program(
    language: Language,
    code: &str,
    input: &Value,
    setup: &ComputeSetup,
    seed: [u8; 16],
) -> Result<Program> {
    let code = match language {
        Language::Wasm => base64::engine::general_purpose::STANDARD.decode(code).map_err(|_| {
            Error::input(
                "bad_code",
                "a binary module must be given in base64",
                "Encode it, or give the text form as `wat`.",
            )
        })?,
        _ => code.as_bytes().to_vec(),
    };
    let (limit, what, most) = match language {
        Language::JavaScript => ("script_limit", "script", setup.script_bytes),
        _ => ("module_limit", "module", setup.module_bytes),
    };
    if code.len() as u64 > most {
        let message = format!("the {what} is {} bytes, and the limit is {most}", code.len());
        let hint =
            format!("Shorten it. An operator can raise `{what}` under [compute] in config.toml.");
        return Err(Error::input(limit, message, hint));
    }
    let input = sorted_json(input);
    at_most("bytes in the input", input.len(), INPUT_BYTES_MAX)?;
    Ok(Program { language, code: code.into(), input, seed })
}
