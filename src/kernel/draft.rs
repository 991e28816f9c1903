//! A generated kernel before it is text.

use super::case::{KernelCase, Origin};
use super::constructs;
use super::launch::{Argument, Launch, Variable};
use super::node::{Node, Role, Side};
use super::seeded::History;
use crate::cxx::is_name_char;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What a thread's number in its block is added to. A launch of one block is written without it.
pub const BLOCK_START: &str = "blockIdx.x * blockDim.x + ";

#[derive(Clone)]
pub struct Parameter {
    /// Such as `const int* __restrict__ p`. It is left out once no code has the variable's name.
    pub declaration: Node,
    pub variable: Variable,
    /// As in [`Argument`].
    pub offset: Option<i64>,
    /// Whether the array has its length once for each thread of the launch.
    pub is_per_thread: bool,
}

/// Its code must also be right with one block, and with fewer threads. Those stay whole warps while it has a warp
/// operation, and whole warpgroups while it has `wgmma`.
#[derive(Clone)]
pub struct Draft {
    /// What stands before the kernel.
    pub definitions: Node,
    /// What stands between `void` and the kernel's name.
    pub attributes: Node,
    pub parameters: Vec<Parameter>,
    pub body: Node,
    pub blocks: u32,
    pub threads: u32,
    pub history: History,
}

fn word_counts(text: &str) -> FxHashMap<&str, usize> {
    let mut counts = FxHashMap::default();
    text.split(|c| !is_name_char(c)).for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

fn indented(text: &str) -> String {
    let mut depth = 0_usize;
    let line = |line: &str| {
        let own = depth.saturating_sub(line.starts_with('}').into());
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        format!("{}{line}\n", if line.starts_with('#') { String::new() } else { "  ".repeat(own) })
    };
    text.lines().map(str::trim).filter(|it| !it.is_empty()).map(line).collect()
}

impl Draft {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        [&self.definitions, &self.attributes, &self.body]
            .into_iter()
            .chain(self.parameters.iter().map(|it| &it.declaration))
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let parameters = self.parameters.iter_mut().map(|it| &mut it.declaration);
        [&mut self.definitions, &mut self.attributes, &mut self.body].into_iter().chain(parameters)
    }

    pub fn source(&self, side: Side) -> String {
        let parameters = Vec::from_iter(self.parameters.iter().map(|it| it.declaration.print(side))).join(", ");
        let [definitions, attributes, body] =
            [&self.definitions, &self.attributes, &self.body].map(|it| it.print(side));
        let body = if self.blocks == 1 { body.replace(BLOCK_START, "") } else { body };
        indented(&format!("{definitions}__global__ void {attributes}kernel({parameters}) {{\n{body}}}\n"))
    }

    pub fn number_nodes(&mut self) {
        let mut last = 0;
        let mut number = |node: &mut Node| {
            last += 1;
            node.id = last;
        };
        self.nodes_mut().for_each(|it| it.visit_mut(&mut number));
    }

    /// Leaves out the definitions and the parameters that nothing uses.
    pub fn drop_unused(&mut self) {
        loop {
            let source = self.source(Side::Device);
            let (counts, mut has_dropped) = (word_counts(&source), false);
            let mut drop = |node: &mut Node| {
                let own = if node.role == Role::Definition { node.print(Side::Device) } else { return };
                let own = word_counts(&own);
                if node.defines.iter().all(|name| own.get(name.as_str()) == counts.get(name.as_str())) {
                    (*node, has_dropped) = (Node::list(Role::Fixed, []), true);
                }
            };
            self.nodes_mut().for_each(|it| it.visit_mut(&mut drop));
            let is_unused = |it: &mut Parameter| counts.get(it.variable.name.as_str()) == Some(&1);
            if self.parameters.extract_if(.., is_unused).count() == 0 && !has_dropped {
                return;
            }
        }
    }

    pub fn defined_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.nodes().for_each(|it| it.visit(&mut |node| names.extend(node.defines.iter().map(String::as_str))));
        names
    }

    /// Whether it uses a name that only the earlier form defined.
    pub fn misses_names_of(&self, earlier: &Draft) -> bool {
        let (source, own) = (self.source(Side::Device), self.defined_names());
        let counts = word_counts(&source);
        earlier.defined_names().iter().any(|name| counts.contains_key(name) && !own.contains(name))
    }

    /// Still without its right output.
    pub fn into_case(self) -> KernelCase {
        let variable = |it: &Parameter| {
            let times = if it.is_per_thread { self.blocks * self.threads } else { 1 } as usize;
            let length = it.variable.length.map(|it| it * times);
            let values = Vec::from_iter(it.variable.values.iter().copied().take(length.unwrap_or(1)));
            Variable {
                length,
                repeats: it.variable.repeats && Some(values.len()) < length,
                values,
                ..it.variable.clone()
            }
        };
        let argument = |(variable, it): (usize, &Parameter)| vec![Argument { variable, offset: it.offset }];
        let launch = Launch {
            kernel: "kernel".into(),
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            dynamic_shared_bytes: 0,
            variables: self.parameters.iter().map(variable).collect(),
            arguments: self.parameters.iter().enumerate().map(argument).collect(),
        };
        let source = self.source(Side::Device);
        let origin = if constructs::least_threads(&source) > 1 { Origin::Model } else { Origin::HostCompiler };
        KernelCase { draft: Some(Arc::new(self)), ..KernelCase::new(source, launch, origin) }
    }
}
