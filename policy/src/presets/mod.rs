//! The policies that come with Checkrein. Each is put together from the TOML files beside this one.

use std::fmt;
use std::str::FromStr;

use checkrein_events::Error;

/// A commented policy to start from, in TOML.
pub const STARTER_POLICY: &str = concat!(
    include_str!("starter.toml"),
    include_str!("reading.toml"),
    include_str!("protected.toml"),
    include_str!("own.toml"),
);

/// A policy that `launch` can sign for an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// Reading the project is left to the client, and all else asks.
    Strict,
    /// What leaves the machine or cannot be taken back asks, and all else is left to the client.
    Guarded,
    /// The kernel keeps the agent in a cell. What stays inside is allowed, and what leaves it asks.
    Confined,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[Self::Strict, Self::Guarded, Self::Confined];

    /// Its name in a policy and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Guarded => "guarded",
            Self::Confined => "confined",
        }
    }

    /// Its policy, as commented TOML.
    pub fn text(self) -> String {
        let (protected, own) = (include_str!("protected.toml"), include_str!("own.toml"));
        let (outward, machine) = (include_str!("outward.toml"), include_str!("machine.toml"));
        let with = |rules: &str, from: &str, to: &str| {
            rules.replace(&format!("\ndecision = \"{from}\""), &format!("\ndecision = \"{to}\""))
        };
        match self {
            // Only a rule that the user wrote may switch the client's own checks off.
            Self::Strict => {
                let reading = with(include_str!("reading.toml"), "allow", "pass");
                [
                    "preset = \"strict\"\n\n",
                    include_str!("starter.toml"),
                    &reading,
                    protected,
                    outward,
                    machine,
                    own,
                ]
                .concat()
            }
            Self::Confined => [include_str!("confined.toml"), outward, own].concat(),
            Self::Guarded => [
                include_str!("guarded.toml"),
                outward,
                machine,
                &with(protected, "deny", "ask"),
                own,
            ]
            .concat(),
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().copied().find(|it| it.name() == text);
        found.ok_or_else(|| {
            Error::not_one_of("bad_policy", "preset", text, Self::ALL.iter().map(|it| it.name()))
        })
    }
}
