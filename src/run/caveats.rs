//! The rules that keep an interpreted result from accusing or clearing falsely.

use crate::verdict::{Judgement, UndecidedReason};
use std::sync::Arc;

/// Something that a GPU is free to choose, and that the interpreter chose otherwise in a further run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// What registers and memory hold before they are written.
    Junk,
    /// The order in which diverged lanes and warps run.
    Order,
    /// The error of `MUFU`.
    Approximation,
}

/// What comes with an interpreted result of the type `T`. A result from anywhere else has nothing here.
#[derive(Clone, Debug, PartialEq)]
pub struct Caveats<T> {
    /// What the further runs gave, where that was not the same.
    pub others: Vec<(Choice, T)>,
    /// The forms that were executed, and that have not been held against a GPU.
    pub uncalibrated: Arc<[String]>,
    /// Whether a uniform register was given a value on which the lanes of its warp differed.
    pub lanes_differed: bool,
    /// How many of the case's inputs were run, where there was no time for all.
    pub inputs_run: Option<usize>,
}

impl<T> Default for Caveats<T> {
    fn default() -> Self {
        Caveats { others: Vec::new(), uncalibrated: Arc::default(), lanes_differed: false, inputs_run: None }
    }
}

/// The one judgement of all runs.
pub struct Settled<T> {
    /// That of the run which decided.
    pub result: T,
    pub judgement: Judgement,
}

impl<T> Caveats<T> {
    pub fn map<U>(&self, change: impl Fn(&T) -> U) -> Caveats<U> {
        let others = self.others.iter().map(|(choice, other)| (*choice, change(other))).collect();
        Caveats {
            others,
            uncalibrated: self.uncalibrated.clone(),
            lanes_differed: self.lanes_differed,
            inputs_run: self.inputs_run,
        }
    }

    pub fn needs_control(&self) -> bool {
        !self.uncalibrated.is_empty()
    }

    /// Whether a part of the result changes with a choice.
    pub fn depends_on<U: PartialEq>(&self, choice: Choice, first: &T, part: impl Fn(&T) -> U) -> bool {
        self.others.iter().any(|(own, other)| *own == choice && part(other) != part(first))
    }

    /// Right code is right with any junk, and in the order that a GPU takes, so a run that is wrong in either decides.
    /// The other order and the errors of `MUFU` that are tried may be those of no GPU, so they only raise a doubt.
    pub fn settle<U: PartialEq>(
        &self,
        first: U,
        part: impl Fn(&T) -> U,
        judge: impl Fn(&U) -> Judgement,
    ) -> Settled<U> {
        let (judgement, mut doubt, mut wrong) = (judge(&first), None, None);
        for (choice, other) in self.others.iter().map(|(choice, it)| (*choice, part(it))).filter(|it| it.1 != first) {
            match (choice, judge(&other)) {
                (Choice::Junk, own) => wrong = wrong.or((own == Judgement::Violation).then_some(other)),
                (_, own) if own.verdict() == judgement.verdict() => {}
                (Choice::Order, _) if judgement == Judgement::Violation => {}
                (Choice::Order, _) => doubt = Some(UndecidedReason::OrderOfLanes),
                (Choice::Approximation, _) => doubt = doubt.or(Some(UndecidedReason::ErrorOfChip)),
            }
        }
        let (result, judgement) = match (wrong, doubt) {
            (_, Some(doubt)) => (first, Judgement::Undecided(judgement.doubt().unwrap_or(doubt))),
            (Some(wrong), None) if judgement != Judgement::Violation => (wrong, Judgement::Violation),
            _ => (first, judgement),
        };
        Settled { result, judgement }
    }
}

/// Takes the judgements of one case's builds, each with whether it `needs_control`. A mistake of the interpreter could
/// make all of them wrong, so their violations stand only if one build is right, or is wrong without such a form.
pub fn require_control<'a>(builds: impl IntoIterator<Item = (&'a mut Judgement, bool)>) {
    let mut open = Vec::new();
    for (judgement, needs_control) in builds {
        match judgement {
            Judgement::Violation if needs_control => open.push(judgement),
            Judgement::Violation | Judgement::Allowed(_) => return,
            Judgement::Undecided(_) => {}
        }
    }
    open.into_iter().for_each(|it| *it = Judgement::Undecided(UndecidedReason::Uncalibrated));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::AllowedTransform;

    const RIGHT: Judgement = Judgement::Allowed(AllowedTransform::AsWritten);
    const WRONG: Judgement = Judgement::Violation;

    #[test]
    fn any_junk_accuses_but_another_order_or_error_only_raises_a_doubt() {
        use {Choice::*, Judgement::Undecided, UndecidedReason::*};
        // Even numbers are right.
        let judge = |it: &u8| if it.is_multiple_of(2) { RIGHT } else { WRONG };
        for (first, others, wanted) in [
            (0, vec![], (0, RIGHT)),
            (0, vec![(Junk, 2), (Order, 4), (Approximation, 6)], (0, RIGHT)),
            (0, vec![(Junk, 1)], (1, WRONG)),
            (1, vec![(Junk, 0)], (1, WRONG)),
            (1, vec![(Approximation, 3), (Approximation, 5)], (1, WRONG)),
            (1, vec![(Approximation, 3), (Approximation, 2)], (1, Undecided(ErrorOfChip))),
            (0, vec![(Approximation, 1)], (0, Undecided(ErrorOfChip))),
            (1, vec![(Order, 0)], (1, WRONG)),
            (0, vec![(Order, 1)], (0, Undecided(OrderOfLanes))),
        ] {
            let it = Caveats { others, ..Caveats::default() }.settle(first, |it| *it, judge);
            assert_eq!((it.result, it.judgement), wanted);
        }
    }

    #[test]
    fn a_violation_in_an_uncalibrated_form_needs_another_build_to_decide() {
        let doubt = Judgement::Undecided(UndecidedReason::Uncalibrated);
        for (other, needs_control, wanted) in
            [(RIGHT, true, WRONG), (WRONG, false, WRONG), (WRONG, true, doubt), (doubt, false, doubt)]
        {
            let (mut own, mut other) = (WRONG, other);
            require_control([(&mut own, true), (&mut other, needs_control)]);
            assert_eq!(own, wanted);
        }
    }
}
