//! The web console. It is a thin client of the typed API, and decides nothing.
//!
//! ```text
//! request ─▶ guard ─▶ routes ─┬─▶ pages: HTML ─┬─▶ backend ─▶ an `Operator`, or the daemon
//!                             └─▶ json ────────┘
//! ```
//!
//! Pages are drawn on the server. Their script posts forms to the JSON routes, and fetches the page again when the log
//! grows.

mod backend;
mod changes;
mod files;
mod guard;
mod json;
mod monitoring;
mod openapi;
mod pages;
mod reply;
mod route;
mod routes;
mod secret;
#[cfg(feature = "cli")]
pub(crate) mod standalone;
mod visit;

use std::fmt;
use std::sync::{Arc, Mutex};

use actix_web::{Scope, web};
use checkrein_actors::api::Operator;
use checkrein_events::{OperatorKey, Result, SessionId};
use tokio::sync::Semaphore;

use backend::Backend;
use guard::Origin;

use secret::Secret;

/// The web console, to be mounted in an actix-web application.
///
/// **It has no login of its own: whoever reaches the scope acts as the operator.** Wrap the scope in your
/// authentication. The console still checks the `Host` of every request, and the `Origin` and CSRF token of every
/// change, and sets its content security policy.
///
/// Make one, and clone it into each worker, so that they share one CSRF token.
///
/// ```
/// use actix_web::body::BoxBody;
/// use actix_web::dev::{ServiceRequest, ServiceResponse};
/// use actix_web::middleware::{Next, from_fn};
/// use actix_web::{App, Error, HttpServer};
/// use checkrein::{Console, api::Operator, events::OperatorKey};
///
/// async fn staff_only(request: ServiceRequest, next: Next<BoxBody>) -> Result<ServiceResponse, Error> {
///     if !is_staff(&request) {
///         return Err(actix_web::error::ErrorUnauthorized("staff only"));
///     }
///     next.call(request).await
/// }
///
/// async fn serve(operator: Operator, key: OperatorKey) -> Result<(), Box<dyn std::error::Error>> {
///     let console = Console::new(operator, key).origin("https://ops.example.com")?;
///     let app = move || App::new().service(console.scope("/admin/agents").wrap(from_fn(staff_only)));
///     Ok(HttpServer::new(app).bind("127.0.0.1:8080")?.run().await?)
/// }
/// # fn is_staff(_: &ServiceRequest) -> bool { false }
/// ```
#[derive(Clone)]
pub struct Console {
    backend: Backend,
    origins: Vec<Origin>,
    csrf: Secret,
    last_audit: Arc<Mutex<Option<json::AuditAttempt>>>,
    /// A question holds a request open until it is answered, and must leave room for other changes.
    questions: Arc<Semaphore>,
    /// Present where no host does the authentication.
    #[cfg(feature = "cli")]
    login: Option<Arc<standalone::Login>>,
    /// Present if it reads archives, and not a runtime.
    #[cfg(feature = "cli")]
    history: Option<Arc<standalone::History>>,
}

impl Console {
    /// A console that acts as `operator`, and signs approvals, reconciliations and decisions on tasks with `key`.
    pub fn new(operator: Operator, key: OperatorKey) -> Self {
        Self::on(Backend::Embedded(Arc::new((
            operator.rewording(crate::hints::for_a_services_operators),
            key,
        ))))
    }

    fn on(backend: Backend) -> Self {
        Self {
            backend,
            origins: Vec::new(),
            csrf: Secret::fresh(),
            last_audit: Arc::default(),
            questions: Arc::new(Semaphore::new(json::QUESTIONS_AT_ONCE)),
            #[cfg(feature = "cli")]
            login: None,
            #[cfg(feature = "cli")]
            history: None,
        }
    }

    /// The last position of the archives that it reads, if it reads any.
    fn archive_end(&self) -> Option<checkrein_events::Position> {
        #[cfg(feature = "cli")]
        if let Some(history) = &self.history {
            return Some(history.end);
        }
        None
    }

    /// What `session` changed in its project, or `None` if its snapshots are not within this console's reach.
    async fn changes(&self, session: SessionId) -> Option<Result<Arc<changes::Changes>>> {
        match &self.backend {
            Backend::Embedded(_) => {
                let _ = session;
                None
            }
            #[cfg(feature = "cli")]
            Backend::Daemon(daemon) => daemon.changes(session).await,
        }
    }

    /// Adds an origin at which browsers reach the console, such as `https://ops.example.com`.
    ///
    /// With none, it answers only at the address that the server listens on. Forwarding headers are never trusted.
    pub fn origin(mut self, origin: &str) -> Result<Self> {
        self.origins.push(origin.parse()?);
        Ok(self)
    }

    /// The console's pages and JSON routes under `prefix`, which may be empty.
    pub fn scope(&self, prefix: &str) -> Scope {
        routes::mount(web::scope(prefix.trim_end_matches('/')), self)
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Console").field("origins", &self.origins).finish_non_exhaustive()
    }
}
