//! What every kind of case has in common: how it fails, the finding that it becomes, whether two are the same bug, and
//! the forms in which they are stored. It knows no kind.

mod baseline;
mod batch;
mod bugs;
pub mod campaign_state;
pub mod cause;
mod change;
mod confirmed;
mod counts;
mod crash_record;
mod curated;
mod extent;
mod failure;
mod groups;
mod kind;
pub mod matrix;
mod observe;
mod rank;
mod record;
pub mod regressions;
mod releases;
mod rewrite;
mod steering;
mod stored_matrix;
mod symptom;
pub mod words;

pub use baseline::{Baseline, findings_among, findings_at, shipped_files};
pub use batch::{Batches, CampaignSettings, Coverage, Divergence, Examined, Generator, Surroundings, Suspect};
pub use bugs::Bug;
pub use change::Change;
pub use confirmed::{BuildResult, Evidence, Example, Finding, Interpretation, KnownAs, Stage, Workaround};
pub use counts::{Counts, Undecided};
pub use curated::Curated;
pub use extent::{FailingRange, FailingRangeRecord};
pub use failure::{Breakdown, Failure, NoResult};
pub use groups::releases_in;
pub use kind::{
    AnyInstance, Attempt, Facts, Instance, Kind, Kinds, Neighbours, NormalForm, Output, ReportParts, Reproducer,
    builds_to_avoid, kind_of,
};
pub use observe::{Observed, examine, hold_to_controls, judged, observe, wrong_value};
pub use rank::Rank;
pub use record::{ResultRecord, is_record_file};
pub use releases::{MatrixTable, releases_of};
pub use rewrite::{ExpressionText, Pattern, Rewrite, Sign};
pub use steering::Steering;
pub use symptom::{Class, Symptom};
