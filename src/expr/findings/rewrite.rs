//! Applies a known bug's rewrite to an expression.

use super::pattern::{IT, Match, matches};
use crate::cxx::Form;
use crate::expr::lang::{Binding, Case, Declaration, Expr, Leaf, Ty, Value, cast, parse};
use crate::expr::oracle::nominal;
use crate::finding::{ExpressionText, Pattern, Rewrite};
use crate::ops::{self, Reference};

/// `it_without_sat_ftz` is `it`, where each operation has neither word in its name.
const WITHOUT: &str = "it_without_";

/// The value of a case without open leaves, for each of [`rewritten`].
pub fn values_under(case: &Case, rewrite: &Rewrite) -> Vec<Value> {
    let (trees, leaves) = rewritten(case, rewrite);
    let row = Vec::from_iter(leaves.iter().map(Leaf::value_or_zero));
    trees.iter().filter_map(|tree| nominal(tree, &row)).collect()
}

/// The tree with the rewrite applied in each place alone, and in all at once. Their leaves start with the case's.
pub fn rewritten(case: &Case, rewrite: &Rewrite) -> (Vec<Expr>, Vec<Leaf>) {
    let mut leaves = case.leaves.clone();
    let found = matches(&rewrite.pattern, case, case.expr.nodes());
    let changes = Vec::from_iter(found.iter().filter_map(|it| change(rewrite, it, &mut leaves)));
    let applied = |changes: &[(&Expr, Expr)]| {
        let new = |node: &Expr| changes.iter().find(|(old, _)| std::ptr::eq(*old, node)).map(|(_, new)| new.clone());
        cast(with_operands_converted(&case.expr.rewritten(&mut |node| new(node)))?, case.expr.ty())
    };
    let trees = changes.chunks(1).chain((changes.len() > 1).then_some(&changes[..])).filter_map(applied).collect();
    (trees, leaves)
}

/// Whether the pattern has one of `roots` as its root, with values for which its `when` is known to hold.
pub fn has_shape<'a>(case: &'a Case, shape: &'a Pattern, roots: impl Iterator<Item = &'a Expr>) -> bool {
    let mut leaves = case.leaves.clone();
    let mut holds = |when, bound| truth(&written_out(when, bound, &mut leaves)?, &leaves);
    matches(shape, case, roots).iter().any(|it| shape.when.as_ref().is_none_or(|when| holds(when, it) == Some(true)))
}

/// A node, and what stands for it. A `when` that depends on open leaves becomes a choice.
fn change<'a>(rewrite: &Rewrite, bound: &Match<'a>, leaves: &mut Vec<Leaf>) -> Option<(&'a Expr, Expr)> {
    let (old, new) = (bound.get(IT)?, written_out(&rewrite.to, bound, leaves)?);
    let is_kept = rewrite.keeps_type && old.ty().is_integer() && new.ty().is_integer();
    let new = if is_kept { new } else { cast(new, old.ty())? };
    let Some(when) = &rewrite.pattern.when else { return Some((old, new)) };
    let test = cast(written_out(when, bound, leaves)?, Ty::Bool)?;
    if test.leaves().all(|leaf| leaves[leaf].value.is_some()) {
        return truth(&test, leaves)?.then_some((old, new));
    }
    Some((old, Expr::Apply(ops::spelled("?:").find(|op| op.result == old.ty())?, vec![test, new, old.clone()])))
}

/// `None` if it depends on an open leaf, or is undefined.
fn truth(test: &Expr, leaves: &[Leaf]) -> Option<bool> {
    test.leaves().try_for_each(|leaf| leaves[leaf].value.map(drop))?;
    nominal(test, &Vec::from_iter(leaves.iter().map(Leaf::value_or_zero))).map(|it| !it.is_zero())
}

/// The text as a tree with the subtrees that its names stand for. `None` if their types do not fit it.
fn written_out(text: &ExpressionText, bound: &Match, leaves: &mut Vec<Leaf>) -> Option<Expr> {
    let subtree = |name: &str| match name.strip_prefix(WITHOUT) {
        Some(words) => Some(without(bound.get(IT)?, &Vec::from_iter(words.split('_')))),
        None => bound.get(name).cloned(),
    };
    let declared = |name: &str| Some(Declaration::new(name.into(), Leaf::open(subtree(name)?.ty(), Binding::Memory)));
    let tree = text.tree();
    let names = tree.nodes().filter(|it| it.form == Form::Name);
    let parsed = parse(text.as_str(), &Vec::from_iter(names.filter_map(|it| declared(it.text())))).ok()?;
    Some(parsed.case.expr.rewritten(&mut |node| {
        let leaf = node.leaf()?;
        parsed.names[leaf].as_deref().and_then(subtree).or_else(|| Some(parsed.case.leaves[leaf].added_to(leaves)))
    }))
}

fn without(node: &Expr, words: &[&str]) -> Expr {
    let Expr::Apply(op, args) = node else { return node.clone() };
    let name = Vec::from_iter(op.name.split('_').filter(|word| !words.contains(word))).join("_");
    let plainer = ops::spelled(&name).find(|it| name != op.name && it.params == op.params && it.result == op.result);
    Expr::Apply(plainer.unwrap_or(op), args.iter().map(|arg| without(arg, words)).collect())
}

/// An operation on whole numbers takes an integer of any type as it is, and so does a cast.
fn with_operands_converted(node: &Expr) -> Option<Expr> {
    let Expr::Apply(op, args) = node else { return Some(node.clone()) };
    let operand = |(arg, &ty): (&Expr, &Ty)| match (with_operands_converted(arg)?, &op.reference) {
        (arg, Reference::Integer(_)) => Some(arg),
        (arg, _) if op.syntax == ops::Syntax::Cast => Some(arg),
        (arg, _) => cast(arg, ty),
    };
    Some(Expr::Apply(op, args.iter().zip(&op.params).map(operand).collect::<Option<_>>()?))
}
