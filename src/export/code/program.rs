//! The functions written for a model, and what they need from the text around them.

use super::outcomes::Outcomes;
use crate::export::inputs::{Form, Input};
use crate::tree::TargetKind;
use crate::{Job, Model};

/// What a generated function gives back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    /// It adds to `out`.
    Nothing,
    /// It adds to `out`, and returns it.
    Sums,
    /// A position among the program's outcomes.
    Outcome,
    Value,
}

/// The functions that score a row.
pub(super) struct Program<'p> {
    pub(super) model: &'p Model,
    pub(super) inputs: &'p [Input<'p>],
    pub(super) job: &'p Job<'p>,
    /// Each comes after those that it calls.
    pub(super) functions: Vec<String>,
    /// The expression that scores `row`, for each `Access`: its outcome, its probabilities or its value.
    pub(super) starts: [String; 2],
    pub(super) outcomes: Outcomes,
    /// The longest chain of calls.
    pub(super) call_depth: usize,
    /// What the functions below the root return.
    pub(super) returns: Returns,
    pub(super) blends: bool,
    pub(super) has_masks: bool,
}

impl Program<'_> {
    /// Whether the program has a need that a template names.
    pub(super) fn has(&self, need: &str) -> bool {
        let any = |holds: fn(&Input<'_>) -> bool| self.inputs.iter().any(holds);
        match need {
            _ if let Some((first, rest)) = need.split_once(" and ") => self.has(first) && self.has(rest),
            "always" => true,
            "classes" => matches!(self.model.target(), TargetKind::Classes(_)),
            "value" => matches!(self.model.target(), TargetKind::Number),
            "outcomes" => self.returns == Returns::Outcome,
            "sums" => self.returns == Returns::Nothing,
            "summed classes" => self.has("sums") && self.has("classes"),
            "blends" => self.blends,
            "masks" => self.has_masks,
            "numbers" => any(|input| input.feature.scale().is_some() && input.time_scale().is_none()),
            "times" => any(|input| input.time_scale().is_some()),
            "categories" => any(|input| input.feature.scale().is_none()),
            "numbered" => any(|input| matches!(input.form, Form::Numbered(..))),
            "spelled" => any(|input| matches!(input.form, Form::Spelled(_))),
            "rules" => any(|input| !input.steps().is_empty()),
            "date forms" => any(|input| input.has_loose_times()),
            "spelled rules" => any(|input| matches!(input.form, Form::Spelled(_)) && !input.steps().is_empty()),
            "numeric markers" => any(|input| !input.feature.numeric_markers().is_empty()),
            _ => unreachable!("the templates name no other need"),
        }
    }
}
