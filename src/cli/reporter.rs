//! What `sweep`, `fuzz` and `replay` print and save: findings, divergences, then a summary.

use super::{Actionable, Common, joined};
use crate::error::Result;
use crate::files::{Damaged, check_writable};
use crate::finding::regressions::Regression;
use crate::finding::{Baseline, Counts, Divergence, Examined, Finding, Rank, ResultRecord};
use crate::kinds::KINDS;
use crate::output::say;
use crate::report::{self, RunRecord};
use crate::run::Runner;
use crate::search::setup::Setup;
use crate::search::{Engine, Tester, Triage};
use crate::toolchain::Target;
use crate::toolchain::meter::{peak_memory, processor_seconds};
use crate::verdict::Verdict;
use indicatif::HumanCount;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub struct Reporter {
    common: Common,
    /// That of `--out`, or else the command's default.
    out: Option<PathBuf>,
    pub engine: Arc<Engine>,
    started: Instant,
    pub counts: Counts,
    /// How many of the chosen operations the toolkit or the architecture lacks.
    pub ops_skipped: usize,
    /// For the list at the end: each violation's rank by harm, and its line.
    listed: Vec<(Rank, String)>,
    new_findings: usize,
    pub crashes: usize,
    new_crashes: usize,
    /// For each triage and each of its findings that has been printed, how much it held when it was last saved.
    saved: Vec<Vec<usize>>,
    pub damaged: Damaged,
}

impl Reporter {
    pub fn new(common: &Common, baseline: Option<&Path>, default_out: Option<&str>) -> Result<Reporter> {
        let out = common.out.clone().or(default_out.map(PathBuf::from));
        out.as_deref().map_or(Ok(()), check_writable)?;
        let mut damaged = Damaged::default();
        Ok(Reporter {
            common: common.clone(),
            out,
            engine: Engine::new(KINDS, Baseline::open(KINDS, baseline, &mut damaged)?),
            started: Instant::now(),
            counts: Counts::new(KINDS),
            ops_skipped: 0,
            listed: Vec::new(),
            new_findings: 0,
            crashes: 0,
            new_crashes: 0,
            saved: Vec::new(),
            damaged,
        })
    }

    fn save(&self, finding: &Finding) -> Result<Option<PathBuf>> {
        self.out.as_deref().map(|out| report::save(KINDS, finding, out)).transpose()
    }

    /// It is printed even if it cannot be saved.
    pub fn finding(&mut self, finding: &Finding) -> Result<()> {
        let (known, saved, record) =
            (finding.known_as.as_ref().map(|it| &it.name), self.save(finding), finding.record());
        let (folder, is_new) = (saved.as_ref().ok().and_then(Option::as_deref), usize::from(known.is_none()));
        if let Some(harm) = record["harm"].as_str() {
            self.listed
                .push((finding.rank(), format!("{:5} {harm:21}  {}", ["known", "new"][is_new], finding.summary())));
            self.new_findings += is_new;
        } else {
            (self.crashes, self.new_crashes) = (self.crashes + 1, self.new_crashes + is_new);
        }
        let (id, path) = (finding.id(), folder.map(Path::to_string_lossy));
        let cause = id.rsplit_once('-').map_or(&*id, |(name, _)| name);
        let more = json!({ "cause": cause, "known": known.is_some(), "known_as": known, "folder": path, "seconds": self.seconds() });
        match self.common.json {
            true => say(joined(record, more)),
            false => say(report::describe(finding, folder)),
        }
        saved.map(drop)
    }

    /// Counts what a batch of given cases showed, and shrinks it.
    pub fn triage(&mut self, tester: &Tester, examined: Examined) -> Result<Triage> {
        self.counts.merge(&examined.counts);
        Triage::of(tester, examined)
    }

    /// Prints the findings that are new since the last call, and saves those again that have gained something.
    pub fn catch_up(&mut self, triages: &[Triage]) -> Result<()> {
        self.saved.resize(triages.len(), Vec::new());
        let size = |finding: &Finding| finding.related.len() + finding.matrix.len();
        for (index, triage) in triages.iter().enumerate() {
            for (number, finding) in triage.findings().iter().enumerate() {
                match self.saved[index].get_mut(number).map(|saved| std::mem::replace(saved, size(finding))) {
                    Some(saved) if saved == size(finding) => {}
                    Some(_) => drop(self.save(finding)?),
                    None => self.finding(finding).map(|()| self.saved[index].push(size(finding)))?,
                }
            }
        }
        Ok(())
    }

    /// A run that found nothing makes no folder for this, unless one was asked for.
    pub fn keep(&self, run: &RunRecord) -> Result<()> {
        self.out.iter().filter(|out| self.common.out.is_some() || out.is_dir()).try_for_each(|out| run.save(out))
    }

    fn divergence(&self, Divergence { reason, results, .. }: &Divergence, target: &Target) {
        if !self.common.json {
            say(format_args!("divergent (no rule is broken): {reason}"));
            for (variant, seen) in results {
                let value = seen.value.map(|it| it.described()).unwrap_or_default();
                say(format_args!("  {:4} {value}  from {variant}", seen.build.name()));
            }
            return say("");
        }
        let code = |(expression, declarations): (String, Vec<String>)| json!({ "expression": expression, "let": declarations });
        let all =
            results.iter().map(|(variant, seen)| joined(code(variant.headline()), json!(ResultRecord::from(seen))));
        let rest = json!({
            "ops": results[0].0.spellings(),
            "stage": "none",
            "toolkit": target.toolkit.version,
            "arch": target.arch.to_string(),
            "flags": target.flags_text(),
            "reason": reason,
            "results": all.collect::<Vec<_>>(),
        });
        say(joined(joined(json!({ "verdict": Verdict::Divergent }), code(results[0].0.headline())), rest));
    }

    /// Saves the failures that there was no time to shrink, if there are any and findings are saved.
    fn save_unshrunk(&self, triages: &[Triage]) -> Result<Option<PathBuf>> {
        let mut cases = Vec::new();
        for triage in triages {
            let unshrunk = |suspect| Regression::of_suspect("unshrunk".into(), suspect, triage.tester.target());
            cases.extend(triage.unfinished().into_iter().map(unshrunk));
        }
        self.out.as_deref().filter(|_| !cases.is_empty()).map(|out| report::save_unshrunk(&cases, out)).transpose()
    }

    pub fn findings(&self) -> usize {
        self.listed.len()
    }

    pub fn seconds(&self) -> f64 {
        (self.started.elapsed().as_secs_f64() * 10.0).round() / 10.0
    }

    /// For a hunt, in which the known findings do not count.
    pub fn has_anything_new(&self) -> Result<Actionable> {
        self.damaged.check().map(|()| self.new_findings + self.new_crashes > 0 || self.lacks_gpu())
    }

    /// For given cases, where the known findings count too.
    pub fn has_anything(&self) -> Result<Actionable> {
        self.damaged.check().map(|()| self.findings() + self.crashes > 0 || self.lacks_gpu())
    }

    fn lacks_gpu(&self) -> bool {
        self.common.strict && self.counts.needed_gpu > 0
    }

    /// Prints the divergences and the summary, with what the command adds to it in either form.
    pub fn finish(
        &self,
        triages: &[Triage],
        setup: Option<&Setup>,
        more_json: Json,
        more_lines: &[String],
    ) -> Result<()> {
        for triage in triages {
            triage.divergences.iter().for_each(|it| self.divergence(it, triage.tester.target()));
        }
        let total = |count: fn(&Triage) -> u64| triages.iter().map(count).sum::<u64>();
        let (unconfirmed, passed_over) = (total(|it| it.unconfirmed), total(Triage::not_shrunk));
        let (divergent, interrupted) = (total(|it| it.divergences.len() as u64), crate::interrupt::is_interrupted());
        let unshrunk = self.save_unshrunk(triages);
        let unshrunk_path = unshrunk.iter().flatten().next().map(|it| it.to_string_lossy());
        let readers = setup.map(|it| it.agreements.lock().expect("no holder panics").clone()).unwrap_or_default();
        if self.common.json {
            let [own, on_batches, on_findings] = processor_seconds();
            let findings = json!({
                "violations": self.findings(),
                "new": self.new_findings,
                "divergent": divergent,
                "crashes": self.crashes,
                "new_crashes": self.new_crashes,
                "ops_skipped": self.ops_skipped,
                "unconfirmed": unconfirmed,
                "not_shrunk": passed_over,
                "unshrunk_file": unshrunk_path,
                "readers": readers,
                "seconds": self.seconds(),
                "processor_seconds": { "cufold": own.round(), "tools": (on_batches + on_findings).round(), "tools_on_findings": on_findings.round() },
                "peak_memory": peak_memory(),
                "interrupted": interrupted,
            });
            say(json!({ "summary": joined(joined(json!(self.counts), findings), more_json) }));
            return unshrunk.map(drop);
        }
        let (all, new, seconds) = (self.findings(), self.new_findings, self.seconds());
        let ending = if interrupted { "; interrupted before the end" } else { "" };
        say(format_args!("findings: {all} violations ({new} new), {divergent} divergent; {seconds} s{ending}"));
        let mut by_harm: Vec<_> = self.listed.iter().collect();
        by_harm.sort();
        by_harm.iter().filter(|_| all > 1).for_each(|(_, line)| say(format_args!("          {line}")));
        if self.crashes > 0 {
            let (all, new) = (self.crashes, self.new_crashes);
            say(format_args!("crashes:  {all} ({new} new) programs that nvcc crashed on, hung on or refused"));
        }
        count_lines(&self.counts, self.common.coverage).iter().chain(more_lines).for_each(say);
        super::calibrate::lines(&readers).iter().for_each(say);
        if self.ops_skipped > 0 {
            say(format_args!("skipped:  {} operations that the toolkit or the architecture lacks", self.ops_skipped));
        }
        if unconfirmed + passed_over > 0 {
            say(format_args!("suspects: {unconfirmed} were not confirmed, {passed_over} were left unshrunk"));
        }
        unshrunk_path.iter().for_each(|path| {
            say(format_args!("          cufold reduce {}", shlex::try_quote(path).unwrap_or_default()))
        });
        unshrunk.map(drop)
    }
}

/// `has_tables` adds the undecided ones by reason.
fn count_lines(counts: &Counts, has_tables: bool) -> Vec<String> {
    let reasons = |by_reason: &std::collections::BTreeMap<String, u64>| {
        let line = |(reason, &count)| format!("\n          {:>11} undecided: {reason}", HumanCount(count).to_string());
        by_reason.iter().filter(|_| has_tables).map(line).collect::<String>()
    };
    let [generated, compiled, judged, undecided, needed_gpu] =
        [counts.generated, counts.compiled, counts.judged, counts.undecided.total(), counts.needed_gpu].map(HumanCount);
    let [results, wrong, divergent] =
        [counts.results_judged, counts.results_violating, counts.results_divergent].map(HumanCount);
    let is_why_shown = has_tables || counts.undecided.total() == 0;
    let why = if is_why_shown { reasons(&counts.undecided.0) } else { " (--coverage says why)".into() };
    let why_of_results = reasons(&counts.results_undecided.0);
    let mut lines = vec![
        format!("cases:    {generated} generated, {compiled} compiled, {judged} judged, {undecided} undecided{why}"),
        format!("results:  {results} judged, of which {wrong} wrong and {divergent} divergent{why_of_results}"),
    ];
    lines.extend(KINDS.iter().rev().filter_map(|kind| kind.summary_line(counts)));
    if counts.needed_gpu > 0 {
        lines.push(format!("no GPU:   {needed_gpu} cases could be neither run nor interpreted in at least one build"));
    }
    lines
}
