//! A person's browser on the play page. Clicks and keys are real input events.

use serde_json::{Value, json};

use crate::harness::{DevTools, eventually};

pub const PLAY: &str = "[data-testid=resolve-season]";
pub const BOX: &str = "[data-testid=season-command]";

pub struct PlayPage(DevTools);

impl PlayPage {
    pub fn open(url: &str) -> Self {
        let mut page = Self(DevTools::start());
        page.load(url);
        page
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.0.call(method, params).unwrap()
    }

    /// Loads the page afresh, and from then on counts what it sends to the server.
    pub fn load(&mut self, url: &str) {
        self.eval("self.sent = 'from the old page'");
        self.call("Page.navigate", json!({"url": url}));
        self.until("!self.sent && typeof post === 'function'");
        self.eval(
            "self.sent = []; const open = XMLHttpRequest.prototype.open;
            XMLHttpRequest.prototype.open = function (...all) { sent.push(all[1]); open.apply(this, all) }",
        );
    }

    /// Null if it throws, or if the page is changing.
    pub fn eval(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true});
        self.0.call("Runtime.evaluate", params).unwrap_or_default()["result"]["value"].clone()
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        eventually(condition, || self.eval(condition) == true);
    }

    /// The paths that the page has posted to since this was last asked.
    pub fn sent(&mut self) -> Value {
        self.eval("sent.splice(0)")
    }

    /// An element's visible text, or a box's value.
    pub fn text(&mut self, selector: &str) -> String {
        let read = "(it => it.matches('input') ? it.value : it.innerText)";
        let text = self.eval(&format!("{read}(document.querySelector({}))", json!(selector)));
        text.as_str().unwrap_or_default().into()
    }

    pub fn season(&mut self) -> u64 {
        checkrein::iocalc::protocol::season_in(&self.text("#report")).unwrap()
    }

    /// Waits until the page has drawn all of its last answer.
    pub fn settle(&mut self) {
        self.until("undrawn.size === 0");
    }

    /// Scrolls to an element, and gives a press of the mouse on its middle.
    pub fn aim(&mut self, selector: &str) -> Value {
        let middle =
            "(it => { it.scrollIntoView({block: 'nearest'}); const r = it.getBoundingClientRect();
            return {x: r.x + r.width / 2, y: r.y + r.height / 2, button: 'left', clickCount: 1} })";
        self.eval(&format!("{middle}(document.querySelector({}))", json!(selector)))
    }

    pub fn click_at(&mut self, mut press: Value) {
        for kind in ["mousePressed", "mouseReleased"] {
            press["type"] = kind.into();
            self.call("Input.dispatchMouseEvent", press.clone());
        }
    }

    pub fn click(&mut self, selector: &str) {
        let press = self.aim(selector);
        self.click_at(press);
    }

    /// Both clicks land on one spot of the screen, whatever the first has moved there.
    pub fn double_click(&mut self, selector: &str) {
        self.settle();
        let mut press = self.aim(selector);
        self.click_at(press.clone());
        press["clickCount"] = 2.into();
        self.click_at(press);
    }

    /// Replaces the text in the box.
    pub fn write(&mut self, command: &str) {
        self.eval(&format!(
            "(it => {{ it.value = ''; it.focus() }})(document.querySelector('{BOX}'))"
        ));
        self.call("Input.insertText", json!({"text": command}));
    }

    /// Presses Enter, and holds it down until it has repeated `repeats` times.
    pub fn enter(&mut self, repeats: usize) {
        let key = |kind: &str, repeated: bool| json!({"type": kind, "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": repeated});
        for count in 0..=repeats {
            self.call("Input.dispatchKeyEvent", key("keyDown", count > 0));
        }
        self.call("Input.dispatchKeyEvent", key("keyUp", false));
    }

    pub fn start(&mut self, scenario: &str) {
        self.eval(&format!("document.querySelector('[name=scenario]').value = '{scenario}'"));
        self.settle();
        self.click("#new-form button");
        self.settle();
        assert_eq!((self.season(), self.text("#ending")), (0, String::new()));
    }
}
