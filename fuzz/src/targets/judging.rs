//! What the targets for the policy and the shell grammar share.

use checkrein_policy::{Case, Judgement, Policy, Surroundings, ToolKind, ToolUse};

pub fn read(text: &str) -> Option<Policy> {
    Policy::read_draft(&toml::from_str(text).ok()?, None).ok()
}

/// `text` is a shell call's command, and any other call's path.
pub fn judge(policy: &Policy, kind: ToolKind, text: &str) -> Judgement {
    let is_command = kind == ToolKind::Shell;
    let call = ToolUse {
        tool: "Tool".into(),
        kind,
        command: is_command.then(|| text.into()),
        paths: Vec::from_iter((!is_command).then(|| text.into())),
        cwd: "/home/ada/app".into(),
        root: "/home/ada/app".into(),
        home: Some("/home/ada".into()),
        arguments: Default::default(),
    };
    policy.judge(Case { call: &call, surroundings: &Surroundings::default(), session: None })
}
