//! Compiles a batch of expressions both ways and judges every result. See `docs/fuzzing.md`.

use cufold::fuzzing::{Batch, COUNTERS, Harness, libfuzzer_arguments};
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};
use std::ffi::{CString, c_char, c_int};
use std::sync::{LazyLock, Mutex, MutexGuard};

/// libFuzzer clears the counters a word at a time.
#[repr(align(8))]
struct Counters([u8; COUNTERS]);

#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static mut EXTRA_COUNTERS: Counters = Counters([0; COUNTERS]);

static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| libfuzzer_arguments(&std::env::args().collect::<Vec<_>>()));

fn harness() -> MutexGuard<'static, Harness> {
    static HARNESS: LazyLock<Mutex<Harness>> = LazyLock::new(|| Mutex::new(Harness::start(&ARGUMENTS)));
    HARNESS.lock().expect("a panic ends the process")
}

fn copied(input: &[u8], into: &mut [u8]) -> usize {
    into[..input.len()].copy_from_slice(input);
    input.len()
}

fuzz_target!(|batch: Batch| {
    // SAFETY: libFuzzer runs one input at a time, and reads the counters only between inputs.
    let counters = unsafe { std::slice::from_raw_parts_mut((&raw mut EXTRA_COUNTERS.0).cast(), COUNTERS) };
    harness().run(&batch, counters);
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    copied(&harness().breed(&data[..size], None, most, seed), data)
});

fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    copied(&harness().breed(first, Some(second), out.len(), seed), out)
});

/// Should a build have AddressSanitizer after all, the CUDA driver cannot start without these.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"protect_shadow_gap=0:detect_leaks=0".as_ptr()
}

type TestOneInput = unsafe extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(argc: *mut c_int, argv: *mut *mut *mut c_char, run: TestOneInput) -> c_int;
    fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> c_int;
}

/// A `main` of our own is the only way to give libFuzzer default flags and seeds.
fn main() {
    let owned =
        ARGUMENTS.iter().map(|argument| CString::new(argument.as_str()).expect("arguments hold no NUL").into_raw());
    let mut pointers: Vec<*mut c_char> = owned.chain([std::ptr::null_mut()]).collect();
    let (mut argc, mut argv) = (ARGUMENTS.len() as c_int, pointers.as_mut_ptr());
    // SAFETY: `argv` holds `argc` strings and a null, all of which outlive the call.
    std::process::exit(unsafe { LLVMFuzzerRunDriver(&mut argc, &mut argv, LLVMFuzzerTestOneInput) });
}
