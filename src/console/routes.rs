//! Every route. The scope and the OpenAPI document are both made from this table.

use actix_web::{HttpRequest, HttpResponse, Scope, web};
use checkrein_actors::api;
use checkrein_events::{Error, Result};

use super::json::{self, Nothing};
use super::route::Route;
use super::visit::{Access, Visit};
use super::{Console, files, monitoring, openapi, pages, reply};

/// Pages lie side by side and link to each other by relative paths, so they work under any prefix and any proxy.
#[rustfmt::skip]
pub(super) fn table() -> Vec<Route> {
    vec![
        Route::raw("", Access::Open, add_slash),
        Route::page("/", pages::inbox),
        Route::page("/activity", pages::activity),
        Route::page("/missions", pages::missions),
        Route::page("/tasks", pages::tasks),
        Route::page("/task", pages::task),
        Route::page("/assistant", pages::assistant),
        Route::page("/answer", pages::answer),
        Route::page("/receipts", pages::receipts),
        Route::page("/calls", pages::calls),
        Route::page("/refusals", pages::refusals),
        Route::page("/sessions", pages::sessions),
        Route::page("/quarantine", pages::quarantine),
        Route::page("/accounts", pages::accounts),
        Route::page("/team", pages::team),
        Route::page("/agent", pages::agent),
        Route::page("/stopped", pages::stopped),
        Route::page("/actors", pages::actors),
        Route::page("/audit", pages::audit),
        Route::page("/show", pages::show),
        files::asset("/console.css", "text/css", include_str!("assets/console.css")),
        files::asset("/parts.css", "text/css", include_str!("assets/parts.css")),
        files::asset("/watching.css", "text/css", include_str!("assets/watching.css")),
        files::asset("/console.js", "text/javascript", include_str!("assets/console.js")),
        files::asset("/forms.js", "text/javascript", include_str!("assets/forms.js")),
        files::asset("/keys.js", "text/javascript", include_str!("assets/keys.js")),
        files::asset("/live.js", "text/javascript", include_str!("assets/live.js")),
        files::asset("/morph.js", "text/javascript", include_str!("assets/morph.js")),
        files::asset("/net.js", "text/javascript", include_str!("assets/net.js")),
        files::asset("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),

        Route::other("/health", "Whether the runtime takes work: 200 or 503", (Access::Open, "application/json"), monitoring::health),
        Route::other("/metrics", "Metrics for Prometheus", (Access::Metrics, monitoring::MEDIA_TYPE), monitoring::metrics),
        Route::other("/openapi.json", "This document", (Access::Read, "application/json"), openapi::serve),
        Route::other("/api/image", "An image that was kept with a turn", (Access::Read, "image/*"), files::image),

        Route::read("/api/status", "How the runtime stands", json::read::<api::Status>),
        Route::read("/api/events", "The log's events, with a wait for new ones", json::events),
        Route::read("/api/activity", "All kinds of work and the refusals, together", json::activity),
        Route::read("/api/missions", "Missions", json::list::<api::ListMissions>),
        Route::read("/api/receipts", "Receipts of turns", json::list::<api::ListReceipts>),
        Route::read("/api/calls", "Receipts of agents' own tools", json::list::<api::ListToolCalls>),
        Route::read("/api/refusals", "Requests that were refused, with their repeats", json::list::<api::ListRefusals>),
        Route::read("/api/sessions", "Launched agents", json::list::<api::ListSessions>),
        Route::read("/api/quarantine", "Quarantined accounts", json::list::<api::ListQuarantine>),
        Route::read("/api/accounts", "Accounts", json::list::<api::ListAccounts>),
        Route::read("/api/grants", "Grants", json::list::<api::ListGrants>),
        Route::read("/api/standing", "Standing approvals", json::list::<api::ListStanding>),
        Route::read("/api/operators", "Operators' keys and roles", json::read::<api::ListOperators>),
        Route::read("/api/tokens", "Agents' tokens, without their secrets", json::read::<api::ListTokens>),
        Route::read("/api/agents", "Agents' names", json::read::<api::ListAgents>),
        Route::read("/api/policy", "An agent's tool policy", json::read::<api::ShowPolicy>),
        Route::read("/api/adapters", "The kinds of account", json::read::<api::ListAdapters>),
        Route::read("/api/output", "What a mission's turn in flight has written so far", json::read::<api::ReadOutput>),
        Route::read("/api/stopped", "What came of the latest stop-all", json::read::<api::ShowStopAll>),
        Route::read("/api/tasks", "Tasks between two owners' agents", json::list::<api::ListTasks>),
        Route::read("/api/task", "One task, with what each decision would sign", json::task),
        Route::read("/api/answers", "Questions to the assistant, with their answers", json::list::<api::ListAnswers>),
        Route::read("/api/answer", "One question, with its answer so far", json::answer),
        Route::read("/api/show", "Whatever an id or a name stands for", json::read::<api::Show>),
        Route::read("/api/review", "A mission, with what its approval would sign", json::read::<api::Review>),
        Route::read("/api/why", "The three answers for one turn", json::read::<api::Why>),
        Route::read("/api/explain", "The three answers for any work", json::read::<api::Explain>),
        #[cfg(feature = "cli")]
        Route::read("/api/changes", "What a session changed, and the digests of undoing that", super::standalone::changes),
        Route::read("/api/actors", "The supervision tree", json::read::<api::Tree>),
        Route::read("/api/actor", "One actor's state and latest events", json::read::<api::Inspect>),
        Route::read("/api/audit", "The last audit that this console ran", json::last_audit),

        Route::change("/api/stop-all", "Stop everything", json::stop::<api::StopAll>),
        Route::change("/api/stop", "Stop one piece of work", json::stop::<api::Stop>),
        Route::change("/api/revoke", "End a grant", json::stop::<api::Revoke>),
        Route::change("/api/revoke-standing", "End a standing approval", json::stop::<api::RevokeStanding>),
        Route::change("/api/revoke-token", "End an agent's token", json::stop::<api::RevokeToken>),
        Route::change("/api/revoke-operator", "Sign the end of an operator's key", json::revoke_operator),
        Route::change("/api/resume", "Let work start again", json::change::<api::Resume>),
        Route::change("/api/approve", "Sign a mission's approval", json::approve),
        Route::change("/api/reject", "Turn a mission down", json::change::<api::Reject>),
        Route::change("/api/start", "Start an approved mission", json::start),
        Route::change("/api/propose-remaining", "Propose the steps that a mission did not get to", json::propose_remaining),
        Route::change("/api/finish", "End an open mission", json::change::<api::Finish>),
        Route::change("/api/approve-call", "Sign for one run of a tool call", json::approve_call),
        Route::change("/api/reject-call", "Turn a tool call down", json::change::<api::RejectToolCall>),
        Route::change("/api/reconcile", "Sign what became of an unknown", json::reconcile),
        Route::change("/api/look-up", "Ask an account what became of an unknown", json::change::<api::LookUp>),
        Route::change("/api/settle-session", "Sign that a lost session has ended", json::settle_session),
        Route::change("/api/decide-message", "Sign a decision on a task's held message", json::decide_message),
        Route::change("/api/answer-task", "Answer a worker's question", json::answer_task),
        Route::change("/api/accept-task", "Sign for a task's result", json::accept_task),
        Route::change("/api/settle-task", "Sign what became of a task's uncertain turn", json::settle_task),
        Route::change("/api/cancel-task", "Cancel a task, and stop its work", json::cancel_task),
        Route::change("/api/ask", "Sign a question, and put it to the assistant", json::ask),
        Route::change("/api/enroll", "Enrol an account", json::change::<api::Enroll>),
        Route::change("/api/connect", "Open an account's login", json::change::<api::Connect>),
        Route::change("/api/disconnect", "Close an account's login", json::change::<api::Disconnect>),
        Route::change("/api/certify", "Accept a pilot's receipt", json::change::<api::Certify>),
        Route::change("/api/grant", "Issue a grant", json::grant),
        Route::change("/api/restart-actor", "Rebuild an actor from the log", json::change::<api::RestartActor>),
        Route::change("/api/prove", "Sign a proof of a turn or of any work", json::prove),
        Route::change("/api/erase", "Erase for good the content of work that is over", json::change::<api::Erase>),
        Route::change("/api/run-audit", "Audit the whole log", json::run_audit),
        #[cfg(feature = "cli")]
        Route::change("/api/undo", "Sign and run the undoing of what a session changed", super::standalone::undo),
    ]
}

pub(super) fn mount(scope: Scope, console: &Console) -> Scope {
    let routes = table().into_iter();
    #[cfg(feature = "cli")]
    let routes = routes.chain(console.login.clone().map(super::standalone::Login::route));
    #[cfg(feature = "cli")]
    let routes = routes.chain(console.history.clone().map(super::standalone::History::route));
    let scope = routes.fold(scope, |scope, route| {
        let (console, path) = (console.clone(), route.path);
        let serve = move |request: HttpRequest, payload: web::Payload| {
            route.clone().serve(Visit { console: console.clone(), request }, payload)
        };
        scope.service(web::resource(path).to(serve))
    });
    scope.default_service(web::to(|| async {
        let error = Error::input("no_such_route", "there is no such route", "See openapi.json.");
        reply::hardened(reply::failure(error))
    }))
}

async fn add_slash(visit: Visit, _: Nothing) -> Result<HttpResponse> {
    let last = visit.request.path().rsplit('/').next().unwrap_or_default();
    Ok(HttpResponse::SeeOther().insert_header(("location", format!("./{last}/"))).finish())
}
