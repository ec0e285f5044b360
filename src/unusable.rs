//! The one error for a home whose files cannot be used.

use std::io;
use std::path::Path;

use checkrein_events::Error;

pub(crate) fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::unavailable(
        "home_unusable",
        format!("{} cannot be used: {error}", path.display()),
        "Check its owner, its permissions and the room on its disk, or choose another home with --home.",
    )
}
