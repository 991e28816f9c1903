//! Runs the launches of one kernel, block by block.

use super::memory::Array;
use super::module::{Kernel, Module};
use super::warp::Warp;
use super::{Choices, Hazards, Stop, Watch};
use std::collections::BTreeSet;

/// A warp that executes more instructions than this counts as one that does not end.
pub const MOST_STEPS: u64 = 4_000_000;
/// Shared memory is allocated in multiples of this.
const SHARED_UNIT: usize = 128;

pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Each parameter takes as many words as hold its bytes, and the low bytes come first.
    pub arguments: Vec<u64>,
    pub dynamic_shared_bytes: usize,
}

impl Launch {
    fn is_one_thread(&self) -> bool {
        self.grid == [1; 3] && self.block == [1; 3]
    }
}

/// What launches have done beside their work. It may be used again, which saves setting up threads.
#[derive(Default)]
pub struct Trace {
    /// The places of the instructions that were executed, each once.
    reached: Vec<usize>,
    is_reached: Vec<bool>,
    /// Whether a uniform register was given a value on which the lanes of its warp differed.
    pub lanes_differed: bool,
    /// Instructions, counted for each thread.
    pub steps: u64,
    spare_warps: Vec<Warp>,
}

impl Trace {
    #[inline]
    pub(super) fn note(&mut self, place: usize, lanes: u32) {
        self.steps += u64::from(lanes.count_ones());
        if !std::mem::replace(&mut self.is_reached[place], true) {
            self.reached.push(place);
        }
    }

    /// Forgets what was reached.
    pub fn clear(&mut self) {
        self.reached.drain(..).for_each(|place| self.is_reached[place] = false);
        self.lanes_differed = false;
    }

    /// The places of the instructions that were executed.
    pub fn reached(&self) -> &[usize] {
        &self.reached
    }

    /// Each opcode that was executed, with its modifiers.
    pub fn forms<'a>(&self, module: &'a Module) -> BTreeSet<&'a str> {
        self.reached.iter().map(|&place| &*module.code[place].form).collect()
    }

    /// Whether `MUFU` was among them.
    pub fn approximates(&self, module: &Module) -> bool {
        self.reached.iter().any(|&place| module.code[place].effects.approximates)
    }
}

/// What the threads of a block share.
pub struct Context<'a, 'm> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub choices: Choices,
    pub trace: &'a mut Trace,
    pub arrays: &'a mut [Array<'m>],
    /// If there is one, it has the global memory in place of `arrays` and `globals`.
    pub watch: Option<&'a mut Watch>,
    pub globals: Vec<u8>,
    pub shared: Vec<u8>,
    /// The words of bank 0 before the parameters.
    pub driver: Vec<Option<u32>>,
    /// The bytes of each launch's parameters.
    pub parameters: Vec<Vec<u8>>,
    pub block_size: [u32; 3],
    pub block_index: [u32; 3],
    /// Whether each lane is a launch of one thread. A uniform register is then as private as any other.
    pub lanes_are_launches: bool,
    /// By bit, the uniform registers that the warp at work has written.
    pub written_uniforms: u128,
    /// What the last barrier made of its threads' predicates.
    pub barrier_result: u32,
}

impl Module {
    /// Launches of one thread run side by side as the lanes of a warp, so they must not depend on each other.
    pub fn run(
        &self,
        kernel: &str,
        launches: &[Launch],
        arrays: &mut [Array],
        choices: Choices,
        trace: &mut Trace,
    ) -> Result<(), Stop> {
        self.run_on(kernel, launches, (arrays, None), choices, trace)
    }

    /// Sums of floats on the tensor cores are then estimated, alike in every build. A reversed order also holds for the
    /// blocks, and for the lanes that access memory together.
    pub fn run_watched(
        &self,
        kernel: &str,
        launch: &Launch,
        watch: &mut Watch,
        choices: Choices,
        trace: &mut Trace,
    ) -> Result<(), Stop> {
        self.run_on(kernel, std::slice::from_ref(launch), (&mut [], Some(watch)), choices, trace)
    }

    fn run_on(
        &self,
        kernel: &str,
        launches: &[Launch],
        (arrays, watch): (&mut [Array], Option<&mut Watch>),
        choices: Choices,
        trace: &mut Trace,
    ) -> Result<(), Stop> {
        let kernel = self.kernels.get(kernel).ok_or_else(|| Stop::Unknown(format!("the missing kernel {kernel}")))?;
        trace.is_reached.resize(self.code.len(), false);
        let mut context = Context {
            module: self,
            kernel,
            choices,
            trace,
            arrays,
            globals: if watch.is_some() { Vec::new() } else { self.globals.clone() },
            watch,
            shared: Vec::new(),
            driver: Vec::new(),
            parameters: launches.iter().map(|it| kernel.pack(&it.arguments, choices)).collect::<Result<_, _>>()?,
            block_size: [1; 3],
            block_index: [0; 3],
            lanes_are_launches: launches.len() > 1
                && launches.iter().all(Launch::is_one_thread)
                && self.code[kernel.code.clone()].iter().all(|it| !it.effects.needs_own_block),
            written_uniforms: 0,
            barrier_result: 0,
        };
        let (at_once, mut shape) = (if context.lanes_are_launches { 32 } else { 1 }, None);
        for (first, launch) in launches.iter().enumerate().step_by(at_once) {
            if shape.replace((launch.block, launch.grid)) != Some((launch.block, launch.grid)) {
                (context.driver, context.block_size) = (self.layout.words(launch.block, launch.grid), launch.block);
            }
            let threads: Vec<(usize, u32)> = match context.lanes_are_launches {
                true => (first..launches.len()).take(at_once).map(|it| (it, 0)).collect(),
                false => (0..launch.block.iter().product()).map(|it| (first, it)).collect(),
            };
            let shared_words = (kernel.shared_bytes + launch.dynamic_shared_bytes).next_multiple_of(SHARED_UNIT) / 4;
            let blocks = launch.grid.iter().product();
            for turn in 0..blocks {
                let block = if choices.reverses_order && context.watch.is_some() { blocks - 1 - turn } else { turn };
                context.watch.iter_mut().for_each(|it| it.block = block);
                context.hazards().into_iter().for_each(Hazards::start_block);
                context.block_index = coordinates(block, launch.grid);
                context.shared = (0..shared_words as u64).flat_map(|at| choices.junk.at(!at).to_le_bytes()).collect();
                context.run_block(&threads)?;
            }
        }
        Ok(())
    }
}

/// Those of the thread or the block with this number.
pub fn coordinates(number: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [number % x, number / x % y, number / x / y]
}

impl Kernel {
    fn pack(&self, mut arguments: &[u64], choices: Choices) -> Result<Vec<u8>, Stop> {
        if arguments.len() != self.parameters.iter().map(|it| it.1.div_ceil(8)).sum::<usize>() {
            return Err(Stop::Unknown("a kernel whose parameters are not those of its launch".into()));
        }
        let end = self.parameters.iter().map(|(offset, size)| offset + size).max().unwrap_or(0);
        let mut bytes = Vec::from_iter((0..end.div_ceil(4) as u64).flat_map(|at| choices.junk.at(at).to_le_bytes()));
        for &(offset, size) in &self.parameters {
            let words = arguments.split_off(..size.div_ceil(8)).unwrap_or_default();
            bytes[offset..][..size].copy_from_slice(&bytemuck::cast_slice(words)[..size]);
        }
        Ok(bytes)
    }
}

impl Context<'_, '_> {
    pub fn hazards(&mut self) -> Option<&mut Hazards> {
        self.watch.as_mut()?.hazards.as_mut()
    }

    /// Each thread is given by the index of its launch and its number. A warp runs until it ends or meets a barrier.
    fn run_block(&mut self, threads: &[(usize, u32)]) -> Result<(), Stop> {
        let mut pool = std::mem::take(&mut self.trace.spare_warps);
        let count = threads.len().div_ceil(32);
        pool.resize_with(pool.len().max(count), Warp::default);
        let warps = &mut pool[..count];
        warps.iter_mut().zip(threads.chunks(32)).for_each(|(warp, threads)| warp.start(threads, self));
        if self.choices.reverses_order {
            warps.reverse();
        }
        let mut ended = Ok(());
        while ended.is_ok() && warps.iter().any(Warp::is_alive) {
            ended = warps.iter_mut().try_for_each(|warp| warp.run(self)).and_then(|()| Warp::pass_barrier(warps, self));
        }
        self.trace.spare_warps = pool;
        ended
    }
}
