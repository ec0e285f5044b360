//! A research turn's opening and report, its stop, and the end of a calculation that was lost.

use std::rc::Rc;

use checkrein_events::event::{CalculationEnded, Cause, Outcome, ResearchReported};
use checkrein_events::research::{Calculated, Fault};
use checkrein_events::{Draft, Position, Principal, ResearchId, Result, Stream, Subject};

use super::decide::{ONE_CALCULATION, Within};
use super::{ResearchState, decide};
use crate::append::{Append, Asked, Guard};
use crate::fence::{self, Enforced};
use crate::live::{Live, Scope};
use crate::log::Folded;
use crate::services::Services;

/// It does not repeat the result, because recomputing would not check that copy.
pub(super) const CALCULATION_REPORT: &str = "Its one calculation has ended.";

impl Within {
    /// The report that ends a turn which was opened for one thing.
    pub(super) fn closing(
        &self,
        services: &Services,
        by: &Principal,
        report: &str,
    ) -> Option<Draft> {
        let reported = Draft::new(ResearchReported { research: self.research }).by(by.clone());
        self.single.as_ref().map(|_| reported.with(services.seal(report)))
    }
}

pub(crate) async fn open(services: &Services, question: &str, asked: &Asked) -> Result<ResearchId> {
    services.check_room()?;
    let research = ResearchId::new(services.now(), &*services.entropy);
    let opened = asked.answer(Within::opening(services, research, &asked.by));
    services
        .journal
        .append(Append::facts([opened.with(services.seal(question))]))
        .await
        .map(|_| research)
}

pub(crate) async fn report(
    services: &Services,
    research: ResearchId,
    text: &str,
    asked: &Asked,
) -> Result<()> {
    services.check_room()?;
    let attempt = async || {
        let stream = Stream::Research(research);
        let Folded { state, version } = services.log.fold(&stream)?;
        let reported = decide::report_draft(&state, asked, services.seal(text))?;
        services.journal.commit(Append::guarded(reported, [Guard(stream, version)])).await
    };
    services.journal.retrying(attempt).await.map(drop)
}

/// One attempt at a stop. It is recorded only if the research turn `was_live` when it was asked for.
pub(crate) async fn stop(
    services: &Rc<Services>,
    research: ResearchId,
    was_live: bool,
    asked: &Asked,
) -> Result<Enforced> {
    let subject = Subject::Research(research);
    match was_live && !services.log.is_erased(subject)? {
        true => fence::request_stop(services, subject, asked).await,
        false => {
            fence::enforce(services, Append::default(), Scope::Work(subject), Cause::Requested)
                .await
        }
    }
}

/// The events of a research turn that have content, or `None` if it must be stopped before they are erased.
pub(crate) fn erasable(services: &Services, research: ResearchId) -> Result<Option<Vec<Position>>> {
    let state: ResearchState = services.log.fold(&Stream::Research(research))?.state;
    Ok((!state.calculating).then_some(state.with_content))
}

/// The calculations in `scope` that the log has as running, whether or not anything is running them.
pub(crate) fn unended(services: &Services, scope: Scope) -> Result<Vec<(ResearchId, u32)>> {
    let open = services.log.open_streams(|stream, _| match *stream {
        Stream::Research(id) if scope.reaches(Subject::Research(id), || None) => Some(id),
        _ => None,
    })?;
    let mut unended = Vec::new();
    for research in open {
        let state: ResearchState = services.log.fold(&Stream::Research(research))?.state;
        unended.extend(state.calculating.then_some((research, state.calculations)));
    }
    Ok(unended)
}

/// Ends the research turn's calculation as unknown, if the log has it running and nothing is running it.
pub(crate) async fn recover(services: &Services, research: ResearchId) -> Result<()> {
    let is_lost = |state: &ResearchState| {
        state.calculating && !services.live.has(&Live::Calculation(research, state.calculations))
    };
    let state: ResearchState = services.log.fold(&Stream::Research(research))?.state;
    if !is_lost(&state) {
        return Ok(());
    }
    let closing = lost_closing(services, research, &state).await?;
    let end = |state: &ResearchState| {
        let calculation = state.calculations;
        if !is_lost(state) {
            return Ok(Append::default());
        }
        let _ = services.lost_calculations.send((research, calculation));
        let fault = Fault {
            code: "lost".into(),
            message: "a restart came before its result".into(),
            line: None,
        };
        let content = services.seal(&Calculated { fault: Some(fault), ..Calculated::default() });
        let lost =
            CalculationEnded { research, calculation, outcome: Outcome::Unknown, stop: None };
        Ok(Append::decisions([Draft::new(lost).with(content)].into_iter().chain(closing.clone())))
    };
    services.insist(Stream::Research(research), end).await
}

/// The report that a lost calculation's turn is still owed, if it was opened for that alone.
async fn lost_closing(
    services: &Services,
    research: ResearchId,
    state: &ResearchState,
) -> Result<Option<Draft>> {
    // Such a turn is opened in the append that begins its calculation, and not by a request of its own.
    let [opened, begun, ..] = state.with_content[..] else { return Ok(None) };
    let opening = services.record_with_content(opened).await?;
    let is_aside = opened + 1 == begun && opening.envelope.request.is_none();
    let single =
        opening.open_content::<String>().filter(|question| is_aside && question == ONE_CALCULATION);
    let within = Within { research, single };
    Ok(opening.envelope.by.as_ref().and_then(|by| within.closing(services, by, CALCULATION_REPORT)))
}
