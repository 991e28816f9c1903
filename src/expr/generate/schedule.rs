//! Shares a search out among the groups of operations. A batch keeps to one, and so reads only its headers.

use crate::expr::lang::Ty;
use crate::ops::{Family, Group, Op, Syntax};

/// The turns of the built-in types, before each turn of another group.
const BUILT_IN_TURNS: usize = 3;

pub struct Share {
    /// The rows whose shapes are enumerated. The PTX instructions are too many for that.
    pub own: Vec<&'static Op>,
    /// With the operators that join one group's values to ordinary code.
    pub for_trees: Vec<&'static Op>,
}

pub struct GroupSchedule {
    pub shares: Vec<Share>,
    turns: Vec<usize>,
}

impl GroupSchedule {
    pub fn new(ops: &[&'static Op]) -> GroupSchedule {
        let joins = |op: &Op| {
            let is_plain = |ty: &Ty| matches!(ty, Ty::F32 | Ty::Bool);
            op.syntax != Syntax::Call && op.params.iter().chain([&op.result]).all(is_plain)
        };
        let joins_float2 = |op: &Op| match op.family {
            Family::Arithmetic => joins(op),
            _ => op.concept == "lanes" && (op.params == [Ty::Float2] || op.name == Ty::Float2.constructor()),
        };
        let shares_of = |group: Group| {
            let with = |joins: &dyn Fn(&Op) -> bool| -> Vec<_> {
                ops.iter().copied().filter(|op| op.group == group || joins(op)).collect()
            };
            let own = with(&|_| false);
            match group {
                _ if own.is_empty() => Vec::new(),
                Group::Ptx => {
                    vec![Share { own: Vec::new(), for_trees: crate::ops::among_ordinary_code(&with(&joins)) }]
                }
                // Among other rows, these few would seldom meet each other. So they also get turns by themselves.
                Group::Float2 => {
                    vec![
                        Share { for_trees: own.clone(), own },
                        Share { own: Vec::new(), for_trees: with(&joins_float2) },
                    ]
                }
                _ => vec![Share { own, for_trees: with(&joins) }],
            }
        };
        let shares: Vec<Share> = Group::ALL.into_iter().flat_map(shares_of).collect();
        let turns = match &shares[..] {
            [first, _, ..] if first.own[0].group == Group::BuiltIn => {
                (1..shares.len()).flat_map(|other| [0; BUILT_IN_TURNS].into_iter().chain([other])).collect()
            }
            _ => (0..shares.len()).collect(),
        };
        GroupSchedule { shares, turns }
    }

    /// The index of the share that has this turn.
    pub fn whose(&self, turn: u64) -> usize {
        self.turns[(turn % self.turns.len() as u64) as usize]
    }

    /// How many of the first `turns` a share has.
    pub fn taken(&self, share: usize, turns: u64) -> u64 {
        turns_taken(&self.turns, &share, turns)
    }
}

/// How many of the first `turns` are the taker's, where they go round the list `order`.
pub fn turns_taken<T: PartialEq>(order: &[T], taker: &T, turns: u64) -> u64 {
    let among = |first: u64| order[..first as usize].iter().filter(|&own| own == taker).count() as u64;
    let period = order.len() as u64;
    turns / period * among(period) + among(turns % period)
}
