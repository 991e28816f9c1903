//! The one answer to "is this the same bug?".
//!
//! A bug that has rewrites or signs is told by those alone: a failure is that bug if a rewrite gives exactly its wrong
//! value. Other failures are one bug if their normal forms are equal. What was seen of releases, flags, stages and
//! inputs overrules both. In doubt, a failure is new.

use super::matrix;
use super::{Class, Evidence, Example, FailingRange, Failure, Finding, Instance, Sign, Stage, Suspect, Symptom};
use crate::number::{Ty, Value};
use crate::toolchain::Target;
use std::collections::BTreeSet;
use wildmatch::WildMatch;

/// How far a prediction may lie from the wrong value, where an operation with an error bound has a part in it.
const INEXACT_ULPS: u32 = 4;

/// Whether `new` is the bug that `known` stands for.
pub fn is_same_bug(known: &Finding, new: &Finding) -> bool {
    let is_alike = || match known.curated.describes_bug() {
        true if is_predicted_by(known, new.instance.as_ref(), &new.failure) => is_wrong_where_predicted(known, new),
        true => has_sign(known, new.instance.as_ref(), &new.failure, &new.evidence),
        false => has_normal_form_of(known, new),
    };
    !is_ruled_out(known, new) && (crashes_alike(known, &new.target, &new.failure) || is_alike())
}

/// Whether the bug gives this very failure of a case, which need not have been shrunk. The target is the one that it was
/// seen with, if that is known.
pub fn explains(known: &Finding, instance: &dyn Instance, failure: &Failure, target: Option<&Target>) -> bool {
    let may_be_there = |target: &Target| {
        let cell = known.cell(&target.toolkit.version, &target.arch.to_string());
        has_flags_for(known, target) && cell.is_none_or(|it| it.status != matrix::Presence::Absent)
    };
    target.is_none_or(may_be_there)
        && (is_predicted_by(known, instance, failure) || target.is_some_and(|it| crashes_alike(known, it, failure)))
}

/// Whether a search may put a suspect down to a finding of its own run, and so need not shrink it. `shrunk` is one of the
/// failures that led to the finding. Where no rewrite tells, it is enough that the suspect holds that one.
pub fn is_repeat(found: &Finding, shrunk: &Suspect, extent: &[FailingRange], new: &Suspect) -> bool {
    // A suspect names its first failing build, so one that failed earlier than the other is no repeat of it.
    shrunk.build <= new.build
        && shrunk.failure.is_like(&new.failure)
        && new.instance.repeats(&new.failure, shrunk, extent)
        && !predicts(found, shrunk.instance.as_ref(), &shrunk.failure)
}

/// Whether the bug's rewrites or signs take in a shrunk failure.
pub fn is_described_by(known: &Finding, instance: &dyn Instance, failure: &Failure) -> bool {
    predicts(known, instance, failure) || has_sign(known, instance, failure, &Evidence::default())
}

impl dyn Instance {
    /// `None` unless the failure is a wrong value.
    pub fn symptom(&self, failure: &Failure) -> Option<Symptom> {
        Some(Symptom::of(self.output(failure.output())?.expected, failure.value()?))
    }
}

/// By a rewrite, or by being one of the bug's own cases in any spelling, with its inputs and its wrong value.
fn is_predicted_by(known: &Finding, instance: &dyn Instance, failure: &Failure) -> bool {
    let inputs = |it: &dyn Instance| BTreeSet::from_iter(it.facts().inputs.iter().map(|it| (it.0.bits, it.1)));
    let is_own = |it: Example| {
        it.failure.value() == failure.value()
            && it.failure.is_like(failure)
            && (it.instance.facts().ops.len() + inputs(instance).len() > 0 || it.instance.is_same(instance))
            && inputs(it.instance.as_ref()) == inputs(instance)
            && it.instance.facts().ops == instance.facts().ops
            && it.instance.normal_form(failure) == instance.normal_form(failure)
    };
    predicts(known, instance, failure) || known.examples().any(is_own)
}

/// Whether a rewrite gives the wrong value.
pub fn predicts(known: &Finding, instance: &dyn Instance, failure: &Failure) -> bool {
    let &Failure::WrongValue { output, value } = failure else { return false };
    let rewrites = known.curated.rewrites.iter();
    let rewrites = rewrites.filter(|it| it.constructs.is_empty() || instance.facts().has_all(&it.constructs));
    rewrites.flat_map(|it| instance.values_under(it, output)).any(|predicted| {
        let Some(right) = instance.output(output).and_then(|it| it.expected) else { return predicted.is_like(value) };
        let is_near = || {
            Class::of(predicted) == Class::of(value)
                && value.ulps_from(predicted).is_some_and(|it| it <= INEXACT_ULPS)
                && predicted.ulps_from(right).is_none_or(|it| it > 2 * INEXACT_ULPS)
                && instance.facts().ops.iter().any(|op| !op.is_exact())
        };
        // Where both are NaNs, it is the sign that is wrong.
        let has_sign = !right.is_like(value) || predicted.is_negative() == value.is_negative();
        (predicted.is_like(value) && has_sign) || is_near()
    })
}

/// One input says little where the result is a truth value. The rewrites must then make the result wrong at both ends of
/// each range that it was seen to be wrong in.
fn is_wrong_where_predicted(known: &Finding, new: &Finding) -> bool {
    let is_flipped = |leaf: usize, input: Value| {
        let Some(instance) = new.instance.with_input(leaf, input) else { return true };
        let Some(right) = instance.output(0).and_then(|it| it.expected) else { return true };
        is_predicted_by(known, instance.as_ref(), &Failure::wrong(Value::from_bits(Ty::Bool, right.bits ^ 1)))
    };
    new.failure.value().is_none_or(|it| it.ty != Ty::Bool)
        || new.instance.is_same(known.instance.as_ref())
        || new.extent.iter().all(|it| is_flipped(it.leaf, it.range.0) && is_flipped(it.leaf, it.range.1))
}

pub fn has_sign(known: &Finding, instance: &dyn Instance, failure: &Failure, code: &Evidence) -> bool {
    // Miscompiled code may fault where it gave a wrong value, but the compiler must fail with the same message.
    let fails_alike =
        if known.failure.is_to_compile() { known.failure.is_like(failure) } else { !failure.is_to_compile() };
    let shows = |sign: &Sign| {
        let is_quoted =
            |it: &String| code.ptx.iter().chain(&code.machine_code).any(|line| WildMatch::new(it).matches(line));
        instance.facts().has_all(&sign.constructs)
            && !sign.without.chunks(1).any(|it| instance.facts().has_all(it))
            && sign.instructions.iter().all(is_quoted)
            && sign.shape.as_ref().map_or(!sign.constructs.is_empty(), |shape| instance.has_shape(shape))
    };
    fails_alike && known.curated.signs.iter().any(shows)
}

/// Whether the same ptxas crashes at the same instruction.
fn crashes_alike(known: &Finding, target: &Target, failure: &Failure) -> bool {
    let place = failure.no_result().and_then(|it| it.place);
    place.is_some()
        && known.matrix.iter().any(|cell| cell.toolkit == target.toolkit.version && cell.crashes_at == place)
}

fn has_normal_form_of(known: &Finding, new: &Finding) -> bool {
    let form = new.instance.normal_form(&new.failure);
    (known.stage == new.stage || [known.stage, new.stage].contains(&Stage::Undetermined))
        && known.examples().any(|it| it.failure.is_like(&new.failure) && it.instance.normal_form(&it.failure) == form)
        && !fail_on_other_inputs(known, new)
}

/// For two findings in the same operation of one argument: whether one was seen to be right where the other is wrong.
fn fail_on_other_inputs(known: &Finding, new: &Finding) -> bool {
    let ([own], [other]) = (&known.extent[..], &new.extent[..]) else { return false };
    let overlap =
        own.has_failed_on(other.range.0) || own.has_failed_on(other.range.1) || other.has_failed_on(own.range.0);
    let is_wider = own.right.iter().any(|&right| other.takes_in(right));
    known
        .instance
        .facts()
        .only_op()
        .is_some_and(|op| op.params.len() == 1 && new.instance.facts().only_op() == Some(op))
        && !own.is_dense()
        && (is_wider || !overlap)
}

/// A bug that took flags to show is never the cause of a failure of a plain build.
fn has_flags_for(known: &Finding, target: &Target) -> bool {
    known.target.flags.is_empty() || !target.flags.is_empty()
}

fn is_ruled_out(known: &Finding, new: &Finding) -> bool {
    let is_in_cicc = |it: &Finding| matches!(it.stage, Stage::FrontEnd | Stage::Optimiser);
    // A wrong constant that was only read may have come to ptxas as wrong code.
    let is_in_ptxas = |it: &Finding| it.stage == Stage::Ptxas && (it.was_executed() || it.failure.is_to_compile());
    let place = |it: &Finding| it.cell(&new.target.toolkit.version, &new.target.arch.to_string())?.crashes_at;
    matrix::differ(&known.matrix, &new.matrix)
        || !has_flags_for(known, &new.target)
        || (is_in_cicc(known) && is_in_ptxas(new))
        || (is_in_cicc(new) && known.stage == Stage::Ptxas)
        || known.compiles_with.contains(&new.build)
        || place(known).zip(place(new)).is_some_and(|(own, other)| own != other)
}
