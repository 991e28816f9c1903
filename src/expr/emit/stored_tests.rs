use super::stored::{restore, store};
use crate::expr::Expressions;
use crate::expr::emit::tests::target;
use crate::expr::emit::{Kernel, KernelFile, outcomes};
use crate::expr::generate::inputs;
use crate::expr::hunt::campaign::{Campaign, Strategy};
use crate::expr::hunt::tests::Toy;
use crate::expr::lang::{Trial, case_file::read_case};
use crate::expr::oracle::UndecidedReason;
use crate::run::archive::*;
use crate::run::gpu::Card;
use crate::run::{CodeReader, Runner, Source, Words};
use crate::search::given_cases::reprinted;
use crate::toolchain::Build;
use std::sync::Arc;

#[test]
fn stored_trials_come_back_with_the_same_kernel_and_inputs() {
    let campaign = Campaign::new(&crate::ops::select(&[]).unwrap(), 1, Strategy::Mixed, true);
    for case in (0..4).flat_map(|batch| campaign.cases(batch)).step_by(5) {
        let trial = inputs::fill(case);
        let stored = store(&trial);
        let again = restore(&stored).unwrap();
        assert!(
            store(&again).inputs == stored.inputs && again.case.expr.ty() == trial.case.expr.ty(),
            "{}",
            trial.case
        );
        let last = |trial: &Trial| {
            crate::expr::oracle::nominal(&trial.case.expr, &trial.rows.at(trial.rows.len() - 1))
                .filter(|it| !it.is_nan())
        };
        assert_eq!(last(&again), last(&trial), "{}", trial.case);
    }
}

#[test]
fn a_bundle_holds_what_a_recording_of_it_then_answers() {
    let folder = tempfile::tempdir().unwrap();
    let (bundle, tape) = (folder.path().join("bundle"), folder.path().join("tape"));
    let trials = ["x + 1; int x", "sinf(y); parameter float y = 2"].map(|line| inputs::fill(read_case(line).unwrap()));
    let trials = [Trial { rows: trials[0].rows.iter().take(3).collect(), ..trials[0].clone() }, trials[1].clone()];
    let reader = Box::new(CodeReader(target("sm_90")));
    let bundler: Box<dyn Runner> = Box::new(Bundler::new(reader, Arc::new(BUNDLE.create(&bundle).unwrap())));
    for _ in 0..2 {
        assert!(
            outcomes(bundler.as_ref(), &[&trials], Build::DEBUG)
                .unwrap()
                .iter()
                .all(|it| matches!(it, Err(UndecidedReason::NeedsGpu)))
        );
    }

    let mut jobs = BUNDLE.open(&bundle).unwrap();
    let Some(Job::Cases { file, cubin }) = jobs.next_frame().unwrap() else { panic!() };
    assert!(cubin.starts_with(b"\x7fELF") && jobs.next_frame::<Job>().unwrap().is_none());
    let kernels = [file.kernels[0].iter().map(|it| restore(it).unwrap()).collect::<Vec<_>>()];
    let obtained = Toy::new(|_| false).run(&KernelFile::owning(kernels), file.build).unwrap();
    let card = Card { name: "a toy".into(), capability: 90, driver: "1".into() };
    RECORDING.create(&tape).unwrap().append(&RecordedRun::new(file, &card, &obtained)).unwrap();

    let mut recordings = Vec::new();
    Recording::read(&mut recordings, &tape, &|it| restore(it).map(|it| store(&it))).unwrap();
    let recorded = Recorded::alone(Arc::new(recordings.remove(0)));
    let answer = |kernel: Kernel, build| {
        outcomes(recorded.as_ref(), &[kernel], build).unwrap().remove(0).map(|it| (it.values.at(2).rank(), it.source))
    };
    assert_eq!(answer(&trials, Build::DEBUG), Ok((0, Source::Recording)));
    assert_eq!(answer(&trials[..1], Build::DEBUG), Ok((0, Source::RecordedBatch)));
    assert_eq!(answer(&trials, Build::OPTIMISED), Err(UndecidedReason::NeedsGpu));
    assert_eq!(recorded.machine().gpu.unwrap(), "a toy");

    let mut bytes = std::fs::read(&tape).unwrap();
    let middle = bytes.len() - 30;
    bytes[middle] ^= 1;
    std::fs::write(&tape, bytes).unwrap();
    assert!(
        Recording::read(&mut recordings, &tape, &|it| restore(it).map(|it| store(&it)))
            .unwrap_err()
            .to_string()
            .contains("damaged")
    );
}

#[test]
fn a_recording_answers_for_a_case_that_another_release_printed_otherwise() {
    let (folder, card) =
        (tempfile::tempdir().unwrap(), Card { name: "a toy".into(), capability: 90, driver: "1".into() });
    let (path, setting) = (folder.path().join("tape"), Setting::of(&target("sm_90")));
    // Other names, spaces and parentheses, and the variables in another order.
    let printed_otherwise =
        StoredCase { case: "((b)-a)*0x2; int a; int b".into(), rows: 2, inputs: vec![1, 10, 2, 30] };
    let file = StoredFile { setting, build: Build::OPTIMISED, kernels: vec![vec![printed_otherwise]] };
    let obtained = [Ok(Words::new(vec![18, 56], Source::Gpu))];
    RECORDING.create(&path).unwrap().append(&RecordedRun::new(file, &card, &obtained)).unwrap();
    let mut recordings = Vec::new();
    Recording::read(&mut recordings, &path, &|it| reprinted(&[&Expressions], it)).unwrap();
    let trial = Trial::single(read_case("(x - y) * 2; int x = 30, y = 2").unwrap());
    let answer = outcomes(Recorded::alone(Arc::new(recordings.remove(0))).as_ref(), &[&[trial]], Build::OPTIMISED)
        .unwrap()
        .remove(0);
    assert_eq!(answer.map(|it| (it.values.at(0).rank(), it.source)), Ok((56, Source::Recording)));
}
