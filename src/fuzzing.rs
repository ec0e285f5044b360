//! The fuzzer's entry point, which needs the mission reader and the checks behind it.

use std::sync::Arc;

use actix::SystemRunner;
use checkrein_actors::Runtime;
use checkrein_actors::api::{DryRun, Enroll, IssueGrant};
use checkrein_adapters::{NoopAdapter, ProcessAdapter};
use checkrein_events::store::MemoryStore;
use checkrein_events::{Name, Result};
use tempfile::TempDir;

use crate::document::Document;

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

/// Reads `bytes` as a mission file and checks it as `run --dry-run` does. Nothing is recorded or sent.
pub fn fuzz_mission(bytes: &[u8]) {
    thread_local! {
        static WORLD: std::mem::ManuallyDrop<(Runtime, SystemRunner, TempDir)> =
            std::mem::ManuallyDrop::new(set_up().expect("a runtime in memory"));
    }
    let Ok(document) = Document::decode(
        crate::document::Source { name: "mission".into(), bytes: bytes.into() },
        false,
    ) else {
        return;
    };
    WORLD.with(|world| {
        let (runtime, system, directory) = &**world;
        let directory = Some(directory.path().to_string_lossy().into_owned());
        let check = DryRun { mission: document.value.clone(), directory };
        let _ = system
            .block_on(runtime.operator("fuzzer").call(check))
            .map_err(|error| document.locate(error));
    });
}
