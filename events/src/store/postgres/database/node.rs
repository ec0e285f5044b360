//! Resolving a URL for a command, whose shell may have `PG…` variables that are meant for another database.

use std::ffi::OsString;
use std::path::PathBuf;

use super::environment::{self, Completed};
use super::settings::Settings;
use super::{Database, Target, read, shown, syntax, targets};
use crate::{Result, visible};

impl Database {
    /// Like [`resolve`](Self::resolve), for a home that may be a node of the database that is shown as `known`.
    ///
    /// If `url` alone leads there, no variable leads it elsewhere. A service or a variable that cannot be used is an
    /// error only once something connects.
    #[doc(hidden)]
    pub fn resolve_for_node(
        url: &str,
        variable: impl Fn(&str) -> Option<OsString>,
        known: Option<&str>,
    ) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let stays =
            |own: &Settings| targets::of(own).is_ok_and(|it| Some(&*shown(own, &it)) == known);
        let Completed { settings, fault } =
            environment::complete(read(url.trim())?, &variable, stays)?;
        let user_folder = variable("HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Ok(Self { user_folder, fault, ..Self::parse(&syntax::write(&settings))? })
    }

    /// Fails if a service or a variable had to be left out.
    #[doc(hidden)]
    pub fn check_surroundings(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// Connects without whatever had to be left out, unless the host is then only a guess.
    #[doc(hidden)]
    pub fn despite_surroundings(self) -> Self {
        let has = |name| self.settings.get(name).is_some();
        let has_host = (has("host") || has("hostaddr")) && !has("service");
        Self { fault: self.fault.filter(|_| !has_host), ..self }
    }

    /// Whether `url` itself names another host, port or database than the one that is shown as `known`.
    #[doc(hidden)]
    pub fn rules_out(url: &str, variable: impl Fn(&str) -> Option<OsString>, known: &str) -> bool {
        let Ok(mut own) = read(url.trim()) else { return false };
        // A service that cannot be read rules nothing out.
        let _ = environment::add_own_service(&mut own, &variable);
        // A list of hosts with no ports gives a list of empty ports.
        let has = |name| own.text(name).is_some_and(|value| !value.trim_matches(',').is_empty());
        let lists = |texts: [String; 2]| texts.iter().any(|text| known.contains(text));
        let fits = |Target { host, port, .. }: &Target| {
            let has_host = lists(["://", ","].map(|before| format!("{before}{}:", visible(host))));
            let has_port = lists(["/", ","].map(|after| format!(":{port}{after}")));
            (has_host || !(has("host") || has("hostaddr"))) && (has_port || !has("port"))
        };
        own.text("dbname").is_some_and(|name| !known.ends_with(&format!("/{}", visible(&name))))
            || !targets::of(&own).unwrap_or_default().iter().all(fits)
    }
}
