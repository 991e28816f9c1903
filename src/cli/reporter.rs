//! What `sweep`, `fuzz` and `replay` print and save: findings, divergences, then a summary.

use super::setup::{Setup, check_writable};
use super::{Actionable, Common, say};
use crate::error::Result;
use crate::finding::{Baseline, Finding, Record, ResultRecord};
use crate::hunt::{Counts, Divergence, Triage};
use crate::oracle::Verdict;
use indicatif::HumanCount;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::time::Instant;

pub struct Reporter {
    json: bool,
    strict: bool,
    out: Option<PathBuf>,
    baseline: Baseline,
    started: Instant,
    pub counts: Counts,
    pub findings: usize,
    pub new_findings: usize,
    /// For each triage, how many of its entries have been printed.
    printed: Vec<usize>,
}

/// A finding in a few lines.
pub fn describe(finding: &Finding, label: &str, folder: Option<&Path>) -> String {
    let record = Record::of(finding);
    let mut lines = vec![format!("violation ({label}): {}", finding.case()), format!("  expected  {}", record.allowed)];
    for (result, (build, value, source)) in record.results.iter().zip(&finding.results) {
        let mark = if result.verdict == Verdict::Violation { "  <- wrong" } else { "" };
        lines.push(format!("  {:9} {}, {}{mark}", build.flags(), value.described(), source.text()));
    }
    lines.push(format!("  rule      {} [{}]", record.rule.text, record.rule.source));
    lines.push(format!("  stage     {}; {}", finding.stage.name(), finding.target));
    if !finding.related.is_empty() {
        let others: Vec<_> = finding.related.iter().take(4).map(|(case, _)| case.expression()).collect();
        lines.push(format!(
            "  also      {}{}",
            others.join("; "),
            if finding.related.len() > 4 { "; ..." } else { "" }
        ));
    }
    if let Some(folder) = folder {
        let path = folder.to_string_lossy();
        lines.push(format!("  saved     cufold replay {}", shlex::try_quote(&path).unwrap_or_default()));
    }
    lines.join("\n") + "\n"
}

pub fn joined(mut object: Json, more: Json) -> Json {
    if let (Some(object), Json::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

impl Reporter {
    pub fn new(common: &Common, baseline: Option<&Path>, default_out: Option<&str>) -> Result<Reporter> {
        let out = common.out.clone().or(default_out.map(PathBuf::from));
        out.as_deref().map_or(Ok(()), check_writable)?;
        Ok(Reporter {
            json: common.json,
            strict: common.strict,
            out,
            baseline: baseline.map_or_else(Baseline::shipped, Baseline::open)?,
            started: Instant::now(),
            counts: Counts::default(),
            findings: 0,
            new_findings: 0,
            printed: Vec::new(),
        })
    }

    fn save(&self, finding: &Finding) -> Result<Option<PathBuf>> {
        self.out.as_deref().map(|out| finding.save(out)).transpose()
    }

    pub fn finding(&mut self, finding: &Finding) -> Result<()> {
        let (known, saved) = (self.baseline.name_of(finding), self.save(finding));
        let folder = saved.as_ref().ok().and_then(Option::as_deref);
        if self.json {
            let more = json!({
                "cause": finding.cause().name(),
                "known": known.is_some(),
                "known_as": known,
                "folder": folder.map(Path::to_string_lossy),
                "seconds": self.seconds(),
            });
            say(joined(json!(Record::of(finding)), more));
        } else {
            say(describe(finding, &known.map_or("new".into(), |name| format!("known as {name}")), folder));
        }
        self.findings += 1;
        self.new_findings += usize::from(known.is_none());
        saved.map(drop)
    }

    /// Prints the entries that are new since the last call, and saves the others again with what they have gained.
    pub fn catch_up(&mut self, triages: &[Triage]) -> Result<()> {
        self.printed.resize(triages.len(), 0);
        for (index, triage) in triages.iter().enumerate() {
            let (old, new) = triage.entries.split_at(self.printed[index]);
            old.iter().try_for_each(|entry| self.save(&entry.finding).map(drop))?;
            new.iter().try_for_each(|entry| self.finding(&entry.finding))?;
            self.printed[index] = triage.entries.len();
        }
        Ok(())
    }

    fn divergence(&self, divergence: &Divergence, triage: &Triage) {
        let (case, target) = (divergence.case(), triage.backend.target());
        if !self.json {
            say(format_args!("divergent (no rule is broken): {}", divergence.reason));
            for (variant, seen) in &divergence.sightings {
                say(format_args!("  {:4} {}  from {variant}", seen.build.flags(), seen.value.described()));
            }
            return say("");
        }
        let results = divergence.sightings.iter().map(|(variant, seen)| {
            let result = ResultRecord::new(seen.build, seen.value, seen.source, Verdict::Conforming);
            joined(json!({ "expression": variant.expression(), "let": variant.declarations() }), json!(result))
        });
        say(json!({
            "verdict": Verdict::Divergent,
            "expression": case.expression(),
            "let": case.declarations(),
            "ops": case.spellings(),
            "stage": "none",
            "toolkit": target.toolkit.version,
            "arch": target.arch.to_string(),
            "flags": target.flags_text(),
            "reason": divergence.reason,
            "results": results.collect::<Vec<_>>(),
        }));
    }

    pub fn seconds(&self) -> f64 {
        (self.started.elapsed().as_secs_f64() * 10.0).round() / 10.0
    }

    pub fn lacks_gpu(&self) -> Actionable {
        self.strict && self.counts.needed_gpu > 0
    }

    /// Prints the divergences and the summary, with what the command adds to it in either form.
    pub fn finish(&self, triages: &[Triage], setup: &Setup, more_json: Json, more_lines: &[String]) {
        for triage in triages {
            triage.divergences.iter().for_each(|divergence| self.divergence(divergence, triage));
        }
        let total = |count: fn(&Triage) -> u64| triages.iter().map(count).sum::<u64>();
        let (unconfirmed, passed_over) = (total(|it| it.unconfirmed), total(|it| it.backlog.len() as u64));
        let (divergent, interrupted) = (total(|it| it.divergences.len() as u64), super::progress::is_interrupted());
        let readers = setup.agreements.lock().expect("no holder panics");
        if self.json {
            let findings = json!({
                "violations": self.findings,
                "new": self.new_findings,
                "divergent": divergent,
                "unconfirmed": unconfirmed,
                "not_shrunk": passed_over,
                "readers": *readers,
                "seconds": self.seconds(),
                "interrupted": interrupted,
            });
            return say(json!({ "summary": joined(joined(json!(self.counts), findings), more_json) }));
        }
        count_lines(&self.counts).iter().chain(more_lines).for_each(say);
        for (tally, with) in [(readers.ptx_with_machine_code, "the machine code"), (readers.code_with_gpu, "the GPU")] {
            if tally.compared > 0 {
                say(format_args!(
                    "reader:   {} constants compared with {with}, {} differ",
                    HumanCount(tally.compared),
                    tally.differing
                ));
            }
        }
        readers.examples.iter().for_each(|example| say(format_args!("          {example}")));
        if unconfirmed + passed_over > 0 {
            say(format_args!("suspects: {unconfirmed} did not fail again, {passed_over} were left unshrunk"));
        }
        let (all, new, seconds) = (self.findings, self.new_findings, self.seconds());
        let ending = if interrupted { "; interrupted before the end" } else { "" };
        say(format_args!("findings: {all} violations ({new} new), {divergent} divergent; {seconds} s{ending}"));
    }
}

fn count_lines(counts: &Counts) -> Vec<String> {
    let reasons = |by_reason: &std::collections::BTreeMap<String, u64>| {
        by_reason
            .iter()
            .map(|(reason, count)| format!("\n          {:>11} undecided: {reason}", HumanCount(*count).to_string()))
            .collect::<String>()
    };
    let [generated, compiled, judged, undecided, needed_gpu] =
        [counts.generated, counts.compiled, counts.judged, counts.undecided.total(), counts.needed_gpu].map(HumanCount);
    let [results, wrong, divergent] =
        [counts.results_judged, counts.results_violating, counts.results_divergent].map(HumanCount);
    let mut lines = vec![
        format!(
            "cases:    {generated} generated, {compiled} compiled, {judged} judged, {undecided} undecided{}",
            reasons(&counts.undecided.0)
        ),
        format!(
            "results:  {results} judged, of which {wrong} wrong and {divergent} divergent{}",
            reasons(&counts.results_undecided.0)
        ),
    ];
    if counts.needed_gpu > 0 {
        lines.push(format!("no GPU:   {needed_gpu} cases could not be judged in at least one build"));
    }
    lines
}
