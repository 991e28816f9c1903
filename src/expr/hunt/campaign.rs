//! The batches of a fuzzing campaign. Each depends on the seed and its own number alone, so a run can be repeated
//! or resumed, on any number of cores.

use super::repeats::Repeats;
use super::rewrites::rewritten;
use super::{PackedCases, Staged, scan};
use crate::error::Result;
use crate::expr::generate::deep::DeepShapes;
use crate::expr::generate::idioms::Idioms;
use crate::expr::generate::inputs;
use crate::expr::generate::order::rng_for;
use crate::expr::generate::patterns::Patterns;
use crate::expr::generate::schedule::{GroupSchedule, Share};
use crate::expr::generate::trees::{Style, random_bytes};
use crate::expr::lang::Case;
use crate::finding::{Batches, CampaignSettings, Coverage, Examined, Generator, Steering};
use crate::ops::Op;
use crate::run::Runner;
use crate::toolchain::Build;
use crate::toolchain::meter::{self, Phase};
use arbitrary::Unstructured;
use fastrand::Rng;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::Arc;

/// In units of one exact operation.
const BATCH_COST: usize = 5000;
/// The cases that share one swarm configuration.
const GROUP_CASES: usize = 100;
const GROUP_BYTES: usize = 60_000;
/// One batch in so many has some of its cases scanned. It is odd, so that patterns and trees both get their turn.
const SCAN_PERIOD: u64 = 5;
/// One batch in so many goes to a variation. No turn of the schedule keeps step with it.
const VARIATION_PERIOD: u64 = 7;
/// With a GPU, one batch in so many is built under `-G` too. A wrong case always is, once it has been shrunk.
const DEBUG_PERIOD: u64 = 4;
const MOST_SHARDS_IN_VIEW: u64 = 8;
/// So many of the cases that the compiler rewrote in a batch of idioms get further variants, and so many each.
const MOST_REWRITTEN: usize = 40;
const VARIANTS_OF_REWRITTEN: usize = 20;

pub const STRATEGIES: &[(&str, &str)] = &[
    ("patterns", "Every small expression of the kinds that peephole optimisers rewrite"),
    ("swarm", "Random expressions, from a few families of operations at a time"),
    ("uniform", "Random expressions from all operations alike; only for comparison"),
    ("idioms", "Code that almost matches an idiom such as a rotation or a clamp, and small integer expressions"),
];

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    /// Patterns and swarm in turn.
    Mixed,
    Patterns,
    Swarm,
    Uniform,
    Idioms,
}

pub fn generators(settings: &CampaignSettings) -> Vec<Generator> {
    let generator = |(strategy, turns)| {
        let campaign = Arc::new(Campaign {
            variations: settings.variations,
            steering: settings.steering.clone(),
            // To know what the other shards hold, a shard must generate their batches too. That is worth it only for a few.
            step_back: if settings.shards > MOST_SHARDS_IN_VIEW { settings.shards } else { 1 },
            ..Campaign::new(settings.ops, settings.seed, strategy, settings.runs_code)
        });
        Generator {
            turns,
            batches: campaign.clone(),
            strategy: Box::new(move |batch| campaign.strategy_of(batch).into()),
        }
    };
    let named = settings.strategy.parse().ok().filter(|&it| it != Strategy::Idioms).map(|it| (it, 2));
    named.into_iter().chain(settings.takes("idioms").then_some((Strategy::Idioms, 8))).map(generator).collect()
}

pub struct Campaign {
    schedule: GroupSchedule,
    /// For each share of the schedule.
    patterns: Vec<Patterns>,
    idioms: Option<(Idioms, DeepShapes)>,
    seed: u64,
    strategy: Strategy,
    runs_code: bool,
    repeats: Repeats,
    /// Every how many batches it looks back at for repeats.
    step_back: u64,
    /// How many of the runners, at their end, are the first one with other flags or compile paths.
    variations: usize,
    steering: Steering,
}

fn cost(case: &Case) -> usize {
    // What is not folded at once costs about twice as much.
    case.expr.ops().map(|op| 2 * op.compile_cost() - 1).sum::<usize>().max(1)
}

impl Campaign {
    pub fn new(ops: &[&'static Op], seed: u64, strategy: Strategy, runs_code: bool) -> Campaign {
        let enumerated = |share: &Share| match strategy {
            Strategy::Patterns => Patterns::new(&share.own, seed),
            Strategy::Mixed => Patterns::new(&share.own, seed).beyond_sweep(),
            _ => Patterns::new(&[], seed),
        };
        let schedule = GroupSchedule::new(ops);
        let patterns = schedule.shares.par_iter().map(enumerated).collect();
        Campaign {
            schedule,
            patterns,
            idioms: (strategy == Strategy::Idioms)
                .then(|| (Idioms::new(ops, seed, runs_code), DeepShapes::new(ops, seed, runs_code))),
            seed,
            strategy,
            runs_code,
            repeats: Repeats::default(),
            step_back: 1,
            variations: 0,
            steering: Steering::default(),
        }
    }

    /// How many of the first `batches` are patterns. Most patterns have runtime leaves, and so need a GPU.
    fn pattern_batches(&self, batches: u64) -> u64 {
        match self.strategy {
            Strategy::Patterns => batches,
            Strategy::Mixed => batches / if self.runs_code { 2 } else { 4 },
            Strategy::Swarm | Strategy::Uniform | Strategy::Idioms => 0,
        }
    }

    /// The share of the schedule that a batch belongs to, and its number among that share's batches.
    fn place(&self, batch: u64) -> (usize, u64) {
        let share = self.schedule.whose(batch);
        (share, self.schedule.taken(share, batch))
    }

    /// The cases of one batch. There are none once a campaign of patterns alone has tried all of that group's.
    pub fn cases(&self, batch: u64) -> Vec<Case> {
        if let Some((idioms, deep)) = &self.idioms {
            let cases = match (batch % 6, batch / 6) {
                (0, turn) => idioms.batch(turn),
                (1, turn) => deep.batch(turn),
                (2, turn) => idioms.surrounded_batch(turn),
                (5, turn) => idioms.short_chained_batch(turn),
                (place, turn) => idioms.chained_batch(2 * turn + place - 3),
            };
            if !cases.is_empty() {
                return cases;
            }
        }
        let (share, turn) = self.place(batch);
        let ops = &self.schedule.shares[share].for_trees;
        if self.is_enumerated(batch) {
            let cases = self.patterns[share].batch(self.pattern_batches(turn));
            if !cases.is_empty() || self.strategy == Strategy::Patterns {
                return cases;
            }
        }
        let mut rng = Rng::with_seed(FxBuildHasher.hash_one((self.seed, batch)));
        let (mut cases, mut spent) = (IndexSet::with_hasher(FxBuildHasher), 0);
        while spent < BATCH_COST {
            let bytes = random_bytes(&mut rng, GROUP_BYTES);
            let u = &mut Unstructured::new(&bytes);
            let style = if self.strategy == Strategy::Uniform {
                Style::uniform(ops)
            } else {
                Style::swarm(ops, self.runs_code, u)
            };
            for _ in 0..GROUP_CASES {
                let case = style.draw(u);
                spent += cost(&case);
                cases.insert(case);
            }
        }
        cases.into_iter().collect()
    }

    fn is_enumerated(&self, batch: u64) -> bool {
        let (_, turn) = self.place(batch);
        self.pattern_batches(turn + 1) > self.pattern_batches(turn)
    }

    /// Near misses of the cases that the compiler rewrote in a batch of idioms. Only a GPU can judge them.
    fn variants(&self, batch: u64, staged: &Staged) -> Result<PackedCases> {
        let Some((idioms, _)) = self.idioms.as_ref().filter(|_| self.runs_code) else {
            return Ok(PackedCases::default());
        };
        let compiled = staged.machine_code()?;
        let mut rng = Rng::with_seed(FxBuildHasher.hash_one((self.seed, batch, "variants")));
        let variants = |case| idioms.variants_of(case, &mut rng).into_iter().take(VARIANTS_OF_REWRITTEN);
        let chosen = rewritten(&compiled).into_iter().take(MOST_REWRITTEN);
        let is_kept = |case: &Case| !self.steering.leaves_out(batch, case.expr.ops());
        Ok(meter::time(Phase::Generating, || chosen.flat_map(variants).filter(is_kept).collect()))
    }

    /// A variation keeps `-G`, since some change only that build.
    fn builds(&self, batch: u64, runner: &dyn Runner) -> Vec<Build> {
        let has_debug = !self.runs_code || self.is_varied(batch) || rng_for((batch, "debug")).u64(..DEBUG_PERIOD) == 0;
        runner.target().builds().iter().copied().filter(|&build| has_debug || build != Build::DEBUG).collect()
    }

    fn is_varied(&self, batch: u64) -> bool {
        self.variations > 0 && batch % VARIATION_PERIOD == VARIATION_PERIOD - 1
    }

    /// The strategy that a batch follows, which is never the mixed one.
    fn strategy_of(&self, batch: u64) -> Strategy {
        match self.strategy {
            Strategy::Mixed if self.is_enumerated(batch) => Strategy::Patterns,
            Strategy::Mixed => Strategy::Swarm,
            own => own,
        }
    }

    /// Whether a runner gets a batch. A variation takes the first one's place.
    fn goes_to(&self, batch: u64, runner: usize, runners: usize) -> bool {
        let (named, is_varied) = (runners - self.variations, self.is_varied(batch));
        match runner.checked_sub(named) {
            Some(variation) => is_varied && batch / VARIATION_PERIOD % self.variations as u64 == variation as u64,
            None => runner > 0 || !is_varied,
        }
    }
}

impl Batches for Campaign {
    fn examine<'a>(&self, batch: u64, runners: &[&'a dyn Runner]) -> Option<Result<Vec<Examined>>> {
        let mut cases = meter::time(Phase::Generating, || self.cases(batch));
        if cases.is_empty() && self.coverage(batch).iter().all(|class| class.cases_tried == class.cases) {
            return None;
        }
        meter::time(Phase::Generating, || {
            self.repeats.drop_from(&mut cases, batch, self.step_back, |it| self.cases(it))
        });
        cases.retain(|case| !self.steering.leaves_out(batch, case.expr.ops()));
        let (cases, rows) = (PackedCases::from_iter(cases), &|_, case: &Case| inputs::rows_with_limits(case));
        let staged = |runner: &&'a dyn Runner| {
            let mut staged = Staged::in_builds(*runner, self.builds(batch, *runner), &cases, rows);
            // A pattern that is undefined on every input is no program to test.
            if self.is_enumerated(batch) {
                staged.forget_dropped();
            }
            staged
        };
        let finish = |staged: Staged| {
            let (runner, variants) = (staged.runner, self.variants(batch, &staged)?);
            let mut examined = staged.judge(&mut |_, _| {})?;
            if !variants.is_empty() {
                let staged = Staged::in_builds(runner, self.builds(batch, runner), &variants, rows);
                examined.merge(staged.judge(&mut |_, _| {})?);
            }
            if self.place(batch).1 % SCAN_PERIOD == SCAN_PERIOD - 1 {
                examined.merge(scan(runner, &cases, self.seed ^ batch)?);
            }
            Ok(examined)
        };
        let chosen =
            runners.iter().zip(0..).map(|(it, index)| self.goes_to(batch, index, runners.len()).then(|| staged(it)));
        Some(
            chosen
                .collect::<Vec<_>>()
                .into_iter()
                .map(|staged| staged.map_or(Ok(Examined::default()), finish))
                .collect(),
        )
    }

    /// Over all groups together.
    fn coverage(&self, batches: u64) -> Vec<Coverage> {
        let mut all: Vec<Coverage> = Vec::new();
        for (share, patterns) in self.patterns.iter().enumerate() {
            for class in patterns.coverage(self.pattern_batches(self.schedule.taken(share, batches))) {
                match all.iter_mut().find(|it| it.class == class.class) {
                    Some(total) => total.add(&class),
                    None => all.push(class),
                }
            }
        }
        all
    }
}
