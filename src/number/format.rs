//! Binary floating-point formats, from 4 bits to 128, and rounding into them.

use rug::Float;
use rug::float::Round;

/// A finite number: `significand` times two to the `exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub is_negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Exact {
    /// `None` unless it is finite, with at most 128 bits.
    pub fn of(real: &Float) -> Option<Exact> {
        let (significand, exponent) = real.to_integer_exp()?;
        Some(Exact { is_negative: real.is_sign_negative(), significand: significand.abs().to_u128()?, exponent })
    }

    pub fn to_float(self) -> Float {
        let magnitude = Float::with_val(128, self.significand) << self.exponent;
        if self.is_negative { -magnitude } else { magnitude }
    }
}

/// A *magnitude* is a bit pattern without its sign.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The bits of the significand, with the hidden one.
    pub precision: u32,
    /// Of a normal value.
    pub least_exponent: i32,
    pub greatest_finite: u128,
    /// Zero in a format without a sign.
    pub sign_bit: u128,
    pub has_infinity: bool,
    pub has_nan: bool,
}

impl Format {
    /// As IEEE 754 lays one out.
    pub const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
        Format {
            precision: fraction_bits + 1,
            least_exponent: 2 - (1 << (exponent_bits - 1)),
            greatest_finite: (((1 << exponent_bits) - 1) << fraction_bits) - 1,
            sign_bit: 1 << (exponent_bits + fraction_bits),
            has_infinity: true,
            has_nan: true,
        }
    }

    /// Every pattern is finite, but for the last if there is a NaN.
    pub(super) const fn finite(exponent_bits: u32, fraction_bits: u32, has_nan: bool) -> Format {
        let format = Format::ieee(exponent_bits, fraction_bits);
        Format { greatest_finite: format.sign_bit - 1 - has_nan as u128, has_infinity: false, has_nan, ..format }
    }

    /// A format of powers of two has no zero, so that its magnitudes start one lower.
    fn lacks_zero(self) -> u128 {
        (self.precision == 1).into()
    }

    /// The exponent of the first power of two that is too large.
    pub fn beyond_exponent(self) -> i32 {
        self.least_exponent + ((self.greatest_finite + self.lacks_zero()) >> (self.precision - 1)) as i32
    }

    /// For a finite value.
    pub fn decode(self, bits: u128) -> Exact {
        let (magnitude, fraction_bits) = ((bits & !self.sign_bit) + self.lacks_zero(), self.precision - 1);
        let binade = (magnitude >> fraction_bits).saturating_sub(1);
        Exact {
            is_negative: bits & self.sign_bit != 0,
            significand: magnitude - (binade << fraction_bits),
            exponent: self.least_exponent + binade as i32 - fraction_bits as i32,
        }
    }

    /// The magnitude that a number rounds to. It is one past the greatest finite one if it overflows.
    pub fn round(self, Exact { is_negative, significand, exponent }: Exact, round: Round) -> u128 {
        let Some(top) = significand.checked_ilog2() else { return 0 };
        let is_away = round == if is_negative { Round::Down } else { Round::Up };
        let overflow = self.greatest_finite + u128::from(is_away || round == Round::Nearest);
        let binade = (exponent + top as i32).max(self.least_exponent);
        if binade >= self.beyond_exponent() {
            return overflow;
        }
        let (kept, is_rounded_up) = match binade - (self.precision as i32 - 1) - exponent {
            spare @ ..=0 => (significand << -spare, false),
            cut @ 1..128 => {
                let (kept, rest, half) = (significand >> cut, significand & ((1 << cut) - 1), 1 << (cut - 1));
                let is_nearer = rest > half || (rest == half && kept & 1 == 1);
                (kept, if round == Round::Nearest { is_nearer } else { is_away && rest > 0 })
            }
            cut => (0, is_away || (round == Round::Nearest && cut == 128 && significand > 1 << 127)),
        };
        let magnitude = (((binade - self.least_exponent) as u128) << (self.precision - 1)) + kept;
        (magnitude + u128::from(is_rounded_up)).saturating_sub(self.lacks_zero()).min(overflow)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::{Ty, Value};

    #[test]
    fn rounding_agrees_with_mpfr_in_every_direction() {
        let (mut rng, format) = (fastrand::Rng::with_seed(4), Ty::F32.format().unwrap());
        for _ in 0..50_000 {
            let significand = rng.u128(..) >> rng.u32(..128) << rng.u32(..40);
            let number = Exact { is_negative: rng.bool(), significand, exponent: rng.i32(-300..140) };
            for round in [Round::Nearest, Round::Zero, Round::Up, Round::Down] {
                let right = number.to_float().to_f32_round(round).abs().to_bits();
                assert_eq!(format.round(number, round), u128::from(right), "{number:?} {round:?}");
            }
        }
    }

    #[test]
    fn each_format_has_its_published_limits() {
        let limits = [
            (Ty::F16, 65504.0, -24),
            (Ty::BF16, 255.0 * 2f64.powi(120), -133),
            (Ty::E4M3, 448.0, -9),
            (Ty::E5M2, 57344.0, -16),
            (Ty::E8M0, 2f64.powi(127), -126),
            (Ty::UE5M3, 114688.0, -17),
            (Ty::E2M3, 7.5, -3),
            (Ty::E3M2, 28.0, -4),
            (Ty::E2M1, 6.0, -1),
        ];
        for (ty, greatest, exponent_of_one) in limits {
            let format = ty.format().unwrap();
            assert_eq!(Value::from_bits(ty, format.greatest_finite).to_f64(), greatest, "{ty}");
            assert_eq!(Value::from_bits(ty, 1).to_f64(), 2f64.powi(exponent_of_one), "{ty}");
            assert!((0..=format.greatest_finite).all(|bits| format.round(format.decode(bits), Round::Up) == bits));
        }
    }

    #[test]
    fn a_double_just_past_a_tie_is_rounded_once() {
        assert_eq!(Value::from_f64(Ty::F16, 1.0 + 2f64.powi(-11) + f64::EPSILON).hex(), "0x3c01");
        assert_eq!(Value::from_f64(Ty::BF16, 1.0 + 2f64.powi(-8) + f64::EPSILON).hex(), "0x3f81");
        assert_eq!(Value::from_f64(Ty::F16, 1.0 + 2f64.powi(-11)).hex(), "0x3c00");
    }
}
