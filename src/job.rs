//! Threads, progress and cancellation for long work.
//!
//! Work runs on a private pool that is rebuilt after a `fork`, while the calling thread reports
//! progress. Small work stays on the calling thread. The helpers here are the only way into
//! rayon: one call on its global pool would hang a forked child.
//!
//! The helpers hand their work on as trait objects. Rayon is then compiled once, and not again for
//! every closure, which would be a quarter of the library's code.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// Work on fewer cells than this costs less than waking a pool.
const SMALL_WORK: usize = 40_000;
const WATCH_INTERVAL: Duration = Duration::from_millis(40);
/// Small work looks at the clock once in this many checks.
const CHECKS_PER_LOOK: u32 = 128;
const MAX_THREADS: usize = 1024;

thread_local! {
    static IN_POOL: Cell<bool> = const { Cell::new(false) };
    /// The checks that small work has made on this thread, and when it last called a watcher.
    static SELF_WATCH: Cell<(u32, Option<Instant>)> = const { Cell::new((0, None)) };
}

type Watcher<'w> = dyn Fn(Option<f64>) -> bool + Send + Sync + 'w;
type Work<'w> = Box<dyn FnOnce() -> Result<()> + Send + 'w>;

/// How one call runs: on how many threads, and who watches it.
#[derive(Default)]
pub struct Job<'w> {
    threads: Option<usize>,
    watcher: Option<Box<Watcher<'w>>>,
    cancelled: AtomicBool,
    /// Whether the work runs on the calling thread, which leaves it to call the watcher itself.
    watches_itself: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    warnings: Mutex<Vec<String>>,
}

impl<'w> Job<'w> {
    /// A job on all available cores that nobody watches.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of threads that a job uses by default.
    pub fn available_cores() -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Sets the number of threads. Results do not depend on it.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads.clamp(1, MAX_THREADS));
        self
    }

    /// Calls `watcher` on the calling thread every 40 ms with the share of the work that is
    /// done, if known. When it returns false, the call ends with [`Error::Cancelled`].
    #[must_use]
    pub fn watched(mut self, watcher: impl Fn(Option<f64>) -> bool + Send + Sync + 'w) -> Self {
        self.watcher = Some(Box::new(watcher));
        self
    }

    /// Fails once the job is cancelled. Long loops call it every few milliseconds.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.watches_itself.load(Relaxed) {
            self.watch_if_due();
        }
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Few cells can still take long, as in a very deep tree.
    #[inline(never)]
    fn watch_if_due(&self) {
        let (n_checks, mut watched) = SELF_WATCH.get();
        if n_checks == CHECKS_PER_LOOK && watched.get_or_insert_with(Instant::now).elapsed() >= WATCH_INTERVAL {
            self.watch();
            watched = None;
        }
        SELF_WATCH.set((n_checks % CHECKS_PER_LOOK + 1, watched));
    }

    fn watch(&self) {
        if !self.cancelled.load(Relaxed) && self.watcher.as_ref().is_some_and(|watcher| !watcher(self.share_done())) {
            self.cancelled.store(true, Relaxed);
        }
    }

    /// Takes what the calls under this job have doubted in their data, such as rows with no label.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().expect("nothing panics under this lock"))
    }

    pub(crate) fn warn(&self, message: String) {
        let mut warnings = self.warnings.lock().expect("nothing panics under this lock");
        if !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    /// Announces `units` more of work.
    pub(crate) fn expect(&self, units: usize) {
        self.total.fetch_add(units as u64, Relaxed);
    }

    /// Reports `units` of announced work as done.
    pub(crate) fn advance(&self, units: usize) {
        self.done.fetch_add(units as u64, Relaxed);
    }

    fn share_done(&self) -> Option<f64> {
        let total = self.total.load(Relaxed);
        (total > 0).then(|| (self.done.load(Relaxed) as f64 / total as f64).min(1.0))
    }

    /// Runs `work`, which touches about `cells` cells, where this module's helpers are parallel.
    pub(crate) fn run<T: Send>(&self, cells: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let mut output = None;
        self.run_boxed(cells, Box::new(|| work().map(|value| output = Some(value))))?;
        Ok(output.expect("the work has succeeded"))
    }

    fn run_boxed(&self, cells: usize, work: Work<'_>) -> Result<()> {
        if IN_POOL.get() || (self.threads == Some(1) && self.watcher.is_none()) {
            return work();
        }
        let pool = (cells >= SMALL_WORK).then(|| pool(self.threads.unwrap_or_else(Self::available_cores))).flatten();
        // Small work may go on to start large work on the same job.
        let before = self.watches_itself.swap(pool.is_none() && self.watcher.is_some(), Relaxed);
        let result = match pool {
            Some(pool) if self.watcher.is_some() => self.run_watched(&pool, work),
            Some(pool) => pool.install(work),
            None => {
                SELF_WATCH.set((0, SELF_WATCH.get().1.filter(|_| before)));
                work()
            }
        };
        self.watches_itself.store(before, Relaxed);
        result
    }

    fn run_watched(&self, pool: &ThreadPool, work: Work<'_>) -> Result<()> {
        let (sender, receiver) = mpsc::sync_channel(1);
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work())));
            loop {
                match receiver.recv_timeout(WATCH_INTERVAL) {
                    Ok(result) => return self.check().and(result),
                    Err(mpsc::RecvTimeoutError::Timeout) => self.watch(),
                    // The work panicked, and the scope passes that on.
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                }
            }
        })
    }
}

/// The result of `work`, which fails only if it is cancelled, as a job that nobody watches.
pub(crate) fn unwatched<T>(work: impl FnOnce(&Job<'_>) -> Result<T>) -> T {
    work(&Job::new()).expect("nobody can cancel this job")
}

/// This process's pool of `threads` threads, or `None` where threads cannot be started.
fn pool(threads: usize) -> Option<Arc<ThreadPool>> {
    // A parent's pools stay in the list, never dropped: their threads do not exist in a child.
    static POOLS: Mutex<Vec<(u32, usize, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let build = || {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("id3rs-{i}"));
        builder.start_handler(|_| IN_POOL.set(true)).build().ok().map(Arc::new)
    };
    let process = std::process::id();
    // A lock that was held at a fork is never released, so waiting for it could hang.
    let Some(mut pools) = (0..100).find_map(|_| POOLS.try_lock().inspect_err(|_| std::thread::yield_now()).ok()) else {
        return build();
    };
    if let Some((.., pool)) = pools.iter().find(|(id, size, _)| (*id, *size) == (process, threads)) {
        return Some(pool.clone());
    }
    let pool = build()?;
    pools.push((process, threads, pool.clone()));
    Some(pool)
}

/// The number of threads that the helpers below would use here.
pub(crate) fn threads() -> usize {
    if IN_POOL.get() { rayon::current_num_threads() } else { 1 }
}

/// Maps `items` in order, in parallel when inside [`Job::run`].
pub(crate) fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    map_list(items.into_iter().collect(), &work)
}

#[inline(never)]
fn map_list<I: Send, T: Send>(items: Vec<I>, work: &(dyn Fn(I) -> T + Sync)) -> Vec<T> {
    // Each slot holds an item, and then its result.
    let mut slots = Vec::with_capacity(items.len());
    for item in items {
        slots.push(Mutex::new((Some(item), None)));
    }
    for_each_position(slots.len(), &|position| {
        let (item, result) = &mut *slots[position].lock().expect("each slot is locked once");
        *result = item.take().map(work);
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        results.push(slot.into_inner().ok().and_then(|(_, result)| result).expect("all the work is done"));
    }
    results
}

fn for_each_position(len: usize, work: &(dyn Fn(usize) + Sync)) {
    if threads() == 1 { (0..len).for_each(work) } else { (0..len).into_par_iter().with_max_len(1).for_each(work) }
}

/// The `item` at each position below `len`. Each is cheap, so only a long list is made in parallel.
#[inline]
pub(crate) fn collect<T: Send>(len: usize, item: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    if len < SMALL_WORK || threads() == 1 {
        return (0..len).map(item).collect();
    }
    let mut items = Vec::new();
    // `collect` would also compile rayon's path for lists of unknown length.
    (0..len).into_par_iter().with_min_len(SMALL_WORK / 4).map(item).collect_into_vec(&mut items);
    items
}

/// `len` copies of `value`. A long list is written in parallel, which spreads its page faults.
pub(crate) fn repeat<T: Copy + Send + Sync>(value: T, len: usize) -> Vec<T> {
    collect(len, |_| value)
}

/// As [`map`], and returns the error of the earliest item that fails.
pub(crate) fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    #[inline(never)]
    fn all_or_error<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
        results.into_iter().collect()
    }
    all_or_error(map(items, work))
}

/// Runs two pieces of work, side by side when inside [`Job::run`].
pub(crate) fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    fn join_boxed(first: Box<dyn FnOnce() + Send + '_>, second: Box<dyn FnOnce() + Send + '_>) {
        if threads() == 1 {
            first();
            second();
        } else {
            rayon::join(first, second);
        }
    }
    let (mut of_first, mut of_second) = (None, None);
    join_boxed(Box::new(|| of_first = Some(first())), Box::new(|| of_second = Some(second())));
    of_first.zip(of_second).expect("all the work is done")
}

/// A list that another thread frees, if it is long, so that a cancelled job need not wait for that.
pub(crate) struct Disposable<T: Send + 'static>(pub(crate) Vec<T>);

impl<T: Send> Drop for Disposable<T> {
    fn drop(&mut self) {
        if IN_POOL.get() && self.0.len() >= SMALL_WORK {
            let items = std::mem::take(&mut self.0);
            rayon::spawn(move || drop(items));
        }
    }
}

/// Runs `work` on `first` and on every task that it hands to its second argument.
pub(crate) fn spread<T: Send>(first: T, work: impl Fn(T, &mut dyn FnMut(T)) + Sync) {
    type Spreading<'s, T> = &'s (dyn Fn(T, &mut dyn FnMut(T)) + Sync);
    fn start<'s, T: Send + 's>(scope: &rayon::Scope<'s>, task: T, work: Spreading<'s, T>) {
        work(task, &mut |next| scope.spawn(move |scope| start(scope, next, work)));
    }
    if threads() > 1 {
        return rayon::scope(|scope| start(scope, first, &work));
    }
    let mut tasks = vec![first];
    while let Some(task) = tasks.pop() {
        work(task, &mut |next| tasks.push(next));
    }
}
