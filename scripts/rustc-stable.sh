#!/usr/bin/env bash
# Cargo's rustc wrapper. It lets a bare `cargo fuzz run` work on stable Rust by dropping AddressSanitizer, which
# needs nightly and finds nothing here: the faults that cufold hunts are in another process.
arguments=()
for argument in "$@"; do
  [[ $argument == -Zsanitizer=address ]] || arguments+=("$argument")
done
exec "${arguments[@]}"
