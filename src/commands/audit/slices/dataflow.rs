//! Follows the registers of PTX functions, and so makes their graphs.
//!
//! The two sides of a branch become a choice between their values, and small functions are inlined, so that unoptimised
//! code reads like the expressions of its source. Values that a loop carries are not followed.

use super::graph::{Graph, Id, Kind, Node, form, mask};
use crate::code::ptx::{Function, Instruction, Module, Operand, Register, type_width};
use crate::commands::audit::blocks::{Blocks, Paths};
use crate::commands::audit::place::Place;
use rustc_hash::{FxHashMap, FxHashSet};

/// Those whose result depends on their operands alone. The video instructions are told by their first letter.
const COMPUTING: [&str; 48] = [
    "add", "sub", "mul", "mad", "mul24", "mad24", "sad", "div", "rem", "abs", "neg", "min", "max", "popc", "clz",
    "bfind", "fns", "brev", "bfe", "bfi", "szext", "bmsk", "dp4a", "dp2a", "testp", "copysign", "fma", "rcp", "sqrt",
    "rsqrt", "sin", "cos", "lg2", "ex2", "tanh", "set", "setp", "selp", "slct", "and", "or", "xor", "not", "cnot",
    "lop3", "shf", "shl", "shr",
];
const MOST_INLINED_NODES: usize = 48;
/// A register is followed back through so many blocks, and calls are inlined so deep.
const MOST_DEPTH: usize = 64;

fn computes(instruction: &Instruction) -> bool {
    let base = instruction.base;
    COMPUTING.contains(&base) || ["prmt", "cvt"].contains(&base) || (base.starts_with('v') && base != "vote")
}

/// A graph for each function, in the module's order. `places` are by line, and may be empty.
pub fn graphs(module: &Module, places: &[Place]) -> Vec<Graph> {
    let all: Functions = module.functions.iter().map(|it| (it.name, (it, places))).collect();
    let mut done = FxHashMap::default();
    module.functions.iter().for_each(|function| build(function.name, &all, &mut done, 0));
    module.functions.iter().filter_map(|it| done.remove(it.name).flatten()).collect()
}

/// By name, each with the places of the lines.
type Functions<'a> = FxHashMap<&'a str, (&'a Function<'a>, &'a [Place])>;
/// `None` for a function whose graph is being made, as a recursive call finds it.
type Done<'a> = FxHashMap<&'a str, Option<Graph>>;

fn build<'a>(name: &str, all: &Functions<'a>, done: &mut Done<'a>, depth: usize) {
    let Some((function, places)) = all.get(name).filter(|_| !done.contains_key(name) && depth <= MOST_DEPTH) else {
        return;
    };
    done.insert(function.name, None);
    let mut writes = FxHashMap::<_, usize>::default();
    for instruction in function.instructions() {
        for register in instruction.destinations().iter().filter_map(Operand::register) {
            *writes.entry(register).or_default() += 1;
        }
    }
    function.instructions().filter_map(callee).for_each(|it| build(it, all, done, depth + 1));
    let blocks = Blocks::of(function);
    let mut builder = Builder {
        function,
        places,
        callees: done,
        graph: Graph { is_kernel: function.is_kernel, ..Graph::default() },
        only_value: FxHashMap::default(),
        rewritten: writes.into_iter().filter(|it| it.1 > 1).map(|it| it.0).collect(),
        values: vec![FxHashMap::default(); blocks.all.len()],
        branch_guards: FxHashMap::default(),
        returned: Vec::new(),
        blocks: &blocks,
        block: 0,
        place: Place::default(),
        guard: None,
    };
    blocks.order.iter().for_each(|&block| builder.read_block(block));
    let result = if let [result] = builder.returned[..] { Some(result) } else { None };
    let graph = Graph { result, ..builder.graph };
    done.insert(function.name, Some(graph));
}

fn callee<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let mut operands = instruction.operands.iter().filter(|_| instruction.base == "call");
    operands.find_map(|it| if let Operand::Symbol(name, _) = it { Some(*name) } else { None })
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Variable {
    Register(Register),
    /// An argument or a result of a call, by its name and an offset in it.
    Passed(String, u64),
    /// Its value stands for all of memory, so two loads are the same if it has not changed between them.
    Memory,
}

struct Builder<'a> {
    function: &'a Function<'a>,
    places: &'a [Place],
    callees: &'a Done<'a>,
    blocks: &'a Blocks<'a>,
    graph: Graph,
    /// The registers that several instructions write, and the values of the others.
    rewritten: FxHashSet<Register>,
    only_value: FxHashMap<Register, Id>,
    /// For each block, what the other variables hold at its end.
    values: Vec<FxHashMap<Variable, Id>>,
    branch_guards: FxHashMap<usize, Id>,
    returned: Vec<Id>,
    block: usize,
    place: Place,
    guard: Option<Id>,
}

impl Builder<'_> {
    fn add(&mut self, kind: Kind, args: Vec<Id>, width: u32) -> Id {
        self.graph.nodes.push(Node { kind, args, width, place: self.place, guard: self.guard, is_instruction: false });
        self.graph.nodes.len() - 1
    }

    fn apply(&mut self, form: impl Into<String>, args: Vec<Id>, width: u32) -> Id {
        self.add(Kind::Apply(form.into()), args, width)
    }

    fn place_of(&self, instruction: &Instruction) -> Place {
        Place { line: instruction.line, ..self.places.get(instruction.line).copied().unwrap_or_default() }
    }

    fn width_of(&self, variable: &Variable) -> u32 {
        if let Variable::Register(register) = variable { register.width } else { 64 }
    }

    /// At the end of a block, or so far in the one that is being read.
    fn value_in(&mut self, variable: &Variable, block: usize, depth: usize) -> Id {
        if let Some(&value) = self.values[block].get(variable) {
            return value;
        }
        let predecessors = &self.blocks.all[block].predecessors;
        let is_followed = depth < MOST_DEPTH && predecessors.iter().all(|&it| self.is_before(it, block));
        let followed = match predecessors[..] {
            _ if !is_followed => None,
            [only] => Some(self.value_in(variable, only, depth + 1)),
            _ => self.blocks.paths_to(block).and_then(|paths| self.merged(variable, &paths, depth)),
        };
        let value = followed.unwrap_or_else(|| self.add(Kind::Unknown, Vec::new(), self.width_of(variable)));
        self.values[block].insert(variable.clone(), value);
        value
    }

    fn is_before(&self, one: usize, other: usize) -> bool {
        self.blocks.rank[one] < self.blocks.rank[other]
    }

    fn merged(&mut self, variable: &Variable, paths: &Paths, depth: usize) -> Option<Id> {
        let (top, sides) = match paths {
            Paths::From(block) => return Some(self.value_in(variable, *block, depth + 1)),
            Paths::Fork(top, sides) => (*top, sides),
        };
        let [taken, other] = [self.merged(variable, &sides[0], depth)?, self.merged(variable, &sides[1], depth)?];
        if taken == other || *variable == Variable::Memory {
            return (taken == other).then_some(taken);
        }
        let (guard, branch) = (*self.branch_guards.get(&top)?, self.blocks.all[top].instructions.last()?);
        let merged = self.apply(form::MERGED, vec![guard, taken, other], self.graph.nodes[taken].width);
        self.graph.nodes[merged].place = self.place_of(branch);
        Some(merged)
    }

    fn value(&mut self, variable: &Variable) -> Id {
        match *variable {
            Variable::Register(it) if !self.rewritten.contains(&it) => {
                self.only_value.get(&it).copied().unwrap_or_else(|| {
                    let unknown = self.add(Kind::Unknown, Vec::new(), it.width);
                    *self.only_value.entry(it).or_insert(unknown)
                })
            }
            _ => self.value_in(variable, self.block, 0),
        }
    }

    fn set(&mut self, variable: Variable, value: Id) {
        match variable {
            Variable::Register(it) if !self.rewritten.contains(&it) => _ = self.only_value.insert(it, value),
            _ => _ = self.values[self.block].insert(variable, value),
        }
    }

    fn change_memory(&mut self) {
        let state = self.add(Kind::Unknown, Vec::new(), 0);
        self.set(Variable::Memory, state);
        self.graph.writes_memory = true;
    }

    /// `width` is that of an immediate here.
    fn read(&mut self, operand: &Operand, width: u32) -> Id {
        match operand {
            Operand::Register { register, is_negated, .. } => {
                let value = self.value(&Variable::Register(*register));
                if *is_negated && register.width == 1 { self.apply("not.pred", vec![value], 1) } else { value }
            }
            Operand::Number(number) => self.add(Kind::Constant(number.bits(width) & mask(width)), Vec::new(), width),
            Operand::Symbol(name, selector) => self.add(Kind::Read(format!("{name}{selector}")), Vec::new(), width),
            Operand::Sum(base, offset) => {
                let args =
                    vec![self.read(base, width), self.add(Kind::Constant(offset & mask(width)), Vec::new(), width)];
                self.apply(format!("add.s{width}"), args, width)
            }
            Operand::List(members) => {
                let parts =
                    members.iter().map(|it| self.read(it, (width / members.len() as u32).max(1))).collect::<Vec<_>>();
                if let [only] = parts[..] { only } else { self.apply(form::PACK, parts, width) }
            }
            Operand::Address(..) | Operand::Label(_) => self.add(Kind::Unknown, Vec::new(), width),
        }
    }

    /// `value` gets the width of the register. A sink or a symbol takes nothing.
    fn write(&mut self, instruction: &Instruction, destination: &Operand, value: impl FnOnce(&mut Self, u32) -> Id) {
        let Some(register) = destination.register() else { return };
        let (variable, width) = (Variable::Register(register), register.width);
        let mut value = value(self, width);
        if let Some(guard) = instruction.guard.as_ref().filter(|_| self.rewritten.contains(&register)) {
            let args = vec![self.read(guard, 1), value, self.value(&variable)];
            value = self.apply(if instruction.base == "mov" { form::MERGED } else { form::PREDICATED }, args, width);
        }
        self.set(variable, value);
    }

    /// As a load widens a value, and a store narrows it.
    fn resized(&mut self, value: Id, width: u32, is_signed: bool) -> Id {
        let (own, kind) = (self.graph.nodes[value].width, if is_signed { 's' } else { 'u' });
        if own == width { value } else { self.apply(format!("cvt.{kind}{width}.{kind}{own}"), vec![value], width) }
    }

    fn read_block(&mut self, block: usize) {
        self.block = block;
        let deciding = self.blocks.deciding_branch(block);
        let guard = deciding.and_then(|(from, holds)| Some((*self.branch_guards.get(&from)?, holds)));
        self.guard = guard.map(|(guard, holds)| if holds { guard } else { self.apply("not.pred", vec![guard], 1) });
        for instruction in &self.blocks.all[block].instructions {
            self.place = self.place_of(instruction);
            let width = instruction.width().unwrap_or(32);
            match (instruction.base, &instruction.operands[..]) {
                ("mov", [Operand::List(to), Operand::List(from)]) => {
                    let values: Vec<Id> = from.iter().map(|it| self.read(it, width)).collect();
                    to.iter().zip(values).for_each(|(to, value)| self.write(instruction, to, |_, _| value));
                }
                ("mov", [to, from]) => self.copy(instruction, to, from, width),
                ("cvta", [to, from]) => self.write(instruction, to, |this, width| this.read(from, width)),
                ("ld", [to, Operand::Address(base, offset), ..]) => self.load(instruction, to, base, *offset, width),
                ("st", [Operand::Address(base, offset), from, ..]) => {
                    self.store(instruction, base, *offset, from, width)
                }
                ("call", _) => self.call(instruction),
                ("bra", _) => {
                    let guard = instruction.guard.as_ref().map(|it| self.read(it, 1));
                    self.branch_guards.extend(guard.map(|guard| (block, guard)));
                }
                ("ret", _) if !self.function.is_kernel => {
                    let value = self.value(&Variable::Passed(self.function.results.concat(), 0));
                    self.returned.push(value);
                }
                ("ret" | "exit" | "trap" | "brx", _) => {}
                (_, [_, _, ..]) if computes(instruction) => self.compute(instruction, width),
                _ => self.pass_over(instruction),
            }
        }
    }

    fn copy(&mut self, instruction: &Instruction, to: &Operand, from: &Operand, width: u32) {
        let value = self.read(from, width);
        for (part, destination) in to.members().iter().enumerate() {
            self.write(instruction, destination, |this, width| match to.members().len() {
                1 => value,
                _ => this.apply(format!("{}{part}", form::UNPACK), vec![value], width),
            });
        }
    }

    fn load(&mut self, instruction: &Instruction, to: &Operand, base: &Operand, offset: u64, width: u32) {
        let is_signed = instruction.opcode.rsplit('.').next().is_some_and(|it| it.starts_with('s'));
        let may_change = [".volatile", ".relaxed", ".acquire"].iter().any(|it| instruction.opcode.contains(it));
        for (destination, part) in to.members().iter().zip(0..) {
            let offset = offset.wrapping_add(part * u64::from(width / 8));
            let loaded = match base {
                Operand::Symbol(name, _) if instruction.opcode.contains(".param") => {
                    match self.function.parameters.iter().position(|it| it == name) {
                        Some(number) => self.add(Kind::Parameter(number, offset), Vec::new(), width),
                        None => {
                            let passed = self.value(&Variable::Passed(name.to_string(), offset));
                            self.resized(passed, width, false)
                        }
                    }
                }
                _ if may_change => self.add(Kind::Unknown, Vec::new(), width),
                _ => {
                    let args = vec![self.read(base, 64), self.value(&Variable::Memory)];
                    self.add(Kind::Read(format!("{} {offset}", instruction.opcode)), args, width)
                }
            };
            self.write(instruction, destination, |this, own| this.resized(loaded, own, is_signed));
        }
    }

    fn store(&mut self, instruction: &Instruction, base: &Operand, offset: u64, from: &Operand, width: u32) {
        let part = |it: &Operand| {
            let value = self.read(it, width);
            self.resized(value, width, false)
        };
        let mut values: Vec<Id> = from.members().iter().map(part).collect();
        if let (Operand::Symbol(name, _), true) = (base, instruction.opcode.contains(".param")) {
            let offsets = (0..).map(|part| offset.wrapping_add(part * u64::from(width / 8)));
            return offsets
                .zip(values)
                .for_each(|(offset, it)| self.set(Variable::Passed(name.to_string(), offset), it));
        }
        // ptxas packs the parts that share a word.
        let whole = width * values.len() as u32;
        if values.len() > 1 && whole <= 32 {
            values = vec![self.apply(form::PACK, values, whole)];
        }
        self.graph.stored.extend(values);
        self.change_memory();
    }

    fn compute(&mut self, instruction: &Instruction, width: u32) {
        let (base, mut sources) = (instruction.base, &instruction.operands[1..]);
        let spelled = |(place, it): (usize, &Operand)| match *it {
            Operand::Register { register, is_negated: true, selector } if register.width > 1 => {
                format!("-%{place}{selector}")
            }
            Operand::Register { selector, .. } => format!("%{place}{selector}"),
            _ => format!("%{place}"),
        };
        let mut operands: Vec<String> = instruction.operands.iter().enumerate().map(spelled).collect();
        if let ("lop3", [inputs @ .., Operand::Number(table)]) = (base, sources) {
            (operands[sources.len()], sources) = (format!("{:#04x}", table.bits(8) & 0xff), inputs);
        }
        let is_plain = operands.iter().all(|it| it.starts_with('%') && !it.contains('.'));
        let form = if is_plain {
            instruction.opcode.to_string()
        } else {
            format!("{} {}", instruction.opcode, operands.join(","))
        };
        let immediate_width = |place: usize| match (base, place) {
            ("shl" | "shr" | "bfe" | "bfi", 1..) if base != "bfi" || place > 1 => 32,
            ("mad", 2) if form.contains(".wide") => 2 * width,
            ("slct", 0 | 1) => form.split('.').find_map(type_width).unwrap_or(width),
            _ => width,
        };
        let args: Vec<Id> =
            sources.iter().enumerate().map(|(place, it)| self.read(it, immediate_width(place))).collect();
        for (part, destination) in instruction.destinations().iter().enumerate() {
            self.write(instruction, destination, |this, width| {
                let form = if part == 0 { form.clone() } else { format!("{form} result {part}") };
                let node = this.apply(form, args.clone(), width);
                this.graph.nodes[node].is_instruction = part == 0;
                node
            });
        }
    }

    fn pass_over(&mut self, instruction: &Instruction) {
        let results = instruction.destinations();
        results
            .iter()
            .for_each(|it| self.write(instruction, it, |this, width| this.add(Kind::Unknown, Vec::new(), width)));
        self.change_memory();
    }

    fn call(&mut self, instruction: &Instruction) {
        let name = callee(instruction).unwrap_or_default();
        let passed = |it: &Operand| {
            if let Operand::Symbol(name, _) = it { Some(Variable::Passed(name.to_string(), 0)) } else { None }
        };
        let lists = instruction.operands.iter().skip(1).filter(|it| matches!(it, Operand::List(_)));
        let argument = |it: &Operand| match passed(it) {
            Some(variable) => self.value(&variable),
            None => self.read(it, 64),
        };
        let args: Vec<Id> = lists.flat_map(Operand::members).map(argument).collect();
        let callee = self.callees.get(name).and_then(Option::as_ref);
        let result = callee.and_then(|it| self.inlined(it, &args)).unwrap_or_else(|| {
            let width = callee.and_then(|it| Some(it.nodes[it.result?].width)).unwrap_or(64);
            self.apply(format!("{}{name}", form::CALL), args, width)
        });
        for destination in instruction.destinations() {
            passed(destination).into_iter().for_each(|it| self.set(it, result));
            self.write(instruction, destination, |this, width| this.add(Kind::Unknown, Vec::new(), width));
        }
        if callee.is_none_or(|it| it.writes_memory) {
            self.change_memory();
        }
    }

    /// The result of a small function that computes it from its arguments alone.
    fn inlined(&mut self, callee: &Graph, args: &[Id]) -> Option<Id> {
        let mut cone = callee.cone(callee.result?, MOST_INLINED_NODES, |_| false);
        let is_plain = |&id: &Id| match callee.nodes[id].kind {
            Kind::Parameter(number, offset) => offset == 0 && number < args.len(),
            Kind::Constant(_) | Kind::Apply(_) => true,
            Kind::Unknown | Kind::Read(_) => false,
        };
        if cone.len() == MOST_INLINED_NODES || !cone.iter().all(is_plain) {
            return None;
        }
        cone.sort_unstable();
        let mut copies = FxHashMap::default();
        for &id in &cone {
            let node = &callee.nodes[id];
            let copy = if let Kind::Parameter(number, _) = node.kind {
                self.resized(args[number], node.width, false)
            } else {
                let copy = self.add(node.kind.clone(), node.args.iter().map(|it| copies[it]).collect(), node.width);
                self.graph.nodes[copy].place = if node.place.is_users { node.place } else { self.place };
                copy
            };
            copies.insert(id, copy);
        }
        copies.get(&callee.result?).copied()
    }
}
