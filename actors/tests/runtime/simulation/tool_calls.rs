//! An agent that uses its own tools, and the operator who sets its policy and answers its questions.

use std::collections::BTreeMap;
use std::rc::Rc;

use checkrein_events::event::Decision;
use checkrein_events::{Content, Entropy, PolicyApproval, Result};

use super::ledger::Cover;
use super::sim::Sim;
use crate::harness::*;

const TOOLS: [&str; 3] = ["look", "push", "wipe"];

/// What a policy says of each tool.
pub type Rules = BTreeMap<&'static str, Decision>;

/// Makes a few calls as `agent`, while its policy is replaced or everything is stopped.
pub async fn run(sim: &Rc<Sim>, agent: &str) -> Result<()> {
    sim.request().by_operator(Resume {}).await?;
    approve_policy(sim, agent).await?;
    let calls = async {
        for _ in 0..3 {
            if use_tool(sim, agent, sim.dice.pick(&TOOLS)).await.is_err() {
                // Under stop-all, an approval that was given must wait for this.
                sim.request().by_operator(Resume {}).await?;
            }
        }
        Ok(())
    };
    let interference = async {
        sim.dice.dawdle(256).await;
        match sim.dice.below(3) {
            0 => drop(approve_policy(sim, agent).await),
            1 => sim.stop(Cover::All, None).await,
            _ => {}
        }
    };
    tokio::join!(biased; calls, interference).0
}

/// Like [`ApprovePolicy::sign`], but the seed decides the rules and the salt.
async fn approve_policy(sim: &Rc<Sim>, agent: &str) -> Result<()> {
    use Decision::*;
    let rules = Rules::from(TOOLS.map(|tool| (tool, sim.dice.pick(&[Allow, Ask, Ask, Deny]))));
    let rule = |(tool, decision)| json!({ "tool": [tool], "decision": word(decision) });
    let policy = json!({ "default": "deny", "rules": Vec::from_iter(rules.iter().map(rule)) });
    let (agent, log) = (name(agent), sim.request().by_operator(Status {}).await?.log);
    let current = sim.request().by_operator(ShowPolicy { agent: agent.clone() }).await?;
    let (replaces, salt) = (current.map_or(0, |it| it.position), sim.entropy.bytes());
    let signed = sim.key.sign(&PolicyApproval {
        log,
        agent: agent.clone(),
        replaces,
        policy: Content::seal(salt, &policy.to_string()).commitment(),
    });
    let request = sim.request();
    sim.ledger.policies.borrow_mut().insert(request.key.clone(), rules);
    request.by_operator(ApprovePolicy { agent, policy, replaces, salt, signed }).await.map(drop)
}

async fn use_tool(sim: &Rc<Sim>, agent: &str, tool: &str) -> Result<()> {
    let call = check_and_report(sim, agent, tool).await?;
    if call.state != ToolCallState::Pending {
        return Ok(());
    }
    let log = sim.request().by_operator(Status {}).await?.log;
    let approve = async || {
        sim.dice.dawdle(8).await;
        sim.request().by_operator(ApproveToolCall::sign(&sim.key, log, &call)).await
    };
    let reject = async {
        if sim.dice.one_in(3) {
            sim.dice.dawdle(32).await;
            let (call, reason) = (call.receipt.to_string(), Some("Not now".into()));
            // Either is refused if the approval has been collected.
            match sim.dice.one_in(2) {
                true => drop(sim.request().by_operator(RejectToolCall { call, reason }).await),
                false => drop(sim.request().by_operator(Stop { mission: call }).await),
            }
        }
    };
    let collect = async || {
        sim.dice.dawdle(2).await;
        check_and_report(sim, agent, tool).await.map(drop)
    };
    // Two identical calls race for the one approval, and approving again must not buy another run.
    let approve_and_collect = async {
        approve().await?;
        let (first, second, _) = tokio::join!(biased; collect(), collect(), approve());
        first.and(second)
    };
    tokio::join!(biased; approve_and_collect, reject).0
}

async fn check_and_report(sim: &Rc<Sim>, agent: &str, tool: &str) -> Result<ToolCallView> {
    let call = ToolUse {
        tool: tool.into(),
        kind: ToolKind::Other,
        command: None,
        paths: Vec::new(),
        cwd: "/project".into(),
        root: "/project".into(),
        home: None,
        arguments: json!({}),
    };
    let request = sim.request();
    let use_id = request.key.clone();
    let call = request.by(Some(agent), CheckTool { call, use_id: use_id.clone() }).await?;
    if call.state != ToolCallState::Allowed {
        return Ok(call);
    }
    sim.ledger.tool_runs.borrow_mut().push(call.receipt);
    if sim.dice.one_in(6) {
        // This races the report, whose evidence must not outlive the erasure.
        let erase = Erase { mission: call.receipt.to_string() };
        sim.spawn(async move |sim| drop(sim.request().by_operator(erase).await));
    }
    // Some clients never say how a call ended.
    if !sim.dice.one_in(5) {
        let outcome = sim.dice.pick(&[Outcome::Succeeded, Outcome::Failed]);
        let report = ReportTool { use_id, outcome, evidence: "It ran".into() };
        let reported = sim.request().by(Some(agent), report).await;
        if !reported.as_ref().is_ok_and(|it| (it.receipt, it.outcome) == (call.receipt, outcome)) {
            sim.flaw("a report reaches its call", format!("{} gave {reported:?}", call.receipt));
        }
    }
    Ok(call)
}
