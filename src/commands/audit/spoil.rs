//! Measures how much an audit notices: it spoils the result of one instruction at a time.

use super::compare::{Outcome, Pair};
use super::launch::Inputs;
use crate::code::machine::Variation;
use std::sync::Arc;

/// A spoilt kernel is run on so many of the launches that reach the instruction.
const MOST_LAUNCHES: usize = 64;

/// How many instructions were spoilt, of `wanted`, and for how many of those a difference survived every rule. Each is
/// drawn from all that write a register, whether or not a launch reached it.
pub fn noticed(pair: Pair, launches: &[Arc<Inputs>], wanted: usize, seed: u64) -> [usize; 2] {
    if wanted == 0 {
        return [0; 2];
    }
    let (module, mut rng) = (&pair.tested.module, fastrand::Rng::with_seed(seed));
    let reachable = module.reachable(&pair.tested.cut.symbol);
    let writing = (0..reachable.len()).filter(|&it| reachable[it] && module.code()[it].written().next().is_some());
    let (places, mut reached) = (rng.choose_multiple(writing, wanted), Vec::<Vec<usize>>::new());
    let is_noticed = |&&place: &&usize| {
        let Some(spoilt) = module.varied(Variation::Spoilt(rng.u32(..)), |it| it == place) else { return false };
        let tested = &pair.tested.with_module(spoilt);
        let reaches = |&(index, inputs): &(usize, &Arc<Inputs>)| {
            reached.extend((index == reached.len()).then(|| pair.run_unfused(inputs).reached));
            reached[index].contains(&place)
        };
        let mut tried = launches.iter().enumerate().filter(reaches).take(MOST_LAUNCHES);
        tried.any(|(_, inputs)| matches!(Pair { tested, ..pair }.compare(inputs), Outcome::Differs(_)))
    };
    [places.len(), places.iter().filter(is_noticed).count()]
}
