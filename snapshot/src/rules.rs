//! The ignore rules that hold in a folder.

use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// These hold only what a tool can fetch or make again, so they are left out even where nothing says so.
const CACHES: &str =
    "node_modules/\n__pycache__/\n.venv/\n.mypy_cache/\n.pytest_cache/\n.ruff_cache/\n";
const FILE_BYTES_MAX: usize = 1 << 20;

/// One folder's rules, which outrank those of the folders around it.
pub(crate) struct Rules<'a> {
    outer: Option<&'a Rules<'a>>,
    /// How many bytes of a path lead to its folder.
    depth_bytes: usize,
    text: String,
    /// Most scans match nothing, and compiling takes longer than they do.
    compiled: OnceLock<Gitignore>,
    /// Stands for these rules and all the outer ones.
    pub mark: [u8; 16],
}

impl<'a> Rules<'a> {
    fn new(outer: Option<&'a Self>, depth_bytes: usize, text: String) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(&outer.map(|it| it.mark).unwrap_or_default())
            .update(&depth_bytes.to_le_bytes())
            .update(text.as_bytes());
        let hash = hasher.finalize();
        Self {
            outer,
            depth_bytes,
            text,
            compiled: OnceLock::new(),
            mark: std::array::from_fn(|at| hash.as_bytes()[at]),
        }
    }

    /// `more` are further lines in the form of a `.gitignore`.
    pub fn outermost(more: &str) -> Self {
        Self::new(None, 0, format!("{CACHES}{more}"))
    }

    /// Those in the folder at `path`, whose `.gitignore` has these `bytes`.
    pub fn within(&'a self, path: &[u8], bytes: &[u8]) -> Self {
        let bytes = &bytes[..bytes.len().min(FILE_BYTES_MAX)];
        Self::new(
            Some(self),
            path.len() + usize::from(!path.is_empty()),
            String::from_utf8_lossy(bytes).into_owned(),
        )
    }

    pub fn ignore(&self, path: &[u8], is_folder: bool) -> bool {
        let compiled = self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            self.text
                .trim_start_matches('\u{feff}')
                .lines()
                .for_each(|line| _ = builder.add_line(None, line));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        let within: &Path = crate::tree::as_path(&path[self.depth_bytes..]);
        match compiled.matched(within, is_folder) {
            found if found.is_none() => {
                self.outer.is_some_and(|outer| outer.ignore(path, is_folder))
            }
            found => found.is_ignore(),
        }
    }
}
