use super::generate::{Family, generate};
use super::{KernelCase, host};

fn generated(family: Family, seeds: std::ops::Range<u64>) -> Vec<KernelCase> {
    seeds.map(|seed| generate(family, seed, 90).into_case()).collect()
}

/// Each runs on the host, and gives the same under the sanitizers and with its threads in the other order.
fn assert_clean(mut cases: Vec<KernelCase>) {
    host::complete(&mut cases).unwrap();
    for (case, objection) in cases.iter().zip(host::objections(&Vec::from_iter(&cases)).unwrap()) {
        assert_eq!(objection, None, "{case}");
        assert_eq!(KernelCase::parse(&case.to_string()).unwrap().to_string(), case.to_string());
    }
}

/// Some of the forms that shrinking could lead to, each after a run of changes that are drawn at random.
fn shrunk_at_random(cases: &[KernelCase]) -> Vec<KernelCase> {
    let mut rng = fastrand::Rng::with_seed(1);
    let walk = |case: &KernelCase| {
        let mut case = case.clone();
        for _ in 0..rng.usize(1..25) {
            let draft = case.draft.as_ref().unwrap();
            let change = Vec::from_iter(rng.choice(draft.changes()));
            case = draft.with(&change).map_or(case, |it| it.into_case());
        }
        case
    };
    cases.iter().map(walk).collect()
}

#[test]
fn generated_kernels_and_their_simpler_forms_run_clean_under_the_sanitizers() {
    for family in Family::ALL {
        let cases = generated(family, 0..30);
        assert_clean([shrunk_at_random(&cases), cases].concat());
    }
}

/// `KERNELS` names a family and a range of seeds, as in `address 0 2500`.
#[test]
#[ignore = "it takes minutes"]
fn many_generated_kernels_run_clean_under_the_sanitizers() {
    use rayon::prelude::*;
    let wanted = std::env::var("KERNELS").unwrap();
    let [family, first, end] = Vec::from_iter(wanted.split(' '))[..] else { panic!("KERNELS is not three words") };
    let starts = Vec::from_iter((first.parse::<u64>().unwrap()..end.parse().unwrap()).step_by(50));
    starts.into_par_iter().for_each(|start| {
        let cases = generated(family.parse().unwrap(), start..start + 50);
        assert_clean([shrunk_at_random(&cases[..10]), cases].concat());
    });
}
