//! A kernel that a person wrote: checks its launch, and gets its right output from where its comments say.

use super::case::{KernelCase, MARK, Origin};
use super::host::{self, Mode};
use crate::code::machine::Module;
use crate::error::{CompileFailure, Error, Result};
use crate::finding::{Instance, NoResult, judged, wrong_value};
use crate::run::{Runner, kernel_name};
use crate::toolchain::{Build, Compiled};
use crate::verdict::UndecidedReason;
use std::sync::Arc;

/// Parts of PTX whose result may differ between builds, or from the host's. A product without `.rn` may be fused.
const INEXACT: [&str; 7] = [".approx", "div.full", "mul.f", "mul.ftz", "mul.bf16", "add.noftz", ".add.f"];

impl KernelCase {
    /// Ready to be judged. A generated kernel is that already.
    pub(super) fn completed(mut self, runner: &dyn Runner) -> Result<KernelCase> {
        let target = runner.target();
        let is_ready = self.draft.is_some() || (self.is_known_valid() && !self.cells.is_empty());
        if is_ready || target.toolkit.nvcc.is_none() || self.obstacle(target).is_some() {
            return Ok(self);
        }
        let builds = if self.is_ptx() { [Build::PTX, Build::PTX_O0] } else { Build::BOTH };
        let compiled = self.compiled(runner, builds)?;
        // The compiler fails on it in every build, which needs no right output.
        let Some(first) = compiled.first() else { return Ok(self) };
        self.check_arguments(first)?;
        let ptx = compiled.iter().map(|it| it.ptx()).collect::<Result<String>>()?;
        let is_fused_alike = matches!(self.origin, Origin::Control(_)) && !ptx.contains("mul.f");
        let is_inexact = INEXACT.iter().any(|it| ptx.contains(it)) || (ptx.contains("fma.") && !is_fused_alike);
        let mut doubt = is_inexact.then_some(UndecidedReason::Rounding);
        match self.origin {
            Origin::Author if self.cells.is_empty() && compiled.len() == builds.len() => {
                return Err(Error::Input(format!(
                    "the kernel has no right output; add `{MARK} right out = {{1, 2}};` or `{MARK} right from -G;`"
                )));
            }
            Origin::Author if doubt.is_none() => self.check_author(runner, builds)?,
            Origin::HostCompiler | Origin::Model => self.take_from_host()?,
            Origin::Control(control) if self.cells.is_empty() => doubt = self.take_from(runner, control)?.or(doubt),
            Origin::Author | Origin::Control(_) => {}
        }
        self.doubt = doubt.into();
        Ok(self)
    }

    /// What the builds give that compile it. It is the author's mistake if all refuse it with an ordinary message.
    fn compiled(&self, runner: &dyn Runner, builds: [Build; 2]) -> Result<Vec<Arc<Compiled>>> {
        let source = (self as &dyn Instance).alone().source(builds[0]);
        let (mut compiled, mut refusals) = (Vec::new(), Vec::new());
        for build in builds {
            match runner.target().compile(&source, build) {
                Ok(own) => compiled.push(own),
                Err(error @ Error::Rejected { how: CompileFailure::Refusal, .. }) => {
                    refusals.extend(NoResult::of(&error))
                }
                Err(Error::Rejected { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        match &refusals[..] {
            [first, _] if !first.is_internal() => {
                Err(Error::Input(format!("the kernel does not compile\n{}", first.message)))
            }
            _ => Ok(compiled),
        }
    }

    fn check_arguments(&self, compiled: &Compiled) -> Result<()> {
        let (launch, name) = (&self.launch, &self.launch.kernel);
        let sizes = Module::parameter_sizes(&compiled.cubin()?, &kernel_name(0))?.ok_or_else(|| {
            Error::Input(format!("`{name}` is no kernel; it must be a `__global__` function that is no template"))
        })?;
        launch.check_sizes(&sizes)
    }

    /// Where every build gives one and the same other output, the author's is more likely to be wrong than the compiler.
    fn check_author(&self, runner: &dyn Runner, builds: [Build; 2]) -> Result<()> {
        let (instance, flags) = (self as &dyn Instance, runner.target().oracle_flags());
        let wrong =
            |build| Result::Ok(wrong_value(&judged(self, &runner.run(instance.alone().as_ref(), build)?[0], flags)));
        let Some(failure) = wrong(builds[0])? else { return Ok(()) };
        if wrong(builds[1])?.as_ref() != Some(&failure) {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{}, but it is the same without optimisation, so nothing shows that the compiler is at fault; check the \
             right output, or have the host compiler give it with `{MARK} right from the host compiler;`",
            crate::finding::words::outcome(self.output(failure.output()), &failure)
        )))
    }

    fn take_from_host(&mut self) -> Result<()> {
        let unfit = |cause| Error::Input(format!("the host compiler cannot give the kernel's right output: {cause}"));
        let launch = &self.launch;
        let has_more = |it: &[u32; 3]| it[1..] != [1; 2];
        if [launch.grid, launch.block].iter().any(has_more)
            || launch.dynamic_shared_bytes > 0
            || launch.arguments.iter().any(|it| it.len() > 1)
        {
            return Err(unfit("it takes one dimension, no dynamic shared memory and no argument in braces".into()));
        }
        let arrays = host::run(&[self], Mode::Plain)?.remove(0).map_err(unfit)?;
        self.set_right(&arrays);
        host::objections(&[self])?.remove(0).map_or(Ok(()), |cause| Err(unfit(cause)))
    }

    /// Gives the doubt, if the control has no result or more than one.
    fn take_from(&mut self, runner: &dyn Runner, control: Build) -> Result<Option<UndecidedReason>> {
        let control = match control {
            Build::DEBUG if self.is_ptx() => return Err(Error::Input("the control of PTX is `-Xptxas -O0`".into())),
            _ if self.is_ptx() => Build::PTX_O0,
            other => other,
        };
        let obtained = runner.run((self as &dyn Instance).alone().as_ref(), control)?.remove(0);
        let words = obtained
            .and_then(|it| if it.caveats.others.is_empty() { Ok(it.words) } else { Err(UndecidedReason::Undefined) });
        words.iter().filter_map(|it| self.arrays_in(it)).next().inspect(|arrays| self.set_right(arrays));
        Ok(words.err())
    }
}
