//! The types of objects.

use super::functions::Function;
use super::{Feature, classes};
use crate::kernel::generate::builder::{Builder, INTEGERS};
use crate::kernel::node::Node;
use crate::number::Ty;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(Ty),
    /// With its width.
    BitField(Ty, u32),
    /// It holds a small whole number.
    Float(Ty),
    /// `__int128`, by one of its two names.
    Wide(&'static str),
    /// With its underlying type, any value of which it may hold.
    Enum(String, Ty),
    Array(Box<Type>, usize),
    Class(Rc<Class>),
}

/// What gives a class's members their first values. A class and its bases have the same.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Initialiser {
    /// The `{}` with which each object is declared.
    #[default]
    Braces,
    Defaults,
    ConstructorList,
}

#[derive(Clone, Default)]
pub struct Class {
    pub name: String,
    /// These three include what it inherits.
    pub members: Vec<(String, Type)>,
    pub methods: Vec<Rc<Function>>,
    /// Each with whether a virtual base lies on the way to it.
    pub bases: Vec<(Rc<Class>, bool)>,
    pub initialiser: Initialiser,
    /// The name of its constructor's parameter.
    pub seed: Option<String>,
    /// It is defined within the node of a derived class, so it is only ever a part of such an object.
    pub is_only_base: bool,
    /// Its bytes may be copied, and it needs no constructor.
    pub is_trivial: bool,
    /// No pointer or reference may lead to a member.
    pub is_packed: bool,
    /// Shrinking keeps all its members.
    pub is_record: bool,
    /// At least its size.
    pub bytes: usize,
}

impl PartialEq for Class {
    fn eq(&self, other: &Class) -> bool {
        self.name == other.name
    }
}

impl Type {
    /// Of an array, that of its elements.
    pub fn name(&self) -> String {
        match self {
            Type::Integer(ty) | Type::BitField(ty, _) | Type::Float(ty) => ty.to_string(),
            Type::Wide(name) => name.to_string(),
            Type::Enum(name, _) => name.clone(),
            Type::Array(element, _) => element.name(),
            Type::Class(class) => class.name.clone(),
        }
    }

    /// The declarator may be a name, or have a `&` or a `*` before that.
    pub fn declare(&self, declarator: &str) -> String {
        match self {
            Type::BitField(ty, width) => format!("{ty} {declarator} : {width}"),
            Type::Array(element, length) if declarator.starts_with(['&', '*']) => {
                element.declare(&format!("({declarator})[{length}]"))
            }
            Type::Array(element, length) => element.declare(&format!("{declarator}[{length}]")),
            _ => format!("{} {declarator}", self.name()),
        }
    }

    /// At least its size.
    pub fn bytes(&self) -> usize {
        match self {
            Type::Integer(ty) | Type::BitField(ty, _) | Type::Float(ty) | Type::Enum(_, ty) => ty.bytes(),
            Type::Wide(_) => 16,
            Type::Array(element, length) => element.bytes() * length,
            Type::Class(class) => class.bytes,
        }
    }

    pub fn class(&self) -> Option<&Rc<Class>> {
        if let Type::Class(class) = self { Some(class) } else { None }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Type::Array(..) | Type::Class(_))
    }

    pub fn is_trivial(&self) -> bool {
        if let Type::Array(element, _) = self {
            element.is_trivial()
        } else {
            self.class().is_none_or(|it| it.is_trivial)
        }
    }

    /// Whether a parameter or a result may have it.
    pub fn is_value(&self) -> bool {
        !matches!(self, Type::Array(..) | Type::BitField(..)) && self.class().is_none_or(|it| !it.is_only_base)
    }

    /// Whether a reference to the other may lead to an object of this type.
    pub fn is_a(&self, other: &Type) -> bool {
        self == other || self.class().is_some_and(|it| it.bases.iter().any(|base| Some(&base.0) == other.class()))
    }
}

pub fn scalar(b: &mut Builder) -> Type {
    let ty = b.pick(&INTEGERS);
    match () {
        () if b.uses(Feature::Wide, 30) => Type::Wide(b.pick(&["u128", "__int128"])),
        () if b.uses(Feature::Floats, 40) => Type::Float(b.pick(&[Ty::F32, Ty::F64])),
        () if b.uses(Feature::Enums, 25) => {
            let name = b.name("E");
            b.definitions.push(Node::definition(&name, &format!("enum class {name} : {ty} {{}};\n"), []));
            Type::Enum(name, ty)
        }
        () if b.chance(6) => Type::Integer(Ty::Bool),
        () if b.chance(20) => Type::Integer(b.pick(&[Ty::I8, Ty::U8, Ty::I16, Ty::U16])),
        () => Type::Integer(ty),
    }
}

/// An array of the type by a chance in percent, and otherwise the type itself.
pub fn perhaps_array(b: &mut Builder, element: Type, percent: u32) -> Type {
    let length = match () {
        () if b.uses(Feature::LargeArrays, percent) => b.pick(&[8, 9, 10, 12, 16, 17, 20, 31, 33, 40, 65, 129]),
        () if b.uses(Feature::Arrays, percent) => b.pick(&[1, 2, 2, 3, 3, 4, 5, 6, 7]),
        () => return element,
    };
    let array = Type::Array(Box::new(element.clone()), length.min(160 / element.bytes()).max(1));
    if array.bytes() < 40 && b.chance(10) { Type::Array(Box::new(array), b.rng.usize(2..4)) } else { array }
}

/// A class by a chance in percent, and otherwise a scalar.
pub fn value(b: &mut Builder, class_percent: u32) -> Type {
    if !b.uses(Feature::Classes, class_percent) {
        return scalar(b);
    }
    let count = b.known.classes.len();
    let is_new = count == 0 || (count < 3 && (b.chance(20) || b.uses(Feature::VirtualMethods, 50)));
    Type::Class(if is_new { classes::define(b) } else { b.known.classes[b.rng.usize(..count)].clone() })
}
