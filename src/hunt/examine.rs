//! One batch, from cases to counts, suspects and divergences.
//!
//! Compiling takes most of the time and needs no inputs, while the inputs take most of the memory. So they are made
//! only once the code is there, and only a few batches at a time may hold theirs.

use super::judge::{Judge, Seen};
use super::memory::Room;
use super::observe::{observe, prepare};
use super::{Counts, Divergence, Suspect};
use crate::cuda::meter::{self, Phase};
use crate::cuda::{Backend, Compiled, Kernel};
use crate::error::Result;
use crate::lang::{Binding, Case, Row, Rows, Trial, Ty};
use crate::ops::Family;
use crate::oracle::{Liberty, PackedSets, Subject};
use std::sync::Arc;

/// About what an input takes, with what is allowed for it and what the builds gave.
const ROW_BYTES: usize = 40;

#[derive(Default)]
pub struct Examined {
    pub counts: Counts,
    pub suspects: Vec<Suspect>,
    pub divergences: Vec<Divergence>,
}

impl Examined {
    pub fn merge(&mut self, other: Examined) {
        self.counts.merge(&other.counts);
        self.suspects.extend(other.suspects);
        self.divergences.extend(other.divergences);
    }
}

pub fn examine(backend: &dyn Backend, trials: &[Trial]) -> Result<Examined> {
    let cases: Vec<Case> = trials.iter().map(|trial| trial.case.clone()).collect();
    Staged::new(backend, &cases, &|index, _| trials[index].rows.clone()).judge(&mut |_, _| {})
}

/// Gives the inputs of a case, which comes with its index in the batch. It is asked twice.
type Inputs<'a> = &'a dyn Fn(usize, &Case) -> Rows;

/// A batch that is compiled, and not yet run.
pub struct Staged<'a> {
    pub backend: &'a dyn Backend,
    inputs: Inputs<'a>,
    /// In the order of the kernels, each with one of its rows; and their indices in the batch.
    trials: Vec<Trial>,
    indices: Vec<usize>,
    rows: usize,
    /// The cases that have no input on which they can be judged.
    dropped: Counts,
    compiled: Vec<Arc<Compiled>>,
}

/// How many such cases share a kernel, and whether it needs a launch for each row.
fn kernel_kind(case: &Case) -> (usize, bool) {
    let is_long = || case.expr.ops().any(|op| op.family.is_routine() || op.family == Family::Directed);
    let has = |test: fn(Ty) -> bool| case.expr.nodes().any(|node| test(node.ty()));
    // With classes, the time that `-G` takes grows faster than a kernel's length.
    let size = if has(Ty::is_packed) {
        8
    } else if case.is_constant(&case.expr) {
        if has(Ty::is_class) { 16 } else { 32 }
    } else if is_long() {
        8
    } else {
        16
    };
    (size, case.uses(Binding::Parameter))
}

fn kernels(trials: &[Trial]) -> Vec<Kernel<'_>> {
    let kinds = trials.chunk_by(|a, b| kernel_kind(&a.case) == kernel_kind(&b.case));
    kinds.flat_map(|kind| kind.chunks(kernel_kind(&kind[0].case).0)).collect()
}

impl<'a> Staged<'a> {
    pub fn new(backend: &'a dyn Backend, cases: &[Case], inputs: Inputs<'a>) -> Staged<'a> {
        let (flags, mut dropped) = (backend.target().oracle_flags(), Counts::default());
        let stage = |(index, case): (usize, &Case)| {
            let (rows, mut doubts) = (inputs(index, case), Vec::new());
            let doubt = |row: &Row| Subject::new(case, row, flags).allowed(Liberty::AsWritten).err();
            if let Some(row) = rows.iter().find(|row| doubt(row).inspect(|&it| doubts.push(it)).is_none()) {
                return Some((Trial { case: case.clone(), rows: Rows::from_iter([row]) }, index, rows.len()));
            }
            doubts.iter().for_each(|&doubt| dropped.results_undecided.add(doubt, 1));
            dropped.undecided.add(*doubts.last()?, 1);
            dropped.generated += 1;
            None
        };
        let mut kept: Vec<_> = meter::time(Phase::Generating, || cases.iter().enumerate().filter_map(stage).collect());
        kept.sort_by_cached_key(|(trial, _, rows)| (kernel_kind(&trial.case), *rows > 1000));
        let rows = kept.iter().map(|(.., rows)| rows).sum();
        let (trials, indices): (Vec<_>, _) = kept.into_iter().map(|(trial, index, _)| (trial, index)).unzip();
        let builds = backend.target().builds().iter();
        let compiled = builds.filter_map(|&build| prepare(backend, &kernels(&trials), build)).collect();
        Staged { backend, inputs, trials, indices, rows, dropped, compiled }
    }

    pub fn forget_dropped(&mut self) {
        self.dropped = Counts::default();
    }

    /// `watch` is shown every input with what the builds gave for it.
    pub fn judge(mut self, watch: &mut dyn FnMut(Subject, &[Seen])) -> Result<Examined> {
        let code = self.compiled.iter().map(|it| it.cubin_bytes()).max().unwrap_or(0);
        let _room = Room::for_bytes(self.rows * ROW_BYTES + code);
        let (target, mut trials) = (self.backend.target(), std::mem::take(&mut self.trials));
        let mut judge = Judge::new(target.oracle_flags(), self.dropped, watch);
        let fill = |(trial, &index): (&mut Trial, &usize)| {
            trial.rows = (self.inputs)(index, &trial.case);
            judge.keep_judgeable_rows(trial)
        };
        let allowed: Vec<PackedSets> =
            meter::time(Phase::Judging, || trials.iter_mut().zip(&self.indices).map(fill).collect());
        let kernels = kernels(&trials);
        let in_build = |&build| Ok((build, observe(self.backend, &kernels, build)?));
        let outcomes = target.builds().iter().map(in_build).collect::<Result<Vec<_>>>()?;
        Ok(meter::time(Phase::Judging, || judge.file(&kernels, &allowed, &outcomes)))
    }
}
