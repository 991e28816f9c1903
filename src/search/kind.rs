//! What shrinking, blame and the matrix need to know of a kind of case.

use crate::error::Result;
use crate::expr::oracle::{Flags, Judgement, UndecidedReason};
use crate::expr::reduce::BatchRunner;
use crate::number::Value;
use crate::run::Source;
use crate::toolchain::{Build, Target};

/// What one build gave for one instance.
#[derive(Clone, Copy, Debug)]
pub struct Judged {
    /// Where there are several outputs, the first wrong one, or else the first.
    pub value: Value,
    pub source: Source,
    pub judgement: Judgement,
}

pub type Observed = std::result::Result<Judged, UndecidedReason>;

pub fn judgement_of(observed: &Observed) -> Judgement {
    observed.map_or_else(Judgement::Undecided, |it| it.judgement)
}

pub fn wrong_value(observed: &Observed) -> Option<Value> {
    observed.ok().filter(|it| it.judgement == Judgement::Violation).map(|it| it.value)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Files {
    /// Instances share files where they can, which is many times quicker.
    Shared,
    /// Each is compiled as its reproducer would be.
    OneEach,
}

/// It is implemented by the kind's *instance*: one case with its inputs.
pub trait CaseKind: Clone + PartialEq + Send + Sync {
    /// Each round of shrinking costs a compile, so a slow descent is cut short.
    const MOST_ROUNDS: usize;

    /// Emits, runs and judges each instance in each of its builds, all in one round of compiling.
    fn observe(runner: &BatchRunner, asked: &[(&Self, Vec<Build>)], files: Files) -> Result<Vec<Vec<Observed>>>;

    /// The builds that it is compared in.
    fn builds(&self, target: &Target) -> Vec<Build> {
        target.builds().to_vec()
    }

    /// Why it cannot be judged for a target, as far as that is known without compiling.
    fn obstacle(&self, target: &Target) -> Option<UndecidedReason>;

    /// One group of smaller instances that can be judged, or none past the last. A group is tried only if none in an
    /// earlier one fails.
    fn simpler(&self, flags: Flags, group: usize) -> Vec<Self>;
}
