//! SIGKILL at random moments under load.
//!
//! `CHECKREIN_KILL_ROUNDS` sets the number of rounds and `CHECKREIN_KILL_SEED` their seed. `--nocapture` shows the totals.

use std::thread;
use std::time::{Duration, Instant};

use super::load::{Load, Traffic};
use super::served::Served;
use crate::harness::{Scene, eventually};

const KILL_WITHIN: Duration = Duration::from_millis(200);
/// In one round of this many, large payloads fill a volume first, and the kill comes about as it is being sealed.
const HEAVY_EVERY: u64 = 4;
const HEAVY_KILL_WITHIN: Duration = Duration::from_millis(20);

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

pub fn newest_volume(scene: &Scene) -> Option<u64> {
    let names = scene.home.join("log").read_dir().unwrap().map(|entry| entry.unwrap().path());
    names.filter_map(|name| name.file_stem()?.to_str()?.parse().ok()).max()
}

#[test]
fn nothing_acknowledged_is_lost_and_no_effect_is_repeated() {
    let (rounds, seed) = (setting("CHECKREIN_KILL_ROUNDS", 7), setting("CHECKREIN_KILL_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let scene = Scene::new();
    let (began, mut served) = (Instant::now(), Served::start(&scene, &[]));
    let mut start_up = began.elapsed();
    let loads = [Load::Large, Load::Commands, Load::Commands, Load::Small, Load::Small];
    let (mut traffic, mut start_up_kills) = (Traffic::open(&scene, &loads), 0);

    for round in 1..=rounds {
        let heavy = round % HEAVY_EVERY == 0;
        let (volume, within) =
            (newest_volume(&scene), if heavy { HEAVY_KILL_WITHIN } else { KILL_WITHIN });
        traffic.during(&scene, usize::from(!heavy), &["daemon_lost"], || {
            eventually("a new volume", || !heavy || newest_volume(&scene) > volume);
            thread::sleep(within.mul_f64(random.f64()));
            served.kill();
        });
        while random.u8(..3) == 0 {
            let recovering = Served::spawn(&scene, &[]);
            thread::sleep(start_up.mul_f64(random.f64()));
            drop(recovering);
            start_up_kills += 1;
        }
        let restarted = Instant::now();
        served = Served::start(&scene, &[]);
        start_up = restarted.elapsed();
        traffic.check_and_reconcile(&scene);
    }

    let kept = traffic.finish(&scene, &scene, 0);
    let took = began.elapsed();
    println!(
        "seed {seed}: {rounds} kills under load and {start_up_kills} at start-up, in {took:.0?}\n{kept}"
    );
    served.shut_down();
}
