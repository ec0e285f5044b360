//! A daemon on another machine: which commands go to it, and joining it.

use checkrein_actors::api::{AgentToken, ListOperators};
use checkrein_events::{Error, Name, Result, visible};
use serde_json::json;

use super::Exit;
use super::args::{Command, McpCommand, OperatorCommand};
use super::invocation::Invocation;
use crate::endpoint::{Endpoint, TOKEN_VARIABLE, URL_VARIABLE};
use crate::network::{self, Credential, Invitation, Listening, Server};
use crate::{Home, wire};

const INVITATION_BYTES_MAX: u64 = 4_096;

#[derive(Clone)]
pub(super) struct Remote {
    pub server: Server,
    /// An agent's. A person has their home's key.
    pub token: Option<AgentToken>,
}

/// What a command does when the environment names a daemon on the network.
#[derive(PartialEq)]
enum Reach {
    Remote,
    /// It is about this machine alone, and nobody would take it otherwise.
    Ignores,
    /// It needs the daemon's own machine. Doing it here instead would act on the wrong log.
    Refuses,
}

fn reach(command: &Command) -> Reach {
    use Command::*;
    match command {
        Serve { .. }
        | Join { .. }
        | Demo { .. }
        | Verify { .. }
        | Game { .. }
        | Guard { .. }
        | Completions { .. }
        | Man => Reach::Ignores,
        Operator { command: Some(OperatorCommand::Key) }
        | Mcp { command: McpCommand::Install(_) | McpCommand::Uninstall(_) } => Reach::Ignores,
        Audit(flags) if !flags.archive.is_empty() && !flags.with_log => Reach::Ignores,
        Replay(flags) if !flags.archive.is_empty() => Reach::Ignores,
        Up(_) | Down | Doctor | Partitions | Launch(_) | Changes(_) | Undo(_) | Restore { .. } => {
            Reach::Refuses
        }
        Export(flags) if flags.salvage => Reach::Refuses,
        Stop { every_partition: true, .. } => Reach::Refuses,
        _ => Reach::Remote,
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|it| !it.is_empty()).map(|it| it.to_string_lossy().into_owned())
}

impl Remote {
    pub fn from_environment(
        command: &Command,
        home: Option<&Home>,
        agent: Option<&Name>,
    ) -> Result<Option<Self>> {
        if reach(command) == Reach::Ignores {
            return Ok(None);
        }
        let of = |name: &'static str| {
            move |error: Error| error.clone().with_message(format!("{name}: {error}"))
        };
        let token = variable(TOKEN_VARIABLE)
            .map(|it| it.parse::<AgentToken>())
            .transpose()
            .map_err(of(TOKEN_VARIABLE))?;
        let server = variable(URL_VARIABLE)
            .map(|it| Server::named(&it, home))
            .transpose()
            .map_err(of(URL_VARIABLE))?;
        // An agent whose variables are half set must not fall back to a person's authority.
        let hint =
            "Set both CHECKREIN_URL and CHECKREIN_TOKEN as `checkrein token issue` printed them.";
        let remote = match (server, token) {
            (None, None) => return Ok(None),
            (None, Some(_)) => {
                return Err(Error::input(
                    "bad_token",
                    "CHECKREIN_TOKEN is set, and CHECKREIN_URL is not",
                    hint,
                ));
            }
            (Some(_), token)
                if agent
                    .is_some_and(|agent| token.as_ref().map(AgentToken::agent) != Some(agent)) =>
            {
                return Err(Error::input(
                    "bad_token",
                    "CHECKREIN_AGENT names an agent whose token is not in CHECKREIN_TOKEN",
                    hint,
                ));
            }
            (Some(server), token) => Self { server, token },
        };
        if reach(command) == Reach::Refuses { Err(remote.local_only()) } else { Ok(Some(remote)) }
    }

    pub fn local_only(&self) -> Error {
        let message = format!(
            "this works only on a daemon's own machine, and CHECKREIN_URL names {}",
            self.server.origin()
        );
        Error::input(
            "local_only",
            message,
            "Run it there, or unset CHECKREIN_URL to use this machine's own daemon.",
        )
    }
}

/// Where the command's daemon is on the network.
pub(super) fn listening(invocation: &mut Invocation) -> Result<Listening> {
    let listening: Option<Listening> = invocation.client()?.ask_daemon(wire::LISTENING)?;
    listening.ok_or_else(|| {
        let hint = "Put listen = \"0.0.0.0:7443\" in config.toml, and run `checkrein down` and `checkrein up`. Or run `checkrein serve --listen ADDR`.";
        Error::refused("not_listening", "the daemon does not listen on the network", hint)
    })
}

pub(super) fn join(invocation: &Invocation, mut text: String) -> Result<Exit> {
    let home = invocation.operator_home("join")?;
    if text == "-" {
        let input = std::io::Read::take(std::io::stdin(), INVITATION_BYTES_MAX);
        text = std::io::read_to_string(input).map_err(|why| {
            Error::input(
                "bad_url",
                format!("the invitation cannot be read: {why}"),
                "Give it again.",
            )
        })?;
    }
    let (Invitation { server, key: invitation }, own) =
        (Invitation::parse(&text)?, home.operator_key()?);
    let as_self = Endpoint::RemoteOperator(server.clone(), home.clone());
    // A join whose answer was lost can be run again, since the daemon then knows the home's key already.
    let known = as_self.connect().and_then(|mut client| client.call(&ListOperators {}));
    let (operators, was_known) = match (known, invitation) {
        (Ok(operators), _) => (Some(operators), true),
        (Err(error), Some(invitation))
            if error.code == "not_an_operator" || error.code == "operator_only" =>
        {
            let mut client = network::connect(
                &server,
                &Credential::for_one_connection(&invitation, &server, false),
            )
            .map_err(spent)?;
            let rotate = client.call(&ListOperators {})?.rotate(&invitation, &own);
            (Some(client.call(&rotate)?), false)
        }
        // An owner has no role, and needs only the pin.
        (Err(error), None) if error.code == "operator_only" => (None, true),
        (Err(error), _) => return Err(error),
    };
    server.save(home)?;
    let (url, me) = (
        server.origin(),
        operators.and_then(|all| all.operators.into_iter().find(|it| it.key == own.public())),
    );
    invocation.screen.show(&json!({"url": url, "pin": server.pin, "operator": me, "was_known": was_known}), || {
        let who = me.as_ref().map_or("an owner".into(), |me| format!("{} (role: {})", visible(&me.name), me.role));
        let how = if was_known { "The daemon already knew this home's key, so no invitation was used.\n" } else { "" };
        format!("{how}Joined {url} as {who}. Your key stays in {}.\nTo send commands there:\n  export CHECKREIN_URL={url}", home.path().display())
    });
    Ok(Exit::Done)
}

/// An invitation is a key, which the first join revokes.
fn spent(error: Error) -> Error {
    match error.is(checkrein_events::Code::OperatorRevoked) {
        true => Error::refused(
            "invitation_used",
            "the invitation has been used or revoked",
            "If that was not you, tell an administrator now. Ask for another.",
        ),
        false => error,
    }
}
