//! Runs the slices that have the shape of a known bug, and judges them by the oracle.

use super::super::cut::Cut;
use super::super::place::Place;
use super::super::slices::{self, MOST_NODES};
use super::{chief_ops, spellings};
use crate::error::Result;
use crate::expr::findings::pattern;
use crate::expr::generate::inputs;
use crate::expr::hunt::examine;
use crate::expr::lang::{Case, Expr, Trial};
use crate::finding::{Counts, Finding, Suspect, cause};
use crate::ops::Op;
use crate::run::Runner;
use indexmap::IndexMap;

const SIZES: [usize; 4] = [1, 2, 3, MOST_NODES];
const MOST_SLICES: usize = 200;

/// A place that has a bug's shape.
pub struct Proposed<'k> {
    pub bug: &'k Finding,
    pub place: Place,
    /// The slice at an input on which the bug gives its wrong value. `None` if no slice could be run.
    pub wrong: Option<Suspect>,
}

fn own_cases(bug: &Finding) -> Vec<Case> {
    bug.examples().filter_map(|it| Case::of_instance(it.instance.as_ref()).cloned()).collect()
}

fn meanings(expr: &Expr) -> Vec<&'static str> {
    let mut all = Vec::from_iter(chief_ops(expr.ops()).into_iter().map(Op::meaning));
    all.sort_unstable();
    all
}

fn has_shape(bug: &Finding, case: &Case) -> bool {
    let patterns =
        bug.curated.rewrites.iter().map(|it| &it.pattern).chain(bug.curated.signs.iter().flat_map(|it| &it.shape));
    let cases = spellings(case.clone());
    patterns.into_iter().any(|it| cases.iter().any(|case| !pattern::matches(it, case, case.expr.nodes()).is_empty()))
}

/// The slice on edge values, and on each input of the bug that fits it.
fn trial(case: &Case, known: &[Case]) -> Trial {
    let mut trial = inputs::fill(case.clone());
    for own in known.iter().filter(|it| it.leaves.iter().map(|it| it.ty).eq(case.leaves.iter().map(|it| it.ty))) {
        trial.rows.extend([case
            .leaves
            .iter()
            .zip(&own.leaves)
            .map(|(it, known)| it.value.unwrap_or(known.value_or_zero()))
            .collect()]);
    }
    trial
}

/// A slice that does just what one of a bug's cases does is proposed. What is then right is left out.
pub fn try_slices<'k>(cut: &Cut, bugs: &[&'k Finding], runner: &dyn Runner) -> Result<(Vec<Proposed<'k>>, Counts)> {
    let wanted = bugs.iter().flat_map(|&bug| own_cases(bug).into_iter().map(move |it| (meanings(&it.expr), bug)));
    let wanted = Vec::from_iter(wanted.filter(|it| !it.0.is_empty()));
    let mut proposed = IndexMap::<Case, (Vec<&Finding>, Vec<Place>)>::new();
    for placed in slices::of(&cut.module()?, &cut.places, if wanted.is_empty() { &[] } else { &SIZES }) {
        let case = placed.slice.expression();
        let own = meanings(&case.expr);
        let fits = |(meanings, bug): &&(Vec<&str>, &Finding)| *meanings == own && has_shape(bug, &case);
        let bugs = proposed
            .get(&case)
            .map_or_else(|| Vec::from_iter(wanted.iter().filter(fits).map(|it| it.1)), |it| it.0.clone());
        proposed.entry(case).or_insert((bugs, Vec::new())).1.push(placed.places[0]);
    }
    proposed.retain(|case, (bugs, _)| !bugs.is_empty() && case.expr.ops().all(|op| runner.target().has(op)));
    proposed.truncate(MOST_SLICES);
    let trials = Vec::from_iter(
        proposed.iter().map(|(case, (bugs, _))| trial(case, &Vec::from_iter(bugs.iter().flat_map(|it| own_cases(it))))),
    );
    if trials.is_empty() {
        return Ok(Default::default());
    }
    let (examined, mut found) = (examine(runner, &trials)?, Vec::new());
    for (case, (bugs, places)) in &proposed {
        let is_own =
            |it: &&Suspect| Case::of_instance(it.instance.as_ref()).is_some_and(|it| it.opened() == case.opened());
        let explained = |it: &Suspect| {
            let bug = bugs.iter().find(|bug| cause::is_described_by(bug, it.instance.as_ref(), &it.failure))?;
            Some((*bug, Some(it.clone())))
        };
        let wrong = examined.suspects.iter().filter(is_own).find_map(explained);
        let Some((bug, wrong)) = wrong.or((!runner.runs_code()).then(|| (bugs[0], None))) else { continue };
        found.extend(places.iter().map(|&place| Proposed { bug, place, wrong: wrong.clone() }));
    }
    Ok((found, examined.counts))
}
