//! The ways in, one for each kind of authority.

use checkrein_events::{Name, Position, Principal, PublicKey, Result};
use serde_json::value::RawValue;

use super::queue::Handle;
use super::{AgentCall, Call, Options, OwnerCall};
use crate::feed::Subscription;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $bound:ident) => {
        $(#[$doc])*
        ///
        /// It is cheap to clone and can be used from any thread. A request that has been made runs to its end even if
        /// its future is dropped.
        #[derive(Debug, Clone)]
        pub struct $name(pub(crate) Handle);

        impl $name {
            /// Makes a request that has no key.
            pub async fn call<C: $bound>(&self, request: C) -> Result<C::Reply> {
                self.0.call(request, Options::default()).await
            }

            /// Makes a request with a key or a watcher.
            pub async fn call_with<C: $bound>(&self, request: C, options: Options) -> Result<C::Reply> {
                self.0.call(request, options).await
            }

            /// Makes the request whose [`Call::NAME`] is `name`, in JSON.
            pub async fn call_json(&self, name: &str, request: &RawValue, options: Options) -> Result<Box<RawValue>> {
                self.0.call_json(name, request, options).await
            }
        }
    };
}

handle!(
    /// An operator's way in.
    Operator, Call
);
handle!(
    /// An agent's way in. It sees and acts on that agent's own work only.
    Agent, AgentCall
);

handle!(
    /// An owner's way in. It sees the tasks of that owner's agents, and nothing else.
    Owner, OwnerCall
);

impl Operator {
    /// A handle with the authority of whoever holds `key`. The caller has seen to it that they do.
    pub fn as_owner(&self, key: PublicKey) -> Owner {
        Owner(self.0.acting_as(Principal::Owner(key)))
    }

    /// Follows the log from just after the position `after`, which is 0 for all of it.
    ///
    /// It takes no place among the requests at work. A position past the head gives the error `past_the_head`.
    pub fn subscribe(&self, after: Position) -> Subscription {
        Subscription::new(self.0.feed.clone(), after)
    }

    /// A handle with the same authority, whose acts go in the log under another operator's name.
    pub fn named(&self, name: &str) -> Self {
        Self(self.0.acting_as(Principal::Operator(name.into())))
    }

    /// A handle with the authority of the agent `name`, and no more.
    pub fn as_agent(&self, name: Name) -> Agent {
        Agent(self.0.acting_as(Principal::Agent(name)))
    }
}
