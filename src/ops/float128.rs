//! `__float128`, whose operators and functions are those of `double`.

use super::real::real;
use super::sources::FLOAT128_HEADER;
use super::{BaseOps, Bound, Domain, Family, Group, Op, Reference, Syntax};
use crate::number::Ty::{self, F64, F128};

const EXPONENTS: &[f64] = &[16383.0, -16382.0, -16494.0, 113.0, 1023.0, -1074.0, 32877.0, -32877.0];
const EXACT: [&str; 17] = [
    "sqrt",
    "fma",
    "ceil",
    "trunc",
    "floor",
    "round",
    "rint",
    "fabs",
    "copysign",
    "fmax",
    "fmin",
    "fdim",
    "fmod",
    "remainder",
    "ilogb",
    "ldexp",
    "isnan",
];
const WITHIN_ONE_ULP: [&str; 22] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p",
    "pow", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "hypot",
];

pub fn rows(lender: &BaseOps) -> Vec<Op> {
    let of_double = lender.0.iter().filter(|op| op.params.contains(&F64) || op.result == F64);
    let mut rows: Vec<Op> = of_double.filter(|op| op.syntax != Syntax::Call).map(|op| op.retyped(F64, F128)).collect();
    let float_casts: Vec<Op> = rows
        .iter()
        .filter(|op| op.syntax == Syntax::Cast && op.params.contains(&Ty::F32) != (op.result == Ty::F32))
        .cloned()
        .collect();
    rows.extend(float_casts.iter().map(|op| op.retyped(Ty::F32, F64)));
    rows.iter_mut().filter(|op| op.syntax == Syntax::Cast).for_each(|op| op.name = format!("({})", op.result));

    let function = |stem: &str| {
        let op = lender.0.iter().find(|op| op.name == stem && op.params[0] == F64).expect("double has it");
        op.retyped(F64, F128).named(format!("__nv_fp128_{stem}"))
    };
    for (symbol, stem) in [("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div")] {
        rows.push(
            lender
                .like(symbol, 2, F128)
                .named(format!("__nv_fp128_{stem}"))
                .syntax(Syntax::Call)
                .source(FLOAT128_HEADER),
        );
    }
    rows.extend(WITHIN_ONE_ULP.map(|stem| Op { bound: Bound::Ulp(1), ..function(stem) }));
    let unordered = Reference::Real(real!(|x| u32::from(x[0].is_nan() || x[1].is_nan())));
    let unordered =
        Op::new("__nv_fp128_isunordered", &[F128; 2], Ty::Bool, unordered).kind(Family::Classification, "isnan");
    for op in EXACT.map(function).into_iter().chain([unordered]).map(|op| op.source(FLOAT128_HEADER)) {
        rows.push(match &op.name["__nv_fp128_".len()..] {
            "ldexp" => op.domain(1, Domain::Near(EXPONENTS)),
            // Of the int that these return, only whether it is zero is promised.
            "isnan" => op.output("flag", "fp128_isnan", "return __nv_fp128_isnan(a);".into()),
            "isunordered" => op.output("flag", "fp128_isunordered", "return __nv_fp128_isunordered(a, b);".into()),
            _ => op,
        });
    }
    for stem in ["frexp", "frexp_exponent", "modf", "modf_integer"] {
        let op = function(stem).source(FLOAT128_HEADER);
        let Some(wrapper) = op.wrapper.clone() else { continue };
        let (old, new) = (&wrapper.function, format!("__nv_fp128_{}", wrapper.function));
        rows.push(op.wrapping(&new, wrapper.body.replace(old, &new).replace("double", F128.name())));
    }
    let placed = |op: Op| Op {
        group: Group::Float128,
        least_arch: super::LeastArch::plain(100),
        concept: format!("fp128-{}", op.concept).leak(),
        ..op
    };
    rows.into_iter().map(|op| placed(op).since(12, 8)).collect()
}
