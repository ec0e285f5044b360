//! Views of research turns.

use checkrein_events::{Event, MissionId, ResearchId, Result, Subject};

use super::{Filter, Page, Query};
use crate::view::ResearchView;

impl Query<'_> {
    /// One research turn, with all that it read and calculated.
    pub fn research(&self, research: ResearchId) -> Result<Option<ResearchView>> {
        self.research_view(research.0, true)
    }

    pub(super) fn research_view(
        &self,
        id: [u8; 16],
        with_data: bool,
    ) -> Result<Option<ResearchView>> {
        let subject = Subject::Research(ResearchId(id));
        let stream = self.short_stream(subject)?;
        let Some(mut view) = ResearchView::new(stream.iter().map(|record| &**record), with_data)
        else {
            return Ok(None);
        };
        let ends =
            stream.iter().filter(|record| matches!(record.event, Event::CalculationEnded(_)));
        for (calculation, end) in view.calculations.iter_mut().zip(ends) {
            calculation.stopped = self.stopped_by(subject, end.envelope.position)?;
        }
        (view.erasure, view.content_lost) = (self.erasure(subject)?, self.content_lost(subject)?);
        if self.is_erased(subject)? {
            view.state = crate::view::ResearchState::Erased;
        }
        Ok(Some(view))
    }

    /// Research turns, without the data that they read.
    pub fn research_turns(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<ResearchView>> {
        let reads_it = |view: &ResearchView| {
            filter
                .account
                .as_ref()
                .is_none_or(|account| view.reads.iter().any(|read| read.account == *account))
        };
        self.short_page(
            (|id| Subject::Research(ResearchId(id)), None),
            (filter, before, limit),
            |id| Ok(self.research_view(id, false)?.filter(reads_it)),
        )
    }

    /// The research turns that hold a copy of some of a mission's content.
    pub fn research_quoting(&self, mission: MissionId) -> Result<Vec<ResearchId>> {
        Ok(self
            .mission_row(mission)?
            .map(|row| row.quoted_in.iter().copied().collect())
            .unwrap_or_default())
    }
}
