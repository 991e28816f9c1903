//! Batches of kernels: generating them, and judging what their builds give.

use super::generate::{Family, generate};
use super::{KernelCase, host};
use crate::error::Result;
use crate::finding::{self, Batches, CampaignSettings, Counts, Examined, Generator, Instance, Observed};
use crate::run::Runner;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Target};
use std::hash::BuildHasher;
use std::sync::Arc;

/// They make one file, which takes nvcc a few seconds.
pub const BATCH: usize = 60;
/// The builds that batches take turns with, beside the default one. A wrong kernel is always tried under `-G`.
const FURTHER_BUILDS: [Option<Build>; 7] =
    [None, Some(Build::DEBUG), None, Some(Build::SEPARATE), None, Some(Build::LINK_TIME), None];

pub const STRATEGIES: [(&str, &str); 2] = [
    ("kernels", "Whole kernels, with pointers, classes, calls, and uniform and divergent values"),
    ("tensor", "Whole kernels for the tensor cores"),
];

/// The judged cases that are kernels.
pub const COUNTER: &str = "kernels";

struct KernelBatches {
    /// They take turns.
    families: &'static [Family],
    seed: u64,
    /// Kernels do not go to the variations.
    variations: usize,
}

pub fn generators(settings: &CampaignSettings) -> Vec<Generator> {
    use Family::*;
    let generator = |(strategy, families, turns): (&'static str, &'static [Family], usize)| {
        let batches = Arc::new(KernelBatches { families, seed: settings.seed, variations: settings.variations });
        // Nothing of a kernel can be read from its PTX.
        let takes_part = settings.takes(strategy) && (settings.runs_code || settings.strategy == strategy);
        takes_part.then(|| Generator { turns, strategy: Box::new(move |_| strategy), batches })
    };
    let ordinary: &[Family] = &[Address, Language, Address, Language, Uniform];
    [(STRATEGIES[0].0, ordinary, 6), (STRATEGIES[1].0, &[Tensor], 2)].into_iter().filter_map(generator).collect()
}

/// They depend on the seed and the batch's number alone, and have no right outputs yet.
pub fn batch(family: Family, seed: u64, number: u64, target: &Target) -> Vec<KernelCase> {
    let mut rng = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(("kernels", family, seed, number)));
    (0..BATCH).map(|_| generate(family, rng.u64(..), target.arch.number()).into_case()).collect()
}

impl Batches for KernelBatches {
    fn examine(&self, number: u64, runners: &[&dyn Runner]) -> Option<Result<Vec<Examined>>> {
        let named = &runners[..runners.len() - self.variations];
        // Every target gets the same kernels, so they are made for the one that has the fewest instructions.
        let oldest = named.iter().map(|it| it.target()).min_by_key(|it| (it.arch.number(), it.toolkit.release()))?;
        let family = self.families[number as usize % self.families.len()];
        let mut cases = meter::time(Phase::Generating, || batch(family, self.seed, number, oldest));
        if let Err(error) = host::complete(&mut cases) {
            return Some(Err(error));
        }
        let examine = |runner: &&dyn Runner| {
            let further = FURTHER_BUILDS[number as usize % FURTHER_BUILDS.len()];
            let further =
                further.filter(|&it| runner.target().can_link(it) && (family != Family::Tensor || !it.is_linked()));
            let own = runner.target().builds().iter().copied().filter(|&it| it != Build::DEBUG && Some(it) != further);
            examine(*runner, &cases, &Vec::from_iter(own.chain(further)))
        };
        Some(named.iter().map(examine).chain((0..self.variations).map(|_| Ok(Examined::default()))).collect())
    }
}

pub fn examine(runner: &dyn Runner, cases: &[KernelCase], builds: &[Build]) -> Result<Examined> {
    let mut watch = |_: &dyn Instance, results: &[(Build, Observed)], counts: &mut Counts| {
        counts.add(COUNTER, results[0].1.is_ok().into());
    };
    finding::examine(runner, &Vec::from_iter(cases.iter().cloned().map(KernelCase::into_instance)), builds, &mut watch)
}
