//! An account's settings.

use std::time::Duration;

use checkrein_events::{Result, parse_duration};
use hyper::header::HeaderName;

use super::remote::{self, Place};
use super::template;
use crate::Settings;
use crate::settings::{bad, check_known};

const OWN: [&str; 8] = [
    "idempotency_header",
    "lane",
    "look_up",
    "look_up_field",
    "settle_after",
    "timeout",
    "reads",
    "declines",
];

pub(super) struct Setup {
    pub place: Place,
    pub idempotency_header: Option<HeaderName>,
    pub lane: Option<String>,
    pub look_up: Option<String>,
    /// What the look-up's answer must have, as a JSON pointer.
    pub look_up_field: Option<String>,
    /// From this long after an answer was lost, the request can no longer take effect.
    pub settle_after: Duration,
    pub timeout: Duration,
    /// Patterns for the requests that change nothing although their method could.
    pub reads: Vec<String>,
    /// The statuses from 500 up by which this API says that it did nothing.
    pub declines: Vec<u16>,
}

impl Setup {
    pub fn read(settings: &Settings) -> Result<Self> {
        check_known(settings, &[&remote::SETTINGS[..], &OWN].concat())?;
        let list = |name| {
            settings.get(name).into_iter().flat_map(|it: &String| it.split(',')).map(str::trim)
        };
        let duration = |name: &str, usual| match settings.get(name) {
            Some(text) => parse_duration(text).map_err(|_| bad(name, "is not a duration", "30s")),
            None => Ok(Duration::from_secs(usual)),
        };
        let template = |name: &str, example| {
            let checked = |text: &String| {
                template::check(text).map(|()| text.clone()).map_err(|why| bad(name, &why, example))
            };
            settings.get(name).map(checked).transpose()
        };
        let header = settings.get("idempotency_header").map(|it| it.parse());
        let reads = Vec::from_iter(list("reads").map(String::from));
        if reads.iter().any(|it| !it.contains(" /")) {
            return Err(bad(
                "reads",
                "must give a method and a path for each request",
                "'POST /search'",
            ));
        }
        let look_up = template("look_up", "'/charges?reference={receipt}'")?;
        // An answer that is the same for every request would settle them all alike.
        if look_up.as_ref().is_some_and(|it| !it.contains('{')) {
            return Err(bad(
                "look_up",
                "must name the request that it looks for",
                "'/charges?reference={receipt}'",
            ));
        }
        let declines =
            list("declines").map(|it| it.parse().ok().filter(|it| (500..600).contains(it)));
        Ok(Self {
            place: Place::read(settings)?,
            idempotency_header: header.transpose().map_err(|_| {
                bad("idempotency_header", "is not a header's name", "Idempotency-Key")
            })?,
            lane: template("lane", "'{body.customer}'")?,
            look_up,
            look_up_field: settings.get("look_up_field").map(|it| template::pointer(it)),
            settle_after: duration("settle_after", 300)?,
            timeout: duration("timeout", 300)?,
            reads,
            declines: declines
                .collect::<Option<_>>()
                .ok_or_else(|| bad("declines", "must list statuses from 500 to 599", "500"))?,
        })
    }
}
