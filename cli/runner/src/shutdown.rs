//! When the runner stops, and what it must finish first.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use squadpost_client::Waiter;

const TICK: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub(crate) struct Shutdown {
    requested: Arc<AtomicBool>,
    guards: AtomicUsize,
}

/// Keeps the process alive, for a task that it holds or may be about to hold.
#[derive(Debug)]
pub(crate) struct ShutdownGuard(Arc<Shutdown>);

impl Shutdown {
    /// The first signal requests a shutdown, and the second ends the process.
    pub(crate) fn on_signal() -> io::Result<Arc<Self>> {
        let shutdown = Self::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&shutdown.requested))?;
            flag::register(signal, Arc::clone(&shutdown.requested))?;
        }
        // A terminal that closes may send this twice.
        if !ignores_hangups() {
            flag::register(SIGHUP, Arc::clone(&shutdown.requested))?;
        }
        Ok(Arc::new(shutdown))
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.requested.load(SeqCst)
    }

    /// A wait for work that a shutdown ends.
    pub(crate) fn waiter(&self, timeout: Duration) -> Waiter {
        Waiter::within(timeout).stopped_by(Arc::clone(&self.requested))
    }

    /// Sleeps, but not past a request to shut down.
    pub(crate) fn sleep(&self, span: Duration) {
        let started = Instant::now();
        while !self.is_requested() && started.elapsed() < span {
            thread::sleep(TICK.min(span));
        }
    }

    /// `None` once a shutdown is requested. It counts first, so that no work starts unseen.
    pub(crate) fn guard(self: &Arc<Self>) -> Option<ShutdownGuard> {
        self.guards.fetch_add(1, SeqCst);
        let guard = ShutdownGuard(Arc::clone(self));
        (!self.is_requested()).then_some(guard)
    }

    pub(crate) fn wait_for_guards(&self) {
        while self.guards.load(SeqCst) > 0 {
            thread::sleep(TICK);
        }
    }
}

/// As under `nohup`. A child inherits that, and there is no other safe way to ask.
fn ignores_hangups() -> bool {
    Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .env_clear()
        .status()
        .is_ok_and(|it| it.success())
}

impl Drop for ShutdownGuard {
    fn drop(&mut self) {
        self.0.guards.fetch_sub(1, SeqCst);
    }
}
