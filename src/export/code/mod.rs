//! A tree as one source file with no dependencies.
//!
//! `walk` turns the nodes into functions of nested conditions. Each language gives its words, and
//! the text around those functions, most of which lies in its template.

mod c;
mod java;
mod javascript;
mod outcomes;
mod python;
mod syntax;
mod walk;

use self::syntax::Syntax;
use super::CELLS_PER_NODE;
use super::inputs::inputs;
use crate::{Error, Job, Result, Tree};

/// A language that [`Tree::to_code`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// A header, for C99 or C++.
    C,
    /// A class, for Java 8 or later.
    Java,
    /// An ES module.
    JavaScript,
    /// A module that imports only the standard library.
    Python,
}

impl Tree {
    /// One source file that gives the label and the probabilities, or the value, of a row.
    ///
    /// `name` is the prefix of every name in C (`model` by default), or the Java class with its
    /// package if it has one (`Model`). A JavaScript or Python module takes its file's name.
    pub fn to_code(&self, language: Language, name: Option<&str>) -> Result<String> {
        self.to_code_with(language, name, &Job::new())
    }

    /// As [`Tree::to_code`], under a job's control.
    pub fn to_code_with(&self, language: Language, name: Option<&str>, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes() * CELLS_PER_NODE, || self.code(language, name, job))
    }

    fn code(&self, language: Language, name: Option<&str>, job: &Job<'_>) -> Result<String> {
        let inputs = inputs(self)?;
        let syntax: Box<dyn Syntax> = match (language, name) {
            (Language::C, _) => Box::new(c::C::new(name.unwrap_or("model"), &inputs)?),
            (Language::Java, _) => Box::new(java::Java::new(name.unwrap_or("Model"), &inputs)?),
            (Language::JavaScript, None) => Box::new(javascript::JavaScript),
            (Language::Python, None) => Box::new(python::Python),
            _ => return Err(Error::Options("name is for C and Java; a module is named by its file".into())),
        };
        syntax.file(&walk::program(self, &inputs, &*syntax, job)?)
    }
}
