//! A campaign that starts from the slices of a user's code: first as they are, then with small changes.

use super::Slice;
use crate::error::Result;
use crate::expr::generate::trees::{Style, is_judgeable, random_bytes};
use crate::expr::generate::{inputs, mutate};
use crate::expr::hunt::examine;
use crate::expr::lang::{Binding, Case, Leaf};
use crate::finding::{Batches, Examined};
use crate::ops::Op;
use crate::program::{self, ProgramCase};
use crate::run::Runner;
use arbitrary::Unstructured;
use fastrand::Rng;
use std::hash::BuildHasher;

const SLICES_PER_BATCH: usize = 240;
const MOST_CHANGES: usize = 3;
const BYTES_PER_CASE: usize = 512;

pub struct SeededBatches<'a> {
    pub slices: Vec<Slice>,
    pub seed: u64,
    /// What the changes may bring in.
    pub ops: &'a [&'static Op],
}

/// Its open leaves as literals, which is all that can be judged without a GPU.
fn on_literals(case: &Case, rng: &mut Rng) -> Case {
    let rows = inputs::rows(case);
    let leaves = rows.at(rng.usize(..rows.len())).into_iter().map(|it| Leaf::fixed(it, Binding::Literal)).collect();
    Case { expr: case.expr.clone(), leaves }
}

impl SeededBatches<'_> {
    fn cases(&self, batch: u64, runs_code: bool) -> (Vec<Case>, Vec<ProgramCase>) {
        let rng = &mut Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("slices", self.seed, batch)));
        let style = Style::swarm(self.ops, runs_code, &mut Unstructured::new(&random_bytes(rng, BYTES_PER_CASE)));
        let (mut expressions, mut programs) = (Vec::new(), Vec::new());
        for turn in
            (batch as usize).saturating_mul(SLICES_PER_BATCH)..(batch as usize + 1).saturating_mul(SLICES_PER_BATCH)
        {
            let slice = &self.slices[turn % self.slices.len()];
            let changes = if turn < self.slices.len() { 0 } else { rng.usize(1..=MOST_CHANGES) };
            let changed = |case: Case, _| {
                let bytes = random_bytes(rng, BYTES_PER_CASE);
                mutate::mutated(&case, self.ops, &style, &mut Unstructured::new(&bytes))
                    .filter(is_judgeable)
                    .unwrap_or(case)
            };
            let case = (0..changes).fold(slice.expression(), changed);
            expressions.push(if runs_code { case } else { on_literals(&case, rng) });
            let changed = |case| (0..changes).fold(case, |case, _| program::mutated(&case, rng).unwrap_or(case));
            programs.extend(slice.program().map(changed));
        }
        (expressions, programs)
    }
}

impl Batches for SeededBatches<'_> {
    fn examine(&self, batch: u64, testers: &[&dyn Runner]) -> Option<Result<Vec<Examined>>> {
        let (expressions, programs) = self.cases(batch, testers.iter().any(|it| it.runs_code()));
        let examine_with = |tester: &&dyn Runner| {
            let is_there = |case: &&Case| case.expr.ops().all(|op| tester.target().has(op));
            let trials: Vec<_> = expressions.iter().filter(is_there).cloned().map(inputs::fill).collect();
            let mut examined = examine(*tester, &trials)?;
            examined.merge(program::batches::examine(*tester, &programs, tester.target().builds())?);
            Ok(examined)
        };
        Some(testers.iter().map(examine_with).collect())
    }
}
