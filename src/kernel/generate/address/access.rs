//! The ways in which a kernel reads and writes its rows.

use super::super::builder::{Builder, Local, Uniformity};
use super::super::control::{given, loop_around, update};
use super::rows::{self, ATOMIC, LENGTH, PRIVATE, READ_ONLY, element_type, pointer};
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// CUDA's vector types, without their number of elements.
const VECTORS: [(Ty, &str); 8] = [
    (Ty::I8, "char"),
    (Ty::U8, "uchar"),
    (Ty::I16, "short"),
    (Ty::U16, "ushort"),
    (Ty::I32, "int"),
    (Ty::U32, "uint"),
    (Ty::I64, "longlong"),
    (Ty::U64, "ulonglong"),
];
/// The order of the first seven does not matter. The last two are only for `unsigned`.
const ATOMICS: [&str; 11] = ["Add", "Min", "Max", "And", "Or", "Xor", "Sub", "Exch", "CAS", "Inc", "Dec"];

/// One element of a row.
fn element(b: &mut Builder, is_written: bool) -> Option<Node> {
    let (ty, row, middle) = (element_type(b)?, pointer(b, is_written)?, b.rng.i128(1..=LENGTH as i128));
    let (template, first) = match b.rng.u32(..20) {
        0..3 => (format!("(@ + {middle})[$]"), -middle),
        3 | 4 => (format!("*(@ + {middle} - @)"), middle + 1 - LENGTH as i128),
        5 => (format!("(({}volatile {ty}*)@)[$]", if is_written { "" } else { "const " }), 0),
        _ => ("@[$]".into(), 0),
    };
    Some(Node::new(Role::Fixed, &template, [row, b.index_within(first, LENGTH)]))
}

pub fn read(b: &mut Builder) -> Option<Node> {
    if b.chance(4) {
        return Some(Node::integer(Ty::I32, "(int)(@ == @)", [pointer(b, false)?, pointer(b, false)?]));
    }
    Some(Node::integer(element_type(b)?, "$", [element(b, false)?]))
}

pub fn write(b: &mut Builder) -> Option<Node> {
    let (ty, place, value) = (element_type(b)?, element(b, true)?, b.value(1));
    Some(update(b, place, ty, value))
}

/// The statement that makes a value reach the output.
fn shown(b: &mut Builder, value: Node) -> Option<Node> {
    Some(if b.scope.is_in_kernel { b.store(value) } else { Node::statement("$ = $;\n", [element(b, true)?, value]) })
}

pub fn shown_read(b: &mut Builder) -> Option<Node> {
    read(b).and_then(|value| shown(b, value))
}

pub fn loop_over_rows(b: &mut Builder) -> Option<Node> {
    let uniformity = b.some_uniformity();
    loop_around(b, uniformity, |b| {
        let copy = |b: &mut Builder| {
            let (ty, to, from) = (element_type(b)?, element(b, true)?, read(b)?);
            Some(update(b, to, ty, from))
        };
        [Vec::from_iter(copy(b)), b.statements(0..=2)].concat()
    })
}

/// A loop whose counter is a pointer.
pub fn walk(b: &mut Builder) -> Option<Node> {
    let ([start, name], ty, step) = ([b.name("q"), b.name("q")], element_type(b)?, b.pick(&[1, 1, 2, 3]));
    let (first, index_type) = (b.may_nest().map(|()| b.rng.i128(0..8))?, b.pick(&[Ty::I32, Ty::U32, Ty::I64, Ty::U8]));
    let end = first + step * b.rng.i128(1..=(LENGTH as i128 - first) / step);
    let [low, high] = [first, end].map(|it| given(b, index_type, it, 60));
    let (head, bounds, cell) = match b.chance(50) {
        true => (format!("{name} {} {start} + @; {name} += {step}", b.pick(&["<", "!="])), [low, high], 0),
        false => (format!("{name} {} {start} + @; {name} -= {step}", b.pick(&[">", "!="])), [high, low], -1),
    };
    let (row, unroll) =
        (pointer(b, true)?, b.pick(&["#pragma unroll 1\n", "#pragma unroll 2\n", "#pragma unroll 4\n"]));
    let body = b.in_block(|b| {
        b.enter_loop(((end - first) / step) as usize)?;
        b.scope.uniformity = Uniformity::Thread;
        let (own, distances) = (Local::mutable(format!("{name}[{cell}]"), ty), Some((first..=end).collect()));
        b.scope.locals.extend([
            Local { values: distances, ..Local::new(format!("(long long)({name} - {start})"), Ty::I64) },
            own.clone(),
        ]);
        let value = b.value(1);
        let step = update(b, Node::text(Role::Fixed, own.text), ty, value);
        Some(Node::list(Role::Body, [vec![step], b.statements(0..=1)].concat()))
    })?;
    let template = format!("{ty}* const {start} = $;\n$for ({ty}* {name} = {start} + @; {head}) {{\n$}}\n");
    let children = [row, b.perhaps(40, unroll)].into_iter().chain(bounds).chain([body]);
    Some(Node::statement(&template, children).defining(&start).defining(&name))
}

/// Loads several elements at once, and stores some of them elsewhere.
pub fn vector(b: &mut Builder) -> Option<Node> {
    let (name, ty) = (b.name("w"), element_type(b)?);
    let count = if ty.bytes() == 8 { 2 } else { b.pick(&[2, 4, 4]) };
    let (vector, members) =
        (format!("{}{count}", VECTORS.iter().find(|it| it.0 == ty)?.1), &["x", "y", "z", "w"][..count]);
    let from = [pointer(b, false)?, b.index_within(0, LENGTH / count)];
    let load = Node::definition(&name, &format!("{vector} {name} = ((const {vector}*)@)[$];\n"), from);
    let to = [pointer(b, true)?, b.index_within(0, LENGTH / count)];
    b.scope.locals.extend(members.iter().map(|it| Local::mutable(format!("{name}.{it}"), ty)));
    let (changed, value) = (Node::text(Role::Fixed, format!("{name}.{}", b.pick(members))), b.value(1));
    let (change, store) =
        (update(b, changed, ty, value), Node::statement(&format!("(({vector}*)@)[$] = {name};\n"), to));
    Some(Node::list(Role::Fixed, [load, change, store]))
}

/// Reads or writes a part of a row that need not be one of its elements.
pub fn bytes(b: &mut Builder) -> Option<Node> {
    let (name, ty, size) =
        (b.name("v"), b.pick(&[Ty::U8, Ty::I16, Ty::U32, Ty::U64]), LENGTH * element_type(b)?.bytes());
    let (count, choice) = (b.rng.usize(1..=ty.bytes()).max(b.rng.usize(1..=ty.bytes())), b.rng.u32(..4));
    let place = [pointer(b, choice > 0)?, b.index_within(0, size + 1 - count)];
    let (template, value) = match choice {
        0 => (format!("{ty} {name} = 0;\nmemcpy(&{name}, (const unsigned char*)@ + @, {count});\n$"), None),
        1 => (format!("{ty} {name} = $;\nmemcpy((unsigned char*)@ + @, &{name}, {count});\n"), Some(b.value(1))),
        2 => (
            format!("const unsigned char {name} = $;\nmemset((unsigned char*)@ + @, {name}, {count});\n"),
            Some(b.value(1)),
        ),
        _ => (format!("const unsigned char {name} = $;\n((unsigned char*)@)[$] ^= {name};\n"), Some(b.value(1))),
    };
    let result = if choice == 0 { Some(shown(b, Local::new(&name, ty).node())?) } else { None };
    Some(Node::statement(&template, value.into_iter().chain(place).chain(result)).defining(&name))
}

/// The call of one of the first so many atomics, if the type has it.
fn atomic(b: &mut Builder, ty: Ty, array: &str, length: usize, choices: usize) -> Option<Node> {
    let choice = b.rng.usize(..choices);
    let is_there = match ty {
        Ty::U32 => true,
        Ty::I32 => choice < 9,
        Ty::U64 => choice < 9 && ATOMICS[choice] != "Sub",
        _ => ty == Ty::I64 && matches!(ATOMICS[choice], "Min" | "Max"),
    };
    let count = is_there.then_some(1 + usize::from(ATOMICS[choice] == "CAS"))?;
    let children = [vec![b.index_within(0, length)], (0..count).map(|_| b.value_of(ty, 1)).collect()].concat();
    Some(Node::new(Role::Fixed, &format!("atomic{}(&{array}[$]{})", ATOMICS[choice], ", @".repeat(count)), children))
}

/// An atomic on an element that no other thread uses, so that its result is known.
pub fn own_atomic(b: &mut Builder) -> Option<Node> {
    let (name, ty, row) = (b.name("v"), element_type(b)?, rows::named(b, &[ATOMIC])?);
    let call = atomic(b, ty, &row, LENGTH, ATOMICS.len())?;
    if b.chance(50) {
        return Some(Node::statement("$;\n", [call]));
    }
    let result = shown(b, Local::new(&name, ty).node())?;
    Some(Node::statement(&format!("const {ty} {name} = $;\n$"), [call, result]).defining(&name))
}

/// An atomic on an array that all threads use, and for nothing else.
pub fn common_atomic(b: &mut Builder) -> Option<Node> {
    let (name, ty) =
        (b.scope.is_in_kernel.then(|| b.name("a"))?, b.pick(&[Ty::I32, Ty::U32, Ty::U32, Ty::U64, Ty::I64]));
    let array = b.array(name, ty, 4, false);
    let name = b.pointer_to(array, 0, 0);
    Some(Node::statement("$;\n", [atomic(b, ty, &name, 4, 7)?]))
}

/// A function that is given two rows. Its parameters may be `__restrict__` where those are not the same.
pub fn call(b: &mut Builder) -> Option<Node> {
    let ([name, to, from, number], ty) = (["f", "p", "p", "n"].map(|it| b.name(it)), element_type(b)?);
    let (first, second) = (rows::named(b, &[PRIVATE, ATOMIC])?, rows::named(b, &[PRIVATE, ATOMIC, READ_ONLY])?);
    let are_apart = first != second && b.scope.is_in_kernel && b.chance(50);
    let arguments = match are_apart {
        true => [first, second].map(|it| Node::text(Role::Fixed, it)),
        false => [pointer(b, true)?, pointer(b, false)?],
    };
    let (count_type, count) = (b.pick(&[Ty::I32, Ty::U32, Ty::I16, Ty::I64]), b.may_nest().map(|()| b.rng.i128(0..4))?);
    let known = Local { values: Some(vec![count]), ..Local::new(&number, count_type) };
    let body = b.in_function(vec![known], |b| {
        rows::put_in_scope(b, PRIVATE, &to, ty);
        rows::put_in_scope(b, READ_ONLY, &from, ty);
        Node::list(Role::Fixed, [Vec::from_iter(write(b)), b.statements(1..=3)].concat())
    });
    let [restrict, other] = [(); 2].map(|()| b.perhaps(if are_apart { 80 } else { 0 }, "__restrict__ "));
    let template =
        format!("__device__ $void {name}({ty}* ${to}, const {ty}* ${from}, {count_type} {number}) {{\n$}}\n");
    let function = Node::definition(&name, &template, [b.perhaps(50, "__noinline__ "), restrict, other, body]);
    b.definitions.push(function);
    Some(Node::statement(
        &format!("{name}($, $, $);\n"),
        arguments.into_iter().chain([given(b, count_type, count, 60)]),
    ))
}
