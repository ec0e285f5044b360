//! What `checkrein help COMMAND` adds for the commands that run the daemon and share it.

pub(super) const DETAILS: &[(&str, &str)] = &[
    ("serve", SERVE),
    ("operator", OPERATOR),
    ("join", JOIN),
    ("standing add", STANDING_ADD),
    ("shell", SHELL),
    ("tree", TREE),
    ("inspect", INSPECT),
    ("restart", RESTART),
    ("completions", COMPLETIONS),
];

const SERVE: &str = "\
On the network, each request of the socket is `POST /v1/NAME` with a JSON body, and `GET /openapi.json` describes \
them all. A caller sends `Authorization: Bearer` with an agent's token, or with what `operator login` prints. The \
header `Idempotency-Key` is the request key, and people share one set of those. The status 401 means no valid \
credential, and 403 the wrong role.

A stranger has 10 seconds and 16 KiB to show a credential. Strangers have a pool of their own, in which the busiest \
address makes way for a newcomer, so they cannot keep a stop out. A known caller can hold 256 connections, and past \
that only its stops are served.

The daemon raises its limit on open files to 32,768 if it may. It keeps 96 for the log and for stopping, divides the \
rest into pools, and answers `busy` to whatever does not fit. Each socket has its own pools, so agents cannot crowd \
out an operator:
- With 256 files, a socket takes 17 connections and 10 more for stops and `status`, and 12 accounts can run at once.
- With 1,024, those numbers are 101, 58 and 68.
- With 32,768, they are 2,048, 256 and 3,994.

With `agent_socket` set, three sockets share what two do here. Logins such as browsers use descriptors that no pool \
counts.";

const OPERATOR: &str = "\
Signing keys with one name are one person's. The last administrator cannot be revoked, and everyone else can rotate \
16 times a day. When a signing key is revoked, its standing approvals end and its signatures on waiting missions no \
longer count. With a person's last one, their agents' tokens and their invitations end too.";

const JOIN: &str = "\
With CHECKREIN_URL set afterwards, commands work against that daemon. Those that need its machine refuse: `up`, \
`down`, `doctor`, `launch`, `changes`, `undo`, `restore`, `partitions` and `export --salvage`.";

const STANDING_ADD: &str = "\
The file has an `account`, an `expires`, and optionally a `title`, an `agent`, a `period` of at least 1s and a \
`count`. With no agent it covers operators' own missions. With no period, one period lasts until the expiry. It then \
says what fits, in one of three ways:
- `[[actions]]` tables. Each fixed step must match one, and have no argument that the table leaves out. A number may \
be written as text, with exactly its digits. `count` counts steps.
- A mission's `[[steps]]`. Only those steps fit, in that order and with the same pinned files. `count` counts \
missions.
- `runbook = \"FILE\"`. Its steps and pinned files fit, with any values that match their patterns. A parameter that \
has a `value` in the file is held to that.

Periods run back to back from the moment of signing, and a covered mission must start within one period's length. \
Spending happens when the mission is proposed, and is never given back. Only an administrator's standing approval \
can stand in for several approvers.

It ends at its expiry, a revocation or a restore, or when its signer's signing key is revoked, is rotated or loses \
its role.";

const SHELL: &str = "\
Commands are typed without the word `checkrein`, though a leading one is ignored so that hints can be pasted. Words \
are quoted as in sh, and `#` begins a comment. Nothing is expanded, and there are no pipes or redirections. A line \
can have 64 KiB, and runs as a process of its own with the shell's --home and --json.

Tab completes commands, flags, files and the ids that suit the command, from the latest 100 of each kind. It \
completes a digest only after `review` has shown it. Up and Ctrl-R recall lines. The last 1,000 are kept in the \
home's `history` file, except those that begin with a space or are over 4 KiB. `erase` does not touch that file.

Whatever waits for you appears once as a notice above the prompt. With TERM=dumb or redirected output there is no \
history, completion or notice. Under CHECKREIN_AGENT the shell has only that agent's authority, and no notices or \
history file.

A script, or a paste of several lines, stops at its first failure. A script names the line and exits with that \
command's status. Its commands get an empty standard input, so `run` needs --yes.";

const TREE: &str = "\
An account's actors load on demand and retire when idle. The actors of an embedding service are named KIND/ID, which \
`show` and `erase` take too.";

const INSPECT: &str = "\
It shows the actor's last ten events among the log's last 2,048. The fields of `memory` may change between releases, \
and it is null if the actor does not answer in two seconds.";

const RESTART: &str = "\
It spends no restart budget. Without --force it is refused for an account's actors while a mission holds the \
account, and for `journal` while any mission runs. Restarting an account's actor closes its login, and restarting \
`compute` ends running calculations.";

const COMPLETIONS: &str = "\
The script completes commands, flags and fixed values, but not ids. Save it where your shell looks:
- bash: `~/.local/share/bash-completion/completions/checkrein`
- zsh: `_checkrein`, in a directory of your $fpath
- fish: `~/.config/fish/completions/checkrein.fish`";
