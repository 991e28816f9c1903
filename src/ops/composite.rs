//! References for the functions that MPFR lacks.

use rug::Float;
use rug::float::{Constant, Round, Special};
use rug::ops::AssignRound;
use std::cmp::Ordering;

/// Bits that an approximation below may lose to its own rounding errors.
const GUARD: u32 = 48;
/// A result can be within a factor of 1 + 2^-4200 of a double, as the norm of the largest and the smallest is.
/// One that is still undecided at this precision is exact.
const MOST_PRECISION: u32 = 8192;

/// Raises the precision until the approximation leaves no doubt about the rounding.
fn settle(out: &mut Float, round: Round, approximate: impl Fn(u32) -> Float) -> Ordering {
    let mut precision = out.prec() + GUARD + 18;
    loop {
        let value = approximate(precision);
        let certain = !value.is_normal() || {
            let error = value.clone() >> (precision - GUARD);
            let cut = |end: Float| Float::with_val_round(out.prec(), end, Round::Zero).0;
            cut(value.clone() - &error) == cut(value.clone() + &error)
        };
        if certain || precision >= MOST_PRECISION {
            return out.assign_round(&value, round);
        }
        precision *= 2;
    }
}

fn root_pi(precision: u32) -> Float {
    Float::with_val(precision, Constant::Pi).sqrt()
}

fn root_two(precision: u32) -> Float {
    Float::with_val(precision, 2).sqrt()
}

fn is_negligible(term: &Float, sum: &Float) -> bool {
    term.get_exp()
        .zip(sum.get_exp())
        .is_none_or(|(term, total)| i64::from(term) < i64::from(total) - i64::from(sum.prec()))
}

fn length(coordinates: &[Float], precision: u32) -> Float {
    if coordinates.iter().any(Float::is_infinite) {
        return Float::with_val(precision, Special::Infinity);
    }
    coordinates.iter().fold(Float::new(precision), |sum, x| sum + x * x).sqrt()
}

pub fn norm(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| length(x, precision))
}

pub fn rnorm(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| length(x, precision).recip())
}

pub fn normcdf(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    // Past 40 the result is within 2^-1100 of 0 or 1, so any such value rounds alike.
    if x[0].is_finite() && x[0].cmp_abs(&Float::with_val(8, 40)) == Some(Ordering::Greater) {
        let tail = Float::with_val(1200, 1) >> 1150u32;
        return out.assign_round(if x[0] < 0 { tail } else { 1 - tail }, round);
    }
    settle(out, round, |precision| (-Float::with_val(precision, &x[0]) / root_two(precision)).erfc() / 2)
}

pub fn erfcx(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| {
        let x = Float::with_val(precision, &x[0]);
        let square = x.clone().square();
        if x.is_nan() || x < 200 {
            return square.exp() * x.erfc();
        }
        // The asymptotic series. From 200 on its terms fall far below any precision in use before they grow.
        let (mut term, mut sum) = (Float::with_val(precision, 1), Float::new(precision));
        for odd in (1u32..).step_by(2) {
            sum += &term;
            term = -(term * odd / &square / 2u32);
            if is_negligible(&term, &sum) {
                break;
            }
        }
        sum / x / root_pi(precision)
    })
}

/// Newton's method, for a function whose iterates approach the root from one side.
fn newton(mut y: Float, step: impl Fn(&Float) -> Float) -> Float {
    loop {
        let change = step(&y);
        y -= &change;
        // The next change would be about the square of this one.
        if is_negligible(&(change >> (y.prec() / 2 - 8)), &y) {
            return y;
        }
    }
}

/// Solves erf(y) = x, for |x| <= 1/2.
fn central_inverse(x: Float) -> Float {
    let scale = root_pi(x.prec()) / 2u32;
    if x.is_zero() {
        return x;
    }
    newton(x.clone() * &scale, |y| (y.clone().erf() - &x) * y.clone().square().exp() * &scale)
}

/// Solves erfc(y) = q. The tail is solved in logarithms, where the function is concave.
fn complement_inverse(q: Float) -> Float {
    if !(0..=2).contains(&q) {
        return Float::with_val(q.prec(), Special::Nan);
    } else if q > 1.5 {
        return -complement_inverse(2u32 - q);
    } else if q >= 0.5 {
        return central_inverse(1u32 - q);
    } else if q.is_zero() {
        return Float::with_val(q.prec(), Special::Infinity);
    }
    let scale = root_pi(q.prec()) / 2u32;
    let target = q.ln();
    newton((-target.clone()).sqrt(), |y| {
        let tail = y.clone().erfc();
        (&target - tail.clone().ln()) * tail * y.clone().square().exp() * &scale
    })
}

pub fn erfinv(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| {
        let x = Float::with_val(precision, &x[0]);
        if (-0.5..=0.5).contains(&x) { central_inverse(x) } else { complement_inverse(1u32 - x) }
    })
}

pub fn erfcinv(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| complement_inverse(Float::with_val(precision, &x[0])))
}

pub fn normcdfinv(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| -complement_inverse(Float::with_val(precision, &x[0]) * 2u32) * root_two(precision))
}

/// The power series of I0 or I1. Its terms share one sign, so nothing cancels.
pub fn bessel_i<const ORDER: u32>(x: &[Float], out: &mut Float, round: Round) -> Ordering {
    settle(out, round, |precision| {
        let half = Float::with_val(precision, &x[0]) / 2u32;
        let square = half.clone().square();
        let mut term = if ORDER == 0 { Float::with_val(precision, 1) } else { half };
        // Past |x| = 800 both overflow a double many times over.
        if square.is_nan() || square > 160_000 {
            return term * square.exp();
        }
        let mut sum = term.clone();
        for k in 1u32.. {
            term = term * &square / (k * (k + ORDER));
            sum += &term;
            if is_negligible(&term, &sum) {
                break;
            }
        }
        sum
    })
}
