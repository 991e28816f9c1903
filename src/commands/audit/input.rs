//! From the files that a user names to jobs, each of which gives one module of PTX.

use super::account::{Inputs, Omissions, Part};
use super::{binary, database};
use crate::code::ptx;
use crate::error::{CompileFailure, Error, Result};
use crate::search::setup::Setup;
use crate::toolchain::{Arch, Build, Target, Toolkit};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SOURCE_EXTENSIONS: [&str; 11] = ["cu", "cuh", "cpp", "cc", "cxx", "c++", "h", "hh", "hpp", "hxx", "inl"];

/// One file for one target. There may be hundreds, so each is compiled only when its turn comes.
pub struct Job {
    pub part: Part,
    pub target: Target,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// `is_as_built` says whether the flags are those of the user's build.
    Source {
        folder: PathBuf,
        is_as_built: bool,
    },
    Ptx(Arc<str>),
}

impl Content {
    /// For a file that a build gives to nvcc.
    pub fn as_built(file: &Path, folder: &Path) -> Result<Content> {
        match extension(file).as_str() {
            "ptx" => Ok(Content::Ptx(crate::text::read(file)?.into())),
            _ => Ok(Content::Source { folder: folder.into(), is_as_built: true }),
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The architecture of `.target`.
pub fn target_of(text: &str) -> Result<Arch> {
    Arch::parse(&format!("sm_{}", ptx::target(text)?))
}

/// Makes the jobs of the files that the user names.
pub struct Reader<'a> {
    pub setup: &'a Setup,
    /// Those among `--flags`, as [`crate::toolchain::invocation::Invocation`] has them.
    arch_options: &'a [Vec<String>],
    pub inputs: Inputs,
    /// What each nvcc has said that it builds for under an option.
    known_arches: FxHashMap<(Option<PathBuf>, Vec<String>), Vec<Arch>>,
}

impl<'a> Reader<'a> {
    pub fn new(setup: &'a Setup, arch_options: &'a [Vec<String>], skip: &[String]) -> Reader<'a> {
        let inputs = Inputs { jobs: Vec::new(), omissions: Omissions::skipping(skip) };
        Reader { setup, arch_options, inputs, known_arches: FxHashMap::default() }
    }

    pub fn read_all(mut self, paths: &[PathBuf]) -> Result<Inputs> {
        for path in paths {
            let part = Part::whole(path);
            if !self.inputs.omissions.leaves_out(&part) {
                let read = self.read(&part);
                self.inputs.omissions.or_note(&part, read)?;
            }
        }
        Ok(self.inputs)
    }

    fn read(&mut self, part: &Part) -> Result<()> {
        let about = part.file.metadata().map_err(|cause| Error::file("read", &part.file, cause))?;
        match extension(&part.file).as_str() {
            _ if about.is_dir() => {
                Err(Error::Input("it is a folder; name its files, or a compile_commands.json".into()))
            }
            "json" => database::read(&part.file, self),
            "ptx" => self.add_ptx(part, &crate::text::read(&part.file)?),
            source if SOURCE_EXTENSIONS.contains(&source) => {
                let content = Content::Source { folder: ".".into(), is_as_built: false };
                for toolkit in self.setup.some_toolkits()? {
                    let arches = self.asked_architectures(&toolkit, part)?.unwrap_or_else(|| vec![self.usual_arch()]);
                    self.add(part, &content, &toolkit, &arches, &[])?;
                }
                Ok(())
            }
            _ => binary::read(&part.file, self),
        }
    }

    fn usual_arch(&self) -> Arch {
        self.setup.gpu_arch().unwrap_or(Arch::real(90))
    }

    /// Those that nvcc builds for under each of the options. An option that it refuses is noted, and costs no other.
    pub fn architectures_under(
        &mut self,
        toolkit: &Toolkit,
        (options, flags, folder): (&[Vec<String>], &[String], &Path),
        part: &Part,
    ) -> Result<Vec<Arch>> {
        let mut arches = Vec::new();
        for option in options {
            let key = (toolkit.nvcc.clone(), option.clone());
            let own = self.known_arches.get(&key).cloned();
            let own = own.map_or_else(|| toolkit.architectures_under(option, flags, folder), Ok);
            let part = if option.is_empty() { part.clone() } else { part.for_arch(option.join(" ")) };
            if let Some(own) = self.inputs.omissions.or_note(&part, own)? {
                arches.extend(own.iter().filter(|it| !arches.contains(*it)).cloned().collect::<Vec<_>>());
                self.known_arches.insert(key, own);
            }
        }
        Ok(arches)
    }

    /// Those of `--arch` and `--flags`, if they name any.
    pub fn asked_architectures(&mut self, toolkit: &Toolkit, part: &Part) -> Result<Option<Vec<Arch>>> {
        let (mut arches, flags) = (self.setup.common.architectures()?, self.setup.common.nvcc_flags()?);
        let is_asked = !arches.is_empty() || !self.arch_options.is_empty();
        let further = self.architectures_under(toolkit, (self.arch_options, &flags, Path::new(".")), part)?;
        arches.extend(further.into_iter().filter(|it| !arches.contains(it)).collect::<Vec<_>>());
        Ok(is_asked.then_some(arches))
    }

    /// A job for each architecture. Those of `--flags` come after `flags`.
    pub fn add(
        &mut self,
        part: &Part,
        content: &Content,
        toolkit: &Toolkit,
        arches: &[Arch],
        flags: &[String],
    ) -> Result<()> {
        let flags = [flags, &self.setup.common.nvcc_flags()?].concat();
        for arch in arches {
            let target = Target::new(toolkit.clone(), arch.clone(), flags.clone());
            self.inputs
                .add(&part.for_arch(arch), target.and_then(|it| Ok(vec![Job::new(part, content.clone(), it)?])))?;
        }
        Ok(())
    }

    /// For the architecture that it names, unless the options name others.
    fn add_ptx(&mut self, part: &Part, text: &str) -> Result<()> {
        for toolkit in self.setup.some_toolkits()? {
            let asked = self.asked_architectures(&toolkit, part)?;
            self.add_ptx_for(part, text, &toolkit, asked)?;
        }
        Ok(())
    }

    pub fn add_ptx_for(&mut self, part: &Part, text: &str, toolkit: &Toolkit, asked: Option<Vec<Arch>>) -> Result<()> {
        // ptxas takes PTX for architectures that it no longer builds for.
        let oldest = toolkit.architectures().first().copied().unwrap_or(0);
        let own = Some(target_of(text)?).filter(|it| it.number() >= oldest).unwrap_or_else(|| self.usual_arch());
        // A function that another module defines is an error to ptxas, unless the code is to be linked.
        let is_linked = ptx::read_functions(text, ptx::Which::All, &mut drop).is_ok_and(|it| it.has_extern_function);
        let flags = Vec::from_iter(is_linked.then(|| "-rdc=true".to_string()));
        self.add(part, &Content::Ptx(text.into()), toolkit, &asked.unwrap_or(vec![own]), &flags)
    }
}

impl Job {
    pub fn new(part: &Part, content: Content, target: Target) -> Result<Job> {
        if let Content::Ptx(text) = &content
            && let own = target_of(text)?
            && own.number() > target.arch.number()
        {
            return Err(Error::Input(format!("its PTX is for {own}, which is newer")));
        }
        Ok(Job { part: part.for_arch(&target.arch), target, content })
    }

    /// Whether it is a source that speaks of device code, though perhaps none is made of it without the user's build.
    pub fn may_hide_device_code(&self) -> bool {
        let has_some = |text: String| text.contains("__global__") || text.contains("__device__");
        matches!(self.content, Content::Source { is_as_built: false, .. })
            && crate::text::read(&self.part.file).is_ok_and(has_some)
    }

    /// A source is compiled, and PTX is given as it is.
    pub fn ptx(&self, build: Build) -> Result<Arc<str>> {
        match &self.content {
            Content::Ptx(text) => Ok(text.clone()),
            Content::Source { folder, .. } => Ok(self.target.ptx_of_file(&self.part.file, folder, build)?.into()),
        }
    }

    pub fn optimised_ptx(&self) -> Result<Arc<str>> {
        self.ptx(Build::OPTIMISED).map_err(|error| match error {
            Error::Rejected { how: CompileFailure::Refusal, output, .. } => {
                Error::Input(format!("it does not compile; --flags passes include paths and macros to nvcc\n{output}"))
            }
            other => other,
        })
    }

    pub fn is_source(&self) -> bool {
        matches!(self.content, Content::Source { .. })
    }
}
