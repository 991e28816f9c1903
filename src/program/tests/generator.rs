use super::*;
use crate::number::Ty;
use crate::program::syntax::{Atomic, Expr, Extent, Statement, Storage, WarpOp};
use std::collections::BTreeSet;
use strum::VariantArray;

#[test]
fn every_program_is_valid_and_decided() {
    for case in sample() {
        assert_eq!(case.program.check(), Ok(()), "{case}");
        assert_eq!(case.expected().err(), None, "{case}");
    }
}

/// What only a focus makes often.
fn focused_details(program: &Program, found: &mut BTreeSet<&str>) {
    let is_given = |expr: &Expr| expr.place().is_some_and(|place| program.variables[place.variable].is_given());
    program.each_statement(&mut |statement| match statement {
        Statement::Loop(it) => {
            let bound = it.condition.children().get(1).copied().filter(|bound| bound.place().is_some());
            found.extend(bound.map(|bound| if is_given(bound) { "input as bound" } else { "counter as bound" }));
            found.extend(it.body.is_empty().then_some("empty loop"));
            let adds_signed = |it: &Statement| {
                matches!(it, Statement::Evaluate(Expr::Assign(it)) if it.ty == Ty::I32 && it.op.is_some_and(|op| op.name == "+") && it.value.op().is_some())
            };
            found.extend(it.body.iter().any(adds_signed).then_some("signed sum"));
        }
        Statement::Atomic(.., value) if value.op().is_some_and(|op| op.name == "?:") => found.extend(["atomic of a choice"]),
        _ => {}
    });
    program.each_expr(&mut |expr| match expr {
        Expr::Warp(op, args) if op.is_shuffle() && args[1].literal().is_some() => found.extend(["shuffled literal"]),
        Expr::Apply(op, _) if op.name == "ptx_mov_b64_join2" => found.extend(["joined halves"]),
        _ => {}
    });
}

#[test]
fn focused_programs_are_valid_and_decided_and_have_what_they_are_about() {
    use crate::program::generate::Focus::*;
    let mut found = BTreeSet::new();
    for (seed, focus) in (0..1500).zip([Sums, Counters, Warps, Atomics, Parts].into_iter().cycle()) {
        let mut bytes = [0; 64];
        fastrand::Rng::with_seed(!seed).fill(&mut bytes);
        let case = generated_with(seed, |it| *it = it.clone().focused(focus, &mut Unstructured::new(&bytes)));
        assert_eq!((case.program.check(), case.expected().err()), (Ok(()), None), "{case}");
        assert_eq!(ProgramCase::parse(&case.to_string()).unwrap(), case);
        focused_details(&case.program, &mut found);
    }
    assert_eq!(found.len(), 7, "{found:?}");
}

#[test]
fn any_bytes_give_a_decided_program() {
    for (length, byte) in
        [0, 1, 7, 60, 300, 5000].into_iter().flat_map(|it| [0, 1, 0x55, 0x80, 0xff].map(|byte| (it, byte)))
    {
        let bytes = vec![byte; length];
        let policy = Policy::draw(&mut Unstructured::new(&bytes), (12, 0), 70);
        let case = generate(&mut Unstructured::new(&bytes), &policy);
        assert_eq!((case.program.check(), case.expected().err()), (Ok(()), None), "{case}");
        assert!(case.program.least_arch() <= 70);
    }
}

#[test]
fn programs_have_from_3_to_about_60_statements() {
    let mut counts: Vec<_> = sample().iter().map(|case| case.program.statement_count()).collect();
    counts.sort_unstable();
    let [least, median, most] = [0, counts.len() / 2, counts.len() - 1].map(|place| counts[place]);
    assert!(least <= 3 && (8..20).contains(&median) && (60..80).contains(&most), "{least} {median} {most}");
}

/// What the list of constructs does not tell apart.
fn details(program: &Program, found: &mut BTreeSet<String>) {
    program.each_expr(&mut |expr| match expr {
        Expr::Warp(op, args) => found.extend([op.name().into(), format!("whole mask {}", args[0].literal().is_some())]),
        Expr::Read(place, _) if place.index.as_ref().is_some_and(|index| index.literal().is_none()) => {
            found.insert(format!("computed index in {:?}", program.variables[place.variable].storage));
        }
        _ => {}
    });
    program.each_statement(&mut |statement| {
        found.extend(match statement {
            Statement::Atomic(atomic, ..) => Some(atomic.name().into()),
            Statement::SyncThreads => Some("__syncthreads".into()),
            Statement::SyncWarp(_) => Some("__syncwarp".into()),
            Statement::Declare(variable, _) => program.variables[*variable].scalar_type().map(|ty| ty.to_string()),
            Statement::Loop(it) if it.condition.op().is_some_and(|op| op.name == "<") => {
                let reads = |extent| {
                    let is_input =
                        |index: usize| program.variables[index].is_given() && program.variables[index].extent == extent;
                    it.condition.any(&|node| node.place().is_some_and(|place| is_input(place.variable)))
                };
                let bound =
                    [(Extent::PerLane, "per-lane"), (Extent::Single, "uniform")].into_iter().find(|it| reads(it.0));
                let is_constant = it.condition.children()[1].literal().is_some();
                bound.map(|it| it.1).or(is_constant.then_some("constant")).map(|kind| format!("{kind} bound"))
            }
            _ => None,
        });
    });
    for (position, statement) in program.body.iter().enumerate() {
        if let Statement::Loop(it) = statement
            && let Some(counter) = it.steps.first().and_then(Expr::target)
            && program.body[position + 1..]
                .iter()
                .flat_map(Statement::exprs)
                .any(|it| it.any(&|node| node.is_variable(counter.variable)))
        {
            found.insert("counter used afterwards".into());
        }
    }
    found.extend((program.stored_in(Storage::Output).count() > 1).then(|| "several outputs".into()));
}

#[test]
fn every_construct_is_generated() {
    let mut found = BTreeSet::new();
    for case in sample() {
        found.extend(case.program.constructs().iter().map(|construct| construct.name().to_string()));
        details(&case.program, &mut found);
    }
    let further = [
        "__syncthreads",
        "__syncwarp",
        "whole mask true",
        "whole mask false",
        "constant bound",
        "uniform bound",
        "per-lane bound",
        "counter used afterwards",
        "several outputs",
        "computed index in Local",
        "computed index in Shared",
        "computed index in Input",
        "computed index in Output",
    ];
    let wanted = Construct::VARIANTS.iter().map(|construct| construct.name()).chain(further);
    let wanted = wanted
        .chain(WarpOp::ALL.map(WarpOp::name))
        .chain(Atomic::ALL.map(Atomic::name))
        .chain(Ty::BUILT_IN.map(Ty::name));
    assert_eq!(wanted.filter(|name| !found.contains(*name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn generated_programs_catch_the_planted_faults() {
    let mut missed = planted::FAULTS.to_vec();
    for case in (0..20_000).map(|seed| generated_with(seed, |_| {})) {
        missed.retain(|(_, fault)| !fault.shows_in(&case));
        if missed.is_empty() {
            return;
        }
    }
    panic!("{:?}", Vec::from_iter(missed.iter().map(|(name, _)| name)));
}
