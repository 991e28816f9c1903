//! What a kernel's PTX tells of how it may be launched: which parts of its parameters are pointers, and to what.

use super::super::cut::Cut;
use crate::code::ptx::{Function, Instruction, Module, Operand, Register, Statement, type_width};
use crate::number::Ty;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

const MOST_LITERALS: usize = 200;
/// Values are followed round so many loops.
const ROUNDS: usize = 3;
/// The members of a larger struct are given values only if the kernel names them or indexes the struct.
const MOST_UNREAD_BYTES: usize = 128;

/// A parameter, or a member of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub parameter: usize,
    pub offset: usize,
    /// Of its value, if it is no pointer.
    pub ty: Ty,
    /// For a pointer: the type that is loaded or stored through it.
    pub pointee: Option<Ty>,
    pub is_read: bool,
}

#[derive(Clone)]
pub struct Interface {
    /// Of each parameter.
    pub sizes: Vec<usize>,
    pub names: Vec<String>,
    /// In order. They do not overlap.
    pub fields: Vec<Field>,
    /// Those of `.reqntid` and of `.maxntid`.
    pub required_block: Option<[u32; 3]>,
    pub most_threads: Option<u32>,
    /// A block has a multiple of so many.
    pub threads_together: u32,
    /// For each axis, whether the kernel asks for a thread's place in its block, and for a block's place or their number.
    pub block_axes: [bool; 3],
    pub grid_axes: [bool; 3],
    /// Whether lanes or warps work together.
    pub cooperates: bool,
    pub dynamic_shared_bytes: u32,
    pub literals: Arc<[u64]>,
    pub writes_global_memory: bool,
}

fn integer(bytes: usize) -> Ty {
    [Ty::U8, Ty::I16, Ty::I32].into_iter().find(|it| it.bytes() == bytes).unwrap_or(Ty::I64)
}

/// That of the instruction's sources, if they are floats.
fn float_type(instruction: &Instruction) -> Option<Ty> {
    float_named(instruction.opcode.rsplit('.').next()?)
}

/// The same for its result.
fn float_result(instruction: &Instruction) -> Option<Ty> {
    let is_test = ["set", "setp", "testp", "st", "red"].contains(&instruction.base);
    float_named(instruction.opcode.split('.').find(|it| !is_test && type_width(it).is_some())?)
}

fn float_named(name: &str) -> Option<Ty> {
    let names = [("f32", Ty::F32), ("f64", Ty::F64), ("f16", Ty::F16), ("bf16", Ty::BF16)];
    names.iter().find(|it| it.0 == name.trim_end_matches("x2")).map(|it| it.1)
}

fn registers<'a>(operands: &'a [Operand]) -> impl Iterator<Item = Register> + 'a {
    operands.iter().flat_map(Operand::members).filter_map(Operand::register)
}

/// A parameter's number, and an offset in it.
type Position = (usize, usize);

/// What is known of the registers of one function, whatever the order of its instructions.
#[derive(Default)]
struct Uses {
    floats: FxHashMap<Register, Ty>,
    /// The registers that hold the address of a parameter.
    parameters: FxHashMap<Register, usize>,
    /// The fields of 64 bits that are terms of each register.
    terms: FxHashMap<Register, Vec<Position>>,
}

impl Uses {
    fn of(kernel: &Function) -> Uses {
        let mut uses = Uses::default();
        for it in (0..ROUNDS).flat_map(|_| kernel.instructions()) {
            let (results, sources) = it.operands.split_at(it.operands.len().min(1));
            let passes_on = ["mov", "selp", "shfl"].contains(&it.base);
            let ty = float_type(it)
                .or_else(|| registers(results).find_map(|own| uses.floats.get(&own).copied()).filter(|_| passes_on));
            uses.floats.extend(ty.into_iter().flat_map(|ty| registers(sources).map(move |own| (own, ty))));
            let made = float_result(it).into_iter().flat_map(|ty| registers(results).map(move |own| (own, ty)));
            uses.floats.extend(made);
            for (register, position) in
                uses.loaded_fields(kernel, it).filter(|_| it.width() == Some(64)).collect::<Vec<_>>()
            {
                uses.terms.insert(register, vec![position]);
            }
            let added = match it.base {
                "mov" | "cvta" | "sub" | "and" => sources.get(..1),
                "add" | "selp" => sources.get(..2),
                "mad" => sources.get(2..),
                _ => None,
            };
            let (Some(result), Some(added)) = (results.first().and_then(Operand::register), added) else { continue };
            let parameter = added.iter().find_map(|it| uses.parameter(kernel, it));
            uses.parameters.extend(parameter.filter(|_| it.base != "add").map(|it| (result, it)));
            let mut terms = Vec::from_iter(
                registers(added).chain([result]).filter_map(|it| uses.terms.get(&it)).flatten().copied(),
            );
            terms.sort_unstable();
            terms.dedup();
            uses.terms.insert(result, terms);
        }
        uses
    }

    fn parameter(&self, kernel: &Function, operand: &Operand) -> Option<usize> {
        match operand {
            Operand::Symbol(name, _) => kernel.parameters.iter().position(|it| it == name),
            other => self.parameters.get(&other.register()?).copied(),
        }
    }

    /// What an `ld.param` puts in each register.
    fn loaded_fields(&self, kernel: &Function, it: &Instruction) -> impl Iterator<Item = (Register, Position)> {
        let place = match &it.operands[..] {
            [to, Operand::Address(base, offset)] if it.base == "ld" => {
                self.parameter(kernel, base).map(|own| (to, own, *offset as usize))
            }
            _ => None,
        };
        let bytes = it.width().unwrap_or(32) as usize / 8;
        place.into_iter().flat_map(move |(to, parameter, offset)| {
            let members = to.members().iter().enumerate();
            members.filter_map(move |(index, own)| {
                Some((own.register()?, (parameter, offset.wrapping_add(index * bytes))))
            })
        })
    }

    /// The type that an instruction loads or stores.
    fn moved_type(&self, it: &Instruction) -> Ty {
        let bytes = it.width().unwrap_or(32) as usize / 8;
        let used = registers(&it.operands).find_map(|own| self.floats.get(&own).copied());
        float_type(it).or(used).filter(|it| it.bytes() <= bytes).unwrap_or(integer(bytes))
    }

    /// The fields that lead to addresses, with what lies there if that is seen.
    fn pointers(&self, kernel: &Function) -> FxHashMap<Position, Option<Ty>> {
        let terms = |operand: &Operand| operand.register().and_then(|it| self.terms.get(&it)).map_or(&[][..], |it| it);
        let (mut sums, mut numbers) = (Vec::new(), FxHashSet::<Position>::default());
        for it in kernel.instructions() {
            let sources = it.operands.iter().skip(1);
            match it.base {
                "cvta" => sums.extend(sources.map(|own| (terms(own), None))),
                "mul" | "mad" | "shl" | "div" | "rem" => {
                    numbers.extend(sources.take(2).map(terms).filter(|it| it.len() == 1).flatten())
                }
                _ => {}
            }
            for operand in &it.operands {
                let Operand::Address(base, _) = operand else { continue };
                sums.push((terms(base), it.width().map(|_| self.moved_type(it))));
            }
        }
        // A pointer is known best where nothing else is added to it.
        sums.sort_by_key(|it| it.0.len());
        let mut pointers = FxHashMap::<Position, Option<Ty>>::default();
        for (terms, ty) in sums {
            let mut own = Vec::from_iter(terms.iter().filter(|it| pointers.contains_key(it)));
            own.extend(terms.iter().find(|it| !numbers.contains(it)).or(terms.first()).filter(|_| own.is_empty()));
            for pointee in own.into_iter().copied() {
                let known = pointers.entry(pointee).or_default();
                *known = known.filter(|it| it.is_float()).or(ty.filter(|it| it.is_float())).or(*known).or(ty);
            }
        }
        pointers
    }
}

fn fields(kernel: &Function, sizes: &[usize]) -> Vec<Field> {
    let (uses, mut all) = (Uses::of(kernel), Vec::new());
    let pointers = uses.pointers(kernel);
    let is_declared_pointer = |parameter: usize| {
        let before = kernel.text.split_once(kernel.parameters[parameter]).map_or("", |it| it.0);
        before.rsplit(".param").next().is_some_and(|it| it.contains(".ptr"))
    };
    for it in kernel.instructions() {
        let bytes = it.width().unwrap_or(32) as usize / 8;
        for (register, (parameter, offset)) in uses.loaded_fields(kernel, it) {
            let ty = float_type(it).or(uses.floats.get(&register).copied()).filter(|it| it.bytes() == bytes);
            let pointee =
                pointers.get(&(parameter, offset)).copied().or(is_declared_pointer(parameter).then_some(None));
            let pointee = pointee.filter(|_| bytes == 8).map(|it| it.unwrap_or(Ty::I32));
            all.push(Field { parameter, offset, ty: ty.unwrap_or(integer(bytes)), pointee, is_read: true });
        }
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.ty.bytes()));
    for (parameter, &size) in sizes.iter().enumerate() {
        let is_read = uses.parameters.values().any(|&it| it == parameter);
        for bytes in
            [8, 4, 2, 1].into_iter().filter(|&it| (it < 8 || size == 8) && (is_read || size <= MOST_UNREAD_BYTES))
        {
            let pointee = (bytes == 8 && !all.iter().any(|it| it.parameter == parameter)).then_some(Ty::I32);
            all.extend((0..size).step_by(bytes).map(|offset| Field {
                parameter,
                offset,
                ty: integer(bytes),
                pointee,
                is_read,
            }));
        }
    }
    let mut is_free = Vec::from_iter(sizes.iter().map(|&size| vec![true; size]));
    all.retain(|it| {
        let own = is_free.get_mut(it.parameter).and_then(|all| all.get_mut(it.offset..)?.get_mut(..it.ty.bytes()));
        own.filter(|it| it.iter().all(|&it| it)).map(|it| it.fill(false)).is_some()
    });
    all.sort_by_key(|it| (it.parameter, it.offset));
    all
}

/// The numbers after a directive such as `.maxntid`.
fn extent(kernel: &Function, directive: &str) -> Option<[u32; 3]> {
    let rest = kernel.text.split('{').next()?.split_once(directive)?.1;
    let mut numbers = rest
        .split(['.', '\n'])
        .next()?
        .split(',')
        .map(|it| it.trim().parse().ok().filter(|it| (1..=1024).contains(it)));
    Some([numbers.next()??, numbers.next().unwrap_or(Some(1))?, numbers.next().unwrap_or(Some(1))?])
}

impl Interface {
    /// `sizes` are those of the parameters, and `shared_room` is how much dynamic shared memory a block can have.
    pub fn of(cut: &Cut, module: &Module, sizes: Vec<usize>, shared_room: u32) -> Option<Interface> {
        let kernel = module.functions.iter().find(|it| it.name == cut.symbol && it.parameters.len() == sizes.len())?;
        let instructions = || module.functions.iter().flat_map(Function::instructions);
        let axes = |names: &[&str]| {
            ["x", "y", "z"].map(|axis| names.iter().any(|name| cut.text.contains(&format!("%{name}.{axis}"))))
        };
        let mut literals = IndexSet::new();
        for it in instructions().filter(|it| it.base != "ld" && it.base != "st") {
            let number = |own: &Operand| {
                if let Operand::Number(own) = own { Some(own.bits(it.width().unwrap_or(32))) } else { None }
            };
            literals.extend(it.operands.iter().filter_map(number));
        }
        let writes = |it: &Instruction| {
            ["st", "atom", "red", "cp", "sust", "multimem", "wmma"].contains(&it.base)
                && (it.opcode.contains(".global")
                    || ![".param", ".local", ".shared"].iter().any(|own| it.opcode.contains(own)))
        };
        let is_dynamic = |text: &str| text.contains(".extern") && text.contains(".shared");
        let in_functions = module.functions.iter().flat_map(|it| &it.statements);
        let has_dynamic = module.items.iter().any(|it| !it.text.contains('{') && is_dynamic(it.text))
            || in_functions.into_iter().any(|it| matches!(it, Statement::Directive(text) if is_dynamic(text)));
        Some(Interface {
            fields: fields(kernel, &sizes),
            names: super::names::of_parameters(cut, kernel),
            sizes,
            required_block: extent(kernel, ".reqntid"),
            most_threads: extent(kernel, ".maxntid").map(|it| it.iter().product()),
            threads_together: if instructions().any(|it| it.base == "wgmma") { 128 } else { 1 },
            block_axes: axes(&["tid"]),
            grid_axes: axes(&["ctaid", "nctaid"]),
            cooperates: instructions()
                .any(|it| ["bar", "barrier", "shfl", "vote", "mma", "wgmma", "redux"].contains(&it.base)),
            dynamic_shared_bytes: if has_dynamic { shared_room } else { 0 },
            literals: literals.into_iter().take(MOST_LITERALS).collect(),
            writes_global_memory: instructions().any(writes),
        })
    }

    /// What sentences and reproducers call a field.
    pub fn name_of(&self, field: &Field) -> String {
        let name = &self.names[field.parameter];
        if field.ty.bytes() == self.sizes[field.parameter] {
            name.clone()
        } else {
            format!("{name}_at{}", field.offset)
        }
    }

    /// Whether a GPU takes such a block for this kernel.
    pub fn allows(&self, block: [u32; 3]) -> bool {
        let threads: u32 = block.iter().product();
        let fits = threads <= self.most_threads.unwrap_or(1024) && block[2] <= 64;
        threads.is_multiple_of(self.threads_together) && self.required_block.map_or(fits, |it| it == block)
    }
}
