//! The outputs of a blended row, in SQL.
//!
//! An output is a sum over the places where a row can stop. A term is the product, along the
//! path, of the share of the row that takes each arm: 1, 0 or the arm's own. Factors of 1 and terms
//! of 0 change no bit, and the order is that of `Model::walk`, so the sum is exactly the same.
//!
//! DuckDB takes each arm's factor from a helper column. The other engines go row by row, and drop a
//! term at the first arm that the row does not take.

use super::conditions::Conditions;
use super::dialect::{Dialect, check_size};
use super::prepared::LAST_STAGE;
use crate::export::arms::{Arm, Next, Portion, arms};
use crate::{CLASS_TIE, Error, Job, Node, Result};

/// SQLite and DuckDB limit an expression's depth to 1,000, and each factor or term adds a level.
const MAX_FACTORS: usize = 400;
const TERMS_PER_RUN: usize = 400;
/// PostgreSQL raises an error when a product underflows.
const SMALLEST_TERM: f64 = 1e-300;

pub(super) struct Blend {
    dialect: Dialect,
    /// For each output, the terms that can be other than zero.
    terms: Vec<Vec<String>>,
}

/// The part of a term that comes from some arms.
#[derive(Default)]
struct Path {
    /// The conditions under which the term is not 0, each followed by `AND`.
    guards: String,
    /// The factors, each followed by `*`.
    factors: String,
}

impl Path {
    /// The part of the arm at `branch` of `node`.
    fn of_arm(conditions: &Conditions, node: Node<'_>, branch: usize, arm: &Arm<'_>) -> Self {
        let (dialect, missing) = (conditions.dialect, conditions.missing(node));
        let share = match arm.missing {
            Portion::Nothing => 0.0,
            Portion::Whole => 1.0,
            Portion::Share(share) => share,
        };
        let factor = |if_known: &str| format!("CASE WHEN {missing} THEN {} ELSE {if_known} END", dialect.real(share));
        if dialect == Dialect::DuckDb {
            let factor = factor(&format!("({})::float8", conditions.holds(node, &arm.when, false)));
            let name = conditions.prepared.add(LAST_STAGE, "share", &format!("\"{}.{branch}\"", node.id()), factor);
            return Self { guards: String::new(), factors: name + " * " };
        }
        let guards = format!("({}) AND ", conditions.holds(node, &arm.when, arm.missing != Portion::Nothing));
        let is_blended = matches!(arm.missing, Portion::Share(_));
        Self { guards, factors: if is_blended { factor("1") + " * " } else { String::new() } }
    }

    fn term(&self, value: &str) -> String {
        match self.guards.strip_suffix(" AND ") {
            Some(guards) => format!("CASE WHEN {guards} THEN {}{value} ELSE 0 END", self.factors),
            None => format!("{}{value}", self.factors),
        }
    }
}

fn too_deep(depth: usize) -> Error {
    Error::Data(format!("SQL cannot blend missing values through {depth} levels; set max_depth or missing=\"route\""))
}

impl Blend {
    pub(super) fn new(root: Node<'_>, conditions: &Conditions, job: &Job<'_>) -> Result<Self> {
        let depth = root.storage().depth();
        if depth > MAX_FACTORS {
            return Err(too_deep(depth));
        }
        let dialect = conditions.dialect;
        let (mut terms, mut bytes, mut path) = (vec![Vec::new(); root.model().n_outputs()], 0, Path::default());
        // Each entry is a step, the lengths of the path above it, its own part, and its least share.
        let mut pending = vec![(Next::at(root), (0, 0), Path::default(), 1.0)];
        while let Some((step, above, last, least)) = pending.pop() {
            job.check()?;
            path.guards.replace_range(above.0.., &last.guards);
            path.factors.replace_range(above.1.., &last.factors);
            let lengths = (path.guards.len(), path.factors.len());
            match step {
                Next::Test(node) => pending.extend(arms(node).iter().enumerate().rev().map(|(branch, arm)| {
                    let share = if let Portion::Share(share) = arm.missing { share } else { 1.0 };
                    (arm.step, lengths, Path::of_arm(conditions, node, branch, arm), least * share)
                })),
                Next::Stop(node) => {
                    for (terms, value) in terms.iter_mut().zip(node.output()).filter(|(_, value)| *value != 0.0) {
                        if dialect == Dialect::Postgres && least * value.abs() < SMALLEST_TERM {
                            return Err(too_deep(depth));
                        }
                        bytes += lengths.0 + lengths.1;
                        check_size(bytes)?;
                        terms.push(path.term(&dialect.real(value)));
                    }
                }
            }
        }
        Ok(Self { dialect, terms })
    }

    /// One output. A long sum is taken in runs, each of which starts from the total so far.
    pub(super) fn sum(&self, output: usize) -> String {
        let terms = &self.terms[output];
        let add = |terms: &[String]| terms.join("\n    + ");
        match (terms.len(), self.dialect) {
            (0, _) => self.dialect.real(0.0),
            (..=TERMS_PER_RUN, _) => add(terms),
            (_, Dialect::DuckDb) => format!("list_sum([{}])", terms.join(",\n    ")),
            (n_terms, Dialect::Sqlite | Dialect::Postgres) => {
                let run = |(run, terms)| format!("\n    WHEN {run} THEN total + {}", add(terms));
                let runs: String = terms.chunks(TERMS_PER_RUN).enumerate().map(run).collect();
                let (zero, n_runs) = (self.dialect.real(0.0), n_terms.div_ceil(TERMS_PER_RUN));
                format!(
                    "(WITH RECURSIVE sums(run, total) AS (SELECT 0, {zero} UNION ALL SELECT run + 1, CASE run{runs}\n    \
                     END FROM sums WHERE run < {n_runs}) SELECT total FROM sums WHERE run = {n_runs})"
                )
            }
        }
    }

    /// The first of `labels` that no later one beats by more than rounding.
    pub(super) fn label(&self, labels: &[String]) -> Result<String> {
        let (n_classes, tie) = (labels.len(), self.dialect.real(CLASS_TIE));
        let choose = |probability: &dyn Fn(usize) -> String| {
            let mut case = String::from("CASE");
            for (class, label) in labels.iter().enumerate().take(n_classes - 1) {
                let beats =
                    |later| format!("\n    WHEN {} > {} + {tie} THEN 0", probability(later), probability(class));
                let contests: String = (class + 1..n_classes).map(beats).collect();
                case += &format!(" WHEN CASE{contests} ELSE 1 END = 1 THEN {label}");
                check_size(case.len())?;
            }
            Ok(format!("{case} ELSE {} END", labels[n_classes - 1]))
        };
        let sums = (0..n_classes).map(|class| self.sum(class));
        // With more than two classes, each sum is named so that it is written and taken only once.
        match (n_classes, self.dialect) {
            (1, _) => Ok(labels[0].clone()),
            (2, _) => choose(&|class| format!("({})", self.sum(class))),
            (_, Dialect::DuckDb) => {
                let choice = choose(&|class| format!("blended_sums[{}]", class + 1))?;
                Ok(format!("[{choice} FOR blended_sums IN [[{}]]][1]", sums.collect::<Vec<_>>().join(",\n    ")))
            }
            (_, Dialect::Sqlite | Dialect::Postgres) => {
                let named: Vec<_> = sums.enumerate().map(|(class, sum)| format!("{sum} AS p{class}")).collect();
                let choice = choose(&|class| format!("p{class}"))?;
                Ok(format!("(SELECT {choice} FROM (SELECT {} LIMIT 1 OFFSET 0) AS sums)", named.join(",\n    ")))
            }
        }
    }
}
