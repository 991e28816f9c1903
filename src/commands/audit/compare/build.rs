//! One build of a kernel, and its runs in the interpreter.

use super::super::cut::Cut;
use super::super::launch::{Inputs, Interface};
use super::super::place::Place;
use super::rounding::{self, Freedom};
use crate::code::machine::{Choices, Contents, LINE_BYTES, Module, Step, Stop, Trace, Variation, Watch, array_at};
use crate::error::{Error, Result};
use crate::interrupt::is_interrupted;
use crate::run::{Interpreter, Runner};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Work is counted in instructions of one thread. Setting up a thread takes about as long as so many, and so does a
/// warp's instruction beside the work of its lanes, and a line of memory.
const WORK_OF_THREAD: u64 = 30;
const WORK_OF_WARP: u64 = 6;
const WORK_OF_LINE: u64 = 25;
const WORK_OF_LAUNCH: u64 = 1000;

/// What has gone into one kernel. Work decides when to stop, so that a seed gives one answer, and time only cuts it short.
pub struct Budget {
    work: Cell<u64>,
    end: Instant,
    was_cut_short: Cell<bool>,
    trace: RefCell<Trace>,
}

impl Budget {
    pub fn new(limit: Duration) -> Budget {
        Budget {
            work: Cell::new(0),
            end: Instant::now() + limit,
            was_cut_short: Cell::new(false),
            trace: RefCell::default(),
        }
    }

    pub fn work(&self) -> u64 {
        self.work.get()
    }

    pub fn has_time(&self) -> bool {
        self.was_cut_short.set(self.was_cut_short() || Instant::now() >= self.end || is_interrupted());
        !self.was_cut_short()
    }

    pub fn was_cut_short(&self) -> bool {
        self.was_cut_short.get()
    }
}

type Variants = FxHashMap<(Variation, Freedom), Option<Rc<Module>>>;

pub struct Built {
    pub cut: Cut,
    pub module: Rc<Module>,
    /// By line.
    pub freedoms: Vec<Freedom>,
    pub variants: RefCell<Variants>,
    /// For a control: the same code, in which pointers to functions have other values.
    pub readdressed: Option<Rc<Module>>,
}

pub struct Run {
    pub ended: std::result::Result<(), Stop>,
    pub watch: Watch,
    pub inputs: Arc<Inputs>,
    /// The places of the instructions that were executed.
    pub reached: Vec<usize>,
    /// How many instructions its warps executed.
    pub steps: u64,
    pub approximates: bool,
}

impl Built {
    /// Each at a level of ptxas, or with the user's flags alone. The inner error is that of one build.
    pub fn all(interpreter: &Interpreter, cuts: Vec<(Cut, Option<u8>)>) -> Result<Vec<Result<Built>>> {
        let cubins = Vec::from_iter(cuts.iter().map(|(cut, level)| interpreter.target().assemble(&cut.text, *level)));
        let mut modules =
            interpreter.load_all(&Vec::from_iter(cubins.iter().flatten().map(Vec::as_slice)))?.into_iter();
        let built = |((cut, _), cubin): ((Cut, _), Result<Vec<u8>>)| {
            let module = cubin.map(|_| modules.next().expect("each cubin gives a module"))?;
            let module = Rc::new(module.map_err(|name| Error::Input(format!("the interpreter does not know {name}")))?);
            let freedoms = rounding::by_line(&cut.module()?, cut.places.len());
            Ok(Built { cut, module, freedoms, variants: RefCell::default(), readdressed: None })
        };
        Ok(cuts.into_iter().zip(cubins).map(built).collect())
    }

    pub fn one(interpreter: &Interpreter, cut: Cut, level: Option<u8>) -> Result<Built> {
        Built::all(interpreter, vec![(cut, level)])?.remove(0)
    }

    /// Makes a control of a build with checks. `cut` is its PTX without them, which is what a hit quotes.
    pub fn into_control(self, interpreter: &Interpreter, cut: &Cut) -> Result<Built> {
        let other = self.cut.with_other_function_addresses().map(|it| Built::one(interpreter, it, Some(0)));
        Ok(Built { cut: cut.clone(), readdressed: other.transpose()?.map(|it| it.module), ..self })
    }

    /// The same with other machine code for the same lines.
    pub fn with_module(&self, module: Module) -> Built {
        Built {
            cut: self.cut.clone(),
            module: Rc::new(module),
            freedoms: self.freedoms.clone(),
            variants: RefCell::default(),
            readdressed: self.readdressed.clone(),
        }
    }

    /// That of the PTX that an instruction comes from.
    pub fn place(&self, instruction: usize) -> Place {
        self.module
            .ptx_lines
            .get(instruction)
            .and_then(|&it| self.cut.places.get(it as usize))
            .copied()
            .unwrap_or_default()
    }

    /// With the variation on the lines that have at least this freedom. `None` if that changes nothing.
    pub(super) fn variant(&self, variation: Variation, least: Freedom) -> Option<Rc<Module>> {
        let varied = || self.module.varied(variation, |it| self.freedoms[self.place(it).line] >= least).map(Rc::new);
        self.variants.borrow_mut().entry((variation, least)).or_insert_with(varied).clone()
    }
}

impl Budget {
    /// `prepare` asks for what the run should keep beside its memory.
    pub fn run(
        &self,
        (module, symbol): (&Module, &str),
        (interface, inputs): (&Interface, &Arc<Inputs>),
        (choices, most_steps): (Choices, u64),
        prepare: impl FnOnce(&mut Watch),
    ) -> Run {
        let (trace, mut watch) = (&mut *self.trace.borrow_mut(), Watch::new(inputs.clone(), most_steps));
        let (before, launch) = (trace.steps, inputs.launch(interface));
        trace.clear();
        prepare(&mut watch);
        let choices = Choices { reverses_order: choices.reverses_order != inputs.is_reversed, ..choices };
        let ended = module.run_watched(symbol, &launch, &mut watch, choices, trace);
        let (steps, blocks) =
            (most_steps - watch.steps_left, inputs.grid.iter().map(|&it| u64::from(it)).product::<u64>());
        let set_up =
            blocks * (WORK_OF_THREAD * u64::from(inputs.threads()) + u64::from(inputs.dynamic_shared_bytes) / 16);
        let memory = WORK_OF_LINE * watch.lines().count() as u64;
        self.work.set(self.work() + trace.steps - before + WORK_OF_WARP * steps + set_up + memory + WORK_OF_LAUNCH);
        let approximates = trace.approximates(module) || watch.has_estimated;
        Run { ended, inputs: inputs.clone(), reached: trace.reached().to_vec(), steps, approximates, watch }
    }
}

impl Run {
    /// Where a word lies in this run that has this address where no array is displaced.
    fn displaced(&self, address: u64) -> u64 {
        match array_at(address) {
            Some((Some(array), offset)) => self.inputs.address(array, offset),
            _ => address,
        }
    }

    /// What a word holds at the end. `None` for one of the module's variables that was not touched.
    pub fn word(&self, address: u64) -> Option<u32> {
        let (address, within) = (self.displaced(address), address as usize % LINE_BYTES);
        let untouched =
            || array_at(address).and_then(|(array, offset)| Some(self.inputs.line(array?, offset - within as i64)));
        let bytes = self.watch.line(address).map(|it| it.bytes).or_else(untouched)?;
        bytes[within..].first_chunk().map(|it| u32::from_le_bytes(*it))
    }

    /// The addresses of the words that it wrote to, in no order.
    pub fn written(&self) -> impl Iterator<Item = u64> {
        self.watch.lines().filter(|it| it.1.written != 0).flat_map(|(start, line)| {
            (0..LINE_BYTES as u64).step_by(4).filter(move |at| line.written >> at & 15 != 0).map(move |at| start + at)
        })
    }

    /// What last wrote to a word.
    pub fn writer(&self, address: u64) -> Option<Step> {
        let (line, within) = (self.watch.line(address)?, address as usize % LINE_BYTES);
        (line.written >> within & 15 != 0).then(|| line.writers[within / 4])
    }
}
