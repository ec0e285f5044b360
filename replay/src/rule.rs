//! The rules that a log is held to.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($name:ident $label:literal $description:literal;)*) => {
        /// One thing that must be true of a log.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $description] #[serde(rename = $label)] $name,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The rule's stable name, as JSON and people see it.
            pub fn label(self) -> &'static str {
                match self { $(Self::$name => $label,)* }
            }

            /// What the rule requires, in one line.
            pub fn description(self) -> &'static str {
                match self { $(Self::$name => $description,)* }
            }
        }
    };
}

rules! {
    Record "record" "Each record matches its hash and decodes.";
    UnknownEvent "unknown-event" "Each record has a format and kind that this release can check.";
    Content "content" "Content that is present matches its commitment.";
    ContentMissing "content-missing" "Content is absent only if it was erased or is marked lost, or all is withheld.";
    Chain "chain" "Each record has the next position and names the hash of the one before.";
    Checkpoint "checkpoint" "The log begins with the very events that an operator's checkpoint signed.";
    LogIdentity "log-identity" "The log's id and partition never change.";
    Epoch "epoch" "A log begins with a writer's start, and the epoch rises at each start only.";
    StreamLink "stream-link" "Each event names the one before it in its stream.";
    OperatorOnly "operator-only" "Only an operator enrols, grants, approves or otherwise decides, but for an owner's part in a task.";
    AgentIdentity "agent-identity" "An agent acts only on its own work, and never grants.";
    OperatorKey "operator-key" "Only a live key signs: the first, an endorsed one or a restorer's.";
    Signature "signature" "Each signature is valid for its statement.";
    Enrolment "enrolment" "An account is enrolled once, before anything names it.";
    GrantIssue "grant-issue" "A grant has a new id, and a mission's own grant is one it asked for.";
    GrantLive "grant-live" "A grant is used only while it is neither revoked nor expired.";
    GrantScope "grant-scope" "A grant covers the account, agent, mission, actions and reads that use it.";
    MissionOrder "mission-order" "Each proposal has a greater mission id than the one before.";
    Digest "digest" "A proposal's digest covers its terms and a plan that fits them.";
    Lifecycle "lifecycle" "A mission's events come in a legal order, and name its own account.";
    Approval "approval" "A mission runs only under an approval of its digest, in this log.";
    Expiry "expiry" "An approval ends within its deadline and grant, and neither it, a task nor a tool call's question is used after its end.";
    Lease "lease" "An account, or each lane of it, has one lease holder, and only the holder takes turns.";
    LeaseOrder "lease-order" "Missions whose lanes overlap take the lease in the order in which they started.";
    TurnOrder "turn-order" "Turns are numbered in order, one at a time, and each ends once.";
    Budget "budget" "No budget of turns, reads, calculations or messages is exceeded.";
    Action "action" "A turn takes the next fixed step, or stays within the open bounds.";
    Screening "screening" "A step becomes a turn only if its screening allowed it.";
    Stop "stop" "No turn is intended after a stop, a stop settles only after the end, and a stop of other work says who asked.";
    StopAll "stop-all" "No turn, read, calculation, tool call, release or session begins under stop-all, nor a turn of a mission it reached.";
    ReliedOn "relied-on" "An intent names the true versions of the streams it relied on.";
    Connection "connection" "A login is used only while it is connected in the current epoch.";
    Certification "certification" "Live missions use only capabilities that a pilot has proved.";
    Restart "restart" "A restart resumes no mission, and leaves any open turn, calculation or session unknown.";
    Restore "restore" "A restore stops dispatch and ends open missions as unknown before all else, and no tool call's approval or unfinished task outlasts it.";
    Ending "ending" "A mission's ending agrees with its turns and its stop, and a calculation's or session's with its stop.";
    Cessation "cessation" "A stop is verified only if nothing was sent, or rest was seen after.";
    Quarantine "quarantine" "An unknown quarantines its lane or its account, and nothing is then sent to it.";
    Reconciliation "reconciliation" "Only evidence or a signed decision lifts a quarantine.";
    Erasure "erasure" "An erasure names earlier events, and work is erased once, when it is over.";
    Research "research" "A research turn's events come in a legal order, each asked for by the right party.";
    Policy "policy" "A policy commits to its text, and a tool call names its agent's current one.";
    ToolCall "tool-call" "A tool call's events come in a legal order, and one that asks is released once, after approval.";
    Session "session" "A session begins once, is stopped only while it is open, and the runtime ends it once.";
    Owner "owner" "A task has two owners with sound keys, and goes on only while both are bound as it says.";
    Task "task" "A task is enrolled once by its requester, cancelled only by those who may, and nothing follows its end.";
    Message "message" "A message is its sender's, new, next in order, in its place in the task, and the only one held.";
    TaskApproval "task-approval" "Each stage of a held message is decided once, by the owner whose stage it is.";
    TaskMission "task-mission" "A task's mission is one prompt, proposed with its message and approved by the worker's owner after both approvals.";
    Acceptance "acceptance" "Only the requester's owner accepts, and only the result that was delivered.";
    Recompute "recompute" "A calculation that is run again gives its recorded result.";
    Refusal "refusal" "A refusal names its caller, is short and has no content, and a repeat counts one of the same epoch.";
    Salvage "salvage" "Only a restore records a loss, and lost events leave no account, grant or proposal usable.";
    Role "role" "A key signs and asks for only what its role allows, and a log always has an administrator.";
    Quorum "quorum" "A mission has the signatures of as many people as its grant needs, and not its proposer's if that is barred.";
    Standing "standing" "A standing approval covers only missions that fit its bounds, within its count and totals, while it is live.";
    Actor "actor" "A host's actor begins with an event, commits to its content, names only a mission just proposed, and has no event after its erasure.";
    Pruning "pruning" "A pruned log keeps exactly the events that its summary was signed for, and all changes of keys and policies.";
    Signer "signer" "Each key that signs is one that the auditor trusts, or is vouched for by one.";
    Judgement "judgement" "No tool call was treated more leniently than its policy says.";
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.label())
    }
}
