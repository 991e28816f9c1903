//! Results from a recording.

use super::Recording;
use super::recording::{Context, Entry, Origin, contexts};
use super::stored::StoredCase;
use crate::error::Result;
use crate::run::{Machine, Obtained, Runner, Source, Unit, Words};
use crate::toolchain::{Build, Target};
use crate::verdict::UndecidedReason;
use std::sync::Arc;

pub struct Recorded {
    pub recording: Arc<Recording>,
    /// What is asked about the cases that the recording lacks, if the toolkit is here.
    pub otherwise: Option<Box<dyn Runner>>,
}

impl Recorded {
    pub fn alone(recording: Arc<Recording>) -> Box<dyn Runner> {
        Box::new(Recorded { recording, otherwise: None })
    }
}

impl Entry {
    /// 0 for the same file, 1 for the same kernel, and 2 for other neighbours, which might have changed the result.
    fn remoteness(&self, wanted: Context) -> u8 {
        match self.origin {
            Origin::Known(own) if own == wanted => 0,
            Origin::Known(own) if own.kernel == wanted.kernel => 1,
            Origin::Unknown => 1,
            Origin::Known(_) | Origin::OtherCode => 2,
        }
    }

    /// `likely` is where the row stands if the same inputs were recorded.
    fn result(&self, row: &[u64], likely: usize) -> Option<&[u64]> {
        let width = self.results.len() / self.trial.rows;
        let mut places = (likely < self.trial.rows).then_some(likely).into_iter().chain(0..self.trial.rows);
        places.find(|&place| self.trial.row(place) == row).map(|place| &self.results[place * width..][..width])
    }
}

impl Recording {
    fn outcome(&self, trial: &StoredCase, context: Context, build: Build) -> Obtained {
        let mut entries: Vec<&Entry> = self.entries.get(&(build, trial.case.clone())).into_iter().flatten().collect();
        entries.sort_by_key(|entry| entry.remoteness(context));
        let mut results = Words::new(Vec::new(), Source::Recording);
        for index in 0..trial.rows {
            let found = entries.iter().find_map(|entry| Some((entry, entry.result(trial.row(index), index)?)));
            let (entry, words) = found.ok_or(UndecidedReason::NeedsGpu)?;
            results.words.extend(words);
            if entry.remoteness(context) == 2 {
                results.source = Source::RecordedBatch;
            }
        }
        Ok(results)
    }
}

impl Runner for Recorded {
    fn target(&self) -> &Target {
        self.otherwise.as_ref().map_or(&self.recording.target, |backend| backend.target())
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        let stored = unit.stored();
        let asked = stored.iter().flatten().zip(contexts(&stored));
        let outcomes: Vec<Obtained> =
            asked.map(|(case, context)| self.recording.outcome(case, context, build)).collect();

        // Only a further bundle can improve on a result that was recorded among other neighbours.
        let has_more = |backend: &&dyn Runner| {
            let is_open = |it: &Words| it.source == Source::RecordedBatch && backend.runs_code();
            outcomes.iter().any(|outcome| outcome.as_ref().map_or(true, is_open))
        };
        let Some(backend) = self.otherwise.as_deref().filter(has_more) else { return Ok(outcomes) };
        Ok(outcomes.into_iter().zip(backend.run(unit, build)?).map(|(recorded, read)| recorded.or(read)).collect())
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn compiles_as_given(&self) -> bool {
        false
    }

    fn has_gpu_results(&self) -> bool {
        true
    }

    fn interprets(&self) -> bool {
        self.otherwise.as_ref().is_some_and(|it| it.interprets())
    }

    fn machine(&self) -> Machine {
        self.recording.machine.clone()
    }
}
