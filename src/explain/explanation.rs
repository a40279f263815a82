//! Why one row got its prediction: the walk that scores it, written down.

use crate::show::show_name;
use crate::{Cell, Node, Result, Route, Tree, Value};

/// One test that a row met, and where it led.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The node that made the test.
    pub from: usize,
    /// The node that the row went to; `from` again if it stopped there.
    pub to: usize,
    /// The tested column's position in [`Model::features`](crate::Model::features).
    pub feature: usize,
    /// The row's own value.
    pub value: Value<'static>,
    /// The share of the row that took this step: 1 unless a missing value was blended.
    pub share: f64,
    /// What happened to a missing or unseen value, in a sentence.
    pub note: Option<String>,
}

/// A row's way through a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The steps in order. The branches of a blended value follow each other, depth first.
    pub steps: Vec<Step>,
    /// The label or value that the row gets.
    pub prediction: Value<'static>,
    /// The position of that label in [`Model::classes`](crate::Model::classes); 0 in regression.
    pub class: usize,
    /// The probability of each class, or the one value.
    pub output: Vec<f64>,
}

/// Says what `node` does with a value that is missing, or that it has no branch for.
fn note(node: Node<'_>, value: &Value<'_>, cell: Cell) -> Option<String> {
    let (name, is_learned) = (show_name(&node.feature()?.name), node.test()?.branch(cell).is_some());
    let cause = match (cell, node.route(cell)) {
        (Cell::Missing, Route::Blend) => format!("{name} is missing"),
        (Cell::Missing, _) if is_learned => {
            return Some(format!("{name} is missing, so the row takes the branch learned for missing values."));
        }
        _ if is_learned => return None,
        (Cell::Missing, _) => format!("{name} is missing, which this test never met in training"),
        (Cell::Unseen, _) => format!("{name} is {}, a category never seen in training", value.quoted()),
        _ => format!("{name} is {}, which this test never met in training", value.quoted()),
    };
    let effect = match node.route(cell) {
        Route::Branch(_) => "follows the heavier branch",
        Route::Stop => "stops here",
        Route::Blend => "takes every branch, in proportion to its training weight",
    };
    Some(format!("{cause}, so the row {effect}."))
}

pub(super) fn explain<E: From<crate::Error>>(
    tree: &Tree,
    mut value: impl FnMut(usize) -> Result<Value<'static>, E>,
) -> Result<Explanation, E> {
    let (mut read, mut visits) = (hashbrown::HashMap::new(), Vec::new());
    let cell = |feature: usize| {
        let value = value(feature)?;
        let cell = tree.features()[feature].cell(&value, 0)?;
        read.insert(feature, (if value.is_missing() { Value::Missing } else { value }, cell));
        Ok::<_, E>(cell)
    };
    let outcome = tree.walk(cell, |id, share, route| visits.extend(tree.node(id).map(|n| (n, share, route))))?;
    let step = |from: Node<'_>, to: Node<'_>, share: f64| {
        let feature = from.feature_index()?;
        let (value, cell) = read.get(&feature)?;
        let note = note(from, value, *cell);
        Some(Step { from: from.id(), to: to.id(), feature, value: value.clone(), share, note })
    };
    let mut steps = Vec::new();
    for (node, share, route) in visits {
        steps.extend(node.parent().and_then(|(parent, _)| step(parent, node, share)));
        if route == Route::Stop {
            steps.extend(step(node, node, share));
        }
    }
    let prediction = outcome.prediction(tree).into_owned();
    Ok(Explanation { steps, prediction, class: outcome.class(tree), output: outcome.output(tree) })
}
