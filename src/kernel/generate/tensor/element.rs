//! The types of matrix elements, and the instructions that multiply them.

use crate::number::Ty;

#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    /// As PTX spells it.
    pub name: &'static str,
    pub width: u32,
    /// An integer has none.
    exponent_width: u32,
    /// It holds every integer up to this one, also within a tensor core.
    pub exact: u64,
    /// What C++ keeps a register of such elements in.
    pub ty: Ty,
}

const fn element(name: &'static str, width: u32, exponent_width: u32, precision: u32, ty: Ty) -> Element {
    Element { name, width, exponent_width, exact: 1 << precision, ty }
}

pub const F16: Element = element("f16", 16, 5, 11, Ty::U32);
pub const BF16: Element = element("bf16", 16, 8, 8, Ty::U32);
pub const TF32: Element = element("tf32", 32, 8, 11, Ty::U32);
pub const F32: Element = element("f32", 32, 8, 20, Ty::F32);
pub const F64: Element = element("f64", 64, 11, 40, Ty::F64);
pub const S32: Element = element("s32", 32, 0, 30, Ty::I32);
const FP8: [Element; 2] = [element("e4m3", 8, 4, 4, Ty::U32), element("e5m2", 8, 5, 3, Ty::U32)];
const BYTES: [Element; 2] = [element("s8", 8, 0, 7, Ty::U32), element("u8", 8, 0, 8, Ty::U32)];
const NIBBLES: [Element; 2] = [element("s4", 4, 0, 3, Ty::U32), element("u4", 4, 0, 4, Ty::U32)];
const B1: Element = element("b1", 1, 0, 0, Ty::U32);

/// A sum of products of 8-bit floats keeps only about 13 bits.
pub const FP8_EXACT_SUM: u64 = 1 << 11;

/// M, K and the first architecture that has the shape. N is 8.
pub type Shape = (usize, usize, u32);

pub struct Form {
    /// How often it is drawn.
    pub weight: usize,
    /// A and B may each have any of these.
    pub factors: &'static [Element],
    pub addends: &'static [Element],
    pub shapes: &'static [Shape],
    pub has_wgmma: bool,
}

const fn form(
    weight: usize,
    factors: &'static [Element],
    addends: &'static [Element],
    shapes: &'static [Shape],
    has_wgmma: bool,
) -> Form {
    Form { weight, factors, addends, shapes, has_wgmma }
}

/// The first shape of each is its oldest.
pub const FORMS: [Form; 8] = [
    form(5, &[F16], &[F32, F16], &[(16, 8, 75), (16, 16, 80)], true),
    form(2, &[BF16], &[F32], &[(16, 8, 80), (16, 16, 80)], true),
    form(2, &[TF32], &[F32], &[(16, 4, 80), (16, 8, 80)], true),
    form(2, &[F64], &[F64], &[(8, 4, 80), (16, 4, 90), (16, 8, 90), (16, 16, 90)], false),
    form(4, &FP8, &[F32, F32, F16], &[(16, 32, 89), (16, 16, 89)], true),
    form(2, &BYTES, &[S32], &[(8, 16, 75), (16, 16, 80), (16, 32, 80)], true),
    form(2, &NIBBLES, &[S32], &[(8, 32, 75), (16, 32, 80), (16, 64, 80)], false),
    form(1, &[B1], &[S32], &[(8, 128, 75), (16, 128, 80), (16, 256, 80)], true),
];

impl Element {
    pub fn is_float(self) -> bool {
        self.exponent_width > 0
    }

    pub fn is_fp8(self) -> bool {
        FP8.contains(&self)
    }

    pub fn per_register(self) -> usize {
        (32 / self.width).max(1) as usize
    }

    /// The bits of a small integer.
    pub fn encode(self, number: i64) -> u64 {
        if !self.is_float() || number == 0 {
            return number as u64 & u64::MAX >> (64 - self.width);
        }
        let rebiased = (number.abs() as f64).to_bits() - ((1024 - (1 << (self.exponent_width - 1))) << 52);
        u64::from(number < 0) << (self.width - 1) | rebiased >> (52 - (self.width - 1 - self.exponent_width))
    }

    /// A register, out of the bits of each of its elements.
    pub fn pack(self, mut bits: impl FnMut() -> u64) -> u64 {
        (0..self.per_register() as u32).map(|place| bits() << (place * self.width)).sum()
    }

    pub fn signs(self) -> u64 {
        self.pack(|| 1 << (self.width - 1))
    }

    pub fn literal(self, bits: u64) -> String {
        match self.ty {
            Ty::F32 => format!("{:?}f", f32::from_bits(bits as u32)),
            Ty::F64 => format!("{:?}", f64::from_bits(bits)),
            Ty::I32 => (bits as i32).to_string(),
            _ if bits == 0 => "0u".into(),
            _ => format!("{bits:#x}u"),
        }
    }
}
