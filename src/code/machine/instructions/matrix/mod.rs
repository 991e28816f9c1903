//! Products of matrices, whose fragments lie in the registers of a warp as the PTX ISA has them.
//!
//! How the tensor cores order and round a sum of floats is not documented. Only a sum that is exact in any order is known.
//! A watched launch is only compared with another build, and gets an estimate of any sum.

mod estimate;

use super::{Action, Reader, whole_warp};
use crate::code::machine::fields::{Fields, IntegerType};
use crate::code::machine::launch::Context;
use crate::code::machine::memory::Space;
use crate::code::machine::real::{FloatType, Real};
use crate::code::machine::thread::{DISCARDED, Predicate, Source, Thread};
use crate::code::machine::{Stop, ones};
use crate::code::sass::Value;
use crate::number::{Exact, Format, Ty};
use rug::float::Round;
use smallvec::{SmallVec, smallvec};

pub const OPCODES: &[(&str, Reader)] = &[
    ("HMMA", |f| of_warp(of_halves(f)?, f)),
    ("QMMA", |f| of_warp(of_quarters(f)?, f)),
    ("DMMA", |f| of_warp(of_doubles(f)?, f)),
    ("IMMA", |f| of_warp(of_integers(f)?, f)),
    ("BMMA", |f| of_warp(of_bits(f)?, f)),
    ("HGMMA", |f| of_warpgroup(of_halves(f)?, f)),
    ("QGMMA", |f| of_warpgroup(of_quarters(f)?, f)),
    ("IGMMA", |f| of_warpgroup(of_integers(f)?, f)),
    ("BGMMA", |f| of_warpgroup(of_bits(f)?, f)),
    ("WARPGROUP", wait_for_products),
];

/// The bits that sm_89 and sm_90 keep of a sum of 8-bit floats, whatever its type.
const PRECISION_OF_QUARTERS: u32 = 14;

#[derive(Clone, Copy)]
enum ElementType {
    Integer(IntegerType),
    /// With the number of bits below it that are ignored.
    Float(FloatType, u32),
}

/// The number `significand * 2^exponent`. That of a float is odd or zero.
#[derive(Clone, Copy, Default)]
struct Element {
    significand: i128,
    exponent: i32,
    /// The exponent in its encoding, by which the terms of a sum are aligned.
    alignment: i32,
    is_negative: bool,
}

/// Those of an operand, which apply to each of its elements.
#[derive(Clone, Copy, Default)]
struct Signs {
    is_absolute: bool,
    is_negated: bool,
}

impl ElementType {
    fn float(ty: Ty) -> ElementType {
        ElementType::Float(FloatType::of(ty), 0)
    }

    fn bits(&self) -> usize {
        match self {
            ElementType::Integer(ty) => ty.bits as usize,
            ElementType::Float(ty, _) => ty.bits() as usize,
        }
    }

    /// That in the low bits.
    fn decode(&self, bits: u64, Signs { is_absolute, is_negated }: Signs) -> Result<Element, Stop> {
        let (ty, real) = match self {
            ElementType::Integer(ty) => return Ok(Element { significand: ty.value(bits), ..Element::default() }),
            ElementType::Float(ty, ignored) => (ty, ty.decode((bits & ones(ty.bits())) >> ignored)),
        };
        let Real::Finite(Exact { is_negative, significand, exponent }) = real else {
            return Err(Stop::Unknown("a product of matrices with a NaN or an infinity".into()));
        };
        let (is_negative, zeros) = ((is_negative && !is_absolute) != is_negated, significand.trailing_zeros() % 128);
        Ok(Element {
            significand: (significand >> zeros) as i128 * if is_negative { -1 } else { 1 },
            exponent: exponent + zeros as i32,
            alignment: exponent + ty.format.precision as i32 - 1,
            is_negative,
        })
    }
}

/// What a product is computed in.
trait Number: Copy {
    /// That in the low bits.
    fn decode(ty: &ElementType, bits: u64, signs: Signs) -> Result<Self, Stop>;

    /// The bits of one element of D.
    fn sum(product: &Product, row: &[Self], column: &[Self], addend: Self) -> Result<u64, Stop>;
}

impl Number for Element {
    fn decode(ty: &ElementType, bits: u64, signs: Signs) -> Result<Element, Stop> {
        ty.decode(bits, signs)
    }

    fn sum(product: &Product, row: &[Element], column: &[Element], addend: Element) -> Result<u64, Stop> {
        product.element(row, column, addend)
    }
}

impl Element {
    fn times(&self, other: &Element) -> Element {
        Element {
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
            alignment: self.alignment + other.alignment,
            is_negative: self.is_negative != other.is_negative,
        }
    }
}

/// What the modifiers say of D = A * B + C. A has `m` rows and `k` columns, and B has `n` columns.
#[derive(Clone, Copy)]
struct Product {
    m: usize,
    n: usize,
    k: usize,
    factors: [ElementType; 2],
    sum: ElementType,
    rule: Rule,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Wraps,
    Saturates,
    /// A term is the exclusive or of two bits.
    CountsDifferences,
    /// For floats, with the bits that every partial sum has to fit in.
    Exact(u32, Round),
}

impl Product {
    /// The shape is written as `16x8x4` or as `1684`.
    fn read(f: &mut Fields, factors: [ElementType; 2], sum: ElementType, rule: Rule) -> Option<Product> {
        let [m, n, k] = f.modifier(|name| {
            let short = [("168", "16"), ("88", "8")].iter().find_map(|it| Some([it.1, "8", name.strip_prefix(it.0)?]));
            let parts = short.or_else(|| Vec::from_iter(name.split('x')).try_into().ok())?;
            let [m, n, k] = parts.map(|it| it.parse().ok().filter(|it| (4..=256).contains(it)));
            Some([m?, n?, k?])
        })?;
        let bits = factors[0].bits();
        let fills_registers = n % 8 == 0 && k % (4 * per_lane(bits)) == 0 && bits == factors[1].bits();
        fills_registers.then_some(Product { m, n, k, factors, sum, rule })
    }

    /// The bits of one element of D.
    fn element(&self, row: &[Element], column: &[Element], addend: Element) -> Result<u64, Stop> {
        let pairs = row.iter().zip(column);
        let terms = pairs.clone().map(|(a, b)| a.times(b)).chain([addend]);
        let total = || terms.clone().map(|it| it.significand).sum::<i128>();
        match (self.rule, &self.sum) {
            (Rule::Exact(precision, round), ElementType::Float(ty, _)) => exact_sum(terms, ty, precision, round)
                .ok_or_else(|| Stop::Unknown("a product of matrices whose sums are not exact".into())),
            (Rule::CountsDifferences, _) => {
                Ok((addend.significand + pairs.map(|(a, b)| a.significand ^ b.significand).sum::<i128>()) as u64)
            }
            (Rule::Saturates, _) => Ok(IntegerType::S32.saturated(total()) as u64),
            _ => Ok(total() as u64),
        }
    }

    /// Sets D from the rows of A, the columns of B and the registers of C.
    fn apply<N: Number>(&self, threads: &mut [Thread], d: u16, [a, b]: [&[N]; 2], c: Fragment) -> Result<(), Stop> {
        let (bits, k) = (self.sum.bits(), self.k);
        for (lane, thread) in threads.iter_mut().enumerate() {
            let mut words: SmallVec<[u32; 8]> = smallvec![0; self.sum_registers().into()];
            for index in 0..self.m * self.n / 32 {
                let (row, column) = (lane / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2);
                let addend = c.element(thread, &self.sum, index)?;
                let sum = N::sum(self, &a[row * k..][..k], &b[column * k..][..k], addend)? & ones(bits as u32);
                for part in 0..bits.div_ceil(32) {
                    words[index * bits / 32 + part] |= (sum >> (32 * part) << (index * bits % 32)) as u32;
                }
            }
            (d..).zip(words).filter(|_| d != DISCARDED).for_each(|(place, word)| thread.set_register(place, word));
        }
        Ok(())
    }

    fn sum_registers(&self) -> u16 {
        (self.m * self.n * self.sum.bits() / 1024) as u16
    }
}

/// `None` if the order of the terms, their alignment or the rounding might matter, if only for the sign of a zero.
fn exact_sum(terms: impl Iterator<Item = Element> + Clone, ty: &FloatType, bits: u32, round: Round) -> Option<u64> {
    let counted = terms.clone().filter(|it| it.significand != 0);
    let exponent = counted.clone().map(|it| it.exponent).min().unwrap_or(0);
    let (mut positive, mut negative) = (0, 0);
    for term in counted {
        let magnitude = term.significand.unsigned_abs();
        if term.alignment - exponent >= bits as i32 || magnitude >> bits != 0 {
            return None;
        }
        *if term.is_negative { &mut negative } else { &mut positive } += magnitude << (term.exponent - exponent);
    }
    let sum = Exact { is_negative: negative > positive, significand: u128::abs_diff(positive, negative), exponent };
    let is_sign_open = sum.significand == 0 && (round == Round::Down || terms.into_iter().all(|it| it.is_negative));
    let [down, up] = [Round::Down, Round::Up].map(|it| ty.encode(Real::Finite(sum), it));
    (positive.max(negative) <= 1 << bits && down == up && !is_sign_open).then_some(up)
}

/// The type of the sum, and its precision.
fn sum_type(f: &mut Fields) -> Option<(ElementType, u32)> {
    let ty = FloatType::of(f.one_of(&[("F16", Ty::F16), ("F32", Ty::F32)])?);
    Some((ElementType::Float(ty, 0), ty.format.precision))
}

fn of_halves(f: &mut Fields) -> Option<Product> {
    let tensor_float = ElementType::Float(FloatType::new(Format::ieee(8, 10)), 13);
    let factor = f.one_of(&[("BF16", ElementType::float(Ty::BF16)), ("TF32", tensor_float)]);
    let (sum, precision) = sum_type(f)?;
    Product::read(f, [factor.unwrap_or(ElementType::float(Ty::F16)); 2], sum, Rule::Exact(precision, Round::Nearest))
}

fn of_quarters(f: &mut Fields) -> Option<Product> {
    let ((sum, precision), types) = (sum_type(f)?, [("E4M3", Ty::E4M3), ("E5M2", Ty::E5M2)]);
    let factors = [f.one_of(&types)?, f.one_of(&types)?].map(ElementType::float);
    Product::read(f, factors, sum, Rule::Exact(precision.min(PRECISION_OF_QUARTERS), Round::Nearest))
}

fn of_doubles(f: &mut Fields) -> Option<Product> {
    let (ty, rule) = (ElementType::float(Ty::F64), Rule::Exact(f64::MANTISSA_DIGITS, f.rounding()));
    Product::read(f, [ty; 2], ty, rule)
}

fn of_integers(f: &mut Fields) -> Option<Product> {
    let mut factor = || f.integer_type().filter(|it| [4, 8].contains(&it.bits)).map(ElementType::Integer);
    let (factors, rule) = ([factor()?, factor()?], if f.has("SAT") { Rule::Saturates } else { Rule::Wraps });
    Product::read(f, factors, ElementType::Integer(IntegerType::S32), rule)
}

fn of_bits(f: &mut Fields) -> Option<Product> {
    let rule = f.needs("POPC").and(f.one_of(&[("AND", Rule::Wraps), ("XOR", Rule::CountsDifferences)]))?;
    let bit = ElementType::Integer(IntegerType { is_signed: false, bits: 1 });
    Product::read(f, [bit; 2], ElementType::Integer(IntegerType::S32), rule)
}

/// How many neighbours in a row of A, or in a column of B, one lane holds.
fn per_lane(bits: usize) -> usize {
    32_usize.div_ceil(bits)
}

/// The registers in which each lane holds its part of a matrix.
#[derive(Clone, Copy, Default)]
struct Fragment {
    /// `None` for `RZ`.
    first: Option<u16>,
    signs: Signs,
}

impl Fragment {
    /// For a matrix of so many elements. Some listings have a selector for its order, which is always the same.
    fn read(f: &mut Fields, ty: &ElementType, elements: usize, order: &str) -> Option<Fragment> {
        let operand = f.operand().filter(|it| ["", order].contains(&it.selector))?;
        let signs = match (operand.signs, ty, ty.bits()) {
            ("", ..) | ("-", ElementType::Float(..), _) | ("|" | "-|", _, 64) => operand.signs,
            _ => return None,
        };
        let first = f.places(&operand.value, (elements * ty.bits() / 1024) as u16)?;
        Some(Fragment { first, signs: Signs { is_absolute: signs.contains('|'), is_negated: signs.contains('-') } })
    }

    fn element<N: Number>(self, thread: &Thread, ty: &ElementType, index: usize) -> Result<N, Stop> {
        let bit = index * ty.bits();
        let word = |next: usize| self.first.map_or(0, |it| u64::from(thread.register(it + (bit / 32 + next) as u16)));
        N::decode(ty, (word(0) | word(1) << 32) >> (bit % 32), self.signs)
    }

    /// The rows of A or the columns of B, one after another. Four lanes share each, and the registers go through all
    /// of them before they go further along.
    fn lines<N: Number>(self, threads: &[Thread], ty: &ElementType, count: usize, k: usize) -> Result<Vec<N>, Stop> {
        let (run, mut all) = (per_lane(ty.bits()), Vec::with_capacity(count * k));
        for (line, part) in (0..count).flat_map(|line| (0..k / run).map(move |part| (line, part))) {
            let first = (part / 4 * (count / 8) + line / 8) * run;
            for index in first..first + run {
                all.push(self.element(&threads[line % 8 * 4 + part % 4], ty, index)?);
            }
        }
        Ok(all)
    }
}

/// A or B.
#[derive(Clone, Copy)]
enum Factor {
    Held(Fragment),
    /// With the first of its lines that this warp takes.
    Shared(Tile, usize),
}

impl Product {
    fn work(
        &self,
        threads: &mut [Thread],
        context: &mut Context,
        d: u16,
        ab: [Factor; 2],
        c: Fragment,
    ) -> Result<(), Stop> {
        let Some(watch) = &mut context.watch else { return self.work_in::<Element>(threads, context, d, ab, c) };
        watch.has_estimated |= matches!(self.rule, Rule::Exact(..));
        self.work_in::<f64>(threads, context, d, ab, c)
    }

    fn work_in<N: Number>(
        &self,
        threads: &mut [Thread],
        context: &mut Context,
        d: u16,
        ab: [Factor; 2],
        c: Fragment,
    ) -> Result<(), Stop> {
        let mut lines = |side: usize, count: usize| match ab[side] {
            Factor::Held(it) => it.lines::<N>(threads, &self.factors[side], count, self.k),
            Factor::Shared(it, first) => {
                it.lines(&mut threads[0], context, &self.factors[side], first..first + count, self.k)
            }
        };
        let (a, b) = (lines(0, self.m)?, lines(1, self.n)?);
        self.apply(threads, d, [&a, &b], c)
    }
}

fn of_warp(product: Product, f: &mut Fields) -> Option<Action> {
    let Product { m: m @ (8 | 16), n: n @ 8, k, factors: [left, right], sum, .. } = product else { return None };
    let d = f.results(product.sum_registers())?;
    let (a, b) = (Fragment::read(f, &left, m * k, ".ROW")?, Fragment::read(f, &right, n * k, ".COL")?);
    let c = Fragment::read(f, &sum, m * n, "")?;
    whole_warp(f, move |threads, context| product.work(threads, context, d, [Factor::Held(a), Factor::Held(b)], c))
}

/// A matrix in shared memory, which a descriptor of the PTX ISA lays out.
#[derive(Clone, Copy)]
struct Tile {
    descriptor: Source,
    signs: Signs,
    is_transposed: bool,
}

impl Tile {
    /// Some rows of A or columns of B, one after another.
    fn lines<N: Number>(
        self,
        thread: &mut Thread,
        context: &mut Context,
        ty: &ElementType,
        lines: std::ops::Range<usize>,
        k: usize,
    ) -> Result<Vec<N>, Stop> {
        let (descriptor, bits) = (thread.get(self.descriptor), ty.bits());
        if descriptor & !0xc000_3fff_3fff_3fff != 0 {
            return Err(Stop::Unknown("a matrix descriptor with a base offset or reserved bits".into()));
        }
        let [start, leading, stride] = [0, 16, 32].map(|it| (descriptor >> it & 0x3fff) as usize * 16);
        // Eight runs of so many bytes lie together, and are swizzled among themselves.
        let run = [16, 128, 64, 32][(descriptor >> 62) as usize];
        let element = |(line, along): (usize, usize)| {
            let (across, bit) = if self.is_transposed { (along, line * bits) } else { (line, along * bits) };
            let [next_runs, next_eight] =
                if self.is_transposed && run == 16 { [stride, leading] } else { [leading, stride] };
            let plain = start + across / 8 * next_eight + across % 8 * run + bit / 8 / run * next_runs + bit / 8 % run;
            let (address, mut bytes) = (plain ^ (plain >> 3 & (run - 16)), [0; 8]);
            context.read(thread, Space::Shared, address as u64, &mut bytes[..bits.div_ceil(8)])?;
            N::decode(ty, u64::from_le_bytes(bytes) >> (bit % 8), self.signs)
        };
        lines.flat_map(|line| (0..k).map(move |along| (line, along))).map(element).collect()
    }
}

/// An operand such as `gdesc[UR4].negA.tnspB`, whose four registers describe A and then B.
fn tiles(f: &mut Fields, ty: &ElementType) -> Option<[Tile; 2]> {
    let operand = f.operand().filter(|it| it.signs.is_empty())?;
    let Value::Memory("gdesc", brackets) = &operand.value else { return None };
    let first = f.places(&brackets.first()?.first()?.value, 4)?;
    let mut flags = Vec::from_iter(operand.selector.split('.').skip(1));
    let tiles = [(0, "negA", "tnspA"), (2, "negB", "tnspB")].map(|(at, negated, transposed)| {
        let mut has = |name| flags.extract_if(.., |it| *it == name).count() > 0;
        Tile {
            descriptor: first.map_or(Source::ZERO, |it| Source { low: it + at, high: it + at + 1, ..Source::ZERO }),
            signs: Signs { is_absolute: false, is_negated: matches!(ty, ElementType::Float(..)) && has(negated) },
            is_transposed: ty.bits() == 16 && has(transposed),
        }
    });
    flags.is_empty().then_some(tiles)
}

/// Each of four warps computes its own 16 rows, at once. The predicate says whether C is added.
fn of_warpgroup(product: Product, f: &mut Fields) -> Option<Action> {
    let Product { m: 64, n, k, factors: [left, _], sum, .. } = product else { return None };
    let product = Product { m: 16, ..product };
    let (d, is_tile) = (f.results(product.sum_registers())?, f.next_is(|it| matches!(it.value, Value::Memory(..))));
    let a = if is_tile { None } else { Some(Fragment::read(f, &left, 16 * k, "")?) };
    let ([tile_a, tile_b], c) = (tiles(f, &left)?, Fragment::read(f, &sum, 16 * n, "")?);
    let adds = f.condition_or(Predicate::TRUE)?;
    if f.next_is(|it| it.text == "gsb0") {
        f.operand();
    }
    if !is_tile && (tile_a.signs.is_negated || tile_a.is_transposed) {
        return None;
    }
    whole_warp(f, move |threads, context| {
        // ptxas ends a group with a product of whatever lies at address 0, and does not use the result.
        if d == DISCARDED || (is_tile && threads[0].get(tile_a.descriptor) | threads[0].get(tile_b.descriptor) == 0) {
            for place in (d..d + product.sum_registers()).filter(|_| d != DISCARDED) {
                threads.iter_mut().for_each(|it| it.set_register(place, context.choices.junk.at(place.into())));
            }
            return Ok(());
        }
        let a = a.map_or(Factor::Shared(tile_a, threads[0].number as usize / 32 % 4 * 16), Factor::Held);
        let c = if threads[0].holds(adds) { c } else { Fragment::default() };
        product.work(threads, context, d, [a, Factor::Shared(tile_b, 0)], c)
    })
}

/// There is nothing to wait for, since each product is done at once.
fn wait_for_products(f: &mut Fields) -> Option<Action> {
    if !f.has("ARRIVE") {
        f.needs("DEPBAR").and(f.needs("LE")).and(f.operand().filter(|it| it.text == "gsb0")).and(f.number())?;
    }
    Some(Action::Nothing)
}
