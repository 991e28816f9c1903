//! Generated kernels as text that also names their seeds, for the inputs of the fuzz target.
//!
//! The text means the same to every release. A release that still generates that text from the seed can shrink it too.

use super::generate::{Family, generate};
use super::{KernelCase, host};
use crate::error::Result;

/// It starts the line that follows each kernel.
const END: &str = "// end of kernel:";

pub struct SeededKernel {
    /// With its last line.
    pub text: String,
    pub case: KernelCase,
}

impl SeededKernel {
    /// So many of one family.
    pub fn draw(rng: &mut fastrand::Rng, arch: u32, count: usize) -> Result<Vec<SeededKernel>> {
        let (family, seeds) =
            (Family::ALL[rng.usize(..Family::ALL.len())], Vec::from_iter((0..count).map(|_| rng.u64(..))));
        let mut cases = Vec::from_iter(seeds.iter().map(|&seed| generate(family, seed, arch).into_case()));
        host::complete(&mut cases)?;
        let seeded = |(case, seed)| SeededKernel { text: format!("{case}{END} {family} {seed} {arch}\n"), case };
        Ok(cases.into_iter().zip(seeds).filter(|it| !it.0.cells.is_empty()).map(seeded).collect())
    }

    /// One that is damaged or cut off is skipped.
    pub fn read_all(text: &str) -> Vec<SeededKernel> {
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let read = |lines: &[&str]| {
            let (last, rest) = lines.split_last()?;
            let [family, seed, arch] = Vec::from_iter(last.strip_prefix(END)?.split_whitespace())[..] else {
                return None;
            };
            let stored = KernelCase::parse(&rest.concat()).ok().filter(|it| !it.cells.is_empty())?;
            let again = generate(family.parse().ok()?, seed.parse().ok()?, arch.parse().ok()?).into_case();
            let draft = again.draft.filter(|_| (&again.source, &again.launch) == (&stored.source, &stored.launch));
            Some(SeededKernel { text: lines.concat(), case: KernelCase { draft, ..stored } })
        };
        lines.split_inclusive(|line| line.starts_with(END)).filter_map(read).collect()
    }
}
