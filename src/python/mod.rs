//! The extension module `id3rs._core`. It converts, releases the GIL and calls the public API.

mod allocator;
mod cluster;
mod errors;
mod explain;
mod export;
mod input;
mod model;
mod options;
mod read;
mod run;
mod score;
mod text;
mod train;
mod values;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    errors::register(module)?;
    input::register(module)?;
    module.add_class::<model::PyModel>()?;
    score::register(module)?;
    train::register(module)?;
    let parts: [(&str, Register); 4] = [
        ("cluster", cluster::register),
        ("explain", explain::register),
        ("export", export::register),
        ("read", read::register),
    ];
    for (name, register) in parts {
        let part = PyModule::new(module.py(), name)?;
        register(&part)?;
        module.add_submodule(&part)?;
    }
    Ok(())
}
