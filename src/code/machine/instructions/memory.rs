//! Loads, stores, copies and atomics.

use super::float::{Arithmetic, Operation};
use super::{Action, Named, Reader, each, in_turn};
use crate::code::machine::fields::{Fields, IntegerType};
use crate::code::machine::launch::Context;
use crate::code::machine::memory::Space;
use crate::code::machine::thread::{CONSTANT, DISCARDED, FIRST_UNIFORM, Predicate, Source, Thread, ZERO};
use crate::code::machine::watch::Access;
use crate::code::machine::{Stop, ones};
use crate::code::sass::{Operand, Value};
use crate::number::Ty;

pub const OPCODES: &[(&str, Reader)] = &[
    ("LDC", load_constant),
    ("LD", |f| load(f, Space::Generic)),
    ("LDG", |f| load(f, Space::Global)),
    ("LDS", |f| load(f, Space::Shared)),
    ("LDL", |f| load(f, Space::Local)),
    ("ST", |f| store(f, Space::Generic)),
    ("STG", |f| store(f, Space::Global)),
    ("STS", |f| store(f, Space::Shared)),
    ("STL", |f| store(f, Space::Local)),
    ("LDGSTS", copy_to_shared),
    ("ATOM", |f| atomic(f, Space::Generic)),
    ("ATOMG", |f| atomic(f, Space::Global)),
    ("ATOMS", |f| atomic(f, Space::Shared)),
    ("REDG", |f| atomic(f, Space::Generic)),
    ("QSPC", query_space),
];

/// These order accesses or steer the caches. Each access is seen at once by all threads here.
const HINTS: [&str; 17] = [
    "STRONG", "CONSTANT", "PRIVATE", "MMIO", "SYS", "GPU", "SM", "CTA", "EF", "EL", "EU", "NA", "LU", "U", "LTC64B",
    "LTC128B", "LTC256B",
];
const MOST_BYTES: usize = 32;

/// An operand such as `desc[UR4][R2.64+0x8]` or `[R5.X4+UR6]`.
pub struct Address {
    space: Space,
    /// Each with its factor.
    terms: [(Source, u64); 2],
    offset: u64,
    /// The number of the uniform register that describes the memory. An even one begins a pair. An odd one stands alone,
    /// since a copy to shared memory keeps its offset there in the lower half of the pair.
    descriptor: Option<u16>,
}

impl Address {
    pub fn read(f: &mut Fields, space: Space) -> Option<Address> {
        f.ignore(&HINTS);
        let accesses = [("STRONG", Access::Strong), ("MMIO", Access::Strong), ("CONSTANT", Access::Unchanging)];
        f.effects.access = accesses.iter().find(|it| f.hints.contains(&it.0)).map_or(Access::Plain, |it| it.1);
        let is_wide = matches!(space, Space::Generic | Space::Global);
        if is_wide {
            f.needs("E")?;
        }
        f.effects.needs_own_block |= space == Space::Shared;
        let Operand { value: Value::Memory(name, brackets), signs: "", .. } = f.operand()? else { return None };
        let (descriptor, terms) = match (name, &brackets[..]) {
            ("", [terms]) => (None, terms),
            ("desc", [descriptor, terms]) => {
                (Some(f.register(descriptor.first()?, 64)?.low.checked_sub(FIRST_UNIFORM)?), terms)
            }
            _ => return None,
        };
        let mut address = Address { space, terms: [(Source::ZERO, 0); 2], offset: 0, descriptor };
        let mut free = address.terms.iter_mut();
        for term in terms {
            if let Some(offset) = term.integer() {
                address.offset = address.offset.wrapping_add(offset);
                continue;
            }
            let (bits, factor) = match (term.signs, term.selector, is_wide) {
                ("", "" | ".64", true) => (64, 1),
                ("", ".U32", true) | ("", "", false) => (32, 1),
                ("", scale, false) => (32, scale.strip_prefix(".X")?.parse().ok()?),
                _ => return None,
            };
            *free.next()? = (f.register(term, bits)?, factor);
        }
        Some(address)
    }

    #[inline]
    pub fn of(&self, t: &Thread, context: &Context) -> Result<u64, Stop> {
        let is_unset = |number: &u16| (*number..=number | 1).any(|it| context.written_uniforms >> it & 1 == 0);
        if let Some(number) = self.descriptor.filter(is_unset) {
            return Err(Stop::Fault(format!("it takes a descriptor from UR{number}, which was never written")));
        }
        let [(a, first), (b, second)] = self.terms;
        Ok(t.get(a).wrapping_mul(first).wrapping_add(t.get(b).wrapping_mul(second)).wrapping_add(self.offset))
    }
}

/// How many bytes are moved, and the type that the first word is widened from.
fn size(f: &mut Fields) -> Option<(usize, IntegerType)> {
    match f.one_of(&[("64", 8), ("128", 16), ("256", MOST_BYTES)]) {
        Some(bytes) => Some((bytes, IntegerType::U32)),
        None => Some(f.integer_type().unwrap_or(IntegerType::U32))
            .filter(|it| (8..=32).contains(&it.bits))
            .map(|it| (it.bits as usize / 8, it)),
    }
}

fn load_constant(f: &mut Fields) -> Option<Action> {
    let (bytes, ty) = size(f)?;
    let (words, first) = (bytes.div_ceil(4) as u16, f.results(bytes.div_ceil(4) as u16)?);
    let operand = f.operand().filter(|it| it.signs.is_empty())?;
    f.constant(&operand, bytes as u32)?;
    each(move |t| {
        (0..words).for_each(|it| t.set_register(first + it, ty.value(t.register(CONSTANT + it).into()) as u32))
    })
}

/// How many registers each operand of an access stands for, and whether there are two. The widest names each half.
fn registers(f: &mut Fields, bytes: usize) -> (u16, bool) {
    f.ignore(&["ENL2"]);
    (bytes.min(MOST_BYTES / 2).div_ceil(4) as u16, bytes == MOST_BYTES)
}

/// The places of so many registers from the next operand on.
pub fn stored(f: &mut Fields, count: u16) -> Option<Vec<u16>> {
    let operand = f.operand().filter(|it| it.signs.is_empty() && it.selector.is_empty())?;
    let first = f.places(&operand.value, count)?;
    Some((0..count).map(|index| first.map_or(ZERO, |it| it + index)).collect())
}

fn load(f: &mut Fields, space: Space) -> Option<Action> {
    let (bytes, ty) = size(f)?;
    let (count, is_in_halves) = registers(f, bytes);
    // The registers of the upper half are listed first.
    let upper = if is_in_halves { Some(f.results(count)?) } else { None };
    let (first, address) = (f.results(count)?, Address::read(f, space)?);
    let places = Vec::from_iter([first].into_iter().chain(upper).flat_map(|it| it..it + count));
    in_turn(move |t, context| {
        let mut data = [0; MOST_BYTES];
        context.read(t, address.space, address.of(t, context)?, &mut data[..bytes])?;
        for (&place, word) in places.iter().zip(data.as_chunks().0) {
            t.set_register(place, ty.value(u32::from_le_bytes(*word).into()) as u32);
        }
        Ok(())
    })
}

fn store(f: &mut Fields, space: Space) -> Option<Action> {
    let ((bytes, _), address) = (size(f)?, Address::read(f, space)?);
    let (count, is_in_halves) = registers(f, bytes);
    let mut places = stored(f, count)?;
    if is_in_halves {
        places.extend(stored(f, count)?);
    }
    in_turn(move |t, context| {
        let mut data = [0; MOST_BYTES];
        data.as_chunks_mut().0.iter_mut().zip(&places).for_each(|(word, &it)| *word = t.register(it).to_le_bytes());
        context.write(t, address.space, address.of(t, context)?, &data[..bytes])
    })
}

/// An asynchronous copy, which is done at once. With `.ZFILL`, the low bits of the global address count the zeros at the
/// end. A false predicate gives only zeros.
fn copy_to_shared(f: &mut Fields) -> Option<Action> {
    f.ignore(&["BYPASS"]);
    let (bytes, fills) = (f.one_of(&[("64", 8), ("128", 16)]).unwrap_or(4), f.has("ZFILL"));
    let (to, from) = (Address::read(f, Space::Shared)?, Address::read(f, Space::Global)?);
    let reads = f.condition_or(Predicate::TRUE)?;
    in_turn(move |t, context| {
        let (at, mut data) = (from.of(t, context)?, [0; 16]);
        let zeros = if fills { at as usize % bytes } else { 0 };
        if t.holds(reads) {
            context.read(t, Space::Global, at - zeros as u64, &mut data[..bytes])?;
            data[bytes - zeros..].fill(0);
        }
        context.write(t, Space::Shared, to.of(t, context)?, &data[..bytes])
    })
}

/// From the old value and one or two operands to the new value.
type Update = Box<dyn Fn(u128, u128, u128) -> u128 + Send + Sync>;

/// The sum of floats, or of vectors of them, with its width in bits.
fn float_update(f: &mut Fields) -> Option<(u32, Update)> {
    let (ty, bits) = f.one_of(&[
        ("F32", (Ty::F32, 32)),
        ("F64", (Ty::F64, 64)),
        ("F16x2", (Ty::F16, 32)),
        ("BF16x2", (Ty::BF16, 32)),
        ("F32x2", (Ty::F32, 64)),
        ("F32x4", (Ty::F32, 128)),
    ])?;
    f.ignore(&["RN"]);
    let sum = Arithmetic::read(f, Operation::Add, ty);
    let part = sum.ty.bits();
    let update = move |old: u128, new: u128, _| {
        let own = |at| u128::from(sum.apply([old, new, 0].map(|it| (it >> at) as u64 & ones(part)))) << at;
        (0..bits).step_by(part as usize).map(own).sum()
    };
    Some((bits, Box::new(update) as Update)).filter(|_| f.has("ADD"))
}

fn integer_update(f: &mut Fields, compares: bool) -> Option<(u32, Update)> {
    let ty = f.integer_type().unwrap_or_else(|| IntegerType { is_signed: false, bits: f.width() });
    let functions: Named<fn(i128, i128) -> i128, 8> = [
        ("ADD", |old, new| old + new),
        ("MIN", i128::min),
        ("MAX", i128::max),
        ("AND", |old, new| old & new),
        ("OR", |old, new| old | new),
        ("XOR", |old, new| old ^ new),
        ("INC", |old, limit| if old >= limit { 0 } else { old + 1 }),
        ("DEC", |old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
    ];
    let bits = if f.has("128") { 128 } else { ty.bits };
    let update: Update = match compares {
        true => Box::new(|old, expected, new| if old == expected { new } else { old }),
        false if f.has("EXCH") => Box::new(|_, new, _| new),
        false => {
            let function = f.one_of(&functions).filter(|_| bits <= 64)?;
            Box::new(move |old, new, _| function(ty.value(old as u64), ty.value(new as u64)) as u128)
        }
    };
    (bits >= 32).then_some((bits, update))
}

/// An operand of an atomic, as its lower and upper 64 bits.
fn atomic_source(f: &mut Fields, bits: u32) -> Option<[Source; 2]> {
    if bits <= 64 {
        return Some([f.source(bits)?, Source::ZERO]);
    }
    stored(f, 4).map(|places| [0, 2].map(|at| Source { low: places[at], high: places[at + 1], ..Source::ZERO }))
}

/// `.CAST` gives whether it stored, in place of the old value. A generic atomic says in its predicate whether it could
/// be done, and only global memory has every operation.
fn atomic(f: &mut Fields, space: Space) -> Option<Action> {
    let gives_success = f.has("CAST");
    f.ignore(&["SPIN"]);
    let (compares, counts) = (gives_success || f.has("CAS"), f.has("POPC"));
    let (bits, update) = match float_update(f) {
        _ if counts => {
            f.needs("INC").and(f.needs("32")).map(|()| (32, Box::new(|old: u128, _, _| old + 1) as Update))?
        }
        Some(update) => update,
        None => integer_update(f, compares)?,
    };
    let (done, is_address) = (f.optional_predicate_result()?, |it: &Operand| matches!(it.value, Value::Memory(..)));
    let (bytes, words, none) = (bits as usize / 8, bits as u16 / 32, [Source::ZERO; 2]);
    let d = if f.next_is(is_address) { DISCARDED } else { f.results(words)? };
    let (address, a) = (Address::read(f, space)?, if counts { none } else { atomic_source(f, bits)? });
    let b = if compares { atomic_source(f, bits)? } else { none };
    (f.effects.needs_own_block, f.effects.access) = (true, Access::Strong);
    in_turn(move |t, context| {
        let (at, mut old) = (address.of(t, context)?, [0; 16]);
        if space.resolve(at).0 != Space::Global && space == Space::Generic && bits == 128 {
            return Err(Stop::Unknown("a generic atomic of 16 bytes outside global memory".into()));
        }
        if done != Predicate::DISCARDED && !compares && space.resolve(at).0 != Space::Global && bits == 64 {
            t.set_predicate(done, false);
            return Ok(());
        }
        context.read(t, space, at, &mut old[..bytes])?;
        let [a, b] = [a, b].map(|[low, high]| u128::from(t.get(low)) | u128::from(t.get(high)) << 64);
        let old = u128::from_le_bytes(old);
        context.write(t, space, at, &update(old, a, b).to_le_bytes()[..bytes])?;
        let result = if gives_success { (old == a).into() } else { old };
        (0..words).for_each(|it| t.set_register(d + it, (result >> (32 * it)) as u32));
        t.set_predicate(done, !gives_success || old == a);
        Ok(())
    })
}

/// Whether a generic address lies in a space.
fn query_space(f: &mut Fields) -> Option<Action> {
    let wanted = f.one_of(&[("G", Space::Global), ("S", Space::Shared), ("L", Space::Local)])?;
    let (result, _) = (f.predicate_result()?, f.operand().filter(|it| it.value == Value::Zero)?);
    let address = Address::read(f, Space::Generic)?;
    in_turn(move |t, context| {
        address.of(t, context).map(|at| t.set_predicate(result, Space::Generic.resolve(at).0 == wanted))
    })
}
