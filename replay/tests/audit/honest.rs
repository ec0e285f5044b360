//! Everything that an honest writer may do passes.

use checkrein_events::event::*;
use checkrein_events::*;

use crate::builder::*;
use crate::tasks::{agent, alice, bob, owner};
use crate::tools::report;
use crate::work::{refusal, repeat};

/// A log may end anywhere, so every prefix must pass too.
#[track_caller]
fn passes(mut log: Log) {
    while !log.entries.is_empty() {
        let audit = log.audit();
        assert_eq!(audit.violations, []);
        assert!(audit.ok && audit.complete);
        log.entries.pop();
    }
}

/// One log with every kind of event.
pub fn varied() -> Log {
    let mut log = Log::new();
    for story in STORIES {
        story(&mut log);
    }
    log
}

macro_rules! stories {
    ($(fn $name:ident($log:ident) $body:block)*) => {
        const STORIES: &[fn(&mut Log)] = &[$(|$log| $body),*];
        $(#[test]
        fn $name() {
            let mut log = Log::new();
            let $log = &mut log;
            $body
            passes(log);
        })*
    };
}

stories! {
    fn steps_are_screened(log) {
        let mission = log.running(fixed(1));
        for (mission, turn, verdict) in [(None, None, Ruling::Quarantine), (Some(mission), Some(1), Ruling::Allow)] {
            let screening = Screening { policy: "v1".into(), verdict, findings: vec![] };
            log.add(StepScreened { account: shell(), mission, turn, screening });
        }
        log.end(mission, Ending::Stopped, crate::keys::restored(Cessation::NothingSent).map(|stop| Stop { cause: Cause::Disconnected, ..stop }));
    }

    fn keys_change_and_the_log_is_restored(log) {
        log.come_and_gone();
        let mission = log.approved_only();
        log.restore();
        let at = log.add(AccountQuarantined { account: shell(), mission, turn: None });
        log.end(mission, Ending::Unknown, crate::keys::restored(Cessation::Unknown));
        log.push(log.reconciliation(mission, at, true));
        log.operator(DispatchResumed);
    }

    fn fixed_missions_succeed_and_fail(log) {
        log.succeeded(3);
        for outcome in [Outcome::Failed, Outcome::NotSent] {
            let mission = log.running(fixed(2));
            log.turn(mission, 1, outcome);
            log.end(mission, Ending::Failed, None);
        }
    }

    fn the_epoch_and_the_clock_jump(log) {
        log.chain.epoch += 5;
        log.now = Timestamp(i64::MAX);
        log.restart();
        log.now = Timestamp(i64::MIN);
        log.succeeded(1);
        log.now = NOW;
    }

    fn a_mission_brings_its_own_grant(log) {
        let mission = log.propose(fixed(1), |terms| terms.own_grant = true);
        log.grant(mission.own_grant(), |grant| grant.mission = Some(mission));
        log.approve(mission, |approval| approval.grant = mission.own_grant());
        log.start(mission);
        log.add(LeaseTaken { mission });
        log.turn(mission, 1, Outcome::Succeeded);
        log.end(mission, Ending::Succeeded, None);
        log.operator(GrantRevoked { grant: mission.own_grant() });
    }

    fn an_agent_picks_steps_and_goes_on_after_a_failure(log) {
        let (grant, bot) = (GrantId([3; 16]), Principal::Agent(name("bot")));
        log.grant(grant, |grant| grant.agent = Some(name("bot")));
        let mission = log.propose(open(2), |terms| terms.agent = Some(name("bot")));
        log.approve(mission, |approval| approval.grant = grant);
        log.push(Draft::new(MissionStarted { mission, account: shell() }).by(bot));
        log.add(LeaseTaken { mission });
        log.turn(mission, 1, Outcome::Failed);
        log.intend_with(mission, 2, |intent| intent.action.program = None);
        log.add(GrantExpired { grant });
        log.outcome(mission, 2, Outcome::Succeeded);
        log.end(mission, Ending::Succeeded, None);
        log.operator(GrantRevoked { grant });
    }

    fn missions_wait_in_order_and_may_leave_the_queue(log) {
        let [first, second, third] = [(); 3].map(|()| log.queued(open(1)));
        log.add(LeaseTaken { mission: first });
        log.end(second, Ending::Stopped, stop(Cessation::NothingSent));
        log.end(first, Ending::Succeeded, None);
        log.add(LeaseTaken { mission: third });
        log.end(third, Ending::Succeeded, None);
    }

    fn suspended_missions_start_again_or_are_stopped(log) {
        let (mission, waiting) = (log.running(open(3)), log.queued(open(1)));
        log.turn(mission, 1, Outcome::Succeeded);
        log.restart();
        log.add(MissionSuspended { mission });
        log.add(MissionSuspended { mission: waiting });
        log.operator(DispatchStopped);
        log.operator(DispatchResumed);
        log.start(mission);
        log.add(LeaseTaken { mission });
        log.turn(mission, 2, Outcome::NotSent);
        log.end(mission, Ending::Stopped, stop(Cessation::NothingSent));
        log.end(waiting, Ending::Stopped, stop(Cessation::NothingSent));
    }

    fn a_stop_is_recorded_before_or_after_the_end(log) {
        let mission = log.running(fixed(2));
        log.intend(mission, 1);
        log.operator(StopRequested { mission, account: shell() });
        log.outcome(mission, 1, Outcome::Interrupted);
        log.end(mission, Ending::Stopped, stop(Cessation::Observed(NOW)));
        log.add(StopSettled { mission });

        let mission = log.propose(fixed(1), |_| {});
        log.end(mission, Ending::Stopped, stop(Cessation::NothingSent));
        log.operator(StopRequested { mission, account: shell() });
        log.add(StopSettled { mission });
        log.operator(MissionRejected { mission });
    }

    fn a_stop_races_a_rejection(log) {
        let mission = log.propose(fixed(1), |_| {});
        log.operator(MissionRejected { mission });
        log.operator(StopRequested { mission, account: shell() });
        log.end(mission, Ending::Stopped, stop(Cessation::NothingSent));
        log.add(StopSettled { mission });
    }

    fn a_crash_leaves_a_turn_unknown_until_evidence_comes(log) {
        let mission = log.running(fixed(2));
        log.intend(mission, 1);
        log.restart();
        log.outcome(mission, 1, Outcome::Unknown);
        let at = log.add(AccountQuarantined { account: shell(), mission, turn: Some(1) });
        log.end(mission, Ending::Unknown, stop(Cessation::Observed(NOW)));
        log.push(log.reconciliation(mission, at, false));
        log.succeeded(1);
    }

    fn an_operator_reconciles_an_unknown_cessation(log) {
        let (mission, at) = log.quarantined(Outcome::Interrupted, Cessation::Unknown);
        log.push(log.reconciliation(mission, at, true));
        log.succeeded(1);
    }

    fn an_erasure_is_finished_after_a_restart(log) {
        // The content is left in, since a prefix from before the erasure would otherwise lack it for no reason.
        let mission = log.propose(fixed(1), |_| {});
        let positions = vec![log.chain.head.position];
        log.operator(MissionRejected { mission });
        log.operator(ErasureBegun { mission, account: shell(), positions });
        log.restart();
        log.add(ErasureFinished { mission });
    }

    fn an_agent_spends_its_research_budget_and_reports(log) {
        let turn = log.research(Some("bot"));
        log.begin_read(&turn, 1, None);
        log.calculate(&turn, 1);
        log.begin_read(&turn, 2, Some(1));
        log.begin_read(&turn, 3, None);
        log.answer(&turn, 2);
        log.calculated(&turn, 1, Outcome::Succeeded, None);
        log.calculate(&turn, 2);
        log.operator(GrantRevoked { grant: turn.grant });
        log.answer(&turn, 1);
        log.calculated(&turn, 2, Outcome::Failed, None);
        log.report(&turn);
        log.erase(&turn, &[]);
        log.add(ResearchErasureFinished { research: turn.id });
    }

    fn stop_all_ends_calculations_and_research_goes_on_after_it(log) {
        let turns = [None, Some("bot"), None].map(|agent| log.research(agent));
        turns.iter().for_each(|turn| log.calculate(turn, 1));
        log.begin_read(&turns[0], 1, Some(1));
        log.operator(DispatchStopped);
        log.calculated(&turns[0], 1, Outcome::Interrupted, stop(Cessation::Observed(NOW)));
        log.calculated(&turns[1], 1, Outcome::Interrupted, stop(Cessation::NothingSent));
        log.calculated(&turns[2], 1, Outcome::Unknown, stop(Cessation::Unknown));
        log.answer(&turns[0], 1);
        log.report(&turns[1]);
        log.research(None);
        log.operator(DispatchResumed);
        log.begin_read(&turns[0], 2, None);
        log.calculate(&turns[0], 2);
    }

    fn research_outlasts_a_restart_and_is_erased_unreported(log) {
        let turn = log.research(Some("bot"));
        let question = log.chain.head.position;
        log.calculate(&turn, 1);
        log.restart();
        log.calculated(&turn, 1, Outcome::Unknown, None);
        log.begin_read(&turn, 1, None);
        log.erase(&turn, &[question]);
        log.restart();
        log.add(ResearchErasureFinished { research: turn.id });
    }

    fn tool_calls_follow_the_policy_of_their_day(log) {
        log.policy();
        let [reported, _silent] = [(); 2].map(|()| log.call(Decision::Allow));
        let asked = log.call(Decision::Ask);
        log.policy();
        log.call(Decision::Deny);
        log.approve_call(asked);
        log.restart();
        log.release(asked);
        log.now = APPROVAL_ENDS;
        log.operator(DispatchStopped);
        log.report_call(asked);
        log.report_call(reported);
        log.operator(DispatchResumed);
        log.now = NOW;
    }

    fn a_rejection_is_taken_back_and_the_outward_call_runs_in_another_form(log) {
        log.policy();
        let (session, call) = (log.session(), log.call(Decision::Ask));
        log.operator(ToolCallRejected { call });
        log.approve_call(call);
        log.release(call);
        log.by(agent("bot"), crate::tools::outward(call));
        log.push(crate::tools::by("bot", ToolCallAltered { call }));
        log.report_call(call);
        let allowed = log.call(Decision::Allow);
        log.attribute(allowed, session);
        log.by(agent("bot"), crate::tools::outward(allowed));
        log.end_session(session, Outcome::Succeeded, None);
    }

    fn the_runtime_sees_that_a_lost_sessions_cell_has_ended(log) {
        let session = log.session();
        log.push(crate::tools::by("bot", crate::tools::confined(session)));
        log.end_session(session, Outcome::Unknown, None);
        log.push(Draft { by: None, ..crate::tools::by("bot", SessionSettled { session, decision: None }) });
        log.push(crate::tools::by("bot", crate::tools::snapshot(session)));
    }

    fn a_call_is_made_in_one_session_and_collected_in_another(log) {
        log.policy();
        let (ended, open) = (log.ended_session(), log.session());
        let call = log.call(Decision::Ask);
        log.attribute(call, ended);
        log.approve_call(call);
        log.release(call);
        log.attribute(call, open);
        log.report_call(call);
        log.end_session(open, Outcome::Succeeded, None);
    }

    fn waiting_calls_are_stopped_even_past_their_expiry_and_then_erased(log) {
        log.policy();
        let [pending, approved] = [(); 2].map(|()| log.call(Decision::Ask));
        log.approve_call(approved);
        log.by(agent("bot"), WorkStopRequested { subject: Subject::ToolCall(pending) });
        log.now = APPROVAL_ENDS;
        log.stop_work(Subject::ToolCall(approved));
        log.now = NOW;
        let calls = [pending, approved].map(Subject::ToolCall);
        calls.into_iter().for_each(|call| log.begin_erasure(call));
        log.restart();
        calls.into_iter().for_each(|call| log.finish_erasure(call));
    }

    fn erased_calls_are_reported_with_no_content(log) {
        log.policy();
        let session = Subject::Session(log.ended_session());
        let [during, after] = [(); 2].map(|()| log.call(Decision::Allow));
        let all = [session, Subject::ToolCall(during), Subject::ToolCall(after)];
        all.into_iter().for_each(|subject| log.begin_erasure(subject));
        log.by(agent("bot"), report(during));
        all.into_iter().for_each(|subject| log.finish_erasure(subject));
        log.by(agent("bot"), report(after));
    }

    fn a_stopped_session_is_interrupted_or_ends_by_itself(log) {
        let [interrupted, finished, shut_down] = [(); 3].map(|()| log.session());
        log.stop_work(Subject::Session(interrupted));
        log.by(agent("bot"), WorkStopRequested { subject: Subject::Session(interrupted) });
        log.end_session(interrupted, Outcome::Interrupted, stop(Cessation::Observed(NOW)));
        log.stop_work(Subject::Session(finished));
        log.end_session(finished, Outcome::Succeeded, None);
        log.operator(ShutdownRequested);
        let by_shutdown = stop(Cessation::Observed(NOW)).map(|stop| Stop { cause: Cause::Shutdown, ..stop });
        log.end_session(shut_down, Outcome::Interrupted, by_shutdown);
        log.restart();
    }

    fn research_goes_on_after_a_stop(log) {
        let turn = log.research(Some("bot"));
        log.calculate(&turn, 1);
        log.by(agent("bot"), WorkStopRequested { subject: Subject::Research(turn.id) });
        log.calculated(&turn, 1, Outcome::Interrupted, stop(Cessation::Observed(NOW)));
        log.begin_read(&turn, 1, None);
        log.report(&turn);
        log.stop_work(Subject::Research(turn.id));
        log.erase(&turn, &[]);
    }

    fn tasks_that_are_over_are_erased(log) {
        let cancelled = log.task();
        log.cancel(&cancelled, owner(&alice()));
        for task in [cancelled, log.accepted(), log.replied(MessageKind::Failure)] {
            log.begin_erasure(Subject::Task(task.at));
            log.finish_erasure(Subject::Task(task.at));
        }
    }

    fn anyone_is_refused_even_under_stop_all(log) {
        let first = log.by(agent("bot"), refusal());
        log.operator(DispatchStopped);
        log.operator(RequestRefused { account: None, ..refusal() });
        log.by(owner(&alice()), refusal());
        let overflow = log.add(RequestRefused { code: "too_many_refusals".into(), ..refusal() });
        [first, overflow, first].into_iter().for_each(|position| _ = log.add(repeat(position)));
        log.operator(DispatchResumed);
    }

    fn questions_are_decided_under_stop_all(log) {
        log.policy();
        let [refused, withdrawn, approved] = [(); 3].map(|()| log.call(Decision::Ask));
        log.operator(DispatchStopped);
        log.policy();
        log.approve_call(withdrawn);
        log.approve_call(approved);
        log.operator(ToolCallRejected { call: refused });
        log.operator(ToolCallRejected { call: withdrawn });
        log.operator(DispatchResumed);
        log.release(approved);
    }

    fn sessions_end_are_stopped_or_are_lost(log) {
        let [done, failed, stopped, silent, lost] = [(); 5].map(|()| log.session());
        log.end_session(done, Outcome::Succeeded, None);
        log.end_session(failed, Outcome::Failed, None);
        log.operator(DispatchStopped);
        log.end_session(stopped, Outcome::Interrupted, stop(Cessation::Observed(NOW)));
        log.end_session(silent, Outcome::Unknown, stop(Cessation::Unknown));
        log.restart();
        log.end_session(lost, Outcome::Unknown, None);
        log.operator(DispatchResumed);
    }

    fn lost_sessions_are_settled_by_their_launchers_or_by_a_signature(log) {
        let [reported, signed] = [(); 2].map(|()| log.lost_session());
        log.restart();
        log.push(crate::tools::by("bot", SessionSettled { session: reported, decision: None }));
        log.push(log.session_settlement(signed, signed, &log.key));
        log.begin_erasure(Subject::Session(signed));
        log.finish_erasure(Subject::Session(signed));
    }

    fn a_task_is_asked_about_answered_and_accepted(log) {
        log.accepted();
    }

    fn a_task_goes_on_after_a_rejection_and_a_repeated_turn_and_then_fails(log) {
        let mut task = log.task_by(owner(&alice()), |_| {});
        log.send_with(&mut task, MessageKind::Request, |it, _| it.turn_id = "first".into());
        log.refuse(&task, Stage::Execution, &bob());
        log.stop_turn(&task, Cessation::NothingSent);
        log.receive(&mut task, MessageKind::Request, |it, _| it.turn_id = "first".into());
        log.allow_both(&task);
        log.send(&mut task, MessageKind::Request);
        log.allow_both(&task);
        log.release_turn(&task);
        log.send_with(&mut task, MessageKind::Progress, |_, by| *by = owner(&bob()));
        log.allow(&task, Stage::Delivery, &bob());
        log.finish_turn(&task);
        log.reply(&mut task, MessageKind::Failure);
        log.allow(&task, Stage::Delivery, &bob());
    }

    fn an_intent_races_its_tasks_cancellation_and_is_held_back(log) {
        let task = log.released();
        log.cancel(&task, agent("asker"));
        log.prompt(&task);
        log.outcome(task.mission, 1, Outcome::NotSent);
        log.stop_turn(&task, Cessation::NothingSent);
    }

    fn a_task_is_cancelled_by_a_late_message_or_for_a_new_owner(log) {
        let (mut late, rebound) = (log.task(), log.requested());
        log.now = DEADLINE;
        log.send(&mut late, MessageKind::Cancel);
        log.now = NOW;
        log.bind("helper", &crate::keys::key(13));
        log.add(TaskCancelled { task: rebound.at, cause: CancelCause::OwnerChanged });
        log.stop_turn(&rebound, Cessation::NothingSent);
        log.bind("helper", &bob());
    }

    fn an_uncertain_turn_is_settled_by_the_workers_owner_or_an_operator(log) {
        let operator = || Principal::Operator("ada".into());
        for (key, by) in [(bob(), owner(&bob())), (bob(), operator()), (log.key.clone(), operator())] {
            let (_, settled) = log.uncertain(&key);
            log.push(settled.by(by));
        }
    }

    fn lanes_go_on_beside_one_whose_quarantine_is_lifted_once_it_is_seen_at_rest(log) {
        let (first, second) = (log.running_in("a"), log.queued_in("a"));
        let (unknown, position) = log.quarantined_in("b");
        log.turn(first, 1, Outcome::Succeeded);
        log.end(first, Ending::Succeeded, None);
        log.restart();
        log.add(MissionSuspended { mission: second });
        log.add(RestObserved { account: shell(), mission: unknown });
        log.push(log.reconciliation(unknown, position, false));
        log.start(second);
        log.add(LeaseTaken { mission: second });
        log.turn(second, 1, Outcome::Succeeded);
        log.end(second, Ending::Succeeded, None);
    }

    fn a_write_through_a_gateway_is_delivered_after_its_end(log) {
        let (grant, agent) = (GrantId([77; 16]), name("coder"));
        log.grant(grant, |it| it.agent = Some(agent.clone()));
        let mission = log.propose(fixed(1), |it| it.agent = Some(agent.clone()));
        log.push(Draft::new(MissionRelayed { mission, session: None }).by(Principal::Agent(agent)));
        log.approve(mission, |it| it.grant = grant);
        log.start(mission);
        log.end(mission, Ending::Stopped, stop(Cessation::NothingSent));
        log.add(AnswerDelivered { mission });
    }

    fn a_hosts_actor_proposes_a_mission_and_is_erased(log) {
        let mission = log.propose(fixed(1), |_| {});
        let positions = vec![log.actor_event("A-1", Some(mission)), log.actor_snapshot("A-1")];
        log.operator(MissionRejected { mission });
        log.erase_actor("A-1", positions);
    }

    fn a_pilot_certifies_a_capability_on_a_login(log) {
        log.game();
        let pilot = log.playing(true);
        log.turn(pilot, 1, Outcome::Succeeded);
        log.end(pilot, Ending::Succeeded, None);
        log.certify(pilot, 1);
        log.add(AccountDisconnected { account: name("game") });
        log.restart();
        log.operator(AccountConnected { account: name("game") });
        let live = log.playing(false);
        log.turn(live, 1, Outcome::Succeeded);
        log.end(live, Ending::Succeeded, None);
    }

    fn a_salvaged_log_is_restored_across_its_gap(log) {
        let subject = Subject::Mission(log.succeeded(1));
        log.propose(fixed(1), |_| {});
        let kept = log.chain.head.position;
        log.salvage(kept);
        log.operator(ContentLost { subject: Some(subject), positions: vec![kept - 7] });
        log.operator(ErasureCarried { subject, positions: vec![kept - 2] });
        log.operator(RevocationCarried { key: crate::keys::key(5).public() });
        log.operator(RequestKeysCarried { keys: vec![CarriedKey { agent: None, key: "pay".into() }] });
    }
}

#[test]
fn the_stories_pass_together_and_use_every_kind_of_event() {
    let log = varied();
    let used: Vec<_> =
        log.entries.iter().map(|it| Record::decode(it).unwrap().event.label()).collect();
    for label in Event::LABELS {
        let kinds = [&used, crate::team::KINDS, crate::runbook::KINDS, crate::pruning::KINDS];
        assert!(kinds.concat().contains(label), "no honest log has {label}");
    }
    assert_eq!(log.audit().violations, []);
}
