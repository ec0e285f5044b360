//! An operator's browser. Clicks and keys are real input events.

use std::cell::RefCell;
use std::path::Path;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::harness::{DevTools, Json, eventually};

pub struct Window {
    tools: RefCell<DevTools>,
    base: String,
    last_click: RefCell<Value>,
}

impl Window {
    /// Follows `link`, and waits for the inbox.
    pub fn open(link: &str) -> Self {
        let base = format!("{}/", link.rsplit_once('/').unwrap().0);
        let window = Self { tools: DevTools::start().into(), base, last_click: RefCell::default() };
        window.call("Page.navigate", json!({"url": link}));
        window.await_page("");
        window
    }

    #[track_caller]
    fn call(&self, method: &str, params: Value) -> Value {
        self.tools.borrow_mut().call(method, params).unwrap()
    }

    pub fn go(&self, page: &str) {
        self.eval("document.body.classList.remove('ready')");
        self.call("Page.navigate", json!({"url": format!("{}{page}", self.base)}));
        self.await_page(page);
    }

    #[track_caller]
    pub fn await_page(&self, page: &str) {
        let url = json!(format!("{}{page}", self.base));
        self.until(&format!(
            "location.href === {url} && document.body.classList.contains('ready')"
        ));
    }

    /// Null if it throws, or if the page is changing.
    pub fn eval(&self, script: &str) -> Value {
        let expression = format!("(async () => JSON.stringify(await ({script})))()");
        let params = json!({"expression": expression, "awaitPromise": true});
        let done = self.tools.borrow_mut().call("Runtime.evaluate", params).unwrap_or_default();
        let text = done["result"]["value"].as_str();
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// What `script` gives once it is true or an object. It is tried in the page, which costs less than asking again.
    #[track_caller]
    fn first(&self, what: &str, script: &str) -> Value {
        let look = format!(
            "new Promise(done => {{ let tries = 40; const look = () => {{ let seen; try {{ seen = ({script}) }} catch {{}}
                seen || !tries-- ? done(seen) : setTimeout(look, 25) }}; look() }})"
        );
        let mut seen = Value::Null;
        eventually(what, || {
            seen = self.eval(&look);
            seen == true || seen.is_object()
        });
        seen
    }

    #[track_caller]
    pub fn until(&self, condition: &str) {
        self.first(condition, condition);
    }

    /// Waits for an element that matches `selector` and shows `text`.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        self.until(&format!("[...document.querySelectorAll({selector})].some(e => e.checkVisibility() && e.textContent.includes({text}))"));
    }

    /// Clicks an element, once it is there and at rest.
    ///
    /// The page may redraw itself between the aim and the click. Such a click is held back from it, and is made again.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let aim = format!(
            "(e => {{ e.scrollIntoView({{block: 'center'}}); const r = e.getBoundingClientRect();
                if (document.getAnimations().length || e.closest('[aria-busy]') || !document.body.classList.contains('ready')) return null;
                const x = r.x + r.width / 2, y = r.y + r.height / 2, aimedAt = document.elementFromPoint(x, y);
                addEventListener('click', click => {{
                    self.missed = click.target !== aimedAt || document.getAnimations().length > 0;
                    if (self.missed) {{ click.preventDefault(); click.stopImmediatePropagation() }}
                }}, {{capture: true, once: true}});
                return {{x, y}} }})(document.querySelector({}))",
            json!(selector)
        );
        eventually(&format!("a click on {selector}"), || {
            let middle = self.first(selector, &aim);
            self.last_click.replace(middle);
            self.click_again(1);
            self.eval("self.missed") != true
        });
    }

    /// Clicks where the last [`click`](Self::click) did, as the second half of a double click if `count` is 2.
    pub fn click_again(&self, count: u8) {
        let at = self.last_click.borrow().clone();
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": count});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types each letter of `text` as a key, wherever the focus is.
    pub fn type_keys(&self, text: &str) {
        text.chars().for_each(|letter| self.press(&letter.to_string()));
    }

    /// Picks an option of a `select`, whose open list no input event can reach.
    pub fn choose(&self, selector: &str, value: &str) {
        let (selector, value) = (json!(selector), json!(value));
        self.until(&format!("(e => {{ e.value = {value}; return e.value === {value} && e.dispatchEvent(new Event('change', {{bubbles: true}})) }})(document.querySelector({selector}))"));
    }

    /// The text of each element that matches `selector`.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts = self.eval(&format!(
            "[...document.querySelectorAll({})].map(e => e.textContent.trim())",
            json!(selector)
        ));
        serde_json::from_value(texts).unwrap()
    }

    #[track_caller]
    pub fn write(&self, selector: &str, text: &str) {
        self.click(selector);
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn on_every_page(&self, script: &str) {
        self.call("Page.enable", json!({}));
        self.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": script}));
    }

    pub fn save_files_in(&self, folder: &Path) {
        self.call(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allow", "downloadPath": folder}),
        );
    }

    pub fn press(&self, key: &str) {
        let text = if key == "Enter" { "\r" } else { key };
        let code = text.to_uppercase().as_bytes()[0];
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn resize(&self, width: u64, height: u64) {
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn prefer(&self, scheme: &str) {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", media);
    }

    pub fn screenshot(&self) -> Vec<u8> {
        let shot = self.call("Page.captureScreenshot", json!({"optimizeForSpeed": true}));
        BASE64_STANDARD.decode(shot.text("data")).unwrap()
    }
}
