//! Functions, methods and lambdas, and their calls.
//!
//! A parameter is a definition, and so is each argument for it, under the parameter's name. Once the body has no use for
//! it, they all go. The first stays, as it has no comma.

use super::places::{self, CONSTANT, MUTABLE, Place};
use super::types::{self, Type};
use super::{Feature, statements};
use crate::kernel::generate::builder::{Builder, Local};
use crate::kernel::generate::control;
use crate::kernel::node::{Node, Role};
use crate::number::Ty;
use std::rc::Rc;

/// The words in `Scope::others` for a lambda or a pointer that can be called, and for the type that `return` takes.
const CALLABLE: &str = "callable";
pub const RESULT: &str = "result";
/// What a call takes of the stack, without its objects.
const FRAME_BYTES: usize = 120;
const MOST_FUNCTIONS: usize = 4;
/// A function calls itself so many levels deep. It is also a mask.
const MOST_LEVELS: usize = 3;

#[derive(Clone, PartialEq)]
pub enum Passing {
    Value,
    /// By value, to a lambda that deduces the type.
    Deduced,
    /// How many levels of recursion are left.
    Levels,
    Reference,
    ConstReference,
    Pointer,
    /// As a pointer to this base, which the function casts back.
    Base(String),
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<(String, Passing, Type)>,
    pub result: Option<Type>,
    /// It changes nothing that its caller sees.
    pub is_pure: bool,
    pub is_virtual: bool,
    pub is_method: bool,
    /// Any code may call it by its name.
    pub is_global: bool,
    /// The name of its template parameter, which is 0 or 1.
    pub variant: Option<String>,
    /// The name of an array of pointers to both variants.
    pub table: Option<String>,
    /// What a call takes of the stack.
    pub bytes: usize,
}

impl Function {
    pub fn result_name(&self) -> String {
        self.result.as_ref().map_or("void".into(), Type::name)
    }

    fn instance(&self, variant: usize) -> String {
        if self.variant.is_some() { format!("{}<{variant}>", self.name) } else { self.name.clone() }
    }

    /// A list with a node for each parameter. Overriders must agree, so a method keeps all.
    fn list(&self, nodes: Vec<Node>) -> Node {
        let entry = |(index, (node, parameter)): (usize, (Node, &(String, Passing, Type)))| match index {
            0 => Node::new(Role::Fixed, "$", [node]),
            _ if self.is_method => Node::new(Role::Fixed, ", $", [node]),
            _ => Node::definition(&parameter.0, ", $", [node]),
        };
        Node::list(Role::Fixed, nodes.into_iter().zip(&self.parameters).enumerate().map(entry))
    }
}

/// Its parameters fit what is in scope, so that it can be called here.
fn signature(b: &mut Builder, name: &str) -> Function {
    let count = if b.uses(Feature::ManyParameters, 70) { b.rng.usize(5..14) } else { b.rng.usize(1..4) };
    let parameter = |b: &mut Builder| {
        let passing = b.pick(&[Passing::Reference, Passing::ConstReference, Passing::Pointer]);
        let is_indirect = b.uses(Feature::References, 45) || b.uses(Feature::VirtualMethods, 40);
        let place = b.referent(passing != Passing::ConstReference, |_| true).filter(|_| is_indirect);
        let Some(own) = place.map(|it| it.own) else {
            return (b.name("p"), Passing::Value, types::value(b, if count > 4 { 20 } else { 45 }));
        };
        match own.class().and_then(|it| b.rng.choice(&it.bases)).cloned() {
            Some((base, false)) if passing == Passing::Pointer => (b.name("p"), Passing::Base(base.name.clone()), own),
            Some((base, _)) if b.chance(60) => (b.name("p"), passing, Type::Class(base)),
            _ => (b.name("p"), passing, own),
        }
    };
    let parameters = Vec::from_iter((0..count).map(|_| parameter(b)));
    let is_pure = parameters.iter().all(|it| [Passing::Value, Passing::ConstReference].contains(&it.1));
    let result = (is_pure || b.chance(60)).then(|| types::value(b, 50));
    Function { name: b.name(name), parameters, result, is_pure, bytes: FRAME_BYTES, ..Function::default() }
}

/// It takes and gives values of types that there are already.
pub fn method_signature(b: &mut Builder) -> Function {
    let own = |b: &mut Builder| {
        let class = b.rng.choice(&b.known.classes).cloned();
        class.filter(|_| b.chance(40)).map_or_else(|| types::scalar(b), Type::Class)
    };
    let parameters = Vec::from_iter((0..b.rng.usize(..3)).map(|_| (b.name("p"), Passing::Value, own(b))));
    let (name, result, is_pure) = (b.name("method"), own(b), b.chance(50));
    let bytes = FRAME_BYTES + 2 * result.bytes();
    Function { name, parameters, result: Some(result), is_pure, is_method: true, bytes, ..Function::default() }
}

/// The scope is that of the function already.
pub fn parameters_and_body(b: &mut Builder, function: &Function) -> (Node, Node) {
    let (mut declarations, mut body) = (Vec::new(), Vec::new());
    for (name, passing, own) in &function.parameters {
        let (declaration, word, text) = match passing {
            Passing::Value => (own.declare(name), MUTABLE, name.clone()),
            Passing::Deduced => (format!("auto {name}"), MUTABLE, name.clone()),
            Passing::Levels => (own.declare(name), CONSTANT, name.clone()),
            Passing::Reference => (own.declare(&format!("&{name}")), MUTABLE, name.clone()),
            Passing::ConstReference => (format!("const {}", own.declare(&format!("&{name}"))), CONSTANT, name.clone()),
            Passing::Pointer => (own.declare(&format!("*{name}")), MUTABLE, format!("*{name}")),
            Passing::Base(base) => {
                let (whole, class) = (b.name("r"), own.name());
                body.push(Node::definition(
                    &whole,
                    &format!("{class} &{whole} = *static_cast<{class}*>({name});\n"),
                    [],
                ));
                (format!("{base} *{name}"), MUTABLE, whole)
            }
        };
        declarations.push(Node::text(Role::Fixed, declaration));
        b.put_in_scope(word, &text, own.clone());
    }
    if let Some(result) = &function.result {
        b.put_in_scope(RESULT, "", result.clone());
        if !result.is_scalar() {
            let value = places::expression(b, result);
            body.push(statements::declare(b, result, value, Role::Definition));
        }
    }
    if !function.is_method && control::assignable(b).is_none() {
        body.extend(control::declaration(b));
    }
    body.extend(b.statements(if function.is_method { 0..=1 } else { 1..=3 }));
    if let Some((levels, Passing::Levels, _)) = function.parameters.first() {
        body.push(recursion(b, function, levels));
    }
    body.extend(ending(b, function));
    (function.list(declarations), Node::list(Role::Fixed, body))
}

/// The last statements, which make the result depend on most variables.
fn ending(b: &mut Builder, function: &Function) -> Vec<Node> {
    let Some(result) = &function.result else { return Vec::new() };
    let parameters = |it: &&Local| it.is_mutable || Some(&it.text) == function.variant.as_ref();
    let mut integers = Vec::from_iter(b.scope.locals.iter().filter(parameters).map(Local::node));
    integers.extend((0..1 + function.parameters.len() / 2).filter_map(|_| places::read(b)));
    match (places::digest(integers), result) {
        (Some(digest), &Type::Integer(ty)) if ty != Ty::Bool => vec![Node::new(Role::Fixed, "return $;\n", [digest])],
        (digest, _) => {
            let object = b.place(|it| it.is_mutable && it.own == *result && it.name().is_some());
            let parts = object.clone().map_or(Vec::new(), Place::with_parts);
            let integers =
                Vec::from_iter(parts.into_iter().filter(|it| matches!(it.own, Type::Integer(ty) if ty != Ty::Bool)));
            let write =
                b.rng.choice(integers).zip(digest).map(|(place, it)| Node::statement("$ ^= $;\n", [place.node(b), it]));
            let value = match object {
                Some(object) if !result.is_scalar() && b.chance(75) => places::replaceable(object.node(b), result),
                _ => places::expression(b, result),
            };
            write.into_iter().chain([leave(result, value, result.is_trivial())]).collect()
        }
    }
}

/// A compiler may elide the copy of a variable that is returned by its name. Where a constructor or a destructor could
/// show that, the copy is spelled out.
pub fn leave(result: &Type, value: Node, may_elide: bool) -> Node {
    let template =
        if may_elide || result.is_scalar() { "return @;\n".into() } else { format!("return {}(@);\n", result.name()) };
    Node::new(Role::Fixed, &template, [value])
}

/// One call or two. A template calls its other variant.
fn recursion(b: &mut Builder, function: &Function, levels: &str) -> Node {
    let variant = function.variant.as_ref().map_or(String::new(), |it| format!("<1 - {it}>"));
    let call = |b: &mut Builder| {
        let call =
            Node::new(Role::Fixed, &format!("{}{variant}($)", function.name), [arguments(b, function, Some(levels))?]);
        Some(if b.chance(15) { Node::statement("return $;\n", [call]) } else { keep_result(b, function, call) })
    };
    let body = b.in_block(|b| {
        let calls = Vec::from_iter((0..b.pick(&[1, 1, 2])).filter_map(|_| call(b)));
        [calls, b.statements(0..=1), ending(b, function)].concat()
    });
    Node::statement(&format!("if ({levels} > 0) {{\n$}}\n"), [Node::list(Role::Fixed, body)])
}

fn define(b: &mut Builder) -> Option<Rc<Function>> {
    let (mut function, is_indirect) = (signature(b, "f"), b.uses(Feature::IndirectCalls, 75));
    let is_recursive = b.uses(Feature::Recursion, 60);
    if is_recursive {
        function.parameters.insert(0, (b.name("levels"), Passing::Levels, Type::Integer(Ty::I32)));
    }
    function.variant = (is_indirect || b.chance(15)).then(|| b.name("N"));
    function.table = is_indirect.then(|| b.name("table"));
    let (before, locals) = (b.known.stack_bytes, function.variant.iter().map(|it| Local::new(it, Ty::I32)).collect());
    b.reserve(FRAME_BYTES)?;
    let (parameters, body) = b.in_function(locals, |b| {
        b.scope.others = b.known.tables.clone();
        b.scope.depth = b.scope.depth.max(b.rng.usize(1..3));
        parameters_and_body(b, &function)
    });
    let own_bytes = std::mem::replace(&mut b.known.stack_bytes, before) - before;
    (function.bytes, function.is_global) = (own_bytes * if is_recursive { MOST_LEVELS + 1 } else { 1 }, true);
    let (name, [first, second]) = (&function.name, [0, 1].map(|it| function.instance(it)));
    let head = function.variant.as_ref().map_or(String::new(), |it| format!("template <int {it}> "));
    let inlining =
        if is_recursive || b.chance(85) { b.perhaps(80, "__noinline__ ") } else { b.perhaps(100, "__forceinline__ ") };
    // A function whose address is taken follows the ABI.
    let address = format!("__device__ auto {} = &{first};\n", b.name("address"));
    let template = format!("{head}__device__ ${} {name}($) {{\n$}}\n$", function.result_name());
    let node = Node::definition(name, &template, [inlining, parameters, body, b.perhaps(30, &address)]);
    b.definitions.push(node);
    if let Some(table) = &function.table {
        let template = format!("__device__ $decltype(&{first}) {table}[] = {{{first}, {second}}};\n");
        let node = Node::definition(table, &template, [b.perhaps(30, "const ")]);
        b.definitions.push(node);
    }
    b.known.functions.push(Rc::new(function));
    b.known.functions.last().cloned()
}

/// Within the function itself, `levels` names its own parameter.
fn arguments(b: &mut Builder, function: &Function, levels: Option<&str>) -> Option<Node> {
    let copies = function.parameters.iter().filter(|it| it.1 == Passing::Value).map(|it| &it.2).chain(&function.result);
    b.reserve(function.bytes + copies.map(|it| 2 * it.bytes()).sum::<usize>())?;
    let argument = |(_, passing, own): &(String, Passing, Type)| {
        let (template, operand) = match (passing, levels) {
            (Passing::Levels, Some(levels)) => return Some(Node::text(Role::Fixed, format!("{levels} - 1"))),
            (Passing::Levels, None) => (format!("(int)(@ & {MOST_LEVELS})"), b.value(0)),
            (Passing::Value | Passing::Deduced, _) => ("@".into(), places::expression(b, own)),
            (Passing::Reference, _) => ("$".into(), b.lvalue(own, true)?),
            (Passing::ConstReference, _) => ("$".into(), b.lvalue(own, false)?),
            (Passing::Pointer | Passing::Base(_), _) => ("&@".into(), b.lvalue(own, true)?),
        };
        Some(Node::new(Role::Fixed, &template, [operand]))
    };
    Some(function.list(function.parameters.iter().map(argument).collect::<Option<_>>()?))
}

/// Its name, or a pointer that is chosen when the kernel runs.
fn callee(b: &mut Builder, function: &Function) -> Node {
    let direct = function.instance(b.rng.usize(..2));
    match &function.table {
        Some(table) if b.chance(50) => Node::new(Role::Replaceable(direct), &format!("{table}[@ & 1]"), [b.value(0)]),
        Some(_) if b.chance(70) => {
            let template = format!("(@ ? &{} : &{})", function.instance(0), function.instance(1));
            Node::new(Role::Replaceable(direct), &template, [b.condition(b.scope.uniformity, 0)])
        }
        _ => Node::text(Role::Fixed, direct),
    }
}

/// A function, or something in scope that can be called, with the expression for it.
fn callable(b: &mut Builder, test: impl Fn(&Function) -> bool) -> Option<(Rc<Function>, Node)> {
    let global = b.known.functions.iter().filter(|it| it.is_global).map(|it| (it.clone(), None));
    let local = b.scope.others.iter().filter(|it| it.0 == CALLABLE);
    let local = local.map(|it| (b.known.functions[it.2].clone(), Some(it.1.clone())));
    let (function, text) = b.rng.choice(Vec::from_iter(global.chain(local).filter(|it| test(&it.0))))?;
    let node = text.map_or_else(|| callee(b, &function), |it| Node::text(Role::Fixed, it));
    Some((function, node))
}

fn keep_result(b: &mut Builder, function: &Function, call: Node) -> Node {
    let Some(result) = &function.result else { return Node::statement("$;\n", [call]) };
    // The place has no index, which the call could change.
    match b.place(|it| it.is_mutable && it.own == *result && it.name().is_some()) {
        Some(place) if b.chance(50) => Node::statement("$ = $;\n", [place.node(b), call]),
        _ if b.scope.depth == 0 => statements::declare(b, result, call, Role::Optional),
        _ => {
            let outer = b.local(|it| it.is_mutable);
            let declaration = statements::declare(b, result, call, Role::Optional);
            let parts = places::parts_of(&declaration.defines[0], result).into_iter().filter(|it| it.own.is_scalar());
            let part = b.rng.choice(Vec::from_iter(parts)).map(|it| places::integer(it.node(b), &it.own));
            let shown =
                outer.zip(part).map(|(outer, part)| Node::statement(&format!("{} ^= $;\n", outer.text), [part]));
            Node::list(Role::Fixed, [declaration].into_iter().chain(shown))
        }
    }
}

fn call_statement(b: &mut Builder, function: &Function, callee: Node) -> Option<Node> {
    let call = Node::new(Role::Fixed, "$($)", [callee, arguments(b, function, None)?]);
    Some(keep_result(b, function, call))
}

pub fn call(b: &mut Builder) -> Option<Node> {
    let has_room = b.may_nest().is_some() && b.scope.depth < 2 && b.known.functions.len() < MOST_FUNCTIONS;
    let (function, callee) = match callable(b, |_| true) {
        Some(known) if !has_room || b.chance(55) => known,
        _ => has_room.then(|| define(b))?.map(|it| (it.clone(), callee(b, &it)))?,
    };
    call_statement(b, &function, callee)
}

/// A call without effects whose result passes the test, and the type of that.
pub fn pure_call_giving(b: &mut Builder, test: impl Fn(&Type) -> bool) -> Option<(Node, Type)> {
    // Code within a class has only one source of integers, and calls nothing.
    let may_call = b.scope.sources.len() > 1 && b.scope.depth < 4;
    b.in_block(|b| {
        let (function, callee) = callable(b, |it| may_call && it.is_pure && it.result.as_ref().is_some_and(&test))?;
        Some((Node::new(Role::Fixed, "$($)", [callee, arguments(b, &function, None)?]), function.result.clone()?))
    })
}

pub fn pure_call(b: &mut Builder) -> Option<Node> {
    pure_call_giving(b, Type::is_scalar).map(|(call, result)| places::integer(call, &result))
}

/// An object in scope, and a method that may be called on it.
fn object_and_method(b: &mut Builder) -> Option<(Place, Rc<Function>)> {
    let place = b.place(|it| it.own.class().is_some_and(|it| !it.methods.is_empty()))?;
    let method = b.pick(&place.own.class()?.methods);
    (method.is_pure || place.is_mutable).then_some((place, method))
}

pub fn method_call(b: &mut Builder) -> Option<Node> {
    let (place, method) = object_and_method(b)?;
    let callee = place.member(&method.name).node(b);
    call_statement(b, &method, callee)
}

/// Puts it in scope under the text, and calls it.
fn introduce(b: &mut Builder, definition: Node, text: String, function: Function) -> Node {
    b.scope.others.push((CALLABLE, text.clone(), b.known.functions.len()));
    b.known.functions.push(Rc::new(Function { is_global: false, ..function.clone() }));
    let call = call_statement(b, &function, Node::text(Role::Fixed, text));
    Node::list(Role::Fixed, [definition].into_iter().chain(call))
}

/// A variable that points to a function or to a method.
pub fn pointer(b: &mut Builder) -> Option<Node> {
    let name = b.name("pointer");
    let (function, target, text) = match object_and_method(b) {
        Some((place, method)) => {
            let target = Node::text(Role::Fixed, format!("&{}::{}", place.own.name(), method.name));
            // It counts as having effects, so that no lambda calls it on a constant copy of the object.
            (Function { is_pure: false, ..(*method).clone() }, target, format!("(({}).*{name})", place.name()?))
        }
        None => callable(b, |it| it.is_global).map(|(it, target)| ((*it).clone(), target, name.clone()))?,
    };
    let definition = Node::definition(&name, &format!("auto ${name} = $;\n"), [b.perhaps(50, "volatile "), target]);
    Some(introduce(b, definition, text, function))
}

/// Compilers differ on whether a closure copies or moves what it holds, so that must not show.
fn may_capture_copy(b: &mut Builder, number: usize) -> bool {
    let own = b.known.types[number].clone();
    (own.is_trivial() || !b.uses(Feature::Constructors, 100)) && b.reserve(own.bytes()).is_some()
}

pub fn lambda(b: &mut Builder) -> Option<Node> {
    b.may_nest().filter(|()| b.known.functions.len() < 2 * MOST_FUNCTIONS)?;
    let (mut function, capture, may_change) = (signature(b, "lambda"), b.pick(&["&", "&", "=", "=", ""]), b.chance(50));
    let is_pointer = capture.is_empty() && b.chance(70);
    for parameter in function.parameters.iter_mut().filter(|it| it.1 == Passing::Value && !is_pointer) {
        parameter.1 = if b.chance(15) { Passing::Deduced } else { Passing::Value };
    }
    function.is_pure &= !may_change;
    let (outer, before) = (b.scope.clone(), b.known.stack_bytes);
    let (parameters, body) = b.in_function(Vec::new(), |b| {
        b.scope.others = b.known.tables.clone();
        if !capture.is_empty() {
            let local = |it: &Local| Local { is_mutable: it.is_mutable && may_change, ..it.clone() };
            b.scope.locals = outer.locals.iter().map(local).collect();
            for (word, text, number) in outer.others {
                match word {
                    MUTABLE | CONSTANT if capture == "=" && !may_capture_copy(b, number) => {}
                    MUTABLE | CONSTANT => b.scope.others.push((if may_change { word } else { CONSTANT }, text, number)),
                    CALLABLE if may_change || b.known.functions[number].is_pure => {
                        b.scope.others.push((word, text, number))
                    }
                    _ => {}
                }
            }
        }
        parameters_and_body(b, &function)
    });
    function.bytes += b.known.stack_bytes - before;
    let (name, qualifier) = (function.name.clone(), if capture == "=" && may_change { " mutable" } else { "" });
    let (sign, result) = (if is_pointer { "+" } else { "" }, function.result_name());
    let template = format!("auto ${name} = {sign}[{capture}]($){qualifier} -> {result} {{\n$}};\n");
    let definition =
        Node::definition(&name, &template, [b.perhaps(50 * u32::from(is_pointer), "volatile "), parameters, body]);
    // A closure that comes back from a real call is one whose captures the compiler no longer knows.
    let passed = b.name("pass");
    let template = format!("template <class F> __device__ __noinline__ F {passed}(F f) {{ return f; }}\n");
    b.definitions.push(Node::definition(&passed, &template, []));
    let text = if b.chance(35) { format!("{passed}({name})") } else { name };
    Some(introduce(b, definition, text, function))
}

/// A call of a template with a pack of any integers.
pub fn fold(b: &mut Builder) -> Option<Node> {
    let (name, fold) = (b.name("fold"), b.pick(&["(1ull + ... + a)", "(a ^ ... ^ 1ull)", "(3ull * ... * (a | 1))"]));
    b.reserve(FRAME_BYTES)?;
    let template = format!("template <class... A> __device__ $auto {name}(int, A... a) {{ return 0ull + {fold}; }}\n");
    let definition = Node::definition(&name, &template, [b.perhaps(60, "__noinline__ ")]);
    b.definitions.push(definition);
    let count = b.rng.usize(1..10);
    let arguments = Node::list(Role::Fixed, (0..count).map(|_| Node::statement(", @", [b.value(0)])));
    Some(Node::integer(Ty::U64, &format!("{name}(0$)"), [arguments]))
}
