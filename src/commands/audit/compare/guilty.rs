//! Follows a wrong value back to the first instruction whose result the control does not compute.

use super::super::place::Place;
use super::build::Built;
use super::{Control, Difference, Pair};
use crate::code::machine::{Choices, Event, PREDICATES, STORED, Stop};
use rustc_hash::{FxHashMap, FxHashSet};

/// So many instructions are looked at.
const MOST_VISITS: usize = 200;
/// And so far back for what wrote a register.
const MOST_EVENTS_BACK: usize = 400_000;

/// What is the same for the instructions of both builds that do one piece of work: a line of PTX, or of the source.
pub type Line<'a> = (&'a str, usize);

pub struct Guilt<'a> {
    pub place: Place,
    /// The place in the machine code. A store that is left out has none.
    pub instruction: Option<usize>,
    /// Those of the instructions from the store back to it, and of what they read. Its own is the first.
    pub lines: Vec<Line<'a>>,
    /// What the control's thread gave on each line of its PTX, and all that the tested build's thread computed.
    pub right_values: FxHashMap<usize, Vec<u32>>,
    pub computed: FxHashSet<u32>,
}

impl<'a> Pair<'a> {
    pub fn line(&self, built: &'a Built, place: Place) -> Line<'a> {
        if self.kind == Control::Debug { built.cut.source_of(place).unwrap_or_default() } else { ("", place.line) }
    }

    fn log(&self, built: &Built, difference: &Difference, steps: u64) -> Vec<Event> {
        let run = self.run(&built.module, &difference.control.inputs, (Choices::default(), steps), |it| {
            it.log = Some(Vec::new())
        });
        run.watch.log.unwrap_or_default()
    }

    /// For one of the words, or for the fault.
    pub fn guilt(&self, difference: &Difference, word: Option<u64>) -> Guilt<'a> {
        let Difference { tested, control, .. } = difference;
        let (own, right) =
            (self.log(self.tested, difference, tested.steps), self.log(self.control, difference, control.steps));
        let code = self.tested.module.code();
        let is_store = |it: &Event| {
            it.register == STORED
                && word
                    .is_some_and(|at| tested.writer(at) == Some(it.step) && (at as u32 | 3).wrapping_sub(it.value) < 32)
        };
        let last = match (&tested.ended, word.and_then(|it| tested.writer(it))) {
            (Ok(()), None) => None,
            (Ok(()), Some(step)) => Some((own.iter().rposition(is_store).unwrap_or(own.len()), step)),
            (Err(Stop::Endless), _) => own.last().map(|it| (own.len() - 1, it.step)),
            (Err(_), _) => Some((own.len(), tested.watch.last_step())),
        };
        let left_out = word.and_then(|it| control.writer(it));
        let mut guilt = Guilt {
            place: left_out.map(|it| self.control.place(it.place as usize)).unwrap_or_default(),
            instruction: None,
            lines: Vec::new(),
            right_values: FxHashMap::default(),
            computed: FxHashSet::default(),
        };
        let mut thread = left_out.map_or(0, |it| it.thread);
        if let Some((index, step)) = last {
            let mut on_line = FxHashSet::default();
            for it in right.iter().filter(|it| it.register < PREDICATES) {
                on_line.insert((
                    it.step.thread,
                    Some(self.line(self.control, self.control.place(it.step.place as usize))),
                    it.value,
                ));
                // Small numbers and masks turn up anywhere, so only their own line vouches for them.
                on_line.extend((it.value.wrapping_add(1) > 2).then_some((it.step.thread, None, it.value)));
            }
            let line_of = |place: u32| self.line(self.tested, self.tested.place(place as usize));
            // A wrong value may happen to be one that the control has elsewhere.
            let agrees = |it: &Event, wrong: Option<u32>| {
                let is_stored = Some(it.value) == wrong && !code[it.step.place as usize].fetches();
                let has = |line| on_line.contains(&(it.step.thread, line, it.value));
                !is_stored && (has(Some(line_of(it.step.place))) || has(None))
            };
            let (store, stored) = (step, word.and_then(|it| tested.word(it)));
            let (mut open, mut seen, mut guilty) = (vec![(index, step)], FxHashSet::default(), step);
            while let Some((index, step)) = open.pop().filter(|_| seen.len() < MOST_VISITS) {
                let earlier =
                    || (index.saturating_sub(MOST_EVENTS_BACK)..index).rev().filter(|&it| own[it].step != step);
                let (instruction, value) = (&code[step.place as usize], own.get(index).map(|it| it.value));
                let writer =
                    |register| earlier().find(|&it| (own[it].step.thread, own[it].register) == (step.thread, register));
                let origin = || {
                    earlier().find(|&it| {
                        Some(own[it].value) == value
                            && own[it].register < PREDICATES
                            && !code[own[it].step.place as usize].fetches()
                    })
                };
                let mut sources = Vec::from_iter(instruction.read().filter_map(writer));
                sources.extend(instruction.fetches().then(origin).flatten());
                sources.retain(|&it| seen.insert(it));
                guilt.lines.extend(sources.iter().map(|&it| line_of(own[it].step.place)));
                // A predicate may be the opposite of the control's, so only what it is made from is judged.
                let (tests, mut wrong): (Vec<_>, Vec<_>) =
                    sources.into_iter().partition(|&it| own[it].register >= PREDICATES);
                let data =
                    instruction.read().filter(|&it| it < PREDICATES).skip_while(|&it| Some(it) != instruction.stored());
                let data = Vec::from_iter(data.filter(|_| step == store));
                wrong.retain(|&it| !agrees(&own[it], stored.filter(|_| data.contains(&own[it].register))));
                // Of several, what is stored comes last among the operands.
                if let Some(&next) = wrong.last() {
                    (guilty, open) = (own[next].step, vec![(next, own[next].step)]);
                } else {
                    open.extend(tests.into_iter().map(|it| (it, own[it].step)));
                }
            }
            let place = self.tested.place(guilty.place as usize);
            // ptxas gives a constant the line of whatever stands near it.
            let is_constant = code[guilty.place as usize].read().all(|it| it >= PREDICATES);
            guilt.place = if place.line == 0 || is_constant { self.tested.place(step.place as usize) } else { place };
            guilt.lines.splice(0..0, [line_of(guilty.place), line_of(step.place)]);
            (guilt.instruction, thread) = (Some(guilty.place as usize), guilty.thread);
        }
        for it in right.iter().filter(|it| it.step.thread == thread && it.register < PREDICATES) {
            guilt.right_values.entry(self.control.place(it.step.place as usize).line).or_default().push(it.value);
        }
        guilt
            .computed
            .extend(own.iter().filter(|it| it.step.thread == thread && it.register < PREDICATES).map(|it| it.value));
        guilt
    }
}
