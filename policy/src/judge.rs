//! Compares each part of a call with the rules, and keeps the strictest result.

use serde_json::Value;

use crate::argument::{Fit, shown};
use crate::part::{Access, CommandPart, FilePart, Part};
use crate::rule::{Context, Rule};
use crate::{Finding, Judgement, Policy, ToolKind, Verdict, glob, path, similar};

/// More rules than this would be too many to read before signing them.
const SIMILAR_RULES_MAX: usize = 4;

/// What decided one part.
enum Ground<'a> {
    Rule(usize, &'a Rule),
    Default,
    Unjudged(&'a str),
}

pub(crate) struct Judge<'a> {
    policy: &'a Policy,
    context: &'a Context<'a>,
    /// The rules that are in force, each with its index.
    rules: Vec<(usize, &'a Rule)>,
}

struct Ruling<'a> {
    verdict: Verdict,
    ground: Ground<'a>,
    /// The rules that ask about the part and that no rule answers.
    asking: Vec<&'a Rule>,
    is_outward: bool,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, context: &'a Context<'a>) -> Self {
        let rules = policy.rules.iter().enumerate().filter(|(_, rule)| rule.is_in_force(context));
        Self { policy, context, rules: rules.collect() }
    }

    pub fn call(&self, parts: &'a [Part]) -> Judgement {
        let rulings =
            Vec::from_iter(parts.iter().filter_map(|part| Some((part, self.part(part)?))));
        // Of equally strict parts, the first that a rule speaks of explains the call best.
        let rank = |ruling: &Ruling| {
            (ruling.verdict, ruling.verdict == Verdict::Ask && !ruling.asking.is_empty())
        };
        let Some((part, strictest)) = rulings.iter().rev().max_by_key(|(_, ruling)| rank(ruling))
        else {
            let (verdict, reason) = (self.policy.unclear, "cannot judge an empty command".into());
            return Judgement { verdict, reason, is_outward: false, similar: Vec::new() };
        };
        let asked = rulings.iter().filter(|(_, ruling)| ruling.verdict == Verdict::Ask);
        Judgement {
            verdict: strictest.verdict,
            reason: self.reason(part, strictest),
            is_outward: rulings.iter().any(|(_, ruling)| ruling.is_outward),
            similar: if strictest.verdict == Verdict::Ask {
                self.similar(asked).unwrap_or_default()
            } else {
                Vec::new()
            },
        }
    }

    pub fn findings(&self, parts: &'a [Part]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (part, ruling) in parts.iter().filter_map(|part| Some((part, self.part(part)?))) {
            let finding = Finding { verdict: ruling.verdict, reason: self.reason(part, &ruling) };
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        findings
    }

    /// `None` if the part needs no rule, and none objects to it.
    fn part(&self, part: &'a Part) -> Option<Ruling<'a>> {
        let unjudged = |verdict, what| Ruling {
            verdict,
            ground: Ground::Unjudged(what),
            asking: Vec::new(),
            is_outward: false,
        };
        let needs_rule = match part {
            Part::Unclear(what) => return Some(unjudged(self.policy.unclear, what)),
            Part::Unknown(what) => return Some(unjudged(self.policy.unknown(), what)),
            Part::Tool { is_whole } => *is_whole,
            Part::Command(command) => !command.needs_no_rule,
            Part::File(file) => {
                !file.is_argument || !self.context.places.is_in_project(&path::names(&file.path))
            }
        };
        // Inside the project, only a rule that names a path can object to an argument.
        let applies = |rule: &Rule| {
            needs_rule
                || !rule.loosens() && (!matches!(part, Part::File(_)) || !rule.paths.is_empty())
        };
        let is_carried =
            !self.context.gateways.origins.is_empty() && self.context.gateways.carry(part);
        let is_left_to_gateway =
            |rule: &Rule| is_carried && rule.is_outward && rule.verdict == Verdict::Ask;
        let fits = self
            .rules
            .iter()
            .filter(|(_, rule)| applies(rule) && !is_left_to_gateway(rule))
            .map(|&(index, rule)| (index, rule, rule.fit(part, self.context)));
        let fitting = Vec::from_iter(fits.filter(|(.., fit)| *fit > Fit::No));
        let is_outward = fitting.iter().any(|(_, rule, _)| rule.is_outward);

        let answers = |rule: &Rule, asking: &Rule| {
            rule.despite
                .iter()
                .any(|it| glob::matches(it, asking.name.as_deref().unwrap_or_default()))
        };
        let is_answered = |asking: &Rule| {
            let mut loosening = self.rules.iter().filter(|(_, rule)| answers(rule, asking));
            asking.verdict == Verdict::Ask
                && loosening.any(|(_, rule)| rule.fit(part, self.context) == Fit::Yes)
        };
        let standing = Vec::from_iter(fitting.iter().filter(|(_, rule, _)| !is_answered(rule)));
        // A rule that only may match asks, even if it would deny.
        let verdict = |rule: &Rule, fit: Fit| {
            if fit == Fit::Maybe { Verdict::Ask.max(self.policy.default) } else { rule.verdict }
        };
        // A rule of the user's own that allows outranks one that only passes.
        let rank = |verdict| if verdict == Verdict::Pass { None } else { Some(verdict) };
        let asking = standing
            .iter()
            .filter(|(_, rule, _)| !rule.loosens())
            .map(|(_, rule, _)| *rule)
            .collect();
        let deciding = standing.iter().rev().max_by_key(|(_, rule, fit)| rank(verdict(rule, *fit)));
        let (verdict, ground) = match (deciding, part) {
            (Some(&&(index, rule, fit)), _) => (verdict(rule, fit), Ground::Rule(index, rule)),
            (None, _) if !needs_rule => return None,
            (None, Part::Command(CommandPart { has_assignment: true, .. }))
                if self.policy.unknown() > self.policy.default =>
            {
                (self.policy.unknown(), Ground::Unjudged("a variable assignment"))
            }
            (None, _) => (self.policy.default, Ground::Default),
        };
        // A wrapper gets at least the default, unless a rule spells out what it runs.
        let is_wrapped = matches!(part, Part::Command(command) if command.start > 0);
        match verdict {
            Verdict::Ask if is_wrapped && self.policy.default == Verdict::Deny => {
                Some(Ruling { verdict: Verdict::Deny, ground: Ground::Default, asking, is_outward })
            }
            _ => Some(Ruling { verdict, ground, asking, is_outward }),
        }
    }

    fn reason(&self, part: &Part, Ruling { verdict, ground, .. }: &Ruling) -> String {
        let who = match ground {
            Ground::Unjudged(what) => return format!("cannot judge {what}"),
            Ground::Default => "the default".into(),
            Ground::Rule(_, Rule { name: Some(name), .. }) => {
                format!("the rule \"{}\"", shown(name))
            }
            Ground::Rule(index, _) => format!("rules[{index}]"),
        };
        format!("{who} {} {}", verdict.verb(), describe(self.context.tool, part))
    }

    /// The rules that would allow each of the parts that ask, if every one of them can have a rule.
    fn similar<'r>(
        &self,
        asked: impl Iterator<Item = &'r (&'a Part, Ruling<'a>)>,
    ) -> Option<Vec<Value>>
    where
        'a: 'r,
    {
        let mut rules = Vec::new();
        for (part, Ruling { asking, .. }) in asked {
            // A statement for a database is not among the words that a rule could name.
            if matches!(part, Part::Command(command) if command.needs_no_rule) {
                return None;
            }
            let rule = similar::rule(part, asking, self.context)?;
            if !rules.contains(&rule) {
                rules.push(rule);
            }
            if rules.len() > SIMILAR_RULES_MAX {
                return None;
            }
        }
        Some(rules)
    }
}

/// Leaves out a command's later arguments, which may be long or secret.
fn describe(tool: &str, part: &Part) -> String {
    match part {
        Part::Command(CommandPart { words, start, plain, .. }) => {
            // The rule may be about the wrapper, as with `sudo`.
            let wrapper = words[..*start].iter().find(|word| !word.text.contains('='));
            let wrapper = wrapper.map(|word| format!("{} … ", word.text)).unwrap_or_default();
            let words = plain.as_deref().unwrap_or(&words[*start..]);
            let first: Vec<&str> = words.iter().take(2).map(|word| &*word.text).collect();
            let more = if words.len() > first.len() { " …" } else { "" };
            format!("`{}{more}`", shown(&(wrapper + &first.join(" "))))
        }
        Part::File(FilePart { access, path, .. }) => {
            let action = match access {
                Access::Kind(ToolKind::Read) => "reading",
                Access::Kind(ToolKind::Write) => "writing",
                Access::Delete => "deleting",
                Access::Kind(_) => "using",
            };
            format!(
                "{action} `{}`",
                shown(path.strip_prefix('/').filter(|it| it.starts_with('\0')).unwrap_or(path))
            )
        }
        _ => format!("the tool `{}`", shown(tool)),
    }
}
