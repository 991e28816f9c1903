fn main() {
    // The folder is embedded as the default baseline, so a finding added to it must cause a rebuild.
    println!("cargo::rerun-if-changed=triage");
}
