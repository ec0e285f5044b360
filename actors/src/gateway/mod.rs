//! Traffic from an agent's own client, as steps on an account.
//!
//! The adapter says what a request is. A read is then a tool call, and a write is a mission, so neither has a rule of its own.
//!
//! Only the `relay` call can start such a mission, which is why a client that has left causes no send.
//!
//! A client gives no request key, so a retry is known by its content. The projections list the writes whose answer has
//! not been reported as handed over, and a new write is compared with their plans. No fingerprint is stored, so erasure
//! leaves nothing to guess from. The report comes after the answer, so a crash between them repeats an answer and never
//! an effect.
//!
//! Two requests are identical if they have the same tool and arguments, or the same method, path and body and the same
//! headers that name an operation or an account. To collect an approval, the other headers must match too, but for
//! dates and the like. A write is remembered for 24 hours, unless it is erased. A push that has been settled is not,
//! since git names the commit that it replaces. An HTTP client gets our own words with the status 403 if nothing was
//! sent, and 409 if something was or may have been. Git shows them beside the ref.

mod read;
mod write;

use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::{Nature, Settings, Step, ToolUse};
use checkrein_events::event::GrantIssued;
use checkrein_events::{
    Action, Error, ErrorKind, Event, Hash, MissionId, Name, Result, Shape, Stream, Terms,
};
use checkrein_policy::{Case, Surroundings, Verdict};
use checkrein_projections::view::{AccountView, MissionView};
pub(crate) use read::tools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub(crate) use write::note_delivery;

use crate::contain::contained_now;
use crate::directory::ask;
use crate::grant::{self, ChooseGrant};
use crate::input::check_nesting;
use crate::mission::prepare_step;
use crate::services::Services;
use crate::session::{self, Origin};
use crate::tool_call;

/// What came of a client's request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[doc(hidden)]
pub enum Relayed {
    /// It is a read, and is on record. The gateway makes it, and then reports on it as on any tool call.
    Cleared {
        /// The id to report under.
        use_id: String,
        /// The read, as it was judged.
        arguments: Map<String, Value>,
    },
    /// It was a read, and this is its result.
    Read(Value),
    /// It is a write, and this is how its mission stands.
    Write {
        /// The mission. One that is still proposed waits for an identical request.
        mission: Box<MissionView>,
        /// Whether an earlier request had already sent it.
        is_retry: bool,
    },
}

/// An account that an agent may use.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[doc(hidden)]
pub struct GatewayAccount {
    /// Its name.
    pub account: Name,
    /// Its adapter.
    pub adapter: Name,
    /// Its settings.
    pub settings: Settings,
    /// The root, the file and the entry by which the vault knows its credentials.
    pub credentials: Option<(String, String, Hash)>,
}

type Launched<'a> = (&'a Name, &'a Origin);

/// The grant under which `agent` may do `action`.
async fn grant_for(
    services: &Rc<Services>,
    agent: &Name,
    account: &Name,
    action: Action,
) -> Result<Arc<GrantIssued>> {
    let terms = Terms {
        mission: MissionId::NONE,
        account: account.clone(),
        agent: Some(agent.clone()),
        deadline: services.now(),
        pilot: false,
        own_grant: false,
        shape: Shape::Fixed(vec![action]),
    };
    ask(&grant::actor(services), ChooseGrant(Arc::new(terms))).await
}

fn no_gateway(account: &AccountView, wanted: &str) -> Error {
    let message = format!("{} is on the {} adapter", account.account, account.adapter);
    Error::input("no_gateway", message, format!("Give an account on the {wanted} adapter."))
}

/// Whether the agent's policy takes `call` for a read. One that it denies counts too, since checking a read refuses it on record.
async fn is_read(
    services: &Services,
    (agent, origin): Launched<'_>,
    call: &ToolUse,
) -> Result<bool> {
    if services.log.version(&Stream::Policy(agent.clone()))? == 0 {
        return Ok(false);
    }
    let (policy, session) = (
        tool_call::policy_of(services, agent).await?,
        session::identify(services, agent, origin)?.0,
    );
    // Rules go by a tool's name, so its arguments need not be copied.
    let call = tool_use((call.tool.clone(), call.kind, Value::Null));
    let judged =
        policy.rules.judge(Case { call: &call, surroundings: &Surroundings::default(), session });
    Ok(judged.verdict == Verdict::Deny || judged.verdict != Verdict::Ask && !judged.is_outward)
}

fn tool_use((tool, kind, arguments): (String, checkrein_adapters::ToolKind, Value)) -> ToolUse {
    ToolUse {
        tool,
        kind,
        command: None,
        paths: Vec::new(),
        cwd: "/".into(),
        root: "/".into(),
        home: None,
        arguments,
    }
}

/// The request as a read, if it is taken for one, and as a write.
pub(crate) async fn judge(
    services: &Rc<Services>,
    launched: Launched<'_>,
    account: AccountView,
    given: Map<String, Value>,
) -> Result<(Option<read::Read>, write::Write)> {
    given.values().try_for_each(check_nesting)?;
    let adapter = services.adapter(account.adapter.as_str())?;
    let unfit = || no_gateway(&account, "http or mcp");
    let capability = adapter.profile.capabilities.first().ok_or_else(unfit)?.clone();
    // Preparing may look at the account, which an agent that has no grant on it must learn nothing of.
    grant_for(
        services,
        launched.0,
        &account.account,
        Action { capability: capability.clone(), program: None },
    )
    .await?;
    let (action, prepared) = prepare_step(
        adapter,
        &account.settings,
        Step::new(capability.clone(), given.clone(), true),
    )
    .await?;
    let step = Step::new(capability, serde_json::from_str(&prepared).unwrap_or_default(), true);
    let traffic =
        contained_now(|| adapter.adapter.traffic(&account.account, &account.settings, &step))?;
    let traffic = traffic.ok_or_else(unfit)?;
    let (call, nature, mut given) = (tool_use(traffic.call.clone()), traffic.nature, given);
    given.insert("action".into(), action.capability.as_str().into());
    let write = write::Write { account: account.clone(), traffic, step: given };
    if nature == Nature::Read
        || nature == Nature::AsPolicySays && is_read(services, launched, &call).await?
    {
        let grant = grant_for(services, launched.0, &account.account, action).await?;
        return Ok((
            Some(read::Read { grant, step, call, is_for_gateway: nature == Nature::Read }),
            write,
        ));
    }
    Ok((None, write))
}

/// `refusal`, with word of any earlier write of the agent's to the account that went out and was never answered for.
pub(crate) fn with_doubts(
    services: &Services,
    agent: &Name,
    account: &Name,
    refusal: Error,
) -> Error {
    let sent = services.query(|query| {
        Ok(query
            .undelivered(agent, account)
            .into_iter()
            .find(|it| query.last_intent(*it).is_ok_and(|it| it.is_some())))
    });
    match sent {
        Ok(Some(mission)) if refusal.kind == ErrorKind::Refused => {
            let message = format!(
                "{}, and an earlier write may have happened (mission {})",
                refusal.message,
                mission.short()
            );
            refusal.with_message(message)
        }
        _ => refusal,
    }
}

pub(crate) async fn accounts_of(services: &Services, agent: &Name) -> Result<Vec<GatewayAccount>> {
    let mut accounts: Vec<GatewayAccount> = Vec::new();
    for grant in grant::live_for(services, agent, None).await? {
        let enrolled = services.query(|query| query.enrolment(&grant.account))?;
        let Some(Event::AccountEnrolled(it)) = enrolled.as_deref().map(|it| &it.event) else {
            continue;
        };
        if accounts.iter().all(|known| known.account != it.account) {
            accounts.push(GatewayAccount {
                account: it.account.clone(),
                adapter: it.adapter.clone(),
                settings: it.settings.clone(),
                credentials: it.credentials.clone().map(|it| (it.root, it.file, it.entry)),
            });
        }
    }
    Ok(accounts)
}
