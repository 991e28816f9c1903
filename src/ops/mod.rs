//! The table of operations. The parser, the generators, the oracle and `cufold ops` all read it.

mod complex;
mod composite;
mod elementary;
mod exact;
mod float128;
mod float_pairs;
mod formula;
mod gap;
mod group;
mod half;
mod half_conversions;
mod half_corrections;
mod half_pairs;
mod helpers;
mod integer;
mod intrinsics;
mod least_arch;
mod operators;
mod ptx;
pub mod real;
mod row;
mod simd;
pub mod sources;
mod special_cases;
mod tiny;

pub use formula::Formula;
pub use gap::{Gap, Readings};
pub use group::Group;
pub use least_arch::LeastArch;
pub use ptx::{
    AsmCall, EXTRA_BITS, Instruction, among_ordinary_code, computes_in_16_bits, shows_extra_bits, with_predicate,
    without_predicate,
};
pub use row::{Bound, Domain, Family, Op, Reference, Role, Syntax, Tolerance, Wrapper};
pub use special_cases::{Outcome, Special};

use crate::error::{Error, Result};
use crate::number::Ty;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use wildmatch::WildMatch;

static TABLE: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let parts = [exact::rows, operators::rows, elementary::rows, intrinsics::rows, integer::rows, simd::rows];
    let built_in: Vec<Op> = parts.iter().flat_map(|rows| rows()).chain(integer::byte_swaps()).collect();
    let further = [half::rows, tiny::rows, complex::rows, float128::rows].map(|rows| rows(&BaseOps(&built_in)));
    // The inputs of a generated case depend on the places of its rows. So later rows go last.
    let newest = [ptx::rows_from_sm_100(), float_pairs::rows(&BaseOps(&built_in)), ptx::pair_moves()].concat();
    let rows = built_in.into_iter().chain(further.into_iter().flatten()).chain(ptx::rows()).chain(newest);
    rows.zip(0..).map(|(op, id)| Op { id, ..op }).collect()
});

static HELPERS: LazyLock<Vec<Op>> =
    LazyLock::new(|| helpers::rows().into_iter().zip(TABLE.len()..).map(|(op, id)| Op { id, ..op }).collect());

/// Rows that further rows are made from.
struct BaseOps<'a>(&'a [Op]);

impl BaseOps<'_> {
    fn named(&self, name: &str) -> &Op {
        self.0.iter().find(|op| op.name == name).unwrap_or_else(|| panic!("no row for {name}"))
    }

    /// The row of that spelling whose last parameter is a double, for another type.
    fn like(&self, name: &str, arity: usize, ty: Ty) -> Op {
        let is_meant = |op: &&Op| op.name == name && op.params.len() == arity && op.params.contains(&Ty::F64);
        self.0.iter().find(is_meant).unwrap_or_else(|| panic!("no row for {name}")).retyped(Ty::F64, ty)
    }
}

pub fn all() -> &'static [Op] {
    &TABLE
}

/// The table, and then the helper templates that only pasted code has. An operation's id is its place here.
pub fn with_helpers() -> impl Iterator<Item = &'static Op> + Clone {
    TABLE.iter().chain(HELPERS.iter())
}

pub fn with_id(id: usize) -> &'static Op {
    TABLE.get(id).unwrap_or_else(|| &HELPERS[id - TABLE.len()])
}

/// The rows with this spelling, one for each signature.
pub fn spelled(name: &str) -> impl Iterator<Item = &'static Op> + use<> {
    static INDEX: LazyLock<FxHashMap<&str, Vec<&Op>>> = LazyLock::new(|| {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        with_helpers().for_each(|op| index.entry(op.name.as_str()).or_default().push(op));
        index
    });
    INDEX.get(name).into_iter().flatten().copied()
}

/// A row that the code names, so it must exist.
pub fn row(name: &str, params: &[Ty]) -> &'static Op {
    spelled(name).find(|op| op.params == params).unwrap_or_else(|| panic!("no row for {name}{params:?}"))
}

/// `None` when the types are the same, or there is no conversion between them.
pub fn cast(from: Ty, to: Ty) -> Option<&'static Op> {
    spelled(&format!("({to})")).find(|op| op.params[0] == from)
}

/// The rows that give the same bits in another type, in order. An integer may also be cut, or extended by its own sign.
pub fn reinterpretation(from: Ty, to: Ty) -> Option<Vec<&'static Op>> {
    static BIT_CASTS: LazyLock<Vec<&Op>> = LazyLock::new(|| {
        let keeps_all = |op: &&Op| op.params.len() == 1 && op.params[0].width() == op.result.width();
        all().iter().filter(|op| op.family == Family::BitCast).filter(keeps_all).collect()
    });
    let is_like = |one: Ty, other: Ty| one == other || (one.is_integer() && other.is_integer());
    if is_like(from, to) {
        return Some(cast(from, to).into_iter().collect());
    }
    let op = *BIT_CASTS.iter().find(|op| is_like(op.params[0], from) && is_like(op.result, to))?;
    Some([cast(from, op.params[0]), Some(op), cast(op.result, to)].into_iter().flatten().collect())
}

pub fn fma(ty: Ty) -> &'static Op {
    let mut named = ["fmaf", "fma", "__hfma", "__nv_fp128_fma"].into_iter().flat_map(spelled);
    named.find(|op| op.result == ty).unwrap_or_else(|| panic!("no fma for {ty}"))
}

/// An operator or a family means the built-in types, unless a group stands before it, as in `half:+`.
fn matches(pattern: &str, op: &Op) -> bool {
    let named = pattern.split_once(':').filter(|(group, rest)| Group::is_name(group) && !rest.starts_with(':'));
    let (is_in_group, pattern) = match named {
        Some((group, _)) if op.group.name() != group => return false,
        Some((_, rest)) => (true, rest),
        None => (op.group == Group::BuiltIn, pattern),
    };
    let is_reached = is_in_group || op.syntax == Syntax::Call;
    // `*` and `?:` are operators before they are wildcards.
    if spelled(pattern).next().is_some() {
        return is_reached
            && (op.name == pattern || op.function() == pattern || (named.is_some() && op.alias == Some(pattern)));
    }
    let wildcard = WildMatch::new(pattern);
    (is_reached && (wildcard.matches(&op.name) || wildcard.matches(op.function())))
        || (is_in_group && op.family.name() == pattern)
        || op.group.name() == pattern
}

/// The rows that `--ops` asks for: by spelling, family, group or wildcard. No patterns mean every row.
pub fn select(patterns: &[String]) -> Result<Vec<&'static Op>> {
    let mut chosen = vec![patterns.is_empty(); all().len()];
    for pattern in patterns.iter().map(|pattern| pattern.trim()) {
        let rows: Vec<_> = all().iter().filter(|op| matches(pattern, op)).collect();
        if rows.is_empty() {
            return Err(Error::Input(format!("no operation matches `{pattern}`; `cufold ops` lists them")));
        }
        rows.iter().for_each(|op| chosen[op.id] = true);
    }
    Ok(all().iter().filter(|op| chosen[op.id]).collect())
}

/// As [`select`], but the PTX instructions only if a pattern asks for them. They would make a sweep twice as long.
pub fn select_for_sweep(patterns: &[String]) -> Result<Vec<&'static Op>> {
    Ok(select(patterns)?.into_iter().filter(|op| !patterns.is_empty() || op.group != Group::Ptx).collect())
}
