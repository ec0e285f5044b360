//! Events with what the rows know of their work.

use checkrein_events::{Record, Result};

use super::Query;
use crate::view::{EventView, signer};

impl Query<'_> {
    /// `record` with the account, the agent and the session of its work, which only that work's first events hold.
    pub fn event(&self, record: &Record) -> Result<EventView> {
        let (mut view, disk) = (EventView::from(record), self.rows.disk.as_ref());
        let fields = &mut view.fields;
        let mission = view.mission.map(|it| self.mission_row(it)).transpose()?.flatten();
        let grant = fields.grant.map(|it| self.rows.grants.get(disk, &it.0)).transpose()?.flatten();
        let standing = fields.standing.map(|it| self.standing_row(it)).transpose()?.flatten();
        let owner = (mission.as_ref().map(|it| (&it.account, &it.agent)))
            .or(grant.as_ref().map(|it| (&it.account, &it.agent)))
            .or(standing.as_ref().map(|it| (&it.terms.account, &it.terms.agent)));
        if let Some((account, agent)) = owner {
            (fields.account, fields.agent) = (Some(account.clone()), agent.clone());
        } else if let Some(row) =
            record.subject().map(|it| self.short_row(it)).transpose()?.flatten()
        {
            (fields.agent, fields.session) =
                (row.agent.clone(), fields.session.or(row.marks.session));
        }
        fields.signer_name = signer(&record.event).map(|key| self.operator_name(&key));
        Ok(view)
    }
}
