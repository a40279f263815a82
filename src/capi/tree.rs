//! Making, describing and freeing a tree.

use std::ffi::{CStr, c_char};

use super::status::{guard, id3rs_status, input, write};
use super::value::{ID3RS_TEXT, id3rs_value, kind_of};
use crate::{Error, Result, Tree, Value};

/// A trained tree. It never changes, so any number of threads may use it at once.
pub struct id3rs_tree {
    pub(super) tree: Tree,
    // All as printed, with a final NUL.
    names: Vec<String>,
    labels: Vec<String>,
    categories: Vec<Vec<String>>,
}

/// One of the columns that a tree was trained on.
#[repr(C)]
pub struct id3rs_feature {
    /// The name, in UTF-8. It ends in a NUL, and lasts as long as the tree.
    pub name: *const c_char,
    /// The number of bytes in `name`, not counting the final NUL.
    pub name_length: usize,
    /// `ID3RS_DOUBLE` or a kind of time if the column is ordered, and `ID3RS_TEXT` if it holds
    /// categories, whatever their kinds.
    pub kind: u32,
    /// Whether any node tests the column. If none does, its cells are never read.
    pub is_tested: bool,
    /// The number of categories; 0 if the column is ordered or not tested.
    pub n_categories: usize,
}

impl id3rs_tree {
    fn new(tree: Tree) -> Self {
        let printed = |values: &[Value<'_>]| values.iter().map(|value| format!("{value}\0")).collect();
        Self {
            names: tree.features().iter().map(|feature| format!("{}\0", feature.name)).collect(),
            labels: printed(tree.classes().unwrap_or_default()),
            categories: tree.features().iter().map(|feature| printed(feature.categories())).collect(),
            tree,
        }
    }

    /// # Safety
    /// `tree` is null, or came from this library and has not been freed.
    #[inline]
    pub(super) unsafe fn get<'a>(tree: *const Self) -> Result<&'a Self> {
        // SAFETY: the caller's promise.
        Ok(&unsafe { input(tree, 1, "tree") }?[0])
    }
}

fn entry<'a, T>(entries: &'a [T], position: usize, noun: &str) -> Result<&'a T> {
    let absent = || Error::Options(format!("there is no {noun} {position}: there are {}", entries.len()));
    entries.get(position).ok_or_else(absent)
}

/// # Safety
/// `out` is null or valid for a write.
unsafe fn make(out: *mut *mut id3rs_tree, read: impl FnOnce() -> Result<Tree>) -> id3rs_status {
    // SAFETY: the caller's promise. The first write checks `out`, so the second cannot leak the tree.
    guard(|| unsafe {
        write(out, std::ptr::null_mut(), "out")?;
        write(out, Box::into_raw(Box::new(id3rs_tree::new(read()?))), "out")
    })
}

/// Makes a tree from the `length` bytes of a model file, and checks all of it. On failure `*out` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_from_json(
    text: *const c_char,
    length: usize,
    out: *mut *mut id3rs_tree,
) -> id3rs_status {
    let not_text = |_| Error::Model("it is not UTF-8 text".into());
    // SAFETY: the header's rules for pointers.
    unsafe { make(out, || Tree::from_json(str::from_utf8(input(text.cast(), length, "text")?).map_err(not_text)?)) }
}

/// Makes a tree from the model file at a UTF-8 path. On failure `*out` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_load(path: *const c_char, out: *mut *mut id3rs_tree) -> id3rs_status {
    let not_text = |_| Error::Options("the path is not UTF-8; read the file, and use id3rs_tree_from_json".into());
    // SAFETY: the header's rules for pointers, by which a path ends in a NUL.
    unsafe {
        make(out, || {
            input(path, 1, "path")?;
            Tree::load(CStr::from_ptr(path).to_str().map_err(not_text)?)
        })
    }
}

/// Frees a tree that no thread is using. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_free(tree: *mut id3rs_tree) {
    if !tree.is_null() {
        // SAFETY: `make` boxed it, and the caller gives it up.
        drop(unsafe { Box::from_raw(tree) });
    }
}

/// Gives the number of columns that the tree was trained on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_n_features(tree: *const id3rs_tree, out: *mut usize) -> id3rs_status {
    // SAFETY: the header's rules for pointers.
    guard(|| unsafe { write(out, id3rs_tree::get(tree)?.names.len(), "out") })
}

/// Gives the number of classes, which is 0 in regression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_n_classes(tree: *const id3rs_tree, out: *mut usize) -> id3rs_status {
    // SAFETY: the header's rules for pointers.
    guard(|| unsafe { write(out, id3rs_tree::get(tree)?.labels.len(), "out") })
}

/// Describes the training column at position `feature`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_feature(
    tree: *const id3rs_tree,
    feature: usize,
    out: *mut id3rs_feature,
) -> id3rs_status {
    guard(|| {
        // SAFETY: the header's rules for pointers.
        let id3rs_tree { tree, names, .. } = unsafe { id3rs_tree::get(tree) }?;
        let column = entry(tree.features(), feature, "feature")?;
        let description = id3rs_feature {
            name: names[feature].as_ptr().cast(),
            name_length: column.name.len(),
            kind: column.scale().map_or(ID3RS_TEXT, kind_of),
            is_tested: tree.used_features().binary_search(&feature).is_ok(),
            n_categories: column.categories().len(),
        };
        // SAFETY: as above.
        unsafe { write(out, description, "out") }
    })
}

/// Gives the category at `position` of the training column at position `feature`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_category(
    tree: *const id3rs_tree,
    feature: usize,
    position: usize,
    out: *mut id3rs_value,
) -> id3rs_status {
    // SAFETY: the header's rules for pointers.
    guard(|| unsafe {
        let id3rs_tree { tree, categories, .. } = id3rs_tree::get(tree)?;
        let category = entry(entry(tree.features(), feature, "feature")?.categories(), position, "category")?;
        write(out, id3rs_value::new(category, &categories[feature][position]), "out")
    })
}

/// Gives the label of the class at `position`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_tree_class(
    tree: *const id3rs_tree,
    position: usize,
    out: *mut id3rs_value,
) -> id3rs_status {
    // SAFETY: the header's rules for pointers.
    guard(|| unsafe {
        let id3rs_tree { tree, labels, .. } = id3rs_tree::get(tree)?;
        let label = entry(tree.classes().unwrap_or_default(), position, "class")?;
        write(out, id3rs_value::new(label, &labels[position]), "out")
    })
}
