//! Compiled code with its inputs, for a machine that has a GPU and no toolkit.

use super::container::{Format, Writer};
use super::{Setting, StoredFile};
use crate::error::Result;
use crate::run::{Obtained, Runner, Unit};
use crate::toolchain::{Build, Target};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const BUNDLE: Format = Format { name: "bundle", version: 1 };

#[derive(Serialize, Deserialize)]
pub enum Job {
    Cases {
        file: StoredFile,
        cubin: Vec<u8>,
    },
    /// `function` is a signature, as `cufold ops` shows it.
    Accuracy {
        setting: Setting,
        function: String,
        cubin: Vec<u8>,
    },
}

/// Gives what can be had without a GPU, and puts every file into a bundle for one.
pub struct Bundler {
    meanwhile: Box<dyn Runner>,
    setting: Setting,
    bundle: Arc<Writer>,
}

impl Bundler {
    pub fn new(meanwhile: Box<dyn Runner>, bundle: Arc<Writer>) -> Bundler {
        Bundler { setting: Setting::of(meanwhile.target()), meanwhile, bundle }
    }
}

impl Runner for Bundler {
    fn target(&self) -> &Target {
        self.meanwhile.target()
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        // The code is launched later from the stored cases, so it must have no other kernels between theirs.
        let compiled = self.target().compile(&unit.part(&vec![true; unit.count()]).source(build), build)?;
        let file = StoredFile { setting: self.setting.clone(), build, kernels: unit.stored() };
        self.bundle.append(&Job::Cases { file, cubin: compiled.code(build)? })?;
        self.meanwhile.run(unit, build)
    }

    /// It asks what a GPU would be asked, so that the recording will have the answers.
    fn runs_code(&self) -> bool {
        true
    }

    fn has_gpu_results(&self) -> bool {
        true
    }

    fn interprets(&self) -> bool {
        self.meanwhile.interprets()
    }
}
