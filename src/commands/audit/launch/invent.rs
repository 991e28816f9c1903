//! Invents launches, and changes them.

use super::{Argument, Array, Field, Fill, Inputs, Interface};
use crate::number::{Ty, Value};
use fastrand::Rng;

/// The first launches give every integer one of these.
const FIRST_SIZES: [u64; 6] = [64, 1, 256, 2, 33, 4096];
const TYPES: [Ty; 8] = [Ty::U8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::BF16, Ty::F32, Ty::F64];
/// No kernel needs more registers than so many threads may have, unless it states a bound.
const MOST_UNBOUNDED_THREADS: u32 = 256;
const ALIGNMENT: u64 = 16;

pub struct Inventor<'a> {
    pub interface: &'a Interface,
    pub rng: Rng,
    /// For each field, whether an odd value of it has led to a misaligned access.
    pub is_stride: Vec<bool>,
}

impl Inventor<'_> {
    pub const FIRST_LAUNCHES: usize = FIRST_SIZES.len();

    pub fn new(interface: &Interface, seed: u64) -> Inventor<'_> {
        Inventor { interface, rng: Rng::with_seed(seed), is_stride: vec![false; interface.fields.len()] }
    }

    /// With the integers and the offsets of the fields that `is_meant` takes made multiples of the widest access.
    pub fn with_strides_rounded(&self, mut inputs: Inputs, is_meant: impl Fn(usize) -> bool) -> Inputs {
        for (index, field) in self.interface.fields.iter().enumerate().filter(|it| is_meant(it.0)) {
            match &mut inputs.arguments[index] {
                Argument::Number(bits)
                    if field.ty.is_integer() && field.ty.bytes() >= 4 && !bits.is_multiple_of(ALIGNMENT) =>
                {
                    *bits = bits.wrapping_mul(ALIGNMENT) & field.ty.mask() as u64
                }
                Argument::Pointer(_, offset) => *offset = 0,
                Argument::Number(_) => {}
            }
        }
        inputs
    }

    /// Now and then a stride stays as it is, since the kernel may have code for that, and the order is reversed.
    fn finished(&mut self, inputs: Inputs) -> Inputs {
        let is_kept = self.one_in(12);
        let inputs = Inputs { is_reversed: inputs.grid == [1; 3] && self.one_in(8), ..inputs };
        self.with_strides_rounded(inputs, |it| self.is_stride[it] && !is_kept)
    }

    fn pick<T: Copy>(&mut self, list: &[T]) -> T {
        list[self.rng.usize(..list.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// The block that the kernel was most likely written for.
    fn usual_block(&self) -> [u32; 3] {
        let Interface { required_block, most_threads, block_axes, .. } = *self.interface;
        required_block.unwrap_or(match most_threads {
            Some(most) if block_axes[1] && most % 32 == 0 => [32, most / 32, 1],
            most => [most.unwrap_or(self.interface.threads_together.max(32)), 1, 1],
        })
    }

    fn block(&mut self) -> [u32; 3] {
        let Interface { most_threads, block_axes, cooperates, .. } = *self.interface;
        let mut block = [
            self.pick(if cooperates { &[32, 32, 32, 64, 128, 256, 1, 16] } else { &[32, 32, 32, 32, 64, 1, 2, 4, 8] }),
            1,
            1,
        ];
        for axis in (1..3).filter(|&it| block_axes[it]) {
            block[axis] = self.pick(&[1, 1, 2, 4, 8][..8 - 3 * axis]);
        }
        let fits = self.interface.allows(block)
            && block.iter().product::<u32>() <= most_threads.unwrap_or(MOST_UNBOUNDED_THREADS);
        if !fits || (most_threads.is_some() && !self.one_in(3)) { self.usual_block() } else { block }
    }

    fn grid(&mut self) -> [u32; 3] {
        let (mut grid, axis) = ([1; 3], self.rng.usize(..3));
        if self.interface.grid_axes[axis] && !self.one_in(3) {
            grid[axis] = self.pick(&[2, 2, 3]);
        }
        grid
    }

    fn fill(&mut self, ty: Ty) -> Fill {
        match (self.rng.u32(..16), ty.is_float()) {
            (0..=2, true) | (0, false) => Fill::Ordinary,
            (3..=4, _) => Fill::Moderate,
            (1..=2, false) | (5, _) => Fill::Below(self.pick(&[2, 2, 3, 4, 16, 256])),
            (6, _) => Fill::Ascending(self.pick(&[1, 1, 7, 64, 1000, 5000])),
            (7, _) => Fill::Same(0),
            (8, _) => Fill::Same(self.number(ty, &[], 2)),
            (9, _) => Fill::Bits,
            (10..=12, _) => Fill::Special(self.pick(&[256, 256, 128, 16, 1])),
            (13..=14, _) => Fill::Edges(self.pick(&[256, 256, 64, 4])),
            _ => Fill::Near(self.interface.literals.clone()),
        }
    }

    fn array(&mut self, field: &Field) -> Array {
        let ty = field.pointee.filter(|_| !self.one_in(5)).unwrap_or_else(|| self.pick(&TYPES));
        Array { ty, fill: self.fill(ty), seed: self.rng.u64(..), cells: Default::default(), length: None }
    }

    /// `oddness` in 8 of the values are such as no size or scale would have. `others` are integers of the same launch.
    fn number(&mut self, ty: Ty, others: &[u64], oddness: u32) -> u64 {
        let literals = &self.interface.literals;
        let fill = match self.rng.u32(..8) {
            _ if self.rng.u32(..8) < oddness => {
                [Fill::Special(256), Fill::Edges(256), Fill::Near(literals.clone()), Fill::Bits][self.rng.usize(..4)]
                    .clone()
            }
            0 if ty.is_float() => Fill::Below(3),
            1 if ty.is_float() => Fill::Ordinary,
            _ if ty.is_float() => Fill::Same(Fill::Ordinary.element(ty, self.rng.u64(..), 0) & !(ty.sign_bit() as u64)),
            _ if ty.bytes() == 1 => Fill::Below(2),
            0 => Fill::Below(2),
            1 => Fill::Same(self.rng.u64(1..=8)),
            2 | 3 => Fill::Same(1 << self.rng.u32(..14)),
            4 => {
                let most = 4 << self.rng.u32(..12);
                Fill::Same(self.rng.u64(1..=most))
            }
            5 if !literals.is_empty() => {
                let near = self.pick(literals).wrapping_mul(self.pick(&[1, 1, 2, 3])).wrapping_add(self.pick(&[
                    0,
                    1,
                    u64::MAX,
                ]));
                Fill::Same(near.min(near.wrapping_neg()) % (1 << 16))
            }
            _ if !others.is_empty() => {
                let other = self.pick(others);
                Fill::Same(self.pick(&[
                    other,
                    other,
                    other.wrapping_mul(2),
                    other / 2,
                    other.wrapping_add(1),
                    other.wrapping_sub(1),
                ]))
            }
            _ => Fill::Same(64),
        };
        fill.element(ty, self.rng.u64(..), 0) & ty.mask() as u64
    }

    /// Each field has the array of its own index, whether or not it points there.
    fn argument(&mut self, index: usize, inputs: &Inputs, oddness: u32) -> Argument {
        let (fields, field) = (&self.interface.fields, &self.interface.fields[index]);
        let integer = |(it, field): (&Argument, &Field)| match *it {
            Argument::Number(bits) if field.ty.is_integer() && field.pointee.is_none() => Some(bits),
            _ => None,
        };
        match field.pointee {
            Some(_) if self.one_in(8) => Argument::Number(0),
            Some(ty) if self.one_in(12) => Argument::Pointer(index, (ty.bytes() as i64) << self.rng.u32(..3)),
            Some(_) => Argument::Pointer(index, 0),
            None => Argument::Number(self.number(
                field.ty,
                &Vec::from_iter(inputs.arguments.iter().zip(fields).filter_map(integer)),
                oddness,
            )),
        }
    }

    /// One of the first, which have ordinary values and the same size everywhere.
    pub fn first(&mut self, number: usize) -> Inputs {
        let (size, fields) = (FIRST_SIZES[number % FIRST_SIZES.len()], &self.interface.fields);
        let argument = |(index, field): (usize, &Field)| match field.pointee {
            Some(_) => Argument::Pointer(index, 0),
            None if field.ty.is_float() => Argument::Number(Value::from_f64(field.ty, 0.75).bits as u64),
            None => Argument::Number(if field.ty.bytes() == 1 { size % 2 } else { size }),
        };
        let array = |field: &Field| {
            let ty = field.pointee.unwrap_or(Ty::I32);
            let fill = if ty.is_float() {
                Fill::Ordinary
            } else if number.is_multiple_of(2) {
                Fill::Moderate
            } else {
                Fill::Below(4)
            };
            Array { ty, fill, seed: self.rng.u64(..), cells: Default::default(), length: None }
        };
        Inputs {
            arrays: fields.iter().map(array).collect(),
            arguments: fields.iter().enumerate().map(argument).collect(),
            grid: [1; 3],
            block: self.usual_block(),
            dynamic_shared_bytes: self.interface.dynamic_shared_bytes,
            displacement: 0,
            is_reversed: false,
        }
    }

    pub fn random(&mut self) -> Inputs {
        let (number, oddness) = (self.rng.usize(..), self.pick(&[0, 0, 1, 2, 6]));
        let mut inputs = Inputs { grid: self.grid(), block: self.block(), ..self.first(number) };
        // Where several arrays must hold special values at once, chance alone would seldom do.
        let shared = self.one_in(4).then(|| [Fill::Special(256), Fill::Edges(256)][self.rng.usize(..2)].clone());
        for (index, field) in self.interface.fields.iter().enumerate() {
            inputs.arguments[index] = self.argument(index, &inputs, oddness);
            inputs.arrays[index] = self.array(field);
            inputs.arrays[index].fill = shared.clone().unwrap_or(inputs.arrays[index].fill.clone());
        }
        self.finished(inputs)
    }

    /// With a few changes, and new values in its arrays. `has_faulted` says that a number or an element may have
    /// been a pointer.
    pub fn changed(&mut self, inputs: &Inputs, has_faulted: bool) -> Inputs {
        let (mut inputs, fields) = (inputs.clone(), &self.interface.fields);
        inputs.arrays.iter_mut().for_each(|it| it.seed = self.rng.u64(..));
        let weighted = |(index, it): (usize, &Field)| std::iter::repeat_n(index, if it.is_read { 4 } else { 1 });
        let choices = Vec::from_iter(fields.iter().enumerate().flat_map(weighted));
        for _ in 0..self.rng.usize(1..=3 + fields.len() / 8) {
            let Some(&index) = choices.get(self.rng.usize(..choices.len() + 8)) else {
                if self.rng.bool() {
                    inputs.block = self.block()
                } else {
                    inputs.grid = self.grid()
                }
                continue;
            };
            let field = &fields[index];
            match inputs.arguments[index] {
                Argument::Pointer(array, _) if has_faulted && field.pointee == Some(Ty::I64) && self.rng.bool() => {
                    inputs.arrays[array] =
                        Array { ty: Ty::I64, fill: Fill::Pointers(inputs.arrays.len()), ..self.array(field) };
                    inputs.arrays.push(self.array(&Field { pointee: None, ..*field }));
                }
                Argument::Pointer(array, _) if !self.one_in(4) => inputs.arrays[array] = self.array(field),
                Argument::Number(_) if has_faulted && field.ty == Ty::I64 => {
                    inputs.arguments[index] = Argument::Pointer(index, 0)
                }
                _ => inputs.arguments[index] = self.argument(index, &inputs, 1),
            }
        }
        self.finished(inputs)
    }
}
