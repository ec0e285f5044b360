//! A launcher that holds a session open for its agent, and the stop that races it.

use std::future::pending;
use std::rc::Rc;

use checkrein_events::{Hash, Result, SessionId};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::caller::PATIENCE;
use super::ledger::{Cover, Fact, Heard};
use super::nemesis;
use super::sim::Sim;
use crate::harness::*;

const AGENT: &str = "lena";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Manner {
    ObeysAStop,
    IgnoresAStop,
    /// It goes away without a word, and its agent may live on.
    Vanishes,
}

pub async fn run(sim: &Rc<Sim>) -> Result<()> {
    sim.request().by_operator(Resume {}).await?;
    let (began, session) = oneshot::channel();
    let brake = async {
        match sim.dice.below(4) {
            // Stop-all needs no id, so it can race the session's beginning.
            0 | 1 => {
                sim.dice.dawdle(sim.dice.pick(&[2, 256])).await;
                sim.stop(Cover::All, None).await;
            }
            2 => {
                let Ok(session) = session.await else { return };
                sim.dice.dawdle(256).await;
                sim.stop(Cover::Session(session), sim.dice.pick(&[None, Some(AGENT)])).await;
            }
            _ => {}
        }
    };
    tokio::join!(biased; supervise(sim, began), brake);
    Ok(())
}

/// Asks once, since asking again would begin another session.
async fn supervise(sim: &Rc<Sim>, began: oneshot::Sender<SessionId>) {
    use Manner::*;
    let manner = sim.dice.pick(&[ObeysAStop, ObeysAStop, IgnoresAStop, Vanishes]);
    let agent = sim.process.when_up(|runtime| runtime.agent(name(AGENT))).await;
    let (life, (options, mut watching)) = (sim.process.life(), watched());
    nemesis::stir(sim);
    let request = agent.call_with(Supervise { command: "work".into() }, options);
    let launcher = async {
        let Some(Progress::SessionBegan { session, token }) = watching.next().await else {
            return pending().await;
        };
        sim.told(Fact::SessionBegan(session));
        let _ = began.send(session);
        nemesis::stir(sim);
        // The longest outlasts the runtime's patience with a stop.
        let work = sim.dice.pick(&[SECOND / 100, SECOND / 4, 2 * SECOND]);
        if manner == ObeysAStop {
            let told_to_stop = async {
                while watching.next().await.is_some_and(|it| it != Progress::StopSession) {}
            };
            let _ = timeout(work, told_to_stop).await;
            sim.dice.dawdle(16).await;
        } else {
            sleep(work).await;
        }
        if manner != Vanishes {
            sim.spawn(async move |sim| report_exit(sim, session, token).await);
            sleep(PATIENCE).await;
            sim.flaw("every request is answered", format!("session {session} was not"));
        }
    };
    tokio::select! {
        biased;
        () = sim.process.outlive(life) => {}
        answer = request => answer.iter().for_each(|session| session.note(sim, "", None)),
        () = launcher => {}
    }
}

async fn report_exit(sim: &Rc<Sim>, session: SessionId, token: Hash) {
    let succeeded = sim.dice.one_in(2);
    sim.ledger.exits.borrow_mut().insert(session, succeeded);
    let end = EndSession { token, succeeded, evidence: "It exited".into() };
    if let Err(error) = sim.request().by(Some(AGENT), end).await {
        sim.flaw("stopping always works", format!("the end of session {session} gave {error:?}"));
    }
    if sim.dice.one_in(3) {
        // It is refused if the end is not yet in the log.
        let _ = sim.request().by_operator(Erase { mission: session.to_string() }).await;
    }
}
