//! Enumerates the small shapes with every wiring of their leaves: variables that repeat, and special literals.
//!
//! A class of shapes with a given number of distinct literals is a stratum. Batches take turns among the strata by
//! weight. Within one, every shape gets a first case before any gets a second, and no case comes twice.

use super::{edges, shapes};
use crate::lang::{Binding, Case, Expr, Leaf, Ty, Value};
use crate::ops::{Domain, Group, Op};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::Arc;

pub const BATCH_CASES: usize = 1600;
const MOST_VARIABLES: usize = 4;
/// For each number of distinct literals, its share of the class's weight.
const LITERAL_WEIGHTS: [usize; 4] = [3, 5, 3, 1];

/// For each position, the leaf that stands there; and for each leaf, whether it is a literal.
struct Wiring {
    leaf_at: Vec<usize>,
    literal: Vec<bool>,
}

fn wirings(types: &[Ty], literals: usize) -> Vec<Wiring> {
    let mut partitions: Vec<Vec<usize>> = vec![Vec::new()];
    for &ty in types {
        let extend = |start: Vec<usize>| {
            let fresh = start.iter().max().map_or(0, |last| last + 1);
            let fits =
                |leaf: &usize| start.iter().position(|other| other == leaf).is_none_or(|first| types[first] == ty);
            (0..=fresh).filter(fits).map(|leaf| [start.as_slice(), &[leaf]].concat()).collect::<Vec<_>>()
        };
        partitions = partitions.into_iter().flat_map(extend).collect();
    }
    let mut found = Vec::new();
    for leaf_at in partitions {
        let leaves = leaf_at.iter().max().map_or(0, |last| last + 1);
        for mask in (0usize..1 << leaves)
            .filter(|mask| mask.count_ones() as usize == literals && leaves - literals <= MOST_VARIABLES)
        {
            found.push(Wiring {
                leaf_at: leaf_at.clone(),
                literal: (0..leaves).map(|leaf| mask >> leaf & 1 == 1).collect(),
            });
        }
    }
    found
}

/// A shape with the literals that each of its positions may take.
struct Shape {
    expr: Expr,
    literals: Vec<Arc<[Value]>>,
}

impl Shape {
    fn choices<'a>(&'a self, wiring: &'a Wiring) -> impl Iterator<Item = &'a [Value]> {
        let first_position = |leaf| wiring.leaf_at.iter().position(|&other| other == leaf).unwrap_or(0);
        (0..wiring.literal.len()).map(move |leaf| &self.literals[first_position(leaf)][..])
    }

    fn count(&self, wiring: &Wiring) -> u64 {
        self.choices(wiring)
            .zip(&wiring.literal)
            .filter(|(_, literal)| **literal)
            .map(|(values, _)| values.len() as u64)
            .product()
    }

    fn case(&self, wirings: &[Wiring], mut index: u64) -> Option<Case> {
        let wiring =
            wirings.iter().find(|wiring| index.checked_sub(self.count(wiring)).map(|rest| index = rest).is_none())?;
        let leaf = |(values, &literal): (&[Value], &bool)| {
            if !literal {
                return Leaf::open(values[0].ty, Binding::Memory);
            }
            let value = values[(index % values.len() as u64) as usize];
            index /= values.len() as u64;
            Leaf::literal(value)
        };
        let leaves = self.choices(wiring).zip(&wiring.literal).map(leaf).collect();
        Some(Case {
            expr: self.expr.rewritten(&mut |node| Some(Expr::Leaf(wiring.leaf_at[node.leaf()?], node.ty()))),
            leaves,
        })
    }
}

struct Member {
    shape: Arc<Shape>,
    wirings: Arc<Vec<Wiring>>,
    cases: u64,
}

struct Stratum {
    class: &'static str,
    weight: usize,
    is_shuffled: bool,
    /// Those with the most cases first.
    members: Vec<Member>,
    cases: u64,
}

/// Visits `0..size` once each, in an order that the seed picks.
fn shuffled(index: u64, size: u64, seed: u64) -> u64 {
    const PRIME: u128 = (1 << 61) - 1;
    ((u128::from(index) * PRIME + u128::from(fastrand::Rng::with_seed(seed).u64(..))) % u128::from(size)) as u64
}

impl Stratum {
    fn case(&self, mut index: u64, seed: u64) -> Option<Case> {
        // In each pass, the members that still have cases take one turn.
        let (mut active, mut first_pass) = (self.members.len(), 0);
        loop {
            let passes = self.members.get(active.checked_sub(1)?)?.cases;
            match index.checked_sub((passes - first_pass) * active as u64) {
                Some(rest) => {
                    (index, first_pass, active) =
                        (rest, passes, self.members.partition_point(|member| member.cases > passes))
                }
                None => break,
            }
        }
        let (pass, turn) = (first_pass + index / active as u64, index % active as u64);
        let place = shuffled(turn, active as u64, seed ^ pass);
        let member = &self.members[place as usize];
        member.shape.case(
            &member.wirings,
            if self.is_shuffled { shuffled(pass, member.cases, seed ^ place << 32) } else { pass },
        )
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    pub class: &'static str,
    pub shapes: u64,
    pub shapes_tried: u64,
    pub cases: u64,
    pub cases_tried: u64,
}

impl Coverage {
    pub fn add(&mut self, other: &Coverage) {
        self.shapes += other.shapes;
        self.shapes_tried += other.shapes_tried;
        self.cases += other.cases;
        self.cases_tried += other.cases_tried;
    }
}

pub struct Patterns {
    batch_cases: u64,
    strata: Vec<Stratum>,
    seed: u64,
}

impl Patterns {
    pub fn new(ops: &[&'static Op], seed: u64) -> Patterns {
        let mut known_wirings: FxHashMap<(Vec<Ty>, usize), Arc<Vec<Wiring>>> = FxHashMap::default();
        let mut known_literals = FxHashMap::default();
        let mut strata = Vec::new();
        for class in shapes::classes(ops) {
            let mut shape = |expr: Expr| {
                let mut literals = Vec::new();
                positions(&expr, &mut |op, param| {
                    let special = known_literals.entry((op.id, param)).or_insert_with(|| special_literals(op, param));
                    literals.push(if class.takes_every_edge {
                        edges::of_param(op, param).into()
                    } else {
                        Arc::clone(special)
                    });
                });
                Arc::new(Shape { expr, literals })
            };
            let shapes: Vec<_> = class.shapes.into_iter().map(&mut shape).collect();
            for (literals, share) in LITERAL_WEIGHTS.into_iter().enumerate() {
                let mut member = |shape: &Arc<Shape>| {
                    let types: Vec<Ty> = shape.literals.iter().map(|values| values[0].ty).collect();
                    let wirings = known_wirings
                        .entry((types, literals))
                        .or_insert_with_key(|(types, _)| Arc::new(wirings(types, literals)));
                    Member {
                        shape: shape.clone(),
                        wirings: wirings.clone(),
                        cases: wirings.iter().map(|wiring| shape.count(wiring)).sum(),
                    }
                };
                let mut members: Vec<Member> =
                    shapes.iter().map(&mut member).filter(|member| member.cases > 0).collect();
                members.sort_by_key(|member| std::cmp::Reverse(member.cases));
                let cases = members.iter().map(|member| member.cases).sum();
                strata.push(Stratum {
                    class: class.name,
                    weight: class.weight * share,
                    is_shuffled: !class.takes_every_edge,
                    members,
                    cases,
                });
            }
        }
        // The other groups take longer to compile, and should not make longer batches for it.
        let slowness = match ops.first().map(|op| op.group) {
            Some(Group::Half | Group::Bfloat16) => 2,
            Some(Group::Fp8) => 3,
            Some(Group::Complex | Group::Float128) => 8,
            _ => 1,
        };
        Patterns { batch_cases: (BATCH_CASES / slowness) as u64, strata, seed }
    }

    /// How many cases of each stratum the first `batches` batches hold.
    fn taken(&self, batches: u64) -> Vec<u64> {
        let mut taken = vec![0; self.strata.len()];
        let mut left = batches * self.batch_cases;
        // What a finished stratum cannot use goes to the others.
        loop {
            let open = |(stratum, taken): &(&Stratum, &mut u64)| **taken < stratum.cases;
            let weights: u64 =
                self.strata.iter().zip(&mut taken).filter(open).map(|(stratum, _)| stratum.weight as u64).sum();
            let Some(each) = left.checked_div(weights).filter(|&each| each > 0) else { return taken };
            for (stratum, taken) in self.strata.iter().zip(&mut taken) {
                let more = (each * stratum.weight as u64).min(stratum.cases - *taken);
                *taken += more;
                left -= more;
            }
        }
    }

    /// Batch number `index`; empty once everything has been enumerated.
    pub fn batch(&self, index: u64) -> Vec<Case> {
        let spans = self.taken(index).into_iter().zip(self.taken(index + 1));
        self.strata
            .iter()
            .zip(spans)
            .flat_map(|(stratum, (from, to))| (from..to).filter_map(|index| stratum.case(index, self.seed)))
            .collect()
    }

    pub fn coverage(&self, batches: u64) -> Vec<Coverage> {
        let strata: Vec<_> = self.strata.iter().zip(self.taken(batches)).collect();
        let class = |strata: &[(&Stratum, u64)]| Coverage {
            class: strata[0].0.class,
            shapes: strata.iter().map(|(stratum, _)| stratum.members.len() as u64).max().unwrap_or(0),
            shapes_tried: strata
                .iter()
                .map(|(stratum, taken)| (stratum.members.len() as u64).min(*taken))
                .max()
                .unwrap_or(0),
            cases: strata.iter().map(|(stratum, _)| stratum.cases).sum(),
            cases_tried: strata.iter().map(|(_, taken)| taken).sum(),
        };
        strata.chunks(LITERAL_WEIGHTS.len()).map(class).filter(|class| class.cases > 0).collect()
    }
}

/// Visits the leaves from left to right, each as the parameter that takes it.
fn positions(expr: &Expr, visit: &mut impl FnMut(&'static Op, usize)) {
    let Expr::Apply(op, args) = expr else { return };
    for (param, arg) in args.iter().enumerate() {
        if arg.leaf().is_some() { visit(op, param) } else { positions(arg, visit) }
    }
}

fn special_literals(op: &'static Op, param: usize) -> Arc<[Value]> {
    let (special, own) = (edges::special(op.params[param]), edges::landmarks(op, param));
    let kept = if op.domains[param] == Domain::Any { special.len() } else { 6 };
    edges::distinct(special.iter().copied().take(kept).chain(own.into_iter().take(8))).into()
}
