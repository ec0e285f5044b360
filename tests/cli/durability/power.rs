//! Power cuts at random moments, on ext4 on a loop device. It needs root.
//!
//! A cut kills the daemon and shuts its file system down with no flush. Effects and acknowledgements are kept outside it.
//! `CHECKREIN_POWER_CUTS` sets the number of cuts and `CHECKREIN_POWER_SEED` their seed. `--nocapture` shows the totals.

use std::io::Write;
use std::time::{Duration, Instant};
use std::{fs, thread};

use checkrein::api::{Erase, Review, Status};
use fastrand::Rng;

use super::disk::Disk;
use super::files::Files;
use super::kill::{newest_volume, setting};
use super::load::{Load, Traffic};
use super::served::{Served, connect};
use super::work::{Operator, echo};
use crate::harness::{Scene, eventually};

const CUTS: &str = "CHECKREIN_POWER_CUTS";
const LOADS: [Load; 4] = [Load::Large, Load::Commands, Load::Commands, Load::Small];

/// What a daemon is doing as the power goes.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Working,
    Sealing,
    Erasing,
    /// Working, and then recovering from that cut.
    Starting,
}

/// The life of one home, after the cut during its first start. Sealing comes last, since it makes every later start slow.
const MOMENTS: [Moment; 8] = {
    use Moment::*;
    [Working, Erasing, Starting, Working, Starting, Erasing, Starting, Sealing]
};

struct Rig {
    disk: Disk,
    random: Rng,
    cuts: u64,
    /// The cuts that lost a file which was written just before them and not synced.
    controls_lost: u64,
    start_up: Duration,
}

impl Rig {
    /// Cuts the power at a random moment `within` this time.
    fn cut(&mut self, served: Served, within: Duration) {
        let switch = self.disk.switch();
        thread::sleep(within.mul_f64(self.random.f64()));
        self.cuts += 1;
        fs::write(self.disk.path("control"), self.cuts.to_string()).unwrap();
        served.kill_and(|| switch.cut_power());
    }

    fn power_on(&mut self) {
        self.disk.power_on();
        let control = self.disk.path("control");
        self.controls_lost +=
            u64::from(fs::read(&control).ok() != Some(self.cuts.to_string().into()));
        // ext4 writes out early a file that is replaced, so each control is a new one.
        let _ = fs::remove_file(control);
    }

    fn cut_a_start(&mut self, scene: &Scene) {
        self.cut(Served::spawn(scene, &[]), self.start_up);
        self.power_on();
    }

    fn start(&mut self, scene: &Scene) -> Served {
        let (began, served) = (Instant::now(), Served::start(scene, &[]));
        self.start_up = began.elapsed();
        served
    }

    /// Cuts the power under a new home at each moment, or until there have been `cuts` in all, and says what it kept.
    fn try_home(&mut self, cuts: u64) -> String {
        let scene = Scene::with_home(self.disk.path("home"));
        self.cut_a_start(&scene);
        let mut served = self.start(&scene);
        let (mut traffic, mut victims) = (Traffic::open(&scene, &LOADS), 0);
        Operator::of(&scene).noop_account("erased");
        for moment in MOMENTS {
            if self.cuts >= cuts {
                break;
            }
            let victim = (moment == Moment::Erasing).then(|| Victim::new(&scene, self.cuts));
            let (volume, is_heavy) = (newest_volume(&scene), moment == Moment::Sealing);
            let mut acknowledged = false;
            traffic.during(&scene, usize::from(!is_heavy), &["daemon_lost"], || {
                eventually("a new volume", || !is_heavy || newest_volume(&scene) > volume);
                thread::scope(|scope| {
                    let erasure = victim.as_ref().map(|victim| {
                        let (mut client, mission) = (connect(&scene), victim.mission.clone());
                        scope.spawn(move || client.call(&Erase { mission }).is_ok())
                    });
                    self.cut(served, Duration::from_millis(if is_heavy { 20 } else { 120 }));
                    acknowledged = erasure.is_some_and(|erasure| erasure.join().unwrap());
                });
            });
            self.power_on();
            if let Some(victim) = victim.as_ref().filter(|_| acknowledged) {
                assert!(!victim.is_stored(&scene), "the cut brought back {}", victim.secret);
            }
            if moment == Moment::Starting && self.cuts < cuts {
                self.cut_a_start(&scene);
            }
            served = self.start(&scene);
            traffic.check_and_reconcile(&scene);
            if let Some(victim) = victim {
                victim.check(&scene, acknowledged);
                victims += 1;
            }
        }
        let kept = traffic.finish(&scene, &scene, victims);
        served.shut_down();
        fs::remove_dir_all(&scene.home).unwrap();
        // Or the next cut could bring back part of this home.
        fs::File::open(self.disk.path("")).unwrap().sync_all().unwrap();
        kept
    }
}

/// A mission whose erasure races with a cut.
struct Victim {
    mission: String,
    secret: String,
}

impl Victim {
    fn new(scene: &Scene, number: u64) -> Self {
        let secret = format!("<secret {number}>");
        let mission = Operator::of(scene).run(echo("erased", &secret)).mission.to_string();
        Self { mission, secret }
    }

    fn is_stored(&self, scene: &Scene) -> bool {
        let holds_it =
            |bytes: &Vec<u8>| memchr::memmem::find(bytes, self.secret.as_bytes()).is_some();
        Files::read(&scene.home).0.values().any(holds_it)
    }

    /// After a start, it is either erased or untouched.
    fn check(&self, scene: &Scene, acknowledged: bool) {
        let mut client = connect(scene);
        assert_eq!(client.call(&Status {}).unwrap().erasing, [""; 0]);
        let erased = client.call(&Review { mission: self.mission.clone() }).unwrap().mission.erased;
        assert!(erased || !acknowledged, "the erasure of {} was lost", self.secret);
        assert_eq!(self.is_stored(scene), !erased, "{}", self.secret);
    }
}

#[test]
fn nothing_acknowledged_is_lost_and_no_effect_is_repeated() {
    let (cuts, seed) = (setting(CUTS, 12), setting("CHECKREIN_POWER_SEED", 1));
    let disk = match Disk::on_loop_device() {
        Ok(disk) => disk,
        Err(why) => {
            assert!(std::env::var_os(CUTS).is_none(), "the power cannot be cut: {why}");
            // The test runner would hide what `eprintln!` prints.
            return writeln!(std::io::stderr(), "\nPOWER CUTS WERE NOT TESTED: {why}").unwrap();
        }
    };
    let (began, random, start_up) =
        (Instant::now(), Rng::with_seed(seed), Duration::from_millis(50));
    let mut rig = Rig { disk, random, cuts: 0, controls_lost: 0, start_up };
    while rig.cuts < cuts {
        let kept = rig.try_home(cuts);
        println!("after {} cuts and {:.0?}, {kept}", rig.cuts, began.elapsed());
    }
    println!("seed {seed}: {} cuts, of which {} lost the control", rig.cuts, rig.controls_lost);
    // Another file's sync can take the control along, but not as a rule.
    assert!(rig.controls_lost * 2 > rig.cuts, "the cuts do not lose what was never synced");
}
