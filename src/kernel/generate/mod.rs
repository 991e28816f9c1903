//! Writes kernels that are free of races and undefined behaviour by construction.
//!
//! Each kernel draws a few of its family's statements, so that those meet often. No generator knows a bug's input.

mod address;
mod builder;
mod control;
mod index;
mod language;
mod tensor;
mod uniform;
mod value;

use super::draft::Draft;
use super::node::Node;
use super::seeded::History;
use builder::Builder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Address,
    Language,
    Uniform,
    Tensor,
}

impl Family {
    pub const ALL: [Family; 4] = [Family::Address, Family::Language, Family::Uniform, Family::Tensor];
}

/// Writes one statement, or a few that belong together. `None` if that cannot stand here. What it has added to the
/// builder by then is left out again, as nothing uses it.
type Maker = fn(&mut Builder) -> Option<Node>;

/// Some of the makers, each drawn by its chance in percent. One that is listed twice may come twice as often.
fn some_of(builder: &mut Builder, makers: &[(u32, Maker)]) -> Vec<Maker> {
    makers.iter().filter(|it| builder.chance(it.0)).map(|it| it.1).collect()
}

/// It depends on the seed and the architecture's number alone.
pub fn generate(family: Family, seed: u64, arch: u32) -> Draft {
    let mut builder = Builder::new(seed, arch);
    let body = match family {
        Family::Address => address::body(&mut builder),
        Family::Language => language::body(&mut builder),
        Family::Uniform => uniform::body(&mut builder),
        Family::Tensor => tensor::body(&mut builder),
    };
    builder.into_draft(body, History { family, seed, arch, changes: Vec::new() })
}
