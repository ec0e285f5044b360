//! Running an archive's calculations again.

use checkrein::events::research::{Answer, Calculated};
use checkrein::events::store::{Detail, MemoryStore, Records, Source};
use checkrein::events::{Chain, Content, Draft, Event, Head, Record};
use checkrein::replay::{Archive, write_archive};
use serde_json::json;

use crate::harness::{ENGINE, Json, Scene};

const SCRIPT: &str = "
    const began = Date.now();
    while (Date.now() < began + 5);
    const refused = await research('ghost/x').catch(error => error.code);
    const { data } = await research('docs/prices.json');
    console.log(performance.now());
    return [Math.random(), new Date().toISOString(), refused, data];";

/// Writes the archive again with fresh hashes, as a dishonest operator could.
fn doctor(scene: &Scene, change: impl Fn(&Record) -> Option<Content>) {
    let honest = Archive::open(&scene.work.join("honest.log"), |_| ()).unwrap();
    let mut chain = None;
    let link = |record: checkrein::Result<Record>| {
        let record = record.unwrap();
        let (content, Record { envelope, event, .. }) =
            (change(&record).or(record.content.clone()), record);
        let chain = chain.get_or_insert(Chain {
            log: envelope.log,
            partition: envelope.partition,
            epoch: envelope.epoch,
            head: Head::EMPTY,
        });
        chain.epoch = envelope.epoch;
        chain
            .link(
                Draft { event, content, by: envelope.by, request: None },
                envelope.time,
                envelope.previous_in_stream,
            )
            .1
    };
    let doctored: MemoryStore =
        Records::between(&honest, Head::EMPTY, honest.head().unwrap(), Detail::WithContent)
            .map(link)
            .collect();
    let mut file = std::fs::File::create(scene.work.join("doctored.log")).unwrap();
    write_archive(&doctored, Detail::WithContent, &mut file, |_| ()).unwrap();
}

#[test]
fn an_honest_archive_recomputes_offline_and_a_doctored_result_or_read_is_caught() {
    let scene = Scene::computing("time = \"60s\"");
    scene.share_docs();
    let random = |_| scene.script(SCRIPT, "").json()["value"][0].as_f64().unwrap();
    let [first, second] = [1, 2].map(random);
    assert_ne!(first, second);
    scene.script("throw new Error('no')", "").run().exits(1);
    // Only the calculation that is to run out of time is given little.
    scene.cli("down").text();
    scene.configure(format!("js_engine = {ENGINE:?}\n[compute]\ntime = \"100ms\""));
    scene.script("for (;;);", "").run().exits(1);
    scene.cli("export honest.log").text();
    scene.cli("export bare.log --no-content").text();
    scene.cli("down").text();
    std::fs::remove_dir_all(scene.work.join("docs")).unwrap();

    let counts = |file: &str| {
        scene.cli(&format!("audit {file} --recompute --json")).json()["recomputed"].clone()
    };
    assert_eq!(counts("honest.log"), json!({"matched": 3, "differed": 0, "skipped": 1}));
    assert_eq!(counts("bare.log"), json!({"matched": 0, "differed": 0, "skipped": 4}));
    assert!(scene.daemon().is_none());

    let changed_result = |record: &Record| {
        let mut result: Calculated =
            record.open_content().filter(|_| matches!(record.event, Event::CalculationEnded(_)))?;
        result.value = Some(result.value?.replace("3, 4", "9, 4"));
        Some(Content::seal([0; 16], &result))
    };
    let changed_read = |record: &Record| {
        let answer: String =
            record.open_content().filter(|_| matches!(record.event, Event::ReadEnded(_)))?;
        Some(Content::seal([0; 16], &answer.replace("3, 4", "9, 4")))
    };
    for change in [&changed_result as &dyn Fn(&Record) -> _, &changed_read] {
        doctor(&scene, change);
        assert_eq!(scene.cli("audit doctored.log --json").json()["ok"], true);
        let audit = scene.cli("audit doctored.log --recompute --json").run().exits(1).json();
        assert_eq!(
            (audit["violations"][0].text("rule"), &audit["recomputed"]["differed"]),
            ("recompute", &json!(2))
        );
    }
}

#[test]
fn a_refusal_that_is_doctored_into_data_is_caught() {
    let scene = Scene::computing("");
    scene.script("return research('ghost/x').then(read => read.data, () => 0)", "").json();
    scene.cli("export honest.log").text();
    doctor(&scene, |record| {
        let mut result: Calculated =
            record.open_content().filter(|_| matches!(record.event, Event::CalculationEnded(_)))?;
        result.tape.answers = vec![Answer::Refused(r#"{"data":7}"#.into())];
        result.value = Some("7".into());
        Some(Content::seal([0; 16], &result))
    });
    let audit = scene.cli("audit doctored.log --recompute --json").run().exits(1).json();
    assert_eq!(audit["recomputed"], json!({"matched": 0, "differed": 1, "skipped": 0}));
}

#[test]
fn an_automatic_report_holds_no_unchecked_copy_of_the_result() {
    let scene = Scene::computing("");
    let report = |code| {
        let ran = scene.script(code, "").run().json();
        scene.show(ran.text("research")).text("report").to_owned()
    };
    assert_eq!(["return 42", "throw 43"].map(report), ["Its one calculation has ended."; 2]);
}
