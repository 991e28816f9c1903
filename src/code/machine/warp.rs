//! One warp: which of its lanes run next, and where they wait for each other.

use super::instructions::{Action, BarrierVote, Control, Instruction};
use super::launch::{Context, MOST_STEPS};
use super::module::{CODE, DRIVER_FUNCTION};
use super::thread::{FIRST_UNIFORM, Predicate, TRUE, Thread, ZERO};
use super::{Hazard, Junk, Stop, lanes};
use std::sync::Arc;

/// Lanes that have parted run one path at a time, the latest first, and meet only where the code says so. After so many
/// branches another path has a turn, since this one may be waiting for it.
const TURNS_IN_A_ROW: u64 = 4096;

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
struct Group {
    place: usize,
    lanes: u32,
}

/// Groups that have met, at their next instructions. Those that met at the same one go on as one.
fn after_meeting(met: impl Iterator<Item = Group>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for Group { place, lanes } in met {
        match groups.iter_mut().find(|it| it.place == place + 1) {
            Some(same) => same.lanes |= lanes,
            None => groups.push(Group { place: place + 1, lanes }),
        }
    }
    groups
}

/// Whether a GPU executes this instruction once for all the lanes that have just met, even if they met at different places.
fn is_collective_work(code: &[Arc<Instruction>], place: usize) -> bool {
    code[place - 1].text.contains("WARPSYNC.COLLECTIVE")
        && code.get(place).is_some_and(|it| !matches!(it.action, Action::Nothing))
}

/// What lanes wait for. They go on when all of its lanes that have not ended wait for the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meeting {
    /// The gathering with this number.
    Gathering(usize),
    Mask(u32),
}

#[derive(Default)]
pub struct Warp {
    threads: Vec<Thread>,
    alive: u32,
    ready: Vec<Group>,
    waiting: Vec<(Group, Meeting)>,
    /// The lanes of each gathering that a barrier register has been set to. The first has none.
    gatherings: Vec<u32>,
    /// Each with the number of the block's barrier.
    at_barrier: Vec<(Group, u32, Option<BarrierVote>)>,
    written_uniforms: u128,
    steps: u64,
}

impl Warp {
    /// Each thread is given by the index of its launch and its number.
    pub fn start(&mut self, threads: &[(usize, u32)], context: &Context) {
        self.threads.resize_with(32, Thread::default);
        let ([count, uniform_count], choices) = (context.module.register_counts, context.choices);
        for (thread, &(launch, number)) in self.threads.iter_mut().zip(threads) {
            let own = |place: u16| choices.junk.at(u64::from(number) << 16 | u64::from(place));
            let of_warp = |place: u16| choices.junk.at(u64::from(number / 32) << 32 | u64::from(place));
            (0..count).for_each(|place| thread.set_register(place, own(place)));
            (FIRST_UNIFORM..FIRST_UNIFORM + uniform_count).for_each(|place| thread.set_register(place, of_warp(place)));
            thread.predicates = own(ZERO) as u16 & 0xff | of_warp(ZERO) as u16 & 0xff00 | 1 << TRUE;
            (thread.launch, thread.number, thread.barriers) = (launch, number, [0; 16]);
            thread.stack.clear();
        }
        self.alive = u32::MAX >> (32 - threads.len());
        self.ready = vec![Group { place: context.kernel.code.start, lanes: self.alive }];
        self.gatherings = vec![0];
        (self.waiting, self.at_barrier, self.written_uniforms, self.steps) = Default::default();
    }

    pub fn is_alive(&self) -> bool {
        self.alive != 0
    }

    fn those(&self, among: u32, condition: Predicate) -> u32 {
        match condition {
            Predicate::TRUE => among,
            _ => lanes(among).fold(0, |all, lane| all | u32::from(self.threads[lane].holds(condition)) << lane),
        }
    }

    /// Until every lane has ended or is at a barrier of the block.
    pub fn run(&mut self, context: &mut Context) -> Result<(), Stop> {
        context.written_uniforms = self.written_uniforms;
        for turn in 1_u64.. {
            self.release(context)?;
            let Some(last) = self.ready.len().checked_sub(1) else { break };
            let (group, until) = match context.lanes_are_launches {
                true => self.take_hindmost(),
                false => (self.ready.remove(if turn % TURNS_IN_A_ROW == 0 { 0 } else { last }), usize::MAX),
            };
            self.run_group(group, until, context)?;
        }
        self.written_uniforms = context.written_uniforms;
        match self.waiting.iter().map(|it| &context.module.code[it.0.place].text).collect::<Vec<_>>()[..] {
            [] => Ok(()),
            // From sm_100 on, ptxas lets the default of some switches leave such a gathering without a `BREAK`.
            ref all if self.at_barrier.is_empty() && all.iter().all(|it| it.contains("BSYNC.RECONVERGENT")) => {
                Err(Stop::Unknown("lanes that wait for each other at different BSYNC.RECONVERGENT".into()))
            }
            // Lanes that wait for others which are at a barrier never see them again.
            _ => Err(Stop::Endless),
        }
    }

    /// All lanes at the lowest place, and the next place that has any. Separate launches run fastest if they meet there.
    fn take_hindmost(&mut self) -> (Group, usize) {
        let lowest = |all: &[Group]| all.iter().map(|it| it.place).min().unwrap_or(usize::MAX);
        let place = lowest(&self.ready);
        let lanes = self.ready.extract_if(.., |it| it.place == place).fold(0, |all, it| all | it.lanes);
        (Group { place, lanes }, lowest(&self.ready))
    }

    /// Lets those go on whose awaited lanes have all come or ended.
    fn release(&mut self, context: &mut Context) -> Result<(), Stop> {
        let (code, mut index) = (&context.module.code, 0);
        while let Some(&(_, meeting)) = self.waiting.get(index) {
            let awaited = match meeting {
                Meeting::Gathering(number) => self.gatherings.get(number).copied().unwrap_or(0),
                Meeting::Mask(lanes) => lanes,
            };
            let come = self.waiting.iter().filter(|it| it.1 == meeting).fold(0, |all, it| all | it.0.lanes);
            if awaited & self.alive & !come != 0 {
                index += 1;
            } else {
                let met = after_meeting(self.waiting.extract_if(.., |it| it.1 == meeting).map(|it| it.0));
                if met.len() > 1 && met.iter().any(|it| is_collective_work(code, it.place)) {
                    return Err(Stop::Unknown("a vote or shuffle that lanes reach in different copies of it".into()));
                }
                if let (Meeting::Mask(_), Some(hazards)) = (meeting, context.hazards()) {
                    hazards.meet(lanes(come).map(|lane| self.threads[lane].number));
                }
                self.ready.extend(met);
            }
        }
        Ok(())
    }

    /// Until it branches, waits or reaches the place `until`.
    fn run_group(&mut self, mut group: Group, until: usize, context: &mut Context) -> Result<(), Stop> {
        let code = &context.module.code;
        while group.place != until {
            let instruction = code.get(group.place).ok_or_else(|| Stop::Fault("it jumps out of the code".into()))?;
            match &mut context.watch {
                Some(watch) => {
                    watch.steps_left = watch.steps_left.checked_sub(1).ok_or(Stop::Endless)?;
                    (watch.place, watch.access) = (group.place as u32, instruction.effects.access);
                }
                None if self.steps == MOST_STEPS => return Err(Stop::Endless),
                None => self.steps += 1,
            }
            let active = self.those(group.lanes, instruction.guard);
            if active != 0 {
                context.trace.note(group.place, active);
                let is_done = self.execute(instruction, group, active, context).map_err(|stop| match stop {
                    Stop::Fault(what) => Stop::Fault(format!("{what}, in `{}`", instruction.text)),
                    other => other,
                })?;
                if is_done {
                    return Ok(());
                }
            }
            group.place += 1;
        }
        self.ready.push(group);
        Ok(())
    }

    /// Whether the group is no more, since its lanes have been sent elsewhere.
    fn execute(&mut self, it: &Instruction, group: Group, active: u32, context: &mut Context) -> Result<bool, Stop> {
        if it.effects.needs_own_block && context.lanes_are_launches {
            return Err(Stop::Unknown(format!("{} in a function that single threads call", it.form)));
        }
        let is_shared = !context.lanes_are_launches;
        let first = active.trailing_zeros() as usize;
        let working = if it.is_uniform && is_shared { 1 << first } else { active };
        if let Some(constant) = it.effects.constant {
            lanes(working).try_for_each(|lane| context.load_constant(&mut self.threads[lane], constant))?;
        }
        match &it.action {
            Action::Unknown => return Err(Stop::Unknown(it.form.to_string())),
            Action::Control(control) => return self.steer(control, group, active, context),
            Action::Nothing => return Ok(false),
            Action::Work(work) => work(&mut self.threads, working, context)?,
        }
        let (mut registers, predicates) = (it.effects.uniform_registers, it.effects.uniform_predicates);
        context.written_uniforms |= registers;
        while is_shared && registers != 0 {
            let place = FIRST_UNIFORM + registers.trailing_zeros() as u16;
            let word = self.threads[first].register(place);
            lanes(self.alive).for_each(|lane| self.threads[lane].set_register(place, word));
            registers &= registers - 1;
        }
        if is_shared && predicates != 0 {
            let set = self.threads[first].predicates & predicates;
            self.threads.iter_mut().for_each(|thread| thread.predicates = thread.predicates & !predicates | set);
        }
        if let Some(watch) = context.watch.as_mut().filter(|watch| watch.log.is_some()) {
            for thread in lanes(active).map(|lane| &self.threads[lane]) {
                it.written().for_each(|place| watch.note(thread.number, place, thread.register_or_predicate(place)));
            }
        }
        Ok(false)
    }

    /// The lanes in parts, each with the value that all its lanes have.
    fn parts(&self, mut among: u32, value: impl Fn(&Thread) -> u64) -> Vec<(u64, u32)> {
        let mut parts = Vec::new();
        while let Some(own) = lanes(among).next().map(|lane| value(&self.threads[lane])) {
            let alike = lanes(among).filter(|&it| value(&self.threads[it]) == own).fold(0, |all, it| all | 1 << it);
            parts.push((own, alike));
            among &= !alike;
        }
        parts
    }

    fn steer(&mut self, control: &Control, group: Group, active: u32, context: &Context) -> Result<bool, Stop> {
        let (place, is_alone) = (group.place, context.lanes_are_launches);
        let earlier = self.ready.len();
        let next = CODE + 16 * (place as u64 + 1);
        let leaving = match *control {
            Control::Jump { condition, base, offset, is_relative, if_diverged } => {
                let mut taken = self.those(active, condition);
                if let Some((mask, wanted)) = if_diverged {
                    let mask = self.threads[active.trailing_zeros() as usize].word(mask);
                    taken = if (!is_alone && mask & self.alive & !group.lanes != 0) == wanted { taken } else { 0 };
                }
                // With other junk, what a function has left on the stack is not found there by the next.
                if context.watch.is_some() && context.choices.junk != Junk::Random {
                    lanes(taken).for_each(|lane| self.threads[lane].forget_free_stack());
                }
                for (base, lanes) in self.parts(taken, |thread| thread.get(base)) {
                    let address = base.wrapping_add(offset).wrapping_add(if is_relative { next } else { 0 });
                    if address == DRIVER_FUNCTION {
                        return Err(Stop::Unknown("a call of one of the driver's functions, such as printf".into()));
                    }
                    let place =
                        if address % 16 == 0 { (address.wrapping_sub(CODE) / 16) as usize } else { usize::MAX - 1 };
                    self.ready.push(Group { place, lanes });
                }
                taken
            }
            Control::Exit { condition } => {
                let ending = self.those(active, condition);
                self.alive &= !ending;
                ending
            }
            Control::Address { destination, offset } => {
                lanes(active).for_each(|lane| self.threads[lane].set(destination, next.wrapping_add(offset)));
                0
            }
            Control::Gather { barrier } => {
                lanes(active).for_each(|lane| self.threads[lane].barriers[barrier] = self.gatherings.len() as u32);
                self.gatherings.push(active);
                0
            }
            Control::Leave { condition, barrier } => {
                for lane in lanes(self.those(active, condition)) {
                    let gathering = self.gatherings.get_mut(self.threads[lane].barriers[barrier] as usize);
                    gathering.into_iter().for_each(|lanes| *lanes &= !(1 << lane));
                }
                0
            }
            Control::WaitForGathering { .. } | Control::WaitForMask { .. } if is_alone => 0,
            Control::WaitForGathering { barrier } => {
                for (number, lanes) in self.parts(active, |thread| thread.barriers[barrier].into()) {
                    self.waiting.push((Group { place, lanes }, Meeting::Gathering(number as usize)));
                }
                active
            }
            Control::WaitForMask { mask } => {
                for (mask, lanes) in self.parts(active, |thread| thread.get(mask)) {
                    self.waiting.push((Group { place, lanes }, Meeting::Mask(mask as u32)));
                }
                active
            }
            Control::BlockBarrier { number, threads, vote } => {
                if threads.is_some_and(|it| it != context.block_size.iter().product::<u32>().next_multiple_of(32)) {
                    return Err(Stop::Unknown("a barrier for part of a block".into()));
                }
                self.at_barrier.push((Group { place, lanes: active }, number, vote));
                active
            }
        };
        if leaving != 0 && leaving != group.lanes {
            let turn = if context.choices.reverses_order { earlier } else { self.ready.len() };
            self.ready.insert(turn, Group { place: place + 1, lanes: group.lanes & !leaving });
        }
        Ok(leaving != 0)
    }

    /// Lets all the warps of a block go on from its barrier, and notes what that makes of their predicates.
    pub fn pass_barrier(warps: &mut [Warp], context: &mut Context) -> Result<(), Stop> {
        let (mut first, mut voters, mut votes) = (None, 0, 0);
        for warp in warps {
            for &(Group { lanes, .. }, number, vote) in &warp.at_barrier {
                if first.get_or_insert((number, vote)).0 != number {
                    return Err(Stop::Endless);
                }
                voters += lanes.count_ones();
                votes += vote.map_or(0, |it| warp.those(lanes, it.predicate).count_ones());
            }
            warp.ready = after_meeting(warp.at_barrier.drain(..).map(|it| it.0));
            if let Some(hazards) = context.hazards().filter(|_| warp.ready.len() > 1) {
                hazards.found.get_or_insert(Hazard::SplitBarrier);
            }
        }
        context.hazards().into_iter().for_each(|it| it.pass_barrier());
        context.barrier_result = first.and_then(|it| it.1).map_or(0, |vote| (vote.result)(votes, voters));
        Ok(())
    }
}
