//! The `snapshots` adapter, which puts a project's files back as a snapshot has them.
//!
//! `undo` enrols an account of this adapter for each project. Its action `restore` changes the files that differ `from`
//! one snapshot `to` another.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Error, Fields, Hash, ReceiptId, Result};
use checkrein_snapshot::{Difference, Store};
use serde_json::{Map, Value, json};

use crate::process::{dir, enroll_dir, off_thread};
use crate::{
    Account, Adapter, Connection, Lookup, Observation, Output, Prepared, Profile, Reply, Settings,
    Step, Turn, Unsettled, Work,
};

const FAILURES_NAMED_MAX: usize = 100;

/// Its account is the directory `dir`. Its action `restore` changes the files there that differ `from` one snapshot `to` another.
#[derive(Debug, Clone)]
pub struct SnapshotsAdapter(Store);

impl SnapshotsAdapter {
    /// For the snapshots that are kept in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self(Store::at(folder))
    }
}

fn digests(arguments: &Map<String, Value>) -> Result<[Hash; 2]> {
    let fields = Fields::new(arguments, &["from", "to"])?;
    let digest = |name| {
        fields
            .text(name)?
            .ok_or_else(|| Fields::missing(name, "\"DIGEST\""))?
            .parse()
            .map_err(|it: Error| it.within(name))
    };
    Ok([digest("from")?, digest("to")?])
}

fn difference(store: &Store, [from, to]: [Hash; 2]) -> Result<Difference> {
    Ok(store.load(from)?.difference(&store.load(to)?))
}

#[async_trait(?Send)]
impl Adapter for SnapshotsAdapter {
    fn profile(&self) -> Profile {
        Profile {
            patience: Duration::from_secs(120),
            remote: false,
            ..Profile::new("snapshots", &["restore"])
                .about("Puts back the files of a project. An undo enrols it by itself.")
        }
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        enroll_dir(&settings)
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        let (store, digests) = (self.0.clone(), digests(&step.arguments)?);
        off_thread(move || difference(&store, digests)).await?;
        Ok(Prepared { arguments: step.arguments, program: None })
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(Project {
            store: self.0.clone(),
            root: dir(&account.settings)?.into(),
            folder: account.folder()?,
            stop: RefCell::default(),
        }))
    }
}

struct Project {
    store: Store,
    root: PathBuf,
    folder: PathBuf,
    /// Asks the latest turn's thread to stop. That thread holds it too, for as long as it runs.
    stop: RefCell<Arc<AtomicBool>>,
}

/// The file in which a turn says what it is about to do, so that it can be looked up after a crash.
fn intent_file(folder: &Path) -> PathBuf {
    folder.join("latest-turn")
}

fn restore(
    store: &Store,
    (root, folder): (&Path, &Path),
    (turn, digests): (ReceiptId, [Hash; 2]),
    stop: &AtomicBool,
) -> Result<Reply> {
    let difference = difference(store, digests)?;
    let intend = || {
        let mut file = fs::File::create(intent_file(folder))?;
        file.write_all(json!([turn, digests]).to_string().as_bytes())?;
        file.sync_all()
    };
    intend().map_err(|error| {
        Error::unavailable(
            "home_unusable",
            format!("the turn cannot be noted: {error}"),
            "Check the room on the home's disk.",
        )
    })?;
    let restored = store.restore(root, &difference, || !stop.load(Ordering::SeqCst))?;
    let (done, all) = (restored.done, difference.changes.len());
    let outcome = match () {
        () if done + restored.failed.len() < all => Outcome::Interrupted,
        () if done < all => Outcome::Failed,
        () => Outcome::Succeeded,
    };
    let failed = restored
        .failed
        .iter()
        .take(FAILURES_NAMED_MAX)
        .map(|(path, why)| json!({"path": path.to_string_lossy(), "reason": why}));
    Ok(Reply::new(outcome, format!("put back {done} of {all} files"))
        .with_result(json!({"restored": done, "failed": Vec::from_iter(failed)})))
}

#[async_trait(?Send)]
impl Connection for Project {
    async fn send(&self, turn: &Turn, _: &dyn Output) -> Reply {
        let (store, root, folder, stop) =
            (self.store.clone(), self.root.clone(), self.folder.clone(), Arc::default());
        self.stop.replace(Arc::clone(&stop));
        let (receipt, digests) = (turn.receipt, digests(&turn.arguments));
        // Each error comes before any file is touched. Only a panic leaves that in doubt.
        let work = move || {
            Ok(digests
                .and_then(|it| restore(&store, (&root, &folder), (receipt, it), &stop))
                .unwrap_or_else(|it| Reply::new(Outcome::NotSent, it.message.clone())))
        };
        off_thread(work)
            .await
            .unwrap_or_else(|error| Reply::new(Outcome::Unknown, error.message.clone()))
    }

    async fn stop(&self, _: Work) {
        self.stop.borrow().store(true, Ordering::SeqCst);
    }

    async fn observe(&self, _: Work) -> Observation {
        match Arc::strong_count(&self.stop.borrow()) {
            1 => Observation::Ceased {
                evidence: "no file is being put back".into(),
                age: Duration::ZERO,
            },
            _ => Observation::Active("a file is being put back".into()),
        }
    }

    /// Each file is either as it was or as it should be, so the turn can be settled by counting.
    async fn look_up(&self, turn: &Unsettled) -> Option<Lookup> {
        let (store, root, file, turn) =
            (self.store.clone(), self.root.clone(), intent_file(&self.folder), turn.receipt);
        let look = move || {
            let intent = fs::read(file)
                .ok()
                .and_then(|it| serde_json::from_slice::<(ReceiptId, [Hash; 2])>(&it).ok());
            let Some((_, digests)) = intent.filter(|(noted, _)| *noted == turn) else {
                return Ok(Lookup {
                    finding: Finding::NotApplied,
                    evidence: "it had not begun to change files".into(),
                });
            };
            let difference = difference(&store, digests)?;
            let (done, all) = (store.count_restored(&root, &difference)?, difference.changes.len());
            let rest = if done < all { ", and another undo does the rest" } else { "" };
            Ok(Lookup {
                finding: if done > 0 { Finding::Applied } else { Finding::NotApplied },
                evidence: format!("{done} of {all} files are put back{rest}"),
            })
        };
        off_thread(look).await.ok()
    }
}
