//! Finds the stage that makes compiled code wrong.

use crate::error::{Error, Result};
use crate::finding::{BuildResult, Facts, Stage, Suspect, judged};
use crate::number::Value;
use crate::ops::{Family, Group, Op, Syntax};
use crate::run::{CodeReader, Runner};
use crate::toolchain::{Build, Target};
use crate::verdict::Verdict;

fn is_from_header(op: &Op) -> bool {
    !matches!(op.group, Group::BuiltIn | Group::Float2 | Group::Ptx)
}

/// The compiler has no rule of its own for these: it folds one by running through the code of a library or a header.
fn is_library_code(facts: &Facts) -> bool {
    facts.only_op().is_some_and(|op| op.family == Family::Special || is_from_header(op))
}

/// The constant that a build's PTX stores into the failure's output. The file has just been compiled, so it comes from the
/// cache.
fn constant_in_ptx(
    Suspect { instance, failure, .. }: &Suspect,
    target: &Target,
    build: Build,
) -> Result<Option<Value>> {
    let read = target.toolkit.nvcc.as_ref().map(|_| CodeReader(target.clone()).run(instance.alone().as_ref(), build));
    match read {
        None | Some(Err(Error::Rejected { .. })) => Ok(None),
        Some(obtained) => {
            let seen = judged(instance.as_ref(), &obtained?[instance.place().0], target.oracle_flags());
            Ok(seen.ok().map(|it| it.values[failure.output()]))
        }
    }
}

pub fn stage(suspect: &Suspect, target: &Target, results: &[BuildResult]) -> Result<Stage> {
    match suspect.build {
        Build::PTX => return Ok(Stage::Ptxas),
        Build::DEBUG => return Ok(Stage::DebugBuild),
        Build::NVRTC => return Ok(Stage::Nvrtc),
        Build::JIT => return Ok(Stage::DriverJit),
        Build::SEPARATE | Build::LINK_TIME => return Ok(Stage::Linking),
        _ => {}
    }
    let has = |build, verdict| results.iter().any(|it| it.build == build && it.verdict == verdict);
    let (is_wrong, is_right) = (|build| has(build, Verdict::Violation), |build| has(build, Verdict::Conforming));
    let debug = if target.optimises_debug() { Build::PLAIN_DEBUG } else { Build::DEBUG };
    let is_in_ptx =
        constant_in_ptx(suspect, target, Build::OPTIMISED)?.is_some_and(|it| Some(it) == suspect.failure.value());
    let folds_under_g = is_wrong(debug) && constant_in_ptx(suspect, target, debug)?.is_some();
    let facts = suspect.instance.facts();
    let calls_library =
        facts.ops.iter().any(|op| is_from_header(op) || (op.syntax == Syntax::Call && op.group != Group::Ptx));
    let instructions = facts.ops.iter().filter(|op| op.group == Group::Ptx).count()
        + usize::from(facts.constructs.contains("inline-ptx"));
    // ptxas may move a load that the optimiser has marked as one of constant data, and only then does a wrong mark show.
    let has_marked_load = || {
        let ptx =
            target.compile(&suspect.instance.alone().source(suspect.build), suspect.build).and_then(|it| it.ptx());
        facts.constructs.contains("restrict") && facts.ops.is_empty() && ptx.is_ok_and(|it| it.contains("ld.global.nc"))
    };
    Ok(match is_wrong(debug) {
        // The stages before ptxas pass inline PTX on as it is written.
        _ if instructions > 0 && instructions == facts.ops.len() && facts.constructs.is_empty() && !is_in_ptx => {
            Stage::Ptxas
        }
        true if instructions > 0 && !folds_under_g => Stage::Undetermined,
        true if folds_under_g || !calls_library || is_right(Build::VOLATILE_OPERANDS) => Stage::FrontEnd,
        true if is_wrong(Build::VOLATILE_OPERANDS) || !facts.may_have_constants() => Stage::Library,
        true => Stage::Undetermined,
        false if is_in_ptx && is_library_code(&facts) && !is_right(debug) => Stage::Library,
        // ptxas may translate an instruction that nvcc never emits wrongly at every level.
        false if instructions > 0 && !is_in_ptx && is_wrong(Build::PTXAS_O0) => Stage::Undetermined,
        false if is_in_ptx || is_wrong(Build::PTXAS_O0) => Stage::Optimiser,
        false if is_right(Build::PTXAS_O0) && !has_marked_load() => Stage::Ptxas,
        false => Stage::Undetermined,
    })
}
