//! A tree as an ONNX model, in double precision throughout.
//!
//! Categories become codes, the columns join in one matrix, `TreeEnsemble` finds each row's leaf,
//! and the label and the probabilities are looked up by leaf.

mod ensemble;
mod proto;
mod rules;

use prost::Message;

use self::ensemble::{Ensemble, UNSEEN, position};
use self::proto::{Attribute, Element, Graph, Operator, OperatorSet, Port, Property, Tensor};
use super::arms::blends;
use super::inputs::{Form, Input, inputs};
use super::labels::Labels;
use crate::model::Trees;
use crate::tree::TargetKind;
use crate::{Error, Job, Model, Node, Result, Scale};

const ML_DOMAIN: &str = "ai.onnx.ml";
/// The most that a protocol buffer can hold.
const MAX_BYTES: usize = i32::MAX as usize;

/// How an ONNX model takes its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnnxInput {
    /// An input of shape `[N, 1]` for each tested column, with the column's name.
    #[default]
    Columns,
    /// One input `X` of doubles, with a column for each of [`Model::features`]. It is faster, since
    /// the runtime need not join the columns, but no tested column may hold categories.
    Matrix,
}

/// A graph under construction. Inputs, outputs and the values between share one set of names.
#[derive(Default)]
struct Builder {
    graph: Graph,
    names: hashbrown::HashSet<String>,
}

impl Builder {
    /// `wanted`, with underscores added until it is free.
    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_string();
        while name.is_empty() || !self.names.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    fn operate(&mut self, op_type: &str, input: Vec<String>, attribute: Vec<Attribute>, output: String) {
        let domain = if matches!(op_type, "LabelEncoder" | "TreeEnsemble") { ML_DOMAIN } else { "" }.into();
        self.graph.node.push(Operator { input, output: vec![output], op_type: op_type.into(), attribute, domain });
    }

    /// Adds an operator, and returns the name of its result.
    fn apply(&mut self, op_type: &str, input: Vec<String>, attribute: Vec<Attribute>) -> String {
        let result = self.claim(&format!("{op_type}{}", self.graph.node.len()));
        self.operate(op_type, input, attribute, result.clone());
        result
    }

    fn constant(&mut self, name: &str, mut tensor: Tensor) -> String {
        let name = self.claim(name);
        tensor.name.clone_from(&name);
        self.graph.initializer.push(tensor);
        name
    }

    /// Adds an input, and returns the name of its numbers or codes.
    fn read(&mut self, input: &Input<'_>, name: String) -> Result<String> {
        let element = if matches!(input.form, Form::Spelled(_)) { Element::String } else { Element::Double };
        self.graph.input.push(Port::new(&name, element as i32, Some(1)));
        let name = match input.form {
            Form::Spelled(_) => self.cleaned(input.feature, name)?,
            _ => self.without_markers(std::slice::from_ref(input.feature), name),
        };
        let (keys, codes): (_, Vec<f64>) = match &input.form {
            Form::Ordered(_) => return Ok(name),
            Form::Numbered(_, numbers) => (
                Tensor::doubles([numbers, &[f64::NAN][..]].concat()),
                (0..numbers.len() as u32).map(position).collect(),
            ),
            Form::Spelled(spellings) if spellings.iter().any(|(text, _)| text.is_empty()) => {
                let problem = "the empty text is one of its categories, and in ONNX it means missing; \
                               replace it with None or with other text, and fit again";
                return Err(Error::column(&input.feature.name, problem));
            }
            Form::Spelled(spellings) => {
                let is_new = |marker: &&String| !marker.is_empty() && spellings.iter().all(|(text, _)| text != *marker);
                let markers = input.feature.markers.iter().filter(is_new).map(|marker| (marker.clone(), f64::NAN));
                let known = spellings.iter().map(|(text, code)| (text.clone(), position(*code)));
                let (texts, codes): (Vec<_>, _) = known.chain(markers).unzip();
                (Tensor::strings([texts, vec![String::new()]].concat()), codes)
            }
        };
        let attributes = vec![
            Attribute::tensor("keys_tensor", keys),
            Attribute::tensor("values_tensor", Tensor::doubles([codes, vec![f64::NAN]].concat())),
            Attribute::tensor("default_tensor", Tensor::doubles(vec![UNSEEN])),
        ];
        Ok(self.apply("LabelEncoder", vec![name], attributes))
    }

    /// Adds an input for each column, and returns the name of the matrix in which they join.
    fn read_columns(&mut self, inputs: &[Input<'_>]) -> Result<String> {
        // A column that must be renamed does not take the name of another.
        let is_free: Vec<bool> = inputs.iter().map(|input| self.names.insert(input.feature.name.clone())).collect();
        let mut columns = Vec::new();
        for (input, is_free) in inputs.iter().zip(is_free) {
            let name = &input.feature.name;
            let name = if is_free && !name.is_empty() { name.clone() } else { self.claim(name) };
            columns.push(self.read(input, name)?);
        }
        Ok(self.apply("Concat", columns, vec![Attribute::integer("axis", 1)]))
    }

    /// Adds one input for all of the tree's columns, and returns its name.
    fn read_matrix(&mut self, model: &Model) -> Result<String> {
        let mut tested = model.used_features().iter().map(|&feature| &model.features()[feature]);
        if let Some(feature) = tested.find(|feature| feature.scale().is_none()) {
            let problem = "it holds categories, and a matrix holds only numbers; leave input at \"columns\"";
            return Err(Error::column(&feature.name, problem));
        }
        let name = self.claim("X");
        self.graph.input.push(Port::new(&name, Element::Double as i32, Some(model.features().len())));
        Ok(self.without_markers(model.features(), name))
    }

    /// Adds an output that holds the entry, or the row, of `table` at each of `positions`.
    fn look_up(&mut self, output: &str, table: Tensor, positions: String) {
        let width = table.dims.get(1).map(|&width| width as usize);
        self.graph.output.push(Port::new(output, table.data_type, width));
        let table = self.constant(&format!("{output}_table"), table);
        // On a vector the two agree, and ONNX Runtime's `GatherElements` is three times as fast.
        let op_type = if width.is_some() { "Gather" } else { "GatherElements" };
        self.operate(op_type, vec![table, positions], Vec::new(), output.into());
    }
}

fn label_tensor(labels: Labels) -> Tensor {
    match labels {
        Labels::Flags(flags) => Tensor::small(Element::Bool, flags.into_iter().map(i32::from).collect()),
        Labels::Integers(integers) => Tensor::integers(integers),
        Labels::Reals(reals) => Tensor::doubles(reals),
        Labels::Texts(texts) => Tensor::strings(texts),
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::Data("the tree is too large for an ONNX file, which holds 2 GB; set max_leaves".into()));
    }
    Ok(())
}

pub(super) fn encode(model: &Model, input: OnnxInput, job: &Job<'_>) -> Result<Vec<u8>> {
    let Trees::Single(tree) = &model.trees;
    let root = Node::root(model, tree);
    if root.whole_tree().any(blends) {
        let problem = "ONNX sends a missing value down one branch, and this tree blends them all; \
                           fit with missing=\"route\", or use to_code or to_sql";
        return Err(Error::Options(problem.into()));
    }
    let graph = onnx_graph(root, input, job)?;
    job.check()?;
    let labels = model.classes().map(|classes| classes.iter().map(ToString::to_string).collect::<serde_json::Value>());
    let file = proto::Model {
        ir_version: 10,
        producer_name: "id3rs".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        domain: "io.crates.id3rs".into(),
        graph,
        opset_import: [("", 21), (ML_DOMAIN, 5)].map(|(d, version)| OperatorSet { domain: d.into(), version }).into(),
        metadata_props: Vec::from_iter(labels.map(|all| Property { key: "classes".into(), value: all.to_string() })),
    };
    check_size(file.encoded_len())?;
    Ok(file.encode_to_vec())
}

/// The tested columns. A single leaf takes the first training column, only to count the rows.
fn onnx_inputs(model: &Model) -> Result<Vec<Input<'_>>> {
    if model.n_nodes() > 1 {
        return inputs(model);
    }
    let feature = &model.features()[0];
    let form = feature.scale().map_or(Form::Spelled(Vec::new()), |_| Form::Ordered(Scale::Number));
    Ok(vec![Input { feature, form }])
}

fn onnx_graph(root: Node<'_>, input: OnnxInput, job: &Job<'_>) -> Result<Graph> {
    let model = root.model();
    if model.features().is_empty() {
        let problem = "the tree has no column, and an ONNX model needs an input; use the tree's one prediction";
        return Err(Error::Data(problem.into()));
    }
    let mut builder = Builder::default();
    builder.graph.name = "id3rs".into();
    let outputs: &[&str] = match model.target() {
        TargetKind::Classes(_) => &["label", "probabilities"],
        TargetKind::Number => &["value"],
    };
    builder.names.extend(outputs.iter().map(|&name| name.to_string()));
    let (matrix, columns) = match input {
        OnnxInput::Columns => {
            let inputs = onnx_inputs(model)?;
            (builder.read_columns(&inputs)?, Vec::from_iter(0..inputs.len()))
        }
        OnnxInput::Matrix if model.n_nodes() == 1 => (builder.read_matrix(model)?, vec![0]),
        OnnxInput::Matrix => (builder.read_matrix(model)?, model.used_features().to_vec()),
    };
    let ensemble = Ensemble::new(root, job)?;
    let stops = &ensemble.stops;
    check_size(stops.len() * model.n_outputs() * size_of::<f64>())?;
    let mut outputs = Vec::with_capacity(stops.len() * model.n_outputs());
    stops.iter().try_for_each(|node| job.check().map(|()| outputs.extend(node.output())))?;
    let second_axis = builder.constant("second_axis", Tensor::integers(vec![1]));
    let classes = match model.target() {
        TargetKind::Classes(classes) => classes.values(),
        TargetKind::Number => {
            let values = builder.apply("TreeEnsemble", vec![matrix], ensemble.attributes(&columns, outputs));
            builder.operate("Squeeze", vec![values, second_axis], Vec::new(), "value".into());
            builder.graph.output.push(Port::new("value", Element::Double as i32, None));
            return Ok(builder.graph);
        }
    };
    let positions = (0..stops.len()).map(|leaf| leaf as f64).collect();
    let leaves = builder.apply("TreeEnsemble", vec![matrix], ensemble.attributes(&columns, positions));
    let leaves = builder.apply("Cast", vec![leaves], vec![Attribute::integer("to", Element::Int64 as i64)]);
    let leaves = builder.apply("Squeeze", vec![leaves, second_axis], Vec::new());
    let leaf_classes = Tensor::integers(stops.iter().map(|node| node.class() as i64).collect());
    let leaf_classes = builder.constant("leaf_classes", leaf_classes);
    let predicted = builder.apply("GatherElements", vec![leaf_classes, leaves.clone()], Vec::new());
    builder.look_up("label", label_tensor(Labels::new(classes)), predicted);
    let mut probabilities = Tensor::doubles(outputs);
    probabilities.dims = vec![stops.len() as i64, classes.len() as i64];
    builder.look_up("probabilities", probabilities, leaves);
    Ok(builder.graph)
}
