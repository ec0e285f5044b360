//! What `psql` takes from its surroundings: the `PG…` variables, and files in the user's folder.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::settings::{Settings, bad_store};
use super::{syntax, targets};
use crate::{Error, Result, visible};

const FILE_BYTES_MAX: u64 = 4 << 20;
/// Where Debian's libpq looks for the service file that all users share.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(super) fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever, and the file is read again for each connection.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > FILE_BYTES_MAX {
        return Err(io::Error::other(format!("it is larger than {FILE_BYTES_MAX} bytes")));
    }
    Ok(bytes)
}

/// Reads a file that holds a secret. As in libpq, root may share a key with a group, but nobody may share passwords.
pub(super) fn read_private(path: &Path, root_may_share: bool) -> io::Result<Vec<u8>> {
    let file = path.metadata()?;
    let forbidden = if root_may_share && file.uid() == 0 { 0o037 } else { 0o077 };
    if file.is_file() && file.mode() & forbidden != 0 {
        return Err(io::Error::other("other users have access to it, so it needs chmod 600"));
    }
    read_file(path)
}

/// The same error, about a setting that came from `source` and not from the URL.
fn from_source(source: &str, error: Error) -> Error {
    let why = error.message.split_once(": ").map_or("", |(_, why)| why);
    let message = format!("{source} cannot be used: {why}");
    error.with_message(message).with_hint("Correct it, or leave it out.")
}

fn service_settings(service: &str, variable: Variables) -> Result<Settings> {
    let named = variable("PGSERVICEFILE").map(PathBuf::from);
    let own = variable("HOME").map(|home| Path::new(&home).join(".pg_service.conf"));
    let system = PathBuf::from(variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into()));
    let system = Some(system.join("pg_service.conf")).filter(|path| path.exists());
    for path in named.or(own.filter(|path| path.exists())).into_iter().chain(system) {
        let file =
            read_file(&path).map_err(|error| from_source(&shown(&path), bad_store(error)))?;
        let found = syntax::read_service(&String::from_utf8_lossy(&file), service)
            .map_err(|(line, error)| from_source(&format!("{}:{line}", shown(&path)), error))?;
        if let Some(settings) = found {
            return Ok(settings);
        }
    }
    let error = bad_store(format_args!("no service file defines `{:.64}`", visible(service)));
    Err(error
        .with_hint("Define it in ~/.pg_service.conf, or in the file that PGSERVICEFILE names."))
}

/// Puts the settings of the service that the URL names in the place of that name.
pub(super) fn add_own_service(settings: &mut Settings, variable: Variables) -> Result<()> {
    if let Some(service) = settings.text("service") {
        settings.fill_from(service_settings(&service, variable)?);
        settings.remove("service");
    }
    Ok(())
}

/// What a URL comes to, once its surroundings have been added.
pub(super) struct Completed {
    pub settings: Settings,
    /// What is wrong with the first service or variable that had to be left out.
    pub fault: Option<Error>,
}

/// What `PGSERVICE` and then the other variables give, of the settings that are `open`.
fn surroundings(open: impl Fn(&str) -> bool, variable: Variables) -> Completed {
    let (mut settings, mut fault) = (Settings::default(), None);
    if let Some(service) = variable("PGSERVICE").filter(|_| open("service")) {
        match service_settings(&service.to_string_lossy(), variable) {
            Ok(found) => settings = found,
            Err(error) => fault = Some(error),
        }
        settings.retain(&open);
    }
    for (name, source) in Settings::variables().chain([("requiressl", "PGREQUIRESSL")]) {
        let is_wanted = name != "service" && open(name) && !settings.is_given(name);
        let Some(value) = variable(source).filter(|_| is_wanted) else { continue };
        let mut one = Settings::default();
        match one.set(name, value) {
            Ok(()) => settings.fill_from(one),
            Err(error) => fault = fault.or(Some(from_source(source, error))),
        }
    }
    Completed { settings, fault }
}

/// Adds what the service file and then the variables give, so that the result needs neither.
///
/// No variable changes where it leads if `stays` says so of the URL's own settings. Only a fault in the URL is an error.
pub(super) fn complete(
    mut own: Settings,
    variable: Variables,
    stays: impl Fn(&Settings) -> bool,
) -> Result<Completed> {
    let (url_names_root, url_names_service) =
        (own.file("sslrootcert").is_some(), own.is_given("service"));
    let own_fault = add_own_service(&mut own, variable).err();
    let add_surroundings = |stays: bool| {
        let open = |name: &str| match name {
            _ if own.is_given(name) => false,
            "service" => !url_names_service,
            // Errors and a node's memory name the host, so another address for it would go unseen.
            "hostaddr" => !stays && own.get("host").is_none(),
            "host" | "port" | "dbname" => !stays,
            // The database is by default the one with the user's name.
            "user" => !stays || own.get("dbname").is_some(),
            _ => true,
        };
        let (mut settings, added) = (own.clone(), surroundings(open, variable));
        settings.fill_from(added.settings);
        Completed { settings, fault: own_fault.clone().or(added.fault) }
    };
    let mut completed = add_surroundings(stays(&own));
    if let Err(error) = targets::of(&completed.settings) {
        completed = Completed { fault: completed.fault.or(Some(error)), ..add_surroundings(true) };
    }
    let settings = &mut completed.settings;
    let targets = targets::of(settings)?;
    // A shell's variables may be meant for another database, so they never turn off TLS that the URL would have.
    let needs_tls = url_names_root || !targets.iter().all(targets::Target::is_local);
    if needs_tls && settings.is("sslmode", "disable") && !own.is("sslmode", "disable") {
        settings.remove("sslmode");
    }
    // A root that is set for all of a user's databases does not ask for TLS to one on this machine.
    if !url_names_root && targets::tls_is_optional(settings, &targets) {
        settings.remove("sslrootcert");
    }
    for (name, path) in settings.relative_files() {
        let whole = std::path::absolute(path);
        settings.set(name, whole.map_err(|error| bad_store(format_args!("`{name}`: {error}")))?)?;
    }
    Ok(completed)
}
