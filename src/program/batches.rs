//! Batches of programs: generating them, and judging what their builds give.

use super::generate::Focus::{self, Atomics, Counters, Parts, Sums, Warps};
use super::kind::PTX_PROGRAMS_PER_FILE;
use super::ptx::Style;
use super::{Policy, ProgramCase, generate};
use crate::error::Result;
use crate::finding::{
    self, AnyInstance, Batches, CampaignSettings, Counts, Examined, Generator, Instance, Observed, Steering,
    wrong_value,
};
use crate::ops::Op;
use crate::run::Runner;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Target};
use crate::verdict::UndecidedReason;
use arbitrary::Unstructured;
use std::hash::BuildHasher;
use std::sync::Arc;

/// The last policies of a batch have a focus: these for nvcc, and these for the PTX route.
const FOCUSES: [Focus; 6] = [Sums, Sums, Counters, Counters, Warps, Atomics];
const PTX_FOCUSES: [Focus; 3] = [Counters, Warps, Parts];
const POLICIES_PER_BATCH: usize = 12;
const PROGRAMS_PER_POLICY: usize = 40;
/// The programs in a batch for nvcc, which gets them as one file.
pub const BATCH: usize = POLICIES_PER_BATCH * PROGRAMS_PER_POLICY;
/// The programs in a batch for the PTX route.
pub const PTX_BATCH: usize = 480;
const BYTES_PER_PROGRAM: usize = 8192;

/// One batch in so many is built under `-G` too. A wrong program always is, once it has been shrunk.
const DEBUG_PERIOD: u64 = 3;

pub const STRATEGIES: [(&str, &str); 2] = [
    ("programs", "Whole programs, with branches, loops, memory and warp operations"),
    ("ptx", "Short programs that are written as PTX, and go straight to ptxas"),
];

/// The judged cases that are programs, those that were judged under `-G` too, those that were wrong there, and those that
/// went straight to ptxas.
pub const COUNTERS: [&str; 4] =
    ["programs", "programs_in_debug_build", "programs_wrong_in_debug_build", "programs_as_ptx"];

struct ProgramBatches {
    is_ptx: bool,
    seed: u64,
    ops: Vec<&'static Op>,
    /// Programs do not go to the variations.
    variations: usize,
    steering: Steering,
}

pub fn generators(settings: &CampaignSettings) -> Vec<Generator> {
    let generator = |(strategy, is_ptx, turns): (&'static str, bool, usize)| {
        let CampaignSettings { seed, variations, .. } = *settings;
        let (ops, steering) = (settings.ops.to_vec(), settings.steering.clone());
        let batches = Arc::new(ProgramBatches { is_ptx, seed, ops, variations, steering });
        settings.takes(strategy).then(|| Generator { turns, strategy: Box::new(move |_| strategy), batches })
    };
    [(STRATEGIES[1].0, true, 1), (STRATEGIES[0].0, false, 1)].into_iter().filter_map(generator).collect()
}

impl Batches for ProgramBatches {
    fn examine(&self, number: u64, runners: &[&dyn Runner]) -> Option<Result<Vec<Examined>>> {
        let named = &runners[..runners.len() - self.variations];
        // Every target gets the same programs, so they are made for the one that has the fewest operations.
        let oldest = named.iter().map(|it| it.target()).min_by_key(|it| (it.arch.number(), it.toolkit.release()))?;
        let make = if self.is_ptx { ptx_batch } else { batch };
        let mut cases = meter::time(Phase::Generating, || make(self.seed, number, &self.ops, oldest));
        cases.retain(|case| !self.steering.leaves_out(number, case.program().ops()));
        let examine = |runner: &&dyn Runner| {
            let has_debug = number.is_multiple_of(DEBUG_PERIOD) && runner.runs_code();
            let builds = runner.target().builds().iter().copied().filter(|&it| it != Build::DEBUG || has_debug);
            examine(*runner, &cases, &builds.collect::<Vec<_>>())
        };
        Some(named.iter().map(examine).chain((0..self.variations).map(|_| Ok(Examined::default()))).collect())
    }
}

/// They depend on the seed and the batch's number alone. `ops` are the functions that they may call.
pub fn batch(seed: u64, number: u64, ops: &[&'static Op], target: &Target) -> Vec<ProgramCase> {
    let mut rng = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("programs", seed, number)));
    generated(&mut rng, POLICIES_PER_BATCH, &FOCUSES, Policy::draw, ops, target)
}

/// The same for the PTX route. Each program has a style of its own.
pub fn ptx_batch(seed: u64, number: u64, ops: &[&'static Op], target: &Target) -> Vec<ProgramCase> {
    let mut rng = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("ptx", seed, number)));
    let mut cases =
        generated(&mut rng, PTX_BATCH / PROGRAMS_PER_POLICY, &PTX_FOCUSES, Policy::draw_for_ptx, ops, target);
    cases.iter_mut().for_each(|case| case.program.style = Some(Style::draw(&mut rng)));
    cases
}

fn generated(
    rng: &mut fastrand::Rng,
    policies: usize,
    focuses: &[Focus],
    draw: fn(&mut Unstructured, (u32, u32), u32) -> Policy,
    ops: &[&'static Op],
    target: &Target,
) -> Vec<ProgramCase> {
    let (mut bytes, mut cases) = (vec![0; BYTES_PER_PROGRAM], Vec::new());
    for place in 0..policies {
        rng.fill(&mut bytes);
        let mut policy = draw(&mut Unstructured::new(&bytes), target.toolkit.release(), target.arch.number());
        if let Some(place) = (place + focuses.len()).checked_sub(policies) {
            rng.fill(&mut bytes);
            policy = policy.focused(focuses[place], &mut Unstructured::new(&bytes));
        }
        policy.functions.retain(|op| ops.contains(op));
        for _ in 0..PROGRAMS_PER_POLICY {
            rng.fill(&mut bytes);
            cases.push(generate(&mut Unstructured::new(&bytes), &policy));
        }
    }
    cases
}

/// Judges the programs as one file in each of the builds, apart from those that are written as PTX, which have their own
/// build. Without a GPU, their first lane is tried on literals.
pub fn examine(runner: &dyn Runner, cases: &[ProgramCase], builds: &[Build]) -> Result<Examined> {
    let judgeable = |case: &ProgramCase| if runner.runs_code() { Some(case.clone()) } else { case.on_literals(0) };
    let (as_ptx, plain): (Vec<_>, Vec<_>) =
        meter::time(Phase::Judging, || cases.iter().filter_map(judgeable).partition(ProgramCase::is_ptx));
    let (mut examined, mut in_doubt) = (Examined::default(), Vec::new());
    let needing_gpu = (cases.len() - as_ptx.len() - plain.len()) as u64;
    (examined.counts.generated, examined.counts.needed_gpu) = (needing_gpu, needing_gpu);
    if needing_gpu > 0 {
        examined.counts.undecided.add(UndecidedReason::NeedsGpu, needing_gpu);
    }
    let mut watch = |instance: &dyn Instance, results: &[(Build, Observed)], counts: &mut Counts| {
        let is_judged = results[0].1.is_ok() || results.iter().any(|(_, it)| wrong_value(it).is_some());
        let debug = results.iter().find(|(build, it)| *build == Build::DEBUG && it.is_ok());
        let holds =
            [true, debug.is_some(), debug.is_some_and(|(_, it)| wrong_value(it).is_some()), results[0].0 == Build::PTX];
        COUNTERS.into_iter().zip(holds).for_each(|(name, holds)| counts.add(name, (is_judged && holds).into()));
        if matches!(results[0].1, Err(UndecidedReason::WrongUnoptimised)) {
            in_doubt.extend(ProgramCase::of_instance(instance).map(|it| it.as_plain().into_instance()));
        }
    };
    let [as_ptx, plain] =
        [as_ptx, plain].map(|cases| cases.into_iter().map(ProgramCase::into_instance).collect::<Vec<AnyInstance>>());
    examined.merge(finding::examine(runner, &plain, builds, &mut watch)?);
    for file in as_ptx.chunks(PTX_PROGRAMS_PER_FILE) {
        examined.merge(finding::examine(runner, file, &[Build::PTX], &mut watch)?);
    }
    // A program whose PTX is wrong in the control too is tried as C++, where no PTX of cufold's can be at fault.
    let suspects = finding::examine(runner, &in_doubt, &Build::BOTH, &mut |_, _, _| {})?.suspects;
    examined.counts.results_violating += suspects.len() as u64;
    examined.suspects.extend(suspects);
    Ok(examined)
}
