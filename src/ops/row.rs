//! What one row of the table holds.

use super::sources::GUIDE;
use super::{Formula, Gap, Group, Instruction, LeastArch, Special};
use crate::number::{Release, Ty, Value};
use rug::Float;
use rug::float::Round;
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::sync::Arc;

#[derive(Clone)]
pub struct Op {
    /// The row's place in the table. It changes between releases, so it is never stored.
    pub id: usize,
    pub name: String,
    /// The overloaded name that also reaches this row, as `sin` reaches `sinf`.
    pub alias: Option<&'static str>,
    pub syntax: Syntax,
    pub params: Vec<Ty>,
    pub result: Ty,
    /// Enumerators that follow the arguments, and pick what the function does.
    pub modes: Vec<&'static str>,
    /// Whether it returns the bare struct, such as `__half_raw`, from which the result is made.
    pub returns_raw: bool,
    pub group: Group,
    pub family: Family,
    /// What the operation does, whatever its spelling and type. Findings are grouped by it.
    pub concept: &'static str,
    pub role: Role,
    pub reference: Reference,
    pub round: Round,
    pub bound: Bound,
    /// Where the bound, or the exact meaning, is documented.
    pub source: &'static str,
    pub specials: Vec<Special>,
    pub gap: Option<Gap>,
    pub domains: Vec<Domain>,
    /// Whether the result is monotone in each argument, while no argument changes its sign.
    pub monotone: bool,
    /// The intrinsic that `--use_fast_math` substitutes.
    pub fast: Option<String>,
    pub wrapper: Option<Wrapper>,
    /// For a row that is written as inline PTX.
    pub instruction: Option<Instruction>,
    /// The first toolkit that has it.
    pub since: Release,
    /// The first architecture that has it.
    pub least_arch: LeastArch,
    /// Whether the spelling means the same to NVRTC.
    pub is_in_nvrtc: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Call,
    Prefix,
    Infix,
    Conditional,
    Cast,
    /// The name, with its dot, follows the operand.
    Member,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Family {
    Arithmetic,
    Integer,
    Comparison,
    Logic,
    Cast,
    MinMax,
    Sign,
    Rounding,
    Classification,
    BitCast,
    Exponent,
    #[strum(serialize = "remainders")]
    Remainder,
    Directed,
    Conversion,
    IntegerIntrinsic,
    Simd,
    Dpx,
    Elementary,
    Special,
    Fast,
    /// The rest are families of PTX instructions only.
    BitField,
    Carry,
    /// What sets a predicate or selects by one.
    Predicate,
    Predicated,
    Video,
}

impl Family {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether its members are routines of many instructions, which cost compile time and obey the precision flags.
    pub fn is_routine(self) -> bool {
        matches!(self, Family::Exponent | Family::Remainder | Family::Elementary | Family::Special)
    }
}

/// The part that an operation plays in the compiler's documented liberties, and in the rules for NaN signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    SquareRoot,
    Fma,
    /// A function that is defined by a subtraction from its argument, which a product may fuse with.
    Difference,
    CopySign,
    SignBit,
}

/// Rounds the true result for exact arguments into the second parameter, and says in which direction it did.
pub type RealFn = fn(&[Float], &mut Float, Round) -> Ordering;
/// `None` is undefined behaviour. The result is wrapped into the row's type.
pub type IntegerFn = Arc<dyn Fn(&[i128]) -> Option<i128> + Send + Sync>;
/// The results that are allowed, the likeliest first. There are none where nothing is promised.
pub type ListFn = Arc<dyn Fn(&[Value]) -> SmallVec<[Value; 2]> + Send + Sync>;

#[derive(Clone)]
pub enum Reference {
    Listed(ListFn),
    /// A formula for each lane of the result.
    Composed(Vec<Formula>),
    Real(RealFn),
    Integer(IntegerFn),
    Bits(fn(&[u64]) -> u64),
    /// The neighbour of the first argument in the direction of the second.
    NextAfter,
    Select,
    /// `&&` or `||`: a first operand of this value is the result, and the second is not evaluated.
    ShortCircuit(bool),
}

/// How far from the reference a result may be, at one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Ulp(f64),
    Absolute(f64),
    Relative(f64),
    /// The wider of an absolute and an ulp bound, where the documents give both.
    AbsoluteOrUlp(f64, f64),
    /// No bound, but the finite-value rule holds.
    Finite,
    /// No bound. Any NaN may come, and any value from the first to the second.
    Open(f64, f64),
    Unknown,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Exact,
    Ulp(u32),
    /// A description, and the tolerance for given arguments.
    Varying(&'static str, fn(&[f64]) -> Tolerance),
}

impl Bound {
    pub fn at(self, args: &[f64]) -> Tolerance {
        match self {
            Bound::Exact => Tolerance::Ulp(0.0),
            Bound::Ulp(ulps) => Tolerance::Ulp(ulps.into()),
            Bound::Varying(_, tolerance) => tolerance(args),
        }
    }

    pub fn text(self) -> String {
        match self {
            Bound::Exact => "exact".into(),
            Bound::Ulp(ulps) => format!("{ulps} ulp"),
            Bound::Varying(text, _) => text.into(),
        }
    }
}

/// What is worth trying for one parameter, beyond the edges of its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Any,
    /// Poles, zeros and the ends of the domain.
    Near(&'static [f64]),
    /// Nothing else is generated, since it would take too long to run.
    Only(&'static [f64]),
    /// A word of packed bytes or halfwords.
    Lanes,
}

/// A device function that turns one output of a function with pointer parameters into a value.
#[derive(Clone)]
pub struct Wrapper {
    pub function: String,
    /// Statements over the parameters `a`, `b` and `c`.
    pub body: String,
}

impl Op {
    /// What it does, without regard to whether its floats are halves, or whether it names its rounding.
    pub fn meaning(&self) -> &'static str {
        match self.concept {
            "half-minmax" => "fminmax",
            "directed-to-integer" => self.concept,
            other => other.trim_start_matches("half-").trim_start_matches("directed-"),
        }
    }

    /// Whether it only converts one integer to another, or gives the same bits another type.
    pub fn only_changes_type(&self) -> bool {
        self.params.len() == 1 && (self.concept == "integer-cast" || self.family == Family::BitCast)
    }

    /// An exact function; the methods below change what differs.
    pub(super) fn new(name: impl Into<String>, params: &[Ty], result: Ty, reference: Reference) -> Op {
        Op {
            id: 0,
            name: name.into(),
            alias: None,
            syntax: Syntax::Call,
            params: params.to_vec(),
            result,
            modes: Vec::new(),
            returns_raw: false,
            group: Group::BuiltIn,
            family: Family::Arithmetic,
            concept: "",
            role: Role::Plain,
            reference,
            round: Round::Nearest,
            bound: Bound::Exact,
            source: GUIDE,
            specials: Vec::new(),
            gap: None,
            domains: vec![Domain::Any; params.len()],
            monotone: false,
            fast: None,
            wrapper: None,
            instruction: None,
            since: (0, 0),
            least_arch: LeastArch::default(),
            is_in_nvrtc: true,
        }
    }

    /// A standard function, which has the suffix `f` and an overload for float.
    pub(super) fn standard(stem: &'static str, ty: Ty, params: &[Ty], result: Ty, reference: RealFn) -> Op {
        let name = if ty == Ty::F32 { format!("{stem}f") } else { stem.into() };
        Op { alias: Some(stem), concept: stem, ..Op::new(name, params, result, Reference::Real(reference)) }
    }

    pub(super) fn listed(
        name: impl Into<String>,
        params: &[Ty],
        result: Ty,
        list: impl Fn(&[Value]) -> SmallVec<[Value; 2]> + Send + Sync + 'static,
    ) -> Op {
        Op::new(name, params, result, Reference::Listed(Arc::new(list)))
    }

    /// The same operation with another type in place of one.
    pub(super) fn retyped(&self, old: Ty, new: Ty) -> Op {
        let swap = |ty: Ty| if ty == old { new } else { ty };
        let params = self.params.iter().copied().map(swap).collect();
        Op { params, result: swap(self.result), alias: None, fast: None, ..self.clone() }
    }

    pub(super) fn named(self, name: impl Into<String>) -> Op {
        Op { name: name.into(), ..self }
    }

    pub(super) fn syntax(self, syntax: Syntax) -> Op {
        Op { syntax, ..self }
    }

    pub(super) fn since(self, major: u32, minor: u32) -> Op {
        Op { since: self.since.max((major, minor)), ..self }
    }

    pub(super) fn kind(self, family: Family, concept: &'static str) -> Op {
        Op { family, concept, ..self }
    }

    pub(super) fn family(self, family: Family) -> Op {
        Op { family, ..self }
    }

    pub(super) fn role(self, role: Role) -> Op {
        Op { role, ..self }
    }

    pub(super) fn source(self, source: &'static str) -> Op {
        Op { source, ..self }
    }

    pub(super) fn monotone(self) -> Op {
        Op { monotone: true, ..self }
    }

    pub(super) fn special(mut self, specials: &[Special]) -> Op {
        self.specials.extend_from_slice(specials);
        self
    }

    pub(super) fn domain(mut self, param: usize, domain: Domain) -> Op {
        self.domains[param] = domain;
        self
    }

    /// Points of interest for the last parameter.
    pub(super) fn near(self, points: &'static [f64]) -> Op {
        let last = self.params.len() - 1;
        self.domain(last, Domain::Near(points))
    }

    pub(super) fn wrapping(self, function: &str, body: String) -> Op {
        Op { wrapper: Some(Wrapper { function: function.into(), body }), ..self }
    }

    /// Makes this row one further output of the function that it is named after.
    pub(super) fn output(self, suffix: &str, alias: &'static str, body: String) -> Op {
        let function = self.name.clone();
        Op { name: format!("{function}_{suffix}"), alias: Some(alias), ..self }.wrapping(&function, body)
    }

    /// The CUDA function behind the row.
    pub fn function(&self) -> &str {
        self.wrapper.as_ref().map_or(&self.name, |wrapper| &wrapper.function)
    }

    /// What NVIDIA's documents call it: its function, or the first of its instructions that is more than a move.
    pub fn documented_name(&self) -> &str {
        let Some(instruction) = &super::without_predicate(self).unwrap_or(self).instruction else {
            return self.function();
        };
        let opcodes =
            instruction.template.split(';').filter_map(|it| it.trim_start_matches(['{', ' ']).split(' ').next());
        let is_main = |opcode: &&str| !opcode.starts_with(['.', '}']) && !opcode.is_empty();
        let mut main = opcodes.filter(is_main);
        let only_moves = |opcode: &str| opcode.starts_with("mov") || ["cvt.u8.u32", "cvt.u8.u16"].contains(&opcode);
        main.clone().find(|it| !only_moves(it)).or_else(|| main.next()).unwrap_or(instruction.opcode())
    }

    pub fn answers_to(&self, name: &str) -> bool {
        (self.syntax == Syntax::Call && self.name == name) || self.alias == Some(name)
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.bound, Bound::Exact)
    }

    /// What it takes nvcc to compile one call, in units of an exact operation.
    pub fn compile_cost(&self) -> usize {
        let [float, double] = match self.family {
            Family::Elementary if self.group == Group::Complex => return 40,
            Family::Elementary | Family::Remainder if self.group == Group::Float128 => return 60,
            _ if self.group != Group::BuiltIn => return self.group.compile_cost(),
            Family::Remainder if self.params.len() == 2 => [8, 45],
            Family::Special if self.params.len() == 2 => [22, 30],
            Family::Special => [8, 16],
            Family::Elementary => [2, 5],
            Family::Exponent | Family::Remainder | Family::Directed => [2, 2],
            _ => [1, 1],
        };
        if self.params.contains(&Ty::F64) { double } else { float }
    }

    pub fn signature(&self) -> String {
        let params: Vec<_> = self.params.iter().map(|ty| ty.name()).chain(self.modes.iter().copied()).collect();
        match self.syntax {
            Syntax::Call => format!("{} {}({})", self.result, self.name, params.join(", ")),
            Syntax::Cast => format!("{} {}", self.name, params[0]),
            Syntax::Member => format!("{} {}{}", self.result, params[0], self.name),
            _ => format!("{} operator{}({})", self.result, self.name, params.join(", ")),
        }
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Op) -> bool {
        self.id == other.id
    }
}

impl Eq for Op {}

impl std::hash::Hash for Op {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.signature())
    }
}
