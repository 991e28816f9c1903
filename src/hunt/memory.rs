//! Limits the memory that a hunt's batches hold, and that the allocator keeps after them.

use std::sync::{Condvar, Mutex};

/// An input and its results take about 60 bytes, half of them only on their way to and from the GPU.
const MOST_ROWS_HELD: usize = 1_000_000;
/// A campaign keeps about one core in twenty busy itself; the rest are nvcc's.
#[cfg(target_env = "gnu")]
const CORES_PER_HEAP: usize = 16;

static ROWS_HELD: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// A share of the memory for inputs. A batch that is larger than all of it runs alone.
pub struct Room(usize);

impl Room {
    pub fn for_rows(rows: usize) -> Room {
        let (held, freed) = &ROWS_HELD;
        let is_full = |held: &mut usize| *held > 0 && *held + rows > MOST_ROWS_HELD;
        *freed.wait_while(held.lock().expect("no holder panics"), is_full).expect("no holder panics") += rows;
        Room(rows)
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        release_free_memory();
        *ROWS_HELD.0.lock().expect("no holder panics") -= self.0;
        ROWS_HELD.1.notify_all();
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
