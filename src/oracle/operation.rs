//! The allowed results of one operation: at a point, and over sets of arguments.

use super::set::{Nan, Run};
use super::{Allowed, Doubt, Set, memo};
use crate::lang::{Row, Ty, Value};
use crate::ops::{Family, Formula, Op, Outcome, Reference, Role, Special, Tolerance, real};
use rug::Float;
use rug::float::Round;
use smallvec::SmallVec;

/// How many combinations of arguments are tried one by one.
const MOST_EXACT_POINTS: u128 = 4096;
const MOST_COSTLY_POINTS: u128 = 256;

/// A number for each lane.
pub fn as_f64(args: &[Value]) -> SmallVec<[f64; 4]> {
    let rough = |lane: Value| if lane.ty == Ty::F128 { real::roughly(&real::to_float(lane)) } else { lane.to_f64() };
    args.iter().flat_map(|arg| arg.lanes()).map(rough).collect()
}

fn as_floats(args: &[Value]) -> SmallVec<[Float; 4]> {
    args.iter().map(|&arg| real::to_float(arg)).collect()
}

pub fn special<'a>(op: &'a Op, args: &[f64], outcome: Outcome) -> Option<&'a Special> {
    op.specials.iter().find(|special| special.outcome == outcome && (special.applies)(args))
}

fn reason_not_to_judge(op: &Op, args: &[f64]) -> Option<Doubt> {
    let reasons = [(Outcome::Unspecified, Doubt::Unspecified), (Outcome::TooCostly, Doubt::TooCostly)];
    reasons.into_iter().find(|(outcome, _)| special(op, args, *outcome).is_some()).map(|(_, doubt)| doubt)
}

/// The correctly rounded result, if there is one.
pub fn nominal_result(op: &Op, args: &[Value]) -> Option<Value> {
    if !op.specials.is_empty() && reason_not_to_judge(op, &as_f64(args)).is_some() {
        return None;
    }
    match &op.reference {
        Reference::Real(_) if op.role == Role::CopySign => {
            Some(if args[0].is_negative() == args[1].is_negative() { args[0] } else { args[0].negated() })
        }
        Reference::Real(reference) => {
            let value = real::to_value(
                &real::evaluate(*reference, &as_floats(args), op.result, op.round),
                op.result,
                op.round,
            )?;
            Some(if value.is_nan() { Value::quiet_nan(op.result) } else { value })
        }
        Reference::Integer(exact) => exact(&args.iter().map(|arg| arg.rank()).collect::<SmallVec<[_; 4]>>())
            .map(|n| Value::from_rank(op.result, n)),
        Reference::Bits(bits) => Some(Value::from_bits(
            op.result,
            bits(&args.iter().map(|arg| arg.bits as u64).collect::<SmallVec<[_; 4]>>()).into(),
        )),
        Reference::Listed(list) => list(args).first().map(|&it| if it.is_nan() { Value::quiet_nan(it.ty) } else { it }),
        Reference::Composed(formulas) => composed(op, formulas, args, &nominal_result),
        Reference::NextAfter => Some(next_after(args[0], args[1])),
        Reference::Select => Some(args[if args[0].bits != 0 { 1 } else { 2 }]),
        Reference::ShortCircuit(decisive) => Some(args[usize::from((args[0].bits != 0) != *decisive)]),
    }
}

/// The value of a composed row, with `apply` for each of its steps.
pub fn composed(
    op: &Op,
    formulas: &[Formula],
    args: &[Value],
    apply: &impl Fn(&Op, &[Value]) -> Option<Value>,
) -> Option<Value> {
    let inputs: SmallVec<[Value; 6]> = args.iter().flat_map(|arg| arg.lanes()).collect();
    let lanes = formulas.iter().map(|formula| formula.evaluate(&inputs, apply)).collect::<Option<Row>>()?;
    Some(Value::from_lanes(op.result, &lanes))
}

fn next_after(from: Value, to: Value) -> Value {
    match from.to_f64().partial_cmp(&to.to_f64()) {
        None => Value::quiet_nan(from.ty),
        Some(std::cmp::Ordering::Equal) => to,
        Some(_) if from.is_zero() => Value::from_bits(from.ty, to.bits & to.ty.sign_bit() | 1),
        Some(order) => Value::from_rank(from.ty, from.rank() - order as i128),
    }
}

pub fn at_point(op: &Op, args: &[Value]) -> Allowed {
    match op.reference {
        Reference::Real(_) if op.role == Role::CopySign && args[0].is_nan() => {
            Ok(Set::nans(op.result, Nan::Signed { negative: args[1].is_negative() }))
        }
        Reference::Real(_) if op.is_exact() => at_real_point(op, &as_floats(args)),
        Reference::Real(_) => memo::remembered(op, args, || at_real_point(op, &as_floats(args))),
        Reference::Listed(ref list) => {
            let mut set = Set::empty(op.result);
            list(args).into_iter().for_each(|value| set.include(&Set::computed(value)));
            if set.count() == 0 { Err(Doubt::Unspecified) } else { Ok(set) }
        }
        Reference::Bits(_) => nominal_result(op, args).map(Set::given).ok_or(Doubt::Undefined),
        _ => nominal_result(op, args).map(Set::computed).ok_or(Doubt::Undefined),
    }
}

/// For a row with a real reference. The arguments may be more precise than their types.
pub fn at_real_point(op: &Op, args: &[Float]) -> Allowed {
    let Reference::Real(reference) = op.reference else { return Err(Doubt::TooWide) };
    let plain: SmallVec<[f64; 4]> = if op.is_exact() && op.specials.is_empty() {
        SmallVec::new()
    } else {
        args.iter().map(real::roughly).collect()
    };
    let has = |outcome| special(op, &plain, outcome).is_some();
    if let Some(doubt) = reason_not_to_judge(op, &plain) {
        return Err(doubt);
    }
    let tolerance = if has(Outcome::Exact) { Tolerance::Ulp(0.0) } else { op.bound.at(&plain) };
    let documents_nan = !op.specials.is_empty() && plain.iter().any(|x| x.is_nan());
    if tolerance == Tolerance::Unknown && !documents_nan {
        return Err(Doubt::NoBound);
    }
    let truth = real::evaluate(reference, args, op.result, op.round);
    let rounded = real::to_value(&truth, op.result, op.round).ok_or(Doubt::Undefined)?;
    let is_open = matches!(tolerance, Tolerance::Open(..));
    let mut set =
        if rounded.is_nan() && !is_open { Set::computed(rounded) } else { around(&truth, rounded, tolerance)? };
    if has(Outcome::EitherZero) {
        set = set.with_both_zeros();
    }
    if has(Outcome::Underflows) && !rounded.is_nan() {
        let instead = if plain[0].is_infinite() { Value::quiet_nan(op.result) } else { Value::zero(op.result) };
        set.include(&Set::computed(instead).with_both_zeros());
    }
    Ok(set)
}

fn around(truth: &Float, rounded: Value, tolerance: Tolerance) -> Allowed {
    let ty = rounded.ty;
    let ulps = |ulps: f64| {
        if ulps == 0.0 { Set::computed(rounded) } else { Set::computed(rounded).widened(ulps.min(1e19) as i128) }
    };
    // The documents measure from the true value in some places and from the rounded one in others.
    let absolute = |error: f64| {
        let mut set = Set::computed(rounded);
        for centre in [truth, &real::to_float(rounded)] {
            let end = |offset: f64, round| real::to_value(&Float::with_val(128, centre + offset), ty, round);
            if let Some((first, last)) =
                end(-error, Round::Up).zip(end(error, Round::Down)).filter(|(a, b)| a.rank() <= b.rank())
            {
                set.include(&Set::between(first, last));
            }
        }
        set.hull().with_both_zeros()
    };
    Ok(match tolerance {
        Tolerance::Ulp(count) => ulps(count),
        Tolerance::Absolute(error) => absolute(error),
        Tolerance::Relative(share) => absolute(share * truth.to_f64().abs()),
        Tolerance::AbsoluteOrUlp(error, count) => {
            let mut set = absolute(error);
            set.include(&ulps(count));
            set
        }
        Tolerance::Finite if Value::from_f64(ty, 2.0 * rounded.to_f64()).is_finite() => {
            Set::finite_values(ty, (*truth == rounded.to_f64()).then_some(rounded))
        }
        Tolerance::Open(least, greatest) => {
            Set::open(Value::from_f64(ty, least), Value::from_f64(ty, greatest), rounded)
        }
        Tolerance::Finite | Tolerance::Unknown => return Err(Doubt::NoBound),
    })
}

/// Everything that `op` may return for any choice of arguments from the sets.
pub fn over_sets(op: &Op, args: &[&Set]) -> Allowed {
    if args.iter().any(|arg| arg.is_unbounded()) {
        return Err(Doubt::NoBound);
    }
    if reads_unknown_nan_bits(op, args) {
        return Err(Doubt::NanBits);
    }
    if let Some(point) = args.iter().map(|arg| arg.only_value()).collect::<Option<Row>>() {
        return at_point(op, &point);
    }
    let points = args.iter().fold(1u128, |points, arg| points.saturating_mul(arg.count()));
    let mut set = Set::empty(op.result);
    if points <= if op.is_exact() { MOST_EXACT_POINTS } else { MOST_COSTLY_POINTS } {
        let choices: Vec<Vec<Value>> = args.iter().map(|arg| arg.values().collect()).collect();
        for point in combinations(&choices) {
            set.include(&at_point(op, &point)?);
        }
    } else if op.monotone {
        let choices: Vec<_> = args.iter().map(|arg| pieces(arg)).collect();
        for cell in combinations(&choices) {
            set.include(&over_cell(op, &cell)?);
        }
    } else {
        return over_range(op, args).ok_or(Doubt::TooWide);
    }
    Ok(set)
}

fn reads_unknown_nan_bits(op: &Op, args: &[&Set]) -> bool {
    match op.role {
        Role::CopySign => args[1].nan == Nan::Any,
        Role::SignBit => args[0].nan == Nan::Any,
        _ => op.family == Family::BitCast && matches!(args[0].nan, Nan::Any | Nan::Signed { .. }),
    }
}

/// Equality is not monotone, but it is decided by whether the sets meet.
fn over_range(op: &Op, args: &[&Set]) -> Option<Set> {
    if !["==", "!="].contains(&op.name.as_str()) {
        return None;
    }
    let unequal = Value::from_rank(Ty::Bool, (op.name == "!=").into());
    let may_be_equal =
        args[0].meets(&if args[1].ty.is_float() { args[1].clone().with_both_zeros() } else { args[1].clone() });
    Some(if may_be_equal {
        Set::between(Value::zero(Ty::Bool), Value::from_rank(Ty::Bool, 1))
    } else {
        Set::computed(unequal)
    })
}

/// Every way to take one item from each list.
pub fn combinations<T: Clone>(choices: &[Vec<T>]) -> impl Iterator<Item = SmallVec<[T; 4]>> {
    (0..choices.iter().map(Vec::len).product::<usize>()).map(|mut index| {
        let pick = |choice: &Vec<T>| {
            let item = choice[index % choice.len()].clone();
            index /= choice.len();
            item
        };
        choices.iter().map(pick).collect()
    })
}

/// The ends of each part of a set that has one sign, with zeros, infinities and NaN apart.
pub fn pieces(set: &Set) -> Vec<Vec<Value>> {
    let (least, greatest) = set.ty.ranks();
    let classes: [Run; 6] =
        [(least, least), (least + 1, -2), (-1, -1), (0, 0), (1, greatest - 1), (greatest, greatest)];
    let ends = |(low, high): Run| {
        let mut inside = set.runs().iter().map(|run| (run.0.max(low), run.1.min(high))).filter(|run| run.0 <= run.1);
        let first = inside.next()?;
        let last = inside.next_back().unwrap_or(first).1;
        let ranks = if first.0 == last { vec![last] } else { vec![first.0, last] };
        Some(ranks.into_iter().map(|rank| Value::from_rank(set.ty, rank)).collect())
    };
    classes.into_iter().filter_map(ends).chain(set.nan_value().map(|nan| vec![nan])).collect()
}

/// A monotone operation takes its extremes at the corners of a cell.
fn over_cell(op: &Op, cell: &[Vec<Value>]) -> Allowed {
    let mut set = Set::empty(op.result);
    for corner in combinations(cell) {
        set.include(&at_point(op, &corner)?);
    }
    // The domain ends inside the cell, so a corner is missing.
    if set.nan != Nan::No && !set.runs().is_empty() {
        return Err(Doubt::TooWide);
    }
    // A corner may be a special case, which is exact while the points beside it are not.
    Ok(match op.bound {
        crate::ops::Bound::Ulp(ulps) if cell.iter().flatten().any(|end| matches!(end.to_f64().abs(), 1.0 | 2.0)) => {
            set.hull().widened(ulps.into())
        }
        _ => set.hull(),
    })
}
