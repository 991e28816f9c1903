//! Joins idioms and single operations: one feeds another, two meet, or a value gets a second use.

use super::changes;
use super::library::{IDIOMS, Idiom, NEIGHBOURS};
use crate::expr::generate::constants::one_of;
use crate::expr::generate::draft::{Draft, integer, is_word, size};
use crate::expr::generate::menu::{Menu, Topic, is_on_integers};
use crate::expr::generate::operands::{is_alike, is_control};
use crate::expr::lang::{Case, Expr, Ty};
use crate::ops::Op;
use fastrand::Rng;

/// A case with so many operations gets no further part.
const ENOUGH_OPERATIONS: usize = 7;

/// Templates by their type.
pub type ByType = [Vec<Idiom>; Ty::ALL.len()];

pub struct Composer {
    /// Those of the topic's own types.
    pub own: Vec<Idiom>,
    idioms: ByType,
    neighbours: ByType,
}

pub fn by_type(idioms: &[Idiom]) -> ByType {
    Ty::ALL.map(|ty| idioms.iter().copied().filter(|idiom| idiom.ty == ty).collect())
}

/// `host` with one of its variables replaced by `guest`. Its other variables may become those of the guest.
pub fn plugged(host: &Case, guest: &Case, variable: usize, rng: &mut Rng) -> Option<Case> {
    let mut draft = Draft::of(guest);
    let shared = draft.variables();
    let mut expr = draft.adopt(host);
    for (index, leaf) in host.leaves.iter().enumerate().filter(|(_, leaf)| leaf.value.is_none()) {
        let is_crowded = shared.len() + index > 3;
        let same = one_of(&shared, rng).filter(|it| is_alike(it.ty(), leaf.ty) && (is_crowded || rng.u8(..3) == 0));
        if let Some(new) = if index == variable { Some(guest.expr.clone()) } else { same } {
            expr = expr.replaced(&Expr::Leaf(index + guest.leaves.len(), leaf.ty), &draft.converted(new, leaf.ty)?);
        }
    }
    Some(draft.finish(&expr))
}

/// One result that depends on both values.
fn joined(draft: &mut Draft, first: Expr, second: Expr, rng: &mut Rng) -> Option<Expr> {
    if first.ty() == second.ty() && !first.ty().is_integer() {
        return draft.operator(one_of(&["+", "-", "*"], rng)?, vec![first, second]);
    }
    let width = first.ty().width().max(second.ty().width()).max(32);
    let first = draft.converted(first, integer(width, false))?;
    let second = draft.converted(second, integer(width, false))?;
    if width == 32 && rng.u8(..3) == 0 {
        // Side by side in a wider word, the two reach their registers as if each had been stored.
        let count = draft.literal(crate::expr::lang::Value::from_rank(Ty::I32, 32));
        let high = draft.converted(first, Ty::U64)?;
        let high = draft.operator("<<", vec![high, count])?;
        return draft.operator("|", vec![high, second]);
    }
    draft.operator(one_of(&["^", "^", "+", "-", "*"], rng)?, vec![first, second])
}

/// What a program does with the result of narrow operands, which C++ has promoted: it cuts it, and may extend it again.
pub fn stored(case: Case, ty: Ty, rng: &mut Rng) -> Option<Case> {
    if !is_word(ty) || ty.width() >= 32 || !is_word(case.expr.ty()) || case.expr.ty().width() != 32 {
        return Some(case);
    }
    let (mut draft, types) = (Draft::of(&case), [ty, one_of(&[Ty::I32, Ty::I32, Ty::I64], rng)?]);
    let expr = draft.through(case.expr, &types[..one_of(&[0, 1, 1, 2], rng)?])?;
    Some(draft.finish(&expr))
}

/// One operation on variables and constants. `operand` is the type of a variable that it must have.
pub fn single(op: &'static Op, operand: Option<Ty>, rng: &mut Rng) -> Option<Case> {
    let (mut draft, mut given) = (Draft::default(), vec![None; op.params.len()]);
    if let Some(ty) = operand {
        let fits = |&param: &usize| is_alike(op.params[param], ty) && !is_control(op, param);
        let param = one_of(&(0..given.len()).filter(fits).collect::<Vec<_>>(), rng)?;
        given[param] = Some(draft.variable(op.params[param]));
    }
    let expr = draft.completed(op, given, rng)?;
    Some(draft.finish(&expr))
}

/// The case with its last operation done a few times more, each time on the result before, as in an unrolled loop.
pub fn repeated(case: &Case, rng: &mut Rng) -> Option<Case> {
    let (op, mut draft, mut expr) = (case.expr.op()?, Draft::of(case), case.expr.clone());
    let is_carried = |&param: &usize| is_alike(op.params[param], op.result) && !is_control(op, param);
    let carried = one_of(&(0..op.params.len()).filter(is_carried).collect::<Vec<_>>(), rng)?;
    for _ in 0..rng.usize(1..=4) {
        let mut args = case.expr.args().to_vec();
        args[carried] = expr;
        expr = draft.apply(op, args)?;
    }
    Some(draft.finish(&expr))
}

impl Composer {
    pub fn new(topic: Topic) -> Composer {
        let is_own =
            |ty: Ty| if topic.own_types().is_empty() { ty.is_built_in() } else { topic.own_types().contains(&ty) };
        let own = IDIOMS.iter().copied().filter(|idiom| is_own(idiom.ty)).collect();
        Composer { own, idioms: by_type(&IDIOMS), neighbours: by_type(&NEIGHBOURS) }
    }

    /// An idiom, as it is or with one change.
    fn near_miss(idiom: Idiom, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let case = idiom.draw(rng)?;
        let change = rng.bool().then(|| changes::all(&case, menu, rng.u64(..)).first().copied()).flatten();
        stored(change.and_then(|change| change.apply(&case, menu, rng)).unwrap_or(case), idiom.ty, rng)
    }

    /// A part that works in about the type `ty`, to take a value of it or to give one.
    fn part(&self, ty: Ty, takes: bool, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let near = match ty {
            Ty::Bool => one_of(&Ty::WIDE_INTEGERS, rng)?,
            _ if is_word(ty) && rng.u8(..4) == 0 => integer(16 << rng.u32(..3), rng.bool()),
            _ if is_word(ty) => integer(ty.width(), rng.bool()),
            _ => ty,
        };
        match rng.u8(..10) {
            0..5 => {
                let neighbour = one_of(&self.neighbours[near as usize], rng)?;
                stored(neighbour.draw(rng)?, near, rng)
            }
            5..8 => Self::near_miss(one_of(&self.idioms[near as usize], rng)?, menu, rng),
            _ => {
                let fits = |op: &Op| {
                    if takes { op.params.iter().any(|&it| is_alike(it, ty)) } else { is_alike(op.result, ty) }
                };
                single(menu.pick(fits, rng)?, takes.then_some(ty), rng)
            }
        }
    }

    /// The case with one more part before it, after it or beside it, or with its last operation repeated.
    pub fn extended(&self, case: &Case, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let variable = |case: &Case, like: Option<Ty>, rng: &mut Rng| {
            let fits = |ty: Ty| like.is_none_or(|like| is_alike(like, ty) || (like == Ty::Bool && is_word(ty)));
            let open = case.leaves.iter().enumerate().filter(|(_, leaf)| leaf.value.is_none() && fits(leaf.ty));
            let open: Vec<usize> = open.map(|(index, _)| index).collect();
            if rng.bool() { open.first().copied() } else { one_of(&open, rng) }
        };
        match rng.u8(..11) {
            10 => repeated(case, rng),
            0..4 => {
                let host = self.part(case.expr.ty(), true, menu, rng)?;
                plugged(&host, case, variable(&host, Some(case.expr.ty()), rng)?, rng)
            }
            4..8 => {
                let leaf = variable(case, None, rng)?;
                plugged(case, &self.part(case.leaves[leaf].ty, false, menu, rng)?, leaf, rng)
            }
            _ => {
                // A variable or an inner value is used again: as it is, or by a part of its own.
                let inner: Vec<&Expr> = case.expr.nodes().skip(1).filter(|node| !case.is_constant(node)).collect();
                let (value, mut draft) = (one_of(&inner, rng)?.clone(), Draft::of(case));
                let second = if rng.bool() {
                    let part = self.part(value.ty(), true, menu, rng)?;
                    let leaf = variable(&part, Some(value.ty()), rng)?;
                    let (first, ty) = (draft.leaves.len(), part.leaves[leaf].ty);
                    draft.adopt(&part).replaced(&Expr::Leaf(first + leaf, ty), &draft.converted(value, ty)?)
                } else {
                    value
                };
                let expr = joined(&mut draft, case.expr.clone(), second, rng)?;
                Some(draft.finish(&expr))
            }
        }
    }

    /// An idiom or a single operation, with up to three further parts.
    pub fn draw(&self, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let single_percent = if menu.topic == Topic::Instructions { 60 } else { 20 };
        let mut case = if rng.u8(..100) < single_percent {
            let wants_integers = menu.topic.own_types().is_empty() && rng.bool();
            single(menu.pick(|op| !wants_integers || is_on_integers(op), rng)?, None, rng)?
        } else {
            Self::near_miss(one_of(&self.own, rng)?, menu, rng)?
        };
        for part in 0..rng.usize(1..=3) {
            if part == 0 || size(&case.expr) < ENOUGH_OPERATIONS {
                case = self.extended(&case, menu, rng).filter(|it| menu.allows(it)).unwrap_or(case);
            }
        }
        Some(case)
    }
}
