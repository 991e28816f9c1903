//! Judges cases that come from a file or from a recording, and not from a generator.

use super::progress::Progress;
use super::{Engine, Tester, Triage};
use crate::error::{Error, Result};
use crate::finding::{AnyInstance, Examined, Finding, Kind, Kinds, Undecided, kind_of};
use crate::run::archive::{Recorded, Recording, StoredCase};
use crate::run::{Runner, Unit};
use crate::toolchain::{Target, version_numbers};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::sync::Arc;

/// Of the cases that share files while they are shrunk, and of others.
const BATCH_SIZES: (usize, usize) = (1000, 100);

pub fn examine(tester: &Tester, cases: &[AnyInstance], progress: &Progress) -> Result<Examined> {
    in_batches(tester, cases, |it| Ok(it.kind()), |kind, cases| kind.examine(tester, cases), progress)
}

/// A target that gave no finding.
pub struct Passed<'a> {
    pub target: &'a Target,
    /// Otherwise nothing was judged, or a failure was not confirmed.
    pub is_right: bool,
    pub undecided: Undecided,
}

/// The findings of the first target that gets the cases wrong, from the newest toolkit down, and the targets before it.
pub fn first_findings<'a>(testers: &'a [Tester], cases: &[AnyInstance]) -> Result<(Vec<Finding>, Vec<Passed<'a>>)> {
    let (mut testers, mut passed) = (Vec::from_iter(testers), Vec::new());
    testers.sort_by_cached_key(|it| Reverse(version_numbers(&it.target().toolkit.version)));
    for tester in testers {
        let examined = examine(tester, cases, &Progress::start())?;
        let is_right = examined.counts.judged > 0 && examined.suspects.is_empty();
        let undecided = examined.counts.undecided.clone();
        match Triage::of(tester, examined)?.findings() {
            [] => passed.push(Passed { target: tester.target(), is_right, undecided }),
            findings => return Ok((findings.to_vec(), passed)),
        }
    }
    Ok((Vec::new(), passed))
}

/// Each case is restored only when its batch has its turn.
pub fn examine_recording(
    engine: &Arc<Engine>,
    recording: Recording,
    progress: &Progress,
) -> Result<(Tester, Examined)> {
    let recording = Arc::new(recording);
    let tester = engine.tester(Recorded::alone(recording.clone()));
    let kind = |it: &&StoredCase| kind_of(engine.kinds, &it.case);
    let examined =
        in_batches(&tester, &recording.cases(), kind, |kind, cases| kind.examine_stored(&tester, cases), progress)?;
    Ok((tester, examined))
}

fn in_batches<T: Clone + Sync>(
    tester: &Tester,
    cases: &[T],
    kind_of: impl Fn(&T) -> Result<&'static dyn Kind>,
    examine: impl Fn(&dyn Kind, &[T]) -> Result<Examined> + Sync,
    progress: &Progress,
) -> Result<Examined> {
    let (mut all, names) =
        (Examined::default(), cases.iter().map(|it| kind_of(it).map(Kind::name)).collect::<Result<Vec<_>>>()?);
    for &kind in tester.engine.kinds {
        let own: Vec<T> =
            cases.iter().zip(&names).filter(|(_, name)| **name == kind.name()).map(|(it, _)| it.clone()).collect();
        let one = |batch| match examine(kind, batch) {
            Err(Error::Interrupted) => Ok(Examined::default()),
            examined => examined.inspect(|it| progress.advance(&it.counts, "cases")),
        };
        let batches = own.par_chunks(if kind.shrunk_together() > 1 { BATCH_SIZES.0 } else { BATCH_SIZES.1 });
        let parts = batches.filter(|_| !tester.engine.deadline.is_late()).map(one).collect::<Result<Vec<_>>>()?;
        parts.into_iter().for_each(|part| all.merge(part));
    }
    Ok(all)
}

/// Gives `work` the unit that the kernels of a bundle's file were made from.
pub fn with_unit<T>(kinds: Kinds, kernels: &[Vec<StoredCase>], work: impl Fn(&dyn Unit) -> Result<T>) -> Result<T> {
    let (empty, mut result) = (|| Error::Input("it holds a file without cases".into()), None);
    let kind = kind_of(kinds, &kernels.iter().flatten().next().ok_or_else(empty)?.case)?;
    kind.with_unit(kernels, &mut |unit| work(unit).map(|it| result = Some(it)))?;
    result.ok_or_else(empty)
}

/// The case as this release stores it.
pub fn reprinted(kinds: Kinds, case: &StoredCase) -> Result<StoredCase> {
    with_unit(kinds, &[vec![case.clone()]], |unit| Ok(unit.stored().concat().remove(0)))
}
