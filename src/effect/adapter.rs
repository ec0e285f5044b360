//! The adapter around one function.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use checkrein_adapters::{
    Account, Adapter, Connection, Lookup, Observation, Output, Prepared, Profile, Reply, Settings,
    Step, Turn, Unsettled, Work, async_trait,
};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, ReceiptId, Result, visible};
use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A stop asks about a call within moments of its end, so few need to be remembered.
const ENDS_REMEMBERED: usize = 1_024;

/// Why a call did not succeed. Any other error becomes `Unknown` with `?`, since it does not say what happened.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// You know that nothing was started, such as when no connection was made.
    NotSent(String),
    /// The other side answered, and said no.
    Declined(String),
    /// It may or may not have taken effect. Its lane is quarantined until that is settled.
    Unknown(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Unknown(error.to_string())
    }
}

type Function<A, R> = dyn Fn(A, ReceiptId) -> LocalBoxFuture<'static, Result<R, Failure>>;
type LookUp = dyn Fn(ReceiptId) -> LocalBoxFuture<'static, Option<Lookup>>;
type LaneOf<A> = dyn Fn(&A) -> String;

/// One async function that acts on the world, as an adapter. Its name is also that of its account and of its one action.
///
/// Its arguments `A` must serialize as a JSON object with no field `action`.
pub struct Effect<A, R> {
    pub(super) name: &'static str,
    function: Rc<Function<A, R>>,
    lane: Option<Rc<LaneOf<A>>>,
    look_up: Option<Rc<LookUp>>,
    patience: Duration,
    calls: Rc<RefCell<Calls>>,
}

impl<A, R> Clone for Effect<A, R> {
    fn clone(&self) -> Self {
        let Self { name, function, lane, look_up, patience, calls } = self;
        Self {
            name,
            function: function.clone(),
            lane: lane.clone(),
            look_up: look_up.clone(),
            patience: *patience,
            calls: calls.clone(),
        }
    }
}

/// What this process knows of its calls.
#[derive(Default)]
struct Calls {
    under_way: BTreeSet<ReceiptId>,
    /// The latest whose end is known, each with the look-up that showed it, if it took one.
    ended: VecDeque<(ReceiptId, Option<Lookup>)>,
}

impl Calls {
    fn note_end(&mut self, receipt: ReceiptId, found: Option<Lookup>) {
        self.ended.truncate(ENDS_REMEMBERED - 1);
        self.ended.push_front((receipt, found));
    }

    fn end_of(&self, receipt: ReceiptId) -> Option<Option<Lookup>> {
        self.ended.iter().find(|(ended, _)| *ended == receipt).map(|(_, found)| found.clone())
    }
}

/// A call is no longer under way here once this is dropped, whether it returned, panicked or was given up on.
struct UnderWay<'a>(&'a RefCell<Calls>, ReceiptId);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().under_way.remove(&self.1);
    }
}

impl<A: Serialize + DeserializeOwned + 'static, R: Serialize + 'static> Effect<A, R> {
    /// An effect that calls `function` at most once for each receipt.
    ///
    /// The function must not block or retry. A stop gives it the runtime's `stop_patience` to return, and then drops it and
    /// calls the outcome unknown. Pass the receipt to the other side if it takes a reference, so that a
    /// [look-up](Self::look_up) can find the call. If `name` is not a valid [`Name`](checkrein_events::Name), the runtime does not start.
    pub fn new(
        name: &'static str,
        function: impl AsyncFn(A, ReceiptId) -> Result<R, Failure> + 'static,
    ) -> Self {
        let function = Rc::new(function);
        let function = Rc::new(move |arguments, receipt| -> LocalBoxFuture<'static, _> {
            let function = Rc::clone(&function);
            Box::pin(async move { function(arguments, receipt).await })
        });
        Self {
            name,
            function,
            lane: None,
            look_up: None,
            patience: Duration::ZERO,
            calls: Rc::default(),
        }
    }

    /// Lets calls in different [lanes](Adapter::lane) run at once. Without it they run one at a time, and one unknown holds up all.
    pub fn lane(self, lane: impl Fn(&A) -> String + 'static) -> Self {
        Self { lane: Some(Rc::new(lane)), ..self }
    }

    /// Lets unknowns settle by themselves. It is asked until it answers, with growing pauses.
    ///
    /// Answer only what is final. That the other side has no record is final only if the call can no longer arrive there.
    pub fn look_up(self, look_up: impl AsyncFn(ReceiptId) -> Option<Lookup> + 'static) -> Self {
        let look_up = Rc::new(look_up);
        let look_up = Rc::new(move |receipt| -> LocalBoxFuture<'static, _> {
            let look_up = Rc::clone(&look_up);
            Box::pin(async move { look_up(receipt).await })
        });
        Self { look_up: Some(look_up), ..self }
    }

    /// Gives a look-up that is tried again this long to answer, if that is more than the runtime's `stop_patience`.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    fn read(&self, arguments: &Map<String, Value>) -> Result<A> {
        A::deserialize(arguments).map_err(|error| {
            let message = format!(
                "the arguments of `{}` are wrong: {:.300}",
                self.name,
                visible(&error.to_string())
            );
            Error::input("bad_arguments", message, "Correct them.")
        })
    }

    async fn find(&self, receipt: ReceiptId) -> Option<Lookup> {
        let known = self.calls.borrow().end_of(receipt).flatten();
        if known.is_some() {
            return known;
        }
        let found = self.look_up.as_ref()?(receipt).await?;
        self.calls.borrow_mut().note_end(receipt, Some(found.clone()));
        Some(found)
    }
}

#[async_trait(?Send)]
impl<A: Serialize + DeserializeOwned + 'static, R: Serialize + 'static> Adapter for Effect<A, R> {
    fn profile(&self) -> Profile {
        let mut profile = Profile::new(self.name, &[self.name]);
        // With no look-up there is nothing to wait for, and nothing to try again.
        profile.remote = self.look_up.is_some();
        profile.patience = self.patience;
        profile
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        settings.keys().next().map_or(Ok(Settings::new()), |name| {
            Err(Error::not_one_of("unknown_setting", "setting", name, []))
        })
    }

    /// All its accounts reach the same function, so a second one is no way around a quarantine.
    fn target(&self, _: &checkrein_events::Name, _: &Settings) -> Option<Settings> {
        Some(Settings::new())
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        // What is approved is then exactly what the function gets, with its defaults and without fields that it ignores.
        let arguments = super::guarded::fields(&self.read(&step.arguments)?)?;
        Ok(Prepared { arguments, program: None })
    }

    fn lane(&self, _: &Settings, step: &Step) -> Option<String> {
        Some(self.lane.as_ref()?(&self.read(&step.arguments).ok()?))
    }

    async fn open(&self, _: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(self.clone()))
    }
}

#[async_trait(?Send)]
impl<A: Serialize + DeserializeOwned + 'static, R: Serialize + 'static> Connection
    for Effect<A, R>
{
    async fn send(&self, turn: &Turn, _: &dyn Output) -> Reply {
        self.calls.borrow_mut().under_way.insert(turn.receipt);
        let _under_way = UnderWay(&self.calls, turn.receipt);
        let returned = match self.read(&turn.arguments) {
            Ok(arguments) => (self.function)(arguments, turn.receipt).await,
            Err(error) => Err(Failure::NotSent(error.to_string())),
        };
        let reply = match returned.map(serde_json::to_value) {
            Ok(Ok(result)) => Reply::new(Outcome::Succeeded, "the function returned its result")
                .with_result(result),
            Ok(Err(error)) => Reply::new(
                Outcome::Succeeded,
                format!("the function returned a result that cannot be kept: {error}"),
            ),
            Err(Failure::NotSent(why)) => Reply::new(Outcome::NotSent, why),
            Err(Failure::Declined(why)) => Reply::new(Outcome::Failed, why),
            Err(Failure::Unknown(why)) => return Reply::new(Outcome::Unknown, why),
        };
        self.calls.borrow_mut().note_end(turn.receipt, None);
        reply
    }

    /// Dropping a call would not take it back, so it is left to return for as long as the stop waits.
    async fn stop(&self, _: Work) {}

    async fn observe(&self, work: Work) -> Observation {
        let at_rest =
            |evidence: &str| Observation::Ceased { evidence: evidence.into(), age: Duration::ZERO };
        let Some(receipt) = work.turn else { return at_rest("no call is under way") };
        if self.calls.borrow().under_way.contains(&receipt) {
            return Observation::Active("the function has not returned".into());
        }
        if self.calls.borrow().end_of(receipt) == Some(None) {
            return at_rest("the function has returned");
        }
        // The runtime asks again later, with pauses that spare a system which is down.
        let unknown =
            || Observation::Unknowable("the other side may still be at work on the call".into());
        self.find(receipt)
            .await
            .map_or_else(unknown, |_| at_rest("the look-up gave a final answer"))
    }

    async fn look_up(&self, turn: &Unsettled) -> Option<Lookup> {
        self.find(turn.receipt).await
    }
}
