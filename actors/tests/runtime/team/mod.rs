//! Several people: their roles, their agents' tokens, quorums, standing approvals and notices.

mod notices;
mod quorum;
mod roles;
mod standing;

use checkrein_events::event::{OperatorRole, Quorum};
use checkrein_events::{GrantId, MissionId, OperatorKey, Result};

use crate::harness::*;

struct Person {
    key: OperatorKey,
}

impl Person {
    fn at(&self, world: &World) -> Operator {
        world.operator().as_holder(self.key.public()).unwrap()
    }

    async fn sign(&self, world: &World, mission: MissionId) -> Result<MissionView> {
        let reviewed = world.ok(Review { mission: mission.to_string() }).await;
        self.at(world).call(reviewed.approve(&self.key).expect("it waits")).await
    }
}

impl World {
    async fn keys(&self) -> Operators {
        self.ok(ListOperators {}).await
    }

    async fn person(&self, name: &str, role: OperatorRole) -> Person {
        let key = OperatorKey::generate();
        self.ok(self.keys().await.add_as(&self.key, key.public(), name, role)).await;
        Person { key }
    }

    async fn approver(&self, who: &str) -> Person {
        self.person(who, OperatorRole::Approve(vec![name("desk")])).await
    }

    async fn needing(&self, agent: Option<&str>, approvers: u32, not_proposer: bool) -> GrantId {
        let grant =
            IssueGrant { agent: agent.map(name), ..IssueGrant::new(name("desk"), &["act"], HOUR) };
        self.ok(grant.with_quorum(Quorum::new(approvers, not_proposer))).await.grant
    }
}
