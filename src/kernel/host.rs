//! The right output of kernels, from the host compiler. No build of nvcc has a part in it.

use super::case::{KernelCase, places_of};
use super::node::Side;
use crate::error::Result;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::process::run_within;
use crate::toolchain::scratch::{Scratch, unusable};
use std::process::Command;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(300);
/// A product and a sum stay apart, as in the source.
const FLAGS: [&str; 6] = ["-std=c++17", "-w", "-ffp-contract=off", "-fsigned-char", "-fno-exceptions", "-pipe"];
const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    /// Under the address and undefined-behaviour sanitizers, and with the threads in the other order.
    Checked,
}

/// The bytes of each output, or what the compiler or the program said.
pub type Outputs = std::result::Result<Vec<Vec<u8>>, String>;

fn program(cases: &[&KernelCase], mode: Mode) -> String {
    let sources = cases.iter().map(|it| it.draft.as_ref().map_or(it.source.clone(), |it| it.source(Side::Host)));
    let (mut code, mut calls) = (String::new(), String::new());
    for (index, (source, case)) in sources.zip(cases).enumerate() {
        let (headers, rest): (Vec<&str>, Vec<&str>) = source.lines().partition(|it| it.starts_with("#include"));
        let (headers, rest) = (headers.join("\n"), rest.join("\n").replace("extern \"C\"", ""));
        code += &format!("{headers}\nnamespace case{index} {{\n{rest}\n}}\n");
        let kernel = format!("case{index}::{}", case.launch.kernel);
        calls += &format!("  host::run({index}, [] {{ host::call({kernel}, {kernel}); }});\n");
    }
    let matrices = if places_of(&code, "matrix").next().is_some() { include_str!("matrix.h") } else { "" };
    let (model, is_backwards) = (include_str!("host.h"), mode == Mode::Checked);
    format!("{model}{matrices}{code}int main() {{\n  host::is_backwards = {is_backwards};\n{calls}}}\n")
}

/// In the form that `host::run` reads.
fn launch_file(case: &KernelCase) -> Vec<u8> {
    let (launch, word) = (&case.launch, |number: usize| number.to_le_bytes());
    let mut bytes = [launch.grid[0] as usize, launch.block[0] as usize, launch.variables.len()].map(word).concat();
    launch.variables.iter().for_each(|it| bytes.extend([&word(it.size())[..], &it.bytes()].concat()));
    bytes.extend(word(launch.arguments.len()));
    for it in launch.arguments.iter().flatten() {
        let offset = it.offset.unwrap_or(0) * launch.variables[it.variable].ty.bytes() as i64;
        bytes.extend([it.variable, it.offset.is_some().into(), offset as usize].map(word).concat());
    }
    bytes
}

fn outputs(case: &KernelCase, mut bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let all = case.launch.variables.iter().map(|it| Some((it.is_output(), bytes.split_off(..it.size())?.to_vec())));
    Some(all.collect::<Option<Vec<_>>>()?.into_iter().filter_map(|(is_output, it)| is_output.then_some(it)).collect())
}

/// All are compiled as one program, and each runs in a process of its own.
pub fn run(cases: &[&KernelCase], mode: Mode) -> Result<Vec<Outputs>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = Scratch::new().map_err(unusable)?;
    let folder = scratch.path();
    std::fs::write(folder.join("kernels.cpp"), program(cases, mode)).map_err(unusable)?;
    let mut compiler = Command::new("g++");
    compiler.current_dir(folder).env("TMPDIR", folder).args(FLAGS).args(["kernels.cpp", "-o", "kernels"]);
    compiler.args(SANITIZERS.iter().filter(|_| mode == Mode::Checked));
    let said = meter::time(Phase::Judging, || run_within(&mut compiler, TIME_LIMIT))?;
    match cases.split_at(cases.len() / 2) {
        _ if said.status.success() => {}
        ([], _) => return Ok(vec![Err(format!("g++ does not compile it:\n{}", said.first_lines()))]),
        (first, second) => return Ok([run(first, mode)?, run(second, mode)?].concat()),
    }
    for (index, case) in cases.iter().enumerate() {
        std::fs::write(folder.join(index.to_string()), launch_file(case)).map_err(unusable)?;
    }
    let mut kernels = Command::new(folder.join("kernels"));
    kernels.current_dir(folder).env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0");
    let mut said = meter::time(Phase::Judging, || run_within(&mut kernels, TIME_LIMIT))?;
    // The address sanitizer warns of coroutines in every process.
    said.output = said.output.split_inclusive('\n').filter(|line| !line.contains("swapcontext functions")).collect();
    let own = |(index, case): (usize, &&KernelCase)| {
        let bytes = std::fs::read(folder.join(format!("{index}.out"))).ok();
        let failed = || format!("it does not run to its end on the host:\n{}", said.first_lines());
        bytes.and_then(|it| outputs(case, &it)).ok_or_else(failed)
    };
    Ok(cases.iter().enumerate().map(own).collect())
}

/// Gives each its right output. One that the host cannot run is left without.
pub fn complete(cases: &mut [KernelCase]) -> Result<()> {
    let all = run(&Vec::from_iter(&*cases), Mode::Plain)?;
    cases.iter_mut().zip(all).for_each(|(case, outputs)| outputs.iter().for_each(|it| case.set_right(it)));
    Ok(())
}

/// For each, what shows that it has undefined behaviour or a race after all.
pub fn objections(cases: &[&KernelCase]) -> Result<Vec<Option<String>>> {
    let objection = |(case, outputs): (&&KernelCase, Outputs)| {
        let differs = |arrays: Vec<Vec<u8>>| {
            let is_same = case.values_in(&arrays).zip(&case.cells).all(|(value, cell)| value.is_like(cell.right));
            (!is_same).then(|| "its output on the host depends on the order of its threads, or on the build".into())
        };
        outputs.map_or_else(Some, differs)
    };
    Ok(cases.iter().zip(run(cases, Mode::Checked)?).map(objection).collect())
}
