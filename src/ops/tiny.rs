//! Conversions to and from fp8, fp6 and fp4: as classes, and as functions on their bare bits.

use super::formula::Step;
use super::half_conversions::{as_cast, to_bool, to_float, to_integer};
use super::integer::{field, total};
use super::{BaseOps, Domain, Family, Group, Op, real};
use crate::number::Ty::{self, BF16, E2M1, E2M3, E3M2, E4M3, E5M2, E8M0, F16, F32, F64, U8, U16, UE5M3};
use crate::number::Value;
use rug::float::Round;
use smallvec::{SmallVec, smallvec};

const SATURATIONS: [(&str, bool); 2] = [("__NV_SATFINITE", true), ("__NV_NOSAT", false)];
const NEAREST: (&str, Round) = ("cudaRoundNearest", Round::Nearest);
const ZERO: (&str, Round) = ("cudaRoundZero", Round::Zero);
const UP: (&str, Round) = ("cudaRoundPosInf", Round::Up);

pub fn rows(_: &BaseOps) -> Vec<Op> {
    let of_type = |ty: Ty| {
        let (source, since) = match ty {
            E4M3 | E5M2 => ("cuda_fp8.h of CUDA 13.0", (12, 2)),
            // 12.8 documents another rounding for its constructors.
            E8M0 => ("cuda_fp8.h of CUDA 13.0", (13, 0)),
            UE5M3 => ("cuda_fp8.h of CUDA 13.5", (13, 4)),
            E2M1 => ("cuda_fp4.h of CUDA 13.0", (12, 8)),
            _ => ("cuda_fp6.h of CUDA 13.0", (12, 8)),
        };
        [casts(ty), encoders(ty), decoders(ty)].concat().into_iter().map(move |op| {
            Op { group: Group::Fp8, source, concept: format!("fp8-{}", op.concept).leak(), ..op }
                .since(since.0, since.1)
        })
    };
    Ty::TINY.into_iter().flat_map(of_type).collect()
}

/// `None` where the headers leave it open.
fn narrowed(x: Value, ty: Ty, round: Round, saturates: bool) -> Option<Value> {
    let format = ty.format()?;
    if x.is_nan() {
        return Some(Value::quiet_nan(ty));
    }
    let is_unsigned = format.sign_bit == 0;
    let number = x.exact().map(|it| crate::number::Exact { is_negative: it.is_negative && !is_unsigned, ..it });
    let beyond = format.greatest_finite + 1;
    let magnitude = number.map_or(beyond, |number| format.round(number, round));
    // Rounding towards zero may be taken to stop at the greatest value, or to pass it.
    let is_unclear =
        !saturates && round == Round::Zero && number.is_some_and(|it| format.round(it, Round::Nearest) == beyond);
    let magnitude = if saturates { magnitude.min(format.greatest_finite) } else { magnitude };
    (!is_unclear).then(|| Value::from_bits(ty, magnitude | if x.is_negative() { format.sign_bit } else { 0 }))
}

/// The ties between neighbours, from both ends of the range inwards, where rounding is hardest.
pub fn ties(ty: Ty) -> &'static [f64] {
    let number = |bits| Value::from_bits(ty, bits).to_f64();
    let greatest = ty.format().map_or(0, |format| format.greatest_finite);
    let tie = |bits| {
        if bits < greatest {
            number(bits).midpoint(number(bits + 1))
        } else {
            1.5 * number(bits) - 0.5 * number(bits - 1)
        }
    };
    (0..=greatest / 2)
        .flat_map(|bits| [greatest - bits, bits])
        .flat_map(|bits| [tie(bits), number(bits)])
        .collect::<Vec<_>>()
        .leak()
}

fn casts(ty: Ty) -> Vec<Op> {
    let (round, ties) = (if ty == E8M0 { Round::Up } else { Round::Nearest }, ties(ty));
    let construct = |from: Ty| {
        let op = Op::listed("convert", &[from], ty, move |x| narrowed(x[0], ty, round, true).into_iter().collect());
        op.kind(Family::Conversion, if from.is_float() { "narrow" } else { "from-integer" }).near(ties)
    };
    let floats = [F32, F64, F16, BF16];
    let mut rows: Vec<Op> = floats.into_iter().chain(Ty::BUILT_IN[3..9].iter().copied()).map(construct).collect();
    rows.extend(floats.map(|to| to_float(ty, to, Round::Nearest)));
    rows.extend(Ty::BUILT_IN[1..9].iter().map(|&to| to_integer(ty, to, real::TRUNC, true)));
    rows.push(to_bool(ty));
    rows.into_iter().map(as_cast).collect()
}

/// What function names call the type, and the enumerator that picks it.
fn names(ty: Ty) -> (&'static str, Option<&'static str>) {
    match ty {
        E4M3 => ("fp8", Some("__NV_E4M3")),
        E5M2 => ("fp8", Some("__NV_E5M2")),
        E2M3 => ("fp6", Some("__NV_E2M3")),
        E3M2 => ("fp6", Some("__NV_E3M2")),
        E2M1 => ("fp4", Some("__NV_E2M1")),
        E8M0 => ("e8m0", None),
        _ => ("ue5m3", None),
    }
}

/// The type of two packed values, and the bits that each takes there.
fn packing(ty: Ty) -> (Ty, u32) {
    if ty == E2M1 { (U8, 4) } else { (U16, 8) }
}

/// The enumerators that the headers allow, each with its rounding and whether it saturates.
fn settings(ty: Ty) -> Vec<(Vec<&'static str>, Round, bool)> {
    let rounding = |roundings: [(&'static str, Round); 2]| {
        let with = |(saturation, saturates)| roundings.map(|(name, round)| (vec![saturation, name], round, saturates));
        SATURATIONS.into_iter().flat_map(with).collect()
    };
    match (ty, names(ty).1) {
        (E4M3 | E5M2, Some(kind)) => SATURATIONS.map(|(name, it)| (vec![name, kind], Round::Nearest, it)).into(),
        (_, Some(kind)) => [NEAREST, ZERO].map(|(name, round)| (vec![kind, name], round, true)).into(),
        (E8M0, _) => rounding([UP, ZERO]),
        _ => rounding([NEAREST, UP]),
    }
}

fn encoders(ty: Ty) -> Vec<Op> {
    let ((word, kind), (packed, width), ties, mut rows) = (names(ty), packing(ty), ties(ty), Vec::new());
    let sources = [
        ("float", "float2", F32, Ty::Float2),
        ("double", "double2", F64, Ty::Double2),
        ("bfloat16raw", if kind.is_some() { "bfloat16raw2" } else { "bfloat162raw" }, BF16, Ty::Bfloat2),
        ("halfraw", if kind.is_some() { "halfraw2" } else { "half2raw" }, F16, Ty::Half2),
    ];
    let join = Step::new(total("join", "lanes", &[U8; 2], packed, move |x| x[0] | x[1] << width));
    for (one, two, from, pair) in sources.into_iter().filter(|source| (source.2, ty) != (F16, E8M0)) {
        for (modes, round, saturates) in settings(ty) {
            let encode = move |x: &[Value]| -> SmallVec<[Value; 2]> {
                let Some(value) = narrowed(x[0], ty, round, saturates) else { return smallvec![] };
                let alike =
                    (0..=255).map(|bits| Value::from_bits(ty, bits)).filter(|it| *it != value && it.is_like(value));
                let others = alike.take(if value.is_nan() { usize::MAX } else { 0 });
                std::iter::once(value).chain(others).map(|it| Value::from_bits(U8, it.bits)).collect()
            };
            let op = Op { modes, ..Op::listed(format!("__nv_cvt_{one}_to_{word}"), &[from], U8, encode) };
            let op = op.kind(Family::Conversion, "narrow").near(ties);
            rows.push(
                op.composed(&[pair], packed, [join.of(op.on_lanes())]).named(format!("__nv_cvt_{two}_to_{word}x2")),
            );
            rows.push(op);
        }
    }
    rows
}

fn decoders(ty: Ty) -> Vec<Op> {
    let ((word, kind), (packed, width), mut rows) = (names(ty), packing(ty), Vec::new());
    let targets = [("halfraw", "halfraw2", F16, Ty::Half2), ("bf16raw", "bf162raw", BF16, Ty::Bfloat2)];
    let lanes = [0, 1].map(|n| Step::new(total("lane", "lanes", &[packed], U8, move |x| field(x[0], n, width, false))));
    for (one, two, to, pair) in targets.into_iter().filter(|target| (target.2, ty) != (F16, E8M0)) {
        let decode = move |x: &[Value]| {
            let value = Some(Value::from_bits(ty, x[0].bits)).filter(|it| it.is_encoded());
            value.map(|it| it.rounded_to(to, Round::Nearest)).into_iter().collect()
        };
        let op = Op::listed(format!("__nv_cvt_{word}_to_{one}"), &[U8], to, decode).kind(Family::Conversion, "widen");
        let op = Op { modes: kind.into_iter().collect(), ..op };
        let op = if to == BF16 && kind.is_some() { op.since(13, 5) } else { op };
        let step = Step::new(op.clone());
        let of_pair = op.composed(&[packed], pair, lanes.iter().map(|lane| step.of([lane.on([0])])));
        let of_pair = of_pair.named(format!("__nv_cvt_{word}x2_to_{two}")).domain(0, Domain::Lanes);
        rows.extend([op, of_pair].map(|op| Op { returns_raw: true, ..op }));
    }
    rows
}
