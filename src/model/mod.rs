//! A finished model: a schema, some trees and a way to combine them. Also its file and its text.

mod file;
mod node;
mod summary;
mod text;
mod tree;
mod whole;

pub use file::FORMAT_VERSION;
pub use node::Node;
pub use tree::Tree;
pub use whole::Model;
pub(crate) use whole::Trees;
