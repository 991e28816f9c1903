//! Enumerates the small shapes with every wiring of their leaves: variables that repeat, and special literals.
//!
//! A class of shapes with a given number of distinct literals is a stratum. Batches take turns among the strata by
//! weight. Within one, every shape gets a first case before any gets a second, and no case comes twice.

use super::edges;
use super::shapes::{self, Class};
use crate::expr::lang::{Binding, Case, Expr, Leaf, Ty, Value};
use crate::finding::Coverage;
use crate::ops::{Domain, Group, Op};
use rustc_hash::FxHashMap;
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
struct Shape<'a> {
    expr: Expr,
    literals: Vec<&'a [Value]>,
}

/// By an operation's id and one of its parameters.
type SpecialLiterals = FxHashMap<(usize, usize), Vec<Value>>;

impl Shape<'_> {
    fn of<'a>(class: &Class, index: usize, special: &'a SpecialLiterals) -> Shape<'a> {
        let (expr, mut literals) = (class.shapes.at(index), Vec::new());
        positions(&expr, &mut |op, param| {
            literals.push(if class.takes_every_edge { edges::of_param(op, param) } else { &special[&(op.id, param)] })
        });
        Shape { expr, literals }
    }

    fn choices<'a>(&'a self, wiring: &'a Wiring) -> impl Iterator<Item = &'a [Value]> {
        let first_position = |leaf| wiring.leaf_at.iter().position(|&other| other == leaf).unwrap_or(0);
        (0..wiring.literal.len()).map(move |leaf| self.literals[first_position(leaf)])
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
    /// Indices into its class's shapes, and into the patterns' lists of wirings.
    shape: u32,
    wirings: u32,
    cases: u64,
}

struct Stratum {
    class: Arc<Class>,
    weight: usize,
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
    /// The member whose turn it is, and the number of its case.
    fn turn(&self, mut index: u64, seed: u64) -> Option<(&Member, u64)> {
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
        Some((
            member,
            if self.class.takes_every_edge { pass } else { shuffled(pass, member.cases, seed ^ place << 32) },
        ))
    }
}

pub struct Patterns {
    batch_cases: u64,
    strata: Vec<Stratum>,
    wirings: Vec<Vec<Wiring>>,
    special: SpecialLiterals,
    seed: u64,
}

impl Patterns {
    pub fn new(ops: &[&'static Op], seed: u64) -> Patterns {
        let params = ops.iter().flat_map(|&op| (0..op.params.len()).map(move |param| (op, param)));
        let special = params.map(|(op, param)| ((op.id, param), special_literals(op, param))).collect();
        let (mut strata, mut all_wirings, mut known_wirings) = (Vec::new(), Vec::new(), FxHashMap::default());
        for class in shapes::classes(ops).into_iter().map(Arc::new) {
            let mut members = LITERAL_WEIGHTS.map(|_| Vec::new());
            for index in 0..class.shapes.len() {
                let shape = Shape::of(&class, index, &special);
                let types: Vec<Ty> = shape.literals.iter().map(|values| values[0].ty).collect();
                let first = *known_wirings.entry(types).or_insert_with_key(|types| {
                    all_wirings.extend((0..members.len()).map(|literals| wirings(types, literals)));
                    all_wirings.len() - members.len()
                });
                for (members, own) in members.iter_mut().zip(first..) {
                    let cases = all_wirings[own].iter().map(|wiring| shape.count(wiring)).sum();
                    members.extend((cases > 0).then_some(Member { shape: index as u32, wirings: own as u32, cases }));
                }
            }
            for (mut members, share) in members.into_iter().zip(LITERAL_WEIGHTS) {
                members.sort_by_key(|member| std::cmp::Reverse(member.cases));
                let cases = members.iter().map(|member| member.cases).sum();
                strata.push(Stratum { class: class.clone(), weight: class.weight * share, members, cases });
            }
        }
        // The other groups take longer to compile, and should not make longer batches for it.
        let slowness = match ops.first().map(|op| op.group) {
            Some(Group::Float2 | Group::Half | Group::Bfloat16) => 2,
            Some(Group::Fp8) => 3,
            Some(Group::Complex | Group::Float128) => 8,
            _ => 1,
        };
        Patterns { batch_cases: (BATCH_CASES / slowness) as u64, strata, wirings: all_wirings, special, seed }
    }

    /// Without the class that `cufold sweep` covers.
    pub fn beyond_sweep(mut self) -> Patterns {
        self.strata.retain(|stratum| !stratum.class.takes_every_edge);
        self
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

    fn case(&self, stratum: &Stratum, index: u64) -> Option<Case> {
        let (member, number) = stratum.turn(index, self.seed)?;
        let shape = Shape::of(&stratum.class, member.shape as usize, &self.special);
        shape.case(&self.wirings[member.wirings as usize], number)
    }

    /// Batch number `index`; empty once everything has been enumerated.
    pub fn batch(&self, index: u64) -> Vec<Case> {
        let spans = self.taken(index).into_iter().zip(self.taken(index + 1));
        self.strata
            .iter()
            .zip(spans)
            .flat_map(|(stratum, (from, to))| (from..to).filter_map(|index| self.case(stratum, index)))
            .collect()
    }

    pub fn coverage(&self, batches: u64) -> Vec<Coverage> {
        let strata: Vec<_> = self.strata.iter().zip(self.taken(batches)).collect();
        let class = |strata: &[(&Stratum, u64)]| Coverage {
            class: strata[0].0.class.name,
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

fn special_literals(op: &'static Op, param: usize) -> Vec<Value> {
    let (special, own) = (edges::special(op.params[param]), edges::landmarks(op, param));
    let kept = if op.domains[param] == Domain::Any { special.len() } else { 6 };
    edges::distinct(special.iter().copied().take(kept).chain(own.into_iter().take(8)))
}
