//! Turns suspects into findings, one for each cause, and spends little on causes that it has already seen.

use super::confirm::{confirm, locate};
use super::reduce::reduce;
use super::trigger::Trigger;
use super::{Cause, Divergence, Examined, Specimen, Suspect, Symptom};
use crate::cuda::{Backend, Build};
use crate::error::Result;
use crate::finding::Finding;
use crate::lang::{Case, Value};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// How many suspects are shrunk together.
const WAVE: usize = 128;

pub struct Entry {
    pub finding: Finding,
    /// How many suspects it has accounted for.
    pub hits: u64,
}

pub struct Triage<'a> {
    pub backend: &'a dyn Backend,
    pub entries: Vec<Entry>,
    pub divergences: Vec<Divergence>,
    /// Suspects that failed neither alone nor with their neighbours, so that there is nothing to report.
    pub unconfirmed: u64,
    /// Suspects that no known cause explains, and whose turn to be shrunk has not come.
    pub backlog: Vec<Suspect>,
    /// Each with the index of the entry that it leads to.
    triggers: Vec<(Trigger, usize)>,
}

impl<'a> Triage<'a> {
    pub fn new(backend: &'a dyn Backend) -> Triage<'a> {
        Triage {
            backend,
            entries: Vec::new(),
            divergences: Vec::new(),
            unconfirmed: 0,
            backlog: Vec::new(),
            triggers: Vec::new(),
        }
    }

    /// Takes on a finding, so that its cause is not shrunk again.
    pub fn adopt(&mut self, finding: Finding) {
        let index = self.entries.len();
        self.triggers.extend(finding.examples().map(|(case, observed)| (Trigger::new(case, observed), index)));
        self.entries.push(Entry { finding, hits: 0 });
    }

    /// Shrinks up to `waves` sets of suspects. New causes are added to the end of `entries`.
    pub fn digest(&mut self, examined: Examined, waves: usize) -> Result<()> {
        for divergence in examined.divergences {
            if self.divergences.iter().all(|known| known.kind() != divergence.kind()) {
                self.divergences.push(divergence);
            }
        }
        let mut suspects = std::mem::take(&mut self.backlog);
        suspects.extend(examined.suspects);
        suspects.sort_by_cached_key(|it| {
            (it.case.expr.ops().count(), it.case.expr.ops().map(|op| op.id).collect::<Vec<_>>())
        });
        for wave in 0.. {
            suspects.retain(|suspect| !self.account_for(suspect));
            if suspects.is_empty() || wave == waves {
                break;
            }
            // One of each look, since the first may well explain the others.
            let mut looks = BTreeSet::new();
            let look = |it: &Suspect| (it.symptom, it.case.expr.ops().map(|op| op.concept).collect::<BTreeSet<_>>());
            let chosen: Vec<Suspect> =
                suspects.extract_if(.., |it| looks.len() < WAVE && looks.insert(look(it))).collect();
            self.shrink(&chosen)?;
        }
        self.backlog = suspects;
        Ok(())
    }

    fn account_for(&mut self, suspect: &Suspect) -> bool {
        let Some(&(_, index)) = self.triggers.iter().find(|(trigger, _)| trigger.explains(suspect)) else {
            return false;
        };
        let entry = &mut self.entries[index];
        entry.hits += 1;
        if suspect.case.expr.only_op().is_some() {
            entry.finding.relate(&suspect.case, suspect.observed);
        }
        true
    }

    /// For each specimen, the wrong value that some build gives.
    fn wrong_values<'s>(&self, specimens: impl Iterator<Item = &'s Specimen>) -> Result<Vec<Option<Value>>> {
        let (specimens, flags) = (specimens.collect::<Vec<_>>(), self.backend.target().oracle_flags());
        let outcomes = Specimen::observe_all(self.backend, &specimens, &Build::BOTH)?;
        let wrong =
            |(specimen, outcomes): (&&Specimen, Vec<_>)| outcomes.iter().find_map(|it| specimen.wrong_value(it, flags));
        Ok(specimens.iter().zip(outcomes).map(wrong).collect())
    }

    /// Each suspect alone if it fails so, or else in its kernel.
    fn isolate(&mut self, suspects: &[Suspect]) -> Result<Vec<Specimen>> {
        let flags = self.backend.target().oracle_flags();
        let alone: Vec<Specimen> = suspects.iter().map(|suspect| Specimen::alone(suspect.case.clone())).collect();
        let verdicts = self.wrong_values(alone.iter())?;
        let dependent = suspects.iter().zip(&verdicts).filter(|(_, wrong)| wrong.is_none());
        let together: Vec<Specimen> = dependent.map(|(suspect, _)| suspect.in_context(flags)).collect();
        let verdicts = [verdicts, self.wrong_values(together.iter())?].concat();
        let failing: Vec<_> =
            alone.into_iter().chain(together).zip(verdicts).filter_map(|(it, wrong)| wrong.map(|_| it)).collect();
        self.unconfirmed += (suspects.len() - failing.len()) as u64;
        Ok(failing)
    }

    fn shrink(&mut self, suspects: &[Suspect]) -> Result<()> {
        let flags = self.backend.target().oracle_flags();
        let mut specimens = self.isolate(suspects)?;
        reduce(
            &mut specimens,
            |it| it.simpler_structures(flags),
            |candidates| {
                Ok(self.wrong_values(candidates.iter().map(|(_, it)| it))?.iter().map(Option::is_some).collect())
            },
        )?;

        // For each cause, the specimens that have it, in order of appearance.
        let mut causes: Vec<(Cause, Vec<(Specimen, Value)>)> = Vec::new();
        for (specimen, located) in specimens.iter().zip(locate(self.backend, &specimens.iter().collect::<Vec<_>>())?) {
            let Some(located) = located else {
                self.unconfirmed += 1;
                continue;
            };
            let (cause, example) =
                (Cause::of(&specimen.case, located.observed, located.stage), (specimen.clone(), located.observed));
            match causes.iter_mut().find(|(known, _)| *known == cause) {
                Some((_, examples)) => examples.push(example),
                None => causes.push((cause, vec![example])),
            }
        }
        let new: Vec<usize> = (0..causes.len()).filter(|&index| self.entry_for(&causes[index].0).is_none()).collect();
        let firsts: Vec<_> = new.iter().map(|&index| causes[index].1[0].clone()).collect();
        let mut findings: BTreeMap<usize, Option<Finding>> = new.into_iter().zip(self.finish(&firsts)?).collect();

        for (index, (cause, examples)) in causes.into_iter().enumerate() {
            let entry = match findings.remove(&index).flatten() {
                Some(finding) => self.entry_for(&finding.cause()).or_else(|| {
                    self.adopt(finding);
                    Some(self.entries.len() - 1)
                }),
                None => self.entry_for(&cause),
            };
            match entry {
                Some(entry) => {
                    examples.iter().for_each(|(specimen, observed)| self.learn(entry, &specimen.case, *observed))
                }
                None => self.unconfirmed += examples.len() as u64,
            }
        }
        Ok(())
    }

    fn entry_for(&self, cause: &Cause) -> Option<usize> {
        self.entries.iter().position(|entry| entry.finding.causes().any(|own| own == *cause))
    }

    fn learn(&mut self, entry: usize, case: &Case, observed: Value) {
        self.triggers.push((Trigger::new(case, observed), entry));
        self.entries[entry].hits += 1;
        self.entries[entry].finding.relate(case, observed);
    }

    /// Simplifies the values while the result stays wrong in the same way, then confirms each in a file of its own.
    fn finish(&self, examples: &[(Specimen, Value)]) -> Result<Vec<Option<Finding>>> {
        let flags = self.backend.target().oracle_flags();
        let symptoms: Vec<Symptom> =
            examples.iter().map(|(specimen, observed)| Symptom::of(&specimen.case, *observed)).collect();
        let mut specimens: Vec<Specimen> = examples.iter().map(|(specimen, _)| specimen.clone()).collect();
        reduce(
            &mut specimens,
            |it| it.simpler_values(flags),
            |candidates| {
                let wrong = self.wrong_values(candidates.iter().map(|(_, it)| it))?;
                let is_alike = |((index, it), wrong): (&(usize, Specimen), Option<Value>)| {
                    wrong.is_some_and(|value| Symptom::of(&it.case, value) == symptoms[*index])
                };
                Ok(candidates.iter().zip(wrong).map(is_alike).collect())
            },
        )?;
        specimens.par_iter().map(|specimen| confirm(self.backend, specimen)).collect()
    }
}
