//! What one seed decides: the dice, the time, and how often each fault strikes.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select;
use squadpost_domain::Timestamp;
use squadpost_store::Host;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

const EPOCH_MILLIS: u64 = 1_800_000_000_000;
/// In simulated time. A run that takes longer is stuck.
const PATIENCE: Duration = Duration::from_hours(6);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub(crate) name: &'static str,
    /// The chance at each opportunity, in an average run.
    rate: f64,
}

macro_rules! faults {
    ($($constant:ident = $name:literal at $rate:literal,)*) => {
        impl Fault {
            $(pub(crate) const $constant: Self = Self { name: concat!("fault: ", $name), rate: $rate };)*
            pub(crate) const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

faults! {
    STALL = "a call stalls" at 0.02,
    THROTTLE = "throttling" at 0.03,
    OUTAGE = "throttling of every call for a while" at 0.001,
    HOT_PARTITION = "throttling of one partition for a while" at 0.05,
    CLASH = "a clash of transactions" at 0.05,
    READ_TIME_OUT = "a read times out" at 0.03,
    TIME_OUT_BEFORE = "a time-out before a commit" at 0.02,
    TIME_OUT_AFTER = "a time-out after a commit" at 0.03,
    LATE_COMMIT = "a commit after its time-out" at 0.02,
    UNPROCESSED = "unprocessed keys" at 0.05,
    SHORT_PAGE = "a short page" at 0.2,
    SLOW_READ = "a read is no snapshot" at 0.5,
    SLOW_QUERY = "a query of an outbox stalls halfway" at 0.45,
    INDEX_LAG = "the index lags" at 0.05,
    LINGER = "expired items linger" at 0.5,
    RING_LOST = "a ring is lost" at 0.08,
    RING_DOUBLED = "a ring is doubled" at 0.15,
    RING_DELAYED = "a ring is delayed and overtaken" at 0.1,
    PUSH_LOST = "a push is lost, fails or hangs" at 0.3,
    KILL = "a function is killed" at 0.08,
    ANSWER_LOST = "an answer is lost" at 0.03,
}

#[derive(Debug)]
pub(crate) struct World {
    /// Its budgets limit dollars, and not tokens.
    pub(crate) counts_dollars: bool,
    state: Mutex<State>,
    started: Instant,
    /// How far any machine's clock may be ahead of the slowest.
    skew: Duration,
    is_verbose: bool,
    failed: Notify,
}

#[derive(Debug)]
struct State {
    dice: fastrand::Rng,
    /// A run leaves some faults out and has others often, which reaches more states than an even
    /// mix of all.
    weights: BTreeMap<&'static str, f64>,
    is_stormy: bool,
    leapt: Duration,
    trace: DefaultHasher,
    tally: BTreeMap<&'static str, u64>,
    failure: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) failure: Option<String>,
    /// Of every answer and every commit, with its time.
    pub(crate) fingerprint: u64,
    pub(crate) tally: BTreeMap<&'static str, u64>,
}

/// A failed check panics while it holds a lock, and only that first failure is reported.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl World {
    pub(crate) fn new(seed: u64, is_verbose: bool) -> Arc<Self> {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut weigh = |fault: &Fault| (fault.name, [0.0, 0.3, 1.0, 2.0][dice.usize(..4)]);
        let weights = Fault::ALL.iter().map(&mut weigh).collect();
        let skew = Duration::from_millis([20, 500, 3_000, 30_000][dice.usize(..4)]);
        let state = State {
            dice,
            weights,
            is_stormy: false,
            leapt: Duration::ZERO,
            trace: DefaultHasher::new(),
            tally: BTreeMap::new(),
            failure: None,
        };
        let (state, started) = (Mutex::new(state), Instant::now());
        let counts_dollars = seed.is_multiple_of(2);
        Arc::new(Self { counts_dollars, state, started, skew, is_verbose, failed: Notify::new() })
    }

    /// Runs `story` to its end, or until a check fails in any task.
    pub(crate) async fn run(
        self: &Arc<Self>,
        story: impl Future<Output = ()> + Send + 'static,
    ) -> Outcome {
        let story = self.spawn(async {
            timeout(PATIENCE, story).await.expect("drains: a request was never answered");
        });
        select(story, Box::pin(self.failed.notified())).await;
        let mut state = lock(&self.state);
        let (failure, tally) = (state.failure.take(), std::mem::take(&mut state.tally));
        Outcome { failure, fingerprint: state.trace.finish(), tally }
    }

    /// A panic in `task` fails the run.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> JoinHandle<()> {
        let world = self.clone();
        tokio::spawn(async move {
            if let Err(panic) = AssertUnwindSafe(task).catch_unwind().await {
                let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
                let text = text.or_else(|| panic.downcast_ref::<String>().cloned());
                lock(&world.state).failure.get_or_insert(text.unwrap_or_default());
                world.failed.notify_one();
            }
        })
    }

    pub(crate) fn set_stormy(&self, is_stormy: bool) {
        lock(&self.state).is_stormy = is_stormy;
    }

    pub(crate) fn strikes(&self, fault: Fault) -> bool {
        let state = &mut *lock(&self.state);
        let strikes = state.is_stormy && state.dice.f64() < fault.rate * state.weights[fault.name];
        if strikes {
            *state.tally.entry(fault.name).or_default() += 1;
        }
        strikes
    }

    pub(crate) fn chance(&self, probability: f64) -> bool {
        lock(&self.state).dice.f64() < probability
    }

    pub(crate) fn number(&self, range: RangeInclusive<usize>) -> usize {
        lock(&self.state).dice.usize(range)
    }

    pub(crate) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.number(0..=choices.len() - 1)].clone()
    }

    /// One of the last `few`, so that clients meet on the same things.
    pub(crate) fn pick_recent<T: Clone>(&self, choices: &[T], few: usize) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(&choices[choices.len().saturating_sub(few)..]))
    }

    pub(crate) fn up_to(&self, millis: u64) -> Duration {
        Duration::from_millis(lock(&self.state).dice.u64(0..=millis))
    }

    /// One way through the network. These sleeps are the scheduler: they order all that happens.
    pub(crate) async fn travel(&self) {
        let most = if self.strikes(Fault::STALL) { self.pick(&[100, 400, 3_000]) } else { 8 };
        sleep(self.up_to(most)).await;
    }

    /// Moves every clock on at once.
    pub(crate) fn leap(&self, span: Duration) {
        lock(&self.state).leapt += span;
    }

    /// No machine's clock is behind this.
    pub(crate) fn earliest(&self) -> Timestamp {
        Timestamp::from_millis(EPOCH_MILLIS) + self.started.elapsed() + lock(&self.state).leapt
    }

    /// No machine's clock is ahead of this.
    pub(crate) fn latest(&self) -> Timestamp {
        self.earliest() + self.skew
    }

    /// A machine whose clock is `share` of the way from the slowest to the fastest.
    pub(crate) fn machine(self: &Arc<Self>, share: f64) -> Arc<dyn Host> {
        Arc::new(Machine { world: self.clone(), ahead: self.skew.mul_f64(share) })
    }

    pub(crate) fn count(&self, event: &'static str) {
        *lock(&self.state).tally.entry(event).or_default() += 1;
    }

    /// Adds `facts` to the fingerprint, and prints `line` in a replay.
    pub(crate) fn trace(&self, facts: &impl Hash, line: Arguments<'_>) {
        let elapsed = self.started.elapsed();
        (elapsed, facts).hash(&mut lock(&self.state).trace);
        if self.is_verbose {
            println!("{:9.3} {line}", elapsed.as_secs_f64());
        }
    }
}

#[derive(Debug)]
struct Machine {
    world: Arc<World>,
    ahead: Duration,
}

impl Host for Machine {
    fn now(&self) -> Timestamp {
        self.world.earliest() + self.ahead
    }

    fn fill(&self, bytes: &mut [u8]) {
        lock(&self.world.state).dice.fill(bytes);
    }
}
