//! Arguments for which the documents say more, or less, than the bound does.
//!
//! A NaN reference needs no entry: every function documents its domain errors and its NaN arguments.

#[derive(Clone, Copy)]
pub struct Special {
    pub when: &'static str,
    pub applies: fn(&[f64]) -> bool,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The reference itself, whatever the bound.
    Exact,
    /// A zero may have either sign.
    EitherZero,
    /// Nothing is promised.
    Unspecified,
    /// The reference would take minutes.
    TooCostly,
    /// Either zero, or NaN for an infinite first argument; a fold may give the true result instead.
    Underflows,
    /// At least one part of a complex result is infinite.
    Infinite,
}

impl Special {
    pub const fn exact(when: &'static str, applies: fn(&[f64]) -> bool) -> Special {
        Special { when, applies, outcome: Outcome::Exact }
    }

    pub const fn either_zero(when: &'static str, applies: fn(&[f64]) -> bool) -> Special {
        Special { when, applies, outcome: Outcome::EitherZero }
    }

    pub const fn unspecified(when: &'static str, applies: fn(&[f64]) -> bool) -> Special {
        Special { when, applies, outcome: Outcome::Unspecified }
    }

    pub fn text(&self) -> String {
        let outcome = match self.outcome {
            Outcome::Exact => "exact",
            Outcome::EitherZero => "a zero may have either sign",
            Outcome::Unspecified | Outcome::TooCostly => "not judged",
            Outcome::Underflows => "zero, or NaN for an infinite x",
            Outcome::Infinite => "a part is infinite",
        };
        format!("{}: {outcome}", self.when)
    }
}

/// Functions of an order take `x` last.
fn last(args: &[f64]) -> f64 {
    args[args.len() - 1]
}

pub const ZERO: Special = Special::exact("x = ±0", |args| last(args) == 0.0);
pub const INFINITE: Special = Special::exact("x = ±inf", |args| last(args).is_infinite());
pub const PLUS_INFINITY: Special = Special::exact("x = +inf", |args| last(args) == f64::INFINITY);
pub const ONE: Special = Special::exact("x = 1", |args| args[0] == 1.0);
pub const MINUS_ONE: Special = Special::exact("x = -1", |args| args[0] == -1.0);
pub const ANY_INFINITE: Special =
    Special::exact("an argument is infinite", |args| args.iter().any(|x| x.is_infinite()));
pub const ANY_ZERO: Special = Special::exact("an argument is zero", |args| args.contains(&0.0));
pub const ALL_ZERO: Special = Special::exact("all arguments are zero", |args| args.iter().all(|&x| x == 0.0));
pub const UNSIGNED_ZERO: Special = Special::either_zero("any argument", |_| true);
