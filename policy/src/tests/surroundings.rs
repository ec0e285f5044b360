//! Links, wildcards and worktrees, on a disk that is a list of paths.

use super::*;
use crate::Disk;

struct Listed {
    files: &'static [&'static str],
    links: &'static [(&'static str, &'static str)],
}

impl Disk for Listed {
    fn real(&self, path: &str) -> Option<String> {
        let step = |so_far: String, name| {
            let next = crate::path::plain(&format!("{so_far}/{name}"));
            self.links
                .iter()
                .find(|(link, _)| *link == next)
                .map_or(next, |(_, real)| real.to_string())
        };
        Some(path.split('/').fold(String::new(), step))
    }

    fn names_in(&self, folder: &str, _: usize) -> Vec<String> {
        let folder = self.real(folder).unwrap() + "/";
        let paths = self.files.iter().chain(self.links.iter().map(|(link, _)| link));
        paths.filter_map(|it| Some(it.strip_prefix(&folder)?.split('/').next()?.into())).collect()
    }

    fn is_other_repository(&self, folder: &str) -> bool {
        folder.ends_with("/vendor")
    }
}

const DISK: Listed = Listed {
    files: &[
        "/home/ada/app/dist/a.js",
        "/home/ada/app/conf/opencode.json",
        "/home/ada/app/tls/a.pem",
    ],
    links: &[
        ("/home/ada/app/notes", "/srv/notes"),
        ("/home/ada/app/docs/key", "/home/ada/.aws/credentials"),
        ("/home/ada/.ssh", "/home/ada/app/dotfiles/ssh"),
    ],
};

fn verdict(policy: &Policy, call: ToolUse, worktrees: &[&str]) -> Verdict {
    let known = Surroundings {
        worktrees: worktrees.iter().map(|it| it.to_string()).collect(),
        moved: [("~/.codex".into(), "/srv/codex".into())].into(),
        ..Surroundings::default()
    };
    // The daemon has only what was written down.
    let written = json!(known.survey(&call, &policy.protected_paths(), &DISK));
    policy
        .judge(Case {
            call: &call,
            surroundings: &serde_json::from_value(written).unwrap(),
            session: None,
        })
        .verdict
}

#[test]
fn a_rule_holds_under_either_name_of_a_link_and_for_what_a_wildcard_matches() {
    let policy = extended(Preset::Strict, &[json!({"decision": "allow", "command": "rm"})]);
    for (command, expected) in [
        ("cat notes/a.md", Ask),
        ("cat notes/../a.md", Ask),
        ("cd notes && ls", Ask),
        ("cat docs/key", Deny),
        ("cat docs/*", Deny),
        ("for file in docs/*; do cat \"$file\"; done", Deny),
        ("cat dotfiles/ssh/config", Deny),
        ("cat /srv/codex/auth.json", Deny),
        ("rm -rf dist/*", Allow),
        ("rm conf/*", Deny),
        ("cat */*.js", Pass),
        ("cat tls/*", Ask),
        ("cd vendor && git status", Ask),
        ("git -C vendor status", Ask),
    ] {
        assert_eq!(verdict(&policy, shell(command), &[]), expected, "{command}");
    }
    let guarded = extended(Preset::Guarded, &[]);
    assert_eq!(verdict(&guarded, shell("rm notes"), &[]), Pass);
    assert_eq!(verdict(&guarded, shell("rm -r notes/"), &[]), Ask);
}

#[test]
fn a_search_asks_only_if_its_pattern_singles_a_secret_out() {
    for (pattern, expected) in [
        (".en*", Ask),
        ("*.{go,p?m}", Ask),
        ("**/id_*", Ask),
        ("**/*", Allow),
        ("*test*", Allow),
        ("*.*", Allow),
    ] {
        assert_eq!(
            verdict(&starter(), tool("Grep", ToolKind::Read, &[".", pattern]), &[]),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn a_rule_holds_in_every_subfolder_and_worktree_but_a_home_is_no_project() {
    let rules = json!([{"decision": "allow", "path": "**"}, {"decision": "deny", "path": ["db/migrations/**", "own/**"]}]);
    let (policy, tops) = (policy("ask", rules), ["/home/ada/app", "/home/ada/fix"]);
    let write = |path, tops| {
        verdict(
            &policy,
            ToolUse { root: "/home/ada/app/db".into(), ..tool("Write", ToolKind::Write, &[path]) },
            tops,
        )
    };
    for top in tops {
        assert_eq!(write(format!("{top}/db/a").leak(), &tops[..]), Allow);
        assert_eq!(write(format!("{top}/src/a").leak(), &tops), Ask);
        assert_eq!(write(format!("{top}/db/migrations/a").leak(), &tops), Deny);
        assert_eq!(write(format!("{top}/db/own/a").leak(), &tops), Deny);
    }
    assert_eq!(write("/home/ada/other/a", &tops), Ask);
    assert_eq!(write("/home/ada/other/a", &["/home/ada"]), Ask);
}
