//! What an adapter may ask of its account's browser. No method follows a link, and only the adapter's own fixed code can run in the page.

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::Result;

/// The hosts that name this machine.
#[cfg(feature = "game")]
pub(crate) const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// One account's own browser.
#[async_trait(?Send)]
pub trait Browser {
    /// Starts it on `site`. It ends when the tab is dropped.
    async fn open(&self, site: Site) -> Result<Rc<dyn Tab>>;

    /// Closes it, if it is open, and returns once its processes have ended.
    async fn close(&self);
}

/// Where a browser may go.
#[derive(Debug, Clone)]
pub struct Site {
    /// The page to open.
    pub url: String,
    /// The only hosts that the browser can reach, by any means.
    pub hosts: Vec<String>,
    /// Whether the tab may show a URL. It is asked of every redirect too. Frames and pop-ups load nothing.
    ///
    /// Once the page has loaded, the tab is also held to the origin where it landed.
    pub admits: fn(&str) -> bool,
}

/// A place in a tab where a click would land on the element that was aimed at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spot {
    /// From the left of the window, in CSS pixels.
    pub x: f64,
    /// From its top.
    pub y: f64,
}

/// An open page. An element is named by its `data-testid`, which exactly one element must have.
#[async_trait(?Send)]
pub trait Tab {
    /// The text that these elements show, all at one moment.
    async fn texts(&self, ids: &[&str]) -> Result<Vec<String>>;

    /// Replaces what a text field holds, and checks that it took the text.
    async fn fill(&self, id: &str, text: &str) -> Result<()>;

    /// Finds where to click a button, and checks that it is enabled and that nothing covers it.
    async fn aim(&self, id: &str) -> Result<Spot>;

    /// Clicks once, and returns when the page has handled that. After an error the click may have landed.
    ///
    /// The page may take `patience` over it without being taken to have hung.
    async fn click(&self, spot: Spot, patience: Duration) -> Result<()>;

    /// Calls `function`, which is the source of one JavaScript function, with `argument`, and awaits its JSON result.
    ///
    /// It runs among the page's own scripts, so the page can make it return anything. `patience` is as for [`Tab::click`].
    async fn call(
        &self,
        function: &'static str,
        argument: serde_json::Value,
        patience: Duration,
    ) -> Result<serde_json::Value>;

    /// A PNG of the window.
    async fn screenshot(&self) -> Result<Vec<u8>>;

    /// Resolves, to what happened, once the browser has crashed or hung and its processes have been ended.
    async fn ended(&self) -> String;
}
