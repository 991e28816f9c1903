//! `crash.json`, the record of a failure to compile.

use super::matrix::{self, Cell, History};
use super::record::{VERSION, VERSION_WITH_CELLS, read_alone, read_instance};
use super::stored_matrix::read_cells;
use super::{Breakdown, Curated, Example, Failure, Finding, Kinds, KnownAs, Neighbours, NoResult, Stage, Suspect};
use crate::error::{Error, Result};
use crate::files::parse_versioned;
use crate::toolchain::{Build, Target};
use crate::verdict::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct CrashRecord {
    cufold_crash: u64,
    #[serde(default)]
    id: String,
    kind: Breakdown,
    case_kind: Option<String>,
    /// These five are in every line of JSON that names a finding.
    verdict: Verdict,
    expression: String,
    #[serde(rename = "let")]
    declarations: Vec<String>,
    ops: Vec<String>,
    stage: String,
    toolkit: String,
    arch: String,
    flags: String,
    build: Build,
    message: String,
    /// Cases of one line each.
    cases: Vec<String>,
    #[serde(rename = "program")]
    source: String,
    /// How many of the cases each kernel has. Without it, they share one.
    #[serde(default)]
    kernel_sizes: Vec<usize>,
    #[serde(default)]
    related: Vec<String>,
    /// The text of a case that takes several lines, in place of `cases`.
    #[serde(rename = "statements", skip_serializing_if = "Option::is_none")]
    long_text: Option<String>,
    in_ptxas: Option<bool>,
    #[serde(default)]
    compiles_with: Vec<Build>,
    #[serde(default, deserialize_with = "read_cells")]
    matrix: Vec<Cell>,
    #[serde(skip_deserializing)]
    versions: Vec<History>,
    #[serde(flatten)]
    curated: Curated,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_bug: Option<KnownAs>,
}

impl CrashRecord {
    pub fn parse(text: &str) -> Result<CrashRecord> {
        parse_versioned(text, "cufold_crash", VERSION, "a crash's record")
    }

    pub fn of(finding: &Finding, failure: &NoResult) -> CrashRecord {
        let Finding { instance, target, .. } = finding;
        let ((expression, declarations), long_text) = (instance.headline(), instance.long_text());
        let Neighbours { before, after, kernels_before, kernels_after } = instance.neighbour_texts();
        let own = [before, vec![instance.to_string()], after].concat();
        let kernels =
            if long_text.is_some() { Vec::new() } else { [kernels_before, vec![own], kernels_after].concat() };
        CrashRecord {
            cufold_crash: VERSION_WITH_CELLS,
            id: finding.id(),
            kind: failure.how,
            case_kind: Some(instance.kind().name().into()),
            verdict: Verdict::Undecided,
            expression,
            declarations,
            ops: instance.spellings(),
            stage: "none".into(),
            toolkit: target.toolkit.version.clone(),
            arch: target.arch.to_string(),
            flags: target.flags_text(),
            build: finding.build,
            message: failure.message.clone(),
            cases: kernels.concat(),
            source: finding.uncompilable_source(),
            kernel_sizes: kernels.iter().map(Vec::len).collect(),
            related: finding.related.iter().map(|it| it.instance.to_string()).collect(),
            long_text,
            in_ptxas: (finding.stage != Stage::Undetermined).then_some(finding.stage == Stage::Ptxas),
            compiles_with: finding.compiles_with.clone(),
            matrix: finding.matrix.clone(),
            versions: matrix::histories(&finding.matrix),
            curated: Curated { title: Some(finding.title()), ..finding.curated.clone() },
            known_bug: finding.known_as.clone(),
        }
    }

    pub fn read(self, kinds: Kinds) -> Result<Finding> {
        let mut cases = self.long_text.into_iter().chain(self.cases);
        let sizes = self.kernel_sizes.into_iter().chain([usize::MAX]);
        let mut kernels = sizes.map(|size| Vec::from_iter(cases.by_ref().take(size))).filter(|it| !it.is_empty());
        let mut after = kernels.next().ok_or_else(|| Error::Input("a crash's record has at least one case".into()))?;
        let own = after.remove(0);
        let neighbours = Neighbours { after, kernels_after: kernels.collect(), ..Neighbours::default() };
        let instance = read_instance(kinds, self.case_kind.as_deref(), &own, &neighbours)?;
        let target = Target::stored(&self.toolkit, &self.arch, &self.flags)?;
        let own_cell = self.matrix.iter().find(|it| (&it.toolkit, &it.arch) == (&self.toolkit, &self.arch));
        let place = own_cell.and_then(|it| it.crashes_at);
        let failure = Failure::NoResult(NoResult { how: self.kind, message: self.message, place });
        let related = |text: &String| Ok(Example { instance: read_alone(kinds, text)?, failure: failure.clone() });
        let stage = self.in_ptxas.map_or(Stage::Undetermined, |it| if it { Stage::Ptxas } else { Stage::FrontEnd });
        let finding = Finding {
            related: self.related.iter().map(related).collect::<Result<_>>()?,
            compiles_with: self.compiles_with,
            ..Finding::new(Suspect::new(instance, self.build, failure), target, stage, Vec::new())
        };
        Ok(finding.with_stored(self.id, self.curated, self.known_bug, self.matrix))
    }
}
