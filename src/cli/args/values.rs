//! Reading the values of flags.

use checkrein_events::{Clock, Error, Result, SystemClock, Timestamp, parse_duration};
use checkrein_replay::Point;

/// Puts an error's next step in its text, since that is all that clap shows.
pub(super) fn explained<T>(
    parse: fn(&str) -> Result<T>,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| parse(text).map_err(|error| format!("{error}. {}", error.hint))
}

pub(super) fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("write it as NAME=VALUE")
}

/// A time with an offset, a local date or time, or a duration ago.
pub(super) fn moment(text: &str) -> Result<Timestamp> {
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

pub(crate) fn point(text: &str) -> Result<Point> {
    text.parse().map(Point::Position).or_else(|_| moment(text).map(Point::Time))
}

/// An address and port, where `localhost` or no host at all means loopback.
pub(super) fn address(text: &str) -> Result<std::net::SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text).parse();
    let on_loopback = port.map(|port: u16| ([127, 0, 0, 1], port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "write it like 127.0.0.1:8090, or as a port alone")
}
