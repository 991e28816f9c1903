//! Which known bug gives a wrong value that a whole kernel showed.

use super::super::compare::{Control, Guilt, Pair};
use super::super::place::Place;
use super::super::slices::{self, MOST_NODES, Placed};
use super::spellings;
use crate::error::Result;
use crate::expr::findings::{pattern, rewrite};
use crate::expr::generate::inputs::cross_product;
use crate::expr::lang::Case;
use crate::expr::oracle::nominal;
use crate::finding::{Finding, Stage};
use crate::number::{Ty, Value};
use indexmap::IndexSet;

/// A slice is tried in these sizes, since a rewrite may need a value to be an input.
const SIZES: [usize; 4] = [2, 4, MOST_NODES, 16];
const MOST_SLICES: usize = 120;
const MOST_VALUES_OF_LEAF: usize = 8;
const MOST_ROWS: usize = 128;

/// What was seen of one wrong word.
pub struct Symptoms<'a> {
    pub pair: Pair<'a>,
    pub guilt: &'a Guilt<'a>,
    /// The numbers among the arguments, and the elements that were read.
    pub inputs: Vec<Value>,
}

/// A register holds a short value with anything above it.
fn is_among(value: Value, words: impl Iterator<Item = u32> + Clone) -> bool {
    let mask = value.ty.mask() as u32;
    (0..value.ty.bytes().div_ceil(4))
        .all(|part| words.clone().any(|it| it & mask == (value.bits >> (32 * part)) as u32))
}

impl Symptoms<'_> {
    /// What a line of the control gave. A line that takes several instructions gives its result last.
    fn values_on(&self, line: Option<usize>, ty: Ty) -> Vec<Value> {
        let words = line.and_then(|it| self.guilt.right_values.get(&it)).map_or(&[][..], |it| it);
        let pairs = words.windows(2).rev().flat_map(|it| [[it[0], it[1]], [it[1], it[0]]]);
        let seen: Vec<u128> = match ty.bytes() {
            _ if ty == Ty::Bool => vec![0, 1],
            8 => pairs.map(|[low, high]| u128::from(low) | u128::from(high) << 32).collect(),
            _ => words.iter().rev().map(|&it| it.into()).collect(),
        };
        let given = self.inputs.iter().filter(|it| it.ty.bytes() == ty.bytes()).map(|it| it.bits).chain([0]);
        let own = IndexSet::<_>::from_iter(seen.into_iter().map(|it| Value::from_bits(ty, it)));
        let all = own.into_iter().take(MOST_VALUES_OF_LEAF / 2).chain(given.map(|it| Value::from_bits(ty, it)));
        IndexSet::<_>::from_iter(all).into_iter().take(MOST_VALUES_OF_LEAF).collect()
    }

    /// The slice at each combination of the values that its leaves may have had, if the control gave its result then.
    fn instances(&self, placed: &Placed, case: &Case) -> Vec<(Case, Value)> {
        let used = Vec::from_iter(case.expr.leaves());
        let of_leaf = |(number, leaf): (usize, &crate::expr::lang::Leaf)| match leaf.value {
            None if used.contains(&number) => {
                self.values_on(placed.leaf_lines.iter().find(|it| it.0 == number).map(|it| it.1), leaf.ty)
            }
            _ => vec![leaf.value_or_zero()],
        };
        let lists = Vec::from_iter(case.leaves.iter().enumerate().map(of_leaf));
        let rows = cross_product(&Vec::from_iter(lists.iter().map(Vec::as_slice)), MOST_ROWS);
        let all_right = self.guilt.right_values.values().flatten().copied();
        let was_given = |right: &Value| right.ty == Ty::Bool || is_among(*right, all_right.clone());
        rows.iter().filter_map(|row| Some((case.at(&row), nominal(&case.expr, &row).filter(was_given)?))).collect()
    }

    /// Whether a rewrite turns what the control computed into what the tested build did.
    fn is_rewritten(&self, bug: &Finding, placed: &Placed, case: &Case) -> bool {
        let fitting = Vec::from_iter(
            bug.curated.rewrites.iter().filter(|it| !pattern::matches(&it.pattern, case, case.expr.nodes()).is_empty()),
        );
        let is_seen = |wrong: Value| wrong.ty == Ty::Bool || is_among(wrong, self.guilt.computed.iter().copied());
        let explains = |(instance, right): &(Case, Value)| {
            fitting
                .iter()
                .flat_map(|it| rewrite::values_under(instance, it))
                .any(|wrong| wrong.bits != right.bits && is_seen(wrong))
        };
        !fitting.is_empty() && self.instances(placed, case).iter().any(explains)
    }

    fn has_sign(&self, bug: &Finding, placed: &Placed, case: &Case) -> bool {
        let shapes = bug.curated.signs.iter().filter_map(|it| it.shape.as_ref().filter(|_| it.constructs.is_empty()));
        shapes.filter(|it| !pattern::matches(it, case, pattern::through_casts(&case.expr)).is_empty()).any(|shape| {
            self.instances(placed, case)
                .iter()
                .any(|(it, _)| rewrite::has_shape(it, shape, pattern::through_casts(&it.expr)))
        })
    }

    /// With the place of the code that it gets wrong, in the control.
    pub fn known_bug<'k>(&self, bugs: &[&'k Finding]) -> Result<Option<(&'k Finding, Place)>> {
        let (control, lines) = (self.pair.control, &self.guilt.lines);
        let is_fit = |bug: &&&Finding| {
            bug.stage == Stage::Undetermined || (bug.stage == Stage::Ptxas) == (self.pair.kind == Control::Assembler)
        };
        let bugs = Vec::from_iter(bugs.iter().filter(is_fit).copied());
        if bugs.is_empty() {
            return Ok(None);
        }
        let nearness = |it: &Placed| {
            it.places
                .iter()
                .filter_map(|&own| lines.iter().position(|line| *line == self.pair.line(control, own)))
                .min()
        };
        let mut all = slices::of(&control.cut.module()?, &control.cut.places, &SIZES);
        all.retain(|it| nearness(it).is_some());
        all.sort_by_cached_key(|it| (nearness(it).map(|it| it > 0), it.places[0].line));
        let cases = Vec::from_iter(
            all.iter().take(MOST_SLICES).flat_map(|it| spellings(it.case()).into_iter().map(move |case| (it, case))),
        );
        let first = |test: fn(&Self, &Finding, &Placed, &Case) -> bool| {
            cases.iter().find_map(|(placed, case)| {
                Some((*bugs.iter().find(|bug| test(self, bug, placed, case))?, placed.places[0]))
            })
        };
        Ok(first(Symptoms::is_rewritten).or_else(|| first(Symptoms::has_sign)))
    }
}
