//! Results from a recording.

use super::Recording;
use super::recording::{Context, Entry, Origin, contexts};
use super::stored::StoredTrial;
use crate::cuda::{Backend, Build, Kernel, Machine, Outcome, Results, Source, Target};
use crate::error::Result;
use crate::lang::{Ty, Value, Values};
use crate::oracle::Doubt;
use std::sync::Arc;

pub struct Recorded {
    pub recording: Arc<Recording>,
    /// What is asked about the cases that the recording lacks, if the toolkit is here.
    pub otherwise: Option<Box<dyn Backend>>,
}

impl Recorded {
    pub fn alone(recording: Recording) -> Recorded {
        Recorded { recording: Arc::new(recording), otherwise: None }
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
    fn result(&self, row: &[u64], likely: usize, ty: Ty) -> Option<Value> {
        let width = Some(ty.pieces().len()).filter(|width| width * self.trial.rows == self.results.len())?;
        let mut places = (likely < self.trial.rows).then_some(likely).into_iter().chain(0..self.trial.rows);
        places
            .find(|&place| self.trial.row(place) == row)
            .map(|place| Value::from_words(ty, &self.results[place * width..]))
    }
}

impl Recording {
    fn outcome(&self, trial: &StoredTrial, ty: Ty, context: Context, build: Build) -> Outcome {
        let mut entries: Vec<&Entry> = self.entries.get(&(build, trial.case.clone())).into_iter().flatten().collect();
        entries.sort_by_key(|entry| entry.remoteness(context));
        let mut results = Results { values: Values::with_capacity(ty, trial.rows), source: Source::Recording };
        for index in 0..trial.rows {
            let found = entries.iter().find_map(|entry| Some((entry, entry.result(trial.row(index), index, ty)?)));
            let (entry, value) = found.ok_or(Doubt::NeedsGpu)?;
            results.values.push(value);
            if entry.remoteness(context) == 2 {
                results.source = Source::RecordedBatch;
            }
        }
        Ok(results)
    }
}

impl Backend for Recorded {
    fn target(&self) -> &Target {
        self.otherwise.as_ref().map_or(&self.recording.target, |backend| backend.target())
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        let stored: Vec<Vec<_>> = kernels.iter().map(|kernel| kernel.iter().map(StoredTrial::of).collect()).collect();
        let types = kernels.iter().flat_map(|kernel| kernel.iter()).map(|trial| trial.case.expr.ty());
        let asked = stored.iter().flatten().zip(types).zip(contexts(&stored));
        let outcomes: Vec<Outcome> =
            asked.map(|((trial, ty), context)| self.recording.outcome(trial, ty, context, build)).collect();

        // Only a further bundle can improve on a result that was recorded among other neighbours.
        let has_more = |backend: &&dyn Backend| {
            let is_open = |it: &Results| it.source == Source::RecordedBatch && backend.runs_code();
            outcomes.iter().any(|outcome| outcome.as_ref().map_or(true, is_open))
        };
        let Some(backend) = self.otherwise.as_deref().filter(has_more) else { return Ok(outcomes) };
        Ok(outcomes
            .into_iter()
            .zip(backend.observe(kernels, build)?)
            .map(|(recorded, read)| recorded.or(read))
            .collect())
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn compiles_as_given(&self) -> bool {
        false
    }

    fn machine(&self) -> Machine {
        self.recording.machine.clone()
    }
}
