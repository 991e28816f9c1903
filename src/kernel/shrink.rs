//! The simpler forms of a generated kernel. Each makes only changes that the roles of its nodes allow.
//!
//! A round tries single changes. The next starts from the best of them, and tries it with all others that kept the failure.

use super::case::KernelCase;
use super::draft::Draft;
use super::node::{Node, Role, Side, literal};
use super::{constructs, host};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// The candidates of one round.
pub const GROUP: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Change {
    OneBlock,
    Threads(u32),
    /// A node, by its id, is left out or gets its replacement.
    Simplest(u32),
    Literal(u32, u8),
    /// A node becomes one within it.
    Inner(u32, u32),
}

/// What earlier rounds have shown.
#[derive(Clone, Default)]
pub struct Trail {
    /// These are tried again only when no other change is left.
    failed: FxHashSet<Change>,
    /// Each kept the failure when it was made alone.
    promising: Vec<Change>,
    /// What made this candidate, if it was one change.
    last: Option<Change>,
}

impl Trail {
    pub fn with_changes_of<'a>(&self, others: impl Iterator<Item = &'a Trail>) -> Trail {
        Trail { promising: others.filter_map(|it| it.last).collect(), ..self.clone() }
    }
}

impl Node {
    fn size(&self) -> usize {
        self.print(Side::Device).len()
    }

    /// The outermost nodes within it that pass the test.
    fn nearest<'a>(&'a self, test: &impl Fn(&Role) -> bool) -> Vec<&'a Node> {
        let own = |(it, _): (&'a Node, bool)| if test(&it.role) { vec![it] } else { it.nearest(test) };
        self.children().flat_map(own).collect()
    }

    /// Each with about how many characters it saves.
    fn changes(&self) -> Vec<(Change, usize)> {
        let (id, size) = (self.id, self.size());
        let (own, inner) = match &self.role {
            Role::Fixed | Role::Body | Role::Definition => (Vec::new(), Vec::new()),
            Role::Optional => (
                vec![Change::Simplest(id)],
                self.children().map(|it| it.0).filter(|it| it.role == Role::Body).collect(),
            ),
            Role::Replaceable(_) => (vec![Change::Simplest(id)], Vec::new()),
            Role::Integer(_) => (
                vec![Change::Literal(id, 1), Change::Literal(id, 0)],
                self.nearest(&|it| matches!(it, Role::Integer(_))),
            ),
            sort @ Role::Sort(_) => (Vec::new(), self.nearest(&|it| it == sort)),
        };
        let inner = inner.into_iter().map(|it| (Change::Inner(id, it.id), size - it.size() / 2));
        own.into_iter().map(|it| (it, size)).chain(inner).filter(|_| size > 0).collect()
    }

    /// What it becomes, if the change is to this node.
    fn changed(&self, change: Change, is_operand: bool) -> Option<Node> {
        match (change, &self.role) {
            (Change::Simplest(id), role) if id == self.id => {
                Some(Node::text(Role::Fixed, if let Role::Replaceable(text) = role { text } else { "" }))
            }
            (Change::Literal(id, number), &Role::Integer(ty)) if id == self.id => {
                let ty = if is_operand { ty } else { crate::number::Ty::I32 };
                Some(Node::text(Role::Integer(ty), literal(ty, number.into())))
            }
            (Change::Inner(id, inner), role) if id == self.id => {
                let mut found = None;
                self.visit(&mut |it| found = found.or((it.id == inner).then_some(it)));
                Some(match (found?.clone(), role) {
                    (inner, &Role::Integer(ty)) if is_operand && inner.role != *role => Node { id, ..inner.cast(ty) },
                    (body, Role::Optional) => Node { id: 0, role: Role::Fixed, ..body },
                    (inner, _) => inner,
                })
            }
            _ => None,
        }
    }

    fn change_within(&mut self, change: Change) -> bool {
        self.children_mut().any(|(child, is_operand)| match child.changed(change, is_operand) {
            Some(new) => {
                *child = new;
                true
            }
            None => child.change_within(change),
        })
    }
}

impl Draft {
    /// Those that save most come first.
    pub fn changes(&self) -> Vec<Change> {
        let mut all = Vec::new();
        self.nodes()
            .for_each(|root| root.visit(&mut |it| all.extend(if it.id > 0 { it.changes() } else { Vec::new() })));
        all.sort_by_key(|it| Reverse(it.1));
        let least = constructs::least_threads(&self.source(Side::Device));
        let threads = [1, 2, 32, 128].into_iter().filter(|it| (least..self.threads).contains(it)).map(Change::Threads);
        threads.chain((self.blocks > 1).then_some(Change::OneBlock)).chain(all.into_iter().map(|it| it.0)).collect()
    }

    fn size(&self) -> (usize, u32) {
        (self.source(Side::Device).len(), self.blocks * self.threads)
    }

    /// `None` if that is no smaller. A change that would remove a name which is still in use is not made.
    pub fn with(&self, changes: &[Change]) -> Option<Draft> {
        let mut draft = self.clone();
        for &change in changes {
            let mut new = draft.clone();
            match change {
                Change::OneBlock => new.blocks = 1,
                Change::Threads(threads) => new.threads = threads.clamp(1, new.threads),
                _ => _ = new.nodes_mut().any(|it| it.change_within(change)),
            }
            new.drop_unused();
            if !new.misses_names_of(&draft) && new.size() < draft.size() {
                new.history.changes.push(change);
                draft = new;
            }
        }
        (draft.size() < self.size()).then_some(draft)
    }
}

impl KernelCase {
    /// One group of candidates, still without their right outputs. A kernel that has no draft has none.
    pub(super) fn candidates(&self, group: usize) -> Vec<KernelCase> {
        let (Some(draft), Trail { failed, promising, .. }) = (&self.draft, &self.trail) else { return Vec::new() };
        let mut singles = draft.changes();
        singles.sort_by_key(|it| failed.contains(it));
        let counts = std::iter::successors(Some(promising.len()), |it| Some(it * 2 / 3)).take_while(|&it| it > 1);
        let together = counts.take(5).map(|count| (&promising[..count], 0));
        let lists = together.chain(singles.chunks(1).zip(0..));
        let drafts = lists.filter_map(|(changes, place)| Some((draft.with(changes)?, changes, place)));
        let case = |(draft, changes, place): (Draft, &[Change], usize)| {
            let failed = failed.iter().chain(&singles[..place]).copied().collect();
            let last = (changes.len() == 1).then_some(changes[0]);
            KernelCase { trail: Trail { failed, promising: Vec::new(), last }, ..draft.into_case() }
        };
        drafts.skip(group * GROUP).take(GROUP).map(case).collect()
    }

    /// The same with their right outputs, unless the failure needs none.
    pub(super) fn simpler(&self, group: usize, needs_output: bool) -> Vec<KernelCase> {
        let mut candidates = self.candidates(group);
        if needs_output {
            // After an error, shrinking ends with what it has.
            _ = host::complete(&mut candidates);
            candidates.retain(|it| !it.cells.is_empty());
        }
        candidates
    }
}
