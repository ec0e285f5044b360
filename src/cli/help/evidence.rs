//! What `checkrein help COMMAND` adds for the commands that make evidence, check it and let it go.

pub(super) const DETAILS: &[(&str, &str)] = &[
    ("audit", AUDIT),
    ("prove", PROVE),
    ("verify", VERIFY),
    ("replay", REPLAY),
    ("refusals", REFUSALS),
    ("receipts", RECEIPTS),
    ("export", EXPORT),
    ("restore", RESTORE),
    ("erase", ERASE),
    ("prune", PRUNE),
];

const AUDIT: &str = "\
Each violation names its position, its rule and its mission. The exit status is 1 unless the audit is complete and \
clean. An event that this release does not know makes it incomplete. Besides the chain, the signatures and the \
promises, it checks that:
- each signing key signed and asked for only what its role allowed, under its own name. A request that was under way \
may be recorded up to 2 minutes after its sender lost a right, but a signature may not;
- enough different people approved each mission, and each standing approval was live and within its bounds;
- each tool call was made under its agent's signed policy, and each approval of one was spent once, before it \
expired;
- no recorded decision is more lenient than its policy. If another release judged the call, or masking changed it, a \
difference is only listed among what cannot be ruled out;
- each session ended once, and counts as stopped only on an observation no older than the stop;
- each message of a task was sent in order and within budget, and was signed by the right owners;
- each erasure was ordered by an operator, once the work was over.

For --signer, name the log's first signing key, and that of each restore.

The --html page has no script and no outside asset. It opens with self-approvals, unknowns, refusals, and changes of \
signing keys and policies, up to the latest 2,000 of each. The latest 50,000 events follow.

--recompute needs the JavaScript engine, but no daemon or source. It counts the calculations that it cannot compare: \
those that were stopped, lost, erased or out of time. It shows that a result follows from the recorded reads, and \
not that the reads were true. It does not check the text of a report.";

const PROVE: &str = "\
A mission's id stands for its last turn. The daemon drafts the proof, and this command signs it with the home's \
signing key. No proof holds content whose erasure has begun. A proof holds:
- For a turn: the grant, the whole plan, the signatures or the standing approval, the intent, the outcome and any \
evidence of a stop.
- For a tool call: its events, the approval of its policy and the start of its session, without the policy's text or \
the command line.
- For a session: its events and any stop-all or shutdown that ended it, but none of its calls.
- For a research turn: its events, which are no evidence of an effect.
- For a task: its bindings, grants, messages, decisions and turns, without any text whose delivery was not approved. \
The proof of one of its turns alone does hold that turn's output, delivered or not.";

const VERIFY: &str = "\
A proof shows that its records are in the log. It does not show what else is, such as a revocation in between, a \
second intent, or other spending under the same standing approval. Only an audit does. A tool call's outcome is its \
client's word, a session's is its launcher's, and that a task's proof is complete is the prover's.

For a turn, --signer requires that this signing key approved it, and either made the proof or endorsed the one that \
did, in any role. After a restore, give both fingerprints. For a tool call, a session or a research turn, one \
fingerprint must be the prover's, and each other must have signed the policy or the approval. For a task, an owner's \
fingerprint alone is refused, since anyone could wrap their real decisions in an invented log.";

const REPLAY: &str = "\
A time stands for the moment just before the first event that is stamped later. It performs no effect, and keeps a \
row for each piece of work in memory. With --json, receipts have their evidence and result, but not their output or \
files.";

const REFUSALS: &str = "\
It lists, for operators, the requests that the daemon refused with exit status 3. Each has its code, who asked, the \
account, and the first 300 bytes of the message with secrets masked. A tool call that a policy denies is in `calls` \
instead. Here --before takes a position in the log.

Refusals with the same caller, request, code and account are one entry with a count. The first is written at once, \
and the repeats once a minute. At most 32 kinds are counted at a time, 16 for one caller, and the rest count \
together as `too_many_refusals`. So refusals add at most 66 events a minute to the log.

These are not recorded:
- What the command line refuses by itself, and a connection that the socket turns away.
- Bad input, and a read or a dry run that its caller had the right to make.
- A request to a standby, or one that finds the daemon busy, halted or short of space.
- The repeats of the last minute before a crash.";

const RECEIPTS: &str = "\
Receipts are in the order of their missions, and then of their turns. A tool call has the `assurance` `reported`, \
and no mission or account. One that was let through and never reported back is unknown, and quarantines nothing.

In CSV, here and in `log`, a cell that a spreadsheet would take for a formula gets a leading apostrophe, control \
characters are written as escapes, and what is not known is empty.";

const EXPORT: &str = "\
The file is private, and appears whole or not at all. Wherever one archive is read, a chain of up to 4,096 can be, \
in any order. They must be of one history, with no gap, and only the last can be salvaged. Where they overlap, the \
one that reaches further is read. If one has no content, no content is read. To make one archive of many, give their \
directory to --archive.

--salvage works beside a daemon and on a read-only disk, and changes nothing. It trusts only what a hash confirms, \
and leaves out content that was ordered to be erased. It deals with damage as follows:
- One flipped bit in a record or in content is put right, and so is any damage to offsets, a footer or a volume's \
name. In PostgreSQL, only a flipped bit in a record of up to 2 KiB is.
- Content with worse damage is marked as lost. Audits and proofs still pass.
- A lost record leaves a gap, which the archive names and which makes its audit incomplete. `replay` lists the \
events that could be read beyond it.
- The log's end cannot be confirmed if `head` is lost or a crash broke the last commit. That is a gap too.
- In a pruned log, losing the summary or an event that it kept puts the gap at the first pruned event.

With PostgreSQL, salvage from a node's own home, which remembers how far the log reached, and restore with a new \
--partition.";

const RESTORE: &str = "\
It audits the archive and builds a home from it. Only keys/, vault/, accounts/ and config.toml may be there \
beforehand. The world may have moved on since the export, so in the new home:
- Nothing starts until `resume`.
- Each mission that was approved or running ends unknown, and its account is quarantined. An open session ends \
unknown too.
- Each task with no result is cancelled, and every token and standing approval ends.
- A tool call that was approved and not collected is rejected, since it may have run.
- The home's signing key becomes an operator's with no endorsement, and every later audit says so.

If the archive has a gap, the missing events could have been anything. So every account is quarantined, every grant \
is revoked, every proposal ends unknown, and every waiting tool call is rejected. `stop --all` exits with 4 until \
you have reconciled each account and resumed.

From the events beyond a gap, the restore keeps only what makes the home safer: erasures, revocations of signing \
keys, enrolments and request keys. A request under such a request key is refused with `answer_lost`. What only a \
missing event said is gone, except for a request key that the projections had saved. Policies and owners are as they \
were before the gap. That events were lost, and not removed, is only the word of whoever salvaged the log.";

const ERASE: &str = "\
What it removes depends on the work:
- Of a mission: its title, arguments, output, evidence and notes, and the research turns that quote its receipts. It \
must be over, with any quarantine reconciled.
- Of a tool call: its request, reasons and evidence. It must not be pending, or approved and not collected.
- Of a session: its command line and evidence, and the content of its tool calls. It must have ended, and be settled \
if its end was unknown.
- Of a research turn: its question, reads, code, results and report. A calculation is stopped first.
- Of a task: its input, its messages and its turns' missions. It must be accepted, cancelled or failed.

Erasing a mission does not erase the tool calls of its agent runtime, or the research turn of an assistant's \
question. Erase those by their own ids.

An erasure that a crash cuts short is finished by the next start. Until it is finished, the content is hidden but \
may still be stored, and `status` lists the work under `erasing`.";

const PRUNE: &str = "\
It audits the log, records a signed summary, audits what would be left, and builds new projections beside the old. \
Only then is anything dropped, in one step, so a kill leaves either the old history or the new. It reads the log \
five times, and holds about 100 bytes of memory for each piece of old work.

It is refused if the log has a violation (`prune_unsound`), if old work changed meanwhile (`prune_overtaken`, so try \
again), or if the summary would be over 8 MiB (`too_scattered`).

Afterwards:
- A checkpoint from after the pruned time is checked in full, and so are the latest 64 earlier ones that \
`checkpoint` made in this home. Any other makes an audit incomplete, unless the archives are given too.
- A subscriber, a projection or a `log --after` that is behind the pruned position gets `history_pruned`, which says \
where to go on.
- A filtered list warns if it reaches into pruned time, and `changes` and `undo` end with their session.
- A standby rebuilds its projections.
- The home's own files shrink at once. PostgreSQL reuses the space, and `VACUUM FULL checkrein.events` returns it to \
the system. The database role needs DELETE on that table.";
