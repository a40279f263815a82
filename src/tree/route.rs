//! Where a value goes at a node. Every kernel and export follows this, and is tested against it.

use super::nodes::Nodes;
use super::{MISSING_CODE, Side, Test};
use crate::options::Missing;

/// A cell as a tree sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// No value.
    Missing,
    /// A position on an ordered column's scale; never NaN.
    Number(f64),
    /// The code of a category that the column held in training.
    Category(u32),
    /// A category that the column never held in training.
    Unseen,
}

/// What a row does at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It goes on to the child at this position among the node's children.
    Branch(usize),
    /// It takes the node's own distribution.
    Stop,
    /// It goes on to every child, in proportion to their training weights.
    Blend,
}

impl Test<'_> {
    /// The branch that training gave to `cell`, if any.
    #[inline]
    pub fn branch(&self, cell: Cell) -> Option<usize> {
        let code = match cell {
            Cell::Category(code) => Some(code),
            Cell::Missing => Some(MISSING_CODE),
            Cell::Number(_) | Cell::Unseen => None,
        };
        match (*self, cell) {
            (Self::Threshold { threshold, .. }, Cell::Number(number)) => Some(usize::from(number > threshold)),
            (Self::Threshold { missing, .. }, _) => missing.map(|side| usize::from(side == Side::Right)),
            (Self::Known, _) => Some(usize::from(cell == Cell::Missing)),
            (Self::Subset { left, right }, _) => {
                let code = code?;
                [left, right].iter().position(|codes| codes.binary_search(&code).is_ok())
            }
            (Self::Multiway { codes }, _) => codes.binary_search(&code?).ok(),
        }
    }
}

/// The branch of a two-way test that takes a value which training gave to neither.
#[inline]
pub(crate) fn heavier_branch([left, right]: [f64; 2]) -> usize {
    usize::from(right >= left)
}

impl Nodes {
    #[inline]
    pub(crate) fn route(&self, node: usize, cell: Cell, missing: Missing) -> Route {
        let Some(split) = self.split(node) else { return Route::Stop };
        match split.test.branch(cell) {
            Some(branch) => Route::Branch(branch),
            None if cell == Cell::Missing && missing == Missing::Blend => Route::Blend,
            None if matches!(split.test, Test::Multiway { .. }) => Route::Stop,
            None => {
                let left = self.children(node).start;
                Route::Branch(heavier_branch([self.weight(left), self.weight(left + 1)]))
            }
        }
    }

    /// Each child of `node`, with the share of a blended row that goes to it.
    pub(crate) fn shares(&self, node: usize) -> impl DoubleEndedIterator<Item = (usize, f64)> + use<'_> {
        let total: f64 = self.children(node).map(|child| self.weight(child)).sum();
        self.children(node).map(move |child| (child, self.weight(child) / total))
    }

    /// Follows one row from `start`, whose cells `cell` supplies by column. Calls `visit` with
    /// each node on the way, the share of the row that reaches it, and what the row does there.
    /// Blended branches are taken depth first and in order, and a share is its parent's times
    /// the branch's, so sums over the visits have one fixed order.
    #[inline]
    pub(crate) fn walk<E>(
        &self,
        start: usize,
        missing: Missing,
        mut cell: impl FnMut(usize) -> Result<Cell, E>,
        mut visit: impl FnMut(usize, f64, Route),
    ) -> Result<(), E> {
        let mut pending = Vec::new();
        let mut next = Some((start, 1.0));
        while let Some((node, share)) = next {
            let route = match self.split(node) {
                Some(split) => self.route(node, cell(split.feature)?, missing),
                None => Route::Stop,
            };
            visit(node, share, route);
            next = match route {
                Route::Branch(branch) => Some((self.children(node).start + branch, share)),
                Route::Stop => pending.pop(),
                Route::Blend => {
                    pending.extend(self.shares(node).rev().map(|(child, part)| (child, share * part)));
                    pending.pop()
                }
            };
        }
        Ok(())
    }
}
