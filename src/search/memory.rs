//! Limits the memory that a hunt's batches hold, and that the allocator keeps after them.

use std::sync::{Condvar, Mutex};

/// What the batches that are being judged may hold together: on 16 cores, four or five batches of idioms. With less
/// they would queue, and with more the peak would be left to rare coincidences, of which a longer run has more.
const BYTES_PER_CORE: usize = 12 << 20;
const COUNTED_CORES: (usize, usize) = (16, 128);
/// A campaign keeps about one core in eight busy itself; the rest are nvcc's.
#[cfg(target_env = "gnu")]
const CORES_PER_HEAP: usize = 4;

static BYTES_HELD: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// A share of the memory for inputs, code and results. What is larger than all of it runs alone.
pub struct MemoryPermit(usize);

impl MemoryPermit {
    pub fn for_bytes(bytes: usize) -> MemoryPermit {
        let (held, freed) = &BYTES_HELD;
        let most = BYTES_PER_CORE * rayon::current_num_threads().clamp(COUNTED_CORES.0, COUNTED_CORES.1);
        let is_full = |held: &mut usize| *held > 0 && *held + bytes > most;
        *freed.wait_while(held.lock().expect("no holder panics"), is_full).expect("no holder panics") += bytes;
        MemoryPermit(bytes)
    }
}

impl Drop for MemoryPermit {
    fn drop(&mut self) {
        release_free_memory();
        *BYTES_HELD.0.lock().expect("no holder panics") -= self.0;
        BYTES_HELD.1.notify_all();
    }
}

/// Or else the allocator would keep, for each thread, the most that it ever used.
fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: both only hand free memory back to the system.
    unsafe {
        // Trimming passes over the end of a thread's heap, which only this limit keeps short.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
        libc::malloc_trim(0)
    };
}

/// For a campaign, before it starts any thread. With a heap for each thread, the gaps in them would grow for minutes.
/// A sweep ends soon anyway, and its threads would wait for each other in a shared heap.
pub fn share_heaps() {
    #[cfg(target_env = "gnu")]
    {
        let heaps = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(CORES_PER_HEAP));
        // SAFETY: it only tunes the allocator.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps as libc::c_int) };
    }
}
