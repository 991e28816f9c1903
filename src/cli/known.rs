//! `cufold known`: its options and its JSON.

use super::args::KnownArgs;
use super::{joined, known_text, say};
use crate::commands::known::{self, Question};
use crate::error::{Error, Result};
use crate::finding::{Bug, Finding};
use crate::toolchain::{Arch, Toolkit};
use serde_json::{Value as Json, json};
use std::path::Path;

pub fn run(args: &KnownArgs) -> Result<()> {
    let questions = questions(args)?;
    if let Some(withdrawn) = args.name.as_deref().filter(|it| known::find(it).is_none()).and_then(known::withdrawn) {
        let line = joined(json!(withdrawn), json!({ "status": "withdrawn" }));
        match args.json {
            true => [line].into_iter().chain(questions.iter().map(|it| summary(it, &[]))).for_each(say),
            false => say(withdrawn),
        }
        return Ok(());
    }
    let findings =
        args.name.as_deref().map_or(Ok(known::findings()), |it| known::named(it).map(std::slice::from_ref))?;
    match (&args.name, findings) {
        _ if args.json => {
            findings.iter().for_each(|finding| print_json(&questions, finding));
            questions.iter().for_each(|it| say(summary(it, findings)));
        }
        (Some(_), [finding]) => known_text::print_one(&questions, finding),
        _ => known_text::print_all(&questions, findings),
    }
    Ok(())
}

/// `13.2` stands for the newest release of that name that was tried. A path is asked for its version.
fn release_named(name: &str) -> Result<String> {
    if Toolkit::absent(name).is_err() {
        let not_found = |_| Error::Input(format!("`{name}` is neither a version, such as 13.0.88, nor an nvcc"));
        return Toolkit::named(Path::new(name)).map(|it| it.version).map_err(not_found);
    }
    let is_meant = |release: &&str| Toolkit::absent(release).is_ok_and(|it| it.has_version(name));
    Ok(known::releases().into_iter().rfind(is_meant).unwrap_or(name).into())
}

fn arch_named(name: &str) -> Result<Arch> {
    let unknown = || format!("unknown architecture `{name}`: no release that cufold knows compiles for it");
    Some(Arch::named(name)?).filter(|arch| arch.releases().is_some()).ok_or_else(|| Error::Input(unknown()))
}

/// One for each architecture, however often it is named.
fn questions(args: &KnownArgs) -> Result<Vec<Question>> {
    let newest = known::releases().last().map(|it| it.to_string()).unwrap_or_default();
    let named = args.nvcc.iter().map(|name| release_named(name)).collect::<Result<Vec<_>>>()?;
    let (release, upgrade) = match &named[..] {
        [] => (newest, None),
        [own] => (own.clone(), Some(newest).filter(|newest| newest != own)),
        [own, other] => (own.clone(), Some(other.clone())),
        _ => return Err(Error::Input("give --nvcc once, or twice for an upgrade from one to the other".into())),
    };
    let arches = args.arch.iter().map(|name| arch_named(name)).collect::<Result<indexmap::IndexSet<_>>>()?;
    Ok(arches.into_iter().map(|arch| Question { release: release.clone(), upgrade: upgrade.clone(), arch }).collect())
}

/// A line for each architecture.
fn print_json(questions: &[Question], finding: &Finding) {
    let common = json!({
        "title": finding.title(),
        "releases": finding.releases_text(),
        "workaround": finding.workaround_text(),
        "matrix": finding.matrix,
    });
    let mut line = joined(finding.identity(), common);
    for question in questions {
        let own = json!({ "arch": question.arch.to_string(), "upgrade": question.effect(finding) });
        line = joined(line, joined(own, json!(question.standing(finding))));
        say(&line);
    }
}

fn summary(question: &Question, findings: &[Finding]) -> Json {
    let bugs = Bug::all(findings);
    let [present, absent, unknown, unsupported] = question.counts(&bugs);
    let upgrade = question.upgrade.as_ref().map(|to| {
        let [fixes, breaks, unknown] = question.effects(findings);
        json!({ "to": to, "fixes": fixes, "breaks": breaks, "unknown": unknown })
    });
    json!({ "summary": {
        "toolkit": question.release,
        "arch": question.arch.to_string(),
        "bugs": bugs.len(),
        "present": present,
        "absent": absent,
        "unknown": unknown,
        "unsupported": unsupported,
        "upgrade": upgrade,
    }})
}
