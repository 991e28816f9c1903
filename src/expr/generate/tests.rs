use super::patterns::Patterns;
use super::shapes::Shapes;
use super::trees::{Style, random_bytes, solved};
use super::*;
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Binding, Case, Expr, Ty, Value};
use crate::expr::oracle::{AllowedTransform, CaseAtInput, Flags, nominal};
use crate::ops::{self, Op};
use arbitrary::Unstructured;
use fastrand::Rng;
use std::collections::HashSet;

pub(super) fn every_op() -> Vec<&'static Op> {
    ops::select(&[]).unwrap()
}

fn swarm_cases(groups: usize, per_group: usize) -> Vec<Case> {
    let (ops, mut rng) = (ops::select_for_sweep(&[]).unwrap(), Rng::with_seed(6));
    let group = |_| {
        let bytes = random_bytes(&mut rng, 1000 * per_group);
        let u = &mut Unstructured::new(&bytes);
        let style = Style::swarm(&ops, true, u);
        (0..per_group).map(|_| style.draw(u)).collect::<Vec<_>>()
    };
    (0..groups).flat_map(group).collect()
}

pub(super) fn assert_well_formed(case: &Case) {
    for node in case.expr.nodes() {
        match node {
            Expr::Leaf(index, ty) => assert_eq!(case.leaves[*index].ty, *ty, "{case}"),
            Expr::Apply(op, args) => assert!(args.iter().map(Expr::ty).eq(op.params.iter().copied()), "{case}"),
        }
    }
    let again = read_case(&case.to_string()).unwrap_or_else(|error| panic!("{case}: {error}"));
    let inputs = |case: &Case| -> Vec<Value> {
        case.leaves.iter().map(|leaf| leaf.value.unwrap_or(Value::from_f64(leaf.ty, 3.0))).collect()
    };
    // Which NaN a computation gives is of no account.
    let value = |case: &Case| nominal(&case.expr, &inputs(case)).map(|it| (!it.is_nan()).then_some(it));
    assert_eq!((again.declarations(), value(&again)), (case.declarations(), value(case)), "{case}");
    assert!(mutate::is_safe_to_run(case), "{case}");
}

#[test]
fn edges_hold_every_class_of_value_that_they_name() {
    let has = |ty, x: f64| edges::of_type(ty).contains(&Value::from_f64(ty, x));
    for x in [
        -0.0,
        5e-324,
        f64::MAX,
        2.5,
        2.5f64.next_down(),
        2147483647.5,
        -9.223372036854776e18,
        65504.0,
        f32::MAX.into(),
        2f64.powi(-150),
    ] {
        assert!(has(Ty::F64, x), "{x}");
    }
    for ty in Ty::FLOATS {
        let quiet = 1 << (ty.precision() - 2);
        let nans: HashSet<_> = edges::of_type(ty)
            .iter()
            .filter(|it| it.is_nan())
            .map(|it| (it.is_negative(), it.bits & quiet == 0))
            .collect();
        assert_eq!(nans.len(), 4);
    }
    assert!(has(Ty::I32, 16777217.0) && has(Ty::U64, 2f64.powi(63)) && has(Ty::I8, -128.0));
    // expf overflows just above this.
    assert!(edges::of_param(ops::row("expf", &[Ty::F32]), 0).contains(&Value::from_bits(Ty::F32, 0x42b1_7217)));
}

#[test]
fn random_values_reach_every_magnitude() {
    let mut rng = Rng::with_seed(7);
    let drawn: Vec<f64> = (0..4000).map(|_| inputs::random_value(Ty::F32, &mut rng).to_f64()).collect();
    for range in [-1e38..-1e30, -2.0..-1.0, 1e-45..1e-38, 1e-10..1e-5, 100.0..200.0, 1e15..1e20] {
        assert!(drawn.iter().any(|x| range.contains(x)), "{range:?}");
    }
}

#[test]
fn the_sweep_has_every_mix_of_every_row() {
    let (ops, mut cases) = (every_op(), 0);
    let parts = sweep::batches(&ops, sweep::Variants::All).concat();
    let batched: HashSet<Case> = parts.into_iter().flat_map(|part| part.cases(sweep::Variants::All)).collect();
    for op in ops {
        let trials = sweep::cases(op, sweep::Variants::All);
        let mixes: HashSet<Vec<Binding>> =
            trials.iter().map(|it| it.leaves.iter().map(|leaf| leaf.binding).collect()).collect();
        // Each mix with a runtime argument comes from memory and, but for the PTX instructions, from parameters.
        let wanted = if op.instruction.is_some() { 1 << op.params.len() } else { (2 << op.params.len()) - 1 };
        assert_eq!(mixes.len(), wanted, "{op:?}");
        cases += trials.len();
    }
    assert!(cases > 300_000 && cases == batched.len(), "{cases}");
}

#[test]
fn swarm_trees_mix_every_concept_of_ptx_with_ordinary_code() {
    let instructions = ops::select(&["ptx".into()]).unwrap();
    let (ops, mut rng) = (ops::among_ordinary_code(&instructions), Rng::with_seed(6));
    let (mut missing, mut mixed): (HashSet<_>, _) = (instructions.iter().map(|op| op.concept).collect(), 0);
    for _ in 0..600 {
        let bytes = random_bytes(&mut rng, 30_000);
        let u = &mut Unstructured::new(&bytes);
        let style = Style::swarm(&ops, true, u);
        for case in (0..30).map(|_| style.draw(u)) {
            let (own, ordinary): (Vec<_>, Vec<_>) = case.expr.ops().partition(|op| op.instruction.is_some());
            own.iter().for_each(|op| _ = missing.remove(op.concept));
            mixed += usize::from(!own.is_empty() && !ordinary.is_empty());
        }
    }
    assert!(missing.is_empty() && mixed > 2000, "{missing:?} {mixed}");
}

#[test]
fn swarm_trees_are_well_formed_and_reach_every_row_and_binding() {
    let cases = swarm_cases(1500, 30);
    cases.iter().step_by(10).for_each(assert_well_formed);
    let seen: HashSet<_> = cases.iter().flat_map(|case| case.expr.ops()).collect();
    let missing: Vec<_> = ops::select_for_sweep(&[])
        .unwrap()
        .into_iter()
        .filter(|op| !seen.contains(op) && !op.bound.text().starts_with("no bound"))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
    let bindings: HashSet<_> = cases.iter().flat_map(|case| &case.leaves).map(|leaf| leaf.binding).collect();
    assert_eq!(bindings.len(), Binding::CONSTANT.len() + 2);
}

#[test]
fn nine_in_ten_swarm_trees_can_be_decided() {
    let is_decidable = |case: &Case| {
        inputs::rows(case).iter().any(|row| {
            CaseAtInput::new(case, &row, Flags::default())
                .allowed(AllowedTransform::AsWritten)
                .is_ok_and(|set| !set.is_unbounded())
        })
    };
    let cases = swarm_cases(100, 10);
    assert!(cases.iter().filter(|case| is_decidable(case)).count() * 10 >= cases.len() * 9);
}

#[test]
fn mutation_and_crossover_keep_cases_well_formed() {
    let (ops, parents, bytes) = (every_op(), swarm_cases(100, 10), random_bytes(&mut Rng::with_seed(8), 1 << 20));
    let (u, style) = (&mut Unstructured::new(&bytes), Style::uniform(&ops));
    let mut changed = 0;
    for pair in parents.windows(2) {
        for child in
            [mutate::mutated(&pair[0], &ops, &style, u), mutate::grafted(&pair[0], &pair[1], u)].into_iter().flatten()
        {
            assert_well_formed(&child);
            changed += usize::from(child != pair[0]);
        }
    }
    assert!(changed > 800, "{changed}");
}

#[test]
fn a_solved_literal_puts_an_inner_result_beside_an_edge() {
    let (case, bytes) = (read_case("rint(7.0 + 0.001)").unwrap(), random_bytes(&mut Rng::with_seed(9), 1 << 16));
    let u = &mut Unstructured::new(&bytes);
    let sums: Vec<f64> = (0..1000)
        .filter_map(|_| solved(&case, u))
        .filter_map(|it| nominal(&it.expr.args()[0], &it.row()))
        .map(Value::to_f64)
        .collect();
    assert!([0.0, 0.5, 1.5].iter().all(|edge| sums.contains(edge)));
}

#[test]
fn patterns_are_enumerated_completely_and_once_each() {
    let patterns = Patterns::new(&ops::select(&["fabsf".into(), "copysignf".into()]).unwrap(), 10);
    let batches: Vec<Vec<Case>> =
        (0..).map(|index| patterns.batch(index)).take_while(|batch| !batch.is_empty()).collect();
    let (cases, coverage) = (batches.concat(), patterns.coverage(batches.len() as u64));
    assert_eq!(cases.iter().collect::<HashSet<_>>().len(), cases.len());
    assert_eq!(coverage.iter().map(|class| class.cases).sum::<u64>(), cases.len() as u64);
    assert!(coverage.iter().all(|class| (class.cases_tried, class.shapes_tried) == (class.cases, class.shapes)));
    let texts: HashSet<String> = cases.iter().map(Case::to_string).collect();
    for expected in
        ["copysignf(fabsf(x), x); float x", "copysignf(-0.0f, copysignf(x, INFINITY)); float x", "fabsf(0x1p+31f)"]
    {
        assert!(texts.contains(expected), "{expected}");
    }
}

#[test]
fn patterns_of_all_rows_are_well_formed() {
    Patterns::new(&ops::select_for_sweep(&[]).unwrap(), 11).batch(3).iter().for_each(assert_well_formed);
}

#[test]
fn variants_cover_every_mix_and_stay_few_for_many_leaves() {
    assert_eq!(variants::of(&read_case("fma(x, 2.0, 3.0); double x = 1").unwrap()).len(), 15);
    assert_eq!(variants::of(&read_case(&["1.0"; 20].join(" + ")).unwrap()).len(), 83);
}

#[test]
fn a_packed_shape_comes_back_with_its_leaves_numbered_in_order() {
    let lines = ["a < b ? -c : fmaxf(d, e); float a, b, c, d, e", "llrint((double)a); float a"];
    let exprs = lines.map(|line| read_case(line).unwrap().expr);
    let shapes: Shapes = exprs.iter().cloned().collect();
    assert_eq!((0..shapes.len()).map(|index| shapes.at(index)).collect::<Vec<_>>(), exprs);
}
