//! Ids are version 7 UUIDs. They are stored time first, so that indexes grow at one end, and shown
//! back to front, so that a few leading digits tell them apart.

use std::fmt;
use std::str::FromStr;

use crate::bytes_type::{parse_hex, text_or_bytes, write_hex};
use crate::{Hash, Name, Timestamp};

/// A source of random bytes for ids and salts. Simulations supply a seeded one.
pub trait Entropy: Send + Sync {
    /// Sixteen fresh bytes.
    fn bytes(&self) -> [u8; 16];
}

/// The operating system's random source.
#[derive(Debug, Clone, Copy, Default)]
pub struct OsEntropy;

impl Entropy for OsEntropy {
    fn bytes(&self) -> [u8; 16] {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
        bytes
    }
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; 16]);

        impl $name {
            /// Whether the shown form of this id begins with `prefix`, in either case.
            pub fn starts_with(&self, prefix: &str) -> bool {
                let digits = self.0.iter().rev().flat_map(|byte| [byte >> 4, byte & 15]);
                prefix.len() <= 32
                    && prefix.chars().zip(digits).all(|(c, d)| c.to_digit(16) == Some(d.into()))
            }

            /// The first ten digits: enough to type back.
            pub fn short(&self) -> String {
                format!("{self:.10}")
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write_hex(&u128::from_be_bytes(self.0).to_le_bytes(), f)
            }
        }

        impl FromStr for $name {
            type Err = crate::Error;
            fn from_str(text: &str) -> crate::Result<Self> {
                parse_hex("an id", text).map(|shown| Self(u128::from_le_bytes(shown).to_be_bytes()))
            }
        }

        text_or_bytes!($name);
    };
}

id_type!(
    /// Names one log for its whole life. Signatures cover it, so they cannot move between logs.
    LogId
);
id_type!(
    /// Names a grant.
    GrantId
);
id_type!(
    /// Names a mission. Within a log, each proposal has a greater id than the one before.
    MissionId
);
id_type!(
    /// Names a research turn.
    ResearchId
);
id_type!(
    /// Names one run of an agent under `launch`.
    SessionId
);
id_type!(
    /// Names one turn of one mission, or one tool call that a hook reported.
    ReceiptId
);

id_type!(
    /// Names one of the host's actors. It is no UUID, but follows from the actor's kind and id.
    ActorId
);

impl ActorId {
    /// That of the actor `id` of this `kind`.
    pub fn of(kind: &Name, id: &str) -> Self {
        let hash = Hash::of("checkrein actor 1", &[kind.as_str().as_bytes(), b"/", id.as_bytes()]);
        Self(hash.0.first_chunk().copied().unwrap_or_default())
    }
}

fn uuid_v7(now: Timestamp, entropy: &dyn Entropy) -> [u8; 16] {
    let mut random = [0; 10];
    random.copy_from_slice(&entropy.bytes()[..10]);
    let millis = u64::try_from(now.0).unwrap_or(0);
    uuid::Builder::from_unix_timestamp_millis(millis, &random).into_uuid().into_bytes()
}

macro_rules! fresh {
    ($($name:ident),*) => {$(
        impl $name {
            /// A fresh id.
            pub fn new(now: Timestamp, entropy: &dyn Entropy) -> Self {
                Self(uuid_v7(now, entropy))
            }
        }
    )*};
}

fresh!(LogId, GrantId, ReceiptId, ResearchId, SessionId);

/// Odd, so that multiplying by it maps turn numbers one to one onto well-spread values.
const SPREAD: u32 = 0x9E37_79B1;
const SPREAD_INVERSE: u32 = 0x0E8B_2F51;

impl MissionId {
    /// Stands where a quarantine names its mission, if its cause is a gap in the log. No mission has this id.
    pub const NONE: Self = Self([0; 16]);

    /// The id, unless it is [`MissionId::NONE`].
    pub fn if_any(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    /// A fresh id that is greater than `last`, even if the clock has gone back.
    pub fn after(last: Option<Self>, now: Timestamp, entropy: &dyn Entropy) -> Self {
        const SUFFIX: u128 = u32::MAX as u128;
        let fresh = u128::from_be_bytes(uuid_v7(now, entropy));
        let floor = last.map_or(0, |last| (u128::from_be_bytes(last.0) | SUFFIX).saturating_add(1));
        Self(fresh.max(floor | (fresh & SUFFIX)).to_be_bytes())
    }

    fn sibling(self, number: u32) -> [u8; 16] {
        (u128::from_be_bytes(self.0) ^ u128::from(number.wrapping_mul(SPREAD))).to_be_bytes()
    }

    /// The receipt of this mission's turn `number`, counted from 1.
    pub fn receipt(self, number: u32) -> ReceiptId {
        ReceiptId(self.sibling(number))
    }

    /// The grant that a mission brings with it when one approval covers both.
    pub fn own_grant(self) -> GrantId {
        GrantId(self.sibling(u32::MAX))
    }
}

impl ReceiptId {
    /// The leading stored bytes, which a receipt shares with its mission and with no other.
    pub fn mission_prefix(&self) -> &[u8] {
        &self.0[..12]
    }

    /// The turn of `mission` that this id names, if it is one of that mission's.
    pub fn turn_of(self, mission: MissionId) -> Option<u32> {
        let spread = u32::try_from(u128::from_be_bytes(self.0) ^ u128::from_be_bytes(mission.0));
        spread.ok().map(|spread| spread.wrapping_mul(SPREAD_INVERSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mission_ids_rise_when_the_clock_stands_or_falls() {
        let mut last = MissionId::after(None, Timestamp(5_000), &OsEntropy);
        for now in [5_000, 5_000, 10, 5_001] {
            let next = MissionId::after(Some(last), Timestamp(now), &OsEntropy);
            assert!(next.0[..12] > last.0[..12]);
            last = next;
        }
    }

    #[test]
    fn a_receipt_leads_back_to_its_turn_and_shares_no_shown_prefix() {
        let mission = MissionId::after(None, Timestamp(5_000), &OsEntropy);
        for turn in [1, 2, 10_000] {
            let receipt: ReceiptId = mission.receipt(turn).to_string().parse().unwrap();
            assert_eq!(receipt.turn_of(mission), Some(turn));
            assert!(receipt.starts_with(&receipt.short().to_uppercase()));
            assert!(!mission.starts_with(&receipt.short()));
        }
    }
}
