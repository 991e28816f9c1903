//! `mov` between a word and a pair of 16-bit floats. PTX keeps both in one kind of register, and C++ has no cast for it.

use super::float::pair_of;
use super::sections::MOVEMENT;
use super::type_name;
use crate::number::Ty::{self, BF16, F16, U16, U32};
use crate::ops::formula::Step;
use crate::ops::integer::{field, total};
use crate::ops::{Family, Op, Reference};

pub fn rows() -> Vec<Op> {
    [F16, BF16].into_iter().flat_map(moves).collect()
}

fn moves(lane: Ty) -> [Op; 2] {
    let bits =
        |from, to| Step::new(Op::new("bits", &[from], to, Reference::Bits(|x| x[0])).kind(Family::BitCast, "bit-cast"));
    let part = |n| Step::new(total("part", "lanes", &[U32], U16, move |x| field(x[0], n, 16, false))).on([0]);
    let join = Step::new(total("join", "lanes", &[U16; 2], U32, |x| x[1] << 16 | x[0]));
    let pair = pair_of(lane);
    let row = |direction: &str, from, to, formulas| {
        let op = MOVEMENT.row("mov.b32", &[from], to, Reference::Composed(formulas)).on_registers_only();
        let op = op.written(&format!("_{direction}_{}", type_name(pair)), "mov.b32 %0, %1;".into());
        let op = op.kind(Family::BitField, "lanes");
        if lane == BF16 { op.on_arch(80).since(11, 0) } else { op.on_arch(53) }
    };
    [
        row("to", U32, pair, [0, 1].map(|n| bits(U16, lane).of([part(n)])).into()),
        row("from", pair, U32, vec![join.of([0, 1].map(|n| bits(lane, U16).on([n])))]),
    ]
}
