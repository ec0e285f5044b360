//! A writer's time in a shared store: renewing its tenure, and obeying the stops that other nodes ask for.
//!
//! It runs on the actors' thread on purpose. If that thread hangs, the tenure runs out and a standby takes over.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use checkrein_events::store::{AppendError, StopRequest, Tenure};
use checkrein_events::{Code, Error, Result};
use tokio::sync::watch;
use tokio::time::Instant;

use super::{standby, start};
use crate::live::Scope;
use crate::role::{Role, tenure_lost};
use crate::services::Services;
use crate::{fence, work};

/// It is also how soon a stop from another node is heard.
const RENEW_INTERVAL: Duration = Duration::from_millis(200);

/// What the latest renewal brought. It is `None` before the first.
type Heard = Option<Option<StopRequest>>;

/// Writes the log under `epoch` for as long as it can, and resolves to why it no longer can.
pub(super) async fn serve(services: &Rc<Services>, epoch: u64, ready: &mut impl FnMut()) -> Error {
    let Some(tenure) = services.log.store.tenure() else {
        return tenure_lost("the store gives none");
    };
    let (tell, heard) = watch::channel(None);
    let work = async {
        services.membership.writer.replace(Some(tenure.node().into()));
        standby::follow(services).await?;
        start::start(services, epoch)?.await?;
        obey(services, tenure, heard, || {
            services.membership.role.send_replace(Role::Writer);
            ready();
        })
        .await
    };
    tokio::select! {
        biased;
        error = renew(services, tenure, &tell) => error,
        Err(error) = work => error,
    }
}

async fn renew(services: &Services, tenure: &dyn Tenure, heard: &watch::Sender<Heard>) -> Error {
    let (mut why, mut halted_at) = (String::from("it was not renewed in time"), None);
    loop {
        // A writer that has halted gives up its partition to a standby, once its own stops have had their time.
        if let Err(problem) = services.check_open()
            && problem.is(Code::Halted)
            && halted_at.get_or_insert_with(Instant::now).elapsed() > services.limits.stop_patience
        {
            return problem;
        }
        if let Some(failure) = services.journal.failure() {
            return failure;
        }
        if tenure.time_left().is_zero() {
            return tenure_lost(&why);
        }
        match tokio::time::timeout(tenure.time_left(), tenure.renew()).await {
            Ok(Ok(request)) => drop(heard.send_replace(Some(request))),
            Ok(Err(AppendError::Indeterminate(cause))) => why = cause,
            Ok(Err(AppendError::NotWritten(cause))) => return tenure_lost(&cause),
            Ok(Err(fenced)) => return tenure_lost(&fenced.to_string()),
            Err(_) => return tenure_lost(&why),
        }
        tokio::time::sleep(RENEW_INTERVAL.min(tenure.time_left())).await;
    }
}

/// Calls `ready` each time that no stop is waiting, so one that no writer heard is obeyed before any work is taken.
async fn obey(
    services: &Rc<Services>,
    tenure: &dyn Tenure,
    mut heard: watch::Receiver<Heard>,
    mut ready: impl FnMut(),
) -> Result<Infallible> {
    let mut obeyed = 0;
    loop {
        heard.changed().await.map_err(|_| tenure_lost("it is no longer renewed"))?;
        let request = heard.borrow_and_update().clone().flatten();
        if let Some(request) = request.filter(|request| request.number > obeyed) {
            let stopped =
                work::stop(services, Scope::All, &fence::operator_named(&request.by), None).await?;
            let answer = serde_json::to_string(&stopped).unwrap_or_default();
            // One that the log lacks stays waiting, for the next writer to obey.
            if stopped.recorded && tenure.answer_stop(request.number, answer).await.is_ok() {
                obeyed = request.number;
            }
        }
        ready();
    }
}
