//! The objects in scope, their parts, and expressions of every type.

use super::functions;
use super::types::Type;
use crate::kernel::generate::builder::{Builder, Local};
use crate::kernel::node::{Node, Role, Side};
use crate::number::Ty;

/// The words for objects in `Scope::others`.
pub const MUTABLE: &str = "mutable";
pub const CONSTANT: &str = "constant";

/// An object, or a part of one.
#[derive(Clone)]
pub struct Place {
    /// With a `#` for each index.
    text: String,
    /// Those of the arrays on the way to it.
    lengths: Vec<usize>,
    pub own: Type,
    pub is_mutable: bool,
    pub has_address: bool,
}

impl Place {
    /// Itself and all its parts.
    pub fn with_parts(self) -> Vec<Place> {
        let parts = match &self.own {
            Type::Array(element, length) => {
                let array = if self.text.starts_with('*') { format!("({})", self.text) } else { self.text.clone() };
                let (text, lengths) = (format!("{array}[#]"), [&self.lengths[..], &[*length]].concat());
                vec![Place { text, lengths, own: (**element).clone(), ..self.clone() }]
            }
            Type::Class(class) => Vec::from_iter(class.members.iter().map(|(name, own)| {
                let has_address = self.has_address && !class.is_packed && !matches!(own, Type::BitField(..));
                Place { own: own.clone(), has_address, ..self.member(name) }
            })),
            _ => Vec::new(),
        };
        [self].into_iter().chain(parts.into_iter().flat_map(Place::with_parts)).collect()
    }

    /// It has the right text, and still the type of the whole.
    pub fn member(&self, name: &str) -> Place {
        let text = match self.text.strip_prefix('*') {
            Some("this") => name.into(),
            Some(pointer) => format!("{pointer}->{name}"),
            None => format!("{}.{name}", self.text),
        };
        Place { text, ..self.clone() }
    }

    /// Its text, unless that has an index.
    pub fn name(&self) -> Option<&str> {
        self.lengths.is_empty().then_some(&self.text)
    }

    fn indexed(&self, index: impl FnMut(&usize) -> Node) -> Node {
        Node::new(Role::Fixed, &self.text.replace('#', "$"), self.lengths.iter().map(index))
    }

    pub fn node(&self, b: &mut Builder) -> Node {
        self.indexed(|&length| index(b, length))
    }
}

/// A number below the length.
pub fn index(b: &mut Builder, length: usize) -> Node {
    let constant = b.rng.usize(..length).to_string();
    let is_within =
        |it: &Local| it.values.as_ref().is_some_and(|it| it.iter().all(|it| (0..length as i128).contains(it)));
    match b.local(is_within) {
        Some(local) if b.chance(50) => Node::text(Role::Replaceable(constant), local.text),
        _ if length == 1 || b.chance(45) => Node::text(Role::Fixed, constant),
        _ if b.chance(30) => {
            let template = format!("{} + (@ & 1)", b.rng.usize(..length - 1));
            Node::new(Role::Replaceable(constant), &template, [b.value(1)])
        }
        _ => Node::new(Role::Replaceable(constant), &format!("@ % {length}"), [b.value_of(Ty::U32, 0)]),
    }
}

impl Builder {
    pub(super) fn put_in_scope(&mut self, word: &'static str, text: &str, own: Type) {
        match own {
            Type::Integer(ty) if ty != Ty::Bool && [MUTABLE, CONSTANT].contains(&word) => {
                self.scope.locals.push(Local { is_mutable: word == MUTABLE, ..Local::new(text, ty) });
            }
            _ => {
                self.scope.others.push((word, text.into(), self.known.types.len()));
                self.known.types.push(own);
            }
        }
    }

    /// The whole objects in scope, without the integers.
    fn objects(&self) -> Vec<Place> {
        let objects = self.scope.others.iter().filter(|it| [MUTABLE, CONSTANT].contains(&it.0));
        objects.map(|(word, text, own)| whole(text, self.known.types[*own].clone(), *word == MUTABLE)).collect()
    }

    /// One of those that pass the test. Each object is as likely, whatever parts it has.
    pub(super) fn place(&mut self, test: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting = |it: Place| Vec::from_iter(it.with_parts().into_iter().filter(&test));
        let objects = Vec::from_iter(self.objects().into_iter().map(fitting).filter(|it| !it.is_empty()));
        self.rng.choice(objects).map(|it| self.pick(&it))
    }

    /// The same for what a reference may lead to, which includes the integer variables.
    pub(super) fn referent(&mut self, is_mutable: bool, test: impl Fn(&Type) -> bool) -> Option<Place> {
        let local = self.local(|it| it.is_mutable && test(&Type::Integer(it.ty)));
        let place = self.place(|it| it.has_address && (it.is_mutable || !is_mutable) && test(&it.own));
        let local = local.map(|it| whole(&it.text, Type::Integer(it.ty), true));
        if self.chance(20) { local.or(place) } else { place.or(local) }
    }

    /// An lvalue of exactly this type, which may be a base of an object, or one of two.
    pub(super) fn lvalue(&mut self, own: &Type, is_mutable: bool) -> Option<Node> {
        let one = |b: &mut Builder| {
            let place = b.referent(is_mutable, |it| it.is_a(own))?;
            let cast = format!("static_cast<{}{}&>($)", if is_mutable { "" } else { "const " }, own.name());
            Some(Node::new(Role::Fixed, if place.own == *own { "$" } else { &cast }, [place.node(b)]))
        };
        let first = one(self)?;
        let differs = |it: &Node| it.print(Side::Device) != first.print(Side::Device);
        let tries = if matches!(own, Type::Array(..)) || self.chance(55) { 0 } else { 3 };
        let Some(second) = (0..tries).filter_map(|_| one(self)).find(differs) else { return Some(first) };
        // The replacement has no index, as that could hold a call whose parameters are gone by then.
        let simpler =
            Some(first.print(Side::Device)).filter(|it| !it.contains('[')).map_or(Role::Fixed, Role::Replaceable);
        Some(Node::new(simpler, "(@ ? $ : $)", [self.condition(self.scope.uniformity, 0), first, second]))
    }
}

fn whole(text: &str, own: Type, is_mutable: bool) -> Place {
    Place { text: text.into(), lengths: Vec::new(), own, is_mutable, has_address: true }
}

/// The integer that a scalar holds.
pub fn integer(node: Node, own: &Type) -> Node {
    match *own {
        Type::Integer(ty) if ty != Ty::Bool => Node::integer(ty, "$", [node]),
        Type::BitField(ty, _) | Type::Enum(_, ty) => Node::integer(ty, &format!("({ty})$"), [node]),
        Type::Float(_) => Node::integer(Ty::I64, "(long long)$", [node]),
        Type::Wide(_) => Node::integer(Ty::U64, "(unsigned long long)((u128)$ % 0xfffffffffffffffb)", [node]),
        _ => Node::integer(Ty::I32, "(int)$", [node]),
    }
}

pub fn read(b: &mut Builder) -> Option<Node> {
    let place = b.place(|it| it.own.is_scalar())?;
    let node = place.node(b);
    Some(if let Type::Wide(_) = place.own { half(b, node) } else { integer(node, &place.own) })
}

fn half(b: &mut Builder, wide: Node) -> Node {
    Node::integer(Ty::U64, &format!("(unsigned long long)(@ >> {})", b.pick(&[0, 1, 32, 63, 64, 64, 65, 100])), [wide])
}

pub fn part_of_wide(b: &mut Builder) -> Option<Node> {
    let first = wide(b, 1);
    if b.chance(60) {
        return Some(half(b, first));
    }
    let (sign, comparison) = (b.pick(&["", "(__int128)"]), b.pick(&["<", "<=", ">", "==", "!="]));
    Some(Node::integer(Ty::I32, &format!("(int)({sign}@ {comparison} {sign}@)"), [first, wide(b, 0)]))
}

/// Each has a defined value of type `u128`. A `@` stands for another such, and a `$` for an integer.
const WIDE_LEAVES: [&str; 6] = [
    "(u128)$",
    "(u128)$",
    "(u128)$ << 64 | (unsigned long long)$",
    "(u128)((__int128)(long long)$ * (long long)$)",
    "~(u128)0 >> ((int)$ & 127)",
    "(u128)(__int128)((int)$ * 0x1p70)",
];
const WIDE_OPERATIONS: [&str; 18] = [
    "@ + @",
    "@ - @",
    "@ * @",
    "@ & @",
    "@ | @",
    "@ ^ @",
    "-@",
    "@ << ((int)$ & 127)",
    "@ >> ((int)$ & 127)",
    "(u128)((__int128)@ >> ((int)$ & 127))",
    "@ / (@ | 1)",
    "@ % (@ | 1)",
    "(u128)(((__int128)@ >> 1) / (__int128)(@ | 1))",
    "(u128)(((__int128)@ >> 1) % (__int128)(@ | 1))",
    "(u128)((__int128)@ / 10)",
    "(u128)((__int128)@ % ((__int128)1 << 65))",
    "(u128)(double)(@ >> 80 << 70)",
    "(bool)$ ? @ : @",
];

pub fn wide(b: &mut Builder, depth: usize) -> Node {
    let is_leaf = depth == 0 || b.chance(20);
    if let Some(place) = b.place(|it| matches!(it.own, Type::Wide(_))).filter(|_| is_leaf && b.chance(60)) {
        return Node::new(Role::Sort("wide"), "(u128)$", [place.node(b)]);
    }
    let template = if is_leaf { b.pick(&WIDE_LEAVES) } else { b.pick(&WIDE_OPERATIONS) };
    let operand = |mark| if mark == "@" { wide(b, depth - 1) } else { b.value(0) };
    Node::new(Role::Sort("wide"), template, Vec::from_iter(template.matches(['$', '@']).map(operand)))
}

/// An expression without effects that has exactly this type, which is no array. It must stand as an operand.
pub fn expression(b: &mut Builder, own: &Type) -> Node {
    let name = own.name();
    let cast = |operand| Node::new(Role::Replaceable(format!("({name})1")), &format!("({name})@"), [operand]);
    match *own {
        Type::Integer(Ty::Bool) => b.condition(b.scope.uniformity, 0),
        Type::Integer(ty) | Type::BitField(ty, _) => b.value_of(ty, 1),
        Type::Float(_) => match b.place(|it| matches!(it.own, Type::Float(_))) {
            Some(place) if b.chance(40) => cast(place.node(b)),
            _ => cast(b.value_of(Ty::I16, 0)),
        },
        Type::Wide(_) => cast(wide(b, 1)),
        Type::Enum(_, ty) => cast(b.value_of(ty, 0)),
        _ => {
            let made = if b.chance(20) { functions::pure_call_giving(b, |it| it == own).map(|it| it.0) } else { None };
            let found = made.or_else(|| b.chance(94).then(|| b.lvalue(own, false))?);
            found.map_or_else(|| new_object(b, own), |it| replaceable(it, own))
        }
    }
}

/// An object of a class, which shrinking may replace with a new one.
pub fn replaceable(object: Node, own: &Type) -> Node {
    Node::list(Role::Replaceable(format!("{}{{}}", own.name())), [object])
}

pub fn new_object(b: &mut Builder, own: &Type) -> Node {
    let seed = own.class().and_then(|it| it.seed.as_ref());
    let argument = seed.map(|name| Node::definition(name, "@", [b.value_of(Ty::I32, 0)]));
    Node::new(Role::Fixed, &format!("{}{{$}}", own.name()), [Node::list(Role::Fixed, argument)])
}

/// An integer that depends on each of them.
pub fn digest(integers: impl IntoIterator<Item = Node>) -> Option<Node> {
    integers.into_iter().reduce(|all, it| Node::integer(Ty::U64, "@ * 31ull + @", [all, it]))
}

/// The stores that show what the objects hold at the kernel's end.
pub fn final_stores(b: &mut Builder) -> Vec<Node> {
    let objects = b.objects();
    let store = |object: Place| {
        let mut scalars = Vec::from_iter(object.with_parts().into_iter().filter(|it| it.own.is_scalar()));
        b.rng.shuffle(&mut scalars);
        scalars.truncate(5);
        let (counter, rounds) = (b.name("i"), scalars.iter().map(|it| it.lengths.iter().product()).max().unwrap_or(1));
        let element = |place: &Place| {
            let mut stride = 1_usize;
            let index = |length: &usize| {
                let quotient = if stride == 1 { counter.clone() } else { format!("{counter} / {stride}") };
                stride *= length;
                Node::text(Role::Replaceable("0".into()), format!("{quotient} % {length}"))
            };
            integer(place.indexed(index), &place.own)
        };
        let value = digest(scalars.iter().map(element))?;
        if scalars.iter().all(|it| it.lengths.is_empty()) {
            return Some(b.store(value));
        }
        let store = b.in_block(|b| {
            b.scope.is_in_loop = true;
            b.store(Node::integer(Ty::U64, &format!("@ * (2ull * {counter} + 1)"), [value]))
        });
        let unroll = b.perhaps(if rounds > 8 { 85 } else { 15 }, "#pragma unroll 1\n");
        let template = format!("$for (int {counter} = 0; {counter} < {rounds}; {counter}++) $");
        Some(Node::statement(&template, [unroll, Node { role: Role::Body, ..store }]).defining(&counter))
    };
    objects.into_iter().filter(|it| it.is_mutable).filter_map(store).collect()
}

/// A variable and all its parts.
pub fn parts_of(name: &str, own: &Type) -> Vec<Place> {
    whole(name, own.clone(), true).with_parts()
}
