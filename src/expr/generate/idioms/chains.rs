//! Instructions that feed each other: across types, through modifiers, and on operands of which much is known.

use super::compose::{ByType, by_type};
use super::library::{KNOWN, MODIFIERS};
use super::surroundings::{central_row, plainest_of_few};
use crate::expr::generate::constants::one_of;
use crate::expr::generate::draft::{Draft, integer};
use crate::expr::generate::edges;
use crate::expr::generate::finishing::respelled;
use crate::expr::generate::menu::{Menu, is_instruction, is_on_integers};
use crate::expr::generate::operands::{is_alike, is_control};
use crate::expr::lang::{Case, Expr, Row, Ty, Value};
use crate::expr::oracle::nominal_result;
use crate::ops::{Domain, Family, Op};
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The chances, in percent, of a short chain in which two values of few bits meet, of a modifier between two instructions,
/// of a second operand that is fed too, of a third link, and of a count or selector that is an edge of its type.
const MEETING_CHANCE: u8 = 20;
const MODIFIER_CHANCE: u8 = 35;
const SECOND_FEED_CHANCE: u8 = 15;
const LONGER_CHANCE: u8 = 12;
const EXTREME_CONTROL_CHANCE: u8 = 25;
/// That the last instruction is one of the common ones, where the topic has no types of its own.
const COMMON_CHANCE: u8 = 55;
/// A concept with more common rows than this has up to three shares.
const ROWS_PER_SHARE: usize = 30;
const FLAG_PROBES: usize = 40;
const MOST_TRIES: usize = 8;

/// Rows in one list for each concept.
type Concepts = Vec<Vec<&'static Op>>;

pub struct Chains {
    known: ByType,
    modifiers: ByType,
    /// The instructions that give one of two numbers, such as `set` or a lone carry.
    flags: Concepts,
    /// Arithmetic, logic and tests of whole integers, for which ptxas has most rules.
    common: Concepts,
    /// By their stem, in whatever type.
    kin: BTreeMap<&'static str, Concepts>,
    /// For short chains: the common instructions, and the flags that are integers, in one list for each instruction.
    each_common: Concepts,
    each_flag: Concepts,
}

/// As `min` for `min.f16x2`. A function of C++ has its concept.
fn stem(op: &'static Op) -> &'static str {
    let own = op.name.strip_prefix("ptx_").filter(|_| !matches!(op.family, Family::Carry | Family::Predicated));
    own.and_then(|name| name.split('_').next()).unwrap_or(op.concept)
}

fn is_common(op: &Op) -> bool {
    let is_plain = matches!(op.family, Family::Integer | Family::IntegerIntrinsic | Family::Carry | Family::Predicate);
    is_plain && is_instruction(op) && is_on_integers(op) && op.concept != "integer-cast"
}

fn is_flag(op: &Op) -> bool {
    let (rng, mut results) = (&mut Rng::with_seed(0), FxHashSet::default());
    let has_few_results = (0..FLAG_PROBES).all(|_| {
        let args: Row = op.params.iter().filter_map(|&ty| one_of(edges::special(ty), rng)).collect();
        results.extend(nominal_result(op, &args).map(|it| it.bits));
        results.len() <= 2
    });
    has_few_results && results.len() == 2
}

fn by_concept(rows: &[&'static Op]) -> Concepts {
    rows.chunk_by(|a, b| a.concept == b.concept).map(Vec::from).collect()
}

/// `add.cc` is apart from `add`, as its concept is another.
fn by_instruction<'a>(rows: impl Iterator<Item = &'a &'static Op>) -> Concepts {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    rows.for_each(|&op| lists.entry((op.concept, op.name.split('_').nth(1))).or_default().push(op));
    lists.into_values().collect()
}

/// Each concept is as likely as any other.
fn row_among(concepts: &Concepts, rng: &mut Rng) -> Option<&'static Op> {
    one_of(rng.choice(concepts)?, rng)
}

/// A plain form of an instruction, or any.
fn any_row(menu: &Menu, rng: &mut Rng) -> Option<&'static Op> {
    if rng.bool() { central_row(menu, rng) } else { one_of(menu.featured_concept(rng)?, rng) }
}

fn chance(percent: u8, rng: &mut Rng) -> bool {
    rng.u8(..100) < percent
}

impl Chains {
    pub fn new(menu: &Menu) -> Chains {
        let mut stems = BTreeMap::<_, Vec<_>>::new();
        menu.cheap().for_each(|op| stems.entry(stem(op)).or_default().push(op));
        let flags =
            Vec::from_iter(menu.cheap().filter(|op| is_instruction(op) && op.result != Ty::Bool && is_flag(op)));
        let common = by_concept(&menu.cheap().filter(|op| is_common(op)).collect::<Vec<_>>());
        let shares = common.iter().flat_map(|rows| rows.chunks(rows.len().div_ceil(3).max(ROWS_PER_SHARE)));
        Chains {
            common: shares.map(Vec::from).collect(),
            known: by_type(&KNOWN),
            modifiers: by_type(&MODIFIERS),
            flags: by_concept(&flags),
            each_common: by_instruction(common.iter().flatten()),
            each_flag: by_instruction(flags.iter().filter(|op| is_on_integers(op))),
            kin: stems.into_iter().map(|(stem, rows)| (stem, by_concept(&rows))).collect(),
        }
    }

    pub fn draw(&self, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let mut chain = Chain { chains: self, menu, draft: Draft::default(), rng };
        let is_common = menu.topic.own_types().is_empty() && chance(COMMON_CHANCE, chain.rng);
        let last = row_among(&self.common, chain.rng).filter(|_| is_common).or_else(|| any_row(menu, chain.rng))?;
        let expr = chain.fed(last)?;
        let expr = chain.modified(expr, 15)?;
        Some(chain.draft.finish(&expr))
    }

    /// One common instruction or operator on values of few bits, and little else. There are few enough such cases for
    /// a campaign to try a good part of them.
    pub fn draw_short(&self, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let mut chain = Chain { chains: self, menu, draft: Draft::default(), rng };
        let expr = if chance(MEETING_CHANCE, chain.rng) { chain.meeting()? } else { chain.fed_few_bits()? };
        Some(chain.draft.finish(&expr))
    }
}

/// One case under construction, from its result backwards.
struct Chain<'a> {
    chains: &'a Chains,
    menu: &'a Menu,
    draft: Draft,
    rng: &'a mut Rng,
}

impl Chain<'_> {
    /// Mostly as instructions, since nvcc would know as much of it as ptxas does.
    fn template(&mut self, templates: &ByType, ty: Ty) -> Option<Case> {
        let ty = if ty.is_integer() { integer(ty.width().max(16), self.rng.bool()) } else { ty };
        let case = one_of(&templates[ty as usize], self.rng)?.draw(self.rng)?;
        if chance(75, self.rng) { respelled(&case, self.menu, 100, self.rng) } else { Some(case) }
    }

    fn modified(&mut self, expr: Expr, percent: u8) -> Option<Expr> {
        if expr.ty() == Ty::Bool || !chance(percent, self.rng) {
            return Some(expr);
        }
        let modifier = self.template(&self.chains.modifiers, expr.ty())?;
        let (place, leaf) = modifier.leaves.iter().enumerate().find(|(_, leaf)| leaf.value.is_none())?;
        let (variable, expr) =
            (Expr::Leaf(self.draft.leaves.len() + place, leaf.ty), self.draft.converted(expr, leaf.ty)?);
        Some(self.draft.adopt(&modifier).replaced(&variable, &expr))
    }

    fn known(&mut self, ty: Ty) -> Option<Expr> {
        let case = self.template(&self.chains.known, ty)?;
        Some(self.draft.adopt(&case))
    }

    /// A value for an operand of `user`, in the operand's type.
    fn source(&mut self, user: &'static Op, ty: Ty) -> Option<Expr> {
        let kind = self.rng.u8(..12);
        let expr = if kind < 3 && ty != Ty::Bool {
            self.known(ty)?
        } else if kind < 4 && ty.is_integer() {
            self.draft.some_condition(Ty::I32, self.rng)?
        } else {
            let may_differ = ty != Ty::Bool && chance(if ty.is_integer() { 20 } else { 50 }, self.rng);
            let draw = |_| match kind {
                4..6 if ty != Ty::Bool => row_among(&self.chains.flags, self.rng),
                ..9 if ty != Ty::Bool => row_among(self.chains.kin.get(stem(user))?, self.rng),
                _ => any_row(self.menu, self.rng),
            };
            let rows: Vec<_> = (0..MOST_TRIES).filter_map(draw).collect();
            let op = *rows.iter().find(|op| may_differ || is_alike(op.result, ty)).or(rows.first())?;
            if chance(LONGER_CHANCE, self.rng) { self.fed(op)? } else { self.unfed(op)? }
        };
        let expr = self.draft.bridged(expr, ty, self.rng)?;
        self.modified(expr, MODIFIER_CHANCE)
    }

    fn data_param(&mut self, op: &Op) -> Option<usize> {
        let is_data = |&param: &usize| {
            !matches!(op.domains[param], Domain::Only(_)) && (!is_control(op, param) || self.rng.u8(..4) == 0)
        };
        let params: Vec<usize> = (0..op.params.len()).filter(is_data).collect();
        one_of(&params, self.rng)
    }

    fn fed(&mut self, op: &'static Op) -> Option<Expr> {
        self.fed_by(op, Chain::source)
    }

    fn fed_by(&mut self, op: &'static Op, source: fn(&mut Self, &'static Op, Ty) -> Option<Expr>) -> Option<Expr> {
        let mut given = vec![None; op.params.len()];
        for _ in 0..=u8::from(chance(SECOND_FEED_CHANCE, self.rng)) {
            let param = self.data_param(op)?;
            given[param] = Some(source(self, op, op.params[param])?);
        }
        self.completed(op, given)
    }

    fn unfed(&mut self, op: &'static Op) -> Option<Expr> {
        let (mut given, param) = (vec![None; op.params.len()], self.data_param(op)?);
        given[param] = Some(self.draft.some_variable(op.params[param], self.rng)).filter(|it| it.ty() != Ty::Bool);
        self.completed(op, given)
    }

    /// Fills the other operands. Often they make the instruction a simpler one: all are one plain literal, some are
    /// zero, or they repeat an operand.
    fn completed(&mut self, op: &'static Op, mut given: Vec<Option<Expr>>) -> Option<Expr> {
        let (manner, plain) = (self.rng.u8(..10), one_of(&[0, 0, 0, 1, -1], self.rng)?);
        let first = given.iter().flatten().next().cloned();
        for (param, &ty) in op.params.iter().enumerate() {
            let number = |n: i8| match ty.lane() {
                Some(lane) => Value::pair(ty, [Value::from_f64(lane, n.into()); 2]),
                None if ty.is_float() => Value::from_f64(ty, n.into()),
                None => Value::from_rank(ty, n.into()),
            };
            given[param] = match manner {
                _ if given[param].is_some() || ty == Ty::Bool || matches!(op.domains[param], Domain::Only(_)) => {
                    continue;
                }
                _ if is_control(op, param) => {
                    let is_extreme = is_instruction(op) && chance(EXTREME_CONTROL_CHANCE, self.rng);
                    one_of(edges::special(ty), self.rng).filter(|_| is_extreme).map(|it| self.draft.literal(it))
                }
                0 | 1 => Some(self.draft.literal(number(plain))),
                2 | 3 => self.rng.bool().then(|| self.draft.literal(number(0))),
                4 => first.clone().filter(|it| is_alike(it.ty(), ty)),
                _ => None,
            };
        }
        self.draft.completed(op, given, self.rng)
    }

    /// One of this width if there is one. Half the time it is of the concept, if that has flags.
    fn flag(&mut self, ty: Ty, concept: Option<&str>) -> Option<Expr> {
        let all = &self.chains.each_flag;
        let kin = Vec::from_iter(all.iter().filter(|rows| Some(rows[0].concept) == concept));
        let rows = one_of(&kin, self.rng).filter(|_| self.rng.bool()).or_else(|| self.rng.choice(all))?;
        let fitting = Vec::from_iter(rows.iter().copied().filter(|op| op.result.width() == ty.width()));
        let op = plainest_of_few(if fitting.is_empty() { rows } else { &fitting }, self.rng)?;
        self.unfed(op)
    }

    /// A truth value, a flag, a value of which much is known or a narrow variable, perhaps negated or complemented.
    fn few_bits(&mut self, user: &'static Op, ty: Ty) -> Option<Expr> {
        let expr = match self.rng.u8(..10) {
            _ if ty == Ty::Bool => return self.draft.some_condition(Ty::I32, self.rng),
            0 | 1 => self.draft.some_condition(Ty::I32, self.rng)?,
            2..6 => self.flag(ty, Some(user.concept))?,
            6 | 7 => self.known(ty)?,
            _ => {
                let narrow = integer(one_of(&[8, ty.width() / 2], self.rng)?.max(8), self.rng.bool());
                let variable = self.draft.variable(one_of(&[narrow, ty], self.rng)?);
                self.draft.converted(variable, narrow)?
            }
        };
        let expr = self.draft.converted(expr, ty)?;
        let Some(sign) = one_of(&["-", "-", "~"], self.rng).filter(|_| chance(MODIFIER_CHANCE, self.rng)) else {
            return Some(expr);
        };
        // As unsigned, a negation is defined for every value.
        let unsigned = self.draft.converted(expr, integer(ty.width(), false))?;
        self.draft.operator(sign, vec![unsigned])
    }

    fn fed_few_bits(&mut self) -> Option<Expr> {
        let op = plainest_of_few(self.rng.choice(&self.chains.each_common)?, self.rng)?;
        self.fed_by(op, Chain::few_bits)
    }

    /// Two values of few bits under one operator, which a compiler may then apply to their conditions.
    fn meeting(&mut self) -> Option<Expr> {
        let ty = integer(one_of(&[16, 32, 32, 32, 64], self.rng)?, self.rng.bool());
        let mut operand = || {
            let expr = if chance(70, self.rng) { self.flag(ty, None)? } else { self.known(ty)? };
            let expr = self.draft.converted(expr, ty)?;
            self.modified(expr, 15)
        };
        let operands = vec![operand()?, operand()?];
        let expr = self.draft.operator(one_of(&["&", "|", "^", "+", "-", "*", "==", "<"], self.rng)?, operands)?;
        self.modified(expr, 50)
    }
}
