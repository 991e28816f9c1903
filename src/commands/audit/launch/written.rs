//! Inputs as the launch of a `kernel` finding, and in words.

use super::{Argument, Fill, Inputs, Interface};
use crate::code::machine::{LINE_BYTES, Watch, array_at};
use crate::kernel::{self, Launch, MOST_ELEMENTS, Variable, spelled};
use crate::number::{Ty, Value};
use std::collections::BTreeMap;

const MOST_ELEMENTS_NAMED: usize = 6;
const MOST_NUMBERS_NAMED: usize = 40;
/// An array starts at a multiple of this from its pointer, and so stays aligned.
const ALIGNMENT: i64 = 256;

/// What runs of some inputs have touched of each array.
pub struct Written<'a> {
    interface: &'a Interface,
    inputs: &'a Inputs,
    /// By array, each element with whether it was read.
    touched: BTreeMap<usize, BTreeMap<i64, bool>>,
    shared_bytes: usize,
}

impl<'a> Written<'a> {
    pub fn new(interface: &'a Interface, inputs: &'a Inputs, runs: &[&Watch]) -> Written<'a> {
        let mut touched = BTreeMap::<_, BTreeMap<_, bool>>::new();
        for (address, line) in runs.iter().flat_map(|it| it.lines()) {
            let Some((Some(array), offset)) = array_at(address) else { continue };
            let bytes = inputs.arrays[array].ty.bytes();
            for within in (0..LINE_BYTES).step_by(bytes) {
                let has = |mask: u32| mask >> within & ((1 << bytes) - 1) != 0;
                if has(line.read | line.written) {
                    *touched.entry(array).or_default().entry((offset + within as i64) / bytes as i64).or_default() |=
                        has(line.read);
                }
            }
        }
        Written { interface, inputs, touched, shared_bytes: runs.iter().map(|it| it.shared_bytes).max().unwrap_or(0) }
    }

    /// The index and the first value of each element of an array that was read.
    pub fn read(&self, array: usize) -> impl Iterator<Item = (i64, Value)> {
        let read = self.touched.get(&array).into_iter().flatten().filter(|it| *it.1);
        read.map(move |(&index, _)| (index, self.inputs.arrays[array].element(index)))
    }

    /// The name of the first pointer into an array, and the element that it points to.
    fn pointer(&self, array: usize) -> (String, i64) {
        let pointer = |(field, it): (_, &Argument)| match *it {
            Argument::Pointer(own, offset) if own == array => {
                Some((self.interface.name_of(field), offset / self.inputs.arrays[array].ty.bytes() as i64))
            }
            _ => None,
        };
        self.interface.fields.iter().zip(&self.inputs.arguments).find_map(pointer).unwrap_or_else(|| {
            let holder = self.inputs.arrays.iter().position(|it| it.fill == Fill::Pointers(array));
            (format!("{}[0]", holder.map(|it| self.pointer(it).0).unwrap_or_default()), 0)
        })
    }

    /// As in `out[3]`, counted from the pointer.
    pub fn element_name(&self, array: usize, index: i64) -> String {
        let (name, start) = self.pointer(array);
        format!("{name}[{}]", index - start)
    }

    /// Each number among the arguments, with its name.
    pub fn numbers(&self) -> impl Iterator<Item = (String, Value)> {
        self.interface.fields.iter().zip(&self.inputs.arguments).filter_map(|(field, it)| match *it {
            Argument::Number(bits) if field.is_read => {
                Some((self.interface.name_of(field), Value::from_bits(field.ty, bits.into())))
            }
            _ => None,
        })
    }

    /// Each element that was read and is not zero, with its name.
    pub fn elements(&self) -> impl Iterator<Item = (String, Value)> {
        let own = move |&array: &usize| {
            self.read(array).filter(|it| it.1.bits != 0).map(move |(index, it)| (self.element_name(array, index), it))
        };
        self.touched.keys().flat_map(own)
    }

    /// As in `<<<1, 1>>>, n = 1, x[0] = NAN`.
    pub fn text(&self) -> String {
        let named = |(name, value): (String, Value)| {
            format!("{name} = {}", if value.ty.is_float() { value.to_string() } else { spelled(value) })
        };
        let mut parts = vec![format!("<<<{}>>>", self.shape().shape_texts().join(", "))];
        let is_one = |it: &(String, Value)| it.1.to_f64() == 1.0;
        let sums_up = self.numbers().filter(is_one).count() > MOST_ELEMENTS_NAMED;
        parts.extend(self.numbers().filter(|it| !(sums_up && is_one(it))).take(MOST_NUMBERS_NAMED).map(named));
        parts.extend(
            sums_up
                .then(|| "1 for each number that is not named".into())
                .filter(|_| self.numbers().filter(|it| !is_one(it)).count() <= MOST_NUMBERS_NAMED),
        );
        parts.extend(self.elements().take(MOST_ELEMENTS_NAMED).map(named));
        match self.elements().count().saturating_sub(MOST_ELEMENTS_NAMED) {
            0 if self.touched.keys().any(|&it| self.read(it).any(|it| it.1.bits == 0)) => {
                parts.push("and zeros wherever else it reads".into())
            }
            0 => {}
            more => parts.push(format!("and {more} more elements")),
        }
        parts.join(", ")
    }

    fn shape(&self) -> Launch {
        let Inputs { grid, block, dynamic_shared_bytes, .. } = *self.inputs;
        let dynamic_shared_bytes = dynamic_shared_bytes.min(self.shared_bytes.next_multiple_of(16) as u32);
        Launch {
            kernel: String::new(),
            grid,
            block,
            dynamic_shared_bytes,
            variables: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// The index of the first element that a launch keeps of an array, and how many it keeps.
    fn span(&self, array: usize) -> (i64, usize) {
        let (ty, all) = (self.inputs.arrays[array].ty, self.touched.get(&array));
        let ends = all.and_then(|it| Some([*it.first_key_value()?.0, *it.last_key_value()?.0])).unwrap_or([0; 2]);
        let unit = ALIGNMENT / ty.bytes() as i64;
        let first = if (0..unit * 64).contains(&ends[0]) { 0 } else { ends[0].div_euclid(unit) * unit };
        (first, (ends[1] - first + 1) as usize)
    }

    /// With the variable and the index there of one element. `None` if the arrays are too long for a finding, or hold
    /// pointers.
    pub fn launch(&self, kernel: &str, (array, element): (usize, i64)) -> Option<(Launch, (usize, usize))> {
        let mut launch =
            Launch { kernel: kernel.into(), arguments: vec![Vec::new(); self.interface.sizes.len()], ..self.shape() };
        if self.touched.keys().any(|&it| matches!(self.inputs.arrays[it].fill, Fill::Pointers(_))) {
            return None;
        }
        let (mut variables, mut room) = (BTreeMap::new(), MOST_ELEMENTS);
        let mut add =
            |launch: &mut Launch, name: String, ty: Ty, length: Option<usize>, values: &dyn Fn() -> Vec<Value>| {
                room = room.checked_sub(length.unwrap_or(1))?;
                launch.variables.push(Variable { name, ty, length, is_const: false, values: values(), repeats: false });
                Some(launch.variables.len() - 1)
            };
        for (parameter, &size) in self.interface.sizes.iter().enumerate() {
            let own = self.interface.fields.iter().zip(&self.inputs.arguments).filter(|it| it.0.parameter == parameter);
            let mut end = 0;
            for next in own.map(Some).chain([None]) {
                let start = next.map_or(size, |it| it.0.offset);
                if start > end {
                    let name = format!("{}_at{end}", self.interface.names[parameter]);
                    let variable = add(&mut launch, name, Ty::U8, Some(start - end), &|| vec![Value::zero(Ty::U8)])?;
                    launch.arguments[parameter].push(kernel::Argument { variable, offset: None });
                }
                let Some((field, &argument)) = next else { break };
                let (name, ty) = (self.interface.name_of(field), field.ty);
                let (variable, offset) = match argument {
                    Argument::Number(bits) => {
                        (add(&mut launch, name, ty, None, &|| vec![Value::from_bits(ty, bits.into())])?, None)
                    }
                    Argument::Pointer(array, offset) => {
                        let (own, (first, length)) = (&self.inputs.arrays[array], self.span(array));
                        let values = || {
                            let mut all = Vec::from_iter((first..).take(length).map(|it| own.element(it)));
                            all.truncate(all.iter().rposition(|it| it.bits != 0).map_or(1, |it| it + 1));
                            all
                        };
                        let variable = variables
                            .get(&array)
                            .copied()
                            .or_else(|| add(&mut launch, name, own.ty, Some(length), &values))?;
                        variables.insert(array, variable);
                        let bytes = own.ty.bytes() as i64;
                        (variable, Some((offset % bytes == 0).then_some(offset / bytes - first)?))
                    }
                };
                launch.arguments[parameter].push(kernel::Argument { variable, offset });
                end = start + ty.bytes();
            }
        }
        Some((launch, (variables.get(&array).copied().unwrap_or(0), (element - self.span(array).0) as usize)))
    }
}
