//! A proof changes nothing, but the operator's key signs it. So it is guarded as a change is.

use checkrein_actors::api;
use checkrein_events::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::console::visit::Visit;

/// Asks for a proof, signed with the console's key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prove {
    /// A receipt, a tool call, a session, a research turn, or `task:NAME`. A mission stands for its last turn.
    id: String,
}

/// A signed proof.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SignedProof {
    /// The text of the file that `checkrein verify` checks.
    proof: String,
}

pub(crate) async fn prove(visit: Visit, Prove { id }: Prove) -> Result<SignedProof> {
    let key = visit.console.backend.key()?;
    let draft = visit.change(api::Prove::new(id, key.public())).await?;
    Ok(SignedProof { proof: draft.sign(&key)? })
}
