//! Calculations and research turns.

use std::path::Path;

use checkrein_actors::api::{self, List, ListResearch, OpenResearch, Progress, Read, Report};
use checkrein_events::event::Outcome;
use checkrein_events::research::Language;
use checkrein_events::{Code, Error, Result};

use super::args::{Compute, InResearch, ResearchCommand};
use super::interrupt::Interrupter;
use super::invocation::Invocation;
use super::{Exit, lists};
use crate::document::{Document, Source};
use crate::render;

const WASM_MAGIC: &[u8] = b"\0asm";

fn read_code(path: &Path) -> Result<api::Compute> {
    let source = Source::read(path)?;
    let named = |wanted: &str| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
    };
    if named("wasm") || source.bytes.starts_with(WASM_MAGIC) {
        return Ok(api::Compute::wasm(&source.bytes));
    }
    let language = if named("wat") { Language::Wat } else { Language::JavaScript };
    Ok(api::Compute { language, ..api::Compute::javascript(source.text()?) })
}

/// The usual hint for a lost answer is about missions.
fn with_own_hint(error: Error) -> Error {
    match error {
        _ if error.is(Code::DaemonLost) => {
            error.with_hint("See `checkrein research list`. Nothing is run again by itself.")
        }
        _ => error,
    }
}

/// An operator's command fetches the engine itself, so that its own settings apply and it can show the wait.
fn fetch_engine(invocation: &Invocation) -> Result<()> {
    if invocation.agent.is_some() || invocation.is_elsewhere() {
        return Ok(());
    }
    // Whatever starts the daemon reports a mistake in the settings.
    let Ok(config) = invocation.config() else { return Ok(()) };
    let fetched = config.compute.fetch_engine(&mut |waited| match waited.as_secs() {
        0 => render::note("Fetching the JavaScript engine with npm, which is done only once…"),
        seconds => render::note(&format!("Still fetching it, after {seconds}s…")),
    });
    match fetched {
        // A daemon that is already running may have the engine, or settings that work.
        Err(error) if invocation.connect().is_ok() => {
            render::note(&format!("note: {error}. The daemon will try."));
            Ok(())
        }
        fetched => fetched,
    }
}

pub(super) fn compute(
    invocation: &mut Invocation,
    Compute { file, input, turn }: Compute,
) -> Result<Exit> {
    let InResearch { research, key } = turn;
    let input = Document::parse("--input".into(), &input, true)?.value;
    let request = api::Compute { input, research, ..read_code(&file)? };
    if request.language == Language::JavaScript {
        fetch_engine(invocation)?;
    }
    let mut interrupter = Some(Interrupter::new(invocation)?);
    let mut watch = |progress| {
        if let Progress::CalculationBegan { research } = progress {
            // If the handler cannot be set up, Ctrl-C ends only this command, and the calculation runs to its time limit.
            let _ = interrupter
                .take()
                .map(|interrupter| interrupter.stop_on_signal(research.to_string()));
        }
    };
    let calculation = invocation
        .client()?
        .call_with(&request, key.key.as_deref(), Some(&mut watch))
        .map_err(with_own_hint)?;
    // The value alone goes to standard output, so that it can be piped.
    if !invocation.screen.json {
        render::note(&render::calculation(&calculation));
    }
    if invocation.screen.json || calculation.outcome == Outcome::Succeeded {
        invocation.screen.show(&calculation, || render::json_text(calculation.value.as_ref()));
    }
    Ok(match calculation.outcome {
        Outcome::Succeeded => Exit::Done,
        Outcome::Unknown => Exit::Unknown,
        _ => Exit::Failed,
    })
}

pub(super) fn research(invocation: &mut Invocation, command: ResearchCommand) -> Result<Exit> {
    let turn = match command {
        ResearchCommand::List(flags) => {
            return lists::list(invocation, flags, List::default(), ListResearch);
        }
        ResearchCommand::Read { source, turn: InResearch { research, key } } => {
            let read =
                invocation.call_keyed(&Read { source, research }, &key).map_err(with_own_hint)?;
            if !invocation.screen.json {
                render::note(&render::source(&read));
            }
            invocation.screen.show(&read, || render::data(read.data.as_ref()));
            return Ok(Exit::Done);
        }
        ResearchCommand::Open { question, key } => {
            invocation.call_keyed(&OpenResearch { question }, &key).map_err(with_own_hint)?
        }
        ResearchCommand::Report { research, text, key } => {
            invocation.call_keyed(&Report { research, text }, &key).map_err(with_own_hint)?
        }
    };
    invocation.screen.show(&turn, || render::research(&turn));
    Ok(Exit::Done)
}
