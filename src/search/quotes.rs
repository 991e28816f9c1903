//! The compiled code that a finding's report quotes, and whether a plainer reproducer has the same code.

use crate::code::{dataflow, excerpt, marks};
use crate::error::{Error, Result};
use crate::finding::{Evidence, Finding, Stage};
use crate::run::kernel_name;
use crate::toolchain::{Build, Target};
use crate::verdict::Verdict;

/// The PTX always shows something: the fault, or that it comes later. For the library it is the call, under `-G`.
pub fn quote_code(target: &Target, finding: &mut Finding) -> Result<()> {
    if target.toolkit.nvcc.is_none() || finding.failure.is_to_compile() {
        return Ok(());
    }
    let (instance, stage, (kernel, offset)) = (&finding.instance, finding.stage, finding.instance.place_in_code());
    let compile = |build| target.compile(&instance.alone().source(build), build);
    let is_right = |build| finding.results.iter().any(|it| it.build == build && it.verdict == Verdict::Conforming);
    let first_right = |builds: &[Build]| builds.iter().copied().find(|&it| is_right(it)).map(compile).transpose();
    // Of a whole kernel, no line is known to compute the result.
    let marked = |wrong: &[String], right: Option<String>| match offset {
        Some(_) => marks::of_wrong_code(wrong, right.as_deref()),
        None => right.map(|right| marks::beside_right_code(wrong, &right)).unwrap_or_default(),
    };
    let shows_call = stage == Stage::Library && finding.failing_results().any(|it| it.build == Build::DEBUG);
    let (kernel, compiled) = (kernel_name(kernel), compile(if shows_call { Build::DEBUG } else { finding.build })?);
    let (ptx, interpretation) =
        (excerpt::of_ptx(&compiled.ptx()?, &kernel, offset)?, finding.evidence.interpretation.clone());
    let mut evidence = Evidence { ptx, interpretation, ..Evidence::default() };
    evidence.marks = match stage {
        Stage::Ptxas if offset.is_some() => marks::of_mistranslated(&evidence.ptx),
        Stage::Optimiser | Stage::FrontEnd => {
            marked(&evidence.ptx, first_right(&[Build::DEBUG])?.map(|it| it.ptx()).transpose()?)
        }
        _ => marks::Marks::new(),
    };
    if let Some(nvdisasm) = &target.toolkit.nvdisasm() {
        let listing = compile(finding.build)?.machine_code(nvdisasm)?;
        if matches!(stage, Stage::Ptxas | Stage::Nvrtc) || finding.was_interpreted() {
            evidence.machine_code = excerpt::of_machine_code(&listing, &kernel, offset)?;
            let right = first_right(&[Build::PTXAS_O1, Build::PTXAS_O0, Build::PTX_O1, Build::PTX_O0])?;
            let right = right.map(|it| it.machine_code(nvdisasm)).transpose()?;
            evidence.marks.extend(marked(&evidence.machine_code, right));
        }
        if let Some(source) = instance.plainer_source(finding.build) {
            evidence.has_plainer_source = match target.compile(&format!("#include <climits>\n{source}"), finding.build)
            {
                Ok(plainer) => dataflow::compute_alike(&listing, &plainer.machine_code(nvdisasm)?)?,
                Err(Error::Rejected { .. }) => false,
                Err(error) => return Err(error),
            };
        }
    }
    finding.evidence = evidence;
    Ok(())
}
