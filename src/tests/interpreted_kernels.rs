//! Runs kernels that nvcc has compiled. Matrices and copies are held to the layouts of the PTX ISA.

use crate::code::machine::*;
use crate::number::Ty;
use crate::toolchain::{Arch, Build, Target, install::install};
use fastrand::Rng;
use rug::float::Round;

/// A thread loads `r0` and `d0` from its first slot, and so on. It stores those from `FIRST_SUM` on again.
const SLOTS: usize = 20;
const FIRST_B: usize = 8;
const FIRST_SUM: usize = 12;
/// Stands for sm_90a, whose instructions no later architecture has.
const ONLY_HOPPER: u32 = 0;

#[derive(Clone, PartialEq)]
struct State {
    threads: Vec<[u64; SLOTS]>,
    shared: Vec<u8>,
}

/// In its PTX, `%0` is the address of the thread's slots, and `%1` that of the shared memory.
#[derive(Clone)]
struct Case {
    least_arch: u32,
    ptx: String,
    before: State,
    after: State,
}

impl State {
    fn random(rng: &mut Rng, threads: usize, shared_bytes: usize) -> State {
        let threads = (0..threads).map(|_| [0; SLOTS].map(|_| rng.u32(..).into())).collect();
        State { threads, shared: (0..shared_bytes).map(|_| rng.u8(..)).collect() }
    }

    /// Gives each thread so many elements, from a slot on.
    fn fill(&mut self, first: usize, ty: &str, count: usize, element: impl Fn(usize, usize) -> i64) {
        let (bits, per_slot) = (width(ty), 32_usize.div_ceil(width(ty)));
        for (thread, slots) in self.threads.iter_mut().enumerate() {
            slots[first..first + count / per_slot].fill(0);
            (0..count)
                .for_each(|i| slots[first + i / per_slot] |= encoded(ty, element(thread, i)) << (i % per_slot * bits));
        }
    }
}

fn width(ty: &str) -> usize {
    if ty.starts_with('e') { 8 } else { ty.trim_start_matches(char::is_alphabetic).parse().unwrap() }
}

fn encoded(ty: &str, number: i64) -> u64 {
    let floats = [("f16", Ty::F16), ("bf16", Ty::BF16), ("f32", Ty::F32), ("tf32", Ty::F32), ("f64", Ty::F64)];
    match floats.iter().chain(&[("e4m3", Ty::E4M3), ("e5m2", Ty::E5M2)]).find(|it| it.0 == ty) {
        Some(float) => FloatType::of(float.1).encode(Real::integer(number.into()), Round::Nearest),
        None => number as u64 & (u64::MAX >> (64 - width(ty)) as u32),
    }
}

fn random_matrix(rng: &mut Rng, ty: &str, rows: usize, columns: usize) -> Vec<Vec<i64>> {
    let range = match ty.as_bytes() {
        [b's', ..] => -1 << (width(ty) - 1)..1 << (width(ty) - 1),
        [b'u', ..] | b"b1" => 0..1 << width(ty),
        _ => -5..6,
    };
    (0..rows).map(|_| (0..columns).map(|_| rng.i64(range.clone())).collect()).collect()
}

fn registers(first: usize, ty: &str, elements: usize) -> String {
    let (name, count) = if ty == "f64" { ('d', elements) } else { ('r', elements * width(ty) / 32) };
    format!("{{{}}}", Vec::from_iter((first..first + count).map(|it| format!("{name}{it}"))).join(","))
}

/// Lays rows of 32 bytes out from `start`, and gives the descriptor. `swizzle` is in bytes, and 16 is none.
fn put_tile(shared: &mut [u8], start: usize, ty: &str, lines: &[Vec<i64>], swizzle: usize, is_transposed: bool) -> u64 {
    let (bits, [leading, stride]) = (width(ty), if is_transposed && swizzle > 16 { [2048, 1024] } else { [128, 1024] });
    for (line, k) in (0..lines.len()).flat_map(|line| (0..lines[0].len()).map(move |k| (line, k))) {
        let byte = match (is_transposed, swizzle) {
            (false, 16) => line % 8 * 16 + line / 8 * stride + k * bits / 128 * leading + k * bits / 8 % 16,
            (false, _) => line % 8 * swizzle + line / 8 * stride + k * bits / 8,
            (true, 16) => line % 8 * 2 + line / 8 * stride + k % 8 * 16 + k / 8 * leading,
            (true, _) => line * 2 % swizzle + line * 2 / swizzle * leading + k % 8 * swizzle + k / 8 * stride,
        };
        let at = start + (byte ^ (byte / 128 % (swizzle / 16) * 16));
        let own = (encoded(ty, lines[line][k]) << (k * bits % 8)).to_le_bytes();
        (0..bits.div_ceil(8)).for_each(|it| shared[at + it] |= own[it]);
    }
    let mode = [16, 128, 64, 32].iter().position(|&it| it == swizzle).unwrap();
    ((start / 16) | (leading / 16) << 16 | (stride / 16) << 32 | mode << 62) as u64
}

/// From the shape, the types of D, A and B, and options. Those that PTX has no word for are about `wgmma`.
fn product(rng: &mut Rng, least_arch: u32, text: &str) -> Case {
    let words = Vec::from_iter(text.split(' '));
    let (&[shape, d, a, b], has) = (words.first_chunk().unwrap(), |option| words.contains(&option));
    let [m, n, k] = Vec::from_iter(shape.split(['m', 'n', 'k']).flat_map(str::parse::<usize>))[..] else { panic!() };
    let (left, right) = (random_matrix(rng, a, m, k), random_matrix(rng, b, n, k));
    let mut addends = random_matrix(rng, d, m, n);
    if has("satfinite") {
        addends.iter_mut().flatten().for_each(|it| *it = if *it < 0 { -1 << 31 } else { (1 << 31) - 1 });
    }
    let sum = |(row, column): (usize, usize)| {
        let terms = left[row].iter().zip(&right[column]).map(|(a, b)| if has("xor") { a ^ b } else { a * b });
        let sign = if has("-a") == has("-b") { 1 } else { -1 };
        let sum = sign * terms.sum::<i64>() + if has("-c") { 0 } else { addends[row][column] };
        if has("satfinite") { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum }
    };
    let (rows, run) = (m.min(16), 32_usize.div_ceil(width(a)));
    let row = |thread: usize, half: usize| thread / 32 * 16 + thread % 32 / 4 + 8 * half;
    let along = |thread: usize, i: usize, step: usize| thread % 4 * run + i % run + 4 * run * step;
    let of_sum = |thread, i: usize| (row(thread, i / 2 % 2), thread % 4 * 2 + i % 2 + i / 4 * 8);
    let mut before = State::random(rng, 2 * m.max(16), 0);
    before.fill(0, a, rows * k / 32, |t, i| left[row(t, i / run % (rows / 8))][along(t, i, i / run / (rows / 8))]);
    before.fill(FIRST_SUM, d, rows * n / 32, |t, i| addends[of_sum(t, i).0][of_sum(t, i).1]);
    let (sums, mut factors) = (registers(FIRST_SUM, d, rows * n / 32), registers(0, a, rows * k / 32));
    let saturates = if has("satfinite") { ".satfinite" } else { "" };
    let counts = if a == "b1" { format!(".{}.popc", words[4]) } else { String::new() };
    let ptx = if m < 64 {
        before.fill(FIRST_B, b, k / 4, |t, i| right[t / 4][along(t, i, i / run)]);
        let operands = format!("{sums}, {factors}, {}, {sums}", registers(FIRST_B, b, k / 4));
        format!("mma.sync.aligned.{shape}.row.col{saturates}.{d}.{a}.{b}.{d}{counts} {operands};")
    } else {
        let swizzle = words[4..].iter().find_map(|it| it.parse().ok()).unwrap_or(16);
        before.shared = vec![0; 10 << 10];
        let first = put_tile(&mut before.shared, 0, a, &left, swizzle, has("ta"));
        let second = put_tile(&mut before.shared, 8 << 10, b, &right, swizzle, has("tb"));
        factors = if has("registers") { factors } else { "a".into() };
        let flag = |option, [no, yes]: [&'static str; 2]| if has(option) { yes } else { no };
        let immediates = [
            (true, flag("-c", [", 1", ", 0"])),
            (d != "s32", flag("-a", [", 1", ", -1"])),
            (d != "s32", flag("-b", [", 1", ", -1"])),
            (width(a) == 16 && !has("registers"), flag("ta", [", 0", ", 1"])),
            (width(a) == 16, flag("tb", [", 0", ", 1"])),
        ];
        let immediates = String::from_iter(immediates.iter().filter(|it| it.0).map(|it| it.1));
        format!(
            ".reg .b64 a, b; cvt.u64.u32 b, %1; shr.u64 b, b, 4; add.u64 a, b, {first:#x}; add.u64 b, b, {second:#x}; \
             fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned; \
             wgmma.mma_async.sync.aligned.{shape}{saturates}.{d}.{a}.{b}{counts} {sums}, {factors}, b{immediates}; \
             wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        )
    };
    let mut after = before.clone();
    after.fill(FIRST_SUM, d, rows * n / 32, |t, i| sum(of_sum(t, i)));
    Case { least_arch, ptx, before, after }
}

/// `ldmatrix`, `stmatrix` or `movmatrix`. The rows lie in shared memory in any order.
fn matrix_move(rng: &mut Rng, verb: &str, count: usize, transposes: &str) -> Case {
    let (mut before, mut rows) = (State::random(rng, 32, 512), Vec::from_iter(0..32));
    rng.shuffle(&mut rows);
    before.threads.iter_mut().zip(&rows).for_each(|(slots, row)| slots[0] = 16 * *row as u64);
    let mut after = before.clone();
    for (lane, index) in (0..32).flat_map(|lane| (0..2 * count).map(move |it| (lane, it))) {
        let (slot, half, own) = (FIRST_SUM + index / 2, index % 2, [lane / 4, lane % 4 * 2 + index % 2]);
        let [row, column] = if transposes.is_empty() { own } else { [own[1], own[0]] };
        let at = rows[index / 2 * 8 + row] * 8 + column;
        let held = |lane: usize, half| bytemuck::cast::<u64, [u16; 4]>(before.threads[lane][slot])[half];
        let result = &mut bytemuck::cast_mut::<u64, [u16; 4]>(&mut after.threads[lane][slot])[half];
        match verb {
            "ld" => *result = u16::from_le_bytes(before.shared.as_chunks().0[at]),
            "st" => after.shared.as_chunks_mut().0[at] = held(lane, half).to_le_bytes(),
            _ => *result = held(row * 4 + column / 2, column % 2),
        }
    }
    let (list, shape) =
        (registers(FIRST_SUM, "b32", count), format!("sync.aligned.m8n8.x{count}{transposes}.shared.b16"));
    let ptx = match verb {
        "ld" => format!("add.u32 r0, r0, %1; ldmatrix.{shape} {list}, [r0];"),
        "st" => format!("add.u32 r0, r0, %1; stmatrix.{shape} [r0], {list};"),
        _ => "movmatrix.sync.aligned.m8n8.trans.b16 r12, r12;".into(),
    };
    Case { least_arch: if verb == "st" { 90 } else { 75 }, ptx, before, after }
}

/// The last operand is nothing, a size, `r1` for a size that varies, or `p` for a predicate that does.
fn copy(rng: &mut Rng, cache: &str, bytes: usize, last: &str) -> Case {
    let mut before = State::random(rng, 32, 512);
    for (lane, slots) in before.threads.iter_mut().enumerate() {
        slots[..4].copy_from_slice(&[16 * lane as u64, (lane % (bytes + 1)) as u64, rng.u64(..), rng.u64(..)]);
    }
    let mut after = before.clone();
    for (slots, row) in before.threads.iter().zip(after.shared.chunks_mut(16)) {
        let size = match last {
            ", r1" => slots[1] as usize,
            ", p" if slots[1] == 0 => 0,
            _ => last.trim_start_matches(", ").parse().unwrap_or(bytes),
        };
        row[..bytes].fill(0);
        row[..size].copy_from_slice(&bytemuck::cast_slice(&slots[2..])[..size]);
    }
    let ptx = format!(
        ".reg .pred p; setp.eq.u32 p, r1, 0; add.u32 r0, r0, %1; \
         cp.async.{cache}.shared.global [r0], [%0+16], {bytes}{last}; \
         cp.async.commit_group; cp.async.wait_group 1; cp.async.wait_all;"
    );
    Case { least_arch: 80, ptx, before, after }
}

const PRODUCTS: [(u32, &str); 5] = [
    (
        75,
        "m16n8k8 f16 f16 f16, m16n8k8 f32 f16 f16, m8n8k16 s32 s8 u8, m8n8k16 s32 u8 s8 satfinite, m8n8k32 s32 s4 u4, \
          m8n8k32 s32 u4 u4 satfinite, m8n8k128 s32 b1 b1 xor",
    ),
    (
        80,
        "m16n8k16 f16 f16 f16, m16n8k16 f32 f16 f16, m16n8k8 f32 bf16 bf16, m16n8k16 f32 bf16 bf16, \
          m16n8k4 f32 tf32 tf32, m16n8k8 f32 tf32 tf32, m8n8k4 f64 f64 f64, m16n8k16 s32 u8 u8, m16n8k32 s32 s8 s8, \
          m16n8k32 s32 s8 u8 satfinite, m16n8k32 s32 u4 s4, m16n8k64 s32 u4 u4, m16n8k64 s32 s4 s4 satfinite, \
          m8n8k128 s32 b1 b1 and, m16n8k128 s32 b1 b1 xor, m16n8k256 s32 b1 b1 and",
    ),
    (89, "m16n8k16 f32 e4m3 e5m2, m16n8k32 f32 e5m2 e4m3, m16n8k16 f16 e5m2 e5m2, m16n8k32 f16 e4m3 e4m3"),
    (90, "m16n8k4 f64 f64 f64, m16n8k8 f64 f64 f64, m16n8k16 f64 f64 f64"),
    (
        ONLY_HOPPER,
        "m64n8k16 f32 f16 f16, m64n16k16 f32 bf16 bf16 -a ta, m64n16k16 f16 f16 f16 -b -c tb, \
          m64n16k16 f32 f16 f16 registers -a tb 32, m64n8k16 f32 f16 f16 ta 64, m64n16k8 f32 tf32 tf32 128, \
          m64n8k8 f32 tf32 tf32 registers, m64n8k32 f32 e4m3 e5m2 -a -b 32, m64n16k32 f16 e5m2 e4m3 registers, \
          m64n8k32 s32 s8 u8 satfinite 64, m64n16k32 s32 u8 s8 registers -c, m64n8k256 s32 b1 b1 and",
    ),
];

fn cases() -> Vec<Case> {
    let (rng, mut all) = (&mut Rng::with_seed(1), Vec::new());
    for (least_arch, texts) in PRODUCTS {
        all.extend(texts.split(", ").map(|it| product(rng, least_arch, it)));
    }
    for (count, transposes) in [(1, ""), (2, ".trans"), (4, ""), (4, ".trans")] {
        all.extend(["ld", "st"].map(|verb| matrix_move(rng, verb, count, transposes)));
    }
    all.push(matrix_move(rng, "mov", 1, ".trans"));
    for (cache, bytes) in [("ca", 4), ("ca", 8), ("cg", 16)] {
        all.extend(["", ", 3", ", r1", ", p"].map(|last| copy(rng, cache, bytes, last)));
    }
    all
}

fn kernel(index: usize, Case { ptx, before, .. }: &Case) -> String {
    let (name, bits) = if ptx.contains(".f64") { ('d', 64) } else { ('r', 32) };
    let words = Vec::from_iter(ptx.split(|it: char| !it.is_alphanumeric()));
    let used = (0..SLOTS).map(|it| (format!("{name}{it}"), 8 * it)).filter(|it| words.contains(&it.0.as_str()));
    let loads = String::from_iter(used.clone().map(|(own, at)| format!("ld.global.b{bits} {own}, [%0+{at}];")));
    let results = used.filter(|it| it.1 >= 8 * FIRST_SUM);
    let stores = String::from_iter(results.map(|(own, at)| format!("st.global.b{bits} [%0+{at}], {own};")));
    let (count, threads) = (before.shared.len() / 16, before.threads.len());
    let each = format!("for (int i = threadIdx.x; i < {count}; i += {threads})");
    format!(
        r#"extern "C" __global__ void k{index}(long long* slots, uint4* bytes) {{
             __shared__ __align__(1024) uint4 tile[{count} + 1];
             {each} tile[i] = bytes[i];
             __syncthreads();
             asm volatile("{{ .reg .b{bits} {name}<{SLOTS}>; {loads} {ptx} {stores} }}"
                 :: "l"(slots + {SLOTS} * threadIdx.x), "r"((unsigned)__cvta_generic_to_shared(tile)) : "memory");
             __syncthreads();
             {each} bytes[i] = tile[i];
           }}
        "#
    )
}

fn load(source: &str, toolkit: &str, arch: &str, build: Build) -> Module {
    let target = Target::new(install(toolkit).unwrap(), Arch::parse(arch).unwrap(), Vec::new()).unwrap();
    let (nvdisasm, cubin) =
        (target.toolkit.nvdisasm().unwrap(), target.compile(source, build).unwrap().cubin().unwrap());
    let decode = |code: &[u8]| Decoder::default().decode(code, |it| target.disassemble(&nvdisasm, it, FIRST_ADDRESS));
    Module::load(&cubin, target.arch.real_number(), decode).unwrap().unwrap()
}

fn run(module: &Module, index: usize, mut state: State) -> Result<State, Stop> {
    let (block, arguments) = ([state.threads.len() as u32, 1, 1], vec![array_address(0), array_address(1)]);
    let launch = Launch { grid: [1; 3], block, arguments, dynamic_shared_bytes: 0 };
    let slots = bytemuck::cast_slice_mut(state.threads.as_flattened_mut());
    let arrays = &mut [Array::Writable(slots), Array::Writable(&mut state.shared)];
    module.run(&format!("k{index}"), &[launch], arrays, Choices::default(), &mut Trace::default()).map(|()| state)
}

/// What goes wrong, each with its PTX.
fn failures(toolkit: &str, arch: &str, build: Build) -> Vec<String> {
    let (number, mut cases) = (Arch::parse(arch).unwrap().real_number(), cases());
    cases.retain(|it| if it.least_arch == ONLY_HOPPER { arch == "sm_90a" } else { it.least_arch <= number });
    let module = load(&String::from_iter(cases.iter().enumerate().map(|it| kernel(it.0, it.1))), toolkit, arch, build);
    let failure = |(index, Case { ptx, before, after, .. })| {
        let is_right = run(&module, index, before).map(|it| it == after);
        (is_right != Ok(true)).then(|| format!("{toolkit} {arch} {build:?}: {is_right:?} in {ptx}"))
    };
    cases.into_iter().enumerate().filter_map(failure).collect()
}

#[test]
fn a_sum_of_floats_is_known_only_if_it_is_exact_in_any_order() {
    let case = product(&mut Rng::with_seed(1), 75, "m16n8k8 f32 f16 f16");
    // ptxas moves this negation into the instruction, where it reaches both halves.
    let negated = Case { ptx: format!("neg.f32 r8, r8; {}", case.ptx), ..case.clone() };
    let module = load(&(kernel(0, &case) + &kernel(1, &negated)), "13.0.88", "sm_90", Build::OPTIMISED);
    let sum = |index, a: u64, b: u64, c: f32| {
        let mut slots = [a; SLOTS];
        slots[FIRST_B] = b;
        slots[FIRST_SUM..].fill(c.to_bits().into());
        let after = run(&module, index, State { threads: vec![slots; 32], shared: Vec::new() });
        after.map(|it| f32::from_bits(it.threads[0][FIRST_SUM] as u32)).ok()
    };
    let (ones, with_minus, great) = (0x3c00_3c00, 0xbc00_3c00, 16_777_216.0);
    assert_eq!([sum(0, ones, ones, great - 8.0), sum(1, ones, ones, 1.0)], [Some(great), Some(-7.0)]);
    assert_eq!([sum(0, ones, with_minus, great), sum(0, ones, ones, 1e-9), sum(0, 0x7c00, ones, 0.0)], [None; 3]);
    assert_eq!([sum(0, 0, 0x8000_8000, 0.0), sum(0, 0, 0x8000_8000, -0.0)], [Some(0.0), None]);
}

#[test]
fn constants_and_parameters_have_addresses_and_only_a_call_of_the_driver_is_unknown() {
    let source = r#"
        struct alignas(32) Wide { long long parts[4]; };
        __constant__ long long table[2] = {5, 7};
        __device__ __noinline__ long long read(const void* from, int index) { return ((const long long*)from)[index]; }
        extern "C" __global__ void k0(Wide* slots, char* const __grid_constant__ bytes) {
            Wide own = slots[0];
            own.parts[1] += read(table, threadIdx.x + 1);
            own.parts[2] += read(&bytes, threadIdx.x);
            slots[1] = own;
        }
        extern "C" __global__ void k1(Wide* slots, char* bytes) { free(bytes); }"#;
    let before = State { threads: vec![std::array::from_fn(|it| it as u64)], shared: Vec::new() };
    for arch in ["sm_86", "sm_90", "sm_120"] {
        let module = load(source, "13.0.88", arch, Build::OPTIMISED);
        assert_eq!(run(&module, 0, before.clone()).unwrap().threads[0][4..8], [0, 8, 2 + array_address(1), 3]);
        assert!(matches!(run(&module, 1, before.clone()), Err(Stop::Unknown(it)) if it.contains("driver")), "{arch}");
    }
}

#[test]
fn matrices_and_copies_are_as_the_ptx_isa_has_them() {
    for (arch, build) in [("sm_89", Build::OPTIMISED), ("sm_90a", Build::PTXAS_O0), ("sm_120", Build::OPTIMISED)] {
        assert_eq!(failures("13.0.88", arch, build), [""; 0]);
    }
}

#[test]
#[ignore = "it compiles 48 files"]
fn matrices_and_copies_are_so_for_every_architecture_and_level() {
    let mut all = Vec::new();
    for arch in ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_120"] {
        for build in [Build::OPTIMISED, Build::PTXAS_O0, Build::DEBUG] {
            all.extend(["13.0.88", "13.5.37"].into_iter().flat_map(|toolkit| failures(toolkit, arch, build)));
        }
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}
