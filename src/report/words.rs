//! Puts a finding's stage, and what points to it, into words.

use crate::finding::{BuildResult, Finding, Stage};
use crate::toolchain::Build;
use crate::verdict::Verdict;

pub fn culprit(stage: Stage) -> &'static str {
    match stage {
        Stage::FrontEnd => "the front end (cicc)",
        Stage::Optimiser => "the optimiser (cicc)",
        Stage::Ptxas => "ptxas",
        Stage::Library => "the math library",
        Stage::DebugBuild => "the debug build",
        Stage::Nvrtc => "NVRTC",
        Stage::DriverJit => "the driver's compiler of PTX",
        Stage::Linking => "the stages that build code for nvlink",
        Stage::Undetermined => "no one stage yet",
    }
}

/// Where the wrong result was seen, such as "in the default build and with `-G`".
pub fn wrong_builds(finding: &Finding) -> String {
    let phrase = |build: Build| match build {
        Build::OPTIMISED => "in the default build".into(),
        Build::PTX => "at ptxas's default level".into(),
        Build::NVRTC => "with NVRTC".into(),
        Build::JIT => "when the driver compiles the PTX".into(),
        _ => format!("with `{}`", build.flags().trim_start_matches("-O3 ")),
    };
    // A withdrawn finding has no result that is a violation.
    let is_meant = |it: &&BuildResult| {
        !it.build.is_for_evidence() && (it.build == finding.build || it.verdict == Verdict::Violation)
    };
    finding.results.iter().filter(is_meant).map(|it| phrase(it.build)).collect::<Vec<String>>().join(" and ")
}

/// What the page and the index call a stage.
pub fn stage_word(stage: Stage) -> String {
    stage.name().replace('-', " ")
}

/// The observations that point to the stage.
pub fn reasoning(finding: &Finding) -> &'static str {
    let was_seen = |build| finding.results.iter().any(|it| it.build == build);
    let is_wrong_unoptimised = |it: &BuildResult| it.build == Build::PTXAS_O0 && it.verdict == Verdict::Violation;
    match finding.stage {
        Stage::FrontEnd => {
            "The result is wrong with `-G` as well as in the default build, and no library code is needed to make it so."
        }
        Stage::Optimiser if was_seen(Build::PTXAS_O0) => {
            "`-Xptxas -O0` does not cure it, which points to the PTX of the default build and so to a stage before ptxas."
        }
        Stage::Optimiser if finding.was_executed() => "The PTX of the default build is wrong, and that of `-G` is not.",
        Stage::Optimiser => "The wrong value stands in the optimised PTX.",
        Stage::Ptxas if finding.build == Build::PTX => {
            "The same PTX gives the right outputs at a lower level of ptxas."
        }
        Stage::Ptxas if finding.results.iter().any(is_wrong_unoptimised) => {
            "nvcc passes the instructions on as they are written, and the result is wrong with `-Xptxas -O0` too. So \
             the code that ptxas gives for them does not do what the PTX ISA says."
        }
        Stage::Ptxas if finding.was_executed() => {
            "The same PTX gives the right result with `-Xptxas -O0`, so the fault is in the optimisations of ptxas."
        }
        Stage::Ptxas => "The wrong value is a constant in the machine code, but not yet in the PTX.",
        Stage::Library if finding.was_executed() => {
            "The result is wrong with `-G` as well as in the default build, where the function is called at run time."
        }
        Stage::Library => {
            "The wrong value stands in the optimised PTX, and the compiler folds this function only by running \
             through the library's code. A run on a GPU would tell for sure."
        }
        Stage::Undetermined if was_seen(Build::PTXAS_O0) => "The builds that were seen do not tell the stages apart.",
        Stage::Undetermined => "The builds that would tell the stages apart were not seen.",
        Stage::Nvrtc => "NVRTC's build is wrong, while neither of nvcc's was seen to be.",
        Stage::DriverJit => "The driver's build of the optimised PTX is wrong, while that of ptxas was not seen to be.",
        Stage::Linking => "The build that nvlink has a part in is wrong, while the default build is not.",
        Stage::DebugBuild => "Only the `-G` build was seen to be wrong.",
    }
}
