//! The PostgreSQL store, against a real server.

mod cluster;
mod differential;
mod doubt;
mod like_psql;
mod pooler;
mod refusals;
mod replicas;
mod server;
mod tenure;

use std::time::Duration;

use checkrein_events::Name;
use checkrein_events::store::{Database, Node, PostgresStore};
pub use server::Postgres;

fn main_partition() -> Name {
    Name::literal("main")
}

fn node(name: &str, tenure: Duration) -> Node {
    let mut node = Node::new(name);
    node.tenure = tenure;
    node
}

/// A node whose tenure outlasts any test.
pub fn open(postgres: &Postgres, name: &str) -> PostgresStore {
    open_on(&postgres.database(), name)
}

fn open_on(database: &Database, name: &str) -> PostgresStore {
    PostgresStore::open(database, main_partition(), node(name, Duration::from_secs(600))).unwrap()
}
