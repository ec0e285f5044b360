//! Sources: accounts that research reads, and that no step can act on.

mod folder;
mod read_only;
mod text;
#[cfg(feature = "web")]
mod web;

pub use folder::FolderAdapter;
#[cfg(any(feature = "web", feature = "gateways"))]
pub(crate) use read_only::PATH_BYTES_MAX;
#[cfg(feature = "web")]
pub use web::WebAdapter;
