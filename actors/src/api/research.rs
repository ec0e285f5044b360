//! Research turns: reading, calculating and reporting. None of it acts on an account.

use base64::Engine;
use checkrein_events::research::Language;
use checkrein_events::{Event, ResearchId, Result};
use checkrein_projections::view::{CalculationView, ReadView, ResearchView};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Claim;
use super::{Call, Cx};
use crate::compute;
use crate::errors::present;
use crate::input::{check_nesting, check_text};
use crate::limits::{NOTE_BYTES_MAX, REPORT_BYTES_MAX};

/// Opens a research turn, which has one budget of reads and calculations and ends in a [`Report`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct OpenResearch {
    /// What it is about.
    pub question: String,
}

/// Reads an account that a `research` grant covers. A read that fails is paid for too.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// `ACCOUNT/PATH`, such as `docs/guide.md` or `valley/state`, or `receipts:ACCOUNT`.
    pub source: String,
    /// The research turn. With none, one is opened for this read and ends with it.
    #[serde(default)]
    pub research: Option<String>,
}

/// Runs code that can reach nothing but `research`. Its result is a calculation, and is evidence of nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Compute {
    /// What the code is written in.
    pub language: Language,
    /// The code. A binary module is given in base64.
    pub code: String,
    /// Its input.
    #[serde(default)]
    pub input: Value,
    /// The research turn. With none, one is opened for this calculation and ends with it.
    #[serde(default)]
    pub research: Option<String>,
}

/// Ends a research turn with its report, whose sources are the turn's reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The research turn.
    pub research: String,
    /// What was found.
    pub text: String,
}

impl Compute {
    /// A script with no input, in a research turn of its own.
    pub fn javascript(code: impl Into<String>) -> Self {
        Self {
            language: Language::JavaScript,
            code: code.into(),
            input: Value::Null,
            research: None,
        }
    }

    /// A binary module with no input, in a research turn of its own.
    pub fn wasm(module: &[u8]) -> Self {
        Self {
            language: Language::Wasm,
            ..Self::javascript(base64::engine::general_purpose::STANDARD.encode(module))
        }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<CalculationView> {
        let (services, language) = (&cx.services, self.language);
        check_nesting(&self.input)?;
        let named = named(cx, self.research).await?;
        let program = compute::program(
            language,
            &self.code,
            &self.input,
            &services.compute,
            services.entropy.bytes(),
        )?;
        let (research, number) =
            match cx.claim(Self::NAME, &(named, language, &self.code, &program.input)).await? {
                Claim::Answered(record) => present(match &record.event {
                    Event::CalculationBegun(begun) => Some((begun.research, begun.calculation)),
                    _ => None,
                })?,
                Claim::New(asked) => {
                    compute::calculate(services, named, program, cx.watcher.as_ref(), &asked)
                        .await?
                }
            };
        compute::numbered(compute::view(services, research).await?.calculations, number)
    }
}

async fn named(cx: &Cx, given: Option<String>) -> Result<Option<ResearchId>> {
    match given {
        Some(given) => cx.finder().research(&given).await.map(Some),
        None => Ok(None),
    }
}

impl OpenResearch {
    pub(super) async fn run(self, cx: &Cx) -> Result<ResearchView> {
        check_text("question", &self.question, NOTE_BYTES_MAX)?;
        let research = match cx.claim(Self::NAME, &self).await? {
            Claim::Answered(record) => present(record.event.research())?,
            Claim::New(asked) => compute::open(&cx.services, &self.question, &asked).await?,
        };
        compute::view(&cx.services, research).await
    }
}

impl Read {
    pub(super) async fn run(self, cx: &Cx) -> Result<ReadView> {
        let (services, named) = (&cx.services, named(cx, self.research).await?);
        compute::account_in(&self.source).inspect(|account| cx.is_about(account));
        let (research, number) = match cx.claim(Self::NAME, &(named, &self.source)).await? {
            Claim::Answered(record) => present(match &record.event {
                Event::ReadBegun(begun) => Some((begun.research, begun.read)),
                _ => None,
            })?,
            Claim::New(asked) => {
                services.check_room()?;
                let within = compute::Within::new(services, named, &self.source);
                (
                    within.research,
                    compute::read(services, &within, &self.source, None, &asked).await?.0,
                )
            }
        };
        match compute::numbered(compute::view(services, research).await?.reads, number)? {
            ReadView { error: Some(error), .. } => Err(error),
            ReadView { coverage: None, .. } => Err(compute::read_lost()),
            read => Ok(read),
        }
    }
}

impl Report {
    pub(super) async fn run(self, cx: &Cx) -> Result<ResearchView> {
        check_text("report", &self.text, REPORT_BYTES_MAX)?;
        let research = cx.finder().research(&self.research).await?;
        if let Claim::New(asked) = cx.claim(Self::NAME, &(research, &self.text)).await? {
            compute::report(&cx.services, research, &self.text, &asked).await?;
        }
        compute::view(&cx.services, research).await
    }
}
