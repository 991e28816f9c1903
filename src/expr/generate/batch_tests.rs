//! What idioms and deep shapes have in common, and the inputs that they run on.

use super::deep::DeepShapes;
use super::flat::Flat;
use super::idioms::Idioms;
use super::menu::{Menus, Topic, equivalents};
use super::tests::{assert_well_formed, every_op};
use super::{inputs, probes};
use crate::expr::emit::{source, tests::target};
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Binding, Case, Rows, Trial, Ty, Value};
use crate::expr::oracle::{AllowedTransform, CaseAtInput, Flags, nominal};
use crate::ops;
use crate::toolchain::Build;
use fastrand::Rng;
use std::sync::LazyLock;

/// One batch of each topic, of idioms and then of deep shapes, and two of chains.
static BATCHES: LazyLock<Vec<Vec<Case>>> = LazyLock::new(|| {
    let target = target("sm_90");
    let ops: Vec<_> = every_op().into_iter().filter(|op| target.has(op)).collect();
    let (idioms, deep) = (Idioms::new(&ops, 1, true), DeepShapes::new(&ops, 1, true));
    let batches = [24, 25, 17, 23].map(|number| idioms.batch(number)).into_iter();
    batches.chain([0, 1].map(|it| deep.batch(it))).chain([0, 2].map(|it| idioms.chained_batch(it))).collect()
});

#[test]
fn batches_are_full_and_well_formed_with_loads_parameters_and_literals() {
    for batch in BATCHES.iter() {
        assert!((300..2500).contains(&batch.len()), "{}", batch.len());
        batch.iter().step_by(3).for_each(assert_well_formed);
        assert!(batch.iter().all(|case| !case.is_fixed()));
        for binding in [Binding::Memory, Binding::Parameter, Binding::Literal] {
            assert!(batch.iter().filter(|case| case.uses(binding)).count() * 12 > batch.len(), "{binding:?}");
        }
    }
}

#[test]
fn a_batch_depends_on_the_seed_and_its_number_alone() {
    let ops = every_op();
    let batches = |seed, after_another: bool| {
        let (idioms, deep) = (Idioms::new(&ops, seed, true), DeepShapes::new(&ops, seed, true));
        let _ = after_another.then(|| (idioms.batch(1), deep.batch(1)));
        [idioms.batch(3), deep.batch(3)]
    };
    let (first, other) = (batches(2, false), batches(3, false));
    assert!(first == batches(2, true) && first[0] != other[0] && first[1] != other[1]);
}

#[test]
fn nearly_all_cases_are_decided_on_most_of_their_inputs() {
    for batch in BATCHES.iter() {
        let is_mostly_decided = |case: &&Case| {
            let rows: Vec<_> = inputs::rows_with_limits(case).iter().step_by(7).collect();
            let allowed = rows.iter().map(|row| CaseAtInput::new(case, row, Flags::default()));
            allowed.filter(|it| it.allowed(AllowedTransform::AsWritten).is_ok()).count() * 2 > rows.len()
        };
        let sample: Vec<&Case> = batch.iter().step_by(batch.len() / 100).collect();
        let decided = sample.iter().copied().filter(is_mostly_decided).count();
        assert!(decided * 100 >= sample.len() * 93, "{decided} of {}", sample.len());
    }
}

#[test]
fn nvcc_takes_the_cases_of_every_topic() {
    for batch in BATCHES.iter() {
        let trial = |case: &Case| Trial { case: case.clone(), rows: Rows::default() };
        let trials: Vec<Trial> = batch.iter().step_by(batch.len() / 60).map(trial).collect();
        if let Err(error) = source::compile(&target("sm_90"), &trials.chunks(8).collect::<Vec<_>>(), Build::OPTIMISED) {
            panic!("{error}");
        }
    }
}

#[test]
fn few_operations_are_kept_to_and_without_a_gpu_every_leaf_is_a_literal() {
    let chosen =
        |patterns: &[&str]| ops::select(&patterns.iter().map(|it| it.to_string()).collect::<Vec<_>>()).unwrap();
    let ops = chosen(&["+", ">>", "__umulhi"]);
    for batch in [Idioms::new(&ops, 4, false).batch(0), DeepShapes::new(&ops, 4, false).batch(0)] {
        assert!(batch.len() > 50 && batch.iter().any(|case| case.spellings().contains(&"__umulhi".into())));
        assert!(batch.iter().all(|case| case.expr.ops().all(|op| ops.contains(&op)) && case.is_constant(&case.expr)));
        assert!(batch.iter().all(|case| nominal(&case.expr, &case.row()).is_some()));
    }
    let ops = chosen(&["sinf"]);
    assert!(Idioms::new(&ops, 4, true).batch(0).is_empty() && DeepShapes::new(&ops, 4, true).batch(0).is_empty());
}

#[test]
fn menus_count_their_own_turns() {
    let menus = Menus::new(&every_op(), &[Topic::Plain, Topic::Half, Topic::Plain]);
    let turns: Vec<_> = (0..6).filter_map(|batch| menus.turn(batch)).collect();
    assert_eq!(turns, [(0, 0), (1, 0), (0, 1), (0, 2), (1, 1), (0, 3)]);
}

#[test]
fn rows_that_do_the_same_are_found_by_their_values() {
    let built_in = ops::select(&["built-in".into()]).unwrap();
    let names = |name, params: &[Ty]| -> Vec<&str> {
        equivalents(ops::row(name, params), false, &built_in).into_iter().map(|op| op.name.as_str()).collect()
    };
    assert_eq!(names("max", &[Ty::I32; 2]), ["max", "__vibmax_s32"]);
    assert_eq!(names(">=", &[Ty::U32; 2]), [">=", "__vibmax_u32_pred"]);
}

#[test]
fn undefined_behaviour_is_repaired() {
    for (line, repaired) in [
        ("x << y; unsigned x; int y", "x << (y & 31)"),
        ("(x * y) << 9; int x, y", "(int)(((unsigned)x * (unsigned)y) << 9)"),
        ("x / (y & 1u); unsigned x, y", "x / ((y & 1u) | 1u)"),
    ] {
        let defined = |seed| probes::defined(read_case(line).unwrap(), &mut Rng::with_seed(seed));
        let found: Vec<String> = (0..8).filter_map(defined).map(|case| case.expression()).collect();
        assert!(found.len() == 8 && found.contains(&repaired.into()), "{found:?}");
    }
}

#[test]
fn the_further_rows_put_inner_values_on_limits_that_the_edges_miss() {
    // A case, one of its inner values, and bits for that.
    for (line, inner, bits) in [
        ("(int)(short)(x * 77u + 1234u) + 1; unsigned x", "(short)((x * 77u) + 1234u)", 0x8000),
        ("((x ^ 0x12345u) - 999u) >> 3; unsigned x", "(x ^ 74565u) - 999u", 0x8000_0000),
        ("x * 12345u + 99u == (y | 0x5a000u); unsigned x, y", "((x * 12345u) + 99u) == (y | 368640u)", 1),
        ("(x * 1001ULL) + 0x123456789abcULL; parameter unsigned long long x", "", u64::MAX),
        ("(x - 1234.5f) * 0.5f; float x", "", 0x3f80_0000),
    ] {
        let case = read_case(line).unwrap();
        let (flat, texts) = (Flat::new(&case), case.leaf_texts());
        let is_meant = |text: &str| {
            inner.is_empty()
                || read_case(&format!("{inner};{}", line.split_once(';').unwrap().1)).unwrap().expression() == text
        };
        let place = flat.nodes.iter().rposition(|node| is_meant(&node.expr.text(&texts))).unwrap();
        let wanted = Some(Value::from_bits(flat.nodes[place].expr.ty(), bits.into()));
        let reaches = |rows: Rows| rows.iter().any(|row| flat.values(&row)[place] == wanted);
        assert_eq!([inputs::rows(&case), inputs::rows_with_limits(&case)].map(reaches), [false, true], "{line}");
    }
}
