#!/usr/bin/env bash
# Installs what is missing, then runs the linters, the tests and a short run of each fuzz target.
set -euo pipefail
cd "$(dirname "$0")/.."
# Incremental state, debug information and local LTO would add two thirds to the build on a fresh machine.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_LTO=off

scripts/setup.sh shellcheck chromium
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
# Unoptimised, it builds in half the time and is as quick to use.
cargo fuzz --version >/dev/null 2>&1 || cargo install --locked --debug cargo-fuzz

cargo fmt --all --check
shellcheck scripts/*.sh .ci/run
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo test --locked

cargo run --quiet -- toolkit install 13.0.88
scripts/test-fuzz-targets.sh

echo "SKIPPED, as they take long or need root: scripts/test-install.sh, scripts/test-slurm.sh, scripts/endurance.sh" >&2
