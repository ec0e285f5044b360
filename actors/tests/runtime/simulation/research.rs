//! One research turn, from its grant to its report and its erasure, and the stops that race it.

use std::cell::Cell;
use std::rc::Rc;

use checkrein_events::research::Language;
use checkrein_events::{GrantId, ResearchId, Result};
use tokio::time::sleep;

use super::errand::Errand;
use super::ledger::Cover;
use super::sim::{ACCOUNTS, Sim};
use crate::harness::*;

/// The path that a calculation reads. A direct read's path is its key.
pub const NESTED_PATH: &str = "nested";
const SOURCE: (&str, &str) = ACCOUNTS[0];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Code {
    Returns,
    Traps,
    Reads,
    Spins,
}

impl Code {
    fn module(self) -> String {
        let source = format!("{}/{NESTED_PATH}", SOURCE.0);
        let body = match self {
            Self::Returns => String::new(),
            Self::Traps => "unreachable".into(),
            Self::Reads => {
                format!("(drop (call $read (i32.const 0) (i32.const {})))", source.len())
            }
            Self::Spins => "(loop (br 0))".into(),
        };
        format!(
            r#"(module (import "checkrein" "research" (func $read (param i32 i32) (result i64)))
                (memory (export "memory") 1) (data (i32.const 0) "{source}")
                (func (export "run") (result i32) {body} i32.const 7))"#
        )
    }
}

struct Turn<'a> {
    sim: &'a Rc<Sim>,
    agent: Option<&'static str>,
    grant: GrantId,
    /// With none, each read and calculation has a turn of its own.
    research: Option<ResearchId>,
}

/// It goes as far as its first refusal before there is a turn.
pub async fn run(sim: &Rc<Sim>) -> Result<()> {
    let agent = sim.dice.pick(&[None, Some("rita")]);
    Errand::plain(SOURCE).clear_the_way(sim).await?;
    let grant = IssueGrant::new(name(SOURCE.0), &["research"], HOUR);
    let grant = sim.request().by_operator(IssueGrant { agent: agent.map(name), ..grant }).await?;
    let mut turn = Turn { sim, agent, grant: grant.grant, research: None };
    if !sim.dice.one_in(4) {
        let open = OpenResearch { question: "Why?".into() };
        turn.research = Some(sim.request().by(agent, open).await?.research);
    }
    for _ in 0..2 {
        let read = async {
            if sim.dice.one_in(2) {
                turn.read().await;
            }
        };
        tokio::join!(biased; read, turn.calculate());
        sim.request().by_operator(Resume {}).await?;
    }
    if let Some(research) = turn.research.filter(|_| !sim.dice.one_in(3)) {
        let report = Report { research: research.to_string(), text: "Because".into() };
        sim.request().by(agent, report).await?;
    }
    if sim.dice.one_in(2) {
        turn.erase().await;
    }
    Ok(())
}

impl Turn<'_> {
    async fn read(&self) {
        let (sim, request) = (self.sim, self.sim.request());
        let source = format!("{}/{}", SOURCE.0, request.key);
        let read = Read { source, research: self.research.map(|it| it.to_string()) };
        let revoke = async {
            if sim.dice.one_in(3) {
                sim.dice.dawdle(16).await;
                sim.stop(Cover::Grant(self.grant), None).await;
            }
        };
        let _ = tokio::join!(biased; request.by(self.agent, read), revoke);
    }

    async fn calculate(&self) {
        let (sim, answered) = (self.sim, Cell::new(false));
        let code =
            sim.dice.pick(&[Code::Returns, Code::Traps, Code::Reads, Code::Reads, Code::Spins]);
        let compute = Compute {
            language: Language::Wat,
            research: self.research.map(|it| it.to_string()),
            ..Compute::javascript(code.module())
        };
        let calculating = async {
            let answer = sim.workers.wait_for(sim.request().by(self.agent, compute)).await;
            answered.set(true);
            if let Ok(view @ CalculationView { outcome: Outcome::Succeeded, .. }) = answer
                && view.code.is_some()
                && (view.value != Some(json!(7)) || matches!(code, Code::Traps | Code::Spins))
            {
                sim.flaw("a calculation's result is its own", format!("{code:?} gave {view:?}"));
            }
        };
        let endless = code == Code::Spins || sim.workers.count() == 0;
        let stopping = async {
            if !endless && sim.dice.one_in(2) {
                return;
            }
            // With no worker a long wait costs no real time, and gives a halt or a restart its chance.
            sim.dice.dawdle(if sim.workers.count() == 0 { 4_000 } else { 32 }).await;
            // A stop that comes before the calculation has begun does not reach it.
            while !answered.get() {
                self.interrupt().await;
                sleep(SECOND / 50).await;
            }
        };
        tokio::join!(biased; calculating, stopping);
    }

    async fn interrupt(&self) {
        match (self.research, self.sim.dice.below(5)) {
            (Some(research), 0 | 1) => self.sim.stop(Cover::Research(research), self.agent).await,
            (Some(_), 2) => self.erase().await,
            _ => self.sim.stop(Cover::All, None).await,
        }
    }

    async fn erase(&self) {
        let Some(research) = self.research else { return };
        let erased = self.sim.request().by_operator(Erase { mission: research.to_string() }).await;
        // A calculation may begin just after the erasure has stopped the last one.
        if let Some(error) = erased.err().filter(|error| error.code != "calculation_running") {
            self.sim.flaw("erased content is gone", format!("erasing {research} gave {error:?}"));
        }
    }
}
