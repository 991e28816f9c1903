//! Scans some of a batch's cases on the GPU, and has the oracle judge the inputs that come back.

use super::PackedCases;
use super::judge::Followed;
use crate::error::{Error, Result};
use crate::expr::lang::Case;
use crate::expr::oracle::{CaseAtInput, Judgement};
use crate::expr::scan::variants::{self, Scanned};
use crate::finding::Examined;
use crate::run::Runner;
use crate::search::memory::MemoryPermit;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Compiled};
use std::sync::Arc;

/// The cases that were also compared on the GPU with their all-runtime variant, and on how many inputs.
/// The last are those that the interpreter is too slow for, and that got only their edge values and a few others.
pub const SCAN_COUNTERS: [&str; 3] = ["scanned", "inputs_scanned", "not_scanned"];
/// About a second of the GPU's time.
const CASES_AT_ONCE: usize = 128;
/// About what the cells of a case take, with what comes back from them.
const CASE_BYTES: usize = 24 << 10;

/// Without a GPU, the cases are only counted.
pub fn scan(runner: &dyn Runner, cases: &PackedCases, seed: u64) -> Result<Examined> {
    let fit = (0..cases.len()).filter(|&index| variants::can_scan(&cases.at(index)));
    let Some(gpu) = runner.gpu() else {
        let (mut examined, most) = (Examined::default(), if runner.interprets() { CASES_AT_ONCE } else { 0 });
        examined.counts.add(SCAN_COUNTERS[2], fit.take(most).count() as u64);
        return Ok(examined);
    };
    let mut indices = Vec::from_iter(fit);
    fastrand::Rng::with_seed(seed).shuffle(&mut indices);
    let chosen: Vec<Case> = indices.into_iter().take(CASES_AT_ONCE).map(|index| cases.at(index)).collect();
    let chosen: Vec<&Case> = chosen.iter().collect();
    if chosen.is_empty() {
        return Ok(Examined::default());
    }
    let run = |compiled: Arc<Compiled>| {
        // Each step sends a copy of the code.
        let _permit = MemoryPermit::for_bytes(chosen.len() * CASE_BYTES + 2 * compiled.cubin_bytes());
        variants::scan(gpu, compiled.cubin()?, &chosen)
    };
    match variants::compile(runner.target(), &chosen).and_then(run) {
        Ok(scanned) => Ok(meter::time(Phase::Judging, || judge(runner, &chosen, &scanned))),
        // The batch itself has met the same case, and has said which it is.
        Err(Error::Rejected { .. } | Error::Fault(..)) => Ok(Examined::default()),
        Err(error) => Err(error),
    }
}

fn judge(runner: &dyn Runner, cases: &[&Case], scanned: &[Scanned]) -> Examined {
    let (flags, mut examined) = (runner.target().oracle_flags(), Examined::default());
    for (case, scanned) in cases.iter().zip(scanned) {
        let (counts, mut followed) = (&mut examined.counts, Followed::default());
        SCAN_COUNTERS.into_iter().zip([1, scanned.inputs]).for_each(|(name, count)| counts.add(name, count));
        for (row, value) in &scanned.differing {
            match CaseAtInput::new(case, row, flags).judge(*value) {
                Judgement::Undecided(doubt) => counts.results_undecided.add(doubt, 1),
                Judgement::Allowed(_) => counts.results_judged += 1,
                Judgement::Violation => {
                    counts.results_judged += 1;
                    counts.results_violating += 1;
                    followed.consider(case.at(row), *value, Build::OPTIMISED);
                }
            }
        }
        examined.suspects.extend(followed.suspects);
    }
    examined
}
