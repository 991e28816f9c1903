//! The kernel that searches cells, and its launches. Bundles hold such kernels, so their layout is part of that format.

use super::Cell;
use crate::error::Result;
use crate::expr::emit::{THREADS, instructions, prelude, source};
use crate::expr::lang::{Expr, Ty};
use crate::run::gpu::{Argument, Gpu, Launch, Work};

pub const SCORES: usize = 4;
/// Parameters that are zero, which the compiler cannot know.
pub(super) const ZEROS: usize = 8;
/// Enough blocks to fill a large GPU.
const BLOCKS: usize = 2048;

const PRELUDE: &str = "#include <climits>
typedef unsigned long long Word;
struct Cell { Word count; struct { Word base, step, mask; } spans[4]; double terms[5]; };
// The place of a float among its kind.
__device__ inline Word place(Word bits, Word sign) { return bits & sign ? sign - 1 - (bits ^ sign) : sign + bits; }
__device__ inline float apart(Word a, Word b) { return a < b ? b - a : a - b; }
";

/// What one kernel does with each input.
pub struct Search<'a> {
    /// The names and types of the variables.
    pub variables: Vec<(String, Ty)>,
    /// The expressions that the statements hold.
    pub exprs: Vec<&'a Expr>,
    /// They set `value`, and `score[n]` for the first `scores`; `i` is the index, and `cell` the cell.
    pub statements: String,
    pub scores: usize,
}

pub fn to_bits(ty: Ty, text: &str) -> String {
    match ty {
        Ty::F32 => format!("(Word)__float_as_uint({text})"),
        Ty::F64 => format!("(Word)__double_as_longlong({text})"),
        Ty::F16 => format!("(Word)__half_as_ushort({text})"),
        Ty::BF16 => format!("(Word)__bfloat16_as_ushort({text})"),
        _ => format!("(Word)({text})"),
    }
}

fn kernel(search: &Search, index: usize) -> String {
    let Search { statements, scores, .. } = search;
    let declared = |((name, ty), n): (&(String, Ty), usize)| {
        let bits = format!("cell.spans[{n}].base + (i * cell.spans[{n}].step & cell.spans[{n}].mask)");
        format!("    const {ty} {name} = {};\n", source::from_bits(*ty, &bits))
    };
    let variables: String = search.variables.iter().zip(0..).map(declared).collect();
    let zeros: String = (0..ZEROS).map(|n| format!(", Word zero{n}")).collect();
    format!(
        "extern \"C\" __global__ void {name}(const Cell* cells, Word* out{zeros}) {{
  const Cell cell = cells[blockIdx.x];
  const unsigned first = blockIdx.y * blockDim.x + threadIdx.x;
  float best[{scores}] = {{}};
  unsigned at[{scores}] = {{}};
  Word value = 0;
  #pragma unroll 1
  for (unsigned i = first; i < (unsigned)cell.count; i += gridDim.y * blockDim.x) {{
    float score[{scores}] = {{}};
{variables}{statements}
    for (int n = 0; n < {scores}; ++n) if (score[n] > best[n]) best[n] = score[n], at[n] = i;
  }}
  out += blockIdx.x * {words};
  if (first == 0) out[0] = value;
  for (int n = 0; n < {scores}; ++n) if (best[n] > 0) atomicMax(out + 1 + n, (Word)__float_as_uint(best[n]) << 32 | at[n]);
}}
",
        name = crate::run::kernel_name(index),
        words = SCORES + 1,
    )
}

pub fn file(helpers: &str, searches: &[Search]) -> String {
    let exprs: Vec<&Expr> = searches.iter().flat_map(|search| search.exprs.iter().copied()).collect();
    let (includes, wrappers) = (prelude::includes(&exprs), prelude::wrappers(&exprs));
    let wrappers = wrappers + &instructions::definitions_on_registers(&exprs);
    let kernels: String = searches.iter().zip(0..).map(|(search, index)| kernel(search, index)).collect();
    format!("{PRELUDE}{includes}{helpers}{wrappers}{kernels}")
}

/// What came back from one cell.
pub struct Reading {
    /// For a cell of one input, the bits of its result.
    pub value: u64,
    /// For each score that was ever above zero: the highest, and the index that had it.
    pub best: [Option<(f32, u32)>; SCORES],
}

/// `cells` has a list for each kernel of the file.
pub fn run(gpu: &Gpu, cubin: &[u8], cells: &[Vec<Cell>]) -> Result<Vec<Vec<Reading>>> {
    let mut work = Work { code: cubin.into(), ..Work::default() };
    for (index, cells) in cells.iter().enumerate().filter(|(_, cells)| !cells.is_empty()) {
        let longest = cells.iter().map(|cell| cell.count as usize).max().unwrap_or(1);
        let parts = BLOCKS.div_ceil(cells.len()).max(longest >> 20).min(longest.div_ceil(THREADS));
        work.launches.push(Launch {
            function: work.functions.len(),
            grid: [cells.len() as u32, parts as u32, 1],
            block: [longest.min(THREADS) as u32, 1, 1],
            dynamic_shared_bytes: 0,
            input_at: work.input.len(),
            output_at: work.output_words,
            arguments: Argument::after_arrays([0; ZEROS]),
        });
        work.functions.push(crate::run::kernel_name(index));
        work.input.extend(cells.iter().flat_map(Cell::words));
        work.output_words += cells.len() * (SCORES + 1);
    }
    let output = if work.launches.is_empty() { Vec::new() } else { gpu.run_cubin(work)? };
    let best = |word: u64| (word != 0).then(|| (f32::from_bits((word >> 32) as u32), word as u32));
    let reading = |words: &[u64]| Reading { value: words[0], best: std::array::from_fn(|n| best(words[n + 1])) };
    let mut readings = output.chunks(SCORES + 1).map(reading);
    Ok(cells.iter().map(|cells| readings.by_ref().take(cells.len()).collect()).collect())
}
