//! `cufold sweep`.

use super::Actionable;
use super::args::SweepArgs;
use super::progress::{Progress, is_interrupted};
use super::reporter::Reporter;
use super::setup::{Setup, available};
use crate::error::Result;
use crate::generate::sweep;
use crate::hunt::{Examined, Triage, examine};
use crate::ops;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Swept {
    pub actionable: Actionable,
    pub judged: u64,
    pub seconds: f64,
}

pub fn run(args: &SweepArgs) -> Result<Swept> {
    let selected = ops::select(&args.selection.ops)?;
    let mut reporter = Reporter::new(&args.common, args.baseline.as_deref(), Some("findings"))?;
    let setup = Setup::new(&args.common)?;
    let backends = setup.backends()?;
    let batches = sweep::batches(&available(selected, &backends)?);

    let (progress, done) = (Progress::start(), AtomicUsize::new(0));
    let mut triages = Vec::new();
    for backend in &backends {
        let one = |(index, ops): (usize, &Vec<_>)| {
            let examined = examine(backend.as_ref(), ops.iter().flat_map(|&op| sweep::trials(op)).collect())?;
            let place = format!("batch {} of {}", done.fetch_add(1, Relaxed) + 1, batches.len() * backends.len());
            progress.advance(&examined.counts, &place);
            Ok((index, examined))
        };
        // A bridge hands out the batches in their order, the slow ones first.
        let wanted = batches.iter().enumerate().take_while(|_| !is_interrupted());
        let mut parts: Vec<(usize, Examined)> = wanted.par_bridge().map(one).collect::<Result<_>>()?;
        parts.sort_by_key(|(index, _)| *index);
        let mut all = Examined::default();
        parts.into_iter().for_each(|(_, examined)| all.merge(examined));

        progress.announce("shrinking what failed");
        reporter.counts.merge(&all.counts);
        let mut triage = Triage::new(backend.as_ref());
        let digested = triage.digest(all, usize::MAX);
        triages.push(triage);
        progress.aside(|| reporter.catch_up(&triages)).and(digested)?;
        progress.causes.store(reporter.findings, Relaxed);
    }
    drop(progress);
    reporter.finish(&triages, &setup, serde_json::json!({}), &[]);
    Ok(Swept {
        actionable: reporter.new_findings > 0 || reporter.lacks_gpu(),
        judged: reporter.counts.judged,
        seconds: reporter.seconds(),
    })
}
