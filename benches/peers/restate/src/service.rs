//! The `mission` workflow of `restate_service.cjs`: one `ctx.run` per step.

use std::net::SocketAddr;
use std::process::Stdio;

use restate_sdk::prelude::*;
use tokio::net::TcpSocket;
use tokio::process::Command;

pub struct Mission {
    pub steps: usize,
    /// The program that each step runs. Without one, a step does nothing.
    pub command: Option<String>,
}

#[workflow(name = "mission")]
impl Mission {
    #[handler]
    async fn run(&self, ctx: WorkflowContext<'_>, mut payload: String) -> HandlerResult<String> {
        for i in 0..self.steps {
            payload =
                ctx.run(|| step(self.command.as_deref(), payload)).name(format!("step{i}")).await?;
        }
        Ok(payload)
    }
}

/// Its errors are terminal, so that they end the run and are not retried.
async fn step(command: Option<&str>, payload: String) -> HandlerResult<String> {
    if let Some(command) = command {
        let output = Command::new(command).stdin(Stdio::null()).output().await;
        let status =
            output.map_err(|error| TerminalError::new(format!("{command}: {error}")))?.status;
        if !status.success() {
            return Err(TerminalError::new(format!("{command}: {status}")).into());
        }
    }
    Ok(payload)
}

pub async fn serve(address: SocketAddr, mission: Mission) -> crate::Result<()> {
    let socket = TcpSocket::new_v4()?;
    // The SDK leaves Nagle's algorithm on, where Node turns it off. Accepted sockets inherit this.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    HttpServer::new(Endpoint::builder().bind(mission).build()).serve(socket.listen(1024)?).await;
    Ok(())
}
