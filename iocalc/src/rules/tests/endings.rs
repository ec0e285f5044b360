//! Good play wins a campaign and bad play loses it, in every scenario.

use crate::protocol::Mode;
use crate::rules::{
    CAMPAIGN_SEASONS, Campaign, Dice, Ending, Outcome, Plan, Policy, Scenario, Verdict, parse,
    scenarios,
};

/// The seed of a page that was given none, and others that its form takes.
fn seeds() -> impl Iterator<Item = String> {
    ["checkrein".to_owned()].into_iter().chain((1..40).map(|seed: u32| seed.to_string()))
}

fn play(
    scenario: &'static Scenario,
    seed: &str,
    choose: impl Fn(&Campaign, Dice) -> Plan,
) -> (Ending, Vec<Outcome>) {
    let (mut campaign, dice) = (Campaign::new(scenario, Mode::SeasonDuel), Dice::new(seed));
    let mut seasons = Vec::new();
    for _ in 0..CAMPAIGN_SEASONS {
        seasons.push(campaign.play(dice, choose(&campaign, dice)));
        if let Some(ending) = Ending::after(&seasons) {
            let total = |side: usize| ending.earnings.iter().map(|it| it.points[side]).sum::<i64>();
            assert_eq!([total(0), total(1)], [campaign.home().score, campaign.rival().score]);
            return (ending, seasons);
        }
    }
    panic!("{} with seed {seed} did not end", scenario.id);
}

/// A hint as a player would use it: typed in, and read again.
fn hinted(campaign: &Campaign, dice: Dice) -> Plan {
    let reading = parse(&campaign.hint(dice).to_string());
    assert_eq!(reading.doubts, []);
    reading.plan
}

#[test]
fn following_the_hints_wins_on_the_default_seed_and_on_most_others() {
    for scenario in scenarios() {
        let won = Vec::from_iter(
            seeds().map(|seed| play(scenario, &seed, hinted).0.verdict == Verdict::Won),
        );
        let wins = won.iter().filter(|won| **won).count();
        assert!(won[0] && 4 * wins >= 3 * won.len(), "{}: {won:?}", scenario.id);
    }
}

#[test]
fn leaving_it_to_the_advisor_or_never_building_loses_on_every_seed() {
    let habits = ["harvest food", "gather wood", "pressure rival", "harvest food and gather wood"];
    for (scenario, seed) in scenarios().iter().flat_map(|it| seeds().map(move |seed| (it, seed))) {
        let advised = play(scenario, &seed, |campaign, dice| {
            Policy::Caretaker.plan(&campaign.situation(), dice)
        });
        let repeated = habits.map(|habit| play(scenario, &seed, |_, _| parse(habit).plan));
        for (ending, _) in repeated.into_iter().chain([advised]) {
            assert_ne!(ending.verdict, Verdict::Won, "{} {seed}", scenario.id);
            assert!(!ending.reasons.is_empty(), "{} {seed}", scenario.id);
        }
    }
}

#[test]
fn ruin_ends_a_campaign_early_and_names_its_cause() {
    let (ending, _) = play(&scenarios()[1], "checkrein", |_, _| parse("gather wood").plan);
    assert_eq!(ending.verdict, Verdict::Ruined);
    assert!(ending.season < CAMPAIGN_SEASONS);
    assert!(ending.reasons.iter().any(|it| it.contains("hunger drove off")), "{ending:?}");
}

#[test]
fn level_scores_lose_and_one_point_more_wins() {
    let (_, mut seasons) = play(&scenarios()[0], "checkrein", hinted);
    for (lead, verdict) in [(0, Verdict::Outscored), (1, Verdict::Won)] {
        let [own, rival] = &mut seasons.last_mut().unwrap().turns;
        own.after.score = rival.after.score + lead;
        assert_eq!(Ending::after(&seasons).unwrap().verdict, verdict);
    }
}
