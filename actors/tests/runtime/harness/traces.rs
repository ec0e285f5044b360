//! Keeps each test thread's traces.

use std::cell::RefCell;
use std::io;
use std::sync::Once;

use tracing::Level;

thread_local!(static TEXT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

struct ToThisThread;

impl io::Write for ToThisThread {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        TEXT.with_borrow_mut(|text| text.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The subscriber is global, because tracing caches across threads whether a call site is wanted.
pub fn begin_traces() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let format = tracing_subscriber::fmt().with_ansi(false).without_time();
        let subscriber = format.with_max_level(Level::TRACE).with_writer(|| ToThisThread).finish();
        // Unlike `init`, this leaves out sled's logs. It writes some as a thread ends, when formatting them would abort.
        tracing::subscriber::set_global_default(subscriber).unwrap();
    });
    TEXT.with_borrow_mut(Vec::clear);
}

/// All that this test has traced.
pub fn traces() -> String {
    TEXT.with_borrow(|text| String::from_utf8_lossy(text).into_owned())
}
