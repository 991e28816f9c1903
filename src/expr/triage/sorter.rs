//! Turns suspects into findings, one for each cause, and spends little on causes that it has already seen.

use super::blame::{confirm, locate};
use super::trigger::Trigger;
use super::{Cause, Finding, Stage, workaround};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::hunt::{Divergence, Examined, Suspect};
use crate::expr::lang::case_file;
use crate::expr::reduce::{BatchRunner, Failure, Isolation, Probed, settle, sharpen, shrink};
use crate::interrupt::is_interrupted;
use crate::search::Strategy;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// How many suspects are shrunk together.
const WAVE: usize = 128;
/// Beyond this, the search finds suspects faster than they will ever be shrunk.
const MOST_WAITING: usize = 512;

pub struct Triage<'a> {
    pub runner: BatchRunner<'a>,
    /// Where this one only varies another's flags: that other. What fails there too is its to report.
    plain: Option<BatchRunner<'a>>,
    pub for_plain: Vec<Suspect>,
    pub findings: Vec<Finding>,
    pub divergences: Vec<Divergence>,
    /// Suspects that failed neither alone nor with their neighbours, so that there is nothing to report.
    pub unconfirmed: u64,
    /// Suspects that no known cause explains, and whose turn to be shrunk has not come.
    backlog: Vec<Suspect>,
    turned_away: u64,
    /// Each with the index of the finding that it leads to.
    triggers: Vec<(Trigger, usize)>,
    /// The trees that have been shrunk. Their other inputs seldom show another cause.
    traced: FxHashSet<String>,
    /// The rounds of compiling that went into extents and workarounds, and not into shrinking.
    pub rounds_explaining: usize,
    /// The strategies that have met each finding, which is given by its index.
    pub sightings: BTreeSet<(Strategy, usize)>,
}

/// A shrunk suspect.
struct Example<'s> {
    suspect: &'s Suspect,
    failure: Failure,
    stage: Stage,
}

impl Example<'_> {
    fn cause(&self, failure: &Failure) -> Cause {
        Cause::of(&failure.instance.case, failure.observed, self.stage)
    }

    fn is_single(&self) -> bool {
        self.failure.instance.case.expr.only_op().is_some()
    }
}

/// A tree with its constants and its symptom, and without its inputs.
fn tree_code(Suspect { case, symptom, build, .. }: &Suspect) -> Option<String> {
    case.expr.only_op().is_none().then(|| format!("{} {symptom:?} {build:?}", case.opened()))
}

impl<'a> Triage<'a> {
    pub fn new(backend: &'a dyn Backend) -> Triage<'a> {
        let (findings, divergences, unconfirmed, backlog, turned_away, triggers, traced, rounds_explaining) =
            Default::default();
        let runner = BatchRunner::new(backend);
        Triage {
            runner,
            plain: None,
            for_plain: Vec::new(),
            findings,
            divergences,
            unconfirmed,
            backlog,
            turned_away,
            triggers,
            traced,
            rounds_explaining,
            sightings: BTreeSet::new(),
        }
    }

    pub fn varying(backend: &'a dyn Backend, plain: &'a dyn Backend) -> Triage<'a> {
        Triage { plain: Some(BatchRunner::new(plain)), ..Triage::new(backend) }
    }

    pub fn explains(&self, suspect: &Suspect) -> bool {
        self.triggers.iter().any(|(trigger, _)| trigger.explains(suspect))
    }

    pub fn not_shrunk(&self) -> u64 {
        self.backlog.len() as u64 + self.turned_away
    }

    pub fn waiting(&self) -> &[Suspect] {
        &self.backlog
    }

    /// Takes on a finding, so that its cause is not shrunk again.
    pub fn adopt(&mut self, finding: Finding) {
        let extents = std::iter::once(finding.extent.as_slice()).chain(std::iter::repeat(&[][..]));
        let trigger = |((case, observed), extent)| Trigger::new(case, observed, finding.wrong_build(), extent);
        self.triggers.extend(finding.examples().zip(extents).map(|it| (trigger(it), self.findings.len())));
        self.findings.push(finding);
    }

    /// Shrinks up to `waves` sets of suspects. New causes are added to the end of `findings`.
    pub fn digest(&mut self, examined: Examined, waves: usize) -> Result<()> {
        for divergence in examined.divergences {
            if self.divergences.iter().all(|known| known.kind() != divergence.kind()) {
                self.divergences.push(divergence);
            }
        }
        let mut suspects = std::mem::take(&mut self.backlog);
        suspects.extend(examined.suspects);
        self.runner.target.add_compile_paths(suspects.iter().map(|it| it.build));
        suspects.sort_by_cached_key(|it| {
            (it.case.expr.ops().count(), it.case.expr.ops().map(|op| op.id).collect::<Vec<_>>())
        });
        for wave in 0.. {
            suspects.retain(|suspect| !self.account_for(suspect));
            if suspects.is_empty() || wave == waves || (wave > 0 && is_interrupted()) {
                break;
            }
            // One of each look, since the first may well explain the others.
            let mut looks = BTreeSet::new();
            let look = |it: &Suspect| (it.symptom, it.case.expr.ops().map(|op| op.concept).collect::<BTreeSet<_>>());
            let chosen: Vec<Suspect> =
                suspects.extract_if(.., |it| looks.len() < WAVE && looks.insert(look(it))).collect();
            self.take_wave(&chosen.iter().collect::<Vec<_>>(), Isolation::Kernel)?;
        }
        self.turned_away += suspects.drain(suspects.len().min(MOST_WAITING)..).count() as u64;
        self.backlog = suspects;
        Ok(())
    }

    fn account_for(&mut self, suspect: &Suspect) -> bool {
        self.is_triggered(suspect) || tree_code(suspect).is_some_and(|code| self.traced.contains(&code))
    }

    fn is_triggered(&mut self, suspect: &Suspect) -> bool {
        let found = self.triggers.iter().find(|(trigger, _)| trigger.explains(suspect));
        if let Some(&(_, index)) = found.filter(|_| suspect.case.expr.only_op().is_some()) {
            self.findings[index].relate(&suspect.case, suspect.observed);
        }
        self.sightings.extend(suspect.strategy.zip(found.map(|&(_, index)| index)));
        found.is_some()
    }

    fn finding_for(&self, cause: &Cause) -> Option<usize> {
        self.findings.iter().position(|finding| finding.causes().any(|own| own == *cause))
    }

    fn examples<'s>(&mut self, suspects: &[&'s Suspect], isolation: Isolation) -> Result<Vec<Example<'s>>> {
        let shrunk = suspects.iter().copied().zip(shrink(&self.runner, suspects, isolation)?);
        let mut shrunk: Vec<(&Suspect, Failure)> = shrunk.filter_map(|(suspect, it)| Some((suspect, it?))).collect();
        self.unconfirmed += (suspects.len() - shrunk.len()) as u64;
        shrunk.iter_mut().for_each(|(_, it)| it.instance.case = case_file::as_stored(&it.instance.case));
        self.traced.extend(shrunk.iter().filter_map(|(suspect, _)| tree_code(suspect)));
        // A core that a batch could have shown with no further work needs none now.
        shrunk.retain(|(Suspect { strategy, .. }, it)| {
            let core = Suspect::alone(it.instance.case.clone(), it.observed, it.build);
            !self.is_triggered(&Suspect { strategy: *strategy, ..core })
        });
        let shrunk = self.without_plain_failures(shrunk)?;
        let count = shrunk.len();
        let located = locate(&self.runner, &shrunk.iter().map(|(_, it)| &it.instance).collect::<Vec<_>>())?;
        let example = |((suspect, failure), located): (_, Option<super::blame::Located>)| {
            Some(Example { suspect, failure, stage: located?.stage })
        };
        let examples: Vec<Example> = shrunk.into_iter().zip(located).filter_map(example).collect();
        self.unconfirmed += (count - examples.len()) as u64;
        Ok(examples)
    }

    fn without_plain_failures<'s>(
        &mut self,
        shrunk: Vec<(&'s Suspect, Failure)>,
    ) -> Result<Vec<(&'s Suspect, Failure)>> {
        let Some(plain) = &self.plain else { return Ok(shrunk) };
        let outcomes = plain.compare(shrunk.iter().map(|(_, it)| &it.instance))?;
        let mut own = Vec::new();
        for ((suspect, failure), outcomes) in shrunk.into_iter().zip(outcomes) {
            let mut builds = plain.target.builds().iter().zip(&outcomes);
            match builds.find_map(|(build, it)| Some((failure.instance.wrong_value(it, plain.flags)?, *build))) {
                Some((wrong, build)) => self
                    .for_plain
                    .push(Suspect { strategy: suspect.strategy, ..failure.instance.as_suspect(wrong, build) }),
                None => own.push((suspect, failure)),
            }
        }
        Ok(own)
    }

    fn take_wave(&mut self, suspects: &[&Suspect], isolation: Isolation) -> Result<()> {
        // The cause of a single operation depends on its simplest input, and that of a tree does not.
        let mut causes = Vec::new();
        let (leading, following): (Vec<_>, Vec<_>) = self
            .examples(suspects, isolation)?
            .into_iter()
            .partition(|it| it.is_single() || self.is_first(it.cause(&it.failure), &mut causes));
        let settled = match isolation {
            Isolation::Kernel => settle(&self.runner, leading.iter().map(|it| it.failure.clone()).collect())?,
            Isolation::File => leading.iter().map(|it| Probed::new(it.failure.clone())).collect(),
        };
        causes.clear();
        let (new, repeats): (Vec<_>, Vec<_>) =
            leading.iter().zip(settled).partition(|(it, probed)| self.is_first(it.cause(&probed.failure), &mut causes));
        let (firsts, mut new): (Vec<&Example>, Vec<Probed>) = new.into_iter().unzip();

        let mut misled = Vec::new();
        for (example, finding) in firsts.into_iter().zip(self.explain(&mut new)?) {
            let Some(finding) = finding else {
                misled.push(example.suspect);
                continue;
            };
            let is_alike = |known: &Finding| known.has_code_of(&finding) || known.has_outline_of(&finding);
            // The findings that are built in say which of them are one cause, and which are not.
            let is_other = |known: &Finding| known.cause().is_covered() && finding.cause().is_covered();
            let alike = self.findings.iter().position(|known| is_alike(known) && !is_other(known));
            alike.into_iter().for_each(|index| self.findings[index].absorb(&finding));
            let index = self.finding_for(&finding.cause()).unwrap_or_else(|| {
                self.adopt(finding);
                self.findings.len() - 1
            });
            self.learn(index, &example.failure, &[], !example.is_single());
            self.sightings.extend(example.suspect.strategy.zip(Some(index)));
        }
        match isolation {
            Isolation::Kernel if !misled.is_empty() => self.take_wave(&misled, Isolation::File)?,
            _ => self.unconfirmed += misled.len() as u64,
        }
        let repeats = repeats.iter().map(|(example, probed)| (*example, &probed.failure, probed.extent()));
        for (example, settled, extent) in repeats.chain(following.iter().map(|it| (it, &it.failure, Vec::new()))) {
            let Some(index) = self.finding_for(&example.cause(settled)) else {
                self.unconfirmed += 1;
                continue;
            };
            self.learn(index, settled, &extent, true);
            self.learn(index, &example.failure, &[], false);
            self.sightings.extend(example.suspect.strategy.zip(Some(index)));
        }
        Ok(())
    }

    /// Whether neither a finding nor `causes` has the cause yet. It is added to those.
    fn is_first(&self, cause: Cause, causes: &mut Vec<Cause>) -> bool {
        let is_first = self.finding_for(&cause).is_none() && !causes.contains(&cause);
        causes.push(cause);
        is_first
    }

    fn learn(
        &mut self,
        index: usize,
        failure: &Failure,
        extent: &[crate::expr::reduce::FailingRange],
        is_worth_listing: bool,
    ) {
        let case = &failure.instance.case;
        self.triggers.push((Trigger::new(case, failure.observed, failure.build, extent), index));
        if is_worth_listing {
            self.findings[index].relate(case, failure.observed);
        }
    }

    /// Confirms each alone, while its extent is sharpened and a workaround is sought.
    fn explain(&mut self, failures: &mut [Probed]) -> Result<Vec<Option<Finding>>> {
        let instances: Vec<_> = failures.iter().map(|it| it.failure.instance.clone()).collect();
        let side = BatchRunner::new(self.runner.backend);
        let (findings, workarounds) = rayon::join(
            || confirm(&self.runner, &instances.iter().collect::<Vec<_>>()),
            || sharpen(&side, failures).and_then(|()| workaround::find(&side, failures)),
        );
        self.rounds_explaining += side.rounds();
        let complete = |((finding, workaround), probed): ((Option<Finding>, _), &Probed)| {
            Some(Finding { extent: probed.extent(), workaround, ..finding? }.into_stored())
        };
        Ok(findings?.into_iter().zip(workarounds?).zip(&*failures).map(complete).collect())
    }
}
