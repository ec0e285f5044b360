//! Research turns among failing actors, held commits and races.

use checkrein_actors::ActorName;
use checkrein_events::research::Language;

use crate::harness::*;

fn module(body: &str, research: &ResearchView) -> Compute {
    let code = format!(r#"(module (func (export "run") (result i32) {body}))"#);
    Compute {
        language: Language::Wat,
        research: Some(research.research.to_string()),
        ..Compute::javascript(code)
    }
}

/// It keeps busy, or paused time would leap ahead while the worker's thread runs.
async fn calculated(world: &World, compute: Compute) -> CalculationView {
    let calculating = world.begin(compute, unwatched()).await;
    while !calculating.is_answered() {
        tokio::task::yield_now().await;
    }
    calculating.answer().await.unwrap()
}

async fn opened(world: &World) -> ResearchView {
    world.ok(OpenResearch { question: "Why?".into() }).await
}

async fn readable(world: &World) -> (GrantView, Read) {
    let grant = world.ok(IssueGrant::new(name("desk"), &["research"], HOUR)).await;
    (
        grant,
        Read {
            source: "receipts:desk".into(),
            research: Some(opened(world).await.research.to_string()),
        },
    )
}

#[test]
fn a_panic_of_the_compute_actor_leaves_its_calculation_unknown_and_paid_for() {
    scenario(async |world| {
        let turn = opened(world).await;
        let spinning = world.begin(module("(loop (br 0)) i32.const 0", &turn), unwatched()).await;
        world.crash(&ActorName::Compute).await;
        assert_eq!(code(spinning.answer().await), "actor_restarted");
        assert_eq!(calculated(world, module("i32.const 7", &turn)).await.value, Some(json!(7)));
        let turn =
            world.ok(Report { research: turn.research.to_string(), text: "Seven".into() }).await;
        assert_eq!((turn.calculations[0].outcome, turn.calculations_left), (Outcome::Unknown, 1));
    });
}

#[test]
fn a_stop_names_a_calculation_that_came_to_its_own_end_first() {
    scenario(async |world| {
        let turn = opened(world).await;
        world.store.hold();
        let calculating = world.begin(module("i32.const 7", &turn), unwatched()).await;
        assert!(world.store.release_one());
        // The next append is its end, which its own thread brings about.
        while world.store.held() == 0 {
            tokio::task::yield_now().await;
        }
        let stopping = world.begin(Stop { mission: turn.research.to_string() }, unwatched()).await;
        world.store.release();
        let ended = calculating.answer().await.unwrap();
        assert_eq!((ended.outcome, ended.cause), (Outcome::Succeeded, None));
        assert_eq!(stopping.answer().await.unwrap().calculations, [ended]);
    });
}

#[test]
fn a_stop_names_a_calculation_that_is_begun_and_lost_while_it_waits() {
    scenario(async |world| {
        let turn = opened(world).await;
        // A mission that works on keeps the stop waiting.
        world.wire.ignores_stops.set(true);
        let mission = world.started(fixed("desk", &["later"])).await;
        world.store.hold();
        let calculating = world.begin(module("i32.const 7", &turn), unwatched()).await;
        world.crash(&ActorName::Compute).await;
        assert_eq!(code(calculating.answer().await), "actor_restarted");

        // Nothing runs the calculation, and the log does not have it yet.
        let stopping = world.begin(StopAll {}, unwatched()).await;
        assert_eq!(world.count("calculation-begun"), 0);
        world.store.release();
        world.settle().await;
        // A second successor records it as lost, so it begins and ends between the stop's two looks at the log.
        world.crash(&ActorName::Compute).await;
        assert_eq!((world.count("calculation-ended"), stopping.is_answered()), (1, false));

        world.wire.finish(mission);
        let named = stopping.answer().await.unwrap().calculations;
        assert_eq!(named.iter().map(|it| it.outcome).collect::<Vec<_>>(), [Outcome::Unknown]);
    });
}

#[test]
fn reads_that_race_never_overspend() {
    scenario(async |world| {
        let ((_, read), mut racing) = (readable(world).await, Vec::new());
        world.store.hold();
        for _ in 0..9 {
            racing.push(world.begin(read.clone(), unwatched()).await);
        }
        world.store.release();
        let mut refusals = Vec::new();
        for read in racing {
            refusals.extend(read.answer().await.err().map(|error| error.code.to_string()));
        }
        assert_eq!((refusals, world.count("read-begun")), (vec!["read_budget".to_owned(); 3], 6));
    });
}

#[test]
fn a_read_whose_record_shares_a_sync_with_a_revocation_is_not_made() {
    scenario(async |world| {
        let (grant, read) = readable(world).await;
        world.store.hold();
        let first = world.begin(OpenResearch { question: "In the way".into() }, unwatched()).await;
        let reading = world.begin(read, unwatched()).await;
        let revoking = world.begin(Revoke { grant: grant.grant.to_string() }, unwatched()).await;
        world.store.release();
        assert!(first.answer().await.is_ok() && revoking.answer().await.is_ok());
        assert_eq!(
            (code(reading.answer().await).as_str(), world.count("read-begun")),
            ("read_stopped", 1)
        );
    });
}

#[test]
fn a_calculation_certifies_nothing() {
    scenario(async |world| {
        world.account("game", "piloted").await;
        let turn = opened(world).await;
        calculated(world, module("i32.const 1", &turn)).await;
        let certify = Certify {
            account: name("game"),
            capability: "act".into(),
            receipt: turn.research.to_string(),
        };
        assert_eq!(code(world.operator().call(certify).await), "not_evidence");
    });
}
