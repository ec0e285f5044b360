//! The one index of ids, against a search through every id that there is.

use checkrein_events::Result;

use crate::harness::*;

fn id_of(shown: Result<Shown>) -> String {
    match shown {
        Ok(Shown::Mission(it)) => it.mission.to_string(),
        Ok(Shown::Receipt(it)) => it.receipt.to_string(),
        Ok(Shown::Grant(it)) => it.grant.to_string(),
        Ok(Shown::Research(it)) => it.research.to_string(),
        Ok(other) => panic!("{other:?}"),
        Err(error) => error.code.to_string(),
    }
}

#[test]
fn a_prefix_finds_what_a_search_through_every_id_would() {
    scenario(async |world| {
        let (mut dice, mut ids) = (fastrand::Rng::with_seed(16), vec![world.grant.to_string()]);
        for _ in 0..40 {
            let mission = world.ran(fixed("desk", &vec!["well"; dice.usize(1..6)])).await;
            ids.push(mission.mission.to_string());
            ids.extend(mission.receipts.iter().map(|it| it.receipt.to_string()));
            ids.push(world.ok(OpenResearch { question: "Why?".into() }).await.research.to_string());
        }
        let bytes = (0..=u8::MAX).map(|byte| format!("{byte:02x}"));
        let parts = ids.iter().map(|id| id[..dice.usize(2..=id.len())].to_owned());
        let prefixes: Vec<String> = bytes.chain(parts).collect();
        // The rows are in memory at first, and on disk after a restart.
        for _ in 0..2 {
            let mut met = [0; 3];
            for prefix in &prefixes {
                let fitting: Vec<_> = ids.iter().filter(|id| id.starts_with(prefix)).collect();
                let expected = match fitting[..] {
                    [] => "no_such_id",
                    [only] => only,
                    _ => "ambiguous_id",
                };
                assert_eq!(
                    id_of(world.call(Show { id: prefix.clone() }).await),
                    expected,
                    "{prefix}"
                );
                met[fitting.len().min(2)] += 1;
            }
            assert!(met.iter().all(|count| *count > 10), "{met:?}");
            world.shut_down().await;
            world.boot().await.unwrap();
        }
    });
}
