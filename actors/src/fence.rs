//! The first two stages of every stop: it is *recorded*, and the work that it reaches is *fenced*.

use std::rc::Rc;

use checkrein_events::event::{Cause, DispatchStopped, WorkStopRequested};
use checkrein_events::{Error, Principal, Result, Stream, Subject};
use checkrein_projections::view::Dispatch;

use crate::append::{Append, Asked, Guard};
use crate::live::{Live, Scope, Stopping, Stoppings};
use crate::services::Services;
use crate::unanswered::Unanswered;

/// A stop whose gates are closed, whether or not it could be recorded.
pub(crate) struct Enforced {
    pub recorded: Result<()>,
    pub stoppings: Stoppings,
}

impl Enforced {
    /// A stop that had nothing to record and nothing to reach.
    pub fn needless() -> Self {
        Self { recorded: Ok(()), stoppings: Stoppings::new() }
    }

    /// Makes one stop of two. It is recorded only if both are.
    pub fn and(mut self, other: Result<Self>) -> Self {
        let other = other.and_then(|mut other| {
            self.stoppings.append(&mut other.stoppings);
            other.recorded
        });
        Self { recorded: self.recorded.and(other), ..self }
    }
}

/// Records a stop and fences the work in `scope`.
///
/// The first fence goes up at once, so that a slow or failed disk delays no stop. The second follows the commit, and
/// catches whatever started in between; anything later fails its guards.
pub(crate) fn enforce(
    services: &Rc<Services>,
    append: Append,
    scope: Scope,
    cause: Cause,
) -> impl Future<Output = Result<Enforced>> + use<> {
    let committed = services.journal.commit(append);
    let mut stoppings = Stoppings::new();
    fence(services, scope, cause, &mut stoppings);
    let services = Rc::clone(services);
    async move {
        let recorded = committed.await.map(drop);
        fence(&services, scope, cause, &mut stoppings);
        Ok(Enforced { recorded, stoppings })
    }
}

/// Closes the gates of the work in `scope`, and adds that work to `reached`.
pub(crate) fn fence(services: &Services, scope: Scope, cause: Cause, reached: &mut Stoppings) {
    services.live.fence(scope, cause, reached);
    // A mission whose actor is being rebuilt has no gate, and can send nothing, but the log still names it.
    let ungated = services.log.open_streams(|stream, account| {
        let Stream::Run(mission) = *stream else { return None };
        Some((mission, Live::Mission(mission, account.clone())))
            .filter(|(_, live)| !services.live.has(live))
    });
    for (mission, live) in ungated.unwrap_or_default() {
        if scope.reaches(live.subject(), || services.query(|query| query.grant_of(mission)).ok()?) {
            reached.entry(live.clone()).or_insert_with(|| Stopping::unreached(live, cause));
        }
    }
}

/// Records who asked for `subject` to be stopped, unless its stream moves first, and fences it either way.
pub(crate) async fn request_stop(
    services: &Rc<Services>,
    subject: Subject,
    asked: &Asked,
) -> Result<Enforced> {
    let request = asked.answer(WorkStopRequested { subject });
    let append = Append::guarded(request, [services.log.guard(subject.stream())?]);
    enforce(services, append, Scope::Work(subject), Cause::Requested).await
}

/// The operator whose name came from outside the runtime, where nothing bounded it.
pub(crate) fn operator_named(name: &str) -> Asked {
    const OPERATOR_BYTES_MAX: usize = 256;
    Asked::by(Principal::unproved(&name[..name.floor_char_boundary(OPERATOR_BYTES_MAX)]))
}

/// Fences everything now, and begins to record that, if an operator left a stop-all while the runtime did not answer.
///
/// Call it before acting on anything that may have been decided before the runtime froze.
pub(crate) fn obey_left_stop(services: &Rc<Services>) {
    let Some(folder) = services.unanswered.clone() else { return };
    let Some(by) = folder.stop_all() else { return services.took_left_stop.set(false) };
    if services.took_left_stop.replace(true) {
        return;
    }
    let order = Append::facts([operator_named(&by).aside(DispatchStopped)]);
    let enforced = enforce(services, order, Scope::All, Cause::StopAll);
    let services = Rc::clone(services);
    tokio::task::spawn_local(async move {
        // An order that can never be recorded or removed is not tried again. It goes on holding back all new work.
        let may_look_again = match enforced.await.and_then(|it| it.recorded) {
            Ok(()) => folder.remove_stop_all().is_ok(),
            Err(_) => services.journal.is_alive(),
        };
        services.took_left_stop.set(!may_look_again);
    });
}

/// Checks that no stop-all is in force, and returns a guard that holds for as long as that stays so.
pub(crate) fn dispatch_guard(services: &Services) -> Result<Guard> {
    if services.query(|query| Ok(query.dispatch()))? == Dispatch::Stopped
        || services.unanswered.as_ref().is_some_and(Unanswered::has_stop_all)
    {
        let message = "everything is stopped, so nothing can be started";
        return Err(Error::refused(
            "dispatch_stopped",
            message,
            "An operator can run: checkrein resume",
        ));
    }
    services.log.guard(Stream::Dispatch)
}
