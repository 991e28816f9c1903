//! `cufold doctor`.

use super::args::DoctorArgs;
use super::{Common, say};
use crate::error::{Error, Result};
use crate::expr::emit::outcomes;
use crate::expr::emit::source;
use crate::expr::lang::{Trial, case_file};
use crate::run::gpu::{self, Gpu};
use crate::run::{OnGpu, Runner};
use crate::toolchain::{Arch, Build, Target, Toolkit};
use serde::Serialize;
use std::sync::Arc;

const GET_TOOLKIT: &str = "run `cufold toolkit install 13.0` (it needs python3 and pip), or name an nvcc with --nvcc";
const GET_COMPILER: &str = "install a g++ that this nvcc supports (on Debian: `apt install g++`), or name one with \
                            --flags '-ccbin g++-12'; TMPDIR must name a folder with room";
const GET_DISASSEMBLER: &str = "put nvdisasm on PATH, or run `cufold toolkit install 13.0`, which brings one; without \
                                it or a GPU, machine code cannot be interpreted";
const GET_DRIVER: &str = "install NVIDIA's driver, or start the container with `--gpus all`";
const GET_GPU: &str = "see that `nvidia-smi` lists a GPU and CUDA_VISIBLE_DEVICES does not hide it; without one, the \
                       machine code is interpreted";
const MATCH_GPU: &str = "use a toolkit that knows this GPU and is no newer than the driver, or run with --no-gpu";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// cufold works, and judges less.
    Missing,
    Failed,
}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    status: Status,
    detail: String,
    advice: Option<&'static str>,
}

impl Check {
    fn new(check: &'static str, outcome: Result<String>, otherwise: Status, advice: &'static str) -> Check {
        match outcome {
            Ok(detail) => Check { check, status: Status::Ok, detail, advice: None },
            Err(error) => Check { check, status: otherwise, detail: error.to_string(), advice: Some(advice) },
        }
    }

    fn print(&self, as_json: bool) {
        if as_json {
            return say(serde_json::json!(self));
        }
        let (status, indent) = (["ok", "missing", "FAILED"][self.status as usize], format!("\n{:23}", ""));
        let advice = self.advice.map(|it| format!("\nto mend it: {it}")).unwrap_or_default();
        say(format_args!("{status:8} {:13} {}", self.check, (self.detail.clone() + &advice).replace('\n', &indent)));
    }
}

pub fn run(args: &DoctorArgs) -> Result<()> {
    let flags = Common { flags: args.flags.clone(), ..Common::default() }.nvcc_flags()?;
    let (toolkit, gpu) = (args.nvcc.as_deref().map_or_else(Toolkit::find, Toolkit::named), Gpu::find());
    let lacking = |what: &str| Error::Toolchain(what.into());
    let found = toolkit.clone().map(|it| format!("{} at {}", it.version, it.path_text()));
    let mut checks = vec![Check::new("nvcc", found, Status::Failed, GET_TOOLKIT)];

    let target = toolkit.map_err(|_| lacking("not tried, since there is no nvcc")).map(|toolkit| {
        let arch = Arch::real(toolkit.architectures().first().copied().unwrap_or(90));
        Target::unchecked(toolkit, arch, flags)
    });
    let trial = [Trial::single(case_file::read_case("x + 1; int x = 2")?)];
    let compiled = target.clone().and_then(|it| source::compile(&it, &[&trial], Build::OPTIMISED));
    let compiler = compiled.clone().map(|_| target.as_ref().ok().and_then(Target::host_compiler).unwrap_or_default());
    checks.push(Check::new("host compiler", compiler, Status::Failed, GET_COMPILER));

    let disassembler = target.clone().and_then(|target| {
        let nvdisasm = target.toolkit.nvdisasm().ok_or(lacking("there is no nvdisasm"))?;
        compiled.iter().try_for_each(|code| code.machine_code(&nvdisasm).map(drop))?;
        Ok(nvdisasm.display().to_string())
    });
    checks.push(Check::new("disassembler", disassembler, Status::Missing, GET_DISASSEMBLER));

    let driver = match &gpu {
        Ok(gpu) => Ok(gpu.card.driver.clone()),
        Err(_) if gpu::has_driver() => Ok("libcuda is installed".into()),
        Err(why) => Err(lacking(why)),
    };
    checks.push(Check::new("driver", driver, Status::Missing, GET_DRIVER));
    checks.push(match gpu {
        Ok(gpu) => Check::new("GPU", target.and_then(|it| try_gpu(gpu, it, &trial)), Status::Failed, MATCH_GPU),
        Err(why) => Check::new("GPU", Err(lacking(&why)), Status::Missing, GET_GPU),
    });

    checks.iter().for_each(|check| check.print(args.json));
    match checks.iter().find(|it| it.status == Status::Failed) {
        Some(first) => Err(Error::Toolchain(format!("cufold cannot work until the {} is mended", first.check))),
        None => Ok(()),
    }
}

fn try_gpu(gpu: Arc<Gpu>, target: Target, trial: &[Trial]) -> Result<String> {
    let target = Target::new(target.toolkit, Arch::real(gpu.card.capability), target.flags)?;
    let about = format!("{} of {}, {}", gpu.count, gpu.card.name, target.arch);
    let runner: Box<dyn Runner> = Box::new(OnGpu { target, gpu, cross_check: None, recording: None });
    match &outcomes(runner.as_ref(), &[trial], Build::OPTIMISED)?[..] {
        [Ok(results)] if results.values.at(0).bits == 3 => Ok(about),
        _ => Err(Error::Toolchain(format!("{about}: a kernel that adds 2 and 1 did not give 3"))),
    }
}
