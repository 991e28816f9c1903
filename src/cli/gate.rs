//! A command that is used as a gate does not pass if it could test next to nothing.

use super::{Actionable, Common};
use crate::error::{Error, Result};
use crate::finding::Undecided;
use crate::finding::matrix::{Cell, Presence};
use crate::interrupt::is_interrupted;
use crate::verdict::UndecidedReason;

/// How much of what a command tried was decided.
#[derive(Default)]
pub struct Tally {
    pub decided: u64,
    pub undecided: Undecided,
}

impl Tally {
    /// One thing that was tried. It is decided if all of its cells are.
    pub fn add(&mut self, cells: &[Cell]) {
        match cells.iter().find(|cell| cell.status == Presence::NotTestable) {
            Some(cell) => *self.undecided.0.entry(cell.reason.clone().unwrap_or_default()).or_default() += 1,
            None => self.decided += 1,
        }
    }

    /// For cases that needed a GPU, and were answered from the cells of built-in findings.
    pub fn count_as_decided(&mut self, recorded: u64) {
        self.decided += recorded;
        self.undecided.0.entry(UndecidedReason::NeedsGpu.reason().into()).and_modify(|count| *count -= recorded);
    }

    /// Why it is too little to pass. What goes into a bundle is decided later, and an interruption has its own status.
    pub fn shortfall(&self, common: &Common) -> Option<String> {
        let (decided, tried) = (self.decided, self.decided + self.undecided.total());
        if (decided > 0 && 2 * decided >= tried) || common.bundle.is_some() || is_interrupted() {
            return None;
        }
        Some(match self.undecided.0.iter().max_by_key(|(_, count)| **count) {
            Some((reason, count)) => format!(
                "only {decided} of the {tried} cases that were tried could be decided, which is too few to pass; \
                 the reason for {count} of the others is: {reason}"
            ),
            None => "there was no case to try, so nothing has passed".into(),
        })
    }
}

/// Something to act on counts however little was decided.
pub fn outcome(is_actionable: Actionable, shortfall: Option<String>) -> Result<Actionable> {
    shortfall.filter(|_| !is_actionable).map_or(Ok(is_actionable), |why| Err(Error::Input(why)))
}
