//! Kernels that use the language: classes, unions, calls of every kind, lambdas, jumps and `__int128`.
//!
//! Every object is initialised whole where it is declared, and no code reads padding or depends on a layout. Only a call
//! without effects is part of an expression.

mod classes;
mod functions;
mod places;
mod statements;
mod types;

use super::builder::{Builder, Uniformity};
use super::{Maker, control, some_of};
use crate::kernel::node::Node;
use functions::Function;
use std::rc::Rc;
use types::{Class, Type};

/// About how much of the stack all objects and calls of a kernel may take. It leaves room for a build's own needs.
const MOST_STACK_BYTES: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Arrays,
    LargeArrays,
    Floats,
    Enums,
    BitFields,
    Wide,
    Classes,
    Layouts,
    Unions,
    Constructors,
    Bases,
    VirtualBases,
    Methods,
    VirtualMethods,
    References,
    ManyParameters,
    IndirectCalls,
    Recursion,
}

/// Each with its chance of being in a kernel, in percent.
const FEATURES: [(u32, Feature); 18] = [
    (65, Feature::Arrays),
    (35, Feature::LargeArrays),
    (30, Feature::Floats),
    (12, Feature::Enums),
    (22, Feature::BitFields),
    (22, Feature::Wide),
    (85, Feature::Classes),
    (30, Feature::Layouts),
    (18, Feature::Unions),
    (25, Feature::Constructors),
    (25, Feature::Bases),
    (10, Feature::VirtualBases),
    (12, Feature::Methods),
    (18, Feature::VirtualMethods),
    (50, Feature::References),
    (20, Feature::ManyParameters),
    (35, Feature::IndirectCalls),
    (20, Feature::Recursion),
];

const MAKERS: [(u32, Maker); 22] = [
    (100, statements::write),
    (70, statements::write),
    (60, control::assignment),
    (30, control::store),
    (45, control::branch),
    (50, control::counted_loop),
    (4, control::switch),
    (35, statements::object),
    (50, statements::copy),
    (25, statements::reference),
    (8, statements::member_pointer),
    (18, statements::bytes),
    (15, statements::range_loop),
    (6, statements::binding),
    (8, statements::changing_union),
    (10, statements::guard),
    (10, statements::jumps),
    (35, statements::early_exit),
    (75, functions::call),
    (40, functions::call),
    (20, functions::lambda),
    (12, functions::pointer),
];

const SOURCES: [(u32, Maker); 4] =
    [(100, places::read), (100, places::read), (40, functions::pure_call), (6, functions::fold)];

/// What a kernel has so far. The numbers in `Scope::others` are places in `types` and in `functions`.
#[derive(Default)]
pub struct Known {
    features: Vec<Feature>,
    types: Vec<Type>,
    /// Those of which there may be whole objects.
    classes: Vec<Rc<Class>>,
    functions: Vec<Rc<Function>>,
    /// Constant objects that every function sees, as in `Scope::others`.
    tables: Vec<(&'static str, String, usize)>,
    stack_bytes: usize,
}

impl Builder {
    /// Whether the kernel has the feature, and then by a chance in percent.
    fn uses(&mut self, feature: Feature, percent: u32) -> bool {
        self.known.features.contains(&feature) && self.chance(percent)
    }

    /// `None` if the stack has no room for so many more bytes.
    fn reserve(&mut self, bytes: usize) -> Option<()> {
        (self.known.stack_bytes + bytes <= MOST_STACK_BYTES).then(|| self.known.stack_bytes += bytes)
    }
}

pub fn body(b: &mut Builder) -> Vec<Node> {
    b.start_kernel(&[(1, 1), (1, 32), (1, 32), (2, 64)]);
    b.scope.uniformity = Uniformity::Thread;
    b.known.features = FEATURES.iter().filter(|it| b.chance(it.0)).map(|it| it.1).collect();
    if b.uses(Feature::VirtualBases, 100) {
        // A class with a strictly aligned virtual base is less aligned than its type says where it is a base itself.
        b.known.features.retain(|it| ![Feature::Layouts, Feature::Wide].contains(it));
    }
    (b.scope.makers, b.scope.sources) = (some_of(b, &MAKERS), some_of(b, &SOURCES));
    if b.uses(Feature::Wide, 100) {
        b.definitions.push(Node::definition("u128", "using u128 = unsigned __int128;\n", []));
        b.scope.sources.push(places::part_of_wide);
    }
    if b.known.features.iter().any(|it| [Feature::Methods, Feature::VirtualMethods].contains(it)) {
        b.scope.makers.extend([functions::method_call as Maker, functions::method_call, statements::reference]);
    }
    let starts: [(u32, Maker); 6] = [
        (25, classes::by_value_parameter),
        (15, classes::table),
        (100, control::declaration),
        (100, statements::object),
        (75, statements::object),
        (6, statements::shared_object),
    ];
    let declarations = Vec::from_iter(some_of(b, &starts).into_iter().filter_map(|it| it(b)));
    let writes = Vec::from_iter((0..b.rng.usize(1..4)).filter_map(|_| statements::write(b)));
    [declarations, writes, b.statements(3..=6), b.final_stores(), places::final_stores(b)].concat()
}
