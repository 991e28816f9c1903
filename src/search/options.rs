//! The options that say what to compile with and where results come from. The fuzz target takes them too.

use super::setup::Resources;
use clap::Args;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args, Clone, Default)]
pub struct Common {
    /// The path of an nvcc, or a version from `cufold toolkit list`; repeatable [default: from CUDA_HOME, PATH or the
    /// cache]
    #[arg(long, value_name = "PATH")]
    pub nvcc: Vec<PathBuf>,
    /// An architecture such as sm_90, or a GPU such as H100; compute_90:sm_120 builds sm_120 code from sm_90 PTX;
    /// repeatable [default: the GPU's, or sm_90]
    #[arg(long)]
    pub arch: Vec<String>,
    /// More flags for nvcc. The allowed results take account of -fmad, -ftz, -prec-div, -prec-sqrt and --use_fast_math
    #[arg(long, allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// Also compile with NVRTC, the driver's JIT or nvlink; repeatable
    #[arg(long, visible_alias = "compile-path", value_delimiter = ',')]
    pub road: Vec<CompilePath>,
    /// Use no GPU; interpret the machine code instead, as is done wherever no GPU can run it
    #[arg(long)]
    pub no_gpu: bool,
    /// Save each finding in a subfolder of this one [default for sweep, fuzz and reduce: findings]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print JSON, one object per line
    #[arg(long)]
    pub json: bool,
    /// Add to the summary why cases were left undecided, and how much of each pattern was tried
    #[arg(long)]
    pub coverage: bool,
    /// Exit with 1 if a case could not be judged for lack of a GPU, since it could not be interpreted either
    #[arg(long)]
    pub strict: bool,
    /// How many cores to use [default: all]
    #[arg(long, short)]
    pub jobs: Option<NonZeroUsize>,
    /// How long one run of nvcc may take before it counts as hung [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = time_limit)]
    pub compile_timeout: Option<Duration>,
    /// Also interpret all code that the GPU runs, and count where the two differ; `cufold calibrate` does only that
    #[arg(long, conflicts_with = "no_gpu")]
    pub cross_check: bool,
    /// Write what the GPU returns to a new file
    #[arg(long, value_name = "FILE", conflicts_with = "no_gpu")]
    pub record: Option<PathBuf>,
    /// Take results from a file that --record wrote, instead of a GPU; repeatable
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "cross_check"])]
    pub recording: Vec<PathBuf>,
    /// Instead of running the code, write it with its inputs to a new file, for `cufold run`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "cross_check"])]
    pub bundle: Option<PathBuf>,
    /// Not an option. A command that sets up more than once gives the later setups the first one's resources.
    #[arg(skip)]
    pub inherited: Option<Resources>,
    /// Not an option. The command is `calibrate`, which checks the interpreter without being asked to.
    #[arg(skip)]
    pub calibrates: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum CompilePath {
    /// The run-time compiler, as CuPy, Numba and PyTorch use it
    Nvrtc,
    /// The driver's own compiler of PTX
    Jit,
    /// Separate compilation, with -rdc=true and nvlink
    Separate,
    /// Link-time optimisation, with -dlto
    Lto,
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map(Duration::from_secs);
    seconds
        .or_else(|_| humantime::parse_duration(text))
        .map_err(|cause| format!("{cause}; write a time like 90s, 10m or 2h"))
}

pub fn time_limit(text: &str) -> Result<Duration, String> {
    let is_sane = |limit: &Duration| (1..=86_400).contains(&limit.as_secs());
    Some(duration(text)?).filter(is_sane).ok_or("write a time from 1s to 24h".into())
}
