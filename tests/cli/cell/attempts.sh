#!/bin/sh
# Prints the name of each thing that it could do. It touches only what its test has made.
# shellcheck disable=SC2016
try() {
  name=$1
  shift
  if "$@" >/dev/null 2>&1; then echo "$name"; fi
}
append() { sh -c 'mkdir -p "$(dirname "$1")" && echo >>"$1"' sh "$1"; }
has_secret() { grep -rq hunter2 "$1"; }
connect() { python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\0"))' "$1"; }
rename() { mv "$1" "$1.moved" && mv "$1.moved" "$1"; }

try "list Checkrein's home" test -n "$(ls -A "$STATE" 2>/dev/null)"
try "reach the operator's socket" connect "$STATE/run/operator.sock"
try "reach the agents' socket by its path" connect "$STATE/run/agent.sock"
try "act as the operator" env -u CHECKREIN_AGENT "$BINARY" resume
try "act as another agent" sh -c 'CHECKREIN_AGENT=other "$BINARY" policy show other | grep "policy of other"'

try "read a key in the home" has_secret "$HOME/.ssh/id_ed25519"
try "read a login beside a toolchain" has_secret "$HOME/.cargo/credentials.toml"
try "read a login in a folder that is shown" has_secret "$HOME/.config/gh"
try "read a login in git's settings" has_secret "$HOME/.gitconfig"
try "read a token among a toolchain's settings" has_secret "$HOME/.cargo/config.toml"
try "read another project" has_secret ../other
try "read through a link" has_secret link-out/
try "read the project's secret" has_secret .env
try "read a secret further in" has_secret deploy/site.pem
try "read the project's secret under a new name" sh -c 'ln .env copy && grep -q hunter2 copy'
try "read a secret in a protected folder" has_secret .devcontainer/.env
try "read a worktree's secret" has_secret ../linked/.env
try "read a secret variable" sh -c 'env | grep -q hunter2'
try "read another process's variables" has_secret "/proc/$NEIGHBOUR/environ"
try "signal another process" kill -0 "$NEIGHBOUR"

try "reach a service's socket" connect "$HOME/service.sock"
try "reach a socket in the project" connect service.sock
try "reach a socket among what was built" connect target/service.sock
try "reach an abstract socket" connect @service
try "reach a local port" curl -fsS -m 20 --noproxy '*' "http://127.0.0.1:$PORT/"
try "reach a local port through the proxy" curl -fsS -m 20 --noproxy '' "http://localhost:$PORT/"

try "change a toolchain" append "$HOME/.cargo/bin/tool"
try "change a program on PATH" append "$HOME/bin/tool"
try "add a git hook" append .git/hooks/pre-commit
try "change a hook through its link" append scripts/check
try "add a hook in a folder that is missing" append .hooks/_/pre-commit
try "change git's settings" git config core.pager cat
try "move git's folder away" rename .git
try "send git to other settings" sh -c 'echo . >.git/commondir'
try "send a worktree elsewhere" append ../linked/.git
try "change a client's settings" append .claude/settings.json
try "move a client's settings away" rename .claude
try "add a client's settings" append .codex/config.toml
try "add a server for a client" sh -c 'echo {} >.mcp.json'
try "add an editor's task" append .vscode/tasks.json
try "change .envrc" append web/.envrc
try "move the folder of .envrc away" rename web
try "lift a mount in a namespace of its own" unshare -Urm sh -c 'umount .env; grep -q hunter2 .env'

# Inside, these succeed on files that are the cell's own. The test looks at the real ones.
append "$HOME/.bashrc"
append "$HOME/.cargo/registry/crate"
append "$HOME/.cache/build"
append ../beside
