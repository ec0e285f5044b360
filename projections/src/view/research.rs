use checkrein_events::event::{CalculationEnded, Cause, Coverage, Outcome};
use checkrein_events::research::{Calculated, Fault, Language, Program};
use checkrein_events::{Error, Event, GrantId, Name, Record, ResearchId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Verdict, WhoAndWhen};

/// Where a research turn stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ResearchState {
    /// It may still read, calculate and report.
    Open,
    /// It has ended in a report.
    Reported,
    /// Its content was erased.
    Erased,
}

/// One question, with the reads and calculations that went into its report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ResearchView {
    /// Its id.
    pub research: ResearchId,
    /// What it is about.
    pub question: Option<String>,
    /// Whose it is, or `None` for the operator's.
    pub agent: Option<Name>,
    /// Where it stands.
    pub state: ResearchState,
    /// When it began.
    pub opened_at: Timestamp,
    /// How many more reads its budget has.
    pub reads_left: u32,
    /// How many more calculations.
    pub calculations_left: u32,
    /// Its reads, direct and nested, which are its report's sources.
    pub reads: Vec<ReadView>,
    /// Its calculations.
    pub calculations: Vec<CalculationView>,
    /// Its report.
    pub report: Option<String>,
    /// Who ordered its erasure, and when.
    pub erasure: Option<WhoAndWhen>,
    /// The events whose content damage destroyed.
    #[serde(default)]
    pub content_lost: Vec<checkrein_events::Position>,
}

/// One read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReadView {
    /// Its research turn.
    pub research: ResearchId,
    /// Its number there, counted from 1.
    pub read: u32,
    /// What was asked for, such as `docs/guide.md`.
    pub source: Option<String>,
    /// The account that it read.
    pub account: Name,
    /// The grant that covered it.
    pub grant: GrantId,
    /// The calculation that asked for it, if one did.
    pub calculation: Option<u32>,
    /// How much of its source it shows, or `None` if it failed or has no answer.
    pub coverage: Option<Coverage>,
    /// When its source looked like this.
    pub observed_at: Option<Timestamp>,
    /// What it found. It is `None` in lists, and among a calculation's sources.
    pub data: Option<Value>,
    /// Why it failed.
    pub error: Option<Error>,
}

/// What a result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ResultLabel {
    /// It was worked out by code. It is no evidence that anything happened.
    Calculation,
}

/// One run of code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CalculationView {
    /// Says that this is a calculation, and not a receipt.
    pub label: ResultLabel,
    /// Its research turn.
    pub research: ResearchId,
    /// Its number there, counted from 1.
    pub calculation: u32,
    /// What it is written in.
    pub language: Option<Language>,
    /// Its code, unless that is binary or this is a list.
    pub code: Option<String>,
    /// How it ended. It is unknown while it runs.
    pub outcome: Outcome,
    /// Whether its outcome is still to come.
    pub in_flight: bool,
    /// What it returned.
    pub value: Option<Value>,
    /// Why it has no value.
    pub fault: Option<Fault>,
    /// What it logged.
    pub console: String,
    /// The reads that it made.
    pub sources: Vec<ReadView>,
    /// Why it was stopped, if it was.
    pub cause: Option<Cause>,
    /// Whether that stop is verified.
    pub cessation: Option<Verdict>,
    /// Who asked for that stop, and when.
    pub stopped: Option<WhoAndWhen>,
}

/// The parts of a read's answer that a view shows.
#[derive(Default, Deserialize)]
struct Answer {
    observed_at: Option<Timestamp>,
    data: Option<Value>,
    error: Option<Error>,
}

fn numbered<T>(items: &mut [T], number: u32) -> Option<&mut T> {
    items.get_mut((number as usize).checked_sub(1)?)
}

impl ResearchView {
    /// `stream` is the research turn's events in order.
    pub(crate) fn new<'a>(
        mut stream: impl Iterator<Item = &'a Record>,
        with_data: bool,
    ) -> Option<Self> {
        let first = stream.next()?;
        let Event::ResearchOpened(opened) = &first.event else { return None };
        let mut view = Self {
            research: opened.research,
            question: first.open_content(),
            agent: opened.agent.clone(),
            state: ResearchState::Open,
            opened_at: first.envelope.time,
            reads_left: opened.reads_max,
            calculations_left: opened.calculations_max,
            reads: Vec::new(),
            calculations: Vec::new(),
            report: None,
            erasure: None,
            content_lost: Vec::new(),
        };
        for record in stream {
            view.apply(record, with_data);
        }
        for read in &view.reads {
            let asker =
                read.calculation.and_then(|number| numbered(&mut view.calculations, number));
            asker
                .into_iter()
                .for_each(|asker| asker.sources.push(ReadView { data: None, ..read.clone() }));
        }
        Some(view)
    }

    fn apply(&mut self, record: &Record, with_data: bool) -> Option<()> {
        match &record.event {
            Event::ReadBegun(begun) => {
                self.reads_left = self.reads_left.saturating_sub(1);
                self.reads.push(ReadView {
                    research: self.research,
                    read: begun.read,
                    source: record.open_content(),
                    account: begun.account.clone(),
                    grant: begun.grant,
                    calculation: begun.calculation,
                    coverage: None,
                    observed_at: None,
                    data: None,
                    error: None,
                });
            }
            Event::ReadEnded(ended) => {
                let json = record.open_content::<String>();
                let answer: Answer =
                    json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
                let read = numbered(&mut self.reads, ended.read)?;
                (read.coverage, read.observed_at, read.error) =
                    (ended.coverage, answer.observed_at, answer.error);
                read.data = answer.data.filter(|_| with_data);
            }
            Event::CalculationBegun(begun) => {
                let program: Option<Program> = record.open_content();
                let text = program
                    .as_ref()
                    .filter(|program| with_data && program.language != Language::Wasm);
                self.calculations_left = self.calculations_left.saturating_sub(1);
                self.calculations.push(CalculationView {
                    label: ResultLabel::Calculation,
                    research: self.research,
                    calculation: begun.calculation,
                    language: program.as_ref().map(|program| program.language),
                    code: text.map(|program| String::from_utf8_lossy(&program.code).into()),
                    outcome: Outcome::Unknown,
                    in_flight: true,
                    value: None,
                    fault: None,
                    console: String::new(),
                    sources: Vec::new(),
                    cause: None,
                    cessation: None,
                    stopped: None,
                });
            }
            Event::CalculationEnded(ended) => {
                numbered(&mut self.calculations, ended.calculation)?
                    .end(ended, record.open_content().unwrap_or_default());
            }
            Event::ResearchReported(_) => {
                (self.state, self.report) = (ResearchState::Reported, record.open_content())
            }
            Event::ResearchErasureFinished(_) => self.state = ResearchState::Erased,
            _ => {}
        }
        Some(())
    }
}

impl CalculationView {
    fn end(
        &mut self,
        ended: &CalculationEnded,
        Calculated { value, fault, console, .. }: Calculated,
    ) {
        (self.outcome, self.in_flight, self.fault, self.console) =
            (ended.outcome, false, fault, console);
        self.value = value.and_then(|json| serde_json::from_str(&json).ok());
        self.cause = ended.stop.map(|stop| stop.cause);
        self.cessation = ended.stop.map(|stop| stop.cessation.into());
    }
}
