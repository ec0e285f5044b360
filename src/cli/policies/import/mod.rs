//! `policy import`: a coding client's own permission rules, as rules of a policy.

mod conditions;
mod rules;

use checkrein_events::{Result, visible};
use rules::{Imported, Remark};

use crate::cli::invocation::current_directory;
use crate::clients::Provider;
use crate::clients::permissions::Permissions;
use crate::render::{self, Screen};

pub(super) fn import(screen: Screen, client: Provider) -> Result<()> {
    let mut found = Permissions { project: current_directory()?.into(), ..Permissions::default() };
    client.read_permissions(&mut found)?;
    let imported = rules::convert(client.name(), &found)?;
    screen.show(&imported, || text(client, &imported));
    Ok(())
}

/// All but the rules is a comment, so that the whole can be appended to a policy.
fn text(client: Provider, imported: &Imported) -> String {
    let mut lines = vec![String::new()];
    lines.push(match imported.files.is_empty() {
        true => format!("# {} has no settings, for you or for this folder.", client.title()),
        false => format!(
            "# {} from {}'s settings:",
            render::count(imported.rules.len(), "rule"),
            client.title()
        ),
    });
    lines.extend(imported.files.iter().map(|file| format!("#   {}", visible(file))));
    let remarks = [("Not carried over", &imported.skipped), ("Made stricter", &imported.narrowed)];
    for (heading, remarks) in remarks.into_iter().filter(|(_, remarks)| !remarks.is_empty()) {
        lines.push(format!("# {heading}:"));
        lines.extend(remarks.iter().map(|Remark { decision, rule, reason, .. }| {
            format!("#   {decision} {:.200}: {}", visible(rule), visible(reason))
        }));
    }
    if !imported.rules.is_empty() {
        lines.extend([String::new(), render::rules(&imported.rules)]);
    }
    lines.join("\n")
}
