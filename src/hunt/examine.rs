//! One batch, from trials to counts, suspects and divergences.

use super::divergence::{Comparer, Sighting};
use super::observe::observe;
use super::{Class, Counts, Divergence, Specimen, Symptom};
use crate::cuda::{Backend, Build, Kernel, Outcome, Source};
use crate::error::Result;
use crate::lang::{Binding, Case, Trial, Value};
use crate::ops::Family;
use crate::oracle::{Allowed, Doubt, Flags, Judgement, Liberty, Subject};
use smallvec::SmallVec;
use std::sync::Arc;

/// One case may fail on hundreds of inputs; only those that differ in kind are followed up.
const SUSPECTS_PER_CASE: usize = 6;

/// A violation as a batch showed it, not yet confirmed.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub case: Case,
    pub observed: Value,
    pub symptom: Symptom,
    /// The cases of its kernel, and its own place among them.
    kernel: Arc<[Case]>,
    place: usize,
}

impl Suspect {
    pub fn alone(subject: Subject, observed: Value) -> Suspect {
        let case = subject.case.at(subject.row);
        Suspect { symptom: Symptom::of(&case, observed), kernel: [case.clone()].into(), case, observed, place: 0 }
    }

    /// With those neighbours that are well defined under every liberty, since the others could excuse anything.
    pub fn in_context(&self, flags: Flags) -> Specimen {
        let kept = |cases: &[Case]| {
            cases.iter().filter(|case| Subject::new(case, &case.row(), flags).widest().is_ok()).cloned().collect()
        };
        Specimen {
            before: kept(&self.kernel[..self.place]),
            case: self.case.clone(),
            after: kept(&self.kernel[self.place + 1..]),
        }
    }
}

#[derive(Default)]
pub struct Examined {
    pub counts: Counts,
    pub suspects: Vec<Suspect>,
    pub divergences: Vec<Divergence>,
}

impl Examined {
    pub fn merge(&mut self, other: Examined) {
        self.counts.merge(&other.counts);
        self.suspects.extend(other.suspects);
        self.divergences.extend(other.divergences);
    }
}

/// One result of one build.
#[derive(Clone, Copy)]
pub struct Seen {
    pub build: Build,
    pub source: Source,
    pub value: Value,
    pub judgement: Judgement,
}

pub fn examine(backend: &dyn Backend, trials: Vec<Trial>) -> Result<Examined> {
    examine_watching(backend, trials, &mut |_, _| {})
}

/// `watch` is shown every input with what the builds gave for it.
pub fn examine_watching(
    backend: &dyn Backend,
    trials: Vec<Trial>,
    watch: &mut dyn FnMut(Subject, &[Seen]),
) -> Result<Examined> {
    let flags = backend.target().oracle_flags();
    let mut judge = Judge { flags, examined: Examined::default(), comparer: Comparer::default(), watch };
    let mut prepared: Vec<_> = trials.into_iter().filter_map(|trial| judge.prepare(trial)).collect();
    prepared.sort_by_cached_key(|(trial, _)| (kernel_kind(&trial.case), trial.rows.len() > 1000));
    let (trials, allowed): (Vec<Trial>, Vec<Vec<Allowed>>) = prepared.into_iter().unzip();

    let kinds = trials.chunk_by(|a, b| kernel_kind(&a.case) == kernel_kind(&b.case));
    let kernels: Vec<Kernel> = kinds.flat_map(|kind| kind.chunks(kernel_kind(&kind[0].case).0)).collect();
    let [optimised, debug] = [observe(backend, &kernels, Build::Optimised)?, observe(backend, &kernels, Build::Debug)?];

    let mut outcomes = allowed.iter().zip(optimised.iter().zip(&debug));
    for kernel in kernels {
        for (place, (allowed, (optimised, debug))) in outcomes.by_ref().take(kernel.len()).enumerate() {
            judge.trial(kernel, place, allowed, [optimised, debug]);
        }
    }
    judge.examined.divergences = judge.comparer.into_divergences();
    Ok(judge.examined)
}

/// How many such cases share a kernel, and whether it needs a launch for each row.
fn kernel_kind(case: &Case) -> (usize, bool) {
    let is_long = || case.expr.ops().any(|op| op.family.is_routine() || op.family == Family::Directed);
    let size = if case.is_constant(&case.expr) {
        32
    } else if is_long() {
        8
    } else {
        16
    };
    (size, case.uses(Binding::Parameter))
}

struct Judge<'a> {
    flags: Flags,
    examined: Examined,
    comparer: Comparer,
    watch: &'a mut dyn FnMut(Subject, &[Seen]),
}

impl Judge<'_> {
    /// Drops the inputs that cannot be judged. Undefined behaviour in one case could spoil its whole kernel.
    fn prepare(&mut self, mut trial: Trial) -> Option<(Trial, Vec<Allowed>)> {
        let counts = &mut self.examined.counts;
        let (mut kept, mut first_doubt) = (Vec::with_capacity(trial.rows.len()), None);
        trial.rows.retain(|row| match Subject::new(&trial.case, row, self.flags).allowed(Liberty::AsWritten) {
            Ok(set) => {
                kept.push(Ok(set));
                true
            }
            Err(doubt) => {
                counts.results_undecided.add(*first_doubt.insert(doubt), 1);
                false
            }
        });
        counts.generated += 1;
        if kept.is_empty() {
            counts.undecided.add(first_doubt?, 1);
            return None;
        }
        Some((trial, kept))
    }

    fn trial(&mut self, kernel: Kernel, place: usize, allowed: &[Allowed], outcomes: [&Outcome; 2]) {
        let trial = &kernel[place];
        let missing = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().copied());
        self.examined.counts.compiled +=
            u64::from(missing.clone().filter(|&doubt| doubt == Doubt::CompilerFailed).count() < 2);
        self.examined.counts.needed_gpu += u64::from(missing.clone().any(|doubt| doubt == Doubt::NeedsGpu));
        let (mut last_doubt, mut is_judged, mut kinds) = (missing.max(), false, Vec::new());

        for (index, (row, as_written)) in trial.rows.iter().zip(allowed).enumerate() {
            let subject = Subject::new(&trial.case, row, self.flags);
            let mut seen: SmallVec<[Seen; 2]> = SmallVec::new();
            for (build, results) in
                Build::BOTH.into_iter().zip(outcomes).filter_map(|(build, it)| Some((build, it.as_ref().ok()?)))
            {
                let value = results.values[index];
                let same = seen.first().filter(|earlier| earlier.value == value);
                let judgement =
                    same.map_or_else(|| subject.judge_given(as_written, value), |earlier| earlier.judgement);
                seen.push(Seen { build, source: results.source, value, judgement });
            }
            (self.watch)(subject, &seen);

            let doubt = seen.iter().find_map(|it| it.judgement.doubt());
            if let Some(wrong) = seen.iter().find(|it| it.judgement == Judgement::Violation) {
                self.examined.counts.results_violating += 1;
                self.suspect(subject, wrong.value, kernel, place, &mut kinds);
            } else if doubt.is_some() || seen.is_empty() {
                last_doubt = doubt.or(last_doubt);
                last_doubt.into_iter().for_each(|doubt| self.examined.counts.results_undecided.add(doubt, 1));
                continue;
            } else if seen[0].value != seen[seen.len() - 1].value
                || as_written.as_ref().is_ok_and(|set| set.count() > 1)
            {
                let sightings: SmallVec<[Sighting; 2]> = seen.iter().filter_map(Sighting::of).collect();
                self.examined.counts.results_divergent += u64::from(self.comparer.diverges(subject, &sightings));
            }
            self.examined.counts.results_judged += 1;
            is_judged = true;
        }
        match last_doubt.filter(|_| !is_judged) {
            Some(doubt) => self.examined.counts.undecided.add(doubt, 1),
            None => self.examined.counts.judged += 1,
        }
    }

    fn suspect(
        &mut self,
        subject: Subject,
        observed: Value,
        kernel: Kernel,
        place: usize,
        kinds: &mut Vec<(Symptom, Vec<Class>)>,
    ) {
        if kinds.len() == SUSPECTS_PER_CASE {
            return;
        }
        let suspect = Suspect::alone(subject, observed);
        let kind = (suspect.symptom, subject.row.iter().map(|&value| Class::of(value)).collect());
        if !kinds.contains(&kind) {
            let shared =
                self.examined.suspects.last().filter(|_| !kinds.is_empty()).map(|earlier| earlier.kernel.clone());
            let kernel = shared.unwrap_or_else(|| kernel.iter().map(|trial| trial.case.at(&trial.rows[0])).collect());
            self.examined.suspects.push(Suspect { kernel, place, ..suspect });
            kinds.push(kind);
        }
    }
}
