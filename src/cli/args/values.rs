//! Reading the values of flags.

use checkrein_events::Result;
use checkrein_replay::Point;

pub(super) use crate::moment::moment;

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
