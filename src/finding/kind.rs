//! All that the engine knows of a kind of case.

use super::{
    CampaignSettings, Counts, Examined, FailingRange, FailingRangeRecord, Failure, Finding, Generator, Pattern,
    Rewrite, Suspect, words,
};
use crate::error::{Error, Result};
use crate::number::{Flags, Ty, Value};
use crate::ops::Op;
use crate::run::archive::StoredCase;
use crate::run::{FILE_COST, Rounds, Runner, Unit};
use crate::toolchain::{Build, Target};
use crate::verdict::{Judgement, Rule, UndecidedReason};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The kinds that a command knows.
pub type Kinds = &'static [&'static dyn Kind];

/// The last of the kinds that takes the text for one of its cases.
pub fn kind_of(kinds: Kinds, text: &str) -> Result<&'static dyn Kind> {
    let unknown = || Error::Input("it holds a case of a kind that needs a newer cufold".into());
    kinds.iter().copied().rfind(|kind| kind.is_text(text)).ok_or_else(unknown)
}

/// What is not about one instance.
pub trait Kind: Sync {
    /// What a stored finding has as its `case_kind`.
    fn name(&self) -> &'static str;

    /// Whether a stored case that has no tag looks like one of this kind.
    fn is_text(&self, text: &str) -> bool;

    /// Reads what an instance prints.
    fn parse(&self, text: &str, neighbours: &Neighbours) -> Result<AnyInstance>;

    /// One file with instances of this kind.
    fn unit<'a>(&self, instances: &[&'a dyn Instance]) -> Box<dyn Unit + 'a>;

    /// What `--strategy` may name, each with a line of help.
    fn strategies(&self) -> &'static [(&'static str, &'static str)];

    /// Those that take part in a campaign with these settings.
    fn generators(&self, settings: &CampaignSettings) -> Vec<Generator>;

    /// Judges cases that come from a file or from a user.
    fn examine(&self, runner: &dyn Runner, cases: &[AnyInstance]) -> Result<Examined> {
        super::examine(runner, cases, runner.target().builds(), &mut |_, _, _| {})
    }

    /// The same for cases with the inputs that a recording has for them.
    fn examine_stored(&self, runner: &dyn Runner, cases: &[&StoredCase]) -> Result<Examined> {
        let parsed = cases.iter().map(|it| self.parse(&it.case, &Neighbours::default()));
        self.examine(runner, &parsed.collect::<Result<Vec<_>>>()?)
    }

    /// Gives `work` the unit that stores these kernels.
    fn with_unit(&self, kernels: &[Vec<StoredCase>], work: &mut dyn FnMut(&dyn Unit) -> Result<()>) -> Result<()> {
        let parsed = kernels.iter().flatten().map(|it| self.parse(&it.case, &Neighbours::default()));
        let parsed = parsed.collect::<Result<Vec<_>>>()?;
        work(self.unit(&parsed.iter().map(Arc::as_ref).collect::<Vec<_>>()).as_ref())
    }

    /// One instance that stands for a whole file. `None` if the kind's instances cannot hold so many cases.
    fn instance_of(&self, kernels: &[Vec<StoredCase>]) -> Option<AnyInstance> {
        let [only] = &kernels.concat()[..] else { return None };
        self.parse(&only.case, &Neighbours::default()).ok()
    }

    /// A case with nothing but this operation, which shows whether the compiler fails on every use of it.
    fn operation_alone(&self, _: &'static Op) -> Option<AnyInstance> {
        None
    }

    /// How many wrong instances share their files while they are shrunk.
    fn shrunk_together(&self) -> usize {
        1
    }

    /// Moves shrunk failures to their simplest inputs, and finds the inputs that those which `is_wanted` takes fail on.
    /// One that is not taken has `None`.
    fn extents(
        &self,
        _: &Rounds,
        suspects: &mut [Suspect],
        is_wanted: &mut dyn FnMut(&Suspect) -> bool,
    ) -> Result<Vec<Option<Vec<FailingRange>>>> {
        Ok(suspects.iter().map(|it| is_wanted(it).then(Vec::new)).collect())
    }

    /// The names of what it counts beside the usual, in [`Counts::of_kinds`].
    fn counters(&self) -> &'static [&'static str] {
        &[]
    }

    /// The line of a summary that tells of those.
    fn summary_line(&self, _: &Counts) -> Option<String> {
        None
    }
}

pub type AnyInstance = Arc<dyn Instance>;

/// One case with its input. It is what gets shrunk and stored, and it prints as the text that its kind parses.
pub trait Instance: Any + std::fmt::Display + Send + Sync {
    fn kind(&self) -> &'static dyn Kind;

    fn facts(&self) -> Facts;

    /// `None` past the last.
    fn output(&self, index: usize) -> Option<Output>;

    /// The value of each output. `None` for words that are not this instance's, as those of a damaged recording.
    fn values(&self, words: &[u64]) -> Option<Vec<Value>>;

    fn judge(&self, output: usize, value: Value, flags: Flags) -> Judgement;

    /// The rule that the failure breaks.
    fn rule(&self, failure: &Failure, flags: Flags) -> Rule;

    /// One group of smaller instances that can be judged, the smallest first, or none past the last. A group is tried
    /// only if none in an earlier one fails. They may be of another kind.
    fn simpler(&self, failure: &Failure, flags: Flags, group: usize) -> Vec<AnyInstance>;

    /// Its text, with whatever else its kind needs to go on shrinking it in a later run.
    fn text_for_shrinking(&self) -> String {
        self.to_string()
    }

    /// The same candidate, told which later ones of its group fail too, so that it can try their changes next.
    fn knowing(&self, _others: &[&dyn Instance]) -> Option<AnyInstance> {
        None
    }

    fn normal_form(&self, failure: &Failure) -> NormalForm;

    /// A program that exits with 1 if the finding shows, 0 if not, and 2 if CUDA fails.
    fn reproducer(&self, finding: &Finding) -> Reproducer;

    /// What an output is if the compiler applies the rewrite, in each way that it can.
    fn values_under(&self, _: &Rewrite, _output: usize) -> Vec<Value> {
        Vec::new()
    }

    /// Whether it has the shape that a sign names. An expression must have it as a whole.
    fn has_shape(&self, _: &Pattern) -> bool {
        false
    }

    /// Whether it holds an earlier failure that has been shrunk, on values of the same classes. `extent` is that one's.
    fn repeats(&self, _: &Failure, _earlier: &Suspect, _extent: &[FailingRange]) -> bool {
        false
    }

    /// Why it cannot be judged for a target, as far as that is known without compiling.
    fn obstacle(&self, _: &Target) -> Option<UndecidedReason> {
        None
    }

    /// Why its outputs are in doubt after all. It may be slow, as it is asked only before one is called a violation.
    fn doubt(&self, _: Flags) -> Option<UndecidedReason> {
        None
    }

    /// Whether another compiler has taken its source, so that nvcc is at fault if its own later stages refuse it.
    fn is_known_valid(&self) -> bool {
        false
    }

    /// The builds that it is compared in.
    fn builds(&self, target: &Target) -> Vec<Build> {
        target.builds().to_vec()
    }

    /// The further builds that tell the stages apart.
    fn builds_for_blame(&self, runner: &dyn Runner) -> Vec<Build> {
        Vec::from_iter(runner.runs_code().then_some(Build::PTXAS_O0))
    }

    /// How many results a summary counts for it, such as one for each lane.
    fn result_count(&self) -> u64 {
        1
    }

    /// How much of a file it fills, out of [`FILE_COST`]. `None` if it must have a file to itself.
    fn cost(&self) -> Option<usize> {
        Some(FILE_COST / 32)
    }

    /// The cases that must be compiled beside it.
    fn neighbour_texts(&self) -> Neighbours {
        Neighbours::default()
    }

    /// Its own place among the cases of its file, and how many those are.
    fn place(&self) -> (usize, usize) {
        (0, 1)
    }

    /// Its kernel's number, and the offset of its result. Without an offset, all of the kernel's code is quoted.
    fn place_in_code(&self) -> (usize, Option<usize>) {
        (0, None)
    }

    /// Device code that is easier to read. It serves as the reproducer if it compiles to the same instructions.
    fn plainer_source(&self, _: Build) -> Option<String> {
        None
    }

    /// The ways around a failure that are worth trying, the least intrusive first.
    fn workarounds(&self, suspect: &Suspect, _: &[FailingRange], _: &Target) -> Vec<Attempt> {
        builds_to_avoid(suspect)
    }

    /// The same with another value for one of [`Facts::inputs`].
    fn with_input(&self, _leaf: usize, _: Value) -> Option<AnyInstance> {
        None
    }

    fn extent_records(&self, _: &[FailingRange]) -> Vec<FailingRangeRecord> {
        Vec::new()
    }

    fn read_extent(&self, _: &[FailingRangeRecord]) -> Result<Vec<FailingRange>> {
        Ok(Vec::new())
    }

    /// Its code in one line, and the declarations of its inputs. If it prints as one line, that is these joined by `; `.
    fn headline(&self) -> (String, Vec<String>) {
        (self.to_string(), Vec::new())
    }

    /// What a sentence calls it, as in "`f(x)`" or "a kernel with a loop".
    fn subject(&self) -> String {
        format!("`{}`", self.headline().0)
    }

    /// What goes wrong, as a sentence without its capital and its full stop.
    fn example(&self, failure: &Failure) -> String {
        format!("in {}, {}", self.subject(), words::outcome(self.output(failure.output()), failure))
    }

    /// The results that an output may have, in words.
    fn allowed(&self, output: usize, _: Flags) -> String {
        self.output(output).and_then(|it| it.expected).map_or("anything".into(), Value::described)
    }

    fn report_parts(&self, _: &Finding) -> ReportParts {
        ReportParts::default()
    }
}

impl dyn Instance {
    /// `None` if it is of another kind.
    pub fn as_a<T: Instance>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn alone(&self) -> Box<dyn Unit + '_> {
        self.kind().unit(&[self])
    }

    /// A whole file with nothing else in it. PTX gets the target's header, unless it has one.
    pub fn file_for(&self, target: &Target, build: Build) -> String {
        let source = self.alone().source(build);
        if build.starts_from_ptx() && !source.contains(".version") { target.ptx_header() + &source } else { source }
    }

    pub fn is_same(&self, other: &dyn Instance) -> bool {
        self.to_string() == other.to_string() && self.neighbour_texts() == other.neighbour_texts()
    }

    /// Its text, if that takes several lines.
    pub fn long_text(&self) -> Option<String> {
        Some(self.to_string()).filter(|text| text.contains('\n'))
    }

    /// In one line, with its inputs if they fit.
    pub fn summary(&self) -> String {
        let (code, declarations) = self.headline();
        [vec![code], declarations].concat().join("; ")
    }

    /// The distinct spellings of its operations.
    pub fn spellings(&self) -> Vec<String> {
        let names: indexmap::IndexSet<String> = self.facts().ops.iter().map(|op| op.name.clone()).collect();
        names.into_iter().collect()
    }
}

/// What an instance is made of.
#[derive(Default)]
pub struct Facts {
    /// Outermost first.
    pub ops: Vec<&'static Op>,
    /// What it has beside operations, such as `loop`. It is empty only for a single expression.
    pub constructs: BTreeSet<&'static str>,
    /// How it is written for the compiler, such as `ptx`.
    pub style: Vec<&'static str>,
    /// Its literals and variables, each with whether the compiler knows it.
    pub inputs: Vec<(Value, bool)>,
    /// What shrinking lowers.
    pub size: usize,
}

impl Facts {
    /// The operation, if there is nothing else.
    pub fn only_op(&self) -> Option<&'static Op> {
        self.ops.first().copied().filter(|_| self.ops.len() == 1 && self.constructs.is_empty())
    }

    /// Whether each is one of its constructs, or a part of its style.
    pub fn has_all(&self, names: &[String]) -> bool {
        names.iter().all(|it| self.constructs.contains(it.as_str()) || self.style.contains(&it.as_str()))
    }

    pub fn may_have_constants(&self) -> bool {
        !self.constructs.is_empty() || self.inputs.iter().any(|(_, is_constant)| *is_constant)
    }

    /// Its constructs, and what its operations do.
    pub fn parts(&self) -> BTreeSet<&'static str> {
        self.ops.iter().map(|op| op.concept).chain(self.constructs.iter().copied()).collect()
    }
}

pub struct Output {
    /// `None` for the one result of an expression.
    pub name: Option<String>,
    pub ty: Ty,
    /// The correctly rounded result.
    pub expected: Option<Value>,
    /// False if the case must leave it as it was.
    pub is_written: bool,
}

/// A shrunk failure without its types, casts and spellings.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NormalForm {
    /// A few words that are fit for a file name.
    pub name: String,
    pub details: String,
}

/// The cases that must share an instance's kernel and its file, each as its text.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Neighbours {
    pub before: Vec<String>,
    pub after: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels_before: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels_after: Vec<Vec<String>>,
}

/// One way around a failure.
pub struct Attempt {
    pub text: &'static str,
    pub instance: AnyInstance,
    pub build: Build,
    /// What to write instead, if the source changes.
    pub code: Option<String>,
}

/// The other builds that may avoid a failure.
pub fn builds_to_avoid(Suspect { instance, build: wrong, .. }: &Suspect) -> Vec<Attempt> {
    let (level_1, level_0) = ("Build with -Xptxas -O1", "Build with -Xptxas -O0");
    let builds = match *wrong {
        _ if wrong.is_linked() => vec![("Build the kernel in one piece, without -rdc and -dlto", Build::OPTIMISED)],
        _ if wrong.is_other_compile_path() => vec![("Build with nvcc alone", Build::OPTIMISED)],
        Build::PTX => vec![(level_1, Build::PTX_O1), (level_0, Build::PTX_O0)],
        Build::DEBUG => vec![("Build without -G", Build::OPTIMISED)],
        _ => vec![(level_1, Build::PTXAS_O1), (level_0, Build::PTXAS_O0), ("Build with -G", Build::DEBUG)],
    };
    builds.into_iter().map(|(text, build)| Attempt { text, instance: instance.clone(), build, code: None }).collect()
}

pub struct Reproducer {
    /// `repro.cu`, without the comments that lead it.
    pub code: String,
    /// `repro.ptx`, for a case that is written as PTX.
    pub ptx: Option<String>,
    /// Whether `code` runs what is assembled from `ptx`.
    pub runs_ptx: bool,
    /// What `code` is built in.
    pub build: Build,
}

/// What a report says that only the kind can tell. Each is left out where it is empty.
#[derive(Default, Serialize)]
pub struct ReportParts {
    /// The kernel, for a case that takes more than a sentence, and whether that is PTX.
    pub kernel: Option<String>,
    pub is_ptx: bool,
    /// For PTX: the C++ that means the same.
    pub as_cpp: Option<String>,
    /// Answers to what a reader could object to the rule.
    pub objections: Vec<String>,
    /// Another input that was wrong, where the finding's own has no published bound.
    pub bounded_input: Option<String>,
    pub folding: Option<String>,
    /// In place of the usual sentence on what points to the stage.
    pub reasoning: Option<&'static str>,
    /// What each operation gives, and where that is written.
    pub steps: Vec<(String, &'static str)>,
    /// A line for each input that was varied.
    pub extent: Vec<String>,
}
