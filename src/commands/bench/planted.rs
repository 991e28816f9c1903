//! A runner with a fault in it: it changes cases on their way to the real nvcc.

use crate::error::Result;
use crate::expr::emit::{KernelFile, stored};
use crate::expr::lang::{Case, Expr, Leaf, Trial, parse, parse_declarations};
use crate::run::{Obtained, Runner, Unit};
use crate::toolchain::{Build, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Fold,
    Runtime,
    Debug,
}

pub struct Fault {
    pub name: &'static str,
    pub occasion: Occasion,
    pattern: Case,
    /// For each leaf of the pattern: whether it is a variable, and so matches a subtree.
    is_variable: Vec<bool>,
    replacement: Case,
    /// For each leaf of the replacement, the pattern's leaf that it stands for.
    origins: Vec<Option<usize>>,
}

impl Fault {
    /// Reads a line of `faults.tsv`.
    pub fn parse(line: &'static str) -> Option<Fault> {
        let [name, occasion, variables, pattern, replacement] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let occasions = [("fold", Occasion::Fold), ("runtime", Occasion::Runtime), ("debug", Occasion::Debug)];
        let declared = parse_declarations(&[variables]).ok()?;
        let (pattern, replacement) = (parse(pattern, &declared).ok()?, parse(replacement, &declared).ok()?);
        let origin = |name: &Option<String>| pattern.names.iter().position(|own| own.is_some() && own == name);
        (pattern.case.expr.ty() == replacement.case.expr.ty()).then_some(Fault {
            name,
            occasion: occasions.iter().find(|(word, _)| *word == occasion)?.1,
            is_variable: pattern.names.iter().map(Option::is_some).collect(),
            origins: replacement.names.iter().map(origin).collect(),
            pattern: pattern.case,
            replacement: replacement.case,
        })
    }

    fn bind<'a>(&self, pattern: &Expr, node: &'a Expr, case: &Case, bound: &mut [Option<&'a Expr>]) -> bool {
        match (pattern, node) {
            (Expr::Leaf(index, _), _) if self.is_variable[*index] => {
                (!self.pattern.leaves[*index].binding.is_constant() || case.is_constant(node))
                    && *bound[*index].get_or_insert(node) == node
            }
            (Expr::Leaf(index, _), Expr::Leaf(own, _)) => {
                case.is_constant(node) && case.leaves[*own].value == self.pattern.leaves[*index].value
            }
            (Expr::Apply(wanted, parts), Expr::Apply(op, args)) => {
                wanted == op && parts.iter().zip(args).all(|(part, arg)| self.bind(part, arg, case, bound))
            }
            _ => false,
        }
    }

    /// The case as the fault leaves it, if it strikes there. The replacement's literals become further leaves.
    pub fn strike(&self, case: &Case) -> Option<Case> {
        let mut leaves = case.leaves.clone();
        let expr = case.expr.rewritten(&mut |node| {
            let mut bound = vec![None; self.pattern.leaves.len()];
            let is_occasion =
                || self.occasion == Occasion::Debug || case.is_constant(node) == (self.occasion == Occasion::Fold);
            if node.op() != self.pattern.expr.op()
                || !self.bind(&self.pattern.expr, node, case, &mut bound)
                || !is_occasion()
            {
                return None;
            }
            Some(self.replacement.expr.rewritten(&mut |part| {
                let index = part.leaf()?;
                let subtree = self.origins[index].and_then(|origin| bound[origin].cloned());
                subtree.or_else(|| Some(self.replacement.leaves[index].added_to(&mut leaves)))
            }))
        });
        (expr != case.expr).then_some(Case { expr, leaves })
    }
}

pub struct Planted<'a> {
    pub real: &'a dyn Runner,
    pub fault: &'a Fault,
}

impl Runner for Planted<'_> {
    fn target(&self) -> &Target {
        self.real.target()
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        if (build == Build::DEBUG) != (self.fault.occasion == Occasion::Debug) {
            return self.real.run(unit, build);
        }
        let struck = |stored| {
            let trial = stored::restore(stored)?;
            let case = self.fault.strike(&trial.case).unwrap_or_else(|| trial.case.clone());
            let added = || case.leaves[trial.case.leaves.len()..].iter().map(Leaf::value_or_zero);
            Ok(Trial { rows: trial.rows.iter().map(|row| row.into_iter().chain(added()).collect()).collect(), case })
        };
        let kernels = unit.stored();
        let kernels = kernels.iter().map(|kernel| kernel.iter().map(struck).collect()).collect::<Result<Vec<_>>>()?;
        self.real.run(&KernelFile::owning(kernels), build)
    }

    fn runs_code(&self) -> bool {
        self.real.runs_code()
    }

    fn interprets(&self) -> bool {
        self.real.interprets()
    }

    fn compiles_as_given(&self) -> bool {
        false
    }
}
