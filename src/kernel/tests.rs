use super::generate::{Family, generate};
use super::{KernelCase, Kernels, batches, constructs, host};
use crate::error::{Error, Result, RunFailure};
use crate::finding::{Baseline, Breakdown, Failure, Instance, Kinds, Suspect};
use crate::number::{Ty, Value};
use crate::run::{Obtained, Runner, Source, UNWRITTEN, Unit, Words};
use crate::search::queue::{Queue, Room, Waiting};
use crate::search::{Engine, Triage};
use crate::toolchain::{Build, Target};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

static KINDS: Kinds = &[&Kernels];

fn generated(family: Family, seeds: std::ops::Range<u64>) -> Vec<KernelCase> {
    seeds.map(|seed| generate(family, seed, 90).into_case()).collect()
}

/// Each runs on the host, and gives the same under the sanitizers and with its threads in the other order.
fn assert_clean(mut cases: Vec<KernelCase>) {
    host::complete(&mut cases).unwrap();
    for (case, objection) in cases.iter().zip(host::objections(&Vec::from_iter(&cases)).unwrap()) {
        assert_eq!(objection, None, "{case}");
        let read = KernelCase::parse_with_history(&case.with_history()).unwrap();
        assert_eq!(read.with_history(), case.with_history());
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
        let cases = generated(serde_json::from_value(family.into()).unwrap(), start..start + 50);
        assert_clean([shrunk_at_random(&cases[..10]), cases].concat());
    });
}

#[test]
fn every_construct_is_generated() {
    let cases = Family::ALL.into_iter().flat_map(|family| generated(family, 0..1000));
    let met = BTreeSet::from_iter(cases.flat_map(|it| constructs::of(&it.source)));
    assert_eq!(Vec::from_iter(constructs::names().filter(|it| !met.contains(it))), [""; 0]);
}

#[test]
fn indices_go_negative_and_pass_four_gibibytes() {
    let offsets = |case: KernelCase| {
        let bytes =
            |it: &super::launch::Argument| Some(-it.offset? * case.launch.variables[it.variable].ty.bytes() as i64);
        Vec::from_iter(case.launch.arguments.iter().flatten().filter_map(bytes))
    };
    let reached = Vec::from_iter(generated(Family::Address, 0..300).into_iter().flat_map(offsets));
    assert!(reached.iter().any(|&it| it > 1 << 32) && reached.iter().any(|&it| it < -(1 << 30)));
}

/// Its optimised build spoils every kernel that has a shuffle within a loop. It notes the source of each file that it runs.
struct Spoiling {
    target: Target,
    faults: bool,
    files: Arc<Mutex<Vec<String>>>,
}

fn is_spoilt(source: &str) -> bool {
    source.contains("for (") && source.lines().any(|line| line.starts_with("    ") && line.contains("__shfl"))
}

impl Runner for Spoiling {
    fn target(&self) -> &Target {
        &self.target
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        self.files.lock().unwrap().push(unit.source(build));
        let output = |(index, text): (usize, &str)| {
            let (case, mut words) = (KernelCase::parse(text)?, Vec::new());
            let (starts, [_, size]) = case.launch.layout();
            words.resize(size / 8, UNWRITTEN);
            for cell in &case.cells {
                let (bytes, size) = (bytemuck::cast_slice_mut::<u64, u8>(&mut words), cell.right.ty.bytes());
                bytes[starts[cell.variable] + cell.index * size..][..size]
                    .copy_from_slice(&cell.right.bits.to_le_bytes()[..size]);
            }
            match (build == Build::OPTIMISED && is_spoilt(&case.source), self.faults) {
                (true, true) => return Err(Error::Fault(RunFailure::Fault, "a bad address".into(), Some(index))),
                (is_wrong, _) => words[0] ^= u64::from(is_wrong),
            }
            Ok(Ok(Words::new(words, Source::Gpu)))
        };
        unit.stored().iter().flatten().map(|it| it.case.as_str()).enumerate().map(output).collect()
    }

    fn runs_code(&self) -> bool {
        true
    }
}

#[test]
fn a_kernel_that_faults_or_is_wrong_costs_no_other_and_shrinks_to_a_few_lines() {
    let (spoilt, sound): (Vec<_>, Vec<_>) =
        generated(Family::Uniform, 0..40).into_iter().partition(|it| is_spoilt(&it.source));
    let longest = spoilt.into_iter().max_by_key(|it| it.source.len()).unwrap();
    assert!(longest.source.lines().count() > 50);
    let mut cases = [&sound[..3], &[longest], &sound[3..6]].concat();
    host::complete(&mut cases).unwrap();
    for faults in [true, false] {
        let (target, files) = (Target::stored("13.0.88", "sm_90", "").unwrap(), Arc::default());
        let tester = Engine::new(KINDS, Baseline::default()).tester(Box::new(Spoiling {
            target,
            faults,
            files: Arc::clone(&files),
        }));
        let examined = batches::examine(&tester, &cases, &[Build::OPTIMISED]).unwrap();
        assert_eq!(examined.counts.judged, 7 - u64::from(faults));
        let run = std::mem::take(&mut *files.lock().unwrap());
        assert!(run.len() == 1 + usize::from(faults) && run.iter().all(|it| *it == run[0]));
        let triage = Triage::of(&tester, examined).unwrap();
        let [finding] = triage.findings() else { panic!("{} findings", triage.findings().len()) };
        let case = finding.instance.as_a::<KernelCase>().unwrap();
        assert_eq!(finding.failure.breakdown(), faults.then_some(Breakdown::Fault));
        assert!(case.source.lines().count() <= 12 && case.result_count() == 32, "{case}");
        assert!(faults || triage.rounds[0] < 25, "{} rounds", triage.rounds[0]);
    }
}

#[test]
fn kernels_that_hold_a_frequent_bug_wait_while_others_are_shrunk() {
    let runner =
        Spoiling { target: Target::stored("13.0.88", "sm_90", "").unwrap(), faults: false, files: Arc::default() };
    let tester = Engine::new(KINDS, Baseline::default()).tester(Box::new(runner));
    let source = "__global__ void kernel(int* out) { *out = __shfl_sync(~0u, 1, 0); }";
    let shrunk =
        KernelCase::parse(&format!("{source}\n// cufold-run: int out[1]; kernel<<<1, 32>>>(out); right out = {{1}};"));
    let shrunk = shrunk.unwrap();
    // How many of those that come next have a shuffle, and how many have none.
    let next = |forerunners: usize, room: Room| {
        let mut queue = Queue::default();
        queue.waiting.extend(generated(Family::Uniform, 0..40).into_iter().map(|case| {
            let suspect =
                Suspect::new(case.into_instance(), Build::OPTIMISED, Failure::wrong(Value::from_bits(Ty::I32, 0)));
            Waiting::new(&tester, Suspect { strategy: Some("kernels"), ..suspect }, false)
        }));
        let taken = queue.next_groups(room, &[], std::iter::repeat_n(&shrunk as &dyn Instance, forerunners)).concat();
        assert_eq!(taken.len() + queue.waiting.len(), 40);
        let shuffling = taken.iter().filter(|it| it.suspect.instance.facts().constructs.contains("shuffle")).count();
        (shuffling, taken.len() - shuffling)
    };
    let (shuffling, others) = next(0, Room::for_any(40));
    assert!(shuffling > 3 && others > 3, "{shuffling} and {others}");
    assert_eq!(next(1, Room { repeats: 0, ..Room::for_any(40) }), (shuffling, others));
    assert_eq!(next(2, Room { repeats: 0, ..Room::for_any(40) }), (0, others));
    assert_eq!(next(2, Room { repeats: 1, ..Room::for_any(40) }), (1, others));
    assert_eq!(next(2, Room { of_one_strategy: 3, ..Room::for_any(40) }), (0, 3));
}

#[test]
fn a_launch_with_three_dimensions_a_struct_and_a_sparse_array_reads_as_it_prints() {
    let comments = "int n = 4; float x[900] = {1, [800] = 2}; k<<<dim3(2, 3), dim3(4, 1, 2), 64>>>({n, n, x + 1}, x); right x = {[3] = 1};";
    let case = KernelCase::parse(&format!("void k();\n{} {comments}", super::MARK)).unwrap();
    let (launch, text) = (&case.launch, case.to_string());
    assert_eq!((launch.grid, launch.block, launch.variables[1].first_value(800).to_f64()), ([2, 3, 1], [4, 1, 2], 2.0));
    assert!(launch.check_sizes(&[16, 8]).is_ok() && launch.check_sizes(&[8, 8]).is_err() && text.len() < 400, "{text}");
    assert_eq!(KernelCase::parse(&text).unwrap().launch, *launch);
    assert!(KernelCase::parse(&text.replace("dim3(4, 1, 2)", "dim3(64, 1, 32)")).is_err());
}
