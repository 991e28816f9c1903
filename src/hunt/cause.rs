//! Decides when two shrunk violations count as one cause: what one fix in the toolkit would remove.
//!
//! Only the toolkit's authors can know that. This goes by the stage, by what the operations do whatever their types
//! and spellings, and for a single operation by the way in which the result is wrong.

use crate::finding::Stage;
use crate::lang::{Case, Value};
use crate::ops::{Family, Op, Syntax};
use crate::oracle;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Nan,
    Infinite,
    Zero,
    Subnormal,
    /// The integer with only its top bit set.
    TopBit,
    Ordinary,
}

impl Class {
    pub fn of(value: Value) -> Class {
        match value {
            _ if value.is_nan() => Class::Nan,
            _ if !value.is_finite() => Class::Infinite,
            _ if value.is_zero() => Class::Zero,
            _ if value.is_subnormal() => Class::Subnormal,
            _ if value.bits == value.ty.sign_bit() => Class::TopBit,
            _ => Class::Ordinary,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symptom {
    NanSign,
    ZeroSign,
    /// NaN or infinity, where the right result is not that.
    NotFinite,
    /// A finite value, where the right result is NaN or infinity.
    Finite,
    Value,
}

impl Symptom {
    pub fn of(case: &Case, observed: Value) -> Symptom {
        let Some(right) = oracle::nominal(&case.expr, &case.row()).filter(|right| right.ty.is_float()) else {
            return Symptom::Value;
        };
        match (Class::of(right), Class::of(observed)) {
            (Class::Nan, Class::Nan) => Symptom::NanSign,
            (Class::Zero, Class::Zero) => Symptom::ZeroSign,

            (_, Class::Nan | Class::Infinite) => Symptom::NotFinite,
            (Class::Nan | Class::Infinite, _) => Symptom::Finite,
            _ => Symptom::Value,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Symptom::NanSign => "nan-sign",
            Symptom::ZeroSign => "zero-sign",

            Symptom::NotFinite => "not-finite",
            Symptom::Finite => "finite",
            Symptom::Value => "value",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub stage: Stage,
    concepts: BTreeSet<&'static str>,
    symptom: Option<Symptom>,
}

/// Operators and the like. Many of them can show one wrong intrinsic, so beside it they say nothing of the cause.
fn is_commonplace(op: &Op) -> bool {
    use Family::*;
    op.syntax != Syntax::Call || matches!(op.family, BitCast | MinMax | Sign | Classification)
}

/// The parts of a compound expression that tell its cause from others.
fn telling_concepts(case: &Case) -> BTreeSet<&'static str> {
    let is_packed = |op: &Op| matches!(op.family, Family::Simd | Family::Dpx);
    let ops = || case.expr.ops();
    let compares_nan = case.expr.op().is_some_and(|root| matches!(root.concept, "compare" | "fdim"))
        && case.row().iter().any(|value| value.is_nan());
    if ops().any(is_packed) {
        // These are built from a few instructions, so what is done with the result matters more than which it is.
        ops().map(|op| if is_packed(op) { op.family.name() } else { op.concept }).collect()
    } else if compares_nan {
        // A range analysis that forgets NaN goes wrong whatever computes the operand.
        ["compare", "nan"].into()
    } else if ops().all(is_commonplace) {
        ops().map(|op| op.concept).collect()
    } else {
        // A chain of conversions has as many spellings as there are rounding modes.
        let concept = |op: &Op| if op.family == Family::Conversion { op.family.name() } else { op.concept };
        ops().filter(|op| !is_commonplace(op)).map(concept).collect()
    }
}

impl Cause {
    pub fn of(case: &Case, observed: Value, stage: Stage) -> Cause {
        match case.expr.only_op() {
            Some(op) => Cause { stage, concepts: [op.concept].into(), symptom: Some(Symptom::of(case, observed)) },
            None => Cause { stage, concepts: telling_concepts(case), symptom: None },
        }
    }

    /// For a stage that was judged without a GPU, and so may be mistaken.
    pub fn is_alike_in_any_stage(&self, other: &Cause) -> bool {
        (&self.concepts, self.symptom) == (&other.concepts, other.symptom)
    }

    /// Fit for a file name.
    pub fn name(&self) -> String {
        let concepts = self.concepts.iter().map(|concept| concept.trim_start_matches('_'));
        concepts.chain(self.symptom.map(Symptom::name)).chain([self.stage.name()]).collect::<Vec<_>>().join("-")
    }
}
