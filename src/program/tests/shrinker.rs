use super::*;
use planted::{FAULTS, Fault};

/// The smallest failing case that is found, and the number of candidates that were compiled for it.
fn shrunk(mut case: ProgramCase, fault: Fault) -> (ProgramCase, usize) {
    let mut count = 0;
    loop {
        let mut candidates = rounds(&case).inspect(|round| count += round.len()).flatten();
        let Some(failing) = candidates.find(|candidate| fault.shows_in(candidate)) else {
            drop(candidates);
            return (case, count);
        };
        drop(candidates);
        case = failing;
    }
}

#[test]
fn candidates_are_valid_decided_smaller_and_sorted() {
    for case in &sample()[..40] {
        let candidates = simpler(case);
        assert!((1..=16).contains(&candidates.len()) && candidates.is_sorted_by_key(ProgramCase::size));
        for candidate in candidates {
            assert!(candidate.size() < case.size());
            assert_eq!((candidate.program.check(), candidate.expected().err()), (Ok(()), None), "{candidate}");
        }
    }
}

#[test]
fn each_fault_in_60_statements_shrinks_to_a_few_in_under_800_candidates() {
    let large = |seed| generated_with(seed, |policy| policy.statement_counts = (60, 60));
    let mut open = FAULTS.to_vec();
    for case in (0..20_000).map(large) {
        for (name, fault) in open.extract_if(.., |(_, fault)| fault.shows_in(&case)) {
            let (small, candidates) = shrunk(case.clone(), fault);
            assert!(small.program.statement_count() <= 5 && candidates < 800, "{name}, after {candidates}:\n{small}");
        }
        if open.is_empty() {
            break;
        }
    }
    assert_eq!(Vec::from_iter(open.iter().map(|it| it.0)), [""; 0]);
}

#[test]
fn a_program_names_its_constructs_and_what_its_operations_do() {
    let case = pasted("int s = 0; do { if (n > 2) s ^= n; } while (--n); s", "int n = 5").unwrap().case().unwrap();
    assert_eq!(
        Vec::from_iter(case.into_instance().facts().parts()),
        ["bitwise", "if", "integer-add", "integer-cast", "integer-compare", "loop", "statements"]
    );
}
