//! The crate's errors and warnings as Python's.

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

use crate::Unseen;

create_exception!(id3rs, Error, PyValueError, "Bad input. The message names the place, the cause and the remedy.");
create_exception!(id3rs, OptionError, Error, "An option has a bad value, or conflicts with another.");
create_exception!(id3rs, UnseenCategoryWarning, PyUserWarning, "A tested cell was unlike any in training.");
create_exception!(id3rs, DataWarning, PyUserWarning, "The data was used, but may not be what was meant.");

/// Warns at the caller of the Python method that called in here.
pub(super) fn warn<T: pyo3::PyTypeInfo>(py: Python<'_>, message: String) -> PyResult<()> {
    let level = super::values::helper(py, "caller_level")?.call0()?.extract()?;
    PyErr::warn(py, &py.get_type::<T>(), &std::ffi::CString::new(message)?, level)
}

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> Self {
        match error {
            crate::Error::Options(problem) => OptionError::new_err(problem),
            crate::Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            crate::Error::Io { ref path, ref source } => match source.raw_os_error().filter(|_| cfg!(unix)) {
                // Python picks the subclass, such as FileNotFoundError, from the number.
                Some(number) => {
                    let reason = source.to_string().replace(&format!(" (os error {number})"), "");
                    PyOSError::new_err((number, reason, path.as_os_str().to_owned()))
                }
                None => std::io::Error::new(source.kind(), error.to_string()).into(),
            },
            other => Error::new_err(other.to_string()),
        }
    }
}

/// What to do about categories that were not seen in training.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnUnseen {
    Warn,
    Ignore,
    Error,
}

impl OnUnseen {
    #[inline]
    pub(super) fn parse(name: &str) -> PyResult<Self> {
        match name {
            "warn" => Ok(Self::Warn),
            "ignore" => Ok(Self::Ignore),
            "error" => Ok(Self::Error),
            _ => {
                Err(OptionError::new_err(format!("on_unseen must be \"warn\", \"ignore\" or \"error\", not {name:?}")))
            }
        }
    }

    /// Warns at the caller of the Python method that called in here, or fails, or does nothing.
    #[inline]
    pub(super) fn report(self, py: Python<'_>, unseen: &Unseen) -> PyResult<()> {
        match (self, unseen.message()) {
            (Self::Error, _) => Ok(unseen.refuse()?),
            (Self::Warn, Some(message)) => {
                warn::<UnseenCategoryWarning>(py, message + "; pass on_unseen=\"ignore\" or \"error\" to change this")
            }
            _ => Ok(()),
        }
    }
}

/// Gathers unseen categories over the batches of one call, and numbers rows through them all.
#[pyclass(name = "UnseenTally", module = "id3rs._core")]
pub(super) struct PyUnseenTally {
    policy: OnUnseen,
    unseen: Unseen,
    /// The number of rows in the batches before the current one.
    #[pyo3(get, set)]
    pub(super) first_row: usize,
}

impl PyUnseenTally {
    /// Adds the current batch's report. Under `on_unseen="error"` it fails at once.
    pub(super) fn add(&mut self, unseen: Unseen) -> PyResult<()> {
        self.unseen.append(unseen, self.first_row);
        if self.policy == OnUnseen::Error { Ok(self.unseen.refuse()?) } else { Ok(()) }
    }
}

#[pymethods]
impl PyUnseenTally {
    #[new]
    fn new(on_unseen: &str) -> PyResult<Self> {
        Ok(Self { policy: OnUnseen::parse(on_unseen)?, unseen: Unseen::default(), first_row: 0 })
    }

    fn report(&self, py: Python<'_>) -> PyResult<()> {
        self.policy.report(py, &self.unseen)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("OptionError", module.py().get_type::<OptionError>())?;
    module.add("UnseenCategoryWarning", module.py().get_type::<UnseenCategoryWarning>())?;
    module.add("DataWarning", module.py().get_type::<DataWarning>())?;
    module.add_class::<PyUnseenTally>()
}
