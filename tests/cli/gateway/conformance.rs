//! Both adapters, held to the adapter's contract.

use std::time::Duration;

use checkrein::adapters::{Adapter, HttpAdapter, McpAdapter, Settings};
use checkrein::api::Credentials;
use checkrein::testing::{Case, Rig, check_adapter};

use super::*;
use crate::harness::{BINARY, Process};

struct Stage {
    remote: Remote,
    web: Option<(Running, u16)>,
    _scene: Scene,
}

fn stage(case: Case, is_web: bool) -> Stage {
    let scene = Scene::new();
    let remote = Remote::new(&scene);
    let mishaps = [
        (Case::Works, ""),
        (Case::Declines, "decline"),
        (Case::LosesReply, "drop"),
        (Case::LosesRequest, "lose"),
    ];
    remote.put("next", mishaps.iter().find(|it| it.0 == case).map_or("linger", |it| it.1));
    remote.put("token.env", &format!("TOKEN={TOKEN}"));
    Stage { web: is_web.then(|| remote.serve(&scene, 0)), remote, _scene: scene }
}

struct Web(Stage);
struct Mail(Stage);

macro_rules! rig {
    ($rig:ident, $adapter:expr, $step:tt) => {
        impl Rig for $rig {
            fn adapter(&self) -> impl Adapter + 'static {
                $adapter
            }

            fn settings(&self) -> Settings {
                let settings = match &self.0.web {
                    Some((_, port)) => vec![
                        ("url", format!("http://127.0.0.1:{port}/v1")),
                        ("idempotency_header", "Idempotency-Key".into()),
                        ("look_up", "/find/{receipt}".into()),
                    ],
                    None => vec![("command", self.0.remote.mail_command())],
                };
                settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
            }

            fn credentials(&self) -> Option<Credentials> {
                Some(Credentials { root: self.0.remote.folder.clone(), file: "token.env".into() })
            }

            fn step(&self) -> Value {
                json!($step)
            }

            async fn effects(&self) -> usize {
                self.0.remote.effects()
            }

            async fn is_active(&self) -> bool {
                self.0.remote.lines("held").iter().any(|pid| {
                    Process::find(pid.parse().unwrap()).is_some_and(|it| !it.has_ended())
                })
            }

            async fn release(&self) {
                self.0.remote.put("go", "");
                while self.is_active().await {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
            }

            fn stop_patience(&self) -> Duration {
                Duration::from_secs(if self.0.web.is_some() { 1 } else { 20 })
            }
        }
    };
}

rig!(Web, HttpAdapter::new(), {"action": "request", "method": "POST", "path": "/charges", "body": {"cents": 5}});
rig!(Mail, McpAdapter::new(vec![BINARY.into(), "warden".into()]), {"action": "call", "tool": "send"});

#[test]
fn the_http_adapter_conforms() {
    let found =
        actix::System::new().block_on(check_adapter(async |case| Some(Web(stage(case, true)))));
    found.assert_ok();
    assert_eq!(found.checked.len(), 6);
}

#[test]
fn the_mcp_adapter_conforms() {
    let found =
        actix::System::new().block_on(check_adapter(async |case| Some(Mail(stage(case, false)))));
    found.assert_ok();
    assert_eq!(found.checked.len(), 6);
}
