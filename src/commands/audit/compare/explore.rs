//! Chooses the launches of one kernel, and counts what they reach.

use super::super::launch::{Argument, Inputs, Inventor};
use super::{Difference, Outcome, Pair};
use crate::code::machine::Stop;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Every kernel gets the first amount of work, or so many launches. One gets more while launches still reach new code.
const LEAST_WORK: u64 = 60_000_000;
const MOST_WORK: u64 = 2_000_000_000;
const LEAST_LAUNCHES: usize = 120;
const MOST_LAUNCHES: usize = 4000;
/// So many launches are kept for replaying.
const MOST_KEPT: usize = 400;

/// The places that some kind of launch has reached.
struct Reached(Vec<bool>);

impl Reached {
    fn gains(&self, places: &[usize]) -> bool {
        places.iter().any(|&it| !self.0[it])
    }

    /// Whether any is new.
    fn add(&mut self, places: &[usize]) -> bool {
        places.iter().fold(false, |gains, &it| !std::mem::replace(&mut self.0[it], true) || gains)
    }
}

pub struct Explorer<'a> {
    inventor: Inventor<'a>,
    reachable: Vec<bool>,
    /// By any launch, by those that were compared, and by those of them that read no unset shared memory.
    seen: Reached,
    compared: Reached,
    cleanly: Reached,
    /// The launches that reached something new: those that were compared, and the others with whether they faulted.
    sound: Vec<Arc<Inputs>>,
    unsound: Vec<(Arc<Inputs>, bool)>,
    /// Launches without a difference. Those that reached something new come first.
    pub kept: Vec<Arc<Inputs>>,
    tried: usize,
    /// The number of launches and the work at the last gain.
    last_gain: (usize, u64),
    /// What each control has cost, and what following up differences has.
    costs: [u64; 2],
    pub work_elsewhere: u64,
    /// For each control, the launches that stored something and showed no difference.
    pub launches: [usize; 2],
    pub discarded: BTreeMap<String, usize>,
}

impl<'a> Explorer<'a> {
    pub fn new(inventor: Inventor<'a>, reachable: Vec<bool>) -> Explorer<'a> {
        let [seen, compared, cleanly] = [(); 3].map(|()| Reached(vec![false; reachable.len()]));
        let (sound, unsound, kept, tried, last_gain, costs, work_elsewhere, launches, discarded) = Default::default();
        Explorer {
            inventor,
            reachable,
            seen,
            compared,
            cleanly,
            sound,
            unsound,
            kept,
            tried,
            last_gain,
            costs,
            work_elsewhere,
            launches,
            discarded,
        }
    }

    /// How many instructions the compared launches have reached, and how many they could.
    pub fn reach(&self) -> (usize, usize) {
        let wanted = self.reachable.iter().zip(&self.compared.0).filter(|it| *it.0);
        (wanted.clone().filter(|it| *it.1).count(), wanted.count())
    }

    fn is_done(&self, work: u64) -> bool {
        let has_stalled = self.tried >= LEAST_LAUNCHES.max(self.last_gain.0 * 3 / 2);
        let is_hopeful = self.launches[0] == 0 && self.tried < 5 * LEAST_LAUNCHES;
        self.tried >= MOST_LAUNCHES || work >= MOST_WORK || (work >= LEAST_WORK && has_stalled && !is_hopeful)
    }

    fn next_inputs(&mut self) -> Inputs {
        let rng = &mut self.inventor.rng;
        let mut later = |count: usize| rng.usize(..count).max(rng.usize(..count));
        let (sound, unsound) =
            (self.sound.get(later(self.sound.len().max(1))), self.unsound.get(later(self.unsound.len().max(1))));
        match (self.inventor.rng.u32(..10), sound, unsound) {
            _ if self.tried < Inventor::FIRST_LAUNCHES => self.inventor.first(self.tried),
            (0..6, Some(inputs), _) => self.inventor.changed(inputs, false),
            (0..7, _, Some((inputs, has_faulted))) => self.inventor.changed(inputs, *has_faulted),
            _ => self.inventor.random(),
        }
    }

    /// Takes in what one control made of a launch, and gives any difference.
    pub fn note(&mut self, control: usize, reached: &[usize], outcome: Outcome) -> (bool, Option<Box<Difference>>) {
        match outcome {
            Outcome::Discarded(why) => *self.discarded.entry(why).or_default() += usize::from(control == 0),
            Outcome::Differs(difference) => return (self.compared.add(reached), Some(difference)),
            Outcome::Same { stores, reads_unset_shared } => {
                self.launches[control] += usize::from(stores);
                // What a launch computes counts only if it is stored, unless the launch ends without much work.
                let counts = control == 0 && (stores || reached.len() < self.reachable.len() / 4);
                return (
                    counts && self.compared.add(reached) | (!reads_unset_shared && self.cleanly.add(reached)),
                    None,
                );
            }
        }
        (false, None)
    }

    /// The next difference, with the index of its pair. The second pair, if there is one, has the `-G` build.
    pub fn next_difference(&mut self, pairs: &[Pair]) -> Option<(usize, Box<Difference>)> {
        let budget = pairs[0].budget;
        while budget.has_time() && !self.is_done(budget.work() - self.work_elsewhere) {
            let inputs = Arc::new(self.next_inputs());
            self.tried += 1;
            let run = pairs[0].run_unfused(&inputs);
            let (reached, has_faulted) = (run.reached.clone(), matches!(run.ended, Err(Stop::Fault(_))));
            let (is_unseen, work) = (self.seen.add(&reached), budget.work() - self.work_elsewhere);
            let may_gain = run.ended.is_ok() && self.compared.gains(&reached);
            if !(is_unseen || may_gain || self.costs[0] * 3 < work * 2) {
                continue;
            }
            let outcome = pairs[0].compare_with(run);
            let is_same = matches!(outcome, Outcome::Same { stores: true, .. });
            let is_compared = matches!(outcome, Outcome::Same { .. });
            self.costs[0] += budget.work() - self.work_elsewhere - work;
            let (gains, difference) = self.note(0, &reached, outcome);
            if gains {
                self.sound.push(inputs.clone());
                self.last_gain = (self.tried, work);
            } else if is_unseen {
                self.unsound.push((inputs.clone(), has_faulted));
            }
            if is_same && (gains || self.kept.len() < MOST_KEPT) {
                self.kept.insert(if gains { 0 } else { self.kept.len() }, inputs.clone());
            }
            if let Some(difference) = difference {
                return Some((0, difference));
            }
            let is_aligned = inputs.arguments.iter().all(|it| !matches!(it, Argument::Pointer(_, 1..)));
            let share = if gains { 2 } else { 3 };
            if let Some(pair) = pairs.get(1).filter(|_| is_compared && is_aligned && self.costs[1] * share <= work) {
                let before = budget.work();
                let outcome = pair.compare(&inputs);
                self.costs[1] += budget.work() - before;
                if let (_, Some(difference)) = self.note(1, &reached, outcome) {
                    return Some((1, difference));
                }
            }
        }
        None
    }
}
