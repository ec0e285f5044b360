//! The grammar beside real shells. Each generated command line runs in an empty folder, where `effect` only leaves a file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::*;

const SHELLS: [&str; 3] = ["bash", "zsh", "dash"];

/// Ways to write the command.
const EFFECTS: &[&str] = &[
    "effect go",
    "'effect' \"go\"",
    "ef\\fect g''o",
    "eff\\\nect go",
    "A=b effect go",
    "env -u A effect go",
    "timeout 5 effect go",
    "effect {go,a}",
    "a=go; effect $a",
    "p=effect; \"$p\" go",
    "effect </dev/null go 2>&1",
    "echo go | xargs effect",
    "command effect go",
    "for a in b go; do effect $a; done",
    "effect $(echo go)",
    "effect $'go'",
    "find . -maxdepth 0 -exec effect go \\;",
];
/// Places in which a shell runs the command that stands for `_`.
const RUNS: &[&str] = &[
    "true; _",
    "true && _",
    "false || _",
    "true | { _\n}",
    "(_\n)",
    "! { _\n}",
    "echo $(\n_\n)",
    "echo \"a$(\n_\n)\"",
    "a=$(\n_\n)",
    "if true; then _\nfi",
    "if false; then :; elif _\nthen :; fi",
    "for b in 1; do _\ndone",
    "while _\ndo break; done",
    "case a in b) ;; a) _\n;; esac",
    "echo $(case a in (a) _\n;; esac)",
    "f() { _\n}; f",
    "cat <<E#\n $(\n_\n)\nE#\n:",
    "cat <<'E#'\n')\"`\nE#\n_",
    "echo ${u:-$(\n_\n)}",
    "echo \"${u:-\"$(\n_\n)\"}\"",
    "echo $(( $(\n_\n) + 1 ))",
    "cat <(\n_\n)",
    "# it's\n_",
    "echo a#b \\' \"'\" '\"'; _",
    "{ _\n} & wait",
    "[ -n \"$(\n_\n)\" ]",
    "cat <<<\"$(\n_\n)\"",
    "echo a >/dev/null$(\n_\n)",
    "echo \"$(cat <<'E#'\nit's (\nE#\n)\"; _",
    "sh <<'E#'\n_\nE#\n:",
];
/// Places in which it is only text.
const TEXTS: &[&str] =
    &["cat <<'T'\n_\nT\n:", "echo \"$(cat <<\\T\n_\nT\n)\"", "cat <<-\"T\"\n\t_\n\tT\n:"];
const NOISE: &[&str] = &[
    "'", "\"", "`", "\\", "\n", " ", "#", "(", ")", "{", "}", "$", ";", "&", "|", "<<T", "\\\n",
    "$((", "${", "=", "!",
];

fn wrap(inner: &str, level: usize, rng: &mut fastrand::Rng) -> String {
    match rng.usize(..12) {
        0 => format!("sh -c '{}'", inner.replace('\'', r"'\''")),
        1 => format!("eval '{}'", inner.replace('\'', r"'\''")),
        2 => {
            format!("echo `{}`", inner.replace('\\', r"\\").replace('`', r"\`").replace('$', r"\$"))
        }
        _ => rng.choice(RUNS).unwrap().replace("E#", &format!("E{level}")).replace('_', inner),
    }
}

fn generated(rng: &mut fastrand::Rng) -> String {
    let effect = rng.choice(EFFECTS).unwrap().to_string();
    (0..rng.usize(..4)).fold(effect, |inner, level| wrap(&inner, level, rng))
}

/// The shells in which `command` has its effect.
fn effective_in(command: &str, folder: &Path) -> Vec<&'static str> {
    let has_effect = |shell: &&str| {
        let mut run = Command::new("timeout");
        run.args(["5", shell, "-c", command]).current_dir(folder).env_clear().env("HOME", folder);
        run.env("PATH", format!("{}/bin:{}", folder.display(), env::var("PATH").unwrap()));
        // Reading the output to its end also waits for whatever went into the background.
        run.stdin(Stdio::null()).output().unwrap();
        fs::remove_file(folder.join("done")).is_ok()
    };
    SHELLS.into_iter().filter(has_effect).collect()
}

fn stage() -> (tempfile::TempDir, Policy) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("bin/effect");
    fs::create_dir(folder.path().join("bin")).unwrap();
    // Another test's child could inherit a file that this process had open for writing, and that file could then not be run.
    let script = r#"printf '#!/bin/sh\n[ "$1" != go ] || : >"$HOME/done"\n' >"$0""#;
    assert!(Command::new("sh").args(["-c", script]).arg(&program).status().unwrap().success());
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(effective_in("effect go", folder.path()), SHELLS);
    let rules = json!([{"decision": "ask", "runs": "effect go", "outward": true}]);
    (folder, policy("pass", rules))
}

fn rounds() -> usize {
    env::var("CHECKREIN_SHELL_ROUNDS").map_or(250, |it| it.parse().unwrap())
}

#[test]
fn an_effect_is_found_wherever_a_real_shell_runs_it_and_not_where_it_is_text() {
    let ((folder, policy), mut rng, mut ran) = (stage(), fastrand::Rng::with_seed(1), 0);
    for round in 0..rounds() {
        let command = generated(&mut rng);
        ran += usize::from(!effective_in(&command, folder.path()).is_empty());
        let judged = policy.of(&shell(&command));
        assert!(judged.is_outward, "{command}\n{judged:?}");
        if round % 5 == 0 {
            let text = rng.choice(TEXTS).unwrap().replace('_', &command);
            assert_eq!(effective_in(&text, folder.path()), [] as [&str; 0], "{text}");
            assert!(!policy.of(&shell(&text)).is_outward, "{text}");
        }
    }
    assert!(ran > rounds() * 9 / 10, "only {ran} had their effect");
}

#[test]
fn a_mangled_command_that_still_has_its_effect_never_passes() {
    let ((folder, policy), mut rng, mut passed) = (stage(), fastrand::Rng::with_seed(2), 0);
    for _ in 0..rounds() * 20 {
        let mut command = generated(&mut rng);
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..command.len());
            command.replace_range(at..at + rng.usize(..2), rng.choice(NOISE).unwrap());
        }
        if policy.of(&shell(&command)).verdict == Pass {
            passed += 1;
            assert_eq!(effective_in(&command, folder.path()), [] as [&str; 0], "{command}");
        }
    }
    assert!(passed > rounds() / 10, "only {passed} were tried");
}
