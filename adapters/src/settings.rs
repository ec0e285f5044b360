//! Checks of an account's settings.

use checkrein_events::{Error, Result, visible};

use crate::Settings;

/// The value of `name`, which must be the only setting. `example` is a value for the hint.
pub(crate) fn only<'a>(settings: &'a Settings, name: &str, example: &str) -> Result<&'a str> {
    if let Some(other) = settings.keys().find(|other| *other != name) {
        let error = Error::not_one_of("unknown_setting", "setting", other, [name]);
        return Err(error.within(visible(other)));
    }
    settings.get(name).map(String::as_str).ok_or_else(|| {
        let message = format!("the setting `{name}` is missing");
        let hint = format!("Add it, like: --set {name}={example}");
        Error::input("missing_setting", message, hint).within(name)
    })
}

/// The error for a setting that cannot be used. `message` follows its name, and `example` is a value for the hint.
#[cfg(any(feature = "runtimes", feature = "gateways"))]
pub(crate) fn bad(name: &str, message: &str, example: &str) -> Error {
    let name = visible(name);
    let hint = format!("Write it like: --set {name}={example}");
    Error::input("bad_setting", format!("the setting `{name}` {message}"), hint).within(name)
}

/// Refuses any setting but the `known`. One of those that ends in `.NAME` stands for all that begin like it.
#[cfg(feature = "gateways")]
pub(crate) fn check_known(settings: &Settings, known: &[&str]) -> Result<()> {
    let fits = |name: &str, known: &str| match known.strip_suffix("NAME") {
        Some(start) => name.strip_prefix(start).is_some_and(|rest| !rest.is_empty()),
        None => name == known,
    };
    match settings.keys().find(|name| !known.iter().any(|it| fits(name, it))) {
        Some(name) => {
            Err(Error::not_one_of("unknown_setting", "setting", name, known.iter().copied())
                .within(visible(name)))
        }
        None => Ok(()),
    }
}
