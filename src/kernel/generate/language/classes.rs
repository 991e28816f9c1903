//! The definitions of classes and unions.

use super::functions::{self, Function};
use super::places::{self, CONSTANT, MUTABLE};
use super::types::{self, Class, Initialiser, Type};
use super::{Feature, statements};
use crate::kernel::generate::Maker;
use crate::kernel::generate::builder::{Builder, INTEGERS, Local};
use crate::kernel::generate::control;
use crate::kernel::node::{Node, Role, literal};
use crate::number::Ty;
use std::rc::Rc;

/// A class gets no further members once it is about so large.
const FULL_BYTES: usize = 120;

/// Defines a class of which there may be whole objects.
pub fn define(b: &mut Builder) -> Rc<Class> {
    let has_virtual_bases = b.uses(Feature::VirtualBases, 80);
    let initialiser = match () {
        // NVIDIA's front end gets nearly every such class wrong.
        () if has_virtual_bases && b.chance(8) => Initialiser::Defaults,
        () if b.uses(Feature::Constructors, 30) || (has_virtual_bases && b.chance(40)) => Initialiser::ConstructorList,
        () if !has_virtual_bases && (b.uses(Feature::Constructors, 85) || b.chance(8)) => Initialiser::Defaults,
        () => Initialiser::Braces,
    };
    let levels =
        if has_virtual_bases || b.uses(Feature::Bases, 80) || b.uses(Feature::VirtualMethods, 80) { 2 } else { 0 };
    let extended = b.known.classes.iter().rfind(|it| it.methods.iter().any(|it| it.is_virtual)).cloned();
    let (class, node) = match extended {
        Some(base) if b.chance(70) => derived(b, base.initialiser, vec![(base, false)], None, false),
        _ if levels == 0 && b.uses(Feature::Unions, 50) => union(b),
        _ if has_virtual_bases && b.chance(40) => diamond(b, initialiser),
        _ => hierarchy(b, initialiser, levels, has_virtual_bases, false),
    };
    b.definitions.push(Node { role: Role::Definition, ..node });
    b.known.classes.push(class.clone());
    class
}

/// A class with at most so many levels of new bases.
fn hierarchy(
    b: &mut Builder,
    initialiser: Initialiser,
    levels: usize,
    has_virtual_bases: bool,
    is_only_base: bool,
) -> (Rc<Class>, Node) {
    let count = if levels == 0 || (is_only_base && b.chance(70)) { 0 } else { b.pick(&[1, 1, 2]) };
    let base = |_| {
        let (class, node) = hierarchy(b, initialiser, levels - 1, has_virtual_bases, true);
        ((class, has_virtual_bases && b.chance(70)), node)
    };
    let (bases, nodes): (Vec<_>, Vec<_>) = (0..count).map(base).unzip();
    derived(b, initialiser, bases, Some(nodes), is_only_base)
}

fn diamond(b: &mut Builder, initialiser: Initialiser) -> (Rc<Class>, Node) {
    let (top, top_node) = hierarchy(b, initialiser, 0, false, true);
    // Only one side overrides methods, so that each has one final overrider.
    let without_methods = Rc::new(Class { methods: Vec::new(), ..(*top).clone() });
    let mut tops = [top, without_methods];
    b.rng.shuffle(&mut tops);
    let [left, right] = tops.map(|top| derived(b, initialiser, vec![(top, true)], None, true));
    derived(b, initialiser, vec![(left.0, false), (right.0, false)], Some(vec![top_node, left.1, right.1]), false)
}

fn member_type(b: &mut Builder, may_be_bit_field: bool, is_packed: bool) -> Type {
    if may_be_bit_field && b.uses(Feature::BitFields, 60) {
        let ty = b.pick(&INTEGERS);
        return Type::BitField(ty, b.rng.u32(1..ty.width()));
    }
    let nested = b.rng.choice(&b.known.classes).filter(|it| it.bytes < FULL_BYTES && !is_packed).cloned();
    let element = nested.filter(|_| b.chance(35)).map_or_else(|| types::scalar(b), Type::Class);
    types::perhaps_array(b, element, 35)
}

/// Bases whose definitions are given stand in the class's own node, so that shrinking can remove them with the clause.
fn derived(
    b: &mut Builder,
    initialiser: Initialiser,
    bases: Vec<(Rc<Class>, bool)>,
    definitions: Option<Vec<Node>>,
    is_only_base: bool,
) -> (Rc<Class>, Node) {
    let name = b.name("S");
    let mut class = Class { name: name.clone(), initialiser, is_only_base, bytes: 8, ..Class::default() };
    let mut clause = Vec::new();
    for (base, is_virtual) in &bases {
        class.members.extend(Vec::from_iter(base.members.iter().filter(|it| !class.members.contains(it)).cloned()));
        class.methods.extend(base.methods.iter().cloned());
        class.bases.extend(base.bases.iter().map(|it| (it.0.clone(), it.1 || *is_virtual)));
        class.bases.push((base.clone(), *is_virtual));
        class.bytes += base.bytes;
        let keyword = if definitions.is_some() { Role::Optional } else { Role::Fixed };
        let template = format!("{} ${}", if clause.is_empty() { " :" } else { "," }, base.name);
        clause.push(Node::new(
            Role::Fixed,
            &template,
            [Node::text(keyword, if *is_virtual { "virtual " } else { "" })],
        ));
    }
    let is_alone = bases.is_empty() && !is_only_base;
    class.is_packed = is_alone && initialiser == Initialiser::Braces && b.uses(Feature::Layouts, 35);
    let alignment = b.pick(&[16, 16, 32, 64]);
    let attribute = match () {
        () if class.is_packed => "__attribute__((packed)) ".into(),
        () if b.uses(Feature::Layouts, 50) => format!("__align__({alignment}) "),
        () => String::new(),
    };
    class.bytes += if attribute.contains("align") { alignment } else { 0 };
    let (inherited, count) =
        (class.members.len(), if is_alone { b.pick(&[1, 2, 2, 3, 3, 4, 6]) } else { b.rng.usize(..3) });
    let mut parts = Vec::new();
    for index in 0..count {
        if index > 0 && class.bytes > FULL_BYTES {
            break;
        }
        let (name, own) = (b.name("m"), member_type(b, initialiser != Initialiser::Defaults, class.is_packed));
        let default = match &own {
            _ if initialiser != Initialiser::Defaults => String::new(),
            &Type::Integer(ty) if ty != Ty::Bool => format!(" = {}", literal(ty, b.number(ty))),
            _ => "{}".into(),
        };
        parts.push(Node::text(Role::Optional, format!(" {}{default};", own.declare(&name))).defining(&name));
        class.bytes += own.bytes().next_multiple_of(4);
        class.members.push((name, own));
    }
    let functions = [constructors(b, &mut class, inherited), methods(b, &mut class)].concat();
    class.is_trivial = initialiser == Initialiser::Braces
        && class.members.iter().all(|it| it.1.is_trivial())
        && class.bases.iter().all(|it| !it.1)
        && class.methods.iter().all(|it| !it.is_virtual);
    let (is_removable, attribute) = (definitions.is_some() && !bases.is_empty(), Node::text(Role::Optional, attribute));
    let role = if is_removable { Role::Replaceable(format!("struct {name}")) } else { Role::Fixed };
    let [definitions, clause, members] =
        [definitions.unwrap_or_default(), clause, parts].map(|it| Node::list(Role::Fixed, it));
    let head = Node::new(role, &format!("$struct ${name}$"), [definitions, attribute, clause]);
    let template = if functions.is_empty() { "$ {$ $};\n" } else { "$ {\n$\n$};\n" };
    (
        Rc::new(class),
        Node::new(Role::Fixed, template, [head, members, Node::list(Role::Fixed, functions)]).defining(&name),
    )
}

/// Code within a class, which calls nothing, as the class is not whole yet.
fn in_member<T>(b: &mut Builder, class: &Class, access: &'static str, write: impl FnOnce(&mut Builder) -> T) -> T {
    b.in_function(Vec::new(), |b| {
        let makers: [Maker; 5] =
            [statements::write, statements::write, statements::write, control::branch, control::counted_loop];
        (b.scope.makers, b.scope.sources, b.scope.depth) = (makers.into(), vec![places::read as Maker], 2);
        b.put_in_scope(access, "*this", Type::Class(Rc::new(class.clone())));
        write(b)
    })
}

/// A constructor that copies or moves changes only the new object.
fn constructors(b: &mut Builder, class: &mut Class, inherited: usize) -> Vec<Node> {
    let has_list = class.initialiser == Initialiser::ConstructorList;
    if !has_list && (class.initialiser == Initialiser::Braces || !b.uses(Feature::Constructors, 80)) {
        return Vec::new();
    }
    let (name, seed) = (class.name.clone(), b.name("p"));
    let entry = |(index, (member, own)): (usize, &(String, Type))| {
        let value = if matches!(own, Type::Integer(_) | Type::BitField(..)) {
            format!("{seed} ^ {}", index + 5)
        } else {
            String::new()
        };
        let template = format!("{} {member}($)", if index == 0 { " :" } else { "," });
        Node::new(Role::Fixed, &template, [Node::text(Role::Optional, value)])
    };
    let list = Node::list(Role::Fixed, class.members[inherited..].iter().enumerate().filter(|_| has_list).map(entry));
    let body = in_member(b, class, MUTABLE, |b| {
        b.scope.locals.push(Local::new(&seed, Ty::I32));
        Node::list(Role::Fixed, b.statements(usize::from(!has_list)..=1))
    });
    let mut copying = |percent, parameter: &str, rest: &str| {
        let other = b.name("o");
        let body = in_member(b, class, MUTABLE, |b| {
            b.put_in_scope(CONSTANT, &other, Type::Class(Rc::new(class.clone())));
            Node::list(Role::Fixed, b.statements(1..=2))
        });
        let node = Node::statement(&format!("__device__ {name}({parameter} {other}) {{\n$}}\n{rest}"), [body]);
        Some(node).filter(|_| !has_list && b.chance(percent))
    };
    let assignment = format!("{name}& operator=(const {name}&) = default;\n");
    let moving = copying(30, &format!("{name}&&"), &assignment);
    let copies = copying(50, &format!("const {name}&"), "")
        .map(|it| Node::list(Role::Optional, [Node { role: Role::Fixed, ..it }].into_iter().chain(moving)));
    let children = [
        b.perhaps(25, "__noinline__ "),
        Node::definition(&seed, &format!("int {seed} = 3"), []),
        list,
        body,
        Node::list(Role::Fixed, copies),
    ];
    class.seed = Some(seed);
    let role = if has_list { Role::Fixed } else { Role::Optional };
    let destructor = b.perhaps(25, &format!("__device__ ~{name}() {{}}\n"));
    vec![Node::new(role, &format!("__device__ ${name}($)$ {{\n$}}\n$"), children), destructor]
}

fn methods(b: &mut Builder, class: &mut Class) -> Vec<Node> {
    let inherited = class.methods.iter().filter(|it| it.is_virtual && b.chance(65));
    let mut own = Vec::from_iter(inherited.map(|it| (it.clone(), false)));
    let is_virtual =
        !class.is_packed && b.uses(Feature::VirtualMethods, if class.methods.is_empty() { 85 } else { 15 });
    if is_virtual || b.uses(Feature::Methods, 60) {
        own.push((Rc::new(Function { is_virtual, ..functions::method_signature(b) }), true));
    }
    let define = |(method, is_new): (Rc<Function>, bool)| {
        let access = if method.is_pure { CONSTANT } else { MUTABLE };
        let (parameters, body) = in_member(b, class, access, |b| functions::parameters_and_body(b, &method));
        let keyword = Node::text(Role::Optional, if is_new && method.is_virtual { "virtual " } else { "" });
        let (name, qualifier) = (&method.name, if method.is_pure { " const" } else { "" });
        let template = format!("__device__ $${} {name}($){qualifier} {{\n$}}\n", method.result_name());
        let node = Node::statement(&template, [b.perhaps(30, "__noinline__ "), keyword, parameters, body]);
        class.methods.extend(is_new.then(|| method.clone()));
        if is_new { node.defining(name) } else { node }
    };
    own.into_iter().map(define).collect()
}

/// Some members that a union may have, and their declarations.
pub fn alternatives(b: &mut Builder) -> (Vec<(String, Type)>, Node) {
    let member = |b: &mut Builder| {
        let own = Some(member_type(b, false, false)).filter(Type::is_trivial);
        (b.name("m"), own.unwrap_or_else(|| types::scalar(b)))
    };
    let members = Vec::from_iter((0..b.rng.usize(2..4)).map(|_| member(b)));
    let declaration =
        |(name, own): &(String, Type)| Node::text(Role::Optional, format!(" {};", own.declare(name))).defining(name);
    let declarations = Node::list(Role::Fixed, members.iter().map(declaration));
    (members, declarations)
}

/// One member is active for as long as an object lasts. The others only shape the type.
fn union(b: &mut Builder) -> (Rc<Class>, Node) {
    let (name, (members, declarations)) = (b.name("U"), alternatives(b));
    let (active, bytes) = (b.rng.usize(..members.len()), members.iter().map(|it| it.1.bytes() + 8).max().unwrap_or(0));
    let constructor =
        if active > 0 { format!(" __device__ {name}() : {}() {{}}", members[active].0) } else { String::new() };
    let node = Node::new(Role::Fixed, &format!("union {name} {{${constructor} }};\n"), [declarations]).defining(&name);
    (
        Rc::new(Class {
            name,
            members: vec![members[active].clone()],
            is_trivial: active == 0,
            bytes,
            ..Class::default()
        }),
        node,
    )
}

/// Defines a struct of integers without padding, whose size is then exact.
pub fn record(b: &mut Builder) -> Rc<Class> {
    let (name, mut members, mut bytes, mut alignment) = (b.name("S"), Vec::new(), 0, 1);
    let count = b.rng.usize(1..5);
    while members.len() < count || bytes % alignment != 0 {
        let ty = b.pick(&INTEGERS);
        let own = match members.len() < count && bytes < FULL_BYTES {
            true if bytes % ty.bytes() != 0 => continue,
            true => types::perhaps_array(b, Type::Integer(ty), 50),
            false if bytes % alignment == 0 => break,
            false => Type::Array(Box::new(Type::Integer(Ty::U8)), alignment - bytes % alignment),
        };
        alignment = alignment.max(if own.name() == ty.to_string() { ty.bytes() } else { 1 });
        bytes += own.bytes();
        members.push((b.name("m"), own));
    }
    let text = String::from_iter(members.iter().map(|(name, own)| format!(" {};", own.declare(name))));
    let is_aligned = bytes % 16 == 0 && !b.uses(Feature::VirtualBases, 100);
    let attribute = b.perhaps(50 * u32::from(is_aligned), "alignas(16) ");
    b.definitions.push(Node::definition(&name, &format!("struct ${name} {{{text} }};\n"), [attribute]));
    let class = Rc::new(Class { name, members, bytes, is_trivial: true, is_record: true, ..Class::default() });
    b.known.classes.push(class.clone());
    class
}

/// It adds a parameter, and no statement.
pub fn by_value_parameter(b: &mut Builder) -> Option<Node> {
    let (class, name, is_constant) = (record(b), b.name("x"), b.chance(50));
    b.reserve(class.bytes)?;
    let template = format!("{}${} {name}", if is_constant { "const " } else { "" }, class.name);
    let declaration = Node::new(Role::Fixed, &template, [b.perhaps(70 * u32::from(is_constant), "__grid_constant__ ")]);
    let variable = b.array(name.clone(), Ty::U8, class.bytes, true);
    b.parameter(declaration, variable, None);
    b.put_in_scope(if is_constant { CONSTANT } else { MUTABLE }, &name, Type::Class(class));
    None
}

/// Constant integers or records, which stand before the kernel or in it.
pub fn table(b: &mut Builder) -> Option<Node> {
    let element = if b.chance(50) { Type::Class(record(b)) } else { Type::Integer(b.pick(&INTEGERS)) };
    let (name, length) = (b.name("table"), b.rng.usize(2..if element.is_scalar() { 12 } else { 4 }));
    let count = (length * element.class().map_or(1, |it| it.members.len())).min(12);
    let values = Vec::from_iter((0..count).map(|_| b.rng.u32(..128).to_string())).join(", ");
    let (own, is_local) = (Type::Array(Box::new(element), length), b.chance(40));
    let local = ["static const", "static constexpr", "constexpr", "const"];
    let storage = b.pick(&if is_local {
        local
    } else {
        ["__constant__", "__device__ const", "__device__", "__device__ constexpr"]
    });
    let node = Node::definition(&name, &format!("{storage} {} = {{{values}}};\n", own.declare(&name)), []);
    b.reserve(own.bytes())?;
    b.put_in_scope(CONSTANT, &name, own);
    if is_local {
        return Some(node);
    }
    b.definitions.push(node);
    b.known.tables.extend(b.scope.others.last().cloned());
    None
}
