//! Chooses the rows that a case's open leaves range over.

use super::edges::{self, around, distinct};
use super::limits;
use crate::expr::lang::{Binding, Case, Row, Rows, Trial, Ty, Value, Values};
use crate::ops::{Domain, Family, Group, Op, Reference};
use fastrand::Rng;
use std::hash::BuildHasher;

/// Rows for a case of exact operations. They cost a microsecond each, against milliseconds for compiling it.
const CHEAP_ROWS: usize = 600;
const ROUTINE_ROWS: usize = 200;
const SPECIAL_FUNCTION_ROWS: usize = 48;
/// A kernel parameter needs a launch for each row.
const PARAMETER_ROWS: usize = 40;
/// How often to try for a row that puts an inner value on a limit. The reference for floats is the slower.
const INTEGER_LIMIT_TRIES: usize = 72;
const FLOAT_LIMIT_TRIES: usize = 24;

pub fn row_budget(case: &Case) -> usize {
    let rows = |op: &Op| match op.family {
        Family::Special => SPECIAL_FUNCTION_ROWS,
        _ if op.group == Group::Complex && !op.is_exact() => SPECIAL_FUNCTION_ROWS,
        _ if matches!(op.reference, Reference::Composed(_)) => ROUTINE_ROWS / 2,
        _ if op.is_exact() => CHEAP_ROWS,
        _ => ROUTINE_ROWS,
    };
    let most = if case.uses(Binding::Parameter) { PARAMETER_ROWS } else { CHEAP_ROWS };
    case.expr.ops().map(rows).fold(most, usize::min)
}

/// The operations and parameters that take a leaf directly.
pub fn uses(case: &Case, leaf: usize) -> Vec<(&'static Op, usize)> {
    let direct =
        case.expr.nodes().flat_map(|node| node.args().iter().zip(0..).map(move |(arg, param)| (node, arg, param)));
    direct
        .filter(|(_, arg, _)| arg.leaf() == Some(leaf))
        .filter_map(|(node, _, param)| Some((node.op()?, param)))
        .collect()
}

/// The values to try for a leaf, and whether it must keep to them.
pub fn candidates(case: &Case, leaf: usize) -> (&'static [Value], bool) {
    let uses = uses(case, leaf);
    let closed = uses.iter().find(|(op, param)| matches!(op.domains[*param], Domain::Only(_)));
    let own = closed.or(uses.iter().find(|(op, param)| op.domains[*param] != Domain::Any)).or(uses.first());
    (own.map_or(edges::of_type(case.leaves[leaf].ty), |&(op, param)| edges::of_param(op, param)), closed.is_some())
}

/// How many values to take from the front of each list, for a cross product of at most `budget`.
pub fn shares(lengths: &[usize], budget: usize) -> Vec<usize> {
    let mut taken = vec![1; lengths.len()];
    loop {
        let product: usize = taken.iter().product();
        let growable =
            (0..taken.len()).filter(|&i| taken[i] < lengths[i] && product / taken[i] * (taken[i] + 1) <= budget);
        match growable.min_by_key(|&i| taken[i]) {
            Some(index) => taken[index] += 1,
            None => return taken,
        }
    }
}

/// The cross product of the leading values of each list, within a budget.
pub fn cross_product(lists: &[&[Value]], budget: usize) -> Rows {
    let taken = shares(&lists.iter().map(|list| list.len()).collect::<Vec<_>>(), budget);
    let (count, mut run) = (taken.iter().product(), 1);
    // The first column changes with every row, and each further one when those before it have come round.
    let column = |(list, &taken): (&&[Value], &usize)| {
        let (own_run, mut column) = (run, Values::with_capacity(list[0].ty, count));
        run *= taken;
        for &value in list[..taken].iter().cycle().take(count / own_run) {
            (0..own_run).for_each(|_| column.push(value));
        }
        column
    };
    Rows::from_columns(lists.iter().zip(&taken).map(column).collect(), count)
}

/// Every magnitude is about as likely as any other, with a bias towards those that programs use.
pub fn random_value(ty: Ty, rng: &mut Rng) -> Value {
    if let Some(lane) = ty.lane() {
        return Value::pair(ty, [(); 2].map(|()| random_value(lane, rng)));
    } else if ty.is_tiny() {
        return edges::of_type(ty)[rng.usize(..edges::of_type(ty).len())];
    }
    let bits = if ty == Ty::F128 { rng.u128(..) } else { rng.u64(..).into() };
    let magnitude = match (ty.is_float(), rng.u8(..4)) {
        (_, 0) if ty != Ty::Bool => return Value::from_bits(ty, bits),
        (true, 1) if rng.u8(..8) == 0 => {
            let width = ty.width().max(64);
            Value::from_bits(ty, bits >> rng.u32(width + 1 - ty.precision()..width))
        }
        (true, 1) => Value::from_f64(ty, f64::from(rng.u32(..64)) / 4.0),
        (true, wide) => {
            let exponent = if wide == 2 { rng.i32(-4..8) } else { rng.i32(-40..70) };
            Value::from_f64(ty, (1.0 + rng.f64()) * 2f64.powi(exponent))
        }
        (false, _) if ty == Ty::Bool => return Value::from_bits(ty, bits & 1),
        (false, 1) => Value::from_bits(ty, (1u128 << rng.u32(..ty.width())).wrapping_sub(bits & 1)),
        (false, _) => Value::from_bits(ty, (bits & ty.mask()) >> rng.u32(..ty.width())),
    };
    if rng.u8(..3) == 0 { magnitude.negated() } else { magnitude }
}

/// For a function of one 16-bit or 8-bit number, or of a pair of them: that number's type. The built-in types have no
/// such functions but casts, which their edge values cover.
pub fn exhaustible_lane(op: &Op) -> Option<Ty> {
    let ([ty], true) = (&op.params[..], op.group != Group::BuiltIn) else { return None };
    Some(ty.lane().unwrap_or(*ty)).filter(|lane| lane.bytes() <= 2 && *lane != Ty::Bool)
}

/// Every input of such a function, in each lane. The edge values come first and the rest are scattered, since an
/// interpreter may not get to the last.
pub fn every_input(op: &Op) -> Option<Rows> {
    let (lane, ty) = (exhaustible_lane(op)?, op.params[0]);
    // An odd multiple takes the second lane through every value too, in another order.
    let value = |bits: u128| Value::from_bits(ty, bits | (bits * 40_503 + 1) << lane.width());
    let first: indexmap::IndexSet<u128> = edges::of_type(lane).iter().map(|it| it.bits).collect();
    let rest = (0..=lane.mask()).map(|it| (it * 25_033) & lane.mask()).filter(|it| !first.contains(it));
    Some(
        first
            .iter()
            .copied()
            .chain(rest)
            .map(value)
            .filter(|it| it.is_encoded())
            .map(|it| Row::from_elem(it, 1))
            .collect(),
    )
}

/// The case with its [`rows_with_limits`].
pub fn fill(case: Case) -> Trial {
    Trial { rows: rows_with_limits(&case), case }
}

/// The inputs of a case: the cross product of the likeliest edges, then a sample of rarer and random values.
/// The same case always gets the same rows.
pub fn rows(case: &Case) -> Rows {
    if case.is_fixed() {
        return Rows::from_iter([case.row()]);
    }
    let constants = distinct(case.leaves.iter().filter_map(|leaf| leaf.value));
    let mut closed = vec![true; case.leaves.len()];
    let mut lists: Vec<Vec<Value>> = Vec::new();
    for (index, leaf) in case.leaves.iter().enumerate() {
        let Some((edges, is_closed)) = leaf.value.is_none().then(|| candidates(case, index)) else {
            lists.push(vec![leaf.value_or_zero()]);
            continue;
        };
        // A rewrite around a constant tends to go wrong at that constant.
        let near = constants
            .iter()
            .filter(|_| !is_closed)
            .filter_map(|constant| constant.exactly_as(leaf.ty))
            .flat_map(around);
        let (first, rest) = edges.split_at(edges.len().min(7));
        let mut list = distinct(first.iter().copied().chain(near));
        let added = list[first.len()..].to_vec();
        list.reserve_exact(rest.len());
        list.extend(rest.iter().filter(|edge| !added.contains(edge)));
        lists.push(list);
        closed[index] = is_closed || leaf.ty == Ty::Bool;
    }
    let budget = row_budget(case);
    let mut rows = cross_product(&lists.iter().map(Vec::as_slice).collect::<Vec<_>>(), budget * 2 / 3);
    if closed.contains(&false) {
        let mut rng = Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(case.to_string()));
        rows.extend((0..budget / 3).map(|_| sampled_row(&lists, &closed, &mut rng)));
    }
    rows
}

/// The inputs of a generated case: its [`rows`], and further ones that put its inner values on their limits.
pub fn rows_with_limits(case: &Case) -> Rows {
    let mut rows = rows(case);
    if !case.is_fixed() {
        let tries =
            if case.expr.has_floats() { FLOAT_LIMIT_TRIES } else { INTEGER_LIMIT_TRIES }.min(row_budget(case) / 2);
        let mut rng = Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(case));
        rows.extend(limits::rows(case, &rows, tries, &mut rng));
    }
    rows
}

fn sampled_row(lists: &[Vec<Value>], closed: &[bool], rng: &mut Rng) -> Row {
    let mut row = Row::new();
    for (list, &is_closed) in lists.iter().zip(closed) {
        let edge = list[rng.usize(..list.len())];
        let earlier = row.iter().rev().find(|value| value.ty == edge.ty).copied();
        row.push(match rng.u8(..8) {
            _ if is_closed => edge,
            0..=2 => random_value(edge.ty, rng),
            3 => earlier.and_then(|value| value.stepped(rng.i128(-1..=1))).unwrap_or(edge),
            _ => edge,
        });
    }
    row
}
