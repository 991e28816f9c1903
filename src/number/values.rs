//! A list of values of one type, in no more bytes than the type has. A batch holds millions.

use super::{Ty, Value};

#[derive(Clone, PartialEq, Eq)]
pub struct Values {
    ty: Ty,
    bytes: Vec<u8>,
}

impl Values {
    pub fn with_capacity(ty: Ty, count: usize) -> Values {
        Values { ty, bytes: Vec::with_capacity(count * ty.bytes()) }
    }

    pub fn of(ty: Ty, values: impl IntoIterator<Item = Value>) -> Values {
        let values = values.into_iter();
        let mut list = Values::with_capacity(ty, values.size_hint().0);
        values.for_each(|value| list.push(value));
        list
    }

    pub fn ty(&self) -> Ty {
        self.ty
    }

    pub fn reserve(&mut self, count: usize) {
        self.bytes.reserve_exact(count * self.ty.bytes());
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        debug_assert_eq!(value.ty, self.ty);
        let bytes = value.bits.to_le_bytes();
        // Copies of a fixed size are far quicker.
        match self.ty.bytes() {
            4 => self.bytes.extend_from_slice(&bytes[..4]),
            8 => self.bytes.extend_from_slice(&bytes[..8]),
            length => self.bytes.extend_from_slice(&bytes[..length]),
        }
    }

    #[inline]
    pub fn at(&self, index: usize) -> Value {
        let rest = &self.bytes[index * self.ty.bytes()..];
        let padded = || {
            let mut all = [0; 16];
            all[..self.ty.bytes()].copy_from_slice(&rest[..self.ty.bytes()]);
            all
        };
        Value::from_bits(self.ty, u128::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(padded)))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.bytes.len() / self.ty.bytes()).map(|index| self.at(index))
    }
}

impl std::fmt::Debug for Values {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_type_come_back_as_they_went_in() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (ty, count) in Ty::ALL.into_iter().flat_map(|ty| [0, 1, 2, 17, 100].map(|count| (ty, count))) {
            let values: Vec<Value> = (0..count).map(|_| Value::from_bits(ty, rng.u128(..))).collect();
            let mut grown = Values::with_capacity(ty, 0);
            values.iter().for_each(|&value| grown.push(value));
            assert_eq!(grown.iter().collect::<Vec<_>>(), values);
            assert_eq!(Values::of(ty, values), grown);
        }
    }
}
