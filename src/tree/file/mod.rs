//! The model file: strict JSON, one node on each line. `docs/model-file.md` gives every field.

mod read;
mod records;

use std::io::Read;
use std::path::Path;

use self::records::{FeatureRecord, Header, NodeRecord, Quantity};
use super::{MISSING_CODE, Test, Tree};
use crate::limits::MAX_MODEL_BYTES;
use crate::{AtomicFile, Error, Job, Result, job};

/// The version of the model file that this release writes. It reads this one and all earlier.
pub const FORMAT_VERSION: u64 = 1;
const FORMAT: &str = "id3rs";
const NODES_PER_TASK: usize = 8192;

impl Tree {
    /// The text of the model file.
    pub fn to_json(&self) -> String {
        let features = self.features().iter().map(|feature| FeatureRecord {
            name: feature.name.clone(),
            r#type: feature.type_name().into(),
            categories: feature.categories().to_vec(),
            left_out: feature.left_out,
        });
        let header = Header {
            format: FORMAT.into(),
            format_version: FORMAT_VERSION,
            training: self.training().clone(),
            classes: self.classes().map(<[_]>::to_vec),
            missing: self.missing(),
            array_width: self.schema.array_width,
            features: features.collect(),
            nodes: (),
        };
        let header = serde_json::to_string(&header).expect("the header has only text keys");
        let opening = header.strip_suffix("null}").expect("the nodes come last");
        let write_nodes = |first: usize| {
            let mut lines = Vec::new();
            for node in first..(first + NODES_PER_TASK).min(self.n_nodes()) {
                lines.extend_from_slice(if node == 0 { b"[\n" } else { b",\n" });
                serde_json::to_writer(&mut lines, &self.record(node)).expect("a vector takes any write");
            }
            String::from_utf8(lines).expect("JSON is UTF-8")
        };
        let parts = Job::new()
            .run(self.n_nodes() * 2, || Ok(job::map((0..self.n_nodes()).step_by(NODES_PER_TASK), write_nodes)));
        let parts = parts.expect("nobody can cancel this job");
        [opening].into_iter().chain(parts.iter().map(String::as_str)).chain(["\n]}\n"]).collect()
    }

    fn record(&self, node: usize) -> NodeRecord {
        let nodes = &self.nodes;
        let mut record = NodeRecord { rows: Quantity(nodes.rows(node)), ..NodeRecord::default() };
        if self.classes().is_some() {
            record.counts = nodes.counts(node).map(|(class, weight)| (class, Quantity(weight))).collect();
            record.probabilities = nodes.estimate(node).into();
        } else {
            record.weight = Some(Quantity(nodes.weight(node)));
            record.value = Some(nodes.estimate(node)[0]);
        }
        let Some(split) = nodes.split(node) else { return record };
        record.feature = Some(split.feature);
        record.gain = Some(split.gain);
        record.first_child = Some(nodes.children(node).start);
        let listed = |codes: &[u32]| codes.iter().map(|&code| (code != MISSING_CODE).then_some(code)).collect();
        match split.test {
            Test::Threshold { threshold, missing } => (record.threshold, record.missing) = (Some(threshold), missing),
            Test::Known => record.known = Some(true),
            Test::Subset { left, right } => record.subsets = Some([listed(left), listed(right)]),
            Test::Multiway { codes } => record.branches = Some(listed(codes)),
        }
        record
    }

    /// Reads the text of a model file, and checks all of it.
    pub fn from_json(text: &str) -> Result<Self> {
        read::parse(text.as_bytes())
    }

    /// Writes the model file. If that fails, any old file at `path` stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let text = self.to_json();
        read::check_size(text.len() as u64).map_err(|_| {
            Error::Options(format!("the model would exceed the limit of {MAX_MODEL_BYTES} bytes; grow a smaller tree"))
        })?;
        AtomicFile::save(path.as_ref(), text.as_bytes())
    }

    /// Reads a model file, and checks all of it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = std::fs::File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        read::check_size(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(MAX_MODEL_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
        read::parse(&bytes)
    }
}
