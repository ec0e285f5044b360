//! One round of a step: decides the next order, and when the readings prove the goal. It is given only fresh readings.

use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::protection::Protection;
use super::rest::Rest;
use super::sight::{FIRST_PLAYER, Sight, Tile};
use super::step::Goal;

/// How many sights in a row must agree.
const AGREEING: u32 = 3;
/// An order that has shown no effect for this long has lapsed.
const STALL: Duration = Duration::from_secs(4);
const BESIDE: u32 = 2;

/// A fixed call in the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub(super) enum Order {
    Walk { tile: Tile, run: bool },
    Attack { npc: i64, option: u8 },
    Follow { player: i64 },
    PickUp { tile: Tile, item: i64 },
    Halt,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Next {
    Give(Order),
    Wait,
    Done(String),
    Failed(String),
}

pub(super) struct Round<'a> {
    goal: &'a Goal,
    protection: &'a Protection,
    began: Instant,
    order: Option<Order>,
    /// When the order was given, or last showed an effect.
    last_effect: Instant,
    last_tile: Option<Tile>,
    agreeing: u32,
    /// The tiles of a walk that have been reached.
    reached: usize,
    /// How many of the item it had at the order.
    had: u64,
    /// Its experience at the order.
    experience: Option<u64>,
    /// Whether a blow was seen on its target, though it may be a miss or another's.
    fighting: bool,
    /// Whether it was seen to hit its target, and then whether that was seen with no health.
    hit: bool,
    downed: bool,
    /// NPCs that it could not get at.
    passed_over: Vec<i64>,
    /// Orders that were not sent, because the client found no route for them.
    unrouted: Vec<Order>,
    rest: Rest,
}

impl<'a> Round<'a> {
    pub fn new(goal: &'a Goal, protection: &'a Protection, now: Instant) -> Self {
        Self {
            goal,
            protection,
            began: now,
            order: None,
            last_effect: now,
            last_tile: None,
            agreeing: 0,
            reached: 0,
            had: 0,
            experience: None,
            fighting: false,
            hit: false,
            downed: false,
            passed_over: Vec::new(),
            unrouted: Vec::new(),
            rest: Rest::default(),
        }
    }

    pub fn see(&mut self, sight: &Sight, now: Instant) -> Next {
        if std::mem::replace(&mut self.last_tile, sight.tile) != sight.tile {
            self.last_effect = now;
        }
        let next = match self.goal {
            Goal::Observe => Next::Done("it was seen on a live feed".into()),
            Goal::Idle(lasting) => self.idle(sight, now, *lasting),
            Goal::Walk { route, run } => self.walk(sight, now, route, *run),
            Goal::Follow { player, lasting } => self.follow(sight, now, player, *lasting),
            Goal::Fight { npc, to_defeat } => self.fight(sight, now, npc, *to_defeat),
            Goal::PickUp(item) => self.pick_up(sight, now, item),
        };
        if let Next::Give(order) = next {
            (self.order, self.last_effect, self.agreeing) = (Some(order), now, 0);
        }
        next
    }

    /// Takes the last order back, since the client found no route for it.
    pub fn found_no_route(&mut self) {
        self.unrouted.extend(self.order.take());
    }

    /// Whether `holds` has now held for enough sights in a row.
    fn agrees(&mut self, holds: bool) -> bool {
        self.agreeing = if holds { self.agreeing + 1 } else { 0 };
        self.agreeing >= AGREEING
    }

    fn has_stalled(&self, now: Instant) -> bool {
        self.agreeing == 0 && now - self.last_effect > STALL
    }

    fn idle(&mut self, sight: &Sight, now: Instant, lasting: Duration) -> Next {
        match self.rest.see(sight, now) {
            Ok(evidence) if now - self.began >= lasting => Next::Done(evidence),
            Err(_) if !self.rest.is_still() && (self.order.is_none() || self.has_stalled(now)) => {
                Next::Give(Order::Halt)
            }
            _ => Next::Wait,
        }
    }

    fn walk(&mut self, sight: &Sight, now: Instant, route: &[Tile], run: bool) -> Next {
        let Some(&tile @ [x, z]) = route.get(self.reached) else {
            return Next::Failed("it has nowhere to go".into());
        };
        if self.order.is_none() {
            return Next::Give(Order::Walk { tile, run });
        }
        if self.agrees(sight.tile == Some(tile) && sight.route == Some(0)) {
            self.reached += 1;
            let arrived =
                || Next::Done(format!("it stood at {x},{z} in {AGREEING} fresh readings"));
            return route
                .get(self.reached)
                .map_or_else(arrived, |&tile| Next::Give(Order::Walk { tile, run }));
        }
        let [at_x, at_z] = sight.tile.unwrap_or_default();
        if self.has_stalled(now) {
            Next::Failed(format!("it came to {at_x},{at_z}, and no nearer to {x},{z}"))
        } else {
            Next::Wait
        }
    }

    fn follow(&mut self, sight: &Sight, now: Instant, name: &str, lasting: Duration) -> Next {
        let Some(player) =
            sight.players.iter().flatten().find(|it| it.name.eq_ignore_ascii_case(name))
        else {
            return Next::Failed(format!("the player {name} is not in sight"));
        };
        if !self.unrouted.is_empty() {
            return no_route(name);
        }
        if self.order.is_none() {
            return Next::Give(Order::Follow { player: player.index });
        }
        // Being near is only a hint. The server says whom the character is after.
        let after = sight.facing == Some(FIRST_PLAYER.saturating_add(player.index));
        self.last_effect = if after { now } else { self.last_effect };
        match self.agrees(after && sight.distance_to(player.tile) <= BESIDE) {
            true if now - self.began >= lasting => Next::Done(format!(
                "it was following {name}, and beside them, in {} fresh readings",
                self.agreeing
            )),
            _ if self.has_stalled(now) => Next::Failed(format!("it is not following {name}")),
            _ => Next::Wait,
        }
    }

    /// With no such NPC in reach it waits, since they wander and come back.
    fn choose_target(&mut self, sight: &Sight, name: &str) -> Next {
        (self.order, self.experience) = (None, sight.experience);
        (self.fighting, self.hit, self.downed) = (false, false, false);
        let fit = sight.npcs.iter().flatten().filter(|it| {
            it.name.eq_ignore_ascii_case(name)
                && it.health != Some(0)
                && self.protection.covers(it.tile)
        });
        let nearest = fit.filter(|it| it.attack.is_some()).min_by_key(|it| {
            (
                self.passed_over.iter().filter(|index| **index == it.index).count(),
                sight.distance_to(it.tile),
            )
        });
        nearest
            .and_then(|it| Some(Order::Attack { npc: it.index, option: it.attack? }))
            .map_or(Next::Wait, Next::Give)
    }

    fn fight(&mut self, sight: &Sight, now: Instant, name: &str, to_defeat: bool) -> Next {
        let Some(Order::Attack { npc: index, .. }) = self.order else {
            return self.choose_target(sight, name);
        };
        let (npc, engaged) = (sight.npc(index), sight.facing == Some(index));
        if engaged && sight.hit_npcs.iter().flatten().any(|hit| *hit == index) {
            self.fighting = true;
            // The client calls any blow on its target its own. Only our hit gives experience, just before it shows.
            self.hit |= sight.experience > self.experience;
        }
        self.last_effect = if engaged && self.fighting { now } else { self.last_effect };
        self.downed |= self.hit && npc.is_some_and(|npc| npc.health == Some(0));
        if !to_defeat && self.hit {
            return Next::Done(format!("it was seen to strike {name} {index}"));
        }
        // A rat is back, unhurt and under the same index, two ticks after it vanishes.
        if self.agrees(self.downed && npc.is_none_or(|npc| npc.health.is_none())) {
            return Next::Done(format!(
                "it struck {name} {index}, which fell to 0 health and was then gone, or born anew, in {AGREEING} fresh readings"
            ));
        }
        if self.has_stalled(now) && (!self.downed || npc.is_some_and(|npc| npc.health != Some(0))) {
            self.passed_over.push(index);
            return self.choose_target(sight, name);
        }
        Next::Wait
    }

    /// With no such item in sight it waits, since items come back.
    fn choose_item(&self, sight: &Sight, name: &str) -> Next {
        let lying = sight.ground.iter().flatten();
        let mut fit =
            Vec::from_iter(lying.filter(|it| {
                it.name.eq_ignore_ascii_case(name) && self.protection.covers(it.tile)
            }));
        if fit.is_empty() {
            return Next::Wait;
        }
        fit.sort_by_key(|it| sight.distance_to(it.tile));
        let mut orders = fit.iter().map(|it| Order::PickUp { tile: it.tile, item: it.id });
        let untried = orders.find(|order| !self.unrouted.contains(order));
        untried.map_or_else(|| no_route(&format!("any {name} in sight")), Next::Give)
    }

    fn pick_up(&mut self, sight: &Sight, now: Instant, name: &str) -> Next {
        if self.order.is_none() {
            self.had = sight.count(name);
            return self.choose_item(sight, name);
        }
        match self.agrees(sight.count(name) > self.had) {
            true => Next::Done(format!(
                "it had {} {name}, and then {} in {AGREEING} fresh readings",
                self.had,
                sight.count(name)
            )),
            false if self.has_stalled(now) => {
                Next::Failed(format!("it has no more {name} than before"))
            }
            false => Next::Wait,
        }
    }
}

fn no_route(target: &str) -> Next {
    Next::Failed(format!("there is no route to {target}; a closed door may be in the way"))
}
