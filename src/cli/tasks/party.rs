//! Whom a task command acts as: an agent, an owner or the operator.

use checkrein_actors::api::Call;
use checkrein_events::{Code, Error, OperatorKey, Result};

use crate::Client;
use crate::cli::invocation::Invocation;
use crate::render::Reader;

pub(super) struct Party<'a> {
    pub invocation: &'a mut Invocation,
    as_owner: Option<Client>,
}

impl<'a> Party<'a> {
    pub fn new(invocation: &'a mut Invocation) -> Self {
        Self { invocation, as_owner: None }
    }

    /// The home's key. None is made here, since a new one would own nothing.
    pub fn key(&self, command: &str) -> Result<OperatorKey> {
        if let Some(agent) = &self.invocation.agent {
            let message =
                format!("`{command}` is for owners, and CHECKREIN_AGENT makes this agent {agent}");
            return Err(Error::refused("operator_only", message, "Ask your owner to do it."));
        }
        let home = self.invocation.operator_home(command)?;
        if home.key_file().exists() {
            return home.operator_key();
        }
        Err(Code::NotAnOwner.error(
            format!("there is no key in {}", home.path().display()),
            "Make one with `checkrein operator key`, and have an operator bind your agent to it. An agent sets CHECKREIN_AGENT instead.",
        ))
    }

    pub fn reader(&self) -> Reader {
        let key = self.key("task").ok().map(|key| key.public());
        Reader { agent: self.invocation.agent.clone(), key }
    }

    fn call_as_owner<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        let client = match self.as_owner.take() {
            Some(client) => client,
            None => {
                self.key("task").and_then(|_| self.invocation.endpoint()?.into_owner().connect())?
            }
        };
        self.as_owner.insert(client).call(request)
    }

    /// Makes a request with all the authority that the command has.
    pub fn call<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        match (&self.invocation.agent, &self.invocation.given_socket) {
            (None, Some(_)) => self.call_as_owner(request),
            _ => self.invocation.call(request),
        }
    }

    fn is_operator(&self) -> bool {
        self.invocation.agent.is_none() && self.invocation.given_socket.is_none()
    }

    /// Starts the daemon if none is running and this is an operator's command.
    pub fn start_daemon(&mut self) -> Result<()> {
        if self.is_operator() { self.invocation.client().map(drop) } else { Ok(()) }
    }

    /// Makes a request in an agent's name, which an operator can do only as that agent's owner.
    pub fn speak<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        if !self.is_operator() {
            return self.call(request);
        }
        self.start_daemon()?;
        self.call_as_owner(request).map_err(|error| match error {
            _ if error.is(Code::NotAnOwner) || error.is(Code::NoSuchTask) => error.with_hint(
                "An operator speaks only for agents that the home's key owns. See `checkrein task owners`.",
            ),
            _ => error,
        })
    }
}
