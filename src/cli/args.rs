//! The commands and their options.

use crate::hunt::campaign::Strategy;
use clap::{Args, Parser, Subcommand};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const EXIT_STATUS: &str = "Exit status: 0 nothing to act on; 1 a violation (for sweep and fuzz, one that is not in the \
                           baseline); 2 bad input; 3 the toolchain or the GPU failed.";

/// Finds wrong results in NVIDIA's CUDA compiler
#[derive(Parser)]
#[command(name = "cufold", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge one expression: as typed, and with each leaf literal or runtime
    Check(CheckArgs),
    /// Try every operation on its edge values
    Sweep(SweepArgs),
    /// Search small patterns and random trees, on all cores
    Fuzz(FuzzArgs),
    /// Run corpus cases, findings or fuzzer artifacts again
    Replay(ReplayArgs),
    /// List the operations, with their bounds and sources
    Ops(OpsArgs),
    /// Manage CUDA toolkits in cufold's cache
    #[command(subcommand)]
    Toolkit(ToolkitCommand),
    /// Measure cufold itself
    #[command(subcommand)]
    Bench(BenchCommand),
}

#[derive(Args, Clone, Default)]
pub struct Common {
    /// An nvcc, or the version of a cached toolkit; repeatable [default: from CUDA_HOME, PATH or the cache]
    #[arg(long, value_name = "PATH")]
    pub nvcc: Vec<PathBuf>,
    /// Such as sm_90 or compute_90:sm_120; repeatable [default: the GPU's, or sm_90]
    #[arg(long)]
    pub arch: Vec<String>,
    /// More flags for nvcc; the oracle follows -fmad, -ftz, -prec-div, -prec-sqrt and --use_fast_math
    #[arg(long, allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// Only read constants from compiled code, even if there is a GPU
    #[arg(long)]
    pub no_gpu: bool,
    /// Where each finding gets a folder [default for sweep and fuzz: findings]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object to a line
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 if anything needed a GPU
    #[arg(long)]
    pub strict: bool,
    /// How many cores to use [default: all]
    #[arg(long, short)]
    pub jobs: Option<NonZeroUsize>,
    /// Also read constants from the code, and compare them with what the GPU returns
    #[arg(long, conflicts_with = "no_gpu")]
    pub cross_check: bool,
    /// Write what the GPU returns to a new file
    #[arg(long, value_name = "FILE", conflicts_with = "no_gpu")]
    pub record: Option<PathBuf>,
    /// Take results from a file that --record wrote, instead of a GPU
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "cross_check"])]
    pub recording: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
pub struct Selection {
    /// Spellings, families or wildcards, as in sin,cos,'__double2*' [default: all]
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    pub ops: Vec<String>,
}

#[derive(Args)]
pub struct CheckArgs {
    /// A CUDA C++ expression
    #[arg(allow_hyphen_values = true)]
    pub expression: String,
    /// Declares a variable, as in 'double x = -0.0'; repeatable
    #[arg(long = "let", value_name = "DECLARATION")]
    pub declarations: Vec<String>,
    /// Judge this value instead of compiling: a number, nan, -inf or a bit pattern
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub observed: Option<String>,
    /// A CSV or TSV file with a column for each variable, and perhaps one named `observed`
    #[arg(long, value_name = "FILE", conflicts_with = "observed")]
    pub table: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct SweepArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// The folder of known findings [default: the shipped triage/]
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct FuzzArgs {
    /// How long to start new batches for, as in 90s or 2h [default: 10m, or no limit with --batches]
    #[arg(long, value_parser = duration)]
    pub time: Option<Duration>,
    /// Stop after this many batches, which with --seed repeats a run exactly
    #[arg(long, value_name = "N")]
    pub batches: Option<u64>,
    /// [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// [default: mixed]
    #[arg(long)]
    pub strategy: Option<Strategy>,
    /// Keep the campaign's state in this file, and go on from it if it exists
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    #[command(flatten)]
    pub hunt: SweepArgs,
}

#[derive(Args)]
pub struct ReplayArgs {
    /// Files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The folder of known findings, which only labels them here [default: the shipped triage/]
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct OpsArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// Print one JSON object to a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum ToolkitCommand {
    /// Fetch a toolkit from NVIDIA's wheels, with pip
    Install {
        /// Such as 13.0 or 13.0.88
        version: String,
    },
    /// Show the toolkits that can be found
    List {
        /// Print one JSON object to a line
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub enum BenchCommand {
    /// Sweep, then time a sample of its cases as one program each; needs a GPU
    Sweep(SweepArgs),
    /// Plant faults between the generator and nvcc, and report how soon a campaign catches each
    Faults(FaultArgs),
}

#[derive(Args)]
pub struct FaultArgs {
    /// How many batches of the campaign a fault may last
    #[arg(long, value_name = "N", default_value_t = 600)]
    pub batches: u64,
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    #[arg(long, default_value = "mixed")]
    pub strategy: Strategy,
    /// Only the faults whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub only: String,
    #[command(flatten)]
    pub common: Common,
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map(Duration::from_secs);
    seconds
        .or_else(|_| humantime::parse_duration(text))
        .map_err(|cause| format!("{cause}; write a time like 90s, 10m or 2h"))
}
