//! A piece of generated source, which says how it may be made simpler.
//!
//! A generator writes only what stays free of races and undefined behaviour under every change that the roles allow. So
//! no statement may rely on another that can be left out, or on the value of a [`Role::Integer`].

use crate::number::{Ty, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It stays for as long as what holds it does.
    Fixed,
    /// It may be left out, as a statement, a qualifier or a pragma may.
    Optional,
    /// Statements that may take the place of the optional statement that holds them.
    Body,
    /// It is left out once nothing else has the names that it defines.
    Definition,
    /// An expression without side effects. It may become 0, 1 or any integer within it.
    Integer(Ty),
    /// It may become any node of the same sort within it.
    Sort(&'static str),
    /// It may become this text.
    Replaceable(String),
}

#[derive(Clone, Debug)]
pub enum Part {
    /// With what the host compiler gets instead, if that differs.
    Text(String, Option<String>),
    /// With whether it is an operand, which keeps its type and gets parentheses.
    Child(Node, bool),
}

#[derive(Clone, Debug)]
pub struct Node {
    /// It is set once the kernel is whole, and lasts through shrinking.
    pub id: u32,
    pub role: Role,
    /// No change removes it while other code has one of these names. Each is used once in a kernel.
    pub defines: Vec<String>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Device,
    Host,
}

/// An integer in its type. Only C++'s narrow types need a cast.
pub fn literal(ty: Ty, number: i128) -> String {
    let number = Value::from_bits(ty, number as u128).rank();
    let digits = if number > 4096 { format!("{number:#x}") } else { number.to_string() };
    let suffix = [(Ty::I32, ""), (Ty::U32, "u"), (Ty::I64, "ll"), (Ty::U64, "ull")].into_iter().find(|it| it.0 == ty);
    match suffix {
        None => format!("({ty}){digits}"),
        Some((_, suffix)) if number < 0 && number == ty.ranks().0 => format!("({}{suffix} - 1)", number + 1),
        Some((_, suffix)) => digits + suffix,
    }
}

impl Node {
    /// In the template, each `$` stands for a child, and each `@` for a child that is an operand. A statement ends with a
    /// line break.
    pub fn new(role: Role, template: &str, children: impl IntoIterator<Item = Node>) -> Node {
        Node::two_sided(role, template, template, children)
    }

    /// For inline PTX, in whose place the host compiler gets a call of the model. Both templates take the same children.
    pub fn two_sided(role: Role, device: &str, host: &str, children: impl IntoIterator<Item = Node>) -> Node {
        let (mut children, mut parts, mut marks) = (children.into_iter(), Vec::new(), device.matches(['$', '@']));
        for (device, host) in device.split(['$', '@']).zip(host.split(['$', '@'])) {
            parts.push(Part::Text(device.into(), (host != device).then(|| host.into())));
            parts
                .extend(marks.next().map(|it| Part::Child(children.next().expect("a child for each mark"), it == "@")));
        }
        assert!(children.next().is_none(), "a mark for each child in {device}");
        Node { id: 0, role, defines: Vec::new(), parts }
    }

    /// Text in which no character has a meaning of its own.
    pub fn text(role: Role, text: impl Into<String>) -> Node {
        Node { id: 0, role, defines: Vec::new(), parts: vec![Part::Text(text.into(), None)] }
    }

    pub fn list(role: Role, children: impl IntoIterator<Item = Node>) -> Node {
        Node {
            id: 0,
            role,
            defines: Vec::new(),
            parts: children.into_iter().map(|it| Part::Child(it, false)).collect(),
        }
    }

    pub fn statement(template: &str, children: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Role::Optional, template, children)
    }

    pub fn integer(ty: Ty, template: &str, children: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Role::Integer(ty), template, children)
    }

    pub fn definition(name: &str, template: &str, children: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Role::Definition, template, children).defining(name)
    }

    pub fn defining(mut self, name: &str) -> Node {
        self.defines.push(name.into());
        self
    }

    /// An integer with a cast, unless it has the type already.
    pub fn cast(self, ty: Ty) -> Node {
        if self.role == Role::Integer(ty) { self } else { Node::integer(ty, &format!("({ty})$"), [self]) }
    }

    pub fn children(&self) -> impl Iterator<Item = (&Node, bool)> {
        self.parts
            .iter()
            .filter_map(|it| if let Part::Child(node, is_operand) = it { Some((node, *is_operand)) } else { None })
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = (&mut Node, bool)> {
        self.parts
            .iter_mut()
            .filter_map(|it| if let Part::Child(node, is_operand) = it { Some((node, *is_operand)) } else { None })
    }

    /// Itself and all within it, outermost first.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Node)) {
        visitor(self);
        self.children().for_each(|(child, _)| child.visit(visitor));
    }

    pub fn visit_mut(&mut self, visitor: &mut impl FnMut(&mut Node)) {
        visitor(self);
        self.children_mut().for_each(|(child, _)| child.visit_mut(visitor));
    }

    pub fn print(&self, side: Side) -> String {
        let mut text = String::new();
        self.write(side, &mut text);
        text
    }

    fn write(&self, side: Side, text: &mut String) {
        for part in &self.parts {
            match part {
                Part::Text(device, host) => *text += host.as_ref().filter(|_| side == Side::Host).unwrap_or(device),
                Part::Child(child, is_operand) => {
                    let (start, follows_cast) = (text.len(), text.ends_with(')'));
                    child.write(side, text);
                    let is_integer = matches!(child.role, Role::Integer(_));
                    if (*is_operand || (follows_cast && is_integer)) && !is_primary(&text[start..]) {
                        text.insert(start, '(');
                        text.push(')');
                    }
                }
            }
        }
    }
}

/// Generated code has spaces around its binary operators.
fn is_primary(text: &str) -> bool {
    let mut depth = 0;
    let is_inside = |c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth > 0 || c != ' '
    };
    !text.starts_with(['-', '*', '&']) && text.chars().all(is_inside)
}
