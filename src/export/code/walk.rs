//! Writes the nodes as nested conditions, in any language, from the leaves up.
//!
//! Where a row stops at one node, a function returns that node's value or outcome. Otherwise it adds
//! the row's outputs to `out`: a blended row takes several arms, in the order and with the products
//! of [`Model::walk`](crate::Model::walk), so the sums agree to the last bit. A block that grows too long or too deep
//! moves to a function of its own, since compilers limit both.
//!
//! The nodes are written once for each [`Access`], so that a row is never copied, and only the
//! cells on its path are read.

use super::outcomes::MAX_CLASSES;
use super::program::{Program, Returns};
use super::syntax::{Access, Signature, Syntax, Words};
use crate::export::arms::{Arm, Next, Portion, When, arms, blends};
use crate::export::inputs::{Input, slot};
use crate::job::Disposable;
use crate::tree::TargetKind;
use crate::{Job, Node, Result};

/// Levels in one function. Python allows 100.
const MAX_NESTING: usize = 32;
/// Arms in one chain. More are reached through tests on ranges of codes.
const MAX_ARMS: usize = 16;
/// Codes that are compared one by one. More are looked up in a mask.
const MAX_LISTED_CODES: usize = 6;
const CODES_PER_MASK: u32 = 2048;

/// Whole statements.
#[derive(Default)]
struct Block {
    /// Each line with its level of indent.
    lines: Vec<(usize, String)>,
    bytes: usize,
    nesting: usize,
    call_depth: usize,
}

impl Block {
    fn push(&mut self, line: String) {
        self.bytes += line.len();
        self.lines.push((0, line));
    }

    fn append(&mut self, block: Self, indent: usize) {
        self.bytes += block.bytes;
        self.nesting = self.nesting.max(block.nesting + indent);
        self.call_depth = self.call_depth.max(block.call_depth);
        self.lines.extend(block.lines.into_iter().map(|(level, line)| (level + indent, line)));
    }
}

/// An arm as it will be written.
struct Clause {
    when: When,
    takes_missing: bool,
    remark: String,
    /// The share of a blended row that takes the arm, and the variable that holds the product.
    scaling: Option<(f64, String)>,
    body: Block,
}

struct Writer<'w> {
    syntax: &'w dyn Syntax,
    words: &'static Words,
    program: Program<'w>,
    access: Access,
    /// For each node, the id in the name of the variable that holds the share of the row there.
    share_ids: Vec<usize>,
}

pub(super) fn program<'p>(
    root: Node<'p>,
    inputs: &'p [Input<'p>],
    syntax: &'p dyn Syntax,
    job: &'p Job<'p>,
) -> Result<Program<'p>> {
    let (model, mut share_ids) = (root.model(), vec![0; root.whole_tree().len()]);
    for node in root.whole_tree() {
        let inherited = (!blends(node)).then_some(share_ids[node.id()]);
        node.children().for_each(|child| share_ids[child.id()] = inherited.unwrap_or(child.id()));
    }
    let blends = root.whole_tree().any(blends);
    let returns = match model.target() {
        _ if blends || syntax.always_sums() => Returns::Nothing,
        TargetKind::Classes(classes) if classes.values().len() > MAX_CLASSES => Returns::Nothing,
        TargetKind::Classes(_) => Returns::Outcome,
        TargetKind::Number => Returns::Value,
    };
    let (functions, starts, outcomes) = Default::default();
    let program =
        Program { model, inputs, job, functions, starts, outcomes, call_depth: 0, returns, blends, has_masks: false };
    let mut writer = Writer { syntax, words: syntax.words(), program, access: Access::Name, share_ids };
    for &access in syntax.accesses() {
        writer.access = access;
        writer.program.starts[access as usize] = writer.whole_tree(root)?;
    }
    Ok(writer.program)
}

impl Writer<'_> {
    /// Writes the functions for every node, and returns the expression that scores `row` with them.
    fn whole_tree(&mut self, root: Node<'_>) -> Result<String> {
        let mut blocks = Disposable(root.whole_tree().map(|_| Block::default()).collect());
        for node in root.whole_tree().rev().filter(|node| !node.is_leaf()) {
            self.program.job.check()?;
            blocks.0[node.id()] = self.test(node, &mut blocks.0);
        }
        let mut whole = self.step(Next::at(root), &mut blocks.0);
        self.program.call_depth = self.program.call_depth.max(whole.call_depth + 1);
        if self.program.returns != Returns::Nothing {
            return Ok(format!("{}(row)", self.define(&whole, root, self.program.returns)));
        }
        whole.push(format!("return out{}", self.words.terminator));
        let (name, zeros) = (self.define(&whole, root, Returns::Sums), (self.words.zeros)(root.model().n_outputs()));
        let share = if self.program.blends { ", 1.0" } else { "" };
        Ok(format!("{name}(row, {zeros}{share}){}", if self.program.has("value") { "[0]" } else { "" }))
    }

    fn share(&self, node: Node<'_>) -> Option<String> {
        self.program.blends.then(|| format!("share{}", self.share_ids[node.id()]))
    }

    /// Makes a function of statements that run at `node`, and returns its name.
    fn define(&mut self, block: &Block, node: Node<'_>, returns: Returns) -> String {
        let part = self.program.functions.len() + 1;
        let mut function = self.syntax.open(&Signature { part, access: self.access, returns, share: self.share(node) });
        for (level, line) in &block.lines {
            function.extend(std::iter::repeat_n("    ", level + 1).chain([line.as_str(), "\n"]));
        }
        self.program.functions.push(function + self.syntax.close());
        self.syntax.part_name(part)
    }

    /// Replaces statements that run at `node` with a call.
    fn move_out(&mut self, block: Block, node: Node<'_>) -> Block {
        let (name, end) = (self.define(&block, node, self.program.returns), self.words.terminator);
        let mut call = Block { call_depth: block.call_depth + 1, ..Block::default() };
        call.push(match (self.program.returns, self.share(node)) {
            (Returns::Nothing, Some(share)) => format!("{name}(row, out, {share}){end}"),
            (Returns::Nothing, None) => format!("{name}(row, out){end}"),
            _ => format!("return {name}(row){end}"),
        });
        call
    }

    fn step(&mut self, step: Next<'_>, blocks: &mut [Block]) -> Block {
        match step {
            Next::Test(node) => std::mem::take(&mut blocks[node.id()]),
            Next::Stop(node) => self.stop(node),
        }
    }

    fn stop(&mut self, node: Node<'_>) -> Block {
        let (mut block, end) = (Block::default(), self.words.terminator);
        match self.program.returns {
            Returns::Nothing | Returns::Sums => return self.add_outputs(node),
            Returns::Value => block.push(format!("return {:?}{end}", node.output()[0])),
            Returns::Outcome => {
                let outcome = self.program.outcomes.position(&node.output());
                block.push(format!("return {outcome}{end}  {}", self.syntax.comment(&node.prediction().to_string())));
            }
        }
        block
    }

    fn add_outputs(&mut self, node: Node<'_>) -> Block {
        let (classes, share) = (node.model().classes(), self.share(node));
        let (mut calls, mut block) = (Block::default(), Block::default());
        for (output, value) in node.output().into_iter().enumerate() {
            if value == 0.0 && classes.is_some() {
                continue;
            }
            if block.bytes > self.words.max_bytes {
                calls.append(self.move_out(std::mem::take(&mut block), node), 0);
            }
            let statement = match &share {
                Some(share) => self.syntax.add(output, share, value),
                None => format!("out[{output}] = {value:?}"),
            };
            let label = classes.map(|classes| format!("  {}", self.syntax.comment(&classes[output].to_string())));
            block.push(format!("{statement}{}{}", self.words.terminator, label.unwrap_or_default()));
        }
        calls.append(block, 0);
        calls
    }

    fn test(&mut self, node: Node<'_>, blocks: &mut [Block]) -> Block {
        let arms = arms(node);
        let mut bodies: Vec<Block> = arms.iter().map(|arm| self.step(arm.step, blocks)).collect();
        for first in (0..arms.len()).step_by(MAX_ARMS) {
            let chain = first..arms.len().min(first + MAX_ARMS);
            self.shorten(&mut bodies[chain], |arm| arms[first + arm].step.node());
        }
        let mut clauses: Vec<_> =
            arms.into_iter().zip(bodies).map(|(arm, body)| self.clause(node, arm, body)).collect();
        let n_ranged = clauses.iter().take_while(|clause| matches!(clause.when, When::Among(_))).count();
        let rest = clauses.split_off(n_ranged);
        while clauses.len() > MAX_ARMS {
            clauses = self.group(node, clauses);
        }
        clauses.extend(rest);
        self.chain(node, clauses)
    }

    /// Moves out the deep blocks, then the longest, until they all fit in one function.
    fn shorten<'t>(&mut self, bodies: &mut [Block], place: impl Fn(usize) -> Node<'t>) {
        let mut order: Vec<usize> = (0..bodies.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(bodies[index].bytes));
        for index in order {
            if bodies[index].nesting >= MAX_NESTING
                || bodies.iter().map(|body| body.bytes).sum::<usize>() > self.words.max_bytes
            {
                bodies[index] = self.move_out(std::mem::take(&mut bodies[index]), place(index));
            }
        }
    }

    fn clause(&self, node: Node<'_>, arm: Arm<'_>, body: Block) -> Clause {
        let next = arm.step.node();
        let answer = if next.id() == node.id() { None } else { next.condition() };
        let name = &self.program.inputs[slot(node)].feature.name;
        let remark = format!("{name}: {}", answer.as_deref().unwrap_or("anything else"));
        let scaling = if let Portion::Share(share) = arm.missing { Some(share).zip(self.share(next)) } else { None };
        Clause { when: arm.when, takes_missing: arm.missing != Portion::Nothing, remark, scaling, body }
    }

    /// Gathers runs of clauses, whose codes rise, into one clause each.
    fn group(&mut self, node: Node<'_>, clauses: Vec<Clause>) -> Vec<Clause> {
        let (mut groups, mut clauses) = (Vec::new(), clauses.into_iter().peekable());
        while clauses.peek().is_some() {
            let run: Vec<Clause> = clauses.by_ref().take(MAX_ARMS).collect();
            let codes =
                run.iter().flat_map(|clause| if let When::Among(codes) = &clause.when { &codes[..] } else { &[] });
            let (when, takes_missing) = (When::Among(codes.copied().collect()), run.iter().any(|c| c.takes_missing));
            let chain = self.chain(node, run);
            let body = self.move_out(chain, node);
            groups.push(Clause { when, takes_missing, remark: String::new(), scaling: None, body });
        }
        groups
    }

    /// The statements that choose among `clauses`. Every cell that comes here takes one of them.
    fn chain(&mut self, node: Node<'_>, mut clauses: Vec<Clause>) -> Block {
        if clauses.len() == 1 && !blends(node) {
            return clauses.remove(0).body;
        }
        let (words, input) = (self.words, &self.program.inputs[slot(node)]);
        let (is_ordered, is_exclusive) = (input.feature.scale().is_some(), !blends(node));
        let (mut block, mut cell) = (Block::default(), self.read(node));
        if !(is_ordered && is_exclusive) {
            let (declare, letter) = if is_ordered { (words.declare_real, 'x') } else { (words.declare_code, 'c') };
            let variable = format!("{letter}{}", node.id());
            block.push(format!("{declare}{variable} = {cell}{}", words.terminator));
            cell = variable;
        }
        let is_missing = match is_ordered {
            true => format!("{}({cell})", words.is_nan),
            false => format!("{cell} {} {}", words.equals, self.syntax.helper("MISSING")),
        };
        let last = clauses.len() - 1;
        for (index, clause) in clauses.into_iter().enumerate() {
            let mut line = if is_exclusive && index == last {
                words.otherwise.to_string()
            } else {
                let [open, close] = if is_exclusive && index > 0 { words.later_test } else { words.first_test };
                format!("{open}{}{close}", self.condition(&clause, &cell, &is_missing))
            };
            if !clause.remark.is_empty() {
                line = format!("{line}  {}", self.syntax.comment(&clause.remark));
            }
            block.push(line);
            if let Some(((share, variable), whole)) = clause.scaling.zip(self.share(node)) {
                let product = (words.choice)(&is_missing, &format!("{whole} * {share:?}"), &whole);
                block.lines.push((1, format!("{}{variable} = {product}{}", words.declare_real, words.terminator)));
                block.bytes += product.len();
            }
            block.append(clause.body, 1);
            if let Some(end) = words.end.filter(|_| !is_exclusive || index == last) {
                block.push(end.into());
            }
        }
        block
    }

    /// The expression for the number that `node` tests, or for its category's code.
    fn read(&self, node: Node<'_>) -> String {
        let (slot, input) = (slot(node), &self.program.inputs[slot(node)]);
        let cell = match self.access {
            Access::Name => self.syntax.read(input, slot),
            Access::Position => self.syntax.read_at(input, self.program.model.used_features()[slot]),
        };
        if input.feature.scale().is_some() { self.syntax.without_markers(input, cell) } else { cell }
    }

    /// Comparisons with NaN are false, so the opposite one, negated, also takes a missing number.
    fn condition(&mut self, clause: &Clause, cell: &str, is_missing: &str) -> String {
        let (not, or) = (self.words.not, self.words.or);
        match (&clause.when, clause.takes_missing) {
            (When::AtMost(threshold), false) => format!("{cell} <= {threshold:?}"),
            (When::AtMost(threshold), true) => format!("{not}({cell} > {threshold:?})"),
            (When::Above(threshold), false) => format!("{cell} > {threshold:?}"),
            (When::Above(threshold), true) => format!("{not}({cell} <= {threshold:?})"),
            (When::Always, false) => format!("{not}({is_missing})"),
            (When::Always, true) => format!("{is_missing}{or}{not}({is_missing})"),
            // An arm that no known value takes exists only for the missing one.
            (When::Never, _) => is_missing.into(),
            (When::Among(codes), false) => self.membership(cell, codes),
            (When::Among(codes), true) => format!("{}{or}{is_missing}", self.membership(cell, codes)),
            (When::Outside(codes), false) => format!("{not}({}{or}{is_missing})", self.membership(cell, codes)),
            (When::Outside(codes), true) => format!("{not}({})", self.membership(cell, codes)),
        }
    }

    /// A mask has a hexadecimal digit for every four codes, with the first in its lowest bit.
    fn membership(&mut self, cell: &str, codes: &[u32]) -> String {
        let (words, mut terms) = (self.words, Vec::new());
        let (first, last) = (codes[0], codes[codes.len() - 1]);
        if codes.len() > 2 && (last - first) as usize == codes.len() - 1 {
            return format!("({cell} >= {first}{}{cell} <= {last})", words.and);
        }
        for window in codes.chunk_by(|a, b| a / CODES_PER_MASK == b / CODES_PER_MASK) {
            if window.len() <= MAX_LISTED_CODES {
                terms.extend(window.iter().map(|code| format!("{cell} {} {code}", words.equals)));
                continue;
            }
            let mut digits = vec![0u8; (window[window.len() - 1] - window[0]) as usize / 4 + 1];
            window.iter().map(|code| (code - window[0]) as usize).for_each(|bit| digits[bit / 4] |= 1 << (bit % 4));
            let mask: String = digits.iter().map(|digit| format!("{digit:x}")).collect();
            terms.push(format!("{}({cell} - {}, {}, \"{mask}\")", self.syntax.helper("among"), window[0], mask.len()));
            self.program.has_masks = true;
        }
        terms.join(words.or)
    }
}
