//! A whole log in one self-describing file. `docs/format.md` gives the layout.
//!
//! The trailer shows that the file is as it was exported. Whether the log in it is sound is for the auditor to say.

mod joined;
mod layout;
mod read;
mod salvage;
mod scan;
mod summaries;
mod write;

pub use joined::Joined;
pub(crate) use layout::MAGIC;
pub use read::Archive;
pub use salvage::{Salvage, write_salvage};
pub use write::{Exported, write_archive, write_archive_after};
