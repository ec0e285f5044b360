//! What `checkrein help COMMAND` adds for the commands that run, stop and delegate work.

pub(super) const DETAILS: &[(&str, &str)] = &[
    ("run", RUN),
    ("exec", EXEC),
    ("stop", STOP),
    ("reconcile", RECONCILE),
    ("grant", GRANT),
    ("compute", COMPUTE),
    ("research", RESEARCH),
    ("research read", RESEARCH_READ),
    ("ask", ASK),
    ("task", TASK),
];

const RUN: &str = "\
With neither a terminal nor --yes, the mission stays proposed and the exit status is 3. Ctrl-C, SIGTERM or a hang-up \
(unless under `nohup`) stops the mission and waits for the evidence. A second Ctrl-C leaves at once, and the stop \
goes on. A reader that leaves, as `head` does, stops nothing. The same holds for `start --wait` and `step`.

--remaining works after a stop, a failure or a reconciled unknown, unless `on_failure` steps were taken. It leaves \
out an unknown step that was applied. Parameters and pinned files stay as they were, the outputs of finished steps \
become parameters, and services start again. If the unknown step was to give an output, supply it with --set. The \
new mission needs its own approval, and repeating the command gives the same mission.";

const EXEC: &str = "\
Without --yes it shows the plan and asks on the terminal, and with no terminal it runs nothing. It is for \
administrators on the daemon's machine, because the daemon takes this process's word for what happened. Agents use \
`run`. With --account, a standing approval whose step has `attached = true` can approve it.

The command has this process's terminal, descriptors, variables, directory, user, limits, control group, namespaces \
and process group. It gains CHECKREIN_TURN. Each signal reaches it once, and if a signal kills it, `exec` dies of \
the same signal. A command can itself exit with one of the statuses above. To be certain, add --json, which ends \
standard error with the mission or the error.

The receipt has the SHA-256 of the input: of the rest of a file, up to 16 GiB, or of what the command read from a \
pipe. It has what the command wrote to a pipe, or what an output file gained meanwhile, and nothing from a terminal \
or a device. Only the stored copy is masked and shortened. If output and errors go to one place, they keep their \
order and are stored as output.

It differs from running the command directly in these ways:
- Processes that the command leaves behind are ended when it exits. That is what lets the receipt say that it \
stopped.
- If the daemon dies, or the whole process group gets SIGKILL, the command is ended and its outcome is unknown.
- Commands in one directory run side by side, but after an unknown none starts there until you reconcile it. They \
wait while a `run` has the directory, and a `run` there from inside one is refused.
- Several `exec` commands can read one pipe. Another program that reads it at the same moment can get bytes that the \
command also gets.
- Its parent is a warden, so its pid is not the one that your shell knows.";

const STOP: &str = "\
What a stop does depends on the work:
- A mission ends for good, whether or not it has started.
- A session has its whole process tree ended.
- A tool call that waits can never be let through, even if it is approved. One that was already let through gives \
`call_let_through` and exit status 4, so stop its session instead.
- A research turn has its calculation and its reads ended.
- A task is cancelled. Give its whole name, or `task:NAME` if an id begins the same way.

The exit status is 4 while any stop that this one covers is unknown. The answer names the latest 100 lost sessions. \
It also kills every process that still has a lost session's CHECKREIN_SESSION, though that settles nothing, since a \
process can drop the variable.

No request key blocks a stop. One that conflicts is ignored, and --all stops again if there has been a `resume` \
since. Repeated under its request key, --all names the missions that it stopped and whatever is still unknown, but \
not the sessions, calculations and reads that it verified.

On PostgreSQL, --all works from any node, and the writer hears it within 200 ms. With --every-partition, a partition \
that does not answer within `takeover_after` plus `stop_patience` is named under `unreached`, with exit status 4. \
The stop waits there, and is obeyed before any more work.";

const RECONCILE: &str = "\
--look-up exits with 4 if any unknown is left, and its JSON lists those that it settled. A settled session keeps the \
outcome `unknown`, and shows who settled it and how.";

const GRANT: &str = "\
With --approvers, up to 16 people must sign, and one rejection ends the mission. A person counts once, however many \
signing keys they hold. The strictest live grant that allows any of a mission's steps governs it, and must allow \
them all. Such a mission runs without the environment of whoever starts it, since the other approvers did not see \
that.

Under --not-proposer, an agent's proposer is everyone who has held its token or owned it. An agent with neither \
cannot propose, and nor can a person who proved no signing key.

With --confined, the cell's project is the account's directory. Its rules are those of the agent's policy if that \
has a `[cell]`, or else of the policy that is named after the account, or else the preset's. Nobody is there to ask, \
so a host that no rule allows is refused, and the receipt names it. If no cell can be made, the turn is not sent. A \
step's `env` has no say in the cell. In a linked worktree, git needs its repository under `write`. Agent runtimes \
and delegated tasks are confined in the same way.";

const COMPUTE: &str = "\
JavaScript runs on QuickJS, in UTC, with `input`, `console.log` and `await research(SOURCE)`. What it returns \
becomes JSON. A refused or failed read throws an Error with a `code` and a `hint`. The script ends when its own \
promise settles, so a rejection that nothing awaits is dropped.

The engine is npm's quickjs-wasi 3.7.1. On first use it is fetched with your own npm, with no install scripts, \
checked against its SHA-256 and kept in $XDG_CACHE_HOME/checkrein. With no npm, set `js_engine`. For an agent the \
daemon fetches it, with your npmrc files and the proxy, certificate and registry variables that it was started with, \
but no token's variable. A password in one of those URLs does stay in the daemon's environment. A registry that is \
silent for 8 seconds, or cannot be connected to in 15, gives `npm_failed`.

A .wasm or .wat module has no clock and no randomness, and follows these rules:
- It exports `run`. That either takes nothing and returns a number, or is `(ptr: i32, len: i32) -> i64`, from the \
input's JSON to the value's, in the exported `memory`.
- Its only import is `checkrein.research`, of that second type, from a source to its answer's JSON or an `error`.
- An i64 that points is `ptr << 32 | len`. Checkrein adds pages to the memory for its own data, so no allocator is \
needed.
- `_initialize` is called if it is exported. A start function is refused.
- It can have one memory, 4 tables of 100,000 elements, 10,000 functions that average 40 bytes or more, 32 \
parameters, 30,000 locals, and no SIMD.
- Calls nest 50,000 deep, or less in a module with long functions: 2 MiB divided by the most code that follows a \
call in one function. Returning from calls cannot be interrupted, so this keeps a stop quick.

A calculation that fails exits with 1. Its `fault` has a `message`, a `line` for a thrown Error, and one of these \
codes: `memory_limit`, `time_limit`, `output_limit`, `stack_limit` (about 2,000 calls deep in JavaScript), \
`read_limit` (32 refused reads), `exception`, `never_settled`, `bad_output`, `trap`, `bad_module`, \
`forbidden_import`, `stopped`, `worker_failed` or `lost`. \
Code that is too large is refused as `script_limit` or `module_limit`, with exit status 2.

A stop interrupts code between slices of about a millisecond. Growing or filling memory cannot be split, and takes \
about 1 ms for each MiB, so a large `heap` can take a stop past 50 ms. A calculation that a restart cuts short is \
unknown, and quarantines nothing.";

const RESEARCH: &str = "\
Each read and calculation is paid for before it is made, and neither a restart nor a failure refunds it. Only its \
owner can use a research turn, which runs one calculation at a time. The budget bounds one answer and not an agent, \
which can open another research turn. A question can have 16 KiB, and a source 2,048 bytes.

Past the budget, the error is `read_budget` or `calculation_budget`. Repeating a request key whose research turn was \
erased gives `research_erased`.";

const RESEARCH_READ: &str = "\
A source is one of these:
- `NAME/PATH`, on a `folder` account: a file's text, or a directory's entries.
- `NAME/PATH?QUERY`, on a `web` account: the text of a GET beneath its base URL.
- `NAME/state`, `NAME/report` or `NAME/history`, on a game.
- `NAME/models`, on an agent runtime.
- `receipts:NAME` or `receipts:NAME/RECEIPT`: the reader's latest 50 receipts there, or those before that one, \
without their output. An operator sees everyone's.

The answer has `source`, `observed_at`, `data` and `coverage`. The coverage is `complete`, `truncated` or `stale`. \
It is truncated past 256 KiB, 1,000 entries or 50 receipts, or if a game no longer has its first seasons. It is \
stale if the game cannot be reached, and is then what the last move saw.

A read cannot leave its source by `..`, an absolute path, a link, an encoding or a redirect. Text is UTF-8, or \
UTF-16 with a byte order mark, and its line ends become newlines. A revocation or a stop ends a read that is under \
way.";

const ASK: &str = "\
The assistant acts as the agent that has its account's name, within the budget of one research turn, three drafts \
and 15 minutes. The answer is stored as that research turn's report, with its sources. If you cancel, what was said \
by then is stored and marked as incomplete. If the daemon is killed, there is no report.";

const TASK: &str = "\
As an agent, it can send that agent's messages, read what has reached it, and cancel what it asked for. As an owner, \
it can decide and speak for that owner's agents, and see and cancel their tasks. As the operator, it can bind \
owners, and see and cancel every task.

One signing key under two names is one owner, and is refused a task. Binding an agent to another signing key cancels \
its unfinished tasks, and `operator rotate` makes another. A task is also cancelled when its deadline passes or a \
grant ends, but a result that is ready outlasts the deadline.

Repeating `create`, or a message with the same request key, changes nothing. A task's name is never used again. \
Lists show its missions and its grant under an agent name such as `task.162`.";
