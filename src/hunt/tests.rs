use super::campaign::{Campaign, Strategy};
use super::reduce::reduce;
use super::*;
use crate::cuda::tests::target;
use crate::cuda::{Backend, Build, Kernel, Outcome, Results, Source, Target};
use crate::error::{Error, Result};
use crate::finding::{Record, Stage};
use crate::generate::inputs;
use crate::lang::case_file::read_case;
use crate::lang::{Case, Expr, Row, Trial, Value};
use crate::ops;
use crate::oracle::{nominal, nominal_result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Whether an operation goes wrong, given its node, its arguments, its case and the case's kernel.
type Bug = fn(&Expr, &[Value], &Case, Kernel) -> bool;

/// Computes every result correctly, except that its optimised build adds one where the bug says so.
/// It cannot compile `erf` at all, nor `cbrt` of `exp`.
struct Toy {
    target: Target,
    bug: Bug,
    files: AtomicUsize,
}

impl Toy {
    fn new(bug: Bug) -> Toy {
        Toy { target: target("sm_90"), bug, files: AtomicUsize::new(0) }
    }

    fn evaluate(&self, node: &Expr, row: &[Value], case: &Case, kernel: Kernel) -> Option<Value> {
        let Expr::Apply(op, args) = node else { return nominal(node, row) };
        let args: Row = args.iter().map(|arg| self.evaluate(arg, row, case, kernel)).collect::<Option<_>>()?;
        let right = nominal_result(op, &args)?;
        Some(if (self.bug)(node, &args, case, kernel) {
            Value::from_f64(right.ty, right.to_f64() + 1.0)
        } else {
            right
        })
    }
}

impl Backend for Toy {
    fn target(&self) -> &Target {
        &self.target
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        self.files.fetch_add(1, Relaxed);
        let outcome = |kernel: Kernel, Trial { case, rows }: &Trial| {
            let wrong = |row: &Row| self.evaluate(&case.expr, row, case, kernel).filter(|_| build == Build::Optimised);
            let values = rows.iter().map(|row| wrong(row).or(nominal(&case.expr, row)).unwrap()).collect();
            if has(&case.expr, "erf") || (has(&case.expr, "cbrt") && has(&case.expr, "exp")) {
                Err(Error::Rejected("toy".into()))
            } else {
                Ok(Ok(Results { values, source: Source::Gpu }))
            }
        };
        kernels.iter().flat_map(|kernel| kernel.iter().map(|trial| outcome(kernel, trial))).collect()
    }

    fn runs_code(&self) -> bool {
        true
    }
}

fn has(expr: &Expr, name: &str) -> bool {
    expr.ops().any(|op| op.name == name)
}

fn is(node: &Expr, concept: &str) -> bool {
    node.op().is_some_and(|op| op.concept == concept)
}

fn examined(backend: &dyn Backend, lines: &[&str]) -> Examined {
    examine(backend, lines.iter().map(|line| inputs::fill(read_case(line).unwrap())).collect()).unwrap()
}

#[test]
fn the_reducer_asks_about_all_items_together_and_ends_at_a_minimum() {
    let (mut items, mut rounds) = ([1000u32, 7, 64], 0);
    let fails = |candidates: &[(usize, u32)]| {
        rounds += 1;
        Ok(candidates.iter().map(|&(index, n)| n >= [37, 7, 0][index]).collect())
    };
    reduce(
        &mut items,
        |&n| [n / 2, n * 9 / 10, n.saturating_sub(1)].into_iter().filter(|&less| less < n).collect(),
        fails,
    )
    .unwrap();
    assert_eq!(items, [37, 7, 0]);
    assert!(rounds < 15, "{rounds}");
}

#[test]
fn a_violation_is_shrunk_to_its_core_and_other_spellings_join_its_cause() {
    let toy = Toy::new(|node, args, case, _| is(node, "floor") && case.is_constant(node) && args[0].to_f64() >= 3.0);
    let mut triage = Triage::new(&toy);
    triage
        .digest(examined(&toy, &["fabs(x * floor(k + 1234.567)) - y; double x, y; template double k = 0.3"]), 1)
        .unwrap();
    let [entry] = &triage.entries[..] else { panic!("{} findings", triage.entries.len()) };
    assert_eq!((entry.finding.case().to_string().as_str(), entry.finding.stage), ("floor(3.0)", Stage::Ptxas));

    // With no waves nothing is shrunk, so what leaves no backlog was recognised.
    triage.digest(examined(&toy, &["floorf(9.5f)", "(int)floorf(7.25f) + i; int i", "floor(2.0)"]), 0).unwrap();
    assert_eq!((triage.entries.len(), triage.backlog.len()), (1, 0));
    let record = Record::of(&triage.entries[0].finding);
    assert_eq!(record.related[0].case, "floorf(9.5f)");
    assert_eq!(serde_json::json!(Record::of(&record.to_finding().unwrap())), serde_json::json!(record));
}

#[test]
fn a_violation_that_needs_a_neighbour_keeps_just_that_one() {
    let toy =
        Toy::new(|node, _, _, kernel| is(node, "ceil") && kernel.iter().any(|trial| has(&trial.case.expr, "sqrt")));
    let mut triage = Triage::new(&toy);
    triage.digest(examined(&toy, &["1.0 + 2.0", "sqrt(4.0)", "fabs(1.0)", "ceil(2.5)", "trunc(2.5)"]), 1).unwrap();
    let record = Record::of(&triage.entries[0].finding);
    assert_eq!(
        (record.ops, record.before, record.after),
        (vec!["ceil".to_string()], vec!["sqrt(4.0)".to_string()], vec![])
    );
}

#[test]
fn a_violation_that_does_not_come_again_is_counted_and_not_reported() {
    let (flaky, sound) = (Toy::new(|node, _, _, _| is(node, "ceil")), Toy::new(|_, _, _, _| false));
    let mut triage = Triage::new(&sound);
    triage.digest(examined(&flaky, &["ceil(2.5)"]), 1).unwrap();
    assert_eq!((triage.entries.len(), triage.unconfirmed), (0, 1));
}

#[test]
fn every_case_is_counted_and_one_that_nvcc_rejects_spoils_no_other() {
    let counts = examined(
        &Toy::new(|_, _, _, _| false),
        &["1.0", "cbrt(exp(1.0))", "2.0", "1 / 0", "__powf(2.0f, 3.0f)", "!x; bool x"],
    )
    .counts;
    assert_eq!((counts.generated, counts.compiled, counts.judged, counts.results_judged), (6, 3, 3, 4));
    let reasons = serde_json::json!({ "nvcc failed on it": 1, "undefined behaviour": 1, "no documented bound": 1 });
    assert_eq!(serde_json::json!(counts.undecided), reasons);
}

#[test]
fn a_campaign_gives_the_same_batches_when_repeated_or_resumed() {
    let (toy, ops) = (Toy::new(|_, _, _, _| false), ops::select(&["rounding".into(), "(int)".into()]).unwrap());
    let run = |seed, batches: std::ops::Range<u64>| {
        let (mut counts, mut next) = (Counts::default(), 0);
        let mut take = |round: Vec<Examined>, batch, _| {
            counts.merge(&round[0].counts);
            next = batch;
            Ok(())
        };
        Campaign::new(&ops, seed, Strategy::Mixed, true)
            .run(&[&toy], batches.start, &|batch| batch < batches.end, &|_| {}, &mut take)
            .unwrap();
        assert_eq!(next, batches.end);
        counts
    };
    let (whole, mut parts) = (run(1, 0..2), run(1, 0..1));
    assert_ne!(parts, run(2, 0..1));
    parts.merge(&run(1, 1..2));
    assert_eq!(parts, whole);
    assert_eq!(whole.results_violating, 0);
}

#[test]
fn an_operation_that_never_compiles_is_not_sought_out_case_by_case() {
    let toy = Toy::new(|_, _, _, _| false);
    let lines: Vec<String> = (0..100).flat_map(|n| [format!("erf({n}.0)"), format!("fabs({n}.0)")]).collect();
    let counts = examined(&toy, &lines.iter().map(String::as_str).collect::<Vec<_>>()).counts;
    assert_eq!((counts.judged, counts.undecided.total()), (100, 100));
    assert!(toy.files.load(Relaxed) <= 10, "{:?}", toy.files);
}
