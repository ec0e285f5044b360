//! Refused requests, as lines in a list.

use checkrein_events::visible;
use checkrein_projections::view::RefusedRequest;

use super::table::Listed;
use super::words::{dim, time};

impl Listed for RefusedRequest {
    const HEADINGS: &[&str] = &["EVENT", "LATEST", "COUNT", "CODE", "BY", "ACCOUNT", "MESSAGE"];
    const SPARE: &[&str] = &["LATEST", "ACCOUNT"];
    const NONE: &str = "No request has been refused.";

    fn id(&self) -> String {
        self.position.to_string()
    }

    fn cells(&self) -> Vec<String> {
        let or_none = |text: Option<String>| text.unwrap_or_else(|| dim("-"));
        vec![
            self.id(),
            time(self.latest),
            self.count.to_string(),
            visible(&self.code).into(),
            or_none(self.by.as_ref().map(ToString::to_string)),
            or_none(self.account.as_ref().map(ToString::to_string)),
            visible(&self.message).into(),
        ]
    }
}
