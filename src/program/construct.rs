//! The constructs that a program uses, by which findings are grouped into causes.

use super::syntax::{Element, Expr, LoopKind, Part, Program, Statement, Storage};
use std::collections::BTreeSet;

macro_rules! constructs {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Construct { $($variant,)* }

        impl Construct {
            pub const ALL: &[Construct] = &[$(Construct::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Construct::$variant => $name,)* }
            }
        }
    };
}

constructs! {
    If "if",
    Switch "switch",
    FallThrough "fall-through",
    For "for",
    While "while",
    Do "do",
    NestedLoop "nested-loop",
    Unroll "unroll",
    Break "break",
    Continue "continue",
    EarlyReturn "early-return",
    Goto "goto",
    LaneIndex "lane-index",
    Parameter "parameter",
    LocalArray "local-array",
    GlobalArray "global-array",
    Struct "struct",
    BitField "bit-field",
    Vector "vector",
    Copy "copy",
    ByteAccess "byte-access",
    Memcpy "memcpy",
    InlinedFunction "inlined-function",
    NoinlineFunction "noinline-function",
    SharedMemory "shared-memory",
    Shuffle "shuffle",
    Vote "vote",
    Match "match",
    Reduce "reduce",
    Barrier "barrier",
    Atomic "atomic",
}

impl Construct {
    /// Whether it lets one lane's results depend on other lanes.
    pub fn needs_warp(self) -> bool {
        self >= Construct::SharedMemory
    }
}

fn of_statement(statement: &Statement) -> [Option<Construct>; 3] {
    let is_loop = |it: &Statement| matches!(it, Statement::Loop(_));
    let only = |construct| [Some(construct), None, None];
    match statement {
        Statement::If(..) => only(Construct::If),
        Statement::Switch(_, arms) => {
            let jumps = |last: &Statement| {
                matches!(last, Statement::Break | Statement::Continue | Statement::Return(_) | Statement::Goto(_))
            };
            let falls = arms.iter().rev().skip(1).any(|arm| !arm.body.last().is_some_and(jumps));
            [Some(Construct::Switch), falls.then_some(Construct::FallThrough), None]
        }
        Statement::Loop(it) => [
            Some(match it.kind {
                LoopKind::For => Construct::For,
                LoopKind::While => Construct::While,
                LoopKind::Do => Construct::Do,
            }),
            it.unroll.map(|_| Construct::Unroll),
            it.body.iter().any(|nested| nested.any(&is_loop)).then_some(Construct::NestedLoop),
        ],
        Statement::Break => only(Construct::Break),
        Statement::Continue => only(Construct::Continue),
        Statement::Goto(_) => only(Construct::Goto),
        Statement::Copy { .. } => only(Construct::Copy),
        Statement::Memcpy { .. } => only(Construct::Memcpy),
        Statement::Atomic(..) => only(Construct::Atomic),
        Statement::SyncThreads | Statement::SyncWarp(_) => only(Construct::Barrier),
        _ => [None; 3],
    }
}

impl Program {
    pub fn constructs(&self) -> BTreeSet<Construct> {
        let mut found = BTreeSet::new();
        self.each_statement(&mut |statement| {
            found.extend(of_statement(statement).into_iter().flatten());
            if statement.blocks().into_iter().flatten().any(|nested| matches!(nested, Statement::Return(_))) {
                found.insert(Construct::EarlyReturn);
            }
            statement.each_place(&mut |place| {
                found.extend(matches!(place.part, Part::Byte(_)).then_some(Construct::ByteAccess));
                found.extend(self.bit_field(place).map(|_| Construct::BitField));
            });
        });
        self.each_expr(&mut |expr| {
            found.extend(match expr {
                Expr::Lane => Some(Construct::LaneIndex),
                Expr::Call(function, ..) if self.functions[*function].is_inlined => Some(Construct::InlinedFunction),
                Expr::Call(..) => Some(Construct::NoinlineFunction),
                Expr::Warp(op, _) if op.is_shuffle() => Some(Construct::Shuffle),
                Expr::Warp(op, _) if op.is_vote() => Some(Construct::Vote),
                Expr::Warp(op, _) if op.is_match() => Some(Construct::Match),
                Expr::Warp(..) => Some(Construct::Reduce),
                _ => None,
            });
        });
        for variable in &self.variables {
            found.extend(match variable.storage {
                Storage::Shared => Some(Construct::SharedMemory),
                Storage::Parameter => Some(Construct::Parameter),
                Storage::Local => variable.is_array().then_some(Construct::LocalArray),
                Storage::Input | Storage::Output => variable.is_array().then_some(Construct::GlobalArray),
            });
            found.extend(match variable.element {
                Element::Scalar(_) => None,
                Element::Vector(..) => Some(Construct::Vector),
                Element::Struct(_) => Some(Construct::Struct),
            });
        }
        found
    }

    /// The sorted names of its constructs and of the concepts of its operations. Shrunk programs that share a cause
    /// should share it, so the kinds of loop count as one, and it does not say where values come from.
    pub fn signature(&self) -> Vec<&'static str> {
        let concepts = self.ops().into_iter().map(|op| op.concept);
        self.construct_signature().into_iter().chain(concepts).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The part of that which names constructs.
    pub fn construct_signature(&self) -> Vec<&'static str> {
        let name = |construct| match construct {
            Construct::For | Construct::While | Construct::Do => Some("loop"),
            Construct::LaneIndex | Construct::Parameter => None,
            _ => Some(construct.name()),
        };
        self.constructs().into_iter().filter_map(name).collect()
    }
}
