//! A cell's connections, as calls of its agent. So each is judged, asked about and recorded as any other call is.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;

use checkrein_actors::api::{CheckTool, ReportTool, TallySession};
use checkrein_adapters::gateway::Gateway;
use checkrein_cell::Gate;
use checkrein_events::event::Outcome;
use checkrein_policy::Connection;
use checkrein_projections::view::{ToolCallState, word};

use crate::client::fresh_key;
use crate::hook::{Launched, Watch, asking};

pub(super) struct Network {
    pub launched: Launched,
    pub root: String,
    /// The client's [chores](checkrein_cell::Needs::chores) that no rule decides.
    pub chores: Vec<Connection>,
    pub gateway: Option<Arc<Gateway>>,
}

impl Network {
    /// Before its first tool call, only the client itself can want a host. Nobody is to be asked about its chores at every start.
    fn is_chore(&self, connection: &Connection) -> bool {
        let calls =
            |session| self.launched.connect()?.call(&TallySession::new(session)).map(|it| it.calls);
        self.chores.contains(connection) && self.launched.session.map(calls) == Some(Ok(0))
    }
}

impl Gate for Network {
    fn takes(&self, to: &Connection) -> bool {
        self.gateway.as_ref().is_some_and(|it| it.takes(to))
    }

    fn serve(&self, to: &Connection, client: TcpStream, early: Vec<u8>) -> io::Result<()> {
        self.gateway.as_ref().map_or(Ok(()), |it| it.serve(to, client, early))
    }

    fn permit(&self, connection: &Connection) -> Result<String, String> {
        if self.is_chore(connection) {
            return Err("a client in a cell does without updates and news".into());
        }
        let use_id = fresh_key();
        let check = CheckTool { call: connection.as_call(&self.root), use_id: use_id.clone() };
        let call = asking::decide(&self.launched, check, &Watch::default())
            .map_err(|error| format!("the connection cannot be judged: {error}"))?;
        let (id, why) = (call.receipt.short(), call.reason.unwrap_or_default());
        match call.state {
            ToolCallState::Allowed => Ok(use_id),
            ToolCallState::Pending => Err(format!(
                "this connection is pending as {id}: {why}. Try again once an operator has decided."
            )),
            state => Err(format!(
                "this connection, {id}, is {}: {why}. An operator can see more with: checkrein show {id}",
                word(&state)
            )),
        }
    }

    fn report(&self, id: &str, reached: Result<&str, &str>) {
        let (outcome, evidence) = match reached {
            Ok(address) => (Outcome::Succeeded, format!("connected to {address}")),
            Err(why) => (Outcome::Failed, why.into()),
        };
        // A connection that is not reported stays unknown.
        let _ = self.launched.connect().and_then(|mut client| {
            client.call(&ReportTool { use_id: id.into(), outcome, evidence })
        });
    }
}
