//! Shrinks what a user gives to `cufold reduce`, and drops the flags that it does not need.

use super::given_cases::GivenCases;
use super::matrix::Presence;
use super::progress::Progress;
use super::setup::Setup;
use super::{Counts, Examined, TargetTriage};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::lang::Case;
use crate::expr::triage::Finding;
use crate::program::ProgramFinding;
use crate::report::Entry;
use crate::report::regressions::Regression;
use crate::toolchain::Target;
use rayon::prelude::*;

#[derive(Default)]
pub struct Reduction {
    pub findings: Vec<Finding>,
    pub programs: Vec<ProgramFinding>,
    pub counts: Counts,
    pub rounds: usize,
    pub rounds_explaining: usize,
    pub unconfirmed: u64,
    /// Whether a build that may be wrong could not be seen.
    pub lacked_gpu: bool,
}

impl Reduction {
    /// If a single expression is not wrong, its parts are tried, and then `variants`.
    pub fn take_cases(
        &mut self,
        setup: &Setup,
        backend: &dyn Backend,
        cases: &GivenCases,
        variants: &[Case],
    ) -> Result<()> {
        let mut examined = self.examine(backend, cases)?;
        // A bug may lie in a part of a tree whose own result hides it, or cannot be read.
        let parts = |case: &Case| {
            case.expr.nodes().skip(1).filter(|it| it.op().is_some()).map(|it| Case::new(it, &case.leaves)).collect()
        };
        if let ([case], []) = (&cases.expressions[..], &cases.programs[..]) {
            for expressions in [parts(case), variants.to_vec()] {
                if examined.suspects.is_empty() {
                    examined = self.examine(backend, &GivenCases { expressions, programs: Vec::new() })?;
                }
            }
        }
        self.shrink(setup, backend, examined)
    }

    pub fn take_known(&mut self, setup: &Setup, old: &Regression) -> Result<()> {
        for backend in setup.backends_for(&old.arch, &old.flags)? {
            let cell = old.recheck(backend.as_ref())?;
            self.rounds += 1;
            self.counts.merge(&cell.counts());
            self.lacked_gpu |= cell.needed_gpu && cell.status == Presence::NotTestable;
            let suspects = cell.wrong.iter().map(|&(build, value)| old.instance.as_suspect(value, build)).collect();
            self.shrink(setup, backend.as_ref(), Examined { suspects, ..Examined::default() })?;
        }
        Ok(())
    }

    /// A stored finding's cases, for its own architecture and flags.
    pub fn take_entry(&mut self, setup: &Setup, old: &Entry) -> Result<()> {
        let (expressions, programs) = match old {
            Entry::Expression(it) => return self.take_known(setup, &Regression::of(it.name(), &it.finding)),
            Entry::Program(it) => (Vec::new(), vec![it.finding.case.clone()]),
            Entry::Crash(it) => (it.crash.cases().cloned().collect(), it.crash.program.iter().cloned().collect()),
        };
        let (cases, backends) =
            (GivenCases { expressions, programs }, setup.backends_for(&old.target().arch, &old.target().flags)?);
        backends.iter().try_for_each(|backend| self.take_cases(setup, backend.as_ref(), &cases, &[]))
    }

    fn examine(&mut self, backend: &dyn Backend, cases: &GivenCases) -> Result<Examined> {
        self.rounds += usize::from(cases.len() > 0);
        let examined = cases.examine(backend, &Progress::start())?;
        self.counts.merge(&examined.counts);
        self.lacked_gpu |= examined.counts.needed_gpu > 0;
        Ok(examined)
    }

    fn shrink(&mut self, setup: &Setup, backend: &dyn Backend, examined: Examined) -> Result<()> {
        for finding in self.triage(backend, examined)? {
            let plainer = self.with_fewer_flags(setup, &finding)?;
            self.findings.push(plainer.unwrap_or(finding));
        }
        Ok(())
    }

    fn triage(&mut self, backend: &dyn Backend, examined: Examined) -> Result<Vec<Finding>> {
        let triage = TargetTriage::of(backend, examined)?;
        self.rounds += triage.rounds();
        self.rounds_explaining += triage.expressions.rounds_explaining;
        self.unconfirmed += triage.unconfirmed();
        self.programs.extend(triage.programs.findings);
        Ok(triage.expressions.findings)
    }

    /// Drops the flags without which the finding gives the same wrong value, and works it out again without them.
    fn with_fewer_flags(&mut self, setup: &Setup, finding: &Finding) -> Result<Option<Finding>> {
        let mut target = finding.target.clone();
        let still_fails = |candidate: &Target| {
            let cell = finding.recheck(setup.backend(candidate.clone()).as_ref());
            cell.is_ok_and(|cell| cell.status == Presence::Present && cell.bits == Some(finding.observed.hex()))
        };
        while !target.flags.is_empty() {
            self.rounds += 1;
            let Some(plainer) = target.with_fewer_flags().into_par_iter().find_first(still_fails) else { break };
            target = plainer;
        }
        if target.flags == finding.target.flags {
            return Ok(None);
        }
        let suspects = vec![finding.instance.as_suspect(finding.observed, finding.wrong_build())];
        let again = self.triage(setup.backend(target).as_ref(), Examined { suspects, ..Examined::default() })?;
        Ok(again.into_iter().find(|it| it.stage == finding.stage))
    }
}
