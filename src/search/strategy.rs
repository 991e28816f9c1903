//! The generators that a campaign may be told to use.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Patterns, swarm, idioms, programs and PTX in turn
    Mixed,
    /// Every small expression of the kinds that peephole optimisers rewrite
    Patterns,
    /// Random expressions, from a few families of operations at a time
    Swarm,
    /// Random expressions from all operations alike; only for comparison
    Uniform,
    /// Whole programs, with branches, loops, memory and warp operations
    Programs,
    /// Short programs that are written as PTX, and go straight to ptxas
    Ptx,
    /// Code that almost matches an idiom such as a rotation or a clamp, and small integer expressions
    Idioms,
}

impl Strategy {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
