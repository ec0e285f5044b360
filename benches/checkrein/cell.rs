//! What a cell and its snapshots cost, each beside what it is to be compared with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{median, millis, rounded};

const SANDBOX_RUNTIME: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/peers/node_modules/.bin/srt");
const BARE: &str =
    "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc true";
const COMMIT: &str = "git init -q && git add -A && git -c user.name=A -c user.email=a@example.com -c gc.auto=0 commit -qm First";

/// A home, a user's home and projects.
struct World(PathBuf);

impl World {
    /// `words` are split at spaces, and `checkrein` among them is the binary.
    fn command(&self, project: &Path, words: &str) -> Command {
        let mut words =
            words.split(' ').map(|it| if it == "checkrein" { crate::binary() } else { it.into() });
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .current_dir(project)
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
            .env("HOME", self.0.join("user"))
            .env("CHECKREIN_HOME", self.0.join("home"))
            .stdin(Stdio::null());
        command
    }

    /// A repository of `count` files, a hundred to a folder.
    fn project(
        &self,
        name: &str,
        count: usize,
        text: impl Fn(usize) -> String,
    ) -> Outcome<PathBuf> {
        let project = self.0.join(name);
        for number in 0..count {
            let folder = project.join(format!("part{}", number / 100));
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(format!("{number}.c")), text(number))?;
        }
        fs::write(project.join(".gitignore"), "*.o\n")?;
        fs::write(
            project.join("Makefile"),
            "CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard */*.c))\n",
        )?;
        to_end(self.command(&project, "sh -c").arg(COMMIT))?;
        Ok(project)
    }
}

fn printed(command: &mut Command) -> Outcome<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{command:?} went wrong: {output:?}").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn to_end(command: &mut Command) -> Outcome<Duration> {
    let began = Instant::now();
    printed(command).map(|_| began.elapsed())
}

/// For a command that ends in `date +%s%N`: how long it takes until that runs.
fn to_date(command: &mut Command) -> Outcome<Duration> {
    let began = SystemTime::UNIX_EPOCH.elapsed()?;
    Ok(Duration::from_nanos(printed(command)?.trim().parse()?) - began)
}

type Timed = (Command, fn(&mut Command) -> Outcome<Duration>);

/// The median of each, over alternating rounds that follow one to warm up.
fn compare<const N: usize>(rounds: usize, mut all: [Timed; N]) -> Outcome<[Duration; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..=rounds {
        for ((command, time), times) in all.iter_mut().zip(&mut times) {
            times.push(time(command)?);
        }
    }
    Ok(times.map(|mut it| median(it.split_off(1))))
}

pub fn run() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let world = World(scratch.path().canonicalize()?);
    fs::create_dir(world.0.join("user"))?;
    let _daemon = Daemon::start(&world.0.join("home"))?;
    let ratio = |one: Duration, other: Duration| rounded(one.as_secs_f64() / other.as_secs_f64());

    let function = |at| {
        format!(
            "int f{at}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {at} + s % 7; return s; }}\n"
        )
    };
    let small = world.project("small", 100, |_| {
        "#include <stdio.h>\n".to_owned() + &String::from_iter((0..5).map(function))
    })?;
    let whole = |project, words| -> Timed { (world.command(project, words), to_end) };
    let runtime = format!("{SANDBOX_RUNTIME} true");
    let [bare, start, runtime] = compare(
        40,
        [whole(&small, BARE), whole(&small, "checkrein launch -- true"), whole(&small, &runtime)],
    )?;
    let [outside, inside] = compare(
        11,
        [whole(&small, "make -sB -j2"), whole(&small, "checkrein launch -- make -sB -j2")],
    )?;

    let large =
        world.project("large", 50_000, |number| format!("int value{number};\n").repeat(50))?;
    let until_agent = |words| -> Timed { (world.command(&large, words), to_date) };
    let first = to_date(&mut world.command(&large, "checkrein launch -- date +%s%N"))?;
    let guarded = until_agent("checkrein launch --agent guarded --preset guarded -- date +%s%N");
    let [status, snapshot, confined] = compare(
        21,
        [whole(&large, "git status"), guarded, until_agent("checkrein launch -- date +%s%N")],
    )?;
    Ok(json!({
        "bubblewrap_ms": millis(bare),
        "confined_ms": millis(start),
        "sandbox_runtime_ms": millis(runtime),
        "confined_in_bubblewraps": ratio(start, bare),
        "sandbox_runtime_in_confined": ratio(runtime, start),
        "build_outside_ms": millis(outside),
        "build_inside_ms": millis(inside),
        "git_status_ms": millis(status),
        "first_start_ms": millis(first),
        "later_start_with_no_cell_ms": millis(snapshot),
        "later_start_ms": millis(confined),
        "snapshot_in_git_statuses": ratio(snapshot, status),
    }))
}
