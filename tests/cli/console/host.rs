//! A host that serves the console under a prefix, behind its own authentication.

use std::net::TcpListener;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::{Next, from_fn};
use actix_web::{App, HttpResponse, HttpServer, web};
use checkrein::adapters::{
    Account, Adapter, Channel, Connection, NoopAdapter, Observation, Output, Prepared, Profile,
    Reply, Settings, Step, Turn, Work, async_trait,
};
use checkrein::api::{Call, Enroll, IssueGrant, Operator};
use checkrein::events::event::Outcome;
use checkrein::events::store::MemoryStore;
use checkrein::events::{Name, OperatorKey};
use checkrein::{Console, Result, Runtime};

use super::chromium::Window;
use super::http::Caller;

/// An account that answers a prompt with its setting `says`. Without one it loses its reply, and cannot be observed.
struct Parrot {
    needs_pilot: bool,
}

/// With this as its `says`, an account cannot be opened.
pub const CANNOT_START: &str = "nothing";

struct Perch(Option<String>);

#[async_trait(?Send)]
impl Adapter for Parrot {
    fn profile(&self) -> Profile {
        let mut profile =
            Profile::new(if self.needs_pilot { "chick" } else { "parrot" }, &["prompt"]);
        profile.needs_pilot = self.needs_pilot;
        profile
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        Ok(settings)
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        Ok(Prepared { arguments: step.arguments, program: None })
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        if account.settings.get("says").is_some_and(|it| it == CANNOT_START) {
            return Err(checkrein::Error::unavailable(
                "no_program",
                "its program is missing",
                "Install it.",
            ));
        }
        Ok(Rc::new(Perch(account.settings.get("says").cloned())))
    }
}

#[async_trait(?Send)]
impl Connection for Perch {
    async fn send(&self, _: &Turn, output: &dyn Output) -> Reply {
        let Some(says) = &self.0 else { return Reply::new(Outcome::Unknown, "its reply was lost") };
        output.write(Channel::Stdout, says.as_bytes()).await;
        Reply::new(Outcome::Succeeded, "it answered")
    }

    async fn stop(&self, _: Work) {}

    async fn observe(&self, _: Work) -> Observation {
        Observation::Unknowable("it cannot be seen".into())
    }
}

pub struct Host {
    pub url: String,
    /// The console's.
    pub key: OperatorKey,
    pub operator: Operator,
    pub executor: tokio::runtime::Handle,
}

impl Host {
    #[track_caller]
    pub fn call<C: Call>(&self, request: C) -> C::Reply {
        self.executor.block_on(self.operator.call(request)).unwrap()
    }

    pub fn enroll(&self, account: &'static str, adapter: &str, settings: &[(&str, &str)]) {
        self.call(Enroll::new(Name::literal(account), adapter, settings));
    }

    pub fn grant(&self, account: &'static str, capability: &str, agent: Option<&'static str>) {
        let grant =
            IssueGrant::new(Name::literal(account), &[capability], Duration::from_secs(3_600));
        self.call(IssueGrant { agent: agent.map(Name::literal), ..grant });
    }

    pub fn window(&self) -> Window {
        Window::open(&format!("{}/sign-in", self.url))
    }

    /// A caller with all that a member of staff's browser would send, whose paths are under the prefix.
    pub fn staff(&self) -> Caller {
        let (stranger, prefix) = Caller::to(&self.url);
        let staff = Caller { prefix, ..stranger.with("cookie", "staff=yes") };
        let page = staff.get("/").is(200).text();
        staff.with("x-csrf-token", &page.split_once("csrf-token\" content=\"").unwrap().1[..64])
    }
}

async fn staff_only(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    if request.headers().get("cookie").is_none_or(|cookie| cookie != "staff=yes") {
        return Err(actix_web::error::ErrorUnauthorized("staff only"));
    }
    next.call(request).await
}

async fn sign_in() -> HttpResponse {
    let mut response = HttpResponse::SeeOther();
    response
        .insert_header(("set-cookie", "staff=yes; Path=/"))
        .insert_header(("location", "./"))
        .finish()
}

pub fn hosted(test: impl FnOnce(Host) + Send + 'static) {
    actix::System::new().block_on(async {
        let runtime = Runtime::builder(Arc::new(MemoryStore::default()))
            .adapter(NoopAdapter)
            .adapter(Parrot { needs_pilot: false })
            .adapter(Parrot { needs_pilot: true })
            .start()
            .await
            .unwrap();
        let (operator, key) = (runtime.operator("host"), OperatorKey::generate());
        let console =
            Console::new(operator.clone(), key.clone()).origin("https://ops.example").unwrap();
        let app = move || {
            App::new()
                .route("/teams/blue/agents/sign-in", web::get().to(sign_in))
                .service(console.scope("/teams/{team}/agents/").wrap(from_fn(staff_only)))
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/teams/blue/agents", listener.local_addr().unwrap());
        let server =
            HttpServer::new(app).workers(2).disable_signals().listen(listener).unwrap().run();
        let handle = server.handle();
        actix::spawn(server);
        let host = Host { url, key, operator, executor: tokio::runtime::Handle::current() };
        let tested = tokio::task::spawn_blocking(move || test(host)).await;
        handle.stop(false).await;
        runtime.shut_down().await.unwrap();
        tested.unwrap();
    });
}
