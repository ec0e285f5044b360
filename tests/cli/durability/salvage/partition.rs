//! Salvaging a partition in PostgreSQL.

use serde_json::json;

use super::{pay, reopen, restored, salvage};
use crate::durability::Postgres;
use crate::harness::Scene;

#[test]
fn a_partition_is_salvaged_with_a_row_changed_or_missing_and_after_it_was_set_back() {
    let (postgres, origin) = (Postgres::start(), Scene::new());
    origin.configure(format!("store = {:?}", postgres.url()));
    let keys = ["first", "second"];
    keys.iter().for_each(|key| drop(pay(&origin, &origin, key).json()));
    let head = origin.cli("status --json").json()["head"].take();
    origin.cli("down").text();
    let last = head["position"].as_u64().unwrap();
    let change = |column: &str, mask: u8, position: u64| {
        postgres.sql(&format!(
            "UPDATE checkrein.events SET {column} = set_byte({column}, 20, get_byte({column}, 20) # {mask}) WHERE position = {position}"
        ))
    };
    let with_content = "SELECT min(position) FROM checkrein.events WHERE content IS NOT NULL";
    let with_content: u64 = postgres.sql(with_content).parse().unwrap();

    change("record", 4, 2);
    change("content", 255, with_content);
    let found = salvage(&origin);
    let found = json!([found["head"], found["repaired"], found["content_lost"], found["gap"]]);
    assert_eq!(found, json!([head, 1, [with_content], null]));

    change("record", 255, 6);
    postgres.sql(&format!("DELETE FROM checkrein.events WHERE position IN (7, {last})"));
    let missing = json!([{"first": 6, "last": 7}, {"first": last, "last": last}]);
    let mut gap = json!({"kept": 5, "reached": last, "end_known": true, "missing": missing});
    assert_eq!(salvage(&origin)["gap"], gap);

    postgres.sql("UPDATE checkrein.partitions SET head = head - 1");
    gap["end_known"] = false.into();
    assert_eq!(salvage(&origin)["gap"], gap);
    let scene = restored(&origin);
    reopen(&scene);
    keys.iter().for_each(|key| drop(pay(&scene, &origin, key).fails(3, "answer_lost")));

    // Another node writes past the lost events, so that nothing seems to be missing.
    postgres.sql("DELETE FROM checkrein.events; UPDATE checkrein.partitions SET head = 0");
    let other = Scene::new();
    other.configure(format!("store = {:?}", postgres.url()));
    (0..3).for_each(|_| drop(other.cli("run --yes -- true").text()));
    other.cli("down").text();
    assert_eq!(salvage(&origin)["gap"]["missing"], json!([]));
    let scene = restored(&origin);
    reopen(&scene);
    pay(&scene, &origin, keys[0]).fails(3, "answer_lost");
    assert_eq!(origin.lines("counter"), keys);

    postgres.sql("DROP SCHEMA checkrein CASCADE");
    assert_eq!(salvage(&origin)["gap"]["missing"], json!([{"first": 1, "last": last}]));
}
