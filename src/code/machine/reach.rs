//! Which of a kernel's instructions a launch could reach.

use super::Module;
use super::instructions::{Action, Control};
use super::module::CODE;
use super::thread::{Predicate, ZERO};

impl Module {
    /// For each place. It leaves out padding, and the copies of shuffles and votes that only a split warp executes.
    pub fn reachable(&self, kernel: &str) -> Vec<bool> {
        let Some(own) = self.kernels.get(kernel).map(|it| it.code.clone()) else { return Vec::new() };
        let (mut is_seen, mut open) = (vec![false; self.code.len()], vec![own.start]);
        while let Some(place) = open.pop() {
            let Some(it) = self.code.get(place).filter(|_| !std::mem::replace(&mut is_seen[place], true)) else {
                continue;
            };
            let is_sure = |condition| it.guard == Predicate::TRUE && condition == Predicate::TRUE;
            let goes_on = match it.action {
                Action::Control(Control::Exit { condition }) => !is_sure(condition),
                Action::Control(Control::Jump { if_diverged: Some((_, true)), .. }) => true,
                Action::Control(Control::Jump { condition, base, offset, is_relative, .. }) => {
                    let next = if is_relative { CODE + 16 * (place as u64 + 1) } else { 0 };
                    match base.low {
                        ZERO => open.push((next.wrapping_add(offset).wrapping_sub(CODE) / 16) as usize),
                        _ if it.form.starts_with("RET") => {}
                        // The target of a table or a pointer may be anywhere.
                        _ => open.extend(own.clone().filter(|&it| !is_seen[it])),
                    }
                    it.form.starts_with("CALL") || !is_sure(condition)
                }
                _ => !it.form.starts_with("BPT") || !is_sure(Predicate::TRUE),
            };
            open.extend(goes_on.then_some(place + 1));
        }
        is_seen.iter().zip(&self.code).map(|(&is_seen, it)| is_seen && &*it.form != "NOP").collect()
    }
}
