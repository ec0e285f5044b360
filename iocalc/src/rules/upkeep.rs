//! The end of a season: income, weather, meals, ruin and points.

use super::fortune::{Event, Fortune, Quarter, Weather};
use super::goods::{Building, Resource, Stock};
use super::happening::Happening;
use super::settlement::{Settlement, WORKERS_MAX};

const WALL_WEAR: u32 = 2;
const STORM_DAMAGE: u32 = 10;
const CARAVAN_COIN: u32 = 8;
const WANDERER_MORALE_MIN: u32 = 55;
/// With fewer workers than this, a settlement is in ruin.
pub const WORKERS_MIN: u32 = 3;

/// What the buildings and taxes give without any order.
pub fn income(home: &Settlement, fortune: &Fortune) -> Stock {
    let food = 4 * home.level(Building::Farm) * fortune.harvest_percent() / 100;
    let coin = home.workers / 4 + 2 * home.level(Building::Relay);
    Stock([food, 0, 2 * home.level(Building::Quarry), home.level(Building::Mine), coin])
}

pub fn close_season(
    home: &mut Settlement,
    rationed: bool,
    fortune: &Fortune,
    happenings: &mut Vec<Happening>,
) {
    home.stock.add(income(home, fortune));
    home.damage_walls(WALL_WEAR);
    if fortune.weather == Weather::Storm {
        happenings.push(Happening::StormDamage { damage: home.damage_walls(STORM_DAMAGE) });
    }
    happenings.extend(fortune.event.and_then(|event| befall(home, event)));
    settle_morale(home);
    happenings.extend(eat(home, rationed));
    happenings.extend(keep_warm(home, fortune));
    happenings.extend(spoil(home));
    if home.workers < WORKERS_MIN || home.morale == 0 {
        refound(home);
        happenings.push(Happening::Ruined);
    } else {
        home.shift_score(points(home).into_iter().map(i64::from).sum());
    }
}

fn befall(home: &mut Settlement, event: Event) -> Option<Happening> {
    let mut lose_a_quarter = |resource| {
        let lost = home.stock[resource] / 4;
        home.stock[resource] -= lost;
        (lost > 0).then_some(lost)
    };
    match event {
        Event::Blight => lose_a_quarter(Resource::Food).map(|food| Happening::Blight { food }),
        Event::Fire => lose_a_quarter(Resource::Wood).map(|wood| Happening::Fire { wood }),
        Event::Caravan => {
            home.stock[Resource::Coin] += CARAVAN_COIN;
            Some(Happening::Caravan { coin: CARAVAN_COIN })
        }
        Event::Wanderers => (home.morale >= WANDERER_MORALE_MIN && home.workers < WORKERS_MAX)
            .then(|| {
                home.workers += 1;
                Happening::Wanderer
            }),
    }
}

/// Morale drifts to a resting point, which crowding lowers and a spire lifts.
fn settle_morale(home: &mut Settlement) {
    let resting = 55 + 6 * home.level(Building::Spire) - home.workers / 2;
    home.shift_morale((resting as i32 - home.morale as i32) / 5);
}

fn eat(home: &mut Settlement, rationed: bool) -> Option<Happening> {
    if rationed {
        home.shift_morale(-8);
    }
    let short = home
        .consume(Resource::Food, if rationed { home.workers.div_ceil(2) } else { home.workers });
    (short > 0).then(|| {
        let left = short.div_ceil(3).min(home.workers);
        home.workers -= left;
        home.shift_morale(-15);
        Happening::Starved { short, left }
    })
}

fn keep_warm(home: &mut Settlement, fortune: &Fortune) -> Option<Happening> {
    let needed = match (fortune.quarter, fortune.weather) {
        (Quarter::Winter, Weather::Frost) => 2 * home.firewood(),
        (Quarter::Winter, _) => home.firewood(),
        _ => 0,
    };
    let short = home.consume(Resource::Wood, needed);
    (short > 0).then(|| {
        home.shift_morale(-10);
        Happening::Froze { short }
    })
}

fn spoil(home: &mut Settlement) -> Option<Happening> {
    let lost = home.stock.less(Stock([home.capacity(); 5]));
    home.stock = home.stock.less(lost);
    (lost != Stock::default()).then_some(Happening::Spoiled { lost })
}

/// Ruin is a setback and not an end, so a sandbox always has another season.
fn refound(home: &mut Settlement) {
    *home = Settlement {
        stock: Stock([20, 12, 0, 0, 0]),
        workers: 6,
        walls: 20,
        morale: 45,
        levels: home.levels.map(|level| level / 2),
        score: home.score / 2,
        scouted: false,
        weary: false,
    };
}

/// A season's points, for its people, its buildings and its walls.
pub fn points(home: &Settlement) -> [u32; 3] {
    let levels: u32 = home.levels.iter().sum();
    [home.workers * home.morale / 80, 2 * levels + 4 * home.level(Building::Spire), home.walls / 40]
}
