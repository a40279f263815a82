//! What a model's training file settles when a file to score leaves it open.

use serde::de::DeserializeOwned;

use super::conventions::Conventions;
use super::{DateOrder, Decimal, Input, ReadOptions};
use crate::Model;
use crate::table::text::spelling::trim;

/// An option that the training file was read with.
fn kept<T: DeserializeOwned>(model: &Model, option: &str) -> Option<T> {
    T::deserialize(model.training().reading.get(option)?).ok()
}

impl Input {
    /// The same input. If it is neither UTF-8 nor marked, it has the code page given in `model`'s training.
    #[must_use]
    pub fn for_tree(mut self, model: &Model) -> Self {
        let is_code_page = |name: &String| !name.to_lowercase().starts_with("utf");
        self.likely_encoding = kept(model, "encoding").filter(is_code_page);
        self
    }
}

impl Conventions {
    /// Takes from `model` what neither `options` nor the file's own cells will settle.
    pub(super) fn fall_back_on(&mut self, model: &Model, options: &ReadOptions) {
        let cleanings = || model.features().iter().map(|feature| &feature.cleaning);
        let has_commas = kept(model, "decimal").map(|decimal: Decimal| decimal == Decimal::Comma);
        // Where a point means a fraction unless shown otherwise, only points between thousands count against it.
        let has_grouping_points =
            || cleanings().any(|cleaning| cleaning.replace.contains(&(".".into(), String::new())));
        let shown = cleanings().find_map(|cleaning| cleaning.has_decimal_comma());
        self.numbers.trained =
            has_commas.or(shown.filter(|&commas| !commas || self.decimal_mark().is_none() || has_grouping_points()));
        let shown = || cleanings().find_map(|cleaning| cleaning.date_order);
        self.dates.trained = kept(model, "date_order").or_else(shown).map(|order| order == DateOrder::Dmy);
        self.case = self.case.or(kept(model, "case"));
        if options.missing_values.is_none() {
            let markers: Vec<String> = kept(model, "missing_values").unwrap_or_default();
            self.markers.extend(markers.iter().map(|marker| trim(marker).to_owned()));
        }
    }
}
