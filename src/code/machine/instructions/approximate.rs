//! `MUFU`, whose results are not correctly rounded and differ between chips. The errors are those that the PTX ISA
//! gives for the instructions that compile to it.

use super::{Action, Reader, in_turn};
use crate::code::machine::fields::Fields;
use crate::code::machine::real::FloatType;
use crate::code::machine::{Approximation, mix};
use crate::number::{Format, Ty};
use rug::float::Round;
use std::f64::consts::TAU;

pub const OPCODES: &[(&str, Reader)] = &[("MUFU", approximate)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    Reciprocal,
    ReciprocalRoot,
    Root,
    Exp2,
    Log2,
    /// These two take whole turns.
    Sine,
    Cosine,
    Tanh,
}

impl Function {
    fn at(self, x: f64) -> f64 {
        match self {
            Function::Reciprocal => 1.0 / x,
            Function::ReciprocalRoot => 1.0 / x.sqrt(),
            Function::Root => x.sqrt(),
            Function::Exp2 => x.exp2(),
            Function::Log2 => x.log2(),
            Function::Sine => (TAU * (x % 1.0)).sin(),
            Function::Cosine => (TAU * (x % 1.0)).cos(),
            Function::Tanh => x.tanh(),
        }
    }

    /// How far a result of so many bits of precision may lie from the exact value `y`.
    fn error(self, y: f64, precision: u32) -> f64 {
        let (relative, absolute) = (|exponent: f64| y.abs() * exponent.exp2(), f64::exp2);
        let ulp = f64::from_bits(y.to_bits() & 0x7ff << 52) * absolute(1.0 - f64::from(precision));
        match (self, precision) {
            (Function::Exp2, 11) => relative(-9.9),
            (Function::Exp2, 8) => relative(-7.0),
            (Function::Tanh, 11) => absolute(-10.987),
            (Function::Tanh, 8) => absolute(-8.0),
            (Function::Tanh, _) => relative(-11.0),
            (Function::Reciprocal, 24) => ulp,
            (Function::ReciprocalRoot, 24) => relative(-22.9),
            (Function::Root, 24) => relative(-23.0),
            (Function::Log2, _) => absolute(-22.0).max(relative(-22.0)),
            (Function::Sine | Function::Cosine, _) => absolute(-20.5),
            _ => 2.0 * ulp,
        }
    }
}

/// The forms for doubles take and give the upper word.
fn approximate(f: &mut Fields) -> Option<Action> {
    let upper_word = f.one_of(&[("RCP64H", Function::Reciprocal), ("RSQ64H", Function::ReciprocalRoot)]);
    let function = upper_word.or_else(|| {
        f.one_of(&[
            ("RCP", Function::Reciprocal),
            ("RSQ", Function::ReciprocalRoot),
            ("SQRT", Function::Root),
            ("EX2", Function::Exp2),
            ("LG2", Function::Log2),
            ("SIN", Function::Sine),
            ("COS", Function::Cosine),
            ("TANH", Function::Tanh),
        ])
    })?;
    let own = f.one_of(&[("F16", Ty::F16), ("BF16", Ty::BF16)]).unwrap_or(Ty::F32);
    let ty = if upper_word.is_some() { FloatType::new(Format::ieee(11, 20)) } else { FloatType::of(own) };
    let (double, flushes) = (FloatType::of(Ty::F64), function != Function::Tanh && own != Ty::F16);
    let (d, a) = (f.destination(32)?, f.float(&ty)?);
    f.effects.approximates = true;
    in_turn(move |t, context| {
        let operand = ty.flushed(t.get(a), flushes);
        let exact = function.at(f64::from_bits(double.encode(ty.decode(operand), Round::Nearest)));
        let rounded = |y: f64, round| ty.encode(double.decode(y.to_bits()), round);
        let error = function.error(exact, ty.format.precision);
        let share = match context.choices.approximation {
            // No chip is known to miss a special value, or a power of two such as 1 / 2.
            _ if !exact.is_normal() || exact.to_bits() << 12 == 0 && function.is_exact_at(operand, &ty) => 0.0,
            Approximation::Nearest => 0.0,
            Approximation::Highest => 1.0,
            Approximation::Lowest => -1.0,
            // An H100 gives zero for a small sine. Its magnitude or its square then lies outside what the ends give.
            Approximation::Scattered(seed) if seed % 4 == 2 && exact.abs() <= error => {
                t.set(d, rounded(0_f64.copysign(exact), Round::Nearest));
                return Ok(());
            }
            Approximation::Scattered(seed) => {
                let share = f64::from(mix(operand | u64::from(seed) << 32 ^ (function as u64) << 60) as i16) / 32768.0;
                // A chain of approximations is furthest off where each is at one end of its error.
                if seed % 2 == 0 { share } else { share.signum() }
            }
        };
        let (nearest, moved) = (rounded(exact, Round::Nearest), exact + share * error);
        let bits = match share {
            0.0 => nearest,
            _ if ty.bits() == 16 => rounded(moved, Round::Nearest),
            // Rounding must not take it past the error.
            ..0.0 => ty.extreme(nearest, rounded(moved, Round::Up), true, true),
            _ => ty.extreme(nearest, rounded(moved, Round::Down), false, true),
        };
        t.set(d, ty.flushed(bits, flushes));
        Ok(())
    })
}

impl Function {
    /// Whether a result that is a power of two is so exactly, and not just as a double.
    fn is_exact_at(self, operand: u64, ty: &FloatType) -> bool {
        match self {
            Function::Cosine => operand & !ty.sign == 0,
            Function::Tanh => operand & !ty.sign > ty.format.greatest_finite as u64,
            Function::Sine | Function::Log2 => false,
            _ => true,
        }
    }
}
