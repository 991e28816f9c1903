#!/usr/bin/env bash
# Builds cufold, fetches a toolkit if there is none, and shows a real compiler bug in code that computes at run time.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
cargo build --release --locked
cufold=${CARGO_TARGET_DIR:-target}/release/cufold
[[ -n $("$cufold" toolkit list) ]] || "$cufold" toolkit install 13.0.88

# ptxas turns this clamp into one instruction that loses a NaN. Without a GPU, cufold interprets the machine code.
# Status 1 means that it found the bug.
"$cufold" check 'fmaxf(fminf(x, 1.0f), 0.0f)' --let 'float x = nan' || (($? == 1))
echo "cufold is at $cufold; 'cargo install --locked --path .' puts it on your PATH."
