//! Rows that are defined by others: lane by lane, or as one operation after another.

use super::{Bound, Op, Reference};
use crate::number::{Ty, Value};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone)]
pub enum Formula {
    /// Counts through the lanes of all the arguments.
    Input(usize),
    Call(Step, Vec<Formula>),
}

/// A scalar operation that is no row of the table.
#[derive(Clone)]
pub struct Step(pub Arc<Op>);

impl Step {
    pub(super) fn new(op: Op) -> Step {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1 << 20);
        Step(Arc::new(Op { id: NEXT_ID.fetch_add(1, Relaxed), ..op }))
    }

    pub(super) fn of(&self, args: impl IntoIterator<Item = Formula>) -> Formula {
        Formula::Call(self.clone(), args.into_iter().collect())
    }

    pub(super) fn on(&self, inputs: impl IntoIterator<Item = usize>) -> Formula {
        self.of(inputs.into_iter().map(Formula::Input))
    }
}

impl Formula {
    pub fn evaluate(&self, inputs: &[Value], apply: &impl Fn(&Op, &[Value]) -> Option<Value>) -> Option<Value> {
        match self {
            Formula::Input(index) => Some(inputs[*index]),
            Formula::Call(step, args) => {
                let args = args.iter().map(|arg| arg.evaluate(inputs, apply));
                apply(&step.0, &args.collect::<Option<SmallVec<[Value; 4]>>>()?)
            }
        }
    }

    /// With another formula in place of each input.
    fn fed(&self, input: &impl Fn(usize) -> Formula) -> Formula {
        match self {
            Formula::Input(index) => input(*index),
            Formula::Call(step, args) => step.of(args.iter().map(|arg| arg.fed(input))),
        }
    }
}

impl Op {
    /// A row like this one in all but its signature and its definition.
    pub(super) fn composed(&self, params: &[Ty], result: Ty, formulas: impl IntoIterator<Item = Formula>) -> Op {
        let plain = Op::new(self.name.clone(), params, result, Reference::Composed(formulas.into_iter().collect()));
        let Op { syntax, family, concept, bound, source, since, least_arch, .. } = *self;
        let domains = if self.domains.len() == params.len() { self.domains.clone() } else { plain.domains.clone() };
        Op { syntax, family, concept, bound, source, since, least_arch, domains, modes: self.modes.clone(), ..plain }
    }

    /// A row that only moves lanes.
    pub(super) fn shuffle(name: &str, params: &[Ty], result: Ty, inputs: &[usize]) -> Op {
        let formulas = inputs.iter().map(|&input| Formula::Input(input)).collect();
        Op { bound: Bound::Exact, ..Op::new(name, params, result, Reference::Composed(formulas)) }
            .kind(super::Family::BitCast, "lanes")
    }

    /// This scalar row as a formula of its arguments.
    pub(super) fn formula(&self) -> Formula {
        match &self.reference {
            Reference::Composed(formulas) => formulas[0].clone(),
            _ => Step::new(self.clone()).on(0..self.params.len()),
        }
    }

    /// This scalar row on each lane of pairs.
    pub(super) fn on_lanes(&self) -> [Formula; 2] {
        let formula = self.formula();
        [0, 1].map(|lane| formula.fed(&|param| Formula::Input(2 * param + lane)))
    }

    /// `?:` on pairs, from the same on their lanes.
    pub(super) fn choosing(&self, pair: Ty) -> Op {
        let select = Step::new(self.clone());
        self.composed(&[Ty::Bool, pair, pair], pair, [select.on([0, 1, 3]), select.on([0, 2, 4])])
    }
}
