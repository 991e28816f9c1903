use super::*;
use crate::expr::emit::Backend;
use crate::expr::generate::sweep::{self, Variants};
use crate::expr::hunt::tests::{Bug, Site, Toy, examined};
use crate::expr::hunt::{Examined, Staged, Suspect};
use crate::expr::lang::{Value, case_file::read_case, parse_value};
use crate::ops;
use crate::run::Source;
use crate::search::matrix::{self, Cell, Presence};
use crate::toolchain::{Arch, Build};

pub fn findings(backend: &dyn Backend, lines: &[impl AsRef<str>]) -> Vec<Finding> {
    let mut triage = Triage::new(backend);
    triage.digest(examined(backend, lines), usize::MAX).unwrap();
    triage.findings
}

fn swept(bug: Bug, names: &[&str]) -> Vec<Finding> {
    let (toy, names) = (Toy::new(bug), names.iter().map(|it| it.to_string()).collect::<Vec<_>>());
    let cases = ops::select(&names).unwrap().into_iter().flat_map(|op| sweep::cases(op, Variants::All)).collect();
    let mut triage = Triage::new(&toy);
    triage
        .digest(
            Staged::new(&toy, &cases, &|_, case| sweep::rows(case, true)).judge(&mut |_, _| {}).unwrap(),
            usize::MAX,
        )
        .unwrap();
    triage.findings
}

fn cases(findings: &[Finding]) -> Vec<String> {
    let mut cases: Vec<String> = findings.iter().map(|it| it.case().to_string()).collect();
    cases.sort();
    cases
}

fn at_ties(site: Site) -> bool {
    site.folds("floor") && site.x().abs().fract() == 0.5
}

fn near_ten(site: Site) -> bool {
    site.folds("floor") && (9.0..12.0).contains(&site.x()) && !at_ties(site)
}

fn near_a_thousand(site: Site) -> bool {
    site.folds("floor") && (1024.0..2048.0).contains(&site.x()) && !at_ties(site)
}

#[test]
fn a_violation_is_shrunk_to_its_core_and_other_spellings_join_its_cause() {
    let toy = Toy::new(|site| site.folds("floor") && (3.0..5000.0).contains(&site.x()));
    let mut triage = Triage::new(&toy);
    triage
        .digest(examined(&toy, &["fabs(x * floor(k + 1234.567)) - y; double x, y; template double k = 0.3"]), 1)
        .unwrap();
    let [finding] = &triage.findings[..] else { panic!("{:?}", cases(&triage.findings)) };
    assert_eq!((finding.case().to_string().as_str(), finding.stage), ("floor(3.0)", Stage::Ptxas));
    assert_eq!(finding.workaround.as_ref().unwrap().build, Build::VOLATILE_OPERANDS);

    // With no waves nothing is shrunk, so what leaves no backlog was recognised.
    triage.digest(examined(&toy, &["floorf(9.5f)", "(int)floorf(7.25f) + i; int i", "floor(2.0)"]), 0).unwrap();
    assert_eq!((triage.findings.len(), triage.not_shrunk()), (1, 0));
    assert_eq!(triage.findings[0].related[0].0.to_string(), "floorf(9.5f)");
}

#[test]
fn three_causes_in_one_operation_stay_three_and_each_has_one_id_whatever_shows_it() {
    let bug = |site: Site| at_ties(site) || near_ten(site) || near_a_thousand(site);
    let all = swept(bug, &["floor", "floorf"]);
    assert_eq!(cases(&all), ["floor(0.5)", "floor(0x1p+10)", "floor(10.0)"]);
    for line in ["floorf(-77.5f)", "3.0 * floor(11.1)", "floorf(1999.9f)"] {
        let id = findings(&Toy::new(bug), &[line])[0].cause().id();
        assert_eq!(all.iter().filter(|it| it.cause().id() == id).count(), 1, "{line}");
    }
}

#[test]
fn a_known_finding_accounts_for_its_own_cause_and_for_no_other_in_its_operation() {
    let bugs: [Bug; 5] = [
        at_ties,
        near_ten,
        near_a_thousand,
        // The same inputs as the second, at run time; and a range that holds the second's.
        |site| site.is("floor") && site.build == Build::OPTIMISED && (9.0..12.0).contains(&site.x()) && !at_ties(site),
        |site| site.folds("floor") && (9.0..100.0).contains(&site.x()),
    ];
    let found = bugs.map(|bug| swept(bug, &["floor"]).remove(0));
    for (known, new) in (0..4).flat_map(|known| (0..5).map(move |new| (known, new))) {
        assert_eq!(
            found[known].accounts_for(&found[new]),
            known == new,
            "{known} {new}: {:?}",
            [known, new].map(|it| &found[it].extent)
        );
    }
    assert!(found[0].accounts_for(&swept(at_ties, &["floorf"])[0]));
}

#[test]
fn the_same_wrong_machine_code_joins_two_shapes_and_a_release_that_fixes_one_parts_them() {
    let toy = Toy::new(|site| site.build == Build::OPTIMISED && (site.is("integer-negate") || site.is("integer-add")));
    let [mut one, mut other] = ["-x; int x = 5", "0 - x; int x = 5"].map(|line| findings(&toy, &[line]).remove(0));
    other.instance = other.instance.with_case(read_case(&format!("0 - x; int x = {}", one.case().row()[0])).unwrap());
    other.observed = one.observed;
    assert!(!one.accounts_for(&other));
    one.evidence.machine_code = vec!["IADD3 R0, RZ, -R2, 0x1".into()];
    other.evidence.machine_code = vec!["IADD3 R7, RZ, -R3, 0x1".into()];
    assert!(one.accounts_for(&other));
    let cell = |status| Cell { status, ..Cell::untestable("13.5.37", &Arch::real(90), "") };
    one.matrix.push(cell(Presence::Absent));
    other.matrix.push(cell(Presence::Present));
    assert!(!one.accounts_for(&other) && !other.shares_cause_with(&one));
}

#[test]
fn a_bug_on_most_inputs_is_one_finding() {
    assert_eq!(swept(|site| site.folds("floor") && site.x().abs() < 1e6, &["floor", "floorf"]).len(), 1);
    assert_eq!(swept(|site| site.folds("mulhi") && site.args[0].bits & 2 != 0, &["__mulhi", "__umulhi"]).len(), 1);
}

#[test]
fn a_violation_that_does_not_come_again_is_counted_and_not_reported() {
    let (flaky, sound) = (Toy::new(|site| site.is("ceil")), Toy::new(|_| false));
    let mut triage = Triage::new(&sound);
    triage.digest(examined(&flaky, &["ceil(2.5)"]), 1).unwrap();
    assert_eq!((triage.findings.len(), triage.unconfirmed), (0, 1));
}

#[test]
fn a_violation_that_only_seemed_to_fail_alone_gets_the_kernel_that_it_needs() {
    // While the two are shrunk side by side, each kernel has the other in its file.
    let toy = Toy::new(|site| {
        crate::expr::reduce::tests::needs_another_kernel(site) || (site.is("sqrt") && site.build == Build::OPTIMISED)
    });
    let found = findings(&toy, &["ceil(2.5)", "sqrt(x); double x = 4"]);
    let ceil = found.iter().find(|it| it.case().spellings() == ["ceil"]).unwrap();
    assert_eq!(ceil.instance.kernels_before.len() + ceil.instance.kernels_after.len(), 1);
}

#[test]
fn each_stage_is_told_from_the_builds_that_are_wrong() {
    let bugs: [(Bug, Stage); 5] = [
        (|site| site.is("j0"), Stage::Library),
        (|site| site.is("j0") && site.build != Build::VOLATILE_OPERANDS, Stage::FrontEnd),
        (|site| site.is("j0") && matches!(site.build, Build::OPTIMISED | Build::PTXAS_O0), Stage::Optimiser),
        (|site| site.folds("j0"), Stage::Ptxas),
        (|site| site.is("j0") && site.build == Build::DEBUG, Stage::DebugBuild),
    ];
    for (bug, stage) in bugs {
        assert_eq!(findings(&Toy::new(bug), &["j0(1.0)"])[0].stage, stage);
    }
}

#[test]
fn a_workaround_is_named_only_if_it_was_seen_to_work() {
    let workaround = |bug, line| findings(&Toy::new(bug), &[line]).remove(0).workaround.and_then(|it| it.code);
    assert_eq!(workaround(|site| site.is("round-to-integer"), "llrint(2.0)").unwrap(), "(long long)rint(x)");
    assert_eq!(workaround(|site| site.is("j0") && site.x() == 0.0, "j0(0.0)").unwrap(), "(x == 0.0) ? 1.0 : j0(x)");
    assert_eq!(workaround(|site| site.is("j0"), "j0(1.0)"), None);
}

#[test]
fn trees_share_a_cause_across_types_and_uses_but_not_across_shapes_or_inputs() {
    let id = |line: &str, wrong: &str| {
        let case = read_case(line).unwrap();
        let observed: Value = parse_value(wrong, case.expr.ty()).unwrap();
        Cause::of(&case, observed, if line.contains("mul24") { Stage::Optimiser } else { Stage::Ptxas }).id()
    };
    assert_eq!(id("min(__mul24(x, x), 0); int x = 65535", "0"), id("__hadd(0, __mul24(x, x)); int x = 65535", "1"));
    assert_eq!(id("x ? -1.0f : -0.0f; bool x = 0", "0"), id("isnan(x) ? -0.0f : 1.0f; float x = nan", "0"));
    let clamp = id("fmaxf(fminf(x, 1.0f), 0.0f); float x = nan", "0");
    assert_eq!(clamp, id("fmax(fmin(x, 1.0), 0.0); double x = nan", "0"));
    assert_ne!(clamp, id("fminf(fmaxf(x, -0.0f), 1.0f); float x = -0.0", "0"));
    assert_ne!(clamp, id("fmaxf(fminf(x, y), z); float x = nan, y = 1, z = 0", "0"));
    let compared = |operand: &str| id(&format!("ptx_setp_lt_s64({operand}, 0LL); long long x = -5"), "1");
    assert_ne!(compared("llabs(x)"), compared("~x"));
    // Users store ids, so this one must never change.
    assert_eq!(id("llrint(0x1.0000000000001p-1)", "0"), "round-to-integer-value-ptxas-c93de4");
}

#[test]
fn a_version_is_fixed_only_where_a_right_value_was_seen_after_the_last_wrong_one() {
    let cell = |(toolkit, status): (&str, Presence)| {
        let source = (status != Presence::NotTestable).then_some(Source::Gpu);
        Cell { status, source, ..Cell::untestable(toolkit, &Arch::real(90), "") }
    };
    use Presence::*;
    let mut cells = Vec::new();
    let seen = [("13.10.1", Absent), ("12.9.86", Absent), ("13.0.88", Present), ("13.2.51", NotTestable)];
    matrix::merge(&mut cells, seen.map(cell), true);
    matrix::merge(&mut cells, [cell(("13.0.88", NotTestable))], true);
    assert_eq!(
        matrix::histories(&cells)[0].to_string(),
        "sm_90: first wrong in 13.0.88, after 12.9.86; fixed in 13.10.1"
    );
    assert_eq!(matrix::histories(&cells[..3])[0].first_fixed, None);
}

#[test]
fn a_bug_of_one_road_is_blamed_on_it_and_avoided_by_nvcc() {
    let bugs: [(Bug, _, _); 2] = [
        (|site| site.is("floor") && site.build == Build::NVRTC, Build::NVRTC, Stage::Nvrtc),
        (|site| site.is("floor") && site.build == Build::JIT, Build::JIT, Stage::DriverJit),
    ];
    for (bug, build, stage) in bugs {
        let (toy, case) = (Toy::new(bug), read_case("-floor(x); double x = 2.5").unwrap());
        let suspects = vec![Suspect::alone(case, Value::from_f64(crate::expr::lang::Ty::F64, -3.0), build)];
        let mut triage = Triage::new(&toy);
        triage.digest(Examined { suspects, ..Examined::default() }, 1).unwrap();
        let [finding] = &triage.findings[..] else { panic!("{} findings", triage.findings.len()) };
        assert_eq!(
            (finding.stage, finding.wrong_build(), finding.case().spellings()),
            (stage, build, vec!["floor".into()])
        );
        assert_eq!(finding.workaround.as_ref().unwrap().text, "Build with nvcc alone");
    }
}

#[test]
fn outlines_join_one_core_in_other_types_and_uses_and_nothing_else() {
    let outline = |line: &str, wrong: &str| {
        let case = read_case(line).unwrap();
        super::outline::Outline::of(&case, parse_value(wrong, case.expr.ty()).unwrap())
    };
    let bits = outline("(int)__half_as_short((__half)(x < y)); int x = 0, y = 1", "1");
    let negated = outline("__hneg((__nv_bfloat16)(x > y)); float x = 0, y = 0", "0");
    let clamp = outline("fmaxf(fminf(x, 1.0f), 0.0f); float x = nan", "0");
    let rotation = outline("(x << 8) - (x >> 56); unsigned long long x = 0xffffffffffffffff", "1");
    for (line, wrong, expected) in [
        ("(float)__bfloat16_as_ushort((__nv_bfloat16)(x >= y)); float x = 0, y = 0", "1", [true, false, false, false]),
        ("-ptx_set_le_f16_u32(x, y); unsigned x = 1, y = 0", "0", [false, true, false, false]),
        ("__hmax(__hmin(x, y), z); __half x = nan, y = 1, z = 0", "0", [false, false, true, false]),
        ("fmaxf(fminf(x, 1.0f), -0.0f); float x = -0.0", "0", [false; 4]),
        ("sqrtf(fmaxf(fminf(x, 1.0f), 0.0f)); float x = nan", "0", [false; 4]),
        ("(x << 62) + (x >> 2); long long x = 1", "1", [false; 4]),
    ] {
        let own = outline(line, wrong);
        assert_eq!([&bits, &negated, &clamp, &rotation].map(|it| it.is_like(&own)), expected, "{line}");
    }
}
