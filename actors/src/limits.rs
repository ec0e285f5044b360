//! The limits on what a request may hold.

/// The size of a mission, or of one step of an open mission, as JSON.
pub const MISSION_BYTES_MAX: usize = 2 << 20;
/// The fixed steps in a mission.
pub const STEPS_MAX: usize = 1_000;
/// An open mission's turn budget.
pub const TURNS_MAX: u32 = 10_000;
/// How deep lists and tables may be nested in a mission.
pub const NESTING_MAX: usize = 32;
/// A mission's title.
pub const TITLE_BYTES_MAX: usize = 1_000;
/// A note or a reason.
pub const NOTE_BYTES_MAX: usize = 16 << 10;
/// A research turn's report.
pub const REPORT_BYTES_MAX: usize = 256 << 10;
/// A calculation's input, as JSON.
pub const INPUT_BYTES_MAX: usize = 1 << 20;
/// A tool policy, as JSON.
pub const POLICY_BYTES_MAX: usize = 256 << 10;
/// A call of an agent's own tool, as JSON.
pub const TOOL_CALL_BYTES_MAX: usize = 5 << 20;
/// The programs in a grant or in bounds.
pub const PROGRAMS_MAX: usize = 1_000;
/// A program's name, or a setting's value.
pub const NAME_BYTES_MAX: usize = 4_096;
/// A request key.
pub const KEY_BYTES_MAX: usize = 200;
/// The id of an embedding service's own actor.
pub const ACTOR_ID_BYTES_MAX: usize = 200;
/// One event of a service's own actor, as JSON.
pub const ACTOR_EVENT_BYTES_MAX: usize = 256 << 10;
/// The events in one decision of a service's own actor.
pub const ACTOR_EVENTS_MAX: usize = 100;
/// The state of a service's own actor as JSON, past which that state is never saved, and is rebuilt from its events.
pub const ACTOR_SNAPSHOT_BYTES_MAX: usize = 4 << 20;
/// A lane's name.
pub const LANE_BYTES_MAX: usize = checkrein_adapters::LANE_BYTES_MAX;
/// The entries in one page of a list.
pub const PAGE_MAX: usize = 1_000;

/// The secret variables that a request may ask to have masked.
pub const SECRETS_MAX: usize = 1_000;

/// The most snapshots that one session records.
pub(crate) const SNAPSHOTS_MAX: usize = 256;
/// The most bytes in the account of what is in force in a cell.
pub(crate) const CELL_BYTES_MAX: usize = 1 << 20;
/// The people whose signatures a grant can require.
pub const APPROVERS_MAX: u32 = 16;
/// The signatures on one mission, counting those that no longer count.
pub(crate) const SIGNATURES_MAX: usize = 64;
/// The accounts that one role names.
pub const ROLE_ACCOUNTS_MAX: usize = 1_000;
/// The tokens that are live at once.
pub const TOKENS_MAX: usize = 10_000;
/// The standing approvals that are live at once.
pub const STANDING_MAX: usize = 1_000;
/// The size of a standing approval's terms.
pub const STANDING_BYTES_MAX: usize = 64 << 10;
/// A runbook's parameters.
pub const PARAMETERS_MAX: usize = 64;
/// The pattern of a parameter or of a step's output, and the text that shows a service to be up.
pub const PATTERN_BYTES_MAX: usize = 1_000;
/// A value that is put into a step.
pub const VALUE_BYTES_MAX: usize = 4_096;
/// The placeholders in one step.
pub const PLACEHOLDERS_MAX: usize = 256;
/// How many agents are listed.
pub const AGENTS_LISTED_MAX: usize = 10_000;
/// How much of the end of each stream is shown while its turn runs.
pub const OUTPUT_SO_FAR_BYTES_MAX: usize = 256 << 10;
