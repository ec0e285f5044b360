//! Standing approvals, and what each period has drawn on them.

use std::collections::HashMap;

use checkrein_events::content::Plan;
use checkrein_events::event::{
    ArgumentLimit, MissionCovered, Quorum, StandingApproved, StandingSpent, StandingTerms,
};
use checkrein_events::{Envelope, GrantId, MissionId, Name, Position, PublicKey, Timestamp};

use super::History;
use super::turn::AllowedSteps;
use crate::findings::{Findings, require, require_lasting};
use crate::{Rule, bounds};

#[derive(Default)]
pub(super) struct StandingApprovals {
    all: HashMap<GrantId, Standing>,
    /// The latest spending, which the next event may use.
    paid: Option<(Position, GrantId, MissionId)>,
}

struct Standing {
    version: Position,
    terms: StandingTerms,
    signer: PublicKey,
    began: Timestamp,
    ended: bool,
    /// The number of the latest period that was drawn on, and what that has used.
    period: u128,
    count: u128,
    totals: HashMap<(u32, usize), i128>,
}

impl StandingApprovals {
    pub fn version(&mut self, id: GrantId) -> Option<&mut Position> {
        self.all.get_mut(&id).map(|it| &mut it.version)
    }

    pub fn account_of(&self, id: GrantId) -> Option<&Name> {
        self.all.get(&id).map(|it| &it.terms.account)
    }

    pub fn end(&mut self, id: GrantId, out: &mut Findings) {
        require!(out, self.all.contains_key(&id), Standing, "there is no standing approval {id}");
        self.all.entry(id).and_modify(|it| it.ended = true);
    }

    pub fn end_all(&mut self) {
        self.all.values_mut().for_each(|it| it.ended = true);
    }
}

impl Standing {
    /// Adds `spent`, which was recorded at `time`, and says whether its period is still within the count and totals.
    fn draw(&mut self, spent: &StandingSpent, time: Timestamp) -> bool {
        let period = time.since(self.began).as_millis() / u128::from(self.terms.period_ms.max(1));
        if period > self.period {
            (self.period, self.count, self.totals) = (period, 0, HashMap::new());
        }
        self.count += if self.terms.exact { 1 } else { spent.steps.len() as u128 };
        let mut is_within = self.terms.count.is_none_or(|most| self.count <= most.into());
        for step in &spent.steps {
            let Some(rule) = self.terms.rules.get(step.rule as usize) else { continue };
            for (index, (argument, value)) in rule.arguments.iter().zip(&step.values).enumerate() {
                if let ArgumentLimit::Between { total: Some(total), .. } = argument.limit {
                    let used = self.totals.entry((step.rule, index)).or_default();
                    *used += i128::from(*value);
                    is_within &= *used <= total.into();
                }
            }
        }
        is_within
    }
}

impl History {
    pub(super) fn approve_standing(
        &mut self,
        at: &Envelope,
        event: StandingApproved,
        out: &mut Findings,
    ) {
        let StandingApproved { terms, signed } = event;
        self.keys.check_signer(&signed, out);
        self.accounts.named(&terms.account, out);
        require!(out, terms.log == at.log, Standing, "it was signed for log {}", terms.log);
        // Signed terms that could be recorded again would start with fresh totals.
        if self.standing.all.contains_key(&terms.standing) {
            return out.flag(
                Rule::Standing,
                format!("standing approval {} was recorded before", terms.standing),
            );
        }
        let (version, signer, began, totals) = (at.position, signed.key, at.time, HashMap::new());
        self.standing.all.insert(
            terms.standing,
            Standing { version, terms, signer, began, ended: false, period: 0, count: 0, totals },
        );
    }

    pub(super) fn spend(&mut self, at: &Envelope, event: &StandingSpent, out: &mut Findings) {
        let id = event.standing;
        self.standing.paid = Some((at.position, id, event.mission));
        let Some(standing) = self.standing.all.get_mut(&id) else {
            return out.flag_lasting(Rule::Standing, format!("there is no standing approval {id}"));
        };
        let is_within = standing.draw(event, at.time);
        require_lasting!(
            out,
            is_within,
            Standing,
            "standing approval {id} is drawn beyond its count or a total"
        );
        let terms = &standing.terms;
        let signer_may =
            self.people.get(&standing.signer).is_some_and(|it| it.may(Some(&terms.account)));
        let is_live = signer_may && !standing.ended && at.time < terms.expires;
        require_lasting!(
            out,
            is_live,
            Standing,
            "standing approval {id} has ended, or its signer may not approve"
        );
        require!(
            out,
            self.missions.last_proposed == Some(event.mission),
            Standing,
            "it was not covered as it was proposed"
        );
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let is_its_own = (&mission.account, &mission.agent) == (&terms.account, &terms.agent);
        let plan = self.latest_plan.take().and_then(|plan| plan.open::<Plan>().ok());
        let fits = match &mission.allowed {
            AllowedSteps::Fixed(actions) if is_its_own && !mission.pilot && !mission.own_grant => {
                bounds::check_steps(terms, actions, &event.steps, plan.as_ref())
            }
            _ => Err("it is not a plan of fixed steps for that agent on that account".into()),
        };
        if let Err(why) = fits {
            out.flag(Rule::Standing, format!("it does not fit standing approval {id}: {why}"));
        }
    }

    pub(super) fn cover(&mut self, at: &Envelope, event: &MissionCovered, out: &mut Findings) {
        let MissionCovered { mission, standing: id, approval } = *event;
        let paid = self.standing.paid == Some((at.position.saturating_sub(1), id, mission));
        require!(out, paid, Standing, "it does not follow its spending on standing approval {id}");
        if let Some(standing) = self.standing.all.get(&id) {
            require!(
                out,
                approval.expires <= standing.terms.expires,
                Standing,
                "the approval outlasts its standing approval"
            );
            let has_quorum =
                self.grants.get_mut(approval.grant).is_some_and(|it| it.quorum != Quorum::ANY_ONE);
            let administers = self.people.get(&standing.signer).is_some_and(|it| it.may(None));
            require!(
                out,
                administers || !has_quorum,
                Standing,
                "only an administrator's standing approval stands in for a quorum"
            );
        }
        self.take_approval(at, mission, approval, out);
    }
}
