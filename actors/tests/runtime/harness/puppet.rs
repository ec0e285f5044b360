//! An adapter that does as its [`Wire`] and each step say.
//!
//! A step's `ends` is `well` (the default), `badly`, `unseen` or `later`. It may also name a `lane`, a `program`, and a number
//! of `bytes` to write. A `prompt` goes by the wire's script instead.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::{
    Account, Adapter, Channel, Connection, Fields, Lookup, Observation, Output, Prepared, Profile,
    Reply, Secrets, Settings, Step, Turn, Unsettled, Work, async_trait,
};
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_events::store::Store;
use serde_json::{Value, json};

use super::wire::{Point, Sent, Wire};

#[derive(Clone)]
pub struct Puppet {
    profile: Profile,
    wire: Rc<Wire>,
    store: Arc<dyn Store>,
}

impl Puppet {
    /// The adapters `plain`, `login`, `piloted` and `runtime`, and a stand-in for `process`.
    pub fn troupe(wire: &Rc<Wire>, store: &Arc<dyn Store>) -> [Self; 5] {
        ["plain", "login", "piloted", "process", "runtime"].map(|name| {
            let actions: &[&str] = if name == "runtime" { &["prompt"] } else { &["act", "erase"] };
            let mut profile = Profile::new(name, actions);
            (profile.holds_login, profile.needs_pilot) = (name == "login", name == "piloted");
            profile.directory_setting = (name == "process").then_some("dir");
            Self { profile, wire: Rc::clone(wire), store: Arc::clone(store) }
        })
    }
}

#[async_trait(?Send)]
impl Adapter for Puppet {
    fn profile(&self) -> Profile {
        self.profile.clone()
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        Ok(settings)
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        self.wire.pass(Point::Prepare).await;
        let known: &[&str] = match step.capability.as_str() {
            "prompt" => &["text", "conversation"],
            _ => &["ends", "program", "bytes", "note", "cents", "order", "lane"],
        };
        let fields = Fields::new(&step.arguments, known)?;
        let program = fields.text("program")?.map(Into::into);
        Ok(Prepared { arguments: step.arguments, program })
    }

    fn lane(&self, _: &Settings, step: &Step) -> Option<String> {
        step.arguments.get("lane")?.as_str().map(Into::into)
    }

    async fn open(&self, Account { credentials, .. }: Account) -> Result<Rc<dyn Connection>> {
        self.wire.pass(Point::Open).await;
        let Self { wire, store, .. } = self.clone();
        let line = Line { _counted: Rc::clone(&wire.connections), wire, store, credentials };
        self.wire.verdict(Point::Open, line.say("it would not open"))?;
        Ok(Rc::new(line))
    }
}

struct Line {
    wire: Rc<Wire>,
    store: Arc<dyn Store>,
    credentials: Secrets,
    _counted: Rc<()>,
}

impl Line {
    fn say(&self, words: &str) -> String {
        match self.credentials.get("PASSWORD").filter(|_| self.wire.echoes.get()) {
            Some(password) => format!("{words} {}", password.display()),
            None => words.into(),
        }
    }
}

#[async_trait(?Send)]
impl Connection for Line {
    async fn check(&self, _: &Turn) -> Result<()> {
        self.wire.pass(Point::Check).await;
        self.wire.verdict(Point::Check, self.say("it would not go"))
    }

    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply {
        let (wire, mission) = (&self.wire, turn.mission);
        wire.sent
            .borrow_mut()
            .push(Sent { turn: turn.clone(), durable: self.store.head().unwrap() });
        wire.pass(Point::Send).await;
        let mut ends = turn.arguments.get("ends").and_then(Value::as_str).unwrap_or("well");
        if turn.capability == *"prompt" {
            let (scripted, said) =
                wire.script.borrow_mut().pop_front().unwrap_or(("later", String::new()));
            output.write(Channel::Stdout, said.as_bytes()).await;
            ends = scripted;
        }
        wire.working.send_if_modified(|working| ends == "later" && working.insert(mission));
        if let Some(bytes) = turn.arguments.get("bytes").and_then(Value::as_u64) {
            output.write(Channel::Stdout, &vec![b'x'; bytes as usize]).await;
        }
        if wire.echoes.get() {
            // A byte at a time, so that every secret is cut in two.
            for byte in self.say("said").bytes() {
                output.write(Channel::Stderr, &[byte]).await;
            }
        }
        wire.working.subscribe().wait_for(|working| !working.contains(&mission)).await.unwrap();
        let outcome = match ends {
            "badly" => Outcome::Failed,
            "unseen" => Outcome::Unknown,
            "later" if wire.stopped.borrow().contains(&mission) => Outcome::Interrupted,
            _ => Outcome::Succeeded,
        };
        Reply::new(outcome, self.say("it ended")).with_result(json!({ "said": self.say("done") }))
    }

    async fn stop(&self, work: Work) {
        self.wire.pass(Point::Stop).await;
        if !self.wire.ignores_stops.get() {
            self.wire.stopped.borrow_mut().insert(work.mission);
            self.wire.finish(work.mission);
        }
    }

    async fn observe(&self, work: Work) -> Observation {
        self.wire.pass(Point::Observe).await;
        if self.wire.blind.get() {
            Observation::Unknowable(self.say("there is no telling"))
        } else if self.wire.is_working(work.mission) {
            Observation::Active(self.say("it is still at work"))
        } else {
            let age = self.wire.reading_age.get();
            Observation::Ceased { evidence: self.say("it is at rest"), age }
        }
    }

    async fn look_up(&self, _: &Unsettled) -> Option<Lookup> {
        self.wire.pass(Point::LookUp).await;
        let Lookup { finding, evidence } = self.wire.history.borrow().clone()?;
        Some(Lookup { finding, evidence: self.say(&evidence) })
    }
}
