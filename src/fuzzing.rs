//! The fuzzer's entry points to the readers that are private to this crate.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use actix::SystemRunner;
use checkrein_actors::Runtime;
use checkrein_actors::api::{DraftStanding, DryRun, Enroll, IssueGrant, Operator};
use checkrein_adapters::{NoopAdapter, ProcessAdapter};
use checkrein_events::store::MemoryStore;
use checkrein_events::{Hash, Name, Result, Timestamp};
use serde_json::Value;
use tempfile::TempDir;

use crate::document::{Document, Source};
use crate::network::Credential;

fn set_up() -> Result<(Runtime, SystemRunner, TempDir)> {
    let system = actix::System::new();
    let runtime = system.block_on(async {
        let builder = Runtime::builder(Arc::new(MemoryStore::new()));
        let runtime =
            builder.adapter(NoopAdapter).adapter(ProcessAdapter::new(Vec::new())).start().await?;
        let (operator, account) = (runtime.operator("fuzzer"), Name::literal("site"));
        operator.call(Enroll::new(account.clone(), "noop", &[])).await?;
        operator
            .call(IssueGrant::new(account, &["echo"], std::time::Duration::from_secs(86_400)))
            .await?;
        Result::Ok(runtime)
    })?;
    Ok((runtime, system, TempDir::new().expect("a scratch folder")))
}

/// Reads `bytes` as a file, and has `check` put its fields to a runtime, with a scratch folder. Says whether both took it.
fn check_document(
    bytes: &[u8],
    check: impl AsyncFnOnce(Operator, Value, String) -> Result<()>,
) -> bool {
    thread_local! {
        static WORLD: ManuallyDrop<(Runtime, SystemRunner, TempDir)> =
            ManuallyDrop::new(set_up().expect("a runtime in memory"));
    }
    let Ok(document) =
        Document::decode(Source { name: "input".into(), bytes: bytes.into() }, false)
    else {
        return false;
    };
    WORLD.with(|world| {
        let (runtime, system, directory) = &**world;
        let directory = directory.path().to_string_lossy().into_owned();
        let checking = check(runtime.operator("fuzzer"), document.value.clone(), directory);
        system.block_on(checking).map_err(|error| document.locate(error)).is_ok()
    })
}

/// Whether `bytes` pass as a mission or a runbook, as with `run --dry-run`. Nothing is recorded or sent.
pub fn fuzz_mission(bytes: &[u8]) -> bool {
    check_document(bytes, async |operator, mission, directory| {
        operator.call(DryRun { mission, directory: Some(directory) }).await.map(drop)
    })
}

/// Whether `bytes` pass as a standing approval, as with `standing add --dry-run`.
pub fn fuzz_standing(bytes: &[u8]) -> bool {
    check_document(bytes, async |operator, standing, _| {
        operator.call(DraftStanding::new(standing)).await.map(drop)
    })
}

/// Whether `bytes` can be read as an `Authorization` header, which any stranger on the network may send.
pub fn fuzz_login(bytes: &[u8]) -> bool {
    let Ok(credential) = Credential::from_header(str::from_utf8(bytes).ok()) else { return false };
    let is_login = matches!(credential, Credential::Login { .. });
    assert!(credential.check(Hash::ZERO, Timestamp(0)).is_err() || !is_login, "a login was forged");
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If these were refused too, the fuzzer would never get past the first check.
    #[test]
    fn each_entry_point_takes_a_sound_input_and_refuses_another() {
        let login = format!("Bearer login.{}.1000.{}", "1".repeat(64), "2".repeat(128));
        assert!(fuzz_login(login.as_bytes()) && !fuzz_login(b"Bearer"));
        assert!(
            fuzz_mission(include_bytes!("../fuzz/seeds/runbook.toml"))
                && !fuzz_mission(b"steps = 1")
        );
        assert!(
            fuzz_standing(include_bytes!("../fuzz/seeds/standing.toml"))
                && !fuzz_standing(b"count = 1")
        );
    }
}
