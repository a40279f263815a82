//! The rows that a split with many branches blends, held once for all of them.
//!
//! Every branch gets a part of each such row, so the copies can far outnumber the table's rows.
//! A child takes its copies only when its turn comes, and what all children would work out from
//! them is worked out once.

use crate::Result;
use crate::histogram::{CodeView, RowSorter};
use crate::options::Price;
use crate::split::Context;
use crate::stats::{Count, Sample, Summary, renumber, renumber_table};

pub(crate) struct Blended<S: Sample> {
    /// Their classes are numbered as `parent` lists them.
    pub(crate) samples: Vec<S>,
    parent: Summary,
    table: Option<Vec<S::Count>>,
    /// For each column and bin, the distinct numbers among the samples. Empty unless there is
    /// a table and C4.5 counts the cuts.
    pub(crate) n_distinct: Vec<Vec<u32>>,
}

impl<S: Sample> Blended<S> {
    pub(crate) fn new(context: &Context<'_>, samples: Vec<S>, parent: &Summary) -> Result<Self> {
        // Centered sums are measured from its own node's mean, so no two children's are alike.
        let has_table = !S::IS_CENTERED && context.wants_table::<S>(samples.len(), parent);
        let table = has_table.then(|| context.layout.count(&samples, parent, Vec::new()));
        let (mut n_distinct, mut sorter) = (Vec::new(), RowSorter::default());
        for column in
            context.encoded.columns.iter().filter(|_| has_table && context.settings.method.price == Price::Cuts)
        {
            let mut by_bin = Vec::new();
            if let Some(bins) = &column.bins {
                by_bin.resize(column.n_known, 0);
                let (view, mut last_key) = (CodeView::new(context.encoded, column, samples.len()), None);
                sorter.for_each_run(view, bins, &samples, context.job, |rows, _| {
                    for row in rows.iter().filter(|row| last_key.replace(row.key) != Some(row.key)) {
                        by_bin[column.codes.get(row.sample.row())] += 1;
                    }
                })?;
            }
            n_distinct.push(by_bin);
        }
        Ok(Self { samples, parent: parent.clone(), table, n_distinct })
    }

    /// Adds a child's `share` of the rows to its `own`, and numbers all their classes as `child`
    /// lists them. Returns the child's histogram, if there is one to derive it from.
    pub(crate) fn join(
        &self,
        context: &Context<'_>,
        own: &mut Vec<S>,
        share: f64,
        child: &Summary,
    ) -> Option<Vec<S::Count>> {
        let table = self.table.as_ref().map(|table| {
            let mut table: Vec<_> = table.iter().map(|sum| sum.scaled(share)).collect();
            context.layout.update::<S, false>(own, &self.parent, &mut table);
            renumber_table::<S>(table, &self.parent, child)
        });
        own.extend(self.samples.iter().map(|sample| sample.scaled(share)));
        renumber(own, &self.parent, child);
        table
    }
}
