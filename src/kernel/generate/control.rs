//! The statements that every family may have: variables, stores, branches, loops and switches.

use super::Maker;
use super::builder::{Builder, INTEGERS, Local, Uniformity};
use crate::kernel::node::{Node, Role, literal};
use crate::number::{Ty, Value};
use std::collections::BTreeSet;

const MOST_ROUNDS: usize = 20;

/// Each with its chance of being in a kernel, in percent.
pub const MAKERS: [(u32, Maker); 7] =
    [(100, assignment), (60, declaration), (100, store), (60, branch), (70, counted_loop), (30, sum), (15, switch)];

pub fn declaration(b: &mut Builder) -> Option<Node> {
    let (name, ty, uniformity) = (b.name("v"), b.pick(&INTEGERS), b.some_uniformity());
    let node = Node::definition(&name, &format!("{ty} {name} = $;\n"), [b.uniform_value(uniformity, 2)]);
    b.scope.locals.push(Local { uniformity, ..Local::mutable(name, ty) });
    Some(node)
}

/// A variable that the code here may change without making it less uniform than it is.
pub fn assignable(b: &mut Builder) -> Option<Local> {
    let here = b.scope.uniformity;
    b.local(|it| it.is_mutable && it.uniformity >= here)
}

/// One of the operators that give an integer of this type a defined value. The operand must then be unsigned.
pub fn update(b: &mut Builder, place: Node, ty: Ty, value: Node) -> Node {
    let unsigned = if ty.bytes().max(value.ty().bytes()) == 8 { Ty::U64 } else { Ty::U32 };
    match b.pick(&["=", "=", "^=", "+=", "+=", "-=", "|="]) {
        operator @ ("+=" | "-=") => Node::statement(&format!("$ {operator} @;\n"), [place, value.cast(unsigned)]),
        operator => Node::statement(&format!("$ {operator} $;\n"), [place, value]),
    }
}

pub fn assignment(b: &mut Builder) -> Option<Node> {
    let Local { text, ty, uniformity, .. } = assignable(b)?;
    let value = b.uniform_value(uniformity, 2);
    Some(update(b, Node::text(Role::Fixed, text), ty, value))
}

pub fn store(b: &mut Builder) -> Option<Node> {
    let value = b.scope.is_in_kernel.then(|| b.value(2))?;
    Some(b.store(value))
}

pub fn branch(b: &mut Builder) -> Option<Node> {
    let uniformity = b.may_nest().map(|()| b.some_uniformity())?;
    let (condition, then) = (b.condition(uniformity, 1), b.block(uniformity, 1..=3));
    if b.chance(60) {
        return Some(Node::statement("if ($) {\n$}\n", [condition, then]));
    }
    Some(Node::statement("if ($) {\n$} else {\n$}\n", [condition, then, b.block(uniformity, 1..=2)]))
}

/// Few cases or many, dense or sparse. Some fall through.
pub fn switch(b: &mut Builder) -> Option<Node> {
    let uniformity = b.may_nest().map(|()| b.some_uniformity())?;
    let (count, first, stride) =
        (b.pick(&[3, 5, 9, 17, 40]), b.pick(&[0, 0, 1, -4, 250, -130]), b.pick(&[1, 1, 1, 2, 8, 1000]));
    let (selector, ty) = (b.uniform_value(uniformity, 1), b.pick(&[Ty::I32, Ty::I32, Ty::I64]));
    let case = |number: i32| {
        let label = if number == count { "default".into() } else { format!("case {}", first + number * stride) };
        let body = b.in_block(|b| {
            b.scope.depth += 2 * usize::from(count > 5);
            b.block(uniformity, 1..=1)
        });
        Node::statement(
            &format!("{label}: {{\n$$}}\n"),
            [Node { role: Role::Fixed, ..body }, b.perhaps(80, "break;\n")],
        )
    };
    let cases = Node::list(Role::Fixed, (0..=count).map(case));
    let template = format!("switch (({ty})(@ % {}u) * {stride} + {first}) {{\n$}}\n", count + 2);
    Some(Node::statement(&template, [selector.cast(Ty::U32), cases]))
}

/// The first line of a loop, with its counter.
pub struct LoopHead {
    /// It ends with the brace that opens the body.
    pub line: Node,
    pub counter: Local,
}

/// The values that a counter takes, if the loop ends soon and no step overflows.
fn rounds(ty: Ty, start: i128, step: i128, goes_on: impl Fn(i128) -> bool) -> Option<Vec<i128>> {
    let (mut values, mut counter) = (Vec::new(), start);
    while goes_on(counter) {
        values.push(counter);
        let overflows = ty.bytes() >= 4 && ty.is_signed_integer() && !ty.holds(counter + step);
        counter = Value::from_bits(ty, (counter + step) as u128).rank();
        if overflows || values.len() > MOST_ROUNDS {
            return None;
        }
    }
    Some(values)
}

/// A literal, or a new parameter with that value.
pub fn given(b: &mut Builder, ty: Ty, number: i128, parameter_percent: u32) -> Node {
    let text = literal(ty, number);
    let is_parameter = b.scope.is_in_kernel && b.chance(parameter_percent);
    if is_parameter {
        Node::text(Role::Replaceable(text), b.scalar(ty, number).text)
    } else {
        Node::text(Role::Fixed, text)
    }
}

/// A counter of 8 to 64 bits that counts either way, and may wrap. Where threads may part, their counts may differ.
pub fn loop_head(b: &mut Builder, uniformity: Uniformity) -> Option<LoopHead> {
    let (name, ty, step) = (b.name("i"), b.pick(&INTEGERS), b.pick(&[1, 1, 1, 1, -1, -1, 2, -2, 3, 4, -3]));
    let (count, wrap) =
        (b.pick(&[1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9]), |number: i128| Value::from_bits(ty, number as u128).rank());
    let start = match b.rng.u32(..10) {
        0..4 if step > 0 => 0,
        0..4 => wrap(-count * step),
        4..7 => wrap(b.number(ty) - b.rng.i128(0..=count) * step),
        _ => wrap(b.rng.i128(-8..8)),
    };
    let (end, comparison) =
        (wrap(start + count * step), b.pick(&if step > 0 { ["<", "<", "<=", "!="] } else { [">", ">", ">=", "!="] }));
    let spread = if uniformity == Uniformity::Thread && comparison != "!=" && b.chance(40) { 3 } else { 0 };
    let mut values = BTreeSet::new();
    for limit in (0..=spread).map(|it| end ^ it) {
        let goes_on = |it: i128| match comparison {
            "<" => it < limit,
            "<=" => it <= limit,
            ">" => it > limit,
            ">=" => it >= limit,
            _ => it != limit,
        };
        values.extend(rounds(ty, start, step, goes_on)?);
    }
    values.first()?;
    let (start, mut limit) = (given(b, ty, start, 35), given(b, ty, end, 60));
    if spread > 0 {
        limit = Node::new(Role::Fixed, &format!("($ ^ (int)(@ & {spread}))"), [limit, b.value(1)]);
    }
    let advance = match step {
        1 => format!("{name}++"),
        -1 => format!("{name}--"),
        _ => format!("{name} {}= {}", if step > 0 { '+' } else { '-' }, step.abs()),
    };
    let unroll = b.pick(&[
        "#pragma unroll\n",
        "#pragma unroll 1\n",
        "#pragma unroll 2\n",
        "#pragma unroll 3\n",
        "#pragma unroll 4\n",
        "#pragma unroll 8\n",
    ]);
    let template = format!("$for ({ty} {name} = $; {name} {comparison} $; {advance}) {{\n");
    let line = Node::new(Role::Fixed, &template, [b.perhaps(50, unroll), start, limit]).defining(&name);
    Some(LoopHead {
        line,
        counter: Local { uniformity, values: Some(values.into_iter().collect()), ..Local::new(name, ty) },
    })
}

/// A loop around what `write` gives, which may be left early or have a round cut short.
pub fn loop_around(
    b: &mut Builder,
    uniformity: Uniformity,
    write: impl FnOnce(&mut Builder) -> Vec<Node>,
) -> Option<Node> {
    let LoopHead { line, counter } = b.may_nest().and_then(|()| loop_head(b, uniformity))?;
    b.in_block(|b| {
        b.enter_loop(counter.values.as_ref()?.len())?;
        b.scope.uniformity = uniformity;
        b.scope.locals.push(counter);
        let exit = |b: &mut Builder| match b.chance(15) {
            true => Node::statement(b.pick(&["if ($) break;\n", "if ($) continue;\n"]), [b.condition(uniformity, 1)]),
            false => Node::list(Role::Fixed, []),
        };
        let (before, body) = (exit(b), Node::list(Role::Body, write(b)));
        Some(Node::statement("$$$$}\n", [line, before, body, exit(b)]))
    })
}

pub fn counted_loop(b: &mut Builder) -> Option<Node> {
    let uniformity = b.some_uniformity();
    loop_around(b, uniformity, |b| b.statements(1..=3))
}

/// A signed sum of narrow terms over a loop, which is too short for that to overflow.
pub fn sum(b: &mut Builder) -> Option<Node> {
    let (name, ty) = (b.name("sum"), b.pick(&[Ty::I32, Ty::I32, Ty::I64]));
    let narrow: &[Ty] =
        if ty == Ty::I64 { &[Ty::I32, Ty::U32, Ty::I16, Ty::U8] } else { &[Ty::I8, Ty::U8, Ty::I16, Ty::U16] };
    let repeated = loop_around(b, Uniformity::Thread, |b| {
        let (first, other) = (b.pick(narrow), b.pick(narrow));
        let terms = [first, b.pick(&[first, first, other])].map(|own| b.value_of(own, 1));
        let widened = if ty == Ty::I64 { "(long long)" } else { "" };
        let operator =
            b.pick(if terms.iter().all(|it| it.ty().bytes() == 1) { &["+", "-", "*"] } else { &["+", "-", "^"] });
        let step = Node::statement(&format!("{name} {}= {widened}@ {operator} @;\n", b.pick(&["+", "-"])), terms);
        [vec![step], b.statements(0..=1)].concat()
    })?;
    let (start, total) = (Node::definition(&name, &format!("{ty} {name} = 0;\n"), []), Local::new(name, ty));
    let shown = b.scope.is_in_kernel.then(|| b.store(total.node()));
    b.scope.locals.push(total);
    Some(Node::list(Role::Fixed, [start, repeated].into_iter().chain(shown)))
}
