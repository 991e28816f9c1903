//! From encodings to instructions. nvdisasm takes as long as the compiler, so it is shown each encoding only once.

use super::Instruction;
use crate::code::sass;
use crate::error::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, RwLock};

/// The address at which the encodings must be listed, so that no branch leads below zero.
pub const FIRST_ADDRESS: u64 = 0x1000_0000;
/// The bits above these only schedule an instruction.
const MEANING_BITS: u32 = 105;
/// A schedule that every instruction may have: a stall of one cycle, and no barriers.
const PLAIN_SCHEDULE: u128 = 0x7e1 << MEANING_BITS;
/// They take about 400 bytes each.
const MOST_KEPT: usize = 150_000;

/// For one architecture.
#[derive(Default)]
pub struct Decoder(RwLock<FxHashMap<u128, Arc<Instruction>>>);

impl Decoder {
    /// `disassemble` lists bare encodings that start at [`FIRST_ADDRESS`].
    pub fn decode(
        &self,
        code: &[u8],
        disassemble: impl FnOnce(&[u8]) -> Result<String>,
    ) -> Result<Vec<Arc<Instruction>>> {
        let plain = |bytes: &[u8; 16]| u128::from_le_bytes(*bytes) & ((1 << MEANING_BITS) - 1) | PLAIN_SCHEDULE;
        let encodings = || code.as_chunks().0.iter().map(plain);
        let (mut found, mut new) = (FxHashMap::default(), Vec::new());
        let kept = self.0.read().expect("no holder panics");
        for encoding in FxHashSet::from_iter(encodings()) {
            match kept.get(&encoding) {
                Some(instruction) => _ = found.insert(encoding, instruction.clone()),
                None => new.push(encoding),
            }
        }
        drop(kept);
        if !new.is_empty() {
            let listing = disassemble(&Vec::from_iter(new.iter().flat_map(|it| it.to_le_bytes())))?;
            let listed = sass::bare_instructions(&listing)?;
            if listed.len() != new.len() {
                return Err(Error::Toolchain(format!(
                    "nvdisasm listed {} of {} instructions",
                    listed.len(),
                    new.len()
                )));
            }
            let decoded = listed.into_iter().zip(&new).zip(1..).map(|((listed, &encoding), next)| {
                let listed = sass::Instruction { encoding: Some(encoding as u64), ..listed };
                (encoding, Arc::new(Instruction::decode(listed, FIRST_ADDRESS + 16 * next)))
            });
            let decoded: Vec<_> = decoded.collect();
            let mut kept = self.0.write().expect("no holder panics");
            if kept.len() + decoded.len() > MOST_KEPT {
                // Those that this code shares with earlier code are the common ones.
                *kept = found.clone();
            }
            kept.extend(decoded.iter().take(MOST_KEPT / 2).cloned());
            found.extend(decoded);
        }
        Ok(encodings().map(|it| found[&it].clone()).collect())
    }
}
