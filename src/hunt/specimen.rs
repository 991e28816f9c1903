//! A case on one input, with the neighbours that it needs in order to fail; and the simpler ones to try instead.

use super::observe_each;
use crate::cuda::{Backend, Build, Kernel, Outcome};
use crate::error::Result;
use crate::generate::{edges, inputs};
use crate::lang::{Binding, Case, Expr, Leaf, Trial, Value};
use crate::oracle::{Flags, Judgement, Subject};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specimen {
    pub before: Vec<Case>,
    pub case: Case,
    pub after: Vec<Case>,
}

impl Specimen {
    pub fn alone(case: Case) -> Specimen {
        Specimen { before: Vec::new(), case, after: Vec::new() }
    }

    pub fn kernel(&self) -> Vec<Trial> {
        self.before.iter().chain([&self.case]).chain(&self.after).cloned().map(Trial::single).collect()
    }

    /// For each specimen, its own outcome in each build. Each has a kernel to itself.
    pub fn observe_all(backend: &dyn Backend, specimens: &[&Specimen], builds: &[Build]) -> Result<Vec<Vec<Outcome>>> {
        let trials: Vec<Vec<Trial>> = specimens.iter().map(|specimen| specimen.kernel()).collect();
        let outcomes = observe_each(backend, &trials.iter().map(Vec::as_slice).collect::<Vec<Kernel>>(), builds)?;
        let mut start = 0;
        let own = |(specimen, kernel): (&&Specimen, &Vec<Trial>)| {
            let place = start + specimen.before.len();
            start += kernel.len();
            outcomes.iter().map(|build| build[place].clone()).collect()
        };
        Ok(specimens.iter().zip(&trials).map(own).collect())
    }

    /// The value in an outcome, if it is a violation.
    pub fn wrong_value(&self, outcome: &Outcome, flags: Flags) -> Option<Value> {
        let value = outcome.as_ref().ok()?.values[0];
        (Subject::new(&self.case, &self.case.row(), flags).judge(value) == Judgement::Violation).then_some(value)
    }

    /// What shrinking lowers: neighbours, operations, contrived bindings, then intricate values.
    fn size(&self) -> (usize, usize, usize, usize) {
        let leaves = &self.case.leaves;
        let bindings = leaves.iter().map(|leaf| leaf.binding as usize).sum();
        let values = leaves.iter().map(|leaf| intricacy(leaf.value_or_zero())).sum();
        (self.before.len() + self.after.len(), self.case.expr.ops().count(), bindings, values)
    }

    /// Those of `candidates` that are smaller and can still be violated, smallest first.
    fn smaller(&self, mut candidates: Vec<Specimen>, flags: Flags) -> Vec<Specimen> {
        candidates
            .retain(|it| it.size() < self.size() && Subject::new(&it.case, &it.case.row(), flags).widest().is_ok());
        candidates.sort_by_cached_key(Specimen::size);
        candidates.dedup();
        candidates
    }

    fn with_case(&self, case: Case) -> Specimen {
        Specimen { case, ..self.clone() }
    }

    pub fn simpler_structures(&self, flags: Flags) -> Vec<Specimen> {
        let cases = [simpler_trees(&self.case, flags), plainer_bindings(&self.case)].concat();
        self.smaller(
            cases.into_iter().map(|case| self.with_case(case)).chain(self.with_fewer_neighbours()).collect(),
            flags,
        )
    }

    fn with_fewer_neighbours(&self) -> Vec<Specimen> {
        let count = self.before.len() + self.after.len();
        let keeping = |keep: &dyn Fn(usize) -> bool| {
            let kept = |cases: &[Case], first: usize| {
                cases.iter().zip(first..).filter(|(_, i)| keep(*i)).map(|(case, _)| case.clone()).collect()
            };
            Specimen {
                before: kept(&self.before, 0),
                case: self.case.clone(),
                after: kept(&self.after, self.before.len()),
            }
        };
        let each = (0..count).flat_map(|one| {
            [keeping(&|i| i == one), keeping(&|i| i != one), keeping(&|i| i < one), keeping(&|i| i > one)]
        });
        each.collect()
    }

    pub fn simpler_values(&self, flags: Flags) -> Vec<Specimen> {
        let mut candidates = Vec::new();
        for (index, leaf) in self.case.leaves.iter().enumerate() {
            let value = leaf.value_or_zero();
            let rounder = (1..value.ty.width())
                .step_by(3)
                .map(|cleared| Value::from_bits(value.ty, value.bits >> cleared << cleared));
            let values = match inputs::candidates(&self.case, index) {
                (only, true) => only.to_vec(),
                _ => edges::distinct(edges::special(value.ty).iter().copied().chain([value.negated()]).chain(rounder)),
            };
            candidates.extend(
                values
                    .into_iter()
                    .map(|value| self.with_case(self.case.with_leaf(index, Leaf::fixed(value, leaf.binding)))),
            );
        }
        self.smaller(candidates, flags)
    }
}

fn intricacy(value: Value) -> usize {
    let length = || value.exact_text().len() + usize::from(value.is_negative());
    edges::special(value.ty).iter().position(|&special| special == value).unwrap_or_else(|| 20 + 2 * length())
}

/// The values that a subtree may have had: the correctly rounded one, and any zero or NaN that it is allowed.
fn stand_ins(case: &Case, node: &Expr, flags: Flags) -> Vec<Value> {
    let part = Case::new(node, &case.leaves);
    let row = part.row();
    let subject = Subject::new(&part, &row, flags);
    let (allowed, specials) = (subject.widest(), edges::special(node.ty()).iter().copied());
    let others = specials
        .filter(|&value| (value.is_nan() || value.is_zero()) && allowed.as_ref().is_ok_and(|set| set.contains(value)));
    edges::distinct(subject.nominal().into_iter().chain(others))
}

fn simpler_trees(case: &Case, flags: Flags) -> Vec<Case> {
    let mut cases = Vec::new();
    for (node, is_root) in case.expr.nodes().filter(|node| node.op().is_some()).zip((0..).map(|index| index == 0)) {
        let hoisted = node.nodes().skip(1).filter(|inner| inner.ty() == node.ty());
        cases.extend(hoisted.map(|inner| Case::new(&case.expr.replaced(node, inner), &case.leaves)));
        if !is_root {
            cases.push(Case::new(node, &case.leaves));
            let as_leaf = |value| {
                [Binding::Memory, Binding::Literal]
                    .map(|binding| case.with_node_as_leaf(node, Leaf::fixed(value, binding)))
            };
            cases.extend(stand_ins(case, node, flags).into_iter().flat_map(as_leaf));
        }
    }
    cases
}

fn plainer_bindings(case: &Case) -> Vec<Case> {
    let rebound = |binding: &dyn Fn(usize, Binding) -> Binding| Case {
        expr: case.expr.clone(),
        leaves: case
            .leaves
            .iter()
            .zip(0..)
            .map(|(leaf, index)| Leaf { binding: binding(index, leaf.binding), ..*leaf })
            .collect(),
    };
    let plain = |old: Binding| if old.is_constant() { Binding::Literal } else { Binding::Memory };
    let mut cases = vec![rebound(&|_, _| Binding::Memory), rebound(&|_, old| plain(old))];
    // Equal literals may matter only in being equal, as one variable used twice is.
    for value in edges::distinct(case.row()) {
        let leaves = [case.leaves.as_slice(), &[Leaf::fixed(value, Binding::Memory)]].concat();
        let mut merged = |node: &Expr| {
            (case.leaves[node.leaf()?].value == Some(value)).then_some(Expr::Leaf(case.leaves.len(), value.ty))
        };
        cases.push(Case::new(&case.expr.rewritten(&mut merged), &leaves));
    }
    for one in 0..case.leaves.len() {
        cases.extend(
            [Binding::Memory, Binding::Literal].map(|new| rebound(&|index, old| if index == one { new } else { old })),
        );
    }
    cases
}
