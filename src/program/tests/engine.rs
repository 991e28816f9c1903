//! Programs through the engine, with a compiler that has a planted fault in place of nvcc and the GPU.

use super::super::Programs;
use super::super::planted::{FAULTS, Fault};
use super::super::{ProgramCase, ProgramFile, batches};
use super::{pasted, sample};
use crate::error::{Error, Result, RunFailure};
use crate::expr::Expressions;
use crate::finding::matrix::Presence;
use crate::finding::regressions::Regression;
use crate::finding::{Baseline, Breakdown, Finding, Kinds, Stage};
use crate::run::archive::{RECORDING, RecordedRun, Recording, Setting, StoredFile};
use crate::run::gpu::Card;
use crate::run::{Obtained, Runner, Source, Unit, Words};
use crate::search::given_cases::{examine_recording, reprinted, with_unit};
use crate::search::progress::Progress;
use crate::search::{Engine, Tester, Triage};
use crate::toolchain::{Build, Target};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Its optimised build has the fault, if there is one.
struct Faulty(Target, Option<Fault>);

static KINDS: Kinds = &[&Expressions, &Programs];

fn tester(runner: impl Runner + 'static) -> Tester {
    Engine::new(KINDS, Baseline::default()).tester(Box::new(runner))
}

fn faulty(fault: Option<Fault>) -> Tester {
    tester(Faulty(Target::stored("13.0.88", "sm_90", "").unwrap(), fault))
}

impl Runner for Faulty {
    fn target(&self) -> &Target {
        &self.0
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        let output = |text: &str| {
            let case = ProgramCase::parse(text).map_err(|_| crate::verdict::UndecidedReason::NeedsGpu)?;
            let wrong = self.1.filter(|_| build == Build::OPTIMISED).and_then(|fault| fault.output_of(&case));
            Ok(Words::new(wrong.unwrap_or_else(|| case.expected().unwrap().words), Source::Gpu))
        };
        Ok(unit.stored().iter().flatten().map(|it| output(&it.case)).collect())
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn compiles_as_given(&self) -> bool {
        false
    }
}

/// The first planted fault, with a long program that shows it and some that do not.
fn fault_and_cases() -> (Fault, Vec<ProgramCase>) {
    let fault = FAULTS[0].1;
    let wrong = sample().iter().filter(|it| it.program().statement_count() > 15).find(|it| fault.shows_in(it));
    (fault, sample().iter().filter(|it| !fault.shows_in(it)).take(5).chain(wrong).cloned().collect())
}

#[test]
fn a_wrong_program_is_shrunk_blamed_stored_and_tried_again() {
    let (fault, cases) = fault_and_cases();
    let runner = faulty(Some(fault));
    let examined = batches::examine(&runner, &cases, &Build::BOTH).unwrap();
    let counts = &examined.counts;
    assert_eq!(
        [counts.generated, counts.get("programs"), counts.get("programs_in_debug_build"), counts.results_violating],
        [6, 6, 6, 1]
    );
    assert_eq!(counts.get("programs_wrong_in_debug_build"), 0);
    let triage = Triage::of(&runner, examined).unwrap();
    let [finding] = triage.findings() else { panic!("{} findings", triage.findings().len()) };
    let case = ProgramCase::of_instance(finding.instance.as_ref()).unwrap();
    assert!(case.program().statement_count() <= 5 && finding.stage == Stage::Ptxas, "{case}");
    assert_eq!(finding.workaround.as_ref().unwrap().build, Build::PTXAS_O1);
    assert_eq!(
        [&runner, &faulty(None)].map(|it| it.recheck(&Regression::of(finding)).unwrap().status),
        [Presence::Present, Presence::Absent]
    );

    let read = Finding::parse(KINDS, "finding.json".as_ref(), &finding.record().to_string()).unwrap();
    assert_eq!((read.record(), &read.failure), (finding.record(), &finding.failure));
    assert!(finding.title().starts_with("In a kernel ") && finding.title().contains("`r"), "{}", finding.title());
}

/// As `Faulty`, but its optimised build of some programs never ends. It counts the files that this spoils.
struct Hanging(Tester, fn(&str) -> bool, std::sync::Arc<AtomicUsize>);

impl Runner for Hanging {
    fn target(&self) -> &Target {
        self.0.target()
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        if build == Build::OPTIMISED && unit.stored().iter().flatten().any(|it| self.1(&it.case)) {
            self.2.fetch_add(1, Relaxed);
            return Err(Error::Fault(RunFailure::Endless, "it gave no answer".into(), None));
        }
        self.0.run(unit, build)
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn compiles_as_given(&self) -> bool {
        false
    }
}

#[test]
fn candidates_that_hang_cost_a_bounded_number_of_workers_and_lose_no_finding() {
    static ORIGINAL: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    let (fault, cases) = fault_and_cases();
    let wrong = &cases[5..];
    ORIGINAL.get_or_init(|| wrong[0].to_string());
    let hangs: [fn(&str) -> bool; 2] =
        [|text| text != ORIGINAL.get().unwrap() && text.len() % 11 == 0, |text| text != ORIGINAL.get().unwrap()];
    for (hangs, is_shrunk) in hangs.into_iter().zip([true, false]) {
        let faults = std::sync::Arc::new(AtomicUsize::new(0));
        let runner = tester(Hanging(faulty(Some(fault)), hangs, faults.clone()));
        let examined = batches::examine(&runner, wrong, &Build::BOTH).unwrap();
        let findings = Triage::of(&runner, examined).unwrap().findings().to_vec();
        assert_eq!(Vec::from_iter(findings.iter().map(|it| it.instance.facts().size < wrong[0].size())), [is_shrunk]);
        assert!((1..200).contains(&faults.load(Relaxed)), "{faults:?}");
    }
}

#[test]
fn the_programs_of_a_bundle_are_restored_and_their_recording_is_judged_however_they_were_printed() {
    let ((fault, cases), folder) = (fault_and_cases(), tempfile::tempdir().unwrap());
    let (runner, path) = (faulty(Some(fault)), folder.path().join("recording"));
    let cases: Vec<&ProgramCase> = cases.iter().collect();
    let mut kernels = ProgramFile(cases.clone()).stored();
    kernels.iter_mut().flatten().for_each(|it| it.case = it.case.replace(";\n", " ;\n\n"));
    let file = StoredFile { setting: Setting::of(runner.target()), build: Build::OPTIMISED, kernels };
    let (source, obtained) =
        with_unit(KINDS, &file.kernels, |unit| Ok((unit.source(file.build), runner.run(unit, file.build)?))).unwrap();
    assert_eq!(source, ProgramFile(cases.clone()).source(file.build));
    let card = Card { name: "a toy".into(), capability: 90, driver: "1".into() };
    RECORDING.create(&path).unwrap().append(&RecordedRun::new(file, &card, &obtained)).unwrap();

    let mut recordings = Vec::new();
    Recording::read(&mut recordings, &path, &|it| reprinted(KINDS, it)).unwrap();
    let (tester, examined) = examine_recording(&runner.engine, recordings.remove(0), &Progress::start()).unwrap();
    assert_eq!([examined.counts.judged, examined.counts.results_violating], [6, 1]);
    assert_eq!(Triage::of(&tester, examined).unwrap().findings()[0].stage, Stage::Undetermined);
}

#[test]
fn launches_follow_each_other_in_the_buffers_and_each_program_gets_its_own_words() {
    let cases = [pasted("int t = x; t + 1", "int x = 1"), pasted("int t = x; t * y", "int x = 2; parameter int y = 3")];
    let cases = cases.map(|it| it.unwrap().case().unwrap());
    let cases: Vec<&ProgramCase> = cases.iter().collect();
    let work = ProgramFile(cases.clone()).work();
    let launches: Vec<_> =
        work.launches.iter().map(|it| (it.input_at, it.output_at, it.arguments[2..].to_vec())).collect();
    assert_eq!(
        (launches, work.output_words),
        (vec![(0, 0, vec![]), (2, 2, vec![crate::run::gpu::Argument::Word(3)])], 4)
    );
    assert_eq!(ProgramFile(cases.clone()).split(&[5, 6, 7, 8]), [[5, 6], [7, 8]]);
}

#[test]
fn a_program_that_never_ends_is_a_finding_with_a_reproducer() {
    let has_atomic = |text: &str| text.contains("atomicAdd");
    let case = sample()
        .iter()
        .filter(|it| it.program().statement_count() > 10)
        .find(|it| has_atomic(&it.to_string()))
        .unwrap();
    let runner = tester(Hanging(faulty(None), has_atomic, Default::default()));
    let triage =
        Triage::of(&runner, batches::examine(&runner, std::slice::from_ref(case), &Build::BOTH).unwrap()).unwrap();
    let [finding] = triage.findings() else { panic!("{} findings", triage.findings().len()) };
    let shrunk = ProgramCase::of_instance(finding.instance.as_ref()).unwrap();
    assert!(
        shrunk.program().statement_count() <= 3 && has_atomic(&finding.instance.reproducer(finding).code),
        "{shrunk}"
    );
    assert_eq!((finding.failure.breakdown(), finding.stage), (Some(Breakdown::EndlessRun), Stage::Ptxas));
    assert!(finding.title().ends_with("the compiled code never ends"), "{}", finding.title());
}
