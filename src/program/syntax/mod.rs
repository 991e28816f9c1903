//! The syntax tree of a program, the rules that make one valid C++, and its text.

mod canonical;
mod print;
mod statement;
mod validity;
mod value;
mod variable;
mod walk;

pub use print::prologue;
pub use statement::{Arm, Atomic, Function, Loop, LoopKind, Statement, Unroll};
pub use value::{Assignment, Expr, Part, Place, WarpOp, cast_row};
pub use variable::{Element, Extent, Field, Storage, Variable};
pub use walk::{each_statement, edit_blocks, edit_exprs};

use crate::number::Ty;
use crate::ops::Op;

/// The number of lanes in a full warp.
pub const WARP: usize = 32;

/// The mask that names the first `lanes` lanes.
pub fn mask_of(lanes: usize) -> u32 {
    u32::MAX >> (WARP - lanes)
}

/// One kernel and the functions that it calls. It is launched as one block of `lanes` threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub(super) lanes: usize,
    /// Those of the kernel and of every function. A place names one by its index.
    pub(super) variables: Vec<Variable>,
    /// Each calls only those before it.
    pub(super) functions: Vec<Function>,
    pub(super) body: Vec<Statement>,
    /// How it is written as PTX. `None` for one that nvcc gets as C++.
    pub(super) style: Option<super::ptx::Style>,
}

impl Program {
    pub(super) fn empty(lanes: usize) -> Program {
        Program { lanes, variables: Vec::new(), functions: Vec::new(), body: Vec::new(), style: None }
    }

    /// Gives the index of the new variable.
    pub(super) fn add(&mut self, variable: Variable) -> usize {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    pub(super) fn stored_in(&self, storage: Storage) -> impl Iterator<Item = (usize, &Variable)> {
        self.variables.iter().enumerate().filter(move |(_, variable)| variable.storage == storage)
    }

    /// The type that reading a place gives. `None` for a whole array, struct or vector.
    pub(super) fn type_of(&self, place: &Place) -> Option<Ty> {
        let variable = &self.variables[place.variable];
        match (&place.part, &variable.element) {
            (Part::Byte(_), _) => Some(Ty::U8),
            _ if variable.is_array() != place.index.is_some() => None,
            (Part::Whole, Element::Scalar(ty)) => Some(*ty),
            (Part::Member(member), element) if !element.is_scalar() => {
                element.fields().get(*member).map(|field| field.read_type())
            }
            _ => None,
        }
    }

    /// Whether the place is a bit-field.
    pub(super) fn bit_field(&self, place: &Place) -> Option<Field> {
        let (Part::Member(member), Element::Struct(fields)) = (&place.part, &self.variables[place.variable].element)
        else {
            return None;
        };
        fields.get(*member).copied().filter(|field| field.bits.is_some())
    }

    /// Counts nested statements too, but not the start and the step of a `for`.
    pub fn statement_count(&self) -> usize {
        let mut count = 0;
        self.each_statement(&mut |statement| match statement {
            Statement::Loop(it) => count += 1 - it.start.len() as isize,
            _ => count += 1,
        });
        count as usize
    }

    /// The distinct rows of the table that it uses, in order of appearance.
    pub fn ops(&self) -> Vec<&'static Op> {
        let mut ops = Vec::new();
        self.each_expr(&mut |expr| ops.extend(expr.op().filter(|op| !ops.contains(op))));
        ops
    }

    /// The first architecture that can run it, as in 80 for sm_80. Zero if any can.
    pub fn least_arch(&self) -> u32 {
        let mut least = 0;
        self.each_expr(&mut |expr| match expr {
            Expr::Warp(op, _) => least = least.max(op.least_arch()),
            _ => least = least.max(expr.op().map_or(0, |op| op.least_arch.number)),
        });
        least
    }

    /// If it does, the interpreter's result holds only under flags that keep subnormals and round correctly.
    pub fn uses_floats(&self) -> bool {
        let mut found = false;
        self.each_expr(&mut |expr| found |= expr.ty().is_float());
        found
    }
}
