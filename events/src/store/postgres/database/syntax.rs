//! The four texts that libpq reads: a URL, `name=value` pairs, the service file and the password file.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::settings::{Settings, bad_store};
use crate::{Error, Result};

/// The settings in a URL, or in a text such as `host=db dbname=log`.
pub(super) fn read(text: &str) -> Result<Settings> {
    let known = |scheme: &str| ["postgres", "postgresql"].contains(&&*scheme.to_lowercase());
    match text.split_once("://") {
        Some((scheme, rest)) if known(scheme) => read_url(rest),
        other if other.map_or(text, |(start, _)| start).contains('=') => read_pairs(text),
        _ => Err(bad_store("it does not begin with postgres://")),
    }
}

/// A URL from which [`read`] gets the same settings.
pub(super) fn write(settings: &Settings) -> String {
    let pairs = settings.iter().map(|(name, value)| {
        format!("{name}={}", percent_encode(value.as_bytes(), NON_ALPHANUMERIC))
    });
    format!("postgres:///?{}", pairs.collect::<Vec<_>>().join("&"))
}

fn decoded(text: &str) -> OsString {
    OsString::from_vec(percent_decode_str(text).collect())
}

fn stray_at() -> Error {
    bad_store("it has an @ that does not end the user and password")
}

/// Splits `host:port`, or `[address]:port`.
fn host_and_port(place: &str) -> Option<(&str, &str)> {
    match place.strip_prefix('[').map(|rest| rest.split_once(']')) {
        None => Some(place.split_once(':').unwrap_or((place, ""))),
        Some(Some((address, ""))) => Some((address, "")),
        Some(Some((address, port))) => Some((address, port.strip_prefix(':')?)),
        Some(None) => None,
    }
}

/// Whether the text before a URL's first @ is its hosts and part of its query, and so not a user and a password.
fn reaches_into_query(before: &str) -> bool {
    let is_place = |place| {
        host_and_port(place).is_some_and(|(_, port)| port.bytes().all(|it| it.is_ascii_digit()))
    };
    let places = before.split(['/', '?']).next().unwrap_or_default();
    before.split_once('?').is_some_and(|(_, query)| query.contains('='))
        && places.split(',').all(is_place)
}

/// Reads what follows `postgres://`.
fn read_url(rest: &str) -> Result<Settings> {
    let split = rest.split_once('@').filter(|(before, _)| !reaches_into_query(before));
    let (credentials, rest) = split.unwrap_or(("", rest));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    // The rest of a password with a bare @ would be taken for the host, and shown.
    if rest.contains('@') || places.contains(['&', '=']) || user.contains(['/', '?']) {
        return Err(stray_at());
    }
    let places: Option<Vec<_>> = places.split(',').map(host_and_port).collect();
    let places = places.ok_or_else(|| bad_store("an address in [brackets] is not well formed"))?;
    let (mut hosts, mut ports): (Vec<_>, Vec<_>) =
        places.into_iter().filter(|_| !rest.starts_with('/') && !rest.is_empty()).unzip();
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|it| it.split_once('='));
    let pairs: Option<Vec<_>> = pairs.collect();
    let pairs = pairs.ok_or_else(|| bad_store("an option in it has no ="))?;

    // To libpq a later host replaces an earlier one. Checkrein has always tried them all, and URLs rely on that.
    let adds_hosts = pairs.iter().any(|(name, _)| *name == "host");
    // In `:5432/log?host=db`, what comes before the path is only a port.
    if adds_hosts && hosts == [""] {
        hosts.clear();
        ports.retain(|_| pairs.iter().all(|(name, _)| *name != "port"));
    }
    let (mut addresses, mut others) = (Vec::new(), Vec::new());
    for (name, value) in pairs {
        match name {
            "host" => hosts.push(value),
            "hostaddr" => addresses.push(value),
            "port" if adds_hosts => ports.push(value),
            "port" => ports = vec![value],
            _ => others.push((name, value)),
        }
    }
    let mut settings = Settings::default();
    let lists = [("host", hosts), ("hostaddr", addresses), ("port", ports)];
    let lists = lists.map(|(name, items)| (name, items.join(",")));
    let parts = [("user", user), ("password", password), ("dbname", dbname)];
    for (name, value) in lists.iter().map(|(name, list)| (*name, list.as_str())).chain(parts) {
        if !value.is_empty() {
            settings.set(name, decoded(value))?;
        }
    }
    for (name, value) in others {
        let set = settings.set(&decoded(name).to_string_lossy(), decoded(value));
        set.map_err(|error| if [name, value].concat().contains('@') { stray_at() } else { error })?;
    }
    Ok(settings)
}

fn read_pairs(text: &str) -> Result<Settings> {
    let (mut settings, mut rest) = (Settings::default(), text.trim_start());
    while !rest.is_empty() {
        let pair = rest.split_once('=').map(|(name, after)| (name.trim_end(), after.trim_start()));
        let Some((name, after)) = pair.filter(|(name, _)| !name.contains(char::is_whitespace))
        else {
            let error = bad_store("a word in it has no =");
            return Err(error.with_hint("Put a value that has spaces in 'single quotes'."));
        };
        let quoted = after.starts_with('\'');
        let (mut letters, mut value) = (after[usize::from(quoted)..].chars(), String::new());
        loop {
            match letters.next() {
                None if quoted => return Err(bad_store("a quote in it is not closed")),
                None => break,
                Some('\'') if quoted => break,
                Some(space) if space.is_whitespace() && !quoted => break,
                Some('\\') => value.extend(letters.next()),
                Some(letter) => value.push(letter),
            }
        }
        settings.set(name, value)?;
        rest = letters.as_str().trim_start();
    }
    Ok(settings)
}

/// The settings under `[service]` in a service file, if it has that section. An error comes with its line.
pub(super) fn read_service(file: &str, service: &str) -> Result<Option<Settings>, (usize, Error)> {
    let heading = format!("[{service}]");
    let mut lines = (1..).zip(file.lines().map(str::trim));
    if !lines.any(|(_, line)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut settings = Settings::default();
    for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
        let mut one = Settings::default();
        let set = match line.split_once('=') {
            _ if line.is_empty() || line.starts_with('#') => Ok(()),
            _ if line.starts_with("ldap") => Err(bad_store("LDAP is not supported")),
            Some(("service", _)) => Err(bad_store("one service cannot name another")),
            Some((name, value)) => one.set(name, value),
            None => Err(bad_store("the line has no =")),
        };
        set.map_err(|error| (number, error))?;
        settings.fill_from(one);
    }
    Ok(Some(settings))
}

/// Takes one field off the front of a line of the password file, and undoes its backslashes.
fn take_field(line: &mut &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    loop {
        match *line {
            [] => return field,
            [b':', rest @ ..] => {
                *line = rest;
                return field;
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                field.push(*byte);
                *line = rest;
            }
        }
    }
}

/// The password on the first line of a password file that matches the host, port, database and user in `wanted`.
pub(super) fn find_password(file: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let mut lines = file.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    lines.find_map(|line| {
        let mut line = line.strip_suffix(b"\r").unwrap_or(line);
        let matches = wanted.iter().all(|wanted| {
            let is_any = line.starts_with(b"*:");
            take_field(&mut line) == wanted.as_bytes() || is_any
        });
        matches.then(|| take_field(&mut line))
    })
}
