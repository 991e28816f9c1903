//! What a generator has written so far, and what is in scope.

use super::Maker;
use super::language::Known;
use crate::kernel::draft::{BLOCK_START, Draft, Parameter};
use crate::kernel::launch::Variable;
use crate::kernel::node::{Node, Role};
use crate::kernel::seeded::History;
use crate::number::{Ty, Value};
use std::ops::RangeInclusive;

/// The elements of `out` that each thread has to itself.
const ROW: usize = 8;
/// An array repeats so many values. No power of two is a multiple of it, so a wrong address shows.
const PERIOD: usize = 13;
const MOST_DEPTH: usize = 3;
const MOST_COPIES: usize = 18;

pub const INTEGERS: [Ty; 12] =
    [Ty::I8, Ty::U8, Ty::I16, Ty::U16, Ty::I32, Ty::I32, Ty::I32, Ty::U32, Ty::U32, Ty::U32, Ty::I64, Ty::U64];

/// The threads for which a value is the same, or which run a statement together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    Block,
    Warp,
    Thread,
}

/// An integer that the code may read here.
#[derive(Clone)]
pub struct Local {
    /// A name, or a place such as `s.m[2]`.
    pub text: String,
    pub ty: Ty,
    pub uniformity: Uniformity,
    pub is_mutable: bool,
    /// Every value that it may have, if those are few and known. An index may then use it.
    pub values: Option<Vec<i128>>,
}

/// What a block of code sees. It ends with the block.
#[derive(Clone)]
pub struct Scope {
    pub locals: Vec<Local>,
    /// What a family keeps of its own names, each with a word or a number that says what it is.
    pub others: Vec<(&'static str, String, usize)>,
    /// Of the code that is being written.
    pub uniformity: Uniformity,
    /// A device function sees neither `id`, `out` nor the kernel's parameters.
    pub is_in_kernel: bool,
    pub is_in_loop: bool,
    /// How many copies of the code here the counted loops around it may be unrolled to.
    pub copies: usize,
    pub depth: usize,
    /// The statements that may stand here.
    pub makers: Vec<Maker>,
    /// Further sources of integers. Each gives a node whose role is `Role::Integer`, and which may differ by thread.
    pub sources: Vec<Maker>,
}

pub struct Builder {
    pub rng: fastrand::Rng,
    pub arch: u32,
    pub blocks: u32,
    pub threads: u32,
    pub scope: Scope,
    /// What stands before the kernel, in order.
    pub definitions: Vec<Node>,
    /// What stands at the start of the kernel, after `id`.
    pub prologue: Vec<Node>,
    pub parameters: Vec<Parameter>,
    /// The types and functions of the language family.
    pub known: Known,
    names: usize,
    stores: usize,
}

impl Local {
    pub fn new(text: impl Into<String>, ty: Ty) -> Local {
        Local { text: text.into(), ty, uniformity: Uniformity::Thread, is_mutable: false, values: None }
    }

    pub fn mutable(text: impl Into<String>, ty: Ty) -> Local {
        Local { is_mutable: true, ..Local::new(text, ty) }
    }

    pub fn node(&self) -> Node {
        Node::text(Role::Integer(self.ty), &self.text)
    }
}

impl Builder {
    pub fn new(seed: u64, arch: u32) -> Builder {
        let (locals, others, makers, sources, definitions, prologue, parameters, known) = Default::default();
        let uniformity = Uniformity::Block;
        let scope = Scope {
            locals,
            others,
            uniformity,
            is_in_kernel: true,
            is_in_loop: false,
            copies: 1,
            depth: 0,
            makers,
            sources,
        };
        let rng = fastrand::Rng::with_seed(seed);
        Builder {
            rng,
            arch,
            blocks: 1,
            threads: 1,
            scope,
            definitions,
            prologue,
            parameters,
            known,
            names: 0,
            stores: 0,
        }
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// One that no other code of the kernel has.
    pub fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    /// Text that is there by a chance in percent, and that shrinking may leave out.
    pub fn perhaps(&mut self, percent: u32, text: &str) -> Node {
        Node::text(Role::Optional, if self.chance(percent) { text } else { "" })
    }

    /// A small number, one at a limit of a type, or any.
    pub fn number(&mut self, ty: Ty) -> i128 {
        let (bit, step) = (self.pick(&[7, 8, 15, 16, 31, 31, 32, 32, 63, 64]).min(ty.width()), self.rng.i128(-3..=3));
        let number = match self.rng.u32(..10) {
            0..3 => self.rng.i128(0..9),
            3 => self.rng.i128(-40..40),
            4..7 => (1 << bit) + step,
            7 => -(1 << bit) + step,
            _ => self.rng.u64(..).into(),
        };
        Value::from_bits(ty, number as u128).rank()
    }

    /// Adds a parameter, and gives its name.
    pub fn parameter(&mut self, declaration: Node, variable: Variable, offset: Option<i64>) -> String {
        let name = variable.name.clone();
        self.parameters.push(Parameter { declaration, variable, offset, is_per_thread: false });
        name
    }

    /// A new parameter with this value. It is not put in scope.
    pub fn scalar(&mut self, ty: Ty, number: i128) -> Local {
        let (name, values) = (self.name("x"), vec![Value::from_bits(ty, number as u128)]);
        let declaration = Node::text(Role::Fixed, format!("{ty} {name}"));
        let variable = Variable { name, ty, length: None, is_const: false, values, repeats: false };
        let name = self.parameter(declaration, variable, None);
        Local { uniformity: Uniformity::Block, values: Some(vec![number]), ..Local::new(name, ty) }
    }

    /// An array of integers that is no parameter yet.
    pub fn array(&mut self, name: String, ty: Ty, length: usize, is_const: bool) -> Variable {
        let values = (0..PERIOD).map(|_| Value::from_bits(ty, self.number(ty) as u128)).collect();
        Variable { name, ty, length: Some(length), is_const, values, repeats: true }
    }

    /// Adds a parameter that points to the array, or so many elements past its start, and gives its name.
    pub fn pointer_to(&mut self, array: Variable, offset: i64, restrict_percent: u32) -> String {
        let template = format!("{}{}* ${}", if array.is_const { "const " } else { "" }, array.ty, array.name);
        let declaration = Node::new(Role::Fixed, &template, [self.perhaps(restrict_percent, "__restrict__ ")]);
        self.parameter(declaration, array, Some(offset))
    }

    /// The same for an array that has its length once for each thread.
    pub fn pointer_to_rows(&mut self, row: Variable, restrict_percent: u32) -> String {
        let name = self.pointer_to(row, 0, restrict_percent);
        self.parameters.last_mut().into_iter().for_each(|it| it.is_per_thread = true);
        name
    }

    /// Sets the launch. It puts `id`, `out`, some parameters and some loaded values in scope.
    pub fn start_kernel(&mut self, shapes: &[(u32, u32)]) {
        (self.blocks, self.threads) = self.pick(shapes);
        let out = Variable { values: Vec::new(), repeats: false, ..self.array("out".into(), Ty::U64, ROW, false) };
        self.pointer_to_rows(out, 30);
        let ids = (0..i128::from(self.blocks * self.threads)).collect();
        self.scope.locals.push(Local { values: Some(ids), ..Local::new("id", Ty::U32) });
        for _ in 0..self.rng.usize(2..6) {
            let ty = self.pick(&INTEGERS);
            let number = self.number(ty);
            let scalar = self.scalar(ty, number);
            self.scope.locals.push(scalar);
        }
        for _ in 0..self.rng.usize(1..4) {
            let (ty, [array, name]) = (self.pick(&INTEGERS), [self.name("in"), self.name("v")]);
            let row = self.array(array, ty, 1, true);
            let array = self.pointer_to_rows(row, 30);
            self.prologue.push(Node::definition(&name, &format!("const {ty} {name} = {array}[id];\n"), []));
            self.scope.locals.push(Local::new(name, ty));
        }
    }

    /// The statement that gives an integer to one of the thread's own elements of `out`.
    pub fn store(&mut self, value: Node) -> Node {
        self.stores += 1;
        let (cell, operator) = (self.stores % ROW, if self.scope.is_in_loop || self.stores > ROW { "+=" } else { "=" });
        Node::statement(&format!("out[id * {ROW} + {cell}] {operator} $;\n"), [value])
    }

    /// Whatever `write` puts in scope is gone afterwards.
    pub fn in_block<T>(&mut self, write: impl FnOnce(&mut Builder) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let written = write(self);
        self.scope = outer;
        written
    }

    /// The same for a device function, which any threads may call, and which sees only these integers.
    pub fn in_function<T>(&mut self, locals: Vec<Local>, write: impl FnOnce(&mut Builder) -> T) -> T {
        self.in_block(|builder| {
            let Scope { copies, depth, makers, sources, .. } = builder.scope.clone();
            let (others, uniformity) = (Vec::new(), Uniformity::Thread);
            builder.scope = Scope {
                locals,
                others,
                uniformity,
                is_in_kernel: false,
                is_in_loop: false,
                copies,
                depth,
                makers,
                sources,
            };
            write(builder)
        })
    }

    /// Whether a statement here may hold further statements.
    pub fn may_nest(&self) -> Option<()> {
        (self.scope.depth < MOST_DEPTH).then_some(())
    }

    /// For the body of a loop with so many rounds. `None` if that might be unrolled to too much code.
    pub fn enter_loop(&mut self, rounds: usize) -> Option<()> {
        (self.scope.is_in_loop, self.scope.copies) = (true, self.scope.copies * rounds);
        (self.scope.copies <= MOST_COPIES).then_some(())
    }

    /// About so many, of those that may stand here.
    pub fn statements(&mut self, count: RangeInclusive<usize>) -> Vec<Node> {
        let (count, makers) = (self.rng.usize(count), self.scope.makers.clone());
        (0..4 * count).filter_map(|_| self.pick(&makers)(self)).take(count).collect()
    }

    /// The statements between a pair of braces, which run together for these threads.
    pub fn block(&mut self, uniformity: Uniformity, count: RangeInclusive<usize>) -> Node {
        self.in_block(|builder| {
            builder.scope.uniformity = builder.scope.uniformity.max(uniformity);
            Node::list(Role::Body, builder.statements(count))
        })
    }

    /// The stores that show what the variables hold at the kernel's end.
    pub fn final_stores(&mut self) -> Vec<Node> {
        let variables = Vec::from_iter(self.scope.locals.iter().filter(|it| it.is_mutable).map(Local::node));
        variables.into_iter().map(|it| self.store(it)).collect()
    }

    pub fn into_draft(mut self, body: Vec<Node>, history: History) -> Draft {
        let bounds = format!("__launch_bounds__({}) ", self.threads);
        let attributes = Node::list(Role::Fixed, [self.perhaps(10, &bounds)]);
        let id = Node::definition("id", &format!("const unsigned id = {BLOCK_START}threadIdx.x;\n"), []);
        let Builder { definitions, prologue, parameters, blocks, threads, .. } = self;
        let body = Node::list(Role::Fixed, [vec![id], prologue, body].concat());
        let mut draft = Draft {
            definitions: Node::list(Role::Fixed, definitions),
            attributes,
            parameters,
            body,
            blocks,
            threads,
            history,
        };
        draft.drop_unused();
        draft.number_nodes();
        draft
    }
}
