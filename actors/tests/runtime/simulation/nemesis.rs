//! The faults that come at any moment: panics, clock jumps and kills.

use std::rc::Rc;

use checkrein_actors::ActorName;
use checkrein_events::{Clock, Timestamp};

use super::commission::PAIR;
use super::faults::Fault;
use super::sim::{ACCOUNTS, Sim};
use crate::harness::name;

/// Takes one chance at each fault, shortly. Requests call it, so that faults come while there is something to break.
pub fn stir(sim: &Rc<Sim>) {
    sim.spawn(async |sim| {
        sim.dice.dawdle(32).await;
        if sim.dice.one_in(3) {
            strike(sim);
        }
    });
}

fn strike(sim: &Sim) {
    let actors = [
        (Fault::SupervisorPanic, ActorName::Supervisor),
        (Fault::JournalPanic, ActorName::Journal),
        (Fault::GrantPanic, ActorName::Grant),
        (Fault::MissionPanic, ActorName::Mission),
        (Fault::CancellationPanic, ActorName::Cancellation),
        (Fault::ComputePanic, ActorName::Compute),
        (Fault::TaskPanic, ActorName::Task),
        (
            Fault::HostActorPanic,
            ActorName::Host(name("wallet"), sim.dice.pick(&super::wallets::IDS).into()),
        ),
        (
            Fault::TurnPanic,
            ActorName::Turn(name(sim.dice.pick(&[&ACCOUNTS[..], &PAIR[1..]].concat()).0)),
        ),
    ];
    sim.process.if_up(|runtime| {
        for (_, actor) in actors.iter().filter(|(fault, _)| sim.strikes(*fault)) {
            runtime.crash(actor);
        }
        if sim.strikes(Fault::PanicLoop) {
            let (_, actor) = sim.dice.pick(&actors);
            (0..6).for_each(|_| runtime.crash(&actor));
        }
    });
    for (fault, sign) in [(Fault::ClockForward, 1), (Fault::ClockBack, -1)] {
        if sim.strikes(fault) {
            let clock = &sim.clock.at_start;
            clock.set(Timestamp(clock.now().0 + sign * sim.dice.below(20_000) as i64));
        }
    }
    if sim.strikes(Fault::CrashAnywhere) {
        sim.kill(sim.dice.one_in(2));
    }
}
