//! A column's cleaning, as far as ONNX's operators reach: outer spaces, and missing markers.

use super::Builder;
use super::proto::{Attribute, Tensor};
use crate::{Error, Feature, Result};

impl Builder {
    /// Returns the name of the text in `column` once it is cleaned.
    pub(super) fn cleaned(&mut self, feature: &Feature, column: String) -> Result<String> {
        let cleaning = &feature.cleaning;
        if cleaning.fold || !cleaning.replace.is_empty() || cleaning.trim.chars().any(|character| character != ' ') {
            let problem = "its text needed more cleaning in training than ONNX can do, which only trims plain spaces; \
                           fit on cleaned text, or use to_code or to_sql";
            return Err(Error::column(&feature.name, problem));
        }
        if cleaning.trim.is_empty() {
            return Ok(column);
        }
        // A split into one piece trims. Blank text has no piece, so a last row makes sure that some text has.
        let mut word = Tensor::strings(vec!["word".into()]);
        word.dims = vec![1, 1];
        let word = self.constant("word", word);
        let longer = self.apply("Concat", vec![column, word], vec![Attribute::integer("axis", 0)]);
        let pieces = self.apply("StringSplit", vec![longer], vec![Attribute::integer("maxsplit", 0)]);
        let counts = self.claim("counts");
        self.graph.node.last_mut().expect("it was just added").output.push(counts);
        let shape = self.constant("shape", Tensor::integers(vec![-1, 1]));
        let trimmed = self.apply("Reshape", vec![pieces, shape], Vec::new());
        let [start, end] = [0, -1].map(|row| self.constant("row", Tensor::integers(vec![row])));
        Ok(self.apply("Slice", vec![trimmed, start, end], Vec::new()))
    }

    /// Returns the name of `numbers`, which has a column for each of `features`, with NaN for their markers.
    pub(super) fn without_markers(&mut self, features: &[Feature], mut numbers: String) -> String {
        let markers: Vec<Vec<f64>> = features.iter().map(|feature| feature.numeric_markers().to_vec()).collect();
        for turn in 0..markers.iter().map(Vec::len).max().unwrap_or(0) {
            let row = markers.iter().map(|markers| markers.get(turn).copied().unwrap_or(f64::NAN));
            let row = self.constant("markers", Tensor::doubles(row.collect()));
            let missing = self.constant("missing", Tensor::doubles(vec![f64::NAN]));
            let is_marker = self.apply("Equal", vec![numbers.clone(), row], Vec::new());
            numbers = self.apply("Where", vec![is_marker, missing, numbers], Vec::new());
        }
        numbers
    }
}
