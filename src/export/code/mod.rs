//! A tree as one source file with no dependencies.
//!
//! `walk` turns the nodes into functions of nested conditions. Each language gives its words, and
//! the text around those functions, most of which lies in its template.

mod c;
mod java;
mod javascript;
mod outcomes;
mod program;
mod python;
mod syntax;
mod walk;

use self::syntax::Syntax;
use super::inputs::inputs;
use crate::model::Trees;
use crate::{Error, Job, Model, Node, Result};

/// A language that [`Model::to_code`] writes.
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

pub(super) fn source(model: &Model, language: Language, name: Option<&str>, job: &Job<'_>) -> Result<String> {
    let inputs = inputs(model)?;
    let syntax: Box<dyn Syntax> = match (language, name) {
        (Language::C, _) => Box::new(c::C::new(name.unwrap_or("model"), &inputs)?),
        (Language::Java, _) => Box::new(java::Java::new(name.unwrap_or("Model"), &inputs)?),
        (Language::JavaScript, None) => Box::new(javascript::JavaScript),
        (Language::Python, None) => Box::new(python::Python),
        _ => return Err(Error::Options("name is for C and Java; a module is named by its file".into())),
    };
    let Trees::Single(tree) = &model.trees;
    syntax.file(&walk::program(Node::root(model, tree), &inputs, &*syntax, job)?)
}
