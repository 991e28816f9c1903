//! Shares the batches of a campaign out between expressions, idioms, programs and the PTX route.

use super::pipeline::Batches;
use super::yields::Yields;
use super::{Examined, Steering};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::generate::patterns::Coverage;
use crate::expr::generate::schedule::turns_taken;
use crate::expr::hunt::campaign::Campaign;
use crate::ops::Op;
use crate::program::batches;
use crate::search::Strategy;
use crate::toolchain::Build;
use crate::toolchain::meter::{self, Phase};
use std::time::Instant;

/// What a batch holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Expressions,
    /// Near misses of idioms and deep shapes, where other strategies have batches too.
    Idioms,
    Programs,
    /// Programs that go straight to ptxas.
    Ptx,
}

/// The batches of a mixed campaign go round this list.
const MIXED: [Kind; 11] = {
    use Kind::*;
    [Expressions, Expressions, Idioms, Ptx, Programs, Idioms, Ptx, Idioms, Ptx, Idioms, Ptx]
};
/// One batch of programs in so many is built under `-G` too. A wrong program always is, once it has been shrunk.
const DEBUG_PERIOD: u64 = 3;

pub struct CampaignBatches<'a> {
    expressions: Campaign,
    idioms: Option<Campaign>,
    /// The kinds take their turns in this order.
    turns: &'static [Kind],
    seed: u64,
    ops: &'a [&'static Op],
    /// How many of the backends the user named. Programs do not go to the variations after those.
    named: usize,
    pub steering: Steering,
    pub yields: Yields,
}

impl<'a> CampaignBatches<'a> {
    /// A mixed campaign that is narrowed to some operations has no idioms or programs, which always use others too.
    /// `expressions` makes the campaign of expressions for a strategy.
    pub fn new(
        expressions: impl Fn(Strategy) -> Campaign,
        strategy: Strategy,
        seed: u64,
        ops: &'a [&'static Op],
        is_narrowed: bool,
        named: usize,
    ) -> Self {
        let turns: &[Kind] = match strategy {
            Strategy::Programs => &[Kind::Programs],
            Strategy::Ptx => &[Kind::Ptx],
            Strategy::Mixed if !is_narrowed => &MIXED,
            _ => &[Kind::Expressions],
        };
        let steering = Steering::default();
        let expressions = |strategy| expressions(strategy).steered(&steering);
        let idioms = turns.contains(&Kind::Idioms).then(|| expressions(Strategy::Idioms));
        CampaignBatches {
            expressions: expressions(strategy),
            idioms,
            turns,
            seed,
            ops,
            named,
            steering,
            yields: Yields::default(),
        }
    }

    pub fn coverage(&self, batches: u64) -> Vec<Coverage> {
        self.expressions.coverage(turns_taken(self.turns, &Kind::Expressions, batches))
    }

    fn examine_programs(&self, kind: Kind, number: u64, backends: &[&dyn Backend]) -> Result<Vec<Examined>> {
        // Every backend gets the same programs, so they are made for the one that has the fewest operations.
        let targets = backends[..self.named].iter().map(|it| it.target());
        let oldest = targets.min_by_key(|it| (it.arch.number(), it.toolkit.release())).unwrap_or(backends[0].target());
        let batch = if kind == Kind::Ptx { batches::ptx_batch } else { batches::batch };
        let mut cases = meter::time(Phase::Generating, || batch(self.seed, number, self.ops, oldest));
        cases.retain(|case| !self.steering.leaves_out(number, case.program().ops()));
        let examine = |(index, backend): (usize, &&dyn Backend)| {
            let Some(runner) = backend.runner().filter(|_| index < self.named) else { return Ok(Examined::default()) };
            let has_debug = number.is_multiple_of(DEBUG_PERIOD) && runner.runs_code();
            let builds = runner.target().builds().iter().copied().filter(|&it| it != Build::DEBUG || has_debug);
            batches::examine(runner, &cases, &builds.collect::<Vec<_>>())
        };
        backends.iter().enumerate().map(examine).collect()
    }
}

impl Batches for CampaignBatches<'_> {
    fn examine(&self, batch: u64, backends: &[&dyn Backend]) -> Option<Result<Vec<Examined>>> {
        let kind = self.turns[(batch % self.turns.len() as u64) as usize];
        let number = turns_taken(self.turns, &kind, batch);
        let started = Instant::now();
        let (strategy, mut examined) = match kind {
            Kind::Expressions => (self.expressions.strategy_of(number), self.expressions.examine(number, backends)?),
            Kind::Idioms => (Strategy::Idioms, self.idioms.as_ref()?.examine(number, backends)?),
            Kind::Programs => (Strategy::Programs, self.examine_programs(kind, number, backends)),
            Kind::Ptx => (Strategy::Ptx, self.examine_programs(kind, number, backends)),
        };
        let cases = examined.iter().flatten().map(|it| it.counts.judged).sum();
        self.yields.add_batch(strategy, cases, started.elapsed());
        examined.iter_mut().flatten().flat_map(|it| &mut it.suspects).for_each(|it| it.strategy = Some(strategy));
        Some(examined)
    }

    fn ends_round(&self, batches_done: u64) -> bool {
        self.expressions.ends_round(batches_done)
    }
}
