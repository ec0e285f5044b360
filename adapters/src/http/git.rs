//! What git's smart HTTP protocol says of a push, as in gitprotocol-pack(5) and gitprotocol-http(5).

use std::collections::BTreeMap;

use checkrein_events::event::{Finding, Outcome};
use serde::{Deserialize, Serialize};

/// The refs that a push changes. Git also sends one with none, to try its login before a large body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Push {
    /// Their names, with a `:` before one that is deleted. A standing approval can bound this list.
    pub refs: Vec<String>,
    /// The old and the new object of each, and then any push options.
    pub changes: Vec<String>,
}

/// The next packet's payload, which is empty for a flush.
fn packet<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.get(..4).filter(|it| it.iter().all(u8::is_ascii_hexdigit))?;
    let length = usize::from_str_radix(std::str::from_utf8(length).ok()?, 16)
        .ok()
        .filter(|it| *it == 0 || *it > 4)?
        .max(4);
    let payload = bytes.get(4..length)?;
    *bytes = &bytes[length..];
    Some(payload)
}

fn packed(payload: &[u8]) -> Vec<u8> {
    [format!("{:04x}", payload.len() + 4).as_bytes(), payload].concat()
}

/// A packet's line, and the capabilities that follow it.
fn line(payload: &[u8]) -> Option<(&str, &str)> {
    let text = std::str::from_utf8(payload).ok()?.trim_end_matches('\n');
    Some(text.split_once('\0').unwrap_or((text, "")))
}

fn is_absent(object: &str) -> bool {
    object.bytes().all(|it| it == b'0')
}

impl Push {
    /// `None` unless `body` begins with a whole list of commands.
    pub fn read(mut body: &[u8]) -> Option<Self> {
        let (mut push, mut has_options) = (Self { refs: Vec::new(), changes: Vec::new() }, false);
        let is_object =
            |it: &str| [40, 64].contains(&it.len()) && it.bytes().all(|it| it.is_ascii_hexdigit());
        while let payload @ [_, ..] = packet(&mut body)? {
            let (line, capabilities) = line(payload)?;
            has_options |= capabilities.split(' ').any(|it| it == "push-options");
            match Vec::from_iter(line.split(' '))[..] {
                ["shallow", _] => {}
                [old, new, name] if is_object(old) && is_object(new) => {
                    push.refs.push(format!("{}{name}", if is_absent(new) { ":" } else { "" }));
                    push.changes.push(format!("{old} {new}").to_ascii_lowercase());
                }
                _ => return None,
            }
        }
        while has_options && let payload @ [_, ..] = packet(&mut body)? {
            push.changes.push(format!("option {}", line(payload)?.0));
        }
        Some(push)
    }

    /// Each ref, with its old and its new object.
    fn each(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let changes = self.changes.iter().filter_map(|it| it.split_once(' '));
        self.refs
            .iter()
            .zip(changes)
            .map(|(name, (old, new))| (name.trim_start_matches(':'), old, new))
    }

    pub fn describe(&self) -> String {
        let one = |(name, old, new): (&str, &str, &str)| {
            let name = name
                .strip_prefix("refs/heads/")
                .map_or_else(|| name.replacen("refs/tags/", "the tag ", 1), Into::into);
            match (is_absent(old), is_absent(new)) {
                (_, true) => format!("delete {name}, which is at {old:.7}"),
                (true, _) => format!("push {name}, new at {new:.7}"),
                _ => format!("push {name}, {old:.7} to {new:.7}"),
            }
        };
        let more =
            self.refs.len().checked_sub(5).filter(|it| *it > 0).map(|it| format!("{it} more refs"));
        Vec::from_iter(self.each().take(5).map(one).chain(more)).join("; ")
    }

    /// What the server's report says. It answers 200 before it has done anything, so only the report tells.
    pub fn outcome(&self, mut answer: &[u8]) -> (Outcome, String) {
        let (mut report, mut lines) = (Vec::new(), Vec::new());
        while let Some(payload) = packet(&mut answer) {
            match payload {
                [1, inner @ ..] => report.extend_from_slice(inner),
                [] | [2 | 3, ..] => {}
                plain => report.extend(packed(plain)),
            }
        }
        let mut report = &report[..];
        while let Some((line, _)) = packet(&mut report).and_then(line) {
            lines.extend((line.starts_with("ok ") || line.starts_with("ng ")).then_some(line));
        }
        match (lines.iter().any(|it| it.starts_with("ok ")), lines.len() >= self.refs.len()) {
            (true, _) => (Outcome::Succeeded, format!("the server reported: {}", lines.join("; "))),
            (false, true) if !self.refs.is_empty() => {
                (Outcome::Failed, format!("the server reported: {}", lines.join("; ")))
            }
            (false, true) => (Outcome::Succeeded, "it changed no ref".into()),
            _ => (Outcome::Unknown, "the server's answer has no report on the refs".into()),
        }
    }

    /// What the remote's list of refs shows, if every ref is as after the push or every ref is as before it.
    pub fn finding(&self, mut listing: &[u8]) -> Option<Finding> {
        packet(&mut listing).filter(|it| it.starts_with(b"# service="))?;
        packet(&mut listing)?;
        let mut now = BTreeMap::new();
        while let payload @ [_, ..] = packet(&mut listing)? {
            now.extend(line(payload)?.0.split_once(' ').map(|(object, name)| (name, object)));
        }
        let is_at =
            |name, object: &str| now.get(name).map_or(is_absent(object), |it| *it == object);
        // A ref for review, such as Gerrit's, is never listed.
        let is_listed =
            |name: &str| name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        match () {
            () if self.each().all(|(name, _, new)| is_at(name, new)) => Some(Finding::Applied),
            () if self.each().all(|(name, old, _)| is_listed(name) && is_at(name, old)) => {
                Some(Finding::NotApplied)
            }
            () => None,
        }
    }

    /// An answer in the server's place, since git shows a person nothing of any other. `head` is the start of the push.
    pub fn report(&self, mut head: &[u8], is_ok: bool, message: &str) -> Vec<u8> {
        let message = format!("{:.900}", message.replace('\n', " "));
        let status = |(name, ..): (&str, &str, &str)| {
            packed(
                if is_ok { format!("ok {name}\n") } else { format!("ng {name} {message}\n") }
                    .as_bytes(),
            )
        };
        let report =
            [packed(b"unpack ok\n"), self.each().flat_map(status).collect(), b"0000".into()]
                .concat();
        let mut lines =
            std::iter::from_fn(|| packet(&mut head).filter(|it| !it.is_empty()).and_then(line));
        if !lines.any(|(_, capabilities)| capabilities.contains("side-band")) {
            return report;
        }
        let said = is_ok.then(|| packed(format!("\u{2}{message}\n").as_bytes()));
        said.into_iter()
            .chain(report.chunks(990).map(|it| packed(&[&[1_u8][..], it].concat())))
            .chain([b"0000".into()])
            .flatten()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(lines: &[String]) -> Vec<u8> {
        lines
            .iter()
            .flat_map(|it| if it.is_empty() { b"0000".into() } else { packed(it.as_bytes()) })
            .collect()
    }

    #[test]
    fn a_push_is_described_and_found_by_its_refs() {
        let [none, old, new] = ["0", "3", "9"].map(|it| it.repeat(40));
        let body = lines(&[
            format!("{old} {new} refs/heads/main\0 side-band-64k"),
            format!("{old} {none} refs/tags/v1"),
            String::new(),
        ]);
        let push = Push::read(&body).unwrap();
        assert_eq!(
            push.describe(),
            "push main, 3333333 to 9999999; delete the tag v1, which is at 3333333"
        );
        assert_eq!((0..body.len()).find_map(|end| Push::read(&body[..end])), None);

        let finding = |refs: &[String]| {
            push.finding(&lines(
                &[&["# service=git-receive-pack\n".into(), String::new()], refs, &[String::new()]]
                    .concat(),
            ))
        };
        assert_eq!(finding(&[format!("{new} refs/heads/main\0a b\n")]), Some(Finding::Applied));
        assert_eq!(
            finding(&[format!("{old} refs/heads/main\n"), format!("{old} refs/tags/v1\n")]),
            Some(Finding::NotApplied)
        );
        assert_eq!(finding(&[format!("{old} refs/heads/main\n")]), None);
        assert_eq!(push.finding(b"<html>"), None);

        let outcomes = [push.report(&body, true, "a"), push.report(&body, false, "a"), Vec::new()]
            .map(|it| push.outcome(&it).0);
        assert_eq!(outcomes, [Outcome::Succeeded, Outcome::Failed, Outcome::Unknown]);
    }
}
