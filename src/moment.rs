//! Times as people type them.

use checkrein_events::{Clock, Error, Result, SystemClock, Timestamp, parse_duration};

/// A time with an offset, a local date or time, or a duration ago.
pub(crate) fn moment(text: &str) -> Result<Timestamp> {
    let local =
        || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(jiff::tz::TimeZone::system());
    let ago =
        || parse_duration(text).map(|ago| Timestamp(SystemClock.now().0 - ago.as_millis() as i64));
    if text.eq_ignore_ascii_case("now") {
        return Ok(SystemClock.now());
    }
    text.parse()
        .or_else(|_| local().map(|time| Timestamp(time.timestamp().as_millisecond())))
        .or_else(|_| ago())
        .map_err(|_| {
            Error::input(
                "bad_time",
                "that is not a time",
                "Write it like 2h, 2030-01-31 or 2030-01-31T09:00:00Z.",
            )
        })
}
