//! Writes the nodes as nested conditions, in any language, from the leaves up.
//!
//! Every function adds a row's outputs to `out`. A blended row takes several arms, in the order
//! and with the products of [`Tree::walk`], so the sums agree to the last bit. A block that grows
//! too long or too deep moves to a function of its own, since compilers limit both.

use super::syntax::{Syntax, Words};
use crate::export::arms::{Arm, Portion, Step, When, arms, blends};
use crate::export::inputs::{Form, Input, slot};
use crate::job::Disposable;
use crate::{Job, Node, Result, Tree};

/// Text in one function. Java compiles a method to machine code only below 8,000 bytes of bytecode.
const MAX_BYTES: usize = 16_000;
/// Levels in one function. Python allows 100.
const MAX_NESTING: usize = 32;
/// Arms in one chain. More are reached through tests on ranges of codes.
const MAX_ARMS: usize = 16;
/// Codes that are compared one by one. More are looked up in a mask.
const MAX_LISTED_CODES: usize = 6;
const CODES_PER_MASK: u32 = 2048;

/// The functions that score a row.
pub(super) struct Program<'p> {
    pub(super) tree: &'p Tree,
    pub(super) inputs: &'p [Input<'p>],
    pub(super) job: &'p Job<'p>,
    /// Each comes after those that it calls.
    pub(super) functions: Vec<String>,
    /// The call that scores `row` into `out`.
    pub(super) start: String,
    /// The longest chain of calls.
    pub(super) call_depth: usize,
    blends: bool,
    has_masks: bool,
}

impl Program<'_> {
    /// Whether the program has a need that a template names.
    pub(super) fn has(&self, need: &str) -> bool {
        let any = |holds: fn(&Input<'_>) -> bool| self.inputs.iter().any(holds);
        match need {
            "always" => true,
            "classes" => self.tree.classes().is_some(),
            "value" => self.tree.classes().is_none(),
            "blends" => self.blends,
            "masks" => self.has_masks,
            "numbers" => any(|input| input.feature.scale().is_some() && input.time_scale().is_none()),
            "times" => any(|input| input.time_scale().is_some()),
            "categories" => any(|input| input.feature.scale().is_none()),
            "numbered" => any(|input| matches!(input.form, Form::Numbered(..))),
            "spelled" => any(|input| matches!(input.form, Form::Spelled(_))),
            _ => unreachable!("the templates name no other need"),
        }
    }
}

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
    /// For each node, the id in the name of the variable that holds the share of the row there.
    share_ids: Vec<usize>,
}

pub(super) fn program<'p>(
    tree: &'p Tree,
    inputs: &'p [Input<'p>],
    syntax: &'p dyn Syntax,
    job: &'p Job<'p>,
) -> Result<Program<'p>> {
    let mut share_ids = vec![0; tree.n_nodes()];
    for node in tree.nodes() {
        let inherited = (!blends(node)).then_some(share_ids[node.id()]);
        node.children().for_each(|child| share_ids[child.id()] = inherited.unwrap_or(child.id()));
    }
    let (functions, start, blends) = (Vec::new(), String::new(), tree.nodes().any(blends));
    let program = Program { tree, inputs, job, functions, start, call_depth: 0, blends, has_masks: false };
    let mut writer = Writer { syntax, words: syntax.words(), program, share_ids };
    let mut blocks = Disposable(tree.nodes().map(|_| Block::default()).collect());
    for node in tree.nodes().rev().filter(|node| !node.is_leaf()) {
        job.check()?;
        blocks.0[node.id()] = writer.test(node, &mut blocks.0);
    }
    let whole = writer.step(Step::at(tree.root()), &mut blocks.0);
    writer.program.call_depth = writer.move_out(whole, tree.root()).call_depth;
    writer.program.start = writer.call(blends.then_some("1.0"));
    Ok(writer.program)
}

impl Writer<'_> {
    fn share(&self, node: Node<'_>) -> Option<String> {
        self.program.blends.then(|| format!("share{}", self.share_ids[node.id()]))
    }

    /// A call of the newest function.
    fn call(&self, share: Option<&str>) -> String {
        let name = self.syntax.part_name(self.program.functions.len());
        let share = share.map(|share| format!(", {share}")).unwrap_or_default();
        format!("{name}(row, out{share}){}", self.words.terminator)
    }

    /// Makes a function of statements that run at `node`, and returns its call.
    fn move_out(&mut self, block: Block, node: Node<'_>) -> Block {
        let share = self.share(node);
        let mut function = self.syntax.open(self.program.functions.len() + 1, share.as_deref());
        for (level, line) in &block.lines {
            function.extend(std::iter::repeat_n("    ", level + 1).chain([line.as_str(), "\n"]));
        }
        self.program.functions.push(function + self.syntax.close());
        let mut call = Block { call_depth: block.call_depth + 1, ..Block::default() };
        call.push(self.call(share.as_deref()));
        call
    }

    fn step(&mut self, step: Step<'_>, blocks: &mut [Block]) -> Block {
        match step {
            Step::Test(node) => std::mem::take(&mut blocks[node.id()]),
            Step::Stop(node) => self.stop(node),
        }
    }

    fn stop(&mut self, node: Node<'_>) -> Block {
        let (classes, share) = (node.tree().classes(), self.share(node));
        let (mut calls, mut block) = (Block::default(), Block::default());
        for (output, value) in node.output().into_iter().enumerate() {
            if value == 0.0 && classes.is_some() {
                continue;
            }
            if block.bytes > MAX_BYTES {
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
        let mut level = 0;
        while clauses.len() > MAX_ARMS {
            level += 1;
            clauses = self.group(node, clauses, level);
        }
        clauses.extend(rest);
        self.chain(node, clauses, 0)
    }

    /// Moves out the deep blocks, then the longest, until they all fit in one function.
    fn shorten<'t>(&mut self, bodies: &mut [Block], place: impl Fn(usize) -> Node<'t>) {
        let mut order: Vec<usize> = (0..bodies.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(bodies[index].bytes));
        for index in order {
            if bodies[index].nesting >= MAX_NESTING || bodies.iter().map(|body| body.bytes).sum::<usize>() > MAX_BYTES {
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
    fn group(&mut self, node: Node<'_>, clauses: Vec<Clause>, level: usize) -> Vec<Clause> {
        let (mut groups, mut clauses) = (Vec::new(), clauses.into_iter().peekable());
        while clauses.peek().is_some() {
            let run: Vec<Clause> = clauses.by_ref().take(MAX_ARMS).collect();
            let codes =
                run.iter().flat_map(|clause| if let When::Among(codes) = &clause.when { &codes[..] } else { &[] });
            let (when, takes_missing) = (When::Among(codes.copied().collect()), run.iter().any(|c| c.takes_missing));
            let chain = self.chain(node, run, level);
            let body = self.move_out(chain, node);
            groups.push(Clause { when, takes_missing, remark: String::new(), scaling: None, body });
        }
        groups
    }

    /// The statements that choose among `clauses`. Only the chain at `level` 0 covers every cell.
    fn chain(&mut self, node: Node<'_>, clauses: Vec<Clause>, level: usize) -> Block {
        let (words, input) = (self.words, &self.program.inputs[slot(node)]);
        let (is_ordered, is_exclusive) = (input.feature.scale().is_some(), !blends(node));
        let (mut block, mut cell) = (Block::default(), self.syntax.read(input, slot(node)));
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
            let mut line = if is_exclusive && level == 0 && index == last {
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
