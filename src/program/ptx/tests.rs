use super::*;
use crate::error::{CompileFailure, Error};
use crate::expr::emit::tests::target;
use crate::program::{Construct, Policy, ProgramCase, ProgramFile, batches};
use crate::run::{Interpreter, Runner, Unit};
use crate::toolchain::{Build, Target};
use std::collections::BTreeSet;
use std::sync::LazyLock;
use strum::VariantArray;

fn batch(number: u64) -> Vec<ProgramCase> {
    let target = Target::stored("13.0.88", "sm_90", "").unwrap();
    batches::ptx_batch(1, number, &crate::ops::all().iter().collect::<Vec<_>>(), &target)
}

fn sample() -> &'static [ProgramCase] {
    static SAMPLE: LazyLock<Vec<ProgramCase>> = LazyLock::new(|| (0..8).flat_map(batch).collect());
    &SAMPLE
}

/// The instructions, each with its types and with the kind of each operand.
fn forms(case: &ProgramCase) -> BTreeSet<String> {
    let form = |line: &str| {
        let mut words = line.split_whitespace().filter(|word| !word.starts_with('@'));
        let opcode = words
            .next()
            .unwrap_or_default()
            .trim_matches(|c: char| c == 'L' || c.is_ascii_digit() && line.starts_with('L'));
        let is_number = |word: &str| word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        opcode.to_string() + &words.take(4).map(|word| if is_number(word) { " 1" } else { " r" }).collect::<String>()
    };
    body(case.program(), "kernel").lines().map(form).collect()
}

/// The programs that each have a form of instruction which none before it has.
fn varied() -> Vec<&'static ProgramCase> {
    let mut seen = BTreeSet::new();
    sample().iter().filter(|case| forms(case).into_iter().filter(|it| seen.insert(it.clone())).count() > 0).collect()
}

#[test]
fn the_route_has_every_construct_but_functions_and_each_program_has_one_output() {
    let mut missing: BTreeSet<_> = Construct::VARIANTS.iter().copied().collect();
    for case in sample() {
        assert_eq!((obstacle(case.program()), case.expected().err()), (None, None), "{case}");
        missing = &missing - &case.program().constructs();
    }
    assert_eq!(Vec::from_iter(missing), [Construct::InlinedFunction, Construct::NoinlineFunction]);
}

#[test]
fn the_rows_that_are_left_out_are_library_code_or_long_sequences() {
    let left_out = crate::ops::all().iter().filter(|op| Policy::can_call(op) && !can_write(op));
    let concepts: BTreeSet<_> = left_out.map(|op| op.concept).collect();
    let library_code = "byte-swap copysign dpx-add-minmax dpx-minmax isfinite isinf isnan lround round round-to-integer \
        signbit vabs vabs-saturated vabsdiff vadd vadd-saturated vavg vcompare vhadd vminmax vneg vneg-saturated vsad \
        vsub vsub-saturated";
    let slow_to_assemble = "directed-divide directed-reciprocal directed-rsqrt directed-sqrt";
    assert_eq!(concepts, library_code.split(' ').chain(slow_to_assemble.split(' ')).collect());
}

#[test]
fn each_lowering_changes_the_code_and_is_stored_with_the_case() {
    for &lowering in Lowering::VARIANTS {
        let differs = |case: &&ProgramCase| {
            let without = case.program.style.map(|style| style.lowerings().filter(|&it| it != lowering).collect());
            body(case.program(), "k") != body(&Program { style: without, ..case.program.clone() }, "k")
        };
        let case = sample().iter().find(differs).unwrap_or_else(|| panic!("{lowering:?} changes nothing"));
        assert_eq!(&ProgramCase::parse(&case.to_string()).unwrap(), case);
    }
    let text = sample()[0].to_string().replace("as PTX:", "as PTX: sideways");
    assert!(ProgramCase::parse(&text).unwrap_err().to_string().contains("`sideways` is no way to write PTX"));
}

#[test]
fn ptxas_takes_every_form_of_instruction_also_as_inline_asm() {
    let (cases, target) = (varied(), target("sm_90"));
    assert!(cases.len() > 100);
    // ptxas crashes on some valid code, but only once it has read and accepted the whole file.
    let assert_is_taken = |target: &Target, cases: &[&ProgramCase], build| match target
        .compile(&ProgramFile(cases.to_vec()).source(build), build)
    {
        Ok(_) | Err(Error::Rejected { how: CompileFailure::Crash, .. }) => {}
        Err(error) => panic!("{error}"),
    };
    assert_is_taken(&target, &cases, Build::PTX_O0);
    let few: Vec<_> = cases.iter().copied().step_by(12).collect();
    assert_is_taken(&target.with_flags(vec!["-Xptxas".into(), "-O0".into()]), &few, Build::INLINE_PTX);
}

#[test]
fn what_ptxas_folds_agrees_with_the_interpreter() {
    let cases: Vec<_> = batch(0).iter().zip(0..).filter_map(|(case, lane)| case.on_literals(lane % 32)).collect();
    let outputs = Interpreter::new(&target("sm_90"), Default::default(), Default::default())
        .unwrap()
        .run(&ProgramFile(Vec::from_iter(&cases)), Build::PTX)
        .unwrap();
    let folded: Vec<_> = cases.iter().zip(outputs).filter_map(|(case, output)| Some((case, output.ok()?))).collect();
    assert!(folded.len() > 150, "{}", folded.len());
    for (case, output) in folded {
        let mismatch = case.expected().unwrap().mismatch(case.program(), &output.words);
        assert_eq!(mismatch.map(|it| it.to_string()), None, "{case}{}", body(case.program(), "kernel"));
    }
}
