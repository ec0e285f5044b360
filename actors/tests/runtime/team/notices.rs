//! What needs a person, and waiting for a decision.

use crate::harness::*;

#[test]
fn notices_are_of_one_stretch_and_of_what_still_holds() {
    scenario(async |world| {
        let waiting = world
            .proposed(with(fixed("desk", &["well"]), "title", "<!channel> $(reboot)"))
            .await
            .mission
            .mission;
        let middle = world.head();
        world.ran(fixed("desk", &["unseen"])).await;
        world.ok(StopAll {}).await;
        let notices = async |after, through| world.ok(ListNotices::new(after, through)).await;
        let all = notices(0, world.head()).await;
        assert_eq!(
            Vec::from_iter(all.iter().map(|it| it.kind)),
            [NoticeKind::Waiting, NoticeKind::Quarantined, NoticeKind::Halted]
        );
        assert!(
            all[0].untrusted.as_deref() == Some("<!channel> $(reboot)")
                && !all[0].text.contains("reboot")
        );
        assert_eq!(
            (notices(0, middle).await, notices(middle, world.head()).await),
            (all[..1].to_vec(), all[1..].to_vec())
        );
        world.ok(Reject { mission: waiting.to_string(), reason: None }).await;
        world.ok(Resume {}).await;
        assert_eq!(notices(0, world.head()).await, all[1..2]);
    });
}

#[test]
fn a_wait_for_a_decision_ends_with_a_rejection_a_stop_or_the_deadline() {
    scenario(async |world| {
        for ending in [MissionState::Rejected, MissionState::Stopped, MissionState::Expired] {
            let mission = world
                .proposed(with(fixed("desk", &["well"]), "deadline", "1m"))
                .await
                .mission
                .mission;
            let waiting = world.begin(AwaitDecision::new(mission.to_string()), unwatched()).await;
            assert!(!waiting.is_answered());
            match ending {
                MissionState::Rejected => {
                    drop(world.ok(Reject { mission: mission.to_string(), reason: None }).await)
                }
                MissionState::Stopped => drop(world.ok(stop(mission)).await),
                _ => world.pass(2 * MINUTE).await,
            }
            world.settle().await;
            assert!(waiting.is_answered(), "{ending:?}");
            assert_eq!(waiting.answer().await.unwrap().state, ending);
        }
    });
}
