//! Puts the variants of many rows into kernels, and finds each one's result again.

use crate::error::Result;
use crate::expr::emit::{Outcome, Request, Results, answers};
use crate::expr::lang::{Binding, Case, Trial, Value};
use crate::expr::oracle::UndecidedReason;
use crate::ops::Op;
use crate::run::{Caveats, Rounds, Runner, Source};
use rustc_hash::FxHashMap;

/// How many cases on constants share a kernel.
const CASES_PER_KERNEL: usize = 32;
/// In units of one exact operation. A long table's files are large, so that little time goes into starting nvcc.
const FILE_COST: usize = 7000;
const CASE_COST: usize = 2;

pub type Obtained = std::result::Result<(Value, Source, Caveats<Value>), UndecidedReason>;

#[derive(Clone, Copy)]
struct Position {
    kernel: usize,
    trial: usize,
    row: usize,
}

#[derive(Default)]
pub struct Layout {
    kernels: Vec<Vec<Trial>>,
    /// One for each case.
    positions: Vec<Position>,
    /// So much work must go into one file. Smaller groups of kernels share files as in any batch.
    group_cost: usize,
}

impl Layout {
    /// Each distinct case has a kernel to itself.
    pub fn apart(cases: &[Case]) -> Layout {
        let (mut layout, mut known) = (Layout::default(), FxHashMap::default());
        for case in cases {
            let position = *known.entry(case).or_insert_with(|| layout.add(None, Trial::single(case.clone())));
            layout.positions.push(position);
        }
        layout
    }

    /// Cases that differ only in runtime values are compiled once, and those on constants alone share kernels.
    pub fn shared(cases: &[Case]) -> Layout {
        let (mut layout, mut known) =
            (Layout { group_cost: FILE_COST, ..Layout::default() }, FxHashMap::<Case, Position>::default());
        let mut shared_kernel: Option<usize> = None;
        for case in cases {
            let (opened, row) = (case.opened(), case.row());
            let position = match known.get(&opened) {
                Some(&first) if opened.is_fixed() => first,
                Some(&first) => {
                    let rows = &mut layout.kernels[first.kernel][first.trial].rows;
                    rows.extend([row]);
                    Position { row: rows.len() - 1, ..first }
                }
                None => {
                    let may_share = opened.is_fixed() && !opened.uses(Binding::Guarded);
                    let kernel = shared_kernel.filter(|&it| may_share && layout.kernels[it].len() < CASES_PER_KERNEL);
                    let position =
                        layout.add(kernel, Trial { case: opened.clone(), rows: [row].into_iter().collect() });
                    shared_kernel = if may_share { Some(position.kernel) } else { shared_kernel };
                    known.insert(opened, position);
                    position
                }
            };
            layout.positions.push(position);
        }
        layout
    }

    /// To that kernel, or to a new one.
    fn add(&mut self, kernel: Option<usize>, trial: Trial) -> Position {
        let kernel = kernel.unwrap_or_else(|| {
            self.kernels.push(Vec::new());
            self.kernels.len() - 1
        });
        self.kernels[kernel].push(trial);
        Position { kernel, trial: self.kernels[kernel].len() - 1, row: 0 }
    }

    /// The kernels in runs that each go into one file.
    fn groups(&self) -> impl Iterator<Item = &[Vec<Trial>]> {
        let mut cost = 0;
        self.kernels.split_inclusive(move |kernel| {
            let trial_cost = |trial: &Trial| CASE_COST + trial.case.expr.ops().map(Op::compile_cost).sum::<usize>();
            cost += kernel.iter().map(trial_cost).sum::<usize>();
            let is_full = cost >= self.group_cost;
            cost = if is_full { 0 } else { cost };
            is_full
        })
    }

    /// For each case, what it gave in each of the tester's builds.
    pub fn results(&self, tester: &dyn Runner) -> Result<Vec<Vec<Obtained>>> {
        let builds = tester.target().builds();
        let requests =
            self.groups().flat_map(|kernels| builds.iter().map(|&build| Request { kernels: kernels.to_vec(), build }));
        let outcomes = answers(&Rounds::new(tester), &requests.collect::<Vec<_>>())?;
        let of_build = |build: usize| outcomes.iter().skip(build).step_by(builds.len()).flatten().collect();
        let by_build: Vec<Vec<&Outcome>> = (0..builds.len()).map(of_build).collect();
        let starts = self.kernels.iter().scan(0, |next, kernel| Some(std::mem::replace(next, *next + kernel.len())));
        let starts: Vec<usize> = starts.collect();
        let of_case = |&Position { kernel, trial, row }: &Position| {
            let outcomes = by_build.iter().map(|outcomes| outcomes[starts[kernel] + trial].as_ref());
            let of_row = |it: &Results| {
                it.has(row).map(|()| (it.values.at(row), it.source, it.caveats.map(|other| other.at(row))))
            };
            outcomes.map(|it| it.map_err(|why| *why).and_then(of_row)).collect()
        };
        Ok(self.positions.iter().map(of_case).collect())
    }
}
