//! Drives the process adapter with real processes.
//!
//! This binary is also its own warden, which must print nothing of its own, so it cannot use the usual harness.

mod running;
mod scene;
mod steps;
mod stopping;

use std::panic::catch_unwind;
use std::process::ExitCode;
use std::time::{Duration, Instant};

macro_rules! cases {
    ($($module:ident: $($case:ident),+;)+) => {
        [$($((
            concat!(stringify!($module), "::", stringify!($case)),
            (|| block_on($module::$case())) as fn(),
        )),+),+]
    };
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--as-warden"] => checkrein_adapters::warden_main(),
        ["--as-warden-with-a-thread"] => {
            std::thread::spawn(|| std::thread::sleep(Duration::MAX));
            checkrein_adapters::warden_main()
        }
        ["--as-daemon", turn, script] => {
            block_on(stopping::act_as_daemon(turn, script));
            ExitCode::SUCCESS
        }
        arguments => run_cases(arguments),
    }
}

fn run_cases(arguments: &[&str]) -> ExitCode {
    let cases = cases! {
        running:
            the_exit_decides_the_outcome,
            a_program_that_cannot_run_is_not_sent_and_says_why,
            output_of_any_bytes_and_size_arrives_whole,
            the_largest_argv_runs,
            a_command_inherits_nothing_by_accident,
            many_turns_leave_no_zombie_or_descriptor,
            a_warden_that_had_secrets_serves_only_the_same_mission_and_then_leaves,
            wardens_come_even_if_their_parent_is_killed_or_has_threads,
            a_warden_takes_the_order_of_the_first_release;
        steps:
            the_directory_is_checked_and_kept_canonical,
            cwd_cannot_leave_the_account,
            later_layers_of_the_environment_win,
            an_agent_gets_few_variables_and_sets_none,
            a_step_cannot_choose_where_programs_are_found,
            a_changed_pinned_file_is_refused,
            only_regular_files_inside_the_account_are_hashed_for_a_proposer;
        stopping:
            a_stubborn_tree_is_killed_while_its_output_is_stalled,
            a_stopped_command_is_interrupted_even_if_it_exits_well,
            a_suspended_command_and_warden_are_woken_to_stop,
            a_stop_at_any_moment_of_the_start_is_honoured,
            leftovers_are_ended_and_named,
            dropping_the_send_ends_the_command,
            term_to_the_warden_is_a_stop,
            a_killed_warden_leaves_an_unknown_and_the_mark_is_swept,
            a_killed_daemon_leaves_nothing_running;
    };
    let filters: Vec<_> = arguments.iter().filter(|it| !it.starts_with('-')).collect();
    let chosen = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(**it));
    let mut code = ExitCode::SUCCESS;
    for (name, case) in cases {
        if !chosen(name) || arguments.contains(&"--ignored") {
            continue;
        }
        if arguments.contains(&"--list") {
            println!("{name}: test");
            continue;
        }
        let began = Instant::now();
        let passed = catch_unwind(case).is_ok();
        let verdict = if passed { "ok" } else { "FAILED" };
        println!("test {name} ... {verdict} ({:.0?})", began.elapsed());
        if !passed {
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn block_on(case: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(30), case).await }).unwrap();
}
