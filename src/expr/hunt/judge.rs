//! Holds the results of one compiled file to the oracle, and counts them.

use super::divergence::Comparer;
use super::{InputClass, PackedFile};
use crate::expr::emit::{Kernel, Outcome};
use crate::expr::lang::{Case, Row, Trial, Value};
use crate::expr::oracle::{AllowedTransform, CaseAtInput, Flags, Judgement, PackedSets, UndecidedReason};
use crate::expr::reduce::CaseInContext;
use crate::finding::{Counts, Examined, Suspect, Symptom};
use crate::run::{Settled, Source, require_control};
use crate::toolchain::Build;
use crate::verdict::{Conclusion, Observations};
use smallvec::SmallVec;
use std::cell::Cell;

/// One case may fail on hundreds of inputs; only those that differ in kind are followed up.
const SUSPECTS_PER_TREE: usize = 6;
const SUSPECTS_PER_OPERATION: usize = 32;

/// One result of one build.
#[derive(Clone, Copy)]
pub struct Seen {
    pub build: Build,
    pub source: Source,
    pub value: Value,
    pub judgement: Judgement,
}

pub(super) struct Judge<'a> {
    flags: Flags,
    counts: Counts,
    comparer: Comparer,
    watch: &'a mut dyn FnMut(CaseAtInput, &[Seen]),
}

impl<'a> Judge<'a> {
    pub fn new(flags: Flags, counts: Counts, watch: &'a mut dyn FnMut(CaseAtInput, &[Seen])) -> Judge<'a> {
        Judge { flags, counts, comparer: Comparer::default(), watch }
    }

    /// Undefined behaviour in one case could spoil its whole kernel. Gives what is allowed for the rows that stay.
    pub fn keep_judgeable_rows(&mut self, Trial { case, rows }: &mut Trial) -> PackedSets {
        let mut allowed = PackedSets::with_capacity(case.expr.ty(), rows.len());
        let mut row = Row::new();
        let is_kept = |&index: &usize| {
            rows.read(index, &mut row);
            let set = CaseAtInput::new(case, &row, self.flags).allowed(AllowedTransform::AsWritten);
            set.map(|set| allowed.push(&set)).map_err(|it| self.counts.results_undecided.add(it, 1)).is_ok()
        };
        let mut kept: Vec<usize> = (0..rows.len()).collect();
        kept.retain(is_kept);
        rows.keep(&kept);
        allowed
    }

    pub fn file(mut self, kernels: &[Kernel], allowed: &[PackedSets], builds: &[(Build, Vec<Outcome>)]) -> Examined {
        let places = kernels.iter().enumerate().flat_map(|(kernel, it)| (0..it.len()).map(move |at| (kernel, at)));
        let (mut suspects, mut file) = (Vec::new(), None);
        for (index, (place, allowed)) in places.zip(allowed).enumerate() {
            let outcomes: SmallVec<[_; 4]> = builds.iter().map(|(build, all)| (*build, &all[index])).collect();
            for suspect in self.trial(&kernels[place.0][place.1], allowed, &outcomes) {
                let cases = |kernel: &Kernel| kernel.iter().map(|trial| trial.case.at(&trial.rows.at(0))).collect();
                let file = file.get_or_insert_with(|| PackedFile::new(kernels.iter().map(cases)));
                let surroundings =
                    Some(CaseInContext::surroundings(suspect.instance.clone(), file.clone(), place, self.flags));
                suspects.push(Suspect { surroundings, ..suspect });
            }
        }
        Examined { counts: self.counts, suspects, divergences: self.comparer.found }
    }

    fn trial(&mut self, trial: &Trial, allowed: &PackedSets, outcomes: &[(Build, &Outcome)]) -> Vec<Suspect> {
        let missing = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().err().copied());
        let refusals = missing
            .clone()
            .filter(|doubt| matches!(doubt, UndecidedReason::CompilerFailed | UndecidedReason::Lacking))
            .count();
        self.counts.generated += 1;
        self.counts.compiled += u64::from(refusals < outcomes.len());
        self.counts.needed_gpu += u64::from(missing.clone().any(|doubt| doubt == UndecidedReason::NeedsGpu));
        let (mut last_doubt, mut is_judged, mut suspects) = (missing.max(), false, Followed::default());
        let compares_unbounded = CaseAtInput::new(&trial.case, &[], self.flags).is_complex_without_bound();
        let optimised = outcomes.iter().find(|(build, _)| *build == Build::OPTIMISED);
        let missing =
            |row| optimised.and_then(|(_, it)| it.as_ref().map_or_else(|why| Some(*why), |it| it.has(row).err()));

        let mut row = Row::new();
        for (index, as_written) in allowed.iter().map(Ok).enumerate() {
            trial.rows.read(index, &mut row);
            let subject = CaseAtInput::new(&trial.case, &row, self.flags);
            let mut seen: SmallVec<[Seen; 4]> = SmallVec::new();
            // The builds mostly agree, and judging is slow.
            let last = Cell::new(None);
            let mut need_controls: SmallVec<[bool; 4]> = SmallVec::new();
            for (build, results) in outcomes.iter().filter_map(|(build, it)| Some((*build, it.as_ref().ok()?))) {
                let judge = |value| match last.get() {
                    Some((same, judgement)) if same == value => judgement,
                    _ => {
                        let judgement = subject.judge_given(&as_written, value);
                        last.set(Some((value, judgement)));
                        judgement
                    }
                };
                let Ok(Settled { result: value, judgement }) = results.judged(index, judge) else { continue };
                seen.push(Seen { build, source: results.source, value, judgement });
                need_controls.push(results.caveats.needs_control());
            }
            // One that lacks its control here is followed up, and gets it then.
            let wrong = seen.iter().find(|it| it.judgement == Judgement::Violation);
            wrong.into_iter().for_each(|it| suspects.consider(trial.case.at(&row), it.value, it.build));
            require_control(seen.iter_mut().map(|it| &mut it.judgement).zip(need_controls));
            (self.watch)(subject, &seen);

            let judgements: SmallVec<[Judgement; 4]> = seen.iter().map(|it| it.judgement).collect();
            let diverge = || {
                let may_differ = compares_unbounded
                    || seen.iter().any(|it| it.value != seen[0].value)
                    || as_written.is_ok_and(|set| set.count() > 1);
                let comparable = || {
                    seen.iter()
                        .copied()
                        .filter(|it| it.judgement.comparable().is_some())
                        .collect::<SmallVec<[Seen; 4]>>()
                };
                may_differ && self.comparer.diverges(subject, &comparable())
            };
            match (Observations { judgements: &judgements, missing: missing(index), compares_unbounded })
                .conclude(diverge)
            {
                Conclusion::Undecided(doubt) => {
                    self.counts.results_undecided.add(doubt, 1);
                    last_doubt = Some(doubt);
                    continue;
                }
                Conclusion::Violation => self.counts.results_violating += 1,
                Conclusion::Divergent => self.counts.results_divergent += 1,
                Conclusion::Conforming => {}
            }
            self.counts.results_judged += 1;
            is_judged = true;
        }
        match last_doubt.filter(|_| !is_judged) {
            Some(doubt) => self.counts.undecided.add(doubt, 1),
            None => self.counts.judged += 1,
        }
        suspects.suspects
    }
}

/// The failures of one case that are followed up.
#[derive(Default)]
pub(super) struct Followed {
    pub suspects: Vec<Suspect>,
    kinds: Vec<(Symptom, Vec<InputClass>)>,
}

impl Followed {
    pub fn consider(&mut self, case: Case, observed: Value, build: Build) {
        if self.kinds.len() < if case.expr.only_op().is_some() { SUSPECTS_PER_OPERATION } else { SUSPECTS_PER_TREE } {
            let kind = (case.symptom(observed), InputClass::of_inputs(&case));
            if !self.kinds.contains(&kind) {
                self.kinds.push(kind);
                self.suspects.push(case.into_suspect(observed, build));
            }
        }
    }
}
