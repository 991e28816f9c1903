//! Finds what leaves the result of a launch open: races, and barriers that a warp reaches in parts.

use super::memory::Space;
use super::watch::{Access, LINE_BYTES};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    Race,
    /// Memory is written that an instruction reads as unchanging.
    ChangedConstant,
    SplitBarrier,
}

/// How far apart threads are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    #[default]
    Thread,
    Warp,
    Block,
    Grid,
}

fn distance(one: u32, other: u32) -> Distance {
    match one ^ other {
        0 => Distance::Thread,
        1..32 => Distance::Warp,
        32..1024 => Distance::Block,
        _ => Distance::Grid,
    }
}

/// The latest of some accesses that nothing has put in order.
#[derive(Clone, Copy, Default)]
struct Latest {
    thread: u32,
    /// Zero if there has been none.
    time: u32,
    /// How far the threads of the others are from its own.
    spread: Distance,
    access: Access,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Latest,
    read: Latest,
}

/// A line has a cell for each word until less than a word of it is touched, and then one for each byte.
type Cells = SmallVec<[Cell; LINE_BYTES / 4]>;

/// When the threads of the block at work last waited for each other. Each such meeting ends a unit of time.
struct Clock {
    now: u32,
    block: u32,
    /// For each thread, with other lanes of its warp.
    lanes: [u32; 1024],
}

impl Clock {
    fn is_ordered(&self, earlier: Latest, thread: u32) -> bool {
        let met = |thread: u32| self.lanes[thread as usize % 1024];
        match distance(earlier.thread, thread).max(earlier.spread) {
            _ if earlier.time == 0 => true,
            Distance::Thread => true,
            Distance::Warp => earlier.time <= self.block.max(met(thread).min(met(earlier.thread))),
            Distance::Block => earlier.time <= self.block,
            Distance::Grid => false,
        }
    }
}

pub struct Hazards {
    /// The first that was met.
    pub found: Option<Hazard>,
    pub reads_unset_shared: bool,
    clock: Box<Clock>,
    global: FxHashMap<u64, Cells>,
    shared: Vec<Cells>,
}

impl Default for Hazards {
    fn default() -> Hazards {
        let clock = Box::new(Clock { now: 1, block: 0, lanes: [0; 1024] });
        Hazards { found: None, reads_unset_shared: false, clock, global: FxHashMap::default(), shared: Vec::new() }
    }
}

impl Hazards {
    pub(super) fn start_block(&mut self) {
        self.shared.clear();
    }

    pub(super) fn pass_barrier(&mut self) {
        (self.clock.block, self.clock.now) = (self.clock.now, self.clock.now + 1);
    }

    /// These threads of one warp have waited for each other.
    pub(super) fn meet(&mut self, threads: impl Iterator<Item = u32>) {
        threads.for_each(|it| self.clock.lanes[it as usize] = self.clock.now);
        self.clock.now += 1;
    }

    /// `changes` is `None` for a read. Threads may write the same value at once, and a strong access races with none.
    pub(super) fn check(&mut self, thread: u32, access: Access, place: (Space, u64, usize), changes: Option<bool>) {
        let (space, address, bytes) = place;
        let (line, within) = (address / LINE_BYTES as u64, address as usize % LINE_BYTES);
        let untouched = || smallvec![Cell::default(); LINE_BYTES / 4];
        let cells = match space {
            Space::Shared => {
                self.shared.resize_with(self.shared.len().max(line as usize + 1), untouched);
                &mut self.shared[line as usize]
            }
            _ => self.global.entry(line).or_insert_with(untouched),
        };
        if bytes < 4 && cells.len() < LINE_BYTES {
            *cells = cells.iter().flat_map(|&it| [it; 4]).collect();
        }
        let (clock, shift) = (&self.clock, if cells.len() < LINE_BYTES { 2 } else { 0 });
        let own = Latest { thread, time: clock.now, spread: Distance::Thread, access };
        let is_free =
            |it: Latest| access == Access::Strong || it.access == Access::Strong || clock.is_ordered(it, thread);
        for cell in &mut cells[within >> shift..(within + bytes) >> shift] {
            let hazard = match changes {
                None if access == Access::Unchanging && cell.write.time > 0 => Some(Hazard::ChangedConstant),
                Some(true) if cell.read.access == Access::Unchanging => Some(Hazard::ChangedConstant),
                None => (!is_free(cell.write)).then_some(Hazard::Race),
                Some(true) => (!is_free(cell.write) || !is_free(cell.read)).then_some(Hazard::Race),
                Some(false) => None,
            };
            self.found = self.found.or(hazard);
            if changes.is_some() {
                cell.write = own;
            } else {
                self.reads_unset_shared |= space == Space::Shared && cell.write.time == 0;
                let spread = cell.read.spread.max(distance(cell.read.thread, thread));
                cell.read = if clock.is_ordered(cell.read, thread) { own } else { Latest { spread, ..own } };
            }
        }
    }
}
