//! What to do about each thing that Chromium reports: where the tab may go, and what may not open.

use serde_json::{Value, json};

use super::devtools::Notification;

#[derive(Debug, PartialEq)]
pub(super) enum Reaction {
    /// A call to make on the session that the notification came from.
    Call(&'static str, Value),
    /// The tab tried to go where it may not. These are the parameters of the call that aborts the request.
    BlockNavigation(Value),
    Loaded,
    Failed(&'static str),
}

/// `tab` is the id of our one tab, which is also that of its top frame.
pub(super) fn decide(
    notification: &Notification,
    tab: &str,
    admits: impl Fn(&str) -> bool,
) -> Option<Reaction> {
    let params = &notification.params;
    Some(match notification.method.as_str() {
        "Fetch.requestPaused" => {
            let (request, id) = (&params["request"], &params["requestId"]);
            let url = [&request["url"], &request["urlFragment"]]
                .map(|part| part.as_str().unwrap_or_default())
                .concat();
            // An aborted navigation leaves the page as it was. Any other failure would replace it with an error page.
            let abort = json!({"requestId": id, "errorReason": "Aborted"});
            match params["frameId"] == tab {
                true if admits(&url) => {
                    Reaction::Call("Fetch.continueRequest", json!({"requestId": id}))
                }
                true => Reaction::BlockNavigation(abort),
                false => Reaction::Call("Fetch.failRequest", abort),
            }
        }
        "Target.targetCreated" => {
            let target = &params["targetInfo"];
            if target["type"] != "page" || target["targetId"] == tab {
                return None;
            }
            Reaction::Call("Target.closeTarget", json!({"targetId": target["targetId"]}))
        }
        // A dialog would hold the page until someone answered it. Nobody is there to say yes.
        "Page.javascriptDialogOpening" => {
            Reaction::Call("Page.handleJavaScriptDialog", json!({"accept": false}))
        }
        "Page.domContentEventFired" => Reaction::Loaded,
        "Target.targetCrashed" if params["targetId"] == tab => Reaction::Failed("the page crashed"),
        "Target.targetDestroyed" if params["targetId"] == tab => {
            Reaction::Failed("the page closed itself")
        }
        _ => return None,
    })
}
