//! What the built-in bugs say of themselves is held to what was recorded, and tells them from other bugs.

use crate::expr::findings::pattern::is_named;
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Ty, parse_value};
use crate::files::Damaged;
use crate::finding::cause::{has_sign, predicts};
use crate::finding::{AnyInstance, Baseline, Example, Failure, Finding, Neighbours, Stage, Suspect, kind_of};
use crate::kinds::KINDS;
use crate::number::Value;
use crate::ops;
use crate::toolchain::Build;
use std::path::Path;
use std::sync::LazyLock;

static KNOWN: LazyLock<Baseline> = LazyLock::new(|| {
    let (folder, mut damaged) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("triage"), Damaged::default());
    let known = Baseline::open(KINDS, Some(&folder), &mut damaged).unwrap();
    damaged.check().map(|()| known).unwrap()
});

/// As a run with the toolkit of `seen_like` would meet it, before any other release is tried.
fn met(instance: AnyInstance, failure: Failure, stage: Stage, seen_like: &Finding) -> Finding {
    let suspect = Suspect::new(instance, Build::OPTIMISED, failure);
    Finding::new(suspect, seen_like.target.clone(), stage, Vec::new())
}

fn named(name: &str) -> &'static Finding {
    KNOWN.findings.iter().find(|it| it.name() == name).expect(name)
}

fn bug_name(finding: &Finding) -> String {
    finding.curated.same_as.clone().unwrap_or(finding.name())
}

#[test]
fn each_bug_gives_every_wrong_value_that_is_recorded_for_it() {
    let mut missed = Vec::new();
    for bug in &KNOWN.findings {
        for Example { instance, failure } in bug.examples() {
            let is_told = match bug.curated.rewrites.is_empty() {
                true => has_sign(bug, instance.as_ref(), &failure, &bug.evidence),
                false => predicts(bug, instance.as_ref(), &failure),
            };
            let values = bug.curated.rewrites.iter().flat_map(|it| instance.values_under(it, failure.output()));
            let values = Vec::from_iter(values.map(Value::described));
            missed.extend((!is_told).then(|| format!("{}: {} gives {values:?}", bug.name(), instance.summary())));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn no_rewrite_gives_another_wrong_value_than_the_recorded_one_by_chance() {
    for bug in &KNOWN.findings {
        let Failure::WrongValue { output, value } = bug.failure else { continue };
        let other = Value::from_bits(value.ty, value.bits ^ 0x50);
        if value.ty != Ty::Bool && !value.is_like(other) {
            let failure = Failure::WrongValue { output, value: other };
            assert!(!predicts(bug, bug.instance.as_ref(), &failure), "{}", bug.name());
        }
    }
}

#[test]
fn each_property_in_a_pattern_holds_for_something() {
    let is_known = |word: &str| {
        ["constant", "parameter", "loaded", "integer", "floating"].contains(&word)
            || Ty::ALL.iter().any(|ty| ty.name() == word)
            || ops::all().iter().any(|op| is_named(op, word))
    };
    for bug in &KNOWN.findings {
        let shapes = bug.curated.signs.iter().filter_map(|it| it.shape.as_ref());
        for pattern in bug.curated.rewrites.iter().map(|it| &it.pattern).chain(shapes) {
            for word in pattern.names.values().chain(&pattern.through).flat_map(|it| it.split([',', '|'])) {
                assert!(is_known(word.trim()), "{}: {word}", bug.name());
            }
        }
    }
}

#[test]
fn each_finding_is_known_by_its_own_name_with_and_without_its_matrix_and_by_no_empty_baseline() {
    for stored in &KNOWN.findings {
        let without_matrix = Finding { matrix: Vec::new(), curated: Default::default(), ..stored.clone() };
        for finding in [stored, &without_matrix] {
            assert_eq!(KNOWN.bug_of(finding).map(Finding::name), Some(stored.name()));
            assert!(Baseline::default().bug_of(finding).is_none());
        }
    }
}

#[test]
fn no_finding_is_taken_for_another_bug() {
    let pairs = KNOWN.findings.iter().flat_map(|one| KNOWN.findings.iter().map(move |other| (one, other)));
    let joined =
        pairs.filter(|(one, other)| bug_name(one) != bug_name(other) && crate::finding::cause::is_same_bug(one, other));
    assert_eq!(Vec::from_iter(joined.map(|(one, other)| format!("{} {}", one.name(), other.name()))), [""; 0]);
}

#[test]
fn ids_are_unique_and_each_same_as_names_a_bug() {
    for finding in &KNOWN.findings {
        assert_eq!(KNOWN.findings.iter().filter(|it| it.id() == finding.id()).count(), 1, "{}", finding.name());
        assert!(named(&bug_name(finding)).curated.same_as.is_none(), "{}", finding.name());
    }
}

#[test]
fn other_uses_of_a_bug_are_known_and_a_second_bug_in_its_operations_is_new() {
    use Stage::{Optimiser, Ptxas};
    for (line, wrong, stage, known_as) in [
        ("-2.0 < fabs(x); double x = nan", "1", Ptxas, Some("nan-taken-as-non-negative")),
        ("(x + 1.0f) >= 0.0f; float x = nan", "1", Ptxas, None),
        ("fabsf(x) >= 2.0f; float x = nan", "1", Ptxas, None),
        ("(NAN * 2.0f) <= (NAN * 2.0f)", "1", Optimiser, Some("fdim-of-constant-nan")),
        ("(NAN * 2.0f) <= 1.0f", "1", Optimiser, None),
        ("__hadd(0, __mul24(x, x)); int x = 50000", "1250000000", Optimiser, Some("mul24-square-sign")),
        ("__hadd(0, __mul24(x, x)); int x = 50000", "1", Optimiser, None),
        ("min(__mul24(x, x), 0); int x = 3", "1", Optimiser, None),
        ("min(__mul24(x, y), 0); int x = 65535, y = -3", "0", Optimiser, None),
        ("floorf(copysignf(x, x)); float x = -2", "2", Ptxas, Some("copysign-of-itself")),
        ("floorf(copysignf(x, x)); float x = 2", "-2", Ptxas, None),
        ("isnan(x) ? -0.0f : 1.0f; float x = nan", "0", Ptxas, Some("select-loses-minus-zero")),
        ("x ? 3.0f : -0.0f; bool x = 0", "0", Ptxas, None),
        ("x ? 1.0f : -0.0f; bool x = 0", "5", Ptxas, None),
        ("__sinf(x) * 2.0f; float x = nan", "0", Ptxas, None),
        ("__float2int_rn(x) + 1; float x = 1.5", "0", Ptxas, None),
        ("ptx_shr_s16((short)-x, y); unsigned x = 32768, y = 1", "16384", Ptxas, Some("short-negation-not-wrapped")),
        ("(double)fabsf(x) >= 0.0; float x = nan", "1", Ptxas, Some("nan-taken-as-non-negative")),
        ("-ptx_set_le_f16_u32(x, y); unsigned x = 1, y = 0", "0", Ptxas, Some("select-loses-minus-zero")),
        ("-(int)__half_as_ushort((__half)(x >= y)); int x = 0, y = 0", "48128", Ptxas, None),
        ("(float)((double)x * (double)x) >= 0.0f; float x = nan", "1", Ptxas, Some("nan-taken-as-non-negative")),
        ("(unsigned short)-x <= 32767; int x = 32768", "1", Ptxas, Some("short-negation-not-wrapped")),
        ("(unsigned short)-x <= 32767; int x = 32767", "1", Ptxas, None),
        ("llmax(-ptx_abs_s64(x), -5LL); long long x = 1", "-5", Ptxas, Some("negated-magnitude-never-zero")),
        ("llmax(-ptx_abs_s64(x), -5LL); long long x = 9", "-9", Ptxas, None),
        ("ptx_shr_s16((short)-x, y); unsigned x = 2, y = 1", "32767", Ptxas, None),
        (
            "(x << 8) - (x >> 56); unsigned long long x = 0xff00000000000001",
            "511",
            Ptxas,
            Some("shifts-taken-for-rotation"),
        ),
        ("(x << 8) - (x >> 56); unsigned long long x = 0xff00000000000001", "256", Ptxas, None),
    ] {
        let case = read_case(line).unwrap();
        let failure = Failure::wrong(parse_value(wrong, case.expr.ty()).unwrap());
        let instance = kind_of(KINDS, line).unwrap().parse(line, &Neighbours::default()).unwrap();
        let new = met(instance, failure, stage, named("clamp-of-nan"));
        assert_eq!(KNOWN.bug_of(&new).map(bug_name), known_as.map(|it| bug_name(named(it))), "{line} -> {wrong}");
    }
}

#[test]
fn a_program_is_known_by_its_wrong_value_and_not_by_its_constructs() {
    let known_as = |like: &str, edits: &[(&str, &str)], wrong: u128| {
        let bug = named(like);
        let text = edits.iter().fold(bug.instance.to_string(), |text, (old, new)| {
            assert!(text.contains(old), "{text}");
            text.replace(old, new)
        });
        let instance = bug.instance.kind().parse(&text, &Neighbours::default()).unwrap();
        let failure = Failure::wrong(Value::from_bits(Ty::U32, wrong));
        KNOWN.bug_of(&met(instance, failure, Stage::Ptxas, bug)).map(Finding::name)
    };
    let (select, choice) = ("branch-keeps-all-ones", "x0 ? 0xffffffffu : 0x3f800000u");
    assert_eq!(known_as(select, &[(choice, "!x0 ? 0x3f800000u : 0xffffffffu")], 0xffffffff).unwrap(), select);
    assert_eq!(known_as(select, &[(choice, "x0 ? 7u : 9u")], 7), None);
    assert_eq!(known_as(select, &[], 5), None);
    // A bug that was found in an expression is known in a loop too.
    let store = format!("out->r0[threadIdx.x] = {choice};");
    let in_loop =
        "for (int i = 0; i < 2; ++i) { out->r0[threadIdx.x] = (unsigned)max(max(-(i + 1), (int)x0 - 9), i - 9); }";
    assert_eq!(known_as(select, &[(&store, in_loop)], 2).unwrap(), "three-way-max-drops-negation");
    assert_eq!(known_as(select, &[(&store, in_loop)], 3), None);
}
