//! Writes that reached an account through a gateway.

use serde::{Deserialize, Serialize};

use crate::{MissionId, SessionId};

/// A mission stands for one write of an agent's own client. It is in the commit that proposes the mission, and comes again if another session takes it over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionRelayed {
    /// The mission.
    pub mission: MissionId,
    /// The session that the client runs in, if it is known.
    pub session: Option<SessionId>,
}

/// By the gateway's word, the client was handed the answer to its write. An identical write is a new one from then on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerDelivered {
    /// The mission.
    pub mission: MissionId,
}
