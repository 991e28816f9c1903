//! Which known bug gives a wrong value that a whole kernel showed.
//!
//! A rewrite is applied to a slice of the control, at the values that the control had there. The bug is named if that gives
//! the wrong value itself, or if the control stores the wrong value once the slice's result is replaced so.

use super::super::compare::{Built, Control, Difference, Guilt, Pair};
use super::super::place::Place;
use super::super::slices::{self, MOST_NODES, Placed};
use super::{likeness, spellings};
use crate::code::machine::Choices;
use crate::code::ptx::{Instruction, Module};
use crate::error::Result;
use crate::expr::findings::{pattern, rewrite};
use crate::expr::generate::inputs::cross_product;
use crate::expr::lang::{Case, Leaf};
use crate::expr::oracle::nominal;
use crate::finding::{Finding, Stage};
use crate::number::{Ty, Value};
use crate::run::Interpreter;
use indexmap::IndexSet;
use std::cmp::Reverse;

/// A slice is tried in these sizes, since a rewrite may need a value to be an input.
const SIZES: [usize; 5] = [1, 2, 4, MOST_NODES, 16];
const MOST_SLICES: usize = 150;
const MOST_VALUES_OF_LEAF: usize = 4;
const MOST_ROWS: usize = 128;
const MOST_REPLACEMENTS: usize = 10;
/// In hundredths: how much of one of a bug's own cases a slice must have.
const LEAST_LIKENESS: usize = 60;

/// What was seen of one difference.
pub struct Symptoms<'a> {
    pub pair: Pair<'a>,
    pub found: &'a Difference,
    pub guilt: &'a Guilt<'a>,
    /// The numbers among the arguments, and the elements that were read.
    pub inputs: Vec<Value>,
    /// The wrong element in the control and in the tested build.
    pub element: Option<[Value; 2]>,
}

/// What a bug would make of a slice.
struct Prediction<'k, 'p> {
    bug: &'k Finding,
    placed: &'p Placed,
    likeness: usize,
    right: Value,
    /// `None` for a bug that has a sign in place of a rewrite.
    wrong: Option<Value>,
}

impl Prediction<'_, '_> {
    /// The line of the PTX whose result it changes, with the bits before and after.
    fn effect(&self) -> (usize, u128, Option<u128>) {
        (self.placed.places[0].line, self.right.bits, self.wrong.map(|it| it.bits))
    }
}

/// A register holds a short value with anything above it.
fn is_among(value: Value, words: impl Iterator<Item = u32> + Clone) -> bool {
    let mask = value.ty.mask() as u32;
    (0..value.ty.bytes().div_ceil(4))
        .all(|part| words.clone().any(|it| it & mask == (value.bits >> (32 * part)) as u32))
}

/// The instruction with more after it, which give its result the wrong value wherever it has the right one.
fn replacing(it: &Instruction, right: Value, wrong: Value) -> Option<String> {
    let register = it.destinations().first().and_then(|it| it.register()).filter(|_| it.destinations().len() == 1)?;
    let name = it.text.split_once(&*it.opcode)?.1.split([',', ';']).next()?.trim();
    let (bits, right, wrong) = (register.width, right.bits as u64, wrong.bits as u64);
    let more = match bits {
        1 => format!("mov.pred {name}, {wrong};"),
        _ => format!(
            "{{ .reg .pred is_it; setp.eq.b{bits} is_it, {name}, {right}; @is_it mov.b{bits} {name}, {wrong}; }}"
        ),
    };
    Some(format!("{} {more}", it.text))
}

impl Symptoms<'_> {
    /// What a line of the control gave, or else any input. A line of several instructions gives its result last.
    fn values_on(&self, line: Option<usize>, ty: Ty) -> Vec<Value> {
        let words = line.and_then(|it| self.guilt.right_values.get(&it)).map_or(&[][..], |it| it);
        let pairs = words.windows(2).rev().flat_map(|it| [[it[0], it[1]], [it[1], it[0]]]);
        let seen: Vec<u128> = match ty.bytes() {
            _ if ty == Ty::Bool => vec![0, 1],
            8 => pairs.map(|[low, high]| u128::from(low) | u128::from(high) << 32).collect(),
            _ => words.iter().rev().map(|&it| it.into()).collect(),
        };
        let given = self.inputs.iter().rev().filter(|it| it.ty.bytes() == ty.bytes()).map(|it| it.bits);
        let all = IndexSet::<_>::from_iter(
            seen.into_iter().take(8).chain(given).chain([0]).map(|it| Value::from_bits(ty, it)),
        );
        all.into_iter().take(MOST_VALUES_OF_LEAF).collect()
    }

    /// The slice at each combination of the values that its leaves may have had, if the control gave its result then.
    fn instances(&self, placed: &Placed, case: &Case) -> Vec<(Case, Value)> {
        let used = Vec::from_iter(case.expr.leaves());
        let of_leaf = |(number, leaf): (usize, &Leaf)| match leaf.value {
            None if used.contains(&number) => {
                self.values_on(placed.leaf_lines.iter().find(|it| it.0 == number).map(|it| it.1), leaf.ty)
            }
            _ => vec![leaf.value_or_zero()],
        };
        let lists = Vec::from_iter(case.leaves.iter().enumerate().map(of_leaf));
        let rows = cross_product(&Vec::from_iter(lists.iter().map(Vec::as_slice)), MOST_ROWS);
        let all_right = self.guilt.right_values.values().flatten().copied().chain([0]);
        let was_given = |right: &Value| right.ty == Ty::Bool || is_among(*right, all_right.clone());
        rows.iter().filter_map(|row| Some((case.at(&row), nominal(&case.expr, &row).filter(was_given)?))).collect()
    }

    fn predictions<'k, 'p>(&self, bugs: &[&'k Finding], placed: &'p Placed, case: &Case) -> Vec<Prediction<'k, 'p>> {
        let (instances, mut all) = (std::cell::LazyCell::new(|| self.instances(placed, case)), Vec::new());
        for (&bug, likeness) in bugs.iter().map(|bug| (bug, likeness(bug, case))).filter(|it| it.1 >= LEAST_LIKENESS) {
            let mut add = |right, wrong| all.push(Prediction { bug, placed, likeness, right, wrong });
            // A slice has no statements, so a rewrite that needs some says too little of it.
            let rewrites = bug.curated.rewrites.iter().filter(|it| it.constructs.iter().all(|it| it == "ptx"));
            for own in rewrites.filter(|it| !pattern::matches(&it.pattern, case, case.expr.nodes()).is_empty()) {
                for (instance, right) in instances.iter() {
                    rewrite::values_under(instance, own)
                        .into_iter()
                        .filter(|it| it.bits != right.bits)
                        .for_each(|it| add(*right, Some(it)));
                }
            }
            for shape in
                bug.curated.signs.iter().filter_map(|it| it.shape.as_ref().filter(|_| it.constructs.is_empty()))
            {
                let fits = |(it, _): &&(Case, Value)| {
                    likeness >= 100 && rewrite::has_shape(it, shape, pattern::through_casts(&it.expr))
                };
                instances.iter().find(fits).into_iter().for_each(|it| add(it.1, None));
            }
        }
        all
    }

    /// The first with whose value the control stores the wrong words.
    fn first_that_reproduces<'a, 'k, 'p>(
        &self,
        all: &[&'a Prediction<'k, 'p>],
        module: &Module,
        interpreter: &Interpreter,
    ) -> Result<Option<&'a Prediction<'k, 'p>>> {
        let (control, Difference { tested, words, .. }) = (&self.pair.control.cut, self.found);
        let cut = |it: &&Prediction| {
            let line = it.placed.places[0].line;
            let instruction = module.functions.iter().flat_map(|it| it.instructions()).find(|it| it.line == line)?;
            Some(control.with_lines(&[(line, replacing(instruction, it.right, it.wrong?)?)].into_iter().collect()))
        };
        let cuts = Vec::from_iter(all.iter().map(cut));
        let mut builds =
            Built::all(interpreter, cuts.iter().flatten().map(|it| (it.clone(), Some(0))).collect())?.into_iter();
        let reproduces = |built: Built| {
            let run = self.pair.run(
                &built.module,
                &tested.inputs,
                (Choices::default(), 4 * self.found.control.steps),
                |_| {},
            );
            words.first().is_some_and(|&it| run.word(it) == tested.word(it))
        };
        let first = cuts.iter().position(|it| it.as_ref().and_then(|_| builds.next()?.ok()).is_some_and(reproduces));
        Ok(first.map(|it| all[it]))
    }

    /// With the place of the code that it gets wrong, in the control.
    pub fn known_bug<'k>(
        &self,
        bugs: &[&'k Finding],
        interpreter: &Interpreter,
    ) -> Result<Option<(&'k Finding, Place)>> {
        let (control, lines) = (self.pair.control, &self.guilt.lines);
        let is_fit = |bug: &&&Finding| {
            bug.stage == Stage::Undetermined || (bug.stage == Stage::Ptxas) == (self.pair.kind == Control::Assembler)
        };
        let (bugs, module) = (Vec::from_iter(bugs.iter().filter(is_fit).copied()), control.cut.module()?);
        let is_traced = |it: &Placed| it.places.iter().any(|&own| lines.contains(&self.pair.line(control, own)));
        let mut all = slices::of(&module, &control.cut.places, if bugs.is_empty() { &[] } else { &SIZES });
        all.sort_by_cached_key(|it| (!is_traced(it), it.places[0].line.abs_diff(self.guilt.place.line)));
        let of_slice = |it| {
            spellings(Placed::case(it))
                .into_iter()
                .flat_map(|case| self.predictions(&bugs, it, &case))
                .collect::<Vec<_>>()
        };
        let mut predictions = Vec::from_iter(all.iter().take(MOST_SLICES).flat_map(of_slice));
        predictions.sort_by_cached_key(|it| {
            (it.wrong.is_none(), !is_traced(it.placed), Reverse(it.likeness), it.placed.places[0].line)
        });
        let (mut seen, mut tried) = (IndexSet::new(), Vec::new());
        let is_stored = |it: &Prediction| {
            let alike = |own: Value, stored: Value| (own.bits ^ stored.bits) & own.ty.mask() & stored.ty.mask() == 0;
            let stored = self
                .element
                .filter(|[right, wrong]| is_traced(it.placed) && alike(it.right, *right) && !alike(it.right, *wrong));
            stored.is_some_and(|[_, wrong]| it.wrong.is_none_or(|own| alike(own, wrong)))
        };
        for it in predictions.iter().filter(|it| seen.insert(it.effect())) {
            if is_stored(it) {
                tried.push(it);
                break;
            }
            tried.extend(Some(it).filter(|it| it.wrong.is_some() && tried.len() < MOST_REPLACEMENTS));
        }
        let stored = tried.pop_if(|it| is_stored(it));
        let reproduced = self.first_that_reproduces(&tried, &module, interpreter)?;
        let best = [reproduced, stored]
            .into_iter()
            .flatten()
            .min_by_key(|it| (Reverse(it.likeness), it.placed.places[0].line));
        let Some(best) = best else { return Ok(None) };
        // That slice may go on after the instruction that the bug changes, or give the stored value by chance.
        let is_borne_out = |it: &&Prediction| {
            let given = self.guilt.right_values.get(&it.placed.places[0].line).into_iter().flatten().copied();
            std::ptr::eq(it.bug, best.bug) && it.likeness >= best.likeness.min(100) && is_among(it.right, given)
        };
        let mut others = Vec::from_iter(predictions.iter().filter(is_borne_out));
        others.sort_by_key(|it| it.effect());
        others.dedup_by_key(|it| it.effect());
        others.truncate(MOST_REPLACEMENTS);
        let earliest = self.first_that_reproduces(&others, &module, interpreter)?;
        Ok(Some((best.bug, earliest.unwrap_or(best).placed.places[0])))
    }
}
