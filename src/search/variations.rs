//! The other flags and compile paths by which a target can be built.

use super::setup::Setup;
use super::{Common, Tester};
use crate::error::{Error, Result};
use crate::run::gpu::Gpu;
use crate::toolchain::{Build, Target};

/// What a campaign takes turns with, unless the options fix the flags or the compile paths.
const VARIED_FLAGS: [&str; 9] = [
    "--use_fast_math",
    "-ftz=true",
    "-Xptxas -O1",
    "-fmad=false",
    "-dopt=on",
    "-prec-div=false",
    "-Xptxas -O2",
    "-prec-sqrt=false",
    "-Xptxas -O0",
];

impl Setup {
    /// The target with other flags, then by other compile paths. A file of results has its own, and gets none.
    pub fn variations(&self, plain: &Target) -> Result<Vec<Tester>> {
        let Common { flags, road, recording, bundle, .. } = &self.common;
        if !flags.is_empty() || !road.is_empty() || !recording.is_empty() || bundle.is_some() {
            return Ok(Vec::new());
        }
        let flagged = VARIED_FLAGS.iter().map(|flags| Ok(plain.with_flags(Target::split_flags(flags)?)));
        let mut targets = flagged.collect::<Result<Vec<_>>>()?;
        for path in [Build::NVRTC, Build::JIT] {
            let mut target = plain.clone();
            target.add_compile_paths([path]);
            if self.check_compile_paths(&target).is_ok() && (path != Build::JIT || self.gpu_for(plain).is_ok()) {
                targets.push(target);
            }
        }
        Ok(targets.into_iter().map(|target| self.tester(target)).collect())
    }

    pub fn check_compile_paths(&self, target: &Target) -> Result<()> {
        let Target { toolkit, arch, .. } = target;
        let (version, takes) = (&toolkit.version, |path| target.builds().contains(&path) && toolkit.nvcc.is_some());
        if takes(Build::NVRTC) && arch.is_mixed() {
            return Err(Error::Input(format!("NVRTC takes one architecture, and not {arch}; name one like sm_90")));
        } else if takes(Build::NVRTC) && toolkit.nvrtc().is_none() {
            return Err(Error::Toolchain(format!(
                "there is no NVRTC beside {}; `cufold toolkit install {version}` brings a toolkit with one",
                toolkit.path_text()
            )));
        } else if let Some(build) = target.builds().iter().find(|&&it| takes(it) && !target.can_link(it)) {
            return Err(Error::Toolchain(format!(
                "{} cannot build {arch} with `{}`; it needs its own nvlink and libnvvm, which `cufold toolkit install \
                 {version}` brings, and -dlto takes one architecture",
                toolkit.path_text(),
                build.flags()
            )));
        }
        match self.gpu_for(target).as_deref() {
            Ok(Gpu { card, .. })
                if takes(Build::JIT) && card.cuda_release().is_some_and(|it| it < toolkit.release()) =>
            {
                Err(Error::Toolchain(format!(
                    "the driver ({}) cannot compile the PTX of nvcc {version}; use an older toolkit",
                    card.driver
                )))
            }
            _ => Ok(()),
        }
    }
}
