//! `finding.json`. What can be worked out from the case, such as the rule, is for readers and is not read back.

use super::crash_record::CrashRecord;
use super::matrix::{self, Cell, History};
use super::stored_matrix::{GroupedMatrix, laid_out, read_cells};
use super::{
    AnyInstance, Breakdown, BuildResult, Curated, Evidence, Example, FailingRangeRecord, Failure, Finding, Instance,
    Kinds, KnownAs, Neighbours, NoResult, Stage, Suspect, Workaround, kind_of, words,
};
use crate::error::{Error, Result};
use crate::files::parse_versioned;
use crate::number::Value;
use crate::run::{Machine, Source};
use crate::toolchain::{Build, Target};
use crate::verdict::{Rule, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::path::Path;

/// That of both kinds of record in a file of their own.
pub(super) const VERSION: u64 = 2;
/// It differs from the next only in that its matrix is a list of cells. Lines of JSON and campaigns keep that form.
pub(super) const VERSION_WITH_CELLS: u64 = 1;
const FILE: &str = "finding.json";
/// A failure to compile has a file of another name, since the readers of the first expect a result.
const CRASH_FILE: &str = "crash.json";

pub fn is_record_file(path: &Path) -> bool {
    path.ends_with(FILE) || path.ends_with(CRASH_FILE)
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u64,
    #[serde(default)]
    id: String,
    case_kind: Option<String>,
    #[serde(flatten)]
    curated: Curated,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_bug: Option<KnownAs>,
    verdict: Verdict,
    expression: String,
    #[serde(rename = "let")]
    declarations: Vec<String>,
    ops: Vec<String>,
    stage: Stage,
    toolkit: String,
    arch: String,
    flags: String,
    #[serde(flatten)]
    machine: Machine,
    rule: Rule,
    /// The correctly rounded result, as bits.
    expected: Option<String>,
    allowed: String,
    #[serde(flatten)]
    failure: FailureRecord,
    #[serde(default)]
    harm: String,
    #[serde(default)]
    harm_rank: u8,
    results: Vec<ResultRecord>,
    #[serde(default)]
    evidence: EvidenceRecord,
    #[serde(flatten)]
    neighbours: Neighbours,
    related: Vec<ExampleRecord>,
    #[serde(default)]
    extent: Vec<FailingRangeRecord>,
    workaround: Option<Workaround>,
    #[serde(default, deserialize_with = "read_cells")]
    matrix: Vec<Cell>,
    #[serde(skip_deserializing)]
    versions: Vec<History>,
    /// The text of a case that takes several lines. `expression` then has it in one.
    #[serde(rename = "program", skip_serializing_if = "Option::is_none")]
    long_text: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FailureRecord {
    /// The bits of the wrong value.
    pub observed: Option<String>,
    /// The name of the first wrong output, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Breakdown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl FailureRecord {
    pub fn of(instance: &dyn Instance, failure: &Failure) -> FailureRecord {
        FailureRecord {
            observed: failure.value().map(Value::hex),
            output: failure.value().and_then(|_| instance.output(failure.output())?.name),
            failure: failure.breakdown(),
            message: failure.no_result().map(|it| it.message.clone()),
        }
    }

    pub fn read(&self, instance: &dyn Instance) -> Result<Failure> {
        if let Some(how) = self.failure {
            let message = self.message.clone().unwrap_or_default();
            return Ok(Failure::NoResult(NoResult { how, message, place: None }));
        }
        let output = (0..).map_while(|index| instance.output(index)).position(|it| it.name == self.output);
        let output =
            output.ok_or_else(|| Error::Input("`output` names none of the outputs that its case has".into()))?;
        let value = value_of(instance, output, self.observed.as_deref().unwrap_or("null"))?;
        Ok(Failure::WrongValue { output, value })
    }
}

fn value_of(instance: &dyn Instance, output: usize, bits: &str) -> Result<Value> {
    let value = instance.output(output).and_then(|it| Value::from_hex(it.ty, bits));
    value.ok_or_else(|| Error::Input(format!("`{bits}` is not the bits of a result of `{}`", instance.summary())))
}

#[derive(Serialize, Deserialize)]
pub(super) struct ExampleRecord {
    case: String,
    #[serde(flatten)]
    failure: FailureRecord,
}

impl ExampleRecord {
    pub fn of(instance: &dyn Instance, failure: &Failure) -> ExampleRecord {
        ExampleRecord { case: instance.text_for_shrinking(), failure: FailureRecord::of(instance, failure) }
    }

    pub fn read(&self, kinds: Kinds) -> Result<Example> {
        let instance = read_alone(kinds, &self.case)?;
        Ok(Example { failure: self.failure.read(instance.as_ref())?, instance })
    }
}

/// A case that is stored as nothing but its text.
pub(super) fn read_alone(kinds: Kinds, text: &str) -> Result<AnyInstance> {
    read_instance(kinds, None, text, &Neighbours::default())
}

/// Without a `tag`, the text tells the kind.
pub(super) fn read_instance(
    kinds: Kinds,
    tag: Option<&str>,
    text: &str,
    neighbours: &Neighbours,
) -> Result<AnyInstance> {
    let unknown = |tag| Error::Input(format!("a case of the kind `{tag}` needs a newer cufold"));
    let tagged = |tag| kinds.iter().copied().find(|kind| kind.name() == tag).ok_or_else(|| unknown(tag));
    tag.map_or_else(|| kind_of(kinds, text), tagged)?.parse(text, neighbours)
}

#[derive(Serialize, Deserialize)]
pub struct ResultRecord {
    build: Build,
    bits: Option<String>,
    value: String,
    source: Source,
    verdict: Verdict,
}

impl From<&BuildResult> for ResultRecord {
    fn from(&BuildResult { build, value, source, verdict }: &BuildResult) -> ResultRecord {
        let text = value.map_or("no result".into(), |it| it.to_string());
        ResultRecord { build, bits: value.map(Value::hex), value: text, source, verdict }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct EvidenceRecord {
    results: Vec<ResultRecord>,
    #[serde(flatten)]
    code: Evidence,
}

impl Record {
    fn of(finding: &Finding) -> Record {
        let Finding { instance, failure, target, .. } = finding;
        let ((expression, declarations), long_text) = (instance.headline(), instance.long_text());
        let is_apart = |it: &ResultRecord| it.build.is_for_evidence() && long_text.is_none();
        let (further, results) = finding.results.iter().map(ResultRecord::from).partition(is_apart);
        Record {
            format: VERSION_WITH_CELLS,
            id: finding.id(),
            case_kind: Some(instance.kind().name().into()),
            curated: Curated { title: Some(finding.title()), ..finding.curated.clone() },
            known_bug: finding.known_as.clone(),
            verdict: finding.judgement().verdict(),
            expression,
            declarations,
            ops: instance.spellings(),
            stage: finding.stage,
            toolkit: target.toolkit.version.clone(),
            arch: target.arch.to_string(),
            flags: target.flags_text(),
            machine: finding.machine.clone(),
            rule: finding.rule(),
            expected: instance.output(failure.output()).and_then(|it| it.expected).map(Value::hex),
            allowed: instance.allowed(failure.output(), target.oracle_flags()),
            failure: FailureRecord::of(instance.as_ref(), failure),
            harm: finding.harm().map_or("no result", |it| it.harm()).into(),
            harm_rank: finding.rank().harm,
            results,
            evidence: EvidenceRecord { results: further, code: finding.evidence.clone() },
            neighbours: instance.neighbour_texts(),
            related: finding.related.iter().map(|it| ExampleRecord::of(it.instance.as_ref(), &it.failure)).collect(),
            extent: instance.extent_records(&finding.extent),
            workaround: finding.workaround.clone(),
            matrix: finding.matrix.clone(),
            versions: matrix::histories(&finding.matrix),
            long_text,
        }
    }

    fn read(self, kinds: Kinds) -> Result<Finding> {
        let text = self.long_text.unwrap_or_else(|| [vec![self.expression], self.declarations].concat().join("; "));
        let instance = read_instance(kinds, self.case_kind.as_deref(), &text, &self.neighbours)?;
        let (failure, target) =
            (self.failure.read(instance.as_ref())?, Target::stored(&self.toolkit, &self.arch, &self.flags)?);
        let (output, flags) = (failure.output(), target.oracle_flags());
        let result = |it: &ResultRecord| {
            let value = it.bits.as_ref().map(|bits| value_of(instance.as_ref(), output, bits)).transpose()?;
            // Where a case has other outputs, only the file tells whether those were right.
            let judged = value
                .filter(|_| instance.output(1).is_none())
                .map(|value| instance.judge(output, value, flags).verdict());
            Ok(BuildResult { build: it.build, value, source: it.source, verdict: judged.unwrap_or(it.verdict) })
        };
        let results: Vec<BuildResult> =
            self.results.iter().chain(&self.evidence.results).map(result).collect::<Result<_>>()?;
        let first_failing = results.iter().find(|it| it.value == failure.value() && !it.build.is_for_evidence());
        let suspect = Suspect::new(instance.clone(), first_failing.map_or(Build::OPTIMISED, |it| it.build), failure);
        let finding = Finding {
            machine: self.machine,
            evidence: self.evidence.code,
            related: self.related.iter().map(|it| it.read(kinds)).collect::<Result<_>>()?,
            extent: instance.read_extent(&self.extent)?,
            workaround: self.workaround,
            ..Finding::new(suspect, target, self.stage, results)
        };
        Ok(finding.with_stored(self.id, self.curated, self.known_bug, self.matrix))
    }
}

impl Finding {
    /// From a `finding.json` or a `crash.json`.
    pub fn load(kinds: Kinds, file: &Path) -> Result<Finding> {
        Finding::parse(kinds, file, &crate::text::read(file)?)
    }

    pub fn parse(kinds: Kinds, file: &Path, text: &str) -> Result<Finding> {
        let finding =
            Finding::from_text(kinds, text, file.ends_with(CRASH_FILE)).map_err(|error| error.at(file.display()))?;
        Ok(Finding { folder: file.parent().unwrap_or(file).into(), ..finding })
    }

    pub(super) fn from_text(kinds: Kinds, text: &str, is_crash: bool) -> Result<Finding> {
        match is_crash {
            true => CrashRecord::parse(text)?.read(kinds),
            false => parse_versioned::<Record>(text, "format", VERSION, "a finding")?.read(kinds),
        }
    }

    /// Adds what both formats hold.
    pub(super) fn with_stored(
        mut self,
        id: String,
        curated: Curated,
        known_as: Option<KnownAs>,
        cells: Vec<Cell>,
    ) -> Finding {
        // An id names a folder, so one that could lead elsewhere is made anew.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        self.stored_id = Some(id).filter(|id| !id.is_empty() && id.chars().all(is_plain));
        // A title that cufold made must follow the case.
        self.curated = Curated { title: curated.title.filter(|it| *it != words::title(&self)), ..curated };
        let own = std::mem::replace(&mut self.matrix, cells);
        matrix::merge(&mut self.matrix, own, false);
        Finding { known_as, ..self }
    }

    /// The name of the file that holds its record.
    pub fn record_file(&self) -> &'static str {
        if self.failure.is_to_compile() { CRASH_FILE } else { FILE }
    }

    /// The text of that file.
    pub fn record_text(&self) -> String {
        let mut record = self.record();
        record[if self.failure.is_to_compile() { "cufold_crash" } else { "format" }] = VERSION.into();
        record["matrix"] = json!(GroupedMatrix::of(&self.matrix));
        laid_out(&record)
    }

    /// With its matrix as a list of cells.
    pub fn record(&self) -> Json {
        match self.failure.no_result().filter(|it| it.how.is_of_compiler()) {
            Some(failure) => json!(CrashRecord::of(self, failure)),
            None => json!(Record::of(self)),
        }
    }

    /// The fields by which a line of JSON names it.
    pub fn identity(&self) -> Json {
        let ((expression, declarations), how) = (self.instance.headline(), self.failure.breakdown());
        let (name, id, ops, flags) = (self.name(), self.id(), self.instance.spellings(), self.target.flags_text());
        let stage = if self.failure.is_to_compile() { "none" } else { self.stage.name() };
        let mut fields = json!({ "name": name, "id": id, "expression": expression, "let": declarations, "ops": ops, "stage": stage, "flags": flags });
        match self.failure.is_to_compile() {
            true => fields["kind"] = json!(how),
            false => self.instance.long_text().into_iter().for_each(|text| fields["program"] = json!(text)),
        }
        self.curated.same_as.iter().for_each(|name| fields["same_as"] = json!(name));
        fields
    }
}
