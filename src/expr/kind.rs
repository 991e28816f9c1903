//! Expressions as the engine sees them.

use super::emit::{KernelFile, source, stored, typed_pointers};
use super::findings::{extent_record, normal_form, pattern, repeats, reproducer, rewrite, words, workaround};
use super::generate::inputs;
use super::hunt::{self, campaign};
use super::lang::{Binding, Case, Expr, Leaf, Trial, Value, case_file};
use super::oracle::{CaseAtInput, Flags, Judgement, Rule, UndecidedReason, nominal};
use super::reduce::{self, CaseInContext};
use crate::error::{Error, Result};
use crate::finding::{
    AnyInstance, Attempt, CampaignSettings, Counts, Examined, Facts, FailingRange, FailingRangeRecord, Failure,
    Finding, Generator, Instance, Kind, Neighbours, NormalForm, Output, Pattern, ReportParts, Reproducer, Rewrite,
    Suspect,
};
use crate::ops::Op;
use crate::run::archive::StoredCase;
use crate::run::{Rounds, Runner, Unit};
use crate::toolchain::{Build, Target};
use indicatif::HumanCount;
use std::sync::Arc;

pub struct Expressions;

fn fixed_case(line: &str) -> Result<Case> {
    let open = || Error::Input(format!("in a finding every variable has a value, unlike in `{line}`"));
    Some(case_file::read_case(line)?).filter(Case::is_fixed).ok_or_else(open)
}

fn restored(kernels: &[Vec<StoredCase>]) -> Result<Vec<Vec<Trial>>> {
    kernels.iter().map(|kernel| kernel.iter().map(stored::restore).collect()).collect()
}

impl Case {
    pub fn into_instance(self) -> AnyInstance {
        Arc::new(CaseInContext::alone(self))
    }

    /// `None` for an instance of another kind.
    pub fn of_instance(instance: &dyn Instance) -> Option<&Case> {
        instance.as_a::<CaseInContext>().map(|it| &it.case)
    }

    pub fn into_suspect(self, observed: Value, build: Build) -> Suspect {
        Suspect::new(self.into_instance(), build, Failure::wrong(observed))
    }
}

impl Kind for Expressions {
    fn name(&self) -> &'static str {
        "expression"
    }

    fn is_text(&self, _: &str) -> bool {
        true
    }

    fn parse(&self, text: &str, neighbours: &Neighbours) -> Result<AnyInstance> {
        let cases = |lines: &Vec<String>| lines.iter().map(|line| fixed_case(line)).collect::<Result<Vec<_>>>();
        let kernels = |all: &[Vec<String>]| all.iter().filter(|it| !it.is_empty()).map(cases).collect::<Result<_>>();
        let instance = CaseInContext {
            kernels_before: kernels(&neighbours.kernels_before)?,
            before: cases(&neighbours.before)?,
            after: cases(&neighbours.after)?,
            kernels_after: kernels(&neighbours.kernels_after)?,
            ..CaseInContext::alone(fixed_case(text)?)
        };
        Ok(Arc::new(CaseInContext { has_own_file: instance.needs_other_kernels(), ..instance }))
    }

    fn unit<'a>(&self, instances: &[&'a dyn Instance]) -> Box<dyn Unit + 'a> {
        Box::new(KernelFile::owning(instances.iter().filter_map(|it| it.as_a()).flat_map(CaseInContext::kernels)))
    }

    fn strategies(&self) -> &'static [(&'static str, &'static str)] {
        campaign::STRATEGIES
    }

    fn generators(&self, settings: &CampaignSettings) -> Vec<Generator> {
        campaign::generators(settings)
    }

    /// A variable without a value ranges over edge values.
    fn examine(&self, runner: &dyn Runner, cases: &[AnyInstance]) -> Result<Examined> {
        let cases = cases.iter().filter_map(|it| Case::of_instance(it.as_ref()));
        hunt::examine(runner, &Vec::from_iter(cases.cloned().map(inputs::fill)))
    }

    fn examine_stored(&self, runner: &dyn Runner, cases: &[&StoredCase]) -> Result<Examined> {
        hunt::examine(runner, &cases.iter().map(|it| stored::restore(it)).collect::<Result<Vec<_>>>()?)
    }

    fn with_unit(&self, kernels: &[Vec<StoredCase>], work: &mut dyn FnMut(&dyn Unit) -> Result<()>) -> Result<()> {
        work(&KernelFile::owning(restored(kernels)?))
    }

    fn instance_of(&self, kernels: &[Vec<StoredCase>]) -> Option<AnyInstance> {
        let on_first_input = |kernel: &Vec<Trial>| kernel.iter().map(|it| it.case.at(&it.rows.at(0))).collect();
        Some(Arc::new(CaseInContext::of_file(restored(kernels).ok()?.iter().map(on_first_input).collect())?))
    }

    fn operation_alone(&self, op: &'static Op) -> Option<AnyInstance> {
        let leaves = op.params.iter().map(|&ty| Leaf::fixed(Value::from_f64(ty, 1.0), Binding::Memory));
        Some(Case { expr: Expr::call(op), leaves: leaves.collect() }.into_instance())
    }

    fn shrunk_together(&self) -> usize {
        128
    }

    fn extents(
        &self,
        rounds: &Rounds,
        suspects: &mut [Suspect],
        is_wanted: &mut dyn FnMut(&Suspect) -> bool,
    ) -> Result<Vec<Option<Vec<FailingRange>>>> {
        reduce::extents(rounds, suspects, is_wanted)
    }

    fn counters(&self) -> &'static [&'static str] {
        &hunt::SCAN_COUNTERS
    }

    fn summary_line(&self, counts: &Counts) -> Option<String> {
        let [cases, inputs, left] = hunt::SCAN_COUNTERS.map(|it| HumanCount(counts.get(it)));
        let scanned =
            (cases.0 > 0).then(|| format!("{cases} cases against their all-runtime variants, on {inputs} inputs"));
        let left =
            (left.0 > 0).then(|| format!("not {left} cases, whose billions of further inputs only a GPU can judge"));
        let parts = Vec::from_iter(scanned.into_iter().chain(left));
        (!parts.is_empty()).then(|| format!("scanned:  {}", parts.join("; ")))
    }
}

impl CaseInContext {
    fn ask<T>(&self, flags: Flags, question: impl FnOnce(CaseAtInput) -> T) -> T {
        question(CaseAtInput::new(&self.case, &self.case.row(), flags))
    }
}

impl std::fmt::Display for CaseInContext {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.case.fmt(f)
    }
}

impl Instance for CaseInContext {
    fn kind(&self) -> &'static dyn Kind {
        &Expressions
    }

    fn facts(&self) -> Facts {
        let inputs = self.case.leaves.iter().map(|leaf| (leaf.value_or_zero(), leaf.binding.is_constant())).collect();
        let ops: Vec<&Op> = self.case.expr.ops().collect();
        Facts { size: ops.len() + self.neighbours().count(), ops, inputs, ..Facts::default() }
    }

    fn output(&self, index: usize) -> Option<Output> {
        let Case { expr, .. } = &self.case;
        (index == 0).then(|| Output {
            name: None,
            ty: expr.ty(),
            expected: nominal(expr, &self.case.row()),
            is_written: true,
        })
    }

    fn values(&self, words: &[u64]) -> Option<Vec<Value>> {
        let ty = self.case.expr.ty();
        (words.len() == ty.pieces().len()).then(|| vec![Value::from_words(ty, words)])
    }

    fn judge(&self, _: usize, value: Value, flags: Flags) -> Judgement {
        self.ask(flags, |it| it.judge(value))
    }

    fn rule(&self, failure: &Failure, flags: Flags) -> Rule {
        self.ask(flags, |it| it.rule(failure.value()))
    }

    fn simpler(&self, failure: &Failure, flags: Flags, group: usize) -> Vec<AnyInstance> {
        let mut groups = self.simpler_groups(failure, flags).into_iter().filter(|it| !it.is_empty());
        groups.nth(group).into_iter().flatten().map(|it| Arc::new(it) as AnyInstance).collect()
    }

    fn normal_form(&self, failure: &Failure) -> NormalForm {
        normal_form::of(&self.case, failure.value())
    }

    fn reproducer(&self, finding: &Finding) -> Reproducer {
        let plainer = self.plainer_source(finding.build).filter(|_| finding.evidence.has_plainer_source);
        Reproducer {
            code: reproducer::program(self, finding, plainer),
            ptx: None,
            runs_ptx: false,
            build: finding.build,
        }
    }

    fn values_under(&self, rewrite: &Rewrite, _: usize) -> Vec<Value> {
        rewrite::values_under(&self.case, rewrite)
    }

    fn has_shape(&self, shape: &Pattern) -> bool {
        rewrite::has_shape(&self.case, shape, pattern::through_casts(&self.case.expr))
    }

    fn repeats(&self, failure: &Failure, earlier: &Suspect, extent: &[FailingRange]) -> bool {
        Case::of_instance(earlier.instance.as_ref())
            .is_some_and(|shrunk| repeats::holds((&self.case, failure), (shrunk, &earlier.failure), extent))
    }

    fn obstacle(&self, target: &Target) -> Option<UndecidedReason> {
        let is_lacking = self.neighbours().chain([&self.case]).any(|case| case.expr.ops().any(|op| !target.has(op)));
        is_lacking
            .then_some(UndecidedReason::Lacking)
            .or_else(|| self.ask(target.oracle_flags(), |it| it.widest().err()))
    }

    fn builds_for_blame(&self, runner: &dyn Runner) -> Vec<Build> {
        let when_run = [Build::PTXAS_O0, Build::VOLATILE_OPERANDS].into_iter().filter(|_| runner.runs_code());
        when_run.chain(runner.target().optimises_debug().then_some(Build::PLAIN_DEBUG)).collect()
    }

    fn cost(&self) -> Option<usize> {
        let cases = self.neighbours().chain([&self.case]);
        (!self.has_own_file).then(|| KernelFile::cost(1 + self.kernels_before.len() + self.kernels_after.len(), cases))
    }

    fn neighbour_texts(&self) -> Neighbours {
        let lines = |cases: &Vec<Case>| cases.iter().map(Case::to_string).collect();
        Neighbours {
            before: lines(&self.before),
            after: lines(&self.after),
            kernels_before: self.kernels_before.iter().map(lines).collect(),
            kernels_after: self.kernels_after.iter().map(lines).collect(),
        }
    }

    fn place(&self) -> (usize, usize) {
        (self.kernels_before.iter().map(Vec::len).sum::<usize>() + self.before.len(), 1 + self.neighbours().count())
    }

    fn place_in_code(&self) -> (usize, Option<usize>) {
        let slot: usize = self.before.iter().map(|it| it.expr.ty().pieces().len()).sum();
        (self.kernels_before.len(), Some(slot * source::SLOT_BYTES))
    }

    fn plainer_source(&self, build: Build) -> Option<String> {
        typed_pointers::device_code(self, build)
    }

    fn workarounds(&self, suspect: &Suspect, extent: &[FailingRange], target: &Target) -> Vec<Attempt> {
        workaround::attempts(self, suspect, extent, target)
    }

    fn with_input(&self, leaf: usize, value: Value) -> Option<AnyInstance> {
        Some(self.case.with_leaf(leaf, Leaf::fixed(value, self.case.leaves.get(leaf)?.binding)).into_instance())
    }

    fn extent_records(&self, extent: &[FailingRange]) -> Vec<FailingRangeRecord> {
        extent.iter().map(|it| extent_record::of(it, &self.case)).collect()
    }

    fn read_extent(&self, records: &[FailingRangeRecord]) -> Result<Vec<FailingRange>> {
        extent_record::read(records, &self.case)
    }

    fn headline(&self) -> (String, Vec<String>) {
        (self.case.expression(), self.case.declarations())
    }

    fn subject(&self) -> String {
        format!("`{}`", self.case.as_documented_statements().unwrap_or_else(|| self.case.expression()))
    }

    fn example(&self, failure: &Failure) -> String {
        words::example(&self.case, failure)
    }

    fn allowed(&self, _: usize, flags: Flags) -> String {
        self.ask(flags, |it| it.widest().map_or_else(|doubt| doubt.reason().into(), |set| set.to_string()))
    }

    fn report_parts(&self, finding: &Finding) -> ReportParts {
        words::report_parts(&self.case, finding)
    }
}
