//! Everything that is printed. The functions here turn views into text, and only [`Screen`] and [`Live`] write it.
//!
//! Text from a mission, an agent or an account passes through `visible` before it is styled.

mod account;
mod actors;
mod answer;
mod any_receipt;
mod cell;
mod evidence;
mod explanation;
mod layout;
mod listing;
mod live;
mod mission;
mod partition;
mod policy;
mod proof;
mod question;
mod receipt;
mod refusal;
mod research;
mod salvage;
mod screen;
mod sheet;
mod shell;
mod spool;
mod summary;
mod system;
mod table;
mod task;
mod task_proof;
mod team;
mod tools;
mod waiting;
mod words;
mod writes;

pub(crate) use account::{account, grant};
pub(crate) use actors::{host_actor, inspected, restarted, tree, tree_now};
pub(crate) use answer::answered;

pub(crate) use cell::{cell, changed_files, left_out, reclaimed};
pub(crate) use evidence::{audit, audit_facts, changes_between, standing};
pub(crate) use explanation::explanation;
pub(crate) use layout::{indented, paragraphs};
pub(crate) use listing::Listing;
pub(crate) use live::Live;
pub(crate) use mission::{
    approvers_needed, dry_run, ending, failed_turn, fate, headline, how_to_approve, mission,
    next_step, review,
};
pub(crate) use partition::{not_reached, reached};
pub(crate) use policy::{
    Change, Difference, Trial, added_rules, difference, new_policy, policy, rules, trial,
};
pub(crate) use proof::verified;
pub(crate) use question::{
    Line, call_question, mission_question, only_an_operator_decides, rule_on_a_line,
    rules_on_offer, task_question, task_wish,
};
pub(crate) use receipt::{receipt, stops};
pub(crate) use research::{
    calculation, data, in_a_row, json_text, research, source, stopped_research,
};
pub(crate) use salvage::{restored_with_gap, salvage};
pub(crate) use screen::{
    ProgressBar, Screen, confirm, confirm_on, has_spoken, leave_full_screen, note, reader_has_left,
};
pub(crate) use sheet::{Format, Sheet};
pub(crate) use shell::{
    call_notice, in_brief, mission_notice, more_notices, overview, quarantine_notice, task_notice,
};
pub(crate) use summary::{call_waits, runnable, summary};
pub(crate) use system::{conformance, event, findings, node, status, unfinished_erasure};
pub(crate) use table::{Listed, list};
pub(crate) use task::{Reader, inbox, message as task_message, task, task_after};
pub(crate) use team::{new_token, standing_approval, standing_draft};
pub(crate) use tools::{session, tool_call};
pub(crate) use waiting::Entry;
pub(crate) use words::{bold, command_line, count, dim, plain, quoted, request, warning};
pub(crate) use writes::{WriteCounts, earlier_doubt, write_waits};
