//! Arithmetic on floats of any format, with one rounding in any direction.

use super::ones;
use crate::number::{Exact, Format, Ty};
use rug::float::Round;
use std::cmp::Ordering;

/// A floating-point format whose values fit in 64 bits.
#[derive(Clone, Copy, Debug)]
pub struct FloatType {
    pub format: Format,
    pub sign: u64,
    /// The greatest magnitude that is not a NaN.
    greatest: u64,
    least_normal: u64,
}

impl FloatType {
    pub fn of(ty: Ty) -> FloatType {
        FloatType::new(ty.format().expect("it is given only floats"))
    }

    pub fn new(format: Format) -> FloatType {
        let greatest = (format.greatest_finite + u128::from(format.has_infinity)) as u64;
        FloatType { format, sign: format.sign_bit as u64, greatest, least_normal: 1 << (format.precision - 1) }
    }

    /// How many bits it takes in a register. Those of 6 bits take a byte.
    pub fn bits(&self) -> u32 {
        (64 - (self.sign | self.greatest).leading_zeros()).next_power_of_two()
    }

    #[inline]
    pub fn is_nan(&self, bits: u64) -> bool {
        bits & !self.sign > self.greatest
    }

    /// The one that instructions make.
    pub fn nan(&self) -> u64 {
        match self.format.has_nan {
            _ if self.sign == 1 << 63 => 0xfff8 << 48,
            true => self.sign.checked_sub(1).unwrap_or(self.greatest + 1),
            false => self.greatest,
        }
    }

    pub fn one(&self) -> u64 {
        (1 - self.format.least_exponent) as u64 * self.least_normal
    }

    /// With a subnormal made a zero of its sign, if `flushes`.
    #[inline]
    pub fn flushed(&self, bits: u64, flushes: bool) -> u64 {
        if flushes && bits & !self.sign < self.least_normal { bits & self.sign } else { bits }
    }

    /// Held between 0 and 1. A NaN gives 0.
    pub fn saturated(&self, bits: u64) -> u64 {
        if bits & self.sign != 0 || self.is_nan(bits) { 0 } else { bits.min(self.one()) }
    }

    /// With a negative number made 0.
    pub fn rectified(&self, bits: u64) -> u64 {
        if bits & self.sign != 0 && !self.is_nan(bits) { 0 } else { bits }
    }

    /// `None` if one is a NaN. The two zeros are equal.
    #[inline]
    pub fn compare(&self, a: u64, b: u64) -> Option<Ordering> {
        let rank = |bits: u64| if bits & self.sign == 0 { bits as i64 } else { -((bits ^ self.sign) as i64) };
        (!self.is_nan(a) && !self.is_nan(b)).then(|| rank(a).cmp(&rank(b)))
    }

    /// The lesser or the greater, where -0 is less than 0. A NaN gives way to a number unless it `keeps_nan`.
    pub fn extreme(&self, a: u64, b: u64, is_least: bool, keeps_nan: bool) -> u64 {
        match self.compare(a, b) {
            None if keeps_nan || (self.is_nan(a) && self.is_nan(b)) => self.nan(),
            None if self.is_nan(a) => b,
            None => a,
            Some(order) if order.then(b.cmp(&a)).is_lt() == is_least => a,
            Some(_) => b,
        }
    }

    pub fn decode(&self, bits: u64) -> Real {
        match bits & !self.sign {
            _ if self.is_nan(bits) => Real::Nan,
            magnitude if self.format.has_infinity && magnitude == self.greatest => Real::Infinite(bits != magnitude),
            _ => Real::Finite(self.format.decode(bits.into())),
        }
    }

    /// Exactly, since no format is wider. A NaN loses its sign and its payload.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        let (magnitude, fraction_bits) = (bits & !self.sign, self.format.precision - 1);
        let double = match magnitude {
            _ if magnitude > self.greatest => return f64::NAN,
            _ if fraction_bits == 52 => magnitude,
            _ if self.format.has_infinity && magnitude == self.greatest => f64::INFINITY.to_bits(),
            _ if magnitude < self.least_normal => {
                let unit = (1023 + self.format.least_exponent - fraction_bits as i32) as u64;
                (magnitude as f64 * f64::from_bits(unit << 52)).to_bits()
            }
            _ => (magnitude << (52 - fraction_bits)) + (((1022 + self.format.least_exponent) as u64) << 52),
        };
        f64::from_bits(double | u64::from(magnitude != bits) << 63)
    }

    /// A double, rounded to the nearest.
    #[inline]
    pub fn nearest(&self, number: f64) -> u64 {
        let (double, cut) = (number.to_bits(), 53 - self.format.precision);
        let (magnitude, sign) = (double << 1 >> 1, if double >> 63 == 0 { 0 } else { self.sign });
        let rebased = magnitude.wrapping_sub(((1022 + self.format.least_exponent) as u64) << 52);
        match rebased as i64 >> 52 {
            _ if number.is_nan() => self.nan(),
            _ if cut == 0 => double,
            _ if magnitude == 0 => sign,
            1.. => {
                sign | ((rebased + ones(cut - 1) + (rebased >> cut & 1)) >> cut)
                    .min(self.format.greatest_finite as u64 + 1)
            }
            _ => self.encode(FloatType::of(Ty::F64).decode(double), Round::Nearest),
        }
    }

    /// A format without an infinity overflows to its NaN, if it has one.
    pub fn encode(&self, real: Real, round: Round) -> u64 {
        let (is_negative, magnitude) = match real {
            Real::Nan => return self.nan(),
            Real::Infinite(is_negative) => (is_negative, self.format.greatest_finite + 1),
            Real::Finite(exact) => (exact.is_negative, self.format.round(exact, round)),
        };
        magnitude as u64 | if is_negative { self.sign } else { 0 }
    }

    /// The same, but if it `flushes`, what would round to less than the least normal value with an unbounded exponent
    /// gives a zero.
    pub fn encode_flushing(&self, real: Real, round: Round, flushes: bool) -> u64 {
        let bits = self.flushed(self.encode(real, round), flushes);
        let is_at_border = flushes && bits & !self.sign == self.least_normal;
        if is_at_border && self.encode(real.scaled(1), round) & !self.sign < 2 * self.least_normal {
            bits & self.sign
        } else {
            bits
        }
    }

    /// The same, but what is too large gives the greatest finite value of its sign.
    pub fn encode_finite(&self, real: Real, round: Round) -> u64 {
        let (Real::Infinite(is_negative) | Real::Finite(Exact { is_negative, .. })) = real else { return self.nan() };
        let magnitude = if let Real::Finite(exact) = real { self.format.round(exact, round) } else { u128::MAX };
        magnitude.min(self.format.greatest_finite) as u64 | if is_negative { self.sign } else { 0 }
    }
}

/// What a float stands for.
#[derive(Clone, Copy, Debug)]
pub enum Real {
    Nan,
    /// With whether it is negative.
    Infinite(bool),
    Finite(Exact),
}

impl Real {
    pub fn integer(number: i128) -> Real {
        Real::Finite(Exact { is_negative: number < 0, significand: number.unsigned_abs(), exponent: 0 })
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Real::Finite(Exact { significand: 0, .. }))
    }

    fn is_negative(self) -> bool {
        matches!(self, Real::Infinite(true) | Real::Finite(Exact { is_negative: true, .. }))
    }

    /// Times two to the power of `exponent`.
    pub fn scaled(self, exponent: i32) -> Real {
        if let Real::Finite(it) = self { Real::Finite(Exact { exponent: it.exponent + exponent, ..it }) } else { self }
    }

    /// Exact, for significands of up to 64 bits.
    pub fn times(self, other: Real) -> Real {
        let is_negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Real::Nan, _) | (_, Real::Nan) => Real::Nan,
            (Real::Finite(a), Real::Finite(b)) => Real::Finite(Exact {
                is_negative,
                significand: a.significand * b.significand,
                exponent: a.exponent + b.exponent,
            }),
            _ if self.is_zero() || other.is_zero() => Real::Nan,
            _ => Real::Infinite(is_negative),
        }
    }

    /// A number that rounds as the exact sum does, for significands of up to 120 bits. `round` gives a zero its sign.
    pub fn plus(self, other: Real, round: Round) -> Real {
        let zero = |is_negative| Real::Finite(Exact { is_negative, significand: 0, exponent: 0 });
        let (a, b) = match (self, other) {
            (Real::Nan, _) | (_, Real::Nan) => return Real::Nan,
            (Real::Infinite(a), Real::Infinite(b)) if a != b => return Real::Nan,
            (Real::Infinite(_), _) => return self,
            (_, Real::Infinite(_)) => return other,
            (Real::Finite(a), Real::Finite(b)) => match (a.significand, b.significand) {
                (0, 0) if a.is_negative != b.is_negative => return zero(round == Round::Down),
                (_, 0) => return self,
                (0, _) => return other,
                _ => (a, b),
            },
        };
        let [a, b] = [a, b].map(|it| {
            let spare = it.significand.leading_zeros() - 2;
            (it.exponent - spare as i32, it.significand << spare, it.is_negative)
        });
        let ((exponent, large, is_negative), (lesser, small, other_sign)) = (a.max(b), a.min(b));
        let distance = (exponent - lesser).min(127) as u32;
        // The lowest bit stands for all that is shifted out.
        let small = small >> distance | u128::from(small.trailing_zeros() < distance);
        match if is_negative == other_sign { large + small } else { large - small } {
            0 => zero(round == Round::Down),
            significand => Real::Finite(Exact { is_negative, significand, exponent }),
        }
    }

    /// Rounded to a whole number, which keeps the sign.
    pub fn whole(self, round: Round) -> Real {
        let Real::Finite(exact @ Exact { is_negative, significand, exponent: ..0 }) = self else { return self };
        let cut = exact.exponent.unsigned_abs().min(127);
        let (kept, rest, half) = (significand >> cut, significand & ((1 << cut) - 1), 1 << (cut - 1));
        let is_raised = match round {
            Round::Nearest => rest > half || (rest == half && kept & 1 == 1),
            _ => rest > 0 && round == if is_negative { Round::Down } else { Round::Up },
        };
        Real::Finite(Exact { is_negative, significand: kept + u128::from(is_raised), exponent: 0 })
    }

    /// The same as an integer, which is exact up to 64 bits. `None` for a NaN.
    pub fn to_integer(self, round: Round) -> Option<i128> {
        let magnitude = match self.whole(round) {
            Real::Nan => return None,
            Real::Infinite(_) => i128::MAX,
            Real::Finite(it) => (it.significand << it.exponent.min(70)) as i128,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
