//! What an approval covers.

use serde::{Deserialize, Serialize};

use crate::{Hash, MissionId, Name, Timestamp, codec};

/// The part of a step that policy looks at. The step's arguments are content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// The capability that the step uses.
    pub capability: Name,
    /// What the step starts, for adapters that start programs. A grant can limit it.
    pub program: Option<String>,
}

impl Action {
    /// Whether `entry`, of a list of allowed programs, admits this action's.
    ///
    /// The program of a `request` is its method and path, and there an entry can be [a pattern](request_matches).
    #[doc(hidden)]
    pub fn is_admitted_by(&self, entry: &str) -> bool {
        self.program.as_deref().is_none_or(|program| {
            program == entry || self.capability == *"request" && request_matches(entry, program)
        })
    }
}

/// Whether `request`, such as `POST /a/b`, fits `pattern`, such as `POST|PUT /a/*`.
///
/// A `*` is any method, or any one part of the path. A last part `**` is all that follows, or nothing.
#[doc(hidden)]
pub fn request_matches(pattern: &str, request: &str) -> bool {
    let Some(((methods, wanted), (method, path))) =
        pattern.split_once(" /").zip(request.split_once(" /"))
    else {
        return false;
    };
    if !methods.split('|').any(|it| it == "*" || it.eq_ignore_ascii_case(method)) {
        return false;
    }
    // A server may decode a slash, and so find several parts in one.
    let is_one =
        |part: &str| !["%2f", "%5c", "%25"].iter().any(|it| part.to_ascii_lowercase().contains(it));
    let (mut wanted, mut parts) = (wanted.split('/').peekable(), path.split('/'));
    while let Some(part) = wanted.next() {
        match (part, parts.next()) {
            ("**", _) if wanted.peek().is_none() => return true,
            ("*", Some(given)) if !given.is_empty() && is_one(given) => {}
            (_, given) if given == Some(part) => {}
            _ => return false,
        }
    }
    parts.next().is_none()
}

/// How a mission's steps are chosen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// These steps, in order.
    Fixed(Vec<Action>),
    /// Steps picked one at a time, within bounds.
    Open {
        /// The most turns.
        turns: u32,
        /// The capabilities that a step may use.
        capabilities: Vec<Name>,
        /// The programs that a step may start. `None` leaves that to the grant.
        programs: Option<Vec<String>>,
    },
}

impl Shape {
    /// The capabilities that the mission may use, some perhaps more than once.
    pub fn capabilities(&self) -> Vec<&Name> {
        match self {
            Self::Fixed(steps) => steps.iter().map(|step| &step.capability).collect(),
            Self::Open { capabilities, .. } => capabilities.iter().collect(),
        }
    }

    /// The most turns that the mission can take.
    pub fn turns_max(&self) -> u32 {
        match self {
            Self::Fixed(steps) => u32::try_from(steps.len()).unwrap_or(u32::MAX),
            Self::Open { turns, .. } => *turns,
        }
    }
}

/// A mission's terms. With the commitment to its [`Plan`](crate::content::Plan) they make its digest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// The mission.
    pub mission: MissionId,
    /// The account that it acts on.
    pub account: Name,
    /// The agent that it acts for, or `None` for the operator.
    pub agent: Option<Name>,
    /// No turn is sent at or after this time, and running work is stopped.
    pub deadline: Timestamp,
    /// A pilot may use capabilities that are not yet certified.
    pub pilot: bool,
    /// Approval also issues a grant that serves this mission alone.
    pub own_grant: bool,
    /// Its steps or bounds.
    pub shape: Shape,
}

impl Terms {
    /// The digest that an operator approves.
    pub fn digest(&self, plan_commitment: Hash) -> Hash {
        Hash::of("checkrein mission 1", &[&codec::encode(self), &plan_commitment.0])
    }
}
