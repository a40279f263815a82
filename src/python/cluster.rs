//! The classes of `id3rs._core.cluster`. Those that travel between workers can be pickled.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use super::input::PyTable;
use super::model::PyModel;
use super::run::run;
use crate::Options;
use crate::cluster::{Coordinator, Counts, Plan, Request, Shard, Sketch, from_bytes, to_bytes};

/// The engine runs many tasks side by side, so each takes one thread.
const ONE_THREAD: Option<i64> = Some(1);

fn options(given: &Bound<'_, PyDict>) -> PyResult<Options> {
    super::options::parse(given, &Arc::default())
}

macro_rules! message {
    ($class:ident($inner:ty) as $name:literal { $($methods:tt)* }) => {
        #[pyclass(frozen, name = $name, module = "id3rs._core.cluster")]
        struct $class($inner);

        #[pymethods]
        impl $class {
            #[new]
            fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
                Ok(Self(py.detach(|| from_bytes(bytes))?))
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
                (py.get_type::<Self>(), (PyBytes::new(py, &py.detach(|| to_bytes(&self.0))),))
            }

            $($methods)*
        }
    };
}

message!(PySketch(Sketch) as "Sketch" {
    #[staticmethod]
    fn of(py: Python<'_>, table: &PyTable, target: &str, given: &Bound<'_, PyDict>, partition: u64) -> PyResult<Self> {
        let options = options(given)?;
        run(py, ONE_THREAD, None, |job| Sketch::new(&table.0, target, &options, partition, job)).map(Self)
    }

    #[getter]
    fn features(&self) -> Vec<&str> {
        self.0.features().collect()
    }

    fn merged(&self, py: Python<'_>, others: Vec<Py<Self>>) -> PyResult<Self> {
        let mut sum = self.0.clone();
        py.detach(|| others.iter().try_for_each(|other| sum.merge(&other.get().0)))?;
        Ok(Self(sum))
    }
});

message!(PyPlan(Plan) as "Plan" {
    #[staticmethod]
    fn of(sketch: &PySketch, given: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self(Plan::new(&sketch.0, &options(given)?)?))
    }
});

message!(PyShard(Shard) as "Shard" {
    #[staticmethod]
    fn of(py: Python<'_>, plan: &PyPlan, table: &PyTable, given: &Bound<'_, PyDict>, partition: u64) -> PyResult<Self> {
        let options = options(given)?;
        run(py, ONE_THREAD, None, |job| Shard::new(&plan.0, &table.0, &options, partition, job)).map(Self)
    }

    fn count(&self, py: Python<'_>, request: &PyRequest) -> PyResult<PyCounts> {
        Ok(PyCounts(py.detach(|| self.0.count(&request.0, &crate::Job::new().threads(1)))?))
    }

    fn __sizeof__(&self) -> usize {
        self.0.n_bytes()
    }
});

message!(PyRequest(Request) as "Request" {});

message!(PyCounts(Counts) as "Counts" {
    fn merged(&self, py: Python<'_>, others: Vec<Py<Self>>) -> Self {
        py.detach(|| {
            let mut sum = self.0.clone();
            others.iter().for_each(|other| sum.merge(&other.get().0));
            Self(sum)
        })
    }

    fn __sizeof__(&self) -> usize {
        self.0.n_bytes()
    }
});

#[pyclass(name = "Coordinator", module = "id3rs._core.cluster")]
struct PyCoordinator(Coordinator);

#[pymethods]
impl PyCoordinator {
    #[new]
    fn new(plan: &PyPlan, given: &Bound<'_, PyDict>, pass_bytes: usize) -> PyResult<Self> {
        Ok(Self(Coordinator::new(plan.0.clone(), &options(given)?, pass_bytes)?))
    }

    fn request(&mut self) -> Option<PyRequest> {
        self.0.request().map(PyRequest)
    }

    fn absorb(&mut self, py: Python<'_>, counts: &PyCounts) -> PyResult<()> {
        run(py, None, None, |job| self.0.absorb(&counts.0, job))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<PyModel> {
        PyModel::new(py, self.0.finish()?)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySketch>()?;
    module.add_class::<PyPlan>()?;
    module.add_class::<PyShard>()?;
    module.add_class::<PyRequest>()?;
    module.add_class::<PyCounts>()?;
    module.add_class::<PyCoordinator>()?;
    // Pickle finds a class by importing its module.
    module.py().import("sys")?.getattr("modules")?.set_item("id3rs._core.cluster", module)
}
