//! The statements that declare, change and copy objects, and those that jump.

use super::classes;
use super::functions::{self, RESULT};
use super::places::{self, CONSTANT, MUTABLE};
use super::types::{self, Type};
use crate::kernel::generate::builder::{Builder, INTEGERS, Local, Uniformity};
use crate::kernel::generate::control;
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// The word in `Scope::others` for a label that comes later.
const LABEL: &str = "label";

/// A new variable, which is put in scope.
pub fn declare(b: &mut Builder, own: &Type, value: Node, role: Role) -> Node {
    let name = b.name("s");
    b.known.stack_bytes += own.bytes();
    b.put_in_scope(MUTABLE, &name, own.clone());
    Node::new(role, &format!("{} = $;\n", own.declare(&name)), [value]).defining(&name)
}

pub fn object(b: &mut Builder) -> Option<Node> {
    let element = types::value(b, 85);
    let own = types::perhaps_array(b, element.clone(), if element.is_scalar() { 80 } else { 15 });
    b.reserve(own.bytes())?;
    let value = match own {
        Type::Array(..) => Node::text(Role::Fixed, "{}"),
        Type::Class(_) if b.chance(50) => places::new_object(b, &own),
        _ => places::expression(b, &own),
    };
    Some(declare(b, &own, value, Role::Definition))
}

/// Each thread has an element of a shared array to itself.
pub fn shared_object(b: &mut Builder) -> Option<Node> {
    let own = Some(types::value(b, 100)).filter(|it| it.is_trivial() && it.bytes() < 300)?;
    let (array, name, class) = (b.name("cells"), b.name("r"), own.name());
    let template = format!("__shared__ {class} {array}[64];\n{class} &{name} = {array}[threadIdx.x] = @;\n");
    let node = Node::definition(&name, &template, [places::expression(b, &own)]);
    b.put_in_scope(MUTABLE, &name, own);
    Some(node)
}

pub fn write(b: &mut Builder) -> Option<Node> {
    let place = b.place(|it| it.is_mutable && it.own.is_scalar())?;
    match place.own {
        Type::Integer(ty) | Type::BitField(ty, _) if ty != Ty::Bool => {
            let (place, value) = (place.node(b), b.value(1));
            Some(control::update(b, place, ty, value))
        }
        Type::Float(ty) if b.chance(40) => {
            Some(Node::statement(&format!("$ += ({ty})@;\n"), [place.node(b), b.value_of(Ty::I8, 0)]))
        }
        Type::Wide(_) => {
            let template = format!("$ {} $;\n", b.pick(&["=", "=", "+=", "-=", "*=", "^="]));
            Some(Node::statement(&template, [place.node(b), places::wide(b, 2)]))
        }
        _ => Some(Node::statement("$ = @;\n", [place.node(b), places::expression(b, &place.own)])),
    }
}

/// Assigns to an object, or to one of its bases, or swaps two.
pub fn copy(b: &mut Builder) -> Option<Node> {
    let whole = b.referent(true, |it| it.class().is_some())?.own;
    let base = b.rng.choice(&whole.class()?.bases).filter(|_| b.chance(40));
    let own = base.map_or(whole.clone(), |it| Type::Class(it.0.clone()));
    let target = b.reserve(own.bytes()).and_then(|()| b.lvalue(&own, true))?;
    if own.is_value() && b.chance(20) {
        let ([left, right, kept], class) = (["r", "r", "s"].map(|it| b.name(it)), own.name());
        let moved = format!("static_cast<{class}&&>({left})");
        let template =
            format!("{class} &{left} = $, &{right} = $, {kept} = {moved};\n{left} = {right};\n{right} = {kept};\n");
        return Some(Node::statement(&template, [target, b.lvalue(&own, true)?]));
    }
    let source = if own.is_value() { places::expression(b, &own) } else { b.lvalue(&own, false)? };
    Some(Node::statement("$ = $;\n", [target, source]))
}

/// A reference or a pointer to an object, to a base, or to one of two.
pub fn reference(b: &mut Builder) -> Option<Node> {
    let (is_mutable, wants_class) = (b.chance(70), b.chance(60));
    let whole = b.referent(is_mutable, |it| !wants_class || it.class().is_some())?.own;
    let base = whole.class().and_then(|it| b.rng.choice(&it.bases)).filter(|_| b.chance(70));
    let (own, name) = (base.map_or(whole.clone(), |it| Type::Class(it.0.clone())), b.name("r"));
    let (target, qualifier) = (b.lvalue(&own, is_mutable)?, if is_mutable { "" } else { "const " });
    let (declarator, address, text) = if b.chance(50) {
        (format!("&{name}"), "", name.clone())
    } else {
        (format!("*{name}"), "&", format!("*{name}"))
    };
    let node = Node::definition(&name, &format!("{qualifier}{} = {address}@;\n", own.declare(&declarator)), [target]);
    b.put_in_scope(if is_mutable { MUTABLE } else { CONSTANT }, &text, own);
    Some(node)
}

/// A pointer to one of two members.
pub fn member_pointer(b: &mut Builder) -> Option<Node> {
    let place = b.place(|it| it.own.class().is_some_and(|it| !it.is_packed && it.bases.iter().all(|it| !it.1)))?;
    let (class, name) = (place.own.class()?, b.name("member"));
    let (first, own) = b.rng.choice(&class.members).filter(|it| it.1.is_value())?;
    let (second, _) = b.rng.choice(Vec::from_iter(class.members.iter().filter(|it| it.1 == *own)))?;
    let (class, text) = (&class.name, format!("(({}).*{name})", place.name()?));
    let change =
        Node::statement(&format!("if ($) {name} = &{class}::{second};\n"), [b.condition(Uniformity::Thread, 0)]);
    b.put_in_scope(if place.is_mutable { MUTABLE } else { CONSTANT }, &text, own.clone());
    Some(Node::definition(&name, &format!("{} {class}::*{name} = &{class}::{first};\n$", own.name()), [change]))
}

/// `memcpy` and `memset`, of whole objects or of some bytes of an array of integers.
pub fn bytes(b: &mut Builder) -> Option<Node> {
    let place =
        b.referent(true, |it| !it.is_scalar() && it.is_trivial() && it.class().is_none_or(|it| !it.is_only_base))?;
    let (own, name, size) = (&place.own, b.name("bytes"), place.own.bytes());
    let (target, source) = (place.node(b), b.reserve(size).and_then(|()| b.referent(false, |it| it == own))?.node(b));
    let has_integers = matches!(own, Type::Array(it, _) if matches!(**it, Type::Integer(ty) if ty != Ty::Bool));
    if !has_integers {
        let copies = format!(
            "{};\nmemcpy(&{name}, &@, sizeof {name});\nmemcpy(&@, &{name}, sizeof {name});\n",
            own.declare(&name)
        );
        let zeroing = format!("memset(&@, 0, sizeof({}));\n", own.declare("").trim_end());
        return Some(if b.chance(70) {
            Node::statement(&copies, [source, target])
        } else {
            Node::statement(&zeroing, [target])
        });
    }
    let count = b.rng.usize(1..=size);
    let [to, from] = [target, source]
        .map(|it| Node::new(Role::Fixed, "(unsigned char*)@ + ($)", [it, places::index(b, size - count + 1)]));
    let length = Node::new(Role::Replaceable(count.to_string()), "1 + ($)", [places::index(b, count)]);
    if b.chance(40) {
        return Some(Node::statement("memset($, @, $);\n", [to, b.value_of(Ty::U8, 0), length]));
    }
    let template = format!("unsigned char {name}[{count}];\nmemcpy({name}, $, {count});\nmemcpy($, {name}, $);\n");
    Some(Node::statement(&template, [from, to, length]))
}

pub fn range_loop(b: &mut Builder) -> Option<Node> {
    let place = b.may_nest().and_then(|()| b.referent(false, |it| matches!(it, Type::Array(_, ..=20))))?;
    let Type::Array(element, _) = &place.own else { return None };
    let (name, array, is_copy) = (b.name("e"), place.node(b), element.is_value() && b.chance(30));
    b.reserve(element.bytes())?;
    let body = b.in_block(|b| {
        (b.scope.is_in_loop, b.scope.depth) = (true, b.scope.depth + 1);
        b.put_in_scope(if place.is_mutable || is_copy { MUTABLE } else { CONSTANT }, &name, (**element).clone());
        Node::list(Role::Body, b.statements(1..=2))
    });
    let template = format!("for (auto{} {name} : $) {{\n$}}\n", if is_copy { "" } else { "&" });
    Some(Node::statement(&template, [array, body]).defining(&name))
}

/// A structured binding of a record or a short array. No lambda may capture its names, so they are not put in scope.
pub fn binding(b: &mut Builder) -> Option<Node> {
    let place = b.referent(false, |it| match it {
        Type::Array(element, length) => element.is_scalar() && *length < 6,
        _ => it.class().is_some_and(|it| it.is_record),
    })?;
    let parts = match &place.own {
        Type::Array(element, length) => vec![(**element).clone(); *length],
        own => own.class()?.members.iter().map(|it| it.1.clone()).collect(),
    };
    let (names, target) = (Vec::from_iter(parts.iter().map(|_| b.name("e"))), control::assignable(b)?.text);
    let scalars = names.iter().zip(&parts).filter(|it| it.1.is_scalar());
    let digest = places::digest(scalars.map(|(name, own)| places::integer(Node::text(Role::Fixed, name), own)))?;
    b.reserve(place.own.bytes())?;
    let template = format!("auto{} [{}] = $;\n${target} ^= $;\n", b.pick(&["", "&"]), names.join(", "));
    Some(Node::statement(&template, [place.node(b), Node::list(Role::Fixed, write(b)), digest]))
}

/// A union whose members are active in turn. Each is assigned whole, and is in scope only until the next is.
pub fn changing_union(b: &mut Builder) -> Option<Node> {
    let (name, (members, declarations)) = (b.may_nest().map(|()| b.name("u"))?, classes::alternatives(b));
    b.reserve(members.iter().map(|it| 2 * it.1.bytes()).sum())?;
    let turn = |(member, own): &(String, Type)| {
        b.in_block(|b| {
            let (text, value) = (format!("{name}.{member}"), own.is_value().then(|| places::expression(b, own))?);
            b.put_in_scope(MUTABLE, &text, own.clone());
            Some(Node::statement(
                &format!("{text} = @;\n{{\n$}}\n"),
                [value, Node::list(Role::Fixed, b.statements(1..=2))],
            ))
        })
    };
    let turns = Node::list(Role::Fixed, members.iter().filter_map(turn));
    Some(Node::statement(&format!("union {{$ }} {name};\n$"), [declarations, turns]))
}

/// A block with objects whose destructors change a variable, however the block is left.
pub fn guard(b: &mut Builder) -> Option<Node> {
    let Local { text, ty, .. } = b.may_nest().and_then(|()| control::assignable(b))?;
    let (class, name, step) = (b.name("Guard"), b.name("guard"), b.pick(&INTEGERS));
    let template = format!(
        "struct {class} {{\n{ty} &total; {step} step;\n__device__ $~{class}() {{ total = total * 3ull + step; }}\n}};\n"
    );
    let definition = Node::definition(&class, &template, [b.perhaps(30, "__noinline__ ")]);
    b.definitions.push(definition);
    let mut one = || Node::new(Role::Fixed, &format!("{{{text}, @}}"), [b.value_of(step, 0)]);
    let (first, second) = (one(), one());
    let objects = match b.chance(30) {
        true => Node::statement(&format!("{class} {name}[] = {{$$}};\n"), [first, Node::statement(", $", [second])]),
        false => Node::statement(&format!("{class} {name}$;\n"), [first]),
    };
    Some(Node::statement("{\n$$}\n", [objects, b.block(Uniformity::Thread, 1..=3)]))
}

/// A loop of labels, which may be entered in its middle and left from any depth.
pub fn jumps(b: &mut Builder) -> Option<Node> {
    let [counter, top, middle, end] = b.may_nest().map(|()| ["i", "top", "middle", "end"].map(|it| b.name(it)))?;
    let jump = |b: &mut Builder, label: &str| {
        Node::statement(&format!("if ($) goto {label};\n"), [b.condition(Uniformity::Thread, 0)])
    };
    let label = |name: &str| Node::definition(name, &format!("{name}:;\n"), []);
    let entry = jump(b, &middle);
    let [first, second] = [(); 2].map(|()| {
        b.in_block(|b| {
            b.scope.is_in_loop = true;
            b.scope.locals.push(Local::new(&counter, Ty::I32));
            b.scope.others.push((LABEL, end.clone(), 0));
            Node::statement("{\n$}\n", [Node::list(Role::Fixed, b.statements(1..=2))])
        })
    });
    let back = Node::statement(&format!("if (++{counter} < {}) goto {top};\n", b.rng.u32(2..6)), []);
    let start = Node::definition(&counter, &format!("int {counter} = 0;\n"), []);
    let parts = [start, entry, label(&top), first, jump(b, &end), label(&middle), second, back, label(&end)];
    Some(Node::list(Role::Optional, parts))
}

/// A `return` or a `goto` under a condition.
pub fn early_exit(b: &mut Builder) -> Option<Node> {
    let exits = Vec::from_iter(b.scope.others.iter().filter(|it| [LABEL, RESULT].contains(&it.0)).cloned());
    let exit = match b.rng.choice(exits)? {
        (LABEL, label, _) => Node::text(Role::Fixed, format!("goto {label};\n")),
        (_, _, result) => {
            let result = b.known.types[result].clone();
            functions::leave(&result, places::expression(b, &result), false)
        }
    };
    Some(Node::statement("if ($) $", [b.condition(Uniformity::Thread, 0), exit]))
}
