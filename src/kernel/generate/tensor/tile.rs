//! The kernel's shared array, and the instructions that move matrices.
//!
//! The tile holds factors from the kernel's start. It has two halves, each with a row of 16 bytes for each thread. Code
//! that writes it stands between two barriers, and reads no other thread's row.

use super::Tensors;
use super::assembly::{Assembly, vector, with_predicate};
use super::operand::Term;
use crate::kernel::generate::builder::{Builder, Uniformity};
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// The bytes from a descriptor's start that 64 rows may take.
const DESCRIBED_BYTES: u32 = 2048;

/// Adds the input for the address of a row in one of the halves, and gives the operand.
fn row_address(b: &mut Builder, assembly: &mut Assembly, row: Node, half: u32) -> String {
    let (start, is_immediate) = (half * 4 * b.threads, b.chance(50));
    let outside = if start > 0 && !is_immediate { format!(" + {start}") } else { String::new() };
    let template = format!("(unsigned)__cvta_generic_to_shared(tile + @ * 4{outside})");
    let name = assembly.input(Ty::U32, Node::new(Role::Fixed, &template, [row]));
    if start > 0 && is_immediate { format!("[{name}+{}]", 4 * start) } else { format!("[{name}]") }
}

/// One that differs for all threads of a block, and stays among those of its warp.
fn own_row(b: &mut Builder) -> Node {
    let other = format!(" ^ {}", b.rng.u32(1..32));
    Node::new(Role::Fixed, "threadIdx.x$", [b.perhaps(50, &other)])
}

impl Tensors {
    /// What makes writes visible to the block, and to `wgmma`.
    fn publication(&self) -> Node {
        let fence = self.has_wgmma.then(|| Assembly::ordering("fence.proxy.async;"));
        Node::list(Role::Fixed, fence.into_iter().chain([Node::text(Role::Fixed, "__syncthreads();\n")]))
    }

    pub fn define_tile(&mut self, b: &mut Builder) {
        let (words, value) = (8 * b.threads, self.shrinkable(Term::Factor, &format!("{}[i]", self.inputs[0]), []));
        let fill = format!("for (unsigned i = threadIdx.x; i < {words}; i += blockDim.x) tile[i] = $;\n");
        let template = format!("__shared__ __align__(128) unsigned tile[{words}];\n{fill}$");
        b.prologue.push(Node::definition("tile", &template, [value, self.publication()]));
        let mut assembly = Assembly::default();
        let (result, priority) = (assembly.output("=", Ty::U64, "policy"), b.pick(&["first", "last", "normal"]));
        let ptx = format!("createpolicy.fractional.L2::evict_{priority}.b64 {result}, 1.0;");
        let creation = Node { role: Role::Fixed, ..assembly.statement(&ptx, false) };
        b.prologue.push(Node::definition("policy", "unsigned long long policy;\n$", [creation]));
        self.is_tile_free = true;
    }

    pub fn tile_word(b: &mut Builder) -> Node {
        let index =
            format!("(threadIdx.x ^ {}) * 4 + {}", b.rng.u32(..32), b.rng.u32(..4) + b.pick(&[0, 4 * b.threads]));
        Node::text(Role::Fixed, format!("tile[{index}]"))
    }

    /// Of a matrix in the tile, without swizzling. It is the same in the whole block.
    pub fn descriptor(b: &mut Builder) -> Node {
        let step = format!(" + {}", 8 * b.rng.u32(1..=(32 * b.threads - DESCRIBED_BYTES) / 128));
        let offset = match b.chance(25) {
            true => Node::new(Role::Optional, " + (@ & 8)", [b.uniform_value(Uniformity::Block, 0)]),
            false => b.perhaps(50, &step),
        };
        let distances = b.pick(&["0x1000080000", "0x800400000"]);
        let template = format!("((__cvta_generic_to_shared(tile) >> 4 & 0x3fff) | {distances}ull)$");
        Node::new(Role::Fixed, &template, [offset])
    }

    /// Transposing moves 16 bits at a time, which would tear wider elements.
    fn transfer_qualifiers(&self, b: &mut Builder, count: usize) -> String {
        let transposition = if self.factors[0].width <= 16 && b.chance(40) { ".trans" } else { "" };
        format!("sync.aligned.m8n8.x{count}{transposition}.shared.b16")
    }

    pub fn ldmatrix(&mut self, b: &mut Builder) -> Option<Node> {
        (b.scope.uniformity <= Uniformity::Warp && self.is_tile_free).then_some(())?;
        let (count, mut assembly) = (b.pick(&[1, 2, 4, 4]), Assembly::default());
        let data = vector(&assembly.outputs("=", Ty::U32, &self.some_of_fragment(b, Term::Factor, count)));
        let row = match b.pick(&["", "", "@ & 31", "(threadIdx.x ^ @) & 15"]) {
            "" => own_row(b),
            template => Node::new(Role::Fixed, template, [b.value(0)]),
        };
        let half = b.rng.u32(..2);
        let address = row_address(b, &mut assembly, row, half);
        Some(assembly.statement(&format!("ldmatrix.{} {data}, {address};", self.transfer_qualifiers(b, count)), true))
    }

    pub fn movmatrix(&mut self, b: &mut Builder) -> Option<Node> {
        (b.scope.uniformity <= Uniformity::Warp && self.factors[0].width <= 16).then_some(())?;
        let (places, mut assembly) = (Tensors::fragment(b, Term::Factor), Assembly::default());
        let result = assembly.output("=", Ty::U32, &b.pick(&places));
        let source = assembly.input(Ty::U32, self.register(b, Term::Factor, 2));
        Some(assembly.statement(&format!("movmatrix.sync.aligned.m8n8.trans.b16 {result}, {source};"), false))
    }

    /// What `write` gives, between barriers, and then a look at the tile.
    fn writing(&mut self, b: &mut Builder, write: fn(&mut Tensors, &mut Builder) -> Vec<Node>) -> Option<Node> {
        (b.scope.uniformity == Uniformity::Block && self.is_tile_free).then_some(())?;
        self.is_tile_free = false;
        let writes = Node::list(Role::Fixed, b.in_block(|b| write(self, b)));
        self.is_tile_free = true;
        let word = Tensors::tile_word(b);
        Some(Node::statement("__syncthreads();\n$$$", [writes, self.publication(), self.shown(b, Term::Factor, word)]))
    }

    pub fn stmatrix(&mut self, b: &mut Builder) -> Option<Node> {
        (b.arch >= 90).then_some(())?;
        self.writing(b, |this, b| {
            let first = b.rng.u32(..2);
            let halves = [first, 1 - first].into_iter().take(b.rng.usize(1..=2));
            let store = |half| {
                let (count, row, mut assembly) = (b.pick(&[1, 2, 4, 4]), own_row(b), Assembly::default());
                let address = row_address(b, &mut assembly, row, half);
                let data = this.matrix(b, &mut assembly, Term::Factor, count);
                assembly.statement(&format!("stmatrix.{} {address}, {data};", this.transfer_qualifiers(b, count)), true)
            };
            halves.map(store).collect()
        })
    }

    pub fn tile_store(&mut self, b: &mut Builder) -> Option<Node> {
        self.writing(b, |this, b| {
            let start = b.pick(&[0, 4 * b.threads]);
            let words = start..start + b.pick(&[1, 2, 4]);
            let own = |it| {
                Node::statement(&format!("tile[threadIdx.x * 4 + {it}] = $;\n"), [this.register(b, Term::Factor, 1)])
            };
            words.map(own).collect()
        })
    }

    /// Into the thread's own row in one of the halves.
    fn copy(&mut self, b: &mut Builder, half: u32) -> Node {
        let (size, mut assembly) = (b.pick(&[4, 8, 16, 16]), Assembly::default());
        let target = row_address(b, &mut assembly, Node::text(Role::Fixed, "threadIdx.x"), half);
        let template = format!("{} + {}(@ & 7) * 4", self.inputs[0], b.pick(&["id * 4 + ", "id * 4 + ", ""]));
        let source = assembly.input(Ty::U64, Node::new(Role::Fixed, &template, [b.value(0)]));
        let source = format!("[{source}{}]", b.pick(&["", "", "+16", "+64"]));
        let (step, uniformity) = (self.factors[0].width.div_ceil(8), b.some_uniformity());
        let (condition, mut predicate, mut guard) = (b.condition(uniformity, 0), None, "");
        let mut operands = vec![target, source, size.to_string()];
        let mut limit = |template: &str, value| assembly.input(Ty::I32, Node::new(Role::Fixed, template, [value]));
        match b.rng.u32(..8) {
            0 => operands.push((b.rng.u32(..=size / step) * step).to_string()),
            1 => operands.push(limit(&format!("(int)@ * {size}"), condition)),
            2 => operands.push(limit(&format!("(unsigned)@ % {} * {step}", size / step + 1), b.value(0))),
            3 => {
                predicate = Some(condition);
                operands.push("p".into());
            }
            4 => (predicate, guard) = (Some(condition), "@p "),
            _ => {}
        }
        let (level, hint) =
            (if size == 16 && b.chance(60) { "cg" } else { "ca" }, b.pick(&["", "", ".L2::cache_hint"]));
        operands.extend((!hint.is_empty()).then(|| assembly.input(Ty::U64, Node::text(Role::Fixed, "policy"))));
        let prefetch = b.pick(&["", "", "", ".L2::64B", ".L2::128B", ".L2::256B"]);
        let text = format!("{guard}cp.async.{level}.shared.global{hint}{prefetch} {};", operands.join(", "));
        let text = predicate.map_or(text.clone(), |it| with_predicate(&assembly.condition(it), &text));
        let copy = assembly.statement(&text, true);
        if b.chance(80) {
            return copy;
        }
        Node::statement("if ($) {\n$}\n__syncwarp();\n", [b.condition(uniformity, 0), Node::list(Role::Body, [copy])])
    }

    /// Other statements may run while the copies are on their way. A thread may read its own row once that has come.
    pub fn copies(&mut self, b: &mut Builder) -> Option<Node> {
        (b.arch >= 80).then_some(())?;
        self.writing(b, |this, b| {
            let (first, commit) = (b.rng.u32(..2), Assembly::ordering("cp.async.commit_group;"));
            let own = Node::text(Role::Fixed, format!("tile[threadIdx.x * 4 + {}]", first * 4 * b.threads));
            let mut all = vec![this.copy(b, first)];
            let waits = match b.rng.u32(..3) {
                0 => vec![Assembly::ordering("cp.async.wait_all;")],
                1 => vec![this.copy(b, 1 - first), commit, Assembly::ordering("cp.async.wait_group 0;")],
                _ => {
                    all.extend([commit.clone(), this.copy(b, 1 - first), commit]);
                    let wait = |count| Assembly::ordering(&format!("cp.async.wait_group {count};"));
                    vec![wait(1), this.shown(b, Term::Factor, own), wait(0)]
                }
            };
            let meanwhile = this.block(b, Uniformity::Block, 0..=1);
            [all, vec![Node { role: Role::Fixed, ..meanwhile }], waits].concat()
        })
    }
}
