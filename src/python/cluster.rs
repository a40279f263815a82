//! The classes of `id3rs._core.cluster`. Those that travel between workers can be pickled.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use super::input::PyTable;
use super::model::PyModel;
use super::run::run;
use crate::cluster::{Coordinator, Counts, Cuts, Draft, Plan, Request, Shard, Sketch, from_bytes, to_bytes};
use crate::{Job, Options};

/// The engine runs many tasks side by side, so each stays on its own thread. A watched job would
/// queue behind the others for the process's one pool of that size.
fn task() -> Job<'static> {
    Job::new().threads(1)
}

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

message!(PyDraft(Draft) as "Draft" {
    #[staticmethod]
    fn of(table: &PyTable, target: &str, given: &Bound<'_, PyDict>, cuts: Option<&PyCuts>, partition: u64) -> PyResult<Self> {
        let (options, no_cuts) = (options(given)?, Cuts::default());
        let cuts = cuts.map_or(&no_cuts, |cuts| &cuts.0);
        Ok(Self(given.py().detach(|| Draft::new(&table.0, target, &options, cuts, partition, &task()))?))
    }

    fn sketch(&self) -> PySketch {
        PySketch(self.0.sketch().clone())
    }

    fn __sizeof__(&self) -> usize {
        self.0.n_bytes()
    }
});

message!(PyCuts(Cuts) as "Cuts" {
    #[staticmethod]
    fn of(sketch: &PySketch) -> Self {
        Self(Cuts::new(&sketch.0))
    }

    fn suit(&self, sketch: &PySketch) -> bool {
        self.0.suit(&sketch.0)
    }
});

message!(PySketch(Sketch) as "Sketch" {
    #[getter]
    fn features(&self) -> Vec<&str> {
        self.0.features().collect()
    }

    fn merged(&self, py: Python<'_>, others: Vec<Py<Self>>) -> PyResult<Self> {
        let mut sum = self.0.clone();
        py.detach(|| others.iter().try_for_each(|other| sum.merge(&other.get().0)))?;
        Ok(Self(sum))
    }

    fn __sizeof__(&self) -> usize {
        self.0.n_bytes()
    }
});

message!(PyPlan(Plan) as "Plan" {
    #[staticmethod]
    fn of(sketch: &PySketch, cuts: &PyCuts, given: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self(Plan::new(&sketch.0, &cuts.0, &options(given)?)?))
    }

    #[getter]
    fn sums_are_exact(&self) -> bool {
        self.0.sums_are_exact()
    }
});

message!(PyShard(Shard) as "Shard" {
    #[staticmethod]
    fn of(py: Python<'_>, plan: &PyPlan, draft: &PyDraft) -> PyResult<Self> {
        Ok(Self(py.detach(|| Shard::new(&plan.0, &draft.0))?))
    }

    /// The merged answer of this shard and `others`.
    #[pyo3(signature = (request, others=Vec::new()))]
    fn count(&self, py: Python<'_>, request: &PyRequest, others: Vec<Py<Self>>) -> PyResult<PyCounts> {
        py.detach(|| {
            let mut sum = self.0.count(&request.0, &task())?;
            for other in &others {
                sum.merge(&other.get().0.count(&request.0, &task())?);
            }
            Ok(PyCounts(sum))
        })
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
        PyModel::new(py, run(py, None, None, |job| self.0.finish_with(job))?)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDraft>()?;
    module.add_class::<PyCuts>()?;
    module.add_class::<PySketch>()?;
    module.add_class::<PyPlan>()?;
    module.add_class::<PyShard>()?;
    module.add_class::<PyRequest>()?;
    module.add_class::<PyCounts>()?;
    module.add_class::<PyCoordinator>()?;
    // Pickle finds a class by importing its module.
    module.py().import("sys")?.getattr("modules")?.set_item("id3rs._core.cluster", module)
}
