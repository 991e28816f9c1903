//! Derives what to look for from each known finding: its cases are compiled to PTX, whose dataflow is the pattern.

use super::code::{Code, Function, Occurrence};
use super::graph::form;
use super::pattern::Pattern;
use crate::error::{Error, Result};
use crate::expr::emit::{Kernel, source};
use crate::expr::lang::{Case, Trial, Value};
use crate::finding::{FailingRange, Failure, Finding, Stage};
use crate::kernel::KernelCase;
use crate::program::ProgramCase;
use crate::run::kernel_name;
use crate::toolchain::{Build, Target};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

const FOLDED: &str = "its PTX no longer shows the operations of its source";
const NEEDS_LOOP: &str = "it needs a loop, which a pattern does not hold";
const NEEDS_STATEMENTS: &str = "it depends on how several statements use memory, which a pattern does not hold";
const NEEDS_KERNEL: &str = "it was found in a whole kernel, which a pattern does not hold";
const NOT_FOLLOWED: &str = "it needs an instruction that a pattern does not hold, such as one that takes a carry";
const LACKING: &str = "this toolkit or architecture lacks its operations";

/// One case of a finding, as a pattern.
pub struct Signature {
    /// It is sought in the optimised PTX for a bug of ptxas, and else in the unoptimised PTX.
    pub pattern: Pattern,
    pub is_of_ptxas: bool,
    /// The optimised PTX that has the case, and the name of its kernel there.
    pub optimised: Arc<Code>,
    kernel: String,
    /// For a bug of an earlier stage: what the optimiser makes of the case.
    pub wrong_pattern: Option<Pattern>,
    /// The case with its input, its wrong result and its right one.
    pub example: String,
}

impl Signature {
    /// Its pattern in its own optimised PTX, where that still has it.
    pub fn own_occurrence(&self) -> Option<Occurrence<'_>> {
        self.optimised.function(&self.kernel)?.occurrences(&self.pattern).into_iter().find(|it| !it.is_loose)
    }
}

/// The signatures of a finding, or why it has none.
pub type Signatures = std::result::Result<Vec<Signature>, &'static str>;

/// Of all that a kernel stores and branches on; or of its last store, which is where an expression's result goes.
fn pattern_of(function: &Function, only_last: bool, extents: &[(Value, &FailingRange)]) -> Option<Pattern> {
    let graph = &function.graph;
    let roots: Vec<_> = match only_last {
        true => graph.stored.last().into_iter().collect(),
        false => graph.stored.iter().chain(&graph.tested).collect(),
    };
    Pattern::of(&function.normal, &roots.into_iter().map(|&node| function.normal.of[node]).collect::<Vec<_>>(), extents)
}

/// A function of structs passes them through memory, so only its call can be found.
fn pattern_of_call(function: &Function, case: &Case) -> Option<Pattern> {
    let name = case.expr.only_op()?.function().rsplit("::").next()?;
    let is_its_call = |form: &str| form.strip_prefix(form::CALL).is_some_and(|callee| callee.contains(name));
    let call = function.graph.nodes.iter().rposition(|node| node.form().is_some_and(is_its_call))?;
    Pattern::of_call(&function.normal, function.normal.of[call])
}

fn compiled(target: &Target, source: &str, build: Build) -> Result<Arc<Code>> {
    let ptx = if build.starts_from_ptx() { target.ptx_header() + source } else { target.ptx_of(source, build)? };
    let unreadable = |error: Error| Error::Toolchain(format!("the PTX of the known bugs cannot be read: {error}"));
    Code::read(ptx, &target.toolkit).map(Arc::new).map_err(unreadable)
}

/// The findings are all of ptxas, or all of other stages. Their cases share one file.
fn of_expressions(findings: &[&Finding], is_of_ptxas: bool, target: &Target) -> Result<Vec<Signatures>> {
    let examples = |finding: &Finding| {
        let examples =
            finding.examples().filter_map(|it| Some((Case::of_instance(it.instance.as_ref())?.clone(), it.failure)));
        examples.filter(|(case, _)| case.expr.ops().all(|op| target.has(op))).collect::<Vec<_>>()
    };
    let trials: Vec<Trial> = findings.iter().flat_map(|it| examples(it)).map(|(case, _)| Trial::single(case)).collect();
    if trials.is_empty() {
        return Ok(findings.iter().map(|_| Err(LACKING)).collect());
    }
    let kernels: Vec<Kernel> = trials.chunks(1).collect();
    let code = |build| compiled(target, &source::file(&kernels, build), build);
    let (optimised, unoptimised) =
        rayon::join(|| code(Build::OPTIMISED), || (!is_of_ptxas).then(|| code(Build::PLAIN_DEBUG)));
    let (optimised, unoptimised, mut names) = (optimised?, unoptimised.transpose()?, (0..).map(kernel_name));
    let mut signature = |finding: &Finding, case: Case, failure: Failure| {
        let kernel = names.next()?;
        let literal = |range: &FailingRange| {
            case.leaves[range.leaf].value.filter(|_| case.leaves[range.leaf].binding.is_constant())
        };
        let extents = finding.extent.iter().filter(|_| Some(&case) == Case::of_instance(finding.instance.as_ref()));
        let extents: Vec<_> = extents.filter_map(|range| Some((literal(range)?, range))).collect();
        let after_optimiser = pattern_of(optimised.function(&kernel)?, true, &extents);
        let (pattern, wrong_pattern) = match unoptimised.as_ref().map(|it| it.function(&kernel)) {
            Some(function) if case.expr.ty().pieces().len() > 1 => (pattern_of_call(function?, &case), None),
            Some(function) => (pattern_of(function?, true, &extents), after_optimiser),
            None => (after_optimiser, None),
        };
        let example = crate::expr::findings::words::example(&case, &failure);
        // With more inputs than the case has, the pattern has lost a part of it, and would be found everywhere.
        let inputs: usize =
            case.leaves.iter().filter(|it| !it.binding.is_constant()).map(|it| it.ty.pieces().len()).sum();
        let pattern = pattern.filter(|it| it.input_count() <= inputs);
        let wrong_pattern = wrong_pattern.filter(|_| finding.stage != Stage::Library);
        Some(Signature { pattern: pattern?, is_of_ptxas, optimised: optimised.clone(), kernel, wrong_pattern, example })
    };
    let signatures = |finding: &&Finding| {
        let examples = examples(finding);
        let why_none = match examples.first() {
            None => LACKING,
            Some((case, _)) if case.expr.ops().any(|op| op.concept == "carry") => NOT_FOLLOWED,
            Some(_) => FOLDED,
        };
        let all: Vec<_> = examples.into_iter().filter_map(|(case, wrong)| signature(finding, case, wrong)).collect();
        if all.is_empty() { Err(why_none) } else { Ok(all) }
    };
    Ok(findings.iter().map(signatures).collect())
}

fn of_program(finding: &Finding, case: &ProgramCase, target: &Target) -> Result<Signatures> {
    if finding.stage != Stage::Ptxas {
        return Ok(Err(NEEDS_STATEMENTS));
    } else if finding.instance.obstacle(target).is_some() {
        return Ok(Err(LACKING));
    }
    let (build, kernel) = (if case.is_ptx() { Build::PTX } else { Build::OPTIMISED }, kernel_name(0));
    let optimised = compiled(target, &finding.instance.alone().source(build), build)?;
    let function = optimised.function(&kernel).filter(|it| !it.graph.has_loop).ok_or(NEEDS_LOOP);
    let function = function.and_then(|it| if it.graph.opaque.is_empty() { Ok(it) } else { Err(NOT_FOLLOWED) });
    let pattern = function.and_then(|it| pattern_of(it, false, &[]).ok_or(FOLDED));
    let example = finding.instance.example(&finding.failure);
    Ok(pattern
        .map(|pattern| vec![Signature { pattern, is_of_ptxas: true, optimised, kernel, wrong_pattern: None, example }]))
}

/// For each finding, none of which is a failure to compile. The target has the flags that the findings need.
pub fn derive(findings: &[&Finding], target: &Target) -> Result<Vec<Signatures>> {
    // The expressions of ptxas are compiled together, and so are the other expressions. Any other case is on its own.
    let mut jobs = vec![Vec::new(); 2];
    for (place, finding) in findings.iter().enumerate() {
        match Case::of_instance(finding.instance.as_ref()) {
            None => jobs.push(vec![place]),
            Some(_) => jobs[usize::from(finding.stage == Stage::Ptxas)].push(place),
        }
    }
    jobs.retain(|job| !job.is_empty());
    let work = |job: &Vec<usize>| {
        let own = Vec::from_iter(job.iter().map(|&place| findings[place]));
        match ProgramCase::of_instance(own[0].instance.as_ref()) {
            Some(case) => Ok(vec![of_program(own[0], case, target)?]),
            None if own[0].instance.as_a::<KernelCase>().is_some() => Ok(vec![Err(NEEDS_KERNEL)]),
            None => of_expressions(&own, own[0].stage == Stage::Ptxas, target),
        }
    };
    let results = jobs.par_iter().with_max_len(1).map(work).collect::<Result<Vec<_>>>()?;
    let by_place = BTreeMap::from_iter(jobs.concat().into_iter().zip(results.into_iter().flatten()));
    Ok(by_place.into_values().collect())
}
