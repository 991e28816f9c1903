//! Runs and judges instances of any kind.

use super::{AnyInstance, Counts, Examined, Failure, Instance, Interpretation, Suspect};
use crate::error::Result;
use crate::number::{Flags, Value};
use crate::run::{Choice, Job, Obtained, Rounds, Runner, Settled, Source, Words, require_control};
use crate::toolchain::Build;
use crate::verdict::{Conclusion, Judgement, Observations, UndecidedReason};
use rustc_hash::FxHashMap;

/// What one build gave for one instance.
#[derive(Clone, Debug)]
pub struct Judged {
    pub words: Vec<u64>,
    /// Of each output.
    pub values: Vec<Value>,
    /// The first wrong output, or else the first in doubt, or else the first.
    pub output: usize,
    pub judgement: Judgement,
    pub source: Source,
    pub interpretation: Interpretation,
    /// Whether a violation stands only beside a build that is right.
    pub needs_control: bool,
}

pub type Observed = std::result::Result<Judged, UndecidedReason>;

pub fn judged(instance: &dyn Instance, obtained: &Obtained, flags: Flags) -> Observed {
    let Words { words: first, source, caveats } = obtained.as_ref().map_err(|why| *why)?;
    let worst = |words: &[u64]| {
        let values = instance.values(words).ok_or(UndecidedReason::NeedsGpu)?;
        let judgements =
            values.iter().enumerate().map(|(output, &value)| (output, instance.judge(output, value, flags)));
        let worst = judgements.min_by_key(|(_, it)| (*it != Judgement::Violation, it.doubt().is_none()));
        worst.map(|(output, judgement)| (values, output, judgement)).ok_or(UndecidedReason::Unspecified)
    };
    let of_first = worst(first)?;
    let judge = |words: &Vec<u64>| match words == first {
        true => of_first.2,
        false => worst(words).map_or_else(Judgement::Undecided, |it| it.2),
    };
    let Settled { result: words, judgement } = caveats.settle(first.clone(), Vec::clone, judge);
    let (values, output, _) = if words == *first { of_first } else { worst(&words)? };
    // Padding may hold anything, so only the output itself tells whether junk has a part in it.
    let of_output = |words: &Vec<u64>| instance.values(words).map(|it| it[output]);
    let depends_on = |choice| judgement == Judgement::Violation && caveats.depends_on(choice, first, of_output);
    let interpretation = Interpretation {
        reads_unset: depends_on(Choice::Junk),
        depends_on_order: depends_on(Choice::Order),
        lanes_differed: caveats.lanes_differed,
        uncalibrated: caveats.uncalibrated.to_vec(),
    };
    Ok(Judged {
        words,
        values,
        output,
        judgement,
        source: *source,
        interpretation,
        needs_control: caveats.needs_control(),
    })
}

/// Takes what the builds of one instance gave, and takes back the violations that lack the control they need.
pub fn hold_to_controls<'a>(builds: impl IntoIterator<Item = &'a mut Observed>) {
    require_control(builds.into_iter().flatten().map(|it| (&mut it.judgement, it.needs_control)));
}

pub fn wrong_value(observed: &Observed) -> Option<Failure> {
    let wrong = observed.as_ref().ok().filter(|it| it.judgement == Judgement::Violation)?;
    Some(Failure::WrongValue { output: wrong.output, value: wrong.values[wrong.output] })
}

impl Build {
    /// For PTX that cufold wrote: the build that must be right before ptxas is blamed.
    pub fn control(self) -> Option<Build> {
        (self == Build::PTX).then_some(Build::PTX_O0)
    }
}

impl Rounds<'_> {
    /// What each instance gives in its build. Those of one kind share files.
    pub fn obtain(&self, asked: &[(&dyn Instance, Build)]) -> Result<Vec<Obtained>> {
        let mut by_kind = FxHashMap::<_, Vec<usize>>::default();
        asked.iter().enumerate().for_each(|(index, (it, _))| by_kind.entry(it.kind().name()).or_default().push(index));
        let mut all = vec![Err(UndecidedReason::NeedsGpu); asked.len()];
        for indices in by_kind.values() {
            let own: Vec<_> = indices.iter().map(|&index| asked[index]).collect();
            let jobs: Vec<_> =
                own.iter().map(|&(it, build)| Job { build, cases: it.place().1, cost: it.cost() }).collect();
            let unit = |jobs: &[usize]| own[0].0.kind().unit(&Vec::from_iter(jobs.iter().map(|&job| own[job].0)));
            for (&index, mut obtained) in indices.iter().zip(self.run(&jobs, unit)?) {
                all[index] = obtained.swap_remove(asked[index].0.place().0);
            }
        }
        Ok(all)
    }
}

/// Judges each instance in its build. A wrong value stands only if that build's control, where it has one, is right.
pub fn observe(rounds: &Rounds, asked: &[(&dyn Instance, Build)]) -> Result<Vec<Observed>> {
    let (runner, flags) = (rounds.runner, rounds.runner.target().oracle_flags());
    let judge_all = |asked: &[(&dyn Instance, Build)]| {
        let obtained = rounds.obtain(asked)?;
        Result::Ok(Vec::from_iter(asked.iter().zip(&obtained).map(|((instance, _), it)| judged(*instance, it, flags))))
    };
    let mut results: Vec<Observed> = judge_all(asked)?;
    let control = |(index, result): (usize, &Observed)| {
        // What goes into a bundle is judged later, and may need its control then.
        let may_be_wrong =
            wrong_value(result).is_some() || (runner.runs_code() && matches!(result, Err(UndecidedReason::NeedsGpu)));
        Some((index, (asked[index].0, asked[index].1.control().filter(|_| may_be_wrong)?)))
    };
    let (places, controls): (Vec<usize>, Vec<_>) = results.iter().enumerate().filter_map(control).unzip();
    for (place, control) in places.into_iter().zip(judge_all(&controls)?) {
        match control {
            _ if results[place].is_err() => {}
            Err(why) => results[place] = Err(why),
            _ if wrong_value(&control).is_some() => results[place] = Err(UndecidedReason::WrongUnoptimised),
            Ok(_) => results[place].iter_mut().for_each(|it| it.needs_control = false),
        }
    }
    Ok(results)
}

/// Is shown each instance that was compiled, with what its builds gave and with the counts so far.
type Watch<'a> = &'a mut dyn FnMut(&dyn Instance, &[(Build, Observed)], &mut Counts);

/// Judges a batch of instances of one kind in the builds, as one file for each, and counts them.
pub fn examine(runner: &dyn Runner, instances: &[AnyInstance], builds: &[Build], watch: Watch) -> Result<Examined> {
    let mut examined = Examined::default();
    examined.counts.generated = instances.len() as u64;
    let is_fit =
        |it: &&AnyInstance| it.obstacle(runner.target()).map(|why| examined.counts.undecided.add(why, 1)).is_none();
    let fit: Vec<&AnyInstance> = instances.iter().filter(is_fit).collect();
    let rounds = Rounds::in_whole_files(runner);
    let in_build = |&build: &Build| observe(&rounds, &fit.iter().map(|it| (it.as_ref(), build)).collect::<Vec<_>>());
    let by_build = builds.iter().map(in_build).collect::<Result<Vec<_>>>()?;
    for (index, instance) in fit.into_iter().enumerate() {
        let mut results: Vec<(Build, Observed)> =
            builds.iter().zip(&by_build).map(|(&it, all)| (it, all[index].clone())).collect();
        // One that lacks its control here is followed up, and gets it then.
        let suspect = |(build, it): &(Build, Observed)| Some(Suspect::new(instance.clone(), *build, wrong_value(it)?));
        examined.suspects.extend(results.iter().find_map(suspect));
        hold_to_controls(results.iter_mut().map(|it| &mut it.1));
        let (counts, doubts) = (&mut examined.counts, || results.iter().map(|(_, it)| it.as_ref().err().copied()));
        let judgements: Vec<Judgement> =
            results.iter().filter_map(|(_, it)| Some(it.as_ref().ok()?.judgement)).collect();
        counts.compiled += u64::from(doubts().any(|it| it != Some(UndecidedReason::CompilerFailed)));
        counts.needed_gpu += u64::from(doubts().any(|it| it == Some(UndecidedReason::NeedsGpu)));
        let observations =
            Observations { judgements: &judgements, missing: doubts().next().flatten(), compares_unbounded: false };
        match observations.conclude(|| false) {
            Conclusion::Undecided(why) => {
                counts.undecided.add(why, 1);
                counts.results_undecided.add(why, instance.result_count());
            }
            conclusion => {
                counts.judged += 1;
                counts.results_judged += instance.result_count();
                counts.results_violating += u64::from(conclusion == Conclusion::Violation);
            }
        }
        watch(instance.as_ref(), &results, counts);
    }
    Ok(examined)
}
