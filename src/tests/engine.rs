//! The engine on sums, with a compiler that has a bug for each way of failing.

use super::sums::{Sum, Sums};
use crate::commands::merge::merge;
use crate::error::{CompileFailure, Error, Result, RunFailure};
use crate::files::Damaged;
use crate::finding::campaign_state::CampaignState;
use crate::finding::matrix::Presence;
use crate::finding::regressions::{self, Regression};
use crate::finding::{Baseline, Breakdown, CampaignSettings, Finding, Kind, Kinds, Stage, Steering};
use crate::report::{self, Contents};
use crate::run::{Obtained, Runner, Source, Unit, Words};
use crate::search::campaign::Campaign;
use crate::search::hunt::{Hunt, Plan};
use crate::search::pipeline::RoundEnds;
use crate::search::resume::Wanted;
use crate::search::{Engine, Tester, Triage};
use crate::toolchain::{Build, Target};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static KINDS: Kinds = &[&Sums];

/// Is shown the terms of each sum that is compiled.
type Spy = Box<dyn Fn(&[u64]) + Send + Sync>;

/// Release 1.0 has the bugs, in its optimised build. The GPU faults on 99 in any build of any release.
struct Compiler(Target, Spy);

impl Runner for Compiler {
    fn target(&self) -> &Target {
        &self.0
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        let result = |line: &str| {
            let terms: Vec<u64> = line.split(" + ").map(|it| it.parse().unwrap()).collect();
            (self.1)(&terms);
            let has = |wanted: &[u64]| {
                wanted.iter().all(|it| terms.contains(it))
                    && build == Build::OPTIMISED
                    && self.0.toolkit.version == "1.0"
            };
            match () {
                _ if has(&[13, 14]) => {
                    Err(Error::Rejected { how: CompileFailure::Crash, command: "toy".into(), output: String::new() })
                }
                _ if has(&[66, 67]) || terms.contains(&99) => {
                    Err(Error::Fault(RunFailure::Fault, "a bad address".into(), None))
                }
                _ if has(&[77, 78]) => Err(Error::Fault(RunFailure::Endless, "no answer".into(), None)),
                _ => Ok(Ok(Words::new(vec![terms.iter().sum::<u64>() + u64::from(has(&[7, 9]))], Source::Gpu))),
            }
        };
        unit.source(build).lines().map(result).collect()
    }

    fn runs_code(&self) -> bool {
        true
    }
}

fn tester(engine: &Arc<Engine>, release: &str, spy: Spy) -> Tester {
    engine.tester(Box::new(Compiler(Target::stored(release, "sm_90", "").unwrap(), spy)))
}

fn run(hunt: &mut Hunt, seed: u64, end: Option<u64>) {
    let steering = Steering::default();
    let settings = CampaignSettings {
        strategy: "mixed",
        seed,
        ops: &[],
        is_narrowed: false,
        runs_code: true,
        variations: 0,
        shards: 1,
        steering,
    };
    let round_ends = end.map_or(RoundEnds::ByClock, |most| RoundEnds::InOrder { most });
    let (batches, place) = (&Campaign::new(KINDS, &settings), &|_| String::new());
    hunt.run(&Plan { batches, first: 0, shard: None, end, round_ends, waves: [usize::MAX; 2], place }, &mut |_, _| {
        Ok(())
    })
    .unwrap();
}

/// With both releases.
fn campaign(seed: u64, baseline: Baseline) -> Hunt {
    let engine = Engine::new(KINDS, baseline);
    let mut hunt = Hunt::new(&["1.0", "2.0"].map(|release| tester(&engine, release, Box::new(|_| {}))), &[]);
    run(&mut hunt, seed, Some(40));
    hunt
}

/// Each with its sorted terms.
fn sorted(findings: &[Finding]) -> Vec<(Vec<u64>, &Finding)> {
    let terms = |it: &Finding| {
        Vec::from_iter(std::collections::BTreeSet::from_iter(it.instance.as_a::<Sum>().unwrap().0.clone()))
    };
    let mut all = Vec::from_iter(findings.iter().map(|it| (terms(it), it)));
    all.sort_by_key(|(terms, _)| terms.clone());
    all
}

#[test]
fn the_kind_takes_under_150_lines() {
    assert!(include_str!("sums.rs").lines().count() < 150);
}

#[test]
fn a_campaign_shrinks_blames_and_surveys_each_way_of_failing_and_no_fault_without_a_right_control() {
    let hunt = campaign(1, Baseline::default());
    let found = sorted(hunt.triages[0].findings());
    let seen = Vec::from_iter(found.iter().map(|(terms, it)| (&terms[..], it.failure.breakdown(), it.stage)));
    let right = [
        (&[7, 9][..], None, Stage::Ptxas),
        (&[13, 14], Some(Breakdown::Crash), Stage::Undetermined),
        (&[66, 67], Some(Breakdown::Fault), Stage::Ptxas),
        (&[77, 78], Some(Breakdown::EndlessRun), Stage::Ptxas),
    ];
    assert_eq!(seen, right);
    for (_, finding) in found {
        let cells = Vec::from_iter(finding.matrix.iter().map(|it| (it.toolkit.as_str(), it.status)));
        assert_eq!(cells, [("1.0", Presence::Present), ("2.0", Presence::Absent)], "{}", finding.summary());
        assert_eq!(
            finding.workaround.as_ref().map(|it| it.build),
            (!finding.failure.is_to_compile()).then_some(Build::PTXAS_O1)
        );
    }
    assert!(hunt.triages[1].findings().is_empty() && hunt.triages[1].unconfirmed > 0);
    assert_eq!((hunt.counts.generated, hunt.triages[0].not_shrunk()), (2 * 40 * 20, 0));
}

#[test]
fn findings_are_reported_merged_and_then_known() {
    let (out, damaged) = (tempfile::tempdir().unwrap(), &mut Damaged::default());
    let mut parts = Vec::new();
    for seed in [1, 2] {
        let folder = out.path().join(seed.to_string());
        campaign(seed, Baseline::default()).triages[0]
            .findings()
            .iter()
            .for_each(|it| drop(report::save(KINDS, it, &folder).unwrap()));
        parts.push(Contents::read(KINDS, &folder, damaged).unwrap());
    }
    let all = out.path().join("all");
    std::fs::create_dir(&all).unwrap();
    let merged = merge(KINDS, parts, &all, damaged, |_, _| {}).unwrap();
    let phrases = [
        ["the result is 17 instead of 16", "**The rule:** a sum is exact", "fixed in 2.0"],
        ["# nvcc crashes on `1", "No GPU is needed", "| sm_90 | 2.0 | compiles |"],
        ["the compiled code faults", "Exits with 1 if the kernel faults", "a bad address"],
        ["the compiled code never ends", "alarm(20)", "The same PTX gives the right result"],
    ];
    assert_eq!(merged.len(), phrases.len());
    for ((_, finding), phrases) in sorted(&merged).into_iter().zip(phrases) {
        let report = std::fs::read_to_string(finding.folder.join("report.md")).unwrap();
        assert!(phrases.iter().all(|it| report.contains(it)) && !report.contains("known bug"), "{phrases:?}: {report}");
    }
    let (contents, baseline) =
        (Contents::read(KINDS, &all, damaged).unwrap(), Baseline::open(KINDS, Some(&all), damaged).unwrap());
    assert_eq!(report::page::html(&contents, &baseline, "").matches("<article ").count(), 4);
    let again = campaign(3, baseline);
    for ((_, finding), (_, known)) in sorted(again.triages[0].findings()).into_iter().zip(sorted(&merged)) {
        let folder = report::save(KINDS, finding, &out.path().join("3")).unwrap();
        let report = std::fs::read_to_string(folder.join("report.md")).unwrap();
        assert!(
            report.contains(&format!("the known bug `{}`**, which is {}.", known.name(), known.releases_text())),
            "{report}"
        );
    }
    assert!(damaged.check().is_ok() && again.triages[0].findings().len() == 4);
}

#[test]
fn at_the_deadline_an_endless_campaign_stops_compiling_and_keeps_what_it_has_not_shrunk() {
    let (engine, late_sums) = (Engine::new(KINDS, Baseline::default()), Arc::new(AtomicUsize::new(0)));
    let (deadline, counted) = (engine.deadline.clone(), late_sums.clone());
    // The deadline comes in the middle of shrinking the wrong value.
    let spy = move |terms: &[u64]| {
        counted.fetch_add(deadline.is_over().into(), Relaxed);
        if terms.len() == 6
            && terms.contains(&7)
            && terms.contains(&9)
            && ![13, 66, 77].iter().any(|it| terms.contains(it))
        {
            deadline.end();
        }
    };
    let mut hunt = Hunt::new(&[tester(&engine, "1.0", Box::new(spy))], &[]);
    run(&mut hunt, 1, None);
    // Each thread may finish the file that it has begun.
    assert!(late_sums.load(Relaxed) <= 20 * 4 * rayon::current_num_threads(), "{late_sums:?}");
    let (triage, is_wrong_value) = (&hunt.triages[0], |it: &&crate::finding::Suspect| it.failure.value().is_some());
    assert!(triage.findings().iter().all(|it| it.failure.value().is_none()));
    let unfinished = triage.unfinished();
    assert!(unfinished.iter().copied().filter(is_wrong_value).any(|it| it.instance.facts().size < 10));
    assert!(triage.not_shrunk() >= unfinished.len() as u64 && hunt.counts.judged > 0);

    // Both files that keep them lead to the finding.
    let cases =
        Vec::from_iter(unfinished.iter().map(|it| Regression::of_suspect("left".into(), it, triage.tester.target())));
    let read = regressions::read(KINDS, &regressions::text(&cases)).unwrap();
    assert!(read.iter().map(|it| &it.failures).eq(cases.iter().map(|it| &it.failures)));
    let (folder, fresh) =
        (tempfile::tempdir().unwrap(), tester(&Engine::new(KINDS, Baseline::default()), "1.0", Box::new(|_| {})));
    let (path, mut resumed) = (folder.path().join("state"), Hunt::new(&[fresh], &[]));
    hunt.save_state(&mut CampaignState::new(1, "mixed".into(), Vec::new(), hunt.target_texts(), None), &path).unwrap();
    resumed.open_state(&Wanted { seed: None, strategy: None, ops: &[], shard: None, resume: Some(&path) }).unwrap();
    assert_eq!(resumed.triages[0].unfinished().len(), unfinished.len());
    resumed.triages[0].follow(40).unwrap();
    assert_eq!(sorted(resumed.triages[0].findings())[0].0, [7, 9]);
}

#[test]
fn a_failure_to_compile_is_not_shrunk_past_the_deadline_either() {
    let engine = Engine::new(KINDS, Baseline::default());
    let deadline = engine.deadline.clone();
    let end_while_shrinking = move |terms: &[u64]| {
        if terms.len() == 3 {
            deadline.end();
        }
    };
    let tester = tester(&engine, "1.0", Box::new(end_while_shrinking));
    let examined = Sums.examine(&tester, &[Arc::new(Sum(vec![1, 2, 3, 4, 13, 14]))]).unwrap();
    let triage = Triage::of(&tester, examined).unwrap();
    let [left] = triage.unfinished()[..] else { panic!("{} are left", triage.not_shrunk()) };
    assert!(
        triage.findings().is_empty() && left.failure.is_to_compile() && (3..=4).contains(&left.instance.facts().size)
    );
}
