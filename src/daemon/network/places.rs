//! The bounds on network connections. Strangers have a pool of their own, so they can take no member's place.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::rc::Rc;

use tokio::sync::oneshot;

/// A console opens up to 192 at once.
const PER_CALLER_MAX: usize = 256;

pub(super) struct Places {
    /// The connections that have not shown who they are, oldest first. Dropping a sender ends that connection.
    strangers: RefCell<BTreeMap<u64, (IpAddr, oneshot::Sender<()>)>>,
    strangers_max: usize,
    arrivals: Cell<u64>,
    members: RefCell<HashMap<String, usize>>,
    members_max: usize,
}

/// One connection's place: among the strangers until [`Place::claim`] succeeds.
pub(super) struct Place {
    places: Rc<Places>,
    arrival: u64,
    member: RefCell<Option<(String, Option<oneshot::Sender<()>>)>>,
}

/// One machine can have a whole IPv6 network of addresses.
fn source(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(it) => Ipv6Addr::from_bits(it.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

impl Places {
    pub fn new(strangers_max: usize, members_max: usize) -> Rc<Self> {
        let (strangers, arrivals, members) = Default::default();
        Rc::new(Self { strangers, strangers_max, arrivals, members, members_max })
    }

    /// A place for a new connection, and what resolves if it loses that.
    ///
    /// A newcomer is never turned away. The oldest stranger from the address that has the most makes way.
    pub fn arrive(self: &Rc<Self>, from: IpAddr) -> (Place, oneshot::Receiver<()>) {
        let mut strangers = self.strangers.borrow_mut();
        if strangers.len() >= self.strangers_max {
            let mut counts = HashMap::<IpAddr, usize>::new();
            strangers.values().for_each(|(address, _)| *counts.entry(*address).or_default() += 1);
            let oldest = strangers
                .iter()
                .rev()
                .max_by_key(|(_, (address, _))| counts[address])
                .map(|(arrival, _)| *arrival);
            oldest.inspect(|oldest| drop(strangers.remove(oldest)));
        }
        let ((stay, evicted), arrival) =
            (oneshot::channel(), self.arrivals.replace(self.arrivals.get() + 1));
        strangers.insert(arrival, (source(from), stay));
        (Place { places: Rc::clone(self), arrival, member: RefCell::default() }, evicted)
    }
}

impl Place {
    /// Moves the connection among the members, as one of `caller`'s. It is false if there is no room for that.
    pub fn claim(&self, caller: String) -> bool {
        let (mut member, mut members, most) =
            (self.member.borrow_mut(), self.places.members.borrow_mut(), self.places.members_max);
        let has_room = members.values().sum::<usize>() < most
            && members.get(&caller).copied().unwrap_or(0) < most.div_ceil(4).min(PER_CALLER_MAX);
        if member.is_none() && has_room {
            *members.entry(caller.clone()).or_default() += 1;
            *member = Some((
                caller,
                self.places.strangers.borrow_mut().remove(&self.arrival).map(|(_, stay)| stay),
            ));
        }
        member.is_some()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.places.strangers.borrow_mut().remove(&self.arrival);
        if let Some((caller, _)) = self.member.take() {
            let mut members = self.places.members.borrow_mut();
            members.entry(caller).and_modify(|count| *count -= 1);
            members.retain(|_, count| *count > 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    #[test]
    fn a_flood_from_one_network_pushes_out_only_its_own() {
        let places = Places::new(4, 8);
        let (_place, mut quiet) = places.arrive("192.0.2.1".parse().unwrap());
        let mut flood = Vec::from_iter(
            (1..100).map(|it| places.arrive(format!("2001:db8::{it}").parse().unwrap())),
        );
        assert_eq!(quiet.try_recv(), Err(TryRecvError::Empty));
        let left =
            flood.iter_mut().map(|(_, evicted)| evicted.try_recv() == Err(TryRecvError::Empty));
        assert_eq!(Vec::from_iter(left), [vec![false; 96], vec![true; 3]].concat());
    }

    #[test]
    fn one_caller_cannot_take_every_place() {
        let places = Places::new(64, 8);
        let arrive = || places.arrive("192.0.2.1".parse().unwrap()).0;
        let mut held = Vec::from_iter((0..3).map(|_| arrive()));
        assert_eq!(
            Vec::from_iter(held.iter().map(|it| it.claim("agent a".into()))),
            [true, true, false]
        );
        assert!(arrive().claim("operator b".into()));
        held.remove(0);
        assert!(held[1].claim("agent a".into()));
    }
}
