//! The rows of a kernel, and the expressions that point to them.

use super::super::builder::{Builder, Local, Uniformity};
use crate::kernel::node::{Node, Role, literal};
use crate::number::Ty;

/// The elements of a row. It starts at a multiple of 16 bytes.
pub const LENGTH: usize = 16;

/// What a name in scope points to.
pub const READ_ONLY: &str = "a row that is only read";
pub const PRIVATE: &str = "a row that no atomic may use";
pub const ATOMIC: &str = "a row in global or shared memory";
pub const VARIABLE: &str = "any row that may be written";

/// That of the elements of every row in scope.
pub fn element_type(b: &Builder) -> Option<Ty> {
    b.scope.others.first().map(|it| Ty::ALL[it.2])
}

pub fn put_in_scope(b: &mut Builder, what: &'static str, name: &str, ty: Ty) {
    b.scope.others.push((what, name.into(), Ty::ALL.iter().position(|it| *it == ty).unwrap_or(0)));
}

pub fn named(b: &mut Builder, kinds: &[&str]) -> Option<String> {
    let names = Vec::from_iter(b.scope.others.iter().filter(|it| kinds.contains(&it.0)));
    b.rng.choice(names).map(|it| it.1.clone())
}

/// Adds one row, and gives what it is and its name.
fn declare(b: &mut Builder, ty: Ty, space: u32) -> (&'static str, String) {
    let ([array, row], threads) = ([b.name("a"), b.name("p")], b.threads as usize);
    let numbers =
        Vec::from_iter((0..LENGTH).map(|_| literal(ty, b.number(ty)).replace(&format!("({ty})"), ""))).join(", ");
    let mut variable = b.array(array.clone(), ty, LENGTH, false);
    let own_row = |index: &str| format!("{ty}* const {row} = {array} + {index} * {LENGTH};\n");
    match space {
        0..4 if b.blocks * b.threads == 1 => (ATOMIC, b.pointer_to_rows(variable, 60)),
        0..4 => {
            b.pointer_to_rows(variable, 60);
            b.prologue.push(Node::definition(&row, &own_row("id"), []));
            (ATOMIC, row)
        }
        4..7 => {
            variable.is_const = true;
            (READ_ONLY, b.pointer_to(variable, 0, 60))
        }
        7 | 8 => {
            let first = [(); 2].map(|()| b.value_of(ty, 0));
            b.prologue.push(Node::definition(
                &array,
                &format!("alignas(16) {ty} {array}[{LENGTH}] = {{@, @}};\n"),
                first,
            ));
            (PRIVATE, array)
        }
        9 | 10 => {
            let memory = format!("__shared__ __align__(16) {ty} {array}[{}];\n", threads * LENGTH);
            let filling = format!("#pragma unroll 1\nfor (int k = 0; k < {LENGTH}; k++) {row}[k] = k + 1;\n");
            b.prologue.push(Node::definition(&row, &(memory + &own_row("threadIdx.x") + &filling), []));
            (ATOMIC, row)
        }
        11 => {
            let memory = format!("__device__ __align__(16) {ty} {array}[{}];\n", b.blocks as usize * threads * LENGTH);
            b.definitions.push(Node::definition(&array, &memory, []));
            b.prologue.push(Node::definition(&row, &own_row("id"), []));
            (ATOMIC, row)
        }
        12 => {
            let space = b.pick(&["__constant__", "__constant__ const", "__device__ const"]);
            let memory = format!("{space} __align__(16) {ty} {array}[{LENGTH}] = {{{numbers}}};\n");
            b.definitions.push(Node::definition(&array, &memory, []));
            (READ_ONLY, array)
        }
        _ => {
            let (name, (qualifiers, what)) =
                (b.name("Row"), b.pick(&[("", PRIVATE), ("const __grid_constant__ ", READ_ONLY)]));
            b.definitions.push(Node::definition(
                &name,
                &format!("struct alignas(16) {name} {{ {ty} m[{LENGTH}]; }};\n"),
                [],
            ));
            variable.is_const = true;
            b.parameter(Node::text(Role::Fixed, format!("{qualifiers}{name} {array}")), variable, None);
            (what, format!("{array}.m"))
        }
    }
}

/// The first is in global memory, and may be written.
pub fn declare_some(b: &mut Builder, ty: Ty) {
    for number in 0..b.rng.usize(2..5) {
        let space = if number == 0 { 0 } else { b.rng.u32(..14) };
        let (what, name) = declare(b, ty, space);
        put_in_scope(b, what, &name, ty);
    }
}

/// It points to the start of a row, and has no side effects.
pub fn pointer(b: &mut Builder, is_written: bool) -> Option<Node> {
    let (ty, qualifier) = (element_type(b)?, if is_written { "" } else { "const " });
    let role = Role::Sort(if is_written { "pointer" } else { "pointer to const" });
    let kinds = &[READ_ONLY, PRIVATE, ATOMIC, VARIABLE, VARIABLE][usize::from(is_written)..];
    Some(match b.rng.u32(..40) {
        0..5 => {
            let uniformity = b.pick(&[Uniformity::Block, Uniformity::Thread]);
            let condition = b.in_block(|b| {
                b.scope.sources.clear();
                b.condition(uniformity, 0)
            });
            let choices = [condition, pointer(b, is_written)?, pointer(b, is_written)?];
            Node::two_sided(role, "@ ? @ : @", "host::chosen(@ ? @ : @)", choices)
        }
        5 => {
            let (name, inlining) = (b.name("same"), b.perhaps(70, "__noinline__ "));
            let function = format!("__device__ ${qualifier}{ty}* {name}({qualifier}{ty}* p) {{ return p; }}\n");
            b.definitions.push(Node::definition(&name, &function, [inlining]));
            Node::new(role, &format!("{name}($)"), [pointer(b, is_written)?])
        }
        6 => {
            let form = b.pick(&["__builtin_assume_aligned($, 16)", "((size_t)@ & ~(size_t)15)"]);
            Node::new(role, &format!("(({qualifier}{ty}*){form})"), [pointer(b, is_written)?])
        }
        _ => Node::text(role, named(b, kinds)?),
    })
}

pub fn pointer_variable(b: &mut Builder) -> Option<Node> {
    let (name, ty) = (b.name("q"), element_type(b)?);
    let node = Node::definition(&name, &format!("{ty}* {name} = $;\n"), [pointer(b, true)?]);
    put_in_scope(b, VARIABLE, &name, ty);
    Some(node)
}

pub fn pointer_assignment(b: &mut Builder) -> Option<Node> {
    let (Some(name), ty) = (named(b, &[VARIABLE]), element_type(b)?) else { return pointer_variable(b) };
    match named(b, &[VARIABLE]).filter(|other| *other != name) {
        Some(other) => {
            Some(Node::statement(&format!("{{ {ty}* old = {name}; {name} = {other}; {other} = old; }}\n"), []))
        }
        None => Some(Node::statement(&format!("{name} = $;\n"), [pointer(b, true)?])),
    }
}

/// What shows the rows that are no outputs themselves.
pub fn final_stores(b: &mut Builder) -> Vec<Node> {
    let written = Vec::from_iter(b.scope.others.iter().skip(1).filter(|it| it.0 != READ_ONLY).map(|it| it.1.clone()));
    let show = |row: String| {
        let (digest, any) = (b.name("h"), Local::new(format!("{row}[{}]", b.rng.usize(..LENGTH)), element_type(b)?));
        let all = format!(
            "unsigned long long {digest} = 0;\n#pragma unroll 1\nfor (int k = 0; k < {LENGTH}; k++) {digest} = {digest} * 3 + {row}[k];\n$"
        );
        let shown = Node { role: Role::Fixed, ..b.store(Node::text(Role::Fixed, digest)) };
        Some(if b.chance(50) { Node::statement(&all, [shown]) } else { b.store(any.node()) })
    };
    written.into_iter().filter_map(show).collect()
}
