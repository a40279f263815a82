//! The few messages and fields of `onnx.proto` that a tree needs.

use prost::Message;

/// `TensorProto.DataType`.
#[derive(Clone, Copy)]
pub(super) enum Element {
    Uint8 = 2,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Double = 11,
}

#[derive(Message)]
pub(super) struct Model {
    #[prost(int64, tag = "1")]
    pub(super) ir_version: i64,
    #[prost(string, tag = "2")]
    pub(super) producer_name: String,
    #[prost(string, tag = "3")]
    pub(super) producer_version: String,
    #[prost(string, tag = "4")]
    pub(super) domain: String,
    #[prost(message, required, tag = "7")]
    pub(super) graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub(super) opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub(super) metadata_props: Vec<Property>,
}

#[derive(Message)]
pub(super) struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub(super) domain: String,
    #[prost(int64, tag = "2")]
    pub(super) version: i64,
}

#[derive(Message)]
pub(super) struct Property {
    #[prost(string, tag = "1")]
    pub(super) key: String,
    #[prost(string, tag = "2")]
    pub(super) value: String,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub(super) node: Vec<Operator>,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, repeated, tag = "5")]
    pub(super) initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub(super) input: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub(super) output: Vec<Port>,
}

/// `NodeProto`.
#[derive(Message)]
pub(super) struct Operator {
    #[prost(string, repeated, tag = "1")]
    pub(super) input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub(super) output: Vec<String>,
    #[prost(string, tag = "4")]
    pub(super) op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub(super) attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub(super) domain: String,
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    scalar: Option<i64>,
    #[prost(message, optional, tag = "5")]
    tensor: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    /// `AttributeProto.AttributeType`.
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub(super) fn integer(name: &str, integer: i64) -> Self {
        Self { name: name.into(), scalar: Some(integer), kind: 2, ..Self::default() }
    }

    pub(super) fn tensor(name: &str, tensor: Tensor) -> Self {
        Self { name: name.into(), tensor: Some(tensor), kind: 4, ..Self::default() }
    }

    pub(super) fn integers(name: &str, integers: impl IntoIterator<Item = i64>) -> Self {
        Self { name: name.into(), integers: integers.into_iter().collect(), kind: 7, ..Self::default() }
    }
}

#[derive(Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub(super) dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub(super) data_type: i32,
    #[prost(int32, repeated, tag = "5")]
    small_integers: Vec<i32>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, repeated, tag = "7")]
    integers: Vec<i64>,
    #[prost(string, tag = "8")]
    pub(super) name: String,
    #[prost(double, repeated, tag = "10")]
    doubles: Vec<f64>,
}

impl Tensor {
    fn vector(element: Element, len: usize) -> Self {
        Self { dims: vec![len as i64], data_type: element as i32, ..Self::default() }
    }

    /// Bytes or booleans.
    pub(super) fn small(element: Element, small_integers: Vec<i32>) -> Self {
        let empty = Self::vector(element, small_integers.len());
        Self { small_integers, ..empty }
    }

    pub(super) fn strings(strings: Vec<String>) -> Self {
        let empty = Self::vector(Element::String, strings.len());
        Self { strings, ..empty }
    }

    pub(super) fn integers(integers: Vec<i64>) -> Self {
        let empty = Self::vector(Element::Int64, integers.len());
        Self { integers, ..empty }
    }

    pub(super) fn doubles(doubles: Vec<f64>) -> Self {
        let empty = Self::vector(Element::Double, doubles.len());
        Self { doubles, ..empty }
    }
}

/// `ValueInfoProto`.
#[derive(Message)]
pub(super) struct Port {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, tag = "1")]
    dim_value: i64,
    #[prost(string, tag = "2")]
    dim_param: String,
}

impl Port {
    /// A tensor of shape `[N]` or `[N, width]`.
    pub(super) fn new(name: &str, elem_type: i32, width: Option<usize>) -> Self {
        let rows = Dimension { dim_value: 0, dim_param: "N".into() };
        let columns = width.map(|width| Dimension { dim_value: width as i64, dim_param: String::new() });
        let shape = Shape { dim: [rows].into_iter().chain(columns).collect() };
        Self { name: name.into(), kind: Type { tensor_type: TensorType { elem_type, shape } } }
    }
}
