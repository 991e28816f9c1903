//! An audit as SARIF 2.1.0, with what GitHub's code scanning asks for.

use super::Audit;
use super::hit::{Hit, Verdict, kernel_name};
use crate::finding::Finding;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};
use std::path::Path;

/// GitHub takes no longer description.
const MOST_CHARACTERS: usize = 1024;

/// Relative to the current folder where it lies below that, and without links, as services expect.
fn uri(file: &str) -> String {
    let path = std::fs::canonicalize(file).or_else(|_| std::path::absolute(file)).unwrap_or(file.into());
    let here = url::Url::from_directory_path(std::env::current_dir().unwrap_or_default()).ok();
    let own = url::Url::from_file_path(&path).ok();
    let relative = here.zip(own.as_ref()).and_then(|(here, own)| here.make_relative(own));
    relative.filter(|it| !Path::new(it).starts_with("..")).or(own.map(String::from)).unwrap_or_default()
}

/// Braces mark a placeholder in a message, and brackets a link.
fn message(text: &str) -> Json {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]") })
}

fn description(text: &str) -> Json {
    json!({ "text": text.chars().take(MOST_CHARACTERS).collect::<String>() })
}

fn rule(hit: &Hit, known: &[Finding]) -> Json {
    let finding = known.iter().find(|it| Some(it.name()) == hit.known_as);
    let title =
        finding.map_or("A piece of this code is compiled wrongly, by a bug that is not known".into(), Finding::title);
    let full = finding.map_or(format!("{title}."), |it| format!("{title}. It is {}.", it.releases_text()));
    let advice = [
        finding.and_then(Finding::workaround_text).map(|it| format!("To avoid it: {it}.")),
        finding.map(|it| format!("`cufold known {}` has the report.", it.name())),
        Some(format!("To live with a hit, put `// cufold: accept {}` on its line.", hit.rule())),
    ];
    let help = [full.clone()].into_iter().chain(advice.into_iter().flatten()).collect::<Vec<_>>().join("\n\n");
    let markdown = help.lines().map(crate::template::sentence).collect::<Vec<_>>().join("\n");
    json!({
        "id": hit.rule(),
        "name": hit.rule(),
        "shortDescription": description(&title),
        "fullDescription": description(&full),
        "help": { "text": help, "markdown": markdown },
        "properties": { "precision": "high", "problem.severity": "warning", "tags": ["correctness", "cuda"] },
    })
}

/// GitHub ignores `suppressions`, so accepted hits are left out. The hits of several targets in one place are one result.
pub fn document(audit: &Audit, known: &[Finding]) -> Json {
    let mut places = IndexMap::<_, Vec<&Hit>>::new();
    for hit in audit.hits.iter().filter(|it| !it.is_accepted) {
        places.entry((&hit.site, hit.rule())).or_default().push(hit);
    }
    let (mut rules, mut texts, mut seen) = (IndexMap::new(), FxHashMap::default(), FxHashMap::<u64, usize>::default());
    let mut result = |hits: &Vec<&Hit>| {
        let hit = hits.iter().find(|it| it.verdict == Verdict::Violation).unwrap_or(&hits[0]);
        let (site, kernel, uri) = (&hit.site, kernel_name(&hit.site.symbol), uri(&hit.site.file));
        let targets: Vec<&str> = hits.iter().map(|it| it.target.as_str()).collect();
        let details: Vec<String> = hit.details().iter().map(|(label, text)| format!("{label}: {text}")).collect();
        let text = format!("{} in {kernel} ({}).\n{}", hit.verdict, targets.join("; "), details.join("\n"));
        let source = texts
            .entry(site.file.clone())
            .or_insert_with(|| crate::text::read(Path::new(&site.file)).unwrap_or_default());
        let line = source.lines().nth(site.line.saturating_sub(1)).unwrap_or_default();
        // It must stay the same when the line moves, or is indented anew.
        let key = format!("{uri} {} {} {}", hit.rule(), site.symbol, line.split_whitespace().collect::<String>());
        let hash = xxhash_rust::xxh3::xxh3_64(key.as_bytes());
        let count = *seen.entry(hash).and_modify(|it| *it += 1).or_insert(1);
        let end = line.encode_utf16().count() + 1;
        let region = json!({ "startLine": site.line, "startColumn": 1, "endLine": site.line, "endColumn": end });
        let index = rules.entry(hit.rule().to_string()).index();
        rules.entry(hit.rule().to_string()).or_insert_with(|| rule(hit, known));
        json!({
            "ruleId": hit.rule(),
            "ruleIndex": index,
            "level": if hit.verdict == Verdict::Violation { "error" } else { "warning" },
            "message": message(&text),
            "locations": [{
                "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region },
                "logicalLocations": [{ "name": kernel, "kind": "function" }],
            }],
            "partialFingerprints": { "primaryLocationLineHash": format!("{hash:016x}:{count}") },
        })
    };
    let results: Vec<Json> = places.values().map(&mut result).collect();
    let not_audited = &audit.omissions.not_audited;
    let notice = |it| json!({ "level": "error", "message": message(&format!("not audited: {it}")) });
    let invocation = json!({
        "executionSuccessful": not_audited.is_empty(),
        "toolExecutionNotifications": Vec::from_iter(not_audited.iter().map(notice)),
    });
    let driver = json!({ "name": "cufold", "semanticVersion": env!("CARGO_PKG_VERSION"), "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules.values()) });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "properties": { "comment": crate::report::page::MARK },
        "runs": [{ "tool": { "driver": driver }, "invocations": [invocation], "results": results }],
    })
}
