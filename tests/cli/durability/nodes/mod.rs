//! Several daemons on one real PostgreSQL.

mod damage;
mod failover;
mod moving;
mod partitions;
mod pruning;
#[path = "../../../../events/tests/log/postgres/server.rs"]
mod server;
mod stalled;

use serde_json::Value;
pub use server::Postgres;

use super::served::operator_key;
use crate::harness::{Scene, eventually};

/// Long enough that a busy machine does not depose a healthy writer.
const TAKEOVER: &str = "4s";

fn node(postgres: &Postgres, partition: &str, takeover_after: &str) -> Scene {
    let scene = Scene::new();
    scene.configure(format!(
        "store = {:?}\npartition = {partition:?}\ntakeover_after = {takeover_after:?}\nstop_patience = '3s'",
        postgres.url()
    ));
    scene
}

fn copy_key(from: &Scene, to: &Scene) {
    operator_key(from);
    let key = "keys/operator.key";
    to.write(to.home.join(key), std::fs::read(from.home.join(key)).unwrap());
}

/// Two nodes of one partition, with one operator's key. Neither is started.
fn pair(postgres: &Postgres) -> [Scene; 2] {
    let [north, south] = [(); 2].map(|()| node(postgres, "main", TAKEOVER));
    copy_key(&north, &south);
    [north, south]
}

/// It is null while the daemon is between two runtimes.
fn standing(scene: &Scene) -> Value {
    scene.cli("status --json").run().json()["node"].take()
}

#[track_caller]
fn await_role(scene: &Scene, role: &str) {
    eventually(&format!("a node to be the {role}"), || standing(scene)["role"] == role);
}
