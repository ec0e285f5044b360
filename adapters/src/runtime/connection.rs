//! An open runtime account: starts the runtime for each piece of work, and ends it afterwards.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_cell::Share;
use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Entropy, Error, Name, OsEntropy, ReceiptId, ResearchId, Result};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::exchange::{self, Exchange, Halt, Kept, PromptState, ToolServer};
use super::ledger::{self, Ledger, Submission};
use super::prompt::Prompt;
use super::setup::Setup;
use super::usage::Spend;
use super::wire::{GONE_CODE, StderrTail, Wire};
use super::{RuntimeAdapter, START_PATIENCE, environment, runtime_error};
use crate::process::CellOrder;
use crate::process::served::Served;
use crate::{
    Account, Connection, Lookup, Observation, Output, Reading, Reply, Secrets, Turn, Unsettled,
    Work,
};

/// How long a runtime has to answer a request to stop, and again to leave once its input is closed.
const GRACE: Duration = Duration::from_millis(1_500);
const SILENT_CODE: &str = "runtime_silent";
const REMEMBERED_MAX: usize = 16;

/// One turn's runtime.
struct Live {
    turn: ReceiptId,
    served: Served,
    halt: watch::Sender<Option<Halt>>,
}

/// Ends the runtime when the send's future is dropped.
struct Sending(Rc<Live>);

impl Drop for Sending {
    fn drop(&mut self) {
        self.0.served.end();
    }
}

pub(super) struct RuntimeConnection {
    adapter: RuntimeAdapter,
    account: Account,
    setup: Setup,
    ledger: Ledger,
    /// Recent turns, oldest first.
    recent: RefCell<VecDeque<Rc<Live>>>,
}

impl RuntimeConnection {
    pub async fn open(adapter: RuntimeAdapter, account: Account) -> Result<Self> {
        let (setup, ledger) =
            (Setup::read(&account.settings)?, Ledger::open(account.folder()?).await?);
        Ok(Self { adapter, account, setup, ledger, recent: RefCell::default() })
    }

    fn dir(&self) -> String {
        self.setup.dir.clone().unwrap_or_else(|| self.ledger.empty_folder())
    }

    fn remember(&self, turn: ReceiptId, served: Served) -> Rc<Live> {
        let (mut recent, live) = (
            self.recent.borrow_mut(),
            Rc::new(Live { turn, served, halt: watch::Sender::new(None) }),
        );
        recent.push_back(Rc::clone(&live));
        if recent.len() > REMEMBERED_MAX {
            recent.pop_front();
        }
        live
    }

    /// The turn that `work` names, or else the latest, which is the only one that can have left anything.
    fn aimed_at(&self, work: Work) -> Option<Rc<Live>> {
        let known = self
            .recent
            .borrow()
            .iter()
            .rev()
            .find(|live| work.turn.is_none_or(|turn| turn == live.turn))
            .cloned();
        known.or_else(|| {
            let (turn, served) = work
                .turn
                .map(|turn| (turn, Served::foreign(turn, self.ledger.report_file(turn))))?;
            // Nobody is talking to it, so there is nobody to ask first.
            served.end();
            Some(self.remember(turn, served))
        })
    }

    /// Starts the runtime, lets `talk` use it, and returns once nothing of it is left.
    async fn with_runtime<T>(
        &self,
        served: &Served,
        (base, own_tools, turn): (&Secrets, bool, Option<&Turn>),
        talk: impl AsyncFnOnce(&mut Wire) -> Result<T>,
    ) -> Result<T> {
        let launch = self.adapter.dialect.launch(
            self.setup.command.clone(),
            own_tools,
            &self.ledger.scratch(),
        );
        let variables =
            environment::layered(base, &self.setup, &self.account.credentials, &launch.variables);
        let cell = turn.filter(|it| it.cell.is_some()).and_then(|turn| {
            let mut needs = (self.adapter.needs)(&launch.argv, &variables);
            needs.variables.extend(
                self.setup
                    .variables
                    .keys()
                    .chain(launch.variables.iter().map(|(name, _)| name))
                    .cloned(),
            );
            needs.shares.extend([
                (self.ledger.scratch(), Share::ReadFolder),
                (self.dir().into(), Share::Write),
            ]);
            CellOrder::of(turn, &self.account, needs)
        });
        let started = served.start(&self.adapter.warden, launch.argv, self.dir(), &variables, cell);
        let (input, output, stderr) = started.map_err(|cause| {
            runtime_error("runtime_unstartable", format!("its warden cannot be started: {cause}"))
        })?;
        let stderr_tail = StderrTail::default();
        let work = async {
            let mut wire = Wire::new(input, output);
            // The warden holds the pipes too, and leaves with the runtime, so a crash shows as their end.
            let said = talk(&mut wire).await;
            // With its input closed, a runtime gets the chance to save its history.
            let Wire { outgoing, incoming: _still_open } = wire;
            drop(outgoing);
            let unresponsive = said.as_ref().is_err_and(|error| error.code == SILENT_CODE);
            if unresponsive || timeout(GRACE, served.ended()).await.is_err() {
                served.end();
            }
            (said, served.ended().await)
        };
        let mut listening = std::pin::pin!(stderr_tail.listen(stderr));
        let mut work = std::pin::pin!(work);
        let (said, how) = tokio::select! {
            biased;
            () = &mut listening => work.await,
            done = &mut work => done,
        };
        said.map_err(|error| match (error.code == GONE_CODE, stderr_tail.text()) {
            (false, _) => error,
            (true, text) if text.is_empty() => {
                error.clone().with_message(format!("{error} ({how})"))
            }
            (true, text) => {
                error.clone().with_message(format!("{error} ({how}), and last wrote: {text}"))
            }
        })
    }

    /// Starts the runtime for a question that changes nothing.
    async fn enquire<T>(
        &self,
        base: &Secrets,
        talk: impl AsyncFnOnce(&mut Wire) -> Result<T>,
    ) -> Result<T> {
        self.with_runtime(
            &Served::pending(ReceiptId(OsEntropy.bytes()), None, None),
            (base, false, None),
            talk,
        )
        .await
    }

    fn server(&self, research: ResearchId) -> Option<ToolServer> {
        let bridge = self.adapter.bridge.as_ref()?;
        let variables = [
            ("CHECKREIN_SOCKET", bridge.socket.to_string_lossy().into_owned()),
            ("CHECKREIN_AGENT", self.account.name.to_string()),
            ("CHECKREIN_RESEARCH", research.to_string()),
        ];
        Some(ToolServer {
            program: bridge.program.clone(),
            arguments: ["mcp", "serve", "--profile", "assistant"].map(Into::into).into(),
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
        })
    }

    async fn spent(&self, turn: &Turn) -> Result<Spend> {
        Ok(ledger::read(self.ledger.mission(turn.mission)).await?.unwrap_or_default())
    }

    async fn exchange(&self, live: &Live, turn: &Turn, output: &dyn Output) -> Result<Reply> {
        let (prompt, base) = (
            Prompt::read(&turn.capability, &turn.arguments)?,
            environment::base(turn.environment.as_ref()),
        );
        let conversation: Name =
            prompt.conversation.clone().map_or_else(|| turn.mission.to_string().parse(), Ok)?;
        let exchange = Exchange {
            turn,
            dir: self.dir(),
            session: ledger::read(self.ledger.conversation(&conversation)).await?,
            server: prompt.research.and_then(|research| self.server(research)),
            prompt,
            kept: Kept {
                conversation,
                places: environment::places(&base),
                spent: self.spent(turn).await?,
                ledger: &self.ledger,
                output,
                gate: self.account.gate.clone(),
                halt: &live.halt,
                prompt_state: watch::Sender::new(PromptState::Opening),
                usage: Default::default(),
                answer_bytes: Default::default(),
            },
        };
        let talk = async |wire: &mut Wire| {
            tokio::select! {
                biased;
                ended = self.adapter.dialect.converse(wire, &exchange) => ended,
                error = given_up(&exchange) => Err(error),
            }
        };
        let ended = self
            .with_runtime(&live.served, (&base, exchange.prompt.own_tools, Some(turn)), talk)
            .await;
        let opening = *exchange.kept.prompt_state.borrow() == PromptState::Opening;
        let Kept { spent, usage, .. } = &exchange.kept;
        // If this fails, the spend stays marked as incomplete.
        let _ = ledger::write(
            self.ledger.mission(turn.mission),
            if opening { *spent } else { spent.plus(usage.get()) },
        )
        .await;
        Ok(exchange.reply(ended, live.served.signals_sent()))
    }
}

/// Resolves when the runtime has had all the time that it gets to start, or to stop.
async fn given_up(exchange: &Exchange<'_>) -> Error {
    let mut prompt_state = exchange.kept.prompt_state.subscribe();
    let slow = async {
        if timeout(
            START_PATIENCE,
            prompt_state.wait_for(|prompt_state| *prompt_state != PromptState::Opening),
        )
        .await
        .is_ok()
        {
            std::future::pending().await
        }
    };
    let deaf = async {
        exchange.halted().await;
        let opening = *exchange.kept.prompt_state.borrow() == PromptState::Opening;
        sleep(if opening { Duration::ZERO } else { GRACE }).await;
    };
    tokio::select! {
        () = slow => runtime_error(SILENT_CODE, format!("the runtime was not ready within {START_PATIENCE:?}")),
        () = deaf => runtime_error(SILENT_CODE, "the runtime did not answer the request to stop"),
    }
}

#[async_trait(?Send)]
impl Connection for RuntimeConnection {
    async fn check(&self, turn: &Turn) -> Result<()> {
        self.spent(turn).await?.check(Prompt::read(&turn.capability, &turn.arguments)?.tokens)
    }

    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply {
        let sending = Sending(self.remember(
            turn.receipt,
            Served::pending(
                turn.receipt,
                Some(self.ledger.report_file(turn.receipt)),
                turn.time_left,
            ),
        ));
        let reply = self.exchange(&sending.0, turn, output).await;
        reply.unwrap_or_else(|error| {
            Reply::new(Outcome::NotSent, format!("the runtime was not started: {error}"))
        })
    }

    async fn stop(&self, work: Work) {
        self.aimed_at(work).inspect(|live| exchange::halt(&live.halt, Halt::Stop));
    }

    async fn observe(&self, work: Work) -> Observation {
        match self.aimed_at(work) {
            Some(live) => live.served.observe().await,
            None => Observation::Ceased {
                evidence: "no runtime is running".into(),
                age: Duration::ZERO,
            },
        }
    }

    async fn look_up(&self, turn: &Unsettled) -> Option<Lookup> {
        let Submission { session, places } =
            ledger::read(self.ledger.turn(turn.receipt)).await.ok()??;
        let search = async |wire: &mut Wire| {
            self.adapter.dialect.submissions(wire, &self.dir(), &session, turn.receipt).await
        };
        let found = self.enquire(&places.into_iter().collect(), search).await.ok()?;
        let evidence = format!(
            "the runtime's history of its session {session} holds this prompt exactly once"
        );
        (found == 1).then_some(Lookup { finding: Finding::Applied, evidence })
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        if path != "models" {
            return Err(Error::not_one_of("no_such_path", "path of a runtime", path, ["models"]));
        }
        let list = async |wire: &mut Wire| self.adapter.dialect.models(wire, &self.dir()).await;
        Ok(Reading { data: self.enquire(&environment::base(None), list).await?, truncated: false })
    }
}
