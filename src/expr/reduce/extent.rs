//! Tries other values for each leaf of a failure: to move it to its simplest input, and to find what it covers.
//!
//! A single operation may have two bugs. So its input moves only where the failure plainly goes on: along a range
//! that is wrong throughout, within a class such as the ties, or along a leaf that hardly matters.

use super::CaseInContext;
use super::probes::Probes;
use super::simpler::is_judgeable;
use crate::error::Result;
use crate::expr::emit::{Outcome, Request, answers};
use crate::expr::generate::{edges, inputs};
use crate::expr::hunt::InputClass;
use crate::expr::lang::case_file::as_stored;
use crate::expr::lang::{Case, Leaf, Trial, Value};
use crate::expr::oracle::{CaseAtInput, Flags, Judgement, UndecidedReason};
use crate::finding::{FailingRange, Failure, Instance, Suspect};
use crate::ops::Group;
use crate::run::{Rounds, Settled};
use crate::toolchain::Build;
use std::sync::Arc;

const MOST_MOVES: usize = 4;
const MOST_NARROWINGS: usize = 5;
const CASES_PER_KERNEL: usize = 32;
/// More separate ranges than this are one bug that comes and goes, rather than several.
const SCATTERED: usize = 4;

struct WrongCase {
    instance: CaseInContext,
    build: Build,
    observed: Value,
}

/// A failure with what is known of each leaf's other values. One that needs a file to itself is not probed.
struct Probed {
    failure: WrongCase,
    probes: Vec<Probes>,
    /// As they were before the ends were narrowed, which crowds values around them and so would skew the counts.
    unbiased: Option<Vec<FailingRange>>,
}

struct Question<'a> {
    failure: &'a WrongCase,
    leaf: usize,
    values: Vec<Value>,
}

/// How many values of a leaf are worth trying in a round. A runtime leaf takes no further compiling.
fn allowance(failure: &WrongCase, leaf: usize) -> usize {
    let case = &failure.instance.case;
    match case.expr.only_op() {
        _ if !case.leaves[leaf].binding.is_constant() => 1000,
        _ if failure.instance.neighbours().next().is_some() => 24,
        _ if case.expr.ops().any(|op| matches!(op.group, Group::Complex | Group::Float128)) => 24,
        Some(op) if !op.family.is_routine() && op.group == Group::BuiltIn => 600,
        _ => 120,
    }
}

impl Question<'_> {
    fn case(&self, value: Value) -> Case {
        let case = &self.failure.instance.case;
        case.with_leaf(self.leaf, Leaf::fixed(value, case.leaves[self.leaf].binding))
    }

    /// With the number of the trial and of the row that answer each value.
    fn request(&self) -> (Request, Vec<(usize, usize)>) {
        let (instance, count) = (&self.failure.instance, self.values.len());
        let cases = self.values.iter().map(|&value| self.case(value));
        let (kernels, places) = if !instance.case.leaves[self.leaf].binding.is_constant() {
            let mut kernels = instance.kernels();
            kernels[0][instance.place().0].rows = cases.map(|case| case.row()).collect();
            (kernels, (0..count).map(|row| (instance.place().0, row)).collect())
        } else if instance.neighbours().next().is_none() {
            let trials: Vec<Trial> = cases.map(Trial::single).collect();
            (trials.chunks(CASES_PER_KERNEL).map(<[_]>::to_vec).collect(), (0..count).map(|trial| (trial, 0)).collect())
        } else {
            let size = instance.neighbours().count() + 1;
            let places = (0..count).map(|kernel| (kernel * size + instance.place().0, 0));
            (cases.flat_map(|case| instance.with_case(case).kernels()).collect(), places.collect())
        };
        (Request { kernels, build: self.failure.build }, places)
    }

    fn probes(&self, places: &[(usize, usize)], outcomes: &[Outcome], flags: Flags) -> Vec<(Value, Option<Value>)> {
        let symptom = self.failure.instance.case.symptom(self.failure.observed);
        let probe = |(&value, &(trial, row)): (&Value, &(usize, usize))| {
            let (case, results) = (self.case(value), outcomes[trial].as_ref().ok()?);
            let Settled { result, judgement, .. } =
                results.judged(row, |it| CaseAtInput::new(&case, &case.row(), flags).judge(it)).ok()?;
            let is_alike = judgement == Judgement::Violation && case.symptom(result) == symptom;
            // Where no bound is published, a finite result is as right as can be known.
            judgement
                .doubt()
                .is_none_or(|doubt| doubt == UndecidedReason::NoBound)
                .then_some((value, is_alike.then_some(result)))
        };
        self.values.iter().zip(places).filter_map(probe).collect()
    }
}

/// Asks, in one round, about the values that `choose` gives for each leaf of the chosen items.
fn probe(rounds: &Rounds, items: &mut [&mut Probed], choose: impl Fn(&Probed, usize) -> Vec<Value>) -> Result<()> {
    let (mut owners, mut questions, flags) = (Vec::new(), Vec::new(), rounds.runner.target().oracle_flags());
    for (index, item) in items.iter().enumerate() {
        for leaf in 0..item.probes.len() {
            let all = Question { failure: &item.failure, leaf, values: Vec::new() };
            let values = choose(item, leaf).into_iter().filter(|&value| is_judgeable(&all.case(value), flags));
            let question = Question { values: values.collect(), ..all };
            if !question.values.is_empty() {
                owners.push((index, leaf));
                questions.push(question);
            }
        }
    }
    let (requests, places): (Vec<_>, Vec<_>) = questions.iter().map(Question::request).unzip();
    let answered = questions.iter().zip(places).zip(answers(rounds, &requests)?);
    let found: Vec<_> = answered.map(|((it, places), outcomes)| it.probes(&places, &outcomes, flags)).collect();
    owners.into_iter().zip(found).for_each(|((index, leaf), found)| items[index].probes[leaf].add(found));
    Ok(())
}

/// Values from `from` towards `to`, or in its direction: closely spaced at first, then ever further apart.
fn steps_from(from: Value, to: i128) -> impl Iterator<Item = Value> {
    let steps = (0..64).flat_map(|power| [1i128 << power, 3 << power]);
    let room = to - from.rank();
    steps.filter(move |&step| step < room.abs()).filter_map(move |step| from.stepped(step * room.signum()))
}

fn first_values(item: &Probed, leaf: usize) -> Vec<Value> {
    let (case, most) = (&item.failure.instance.case, allowance(&item.failure, leaf));
    let (own, (usual, is_closed)) = (case.leaves[leaf].value_or_zero(), inputs::candidates(case, leaf));
    if is_closed {
        return usual.to_vec();
    }
    let rounder = (1..own.ty.width())
        .step_by(3)
        .map(|cut| Value::from_bits(own.ty, own.bits >> cut << cut))
        .filter(|it| it.is_encoded());
    let near = edges::around(own).chain([own.negated()]).chain(rounder);
    let all = edges::distinct(edges::special(own.ty).iter().copied().chain(near).chain(usual.iter().copied()));
    all.into_iter().take(most).collect()
}

/// The special values come first, then the others by the length of their text.
fn intricacy(value: Value) -> (usize, u128) {
    let length = || 100 + 2 * (value.exact_text().len() + usize::from(value.is_negative()));
    (edges::special(value.ty).iter().position(|&special| special == value).unwrap_or_else(length), value.bits)
}

impl Probed {
    fn new(failure: WrongCase) -> Probed {
        let known = |leaf: &Leaf| Probes(vec![(leaf.value_or_zero(), Some(failure.observed))]);
        let leaves = failure.instance.case.leaves.iter().filter(|_| !failure.instance.has_own_file);
        Probed { probes: leaves.map(known).collect(), unbiased: None, failure }
    }

    fn own(&self, leaf: usize) -> Value {
        self.failure.instance.case.leaves[leaf].value_or_zero()
    }

    /// Whether the failure at `value` is the case's own, and not another bug of the same operation.
    fn goes_on_at(&self, reach: &FailingRange, value: Value) -> bool {
        let Some(op) = self.failure.instance.case.expr.only_op() else { return true };
        let class = InputClass::of(op, self.own(reach.leaf));
        let is_like = match (class, InputClass::of(op, value)) {
            (InputClass::Plain(_), InputClass::Plain(_)) => {
                let is_like = |(first, _): &&(Value, Value)| {
                    first.is_negative() == reach.range.0.is_negative()
                        && matches!(InputClass::of(op, *first), InputClass::Plain(_))
                };
                reach.other_ranges.iter().filter(is_like).count() >= SCATTERED
            }
            (own, other) => own == other,
        };
        is_like || reach.is_dense() || reach.adjoins(value)
    }

    /// The same failure with the first leaf made simpler that can be.
    fn moved(&self) -> Option<WrongCase> {
        self.probes.iter().enumerate().find_map(|(leaf, probes)| {
            let (reach, case) = (probes.reach(leaf, self.own(leaf)), &self.failure.instance.case);
            let wrong = probes.0.iter().filter_map(|&(value, result)| Some((value, result?)));
            let (value, observed) = wrong
                .filter(|(value, _)| self.goes_on_at(&reach, *value))
                .min_by_key(|(value, _)| intricacy(*value))?;
            let simpler = case.with_leaf(leaf, Leaf::fixed(value, case.leaves[leaf].binding));
            (simpler != *case).then(|| WrongCase {
                instance: self.failure.instance.with_case(simpler),
                observed,
                ..self.failure
            })
        })
    }

    fn extent(&self) -> Vec<FailingRange> {
        let reach = |(leaf, probes): (usize, &Probes)| {
            let reach = probes.reach(leaf, self.own(leaf));
            let is_own = |value: &Value| self.goes_on_at(&reach, *value);
            let wrong = probes.0.iter().filter(|(value, wrong)| wrong.is_some() && is_own(value)).count();
            let other_ranges = reach.other_ranges.iter().copied().filter(|(first, last)| is_own(first) || is_own(last));
            let is_telling = !reach.is_dense() && self.failure.instance.case.expr.only_op().is_some();
            let other_ranges = other_ranges.take(if is_telling { usize::MAX } else { SCATTERED }).collect();
            FailingRange { wrong, other_ranges, ..reach.clone() }
        };
        let Some(unbiased) = &self.unbiased else {
            return self.probes.iter().enumerate().map(reach).filter(|reach| reach.tried > 1).collect();
        };
        let narrowed = |it: &FailingRange| {
            let FailingRange { range, right, .. } = self.probes[it.leaf].reach(it.leaf, self.own(it.leaf));
            FailingRange { range, right, ..it.clone() }
        };
        unbiased.iter().map(narrowed).collect()
    }
}

/// Moves each failure to its simplest input.
fn settle(rounds: &Rounds, failures: Vec<WrongCase>) -> Result<Vec<Probed>> {
    let mut items: Vec<Probed> = failures.into_iter().map(Probed::new).collect();
    let mut moving: Vec<&mut Probed> = items.iter_mut().collect();
    for moves in 0..=MOST_MOVES {
        probe(rounds, &mut moving, first_values)?;
        moving.retain_mut(|item| {
            let Some(moved) = item.moved().filter(|_| moves < MOST_MOVES) else { return false };
            **item = Probed::new(moved);
            true
        });
    }
    Ok(items)
}

/// Narrows the gaps at the ends of each leaf's range.
fn sharpen(rounds: &Rounds, items: &mut [&mut Probed]) -> Result<()> {
    let between = |item: &Probed, leaf: usize| {
        let Some(reach) = item.extent().into_iter().find(|reach| reach.leaf == leaf) else { return Vec::new() };
        let count = allowance(&item.failure, leaf).min(400) as i128 / 4;
        // The ranks of a 128-bit type are too far apart to step through.
        let is_open = !reach.is_dense()
            && reach.range.0.ty.bytes() <= 8
            && !inputs::candidates(&item.failure.instance.case, leaf).1;
        let inside = |(wrong, right): (Value, Value)| {
            let even = (1..count).filter_map(move |i| wrong.stepped((right.rank() - wrong.rank()) * i / count));
            let ends = [steps_from(wrong, right.rank()), steps_from(right, wrong.rank())];
            ends.into_iter().flat_map(move |steps| steps.take(count as usize / 2)).chain(even)
        };
        edges::distinct(reach.gaps().filter(|_| is_open).flat_map(inside))
    };
    items.iter_mut().for_each(|item| item.unbiased = Some(item.extent()));
    (0..MOST_NARROWINGS).try_for_each(|_| probe(rounds, items, between))
}

/// As [`Kind::extents`](crate::finding::Kind::extents). What gives no result is not probed.
pub fn extents(
    rounds: &Rounds,
    suspects: &mut [Suspect],
    is_wanted: &mut dyn FnMut(&Suspect) -> bool,
) -> Result<Vec<Option<Vec<FailingRange>>>> {
    let wrong_case = |(index, it): (usize, &Suspect)| {
        // Its leaves are numbered as they will be when it is read back.
        let instance = it.instance.as_a::<CaseInContext>()?;
        let instance = instance.with_neighbours(|_, case| Some(as_stored(case))).with_case(as_stored(&instance.case));
        let instance = CaseInContext { has_own_file: instance.needs_other_kernels(), ..instance };
        Some((index, WrongCase { instance, build: it.build, observed: it.failure.value()? }))
    };
    let (indices, failures): (Vec<usize>, Vec<WrongCase>) = suspects.iter().enumerate().filter_map(wrong_case).unzip();
    let mut probed = settle(rounds, failures)?;
    for (&index, Probed { failure, .. }) in indices.iter().zip(&probed) {
        (suspects[index].instance, suspects[index].failure) =
            (Arc::new(failure.instance.clone()), Failure::wrong(failure.observed));
    }
    let mut extents: Vec<_> = suspects.iter().map(|it| is_wanted(it).then(Vec::new)).collect();
    let (indices, mut wanted): (Vec<usize>, Vec<_>) =
        indices.into_iter().zip(&mut probed).filter(|(index, _)| extents[*index].is_some()).unzip();
    sharpen(rounds, &mut wanted)?;
    indices.into_iter().zip(wanted).for_each(|(index, it)| extents[index] = Some(it.extent()));
    Ok(extents)
}
