//! A confirmed failure, with all that is known of it.

use super::matrix::{self, Cell};
use super::{AnyInstance, Breakdown, Curated, FailingRange, Failure, Suspect, Symptom, cause, words};
use crate::code::marks::Marks;
use crate::number::Value;
use crate::run::{Machine, Source};
use crate::toolchain::{Build, Target};
use crate::verdict::{Judgement, Rule, Verdict};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_64;

const MOST_RELATED: usize = 32;

/// The part of the toolkit that is blamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// For a failure to compile, any stage before ptxas.
    FrontEnd,
    Optimiser,
    Ptxas,
    Library,
    DebugBuild,
    Nvrtc,
    DriverJit,
    /// Separate compilation, or link-time optimisation.
    Linking,
    /// The builds that would tell were not seen.
    Undetermined,
}

impl Stage {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What one build gave.
#[derive(Clone, Copy, Debug)]
pub struct BuildResult {
    pub build: Build,
    /// That of the finding's output. `None` if the code faults or does not end.
    pub value: Option<Value>,
    pub source: Source,
    /// On all outputs.
    pub verdict: Verdict,
}

/// The compiled code that a report quotes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub ptx: Vec<String>,
    pub machine_code: Vec<String>,
    #[serde(default, skip_serializing_if = "Marks::is_empty")]
    pub marks: Marks,
    /// Whether the instance's plainer source compiles to the same instructions, and so serves as the reproducer.
    #[serde(default, rename = "typed_pointers", skip_serializing_if = "std::ops::Not::not")]
    pub has_plainer_source: bool,
    #[serde(default, skip_serializing_if = "Interpretation::is_empty")]
    pub interpretation: Interpretation,
}

/// What the interpreter of machine code noticed in a build, and what its result rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interpretation {
    /// Whether the wrong value depends on a register or memory that was never written.
    pub reads_unset: bool,
    /// Whether it depends on the order in which diverged lanes run.
    pub depends_on_order: bool,
    /// Whether a uniform register was given a value on which the lanes of its warp differed.
    pub lanes_differed: bool,
    /// The forms that were executed, and that have not been held against a GPU.
    pub uncalibrated: Vec<String>,
}

impl Interpretation {
    fn is_empty(&self) -> bool {
        *self == Interpretation::default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workaround {
    pub text: String,
    /// What to write instead, if the source changes.
    pub code: Option<String>,
    pub build: Build,
    /// The right result that it gave.
    pub bits: String,
    pub source: Source,
}

/// One case in which a bug shows.
#[derive(Clone)]
pub struct Example {
    pub instance: AnyInstance,
    pub failure: Failure,
}

impl Example {
    pub fn of(suspect: &Suspect) -> Example {
        Example { instance: suspect.instance.clone(), failure: suspect.failure.clone() }
    }
}

/// The bug of a baseline that a finding was taken for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownAs {
    pub name: String,
    /// The releases that have that bug, in words.
    pub releases: String,
}

#[derive(Clone)]
pub struct Finding {
    pub instance: AnyInstance,
    /// The first build that fails.
    pub build: Build,
    pub failure: Failure,
    pub target: Target,
    pub machine: Machine,
    pub stage: Stage,
    pub results: Vec<BuildResult>,
    /// For a failure to compile: the other builds that take the same code.
    pub compiles_with: Vec<Build>,
    pub evidence: Evidence,
    /// Other cases that seem to have the same cause.
    pub related: Vec<Example>,
    pub extent: Vec<FailingRange>,
    pub workaround: Option<Workaround>,
    pub matrix: Vec<Cell>,
    pub curated: Curated,
    pub known_as: Option<KnownAs>,
    /// The id that it was stored under, which it keeps.
    pub stored_id: Option<String>,
    /// Empty for one that has not been saved.
    pub folder: PathBuf,
    /// Whether it is one of the findings that cufold ships, whose matrices are trusted.
    pub is_built_in: bool,
}

impl Finding {
    /// With nothing but its own cell.
    pub fn new(
        Suspect { instance, build, failure, .. }: Suspect,
        target: Target,
        stage: Stage,
        results: Vec<BuildResult>,
    ) -> Finding {
        let source = results.iter().find(|it| it.build == build).map(|it| it.source);
        Finding {
            matrix: vec![Cell::failing(&target, &failure, source)],
            instance,
            build,
            failure,
            target,
            stage,
            results,
            machine: Machine::default(),
            compiles_with: Vec::new(),
            evidence: Evidence::default(),
            related: Vec::new(),
            extent: Vec::new(),
            workaround: None,
            curated: Curated::default(),
            known_as: None,
            stored_id: None,
            folder: PathBuf::new(),
            is_built_in: false,
        }
    }

    pub fn as_suspect(&self) -> Suspect {
        Suspect::new(self.instance.clone(), self.build, self.failure.clone())
    }

    /// Its own case, then the related ones.
    pub fn examples(&self) -> impl Iterator<Item = Example> {
        std::iter::once(Example::of(&self.as_suspect())).chain(self.related.iter().cloned())
    }

    /// Of the builds that cases are searched in.
    pub fn failing_results(&self) -> impl Iterator<Item = &BuildResult> {
        self.results.iter().filter(|it| it.verdict == Verdict::Violation && !it.build.is_for_evidence())
    }

    /// Each such build with its failure. A finding that is withdrawn has none.
    pub fn failing_builds(&self) -> Vec<(Build, Failure)> {
        let failure = |it: &BuildResult| match it.value {
            Some(value) => Failure::WrongValue { output: self.failure.output(), value },
            None => self.failure.clone(),
        };
        let to_compile = self.failure.is_to_compile().then(|| (self.build, self.failure.clone()));
        // A build may be wrong in another output alone, whose value is not stored.
        let verdict_of =
            |value| self.instance.judge(self.failure.output(), value, self.target.oracle_flags()).verdict();
        let wrong = self.failing_results().filter(|it| it.value.map(verdict_of) != Some(Verdict::Conforming));
        wrong.map(|it| (it.build, failure(it))).chain(to_compile).collect()
    }

    pub fn was_run(&self) -> bool {
        self.results.iter().any(|result| result.source.was_run()) && !self.was_interpreted()
    }

    pub fn was_interpreted(&self) -> bool {
        self.results.iter().any(|it| it.build == self.build && it.source == Source::Interpreted)
    }

    /// Whether it has the results of code that computes at run time, on a GPU or in the interpreter.
    pub fn was_executed(&self) -> bool {
        self.results.iter().any(|it| it.source.was_run() || it.source == Source::Interpreted)
    }

    pub fn rule(&self) -> Rule {
        let stated = self.curated.stated_rule.clone();
        stated.unwrap_or_else(|| self.instance.rule(&self.failure, self.target.oracle_flags()))
    }

    /// What today's rules say of a stored failure.
    pub fn judgement(&self) -> Judgement {
        let flags = self.target.oracle_flags();
        match (&self.failure, self.instance.doubt(flags)) {
            _ if self.failure.is_to_compile() => Judgement::Violation,
            (_, Some(doubt)) => Judgement::Undecided(doubt),
            (&Failure::WrongValue { output, value }, _) => self.instance.judge(output, value, flags),
            (Failure::NoResult(_), _) => Judgement::Violation,
        }
    }

    /// For a stored finding whose result is no violation: a sentence that says so.
    pub fn withdrawal(&self) -> Option<String> {
        let start = "cufold no longer takes this result for a violation";
        match self.judgement() {
            Judgement::Violation => None,
            Judgement::Undecided(doubt) => Some(format!("{start} ({}).", doubt.reason())),
            Judgement::Allowed(_) => Some(format!("{start}: the documents allow it.")),
        }
    }

    /// The worst that any of its wrong values does.
    pub fn harm(&self) -> Option<Symptom> {
        self.examples().filter_map(|it| it.instance.symptom(&it.failure)).min_by_key(|symptom| symptom.harm_rank())
    }

    /// One sentence that states the bug, with its code in backticks.
    pub fn title(&self) -> String {
        self.curated.title.clone().unwrap_or_else(|| words::title(self))
    }

    /// The workaround that was seen to give the right result, as one sentence without its full stop.
    pub fn workaround_text(&self) -> Option<String> {
        let Workaround { text, code, .. } = self.workaround.as_ref()?;
        Some(code.as_ref().filter(|code| !code.contains('\n')).map_or(text.clone(), |code| format!("{text}: `{code}`")))
    }

    /// Its case in one line.
    pub fn summary(&self) -> String {
        match self.failure.breakdown().filter(|how| how.is_of_compiler()) {
            Some(how) => format!("compiler {}: {}", how.name(), self.instance.summary()),
            None => self.instance.summary(),
        }
    }

    /// It is the same in every run of one cufold. But for a failure to compile, it does not depend on the target.
    pub fn id(&self) -> String {
        self.stored_id.clone().unwrap_or_else(|| {
            let (name, key) = match self.failure.breakdown() {
                Some(how) if how.is_of_compiler() => {
                    let Target { toolkit, arch, .. } = &self.target;
                    let (flags, ops) = (self.target.flags_text(), self.instance.spellings());
                    let form =
                        if ops.is_empty() { self.instance.normal_form(&self.failure).details } else { String::new() };
                    (how.name().into(), format!("{} {arch} {flags} {ops:?}{form}", toolkit.version))
                }
                how => {
                    let form = self.instance.normal_form(&self.failure);
                    let words = [Some(&*form.name), how.map(Breakdown::name), Some(self.stage.name())];
                    let name = Vec::from_iter(words.into_iter().flatten().filter(|it| !it.is_empty())).join("-");
                    let key = format!("{name} {}", form.details);
                    (name, key)
                }
            };
            format!("{name}-{:06x}", xxh3_64(key.as_bytes()) >> 40)
        })
    }

    /// That of its folder, or else its id.
    pub fn name(&self) -> String {
        self.folder.file_name().map_or_else(|| self.id(), |name| name.to_string_lossy().into())
    }

    /// The names under which it may be saved, in order of preference. They do not run out.
    pub fn folder_names(&self) -> impl Iterator<Item = String> + use<> {
        let (id, digest) = (self.id(), xxh3_64(self.target.to_string().as_bytes()) >> 40);
        let first = [id.clone(), format!("{id}-{digest:06x}")];
        first.into_iter().chain((2..).map(move |number| format!("{id}-{digest:06x}-{number}")))
    }

    /// What builds its case, as a user would type it.
    pub fn command(&self, build: Build) -> String {
        self.target.for_source(&self.instance.to_string()).command_text(build)
    }

    /// The file that the compiler fails on. It starts with a comment, so that nvcc gets only the flags that it shows.
    pub fn uncompilable_source(&self) -> String {
        let (target, build) = (&self.target, self.build);
        let heading = match build {
            Build::NVRTC => format!("// Give this to NVRTC, with {}\n", target.nvrtc_options().join(" ")),
            _ => format!("// Build: {} {} repro.{}\n", self.command(build), build.cubin_flags(), build.extension()),
        };
        heading + &self.instance.file_for(target, build)
    }

    pub fn cell(&self, toolkit: &str, arch: &str) -> Option<&Cell> {
        self.matrix.iter().find(|cell| cell.toolkit == toolkit && cell.arch == arch)
    }

    /// For cells that have just been seen.
    pub fn add_cells(&mut self, cells: &[Cell]) {
        let was_tried = |cell: &&Cell| !cell.is_stored && cell.reason.as_deref() != Some(matrix::INTERRUPTED);
        matrix::merge(&mut self.matrix, cells.iter().filter(was_tried).cloned(), true);
    }

    /// Notes another case, unless one with the same operations is there.
    pub fn relate(&mut self, new: Example) {
        let ops = new.instance.facts().ops;
        if self.related.len() < MOST_RELATED
            && new.instance.place().1 == 1
            && self.examples().all(|it| it.instance.facts().ops != ops)
        {
            self.related.push(new);
        }
    }

    /// Takes over what another finding of the same bug has, and this one lacks.
    pub fn absorb(&mut self, other: &Finding) {
        let is_same_case = self.instance.is_same(other.instance.as_ref());
        self.curated.absorb(&other.curated, is_same_case);
        // The other's related cases were never confirmed, and may belong to another bug.
        for example in other.examples() {
            if !self.curated.describes_bug()
                || cause::is_described_by(self, example.instance.as_ref(), &example.failure)
            {
                self.relate(example);
            }
        }
        if is_same_case && self.target.flags == other.target.flags {
            matrix::merge(&mut self.matrix, other.matrix.iter().cloned(), self.failure.is_to_compile());
        }
    }

    /// One finding in place of this one and an older one of the same bug. That leads, unless this was seen more surely.
    pub fn joined_with(&self, old: &Finding) -> Finding {
        let is_fuller = self.instance.is_same(old.instance.as_ref()) && self.extent.len() >= old.extent.len();
        let (lead, other) =
            if (self.was_run(), is_fuller) > (old.was_run(), false) { (self, old) } else { (old, self) };
        let mut joined = Finding { known_as: self.known_as.clone().or(old.known_as.clone()), ..lead.clone() };
        joined.absorb(other);
        joined
    }
}
