//! Measures how much an audit notices: it spoils the result of one instruction at a time.

use super::compare::{Outcome, Pair};
use super::launch::Inputs;
use crate::code::machine::Variation;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A spoilt kernel is run on so many of the launches that reach the instruction.
const MOST_LAUNCHES: usize = 64;

/// What became of a spoilt instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fate {
    Unreached,
    /// No stored word changed, or the launch was discarded.
    WithoutEffect,
    /// A rule dropped every word that changed.
    Explained,
    Noticed,
}

/// Each of `wanted` instructions is drawn from all that write a register, whether or not a launch reached it.
pub fn fates(pair: Pair, launches: &[Arc<Inputs>], wanted: usize, seed: u64) -> Vec<Fate> {
    if wanted == 0 {
        return Vec::new();
    }
    let (module, mut rng) = (&pair.tested.module, fastrand::Rng::with_seed(seed));
    let reachable = module.reachable(&pair.tested.cut.symbol);
    let writing = (0..reachable.len()).filter(|&it| reachable[it] && module.code()[it].written().next().is_some());
    let (places, mut reached) = (rng.choose_multiple(writing, wanted), Vec::<Vec<usize>>::new());
    let fate = |place: usize| {
        let Some(spoilt) = module.varied(Variation::Spoilt(rng.u32(..)), |it| it == place) else {
            return Fate::WithoutEffect;
        };
        let (tested, mut fate) = (&pair.tested.with_module(spoilt), Fate::Unreached);
        let reaches = |&(index, inputs): &(usize, &Arc<Inputs>)| {
            reached.extend((index == reached.len()).then(|| pair.run_unfused(inputs).reached));
            reached[index].contains(&place)
        };
        for (_, inputs) in launches.iter().enumerate().filter(reaches).take(MOST_LAUNCHES) {
            fate = fate.max(match (Pair { tested, ..pair }).compare(inputs) {
                Outcome::Differs(_) => return Fate::Noticed,
                Outcome::Same { explained_by, .. } if !explained_by.is_empty() => Fate::Explained,
                _ => Fate::WithoutEffect,
            });
        }
        fate
    };
    places.into_iter().map(fate).collect()
}
