//! What `checkrein help COMMAND` adds for the commands that govern coding agents.

pub(super) const DETAILS: &[(&str, &str)] = &[
    ("launch", LAUNCH),
    ("inbox", INBOX),
    ("changes", CHANGES),
    ("undo", UNDO),
    ("link", LINK),
    ("hook", HOOK),
    ("policy import", POLICY_IMPORT),
    ("policy diff", POLICY_DIFF),
    ("mcp install", MCP_INSTALL),
    ("mcp uninstall", MCP_UNINSTALL),
    ("mcp serve", MCP_SERVE),
    ("mcp proxy", MCP_PROXY),
    ("mcp trust", MCP_TRUST),
];

const LAUNCH: &str = "\
The agent gets the variables CHECKREIN_AGENT, CHECKREIN_SOCKET, CHECKREIN_SESSION and CHECKREIN_ROOT. It keeps its \
standard output, its Ctrl-C and its exit status. Processes that it detaches are ended when it exits. A stop sends \
SIGTERM to the whole process tree, then SIGKILL after 2 seconds, and `launch` exits with 1.

Questions appear in this terminal if a standard stream is a terminal, `launch` is in the foreground, and TERM is not \
`dumb`. It reads the keyboard for as long as the agent runs, so do not pipe it into a pager. A launcher that already \
has CHECKREIN_AGENT or CHECKREIN_SOCKET set is not an operator, and only shows what waits.

While a question shows:
- The arrows, Space, Page Up, Page Down, Home and End scroll it. `v` shows the agent's screen until the next \
keystroke.
- Ctrl-C rejects all of the session's waiting calls and then reaches the agent. Ctrl-Z suspends as usual, and the \
question is back after `fg`.
- An edit is shown as a diff. A write is shown whole, and is compared with the present file if that is text of up to \
1 MiB.
- What the agent prints is held back. After 16 MiB, or once a pipe is full, the agent waits.
- What you were typing still goes to the agent. A question waits for a pause of 0.7 seconds in your typing, and a \
nearly blank screen comes 0.4 seconds before it.
- A paste, a click, a repeat of your answer, an Enter after it, and a letter that another follows within 0.2 seconds \
are all ignored.

Calls that wait together are shown oldest first. A question goes away if it is decided elsewhere, and lapses after \
an hour or when its session ends.

With --agent and no --preset, the hooks must be installed (`checkrein mcp install`). The agent keeps its policy, or \
gets the starter policy the first time. Nothing is asked in this terminal: calls are answered as pending, and you \
decide them in `checkrein inbox`.

If the daemon restarts, the hook denies every call until it is back. The launcher then opens a new session, or ends \
the agent if everything is stopped. The earlier session reads as unknown until the agent ends, and a stop by its id \
reaches the new one.

The --summary file is written with nulls at the start, and is replaced at the end. A field stays null if the \
launcher was killed or the daemon did not answer. Its fields are:
- `sessions`, `status`, `stopped`: the session ids, the agent's exit status, and whether it was stopped.
- `calls`, `questions`: how many calls were made, and how many of them asked.
- `blocked`: the sum of `denied`, `rejected` and `pending`.
- `outward`: the calls that were let through and that leave the machine.
- `effects`: the last 100 writes through a gateway, each with `mission`, `title`, `state` and `receipt`. They are in \
every count but `calls`.
- `connections`, `changed`: how many connections were asked of the proxy, and how many files changed.
- `kept_out`: the files that the cell kept from a tool, each with its `path` and the policy `line` that would allow \
it.
- `runnable`: new files that could run by themselves outside the cell.
- `in_doubt`, `altered`: calls that may or may not have happened, and calls whose client ran something other than \
was judged.

Under a preset, `launch` refuses to start a client that would run without the hook. The error is `client_ungated`, \
and it names the cause. With no preset it only warns. These are the causes:
- Claude Code: `--bare`, `--safe-mode`, `--bg`, `--cloud`, `--remote`, `--environment`, `--desktop`, `--tmux` and \
`--managed-settings`; CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE and CLAUDE_CODE_SHELL_PREFIX; `disableAllHooks` in \
your own settings, or in a project's beside other hooks; that or `allowManagedHooksOnly` in /etc/claude-code; a \
`--settings` that `claude doctor` finds fault with; settings that set CHECKREIN_SESSION.
- Codex: `--disable hooks`, `--remote` and `--cloud`; a `-c` that replaces the tool hooks or their trust; a Codex \
that does not list the hooks that it was given.
- OpenCode: `--pure`, OPENCODE_PURE, `attach`, `--attach` and `--server`.
- Cursor: `--cloud`, and hooks that are not installed. A program named `agent` counts as Cursor only if it leads to \
`cursor-agent`.
- Any client: an installed hook whose binary has gone, a wrapper such as `env`, or `sh -c` with no hooks installed. \
`npx`, `bunx` and `pnpx` work.

Any other program is started with a note that it gets no hook.";

const INBOX: &str = "\
It shows, oldest first, the tool calls, proposed missions, and task messages and results that wait for your \
signature. Tab skips one, `r` rejects all that are left, and `q` quits. An approved mission still has to be started. \
A task's result cannot be rejected, so cancel the task instead. An owner who is not an operator sees only their own \
tasks.

It ends by listing what still waits, including each quarantine and each session whose end is unknown, with the \
command that settles it. With no terminal, or with --json, it prints only that list.";

const CHANGES: &str = "\
A launch under any preset takes a snapshot of its worktree at the start and at the end. In a cell, Claude Code, \
Codex and OpenCode 1 also have one taken at each prompt, if files have changed. Each snapshot's digest is in the \
log.

A snapshot leaves out:
- `.git`, and the repository's other worktrees.
- Whatever `.gitignore` and `.git/info/exclude` name, even if git tracks it, and caches such as `node_modules`. The \
rules are those that stood at the start, or in a new directory that directory's own.
- The bytes of files over 64 MiB. Their changes are listed, but cannot be undone.

If the project has over 1,000,000 files, or more new bytes than the setting `snapshot_space`, the launch warns that \
it cannot be undone and goes on. Erasing or pruning a session does not remove its snapshots, but --reclaim does.";

const UNDO: &str = "\
It shows what would go back, asks, and then makes the changes as a mission with a receipt. Give that receipt to \
`undo` to undo the undo.

A file that has been edited since the session, or that was moved out of an ignored directory, is named and left as \
it is, and the exit status is 3. No link is followed. Each file is replaced in one step, so an undo that is killed \
leaves every file either old or new, and the next undo does the rest.";

const LINK: &str = "\
It enrols an account on the `http` adapter and grants it to the agent. `github` takes its token from GH_TOKEN, \
GITHUB_TOKEN or `gh auth token`, and `npm` from NPM_TOKEN. With --url the token comes from standard input or from \
--token-from.

In --requests, `*` is any method or one part of a path, `A|B` is either method, and a last `**` is the rest of the \
path. The list bounds reads as well as writes.

A launch takes the grants that the agent has when it starts. A revocation holds at once. A policy rule that denies \
the host holds if it was there at the start.";

const HOOK: &str = "\
A coding client runs this with the event on standard input. You do not run it yourself. Outside `launch`, where \
CHECKREIN_AGENT is unset, it takes no position and exits with 0. It never starts a daemon. If CHECKREIN_SESSION is \
unset, unknown or another agent's, the call is judged and recorded with no session.

A call that a person signed or a rule allows switches off the prompt of Claude Code and of Cursor. Codex and \
OpenCode still apply their own approvals. No answer lifts a client's sandbox, and Claude Code still prompts for its \
housekeeping tools and for a command that asks to run outside its sandbox.

A call that is still waiting when `launch --wait` runs out is blocked as pending. The model is told the call's id, \
and to repeat the identical call later, which collects the decision.

Clients run the tool when a hook crashes or times out, so this one blocks the call itself. It does so within 5 \
seconds, or at the end of its wait for a person, if:
- the daemon is down, silent or refuses, as it does with no policy or after `stop --all`;
- its input never ends, is over 4 MiB, is not a tool event, or lacks the tool's command or files;
- the client's name, CHECKREIN_AGENT or CHECKREIN_ROOT is missing or unusable;
- it panics, or the installed binary has moved.

After the tool, it reports the exit status or the first 500 characters of an error. A failure to report blocks \
nothing. The outcome is:
- `succeeded` or `failed`, if the client says so. A client words a server's error and a lost answer alike, so a \
wording that the hook does not know counts as `failed`.
- `unknown`, if the client says only that it ended, as Codex does for every shell command. Lists show that as `not \
reported`.
- `interrupted` and in doubt, if it was interrupted, timed out, or exited with 124, 130, 137 or 143.
- `unknown` and in doubt, if it went on in the background, an MCP call lost its connection or timed out, or the \
client says nothing.
- `not-sent`, if Codex's sandbox kept git from taking its lock. If you approved that attempt and it is not outward, \
an identical call that comes next is left to Codex's own prompt, once.

Another hook can replace a command or a path after this one has judged it. The call is then marked `altered`, with \
the replacement in `ran_as`. That records the change, but does not prevent it.";

const POLICY_IMPORT: &str = "\
It prints TOML to append to a policy, with a comment for each rule that it left out. A project's rules get that \
`project`. It reads up to 5,000 rules from files of up to 4 MiB, and prints up to 900. It reads:
- For `claude`, `permissions` in ~/.claude/settings.json, .claude/settings.json and .claude/settings.local.json.
- For `codex`, each `prefix_rule` with literal arguments in `~/.codex/rules/*.rules` and `.codex/rules/*.rules`.
- For `cursor`, `permissions` in ~/.cursor/cli-config.json and .cursor/cli.json.
- For `opencode`, `permission`, `permissions` and `tools` in opencode.json or opencode.jsonc: the user's, the \
project's and that in .opencode/.

No rule comes out looser than it went in:
- A rule that allows matches the same calls or fewer. A command with no wildcard gets `exact = true`.
- A rule that asks or denies matches the same calls or more.
- A rule that a policy cannot express, such as one with a pipe or a domain, is left out. If it asks or denies, each \
allowing rule that may overlap it becomes `pass`, and is listed in `narrowed`.
- An OpenCode rule that allows after an earlier one that asks gets `despite`. An exception to a denial stays denied.";

const POLICY_DIFF: &str = "\
It judges calls as they were stored, with their secrets masked, and records nothing.";

const MCP_INSTALL: &str = "\
It adds a server named `checkrein`, and hooks on every tool that run after your own and have 15 seconds to answer. \
It stores no socket and no credential. It edits only these user-level files:
- `claude`: ~/.claude.json and ~/.claude/settings.json, or those under CLAUDE_CONFIG_DIR.
- `codex`: ~/.codex/config.toml and ~/.codex/hooks.json, or those under CODEX_HOME.
- `cursor`: ~/.cursor/mcp.json and ~/.cursor/hooks.json.
- `opencode`: ~/.config/opencode/opencode.jsonc or opencode.json, and plugins/checkrein.js beside it. \
OPENCODE_CONFIG_DIR or XDG_CONFIG_HOME moves them.

The registered path is the link on your PATH, or the one that you typed, so it outlives an upgrade. Comments, order, \
line endings, symbolic links, owners and modes are kept, and new files get mode 0600. A dry run shows your own text \
as `…`, since these files hold secrets.

No file changes if another server or plugin is named `checkrein` (`foreign_entry`), if a file does not parse, is not \
UTF-8 or is over 16 MiB (`config_unusable`), or if a file changes meanwhile (`config_busy`). Each file is replaced \
atomically, which parts it from its hard links. After a crash, run the command again. An agent cannot run it.

With only an installed hook, a call waits for a person for the hook's timeout less 15 seconds. For Cursor that is no \
time at all, until you raise `timeout` in its hooks.json.";

const MCP_UNINSTALL: &str = "\
It brings back the original bytes, and deletes the files that `mcp install` made. It leaves empty directories, and a \
`version` that was added to Cursor's hooks. Codex trusts hooks by position, so any that you added after Checkrein's \
need trusting again.";

const MCP_SERVE: &str = "\
It acts as the agent in CHECKREIN_AGENT, on the socket in CHECKREIN_SOCKET. CHECKREIN_URL and CHECKREIN_TOKEN can \
stand in for both. An empty value, or a placeholder such as `${env:NAME}`, counts as unset, and each tool then fails \
with `no_context`. It starts no daemon. CHECKREIN_MCP_TIMEOUT lowers the limit of 60 seconds on a call, and \
CHECKREIN_LOG=trace logs arguments and answers.

It serves the MCP revisions 2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25 and 2026-07-28, within these limits:
- A line can have 1 MiB. Under 2025-03-26, a batch can have 100 messages.
- A call that runs out of time fails with `timed_out`. It may have taken effect, and is not sent again. Repeat it \
with the same request key to find out.
- Past 16 calls at once, the answer is `busy`. Stops have 16 places of their own.
- An answer over 40 KiB loses the middles of its long texts and lists, and has `truncated: true`.
- A list has 20 entries a page, and a mission shows its latest 5 receipts. Files are named without their content.
- A cancelled call's reply is dropped, but its work goes on. Only `stop` stops it.
- At the end of input, calls get 5 seconds to answer. Missions go on.

With --profile iocalc, CHECKREIN_MISSION names the mission to play if the agent has several. A tool `get_X` needs \
the action `read_X`, except that `get_governance_ledger` needs `read_ledger`.";

const MCP_PROXY: &str = "\
It offers the server's tools unchanged. It does not offer the server's resources or prompts, and the server can ask \
the client nothing. A write waits for a person for as long as `launch --wait` says, or for up to an hour outside a \
launch.";

const MCP_TRUST: &str = "\
A server's first list of tools is trusted. A tool that is new or has changed since is held back until you sign for \
it here. The trusted list is a file in the home, which archives leave out.";
