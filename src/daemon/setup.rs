//! The runtime that a daemon serves, with every adapter.

use checkrein_adapters::os::procfs;
use checkrein_adapters::{
    Bridge, FolderAdapter, GameAdapter, HttpAdapter, McpAdapter, NoopAdapter, ProcessAdapter,
    RsAdapter, RuntimeAdapter, SnapshotsAdapter, WebAdapter,
};
use checkrein_events::Result;

use crate::clients::cell::needs_of_runtime;
use crate::config::Config;
use crate::{Ambition, Builder, Home};

pub(super) fn builder(home: &Home, config: &Config, ambition: Ambition) -> Result<Builder> {
    let warden = || vec![procfs::OWN_PROGRAM.into(), "warden".into()];
    // Under this name it is still the daemon's own release after the file has been replaced.
    let bridge = Bridge { program: procfs::own_program_for_others(), socket: home.agent_socket() };
    let builder = if ambition == Ambition::Read {
        super::reader::builder(home)?
    } else {
        home.runtime_for_daemon()?
    };
    Ok(builder
        .adapter(ProcessAdapter::new(warden()))
        .adapter(
            RuntimeAdapter::acp(warden())
                .with_cell_needs(needs_of_runtime)
                .with_bridge(bridge.clone()),
        )
        .adapter(
            RuntimeAdapter::codex(warden()).with_cell_needs(needs_of_runtime).with_bridge(bridge),
        )
        .adapter(SnapshotsAdapter::new(home.snapshots()))
        .adapter(NoopAdapter)
        .adapter(GameAdapter::Local)
        .adapter(GameAdapter::Http)
        .adapter(GameAdapter::Browser)
        .adapter(RsAdapter)
        .adapter(FolderAdapter::keeping_out_of(home.path()))
        .adapter(WebAdapter)
        .adapter(HttpAdapter::with_spool(home.spool()))
        .adapter(McpAdapter::new(warden()))
        .chromium(config.chromium.clone())
        .compute(config.compute.clone())
        .limits(config.limits.clone())
        .ambition(ambition))
}
