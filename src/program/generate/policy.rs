//! Every limit and weight of the generator.
//!
//! One policy serves some dozens of programs. Drawing it leaves out about half of the features, so that the rest meet
//! each other far more often than in an even mixture.

use super::Choices;
use super::range::is_total;
use crate::number::Ty;
use crate::ops::{self, Family, Op, Syntax};
use crate::program::run::has_one_result;
use arbitrary::Unstructured;

/// That a policy's programs call PTX instructions.
const INSTRUCTIONS_CHANCE: u32 = 35;
const MOST_INSTRUCTIONS_PER_CONCEPT: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    Declare,
    Assign,
    /// A store to an output in the middle of the program.
    Output,
    Branch,
    /// A new variable that holds one of two literals, as a flag or a mask does, depending on a branch.
    Flag,
    Switch,
    Loop,
    /// `break`, `continue` or `goto`, under a condition.
    Jump,
    Return,
    ForwardGoto,
    BackwardGoto,
    /// A loop with a second entry in its middle.
    GotoIntoLoop,
    /// An array, struct or vector.
    DeclareAggregate,
    Copy,
    Memcpy,
    WarpOperation,
    /// A branch whose lanes work together under the mask of a ballot.
    MaskedBranch,
    /// Statements between two barriers, in which lanes reach each other's elements of an array.
    Exchange,
    /// A branch that tells something of a variable, which its arms then use.
    KnownValue,
    /// A loop with variables that it only adds to.
    Sum,
    /// An assignment to one half of a variable.
    Splice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Leaf,
    /// One of C++'s integer operators.
    Operator,
    /// One of the policy's functions from the table.
    Function,
    Select,
    Condition,
    /// A value that is computed in another type.
    Conversion,
    /// An expression that the program already has.
    Repeat,
    /// An integer that has one of two values, such as a single bit or a mask.
    TwoValued,
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    Scalar,
    Literal,
    LaneIndex,
    /// An element or member of an array, struct or vector.
    Part,
    Byte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    /// 0, 1, -1 and their neighbours.
    Tiny,
    Small,
    /// A power of two, or one less.
    Power,
    Edge,
    /// The bits of a plain float, such as 1.0f.
    FloatBits,
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundKind {
    Constant,
    Uniform,
    PerLane,
    /// A variable that is small without a mask: an input, or the counter of another loop.
    Unmasked,
}

/// A weight is relative to the others in its list. A chance is in percent.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The least and the most statements of a program.
    pub statement_counts: (usize, usize),
    /// Of nested branches and loops.
    pub most_nesting: usize,
    pub most_block_statements: usize,
    /// Of an expression, without the operations that keep it defined.
    pub most_depth: usize,
    pub most_inputs: usize,
    pub most_functions: usize,
    pub most_iterations: usize,
    /// The product of the iterations of nested loops.
    pub most_nested_iterations: usize,
    pub most_array_length: usize,

    pub statements: Vec<(StatementKind, u32)>,
    pub values: Vec<(ValueKind, u32)>,
    pub leaves: Vec<(LeafKind, u32)>,
    pub literals: Vec<(NumberKind, u32)>,
    /// What each lane's input is.
    pub inputs: Vec<(NumberKind, u32)>,
    pub bounds: Vec<(BoundKind, u32)>,
    pub types: Vec<(Ty, u32)>,
    pub operators: Vec<(&'static str, u32)>,
    /// The rows that are called, apart from operators and casts.
    pub functions: Vec<&'static Op>,

    /// That an operand, or the target of an assignment, is the variable that was used last.
    pub same_variable_chance: u32,
    /// That a comparison has the operands of an earlier one.
    pub same_operands_chance: u32,
    /// That a literal is one that the program already has.
    pub same_literal_chance: u32,
    /// That a variable is set to a bare literal.
    pub literal_value_chance: u32,
    pub compound_assignment_chance: u32,
    pub else_chance: u32,
    pub fall_through_chance: u32,
    pub unroll_chance: u32,
    /// That an input is the same in every lane.
    pub uniform_input_chance: u32,
    /// That an input has only small values. The compiler does not know this, but signed arithmetic on it is safe.
    pub small_input_chance: u32,
    pub global_array_chance: u32,
    /// That a loop keeps its lanes together, so that they can work together in it.
    pub converged_loop_chance: u32,
    /// That a comparison has a loop's counter on one side.
    pub counter_test_chance: u32,
    /// That a loop whose counter is kept does nothing but count.
    pub empty_loop_chance: u32,
    /// That lanes use atomics between two barriers.
    pub atomic_chance: u32,
    /// As in 90 for sm_90.
    pub arch: u32,
}

/// Keeps the first `kept` entries, and each other one with a chance of one half.
pub(super) fn swarm<T: Copy>(choices: &mut Choices, kept: usize, weights: &[(T, u32)]) -> Vec<(T, u32)> {
    let vary = |(place, &(item, weight)): (usize, &(T, u32))| {
        (place < kept || choices.chance(50)).then(|| (item, weight * choices.pick(&[1, 1, 2, 4])))
    };
    weights.iter().enumerate().filter_map(vary).collect()
}

impl Policy {
    /// Whether the generator can call the row.
    pub fn can_call(op: &'static Op) -> bool {
        if let Some(instruction) = &op.instruction {
            // So many forms of the scalar video instructions are wrong alone that they would hide what is around them.
            return op.family != Family::Video && instruction.is_total && has_one_result(op);
        }
        // These return `long`, which is not the same type as `long long` when an overload is chosen.
        let returns_long = matches!(op.alias, Some("lrint" | "lround")) || op.name == "labs";
        let is_guarded = op.params.iter().any(|ty| ty.is_float()) || op.family == Family::Sign;
        op.syntax == Syntax::Call && has_one_result(op) && !returns_long && (is_guarded || is_total(op))
    }

    /// For a toolkit's release, as major and minor, and an architecture, as in 90 for sm_90.
    pub fn draw(bytes: &mut Unstructured, release: (u32, u32), arch: u32) -> Policy {
        use {BoundKind as B, LeafKind as L, NumberKind as N, StatementKind as S, ValueKind as V};
        let choices = &mut Choices(bytes);
        let mut types = swarm(
            choices,
            2,
            &[
                (Ty::U32, 6),
                (Ty::I32, 6),
                (Ty::U64, 3),
                (Ty::I64, 3),
                (Ty::I16, 2),
                (Ty::U16, 2),
                (Ty::I8, 2),
                (Ty::U8, 2),
                (Ty::Bool, 1),
            ],
        );
        let has_floats = choices.chance(25);
        if has_floats {
            types.extend(swarm(choices, 1, &[(Ty::F32, 6), (Ty::F64, 3)]));
        }
        #[rustfmt::skip]
        let mut statements = swarm(choices, 4, &[
            (S::Assign, 12), (S::Declare, 5), (S::Branch, 8), (S::Output, 2), (S::Loop, 8), (S::Switch, 2),
            (S::Jump, 5), (S::Return, 1), (S::ForwardGoto, 1), (S::BackwardGoto, 1), (S::GotoIntoLoop, 1),
            (S::DeclareAggregate, 5), (S::Copy, 3), (S::Memcpy, 3), (S::Flag, 4), (S::Sum, 1), (S::Splice, 1),
        ]);
        if choices.chance(40) {
            statements.extend(swarm(choices, 1, &[(S::WarpOperation, 6), (S::MaskedBranch, 2), (S::Exchange, 4)]));
        }
        let mut policy = Policy {
            statement_counts: choices.pick(&[(3, 10), (3, 10), (5, 20), (5, 20), (10, 35), (25, 60)]),
            most_nesting: choices.pick(&[2, 3, 4]),
            most_block_statements: choices.pick(&[2, 3, 5]),
            most_depth: choices.pick(&[1, 2, 2, 3]),
            most_inputs: choices.pick(&[2, 3, 5]),
            most_functions: choices.pick(&[0, 0, 1, 2]),
            most_iterations: choices.pick(&[4, 4, 8, 17]),
            most_nested_iterations: 64,
            most_array_length: choices.pick(&[4, 8]),
            statements,
            #[rustfmt::skip]
            values: swarm(choices, 2, &[
                (V::Leaf, 4), (V::Operator, 10), (V::Function, 4), (V::Select, 2), (V::Condition, 1),
                (V::Conversion, 3), (V::Repeat, 2), (V::TwoValued, 1),
            ]).into_iter().chain([(V::Call, 3)]).collect(),
            leaves: swarm(
                choices,
                3,
                &[(L::Scalar, 12), (L::Literal, 2), (L::Part, 6), (L::LaneIndex, 1), (L::Byte, 1)],
            ),
            literals: swarm(
                choices,
                1,
                &[(N::Tiny, 8), (N::Small, 4), (N::Power, 3), (N::Edge, 3), (N::FloatBits, 3), (N::Random, 1)],
            ),
            inputs: vec![(N::Tiny, 3), (N::Small, 3), (N::Power, 1), (N::Edge, 4), (N::Random, 3)],
            bounds: swarm(choices, 3, &[(B::Constant, 1), (B::Uniform, 1), (B::PerLane, 1), (B::Unmasked, 1)]),
            types,
            #[rustfmt::skip]
            operators: swarm(choices, 2, &[
                ("+", 6), ("-", 5), ("*", 4), ("&", 4), ("|", 3), ("^", 4), ("<<", 4), (">>", 4), ("/", 1),
                ("%", 1), ("~", 1), ("negate", 2),
            ]),
            functions: functions(choices, has_floats, release, arch),
            same_variable_chance: choices.pick(&[15, 35, 60]),
            same_operands_chance: choices.pick(&[10, 40]),
            same_literal_chance: choices.pick(&[10, 30]),
            literal_value_chance: choices.pick(&[5, 20, 45]),
            compound_assignment_chance: choices.pick(&[20, 50]),
            else_chance: choices.pick(&[20, 50]),
            fall_through_chance: 30,
            unroll_chance: choices.pick(&[10, 50]),
            uniform_input_chance: choices.pick(&[15, 40]),
            small_input_chance: 30,
            global_array_chance: choices.pick(&[0, 0, 50]),
            converged_loop_chance: 60,
            counter_test_chance: choices.pick(&[0, 20]),
            empty_loop_chance: 3,
            atomic_chance: 45,
            arch,
        };
        if choices.chance(INSTRUCTIONS_CHANCE) {
            policy.functions.extend(instructions(choices, has_floats, release, arch));
            policy.values.push((V::Function, 6));
        }
        policy
    }
}

/// The rows that a target has, of C++ or of PTX.
fn callable(are_instructions: bool, has_floats: bool, release: (u32, u32), arch: u32) -> Vec<&'static Op> {
    static CALLABLE: std::sync::LazyLock<Vec<&Op>> =
        std::sync::LazyLock::new(|| ops::all().iter().filter(|op| Policy::can_call(op)).collect());
    let uses_floats = |op: &Op| op.result.is_float() || op.params.iter().any(|ty| ty.is_float());
    let is_there = |op: &&Op| op.since <= release && op.least_arch <= arch && (has_floats || !uses_floats(op));
    CALLABLE.iter().copied().filter(|op| op.instruction.is_some() == are_instructions).filter(is_there).collect()
}

/// The rows of a few concepts. Minima, maxima and magnitudes are always there, as real code is full of them.
pub(super) fn functions(choices: &mut Choices, has_floats: bool, release: (u32, u32), arch: u32) -> Vec<&'static Op> {
    let mut rows = callable(false, has_floats, release, arch);
    let mut concepts: Vec<_> = rows.iter().map(|op| op.concept).collect();
    concepts.sort_unstable();
    concepts.dedup();
    let chance = choices.pick(&[10, 30]);
    concepts.retain(|concept| matches!(*concept, "minmax" | "abs" | "directed-add") || choices.chance(chance));
    rows.retain(|op| concepts.contains(&op.concept));
    rows
}

/// The PTX instructions of a few concepts, and of a large concept only some.
pub(super) fn instructions(
    choices: &mut Choices,
    has_floats: bool,
    release: (u32, u32),
    arch: u32,
) -> Vec<&'static Op> {
    let mut rows = callable(true, has_floats, release, arch);
    rows.sort_by_key(|op| op.concept);
    let (chance, mut chosen) = (choices.pick(&[15, 40]), Vec::new());
    for concept in rows.chunk_by(|a, b| a.concept == b.concept) {
        if choices.chance(chance) {
            let period = concept.len().div_ceil(MOST_INSTRUCTIONS_PER_CONCEPT);
            chosen.extend(concept.iter().skip(choices.below(period)).step_by(period));
        }
    }
    chosen
}
