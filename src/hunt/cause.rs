//! Decides when two shrunk violations count as one cause: what one fix in the toolkit would remove.
//!
//! Only the toolkit's authors can know that. This goes by the stage, by what the operations do whatever their types
//! and spellings, and for a single operation by the way in which the result is wrong.

use crate::finding::Stage;
use crate::lang::{Case, Value};
use crate::ops::Op;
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
    Sign,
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
            _ if observed == right.negated() => Symptom::Sign,
            (_, Class::Nan | Class::Infinite) => Symptom::NotFinite,
            (Class::Nan | Class::Infinite, _) => Symptom::Finite,
            _ => Symptom::Value,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Symptom::NanSign => "nan-sign",
            Symptom::ZeroSign => "zero-sign",
            Symptom::Sign => "sign",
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

/// How much an operation says about where a fault lies. A wrong intrinsic can be shown by many operators around it.
fn specificity(op: &Op) -> u8 {
    use crate::ops::Family::*;
    match op.family {
        Integer | Comparison | Logic | Cast | Arithmetic | BitCast | MinMax | Sign | Classification => 0,
        _ => 1,
    }
}

impl Cause {
    pub fn of(case: &Case, observed: Value, stage: Stage) -> Cause {
        let most = case.expr.ops().map(specificity).max();
        let concepts = case.expr.ops().filter(|op| Some(specificity(op)) == most).map(|op| op.concept).collect();
        Cause { stage, concepts, symptom: case.expr.only_op().map(|_| Symptom::of(case, observed)) }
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
