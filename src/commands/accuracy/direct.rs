//! The error of functions that the GPU cannot screen: every result comes back, and MPFR or MPC measures it.

use super::{Accuracy, Point};
use crate::error::Result;
use crate::expr::emit::outcomes;
use crate::expr::generate::{edges, inputs};
use crate::expr::lang::{Binding, Case, Expr, Leaf, Row, Rows, Trial, Value};
use crate::expr::oracle::{AllowedTransform, CaseAtInput};
use crate::ops::Op;
use crate::run::{Runner, Source};
use crate::toolchain::Build;
use rayon::prelude::*;

const EDGE_ROWS: usize = 2000;
const RANDOM_ROWS: usize = 20_000;

/// Edge values, then values of the sizes that programs use.
fn sample(op: &'static Op) -> Rows {
    let lists: Vec<_> = (0..op.params.len()).map(|param| edges::of_param(op, param)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut usual = |ty| {
        let mut number = |lane| Value::from_f64(lane, (2.0 * rng.f64() - 1.0) * 2f64.powi(rng.i32(-6..7)));
        Value::from_lanes(ty, &Value::zero(ty).lanes().iter().map(|lane| number(lane.ty)).collect::<Row>())
    };
    let random = (0..RANDOM_ROWS).map(|_| op.params.iter().map(|&ty| usual(ty)).collect());
    inputs::cross_product(&lists, EDGE_ROWS).iter().chain(random).collect()
}

/// `None` if the tester has no results for it.
pub fn measure_directly(tester: &dyn Runner, op: &'static Op) -> Result<Option<Accuracy>> {
    let (every, flags) = (inputs::every_input(op), tester.target().oracle_flags());
    let is_exhaustive = every.is_some();
    let case =
        Case { expr: Expr::call(op), leaves: op.params.iter().map(|&ty| Leaf::open(ty, Binding::Memory)).collect() };
    let is_defined = |row: &Row| CaseAtInput::new(&case, row, flags).allowed(AllowedTransform::AsWritten).is_ok();
    let mut rows = every.unwrap_or_else(|| sample(op));
    rows.keep(&(0..rows.len()).into_par_iter().filter(|&row| is_defined(&rows.at(row))).collect::<Vec<_>>());
    let trial = [Trial { case: case.clone(), rows }];
    let Ok(results) = outcomes(tester, &[&trial], Build::OPTIMISED)?.remove(0) else { return Ok(None) };
    if results.source == Source::Interpreted {
        // The errors of a function are those of the chip's approximations, which the interpreter does not have.
        return Ok(None);
    }
    let [Trial { rows, .. }] = trial;
    let inputs = rows.len() as u64;
    let points =
        (0..rows.len()).into_par_iter().filter_map(|row| Point::new(op, rows.at(row), results.values.at(row), flags));
    Ok(Some(Accuracy { op, inputs, is_exhaustive, points: points.collect(), screen_checks: 0, screen_misses: 0 }))
}
