//! The simpler cases that the reducer tries in place of a failing one.

mod cleanup;
mod expressions;
mod inputs;
mod single;
mod statements;

use super::ProgramCase;
use super::run::Trace;
use super::syntax::{Expr, Extent, Statement, Storage};
use rustc_hash::FxHashSet;

/// The most candidates in each round on one case. While a case is large, one of the first few nearly always fails.
const ROUNDS: [usize; 4] = [16, 48, 112, 224];

/// One way to change a copy of the case. It may leave something that is invalid, undecided or no smaller.
type Edit = Box<dyn Fn(&mut ProgramCase)>;

impl ProgramCase {
    /// What shrinking lowers. Statements count most, then nodes, and last lanes, lowerings and the size of literals.
    pub fn size(&self) -> usize {
        let program = &self.program;
        let mut size = program.lanes + program.style.map_or(0, |style| 4 * style.lowerings().count());
        program.each_statement(&mut |statement| {
            size += 100 + statement.places().len() * 20;
            size += match statement {
                Statement::Loop(it) => 60 + 5 * usize::from(it.unroll.is_some()),
                Statement::Switch(_, arms) => 30 * arms.len(),
                _ => 0,
            };
        });
        program.each_expr(&mut |expr| {
            size += match expr {
                Expr::Literal(value) if value.bits < 2 => 8 + value.bits as usize,
                Expr::Literal(_) => 10,
                Expr::Read(place, _) if program.variables[place.variable].is_given() => 18,
                Expr::Assign(it) if it.op.is_some() => 40,
                _ => 20,
            };
        });
        size += program.functions.iter().map(|function| 150 + 100 * function.params.len()).sum::<usize>();
        let of_variable = |variable: &super::syntax::Variable| {
            let is_plain = variable.scalar_type().is_some() && variable.storage != Storage::Shared;
            let length = if let Extent::Array(length) = variable.extent { length } else { 1 };
            if is_plain { 1 } else { 150 + length * variable.element.fields().len() }
        };
        size + program.variables.iter().map(of_variable).sum::<usize>()
    }
}

/// The candidates, in ever larger rounds with the smallest first. Each is valid, decided and smaller than the
/// case. The first round has some of every kind; a later one is needed only if none of the earlier ones fails.
pub fn rounds(case: &ProgramCase) -> impl Iterator<Item = Vec<ProgramCase>> + '_ {
    let trace = case.trace().ok();
    let edits = trace.as_ref().map_or_else(Vec::new, |trace| edits(case, trace));
    let (size, most_steps) = (case.size(), 1000 + 4 * trace.map_or(0, |trace| trace.steps));
    let (count, mut seen) = (edits.len(), FxHashSet::default());
    // Dead code is removed along with each edit. It can matter to a bug, so later rounds try each edit without that.
    let mut candidates = (0..2 * count).filter_map(move |number| {
        let mut edited = case.clone();
        edits[number % count](&mut edited);
        if number < count {
            cleanup::remove_dead_code(&mut edited.program);
        }
        let edited = ProgramCase::new(edited.program, edited.inputs);
        let has_output = edited.program.stored_in(Storage::Output).next().is_some();
        let is_valid = |it: &ProgramCase| {
            it.program.check().is_ok() && (!it.is_ptx() || super::ptx::obstacle(&it.program).is_none())
        };
        let is_new = has_output && edited.size() < size && is_valid(&edited) && seen.insert(edited.clone());
        (is_new && edited.is_decided_within(most_steps)).then_some(edited)
    });
    ROUNDS.into_iter().map_while(move |most| {
        let mut round: Vec<_> = candidates.by_ref().take(most).collect();
        round.sort_by_cached_key(ProgramCase::size);
        (!round.is_empty()).then_some(round)
    })
}

fn styles(case: &ProgramCase) -> Vec<Edit> {
    let restyle = |style| -> Edit { Box::new(move |case| case.program.style = Some(style)) };
    case.program.style.into_iter().flat_map(|style| style.simpler()).map(restyle).collect()
}

/// Takes the kinds in turn, so that each gets its share of a round.
fn edits(case: &ProgramCase, trace: &Trace) -> Vec<Edit> {
    let kinds = [
        (6, single::expressions(case, trace)),
        (2, statements::slices(case, trace)),
        (4, statements::removals(case)),
        (4, statements::structure(case)),
        (2, inputs::prefixes(case)),
        (3, expressions::variables(case)),
        (4, expressions::nodes(case, trace)),
        (1, inputs::lanes(case)),
        (2, styles(case)),
    ];
    let mut kinds = kinds.map(|(share, edits)| (share, edits.into_iter()));
    let mut all = Vec::new();
    while kinds.iter().any(|(_, edits)| edits.len() > 0) {
        kinds.iter_mut().for_each(|(share, edits)| all.extend(edits.take(*share)));
    }
    all
}
