//! Letting an account's own history lift its quarantines.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use actix::{ActorFutureExt, AsyncContext, Context, Handler, Message, ResponseFuture, WrapFuture};
use checkrein_events::{MissionId, Position, Result};
use tokio::sync::watch;
use tokio::time::Instant;

use super::Turn;
use super::search::{Searched, search};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const PAUSE_MAX: Duration = Duration::from_secs(300);
/// An outage can quarantine any number of lanes, and the system that has just come back must not be asked about all at once.
const RETRIES_AT_ONCE: usize = 16;

/// The searches of one account, each known by the position of its quarantine.
#[derive(Default)]
pub(super) struct Searches {
    under_way: BTreeMap<Position, UnderWay>,
    /// The searches to try again, each with the pause that comes before it.
    due: BTreeMap<(Instant, Position), Duration>,
}

struct UnderWay {
    is_first: bool,
    /// It is dropped when the search is over.
    over: watch::Sender<()>,
}

impl Searches {
    pub fn waiting(&self) -> usize {
        self.due.len()
    }

    pub fn is_first_under_way(&self, quarantine: Position) -> bool {
        self.under_way.get(&quarantine).is_some_and(|it| it.is_first)
    }

    fn until_over(
        &self,
        wanted: impl Fn(Position, &UnderWay) -> bool,
    ) -> ResponseFuture<Result<()>> {
        let searches = self.under_way.iter().filter(|(position, it)| wanted(**position, it));
        let searches = Vec::from_iter(searches.map(|(_, it)| it.over.subscribe()));
        Box::pin(async {
            for mut search in searches {
                let _ = search.changed().await;
            }
            Ok(())
        })
    }
}

fn longer(pause: Duration) -> Duration {
    (pause * 2).clamp(FIRST_PAUSE, PAUSE_MAX)
}

/// Why a search is made.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// The quarantine has just begun.
    First,
    Connected,
    Asked,
    AfterPause(Duration),
}

impl Turn {
    fn quarantines(&self) -> Result<Vec<Position>> {
        self.services.query(|query| Ok(query.quarantine_positions(&self.account).collect()))
    }

    /// Takes up the retries for the quarantines from before this actor was loaded.
    pub(super) fn take_up_searches(&mut self) -> Result<()> {
        if self.link.as_ref().is_some_and(|link| link.is_remote()) {
            let due =
                self.quarantines()?.into_iter().map(|it| ((Instant::now(), it), Duration::ZERO));
            self.searches.due.extend(due);
        }
        Ok(())
    }

    pub(super) fn search_first(&mut self, quarantine: Position, context: &mut Context<Self>) {
        self.begin_search(quarantine, Occasion::First, context);
    }

    pub(super) fn search_after_connect(&mut self, context: &mut Context<Self>) -> Result<()> {
        for quarantine in self.quarantines()? {
            // A search that began before the handoff would not count it.
            self.searches.under_way.remove(&quarantine);
            self.begin_search(quarantine, Occasion::Connected, context);
        }
        Ok(())
    }

    pub(super) fn retry_searches(&mut self, context: &mut Context<Self>) {
        while self.searches.under_way.len() < RETRIES_AT_ONCE
            && self.services.check_open().is_ok()
            && let Some(first) =
                self.searches.due.first_entry().filter(|it| it.key().0 <= Instant::now())
        {
            let ((_, quarantine), pause) = first.remove_entry();
            if self.searches.under_way.contains_key(&quarantine) {
                self.searches.due.insert((Instant::now() + longer(pause), quarantine), pause);
            }
            self.begin_search(quarantine, Occasion::AfterPause(pause), context);
        }
    }

    fn begin_search(
        &mut self,
        quarantine: Position,
        occasion: Occasion,
        context: &mut Context<Self>,
    ) {
        let Some(link) =
            self.link.clone().filter(|_| !self.searches.under_way.contains_key(&quarantine))
        else {
            return;
        };
        let over = watch::Sender::new(());
        let is_first = occasion == Occasion::First;
        self.searches.under_way.insert(quarantine, UnderWay { is_first, over: over.clone() });
        let next_pause = match occasion {
            Occasion::First => Some(FIRST_PAUSE),
            Occasion::AfterPause(pause) => Some(longer(pause)),
            // The retries go on beside these.
            Occasion::Connected | Occasion::Asked => None,
        };
        let next_pause = next_pause.filter(|_| link.is_remote());
        let handed_over = self.state.state.connected > Some(quarantine);
        // At first the stop has only just given up, so there is no use in looking for rest again.
        let searching = search(Rc::clone(&self.services), link, quarantine, handed_over, !is_first);
        let lifting = searching.into_actor(self).then(move |searched, this, context| {
            let holds =
                this.services.query(|query| query.standing_quarantine(&this.account, quarantine));
            let (lifted, may_find) = match searched {
                Searched::Found(append) if holds.is_ok_and(|it| it.is_some()) => {
                    (Some(this.lift(quarantine, append, context)), true)
                }
                Searched::NotYet => (None, true),
                Searched::Found(_) | Searched::Hopeless => (None, false),
            };
            async move {
                match lifted {
                    Some(lifted) => lifted.await.is_err(),
                    None => may_find,
                }
            }
            .into_actor(this)
        });
        context.spawn(lifting.map(move |may_find: bool, this, context| {
            if this
                .searches
                .under_way
                .get(&quarantine)
                .is_some_and(|it| it.over.same_channel(&over))
            {
                this.searches.under_way.remove(&quarantine);
            }
            if let Some(pause) = next_pause.filter(|_| may_find) {
                this.searches.due.insert((Instant::now() + pause, quarantine), pause);
            }
            for mission in Vec::from_iter(this.queue.admitted()).into_iter().filter(|_| is_first) {
                this.advance(mission, context);
            }
            this.retry_searches(context);
        }));
    }
}

/// Answers when the searches that may outdate a report are over: the first for a mission's quarantine, or with no mission all of them.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct AwaitLookUp(pub Option<MissionId>);

impl Handler<AwaitLookUp> for Turn {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, AwaitLookUp(mission): AwaitLookUp, _: &mut Context<Self>) -> Self::Result {
        let Some(mission) = mission else { return self.searches.until_over(|_, _| true) };
        let own = self.services.query(|query| query.quarantine_by(mission)).ok().flatten();
        let own = own.map(|it| it.position);
        self.searches.until_over(|position, search| search.is_first && Some(position) == own)
    }
}

/// Searches now for what lies behind the quarantine at this position, and answers when that is over.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct LookUpNow(pub Position);

impl Handler<LookUpNow> for Turn {
    type Result = ResponseFuture<Result<()>>;

    fn handle(
        &mut self,
        LookUpNow(quarantine): LookUpNow,
        context: &mut Context<Self>,
    ) -> Self::Result {
        if let Err(error) = self.load(context) {
            return Box::pin(async { Err(error) });
        }
        self.begin_search(quarantine, Occasion::Asked, context);
        self.searches.until_over(|position, _| position == quarantine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_from_a_second_to_five_minutes() {
        let pauses = std::iter::successors(Some(Duration::ZERO), |it| Some(longer(*it)));
        let seconds = Vec::from_iter(pauses.skip(1).take(11).map(|it| it.as_secs()));
        assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    }
}
