//! `mma.sync` and `wgmma.mma_async`.

use super::assembly::{Assembly, vector, with_predicate};
use super::operand::Term;
use super::{Feature, Tensors};
use crate::kernel::generate::builder::{Builder, Uniformity};
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// About what the model needs to read an instruction and to gather its operands, in multiplications.
const STEPS_TO_START: usize = 64;

impl Tensors {
    /// For a product that takes each thread so many multiplications. `None` if the model would then be slow.
    fn take_steps(&mut self, b: &Builder, each: usize) -> Option<()> {
        let steps = (each + STEPS_TO_START) as u64 * u64::from(b.blocks * b.threads) * self.rounds;
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    /// Adds the inputs for A, and gives its operand. It makes room for a product with so many terms.
    fn left_factor(&mut self, b: &mut Builder, assembly: &mut Assembly, count: usize, k: usize) -> Option<String> {
        // In a loop, later statements make the results larger still.
        let fits = self.rounds == 1 && self.largest_result <= self.factors[0].exact && self.addend.is_float();
        if fits && self.draws(b, Feature::Repacked, 50) {
            let results = Option::<Vec<Node>>::from_iter((0..count).map(|_| self.repacked(b, true)));
            if let Some(results) = results
                && self.make_room(k as u64 * self.largest_result * self.largest_factor).is_some()
            {
                let own = |it| assembly.input(self.factors[0].ty, self.shrinkable(Term::Factor, "$", [it]));
                return Some(vector(&Vec::from_iter(results.into_iter().map(own))));
            }
        }
        self.make_room(k as u64 * self.largest_factor.pow(2))?;
        Some(self.matrix(b, assembly, Term::Factor, count))
    }

    /// What stands before the types in an opcode, the types of D, A and B, and what stands after all types.
    fn qualifiers(&self, b: &mut Builder, has_xor: bool) -> (&'static str, String, &'static str) {
        let [first, second] = self.factors;
        let saturation = if !first.is_float() && first.width > 1 && b.chance(30) { ".satfinite" } else { "" };
        let is_xor = has_xor && (b.arch < 80 || b.chance(50));
        let operation = [".and.popc", ".xor.popc"][usize::from(is_xor)];
        let types = format!(".{}.{}.{}", self.addend.name, first.name, second.name);
        (saturation, types, if first.width == 1 { operation } else { "" })
    }

    pub fn mma(&mut self, b: &mut Builder) -> Option<Node> {
        (b.scope.uniformity <= Uniformity::Warp).then_some(())?;
        let ((m, k, _), mut assembly) = (b.pick(&self.shapes), Assembly::default());
        self.take_steps(b, m / 4 * k)?;
        let (b_count, d_count) = (k / 4 / self.factors[0].per_register(), m / 4 / self.addend.per_register());
        let (places, is_in_place) = (self.some_of_fragment(b, Term::Addend, d_count), b.chance(55));
        let mut d = assembly.outputs(if is_in_place { "+" } else { "=" }, self.addend.ty, &places);
        let (result, left) = (vector(&d), self.left_factor(b, &mut assembly, b_count * m / 8, k)?);
        let right = self.matrix(b, &mut assembly, Term::Factor, b_count);
        if self.draws(b, Feature::Permuted, 50) {
            b.rng.shuffle(&mut d);
        }
        if self.draws(b, Feature::Shared, 20) {
            d[b.rng.usize(..d_count)] = b.pick(&d);
        }
        let addend = if is_in_place { vector(&d) } else { self.matrix(b, &mut assembly, Term::Addend, d_count) };
        let ((saturation, types, operation), last) = (self.qualifiers(b, true), self.addend.name);
        let opcode = format!("mma.sync.aligned.m{m}n8k{k}.row.col{saturation}{types}.{last}{operation}");
        Some(assembly.statement(&format!("{opcode} {result}, {left}, {right}, {addend};"), false))
    }

    /// One product that is added to these accumulators.
    fn group_product(&mut self, b: &mut Builder, assembly: &mut Assembly, d: &[String]) -> Option<String> {
        let (element, is_left_shared) = (self.factors[0], b.chance(50));
        let (n, k) = (2 * d.len() * self.addend.per_register(), 8 * element.per_register());
        self.take_steps(b, n / 2 * k)?;
        let left = if is_left_shared {
            self.make_room(k as u64 * self.largest_factor.pow(2))?;
            assembly.input(Ty::U64, Tensors::descriptor(b))
        } else {
            self.left_factor(b, assembly, 4, k)?
        };
        let (right, scale) = (assembly.input(Ty::U64, Tensors::descriptor(b)), b.pick(&["1", "1", "1", "0", "p"]));
        let mut operands = vec![vector(d), left, right, scale.into()];
        let signs = if element.is_float() { 2 } else { 0 };
        operands.extend((0..signs).map(|_| if self.draws(b, Feature::Rearranged, 40) { "-1" } else { "1" }.into()));
        let transpositions = if element.width == 16 { 1 + usize::from(is_left_shared) } else { 0 };
        operands.extend((0..transpositions).map(|_| u8::from(self.draws(b, Feature::Permuted, 40)).to_string()));
        let ((saturation, types, operation), operands) = (self.qualifiers(b, false), operands.join(", "));
        let text = format!("wgmma.mma_async.sync.aligned.m64n{n}k{k}{saturation}{types}{operation} {operands};");
        Some(match scale {
            "p" => with_predicate(&assembly.condition(b.condition(Uniformity::Block, 0)), &text),
            _ => text,
        })
    }

    /// One statement has all from the fence to the wait, so no other code can touch the registers in between.
    pub fn wgmma(&mut self, b: &mut Builder) -> Option<Node> {
        (b.scope.uniformity == Uniformity::Block && self.is_tile_free).then_some(())?;
        let (mut assembly, mut fragments) = (Assembly::default(), Tensors::fragments(b, Term::Addend));
        let count = b.pick(&[1, 1, 2, 2, 3]);
        b.rng.shuffle(&mut fragments);
        fragments.truncate(b.rng.usize(1..=count.min(2)));
        if self.draws(b, Feature::Permuted, 40) {
            b.rng.shuffle(&mut fragments[0]);
        }
        let accumulators = Vec::from_iter(fragments.iter().map(|it| assembly.outputs("+&", self.addend.ty, it)));
        let mut lines = vec![Node::text(Role::Fixed, "\"wgmma.fence.sync.aligned;\"\n")];
        for (index, d) in accumulators.iter().cycle().take(count).enumerate() {
            let commit = if index > 0 && b.chance(30) { "wgmma.commit_group.sync.aligned; " } else { "" };
            let line = format!("\"{commit}{}\"\n", self.group_product(b, &mut assembly, d)?);
            lines.push(Node::text(if count > 1 { Role::Optional } else { Role::Fixed }, line));
        }
        lines.push(Node::text(Role::Fixed, "\"wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\""));
        Some(assembly.around(Role::Optional, Node::list(Role::Fixed, lines), true))
    }
}
