#!/usr/bin/env bash
# Cargo's rustc wrapper. It only drops flags that `cargo fuzz` adds:
# - AddressSanitizer, so that a bare `cargo fuzz run` works on stable Rust. The faults hunted are in another process.
# - Coverage outside the fuzz package. cufold's own branches say nothing about nvcc, and their shared counters would
#   make its threads wait for each other.
arguments=()
for argument in "$@"; do
  case $argument in
    -Zsanitizer=address) ;;
    -Cpasses=sancov* | -Cllvm-args=-sanitizer-coverage*) [[ ${CARGO_PKG_NAME-} == cufold-fuzz ]] && arguments+=("$argument") ;;
    *) arguments+=("$argument") ;;
  esac
done
exec "${arguments[@]}"
