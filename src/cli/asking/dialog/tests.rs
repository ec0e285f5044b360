use checkrein_events::Error;
use serde_json::{Value, json};

use super::*;
use crate::cli::asking::{Item, Keyboard};
use crate::reach::Reach;
use crate::render::Reader;

fn question(number: u8, command: &str, similar: Value) -> Arc<Question> {
    let id = format!("{number:032x}");
    let call = json!({
        "receipt": id, "assurance": "reported", "agent": "coder", "session": id, "tool": "Bash", "digest": "0".repeat(64),
        "request": {"command": command, "arguments": {"command": command}}, "state": "pending", "policy": 1,
        "asked_at": "2030-01-01T00:00:00Z", "outcome": "not-sent", "similar": similar,
    });
    let item = Item::Call(serde_json::from_value(call).unwrap());
    Arc::new(Question::about(item, &Reader { agent: None, key: None }))
}

/// A dialog on a terminal, with a clock that the test moves.
struct Scene {
    dialog: Dialog,
    now: Instant,
    screen: vt100::Parser,
    decisions: Vec<Decision>,
    passed_on: String,
}

impl Scene {
    /// The curtain is showing, and the terminal has yet to confirm that.
    fn opening(waiting: Questions) -> Self {
        let now = Instant::now();
        let mut dialog = Dialog::new(Place::Launch, Size { rows: 24, columns: 80 }, now);
        dialog.set_waiting(waiting, now);
        dialog.open(now);
        Self {
            dialog,
            now,
            screen: Default::default(),
            decisions: Vec::new(),
            passed_on: String::new(),
        }
    }

    fn asking(waiting: Questions) -> Self {
        let mut scene = Self::opening(waiting);
        scene.press("\x1b[2;1R", 400);
        scene
    }

    fn two_pushes() -> Self {
        let rule = json!([{"decision": "allow", "command": "git push"}]);
        Self::asking(vec![
            question(1, "git push one", rule.clone()),
            question(2, "git push two", rule),
        ])
    }

    /// Sends `keys`, and then lets `pause_ms` pass.
    fn press(&mut self, keys: &str, pause_ms: u64) {
        for (input, bytes) in Keyboard::new(self.now).read(keys.as_bytes(), self.now) {
            match self.dialog.take_input(&input, self.now) {
                Some(Effect::Decide(decision)) => self.decisions.push(decision),
                Some(Effect::PassOn) => self.passed_on += str::from_utf8(&bytes).unwrap(),
                _ => {}
            }
        }
        self.now += Duration::from_millis(pause_ms);
        self.decisions.extend(self.dialog.tick(self.now, false));
    }

    fn answers(&self) -> Vec<Answer> {
        self.decisions.iter().map(|it| it.answer).collect()
    }

    fn finish(&mut self, result: checkrein_events::Result<()>) {
        let last = self.decisions.last().unwrap();
        let decided = Decided { item: last.questions[0].item.clone(), answer: last.answer, result };
        self.dialog.take_result(&decided, self.now);
    }

    fn text(&mut self) -> String {
        self.screen.process(self.dialog.draw().unwrap_or_default().as_bytes());
        self.screen.screen().contents()
    }
}

#[test]
fn keys_from_before_the_question_showed_are_the_agents() {
    let mut scene = Scene::opening(vec![question(1, "make", json!([]))]);
    scene.press("y", 900);
    scene.press("\x1b[9;9R\x1b[2;1R", 300);
    scene.press("y", 600);
    assert!(!scene.text().contains("make"));
    scene.press("", 100);
    assert!(scene.text().contains("make"));
    assert_eq!((scene.answers(), &*scene.passed_on), (vec![], "y\x1b[9;9Ry"));
}

#[test]
fn a_word_or_a_paste_is_no_answer() {
    for word in ["and", "yes", "say", "say a y", "\x1b[200~y\x1b[201~"] {
        let mut scene = Scene::two_pushes();
        match word.starts_with('\x1b') {
            true => scene.press(word, 0),
            false => word.chars().for_each(|letter| scene.press(&letter.to_string(), 150)),
        }
        scene.press("", 700);
        assert_eq!(scene.answers(), [], "{word}");
        scene.press("s", 200);
        assert_eq!(scene.answers(), [Answer::Approve(Reach::Session)]);
    }
}

#[test]
fn a_held_key_answers_one_question_and_reaches_nothing_else() {
    let mut scene = Scene::two_pushes();
    scene.press("y", 660);
    scene.finish(Ok(()));
    (0..100).for_each(|_| scene.press("y", 30));
    scene.press("", 700);
    assert!(scene.text().contains("git push two"));
    scene.press("a\r", 200);
    scene.finish(Ok(()));
    scene.press("a\rhello", 0);
    assert_eq!(scene.answers(), [Reach::Once, Reach::Always].map(Answer::Approve));
    assert_eq!((scene.dialog.is_open(), &*scene.passed_on), (false, "hello"));
}

#[test]
fn a_key_never_answers_the_question_that_took_anothers_place() {
    let mut scene = Scene::two_pushes();
    scene.press("y", 100);
    scene.dialog.set_waiting(scene.dialog.waiting[1..].into(), scene.now);
    scene.press("", 300);
    scene.press("a", 700);
    assert_eq!(scene.answers(), []);
    assert!(scene.text().contains("git push two"));
}

#[test]
fn a_decision_that_fails_is_asked_again_with_the_cause() {
    let mut scene = Scene::two_pushes();
    scene.press("nnot thax\x7ft\r", 0);
    assert_eq!(scene.decisions[0].reason.as_deref(), Some("not that"));
    scene.finish(Err(Error::failed("disk_full", "the disk is full", "")));
    scene.press("", 700);
    assert!(["git push one", "the disk is full"].iter().all(|it| scene.text().contains(it)));
}

#[test]
fn a_rule_is_offered_only_if_there_is_one_and_signed_only_in_sight() {
    let mut scene = Scene::asking(vec![question(1, "make", json!([]))]);
    scene.press("a", 700);
    assert!(!scene.text().contains("always") && scene.decisions.is_empty());

    let rules = Vec::from_iter(
        (0..20).map(|it| json!({"decision": "allow", "command": format!("tool{it}")})),
    );
    let mut scene = Scene::asking(vec![question(1, "make", rules.into())]);
    scene.press("a", 700);
    assert!(scene.text().contains("tool19") && scene.decisions.is_empty());
    scene.press("a", 200);
    assert_eq!(scene.answers(), [Answer::Approve(Reach::Always)]);
}

#[test]
fn a_long_command_says_that_it_goes_on_and_fits_any_screen() {
    let mut scene = Scene::asking(vec![question(
        1,
        &format!("true{}rm -r \x1b[8mall", "\n".repeat(99)),
        json!([]),
    )]);
    assert!(scene.text().contains("more lines below") && !scene.text().contains("rm -r"));
    scene.press("\x1b[F", 0);
    assert!(scene.text().contains("rm -r \\u{1b}[8mall"));
    for (rows, columns) in [(2, 2), (3, 200), (200, 3), (1_000, 1_000)] {
        scene.dialog.resize(Size { rows, columns });
        assert!(scene.dialog.draw().is_some());
    }
}
