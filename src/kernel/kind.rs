//! Kernels as the engine sees them.

use super::case::{KernelCase, Origin};
use super::unit::KernelFile;
use super::{batches, constructs, host, parse, shrink};
use crate::error::Result;
use crate::finding::{
    AnyInstance, CampaignSettings, Counts, Examined, Facts, Failure, Finding, Generator, Instance, Kind, Neighbours,
    NormalForm, Output, ReportParts, Reproducer,
};
use crate::number::{Flags, Value};
use crate::run::{FILE_COST, Runner, Unit};
use crate::toolchain::{Build, Target};
use crate::verdict::{AllowedTransform, Judgement, Rule, RuleKind, UndecidedReason};
use indicatif::HumanCount;
use std::sync::Arc;

const MOST_PARTS_NAMED: usize = 4;
/// An id has so many of a kernel's constructs.
const MOST_PARTS_IN_ID: usize = 3;
const MOST_IN_HEADLINE: usize = 160;

pub struct Kernels;

impl KernelCase {
    pub fn into_instance(self) -> AnyInstance {
        Arc::new(self)
    }

    /// The first of its constructs, which say most.
    fn chief_constructs(&self, most: usize) -> Vec<&'static str> {
        constructs::of(&self.source).into_iter().take(most).collect()
    }

    /// Whether a pointer points far from its array, so that its indices are large.
    fn has_far_pointer(&self) -> bool {
        let launch = &self.launch;
        let is_within = |it: &super::launch::Argument| {
            it.offset.is_none_or(|offset| (0..=launch.variables[it.variable].count() as i64).contains(&offset))
        };
        !launch.arguments.iter().flatten().all(is_within)
    }
}

impl Kind for Kernels {
    fn name(&self) -> &'static str {
        "kernel"
    }

    fn is_text(&self, text: &str) -> bool {
        text.lines().any(|line| parse::comment(line).is_some())
    }

    fn parse(&self, text: &str, _: &Neighbours) -> Result<AnyInstance> {
        KernelCase::parse_with_history(text).map(KernelCase::into_instance)
    }

    fn unit<'a>(&self, instances: &[&'a dyn Instance]) -> Box<dyn Unit + 'a> {
        Box::new(KernelFile::new(instances.iter().filter_map(|it| it.as_a())))
    }

    fn strategies(&self) -> &'static [(&'static str, &'static str)] {
        &batches::STRATEGIES
    }

    fn generators(&self, settings: &CampaignSettings) -> Vec<Generator> {
        batches::generators(settings)
    }

    fn examine(&self, runner: &dyn Runner, cases: &[AnyInstance]) -> Result<Examined> {
        let cases = cases.iter().filter_map(|it| it.as_a::<KernelCase>());
        let cases = cases.map(|it| it.clone().completed(runner)).collect::<Result<Vec<_>>>()?;
        let mut examined = Examined::default();
        let builds = |it: &KernelCase| it.builds(runner.target());
        for alike in cases.chunk_by(|a, b| builds(a) == builds(b)) {
            examined.merge(batches::examine(runner, alike, &builds(&alike[0]))?);
        }
        Ok(examined)
    }

    fn counters(&self) -> &'static [&'static str] {
        &[batches::COUNTER]
    }

    fn summary_line(&self, counts: &Counts) -> Option<String> {
        let all = counts.get(batches::COUNTER);
        (all > 0).then(|| format!("kernels:  {} of the judged cases", HumanCount(all)))
    }
}

impl Instance for KernelCase {
    fn kind(&self) -> &'static dyn Kind {
        &Kernels
    }

    fn facts(&self) -> Facts {
        let mut constructs = std::collections::BTreeSet::from_iter(constructs::of(&self.source));
        constructs.extend([Some("kernel"), self.has_far_pointer().then_some("far-pointer")].into_iter().flatten());
        let size = self.source.len() + self.launch.thread_count().ilog2() as usize;
        Facts { constructs, style: Vec::from_iter(self.is_ptx().then_some("ptx")), size, ..Facts::default() }
    }

    fn output(&self, index: usize) -> Option<Output> {
        let cell = self.cells.get(index)?;
        let array = &self.launch.variables[cell.variable];
        Some(Output {
            name: Some(format!("{}[{}]", array.name, cell.index)),
            ty: array.ty,
            expected: Some(cell.right),
            // An element that ends as it began may still be written.
            is_written: true,
        })
    }

    fn values(&self, words: &[u64]) -> Option<Vec<Value>> {
        self.arrays_in(words).map(|arrays| self.values_in(&arrays).collect())
    }

    fn judge(&self, output: usize, value: Value, _: Flags) -> Judgement {
        match (self.cells.get(output), self.doubt.get().copied().flatten()) {
            (Some(cell), _) if cell.right.is_like(value) => Judgement::Allowed(AllowedTransform::AsWritten),
            (Some(_), None) => Judgement::Violation,
            (_, doubt) => Judgement::Undecided(doubt.unwrap_or(UndecidedReason::Unspecified)),
        }
    }

    fn rule(&self, failure: &Failure, _: Flags) -> Rule {
        let result = match self.output(failure.output()).filter(|_| failure.value().is_some()) {
            Some(Output { name: Some(name), expected: Some(right), .. }) => format!("`{name}` is {right}"),
            _ => "it ends, and stays within its memory".into(),
        };
        let (valid, if_valid) = ("the kernel has no undefined behaviour and no race", "if, as its author says,");
        let text = match self.origin {
            Origin::HostCompiler => format!("{valid}, so {result}, as with the host compiler"),
            Origin::Model => format!("{valid}, and every sum in it is exact, so {result}"),
            Origin::Author => format!("{if_valid} {valid}, then {result}"),
            Origin::Control(_) => format!("{if_valid} {valid}, then {result}, as with `{}`", self.origin.name()),
        };
        let has = |construct| constructs::of(&self.source).contains(&construct);
        let sources = [
            (!self.is_ptx(), "ISO C++17"),
            (!self.is_ptx(), "CUDA Programming Guide 13.1 (C++ language extensions)"),
            (self.is_ptx() || has("inline-ptx"), "PTX ISA 9.0, 9.7 (the semantics of each instruction)"),
        ];
        Rule::new(RuleKind::Exact, text, &Vec::from_iter(sources.iter().filter(|it| it.0).map(|it| it.1)).join("; "))
    }

    fn simpler(&self, failure: &Failure, _: Flags, group: usize) -> Vec<AnyInstance> {
        self.simpler(group, !failure.is_to_compile()).into_iter().map(KernelCase::into_instance).collect()
    }

    fn text_for_shrinking(&self) -> String {
        if self.draft.is_some() { self.with_history() } else { self.to_string() }
    }

    fn knowing(&self, others: &[&dyn Instance]) -> Option<AnyInstance> {
        let others = others.iter().filter_map(|it| Some(&it.as_a::<KernelCase>()?.trail));
        Some(KernelCase { trail: self.trail.with_changes_of(others), ..self.clone() }.into_instance())
    }

    /// Generated kernels are alike if they have the same constructs. One that a person wrote is not shrunk, so those say
    /// little of its bug, and only its own source is like it.
    fn normal_form(&self, _: &Failure) -> NormalForm {
        let name = [vec!["kernel"], self.chief_constructs(MOST_PARTS_IN_ID)].concat().join("-");
        let details = match self.origin {
            Origin::HostCompiler | Origin::Model => format!("{:?}", self.facts().constructs),
            Origin::Author | Origin::Control(_) => self.source.split_whitespace().collect(),
        };
        NormalForm { name, details }
    }

    fn reproducer(&self, finding: &Finding) -> Reproducer {
        // A program for NVRTC needs a loader of its own, so the reproducer shows its code as nvcc builds it.
        let build = if finding.build == Build::NVRTC { Build::OPTIMISED } else { finding.build };
        let ptx = self.is_ptx().then(|| self.source.clone());
        Reproducer { code: self.program(&finding.failure), runs_ptx: ptx.is_some(), ptx, build }
    }

    fn obstacle(&self, target: &Target) -> Option<UndecidedReason> {
        let is_loosened = target.oracle_flags().loosen_floats() && constructs::of(&self.source).contains(&"float");
        let is_lacking = !constructs::is_for(&self.source, target.arch.number());
        let is_unknown = self.cells.is_empty() && self.draft.is_some();
        [
            (is_lacking, UndecidedReason::Lacking),
            (is_loosened && self.draft.is_some(), UndecidedReason::PrecisionFlags),
            (is_unknown, UndecidedReason::Undefined),
        ]
        .into_iter()
        .find_map(|(holds, why)| holds.then_some(why))
    }

    /// A generated kernel is run on the host once more, under the sanitizers. A stored one is never run there.
    fn doubt(&self, _: Flags) -> Option<UndecidedReason> {
        let is_clean = || self.draft.is_none() || host::objections(&[self]).is_ok_and(|it| it == [None]);
        *self.doubt.get_or_init(|| (!is_clean()).then_some(UndecidedReason::Undefined))
    }

    fn builds(&self, target: &Target) -> Vec<Build> {
        // A control that shares the optimised PTX cannot tell whether `-G` is wrong.
        let is_judged = |it: &Build| *it != Build::DEBUG || self.origin != Origin::Control(Build::PTXAS_O0);
        if self.is_ptx() { vec![Build::PTX] } else { target.builds().iter().copied().filter(is_judged).collect() }
    }

    fn builds_for_blame(&self, runner: &dyn Runner) -> Vec<Build> {
        let builds = if self.is_ptx() { [Build::PTX_O0, Build::PTX_O1] } else { [Build::PTXAS_O0, Build::PTXAS_O1] };
        builds.into_iter().filter(|_| runner.runs_code()).collect()
    }

    fn result_count(&self) -> u64 {
        self.launch.thread_count()
    }

    /// A namespace keeps a kernel apart from the others of its file, but not its macros, headers and C names.
    fn cost(&self) -> Option<usize> {
        let reaches_others = ["#include", "#define", "extern \"C\""].iter().any(|it| self.source.contains(it));
        (!reaches_others && !self.is_ptx()).then_some(FILE_COST / shrink::GROUP)
    }

    fn is_known_valid(&self) -> bool {
        matches!(self.origin, Origin::HostCompiler | Origin::Model)
    }

    fn headline(&self) -> (String, Vec<String>) {
        let start = self.source.rfind("__global__").and_then(|at| Some(at + self.source[at..].find('{')? + 1));
        let body = start.map(|at| Vec::from_iter(self.source[at..].split_whitespace()).join(" "));
        let body = body.as_ref().and_then(|it| it.strip_suffix(" }")).filter(|it| it.len() <= MOST_IN_HEADLINE);
        (body.map_or_else(|| self.subject(), String::from), Vec::new())
    }

    fn subject(&self) -> String {
        let kernel = if self.is_ptx() { "a PTX kernel" } else { "a kernel" };
        match &Vec::from_iter(self.chief_constructs(MOST_PARTS_NAMED).iter().map(|it| format!("`{it}`")))[..] {
            [] => format!("{kernel} that only loads, computes and stores"),
            [only] => format!("{kernel} with {only}"),
            [others @ .., last] => format!("{kernel} with {} and {last}", others.join(", ")),
        }
    }

    fn report_parts(&self, _: &Finding) -> ReportParts {
        let far = "A pointer points far from the elements that the kernel uses. The program below allocates all the \
                   memory between, so every index stays within one allocation.";
        ReportParts {
            kernel: Some(self.source.clone() + &self.launch_text().replace(super::case::MARK, "//")),
            is_ptx: self.is_ptx(),
            objections: Vec::from_iter(self.has_far_pointer().then(|| far.into())),
            ..ReportParts::default()
        }
    }
}
