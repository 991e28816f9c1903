//! Instructions that do otherwise than they say, to learn what a result depends on.

use super::instructions::{Action, Instruction};
use super::thread::{PREDICATES, Predicate, Thread};
use super::{Module, lanes, mix};
use crate::code::sass;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variation {
    /// A fused product is rounded before it is added.
    Unfused,
    /// The power of two of `FMUL.D2` and its like goes into the first factor, the second, or the rounded product.
    Scaled(usize),
    /// Subnormals are kept.
    Unflushed,
    /// A product or an approximation is off by two units in the last place. Seeds 2n and 2n + 1 lean opposite ways.
    Nudged(u32),
    /// A NaN gets a payload that tells its format, and is negative or not.
    OtherNan(bool),
    /// One bit of the result is flipped, which this number chooses.
    Spoilt(u32),
}

/// In units of the last place.
const NUDGE: u64 = 2;
const PRODUCTS: [&str; 9] = ["FMUL", "FFMA", "DMUL", "DFMA", "HMUL2", "HFMA2", "FMUL2", "FFMA2", "MUFU"];
const FLOAT_RESULTS: [&str; 10] =
    ["FADD", "DADD", "HADD2", "FADD2", "FMNMX", "FMNMX3", "HMNMX2", "F2F", "F2FP", "FRND"];

impl Instruction {
    fn base(&self) -> &str {
        let base = self.form.split('.').next().unwrap_or_default();
        if self.is_uniform { &base[1..] } else { base }
    }

    fn has(&self, modifiers: &[&str]) -> bool {
        self.form.split('.').any(|it| modifiers.contains(&it))
    }

    /// The width of the floats that it gives, and the bits of their exponents.
    fn result_format(&self) -> (u32, u64) {
        let to = self.form.split('.').find(|it| ["F64", "F32", "F16", "BF16", "BF16_V2"].contains(it));
        match (self.base(), to) {
            ("DADD" | "DMUL" | "DFMA", _) | (_, Some("F64")) => (64, 0x7ff << 52),
            (_, Some("BF16" | "BF16_V2")) => (16, 0x7f80),
            (_, Some("F16")) | ("HADD2" | "HMUL2" | "HFMA2" | "HMNMX2" | "F2FP", None) => (16, 0x7c00),
            _ => (32, 0xff << 23),
        }
    }

    fn is_changed_by(&self, variation: Variation) -> bool {
        // `HFMA2` without a register to read only places a constant.
        let computes = !self.effects.read.is_empty() || self.base() != "HFMA2";
        let is_among = |bases: &[&str]| computes && bases.contains(&self.base());
        match variation {
            _ if !matches!(self.action, Action::Work(_)) => false,
            Variation::Unfused => self.base().contains("FMA"),
            Variation::Scaled(_) => self.base() == "FMUL" && self.has(&["D8", "D4", "D2", "M2", "M4", "M8"]),
            Variation::Unflushed => self.has(&["FTZ"]) && !self.form.starts_with(['R', 'A']),
            Variation::Nudged(_) => is_among(&PRODUCTS),
            Variation::OtherNan(_) => is_among(&PRODUCTS) || is_among(&FLOAT_RESULTS),
            Variation::Spoilt(_) => !self.effects.written.is_empty(),
        }
    }

    /// `None` if that changes nothing.
    fn varied(&self, variation: Variation) -> Option<Instruction> {
        let text = Some(&*self.text).filter(|_| self.is_changed_by(variation))?;
        let text = if variation == Variation::Unflushed { text.replacen(".FTZ", "", 1) } else { text.into() };
        let listed =
            sass::Instruction { encoding: Some(u64::from(self.immediate) << 32), ..sass::Instruction::parse(&text)? };
        let mut varied = Instruction::decode_as(listed, 0, Some(variation));
        let (written, format) = (Vec::from_iter(self.written()), self.result_format());
        let afterwards: Box<dyn Fn(&mut Thread) + Send + Sync> = match variation {
            Variation::Unfused | Variation::Scaled(_) | Variation::Unflushed => return Some(varied),
            Variation::Nudged(seed) => {
                Box::new(move |t| change_floats(t, &written, format.0, |it| nudged(it, format, seed)))
            }
            Variation::OtherNan(sign) => {
                Box::new(move |t| change_floats(t, &written, format.0, |it| other_nan(it, format, sign)))
            }
            Variation::Spoilt(number) => Box::new(move |t| match written[number as usize / 32 % written.len()] {
                place @ PREDICATES.. => {
                    let predicate = Predicate { bit: (place - PREDICATES) as u8, is_negated: false };
                    t.set_predicate(predicate, !t.holds(predicate));
                }
                place => t.set_register(place, t.register(place) ^ 1 << (number % 32)),
            }),
        };
        let Action::Work(work) = varied.action else { return None };
        varied.action = Action::Work(Box::new(move |threads, active, context| {
            work(threads, active, context).map(|()| lanes(active).for_each(|lane| afterwards(&mut threads[lane])))
        }));
        Some(varied)
    }
}

/// Changes each float of so many bits that the registers hold.
fn change_floats(thread: &mut Thread, registers: &[u16], bits: u32, change: impl Fn(u64) -> u64) {
    if let (64, &[low, high]) = (bits, registers) {
        let changed = change(u64::from(thread.register(low)) | u64::from(thread.register(high)) << 32);
        thread.set_register(low, changed as u32);
        return thread.set_register(high, (changed >> 32) as u32);
    }
    for &place in registers {
        let word = u64::from(thread.register(place));
        let changed = if bits == 16 { change(word & 0xffff) | change(word >> 16) << 16 } else { change(word) };
        thread.set_register(place, changed as u32);
    }
}

fn nudged(float: u64, (bits, exponent): (u32, u64), seed: u32) -> u64 {
    let (magnitude, by) = (float & super::ones(bits - 1), NUDGE);
    match (mix(magnitude >> 8 ^ u64::from(seed / 2) << 56) ^ u64::from(seed)) & 1 {
        _ if magnitude <= by || magnitude + by >= exponent => float,
        0 => float + by,
        _ => float - by,
    }
}

fn other_nan(float: u64, (bits, exponent): (u32, u64), is_negative: bool) -> u64 {
    let fraction = exponent.trailing_zeros();
    let nan = exponent | (0xd5a5_a5a5_a5a5_a5a5 >> (64 - fraction)) | u64::from(is_negative) << (bits - 1);
    if float & super::ones(bits - 1) > exponent { nan } else { float }
}

/// Whether two words differ only through the payload or the sign of a NaN. `varied` is what the word `own` became under
/// [`Variation::OtherNan`]. A NaN where the other word has a number is a true difference.
pub fn differ_by_nan_payload(own: u32, varied: u32, other: u32) -> bool {
    let in_format = |(bits, exponent): (u32, u64), shift: u32| {
        let magnitude = |word: u32| (u64::from(word) << bits.saturating_sub(32) >> shift) & super::ones(bits - 1);
        let cut = bits.saturating_sub(32);
        let is_marked = magnitude(varied) >> cut == other_nan(u64::MAX, (bits, exponent), false) >> cut;
        is_marked.then(|| magnitude(other) > exponent)
    };
    let in_half = |shift: u32| {
        let differ = |one: u32, other: u32| (one ^ other) >> shift & 0xffff != 0;
        let marked = [(16, 0x7c00), (16, 0x7f80)].into_iter().find_map(|it| in_format(it, shift));
        !differ(own, other) || marked.unwrap_or(differ(own, varied))
    };
    let whole = [(32, 0xff << 23), (64, 0x7ff << 52)].into_iter().find_map(|it| in_format(it, 0));
    own != varied && whole.unwrap_or_else(|| in_half(0) && in_half(16))
}

impl Module {
    /// With the variation in each of the places that `is_meant` takes. `None` if that changes nothing.
    pub fn varied(&self, variation: Variation, is_meant: impl Fn(usize) -> bool) -> Option<Module> {
        let places = (0..self.code.len()).filter(|&it| is_meant(it));
        let changed = Vec::from_iter(places.filter_map(|it| Some((it, self.code[it].varied(variation)?))));
        let mut module = (!changed.is_empty()).then(|| self.clone())?;
        changed.into_iter().for_each(|(place, it)| module.code[place] = Arc::new(it));
        Some(module)
    }
}
