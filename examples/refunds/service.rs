//! The service. Its clients can ask for refunds, and only its operators can approve them.

use std::net::TcpListener;
use std::sync::atomic::Ordering;
use std::time::Duration;

use actix_web::web::{self, Data, Json, Path};
use actix_web::{App, Either, HttpServer, Responder};
use checkrein::api::Options;
use checkrein::effect::{Attempt, Guarded};
use checkrein::web::{HttpError, RequestKey};
use checkrein::{Home, ProjectionHandle};

use super::order::{Command, Order};
use super::refund::{self, Payment, Refund};
use super::takings::Takings;

const YEAR: Duration = Duration::from_secs(365 * 86_400);

type Refunds = Guarded<Refund, Payment>;

/// Serves on `listener` until `end` resolves.
pub async fn serve(
    home: &Home,
    bank: &str,
    listener: TcpListener,
    end: impl Future,
) -> Result<(), Box<dyn std::error::Error>> {
    let refund = refund::effect(bank);
    let runtime = home.runtime()?.listen().adapter(refund.clone()).actor::<Order>().start().await?;
    let refunds = refund.grant(&runtime, "support", YEAR).await?;
    actix::spawn(refunds.clone().keep_running());
    let takings = Takings::default();
    let takings = Data::new((runtime.project(takings.clone()), takings));

    let app = move || {
        App::new()
            .app_data(refunds.clone())
            .app_data(takings.clone())
            .route("/goodwill", web::post().to(goodwill))
            .route("/orders/{id}", web::post().to(command))
            .route("/takings", web::get().to(total))
    };
    let serving = HttpServer::new(app).disable_signals().listen(listener)?.run();
    let server = serving.handle();
    actix::spawn(serving);

    end.await;
    // The runtime goes first, so that a request that waits for a refund is told how it ended.
    let stopped = runtime.shut_down().await;
    server.stop(true).await;
    Ok(stopped.map(drop)?)
}

/// A refund that belongs to no order.
async fn goodwill(
    refunds: Refunds,
    key: RequestKey,
    refund: Json<Refund>,
) -> Result<Attempt<Payment>, HttpError> {
    Ok(refunds.call(&key, &refund).await?)
}

async fn command(
    refunds: Refunds,
    key: RequestKey,
    id: Path<String>,
    Json(command): Json<Command>,
) -> Result<impl Responder, HttpError> {
    let order = refunds.agent().actor::<Order>(id.into_inner());
    let handled = order.send_with(command, Options::key(format!("order:{}", &*key))).await?;
    Ok(match handled.mission {
        Some(mission) => Either::Left(refunds.follow(mission).await?),
        None => Either::Right(Json(handled.state)),
    })
}

async fn total(takings: Data<(ProjectionHandle, Takings)>) -> Result<Json<i64>, HttpError> {
    let (projection, Takings(cents)) = &**takings;
    projection.caught_up().await?;
    Ok(Json(cents.load(Ordering::Relaxed)))
}
