//! Runs long work with the GIL released, while Ctrl-C and progress bars still work.

use std::sync::Mutex;

use pyo3::prelude::*;

use super::errors::{DataWarning, OptionError, warn};
use crate::Job;

/// Holds the Python exception that made a callback stop the work.
#[derive(Default)]
pub(super) struct Interruption(Mutex<Option<PyErr>>);

impl Interruption {
    /// Keeps the exception of `result`, and gives the core an error to unwind with.
    pub(super) fn catch<T>(&self, result: PyResult<T>) -> crate::Result<T> {
        result.map_err(|error| {
            self.0.lock().expect("nothing panics under this lock").get_or_insert(error);
            crate::Error::Cancelled
        })
    }

    /// The kept exception if there is one, and otherwise `result`.
    pub(super) fn rethrow<T>(&self, result: PyResult<T>) -> PyResult<T> {
        self.0.lock().expect("nothing panics under this lock").take().map_or(result, Err)
    }
}

/// Runs `work` on `n_jobs` threads (all for `None` or -1, all but one for -2). `progress` is
/// called now and then with the share done, or `None` while that is unknown.
pub(super) fn run<T: Send>(
    py: Python<'_>,
    n_jobs: Option<i64>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Job<'_>) -> crate::Result<T> + Send,
) -> PyResult<T> {
    let mut output = None;
    run_boxed(py, n_jobs, progress, Box::new(|job| work(job).map(|value| output = Some(value))))?;
    Ok(output.expect("the work has succeeded"))
}

type Work<'w> = Box<dyn FnOnce(&Job<'_>) -> crate::Result<()> + Send + 'w>;

/// Not generic, so that it is compiled once and not for every call.
fn run_boxed(py: Python<'_>, n_jobs: Option<i64>, progress: Option<&Py<PyAny>>, work: Work<'_>) -> PyResult<()> {
    let interruption = Interruption::default();
    let watch = |share: Option<f64>| {
        let poll =
            |py: Python<'_>| py.check_signals().and_then(|()| progress.map(|bar| bar.call1(py, (share,))).transpose());
        Python::attach(|py| interruption.catch(poll(py)).is_ok())
    };
    let job = match n_jobs {
        None | Some(-1) => Job::new(),
        Some(0) => return Err(OptionError::new_err("n_jobs must be a number of threads, or -1 for all cores")),
        Some(threads @ 1..) => Job::new().threads(threads as usize),
        Some(negative) => {
            Job::new().threads(Job::available_cores().saturating_sub(negative.unsigned_abs() as usize - 1))
        }
    };
    let job = job.watched(watch);
    let result = py.detach(|| work(&job));
    interruption.rethrow(result.map_err(Into::into))?;
    job.take_warnings().into_iter().try_for_each(|message| warn::<DataWarning>(py, message))
}
