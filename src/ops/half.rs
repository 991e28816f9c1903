//! The arithmetic, comparisons and functions of `__half` and `__nv_bfloat16`.

use super::formula::Step;
use super::real::real;
use super::row::RealFn;
use super::sources::{BFLOAT16_HEADER, GUIDE_NON_STANDARD, HALF_HEADER};
use super::special_cases::{INFINITE, UNSIGNED_ZERO, ZERO};
use super::{
    BaseOps, Bound, Family, Group, Op, Reference, Role, Special, Syntax, Tolerance, half_conversions, half_pairs,
};
use crate::number::Ty::{self, BF16, Bool, F16};
use crate::number::Value;
use smallvec::smallvec;
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// One of the two 16-bit types.
#[derive(Clone, Copy)]
pub struct Half {
    pub ty: Ty,
    pub pair: Ty,
    /// What the names of functions call it.
    pub word: &'static str,
    pub header: &'static str,
}

pub const RELATIONS: [(&str, &str, &[Ordering]); 6] = [
    ("eq", "==", &[Equal]),
    ("ne", "!=", &[Less, Greater]),
    ("le", "<=", &[Less, Equal]),
    ("ge", ">=", &[Greater, Equal]),
    ("lt", "<", &[Less]),
    ("gt", ">", &[Greater]),
];

pub fn rows(lender: &BaseOps) -> Vec<Op> {
    let halves = [
        (Group::Half, Half { ty: F16, pair: Ty::Half2, word: "half", header: HALF_HEADER }),
        (Group::Bfloat16, Half { ty: BF16, pair: Ty::Bfloat2, word: "bfloat16", header: BFLOAT16_HEADER }),
    ];
    let of_type = |(group, half): (Group, Half)| {
        let scalars =
            [half.arithmetic(lender), half.extremes(lender), half.comparisons(), half.functions(lender)].concat();
        let pairs = half_pairs::rows(half, &scalars, lender);
        let rows = [scalars, pairs, half_conversions::rows(half)].concat().into_iter();
        // What the guide bounds keeps its section of the guide, and `?:` is that of C++.
        rows.map(move |op| {
            let source = if op.is_exact() && op.syntax != Syntax::Conditional { half.header } else { op.source };
            Op { group, source, concept: format!("half-{}", op.concept).leak(), ..op }.since(12, 2)
        })
    };
    halves.into_iter().flat_map(of_type).collect()
}

impl Half {
    fn arithmetic(self, lender: &BaseOps) -> Vec<Op> {
        let ty = self.ty;
        let clamp: RealFn = real!(|x| if x[0] > 0 { x[0].to_f64().min(1.0) } else { 0.0 });
        let relu: RealFn = real!(|x| if x[0] < 0 { 0.0 } else { x[0].to_f64() });
        let [clamp, relu] = [clamp, relu].map(|limit| {
            let op = Op::new("clamp", &[ty], ty, Reference::Real(limit)).family(Family::MinMax).monotone();
            Step::new(op.special(&[Special::either_zero("x <= 0", |x| x[0] <= 0.0)]))
        });
        let limited = |op: &Op, suffix, limit: &Step| {
            op.composed(&op.params, ty, [limit.of([op.formula()])]).named(format!("{}_{suffix}", op.name))
        };
        // Without an instruction for it, bfloat16 has no fma.
        let fma = Op {
            least_arch: super::LeastArch::plain(if ty == BF16 { 80 } else { 0 }),
            ..lender.like("fma", 3, ty).named("__hfma")
        };
        let mut rows = vec![limited(&fma, "sat", &clamp), limited(&fma, "relu", &relu), fma];
        for (symbol, stem) in [("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div")] {
            let operator = lender.like(symbol, 2, ty);
            let call = operator.clone().named(format!("__h{stem}")).syntax(Syntax::Call);
            if stem != "div" {
                let unfused = call.clone().named(format!("__h{stem}_rn")).family(Family::Directed).role(Role::Plain);
                rows.extend([unfused, limited(&call, "sat", &clamp)]);
            }
            rows.extend([call, operator]);
        }
        let negation = lender.like("-", 1, ty);
        rows.extend([negation.clone().named("__hneg").syntax(Syntax::Call), negation]);
        rows.extend([lender.like("fabs", 1, ty).named("__habs"), lender.like("?:", 3, ty)]);
        rows
    }

    /// Unlike `fmin` and `fmax`, these are documented to order the zeros.
    fn extremes(self, lender: &BaseOps) -> Vec<Op> {
        let keeping_nan: [RealFn; 2] = [
            real!(|x| if x.iter().any(|it| it.is_nan()) { f64::NAN } else { x[0].clone().min(&x[1]).to_f64() }),
            real!(|x| if x.iter().any(|it| it.is_nan()) { f64::NAN } else { x[0].clone().max(&x[1]).to_f64() }),
        ];
        let both = |(stem, keeping_nan)| {
            let op = Op { specials: Vec::new(), ..lender.like(&format!("f{stem}"), 2, self.ty) };
            let of_nan =
                Op { reference: Reference::Real(keeping_nan), ..op.clone() }.kind(Family::MinMax, "minmax-nan");
            [op.kind(Family::MinMax, "minmax").named(format!("__h{stem}")), of_nan.named(format!("__h{stem}_nan"))]
        };
        ["min", "max"].into_iter().zip(keeping_nan).flat_map(both).collect()
    }

    fn comparisons(self) -> Vec<Op> {
        let (ty, mut rows) = (self.ty, Vec::new());
        for (stem, symbol, orders) in RELATIONS {
            for (suffix, for_nan) in [("", false), ("u", true)] {
                let holds = move |x: &[Value]| {
                    let order = x[0].to_f64().partial_cmp(&x[1].to_f64());
                    smallvec![Value::from_rank(Bool, order.map_or(for_nan, |it| orders.contains(&it)).into())]
                };
                let op = Op::listed(format!("__h{stem}{suffix}"), &[ty, ty], Bool, holds)
                    .kind(Family::Comparison, "compare");
                let op = Op { monotone: !matches!(stem, "eq" | "ne"), ..op };
                rows.extend((for_nan == (stem == "ne")).then(|| op.clone().named(symbol).syntax(Syntax::Infix)));
                rows.push(op);
            }
        }
        let class = |name, result, reference: RealFn| {
            Op::new(name, &[ty], result, Reference::Real(reference)).kind(Family::Classification, "classify").monotone()
        };
        rows.push(class("__hisnan", Bool, real!(|x| u32::from(x[0].is_nan()))));
        rows.push(class("__hisinf", Ty::I32, real!(|x| if x[0].is_infinite() { x[0].to_f64().signum() } else { 0.0 })));
        rows
    }

    fn functions(self, lender: &BaseOps) -> Vec<Op> {
        let like = |stem: &str| lender.like(stem, 1, self.ty).named(format!("h{stem}"));
        let rounded = |op: Op| {
            let op = Op { bound: Bound::Ulp(0), ..op }.family(Family::Elementary).role(Role::Plain);
            // Only the header of `__half` lists special values.
            let open = [UNSIGNED_ZERO, Special::unspecified("x = -0", |x| x[0] == 0.0 && x[0].is_sign_negative())];
            match self.ty {
                BF16 => Op { specials: open[..1 + usize::from(op.name == "hrsqrt")].into(), ..op },
                _ => op,
            }
        };
        // The instruction is documented with an absolute bound, and the function with one in ulps.
        let approximate = match self.ty {
            F16 => {
                Bound::Varying("1 ulp, or 2^-10.987 absolute", |_| Tolerance::AbsoluteOrUlp((-10.987f64).exp2(), 1.0))
            }
            _ => Bound::Varying("1 ulp, or 2^-8 absolute", |_| Tolerance::AbsoluteOrUlp((-8f64).exp2(), 1.0)),
        };
        let approximate = Op { bound: approximate, specials: vec![ZERO, INFINITE], ..like("tanh") };
        let reciprocal = lender.like("__drcp_rn", 1, self.ty).named("hrcp").kind(Family::Elementary, "rcp");
        let [approximate, reciprocal] = [approximate, reciprocal].map(|op| op.source(GUIDE_NON_STANDARD));
        let routines = ["sqrt", "rsqrt", "log", "log2", "log10", "exp", "exp2", "exp10", "sin", "cos"].map(like);
        let routines = routines.into_iter().chain([reciprocal, like("tanh").since(12, 8)]).map(rounded);
        let approximate = approximate.named("htanh_approx").kind(Family::Elementary, "tanh-approx").since(12, 8);
        ["trunc", "ceil", "floor", "rint"].map(like).into_iter().chain(routines).chain([approximate]).collect()
    }
}
