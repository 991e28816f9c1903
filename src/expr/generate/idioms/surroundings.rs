//! One instruction amid the operations that ptxas tries to merge into it: negations, extensions, masks and sums.

use super::compose::{ByType, by_type, plugged, repeated, single};
use super::library::ABSORBED;
use crate::expr::generate::constants::one_of;
use crate::expr::generate::draft::{integer, is_word};
use crate::expr::generate::menu::Menu;
use crate::expr::generate::operands::is_alike;
use crate::expr::lang::{Case, Ty};
use crate::ops::Op;
use fastrand::Rng;

/// The chances, in percent, that an operand gets an operation before it, and the result a first and a second after it.
const OPERAND_CHANCE: u8 = 40;
const RESULT_CHANCES: [u8; 2] = [75, 25];
const REPETITION_CHANCE: u8 = 8;
const MOST_TRIES: usize = 4;

pub struct Surroundings(ByType);

/// Compilers have most rules for an instruction's plain forms, so of a few of the rows it takes the shortest name.
pub fn plainest_of_few(rows: &[&'static Op], rng: &mut Rng) -> Option<&'static Op> {
    (0..rng.usize(1..=6)).filter_map(|_| one_of(rows, rng)).min_by_key(|op| op.name.len())
}

pub fn central_row(menu: &Menu, rng: &mut Rng) -> Option<&'static Op> {
    plainest_of_few(menu.featured_concept(rng)?, rng)
}

fn variables(case: &Case) -> impl Iterator<Item = (usize, Ty)> {
    case.leaves.iter().enumerate().filter(|(_, leaf)| leaf.value.is_none()).map(|(index, leaf)| (index, leaf.ty))
}

impl Surroundings {
    pub fn new() -> Surroundings {
        Surroundings(by_type(&ABSORBED))
    }

    fn part(&self, ty: Ty, rng: &mut Rng) -> Option<Case> {
        let ty = match ty {
            Ty::Bool => Ty::I32,
            _ if is_word(ty) => integer(ty.width(), rng.bool()),
            _ => ty,
        };
        one_of(&self.0[ty as usize], rng)?.draw(rng)
    }

    fn with_operation_before(&self, case: &Case, rng: &mut Rng) -> Option<Case> {
        let (variable, ty) = one_of(&variables(case).collect::<Vec<_>>(), rng)?;
        plugged(case, &self.part(ty, rng)?, variable, rng)
    }

    fn with_operation_after(&self, case: &Case, rng: &mut Rng) -> Option<Case> {
        let (host, ty) = (self.part(case.expr.ty(), rng)?, case.expr.ty());
        let (variable, _) = variables(&host).find(|&(_, own)| is_alike(own, ty) || ty == Ty::Bool)?;
        plugged(&host, case, variable, rng)
    }

    /// `None` if the result would be the bare instruction, which the sweep and the swarm try.
    pub fn draw(&self, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let bare = single(central_row(menu, rng)?, None, rng)?;
        let mut case = bare.clone();
        let mut grow = |chance: u8, step: &dyn Fn(&Case, &mut Rng) -> Option<Case>| {
            let tries = if rng.u8(..100) < chance { MOST_TRIES } else { 0 };
            let grown = (0..tries).find_map(|_| step(&case, rng).filter(|it| menu.allows(it)));
            grown.into_iter().for_each(|grown| case = grown);
        };
        variables(&bare).for_each(|_| grow(OPERAND_CHANCE, &|case, rng| self.with_operation_before(case, rng)));
        grow(REPETITION_CHANCE, &repeated);
        RESULT_CHANCES.into_iter().for_each(|chance| grow(chance, &|case, rng| self.with_operation_after(case, rng)));
        grow(REPETITION_CHANCE, &repeated);
        (case != bare).then_some(case)
    }
}
