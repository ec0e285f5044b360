//! The commands that the README and the docs show, run as they stand there.

mod help;
mod reference;
mod stages;

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{BINARY, ENGINE, Invocation, Scene};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Their commands are the benchmarks and the tests themselves.
const NOT_RUN: [&str; 2] = ["docs/performance.md", "CONTRIBUTING.md"];
const WORDS_MAX: usize = 34_000;
/// These are generated, but from comments that were written as prose, so their words count.
const FROM_COMMENTS: [&str; 3] = ["adapters.md", "clients-tools.md", "postgresql.md"];

const PRELUDE: &str = r#"set -euxo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
# pick PATH COMMAND...: one part of a command's JSON.
pick() { checkrein --json "${@:2}" | python3 -c "import json, sys; print(json.load(sys.stdin)$1)"; }
cp -r "$ROOT/examples" "$ROOT/docs" .
mkdir site
printf 'publish:\n\techo published\n' | tee Makefile >site/Makefile
"#;

/// What a page takes for granted.
struct Stage {
    /// A script that goes before the page's. The page's TOML blocks are there as `1.toml`, `2.toml` and so on.
    before: &'static str,
    /// Text that stands for something of the reader's, such as an id, and what to put in its place.
    stand_ins: &'static [(&'static str, &'static str)],
    /// A script that checks what came of it.
    after: &'static str,
}

fn pages() -> Vec<String> {
    let names = |folder: &str| Path::new(ROOT).join(folder).read_dir().unwrap();
    let paths = ["", "docs", "docs/reference"]
        .into_iter()
        .flat_map(names)
        .map(|entry| entry.unwrap().path());
    let relative = |path: PathBuf| path.strip_prefix(ROOT).unwrap().to_str().unwrap().to_owned();
    paths.map(relative).filter(|name| name.ends_with(".md")).collect()
}

fn read(page: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(named, _)| *named == language).map(|(_, text)| text).collect()
}

impl Stage {
    /// All of the page's `sh` blocks, as one script in which every command must succeed.
    fn script(&self, scene: &Scene, page: &str) -> Invocation {
        let page = read(page);
        for (index, block) in blocks(&page, "toml").iter().enumerate() {
            scene.write(format!("{}.toml", index + 1), block);
        }
        let mut script = blocks(&page, "sh").concat();
        for (shown, meant) in self.stand_ins {
            assert!(script.contains(shown), "the page no longer shows {shown:?}");
            script = script.replace(shown, meant);
        }
        scene.configure(format!("js_engine = {ENGINE:?}\nbrowser_patience = '40s'\n"));
        let programs = scene.user_home.join("bin");
        fs::create_dir(&programs).unwrap();
        std::os::unix::fs::symlink(BINARY, programs.join("checkrein")).unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let script = [PRELUDE, self.before, &script, self.after].join("\n");
        scene.program("bash").args(["-c", &script]).env("PATH", path).env("ROOT", ROOT)
    }
}

/// The format's specification and the generated pages are for looking things up, and are not counted.
#[test]
fn the_manual_is_short_enough_to_read() {
    let is_generated = |page: &str, text: &str| {
        page.starts_with("docs/reference/") && text.contains(reference::NOTICE)
    };
    let texts = pages().into_iter().map(|page| (read(&page), page));
    let written = texts.filter(|(text, page)| {
        page != "docs/format.md"
            && (!is_generated(page, text) || FROM_COMMENTS.iter().any(|it| page.ends_with(it)))
    });
    let words: usize = written.map(|(text, _)| text.split_whitespace().count()).sum();
    assert!(words <= WORDS_MAX, "the manual has {words} words. See CONTRIBUTING.md.");
}

#[test]
fn the_index_links_to_every_page() {
    let index = read("docs/README.md");
    let mut missing = pages();
    missing.retain(|page| {
        let name = page.strip_prefix("docs/").filter(|name| *name != "README.md");
        name.is_some_and(|name| !index.contains(&format!("]({name})")))
    });
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_page_that_shows_commands_has_a_stage() {
    let mut unstaged = pages();
    unstaged.retain(|page| !stages::PAGES.contains(&&**page) && !NOT_RUN.contains(&&**page));
    unstaged.retain(|page| !blocks(&read(page), "sh").is_empty());
    assert!(unstaged.is_empty(), "{unstaged:?}");
}

#[test]
fn each_command_that_is_named_in_a_sentence_exists_with_its_flags() {
    let helps = crate::promised::helps(&Scene::new(), "");
    let mut checked = 0;
    // What looks like a command there is a file's first line or a signature's purpose.
    for page in pages()
        .into_iter()
        .filter(|page| !["docs/format.md", "docs/reference/errors.md"].contains(&&**page))
    {
        let prose: String = read(&page).split("```").step_by(2).collect();
        let spans = prose.split('`').skip(1).step_by(2);
        let commands = spans.filter_map(|span| span.strip_prefix("checkrein "));
        let commands = commands.map(|it| it.strip_prefix("help ").unwrap_or(it));
        let commands = commands.filter(|it| !["all", "settings"].contains(it));
        for command in
            commands.filter(|it| !it.ends_with(" connection 1") && !it.starts_with("COMMAND"))
        {
            let named = |(words, _): &&(String, String)| {
                format!("{command} ").starts_with(&format!("{words} "))
            };
            let Some((name, help)) =
                helps.iter().rfind(named).or(helps.first().filter(|_| command.starts_with("--")))
            else {
                panic!("{page}: there is no `checkrein {command}`");
            };
            let next = command[name.len()..].trim_start();
            let is_stray = next.starts_with(char::is_lowercase) && help.contains("Commands:\n");
            assert!(!is_stray, "{page}: there is no `checkrein {command}`");
            let words = command.split([' ', '[', ']']).take_while(|word| *word != "--");
            for flag in words.filter(|word| word.starts_with("--")) {
                assert!(
                    help.split([' ', '\n', '[']).any(|word| word == flag),
                    "{page}: `checkrein {command}` has no {flag}"
                );
            }
            checked += 1;
        }
    }
    assert!(checked > 20);
}

#[test]
fn each_link_between_pages_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let (text, own) = (read(&page), Path::new(ROOT).join(&page));
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { own.clone() } else { own.with_file_name(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !file.exists()
                || !wanted.is_empty() && !fs::read_to_string(file).is_ok_and(has_heading)
            {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
