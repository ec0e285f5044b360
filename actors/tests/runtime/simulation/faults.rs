//! What can go wrong, and how often.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::dice::Dice;

macro_rules! faults {
    ($($(#[$doc:meta])* $fault:ident $odds:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Fault {
            $($(#[$doc])* $fault,)*
        }

        impl Fault {
            pub const ALL: &[Self] = &[$(Self::$fault),*];

            /// It takes one chance in this many.
            fn odds(self) -> u64 {
                match self { $(Self::$fault => $odds,)* }
            }
        }
    };
}

faults! {
    CrashBeforeWrite 70,
    CrashBeforeAcknowledgement 70,
    CrashAfterAcknowledgement 70,
    /// The process dies at a moment that has nothing to do with a commit.
    CrashAnywhere 50,
    NotWritten 120,
    IndeterminateLost 120,
    IndeterminateKept 120,
    HeldCommit 3,
    SlowOpen 3,
    SlowCheck 3,
    /// The check ends just as a stop is asked for, which chance alone seldom brings about.
    CheckRacesStop 2,
    RefusedCheck 15,
    LongWork 5,
    LostReply 15,
    LateReply 6,
    /// The adapter answers that it does not know, and the work goes on.
    UnseenOutcome 4,
    IgnoredStop 2,
    SlowLook 4,
    StaleLook 2,
    BlindLook 10,
    SlowRead 2,
    FailedRead 2,
    AdapterPanic 25,
    SupervisorPanic 25,
    JournalPanic 15,
    GrantPanic 15,
    MissionPanic 15,
    CancellationPanic 12,
    ComputePanic 10,
    TaskPanic 10,
    HostActorPanic 10,
    TurnPanic 10,
    /// An actor fails again and again, until the runtime gives up on it.
    PanicLoop 40,
    ClockForward 25,
    ClockBack 25,
    CallerLeaves 8,
    RepeatedRequest 8,
}

/// The faults of one run.
#[derive(Default)]
pub struct Faults {
    allowed: RefCell<BTreeSet<Fault>>,
    pub struck: RefCell<BTreeSet<Fault>>,
}

impl Faults {
    /// Allows only some, since with all at once little work lives long enough to meet the rarer ones.
    pub fn allow_some(&self, dice: &Dice) {
        let odds = dice.pick(&[2, 2, 3, 5]);
        self.allowed.replace(Fault::ALL.iter().copied().filter(|_| dice.one_in(odds)).collect());
    }

    pub fn end(&self) {
        self.allowed.take();
    }

    pub fn strikes(&self, fault: Fault, dice: &Dice) -> bool {
        let strikes = self.allowed.borrow().contains(&fault) && dice.one_in(fault.odds());
        if strikes {
            tracing::info!(?fault, "injected");
            self.struck.borrow_mut().insert(fault);
        }
        strikes
    }
}
