use crate::protocol::{BROWSER_VOCABULARY, check_browser_command};
use crate::rules::{Doubt, Order, Plan, parse};

#[test]
fn plain_words_become_orders() {
    for (command, meaning) in [
        ("repair wall and gather wood", "repair wall and gather wood"),
        ("Gather WOOD, stone & ore!", "gather wood and gather stone and gather ore"),
        ("build a farm and quarry", "build farm and build quarry"),
        ("build farm and mine ore", "build farm and gather ore"),
        ("fortify the walls while scouting rivals", "repair wall and scout rival"),
        ("defend with 3 workers then harvest", "defend with 3 workers and harvest food"),
        ("99999999999999999999 workers gather wood", "gather wood with 40 workers"),
        ("reduce rival pressure", "defend"),
        ("pressure the rival", "pressure rival"),
        ("trade wood for stone", "trade wood for stone"),
        ("buy ore and sell food", "trade coin for ore and trade food for coin"),
        ("grow workers and improve morale", "expand settlement and raise morale"),
        ("don't raid, defend", "defend"),
        ("gather wood and gather wood", "gather wood"),
    ] {
        let reading = parse(command);
        assert_eq!(
            (reading.plan.to_string().as_str(), reading.warnings, reading.doubts),
            (meaning, vec![], vec![]),
            "{command}"
        );
    }
}

#[test]
fn every_order_can_be_typed_in_a_browser() {
    for order in Order::catalog() {
        let text = check_browser_command(&order.to_string()).unwrap();
        assert_eq!(parse(&text).plan, Plan::of([order]));
    }
    assert!(check_browser_command("defend with 3 workers and trade wood for ore").is_ok());
}

#[test]
fn every_word_of_the_browser_vocabulary_is_known() {
    for word in BROWSER_VOCABULARY.split_whitespace() {
        assert!(super::super::words::look_up(word).is_some(), "{word}");
    }
}

#[test]
fn warnings_count_what_was_dropped() {
    let reading = parse("zorblat 7 wood, build, stone, ore, defend, scout");
    assert_eq!(reading.plan.to_string(), "gather wood and gather stone and gather ore and defend");
    assert_eq!(
        reading.warnings,
        [
            "Words not understood, and ignored: 2.",
            "Orders too unclear to follow: 1.",
            "A season holds 4 orders. Orders dropped: 1."
        ]
    );
}

#[test]
fn whatever_the_plan_ignores_or_guesses_at_is_a_doubt() {
    let unclear = |words: &str| Doubt::UnclearOrder(words.into());
    for (command, doubt) in [
        ("Gather WOD", Doubt::UnknownWord("wod".into())),
        ("gather 5 wood", Doubt::StrayNumber("5".into())),
        ("defend and build", unclear("build")),
        ("gather wood stone", unclear("gather wood stone")),
        ("build farm forge", unclear("build farm forge")),
        ("trade wood stone", unclear("trade wood stone")),
        ("trade wood for wood", unclear("trade wood for wood")),
        ("repair the farm", unclear("repair the farm")),
        ("ration wood", unclear("ration wood")),
        ("defend, 3 workers", unclear("3 workers")),
    ] {
        assert_eq!(parse(command).doubts, [doubt], "{command}");
    }
}
