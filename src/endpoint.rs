//! Where a daemon is and who one is to it: all that any thread needs in order to connect, and to connect again.

use std::path::PathBuf;

use checkrein_actors::api::AgentToken;
use checkrein_events::{Code, Error, Name, OperatorKey, Result};

use crate::network::{self, Credential, Server};
use crate::{Client, Home};

/// It holds the address of a PostgreSQL store, perhaps with a password, so no agent or command may inherit it.
pub(crate) const STORE_VARIABLE: &str = "CHECKREIN_STORE";
pub(crate) const URL_VARIABLE: &str = "CHECKREIN_URL";
pub(crate) const TOKEN_VARIABLE: &str = "CHECKREIN_TOKEN";

/// A home's key is read at each connection, so that a rotation is followed.
#[derive(Clone)]
pub(crate) enum Endpoint {
    /// With no key in the home, the operator is their Unix user.
    Operator(PathBuf, Option<Home>),
    Owner(PathBuf, Home),
    Agent(PathBuf, Name),
    RemoteOperator(Server, Home),
    RemoteOwner(Server, Home),
    RemoteAgent(Server, AgentToken),
}

impl Endpoint {
    /// The operator of `home`, at its own daemon.
    pub fn operator_of(home: &Home) -> Self {
        Self::Operator(home.operator_socket(), Some(home.clone()))
    }

    /// The owner who holds the same key, at the same daemon.
    pub fn into_owner(self) -> Self {
        match self {
            Self::Operator(socket, Some(home)) => Self::Owner(socket, home),
            Self::RemoteOperator(server, home) => Self::RemoteOwner(server, home),
            other => other,
        }
    }

    /// Connects to a daemon that is already running.
    pub fn connect(&self) -> Result<Client> {
        match self {
            // A key that cannot be read must not block a stop. Whatever needs to sign reports it.
            Self::Operator(socket, home) => {
                match home.as_ref().and_then(|home| existing_key(home).ok()) {
                    Some(key) => Client::connect_as_operator(socket, &key),
                    None => Client::connect(socket, None),
                }
            }
            Self::Owner(socket, home) => Client::connect_as_owner(socket, &existing_key(home)?),
            Self::Agent(socket, agent) => Client::connect(socket, Some(agent.clone())),
            Self::RemoteOperator(server, home) => connect_following_rotation(server, home),
            Self::RemoteOwner(server, home) => network::connect(
                server,
                &Credential::for_one_connection(&existing_key(home)?, server, true),
            ),
            Self::RemoteAgent(server, token) => {
                network::connect(server, &Credential::Token(token.clone()))
            }
        }
    }
}

/// The home's key. None is made here, since no log would know a new one.
fn existing_key(home: &Home) -> Result<OperatorKey> {
    if home.key_file().exists() {
        return home.operator_key();
    }
    Err(Error::refused(
        "no_key",
        format!("there is no key in {}", home.path().display()),
        "Run `checkrein join` with an administrator's invitation. An agent sets CHECKREIN_TOKEN instead.",
    ))
}

fn connect_following_rotation(server: &Server, home: &Home) -> Result<Client> {
    let connect = |key: OperatorKey| {
        network::connect(server, &Credential::for_one_connection(&key, server, false))
    };
    match connect(existing_key(home)?) {
        // A rotation was cut short after the log had taken the new key.
        Err(error) if error.is(Code::OperatorRevoked) && home.next_key_file().exists() => {
            let client = connect(home.next_operator_key()?).map_err(|_| error)?;
            home.adopt_next_operator_key().map(|()| client)
        }
        connected => connected,
    }
}
