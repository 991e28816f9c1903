//! Batches of programs: generating them, and judging what their builds give.

use super::control::{self, observed};
use super::observe::PTX_PROGRAMS_PER_FILE;
use super::ptx::Style;
use super::{Expected, Policy, ProgramCase, generate};
use crate::error::Result;
use crate::expr::oracle::{Judgement, UndecidedReason};
use crate::ops::Op;
use crate::run::Runner;
use crate::search::{Conclusion, Examined, Observations, Observed, wrong_value};
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Target};
use arbitrary::Unstructured;
use std::hash::BuildHasher;

const POLICIES_PER_BATCH: usize = 6;
const PROGRAMS_PER_POLICY: usize = 40;
/// The programs in a batch for nvcc, which gets them as one file.
pub const BATCH: usize = POLICIES_PER_BATCH * PROGRAMS_PER_POLICY;
/// The programs in a batch for the PTX route.
pub const PTX_BATCH: usize = 480;
const BYTES_PER_PROGRAM: usize = 8192;

/// A program that a batch showed to be wrong, with the first build that was.
pub type WrongProgram = (ProgramCase, Build);

/// They depend on the seed and the batch's number alone. `ops` are the functions that they may call.
pub fn batch(seed: u64, number: u64, ops: &[&'static Op], target: &Target) -> Vec<ProgramCase> {
    let mut rng = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("programs", seed, number)));
    generated(&mut rng, POLICIES_PER_BATCH, Policy::draw, ops, target)
}

/// The same for the PTX route. Each program has a style of its own.
pub fn ptx_batch(seed: u64, number: u64, ops: &[&'static Op], target: &Target) -> Vec<ProgramCase> {
    let mut rng = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("ptx", seed, number)));
    let mut cases = generated(&mut rng, PTX_BATCH / PROGRAMS_PER_POLICY, Policy::draw_for_ptx, ops, target);
    cases.iter_mut().for_each(|case| case.program.style = Some(Style::draw(&mut rng)));
    cases
}

fn generated(
    rng: &mut fastrand::Rng,
    policies: usize,
    draw: fn(&mut Unstructured, (u32, u32), u32) -> Policy,
    ops: &[&'static Op],
    target: &Target,
) -> Vec<ProgramCase> {
    let (mut bytes, mut cases) = (vec![0; BYTES_PER_PROGRAM], Vec::new());
    for _ in 0..policies {
        rng.fill(&mut bytes);
        let mut policy = draw(&mut Unstructured::new(&bytes), target.toolkit.release(), target.arch.number());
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
    let mut examined = Examined::default();
    let prepare = |case: &ProgramCase| {
        let case = if runner.runs_code() { Some(case.clone()) } else { case.on_literals(0) };
        let case = case.ok_or(UndecidedReason::NeedsGpu)?;
        case.unfit_for(runner.target()).map_or(Ok(()), Err)?;
        Ok((case.expected()?, case))
    };
    let mut kept = Vec::new();
    for prepared in meter::time(Phase::Judging, || cases.iter().map(prepare).collect::<Vec<_>>()) {
        match prepared {
            Ok(prepared) => kept.push(prepared),
            Err(why) => {
                examined.counts.undecided.add(why, 1);
                examined.counts.needed_gpu += u64::from(why == UndecidedReason::NeedsGpu);
            }
        }
    }
    examined.counts.generated = cases.len() as u64;
    let (as_ptx, plain): (Vec<_>, Vec<_>) =
        kept.iter().map(|(expected, case)| (case, expected)).partition(|(case, _)| case.is_ptx());
    judge_file(runner, &plain, builds, &mut examined)?;
    for file in as_ptx.chunks(PTX_PROGRAMS_PER_FILE) {
        judge_file(runner, file, &[Build::PTX], &mut examined)?;
    }
    Ok(examined)
}

fn judge_file(
    runner: &dyn Runner,
    file: &[(&ProgramCase, &Expected)],
    builds: &[Build],
    examined: &mut Examined,
) -> Result<()> {
    let by_build = builds.iter().map(|&build| observed(runner, file, build)).collect::<Result<Vec<_>>>()?;
    let mut results: Vec<Vec<(Build, Observed)>> = (0..file.len())
        .map(|index| builds.iter().zip(&by_build).map(|(&it, all)| (it, all[index])).collect())
        .collect();
    add_results_as_plain(runner, file, &mut results)?;
    for (&(case, _), results) in file.iter().zip(results) {
        let counts = &mut examined.counts;
        let of = |wanted: Build| results.iter().find(|(build, _)| *build == wanted).map(|(_, it)| *it);
        let judgements: Vec<Judgement> = results.iter().filter_map(|(_, it)| Some(it.ok()?.judgement)).collect();
        let (missing, lanes) = (of(Build::PTX).or(of(Build::OPTIMISED)).and_then(Observed::err), case.lanes() as u64);
        counts.compiled += u64::from(results.iter().any(|(_, it)| it.err() != Some(UndecidedReason::CompilerFailed)));
        counts.needed_gpu += u64::from(results.iter().any(|(_, it)| it.err() == Some(UndecidedReason::NeedsGpu)));
        let observations = Observations { judgements: &judgements, missing, compares_unbounded: false };
        if let Conclusion::Undecided(why) = observations.conclude(|| false) {
            counts.undecided.add(why, 1);
            counts.results_undecided.add(why, lanes);
            if why == UndecidedReason::WrongUnoptimised {
                control::warn(runner, case)?;
            }
            continue;
        }
        counts.judged += 1;
        counts.results_judged += lanes;
        counts.programs += 1;
        counts.programs_as_ptx += u64::from(case.is_ptx());
        counts.programs_in_debug_build += u64::from(of(Build::DEBUG).is_some_and(|it| it.is_ok()));
        counts.programs_wrong_in_debug_build += u64::from(of(Build::DEBUG).as_ref().and_then(wrong_value).is_some());
        if let Some(&(build, _)) = results.iter().find(|(_, it)| wrong_value(it).is_some()) {
            counts.results_violating += 1;
            examined.wrong_programs.push((if build == Build::PTX { case.clone() } else { case.as_plain() }, build));
        }
    }
    Ok(())
}

/// A program whose PTX is wrong in the control too is tried as C++, where no PTX of cufold's can be at fault.
fn add_results_as_plain(
    runner: &dyn Runner,
    file: &[(&ProgramCase, &Expected)],
    results: &mut [Vec<(Build, Observed)>],
) -> Result<()> {
    let is_in_doubt = |it: &(Build, Observed)| it.1.err() == Some(UndecidedReason::WrongUnoptimised);
    let mut doubtful: Vec<_> = file.iter().zip(results).filter(|(_, it)| it.iter().any(is_in_doubt)).collect();
    let plain: Vec<_> = doubtful.iter().map(|((case, expected), _)| (case.as_plain(), *expected)).collect();
    let plain: Vec<_> = plain.iter().map(|(case, expected)| (case, *expected)).collect();
    for build in Build::BOTH {
        doubtful.iter_mut().zip(observed(runner, &plain, build)?).for_each(|((_, all), it)| all.push((build, it)));
    }
    Ok(())
}
