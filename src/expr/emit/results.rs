//! What a runner gives for trials.

use super::KernelFile;
use crate::error::Result;
use crate::expr::lang::{Trial, Value, Values};
use crate::run::{Caveats, Job, Obtained, Rounds, Runner, Settled, Source, Unit, Words};
use crate::toolchain::Build;
use crate::verdict::{Judgement, UndecidedReason};

/// The trials that share one `__global__` function.
pub type Kernel<'a> = &'a [Trial];

/// What one build gave for one trial: a value for each row.
#[derive(Clone, Debug)]
pub struct Results {
    pub values: Values,
    pub source: Source,
    pub caveats: Caveats<Values>,
}

impl Results {
    pub fn has(&self, row: usize) -> std::result::Result<(), UndecidedReason> {
        if self.caveats.inputs_run.is_none_or(|it| row < it) { Ok(()) } else { Err(UndecidedReason::TooManyInputs) }
    }

    pub fn judged(
        &self,
        row: usize,
        judge: impl Fn(Value) -> Judgement,
    ) -> std::result::Result<Settled<Value>, UndecidedReason> {
        self.has(row).map(|()| self.caveats.settle(self.values.at(row), |other| other.at(row), |&value| judge(value)))
    }
}

pub type Outcome = std::result::Result<Results, UndecidedReason>;

fn outcome((trial, obtained): (&Trial, Obtained)) -> Outcome {
    let (Words { words, source, caveats }, ty) = (obtained?, trial.case.expr.ty());
    // A recording can hold anything.
    let is_whole = words.len() == ty.pieces().len() * trial.rows.len();
    let values = |words: &Vec<u64>| Values::of(ty, words.chunks(ty.pieces().len()).map(|it| Value::from_words(ty, it)));
    is_whole
        .then(|| Results { values: values(&words), source, caveats: caveats.map(values) })
        .ok_or(UndecidedReason::NeedsGpu)
}

/// Compiles the kernels as one file, and gives an outcome for each trial in order.
pub fn outcomes(runner: &dyn Runner, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    Ok(kernels.iter().copied().flatten().zip(runner.run(&KernelFile::of(kernels), build)?).map(outcome).collect())
}

/// Kernels that go into one file, which others may share.
pub struct Request {
    pub kernels: Vec<Vec<Trial>>,
    pub build: Build,
}

/// For each request, the outcomes of its trials.
pub fn answers(rounds: &Rounds, requests: &[Request]) -> Result<Vec<Vec<Outcome>>> {
    let job = |Request { kernels, build }: &Request| {
        let cases = || kernels.iter().flatten().map(|trial| &trial.case);
        Job { build: *build, cases: cases().count(), cost: Some(KernelFile::cost(kernels.len(), cases())) }
    };
    let unit = |jobs: &[usize]| -> Box<dyn Unit> {
        Box::new(KernelFile::of(&Vec::from_iter(jobs.iter().flat_map(|&it| &requests[it].kernels).map(Vec::as_slice))))
    };
    let obtained = rounds.run(&Vec::from_iter(requests.iter().map(job)), unit)?;
    Ok(requests
        .iter()
        .zip(obtained)
        .map(|(it, obtained)| it.kernels.iter().flatten().zip(obtained).map(outcome).collect())
        .collect())
}
