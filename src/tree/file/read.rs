//! Reads a model file and checks everything, so that the rest of the crate can trust a `Tree`.

use serde::Deserialize;
use serde::de::{Error as _, SeqAccess, Visitor};

use super::records::{Codes, FeatureRecord, Header, NodeRecord};
use super::{FORMAT, FORMAT_VERSION};
use crate::limits::{MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_BYTES};
use crate::tree::{Categories, Feature, Kind, MISSING_CODE, Nodes, Schema, Split, Test, Tree};
use crate::{Error, Result};

/// Returns the problem as an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($problem:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($problem)*));
        }
    };
}

pub(super) fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_MODEL_BYTES as u64 {
        return Err(Error::Model(format!("it is larger than the limit of {MAX_MODEL_BYTES} bytes")));
    }
    Ok(())
}

#[derive(Deserialize)]
struct Version {
    format: String,
    format_version: u64,
}

fn check_version(format: &str, version: u64) -> Result<(), String> {
    require!(format == FORMAT, "its format is not {FORMAT:?}");
    require!(version >= 1, "there is no format version 0");
    require!(
        version <= FORMAT_VERSION,
        "it has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade id3rs"
    );
    Ok(())
}

pub(super) fn parse(bytes: &[u8]) -> Result<Tree> {
    check_size(bytes.len() as u64)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let header = serde_json::from_slice::<Header<NodeList>>(bytes).map_err(|error| {
        // A later version may have fields that this one does not know: the version is the cause.
        let version = serde_json::from_slice::<Version>(bytes).ok();
        match version.and_then(|found| check_version(&found.format, found.format_version).err()) {
            Some(problem) => problem,
            None if error.is_eof() => format!("it is cut short ({error}); copy or save it again"),
            None => error.to_string(),
        }
    });
    header.and_then(build).map_err(Error::Model)
}

fn build(header: Header<NodeList>) -> Result<Tree, String> {
    check_version(&header.format, header.format_version)?;
    require!(header.features.len() <= MAX_COLUMNS, "it has more than {MAX_COLUMNS} columns");
    let features = header.features.into_iter().map(feature).collect::<Result<Vec<_>, _>>()?;
    let names: hashbrown::HashSet<_> = features.iter().map(|feature| &feature.name).collect();
    require!(names.len() == features.len(), "two columns have the same name");
    drop(names);
    let classes = header.classes.map(|classes| categories(classes, "the classes")).transpose()?;
    let n_classes = classes.as_ref().map(|classes| classes.values().len());
    require!(n_classes.is_none_or(|n| (1..=MAX_CLASSES).contains(&n)), "it must have 1 to {MAX_CLASSES} classes");
    let class_weights = &header.training.class_weights;
    require!(
        class_weights.is_empty() || (Some(class_weights.len()) == n_classes && class_weights.iter().all(|&w| w >= 0.0)),
        "the class weights do not match the classes"
    );
    let schema = Schema { features, classes, missing: header.missing, array_width: header.array_width };
    let NodeList { nodes, has_values } = header.nodes;
    require!(nodes.len() > 0, "it has no nodes");
    require!(has_values == n_classes.is_none(), "nodes need `counts` with classes, and `weight` and `value` without");
    require!(
        [0, n_classes.unwrap_or(1)].contains(&nodes.estimate(0).len()),
        "nodes need one probability for each class"
    );
    let mut has_parent = vec![false; nodes.len()];
    for node in 0..nodes.len() {
        check_node(&nodes, node, &schema, &mut has_parent).map_err(|problem| format!("node {node}: {problem}"))?;
    }
    Ok(Tree::new(&schema, nodes, header.training))
}

fn categories(values: Vec<crate::Value<'static>>, owner: &str) -> Result<Categories, String> {
    require!(values.is_sorted_by(|a, b| a < b), "{owner} are not sorted and distinct");
    Ok(Categories::new(values))
}

fn feature(record: FeatureRecord) -> Result<Feature, String> {
    let FeatureRecord { name, r#type, categories: listed, left_out } = record;
    let kind = match crate::Scale::named(&r#type) {
        Some(scale) if listed.is_empty() => Kind::Ordered(scale),
        None if r#type == "category" => Kind::Categorical(categories(listed, &format!("the categories of {name:?}"))?),
        _ => return Err(format!("column {name:?} has an unknown type, or categories that its type does not allow")),
    };
    Ok(Feature { name, kind, left_out })
}

/// Checks a node against the schema and the other nodes.
fn check_node(nodes: &Nodes, node: usize, schema: &Schema, has_parent: &mut [bool]) -> Result<(), String> {
    require!(node == 0 || has_parent[node], "no earlier node leads to it");
    let n_classes = schema.n_outputs();
    require!(nodes.counts(node).all(|(class, _)| (class as usize) < n_classes), "it counts a class that is not listed");
    let Some(split) = nodes.split(node) else { return Ok(()) };
    let children = nodes.children(node);
    require!(children.start > node, "its children do not come after it, which would make a cycle");
    require!(children.end <= nodes.len(), "its children lie past the last node");
    for child in children {
        require!(!std::mem::replace(&mut has_parent[child], true), "its child {child} has another parent");
    }
    let feature = schema.features.get(split.feature).ok_or("it tests a column that is not listed")?;
    let listed = |codes: &[u32]| codes.iter().all(|&c| c == MISSING_CODE || (c as usize) < feature.categories().len());
    let fits = match (split.test, feature.scale()) {
        (Test::Threshold { .. } | Test::Known, scale) => scale.is_some(),
        (Test::Subset { left, right }, None) => listed(left) && listed(right),
        (Test::Multiway { codes }, None) => listed(codes),
        _ => false,
    };
    require!(fits, "its test does not fit the type or the categories of column {:?}", feature.name);
    Ok(())
}

/// Nodes that are each sound in themselves, stored as they are parsed.
#[derive(Default)]
struct NodeList {
    nodes: Nodes,
    has_values: bool,
}

fn codes(listed: &Codes) -> Result<Vec<u32>, String> {
    let codes: Vec<u32> = listed.iter().map(|code| code.unwrap_or(MISSING_CODE)).collect();
    require!(!listed.contains(&Some(MISSING_CODE)), "a category's position is out of range");
    require!(!codes.is_empty() && codes.is_sorted_by(|a, b| a < b), "its categories are not sorted and distinct");
    Ok(codes)
}

impl NodeList {
    fn add(&mut self, record: &NodeRecord) -> Result<(), String> {
        let node = self.nodes.len();
        let is_sound = |quantity: f64| quantity > 0.0 && quantity < 1e300;
        require!(is_sound(record.rows.0), "`rows` must be a positive number");
        let width = if node == 0 { record.probabilities.len() } else { self.nodes.estimate(0).len() };
        self.has_values |= node == 0 && record.value.is_some();
        match (record.weight, record.value) {
            (Some(weight), Some(value))
                if self.has_values && record.counts.is_empty() && record.probabilities.is_empty() =>
            {
                self.nodes.push(record.rows.0, [(0, weight.0)]);
                self.nodes.estimates.push(value);
            }
            (None, None) if !self.has_values && !record.counts.is_empty() => {
                let probabilities = &record.probabilities;
                require!(record.counts.is_sorted_by(|a, b| a.0 < b.0), "its classes are not sorted and distinct");
                require!(probabilities.len() == width, "all nodes or none must have `probabilities`");
                let is_distribution =
                    probabilities.iter().all(|&p| p >= 0.0) && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-6;
                require!(width == 0 || is_distribution, "its probabilities are negative or do not add up to 1");
                self.nodes.push(record.rows.0, record.counts.iter().map(|&(class, weight)| (class, weight.0)));
                self.nodes.estimates.extend(probabilities);
            }
            _ => return Err("all nodes must have `counts`, or all `weight` and `value`".into()),
        }
        require!(self.nodes.counts(node).all(|(_, weight)| is_sound(weight)), "its weights must be positive numbers");
        self.add_split(node, record)
    }

    fn add_split(&mut self, node: usize, record: &NodeRecord) -> Result<(), String> {
        let (first, second);
        let test = match (record.threshold, record.missing, record.known, &record.subsets, &record.branches) {
            (None, None, None, None, None) => None,
            (Some(threshold), missing, None, None, None) => Some(Test::Threshold { threshold, missing }),
            (None, None, Some(true), None, None) => Some(Test::Known),
            (None, None, None, Some([left, right]), None) => {
                (first, second) = (codes(left)?, codes(right)?);
                require!(first.iter().all(|code| second.binary_search(code).is_err()), "its subsets overlap");
                Some(Test::Subset { left: &first, right: &second })
            }
            (None, None, None, None, Some(branches)) => {
                first = codes(branches)?;
                require!(first.len() >= 2, "it has only one branch");
                Some(Test::Multiway { codes: &first })
            }
            _ => return Err("it must have exactly one test".into()),
        };
        match (test, record.feature, record.first_child, record.gain) {
            (None, None, None, None) => {}
            (Some(test), Some(feature), Some(first_child), Some(gain)) => {
                require!(feature < MAX_COLUMNS && first_child < 1 << 30, "its column or its children are out of range");
                self.nodes.set_split(node, Split { feature, test, gain, price: 0.0 }, first_child);
            }
            _ => return Err("a test, `feature`, `first_child` and `gain` must come together".into()),
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for NodeList {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of nodes")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut records: A) -> Result<Self, A::Error> {
        while let Some(record) = records.next_element()? {
            let node = self.nodes.len();
            self.add(&record).map_err(|problem| A::Error::custom(format!("node {node}: {problem}")))?;
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for NodeList {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}
