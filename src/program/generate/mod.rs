//! Makes programs from a fuzzer's bytes. They end, and have no undefined behaviour and no race, by construction.

mod bits;
mod control;
mod expression;
mod focus;
mod for_ptx;
mod guard;
mod memory;
mod numbers;
mod policy;
mod range;
mod statement;
mod sums;
mod warp;

pub use focus::Focus;
pub use policy::Policy;

use super::ProgramCase;
use super::syntax::{Expr, Extent, Function, Program, Statement, Storage, Variable, WARP};
use crate::number::{Ty, Value};
use arbitrary::Unstructured;
use policy::BoundKind;
use range::Range;

/// The choices that some bytes make. When the bytes run out, each choice is the first.
struct Choices<'a, 'b>(&'a mut Unstructured<'b>);

impl Choices<'_, '_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap_or(0)
    }

    fn between(&mut self, least: i128, greatest: i128) -> i128 {
        self.0.int_in_range(least..=greatest).unwrap_or(least)
    }

    fn chance(&mut self, percent: u32) -> bool {
        (255 - self.below(256)) * 100 < percent as usize * 256
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// `None` if the chance fails, or there are no items.
    fn pick_if<T: Clone>(&mut self, percent: u32, items: &[T]) -> Option<T> {
        (!items.is_empty() && self.chance(percent)).then(|| self.pick(items))
    }

    fn weighted<T: Copy>(&mut self, weights: &[(T, u32)]) -> T {
        let total: u32 = weights.iter().map(|(_, weight)| weight).sum();
        let mut rest = u32::from(self.0.arbitrary::<u16>().unwrap_or(0)) % total;
        let is_chosen = |(_, weight): &&(T, u32)| rest.checked_sub(*weight).map(|left| rest = left).is_none();
        weights.iter().find(is_chosen).unwrap_or(&weights[0]).0
    }
}

/// A variable that statements may name.
#[derive(Clone, Copy)]
struct Visible {
    variable: usize,
    /// Inputs, loop counters and masks are not.
    is_writable: bool,
}

/// What is allowed at one point of the program.
#[derive(Clone)]
struct Context {
    nesting: usize,
    /// How often this point may be reached.
    iterations: usize,
    lanes: Together,
    can_break: bool,
    can_continue: bool,
    can_return: bool,
    /// False between a `goto` and its label, since C++ forbids a jump past a declaration.
    can_declare: bool,
    /// A label further on that may be jumped to.
    exit: Option<usize>,
}

/// The lanes that are sure to reach a point together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Together {
    All,
    /// Those that a variable names.
    Masked(usize),
    Unknown,
}

struct Generator<'a, 'b> {
    choices: Choices<'a, 'b>,
    policy: &'a Policy,
    program: Program,
    /// For each variable, the range that it is known to stay in.
    ranges: Vec<Option<Range>>,
    visible: Vec<Visible>,
    /// The array that lanes share, and how they may use it here.
    shared: Option<memory::SharedArray>,
    /// The sums of the loops around this point, each once for every statement that may still add to it.
    terms: Vec<usize>,
    statements_left: usize,
    labels: usize,
    /// The result type of the function that is being made.
    result: Option<Ty>,
    /// Once some lanes may have left the kernel, the others do not work together again.
    may_have_returned: bool,
    /// What the program has used so far, to be used again.
    last_variable: Option<usize>,
    literals: Vec<Value>,
    exprs: Vec<Expr>,
    comparisons: Vec<[Expr; 2]>,
}

/// About 4 KiB of bytes are enough for the largest program. Fewer give a plainer one.
pub fn generate(bytes: &mut Unstructured, policy: &Policy) -> ProgramCase {
    let mut generator = Generator {
        choices: Choices(bytes),
        policy,
        program: Program::empty(WARP),
        ranges: Vec::new(),
        visible: Vec::new(),
        shared: None,
        terms: Vec::new(),
        statements_left: 0,
        labels: 0,
        result: None,
        may_have_returned: false,
        last_variable: None,
        literals: Vec::new(),
        exprs: Vec::new(),
        comparisons: Vec::new(),
    };
    generator.kernel();
    let variables = generator.program.variables.clone().into_iter().zip(generator.ranges.clone());
    let values =
        |(it, range): (Variable, _)| if it.is_given() { generator.input_values(&it, range) } else { Vec::new() };
    let inputs = variables.map(values).collect();
    ProgramCase::new(generator.program, inputs)
}

impl Context {
    fn outermost(lanes: Together) -> Context {
        let (can_break, can_continue) = (false, false);
        Context {
            nesting: 0,
            iterations: 1,
            lanes,
            can_break,
            can_continue,
            can_return: true,
            can_declare: true,
            exit: None,
        }
    }

    /// In a block that the same lanes reach.
    fn nested(&self) -> Context {
        Context { nesting: self.nesting + 1, can_declare: true, ..self.clone() }
    }

    /// In a block that only some lanes may reach. They must not leave a loop whose lanes are to stay together.
    fn divergent(&self) -> Context {
        let is_free = self.lanes == Together::Unknown;
        let (can_break, can_continue) = (self.can_break && is_free, self.can_continue && is_free);
        Context { lanes: Together::Unknown, can_break, can_continue, ..self.nested() }
    }
}

impl Generator<'_, '_> {
    fn add(&mut self, variable: Variable, range: Option<Range>) -> usize {
        self.ranges.push(range);
        self.program.add(variable)
    }

    fn show(&mut self, variable: usize, is_writable: bool) {
        self.visible.push(Visible { variable, is_writable });
    }

    fn spend(&mut self, statements: usize) {
        self.statements_left = self.statements_left.saturating_sub(statements);
    }

    fn any_type(&mut self) -> Ty {
        self.choices.weighted(&self.policy.types)
    }

    fn integer_type(&mut self) -> Ty {
        Some(self.any_type()).filter(|&ty| ty.is_integer() && ty != Ty::Bool).unwrap_or(Ty::U32)
    }

    fn kernel(&mut self) {
        let (least, most) = self.policy.statement_counts;
        let mut count = least + self.choices.below(most - least + 1);
        for _ in 0..self.choices.below(self.policy.most_functions + 1).min(count / 6) {
            let share = 2 + self.choices.below(count / 4);
            self.function(share);
            count -= share;
        }
        self.statements_left = count;
        for number in 0..=self.choices.below(self.policy.most_inputs) {
            self.input(number == 0);
        }
        if self.policy.bounds.iter().any(|(kind, _)| *kind == BoundKind::Unmasked) {
            self.count_input();
        }
        let (context, mut body) = (Context::outermost(Together::All), Vec::new());
        self.global_arrays(&mut body);
        for _ in 0..=self.choices.below(1 + count / 8) {
            self.declare(&context, &mut body);
        }
        while self.statements_left > 0 {
            self.statement(&context, &mut body);
        }
        self.store_results(&mut body);
        self.program.body = body;
    }

    fn input(&mut self, is_first: bool) {
        let ty = if is_first { self.integer_type() } else { self.any_type() };
        let variable = match self.choices.chance(self.policy.uniform_input_chance) {
            // A narrow parameter has neighbours that no launch controls.
            true if ty.bytes() >= 4 && self.choices.chance(70) => {
                Variable::scalar(Storage::Parameter, ty, Extent::Single)
            }
            true => Variable::scalar(Storage::Input, ty, Extent::Single),
            false => Variable::scalar(Storage::Input, ty, Extent::PerLane),
        };
        let is_small = ty.is_integer() && ty != Ty::Bool && self.choices.chance(self.policy.small_input_chance);
        let range = is_small.then(|| (if ty.is_signed_integer() { self.choices.pick(&[-100, 0]) } else { 0 }, 100));
        let index = self.add(variable, range);
        self.show(index, false);
    }

    /// An input that is small enough to be a loop's bound as it is, so that the compiler knows no limit for the loop.
    fn count_input(&mut self) {
        let (storage, extent) =
            self.choices.pick(&[(Storage::Input, Extent::PerLane), (Storage::Parameter, Extent::Single)]);
        let (ty, least) = self.choices.pick(&[(Ty::I32, 0), (Ty::I32, 0), (Ty::I32, -1), (Ty::U32, 0)]);
        let range = (least, self.choices.pick(&[5, 9, 9, 13]));
        let index = self.add(Variable::scalar(storage, ty, extent), Some(range));
        self.show(index, false);
    }

    fn function(&mut self, statements: usize) {
        let result = self.any_type();
        (self.result, self.statements_left) = (Some(result), statements - 1);
        let mut params = Vec::new();
        for _ in 0..=self.choices.below(3) {
            let ty = self.any_type();
            params.push(self.add(Variable::local(ty), None));
            self.show(params[params.len() - 1], true);
        }
        let mut body = Vec::new();
        while self.statements_left > 0 {
            self.statement(&Context::outermost(Together::Unknown), &mut body);
        }
        body.push(Statement::Return(Some(self.summary(result, 0))));
        self.program.functions.push(Function { is_inlined: self.choices.chance(50), result, params, body });
        self.visible.clear();
        self.result = None;
    }
}
