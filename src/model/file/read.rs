//! Reads a model file and checks everything, so that the rest of the crate can trust a `Model`.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::lines;
use super::migrate::Version1;
use super::records::{Combine, FORMAT, FORMAT_VERSION, FeatureRecord, ModelRecord, NodeLists, Number, test_kind};
use crate::limits::{MAX_CLASSES, MAX_COLUMNS};
use crate::model::whole::{Member, Trees};
use crate::table::text::MAX_GROWTH;
use crate::tree::{Categories, Feature, Kind, MISSING_CODE, Nodes, Schema, Side, Split, TargetKind, Test};
use crate::{Error, Job, Model, Result};

/// Weights stay below this, so that their sums are finite.
const MAX_WEIGHT: f64 = 1e300;

/// Returns the problem as an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($problem:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($problem)*));
        }
    };
}

#[derive(Deserialize)]
struct Version {
    format: String,
    format_version: u64,
}

pub(super) fn parse(text: &[u8], job: &Job<'_>) -> Result<Model> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut record = lines::parse(text, record, job)?.map_or_else(|| record(text), Ok).map_err(Error::Model)?;
    let schema = schema(&mut record).map_err(Error::Model)?;
    let trees = record.trees.into_iter().map(|lists| nodes(lists, &schema, job).map(Member::new));
    let mut trees = trees.collect::<Result<Vec<_>>>()?;
    let trees = match (record.combine, trees.len()) {
        (Combine::Single, 1) => Trees::Single(trees.remove(0)),
        (Combine::Single, n_trees) => return Err(Error::Model(format!("it has {n_trees} trees, and needs 1"))),
    };
    Ok(Model::new(&schema, trees, record.training))
}

/// The record in a file of any version, brought up to the present one.
fn record(text: &[u8]) -> Result<ModelRecord, String> {
    // Trying the present version first spares most files a pass to find theirs.
    match parse_json::<ModelRecord>(text) {
        Ok(record) if record.format == FORMAT && record.format_version == FORMAT_VERSION => return Ok(record),
        _ => {}
    }
    let Version { format, format_version } = parse_json(text)?;
    require!(format == FORMAT, "its format is not {FORMAT:?}");
    match format_version {
        0 => Err("there is no format version 0".into()),
        1 => parse_json::<Version1>(text).map(Into::into),
        FORMAT_VERSION => parse_json(text),
        later => {
            Err(format!("it has format version {later}, and this release reads up to {FORMAT_VERSION}; upgrade id3rs"))
        }
    }
}

fn parse_json<T: DeserializeOwned>(text: &[u8]) -> Result<T, String> {
    serde_json::from_slice(text).map_err(|error| {
        // A number that is skipped and ends too soon is a syntax error to the parser.
        let ends_in_number = error.is_syntax() && text.last().is_some_and(|byte| b".-+e".contains(byte));
        match error.is_eof() || ends_in_number {
            true => format!("it is cut short ({error}); copy or save it again"),
            false => error.to_string(),
        }
    })
}

/// Takes the columns and the classes out of `record`.
fn schema(record: &mut ModelRecord) -> Result<Schema, String> {
    require!(record.features.len() <= MAX_COLUMNS, "it has more than {MAX_COLUMNS} columns");
    let features = record.features.drain(..).map(feature).collect::<Result<Vec<_>, _>>()?;
    let names: hashbrown::HashSet<_> = features.iter().map(|feature| &feature.name).collect();
    require!(names.len() == features.len(), "two columns have the same name");
    drop(names);
    let class_weights = &record.training.class_weights;
    require!(
        class_weights.is_empty()
            || (class_weights.len() == record.classes.len() && class_weights.iter().all(|&w| w >= 0.0)),
        "the class weights do not match the classes"
    );
    let target = target(&record.task, std::mem::take(&mut record.classes))?;
    Ok(Schema { features, target, missing: record.missing, array_width: record.array_width })
}

fn target(task: &str, classes: Vec<crate::Value<'static>>) -> Result<TargetKind, String> {
    match task {
        "classification" => {
            require!((1..=MAX_CLASSES).contains(&classes.len()), "it must have 1 to {MAX_CLASSES} classes");
            Ok(TargetKind::Classes(categories(classes, "the classes")?))
        }
        "regression" if classes.is_empty() => Ok(TargetKind::Number),
        _ => Err(format!("its task, {task:?}, is unknown or has no classes")),
    }
}

fn categories(values: Vec<crate::Value<'static>>, owner: &str) -> Result<Categories, String> {
    require!(values.is_sorted_by(|a, b| a < b), "{owner} are not sorted and distinct");
    Ok(Categories::new(values))
}

fn feature(record: FeatureRecord) -> Result<Feature, String> {
    let FeatureRecord { name, categories: listed, left_out, order, from_text, markers, cleaning, .. } = record;
    require!(
        cleaning.replace.iter().all(|(old, new)| !old.is_empty() && new.len() <= MAX_GROWTH * old.len()),
        "the cleaning of {name:?} replaces empty text, or makes text far longer"
    );
    let mut codes = order.clone();
    codes.sort_unstable();
    require!(
        codes.is_empty() || codes.into_iter().eq(0..listed.len() as u32),
        "the order of {name:?} does not list each of its categories once"
    );
    let kind = match crate::Scale::named(&record.r#type) {
        Some(scale) if listed.is_empty() => Kind::Ordered(scale),
        None if record.r#type == "category" => {
            Kind::Categorical(categories(listed, &format!("the categories of {name:?}"))?)
        }
        _ => return Err(format!("column {name:?} has an unknown type, or categories that its type does not allow")),
    };
    let (is_complete, is_zoned) = (record.complete, record.zoned);
    Ok(Feature { left_out, order, from_text, markers, cleaning, is_complete, is_zoned, ..Feature::new(name, kind) })
}

fn nodes(mut lists: NodeLists, schema: &Schema, job: &Job<'_>) -> Result<Nodes> {
    check_lengths(&lists, schema).map_err(Error::Model)?;
    let (n_nodes, width) = (lists.first_child.len(), schema.n_outputs());
    let codes: Vec<u32> = std::mem::take(&mut lists.code).into_iter().map(|code| code as u32).collect();
    let n_categories = schema.features.iter().map(|feature| feature.categories().len()).max().unwrap_or(0);
    let mut reader = NodeReader {
        schema,
        lists: &lists,
        nodes: Nodes::with_capacity(n_nodes, lists.test.len(), codes.len(), lists.weight.len()),
        n_inner: 0,
        thresholds: &lists.threshold,
        n_codes: &lists.n_codes,
        codes: &codes,
        classes: &lists.class,
        weights: &lists.weight,
        has_parent: vec![false; n_nodes],
        last_listed: vec![u32::MAX; n_categories + 1],
    };
    for node in 0..n_nodes {
        job.check()?;
        let probabilities = lists.probability.get(node * width..(node + 1) * width);
        (reader.add_weights(node))
            .and_then(|()| probabilities.map_or(Ok(()), check_probabilities))
            .and_then(|()| reader.add_split(node))
            .map_err(|problem| Error::Model(format!("node {node}: {problem}")))?;
    }
    let mut nodes = reader.nodes;
    nodes.estimates = lists.probability.iter().chain(&lists.value).map(|estimate| estimate.0).collect();
    if !lists.inherited.is_empty() {
        inherit(&mut nodes, &lists.inherited).map_err(Error::Model)?;
    }
    Ok(nodes)
}

fn inherit(nodes: &mut Nodes, shares: &[Number]) -> Result<(), String> {
    let are_shares = shares[0].0 == 0.0 && shares.iter().all(|share| (0.0..=1.0).contains(&share.0));
    require!(are_shares, "the nodes' `inherited` must lie from 0 to 1, and be 0 at the root");
    require!(
        nodes.inherit(|_, node, _, _| shares[node].0),
        "a node inherits from a parent that lacks one of its classes"
    );
    Ok(())
}

/// Checks that each list is as long as the others say, so that reading them in order cannot overrun.
fn check_lengths(lists: &NodeLists, schema: &Schema) -> Result<(), String> {
    let n_nodes = lists.first_child.len();
    require!(n_nodes > 0, "it has no nodes");
    let n_inner = lists.first_child.iter().filter(|&&child| child > 0).count();
    let n_tests = |kinds: &[u8]| lists.test.iter().filter(|kind| kinds.contains(kind)).count();
    let total = |sizes: &[u32]| sizes.iter().fold(0_usize, |sum, &size| sum.saturating_add(size as usize));
    let optional = |found: usize, wanted: usize| if found == 0 { 0 } else { wanted };
    let n_cells = n_nodes.saturating_mul(schema.n_outputs());
    let (has_classes, has_values) = match schema.target {
        TargetKind::Classes(_) => (true, false),
        TargetKind::Number => (false, true),
    };
    for (name, list) in lists.by_name() {
        let wanted = match name {
            "first_child" => n_nodes,
            "feature" | "test" | "gain" => n_inner,
            "threshold" => {
                n_tests(&[test_kind::THRESHOLD, test_kind::THRESHOLD_MISSING_LEFT, test_kind::THRESHOLD_MISSING_RIGHT])
            }
            "n_codes" => 2 * n_tests(&[test_kind::SUBSETS]) + n_tests(&[test_kind::BRANCHES]),
            "code" => total(&lists.n_codes),
            "n_classes" if has_classes => optional(list.len(), n_nodes),
            "class" => total(&lists.n_classes),
            "weight" if lists.n_classes.is_empty() => n_cells,
            "weight" => lists.class.len(),
            "rows" => optional(list.len(), n_nodes),
            "probability" if has_classes => optional(list.len(), n_cells),
            "inherited" if has_classes && lists.probability.is_empty() => optional(list.len(), n_nodes),
            "value" if has_values => n_nodes,
            _ => 0,
        };
        require!(list.len() == wanted, "the nodes' `{name}` has {} entries, and needs {wanted}", list.len());
    }
    Ok(())
}

fn check_probabilities(probabilities: &[Number]) -> Result<(), String> {
    let total: f64 = probabilities.iter().map(|probability| probability.0).sum();
    require!(
        probabilities.iter().all(|probability| probability.0 >= 0.0) && (total - 1.0).abs() < 1e-6,
        "its probabilities are negative or do not add up to 1"
    );
    Ok(())
}

/// Removes the first `len` entries of `unread`, and returns them.
fn take<'l, T>(unread: &mut &'l [T], len: usize) -> &'l [T] {
    unread.split_off(..len).expect("the lengths are checked")
}

/// Builds the nodes in order. Each slice is the part of a list that is still unread.
struct NodeReader<'l> {
    schema: &'l Schema,
    lists: &'l NodeLists,
    nodes: Nodes,
    n_inner: usize,
    thresholds: &'l [Number],
    n_codes: &'l [u32],
    codes: &'l [u32],
    classes: &'l [u32],
    weights: &'l [Number],
    has_parent: Vec<bool>,
    /// For each code, with the missing value after a column's own, the last node to list it.
    last_listed: Vec<u32>,
}

impl<'l> NodeReader<'l> {
    fn add_weights(&mut self, node: usize) -> Result<(), String> {
        let (width, n_named) = (self.schema.n_outputs(), self.lists.n_classes.get(node).map(|&n| n as usize));
        let weights = take(&mut self.weights, n_named.unwrap_or(width)).iter().map(|weight| weight.0);
        let total: f64 = weights.clone().sum();
        require!(
            total > 0.0 && weights.clone().all(|weight| (0.0..MAX_WEIGHT).contains(&weight)),
            "its weights must not be negative, and one must be positive"
        );
        let rows = self.lists.rows.get(node).map_or(total, |rows| rows.0);
        require!(rows > 0.0 && rows < MAX_WEIGHT, "its rows must be a positive number");
        let is_present = |&(_, weight): &(u32, f64)| weight > 0.0;
        let Some(n_named) = n_named else {
            self.nodes.push(rows, (0..).zip(weights).filter(is_present));
            return Ok(());
        };
        let classes = take(&mut self.classes, n_named);
        require!(classes.is_sorted_by(|a, b| a < b), "its classes are not sorted and distinct");
        require!((classes[n_named - 1] as usize) < width, "it counts a class that is not listed");
        self.nodes.push(rows, classes.iter().copied().zip(weights).filter(is_present));
        Ok(())
    }

    fn add_split(&mut self, node: usize) -> Result<(), String> {
        require!(node == 0 || self.has_parent[node], "no earlier node leads to it");
        let (lists, inner, first_child) = (self.lists, self.n_inner, self.lists.first_child[node] as usize);
        if first_child == 0 {
            return Ok(());
        }
        self.n_inner += 1;
        let (index, kind) = (lists.feature[inner] as usize, lists.test[inner]);
        let feature = self.schema.features.get(index).ok_or("it tests a column that is not listed")?;
        let mut threshold = |missing| Test::Threshold { threshold: take(&mut self.thresholds, 1)[0].0, missing };
        let test = match (kind, feature.scale()) {
            (test_kind::THRESHOLD, Some(_)) => threshold(None),
            (test_kind::THRESHOLD_MISSING_LEFT, Some(_)) => threshold(Some(Side::Left)),
            (test_kind::THRESHOLD_MISSING_RIGHT, Some(_)) => threshold(Some(Side::Right)),
            (test_kind::KNOWN, Some(_)) => Test::Known,
            (test_kind::SUBSETS, None) => {
                Test::Subset { left: self.take_codes(node, feature)?, right: self.take_codes(node, feature)? }
            }
            (test_kind::BRANCHES, None) => Test::Multiway { codes: self.take_codes(node, feature)? },
            _ => return Err(format!("its test does not fit the type of column {:?}", feature.name)),
        };
        require!(test.n_branches() >= 2, "it has only one branch");
        require!(first_child > node, "its children do not come after it, which would make a cycle");
        let children = self.has_parent.get_mut(first_child..).and_then(|rest| rest.get_mut(..test.n_branches()));
        for has_parent in children.ok_or("its children lie past the last node")? {
            require!(!std::mem::replace(has_parent, true), "a child of it has another parent");
        }
        self.nodes.set_split(node, Split { feature: index, test, gain: lists.gain[inner].0, price: 0.0 }, first_child);
        Ok(())
    }

    fn take_codes(&mut self, node: usize, feature: &Feature) -> Result<&'l [u32], String> {
        let codes = take(&mut self.codes, take(&mut self.n_codes, 1)[0] as usize);
        let n_categories = feature.categories().len();
        let (mut least, mut is_sorted, mut is_listed, mut is_new) = (0, !codes.is_empty(), true, true);
        // One pass with no early exit, since most lists are short and nearly all are sound.
        for &code in codes {
            is_sorted &= u64::from(code) >= least;
            least = u64::from(code) + 1;
            is_listed &= ((code as usize) < n_categories) | (code == MISSING_CODE);
            let last_listed = &mut self.last_listed[n_categories.min(code as usize)];
            is_new &= std::mem::replace(last_listed, node as u32) != node as u32;
        }
        require!(is_listed, "its test does not fit the categories of column {:?}", feature.name);
        require!(is_sorted, "its categories are not sorted and distinct");
        require!(is_new, "its subsets overlap");
        Ok(codes)
    }
}
