//! Reads the templates of idioms, and makes cases of them with constants that belong together.

use crate::cxx::is_name_char;
use crate::expr::generate::constants::{self, one_of};
use crate::expr::generate::draft::{Draft, integer};
use crate::expr::lang::{Binding, Case, Declaration, Expr, Leaf, Ty, Value, parse};
use crate::expr::oracle::nominal;
use fastrand::Rng;
use std::sync::LazyLock;

/// A template, with the type that `T` stands for.
#[derive(Clone, Copy, Debug)]
pub struct Idiom {
    pub text: &'static str,
    pub ty: Ty,
}

pub static IDIOMS: LazyLock<Vec<Idiom>> =
    LazyLock::new(|| [include_str!("integers.txt"), include_str!("floats.txt")].into_iter().flat_map(read).collect());
pub static NEIGHBOURS: LazyLock<Vec<Idiom>> = LazyLock::new(|| read(include_str!("neighbours.txt")));
pub static ABSORBED: LazyLock<Vec<Idiom>> = LazyLock::new(|| read(include_str!("absorbed.txt")));
pub static KNOWN: LazyLock<Vec<Idiom>> = LazyLock::new(|| read(include_str!("known.txt")));
pub static MODIFIERS: LazyLock<Vec<Idiom>> = LazyLock::new(|| read(include_str!("modifiers.txt")));

#[rustfmt::skip]
const TYPE_NAMES: [(&str, Ty); 14] = [
    ("i8", Ty::I8), ("u8", Ty::U8), ("i16", Ty::I16), ("u16", Ty::U16), ("i32", Ty::I32), ("u32", Ty::U32),
    ("i64", Ty::I64), ("u64", Ty::U64), ("f32", Ty::F32), ("f64", Ty::F64), ("f16", Ty::F16), ("bf16", Ty::BF16),
    ("f16x2", Ty::Half2), ("bf16x2", Ty::Bfloat2),
];

/// A function's name in templates, then for up to 32 bits and for 64.
const INTEGER_FUNCTIONS: [[&str; 3]; 4] = [
    ["POPC", "__popc", "__popcll"],
    ["CLZ", "__clz", "__clzll"],
    ["FFS", "__ffs", "__ffsll"],
    ["BREV", "__brev", "__brevll"],
];

/// A function's name in templates, then for float, double, the 16-bit types and their pairs.
const FLOAT_FUNCTIONS: [[&str; 5]; 10] = [
    ["ABS", "fabsf", "fabs", "__habs", "__habs2"],
    ["FMIN", "fminf", "fmin", "__hmin", "__hmin2"],
    ["FMAX", "fmaxf", "fmax", "__hmax", "__hmax2"],
    ["FMA", "fmaf", "fma", "__hfma", "__hfma2"],
    ["ADD", "__fadd_rn", "__dadd_rn", "__hadd_rn", "__hadd2_rn"],
    ["MUL", "__fmul_rn", "__dmul_rn", "__hmul_rn", "__hmul2_rn"],
    ["FLOOR", "floorf", "floor", "hfloor", "h2floor"],
    ["CEIL", "ceilf", "ceil", "hceil", "h2ceil"],
    ["TRUNC", "truncf", "trunc", "htrunc", "h2trunc"],
    ["RINT", "rintf", "rint", "hrint", "h2rint"],
];

fn read(file: &'static str) -> Vec<Idiom> {
    let (mut idioms, mut types) = (Vec::new(), Vec::new());
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(names) = line.strip_prefix("@ ") {
            let named = |name| TYPE_NAMES.iter().find(|it| it.0 == name).expect("the templates name known types").1;
            types = names.split(' ').map(named).collect();
        } else {
            idioms.extend(line.split("; ").flat_map(|text| types.iter().map(move |&ty| Idiom { text, ty })));
        }
    }
    idioms
}

/// What the names in a template stand for in one case.
struct Names {
    ty: Ty,
    /// `N` beside an integer, which is narrower; `I` beside a float.
    other_integer: Ty,
    other_float: Ty,
    /// `c` and `e`: the place and the length of a field that lies within the type.
    field: (u32, u32),
    /// `k` and `l`, in ascending order.
    bounds: [Value; 2],
}

impl Names {
    fn draw(ty: Ty, rng: &mut Rng) -> Names {
        let width = ty.width();
        let place = constants::count(width, rng);
        let length = constants::count(width, rng).min(width - place);
        let other_width = match ty.is_integer() {
            true if rng.u8(..3) > 0 => (width / 2).max(8),
            true => 8 << rng.u32(..(width.ilog2() - 3).max(1)),
            false => [8, 16, 32, 32, 64][rng.usize(..5)],
        };
        let counts = [Value::from_rank(Ty::I32, place.into())];
        let first = constants::value(ty, &counts, rng);
        let mut bounds = [first, constants::value(ty, &[first], rng)];
        bounds.sort_by_key(|value| value.rank());
        Names {
            ty,
            other_integer: integer(other_width, rng.bool()),
            other_float: if ty == Ty::F32 { Ty::F64 } else { Ty::F32 },
            field: (place, length),
            bounds,
        }
    }

    fn type_named(&self, name: &str) -> Option<Ty> {
        let ty = self.ty;
        Some(match name {
            "T" => ty,
            "S" | "U" => integer(ty.width(), name == "S"),
            "N" | "I" => self.other_integer,
            "L" => integer(2 * ty.width(), ty.is_signed_integer()),
            "G" => self.other_float,
            "H" => ty.lane()?,
            _ => return None,
        })
    }

    fn function_named(&self, name: &str) -> Option<&'static str> {
        let is_long = self.ty.width() == 64;
        let column = if self.ty.is_class() { 3 + usize::from(self.ty.is_pair()) } else { 1 + usize::from(is_long) };
        let listed = INTEGER_FUNCTIONS.iter().map(|row| &row[..]).chain(FLOAT_FUNCTIONS.iter().map(|row| &row[..]));
        let listed = listed.filter(|row| row[0] == name).find_map(|row| row.get(column).copied());
        listed.or(Some(match (name, self.ty) {
            ("MULHI", Ty::I32) => "__mulhi",
            ("MULHI", Ty::U32) => "__umulhi",
            ("MULHI", Ty::I64) => "__mul64hi",
            ("MULHI", Ty::U64) => "__umul64hi",
            ("BITS", Ty::F32) => "__float_as_uint",
            ("BITS", Ty::F64) => "(unsigned long long)__double_as_longlong",
            ("BITS", Ty::F16) => "__half_as_ushort",
            ("BITS", Ty::BF16) => "__bfloat16_as_ushort",
            ("FROM", Ty::F32) => "__uint_as_float",
            ("FROM", Ty::F64) => "__longlong_as_double",
            ("FROM", Ty::F16) => "__ushort_as_half",
            ("FROM", Ty::BF16) => "__ushort_as_bfloat16",
            ("PAIR", Ty::Half2) => "__halves2half2",
            ("PAIR", Ty::Bfloat2) => "__halves2bfloat162",
            ("PACK", Ty::Half2) => "__floats2half2_rn",
            ("PACK", Ty::Bfloat2) => "__floats2bfloat162_rn",
            _ => return listed,
        }))
    }

    fn variable_named(&self, name: &str) -> Option<Ty> {
        self.type_named(match name {
            "x" | "y" | "z" => "T",
            "a" | "b" if self.ty.is_pair() => "H",
            "a" | "b" | "i" | "j" => "N",
            "g" | "h" => "G",
            "u" => "U",
            "v" => "L",
            "n" => return Some(Ty::I32),
            _ => return None,
        })
    }

    fn constant_named(&self, name: &str, rng: &mut Rng) -> Option<Value> {
        let (ty, narrow, (place, length)) = (self.ty, self.other_integer, self.field);
        let int = |n: u32| Value::from_rank(Ty::I32, n.into());
        let bits = |n: i128| Value::from_rank(integer(ty.width(), false), n);
        let (own, number) = (|n: i128| Value::from_rank(ty, n), |x: f64| Value::from_f64(ty, x));
        Some(match name {
            "k" => self.bounds[0],
            "l" => self.bounds[1],
            "c" => int(place),
            "e" => int(length),
            "m" => bits((1 << place) - 1),
            "f" => bits((1 << length) - 1),
            "d" => constants::divisor(ty, rng),
            "s" | "t" => int(rng.u32(..) & 0x7777),
            "W" => int(ty.width()),
            "NW" => int(narrow.width().min(ty.width() / 2)),
            "FRACTION" => int(ty.precision() - 1),
            "SIGN" => bits(1 << (ty.width() - 1)),
            "LOW" => own((1 << (ty.width() / 2)) - 1),
            "BYTES" => own(0x0101_0101_0101_0101),
            "MIN" => own(ty.ranks().0),
            "MAX" => own(ty.ranks().1),
            "NMIN" => own(narrow.ranks().0.max(ty.ranks().0)),
            "NMAX" => own(narrow.ranks().1),
            "ZERO" => number(0.0),
            "HALF" => number(0.5),
            "ONE" => number(1.0),
            "TWO" => number(2.0),
            "INF" => number(f64::INFINITY),
            "BIG" => number(one_of(&[1.0, 1.5], rng)? * 2f64.powi(ty.precision() as i32 - 1)),
            "P" => number(2f64.powi(one_of(&[-8, -3, -2, -1, 1, 2, 3, 4, 8], rng)?)),
            _ => return None,
        })
    }
}

impl Idiom {
    /// The template as C++, with the declarations of the names in it.
    pub fn written(self, rng: &mut Rng) -> (String, Vec<Declaration>) {
        let (names, mut text, mut declared) = (Names::draw(self.ty, rng), String::new(), Vec::<Declaration>::new());
        for piece in self.text.split_inclusive(|c| !is_name_char(c)) {
            let (word, rest) = piece.split_at(piece.find(|c| !is_name_char(c)).unwrap_or(piece.len()));
            text += names.type_named(word).map(Ty::name).or_else(|| names.function_named(word)).unwrap_or(word);
            text += rest;
            if declared.iter().all(|it| it.name != word) {
                let variable = names.variable_named(word).map(|ty| Leaf::open(ty, Binding::Memory));
                let leaf = variable.or_else(|| names.constant_named(word, rng).map(|value| self.typed(word, value)));
                declared.extend(leaf.map(|leaf| Declaration::new(word.into(), leaf)));
            }
        }
        (text, declared)
    }

    /// A mask has the idiom's own type where that is an integer, so that it does not change the type of what it masks.
    fn typed(self, name: &str, value: Value) -> Leaf {
        let is_mask = matches!(name, "m" | "f") && self.ty.is_integer();
        Leaf::literal(if is_mask { Value::from_bits(self.ty, value.bits) } else { value })
    }

    /// A case of it, with its constant parts as literals. `None` if the constants that were drawn overflow.
    pub fn draw(self, rng: &mut Rng) -> Option<Case> {
        let (text, declared) = self.written(rng);
        let case = parse(&text, &declared).ok()?.case;
        let (row, mut draft, mut is_defined) = (case.row(), Draft::of(&case), true);
        let mut folded: Vec<(Value, Expr)> = Vec::new();
        let expr = case.expr.rewritten(&mut |node| {
            let value = case.is_constant(node).then(|| nominal(node, &row))?;
            is_defined &= value.is_some();
            // Equal constants share a leaf, so that subtrees that are written alike are equal.
            let known = folded.iter().find(|(other, _)| Some(*other) == value).map(|(_, leaf)| leaf.clone());
            known.or_else(|| value.map(|value| folded.push_mut((value, draft.literal(value))).1.clone()))
        });
        is_defined.then(|| draft.finish(&expr))
    }
}
