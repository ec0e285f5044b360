//! Which of the host's actors are loaded. Any number of ids can exist, so the idle ones make way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use checkrein_events::ActorId;

use super::ActorName;

/// Those that are at work count too, and never make way. The limit on requests at work bounds them.
const RESIDENTS_MAX: usize = 1_024;

struct Resident {
    name: ActorName,
    /// Each request that is using it holds a clone.
    users: Rc<()>,
    used_since_sweep: bool,
}

#[derive(Default)]
pub(crate) struct Residents(RefCell<BTreeMap<ActorId, Resident>>);

impl Residents {
    /// Keeps an actor loaded for as long as the first part of the answer is held. The second has those that must make way.
    pub fn visit(&self, actor: ActorId, name: &ActorName) -> (Rc<()>, Vec<ActorName>) {
        let (mut residents, mut evicted) = (self.0.borrow_mut(), Vec::new());
        // A second sweep is needed only if all have been used since the last.
        for _ in 0..2 {
            if residents.len() >= RESIDENTS_MAX && !residents.contains_key(&actor) {
                let is_idle = |_: &ActorId, it: &mut Resident| {
                    !std::mem::take(&mut it.used_since_sweep) && Rc::strong_count(&it.users) == 1
                };
                evicted.extend(residents.extract_if(.., is_idle).map(|(_, it)| it.name));
            }
        }
        let new = || Resident { name: name.clone(), users: Rc::default(), used_since_sweep: true };
        let resident = residents.entry(actor).or_insert_with(new);
        resident.used_since_sweep = true;
        (Rc::clone(&resident.users), evicted)
    }

    pub fn remove(&self, actor: ActorId) -> Option<ActorName> {
        self.0.borrow_mut().remove(&actor).map(|it| it.name)
    }
}
