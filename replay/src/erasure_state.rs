//! How far the erasure of one piece of work has got.

/// Each step is taken even if it is out of order, and the error says what was wrong.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErasureState {
    #[default]
    NotBegun,
    Begun,
    Finished,
}

impl ErasureState {
    pub const NOT_UNDER_WAY: &str = "no erasure of it was under way";

    pub fn begin(&mut self) -> Result<(), &'static str> {
        match std::mem::replace(self, Self::Begun) {
            Self::NotBegun => Ok(()),
            Self::Begun | Self::Finished => Err("its erasure had already begun"),
        }
    }

    pub fn finish(&mut self) -> Result<(), &'static str> {
        match std::mem::replace(self, Self::Finished) {
            Self::Begun => Ok(()),
            Self::NotBegun | Self::Finished => Err(Self::NOT_UNDER_WAY),
        }
    }
}
