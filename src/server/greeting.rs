//! Finding out who has connected to one of the daemon's Unix sockets.

use checkrein_actors::api::Options;
use checkrein_events::{Code, Entropy, Error, Hash, OsEntropy, PublicKey, Result, Signed};
use tokio::net::UnixStream;
use tokio::net::unix::UCred;

use super::caller::Caller;
use super::connection::{Admission, Connection, malformed};
use super::listen::Side;
use super::{Server, owner, peer};
use crate::wire::{self, Challenge, Hello, OperatorChallenge, Response};

pub(crate) async fn serve(server: &Server, stream: UnixStream, side: Side, admission: Admission) {
    let peer = stream.peer_cred().ok();
    let mut connection = Connection::new(Box::new(stream), admission);
    match greet(server, &mut connection, side, peer).await {
        Ok(Some((caller, options))) => connection.serve(server, &caller, options).await,
        Ok(None) => {}
        Err(error) => connection.refuse(error).await,
    }
}

/// The caller, and what their hello says of every request. It is `None` if they leave first.
async fn greet(
    server: &Server,
    connection: &mut Connection,
    side: Side,
    peer: Option<UCred>,
) -> Result<Option<(Caller, Options)>> {
    let Some(hello) = connection.read().await?.map(|line| serde_json::from_slice(&line.bytes))
    else {
        return Ok(None);
    };
    let Hello { protocol, agent, owner, operator, session, secrets } = hello.map_err(malformed)?;
    if protocol != wire::PROTOCOL {
        return Err(malformed(format_args!(
            "it speaks protocol {protocol}, not {}",
            wire::PROTOCOL
        )));
    }
    let caller = match (agent, owner, operator, side) {
        (None, Some(key), None, _) => {
            // A mission's process may be able to read the home's key, and must no more decide with it than approve.
            peer::operator(peer, server.runs_commands)?;
            prove(connection, key, |challenge, proof| proof.covers(challenge)).await?;
            Caller::Owner(owner::admit(&server.operator, key)?)
        }
        (Some(agent), None, None, _) => {
            if side == Side::OtherUsers {
                peer::check_agent(peer, &agent, server.agents.get(&agent))?;
            }
            Caller::Agent(server.operator.as_agent(agent))
        }
        (None, None, key, Side::Operator) => {
            let user = server.operator.named(&peer::operator(peer, server.runs_commands)?);
            if let Some(key) = key {
                prove(connection, key, |challenge, proof| {
                    proof.covers(&OperatorChallenge(challenge))
                })
                .await?;
            }
            match key.and_then(|key| server.operator.as_holder(key)) {
                Some(key) if key.check_live().is_err() => {
                    let name = key.principal().operator().unwrap_or_default();
                    Caller::Revoked {
                        user: user.named(&format!("{name} (with a revoked key)")),
                        key,
                    }
                }
                holder => Caller::Operator(holder.unwrap_or(user)),
            }
        }
        (None, None, _, Side::Agent | Side::OtherUsers) => {
            return Err(Code::NoAgent.error(
                "this is the agents' socket, and the connection names no agent",
                "An agent sets CHECKREIN_AGENT. An owner has only `checkrein task`, and asks the operator for anything else, such as a proof.",
            ));
        }
        _ => return Err(malformed("it names more than one of an agent, an owner and an operator")),
    };
    let mut options = Options::default();
    (options.session, options.secrets) = (session, secrets.unwrap_or_default());
    Ok(Some((caller, options)))
}

/// Has the client sign a fresh challenge with `key`.
async fn prove(
    connection: &mut Connection,
    key: PublicKey,
    covers: fn(&Challenge, &Signed) -> bool,
) -> Result<()> {
    let challenge = Challenge { nonce: Hash::of("checkrein nonce 1", &[&OsEntropy.bytes()[..]]) };
    connection.send(&Response::Reply(&challenge)).await.map_err(malformed)?;
    let proof =
        connection.read().await?.ok_or_else(|| malformed("the challenge was not answered"))?;
    let proof: Signed = serde_json::from_slice(&proof.bytes).map_err(malformed)?;
    if proof.key == key && covers(&challenge, &proof) {
        return Ok(());
    }
    Err(Error::refused(
        "bad_signature",
        "the key did not sign this connection's challenge",
        "Connect again.",
    ))
}
