"""Records the public Rust API of this checkout as a program that compiles only while that API still works.

At a release, run this from the root of the released commit, and commit the file that it writes:

    python3 scripts/record_api

The file is tests/golden/interface/rust-latest.rs. Clippy type-checks it with every other target, so a later break fails
CI. Beside it, rust.rs is the record of the first release, which never changes.
Never record between releases: that would promise unreleased items, and forget a break.

It reads rustdoc's JSON, whose format can change with the toolchain. The recorded program does not depend on that.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from checks import Check, checks_of
from exports import Api, Json

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path("tests/golden/interface/rust-latest.rs")
FORMAT_VERSION = 57
HEADER = """\
//! A program that uses the whole public API of the last release. If it no longer compiles, a change has broken
//! programs like it: mend the change, not this file. `scripts/record_api` writes it at each release.
#![allow(dead_code, deprecated, unused_imports, clippy::all)]

fn main() {}

#[rustfmt::skip]
mod released {
"""


def read_rustdoc() -> list[Json]:
    """Rustdoc's account of each library in the workspace."""
    with tempfile.TemporaryDirectory() as folder:
        # Only rustdoc gets RUSTC_BOOTSTRAP, because some dependencies are built again when it changes.
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text(
            "#!/bin/sh\n"
            'RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Zunstable-options --output-format=json --document-hidden-items\n'
        )
        rustdoc.chmod(0o755)
        # With the one feature that the tests add, the dependencies that clippy checked are used again.
        command = ["cargo", "doc", "--locked", "--no-deps", "--lib", "--features", "tokio/test-util"]
        subprocess.run(command, env={**os.environ, "RUSTDOC": str(rustdoc)}, check=True)
    workspace = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"]))
    docs = Path(workspace["target_directory"], "doc")
    published = (package for package in workspace["packages"] if package["publish"] != [])
    names = [package["name"].replace("-", "_") for package in published]
    return [json.loads((docs / f"{name}.json").read_text()) for name in names]


def write_and_compile(checks: list[Check]) -> dict[int, str]:
    """The compiler's complaint about each check that fails, by its index."""
    RECORD.write_text(HEADER + "".join(f"{check.code}\n" for check in checks) + "}\n")
    command = ["cargo", "clippy", "--locked", "--test", "latest-api", "--message-format=json"]
    compiled = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    complaints = {}
    for line in compiled.stdout.splitlines():
        message = json.loads(line).get("message", {})
        for span in message.get("spans", []):
            if span["is_primary"] and span["file_name"] == str(RECORD):
                complaints[span["line_start"] - HEADER.count("\n") - 1] = message["rendered"]
    if compiled.returncode != 0 and not complaints:
        sys.exit("The workspace does not compile. Run scripts/lint to see why.")
    return complaints


def main() -> None:
    os.chdir(ROOT)
    crates = read_rustdoc()
    if (version := crates[0]["format_version"]) != FORMAT_VERSION:
        sys.exit(f"This script reads format {FORMAT_VERSION} of rustdoc's JSON. Update it for {version}.")
    checks = checks_of(Api(crates, "checkrein"))
    while complaints := write_and_compile(checks):
        if faults := [said for index, said in complaints.items() if not checks[index].is_guess]:
            sys.exit("".join(faults) + "This script wrote the lines above wrongly.")
        checks = [check for index, check in enumerate(checks) if index not in complaints]
    print(f"Wrote {len(checks)} checks to {RECORD}.")


if __name__ == "__main__":
    main()
