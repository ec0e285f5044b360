//! Compares each part of a call with the rules, and keeps the strictest result.

use checkrein_events::event::Decision;
use checkrein_events::visible;

use super::path::{self, BaseFolders};
use super::rule::{Part, Rule};
use super::{Judgement, Policy, ToolKind, ToolUse, shell};

const MAX_PATH_BYTES: usize = 4096;
/// The bytes that may be examined for one call, so that no input makes judging slow.
const MAX_WORK: usize = 512 * 1024;
/// Added for each thing that is examined, so that many tiny parts also use up [`MAX_WORK`].
const LEAST_WORK: usize = 32;

pub(super) fn call(policy: &Policy, call: &ToolUse) -> Judgement {
    let usable = |folder| Some(folder).filter(|f: &&str| f.len() <= MAX_PATH_BYTES);
    let names = |folder| usable(folder).and_then(path::absolute);
    let root = names(&call.root);
    let located = root.is_some() && names(&call.cwd).is_some() && call.tool.len() <= MAX_PATH_BYTES;
    let home = call.home.as_deref().and_then(names);
    let bases = BaseFolders { root: root.unwrap_or_default(), home };
    let mut judge =
        Judge { policy, tool: &call.tool, bases: &bases, work_left: MAX_WORK, strictest: None };

    judge.restrict(call.kind, Part::Tool);
    if !located {
        judge.unclear("a call without a usable tool name, project or working folder");
    }
    for path in &call.paths {
        judge.file(call.kind, &call.cwd, path);
    }
    match (&call.command, call.kind) {
        (Some(command), _) => shell::judge(&mut judge, command, &call.cwd),
        (None, ToolKind::Shell) => judge.unclear("a shell call without a command"),
        (None, _) if !call.paths.is_empty() => {}
        (None, ToolKind::Read) => judge.file(call.kind, &call.cwd, "."),
        (None, ToolKind::Write) => judge.unclear("a write without a path"),
        (None, _) => judge.decide(call.kind, Part::Tool),
    }
    judge.strictest.unwrap_or_else(|| Judgement {
        decision: policy.default.max(Decision::Ask),
        reason: "cannot judge an empty command".to_owned(),
    })
}

pub(super) struct Judge<'a> {
    policy: &'a Policy,
    tool: &'a str,
    pub bases: &'a BaseFolders<'a>,
    work_left: usize,
    strictest: Option<Judgement>,
}

impl Judge<'_> {
    /// The strictest rule that matches decides, or else the default.
    pub fn decide(&mut self, kind: ToolKind, part: Part) {
        if !self.apply(kind, part, |_| true) {
            self.by_default(kind, part);
        }
    }

    /// Applies only the rules that ask or deny.
    pub fn restrict(&mut self, kind: ToolKind, part: Part) {
        self.apply(kind, part, |rule| rule.decision != Decision::Allow);
    }

    pub fn by_default(&mut self, kind: ToolKind, part: Part) {
        let (decision, tool) = (self.policy.default, self.tool);
        self.raise(decision, || {
            format!("the default {} {}", verb(decision), describe(tool, kind, part))
        });
    }

    /// Notes a part that cannot be understood. A person is then asked, unless the default or a rule denies the call.
    pub fn unclear(&mut self, what: &str) {
        self.raise(self.policy.default.max(Decision::Ask), || format!("cannot judge {what}"));
    }

    /// Judges a path that is certain to be used.
    pub fn file(&mut self, kind: ToolKind, cwd: &str, path: &str) {
        if let Some(names) = self.resolve(self.bases, cwd, path) {
            self.decide(kind, Part::File { names: &names, has_wildcard: false });
        }
    }

    /// Judges a command's argument, which may or may not be a path. Inside the project, only rules that name a path and
    /// that ask or deny apply to it.
    pub fn argument(&mut self, kind: ToolKind, cwd: &str, path: &str, has_wildcard: bool) {
        let Some(names) = self.resolve(self.bases, cwd, path) else { return };
        let part = Part::File { names: &names, has_wildcard };
        if names.starts_with(&self.bases.root) {
            self.apply(kind, part, |rule| {
                rule.decision != Decision::Allow && !rule.paths.is_empty()
            });
        } else if path != "/dev/null" {
            self.decide(kind, part);
        }
    }

    /// Counts `bytes` against [`MAX_WORK`]. Once that is used up, this marks the call as unclear and returns false.
    pub fn spend_work(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(bytes + LEAST_WORK);
        if self.work_left == 0 {
            self.unclear("a call with so many parts");
        }
        self.work_left > 0
    }

    fn resolve<'p>(
        &mut self,
        bases: &'p BaseFolders,
        cwd: &'p str,
        path: &'p str,
    ) -> Option<path::Names<'p>> {
        if !self.spend_work(cwd.len() + path.len()) {
            return None;
        }
        let usable = path.len() <= MAX_PATH_BYTES && !path.contains('\0');
        let names = usable.then(|| bases.resolve(cwd, path)).flatten();
        if names.is_none() {
            self.unclear(&format!("the path `{}`", shown(path)));
        }
        names
    }

    /// Whether any of the `chosen` rules matched.
    fn apply(&mut self, kind: ToolKind, part: Part, chosen: impl Fn(&Rule) -> bool) -> bool {
        let (policy, tool, bases) = (self.policy, self.tool, self.bases);
        let mut matched = false;
        for (index, rule) in policy.rules.iter().enumerate() {
            if chosen(rule) && rule.matches(tool, kind, part, bases) {
                matched = true;
                self.raise(rule.decision, || {
                    let name = match &rule.name {
                        Some(name) => format!("the rule \"{}\"", shown(name)),
                        None => format!("rules[{index}]"),
                    };
                    format!("{name} {} {}", verb(rule.decision), describe(tool, kind, part))
                });
            }
        }
        matched
    }

    fn raise(&mut self, decision: Decision, reason: impl FnOnce() -> String) {
        if self.strictest.as_ref().is_none_or(|so_far| decision > so_far.decision) {
            self.strictest = Some(Judgement { decision, reason: reason() });
        }
    }
}

fn verb(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "allows",
        Decision::Ask => "asks about",
        Decision::Deny => "denies",
    }
}

/// Leaves out a command's later arguments, which may be long or secret.
fn describe(tool: &str, kind: ToolKind, part: Part) -> String {
    match part {
        Part::Tool => format!("the tool `{}`", shown(tool)),
        Part::Command(words) => {
            let start: Vec<&str> = words.iter().take(2).map(|word| &*word.text).collect();
            let more = if words.len() > start.len() { " …" } else { "" };
            format!("`{}{more}`", shown(&start.join(" ")))
        }
        Part::File { names, .. } => {
            let action = match kind {
                ToolKind::Read => "reading",
                ToolKind::Write => "writing",
                _ => "using",
            };
            format!("{action} `{}`", shown(&path::joined(names)))
        }
    }
}

fn shown(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", visible(&text[..end])),
        None => visible(text).into_owned(),
    }
}
