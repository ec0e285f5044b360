//! Serving a cell's sockets, with a bound on what its command can make the server hold.

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub(crate) const STACK_BYTES: usize = 512 << 10;

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
}

/// Serves each connection on a thread of its own, until this process ends. Beyond `most` at once, they wait in the socket's queue.
pub fn serve_each<S: Send + 'static, A>(
    most: usize,
    accept: impl Fn() -> io::Result<(S, A)> + Send + 'static,
    serve: impl Fn(S) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<()> {
    let serve = Arc::new(serve);
    spawn(move || {
        loop {
            // Each thread holds one reference.
            match (Arc::strong_count(&serve) <= most).then(&accept) {
                Some(Ok((stream, _))) => {
                    let serve = Arc::clone(&serve);
                    let _ = spawn(move || _ = serve(stream));
                }
                _ => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    })
}
