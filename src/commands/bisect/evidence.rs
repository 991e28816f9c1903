//! Audits the files that a cure was narrowed to, since only a hit there speaks for a fault of the toolkit.

use super::intercept::NvccRun;
use super::{Bisection, Blame};
use crate::commands::audit::{self, Audit, Content, Hit, Inputs, Job, Part, Settings};
use crate::commands::known::{self, Standing, Status};
use crate::error::Result;
use crate::finding::{Baseline, Stage};
use crate::kinds::KINDS;
use crate::output::remark;
use crate::search::setup::{Setup, Toolkits};
use crate::search::{Common, Engine};
use crate::toolchain::invocation::Invocation;
use crate::toolchain::{Arch, Target, Toolkit};
use std::collections::BTreeSet;

/// Those that the compile builds for.
pub fn architectures(compile: &NvccRun) -> Result<Vec<Arch>> {
    let Invocation { arch_options, flags, .. } = compile.invocation()?;
    Toolkit::at(&compile.nvcc)?.architectures_under(&arch_options.concat(), &flags, &compile.folder)
}

/// One for the architecture that the GPU here runs. Without a GPU, the test may read the code of any.
fn targets(compile: &NvccRun, setup: &Setup) -> Result<Vec<Target>> {
    let (toolkit, flags, arches) = (Toolkit::at(&compile.nvcc)?, compile.invocation()?.flags, architectures(compile)?);
    let run_here = arches.iter().rfind(|arch| setup.gpu_arch().is_some_and(|gpu| arch.runs_on(gpu.number())));
    let arches = run_here.map_or(&arches[..], std::slice::from_ref);
    arches.iter().map(|arch| Target::new(toolkit.clone(), arch.clone(), flags.clone())).collect()
}

impl Bisection {
    /// `pass_symbol` is the function that the guilty pass was working on.
    pub(super) fn look_for_bugs(&mut self, compiles: &[NvccRun], pass_symbol: Option<String>) -> Result<()> {
        if compiles.is_empty() {
            return Ok(());
        }
        remark("auditing the files");
        let engine = Engine::new(KINDS, Baseline::shipped(KINDS)?);
        let setup = Setup::with(&Common::default(), &engine, Toolkits::DefaultIfAny)?;
        let mut inputs = Inputs::default();
        for compile in compiles {
            for source in &compile.sources {
                let part = Part::whole(source);
                let job = |target| Job::new(&part, Content::as_built(source, &compile.folder)?, target);
                inputs.add(&part, targets(compile, &setup).and_then(|all| all.into_iter().map(job).collect()))?;
            }
        }
        let Audit { hits, kernels, omissions, .. } =
            Audit::of(inputs, known::findings(), &setup, &Settings::default())?;
        let kernels = BTreeSet::from_iter(kernels.into_iter().map(|it| it.report.symbol));
        // A pass may work on a function that is inlined into its kernel later.
        let kernel = pass_symbol.filter(|it| kernels.contains(it));
        let is_in_kernel = |hit: &&Hit| kernel.as_ref().is_none_or(|it| *it == hit.site.symbol);
        let mut named: Vec<&String> =
            hits.iter().filter(|hit| self.is_cured(hit)).filter(is_in_kernel).map(|hit| &hit.site.symbol).collect();
        self.has_fitting_hit = !named.is_empty();
        named.extend(kernels.iter().filter(|_| kernels.len() == 1));
        named.sort();
        named.dedup();
        if self.kernels.is_empty() {
            self.kernels = named.into_iter().map(|symbol| audit::kernel_name(symbol)).collect();
        }
        (self.hits, self.not_audited) = (hits, omissions.not_audited.iter().map(ToString::to_string).collect());
        Ok(())
    }

    /// Whether what cures the test would cure the hit's bug too.
    fn is_cured(&self, hit: &Hit) -> bool {
        let is_in = |release: &str| {
            let entry = hit.known_as.as_deref().and_then(known::find);
            entry.is_some_and(|it| Standing::of(it, release, &it.target.arch).status == Status::Present)
        };
        match (self.blame, self.releases.as_ref().and_then(|it| it.passing())) {
            (_, Some(release)) if is_in(release) => false,
            (Blame::Ptxas, _) => hit.stage == Some(Stage::Ptxas),
            (Blame::Optimiser, _) => hit.stage != Some(Stage::Ptxas),
            (Blame::Undetermined, release) => release.is_some(),
            (Blame::Contraction | Blame::UserCode | Blame::NotRepeatable, _) => false,
        }
    }
}
