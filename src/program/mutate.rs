//! Small random changes to a program, for a fuzzer that keeps the programs which brought something new.

use super::run::has_one_result;
use super::syntax::{Expr, Program, Statement, Storage};
use super::{Policy, ProgramCase};
use crate::expr::generate::edges;
use crate::number::{Ty, Value};
use crate::ops::{self, Op, Syntax};
use fastrand::Rng;

const MOST_TRIES: usize = 20;
/// Well below the interpreter's own limit, as a changed bound often makes a loop endless.
const MOST_STEPS: usize = 100_000;
/// Repeating statements must not make programs grow from one generation to the next without end.
const MOST_STATEMENTS: usize = 200;

/// It may change nothing, or leave something that is invalid or undecided.
type Mutation = fn(&mut ProgramCase, &mut Rng);

const MUTATIONS: [Mutation; 7] = [
    change_literal,
    change_input,
    change_operator,
    change_comparison,
    delete_statement,
    repeat_statement,
    swap_statements,
];

/// A valid and decided program that differs in one place. `None` if a few tries give none.
pub fn mutated(case: &ProgramCase, rng: &mut Rng) -> Option<ProgramCase> {
    (0..MOST_TRIES).find_map(|_| {
        let mut mutant = case.clone();
        MUTATIONS[rng.usize(..MUTATIONS.len())](&mut mutant, rng);
        kept(mutant).filter(|mutant| mutant != case)
    })
}

fn kept(ProgramCase { program, inputs }: ProgramCase) -> Option<ProgramCase> {
    program.check().ok().filter(|()| program.statement_count() <= MOST_STATEMENTS)?;
    // Reading the text refuses a local that is declared twice, and gives a repeated block locals of its own.
    let case = ProgramCase::parse(&ProgramCase::new(program, inputs).to_string()).ok()?;
    let has_output = case.program.stored_in(Storage::Output).next().is_some();
    (has_output && case.is_decided_within(MOST_STEPS)).then_some(case)
}

/// A neighbour, the value with one bit flipped, or an edge value of its type.
fn changed(value: Value, rng: &mut Rng) -> Value {
    let other = match rng.u8(..3) {
        _ if value.ty == Ty::Bool => Some(Value::from_bits(Ty::Bool, value.bits ^ 1)),
        0 if !value.is_nan() => value.stepped(if rng.bool() { 1 } else { -1 }),
        1 => Some(Value::from_bits(value.ty, value.bits ^ 1 << rng.usize(..8 * value.ty.bytes()))),
        _ => rng.choice(edges::of_type(value.ty)).copied(),
    };
    other.unwrap_or(value)
}

/// Edits one of the nodes that pass the test.
fn edit_node(program: &mut Program, rng: &mut Rng, test: impl Fn(&Expr) -> bool, edit: impl Fn(&mut Expr, &mut Rng)) {
    let mut count = 0;
    program.each_expr(&mut |expr| count += usize::from(test(expr)));
    let mut to_pass = rng.choice(0..count);
    program.edit_exprs(&mut |expr| {
        if let Some(left) = to_pass.filter(|_| test(expr)) {
            to_pass = left.checked_sub(1);
            if left == 0 {
                edit(expr, rng);
            }
        }
    });
}

fn change_literal(case: &mut ProgramCase, rng: &mut Rng) {
    let change = |expr: &mut Expr, rng: &mut Rng| {
        if let Some(value) = expr.literal() {
            *expr = Expr::constant(changed(value, rng));
        }
    };
    edit_node(&mut case.program, rng, |expr| expr.literal().is_some(), change);
}

fn change_input(case: &mut ProgramCase, rng: &mut Rng) {
    let values: Vec<&mut Value> = case.inputs.iter_mut().flatten().collect();
    if let Some(value) = rng.choice(values) {
        *value = changed(*value, rng);
    }
}

fn is_comparison(op: &Op) -> bool {
    matches!(op.name.as_str(), "<" | "<=" | ">" | ">=" | "==" | "!=")
}

fn change_operator(case: &mut ProgramCase, rng: &mut Rng) {
    let is_operator =
        |op: &Op| !is_comparison(op) && matches!(op.syntax, Syntax::Infix | Syntax::Prefix | Syntax::Call);
    edit_node(&mut case.program, rng, |expr| expr.op().is_some_and(is_operator), replace_op);
}

fn change_comparison(case: &mut ProgramCase, rng: &mut Rng) {
    edit_node(&mut case.program, rng, |expr| expr.op().is_some_and(is_comparison), replace_op);
}

/// By another row of the same types, which every target that has the old one has too.
fn replace_op(expr: &mut Expr, rng: &mut Rng) {
    let old = match expr {
        Expr::Apply(op, _) => Some(op),
        Expr::Assign(assignment) => assignment.op.as_mut(),
        _ => None,
    };
    let Some(old) = old else { return };
    let fits = |op: &&'static Op| {
        let is_alike = op.syntax == old.syntax && op.params == old.params && op.result == old.result;
        let is_there = op.since <= old.since && op.least_arch <= old.least_arch.number;
        let is_usable = || if op.syntax == Syntax::Call { Policy::can_call(op) } else { has_one_result(op) };
        *op != *old && is_alike && is_there && is_usable()
    };
    let others: Vec<&'static Op> = ops::all().iter().filter(fits).collect();
    *old = rng.choice(others).unwrap_or(*old);
}

/// Gives `edit` a block and the index of a statement in it. Every statement is as likely as any other.
fn edit_statement(program: &mut Program, rng: &mut Rng, edit: impl Fn(&mut Vec<Statement>, usize)) {
    let mut count = 0;
    program.each_statement(&mut |_| count += 1);
    let mut to_pass = rng.choice(0..count);
    program.edit_blocks(&mut |block| {
        let Some(left) = to_pass else { return };
        to_pass = usize::checked_sub(left, block.len());
        if to_pass.is_none() {
            edit(block, left);
        }
    });
}

fn delete_statement(case: &mut ProgramCase, rng: &mut Rng) {
    edit_statement(&mut case.program, rng, |block, index| drop(block.remove(index)));
}

fn repeat_statement(case: &mut ProgramCase, rng: &mut Rng) {
    edit_statement(&mut case.program, rng, |block, index| block.insert(index, block[index].clone()));
}

fn swap_statements(case: &mut ProgramCase, rng: &mut Rng) {
    edit_statement(&mut case.program, rng, |block, index| block.swap(index, index.saturating_sub(1)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::generate::trees::random_bytes;
    use arbitrary::Unstructured;

    fn generated(rng: &mut Rng) -> ProgramCase {
        let bytes = random_bytes(rng, 8192);
        let bytes = &mut Unstructured::new(&bytes);
        let policy = Policy::draw(bytes, (13, 0), 90);
        crate::program::generate(bytes, &policy)
    }

    #[test]
    fn mutants_differ_are_decided_and_are_read_back_from_their_text() {
        let (rng, mut count) = (&mut Rng::with_seed(1), 0);
        for _ in 0..100 {
            let case = generated(rng);
            let Some(mutant) = mutated(&case, rng) else { continue };
            assert!(mutant != case && mutant.program.check().is_ok() && mutant.expected().is_ok(), "{mutant}");
            assert!(ProgramCase::parse(&mutant.to_string()).unwrap() == mutant, "{mutant}");
            count += 1;
        }
        assert!(count >= 90, "{count}");
    }

    #[test]
    fn every_kind_of_mutation_gives_mutants_that_are_kept() {
        let rng = &mut Rng::with_seed(2);
        for (kind, mutation) in MUTATIONS.into_iter().enumerate() {
            let gives_mutant = |_| {
                let case = generated(rng);
                let mut mutant = case.clone();
                mutation(&mut mutant, rng);
                kept(mutant).is_some_and(|mutant| mutant != case)
            };
            assert!((0..100).any(gives_mutant), "{kind}");
        }
    }
}
