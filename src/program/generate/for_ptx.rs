//! The policy for programs that go straight to ptxas, and the statements that only they have.

use super::policy::{LeafKind, StatementKind, ValueKind, functions, instructions, swarm};
use super::{Choices, Generator, Policy};
use crate::number::Ty;
use crate::program::ptx::can_write;
use crate::program::syntax::{Expr, Statement};
use arbitrary::Unstructured;

const INSTRUCTIONS_CHANCE: u32 = 60;

impl Policy {
    /// As [`Policy::draw`], for short programs that are dense in integer operations and can be written as PTX.
    pub fn draw_for_ptx(bytes: &mut Unstructured, release: (u32, u32), arch: u32) -> Policy {
        use {LeafKind as L, StatementKind as S, ValueKind as V};
        let usual = Policy::draw(bytes, release, arch);
        let choices = &mut Choices(bytes);
        let has_floats = usual.types.iter().any(|(ty, _)| ty.is_float()) && choices.chance(50);
        let mut statements = swarm(choices, 2, &[(S::Assign, 12), (S::Declare, 5), (S::Output, 1), (S::Splice, 1)]);
        #[rustfmt::skip]
        let groups: [(u32, &[(S, u32)]); 4] = [
            (70, &[(S::Branch, 8), (S::KnownValue, 3), (S::Flag, 2), (S::Switch, 1), (S::Return, 1), (S::ForwardGoto, 1)]),
            (40, &[(S::Loop, 6), (S::Jump, 4), (S::GotoIntoLoop, 3), (S::BackwardGoto, 1)]),
            (12, &[(S::DeclareAggregate, 4), (S::Copy, 2), (S::Memcpy, 2)]),
            (15, &[(S::WarpOperation, 5), (S::MaskedBranch, 2), (S::Exchange, 3)]),
        ];
        for (chance, group) in groups {
            if choices.chance(chance) {
                statements.extend(swarm(choices, 1, group));
            }
        }
        let has_memory = statements.iter().any(|(kind, _)| matches!(kind, S::DeclareAggregate | S::Exchange));
        // Few of the table's concepts are instructions, so two draws are joined.
        let mut rows = [(); 2].map(|()| functions(choices, has_floats, release, arch)).concat();
        if choices.chance(INSTRUCTIONS_CHANCE) {
            rows.extend(instructions(choices, has_floats, release, arch));
        }
        rows.retain(|op| can_write(op));
        rows.sort_by_key(|op| op.id);
        rows.dedup();
        let values = [(V::Leaf, 2), (V::Operator, 8), (V::Function, 5), (V::Conversion, 4), (V::Select, 2)];
        let has_leaf = |(kind, _): &(L, u32)| has_memory || !matches!(kind, L::Part | L::Byte);
        Policy {
            statement_counts: choices.pick(&[(3, 6), (4, 10), (4, 10), (8, 16), (8, 16), (12, 24)]),
            most_depth: choices.pick(&[1, 2, 2, 3, 3]),
            most_functions: 0,
            most_iterations: choices.pick(&[3, 4, 4, 8]),
            statements,
            values: swarm(choices, 3, &[&values[..], &[(V::Condition, 1), (V::Repeat, 2), (V::TwoValued, 2)]].concat()),
            leaves: usual.leaves.iter().copied().filter(has_leaf).collect(),
            types: usual.types.iter().copied().filter(|(ty, _)| has_floats || !ty.is_float()).collect(),
            functions: rows,
            same_operands_chance: choices.pick(&[10, 40, 70]),
            literal_value_chance: choices.pick(&[3, 10, 30]),
            global_array_chance: if has_memory { usual.global_array_chance } else { 0 },
            ..usual
        }
    }
}

impl Generator<'_, '_> {
    /// A test of a variable against a literal, with arms that compute with that variable.
    pub(super) fn known_value(&mut self, block: &mut Vec<Statement>) {
        let is_number = |ty: Ty| ty.is_integer() && ty != Ty::Bool;
        let tested = self.scalar(|this, it| this.program.variables[it.variable].scalar_type().is_some_and(is_number));
        let Some((variable, ty)) = tested else { return };
        self.spend(1);
        let (read, relation) = (Expr::variable(variable, ty), self.choices.pick(&["==", "==", "==", "!=", "<", ">="]));
        let condition = Expr::named(relation, [read.clone(), self.literal(ty)].map(|it| it.cast(ty.promoted())));
        let has_else = relation == "!=" || self.choices.chance(self.policy.else_chance);
        let mut arms = [Vec::new(), Vec::new()];
        for arm in &mut arms[..=usize::from(has_else)] {
            for _ in 0..=self.choices.below(2) {
                self.last_variable = Some(variable);
                self.assignment(arm);
            }
            // What was made for a variable that may have any value of its type holds for this one too.
            let replaced = self.choices.below(256);
            let mut substitute = |expr: &mut Expr| {
                if let Expr::Read(place, own) = expr
                    && *own == ty
                    && place.is_whole_variable()
                    && self.ranges[place.variable].is_none()
                    && replaced >> (place.variable % 8) & 1 == 1
                {
                    *expr = read.clone();
                }
            };
            crate::program::syntax::edit_exprs(arm, &mut substitute);
        }
        let [yes, no] = arms;
        block.push(Statement::If(condition, yes, no));
    }
}
