//! `finding.json`. The case, the target and the wrong value are what is read back; the rest is for readers.

use super::{Finding, Stage};
use crate::cuda::{Arch, Build, Source, Target};
use crate::error::{Error, Result};
use crate::hunt::Specimen;
use crate::lang::{Case, Value, case_file, parse_value};
use crate::oracle::{Rule, Subject, Verdict};
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "finding.json";
const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u64,
    pub verdict: Verdict,
    pub expression: String,
    #[serde(rename = "let")]
    pub declarations: Vec<String>,
    pub ops: Vec<String>,
    pub stage: Stage,
    pub toolkit: String,
    pub arch: String,
    pub flags: String,
    pub rule: Rule,
    /// The correctly rounded result, as bits.
    pub expected: Option<String>,
    pub allowed: String,
    pub observed: String,
    pub results: Vec<ResultRecord>,
    /// The cases that must share its kernel, as lines of a case file.
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub related: Vec<Related>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResultRecord {
    pub build: Build,
    pub bits: String,
    pub value: String,
    pub source: Source,
    pub verdict: Verdict,
}

impl ResultRecord {
    pub fn new(build: Build, value: Value, source: Source, verdict: Verdict) -> ResultRecord {
        ResultRecord { build, bits: value.hex(), value: value.to_string(), source, verdict }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Related {
    pub case: String,
    pub observed: String,
}

impl Record {
    pub fn of(finding: &Finding) -> Record {
        let (case, row) = (finding.case(), finding.case().row());
        let subject = Subject::new(case, &row, finding.target.oracle_flags());
        let lines = |cases: &[Case]| cases.iter().map(Case::to_string).collect();
        let result = |&(build, value, source): &(Build, Value, Source)| {
            ResultRecord::new(build, value, source, finding.verdict_of(value))
        };
        Record {
            format: VERSION,
            verdict: Verdict::Violation,
            expression: case.expression(),
            declarations: case.declarations(),
            ops: case.spellings(),
            stage: finding.stage,
            toolkit: finding.target.toolkit.version.clone(),
            arch: finding.target.arch.to_string(),
            flags: finding.target.flags_text(),
            rule: subject.rule(),
            expected: subject.nominal().map(Value::hex),
            allowed: subject.widest().map_or_else(|doubt| doubt.reason().into(), |set| set.to_string()),
            observed: finding.observed.hex(),
            results: finding.results.iter().map(result).collect(),
            before: lines(&finding.specimen.before),
            after: lines(&finding.specimen.after),
            related: finding
                .related
                .iter()
                .map(|(case, wrong)| Related { case: case.to_string(), observed: wrong.hex() })
                .collect(),
        }
    }

    pub fn parse(text: &str) -> Result<Record> {
        let malformed = |cause: serde_json::Error| Error::Input(format!("this is not a finding: {cause}"));
        let json: serde_json::Value = serde_json::from_str(text).map_err(malformed)?;
        match json["format"].as_u64() {
            Some(newer) if newer > VERSION => Err(Error::Input(format!("finding format {newer} needs a newer cufold"))),
            _ => serde_json::from_value(json).map_err(malformed),
        }
    }

    pub fn to_finding(&self) -> Result<Finding> {
        let case = fixed_case(&format!("{}; {}", self.expression, self.declarations.join("; ")))?;
        let cases = |lines: &[String]| lines.iter().map(|line| fixed_case(line)).collect::<Result<Vec<_>>>();
        let result = |it: &ResultRecord| Ok((it.build, bits_of(&case, &it.bits)?, it.source));
        let related =
            |it: &Related| fixed_case(&it.case).and_then(|case| Ok((case.clone(), bits_of(&case, &it.observed)?)));
        let (arch, flags) = (Arch::parse(&self.arch)?, Target::split_flags(&self.flags)?);
        Ok(Finding {
            target: Target { toolkit: Finding::absent_toolkit(&self.toolkit), arch, flags },
            stage: self.stage,
            observed: bits_of(&case, &self.observed)?,
            results: self.results.iter().map(result).collect::<Result<_>>()?,
            related: self.related.iter().map(related).collect::<Result<_>>()?,
            specimen: Specimen { before: cases(&self.before)?, after: cases(&self.after)?, case },
        })
    }
}

fn fixed_case(line: &str) -> Result<Case> {
    let case = case_file::read_case(line)?;
    let is_fixed = case.leaves.iter().all(|leaf| leaf.value.is_some());
    is_fixed
        .then_some(case)
        .ok_or_else(|| Error::Input(format!("in a finding every variable has a value, unlike in `{line}`")))
}

fn bits_of(case: &Case, text: &str) -> Result<Value> {
    // A wrong bool may be any byte, which only the type of its size can spell.
    let ty = case.expr.ty();
    parse_value(text, ty.max(crate::lang::Ty::I8)).map(|value| Value::from_bits(ty, value.bits)).map_err(Error::Input)
}
