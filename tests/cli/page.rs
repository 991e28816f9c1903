use crate::{Ran, Scratch, in_project, skipped};
use serde_json::{Value as Json, json};
use std::process::Command;

const MARKUP: &str = "</pre><script>document.title = 1</script> & \u{1}";

/// Clicks the first button, and leaves what the page shows as the document's whole text.
const PROBE: &str = r#"<script>onload = async () => {
  const all = selector => [...document.querySelectorAll(selector)];
  let copied;
  navigator.clipboard.writeText = async text => { copied = text; };
  await all("button")[0].onclick();
  const filters = document.getElementById("filters");
  const kept = ([name, value, release]) => {
    filters.reset();
    filters.elements.release.value = release ?? "";
    filters.elements[name].value = value;
    filters.oninput();
    return all('#overview tr:not([hidden]) a').map(it => it.textContent[0]).join("") + all("article:not([hidden])").length;
  };
  const filtered = [["release", "13.0.88"], ["release", "13.5.37"], ["stage", "ptxas"], ["text", "DP4A"], ["text", ""]].map(kept);
  const by_arch = [["arch", "sm_90"], ["arch", "sm_87"], ["arch", "sm_87", "13.0.88"], ["arch", "sm_87", "13.5.37"]]
    .map(it => `${kept(it)}: ${filters.querySelector("output").textContent}`);
  document.documentElement.textContent = encodeURIComponent(JSON.stringify({
    copied, filtered, by_arch, title: document.title, text: document.body.textContent, button: all("button")[0].textContent,
    cases: all("h3").map(it => it.textContent), marked: all("article").map(it => it.querySelectorAll("mark").length),
    wrong_cells: all(".matrix .wrong").length, plots: all("img").map(it => it.naturalWidth),
    fetched: performance.getEntriesByType("resource").length,
  }));
};</script>"#;

/// Two findings, of which the less harmful comes first by name; a crash; a plot; and the record of a run.
fn filled() -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&["sweep", "--ops", "__brev", "--no-gpu", "--out", "out"]).exits(0);
    for name in ["copysign-of-nan", "rint-to-integer-above-half"] {
        let text = std::fs::read_to_string(in_project(&format!("triage/{name}/finding.json"))).unwrap();
        let mut record: Json = serde_json::from_str(&text).unwrap();
        record["workaround"] = json!({ "text": MARKUP, "source": "gpu", "build": "-O3", "bits": "0x1" });
        record["gpu"] = MARKUP.into();
        if name == "copysign-of-nan" {
            let cell = |toolkit, status| json!({ "arches": ["sm_87"], "toolkits": [toolkit], "status": status });
            let groups = record["matrix"]["groups"].as_array_mut().unwrap();
            groups.extend([cell("13.0.88", "present"), cell("13.5.37", "absent")]);
        }
        std::fs::create_dir(scratch.path(&format!("out/{name}"))).unwrap();
        scratch.write(&format!("out/{name}/finding.json"), record.to_string());
    }
    let crash = in_project("triage/dp4a-refused-in-debug-build");
    Ran::of(Command::new("cp").args(["-r", &crash]).arg(scratch.path("out"))).exits(0);
    scratch.write("out/plot.svg", r##"<svg xmlns="http://www.w3.org/2000/svg" width="7" height="5" fill="#fff"/>"##);
    scratch
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    parts.for_each(|it| bytes.extend([u8::from_str_radix(&it[..2], 16).unwrap()].into_iter().chain(it[2..].bytes())));
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_page_shows_findings_by_harm_in_chromium_and_copies_their_reports() {
    let Some(chromium) = ["chromium", "chromium-browser", "google-chrome"].iter().find_map(|it| which::which(it).ok())
    else {
        return skipped("page::in_chromium", "Chromium on PATH");
    };
    let scratch = filled();
    scratch.run(&["triage", "out", "--no-recheck"]).exits(0);
    assert_eq!(scratch.run_without_nvcc(&["report", "out"]).exits(0).stdout, "out/report.html\n");
    scratch.write("probed.html", scratch.read("out/report.html") + PROBE);

    let mut browser = Command::new(chromium);
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    // SAFETY: a plain system call.
    browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", scratch.path("profile").display())).arg(scratch.path("probed.html"));
    let document = Ran::of(&mut browser).exits(0).stdout;
    let shown: Json = serde_json::from_str(&percent_decoded(document.split(['<', '>']).nth(4).unwrap())).unwrap();

    assert_eq!([&shown["title"], &shown["button"]], ["cufold: out", "Copied"]);
    assert_eq!(shown["copied"], scratch.read("out/rint-to-integer-above-half/report.md"));
    assert!(shown["cases"][0].as_str().unwrap().starts_with("ptxas folds llrint"));
    assert_eq!(shown["filtered"], json!(["rc2", "rcd3", "r1", "d1", "rcd3"]));
    let [one, none] = ["c1: 1", "0: 0"].map(|it| format!("{it} of 3 reports; not decided there for 2 more"));
    assert_eq!(shown["by_arch"], json!(["rcd3: 3 of 3 reports", one, one, none]));
    assert_eq!([&shown["marked"], &shown["plots"], &shown["fetched"]], [&json!([1, 1, 0]), &json!([7]), &json!(0)]);
    assert!(shown["wrong_cells"].as_u64() >= Some(2));
    assert!([MARKUP, "sweep --ops '__brev'"].iter().all(|it| shown["text"].as_str().unwrap().contains(it)));
}

#[test]
fn junit_fails_on_new_findings_alone_and_no_other_file_is_replaced() {
    let scratch = filled();
    for (baseline, outcome, counts) in
        [(in_project("triage"), "skipped", [4, 3, 0]), ("none".into(), "failure", [4, 2, 1])]
    {
        scratch.run_without_nvcc(&["report", "out", "--junit", "ci.xml", "--baseline", &baseline]).exits(0);
        let text = scratch.read("ci.xml");
        let document = roxmltree::Document::parse(&text).unwrap();
        let tagged = |name| document.descendants().filter(move |node| node.has_tag_name(name));
        assert_eq!([tagged("testcase").count(), tagged(outcome).count(), tagged("error").count()], counts);
        let failures = tagged("testsuite").next().unwrap().attribute("failures").unwrap();
        assert_eq!(failures, tagged("failure").count().to_string());
    }
    scratch.write("notes", "mine");
    assert!(scratch.run(&["report", "out", "--out", "notes"]).exits(2).stderr.contains("did not write that file"));
    assert!(scratch.run(&["report", "none"]).exits(2).stderr.contains("holds no finding"));
    assert_eq!(scratch.read("notes"), "mine");
}
