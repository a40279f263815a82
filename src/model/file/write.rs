//! Puts a model into the records of the model file.

use super::records::{Code, Combine, FORMAT, FORMAT_VERSION, FeatureRecord, ModelRecord, NodeLists, Number, test_kind};
use crate::model::Trees;
use crate::tree::{Nodes, Schema, Side, TargetKind, Test};
use crate::{Job, Model, Result, job};

pub(super) fn describe(model: &Model, job: &Job<'_>) -> Result<ModelRecord> {
    let features = model.features().iter().map(|feature| FeatureRecord {
        name: feature.name.clone(),
        r#type: feature.type_name().into(),
        categories: feature.categories().to_vec(),
        left_out: feature.left_out,
        order: feature.order.clone(),
        from_text: feature.from_text,
        markers: feature.markers.clone(),
        cleaning: feature.cleaning.clone(),
        zoned: feature.is_zoned,
        complete: feature.is_complete,
    });
    Ok(ModelRecord {
        format: FORMAT.into(),
        format_version: FORMAT_VERSION,
        training: model.training().clone(),
        task: model.target().task_name().into(),
        classes: model.classes().unwrap_or_default().to_vec(),
        missing: model.missing(),
        array_width: model.schema.array_width,
        features: features.collect(),
        combine: match model.trees {
            Trees::Single(_) => Combine::Single,
        },
        trees: job::try_map(model.trees.all(), |tree| list_nodes(&tree.nodes, &model.schema, job))?,
    })
}

fn list_nodes(nodes: &Nodes, schema: &Schema, job: &Job<'_>) -> Result<NodeLists> {
    let (tests, outputs) = job::join(|| list_tests(nodes, job), || list_outputs(nodes, schema, job));
    let NodeLists { n_classes, class, weight, rows, probability, inherited, value, .. } = outputs?;
    Ok(NodeLists { n_classes, class, weight, rows, probability, inherited, value, ..tests? })
}

fn list_tests(nodes: &Nodes, job: &Job<'_>) -> Result<NodeLists> {
    let mut lists = NodeLists { first_child: vec![0; nodes.len()], ..NodeLists::default() };
    for node in 0..nodes.len() {
        let Some(split) = nodes.split(node) else { continue };
        job.check()?;
        lists.first_child[node] = nodes.children(node).start as u32;
        lists.feature.push(split.feature as u32);
        lists.gain.push(Number(split.gain));
        let mut add_codes = |codes: &[u32]| {
            lists.n_codes.push(codes.len() as u32);
            lists.code.extend(codes.iter().map(|&code| code as Code));
        };
        lists.test.push(match split.test {
            Test::Threshold { threshold, missing } => {
                lists.threshold.push(Number(threshold));
                match missing {
                    None => test_kind::THRESHOLD,
                    Some(Side::Left) => test_kind::THRESHOLD_MISSING_LEFT,
                    Some(Side::Right) => test_kind::THRESHOLD_MISSING_RIGHT,
                }
            }
            Test::Known => test_kind::KNOWN,
            Test::Subset { left, right } => {
                add_codes(left);
                add_codes(right);
                test_kind::SUBSETS
            }
            Test::Multiway { codes } => {
                add_codes(codes);
                test_kind::BRANCHES
            }
        });
    }
    Ok(lists)
}

fn list_outputs(nodes: &Nodes, schema: &Schema, job: &Job<'_>) -> Result<NodeLists> {
    let (width, mut lists) = (schema.n_outputs(), NodeLists::default());
    let n_counts: usize = (0..nodes.len()).map(|node| nodes.counts(node).len()).sum();
    // The classes present are named only where that takes fewer numbers than a weight for every class.
    let is_sparse = nodes.len() + 2 * n_counts < nodes.len() * width;
    if !is_sparse {
        lists.weight = vec![Number(0.0); nodes.len() * width];
    }
    for node in 0..nodes.len() {
        job.check()?;
        if is_sparse {
            lists.n_classes.push(nodes.counts(node).len() as u32);
            lists.class.extend(nodes.counts(node).map(|(class, _)| class));
            lists.weight.extend(nodes.counts(node).map(|(_, weight)| Number(weight)));
        } else {
            nodes.counts(node).for_each(|(class, weight)| lists.weight[node * width + class as usize].0 = weight);
        }
    }
    if (0..nodes.len()).any(|node| nodes.rows(node) != nodes.weight(node)) {
        lists.rows = (0..nodes.len()).map(|node| Number(nodes.rows(node))).collect();
    }
    lists.inherited = nodes.inherited_shares().map(Number).collect();
    let estimates = match schema.target {
        TargetKind::Classes(_) => &mut lists.probability,
        TargetKind::Number => &mut lists.value,
    };
    estimates.extend(nodes.estimates.iter().copied().map(Number));
    Ok(lists)
}
