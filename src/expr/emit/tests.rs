use super::*;
use crate::error::Error;
use crate::expr::generate::{edges, inputs};
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Binding, Case, Expr, Leaf, Rows, Trial, Ty, Value};
use crate::ops::{self, Syntax};
use crate::run::{CodeReader, Interpreter, Runner};
use crate::toolchain::*;
use std::sync::{Arc, LazyLock};

/// The toolkit whose bugs the tests know.
pub fn target(arch: &str) -> Target {
    static TOOLKIT: LazyLock<Toolkit> = LazyLock::new(|| install::install("13.0.88").unwrap());
    Target::new(TOOLKIT.clone(), Arch::parse(arch).unwrap(), Vec::new()).unwrap()
}

pub fn reader(arch: &str) -> Box<dyn Runner> {
    Box::new(CodeReader(target(arch)))
}

#[test]
fn literals_reach_ptx_and_machine_code_bit_for_bit_on_every_generation() {
    let values: Vec<Value> = Ty::BUILT_IN.into_iter().flat_map(|ty| edges::of_type(ty).iter().copied()).collect();
    let trials: Vec<Trial> = values
        .iter()
        .map(|&value| Trial::single(Case { expr: Expr::Leaf(0, value.ty), leaves: vec![Leaf::literal(value)] }))
        .collect();
    for arch in ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"] {
        let agreements = Arc::<std::sync::Mutex<crate::run::Agreements>>::default();
        let reader: Box<dyn Runner> =
            Box::new(Interpreter::new(&target(arch), Arc::default(), agreements.clone()).unwrap());
        let outcomes = outcomes(reader.as_ref(), &trials.chunks(32).collect::<Vec<_>>(), Build::OPTIMISED).unwrap();
        assert_eq!(outcomes.into_iter().map(|it| it.unwrap().values.at(0)).collect::<Vec<_>>(), values, "{arch}");
        let tally = agreements.lock().unwrap().ptx_with_machine_code;
        assert!(tally.differing == 0 && tally.compared * 10 > values.len() as u64 * 9, "{arch}: {tally:?}");
    }
}

#[test]
fn every_way_of_being_constant_compiles_and_folds_and_runtime_values_do_not() {
    let mut trials = Vec::new();
    for binding in [Binding::Memory, Binding::Parameter].into_iter().chain(Binding::CONSTANT) {
        for &value in Ty::BUILT_IN.iter().flat_map(|&ty| edges::special(ty)) {
            trials
                .push(Trial::single(Case { expr: Expr::Leaf(0, value.ty), leaves: vec![Leaf::fixed(value, binding)] }));
        }
    }
    let (reader, kernels) = (reader("sm_90"), trials.chunks(8).collect::<Vec<_>>());
    for (trial, outcome) in trials.iter().zip(outcomes(reader.as_ref(), &kernels, Build::OPTIMISED).unwrap()) {
        let folds = trial.case.is_constant(&trial.case.expr) && !trial.case.uses(Binding::Guarded);
        assert_eq!(outcome.ok().map(|it| it.values.at(0)), folds.then(|| trial.rows.value(0, 0)), "{}", trial.case);
    }
    // Under `-G`, a plain literal is still a constant, and a value from outside never is.
    for (trial, outcome) in trials.iter().zip(outcomes(reader.as_ref(), &kernels, Build::DEBUG).unwrap()) {
        let (read, own) = (outcome.ok().map(|it| it.values.at(0)), trial.rows.value(0, 0));
        match trial.case.leaves[0].binding {
            Binding::Literal if own.is_finite() => assert_eq!(read, Some(own), "{}", trial.case),
            Binding::Memory | Binding::Parameter | Binding::Guarded => assert_eq!(read, None, "{}", trial.case),
            _ => assert_eq!(read.unwrap_or(own), own, "{}", trial.case),
        }
    }
}

#[test]
fn nvcc_agrees_with_the_table_on_the_type_of_every_row_and_overload() {
    let target = target("sm_100");
    let rows: Vec<_> = ops::with_helpers().filter(|op| target.has(op)).collect();
    let open = |op: &&'static ops::Op| Case {
        expr: Expr::call(op),
        leaves: op.params.iter().map(|&ty| Leaf::open(ty, Binding::Memory)).collect(),
    };
    let wrapped: Vec<Trial> = rows.iter().map(open).map(Trial::single).collect();
    let cases: Vec<&Case> = wrapped.iter().map(|trial| &trial.case).collect();
    let mut text = prelude::text(&cases, false) + "#include <type_traits>\n__device__ void types() {\n";
    for op in rows {
        let args: Vec<String> = op.params.iter().map(|ty| format!("({ty})(*({ty}*)8)")).collect();
        let by_alias = op
            .alias
            .filter(|_| op.syntax == Syntax::Call && op.wrapper.is_none() && op.concept != "complex-polar")
            .filter(|_| op.group != ops::Group::Helper)
            .map(|alias| format!("{alias}({})", args.join(", ")));
        for call in [Expr::call(op).text(&args.iter().map(|arg| format!("({arg})")).collect::<Vec<_>>())]
            .into_iter()
            .chain(by_alias)
        {
            // `long` is the same as `long long` in all but name.
            let same = format!(
                "std::is_same_v<T, {0}> || (std::is_same_v<T, long> && std::is_same_v<{0}, long long>)",
                op.result
            );
            text += &format!("{{ using T = std::decay_t<decltype({call})>; static_assert({same}); }}\n");
        }
    }
    if let Err(error) = target.compile(&(text + "}\n"), Build::OPTIMISED) {
        panic!("{error}");
    }
}

#[test]
fn a_failure_is_blamed_on_the_program_or_on_the_flags_as_is_due() {
    let program = source::file(&[&[Trial::single(read_case("1.0").unwrap())]], Build::DEBUG);
    assert!(matches!(target("sm_90").compile("nonsense", Build::DEBUG), Err(Error::Rejected { .. })));
    let misflagged = target("sm_90").with_flags(vec!["--no-such-flag".into()]);
    assert!(matches!(misflagged.compile(&program, Build::DEBUG), Err(Error::Input(_))));
}

#[test]
fn flags_are_written_so_that_they_read_back() {
    let flags = Target::split_flags(r#"-ftz=true -Xptxas "-O1 -v" -DNAME="it's""#).unwrap();
    let target = target("compute_90:sm_120").with_flags(flags.clone());
    assert_eq!(Target::split_flags(&target.flags_text()).unwrap(), flags);
    for refused in ["-arch=sm_80", "-o x", "'-Da\nb'", "-D$(id)", "'open"] {
        assert!(Target::split_flags(refused).is_err(), "{refused}");
    }
}

#[test]
fn machine_code_runs_only_on_its_own_generation() {
    let runs = |arch, gpu| Arch::parse(arch).unwrap().runs_on(gpu);
    assert!(runs("sm_80", 86) && runs("compute_80:sm_90", 90) && runs("sm_90a", 90));
    assert!(!runs("sm_86", 80) && !runs("sm_80", 90) && !runs("sm_100a", 103));
}

#[test]
fn parameters_keep_their_natural_offsets_and_leave_no_byte_to_chance() {
    let kernel = [Trial::single(
        read_case("x ? y : z; parameter bool x = 1; parameter short y = 2; parameter long z = 3").unwrap(),
    )];
    let passed: Vec<String> = source::parameters(&kernel).iter().map(|input| input.value(&kernel, 0).hex()).collect();
    assert_eq!(passed, ["0x01", "0xa5", "0x0002", "0xa5a5a5a5", "0x0000000000000003", "0xa5a5a5a5"]);
    let ptx = source::compile(&target("sm_90"), &[&kernel], Build::OPTIMISED).unwrap().ptx().unwrap();
    assert_eq!(ptx.matches("\t.param ").count(), 2 + passed.len());
}

#[test]
fn code_from_shared_ptx_is_the_code_from_source_and_nothing_is_compiled_twice() {
    let kernel =
        ["llrint(0x1.0000000000001p-1)", "sinf(x) * 3.0f; float x = 1"].map(|it| Trial::single(read_case(it).unwrap()));
    let (program, nearer) = (source::file(&[&kernel], Build::OPTIMISED), target("compute_90:sm_120"));
    let first = target("sm_90").compile(&program, Build::OPTIMISED).unwrap();
    assert!(Arc::ptr_eq(&first, &target("sm_90").compile(&program, Build::OPTIMISED).unwrap()));
    for (target, build) in [(nearer, Build::OPTIMISED), (target("sm_90"), Build::PTXAS_O0)] {
        let code = |text: &str| {
            target.compile(text, build).unwrap().machine_code(&target.toolkit.nvdisasm().unwrap()).unwrap()
        };
        // With a comment it is another source to the cache, so the front end runs.
        assert_eq!(code(&program), code(&format!("{program}// {target} {build:?}\n")));
    }
}

#[test]
fn a_file_can_be_written_before_its_cases_have_inputs() {
    for (ty, binding) in Ty::ALL.into_iter().flat_map(|ty| [Binding::Memory, Binding::Parameter].map(|it| (ty, it))) {
        let case = Case { expr: Expr::Leaf(0, ty), leaves: vec![Leaf::open(ty, binding)] };
        let (bare, filled) = (Trial { case: case.clone(), rows: Rows::default() }, inputs::fill(case));
        assert_eq!(source::file(&[&[bare]], Build::DEBUG), source::file(&[&[filled]], Build::DEBUG));
    }
}

#[test]
fn flags_are_dropped_with_their_values() {
    let target = target("sm_90").with_flags(Target::split_flags("-ftz true -Xptxas -O1 -lineinfo").unwrap());
    let fewer: Vec<String> = target.with_fewer_flags().iter().map(Target::flags_text).collect();
    assert_eq!(fewer, ["", "-Xptxas -O1 -lineinfo", "-ftz true -lineinfo", "-ftz true -Xptxas -O1"]);
}

#[test]
fn skipping_spare_headers_changes_no_code() {
    let target = target("sm_90");
    for is_built_in in [true, false] {
        let is_quick = |op: &&ops::Op| target.has(op) && !op.family.is_routine() && op.concept != "funnel-shift";
        let ops = ops::all().iter().filter(is_quick).filter(|op| (op.group == ops::Group::BuiltIn) == is_built_in);
        let cases = |op| crate::expr::generate::sweep::cases(op, crate::expr::generate::sweep::Variants::All);
        let trials: Vec<Trial> = ops.flat_map(|op| cases(op).into_iter().step_by(499)).map(Trial::single).collect();
        let lean = source::file(&trials.chunks(16).collect::<Vec<_>>(), Build::OPTIMISED);
        let full = format!("\n{lean}");
        // Some names hold a hash of the file.
        let code = |text: &str| {
            let ptx = target.compile(text, Build::OPTIMISED).unwrap().ptx().unwrap();
            ptx.lines().filter(|line| !line.contains("_INTERNAL_")).collect::<String>()
        };
        assert!(
            code(&lean) == code(&full)
                && target.toolkit.header_guards(&full).is_empty()
                && !target.toolkit.header_guards(&lean).is_empty()
        );
    }
}
