//! Finds the plainest launch on which one store still writes a wrong value.

use super::super::launch::{Argument, Array, Fill, Inputs, Written};
use super::{Culprit, Difference, Pair};
use crate::number::{Ty, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_WORK: u64 = 600_000_000;
const MOST_TRIALS: usize = 2500;
/// Only so many elements are made simpler one by one.
const MOST_ELEMENTS_SIMPLIFIED: usize = 24;

pub struct Simplifier<'a> {
    pair: Pair<'a>,
    culprit: Culprit,
    pub best: Box<Difference>,
    end: u64,
    trials: usize,
}

/// The plainest first.
fn plainer(value: Value, starts_with_zero: bool) -> Vec<Value> {
    let (ty, mut all) = (value.ty, Vec::from_iter(starts_with_zero.then(|| Value::zero(value.ty))));
    if ty.is_float() {
        let (x, greatest) = (value.to_f64(), Value::from_rank(ty, ty.ranks().1 - 1).to_f64());
        let near = [x.round(), x.abs().log2().round().exp2().copysign(x)]
            .into_iter()
            .filter(|it| it.is_finite() && *it != 0.0);
        let for_special = [0.5, greatest, -greatest].into_iter().filter(|_| !value.is_finite() || value.is_zero());
        all.extend([1.0, -1.0, 2.0].into_iter().chain(near).chain(for_special).map(|it| Value::from_f64(ty, it)));
        all.extend(value.is_nan().then(|| Value::quiet_nan(ty)));
    } else {
        let top = value.bits.checked_ilog2().map(|it| 1 << it);
        let is_small = (-2..=2).contains(&value.rank()) && value.bits != 0;
        let others = [3, 64]
            .into_iter()
            .filter(|_| value.bits == 0)
            .chain((2..=12).map(|it| 1 << it).filter(|&it| it < value.rank()));
        all.extend(
            [1, 2]
                .into_iter()
                .chain(others)
                .chain((value.rank() < 0 && !is_small).then_some(-1))
                .map(|it| Value::from_rank(ty, it)),
        );
        all.extend(top.map(|it| Value::from_bits(ty, it)));
    }
    all.into_iter().take_while(|it| it.bits != value.bits).collect()
}

impl<'a> Simplifier<'a> {
    /// One instruction has stored all the words of the difference.
    pub fn new(pair: Pair<'a>, difference: Box<Difference>) -> Simplifier<'a> {
        let culprit = difference.culprit(difference.words.first().copied());
        Simplifier { end: pair.budget.work() + MOST_WORK, pair, culprit, best: difference, trials: 0 }
    }

    fn inputs(&self) -> Arc<Inputs> {
        self.best.control.inputs.clone()
    }

    /// Whether the simplifying has not been cut short, so that what is left of the inputs is needed.
    pub fn has_room(&self) -> bool {
        self.trials < MOST_TRIALS && self.pair.budget.work() < self.end && self.pair.budget.has_time()
    }

    /// Takes the change if the difference stays.
    fn attempt(&mut self, change: impl FnOnce(&mut Inputs)) -> bool {
        let inputs = self.inputs().with(change);
        if inputs == *self.inputs() || !self.pair.interface.allows(inputs.block) || !self.has_room() {
            return false;
        }
        self.trials += 1;
        self.pair.difference_by(&inputs, self.culprit).map(|it| self.best = it).is_some()
    }

    fn shape(&mut self) {
        self.attempt(|it| it.is_reversed = false);
        for axis in 0..3 {
            self.attempt(|it| it.grid[axis] = 1);
        }
        for axis in (0..3).rev() {
            let size = self.inputs().block[axis];
            [1, 2, 4, 8, 16, 32, 64, 128]
                .into_iter()
                .filter(|&it| it < size)
                .any(|size| self.attempt(|it| it.block[axis] = size));
        }
    }

    fn arguments(&mut self) {
        for (index, field) in self.pair.interface.fields.iter().enumerate() {
            match self.inputs().arguments[index] {
                Argument::Number(_) if field.pointee.is_some() => {
                    _ = self.attempt(|it| it.arguments[index] = Argument::Pointer(index, 0))
                }
                Argument::Pointer(array, _) if field.pointee.is_some() => {
                    _ = self.attempt(|it| it.arguments[index] = Argument::Pointer(array, 0))
                }
                argument => {
                    let bits = if let Argument::Number(bits) = argument { bits } else { u64::MAX };
                    let candidates = plainer(Value::from_bits(field.ty, bits.into()), false);
                    candidates
                        .into_iter()
                        .any(|own| self.attempt(|it| it.arguments[index] = Argument::Number(own.bits as u64)));
                }
            }
        }
    }

    /// From here on, each array has the type that the kernel uses, and is zero but for its listed elements.
    fn list_elements(&mut self) {
        let inputs = self.inputs();
        let typed = inputs.with(|it| {
            let types = self.pair.interface.fields.iter().map(|it| it.pointee);
            it.arrays.iter_mut().zip(types).for_each(|(array, ty)| array.ty = ty.unwrap_or(array.ty));
        });
        let written = Written::new(self.pair.interface, &typed, &[&self.best.tested.watch, &self.best.control.watch]);
        for (index, &Array { ty, .. }) in typed.arrays.iter().enumerate() {
            let element = |(at, _): (i64, Value)| (at, inputs.arrays[index].bits_at(at * ty.bytes() as i64, ty));
            let cells = Arc::new(BTreeMap::from_iter(written.read(index).map(element)));
            // A store of zero that is left out shows only in memory that holds something else.
            let fills = [0, if ty.is_float() { Value::from_f64(ty, 7.0).bits as u64 } else { 7 }];
            if inputs.arguments.iter().any(|it| matches!(it, Argument::Pointer(own, _) if *own == index)) {
                let listed = |fill| Array { fill: Fill::Same(fill), seed: 0, cells: cells.clone(), ty, length: None };
                fills.into_iter().any(|fill| self.attempt(|it| it.arrays[index] = listed(fill)));
            }
        }
    }

    fn drop_elements(&mut self) {
        let all = |inputs: &Inputs| {
            Vec::from_iter(
                inputs
                    .arrays
                    .iter()
                    .enumerate()
                    .flat_map(|(array, it)| it.cells.keys().map(move |&index| (array, index))),
            )
        };
        let mut size = all(&self.inputs()).len();
        while size > 0 && self.has_room() {
            for part in all(&self.inputs()).chunks(size) {
                self.attempt(|it| {
                    part.iter().for_each(|(array, index)| _ = Arc::make_mut(&mut it.arrays[*array].cells).remove(index))
                });
            }
            size = size.min(all(&self.inputs()).len()) / 2;
        }
    }

    /// Gives the first thread the elements that the wrong one reads.
    fn move_elements(&mut self) {
        let word = self.best.words.first().copied().unwrap_or(0);
        let thread = self
            .best
            .tested
            .writer(word)
            .or(self.best.control.writer(word))
            .map_or(0, |it| i64::from(it.thread % 1024));
        let distances: [&dyn Fn(i64, Ty) -> i64; 4] =
            [&|_, _| thread, &|first, _| first, &|first, _| first & !1, &|first, ty| {
                first & !(16 / ty.bytes() as i64 - 1)
            }];
        distances.into_iter().any(|distance| {
            self.attempt(|inputs| {
                for array in &mut inputs.arrays {
                    let by = array.cells.keys().next().map_or(0, |&first| distance(first, array.ty));
                    array.cells = Arc::new(array.cells.iter().map(|(index, &bits)| (index - by, bits)).collect());
                }
            })
        });
    }

    fn elements(&mut self) {
        let inputs = self.inputs();
        let cells = inputs
            .arrays
            .iter()
            .enumerate()
            .flat_map(|(array, it)| it.cells.keys().map(move |&index| (array, index, it.element(index))));
        for (array, index, value) in cells.take(MOST_ELEMENTS_SIMPLIFIED) {
            let set = |it: &mut Inputs, own: Value| {
                _ = Arc::make_mut(&mut it.arrays[array].cells).insert(index, own.bits as u64)
            };
            plainer(value, true).into_iter().any(|own| self.attempt(|it| set(it, own)));
        }
    }

    pub fn simplify(&mut self) {
        self.shape();
        self.arguments();
        self.list_elements();
        self.drop_elements();
        self.move_elements();
        self.shape();
        self.arguments();
        self.drop_elements();
        self.elements();
    }
}
