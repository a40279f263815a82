//! A threshold tree in the form that the matrix kernel walks.

#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(super) struct Link {
    /// The child for a cell that is at most the threshold. Any other takes the next node, which
    /// for a leaf, whose threshold is NaN, is itself.
    pub(super) first: u32,
    /// The column's position among the features, from the first that is tested.
    pub(super) column: u16,
    /// 1 if a missing value takes the first child.
    pub(super) missing_goes_first: u8,
    /// 1 if a missing value is unseen, which this kernel cannot report.
    pub(super) missing_is_unseen: u8,
}

/// A threshold and a link for each node, by id.
#[derive(Clone, Debug)]
pub(super) struct MatrixLayout<T> {
    pub(super) thresholds: Vec<T>,
    pub(super) links: Vec<Link>,
    /// The same for float32 and AVX2, where that applies.
    #[cfg(target_arch = "x86_64")]
    pub(super) packed: Option<Vec<super::matrix_avx2::Packed>>,
    /// Steps to take before the first drop of finished rows.
    pub(super) first_steps: usize,
    /// Whether those take every row to its leaf.
    pub(super) is_level: bool,
}
