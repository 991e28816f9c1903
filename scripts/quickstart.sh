#!/usr/bin/env bash
# Builds cufold, fetches a toolkit if there is none, and runs a short hunt that shows a real compiler bug.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
cargo build --release --locked
cufold=${CARGO_TARGET_DIR:-target}/release/cufold
[[ -n $("$cufold" toolkit list) ]] || "$cufold" toolkit install 13.0.88

# Status 1 would only mean a violation that is not yet in triage/.
"$cufold" sweep --ops llrint,lrint --arch sm_90 || (($? == 1))
echo "cufold is at $cufold; 'cargo install --locked --path .' puts it on your PATH."
