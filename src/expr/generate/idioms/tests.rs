use super::changes::Kind;
use super::library::{ABSORBED, IDIOMS, Idiom, KNOWN, MODIFIERS, NEIGHBOURS};
use super::*;
use crate::expr::generate::tests::{assert_well_formed, every_op};
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Ty, Value, parse};
use crate::expr::oracle::nominal;
use std::collections::HashSet;

/// Without PTX, so that what a change gives can be spelt out.
fn built_in_ops() -> Vec<&'static Op> {
    crate::ops::select(&["built-in".into()]).unwrap()
}

#[test]
fn every_template_parses_in_each_of_its_types_and_gives_usable_cases() {
    let (rng, ops) = (&mut Rng::with_seed(1), every_op());
    let menus = [Plain, Half, Bfloat16].map(|topic| Menu::new(&ops, topic));
    let mut failures = Vec::new();
    for idiom in [&IDIOMS, &NEIGHBOURS, &ABSORBED, &KNOWN, &MODIFIERS].into_iter().flat_map(|it| it.iter()) {
        for _ in 0..2 {
            let (text, declared) = idiom.written(rng);
            failures.extend(parse(&text, &declared).err().map(|error| format!("{idiom:?}: {error}")));
        }
        let menu = menus.iter().find(|menu| menu.topic.own_types().contains(&idiom.ty)).unwrap_or(&menus[0]);
        if !(0..12).any(|_| idiom.draw(rng).and_then(|case| usable(case, menu, rng)).is_some()) {
            failures.push(format!("{idiom:?} is never usable"));
        }
    }
    failures.dedup();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(IDIOMS.iter().map(|idiom| idiom.text).collect::<HashSet<_>>().len() > 700);
}

#[test]
fn constants_that_belong_together_are_drawn_together() {
    let (rng, x) = (&mut Rng::with_seed(2), 0x9e37_79b9_7f4a_7c15_u64);
    let mut value = |text, ty| {
        let case = Idiom { text, ty }.draw(rng).unwrap();
        let row: Vec<Value> = case.leaves.iter().map(|it| it.value.unwrap_or(Value::from_bits(ty, x.into()))).collect();
        nominal(&case.expr, &row).unwrap().bits as u64
    };
    let rotations: HashSet<u64> = (0..200).map(|_| value("(x << c) | (x >> (W - c))", Ty::U64)).collect();
    assert!(rotations.len() > 30 && rotations.iter().all(|it| (1..64).any(|count| x.rotate_left(count) == *it)));
    for _ in 0..200 {
        assert_eq!(value("((x >> c) & f) == (x << (W - c - e)) >> (W - e)", Ty::U32), 1);
        assert_eq!(value("(x & m) + ((x >> c) << c) == x && k <= l", Ty::U64), 1);
    }
}

#[test]
fn each_kind_of_change_alters_the_one_thing_that_it_names() {
    let (menu, rng) = (Menu::new(&built_in_ops(), Plain), &mut Rng::with_seed(3));
    let case = read_case("(x >> 5) - y; unsigned x, y").unwrap();
    let mut made = HashSet::new();
    for change in changes::all(&case, &menu, 0) {
        made.extend((0..60).filter_map(|_| Some((change.kind, change.apply(&case, &menu, rng)?.expression()))));
    }
    for (kind, text) in [
        (Kind::LookAlike(crate::ops::row("^", &[Ty::U32; 2])), "(x >> 5) ^ y"),
        (Kind::Signedness, "(unsigned)((int)x >> 5) - y"),
        (Kind::Width, "(unsigned)((unsigned long long)x >> 5) - y"),
        (Kind::Width, "((unsigned)x >> 5) - y"),
        (Kind::Order, "x - (y >> 5)"),
        (Kind::Removal, "x - y"),
        (Kind::Unary("~"), "~(x >> 5) - y"),
        (Kind::Narrowing, "(unsigned)(short)(x >> 5) - y"),
        (Kind::Step(-1), "(x >> 4) - y"),
        (Kind::Constant, "(x >> 27) - y"),
        (Kind::Variable, "(x >> 5) - x"),
        (Kind::Literal, "(x >> 5) - 31u"),
    ] {
        assert!(made.contains(&(kind, text.into())), "{kind:?}: {text}");
    }
    assert!(made.iter().any(|(kind, text)| *kind == Kind::Operation && text.contains("__")));
}

#[test]
fn the_passes_of_one_idiom_give_it_as_it_is_and_then_each_look_alike() {
    let (idioms, rng) = (Idioms::new(&built_in_ops(), 4, true), &mut Rng::with_seed(4));
    let is_meant = |it: &Idiom| (it.text, it.ty) == ("x ^ y ^ z", Ty::U32);
    let number = idioms.composers[0].own.iter().position(is_meant).unwrap();
    let passes: Vec<String> =
        (0..60).filter_map(|pass| idioms.single(0, number, pass, rng)).map(|case| case.expression()).collect();
    assert_eq!(passes[0], "(x ^ y) ^ z");
    for symbol in ["+", "-", "*", "&", "|"] {
        for text in [format!("(x {symbol} y) ^ z"), format!("(x ^ y) {symbol} z")] {
            assert!(passes.contains(&text), "{text}");
        }
    }
}

#[test]
fn variants_are_distinct_near_misses_and_repeat() {
    let idioms = Idioms::new(&every_op(), 5, true);
    let variants = |line: &str| idioms.variants_of(&read_case(line).unwrap(), &mut Rng::with_seed(5));
    for line in ["min(x + 3, y); int x = 1, y = 2", "fmaf(x, 2.0f, -y); float x, y", "__hmax2(x, -x); __half2 x"] {
        let (found, own) = (variants(line), read_case(line).unwrap().opened());
        assert!(found.len() > MOST_VARIANTS / 2 && found == variants(line), "{line}: {}", found.len());
        assert_eq!(found.iter().chain([&own]).collect::<HashSet<_>>().len(), found.len() + 1);
        let keeps_an_operation = |case: &&Case| case.expr.ops().any(|op| own.expr.ops().any(|it| it == op));
        assert!(found.iter().filter(keeps_an_operation).count() * 2 > found.len(), "{line}");
        found.iter().for_each(assert_well_formed);
    }
    assert!(
        variants("cuCrealf(x); float2 x").is_empty() && variants("x; int x").iter().all(|it| it.expr.op().is_some())
    );
}

#[test]
fn a_surrounded_batch_has_every_concept_of_instruction_both_fed_and_used_by_other_operations() {
    let (ops, mut fed, mut used) = (every_op(), HashSet::new(), HashSet::new());
    let cases = Idioms::new(&ops, 6, true).surrounded_batch(0);
    cases.iter().for_each(assert_well_formed);
    for node in cases.iter().flat_map(|case| case.expr.nodes()) {
        for (outer, inner) in node.args().iter().filter_map(|arg| node.op().zip(arg.op())) {
            fed.extend((outer.concept != inner.concept).then_some(outer.concept));
            used.extend((outer.concept != inner.concept).then_some(inner.concept));
        }
    }
    let menu = Menu::new(&ops, Instructions);
    let is_missed = |op: &&Op| is_instruction(op) && !(fed.contains(op.concept) && used.contains(op.concept));
    assert_eq!(menu.cheap().filter(is_missed).map(|op| op.concept).collect::<HashSet<_>>(), HashSet::new());
}

#[test]
fn a_repeated_operation_carries_its_result_through_one_operand() {
    let (case, rng) = (read_case("x - (y >> 5); unsigned x, y").unwrap(), &mut Rng::with_seed(7));
    let made: HashSet<String> = (0..100).map(|_| compose::repeated(&case, rng).unwrap().expression()).collect();
    assert!(made.contains("((x - (y >> 5)) - (y >> 5)) - (y >> 5)") && made.contains("x - (x - (y >> 5))"));
    assert_eq!(made.len(), 8);
}

#[test]
fn chained_batches_link_instructions_in_each_way() {
    let idioms = Idioms::new(&every_op(), 8, true);
    let (cases, mut found) = ([0, 2].map(|number| idioms.chained_batch(number)).concat(), HashSet::new());
    cases.iter().step_by(3).for_each(assert_well_formed);
    for (case, node) in cases.iter().flat_map(|case| case.expr.nodes().map(move |node| (case, node))) {
        let Some(op) = node.op().filter(|op| is_instruction(op)) else { continue };
        let literals: Vec<Value> = node.args().iter().filter_map(|it| case.leaves[it.leaf()?].value).collect();
        let is_fed_by = |test: &dyn Fn(&Op) -> bool| node.args().iter().any(|arg| arg.ops().any(test));
        let links = [
            ("float as pair", op.name == "ptx_mov_b32_to_f16x2" && is_fed_by(&|it| it.result == Ty::F32)),
            ("pair as word", op.name == "ptx_mov_b32_from_f16x2"),
            ("lane of its kin", op.result == Ty::F16 && is_fed_by(&|it| it.name == format!("{}x2", op.name))),
            ("negated carry", op.concept == "carry" && is_fed_by(&|it| it.concept == "integer-negate")),
            ("several zeros", literals.iter().filter(|it| it.is_zero()).count() > 1),
            ("huge count", op.concept == "shift" && literals.iter().any(|it| it.rank() > 1 << 30)),
        ];
        found.extend(links.into_iter().filter(|link| link.1).map(|link| link.0));
    }
    assert_eq!(found.len(), 6, "{found:?}");
}

#[test]
fn short_chains_give_every_common_instruction_values_of_few_bits() {
    let cases = Idioms::new(&every_op(), 8, true).short_chained_batch(0);
    cases.iter().step_by(3).for_each(assert_well_formed);
    let is_test = |op: &Op| op.concept == "integer-compare";
    let fed_a_test = cases.iter().filter(|it| it.expr.args().iter().any(|arg| arg.ops().any(is_test)));
    let names = HashSet::<_>::from_iter(fed_a_test.filter_map(|it| it.expr.op()?.name.split('_').nth(1)));
    for name in ["add", "sub", "mul", "mad", "min", "xor", "shl", "shr", "sad", "div", "selp"] {
        assert!(names.contains(name), "{name} is not in {names:?}");
    }
    assert!(2 * cases.iter().filter(|it| crate::expr::generate::draft::size(&it.expr) <= 4).count() > cases.len());
}
