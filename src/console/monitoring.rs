//! Health, and metrics in Prometheus's text format.

use std::fmt::Write;

use actix_web::HttpResponse;
use checkrein_actors::api::{ActorState, ActorView, Status, StatusView, Tree};
use checkrein_events::Result;
use checkrein_projections::view::Dispatch;
use serde_json::json;

use super::json::Nothing;
use super::pages::Waiting;
use super::visit::Visit;

pub(super) const MEDIA_TYPE: &str = "text/plain; version=0.0.4";

pub(super) async fn health(visit: Visit, _: Nothing) -> Result<HttpResponse> {
    let ok = visit.read(Status {}).await.is_ok_and(|status| status.problem.is_none());
    let mut response = if ok { HttpResponse::Ok() } else { HttpResponse::ServiceUnavailable() };
    Ok(response.json(json!({ "ok": ok })))
}

pub(super) async fn metrics(visit: Visit, _: Nothing) -> Result<HttpResponse> {
    // What cannot be read is left out, and never given as zero.
    let mut text = Exposition::default();
    let status = visit.read(Status {}).await;
    text.gauge("up", "Whether the runtime answers.", status.is_ok().into());
    if let Ok(status) = status {
        text.status(&status);
        if let Ok(waiting) = Waiting::read(&visit).await {
            let help = "Missions, tool calls and decisions on tasks that wait for a signature.";
            text.gauge("approvals_waiting", help, waiting.approvals() as u64);
        }
        if let Ok(actors) = visit.read(Tree {}).await {
            text.actors(&actors);
        }
    }
    Ok(HttpResponse::Ok().content_type(MEDIA_TYPE).body(text.0))
}

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    fn family(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, u64)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.0, "# HELP checkrein_{name} {help}\n# TYPE checkrein_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(self.0, "checkrein_{name}{labels} {value}");
        }
    }

    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn status(&mut self, status: &StatusView) {
        let stopped = status.dispatch == Dispatch::Stopped;
        self.gauge(
            "healthy",
            "Whether it is free of faults that refuse new work.",
            status.problem.is_none().into(),
        );
        self.gauge("dispatch_stopped", "Whether stop-all is in force.", stopped.into());
        self.gauge(
            "missions_running",
            "Missions that hold or await a lease.",
            status.running as u64,
        );
        self.gauge(
            "accounts_quarantined",
            "Accounts whose state is unknown.",
            status.quarantined.len() as u64,
        );
        let help = "Whether damage has been met in the log and is still there.";
        self.gauge("log_damaged", help, status.damage.is_some().into());
        let help = "Erasures that are not finished, counted up to 20.";
        self.gauge("erasures_unfinished", help, status.erasing.len() as u64);
        self.gauge("log_bytes", "The log's size.", status.log_bytes);
        self.family("events_total", "Events in the log.", [(String::new(), status.head.position)]);
    }

    fn actors(&mut self, actors: &[ActorView]) {
        // An actor's name has no character that a label would have to escape.
        let each = |value: fn(&ActorView) -> u64| {
            actors.iter().map(move |view| (format!("{{actor=\"{}\"}}", view.actor), value(view)))
        };
        self.family(
            "actor_up",
            "Whether it takes messages.",
            each(|it| (it.state == ActorState::Running).into()),
        );
        self.family("actor_mailbox", "Messages that wait for it.", each(|it| it.mailbox as u64));
        self.family(
            "actor_restarts_total",
            "Restarts since it was loaded.",
            each(|it| it.restarts.into()),
        );
    }
}
