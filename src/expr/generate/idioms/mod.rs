//! Near misses of idioms: shapes that compilers recognise, as they are or with one thing changed, alone or composed.
//!
//! A part of each batch goes through all the idioms in passes. The first pass has each as it is, and every later one
//! has its next change. The rest of the batch is composed at random.

mod chains;
mod changes;
mod compose;
mod library;
mod surroundings;

use super::finishing::{bound, cost, usable};
use super::menu::Topic::{Bfloat16, Half, Instructions, Plain};
use super::menu::{Menu, Menus, Topic, is_instruction};
use super::order::{SpreadOrder, rng_for};
use super::probes;
use crate::expr::lang::{Binding, Case};
use crate::ops::Op;
use chains::Chains;
use compose::Composer;
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::sync::OnceLock;
use surroundings::Surroundings;

#[rustfmt::skip]
const TURNS: [Topic; 12] =
    [Plain, Instructions, Plain, Instructions, Plain, Half, Plain, Instructions, Plain, Instructions, Plain, Bfloat16];
const SURROUNDED_TURNS: [Topic; 8] =
    [Instructions, Instructions, Half, Instructions, Plain, Instructions, Bfloat16, Instructions];
/// In units of one exact operation.
const BATCH_COST: usize = 6000;
/// The single idioms in a batch of built-in types. The 16-bit floats cost three times as much to compile.
const SINGLES: u64 = 720;
const SINGLES_OF_HALVES: u64 = 240;
/// Few operations give few cases, so a batch is not always filled.
const MOST_COMPOSITIONS: usize = 2000;
/// Of the chains, one in so many has only kernel parameters, beside those that any case may get.
const PARAMETER_PERIOD: usize = 4;
const MOST_VARIANTS: usize = 32;

/// A batch's number and the name of its kind, which seed it.
type Key = (u64, &'static str);

fn topic_of(turn: u64) -> Topic {
    SURROUNDED_TURNS[(turn % SURROUNDED_TURNS.len() as u64) as usize]
}

pub struct Idioms {
    menus: Menus,
    /// For each menu.
    composers: Vec<Composer>,
    chains: Vec<OnceLock<Chains>>,
    surroundings: Surroundings,
    seed: u64,
    runs_code: bool,
}

impl Idioms {
    pub fn new(ops: &[&'static Op], seed: u64, runs_code: bool) -> Idioms {
        let menus = Menus::new(ops, &TURNS);
        let composers = menus.all.iter().map(|menu| Composer::new(menu.topic)).collect();
        let chains = menus.all.iter().map(|_| OnceLock::new()).collect();
        Idioms { composers, chains, menus, surroundings: Surroundings::new(), seed, runs_code }
    }

    /// Empty if none of the operations is cheap and exact.
    pub fn batch(&self, number: u64) -> Vec<Case> {
        let Some((index, turn)) = self.menus.turn(number) else { return Vec::new() };
        let (menu, composer) = (&self.menus.all[index], &self.composers[index]);
        let rng = &mut rng_for((self.seed, number, "idioms"));
        let singles = if menu.topic.own_types().is_empty() { SINGLES } else { SINGLES_OF_HALVES };
        let mut places = turn * singles..(turn + 1) * singles;
        let order = SpreadOrder::new(composer.own.len() as u64, self.seed);

        let (mut cases, mut seen, mut spent) = (Vec::new(), FxHashSet::default(), 0);
        for _ in 0..singles as usize + MOST_COMPOSITIONS {
            let case = match places.next().zip(order.as_ref()) {
                Some((place, order)) => self.single(index, order.at(place) as usize, place / order.size, rng),
                None if spent < BATCH_COST => composer.draw(menu, rng),
                None => break,
            };
            if let Some(case) = self.finished(case, menu, rng).filter(|case| seen.insert(case.clone())) {
                spent += cost(&case);
                cases.push(case);
            }
        }
        cases
    }

    /// Instructions and intrinsics, each amid operations that may be merged into it. Empty if the turn has none.
    pub fn surrounded_batch(&self, number: u64) -> Vec<Case> {
        self.drawn_batch(topic_of(number), (number, "surroundings"), |_, menu, rng| self.surroundings.draw(menu, rng))
    }

    /// Instructions and intrinsics that feed each other. Empty if the turn has none.
    pub fn chained_batch(&self, number: u64) -> Vec<Case> {
        self.batch_of_chains(topic_of(number), (number, "chains"), Chains::draw)
    }

    /// Single integer instructions on values of few bits. Empty if there are no instructions.
    pub fn short_chained_batch(&self, number: u64) -> Vec<Case> {
        self.batch_of_chains(Instructions, (number, "short chains"), Chains::draw_short)
    }

    fn batch_of_chains(&self, topic: Topic, key: Key, draw: fn(&Chains, &Menu, &mut Rng) -> Option<Case>) -> Vec<Case> {
        let draw = |index: usize, menu: &Menu, rng: &mut Rng| {
            draw(self.chains[index].get_or_init(|| Chains::new(menu)), menu, rng)
        };
        let mut cases = self.drawn_batch(topic, key, draw);
        // ptxas has rules of its own for operands in constant memory and in uniform registers.
        let leaves = cases.iter_mut().step_by(PARAMETER_PERIOD).flat_map(|case| &mut case.leaves);
        leaves.filter(|leaf| leaf.value.is_none()).for_each(|leaf| leaf.binding = Binding::Parameter);
        cases
    }

    /// `draw` gets the menu of the topic, with its index.
    fn drawn_batch(
        &self,
        topic: Topic,
        (number, name): Key,
        draw: impl Fn(usize, &Menu, &mut Rng) -> Option<Case>,
    ) -> Vec<Case> {
        let Some(index) = self.menus.all.iter().position(|menu| menu.topic == topic) else { return Vec::new() };
        let (menu, rng) = (&self.menus.all[index], &mut rng_for((self.seed, number, name)));
        let (mut seen, mut spent) = (FxHashSet::default(), 0);
        let cases = (0..MOST_COMPOSITIONS).filter_map(|_| self.finished(draw(index, menu, rng), menu, rng));
        let is_within_budget = |case: &Case| {
            spent += cost(case);
            spent <= BATCH_COST
        };
        cases.filter(|case| seen.insert(case.clone())).take_while(is_within_budget).collect()
    }

    /// One idiom of a menu in one pass, with constants that are new each time.
    fn single(&self, menu: usize, number: usize, pass: u64, rng: &mut Rng) -> Option<Case> {
        let (idiom, key) = (self.composers[menu].own[number], rng_for((self.seed, menu, number)).u64(..));
        let (case, menu) = (idiom.draw(rng)?, &self.menus.all[menu]);
        let changes = changes::all(&case, menu, key);
        let case = match (pass % (changes.len() as u64 + 1)).checked_sub(1) {
            Some(place) => changes[place as usize].apply(&case, menu, rng)?,
            None => case,
        };
        compose::stored(case, idiom.ty, rng)
    }

    fn finished(&self, case: Option<Case>, menu: &Menu, rng: &mut Rng) -> Option<Case> {
        let mut case = usable(case?, menu, rng)?;
        if !case.expr.ops().any(is_instruction) {
            // nvcc would leave nothing of it.
            case = Some(case).filter(|case| !probes::is_constant(case, rng))?;
        } else if rng.u8(..5) == 0 {
            let change = changes::all(&case, menu, rng.u64(..)).into_iter().find(|it| it.is_of_instruction(&case));
            let changed = change.and_then(|change| usable(change.apply(&case, menu, rng)?, menu, rng));
            case = changed.unwrap_or(case);
        }
        Some(bound(case, self.runs_code, rng))
    }

    /// Near misses of any case, in random order: it with one change, or with one more part. There are none for a case
    /// without runtime leaves, or of types other than the built-in ones and the 16-bit floats.
    pub fn variants_of(&self, case: &Case, rng: &mut Rng) -> Vec<Case> {
        let Some(index) = self.menus.all.iter().position(|menu| menu.allows(case)) else { return Vec::new() };
        let (menu, composer, case) = (&self.menus.all[index], &self.composers[index], case.opened());
        let mut changes = changes::all(&case, menu, rng.u64(..)).into_iter();
        let mut variants = Vec::new();
        for _ in 0..2 * MOST_VARIANTS {
            let variant = match (rng.u8(..3) > 0).then(|| changes.next()).flatten() {
                Some(change) => change.apply(&case, menu, rng),
                None => composer.extended(&case, menu, rng),
            };
            let variant = self.finished(variant, menu, rng).filter(|it| *it != case && !variants.contains(it));
            variants.extend(variant);
            if variants.len() == MOST_VARIANTS {
                break;
            }
        }
        variants
    }
}

#[cfg(test)]
mod tests;
