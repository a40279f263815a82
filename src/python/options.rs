//! Keyword options as [`Options`].

use std::sync::Arc;

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::errors::OptionError;
use super::input::PyColumn;
use super::run::Interruption;
use super::values::to_value;
use crate::{Alpha, ClassWeight, Criterion, Options, PerRow, Value};

/// The variant of an enum that is called `name`.
pub(super) fn named<T: DeserializeOwned>(option: &str, name: &str) -> PyResult<T> {
    T::deserialize(name.into_deserializer()).map_err(|error: serde::de::value::Error| {
        let expected = error.to_string().rsplit(", expected ").next().unwrap_or_default().replace('`', "\"");
        OptionError::new_err(format!("{option} must be {expected}, not {name:?}"))
    })
}

/// One option's name and value.
struct Given<'g, 'py>(&'g str, &'g Bound<'py, PyAny>);

impl Given<'_, '_> {
    fn wrong_type(&self, wanted: &str) -> PyErr {
        PyTypeError::new_err(format!("{} must be {wanted}, not {:?}", self.0, self.1))
    }

    fn choice<T: DeserializeOwned>(&self) -> PyResult<T> {
        named(self.0, self.1.extract().map_err(|_| self.wrong_type("text"))?)
    }

    fn number(&self) -> PyResult<f64> {
        self.1.extract().ok().filter(|_| !self.1.is_instance_of::<PyBool>()).ok_or_else(|| self.wrong_type("a number"))
    }

    fn count(&self) -> PyResult<u64> {
        let whole: i128 = self
            .1
            .extract()
            .ok()
            .filter(|_| !self.1.is_instance_of::<PyBool>())
            .ok_or_else(|| self.wrong_type("a whole number"))?;
        whole
            .try_into()
            .map_err(|_| OptionError::new_err(format!("{} must be from 0 to {}, not {whole}", self.0, u64::MAX)))
    }

    fn size(&self) -> PyResult<usize> {
        self.count().map(|count| count.try_into().unwrap_or(usize::MAX))
    }

    fn criterion(&self, interruption: &Arc<Interruption>) -> PyResult<Criterion> {
        if !self.1.is_callable() {
            return self.choice();
        }
        let (function, interruption) = (self.1.clone().unbind(), interruption.clone());
        let call = move |py: Python<'_>, weights: &[f64]| {
            function.call1(py, (PyArray1::from_slice(py, weights),))?.extract(py)
        };
        Ok(Criterion::Custom(Arc::new(move |weights| Python::attach(|py| interruption.catch(call(py, weights))))))
    }

    fn per_row(&self) -> PyResult<PerRow> {
        match self.1.cast::<PyColumn>() {
            Ok(values) => Ok(PerRow::Values(values.get().0.clone())),
            Err(_) => Ok(PerRow::Column(self.1.extract()?)),
        }
    }

    fn levels(&self) -> PyResult<Vec<(String, Vec<Value<'static>>)>> {
        let columns: Vec<(String, PyRef<'_, PyColumn>)> = self.1.extract()?;
        Ok(columns.into_iter().map(|(name, levels)| (name, levels.0.iter().map(Value::into_owned).collect())).collect())
    }

    fn class_weight(&self) -> PyResult<ClassWeight> {
        let Ok(factors) = self.1.cast::<PyDict>() else {
            let problem =
                || OptionError::new_err(format!("class_weight must be a dict or \"balanced\", not {:?}", self.1));
            return self
                .1
                .extract::<&str>()
                .ok()
                .filter(|&name| name == "balanced")
                .map(|_| ClassWeight::Balanced)
                .ok_or_else(problem);
        };
        let entry =
            |(label, factor)| Ok((to_value(&label)?.into_owned(), Given("each class_weight", &factor).number()?));
        factors.iter().map(entry).collect::<PyResult<_>>().map(ClassWeight::Given)
    }
}

/// Reads the options that are not `None`. A criterion function's exception goes to `interruption`.
pub(super) fn parse(given: &Bound<'_, PyDict>, interruption: &Arc<Interruption>) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        let given = Given(name.extract()?, &value);
        match given.0 {
            "algorithm" => options.algorithm = given.choice()?,
            "task" => options.task = Some(given.choice()?),
            "features" => options.features = Some(value.extract()?),
            "ignore" => options.ignore = Some(value.extract()?),
            "categorical" => options.categorical = Some(value.extract()?),
            "ordered" => options.ordered = Some(given.levels()?),
            "criterion" => options.criterion = Some(given.criterion(interruption)?),
            "missing" => options.missing = Some(given.choice()?),
            "pruning" => options.pruning = Some(given.choice()?),
            "confidence" => options.confidence = Some(given.number()?),
            "ccp_alpha" => {
                options.ccp_alpha = Some(match value.extract::<&str>() {
                    Ok("cv") => Alpha::CrossValidated,
                    Ok(other) => {
                        return Err(OptionError::new_err(format!(
                            "ccp_alpha must be a number or \"cv\", not {other:?}"
                        )));
                    }
                    Err(_) => Alpha::Fixed(given.number()?),
                });
            }
            "max_depth" => options.max_depth = Some(given.size()?),
            "max_leaves" => options.max_leaves = Some(given.size()?),
            "min_samples_split" => options.min_samples_split = Some(given.size()?),
            "min_samples_leaf" => options.min_samples_leaf = Some(given.size()?),
            "min_weight_fraction_leaf" => options.min_weight_fraction_leaf = Some(given.number()?),
            "min_gain" => options.min_gain = Some(given.number()?),
            "sample_weight" => options.sample_weight = Some(value.cast::<PyColumn>()?.get().0.to_numbers("weight")?),
            "counts" => options.counts = Some(given.per_row()?),
            "groups" => options.groups = Some(given.per_row()?),
            "order_by" => options.order_by = Some(given.per_row()?),
            "repeats" => options.repeats = Some(given.choice()?),
            "class_weight" => options.class_weight = Some(given.class_weight()?),
            "seed" => options.seed = Some(given.count()?),
            other => {
                return Err(PyTypeError::new_err(format!("there is no option {other:?}; help(id3rs.fit) lists them")));
            }
        }
    }
    Ok(options)
}
