//! Reading and working one tab through `DOM` and `Input`, which a page's scripts cannot spoof.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use checkrein_adapters::{Site, Spot};
use checkrein_events::{Error, Result, visible};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::devtools::{Devtools, Notification};
use super::reaction::{self, Reaction};
use super::{cookies, text};

const COOKIE_INTERVAL: Duration = Duration::from_millis(500);

fn origin_of(url: &str) -> Vec<&str> {
    url.split('/').take(3).collect()
}

fn unusable(why: impl Into<String>) -> Error {
    Error::failed(
        "page_unusable",
        why,
        "Check that the account's `url` is the right page, then disconnect and connect again.",
    )
}

fn exactly_one<T>(id: &str, found: Vec<T>) -> Result<T> {
    let count = if found.is_empty() { "no element" } else { "more than one element" };
    let wrong = |_| unusable(format!("the page has {count} with data-testid=\"{id}\""));
    <[T; 1]>::try_from(found).map(|[one]| one).map_err(wrong)
}

pub(super) struct Page {
    site: Site,
    folder: PathBuf,
    patience: Duration,
    devtools: Devtools,
    tab: OnceCell<String>,
    session: OnceCell<String>,
    /// The address at which the page first loaded. Another port would be another game.
    landed: OnceCell<String>,
    loaded: Notify,
    clicked: Notify,
    navigation_blocked: Cell<bool>,
}

impl Page {
    pub fn new(site: Site, folder: PathBuf, patience: Duration) -> Self {
        Self {
            site,
            folder,
            patience,
            devtools: Devtools::default(),
            tab: OnceCell::new(),
            session: OnceCell::new(),
            landed: OnceCell::new(),
            loaded: Notify::new(),
            clicked: Notify::new(),
            navigation_blocked: Cell::new(false),
        }
    }

    /// Carries all calls to Chromium, so no other method finishes unless this is being polled. It returns how the browser failed.
    pub async fn serve(&self, socket: &str) -> String {
        tokio::select! {
            why = self.devtools.serve(socket, self.patience, |notification| self.react(&notification)) => why,
            never = self.keep_cookies() => match never {},
        }
    }

    /// A click may set a cookie. Cookies are saved here, soon after each click, so that the click need not wait for it.
    async fn keep_cookies(&self) -> Infallible {
        loop {
            self.clicked.notified().await;
            let _ = cookies::keep(&self.devtools, &self.folder).await;
            tokio::time::sleep(COOKIE_INTERVAL).await;
        }
    }

    /// Whether the tab may show `url`.
    fn admits(&self, url: &str) -> bool {
        (self.site.admits)(url)
            && self.landed.get().is_none_or(|landed| origin_of(landed) == origin_of(url))
    }

    fn react(&self, notification: &Notification) -> Option<String> {
        let tell =
            |method, params| self.devtools.tell(notification.session.as_deref(), method, params);
        match reaction::decide(notification, self.tab.get()?, |url| self.admits(url))? {
            Reaction::Call(method, params) => tell(method, params),
            Reaction::BlockNavigation(params) => {
                self.navigation_blocked.set(true);
                tell("Fetch.failRequest", params);
            }
            Reaction::Loaded => self.loaded.notify_waiters(),
            Reaction::Failed(why) => return Some(why.into()),
        }
        None
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<T>> + use<T> {
        self.devtools.call(self.session.get().map(String::as_str), method, params)
    }

    fn ask(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        self.call(method, params)
    }

    /// Blocks other addresses, pop-ups and downloads, and only then loads the site.
    pub async fn open(&self) -> Result<()> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let created = self.ask("Target.createTarget", json!({"url": "about:blank"})).await?;
        let tab = self.tab.get_or_init(|| text(&created["targetId"]));
        // These calls go to the browser, not to the tab, so that they hold for pop-ups too.
        self.ask("Fetch.enable", json!({"patterns": [{"resourceType": "Document"}]})).await?;
        self.ask("Target.setDiscoverTargets", json!({"discover": true})).await?;
        self.ask("Browser.setDownloadBehavior", json!({"behavior": "deny"})).await?;
        cookies::restore(&self.devtools, &self.folder).await?;
        let attached =
            self.ask("Target.attachToTarget", json!({"targetId": tab, "flatten": true})).await?;
        self.session.get_or_init(|| text(&attached["sessionId"]));
        self.ask("Page.enable", json!({})).await?;
        self.ask("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).await?;
        // This answer shows that the blank page is done, so that its loading is not taken for the site's.
        self.ask("DOM.getDocument", json!({"depth": 0})).await?;

        let (loaded, url) = (self.loaded.notified(), &self.site.url);
        let went = self.ask("Page.navigate", json!({"url": url})).await?;
        if let Some(error) = went["errorText"].as_str().filter(|error| !error.is_empty()) {
            return Err(match self.navigation_blocked.get() {
                true => Error::refused(
                    "url_refused",
                    format!("{url} redirects to an address that this account may not open"),
                    "Enrol the address of the page itself.",
                ),
                false => Error::failed(
                    "page_unreachable",
                    format!("{url} could not be loaded: {}", visible(error)),
                    "Check that its server is running and that its certificate is valid.",
                ),
            });
        }
        let late = |_| unusable(format!("{url} did not finish loading"));
        tokio::time::timeout(self.patience, loaded).await.map_err(late)?;
        self.document().await?;
        cookies::keep(&self.devtools, &self.folder).await
    }

    /// The document's node. A script can change the address without a request, so this checks it again.
    async fn document(&self) -> Result<Value> {
        let mut root = self.ask("DOM.getDocument", json!({"depth": 0})).await?["root"].take();
        let url = root["documentURL"].as_str().unwrap_or_default().to_owned();
        match self.admits(&url) {
            true => {
                self.landed.get_or_init(|| url);
                Ok(root["nodeId"].take())
            }
            false => {
                Err(unusable("the page has moved to an address that this account may not use"))
            }
        }
    }

    pub async fn texts(&self, ids: &[String]) -> Result<Vec<String>> {
        let html = self.ask("DOM.getOuterHTML", json!({"nodeId": self.document().await?})).await?;
        let found = text::texts(html["outerHTML"].as_str().unwrap_or_default(), ids);
        ids.iter().zip(found).map(|(id, found)| exactly_one(id, found)).collect()
    }

    /// The element's node, as the parameters of a call about it.
    async fn find(&self, id: &str) -> Result<Value> {
        let query = json!({"nodeId": self.document().await?, "selector": format!("[data-testid={}]", json!(id))});
        let found = self.ask("DOM.querySelectorAll", query).await?;
        let node = exactly_one(id, found["nodeIds"].as_array().cloned().unwrap_or_default())?;
        Ok(json!({"nodeId": node}))
    }

    pub async fn fill(&self, id: &str, text: &str) -> Result<()> {
        let field = self.find(id).await?;
        let read_back = json!({"nodeId": field["nodeId"], "depth": 8, "pierce": true});
        let disabled = |_| unusable(format!("the field {id} is disabled or hidden"));
        self.ask("DOM.focus", field).await.map_err(disabled)?;
        let selected = self.ask(
            "Input.dispatchKeyEvent",
            json!({"type": "rawKeyDown", "commands": ["selectAll"]}),
        );
        let typed = self.ask("Input.insertText", json!({"text": text}));
        selected.await.and(typed.await)?;
        match value_of(&self.ask("DOM.describeNode", read_back).await?["node"]) == text {
            true => Ok(()),
            false => Err(unusable(format!("the field {id} did not take the text as it was typed"))),
        }
    }

    pub async fn aim(&self, id: &str) -> Result<Spot> {
        let node = self.find(id).await?;
        let described =
            self.ask("DOM.describeNode", json!({"nodeId": node["nodeId"], "depth": 16}));
        let scrolled = self.ask("DOM.scrollIntoViewIfNeeded", node.clone());
        let (quads, window) =
            (self.ask("DOM.getContentQuads", node), self.ask("Page.getLayoutMetrics", json!({})));
        let cannot =
            |why: &str| unusable(format!("the button {id} cannot be clicked: it is {why}"));
        let button = &described.await?["node"];
        if has_attribute(button, "disabled") || has_attribute(button, "href") {
            return Err(cannot("disabled, or a link"));
        }
        let quads = scrolled.await.and(quads.await).map_err(|_| cannot("hidden"))?;
        let spot = centre(&quads["quads"][0]).ok_or_else(|| cannot("hidden"))?;
        // Quads and clicks are measured from the window, and this call from the top of the document.
        let window = &window.await?["cssLayoutViewport"];
        let offset = |name: &str| window[name].as_f64().unwrap_or(0.0);
        let place =
            json!({"x": (spot.x + offset("pageX")) as i64, "y": (spot.y + offset("pageY")) as i64});
        let hit = self.ask("DOM.getNodeForLocation", place).await?;
        if holds(button, &hit["backendNodeId"]) { Ok(spot) } else { Err(cannot("covered")) }
    }

    pub async fn click(&self, Spot { x, y }: Spot, patience: Duration) -> Result<()> {
        let (session, longer) =
            (self.session.get().map(String::as_str), patience.saturating_sub(self.patience));
        let [pressed, released] = ["mousePressed", "mouseReleased"].map(|kind| {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.devtools.call_slow::<Value>(session, "Input.dispatchMouseEvent", event, longer)
        });
        let clicked = pressed.await.and(released.await).map(drop);
        self.clicked.notify_one();
        clicked
    }

    pub async fn run(&self, function: &str, argument: Value, patience: Duration) -> Result<Value> {
        let (session, longer) =
            (self.session.get().map(String::as_str), patience.saturating_sub(self.patience));
        let slowly =
            |method, params| self.devtools.call_slow::<Value>(session, method, params, longer);
        // The handle dies with its document, so the argument cannot reach a page that came after the check.
        let window =
            slowly("Runtime.evaluate", json!({"expression": "this"})).await?["result"]["objectId"]
                .take();
        self.document().await?;
        let call = json!({"objectId": window, "functionDeclaration": function, "arguments": [{"value": argument}], "returnByValue": true, "awaitPromise": true});
        let answer = slowly("Runtime.callFunctionOn", call).await;
        self.devtools.tell(session, "Runtime.releaseObject", json!({"objectId": window}));
        let mut answer = answer?;
        match answer
            .get("exceptionDetails")
            .map(|thrown| thrown["exception"]["className"].as_str().unwrap_or("an error"))
        {
            // Its message is left out, since a page could put the argument there.
            Some(thrown) => Err(unusable(format!("the page threw {:.40}", visible(thrown)))),
            None => Ok(answer["result"]["value"].take()),
        }
    }

    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let taken = self.ask("Page.captureScreenshot", json!({"format": "png"})).await?;
        let png = taken["data"]
            .as_str()
            .and_then(|data| base64::engine::general_purpose::STANDARD.decode(data).ok());
        png.ok_or_else(|| unusable("the browser gave no screenshot"))
    }
}

/// Attributes come as one list of names and values in turn.
fn has_attribute(node: &Value, name: &str) -> bool {
    node["attributes"].as_array().is_some_and(|all| all.iter().step_by(2).any(|it| it == name))
}

/// A field's value is in no attribute. It is the text in its own shadow tree, less the placeholder.
fn value_of(node: &Value) -> String {
    let is_placeholder = |part: &&Value| {
        part["attributes"].as_array().is_some_and(|all| all.contains(&json!("placeholder")))
    };
    match node["shadowRoots"][0].as_object() {
        Some(_) => value_of(&node["shadowRoots"][0]),
        None if node["nodeName"] == "#text" => {
            node["nodeValue"].as_str().unwrap_or_default().into()
        }
        None => node["children"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|part| !is_placeholder(part))
            .map(value_of)
            .collect(),
    }
}

fn centre(quad: &Value) -> Option<Spot> {
    let middle = |first: usize| Some((quad[first].as_f64()? + quad[first + 4].as_f64()?) / 2.0);
    Some(Spot { x: middle(0)?, y: middle(1)? })
}

fn holds(node: &Value, backend_id: &Value) -> bool {
    let mut parts = ["children", "pseudoElements"]
        .into_iter()
        .filter_map(|kind| node[kind].as_array())
        .flatten();
    node["backendNodeId"] == *backend_id || parts.any(|part| holds(part, backend_id))
}
