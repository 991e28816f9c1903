//! Faults that play a miscompiling compiler. Like real bugs, each needs one particular shape.

use super::ProgramCase;
use super::ptx::operands;
use super::syntax::{Atomic, Element, Expr, Loop, LoopKind, Part, Program, Statement, Unroll, WarpOp};
use crate::number::Ty;

#[derive(Clone, Copy)]
pub enum Fault {
    /// Changes the statements that it recognises. It is given the program as it was.
    InStatement(fn(&Program, &mut Statement)),
    InExpr(fn(&Program, &mut Expr)),
}

impl Fault {
    /// Whether the fault makes the case give a wrong output.
    pub fn shows_in(self, case: &ProgramCase) -> bool {
        let is_wrong = |output: Vec<u64>| case.expected().is_ok_and(|it| it.mismatch(&case.program, &output).is_some());
        self.output_of(case).is_some_and(is_wrong)
    }

    /// What the faulty compiler's code writes; `None` if the fault does not touch the program.
    pub fn output_of(self, case: &ProgramCase) -> Option<Vec<u64>> {
        let mut changed = case.program.clone();
        match self {
            Fault::InStatement(edit) => changed.edit_statements(&mut |it| edit(&case.program, it)),
            Fault::InExpr(edit) => changed.edit_exprs(&mut |it| edit(&case.program, it)),
        }
        (changed != case.program).then(|| case.output_with_fault(|program| *program = changed).ok())?
    }
}

fn assigned_literal(statement: &Statement) -> Option<i128> {
    let Statement::Evaluate(Expr::Assign(it)) = statement else { return None };
    it.value.literal().filter(|_| it.op.is_none()).map(|value| value.rank())
}

fn as_loop(statement: &mut Statement) -> Option<&mut Loop> {
    if let Statement::Loop(it) = statement { Some(it) } else { None }
}

/// Changes the jumps that end the branches directly in a block.
fn replace_jump(block: &mut [Statement], old: &Statement, new: &Statement) {
    let last = block.iter_mut().filter(|it| matches!(it, Statement::If(..))).flat_map(Statement::blocks_mut);
    last.filter_map(|branch| branch.last_mut()).filter(|it| *it == old).for_each(|it| *it = new.clone());
}

use Fault::{InExpr, InStatement};

pub const FAULTS: [(&str, Fault); 22] = [
    (
        "a branch under != loses its last assignment of -1",
        InStatement(|_, statement| {
            if let Statement::If(condition, yes, _) = statement
                && operands(condition, "!=").is_some()
            {
                yes.pop_if(|last| assigned_literal(last) == Some(-1));
            }
        }),
    ),
    (
        "a test is taken as implied by an outer test of the same operands",
        InStatement(|_, statement| {
            if let Statement::If(Expr::Apply(_, outer), yes, _) = statement
                && let Some(Statement::If(inner, ..)) = yes.first_mut()
                && matches!(inner, Expr::Apply(_, args) if args == outer)
            {
                *inner = Expr::number(Ty::Bool, 1);
            }
        }),
    ),
    (
        "a select between two single assignments takes the first for <=",
        InStatement(|_, statement| {
            if let Statement::If(condition, yes, no) = statement
                && let ([first], [second]) = (&yes[..], &no[..])
                && operands(condition, "<=").is_some()
                && first.written() == second.written()
            {
                *no = yes.clone();
            }
        }),
    ),
    (
        "case 2 does not fall through",
        InStatement(|_, statement| {
            if let Statement::Switch(_, arms) = statement {
                let is_two = |arm: &&mut super::syntax::Arm| arm.value.is_some_and(|it| it.bits == 2);
                arms.iter_mut().filter(is_two).for_each(|arm| arm.body.push(Statement::Break));
            }
        }),
    ),
    (
        "a default that is not the last arm is lost",
        InStatement(|_, statement| {
            if let Statement::Switch(_, arms) = statement
                && let Some(place) = arms.iter().position(|arm| arm.value.is_none()).filter(|it| it + 1 < arms.len())
            {
                arms.remove(place);
            }
        }),
    ),
    (
        "the store before an early return is lost",
        InStatement(|_, statement| {
            if let Statement::If(_, yes, _) = statement
                && let [Statement::Evaluate(_), Statement::Return(_)] = yes[..]
            {
                yes.remove(0);
            }
        }),
    ),
    (
        "a goto out of a loop only leaves that loop",
        InStatement(|_, statement| {
            let has_label = statement.any(&|it| *it == Statement::Label(0));
            if let Some(it) = as_loop(statement).filter(|_| !has_label) {
                replace_jump(&mut it.body, &Statement::Goto(0), &Statement::Break);
            }
        }),
    ),
    (
        "a do loop that is unrolled tests before its first pass",
        InStatement(|_, statement| {
            if let Some(it) = as_loop(statement).filter(|it| it.kind == LoopKind::Do && it.unroll.is_some()) {
                it.kind = LoopKind::While;
            }
        }),
    ),
    (
        "continue in a while loop leaves it",
        InStatement(|_, statement| {
            if let Some(it) = as_loop(statement).filter(|it| it.kind == LoopKind::While) {
                replace_jump(&mut it.body, &Statement::Continue, &Statement::Break);
            }
        }),
    ),
    (
        "unrolling by 3 drops the remainder",
        InStatement(|_, statement| {
            if let Some(it) = as_loop(statement).filter(|it| it.unroll == Some(Unroll::By(3)))
                && let Some([counter, bound]) = operands(&it.condition, "<")
            {
                let remainder = Expr::named("%", [bound.clone(), Expr::number(bound.ty(), 3)]);
                it.condition = Expr::named("<", [counter.clone(), Expr::named("-", [bound.clone(), remainder])]);
            }
        }),
    ),
    (
        "an inner loop that counts down runs once too often",
        InStatement(|_, statement| {
            for inner in as_loop(statement).into_iter().flat_map(|it| &mut it.body).filter_map(as_loop) {
                if let Some([counter, zero]) = operands(&inner.condition, ">") {
                    inner.condition = Expr::named(">=", [counter.clone(), zero.clone()]);
                }
            }
        }),
    ),
    (
        "a loop of four passes that only adds runs two",
        InStatement(|_, statement| {
            if let Some(it) = as_loop(statement)
                && matches!(&it.body[..], [Statement::Evaluate(sum)] if sum.op().is_some_and(|op| op.name == "+"))
                && let Expr::Apply(_, args) = &mut it.condition
                && args.get(1) == Some(&Expr::number(Ty::I32, 4))
            {
                args[1] = Expr::number(Ty::I32, 2);
            }
        }),
    ),
    (
        "a narrow signed bit-field is not sign-extended",
        InExpr(|program, expr| {
            let Expr::Apply(_, args) = expr else { return };
            let field =
                args[0].place().and_then(|place| program.bit_field(place)).filter(|it| it.ty.is_signed_integer());
            if let Some(bits @ 2..8) = field.and_then(|it| it.bits).filter(|_| args.len() == 1) {
                args[0] = Expr::named("&", [args[0].clone(), Expr::number(Ty::I32, (1 << bits) - 1)]);
            }
        }),
    ),
    (
        "the last member of a vector of bytes is read as the one before",
        InExpr(|program, expr| {
            if let Expr::Read(place, _) = expr
                && place.part == Part::Member(3)
                && matches!(program.variables[place.variable].element, Element::Vector(Ty::I8 | Ty::U8, 4))
            {
                place.part = Part::Member(2);
            }
        }),
    ),
    (
        "a memcpy of three bytes copies two",
        InStatement(|_, statement| {
            if let Statement::Memcpy { bytes: bytes @ 3, .. } = statement {
                *bytes = 2;
            }
        }),
    ),
    (
        "a store of a byte at a computed place in a 64-bit scalar goes to the first",
        InExpr(|program, expr| {
            if let Expr::Assign(it) = expr
                && let Part::Byte(byte) = &mut it.place.part
                && byte.literal().is_none()
                && program.variables[it.place.variable].scalar_type().is_some_and(|ty| ty.bytes() == 8)
            {
                **byte = Expr::number(Ty::I32, 0);
            }
        }),
    ),
    (
        "an index with a remainder into an array of shorts is lost",
        InExpr(|_, expr| {
            if let Expr::Read(place, Ty::I16) = expr
                && let Some(index) = &mut place.index
                && index.any(&|it| operands(it, "%").is_some())
            {
                **index = Expr::number(Ty::I32, 0);
            }
        }),
    ),
    (
        "a noinline function gets its two like arguments swapped",
        InExpr(|program, expr| {
            if let Expr::Call(function, args, _) = expr
                && !program.functions[*function].is_inlined
                && args.len() == 2
                && args[0].ty() == args[1].ty()
            {
                args.swap(0, 1);
            }
        }),
    ),
    (
        "a shuffle down ignores a width of 8",
        InExpr(|_, expr| {
            if let Expr::Warp(WarpOp::ShuffleDown, args) = expr
                && args[3] == Expr::number(Ty::I32, 8)
            {
                args[3] = Expr::number(Ty::I32, 32);
            }
        }),
    ),
    (
        "a signed minimum across lanes is unsigned",
        InExpr(|_, expr| {
            if let Expr::Warp(WarpOp::ReduceMin, args) = expr
                && args[1].ty() == Ty::I32
            {
                *expr =
                    Expr::Warp(WarpOp::ReduceMin, vec![args[0].clone(), args[1].clone().cast(Ty::U32)]).cast(Ty::I32);
            }
        }),
    ),
    (
        "a vote under a partial mask is all in place of any",
        InExpr(|_, expr| {
            if let Expr::Warp(op @ WarpOp::Any, args) = expr
                && args[0].literal().is_none()
            {
                *op = WarpOp::All;
            }
        }),
    ),
    (
        "an atomic xor on one address is an or",
        InStatement(|_, statement| {
            if let Statement::Atomic(atomic @ Atomic::Xor, place, _) = statement
                && place.index.as_ref().is_some_and(|index| index.literal().is_some())
            {
                *atomic = Atomic::Or;
            }
        }),
    ),
];
