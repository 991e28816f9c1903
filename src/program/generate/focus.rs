//! Policies for short programs that are about one thing. In the usual mixture, the few statements that such a bug needs
//! seldom stand together, and others around them keep the optimisation from firing.

use super::policy::{BoundKind as B, LeafKind as L, StatementKind as S, ValueKind as V, swarm};
use super::{Choices, Policy};
use crate::number::Ty;
use crate::ops;
use arbitrary::Unstructured;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// Loops of unknown length that only add up, which are unrolled or replaced by a formula.
    Sums,
    /// Loops that test their counters, against each other too, which are split and peeled.
    Counters,
    /// Warp operations in loops and before branches.
    Warps,
    Atomics,
    /// Wide variables whose parts are replaced in different branches.
    Parts,
}

impl Policy {
    /// It keeps the rows that it may call, and so can be written as PTX if it could before.
    pub fn focused(self, focus: Focus, bytes: &mut Unstructured) -> Policy {
        let choices = &mut Choices(bytes);
        let short = Policy {
            statement_counts: choices.pick(&[(4, 8), (6, 12), (8, 16)]),
            most_block_statements: choices.pick(&[1, 2, 3]),
            most_depth: choices.pick(&[1, 1, 2]),
            most_functions: 0,
            most_iterations: 8,
            leaves: vec![(L::Scalar, 12), (L::Literal, 1), (L::LaneIndex, 1)],
            types: swarm(choices, 2, &[(Ty::I32, 6), (Ty::U32, 6), (Ty::U64, 1), (Ty::I64, 1), (Ty::U8, 1)]),
            bounds: vec![(B::Constant, choices.pick(&[1, 3])), (B::PerLane, 1), (B::Unmasked, 5)],
            global_array_chance: 0,
            ..self
        };
        match focus {
            Focus::Sums => {
                let ty = choices.pick(&[Ty::I16, Ty::I16, Ty::U16, Ty::I8, Ty::U8, Ty::I32]);
                Policy {
                    statements: swarm(
                        choices,
                        3,
                        &[(S::Assign, 3), (S::Sum, 10), (S::Loop, 1), (S::Branch, 1), (S::Jump, 1)],
                    ),
                    types: [(ty, 40)].into_iter().chain(short.types).collect(),
                    values: swarm(choices, 2, &[(V::Leaf, 1), (V::Operator, 10), (V::Function, 2), (V::Select, 1)]),
                    most_inputs: 5,
                    same_variable_chance: 0,
                    literal_value_chance: 3,
                    small_input_chance: 5,
                    ..short
                }
            }
            Focus::Counters => {
                #[rustfmt::skip]
                let statements = swarm(choices, 5, &[
                    (S::Assign, 5), (S::Loop, 8), (S::Branch, 5), (S::Jump, 4), (S::Output, 4), (S::Sum, 2),
                    (S::GotoIntoLoop, 3),
                ]);
                Policy {
                    statement_counts: choices.pick(&[(8, 14), (10, 20)]),
                    statements,
                    leaves: [(L::Part, 5)].into_iter().chain(short.leaves).collect(),
                    global_array_chance: choices.pick(&[0, 80]),
                    most_nesting: 3,
                    counter_test_chance: 70,
                    empty_loop_chance: 20,
                    ..short
                }
            }
            Focus::Warps => Policy {
                statements: swarm(
                    choices,
                    4,
                    &[(S::Assign, 3), (S::WarpOperation, 7), (S::Loop, 8), (S::Branch, 6), (S::Flag, 2)],
                ),
                statement_counts: choices.pick(&[(8, 14), (10, 20)]),
                most_block_statements: 3,
                bounds: vec![(B::Constant, 6), (B::Uniform, 1), (B::Unmasked, 1)],
                most_nesting: 2,
                most_inputs: 2,
                same_variable_chance: 60,
                counter_test_chance: 0,
                literal_value_chance: 30,
                converged_loop_chance: 100,
                ..short
            },
            Focus::Atomics => Policy {
                statements: swarm(choices, 2, &[(S::Assign, 3), (S::Exchange, 12), (S::Branch, 2), (S::Loop, 2)]),
                statement_counts: (10, 18),
                atomic_chance: 90,
                ..short
            },
            Focus::Parts => {
                let moves = ops::all().iter().filter(|op| op.concept == "lanes" && op.instruction.is_some());
                let moves = moves.filter(|op| Policy::can_call(op) && !short.functions.contains(op));
                Policy {
                    statements: swarm(choices, 3, &[(S::Assign, 2), (S::Splice, 10), (S::Branch, 6), (S::Loop, 1)]),
                    statement_counts: (10, 24),
                    types: swarm(choices, 2, &[(Ty::U64, 8), (Ty::U32, 2), (Ty::F32, 2), (Ty::U16, 1)]),
                    functions: short.functions.iter().copied().chain(moves).collect(),
                    most_block_statements: 3,
                    most_nesting: choices.pick(&[1, 2]),
                    most_depth: 3,
                    ..short
                }
            }
        }
    }
}
