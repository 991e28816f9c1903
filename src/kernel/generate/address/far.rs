//! Accesses whose indices may have any size. Each gets an array of its own, and a pointer from which they lead there.

use super::super::builder::{Builder, Uniformity};
use super::super::control::{loop_around, update};
use super::super::index::Index;
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// A reproducer allocates all the memory between a pointer and its array.
const MOST_DISTANCE: i128 = (1 << 34) + (1 << 20);
/// An array that is only read may hold every index of 16 bits.
const MOST_READ: i128 = 70_000;
const MOST_WRITTEN: i128 = 300;

/// An index and some neighbours of it, which fit into an array of at most this length. The range is theirs.
fn neighbours(b: &mut Builder, most: i128) -> Option<(Vec<Index>, std::ops::Range<i128>)> {
    let attempt = |_| {
        let mut all = vec![b.any_index()?];
        for _ in 0..b.pick(&[0, 0, 1, 1, 3]) {
            let from = b.pick(&all);
            all.push(b.near_to(from)?);
        }
        let range = all.iter().map(Index::least).min()?..all.iter().map(Index::greatest).max()? + 1;
        (range.end - range.start <= most && range.start.abs().max(range.end) <= MOST_DISTANCE).then_some((all, range))
    };
    (0..8).find_map(attempt)
}

/// Adds the pointer for a range of indices, and gives its name and the type of its elements.
fn pointer_for(b: &mut Builder, range: &std::ops::Range<i128>, is_const: bool) -> (String, Ty) {
    let fits = |ty: &Ty| range.start.abs().max(range.end) * ty.bytes() as i128 <= MOST_DISTANCE;
    let types = Vec::from_iter([Ty::U8, Ty::U8, Ty::I8, Ty::I16, Ty::U32, Ty::I32, Ty::U64].into_iter().filter(fits));
    let (ty, name) = (b.pick(&types), b.name("far"));
    // The pointer is aligned as the start of an allocation is.
    let start = range.start - range.start.rem_euclid(16);
    let array = b.array(name, ty, (range.end - start) as usize, is_const);
    (b.pointer_to(array, -start as i64, 40), ty)
}

pub fn reads(b: &mut Builder) -> Option<Node> {
    let (indices, range) = b.scope.is_in_kernel.then(|| neighbours(b, MOST_READ))??;
    let (name, ty) = pointer_for(b, &range, true);
    let template = b.pick(&[format!("{name}[$]"), format!("{name}[$]"), format!("__ldg({name} + @)")]);
    let reads = indices.into_iter().map(|it| Node::integer(ty, &template, [it.node]));
    let sum = reads.reduce(|sum, next| Node::integer(Ty::U64, "@ * 3 + @", [sum.cast(Ty::U64), next]))?;
    Some(b.store(sum))
}

pub fn reads_in_loop(b: &mut Builder) -> Option<Node> {
    let uniformity = b.some_uniformity();
    loop_around(b, uniformity, |b| Vec::from_iter(reads(b)))
}

/// One thread writes some elements, and reads others by indices that are written in another way.
pub fn writes(b: &mut Builder) -> Option<Node> {
    let write = |b: &mut Builder| {
        let (indices, range) = neighbours(b, MOST_WRITTEN)?;
        let (name, ty) = pointer_for(b, &range, false);
        let step = |index: Index| {
            let (place, value) = (Node::new(Role::Fixed, &format!("{name}[$]"), [index.node]), b.value(1));
            let other = b.index_within(range.start, (range.end - range.start) as usize);
            [update(b, place, ty, value), b.store(Node::integer(ty, &format!("{name}[$]"), [other]))]
        };
        Some(Vec::from_iter(indices.into_iter().flat_map(step)))
    };
    let is_repeated = b.scope.is_in_kernel.then(|| b.chance(50))?;
    let body = b.in_block(|b| match is_repeated {
        true => loop_around(b, Uniformity::Thread, |b| write(b).unwrap_or_default()),
        false => write(b).map(|it| Node::list(Role::Fixed, it)),
    })?;
    Some(Node::statement(if b.blocks * b.threads == 1 { "$" } else { "if (id == 0) {\n$}\n" }, [body]))
}
