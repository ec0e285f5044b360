//! The closed loop of `common.bench`, over one kept HTTP/1.1 connection per lane.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Bytes;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::Result;

const WARM_UP: Duration = Duration::from_secs(2);

struct Lane {
    /// With `started`, it makes each workflow's key unique on a fresh server.
    name: String,
    started: u64,
    host: String,
    /// The payload as JSON, which is both the request and the right reply.
    body: Bytes,
    sender: SendRequest<Full<Bytes>>,
}

impl Lane {
    async fn connect(name: String, ingress: SocketAddr, body: Bytes) -> Result<Self> {
        let stream = TcpStream::connect(ingress).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { name, started: 0, host: ingress.to_string(), body, sender })
    }

    async fn mission(&mut self) -> Result<()> {
        self.started += 1;
        let request = Request::post(format!("/mission/{}-{}/run", self.name, self.started))
            .header(HOST, &self.host)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json")
            .body(Full::new(self.body.clone()))?;
        self.sender.ready().await?;
        let reply = self.sender.send_request(request).await?;
        let status = reply.status();
        let body = reply.into_body().collect().await?.to_bytes();
        if !status.is_success() || body != self.body {
            return Err(format!(
                "mission returned {status}, not the payload: {}",
                body.escape_ascii()
            )
            .into());
        }
        Ok(())
    }

    /// Starts one mission after another until the deadline, and returns each one's seconds.
    async fn run(mut self, deadline: Instant) -> Result<Vec<f64>> {
        let mut latencies = Vec::new();
        while let began = Instant::now()
            && began < deadline
        {
            self.mission().await?;
            latencies.push(began.elapsed().as_secs_f64());
        }
        Ok(latencies)
    }
}

/// Missions start for `window`; the clock stops when the last one ends. Returns the timings for `common.report`.
pub async fn bench(
    ingress: SocketAddr,
    payload: &str,
    concurrency: usize,
    window: Duration,
) -> Result<Value> {
    let body = Bytes::from(serde_json::to_vec(payload)?);
    let mut first = Lane::connect("first".into(), ingress, body.clone()).await?;
    first.mission().await?;
    first.run(Instant::now() + WARM_UP).await?;

    let mut lanes = Vec::new();
    for i in 0..concurrency {
        lanes.push(Lane::connect(format!("lane{i}"), ingress, body.clone()).await?);
    }
    let wall = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    let start = Instant::now();
    let mut running: JoinSet<_> = lanes.into_iter().map(|lane| lane.run(start + window)).collect();
    let mut latencies = Vec::new();
    while let Some(lane) = running.join_next().await {
        latencies.extend(lane??);
    }
    Ok(json!({ "wall": wall, "elapsed": start.elapsed().as_secs_f64(), "latencies": latencies }))
}
