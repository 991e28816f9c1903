//! Products of matrices in doubles. That is exact for integers, and near what the tensor cores give for floats.

use super::{ElementType, Number, Product, Rule, Signs};
use crate::code::machine::fields::IntegerType;
use crate::code::machine::real::FloatType;
use crate::code::machine::{Stop, ones};

impl Number for f64 {
    #[inline]
    fn decode(ty: &ElementType, bits: u64, Signs { is_absolute, is_negated }: Signs) -> Result<f64, Stop> {
        let number = match ty {
            ElementType::Integer(ty) => ty.value(bits) as i64 as f64,
            ElementType::Float(ty, ignored) => ty.to_f64((bits & ones(ty.bits())) >> ignored),
        };
        Ok(if is_absolute { number.abs() } else { number } * if is_negated { -1.0 } else { 1.0 })
    }

    #[inline]
    fn sum(product: &Product, row: &[f64], column: &[f64], addend: f64) -> Result<u64, Stop> {
        let pairs = row.iter().zip(column);
        let total = match product.rule {
            Rule::CountsDifferences => addend + pairs.filter(|(a, b)| a != b).count() as f64,
            _ => pairs.fold(addend, |sum, (a, b)| sum + a * b),
        };
        Ok(match (&product.sum, product.rule) {
            (ElementType::Float(ty, _), _) => FloatType::nearest(ty, total),
            (_, Rule::Saturates) => IntegerType::S32.saturated((total as i64).into()) as u64,
            _ => total as i64 as u64,
        })
    }
}
