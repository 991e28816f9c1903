//! Every operation on its edge values, with every mix of literal and runtime arguments.

use super::edges;
use super::inputs::{cross_product, shares};
use crate::lang::{Binding, Case, Expr, Leaf, Row, Trial, Value};
use crate::ops::{Family, Op};

/// About as many cases as keep nvcc's start-up time small against its work.
const BATCH_COST: usize = 3000;

/// How much of the cross product one operation gets.
struct Budget {
    /// Cases whose arguments are all literals.
    literal_cases: usize,
    /// Cases for each other mix that has a literal.
    mixed_cases: usize,
    mixed_rows: usize,
    runtime_rows: usize,
}

const PARAMETER_ROWS: usize = 24;

fn budget(op: &Op) -> Budget {
    let mixes = (1usize << op.params.len()).saturating_sub(2).max(1);
    let (literal_cases, mixed_cases, mixed_rows, runtime_rows) = match op.family {
        Family::Special => (500, 40, 64, 1200),
        _ if op.family.is_routine() => (600, 60, 200, 8000),
        Family::Directed | Family::Simd | Family::Dpx => (500, 48, 200, 8000),
        _ => (700, 96, 400, 16_000),
    };
    Budget { literal_cases, mixed_cases: (mixed_cases / mixes).max(4), mixed_rows, runtime_rows }
}

/// The number of literal combinations for each mix, as a bit mask of the literal parameters.
fn mixes(op: &'static Op) -> impl Iterator<Item = (usize, usize)> {
    let (all, budget) = ((1 << op.params.len()) - 1, budget(op));
    (0..=all).map(move |mask| (mask, if mask == all { budget.literal_cases } else { budget.mixed_cases }))
}

pub fn trials(op: &'static Op) -> Vec<Trial> {
    let (params, budget) = (0..op.params.len(), budget(op));
    let lists: Vec<&[Value]> = params.clone().map(|param| edges::of_param(op, param)).collect();
    let mut trials = Vec::new();
    for (mask, cases) in mixes(op) {
        let is_literal = |param: usize| mask >> param & 1 == 1;
        let literal_lists: Vec<_> =
            params.clone().map(|p| if is_literal(p) { lists[p] } else { &lists[p][..1] }).collect();
        for literals in cross_product(&literal_lists, cases) {
            let trial = |binding, rows| {
                let leaf = |p: usize| {
                    if is_literal(p) { Leaf::literal(literals[p]) } else { Leaf::open(op.params[p], binding) }
                };
                let inputs: Vec<_> =
                    params.clone().map(|p| if is_literal(p) { &literals[p..=p] } else { lists[p] }).collect();
                let rows: Vec<Row> = cross_product(&inputs, rows);
                Trial { case: Case { expr: Expr::call(op), leaves: params.clone().map(leaf).collect() }, rows }
            };
            trials.push(trial(Binding::Memory, if mask == 0 { budget.runtime_rows } else { budget.mixed_rows }));
            if !params.clone().all(is_literal) {
                trials.push(trial(Binding::Parameter, PARAMETER_ROWS));
            }
        }
    }
    trials
}

/// Splits the operations into batches of about equal cost. All variants of one stay together, to be compared.
pub fn batches(ops: &[&'static Op]) -> Vec<Vec<&'static Op>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut load = BATCH_COST;
    for &op in ops {
        if load >= BATCH_COST {
            batches.push(Vec::new());
            load = 0;
        }
        load += cost(op);
        batches.last_mut().into_iter().for_each(|batch| batch.push(op));
    }
    // The slowest first, so that no core is left with one at the end.
    batches.sort_by_key(|batch| !batch.iter().any(|op| op.family.is_routine()));
    batches
}

/// In units of one exact operation on literals.
fn cost(op: &'static Op) -> usize {
    let lengths = |mask: usize| {
        (0..op.params.len())
            .map(|p| if mask >> p & 1 == 1 { edges::of_type(op.params[p]).len() } else { 1 })
            .collect::<Vec<_>>()
    };
    let cases: usize = mixes(op).map(|(mask, cases)| shares(&lengths(mask), cases).iter().product::<usize>()).sum();
    cases
        * if op.family == Family::Special {
            6
        } else if op.family.is_routine() || op.family == Family::Directed {
            2
        } else {
            1
        }
}
