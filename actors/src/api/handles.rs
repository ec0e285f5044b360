//! The ways in, one for each kind of authority.

use checkrein_events::{Error, Name, Position, Principal, PublicKey, Result};
use serde_json::value::RawValue;

use super::queue::Handle;
use super::{ActorRef, AgentCall, AgentToken, Call, Options, OwnerCall};
use crate::behaviour::HostActor;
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

            /// One of your own actors. It is loaded when it is first used, and what it records is in this handle's name.
            pub fn actor<A: HostActor>(&self, id: impl Into<String>) -> ActorRef<A> {
                ActorRef::new(self.0.clone(), id.into())
            }

            /// Whom the log names for its requests.
            pub fn principal(&self) -> &Principal {
                &self.0.access.principal
            }

            /// Fails once its key or token has been revoked or has expired. Its requests are then refused too.
            #[doc(hidden)]
            pub fn check_live(&self) -> Result<()> {
                self.0.access.check_live()
            }

            /// Resolves to the reason once [`check_live`](Self::check_live) fails, so that a connection can be ended.
            pub async fn until_ended(&self) -> Error {
                self.0.access.until_ended().await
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

    /// A handle with the name and the role that the log gives `key`. The caller has seen to it that they hold it.
    ///
    /// It is `None` if the log has never known the key as an operator's.
    #[doc(hidden)]
    pub fn as_holder(&self, key: PublicKey) -> Option<Self> {
        let name = self.0.access.roster.borrow().holder(&key)?.name.clone();
        Some(Self(self.0.acting_as(Principal::holding(&name, key))))
    }

    /// The same handle, whose errors pass through `reword`.
    #[doc(hidden)]
    pub fn rewording(mut self, reword: fn(Error) -> Error) -> Self {
        self.0.reword = reword;
        self
    }

    /// Whether `key` owns an agent, or once did.
    #[doc(hidden)]
    pub fn knows_owner(&self, key: &PublicKey) -> bool {
        self.0.access.roster.borrow().has_owned(key)
    }

    /// A handle with the authority of the agent of `token`, for as long as that is live.
    #[doc(hidden)]
    pub fn as_bearer(&self, token: &AgentToken) -> Result<Agent> {
        let mut handle = self.0.acting_as(Principal::Agent(token.agent().clone()));
        handle.access.token = Some(token.id());
        handle.access.check_live().map(|()| Agent(handle))
    }

    /// Follows the log from just after the position `after`, which is 0 for all of it.
    ///
    /// It takes no place among the requests at work. A position past the head gives the error `past_the_head`.
    pub fn subscribe(&self, after: Position) -> Subscription {
        Subscription::new(self.0.feed.clone(), after)
    }

    /// A handle with the authority of the runtime's host, whose acts go in the log under another operator's name.
    pub fn named(&self, name: &str) -> Self {
        Self(self.0.acting_as(Principal::unproved(name)))
    }

    /// A handle with the authority of the agent `name`, and no more.
    pub fn as_agent(&self, name: Name) -> Agent {
        Agent(self.0.acting_as(Principal::Agent(name)))
    }
}
