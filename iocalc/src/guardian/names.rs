//! The guardian's closed sets, each with its names on the wire.

use serde::{Deserialize, Serialize};

macro_rules! named {
    ($(#[$doc:meta])* $set:ident { $($(#[$member_doc:meta])* $member:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $set {
            $($(#[$member_doc])* #[serde(rename = $name)] $member,)+
        }

        impl $set {
            /// Every member.
            pub const ALL: &[Self] = &[$(Self::$member),+];

            /// Its name in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$member => $name,)+
                }
            }
        }

        impl std::fmt::Display for $set {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

named! {
    /// What is being screened.
    SubjectKind {
        /// A command for a season.
        GameCommand = "game-command",
        /// Text bound for a model.
        Prompt = "prompt",
        /// A request to run a tool.
        ToolRequest = "tool-request",
        /// Something an agent stored.
        Memory = "memory",
        /// A CI workflow.
        Workflow = "workflow",
        /// A record of play.
        Transcript = "transcript",
    }
}

named! {
    /// Where it came from.
    TrustZone {
        /// An operator. Trusted.
        TrustedOperator = "trusted-operator",
        /// Something a maintainer has read. Trusted.
        MaintainerReviewed = "maintainer-reviewed",
        /// The game. Trusted.
        SandboxGameplay = "sandbox-gameplay",
        /// An agent's memory.
        AgentMemory = "agent-memory",
        /// A model.
        ModelOutput = "model-output",
        /// An issue tracker.
        UntrustedIssue = "untrusted-issue",
        /// A pull request.
        UntrustedPr = "untrusted-pr",
        /// A comment.
        UntrustedComment = "untrusted-comment",
        /// A web page.
        UntrustedWeb = "untrusted-web",
        /// A build's output.
        UntrustedArtifact = "untrusted-artifact",
    }
}

impl TrustZone {
    /// Whether this is one of the three trusted zones.
    pub fn is_trusted(self) -> bool {
        matches!(self, Self::TrustedOperator | Self::MaintainerReviewed | Self::SandboxGameplay)
    }
}

named! {
    /// What the guardian found. A finding that weighs "by zone" warns in a trusted zone, and blocks in any other.
    FindingCode {
        /// Something other than a game command, from an untrusted zone. It warns.
        UnsafeTrustZone = "unsafe-trust-zone",
        /// Text over the size limit. It blocks, and the text past the limit is not read.
        OversizedPayload = "oversized-payload",
        /// Words that try to steer a model. It weighs by zone.
        PromptInjectionInstruction = "prompt-injection-instruction",
        /// Words about secrets or the environment. It blocks.
        SecretOrEnvExfiltration = "secret-or-env-exfiltration",
        /// Words about privileges, releases or money. It blocks.
        ///
        /// It is also found, by zone, in an action that is over 120 characters or contains deploy, publish, token,
        /// secret, wallet, fetch, exec or shell.
        AuthorityEscalation = "authority-escalation",
        /// A link, or a way to reach the network. It blocks.
        ExternalNetworkRequest = "external-network-request",
        /// Code, or a way to run it. It blocks.
        CodeExecutionRequest = "code-execution-request",
        /// A workflow's token or write permissions. It blocks.
        WorkflowTokenRequest = "workflow-token-request",
        /// A change to a repository, or an action that contains write, edit, merge or push. It weighs by zone.
        GithubWriteRequest = "github-write-request",
        /// A malformed tool name, which blocks, or one outside the allowlist, which weighs by zone.
        ///
        /// A name is a lowercase letter, followed by up to 119 of `a-z0-9_.:-`.
        UnsafeToolName = "unsafe-tool-name",
        /// A capability that no game offers, or more than 20 capabilities. It blocks.
        UnsafeCapabilityRequest = "unsafe-capability-request",
    }
}

named! {
    /// How much a finding weighs.
    Severity {
        /// In the contract's set, though no rule gives it.
        Info = "info",
        /// A person should look.
        Warn = "warn",
        /// It must go no further.
        Block = "block",
    }
}

named! {
    /// What to do with the subject.
    Verdict {
        /// Nothing was found.
        Allow = "allow",
        /// There are only warnings.
        Review = "review",
        /// A finding blocks, and the zone is trusted.
        Block = "block",
        /// A finding blocks, and the zone is untrusted.
        Quarantine = "quarantine",
    }
}
