use super::campaign::{Campaign, Strategy};
use super::{examine, repeats};
use crate::error::{CompileFailure, Error, Result, RunFailure};
use crate::expr::Expressions;
use crate::expr::emit::{Kernel, stored};
use crate::expr::generate::inputs;
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Case, Expr, Row, Trial, Value};
use crate::expr::oracle::{CaseAtInput, Flags, nominal, nominal_result};
use crate::finding::campaign_state::Shard;
use crate::finding::{Baseline, Counts, Examined};
use crate::ops;
use crate::run::{Obtained, Runner, Source, Unit, Words};
use crate::search::pipeline::{Pipeline, RoundEnds};
use crate::search::{Deadline, Engine, Tester};
use crate::toolchain::{Build, Target};
use crate::verdict::Judgement;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One operation as the toy compiler meets it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub node: &'a Expr,
    pub args: &'a [Value],
    pub case: &'a Case,
    pub kernel: Kernel<'a>,
    pub file: &'a [Kernel<'a>],
    pub build: Build,
}

impl Site<'_> {
    pub fn is(&self, concept: &str) -> bool {
        self.node.op().is_some_and(|op| op.concept == concept)
    }

    /// Whether ptxas folds this operation here.
    pub fn folds(&self, concept: &str) -> bool {
        self.is(concept) && self.build == Build::OPTIMISED && self.case.is_constant(self.node)
    }

    pub fn x(&self) -> f64 {
        self.args[0].to_f64()
    }
}

/// Whether an operation goes wrong.
pub type Bug = fn(Site) -> bool;

pub fn has(kernel: Kernel, name: &str) -> bool {
    kernel.iter().any(|trial| trial.case.expr.ops().any(|op| op.name == name))
}

/// Computes every result correctly, except that it adds one where the bug says so.
/// It cannot compile `erf` at all, nor `cbrt` of `exp`; and `tan` makes its GPU fault.
pub struct Toy {
    target: Target,
    bug: Bug,
    files: Arc<AtomicUsize>,
}

impl Toy {
    pub fn new(bug: Bug) -> Toy {
        Toy { target: Target::stored("12.9", "sm_90", "").unwrap(), bug, files: Arc::default() }
    }

    fn evaluate(&self, site: Site, row: &[Value]) -> Option<Value> {
        let Expr::Apply(op, args) = site.node else { return nominal(site.node, row) };
        let args: Row = args.iter().map(|node| self.evaluate(Site { node, ..site }, row)).collect::<Option<_>>()?;
        let right = nominal_result(op, &args)?;
        Some(if (self.bug)(Site { args: &args, ..site }) {
            Value::from_f64(right.ty, right.to_f64() + 1.0)
        } else {
            right
        })
    }
}

/// One with that toy compiler, which knows no bug.
pub fn toy(bug: Bug) -> Tester {
    Engine::new(&[&Expressions], Baseline::default()).tester(Box::new(Toy::new(bug)))
}

impl Runner for Toy {
    fn target(&self) -> &Target {
        &self.target
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        self.files.fetch_add(1, Relaxed);
        let kernels = unit
            .stored()
            .iter()
            .map(|it| it.iter().map(stored::restore).collect())
            .collect::<Result<Vec<Vec<Trial>>>>()?;
        let file = &Vec::from_iter(kernels.iter().map(Vec::as_slice));
        let outcome = |kernel: Kernel, trial: &Trial| {
            let (Trial { case, rows }, own) = (trial, std::slice::from_ref(trial));
            let site = Site { node: &case.expr, args: &[], case, kernel, file, build };
            // A planted fault can make the rest of a case overflow.
            let value = |row: Row| self.evaluate(site, &row).or(nominal(&case.expr, &row));
            let values = rows.iter().map(|row| value(row).unwrap_or(Value::zero(case.expr.ty())));
            match () {
                _ if has(own, "erf") || (has(own, "cbrt") && has(own, "exp")) => {
                    Err(Error::Rejected { how: CompileFailure::Refusal, command: "toy".into(), output: String::new() })
                }
                _ if has(own, "tan") => Err(Error::Fault(RunFailure::Fault, "toy".into(), None)),
                _ => Ok(Ok(Words::new(values.flat_map(Value::words).collect(), Source::Gpu))),
            }
        };
        file.iter().flat_map(|kernel| kernel.iter().map(|trial| outcome(kernel, trial))).collect()
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn compiles_as_given(&self) -> bool {
        false
    }
}

pub fn examined(runner: &dyn Runner, lines: &[impl AsRef<str>]) -> Examined {
    let cases = lines.iter().map(|line| read_case(line.as_ref()).unwrap());
    let trials: Vec<Trial> = cases.map(|case| Trial { rows: inputs::rows(&case), case }).collect();
    examine(runner, &trials).unwrap()
}

#[test]
fn a_case_that_makes_the_gpu_fault_spoils_no_other() {
    let counts = examined(&toy(|_| false), &["1.0", "tan(1.0)", "2.0", "x + 1.0; double x = 2"]).counts;
    assert_eq!(
        (counts.judged, serde_json::json!(counts.undecided)),
        (3, serde_json::json!({ "the GPU failed on it": 1 }))
    );
}

#[test]
fn every_case_is_counted_and_one_that_nvcc_rejects_spoils_no_other() {
    let counts =
        examined(&toy(|_| false), &["1.0", "cbrt(exp(1.0))", "2.0", "1 / 0", "__powf(2.0f, 3.0f)", "!x; bool x"])
            .counts;
    assert_eq!((counts.generated, counts.compiled, counts.judged, counts.results_judged), (6, 3, 3, 4));
    let reasons = serde_json::json!({ "nvcc failed on it": 1, "undefined behaviour": 1, "no documented bound": 1 });
    assert_eq!(serde_json::json!(counts.undecided), reasons);
}

#[test]
fn a_campaign_gives_the_same_batches_when_repeated_resumed_or_sharded() {
    let (toy, ops) = (Toy::new(|_| false), ops::select(&["rounding".into(), "(int)".into()]).unwrap());
    let run = |seed, batches: std::ops::Range<u64>, shard| {
        let (mut counts, mut next) = (Counts::default(), 0);
        let mut take = |round: Vec<Examined>, batch, _| {
            counts.merge(&round[0].counts);
            next = batch;
            Ok(())
        };
        let campaign = Campaign::new(&ops, seed, Strategy::Mixed, true);
        Pipeline {
            batches: &campaign,
            runners: &[&toy],
            first: batches.start,
            shard,
            end: Some(batches.end),
            round_ends: RoundEnds::InOrder { most: u64::MAX },
            deadline: &Deadline::default(),
            on_batch: &|_, _| {},
        }
        .run(&mut take)
        .unwrap();
        assert_eq!(next, batches.end);
        counts
    };
    let (whole, mut parts) = (run(1, 0..2, None), run(1, 0..1, None));
    assert_ne!(parts, run(2, 0..1, None));
    let later = run(1, 1..2, None);
    assert_eq!(later, run(1, 0..2, Some(Shard { index: 1, count: 2 })));
    parts.merge(&later);
    assert_eq!(parts, whole);
    assert_eq!(whole.results_violating, 0);
}

#[test]
fn an_operation_that_never_compiles_is_not_sought_out_case_by_case() {
    let toy = Toy::new(|_| false);
    let (files, toy) = (toy.files.clone(), Engine::new(&[&Expressions], Baseline::default()).tester(Box::new(toy)));
    let lines: Vec<String> = (0..100).flat_map(|n| [format!("erf({n}.0)"), format!("fabs({n}.0)")]).collect();
    let counts = examined(&toy, &lines).counts;
    assert_eq!((counts.judged, counts.undecided.total()), (100, 100));
    assert!(files.load(Relaxed) <= 80, "{files:?}");
}

#[test]
fn a_case_is_kept_only_in_the_first_batch_that_has_it_in_whatever_order_they_come() {
    let generate = |batch: u64| (batch..batch + 3).map(|n| read_case(&format!("{n} + 1")).unwrap()).collect::<Vec<_>>();
    let repeats = repeats::Repeats::default();
    for (batch, new) in [(5, 1), (0, 3), (1, 1), (257, 1), (256, 3)] {
        let mut cases = generate(batch);
        repeats.drop_from(&mut cases, batch, 1, generate);
        assert_eq!(cases, generate(batch)[3 - new..], "{batch}");
    }
}

/// Whether a result would be wrong on one of the case's inputs, if each sum of pairs absorbed a product.
fn shows_fused_pairs(case: &Case) -> bool {
    let is = |node: &Expr, name: &str| node.op().is_some_and(|op| op.name == name);
    let fused = case.expr.rewritten(&mut |node| {
        let place = node.args().iter().position(|arg| is(node, "__fadd2_rn") && is(arg, "__fmul2_rn"))?;
        let args = [node.args()[place].args(), &node.args()[1 - place..][..1]].concat();
        Some(Expr::Apply(ops::spelled("__ffma2_rn").next()?, args))
    });
    let is_wrong = |row: Row| {
        let judged = |value| CaseAtInput::new(case, &row, Flags::default()).judge(value);
        nominal(&fused, &row).is_some_and(|value| judged(value) == Judgement::Violation)
    };
    fused != case.expr && !case.is_fixed() && inputs::rows_with_limits(case).iter().any(is_wrong)
}

#[test]
fn the_first_batches_for_sm_100_show_a_product_of_pairs_that_is_fused_with_a_sum() {
    let target = crate::expr::emit::tests::target("sm_100");
    let rows: Vec<_> = ops::all().iter().filter(|op| target.has(op)).collect();
    for seed in 1..=8 {
        let campaign = Campaign::new(&rows, seed, Strategy::Mixed, true);
        assert!((0..4).rev().any(|batch| campaign.cases(batch).iter().any(shows_fused_pairs)), "seed {seed}");
    }
}
