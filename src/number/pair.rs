//! Values that have two lanes: packed pairs and complex numbers.

use super::{Ty, Value};
use smallvec::{SmallVec, smallvec};

impl Ty {
    /// The type of each lane of a pair.
    pub fn lane(self) -> Option<Ty> {
        match self {
            Ty::Half2 => Some(Ty::F16),
            Ty::Bfloat2 => Some(Ty::BF16),
            Ty::Float2 | Ty::StdComplex32 | Ty::ThrustComplex32 => Some(Ty::F32),
            Ty::Double2 | Ty::StdComplex64 | Ty::ThrustComplex64 => Some(Ty::F64),
            _ => None,
        }
    }

    pub fn is_pair(self) -> bool {
        self.lane().is_some()
    }

    /// Whether it is a pair in one 32-bit word.
    pub fn is_packed(self) -> bool {
        matches!(self, Ty::Half2 | Ty::Bfloat2)
    }

    /// What makes a pair from its lanes.
    pub fn constructor(self) -> &'static str {
        match self {
            Ty::Float2 => "make_float2",
            Ty::Double2 => "make_double2",
            _ => self.name(),
        }
    }

    /// The types of the pieces in which a value reaches and leaves a kernel. Each fits in 64 bits.
    pub fn pieces(self) -> SmallVec<[Ty; 2]> {
        match self.lane() {
            Some(lane) if lane.bytes() > 2 => smallvec![lane; 2],
            _ if self == Ty::F128 => smallvec![Ty::U64; 2],
            _ => smallvec![self],
        }
    }
}

impl Value {
    /// The first lane is the low one, or the real part.
    pub fn pair(ty: Ty, [first, second]: [Value; 2]) -> Value {
        Value::from_bits(ty, first.bits | second.bits << first.ty.width())
    }

    /// A value that is no pair is its own only lane.
    pub fn lanes(self) -> SmallVec<[Value; 2]> {
        match self.ty.lane() {
            Some(lane) => {
                smallvec![Value::from_bits(lane, self.bits), Value::from_bits(lane, self.bits >> lane.width())]
            }
            None => smallvec![self],
        }
    }

    pub fn from_lanes(ty: Ty, lanes: &[Value]) -> Value {
        if let [first, second] = *lanes { Value::pair(ty, [first, second]) } else { lanes[0] }
    }

    pub fn pieces(self) -> impl Iterator<Item = Value> {
        self.ty.pieces().into_iter().zip(0..).map(move |(ty, n)| Value::from_bits(ty, self.bits >> (n * ty.width())))
    }

    /// From a word for each piece.
    pub fn from_words(ty: Ty, words: &[u64]) -> Value {
        if ty.is_built_in() {
            return Value::from_bits(ty, words[0].into());
        }
        let placed = ty.pieces().into_iter().zip(words).zip(0..);
        Value::from_bits(ty, placed.map(|((ty, &word), n)| (u128::from(word) & ty.mask()) << (n * ty.width())).sum())
    }

    pub fn words(self) -> impl Iterator<Item = u64> {
        self.pieces().map(|piece| piece.bits as u64)
    }
}
