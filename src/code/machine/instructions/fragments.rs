//! Loads, stores and moves of matrices of eight rows. Four neighbouring lanes hold a row, each in one register.

use super::memory::{Address, stored};
use super::{Action, Reader, whole_warp};
use crate::code::machine::fields::Fields;
use crate::code::machine::memory::Space;
use crate::code::machine::thread::{Source, Thread};
use std::array::from_fn;

pub const OPCODES: &[(&str, Reader)] =
    &[("LDSM", load), ("STSM", store), ("MOVM", |f| if f.has("U4TO8") { widen(f) } else { transpose(f) })];

/// The register of each lane, which is also the rows one after another.
type Matrix = [u32; 32];
type Arrangement = fn(Matrix) -> Matrix;

fn held(threads: &[Thread], source: Source) -> Matrix {
    from_fn(|lane| threads[lane].word(source))
}

/// Of elements of 16 bits.
fn transposed(matrix: Matrix) -> Matrix {
    let element = |row: usize, column: usize| matrix[4 * row + column / 2] >> (column % 2 * 16) & 0xffff;
    from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

/// How many matrices are moved, and what is done to each on the way.
fn layout(f: &mut Fields) -> Option<(u16, Arrangement)> {
    let is_transposed = f.needs("16").and(f.one_of(&[("M88", false), ("MT88", true)]))?;
    Some((f.one_of(&[("2", 2), ("4", 4)]).unwrap_or(1), if is_transposed { transposed } else { |it| it }))
}

/// Each lane gives the address of one row.
fn load(f: &mut Fields) -> Option<Action> {
    let (count, arranged) = layout(f)?;
    let (first, address) = (f.results(count)?, Address::read(f, Space::Shared)?);
    whole_warp(f, move |threads, context| {
        let mut matrices = vec![[0; 32]; count.into()];
        for (thread, row) in threads.iter_mut().zip(matrices.as_flattened_mut().chunks_mut(4)) {
            let mut bytes = [0; 16];
            context.read(thread, Space::Shared, address.of(thread, context)?, &mut bytes)?;
            row.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        }
        for (place, matrix) in (first..).zip(matrices) {
            threads.iter_mut().zip(arranged(matrix)).for_each(|(thread, word)| thread.set_register(place, word));
        }
        Ok(())
    })
}

fn store(f: &mut Fields) -> Option<Action> {
    let ((count, arranged), address) = (layout(f)?, Address::read(f, Space::Shared)?);
    let places = stored(f, count)?;
    whole_warp(f, move |threads, context| {
        let words =
            Vec::from_iter(places.iter().flat_map(|&low| arranged(held(threads, Source { low, ..Source::ZERO }))));
        threads.iter_mut().zip(words.chunks(4)).try_for_each(|(thread, row)| {
            let bytes = Vec::from_iter(row.iter().flat_map(|it| it.to_le_bytes()));
            context.write(thread, Space::Shared, address.of(thread, context)?, &bytes)
        })
    })
}

fn transpose(f: &mut Fields) -> Option<Action> {
    let (_, d, [a]) = (f.needs("16").and(f.needs("MT88"))?, f.destination(32)?, f.words()?);
    whole_warp(f, move |threads, _| {
        let matrix = transposed(held(threads, a));
        threads.iter_mut().zip(matrix).for_each(|(thread, word)| thread.set(d, word.into()));
        Ok(())
    })
}

/// From rows of 32 elements of four bits to two matrices of bytes, which hold the left and the right half.
fn widen(f: &mut Fields) -> Option<Action> {
    let (_, d, [a]) = (f.needs("M832")?, f.destination(64)?, f.words()?);
    whole_warp(f, move |threads, _| {
        let matrix = held(threads, a);
        for (lane, thread) in threads.iter_mut().enumerate() {
            let element = |column: usize| u64::from(matrix[lane / 4 * 4 + column / 8] >> (column % 8 * 4) & 15);
            thread.set(d, (0..8).map(|byte| element(byte / 4 * 16 + lane % 4 * 4 + byte % 4) << (8 * byte)).sum());
        }
        Ok(())
    })
}
