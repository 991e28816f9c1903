//! Programs as the engine sees them.

use super::{Expected, NoOutputReason, OutputCell, ProgramCase, ProgramFile, batches, emit, ptx, rounds, words};
use crate::error::Result;
use crate::expr::Expressions;
use crate::expr::generate::restate::as_instructions;
use crate::expr::lang::Case;
use crate::finding::{
    AnyInstance, CampaignSettings, Counts, Examined, Facts, Failure, Finding, Generator, Instance, Kind, Neighbours,
    NormalForm, Output, Pattern, ReportParts, Reproducer, Rewrite,
};
use crate::number::{Flags, Value};
use crate::ops::Op;
use crate::run::{FILE_COST, Runner, Unit};
use crate::toolchain::{Build, Target};
use crate::verdict::{AllowedTransform, Judgement, Rule, RuleKind, UndecidedReason, Verdict};
use indicatif::HumanCount;
use std::sync::{Arc, OnceLock};

/// About twice as much work as nvcc's start-up. It does not depend on the cores, so every machine has the same files.
const PROGRAMS_PER_FILE: usize = 34;
/// The same for ptxas alone. A file that it crashes on is compiled again in parts, so more would not pay.
pub const PTX_PROGRAMS_PER_FILE: usize = 240;

pub struct Programs;

/// A case with its right output, which is worked out once.
pub struct ProgramInstance {
    pub case: ProgramCase,
    /// Its cells are in the order of the lanes, so that the first wrong one is in the lowest.
    expected: OnceLock<std::result::Result<Expected, NoOutputReason>>,
}

impl From<NoOutputReason> for UndecidedReason {
    fn from(reason: NoOutputReason) -> UndecidedReason {
        match reason {
            NoOutputReason::Race | NoOutputReason::NotConverged => UndecidedReason::Race,
            NoOutputReason::InexactOperation | NoOutputReason::SignOfZero => UndecidedReason::Unspecified,
            NoOutputReason::NanBits => UndecidedReason::NanBits,
            NoOutputReason::StepLimit => UndecidedReason::TooCostly,
            _ => UndecidedReason::Undefined,
        }
    }
}

impl ProgramCase {
    pub fn into_instance(self) -> AnyInstance {
        Arc::new(ProgramInstance { case: self, expected: OnceLock::new() })
    }

    /// `None` for an instance of another kind.
    pub fn of_instance(instance: &dyn Instance) -> Option<&ProgramCase> {
        instance.as_a::<ProgramInstance>().map(|it| &it.case)
    }

    /// The same failure may show in a single expression, or in C++ where this is written as PTX.
    fn restatements(&self) -> Vec<AnyInstance> {
        let plain = self.as_plain();
        let lanes: Vec<Case> = (0..plain.lanes()).filter_map(|lane| plain.as_expression(lane)).collect();
        let with_instructions =
            lanes.iter().filter(|_| self.is_ptx()).filter_map(as_instructions).map(Case::into_instance);
        let expressions = lanes.iter().cloned().map(Case::into_instance);
        expressions.chain(self.is_ptx().then(|| plain.into_instance())).chain(with_instructions).collect()
    }
}

impl Kind for Programs {
    fn name(&self) -> &'static str {
        "program"
    }

    fn is_text(&self, text: &str) -> bool {
        text.lines().any(|line| line.starts_with("constexpr int LANES"))
    }

    fn parse(&self, text: &str, _: &Neighbours) -> Result<AnyInstance> {
        ProgramCase::parse(text).map(ProgramCase::into_instance)
    }

    fn unit<'a>(&self, instances: &[&'a dyn Instance]) -> Box<dyn Unit + 'a> {
        Box::new(ProgramFile(instances.iter().filter_map(|&it| ProgramCase::of_instance(it)).collect()))
    }

    fn strategies(&self) -> &'static [(&'static str, &'static str)] {
        &batches::STRATEGIES
    }

    fn generators(&self, settings: &CampaignSettings) -> Vec<Generator> {
        batches::generators(settings)
    }

    fn examine(&self, runner: &dyn Runner, cases: &[AnyInstance]) -> Result<Examined> {
        let cases = Vec::from_iter(cases.iter().filter_map(|it| ProgramCase::of_instance(it.as_ref())).cloned());
        batches::examine(runner, &cases, runner.target().builds())
    }

    fn operation_alone(&self, op: &'static Op) -> Option<AnyInstance> {
        Expressions.operation_alone(op)
    }

    fn counters(&self) -> &'static [&'static str] {
        &batches::COUNTERS
    }

    fn summary_line(&self, counts: &Counts) -> Option<String> {
        let [all, debug, _, ptx] = batches::COUNTERS.map(|it| HumanCount(counts.get(it)));
        (all.0 > 0).then(|| {
            format!("programs: {all} of the judged cases, {debug} of them under -G too, and {ptx} written as PTX")
        })
    }
}

impl ProgramInstance {
    fn expected(&self) -> std::result::Result<&Expected, NoOutputReason> {
        let by_lane = |mut expected: Expected| {
            expected.cells.sort_by_key(|cell| cell.lane.unwrap_or(usize::MAX));
            expected
        };
        self.expected.get_or_init(|| self.case.expected().map(by_lane)).as_ref().map_err(|why| *why)
    }

    /// With its right value.
    fn cell(&self, output: usize) -> Option<(OutputCell, Value)> {
        let Expected { words, cells } = self.expected().ok()?;
        cells.get(output).map(|cell| (*cell, cell.value_in(words)))
    }
}

impl std::fmt::Display for ProgramInstance {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.case.fmt(f)
    }
}

impl Instance for ProgramInstance {
    fn kind(&self) -> &'static dyn Kind {
        &Programs
    }

    fn facts(&self) -> Facts {
        let (program, inputs) = (self.case.program(), self.case.input_values().map(|it| (it, false)).collect());
        let style = program.style.iter().flat_map(|it| it.lowerings().map(Into::into).chain(["ptx"])).collect();
        Facts { ops: program.ops(), constructs: program.construct_names(), style, inputs, size: self.case.size() }
    }

    fn output(&self, index: usize) -> Option<Output> {
        let (cell, expected) = self.cell(index)?;
        Some(Output {
            name: Some(cell.name(self.case.program())),
            ty: cell.ty,
            expected: Some(expected),
            is_written: cell.is_written,
        })
    }

    fn values(&self, words: &[u64]) -> Option<Vec<Value>> {
        let expected = self.expected().ok().filter(|it| it.words.len() == words.len())?;
        Some(expected.cells.iter().map(|cell| cell.value_in(words)).collect())
    }

    fn judge(&self, output: usize, value: Value, _: Flags) -> Judgement {
        match self.cell(output) {
            Some((_, right)) if right.is_like(value) => Judgement::Allowed(AllowedTransform::AsWritten),
            Some(_) => Judgement::Violation,
            None => Judgement::Undecided(UndecidedReason::Undefined),
        }
    }

    fn rule(&self, failure: &Failure, _: Flags) -> Rule {
        let result = match self.output(failure.output()).filter(|_| failure.value().is_some()) {
            Some(Output { name: Some(name), expected: Some(right), is_written: true, .. }) => {
                format!("`{name}` is {right}")
            }
            Some(Output { name: Some(name), .. }) => format!("`{name}` is never written"),
            _ => "it ends, and stays within its memory".into(),
        };
        let text = format!(
            "the kernel has no undefined behaviour and no race, and none of its operations leaves a choice, so {result}"
        );
        Rule::new(RuleKind::Exact, text, &self.case.sources())
    }

    fn simpler(&self, _: &Failure, _: Flags, group: usize) -> Vec<AnyInstance> {
        let smaller = rounds(&self.case).map(|round| round.into_iter().map(ProgramCase::into_instance).collect());
        smaller.chain(std::iter::once_with(|| self.case.restatements())).nth(group).unwrap_or_default()
    }

    fn normal_form(&self, _: &Failure) -> NormalForm {
        self.case.program().normal_form()
    }

    fn reproducer(&self, finding: &Finding) -> Reproducer {
        let (case, check) = (&self.case, finding.failure.cuda_check());
        let shows_inline =
            finding.results.iter().any(|it| it.build == Build::INLINE_PTX && it.verdict == Verdict::Violation);
        let runs_ptx = case.is_ptx() && !shows_inline;
        let code = if runs_ptx { emit::cubin_runner(case, &check) } else { emit::reproducer(case, &check) };
        let ptx = case.is_ptx().then(|| finding.target.ptx_header() + &ptx::entry(case.program(), "kernel"));
        // A program for NVRTC needs a loader of its own, so the reproducer shows its code as nvcc builds it.
        let build = if finding.build == Build::NVRTC { Build::OPTIMISED } else { finding.build };
        Reproducer { code: code.unwrap_or_default(), ptx, runs_ptx, build }
    }

    fn values_under(&self, rewrite: &Rewrite, output: usize) -> Vec<Value> {
        self.cell(output).map_or_else(Vec::new, |(cell, _)| self.case.values_under(rewrite, cell))
    }

    fn has_shape(&self, shape: &Pattern) -> bool {
        self.case.has_shape(shape)
    }

    fn obstacle(&self, target: &Target) -> Option<UndecidedReason> {
        let program = self.case.program();
        let is_lacking = program.least_arch() > target.arch.number() || program.ops().iter().any(|op| !target.has(op));
        let is_loosened = target.oracle_flags().loosen_floats() && program.uses_floats();
        let unfit =
            is_lacking.then_some(UndecidedReason::Lacking).or(is_loosened.then_some(UndecidedReason::PrecisionFlags));
        unfit.or_else(|| self.expected().err().map(Into::into))
    }

    fn doubt(&self, flags: Flags) -> Option<UndecidedReason> {
        self.expected().err().map(Into::into).or_else(|| self.case.doubt(flags.release))
    }

    fn builds(&self, target: &Target) -> Vec<Build> {
        if self.case.is_ptx() { vec![Build::PTX] } else { target.builds().to_vec() }
    }

    fn builds_for_blame(&self, runner: &dyn Runner) -> Vec<Build> {
        let builds = [Build::PTXAS_O0, Build::PTXAS_O1, Build::PTX_O0, Build::PTX_O1, Build::INLINE_PTX];
        let own = builds.into_iter().filter(|it| it.has_given_ptx() == self.case.is_ptx());
        own.filter(|_| runner.runs_code()).collect()
    }

    fn result_count(&self) -> u64 {
        self.case.lanes() as u64
    }

    fn cost(&self) -> Option<usize> {
        Some(FILE_COST.div_ceil(if self.case.is_ptx() { PTX_PROGRAMS_PER_FILE } else { PROGRAMS_PER_FILE }))
    }

    fn headline(&self) -> (String, Vec<String>) {
        (self.case.headline(), Vec::new())
    }

    fn subject(&self) -> String {
        words::subject(&self.case)
    }

    fn report_parts(&self, finding: &Finding) -> ReportParts {
        words::report_parts(&self.case, finding)
    }
}
