//! A place in the user's code that a bug may affect, with exactly what was shown there.

use crate::commands::known::{Standing, Status};
use crate::finding::{Finding, Stage};
use crate::toolchain::Target;
use cpp_demangle::{DemangleOptions, Symbol};
use serde::Serialize;
use serde_json::{Value as Json, json};

/// What stands for the name of a bug that is not known.
pub const NEW_BUG: &str = "new-bug";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub file: String,
    pub line: usize,
    /// The kernel's name in the PTX.
    pub symbol: String,
}

/// A kernel's name as its source has it, without the parameters.
pub fn kernel_name(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let symbol_of_cpp = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    symbol_of_cpp.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or(symbol.into())
}

/// How the user's compiled code compares with that of the bug's reproducer. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompiledCode {
    Same,
    NotCompared,
    Differs,
}

impl From<Option<bool>> for CompiledCode {
    fn from(is_same: Option<bool>) -> CompiledCode {
        is_same.map_or(CompiledCode::NotCompared, |it| if it { CompiledCode::Same } else { CompiledCode::Differs })
    }
}

#[derive(Clone)]
pub struct Hit {
    pub site: Site,
    pub known_as: Option<String>,
    pub stage: Option<Stage>,
    /// Whether a wrong value was seen, in a slice of this code.
    pub is_violation: bool,
    pub compiled_code: CompiledCode,
    /// A case with its input, its wrong result and its right one.
    pub example: String,
    /// What was shown, and what was not.
    pub shown: String,
    pub extent: Vec<String>,
    pub releases: Option<String>,
    pub workaround: Option<String>,
    pub target: String,
    pub is_accepted: bool,
}

impl Hit {
    pub fn suspected(
        site: Site,
        finding: &Finding,
        example: String,
        compiled_code: CompiledCode,
        target: &Target,
    ) -> Hit {
        let comparison = match compiled_code {
            CompiledCode::Same => "and it is compiled to the same instructions",
            CompiledCode::NotCompared => "but its compiled code could not be compared",
            CompiledCode::Differs => "but it is compiled to other instructions, so the bug may not show here",
        };
        let standing = Standing::of(finding, &target.toolkit.version, &target.arch);
        let unmeasured = format!(" The bug was not measured with nvcc {} for {}.", target.toolkit.version, target.arch);
        let shown = format!(
            "This code has the dataflow of the bug's reproducer, {comparison}. It was not run, and the failing input \
             may never occur in it.{}",
            if matches!(standing.status, Status::Unknown | Status::Unsupported) { &unmeasured } else { "" }
        );
        let extent = finding.instance.report_parts(finding).extent;
        Hit {
            site,
            known_as: Some(finding.name()),
            stage: Some(finding.stage),
            is_violation: false,
            compiled_code,
            extent: extent.into_iter().filter(|_| example == finding.instance.example(&finding.failure)).collect(),
            example,
            shown,
            releases: Some(finding.releases_text()),
            workaround: finding.workaround_text(),
            target: format!("nvcc {}, {}", target.toolkit.version, target.arch),
            is_accepted: false,
        }
    }

    pub fn verdict(&self) -> &'static str {
        if self.is_violation { "violation" } else { "suspected" }
    }

    /// The known bug's name, or a word for any other.
    pub fn rule(&self) -> &str {
        self.known_as.as_deref().unwrap_or(NEW_BUG)
    }

    /// Its labelled sentences, in the order in which they are printed.
    pub fn details(&self) -> Vec<(&'static str, &str)> {
        let inputs = self.extent.iter().map(|it| ("inputs", it.as_str()));
        let known = [("releases", &self.releases), ("avoid it", &self.workaround)];
        let known = known.into_iter().filter_map(|(label, text)| Some((label, text.as_deref()?)));
        let (wrong, shown) = (("wrong", self.example.as_str()), ("shown", self.shown.as_str()));
        [wrong].into_iter().chain(inputs).chain([shown]).chain(known).collect()
    }

    pub fn json(&self) -> Json {
        let Site { file, line, symbol } = &self.site;
        json!({
            "kernel": kernel_name(symbol), "symbol": symbol, "file": file, "line": line, "known_as": self.known_as,
            "verdict": self.verdict(), "stage": self.stage, "compiled_code": self.compiled_code, "example": self.example, "inputs": self.extent,
            "shown": self.shown, "releases": self.releases, "workaround": self.workaround, "target": self.target,
            "accepted": self.is_accepted,
        })
    }
}

/// One for each site, bug and target: the surest.
pub fn distinct(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_cached_key(|it| {
        (it.site.clone(), it.known_as.clone(), it.target.clone(), !it.is_violation, it.compiled_code)
    });
    hits.dedup_by(|a, b| (&a.site, &a.known_as, &a.target) == (&b.site, &b.known_as, &b.target));
    hits
}
