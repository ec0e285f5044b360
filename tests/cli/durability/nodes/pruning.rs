//! Pruning a partition that other nodes follow.

use serde_json::json;

use super::{Postgres, await_role, node, pair};
use crate::harness::{Json, eventually};

#[test]
fn a_standby_follows_a_pruning_even_from_far_behind_and_can_take_over() {
    let postgres = Postgres::start();
    let [north, south] = pair(&postgres);
    north.cli("up").text();
    south.cli("up").text();
    await_role(&south, "standby");
    for is_following in [true, false] {
        north.cli("run --yes -- true").text();
        let kept = north.cli(&format!("run --yes --json --key {is_following} -- true")).json();
        let bytes = || north.cli("partitions --json").json()[0]["bytes"].as_u64().unwrap();
        let before = bytes();
        let position = north.cli("prune --before now --yes --json").json()["position"].clone();
        assert!(bytes() < before);
        south.cli("up").text();
        eventually("the standby to follow", || {
            south.cli("status --json").json()["pruned"]["through"] == position
        });
        assert_eq!(south.cli("missions --json").json(), north.cli("missions --json").json());
        assert_eq!(south.show(kept.text("mission"))["state"], "succeeded");
        if is_following {
            south.cli("down").text();
        }
    }
    north.cli("down").text();
    await_role(&south, "writer");
    south.cli("run --yes -- true").text();
    south.assert_audits_clean();

    south.cli("export pruned.archive").text();
    let other = node(&postgres, "other", "4s");
    other.cli("restore").args([south.work.join("pruned.archive")]).text();
    let audit = other.cli("audit --json").json();
    assert_eq!(json!([audit["ok"], audit["missions"]]), json!([true, 3]));
}
