//! The reader of machine code, as nvdisasm lists it. It knows no list of instructions, and borrows from the text.

mod operand;

pub use operand::{Operand, Register, Value};

use crate::error::{Error, Result};
use memchr::{memchr, memmem};
use rustc_hash::FxHashMap;

pub const MOST_BYTES: usize = 2 << 30;
/// Brackets in one operand.
pub const MOST_NESTING: usize = 8;

/// One section of code. Functions that only it calls may be inside it, each behind a label.
pub struct Function<'a> {
    pub name: &'a str,
    pub instructions: Vec<Instruction<'a>>,
    /// In order, each with the place of the instruction that follows it.
    pub labels: Vec<(&'a str, usize)>,
}

#[derive(Default)]
pub struct Instruction<'a> {
    /// The predicate that it depends on.
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, and without them.
    pub opcode: &'a str,
    pub base: &'a str,
    pub operands: Vec<Operand<'a>>,
    pub text: &'a str,
    /// The low 64 bits of its encoding, if the listing has them.
    pub encoding: Option<u64>,
}

impl<'a> Instruction<'a> {
    /// From its text, without the address and the semicolon. `None` if its brackets do not pair or nest too deep.
    pub fn parse(text: &'a str) -> Option<Instruction<'a>> {
        let word = |text: &'a str| text.split_once(' ').map_or((text, ""), |it| (it.0, it.1.trim_ascii_start()));
        // The nvdisasm of 12.8 adds the schedule of sm_120's instructions, as in `&wr=0x1 ?trans7`.
        let text = text[..memchr::memchr2(b'&', b'?', text.as_bytes()).unwrap_or(text.len())].trim_ascii();
        let (guard, rest) = text.strip_prefix('@').map(word).map_or((None, text), |it| (Some(it.0), it.1));
        let guard = if let Some(guard) = guard { operand::list(guard, b",")?.pop() } else { None };
        let (opcode, rest) = word(rest);
        let base = opcode.split('.').next().filter(|it| !it.is_empty())?;
        Some(Instruction { guard, opcode, base, operands: operand::list(rest, b", ")?, text, ..Instruction::default() })
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.opcode.as_bytes().split(|&it| it == b'.').any(|part| part == modifier.as_bytes())
    }

    /// For a store to global memory: how far from its address register it writes, or `usize::MAX` if that is not known.
    pub fn store_offset(&self) -> Option<usize> {
        let ("STG" | "ST", [address, ..]) = (self.base, &self.operands[..]) else { return None };
        let terms = if let Value::Memory(_, brackets) = &address.value { brackets.last() } else { None };
        Some(match terms.map(Vec::as_slice) {
            Some([_]) => 0,
            Some([_, offset]) => offset.integer().map_or(usize::MAX, |it| it as usize),
            _ => usize::MAX,
        })
    }

    /// Whether it is -0 * 0 + a pair of half immediates, which is how ptxas places some constants.
    pub fn places_halves(&self) -> bool {
        self.base == "HFMA2" && matches!(&self.operands[..], [_, a, b, ..] if (a.text, b.text) == ("-RZ", "RZ"))
    }
}

/// Each is read as it is asked for, since a listing may take many megabytes.
pub fn functions(listing: &str) -> Result<impl Iterator<Item = Result<Function<'_>>>> {
    if listing.len() > MOST_BYTES {
        return Err(Error::Toolchain(format!("nvdisasm's listing is larger than {} GiB", MOST_BYTES >> 30)));
    }
    let starts = memmem::find_iter(listing.as_bytes(), b"\n.text.").map(|it| it + 1);
    let bounds: Vec<usize> = listing.starts_with(".text.").then_some(0).into_iter().chain(starts).collect();
    Ok((0..bounds.len()).map(move |it| {
        let text = &listing[bounds[it] + ".text.".len()..*bounds.get(it + 1).unwrap_or(&listing.len())];
        let (name, body) = text.split_once('\n').unwrap_or_default();
        function(name, body)
    }))
}

/// Those of a listing of bare encodings, which has no functions.
pub fn bare_instructions(listing: &str) -> Result<Vec<Instruction<'_>>> {
    function("", listing).map(|it| it.instructions)
}

fn function<'a>(name: &'a str, body: &'a str) -> Result<Function<'a>> {
    let (name, mut instructions, mut labels) = (name.trim_end().trim_end_matches(':'), Vec::new(), Vec::new());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', body.as_bytes()).chain([body.len()]) {
        let line = &body[std::mem::replace(&mut start, end + 1)..end];
        match line.split_at(memchr(b'/', line.as_bytes()).unwrap_or(line.len())) {
            // The high half of an encoding has a line of its own, with a space after the `/*`.
            (_, comment) if comment.starts_with("/*") && !comment.starts_with("/* ") => {
                let shown = || &comment[..comment.floor_char_boundary(100)];
                let error = || Error::Toolchain(format!("nvdisasm's listing cannot be read: {}", shown().trim_end()));
                instructions.push(listed(comment).ok_or_else(error)?);
            }
            (plain, "") if plain.trim_ascii_start().starts_with(".section\t") => break,
            (plain, "") => labels.extend(plain.trim_ascii().strip_suffix(':').map(|it| (it, instructions.len()))),
            _ => {}
        }
    }
    Ok(Function { name, instructions, labels })
}

/// From `/*address*/ instruction ; /* encoding */`.
fn listed(line: &str) -> Option<Instruction<'_>> {
    let (text, rest) = line[2..].split_once('/')?.1.split_once(';')?;
    let digits = rest.split_once('x').and_then(|it| it.1.get(..16));
    Some(Instruction { encoding: digits.and_then(|it| u64::from_str_radix(it, 16).ok()), ..Instruction::parse(text)? })
}

/// The instructions of a listing, without their encodings and the padding at the end. Releases number their labels
/// differently, so a branch names the place of the instruction that it goes to.
#[cfg_attr(not(test), allow(dead_code, reason = "a test compares architectures with it"))]
pub fn instructions(listing: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for function in functions(listing)? {
        let Function { instructions, labels, .. } = function?;
        let kept: Vec<usize> = (0..instructions.len()).filter(|&it| instructions[it].opcode != "NOP").collect();
        let places = FxHashMap::from_iter(labels.iter().map(|it| (it.0, kept.partition_point(|&own| own < it.1))));
        let text = |it: &Operand| it.label().and_then(|it| places.get(it)).map_or(it.text.into(), usize::to_string);
        all.extend(kept.iter().map(|&it| &instructions[it]).map(|it| {
            let [guard, operands] = [it.guard.as_slice(), &it.operands].map(|all| Vec::from_iter(all.iter().map(text)));
            format!("{} {} {}", guard.concat(), it.opcode, operands.join(","))
        }));
    }
    Ok(all)
}
