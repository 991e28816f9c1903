//! The operations that one batch of idioms or deep shapes may use, and how they are related.

use super::draft::{Draft, bits_of, integer, is_division, is_shift_count, is_word, working_type};
use super::schedule::turns_taken;
use super::{constants, edges, inputs};
use crate::expr::lang::{Case, Expr, Row, Ty, Value};
use crate::expr::oracle::{nominal, nominal_result};
use crate::ops::{self, Domain, Family, Group, Op, Syntax};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// The rows on which two operations must agree to count as spellings of one.
const SPELLING_PROBES: usize = 120;

/// What a batch is about. It reads only the headers of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// The built-in types, in C++ alone.
    Plain,
    /// The same, with PTX instructions.
    Instructions,
    Half,
    Bfloat16,
}

impl Topic {
    /// Its scalar and its packed type, if they come from a header.
    pub fn own_types(self) -> &'static [Ty] {
        match self {
            Topic::Half => &[Ty::F16, Ty::Half2],
            Topic::Bfloat16 => &[Ty::BF16, Ty::Bfloat2],
            _ => &[],
        }
    }

    fn takes(self, op: &Op) -> bool {
        types(op).all(|ty| ty.is_built_in() || self.own_types().contains(&ty))
            && match op.group {
                Group::BuiltIn => true,
                Group::Half => self == Topic::Half,
                Group::Bfloat16 => self == Topic::Bfloat16,
                _ => is_instruction(op) && self != Topic::Plain,
            }
    }

    /// Whether a row is one of those that the topic is there for.
    fn features(self, op: &Op) -> bool {
        match self {
            Topic::Plain => op.syntax == Syntax::Call,
            Topic::Instructions => is_instruction(op),
            _ => types(op).any(|ty| self.own_types().contains(&ty)),
        }
    }
}

fn types(op: &Op) -> impl Iterator<Item = Ty> {
    op.params.iter().copied().chain([op.result])
}

pub fn is_on_integers(op: &Op) -> bool {
    types(op).all(Ty::is_integer)
}

/// Whether a row is inline PTX, which nvcc hands to ptxas as it is.
pub fn is_instruction(op: &Op) -> bool {
    op.group == Group::Ptx
}

/// Exact, and no routine of many instructions.
fn is_cheap(op: &Op) -> bool {
    let is_long = ["divide", "sqrt", "reciprocal", "rcp"].iter().any(|word| op.concept.contains(word));
    op.is_exact() && !op.params.is_empty() && !op.family.is_routine() && (!is_long || is_on_integers(op))
}

pub struct Menu {
    pub topic: Topic,
    /// By a row's id.
    is_allowed: Vec<bool>,
    /// The rows that may be put into a shape, by concept.
    cheap: BTreeMap<&'static str, Vec<&'static Op>>,
    /// Those among them that the topic features, in one list for each concept.
    featured: Vec<Vec<&'static Op>>,
    /// By a row's id: the instructions that do the same, and those that do it in 16 bits.
    spellings: Vec<[OnceLock<Vec<&'static Op>>; 2]>,
    pub has_instructions: bool,
}

impl Menu {
    pub fn new(ops: &[&'static Op], topic: Topic) -> Menu {
        let (mut is_allowed, mut cheap) = (vec![false; ops::with_helpers().count()], BTreeMap::<_, Vec<_>>::new());
        for &op in ops.iter().filter(|op| topic.takes(op)) {
            is_allowed[op.id] = true;
            if is_cheap(op) {
                cheap.entry(op.concept).or_default().push(op);
            }
        }
        let featured = |rows: &Vec<&'static Op>| rows.iter().copied().filter(|op| topic.features(op)).collect();
        Menu {
            topic,
            is_allowed,
            featured: cheap.values().map(featured).filter(|rows: &Vec<_>| !rows.is_empty()).collect(),
            has_instructions: cheap.values().flatten().any(|op| is_instruction(op)),
            cheap,
            spellings: ops::with_helpers().map(|_| Default::default()).collect(),
        }
    }

    /// Whether it has nothing that a plainer topic lacks.
    pub fn is_empty(&self) -> bool {
        if self.topic == Topic::Plain { self.cheap.is_empty() } else { self.featured.is_empty() }
    }

    pub fn has(&self, op: &Op) -> bool {
        self.is_allowed[op.id]
    }

    pub fn allows(&self, case: &Case) -> bool {
        case.expr.ops().all(|op| self.has(op))
    }

    pub fn cheap(&self) -> impl Iterator<Item = &'static Op> {
        self.cheap.values().flatten().copied()
    }

    /// A row that fits, most often a featured one. Every concept is as likely as any other, however many rows it has.
    pub fn pick(&self, fits: impl Fn(&Op) -> bool, rng: &mut Rng) -> Option<&'static Op> {
        let draw = |attempt| {
            let featured = rng.choice(&self.featured).filter(|_| attempt < 16 && rng.u8(..4) > 0);
            constants::one_of(featured.or_else(|| rng.choice(self.cheap.values()))?, rng)
        };
        (0..32).filter_map(draw).find(|op| fits(op))
    }

    /// The featured rows of any one concept.
    pub fn featured_concept(&self, rng: &mut Rng) -> Option<&[&'static Op]> {
        rng.choice(&self.featured).map(Vec::as_slice)
    }

    fn same_concept(&self, op: &Op) -> impl Iterator<Item = &'static Op> {
        let is_kin = move |other: &&'static Op| other.params.len() == op.params.len() && *other != op;
        self.cheap.get(op.concept).into_iter().flatten().copied().filter(is_kin)
    }

    /// The rows that could be mistaken for this one: other operators, or other modes of the same function.
    pub fn look_alikes(&self, op: &'static Op) -> Vec<&'static Op> {
        let symbols: &[&str] = match (op.family, op.params.len()) {
            _ if is_shift_count(op, 1) || is_division(op) => &[],
            (Family::Integer | Family::Arithmetic, 2) if op.syntax == Syntax::Infix => &["+", "-", "|", "^", "&", "*"],
            (Family::Integer | Family::Arithmetic | Family::Sign, 1) => {
                &["-", "~", "abs", "llabs", "__habs", "__habs2"]
            }
            (Family::Rounding, 1) => &["floor", "floorf", "ceil", "ceilf", "trunc", "truncf", "rint", "rintf"],
            _ => &[],
        };
        let named = symbols.iter().flat_map(|symbol| ops::spelled(symbol)).filter(|other| self.has(other));
        let fits = |other: &&Op| other.params == op.params && other.result == op.result && *other != op;
        let mut found: Vec<_> = named.chain(self.same_concept(op)).filter(fits).collect();
        found.sort_by_key(|other| other.id);
        found.dedup();
        found
    }

    /// The same operation in another type: the row of its concept whose name is closest.
    pub fn in_type(&self, op: &Op, ty: Ty) -> Option<&'static Op> {
        let fits = |other: &&Op| {
            working_type(other) == ty
                && other.syntax == op.syntax
                && is_instruction(other) == is_instruction(op)
                && (op.syntax == Syntax::Call || other.name == op.name)
        };
        self.same_concept(op).filter(fits).min_by_key(|other| strsim::levenshtein(&op.name, &other.name))
    }

    /// The instructions that give the same bits as a row wherever that is defined, perhaps when it works in 16 bits.
    pub fn instructions_for(&self, op: &'static Op, is_narrow: bool) -> &[&'static Op] {
        self.spellings[op.id][usize::from(is_narrow)].get_or_init(|| {
            let candidates: Vec<_> = self.cheap().filter(|other| is_instruction(other)).collect();
            let all = equivalents(op, is_narrow, &candidates);
            // Many instructions can add, but the plain one is what compilers use.
            let plain: Vec<_> = all.iter().copied().filter(|other| other.concept == op.concept).collect();
            if plain.is_empty() { all } else { plain }
        })
    }
}

/// The candidates that agree with a row on every probe where it is defined. So no row needs to name its like.
pub fn equivalents(op: &'static Op, is_narrow: bool, candidates: &[&'static Op]) -> Vec<&'static Op> {
    let mut draft = Draft::default();
    let leaf = |(param, &ty): (usize, &Ty)| {
        let is_cut = is_narrow && is_word(ty) && !is_shift_count(op, param);
        draft.variable(if is_cut { integer(16, ty.is_signed_integer()) } else { ty })
    };
    let args: Vec<Expr> = op.params.iter().enumerate().map(leaf).collect();
    let form = if is_narrow { draft.apply_narrowly(op, 16, args) } else { draft.apply(op, args) };
    let Some(form) = form else { return Vec::new() };

    let rng = &mut Rng::with_seed(0);
    let mut probe = |_| {
        let mut row = Row::new();
        for leaf in &draft.leaves {
            let value = match rng.u8(..4) {
                _ if is_shift_count(op, row.len()) => Some(Value::from_rank(leaf.ty, rng.i128(0..16))),
                0 => constants::one_of(edges::special(leaf.ty), rng),
                1 => row.last().copied().filter(|value| value.ty == leaf.ty),
                _ => None,
            };
            row.push(value.unwrap_or_else(|| inputs::random_value(leaf.ty, rng)));
        }
        nominal(&form, &row).map(|result| (row, result))
    };
    let probes: Vec<(Row, Value)> = (0..SPELLING_PROBES).filter_map(&mut probe).collect();
    let is_like = |a: Ty, b: Ty| a == b || (is_word(a) && is_word(b) && bits_of(a) == bits_of(b));
    let has_signature = |other: &&Op| {
        other.params.len() == op.params.len()
            && is_like(other.result, form.ty())
            && other.params.iter().zip(&draft.leaves).all(|(&ty, leaf)| is_like(ty, leaf.ty))
            && !other.domains.iter().any(|domain| matches!(domain, Domain::Only(_)))
    };
    let agrees = |other: &&Op| {
        probes.iter().all(|(row, result)| {
            let args: Row =
                row.iter().zip(&other.params).map(|(value, &ty)| Value::from_bits(ty, value.bits)).collect();
            nominal_result(other, &args).is_some_and(|it| Value::from_bits(result.ty, it.bits).is_like(*result))
        })
    };
    candidates.iter().copied().filter(has_signature).filter(agrees).collect()
}

/// Menus that take turns, in the order of a list of topics. A topic without rows of its own is left out.
pub struct Menus {
    pub all: Vec<Menu>,
    turns: Vec<usize>,
}

impl Menus {
    pub fn new(ops: &[&'static Op], order: &[Topic]) -> Menus {
        let topics = [Topic::Plain, Topic::Instructions, Topic::Half, Topic::Bfloat16];
        let all = topics.into_iter().filter(|topic| order.contains(topic)).map(|topic| Menu::new(ops, topic));
        let all: Vec<Menu> = all.filter(|menu| !menu.is_empty()).collect();
        let place = |topic: Topic| all.iter().position(|menu| menu.topic == topic);
        // Without instructions, their turns go to plain C++.
        let turn = |&topic: &Topic| place(topic).or(place(Topic::Plain).filter(|_| topic == Topic::Instructions));
        Menus { turns: order.iter().filter_map(turn).collect(), all }
    }

    /// The index of the menu that has a batch, and how many batches it had before.
    pub fn turn(&self, batch: u64) -> Option<(usize, u64)> {
        let menu = self.turns[batch.checked_rem(self.turns.len() as u64)? as usize];
        Some((menu, turns_taken(&self.turns, &menu, batch)))
    }
}
