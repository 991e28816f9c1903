//! Edits that remove statements, or put a part of one in its place.

use super::Edit;
use crate::program::ProgramCase;
use crate::program::run::Trace;
use crate::program::syntax::{
    Expr, Extent, Loop, LoopKind, Place, Program, Statement, Storage, Variable, each_statement, edit_blocks,
};

/// Every block, in the order of [`Program::edit_blocks`].
fn blocks(program: &Program) -> Vec<&[Statement]> {
    fn add<'a>(block: &'a [Statement], found: &mut Vec<&'a [Statement]>) {
        found.push(block);
        block.iter().flat_map(Statement::blocks).for_each(|nested| add(nested, found));
    }
    let mut found = Vec::new();
    program.bodies().for_each(|body| add(body, &mut found));
    found
}

fn edit_block(program: &mut Program, number: usize, edit: impl Fn(&mut Vec<Statement>)) {
    let mut numbers = 0..;
    program.edit_blocks(&mut |block| {
        if numbers.next() == Some(number) {
            edit(block);
        }
    });
}

/// Puts some statements in the place of a range of a block.
fn replacement(block: usize, range: std::ops::Range<usize>, new: Vec<Statement>) -> Edit {
    Box::new(move |case| edit_block(&mut case.program, block, |it| drop(it.splice(range.clone(), new.clone()))))
}

fn keep_outputs(program: &mut Program, kept: &[usize]) {
    let dropped: Vec<_> = program.stored_in(Storage::Output).map(|it| it.0).filter(|it| !kept.contains(it)).collect();
    program
        .edit_blocks(&mut |block| block.retain(|it| !it.written().iter().any(|variable| dropped.contains(variable))));
}

/// Keeps what one output needs, what ran, or what leads up to one assignment.
pub fn slices(case: &ProgramCase, trace: &Trace) -> Vec<Edit> {
    let mut executed = case.program.clone();
    // From the last block back, since removing a statement renumbers the blocks after it.
    for (number, original) in blocks(&case.program).into_iter().enumerate().rev() {
        edit_block(&mut executed, number, |block| {
            let mut has_run = original.iter().map(|it| trace.has_executed(it));
            block.retain(|it| has_run.next() == Some(true) || matches!(it, Statement::Label(_)));
        });
    }
    let mut edits: Vec<Edit> = vec![Box::new(move |case| case.program = executed.clone())];
    for (output, _) in case.program.stored_in(Storage::Output) {
        edits.push(Box::new(move |case| keep_outputs(&mut case.program, &[output])));
    }
    for (position, statement) in case.program.body.iter().enumerate() {
        let mut written = Vec::new();
        each_statement(std::slice::from_ref(statement), &mut |it| written.extend(it.written()));
        written.extend(if let Statement::Declare(variable, _) = statement { Some(*variable) } else { None });
        written.sort_unstable();
        written.dedup();
        for variable in written.into_iter().filter(|&it| case.program.variables[it].storage == Storage::Local) {
            let Some(ty) = case.program.variables[variable].scalar_type() else { continue };
            edits.push(Box::new(move |case| {
                let program = &mut case.program;
                let rest = program.body.split_off(position + 1);
                keep_outputs(program, &[]);
                let output = program.add(Variable::scalar(Storage::Output, ty, Extent::PerLane));
                program.body.push(Statement::assign(Place::of(output), Expr::variable(variable, ty)));
                // An earlier jump may still lead past it.
                program.body.extend(rest.into_iter().filter(|it| matches!(it, Statement::Label(_))));
            }));
        }
    }
    edits
}

/// Removes runs of statements, the longest first. A declaration stays for as long as its variable is used.
pub fn removals(case: &ProgramCase) -> Vec<Edit> {
    let mut runs = Vec::new();
    for (number, block) in blocks(&case.program).into_iter().enumerate() {
        let mut length = block.len().next_power_of_two();
        while length > 0 {
            for (chunk, run) in block.chunks(length).enumerate() {
                let kept: Vec<_> = run.iter().filter(|it| matches!(it, Statement::Declare(..))).cloned().collect();
                let mut count = 0;
                each_statement(run, &mut |_| count += 1);
                let range = chunk * length..chunk * length + run.len();
                if length == 1 && !kept.is_empty() {
                    runs.push((0, replacement(number, range, Vec::new())));
                } else if count > kept.len() {
                    runs.push((count - kept.len(), replacement(number, range, kept)));
                }
            }
            length /= 2;
        }
    }
    runs.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    runs.into_iter().map(|(_, edit)| edit).collect()
}

/// The block without the `break`s, and perhaps the `continue`s, that leave it.
fn without_jumps(block: &[Statement], drops_continue: bool) -> Vec<Statement> {
    let is_dropped = |it: &&Statement| **it == Statement::Break || (drops_continue && **it == Statement::Continue);
    let kept = |statement: &Statement| match statement {
        Statement::If(condition, yes, no) => {
            Statement::If(condition.clone(), without_jumps(yes, drops_continue), without_jumps(no, drops_continue))
        }
        other => other.clone(),
    };
    block.iter().filter(|it| !is_dropped(it)).map(kept).collect()
}

/// What may stand in the place of a statement that has blocks.
fn parts(statement: &Statement) -> Vec<Vec<Statement>> {
    match statement {
        Statement::If(condition, yes, no) => {
            let mut parts = vec![yes.clone(), no.clone(), [yes.as_slice(), no].concat()];
            if let ([Statement::If(inner, body, rest)], []) = (&yes[..], &no[..]) {
                let both = Expr::named("&&", [condition.clone(), inner.clone()]);
                parts.extend(rest.is_empty().then(|| vec![Statement::If(both, body.clone(), Vec::new())]));
            }
            parts
        }
        Statement::Switch(value, arms) => {
            let bodies = arms.iter().map(|arm| without_jumps(&arm.body, false));
            let fewer = (0..arms.len())
                .map(|it| vec![Statement::Switch(value.clone(), [&arms[..it], &arms[it + 1..]].concat())]);
            let branches = arms.iter().filter_map(|arm| {
                let is_chosen = Expr::named("==", [value.clone(), Expr::Literal(arm.value?)]);
                Some(vec![Statement::If(is_chosen, without_jumps(&arm.body, false), Vec::new())])
            });
            bodies.chain(fewer).chain(branches).collect()
        }
        Statement::Loop(it) => {
            let once = [it.start.clone(), without_jumps(&it.body, true)].concat();
            vec![once, vec![Statement::Loop(Box::new(Loop { unroll: None, ..(**it).clone() }))]]
        }
        _ => Vec::new(),
    }
}

/// A counter's declaration and the loop after it, as one `for` that also takes a step out of the body.
fn as_for_loop(declaration: &Statement, repetition: &Statement) -> Option<Statement> {
    let (Statement::Declare(counter, _), Statement::Loop(it)) = (declaration, repetition) else { return None };
    let mut joined = Loop { kind: LoopKind::For, start: vec![declaration.clone()], ..(**it).clone() };
    let steps = joined.body.extract_if(.., |it| matches!(it, Statement::Evaluate(_)) && it.written().contains(counter));
    joined.steps.extend(steps.flat_map(|step| step.exprs().into_iter().cloned().collect::<Vec<_>>()));
    it.start.is_empty().then(|| Statement::Loop(Box::new(joined)))
}

/// Moves the body of a function before the first statement that calls it. Only a last `return` may be in it.
fn inline_function(program: &mut Program, index: usize) {
    let function = program.functions[index].clone();
    let [body @ .., Statement::Return(Some(result))] = &function.body[..] else { return };
    let mut is_done = false;
    edit_blocks(&mut program.body, &mut |block| {
        for position in 0..if is_done { 0 } else { block.len() } {
            let mut args = None;
            for root in block[position].exprs_mut() {
                root.edit(&mut |expr| match expr {
                    Expr::Call(called, given, _) if *called == index && args.is_none() => {
                        args = Some(std::mem::take(given));
                        *expr = result.clone();
                    }
                    _ => {}
                });
            }
            if let Some(args) = args {
                let params = function.params.iter().zip(args).map(|(&param, arg)| Statement::Declare(param, vec![arg]));
                block.splice(position..position, params.chain(body.iter().cloned()));
                is_done = true;
                return;
            }
        }
    });
}

pub fn structure(case: &ProgramCase) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for index in 0..case.program.functions.len() {
        let mut calls = 0;
        case.program
            .each_expr(&mut |it| calls += usize::from(matches!(it, Expr::Call(called, ..) if *called == index)));
        if calls == 1 {
            edits.push(Box::new(move |case| inline_function(&mut case.program, index)));
        }
    }
    for (number, block) in blocks(&case.program).into_iter().enumerate() {
        for (position, statement) in block.iter().enumerate() {
            edits.extend(parts(statement).into_iter().map(|new| replacement(number, position..position + 1, new)));
            let joined = block.get(position + 1).and_then(|next| as_for_loop(statement, next));
            edits.extend(joined.map(|it| replacement(number, position..position + 2, vec![it])));
        }
    }
    edits
}
