use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{npc, plan, sight};
use crate::rs::round::{Next, Order, Round};

/// What comes of each sight, at a second apart.
fn course(action: &'static str, arguments: Value, sights: &[&Value]) -> Vec<Next> {
    let (plan, began) = (plan(&[], action, arguments).unwrap(), Instant::now());
    let mut round = Round::new(&plan.goal, &plan.protection, began);
    let times = (0..).map(|second| began + Duration::from_secs(second));
    sights.iter().zip(times).map(|(it, now)| round.see(&sight((*it).clone()), now)).collect()
}

fn done_at(course: &[Next]) -> Option<usize> {
    course.iter().position(|next| matches!(next, Next::Done(_)))
}

#[test]
fn arrival_takes_three_sights_in_a_row_with_no_route_left() {
    let (start, there) = (json!({}), json!({"tile": [12, 10]}));
    let passing = json!({"tile": [12, 10], "route": 1});
    let sights = [&start, &there, &there, &passing, &there, &there, &there];
    let course = course("walk", json!({"to": [12, 10]}), &sights);
    assert_eq!(course[0], Next::Give(Order::Walk { tile: [12, 10], run: false }));
    assert_eq!(done_at(&course), Some(6));
}

#[test]
fn an_order_that_shows_no_effect_fails_and_is_not_given_again() {
    let unmoved = json!({
        "ground": [{"id": 1, "name": "Coins", "tile": [10, 10]}],
        "players": [npc(7, "Ranger", 11, None)],
    });
    for (action, arguments) in [
        ("walk", json!({"to": [12, 10]})),
        ("pick_up", json!({"item": "coins"})),
        ("follow", json!({"player": "Ranger", "for": "1s"})),
    ] {
        let course = course(action, arguments, &[&unmoved; 6]);
        let lapsed = matches!(course[..], [Next::Give(_), .., Next::Failed(_)]);
        assert!(lapsed && course[1..5].iter().all(|it| *it == Next::Wait), "{course:?}");
    }
}

#[test]
fn a_defeat_takes_our_hit_then_no_health_then_absence() {
    let rat = |health, hits: &[i64], experience: u32| json!({"npcs": [npc(1, "Rat", 11, health)], "facing": 1, "hit_npcs": hits, "experience": experience});
    let (unhurt, hit, down) = (rat(None, &[], 4), rat(Some(1), &[1], 8), rat(Some(0), &[], 8));
    let (swung, anothers) = (rat(None, &[], 8), rat(Some(1), &[1], 4));
    let gone = json!({});
    let defeat = |first: [&Value; 3]| {
        done_at(&course("defeat", json!({"npc": "Rat"}), &[first, [&gone; 3]].concat()))
    };
    assert_eq!(defeat([&unhurt, &hit, &down]), Some(5));
    assert_eq!(defeat([&unhurt, &hit, &hit]), None, "it wandered off");
    assert_eq!(defeat([&unhurt, &unhurt, &down]), None, "someone else struck it");
    assert_eq!(defeat([&unhurt, &anothers, &down]), None, "the blow gave no experience");
    let reborn = [&unhurt, &hit, &down, &gone, &unhurt, &unhurt];
    assert_eq!(done_at(&course("defeat", json!({"npc": "Rat"}), &reborn)), Some(5));
    let attack = course("attack", json!({"npc": "Rat"}), &[&unhurt, &anothers, &swung, &hit]);
    assert_eq!(done_at(&attack), Some(3));
    let misses = course("attack", json!({"npc": "Rat"}), &[&anothers; 9]);
    assert!(misses[1..].iter().all(|it| *it == Next::Wait), "{misses:?}");
}

#[test]
fn the_target_is_the_nearest_that_is_alive_and_in_the_area_and_can_be_got_at() {
    let near = json!({"npcs": [
        npc(1, "Guard", 10, None), npc(2, "Rat", 9, None), npc(3, "Rat", 11, Some(0)),
        npc(4, "Rat", 14, None), npc(5, "Rat", 13, None),
    ]});
    let course = course("defeat", json!({"npc": "Rat", "area": [10, 0, 20, 20]}), &[&near; 6]);
    let attack = |npc| Next::Give(Order::Attack { npc, option: 2 });
    assert_eq!((&course[0], &course[5]), (&attack(5), &attack(4)));
}
