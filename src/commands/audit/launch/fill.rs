//! What an invented array holds: each element follows from a seed and its index.

use crate::code::machine::mix;
use crate::expr::generate::edges;
use crate::number::{Ty, Value};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    Same(u64),
    /// Bits that are floats of moderate size in every width, as mixed data such as quantised weights need.
    Moderate,
    /// Floats between about 1/8 and 8, or integers of up to 200, with either sign.
    Ordinary,
    /// Whole numbers from zero to below this.
    Below(u64),
    /// The index times this, as a list of offsets has.
    Ascending(u64),
    Bits,
    /// Ordinary values, of which so many in 256 give way to the special values of the type.
    Special(u64),
    /// The same with all its edge values.
    Edges(u64),
    /// Special values, and these with their neighbours and negations.
    Near(Arc<[u64]>),
    /// Pointers into the array with this index. An element is the offset in that.
    Pointers(usize),
}

fn pick<T: Copy>(list: &[T], hash: u64) -> T {
    list[(hash % list.len() as u64) as usize]
}

fn whole(ty: Ty, number: i64) -> u64 {
    if ty.is_float() { Value::from_f64(ty, number as f64).bits as u64 } else { number as u64 }
}

impl Fill {
    /// The bits above the type's may be anything.
    pub fn element(&self, ty: Ty, seed: u64, index: i64) -> u64 {
        let of = |place: i64| mix(seed ^ (place as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (hash, bits) = (of(index), || of(index) ^ of(!index) << 32);
        match self {
            &Fill::Same(bits) => bits,
            Fill::Moderate => {
                let half = |at: u64| 0x3a00 + (at & 0x3ff) + (at >> 1 & 0x200) + (at & 0x8000);
                let own = if ty.bytes() == 1 { of(index >> 1) } else { bits() };
                let halves = (0..4).fold(0, |all, part| all | half(own >> (16 * part)) << (16 * part));
                if ty.bytes() == 1 { halves >> (8 * (index & 1)) } else { halves }
            }
            Fill::Ordinary if ty.is_float() => {
                let (fraction, one) = (ty.precision() - 1, (ty.ranks().1 as u64 >> 1) >> (ty.precision() - 1));
                let sign = if hash >> 40 & 1 == 1 { ty.sign_bit() as u64 } else { 0 };
                sign | (one - 3 + (hash >> 41) % 6) << fraction | bits() & ((1 << fraction) - 1)
            }
            Fill::Ordinary => (hash % 401).wrapping_sub(200),
            Fill::Below(end) => whole(ty, (hash % end) as i64),
            &Fill::Ascending(step) => whole(ty, index.wrapping_mul(step as i64)),
            Fill::Bits => bits(),
            Fill::Pointers(_) => (index as u64 % 1024) << 20,
            &Fill::Special(share) if hash & 255 < share => pick(edges::special(ty), hash >> 8).bits as u64,
            &Fill::Edges(share) if hash & 255 < share => pick(edges::of_type(ty), hash >> 8).bits as u64,
            Fill::Special(_) | Fill::Edges(_) => Fill::Ordinary.element(ty, !seed, index),
            Fill::Near(literals) if literals.is_empty() || hash & 3 == 0 => {
                Fill::Special(256).element(ty, !seed, index)
            }
            Fill::Near(literals) => {
                let near = pick(literals, hash >> 8).wrapping_add(pick(&[0, 0, 1, u64::MAX], hash >> 2));
                if hash & 0x70 != 0 {
                    near
                } else if ty.is_float() {
                    near ^ ty.sign_bit() as u64
                } else {
                    near.wrapping_neg()
                }
            }
        }
    }
}
